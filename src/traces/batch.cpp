#include "traces/batch.h"

#include <cmath>

namespace kilnsim::traces {
namespace {

// From a trace's numbers of names to a run's.
class Renumbering {
public:
    Renumbering(const Names& names, const BatchPlan::Numbering& number)
        : names_(names), number_(number), known_(names.size()) {}

    uint32_t operator()(uint32_t name) {
        if (name == 0) return 0;
        uint32_t& known = known_.at(name);
        if (known == 0) known = number_(names_[name]);
        return known;
    }

private:
    const Names& names_;
    const BatchPlan::Numbering& number_;
    std::vector<uint32_t> known_;
};

}  // namespace

void fill_batch(const Requests& requests, const BatchPlan& plan, const BatchColumns& columns) {
    Renumbering apps(*requests.names, plan.number_app), files(*requests.names, plan.number_file);
    const BatchColumns to = columns;  // a copy, which the stores of bytes below cannot alias
    const int64_t start = plan.start_ns;
    const double scale = plan.time_scale;
    const bool has_completions = plan.has_completions;
    size_t row = 0;
    for (const TracedRequest& request : requests.rows) {
        const int64_t time = request.time_ns + start;
        to.time_ns[row] = scale == 1 ? time : std::llrint(static_cast<double>(time) * scale);
        to.offset[row] = request.offset;
        to.size[row] = request.size;
        to.op[row] = static_cast<uint8_t>(request.op);
        to.flags[row] = (request.fua ? 1 : 0) | (request.preflush ? 2 : 0) | (request.more ? 4 : 0);
        to.kind[row] = static_cast<uint8_t>(request.kind);
        to.app[row] = apps(request.app);
        to.file[row] = files(request.file);
        to.complete_ns[row] = has_completions && request.has_completion() ? request.complete_ns + start : 0;
        to.stream[row] = request.stream;
        ++row;
    }
    if (!plan.stream_of_app) return;
    Renumbering streams(*requests.names, plan.stream_of_app);
    for (row = 0; row < requests.rows.size(); ++row) {
        if (const TracedRequest& request = requests.rows[row]; request.op == Op::Write)
            to.stream[row] = static_cast<uint8_t>(streams(request.app));
    }
}

Folded fold(std::span<uint64_t> offsets, std::span<uint64_t> sizes, uint64_t span, uint64_t alignment) {
    Folded counts;
    for (size_t row = 0; row < offsets.size(); ++row) {
        uint64_t &offset = offsets[row], &size = sizes[row];
        if (size > span) {
            size = span;
            ++counts.shortened;
        }
        if (offset >= span) {
            offset %= span;
            ++counts.folded;
        }
        // Splitting a request at the end would change the number of requests, so it moves back instead.
        if (offset + size > span) {
            offset -= std::min(offset, (offset + size - span + alignment - 1) / alignment * alignment);
            ++counts.moved_back;
        }
    }
    return counts;
}

uint64_t longest_gap(std::span<const uint64_t> times) {
    uint64_t longest = 0;
    for (size_t row = 1; row < times.size(); ++row) longest = std::max(longest, times[row] - times[row - 1]);
    return longest;
}

}  // namespace kilnsim::traces
