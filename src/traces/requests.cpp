#include "traces/requests.h"

namespace kilnsim::traces {
namespace {

Requests::Dropped drop_if(std::vector<TracedRequest>& rows, const auto& is_unwanted) {
    const auto first = std::ranges::find_if(rows, is_unwanted);
    if (first == rows.end()) return {};
    const int64_t first_line = first->line;
    return {std::erase_if(rows, is_unwanted), first_line};
}

std::optional<size_t> first_if(const std::vector<TracedRequest>& rows, const auto& fits) {
    const auto found = std::ranges::find_if(rows, fits);
    return found == rows.end() ? std::nullopt : std::optional<size_t>(found - rows.begin());
}

auto is_transfer_over(int64_t bytes) {
    return [bytes](const TracedRequest& row) {
        return row.size > bytes && (row.op <= Op::Write || row.op == Op::Append);
    };
}

}  // namespace

Requests::Dropped Requests::drop_without_range() {
    return drop_if(rows, [](const Row& row) {
        if (row.op == Op::Flush || row.op == Op::ResetAll || row.op == Op::Report) return false;
        return row.offset == missing || (row.size == missing && !is_on_zone(row.op));
    });
}

Requests::Dropped Requests::drop_transfers_over(int64_t bytes) {
    return drop_if(rows, is_transfer_over(bytes));
}

Requests::Dropped Requests::drop_empty() {
    return drop_if(
        rows, [](const Row& row) { return row.size == 0 && row.op != Op::Flush && !is_on_zone(row.op); });
}

Requests::Dropped Requests::drop_other_devices(std::string_view device) {
    return drop_if(rows, [wanted = names->number(device)](const Row& row) { return row.device != wanted; });
}

size_t Requests::forget_times_beyond(uint64_t ns) {
    size_t forgotten = 0;
    for (Row& row : rows) {
        for (int64_t* time : {&row.complete_ns, &row.issue_ns, &row.dispatch_ns}) {
            if (*time == missing || distance(*time, row.time_ns) <= ns) continue;
            *time = missing;
            ++forgotten;
        }
    }
    return forgotten;
}

void Requests::normalise(int64_t first_ns) {
    for (Row& row : rows) {
        row.shift(-first_ns);
        if (row.op < Op::Flush) continue;
        if (row.op == Op::Flush || row.op == Op::ResetAll || row.offset == missing) row.offset = 0;
        if (row.op == Op::Flush || row.size == missing) row.size = 0;
    }
}

bool Requests::has_completions() const { return std::ranges::any_of(rows, &Row::has_completion); }

bool Requests::has_zone_operations() const {
    return std::ranges::any_of(rows, [](const Row& row) { return row.op >= Op::Append; });
}

std::optional<size_t> Requests::first_with_stream() const {
    return first_if(rows, [](const Row& row) { return row.stream != 0; });
}

std::optional<size_t> Requests::first_ending_beyond(int64_t capacity) const {
    return first_if(rows, [&](const Row& row) { return row.offset + row.size > capacity; });
}

std::optional<size_t> Requests::first_transfer_over(int64_t bytes) const {
    return first_if(rows, is_transfer_over(bytes));
}

std::vector<std::pair<std::string_view, int64_t>> Requests::device_ends() const {
    std::vector<std::pair<std::string_view, int64_t>> ends;
    std::vector<uint32_t> places(names->size());  // in `ends`, from 1
    for (const Row& row : rows) {
        uint32_t& place = places.at(row.device);
        if (place == 0) {
            ends.emplace_back((*names)[row.device], 0);
            place = static_cast<uint32_t>(ends.size());
        }
        ends[place - 1].second = std::max(ends[place - 1].second, row.offset + row.size);
    }
    return ends;
}

Requests Requests::moved(const std::map<std::string, int64_t>& bases_by_device) const {
    Requests placed = *this;
    std::vector<int64_t> bases(names->size(), missing);
    for (Row& row : placed.rows) {
        int64_t& base = bases.at(row.device);
        if (base == missing) base = bases_by_device.at((*names)[row.device]);
        if (row.op != Op::Flush) row.offset += base;
    }
    return placed;
}

}  // namespace kilnsim::traces
