// Requests as the columns of kilnsim.support.batch.Batch.

#pragma once

#include "traces/requests.h"

namespace kilnsim::traces {

// Each has room for all of the requests.
struct BatchColumns {
    uint64_t *time_ns, *offset, *size;
    uint8_t *op, *flags, *kind;
    uint32_t *app, *file;
    uint64_t* complete_ns;
    uint8_t* stream;
};

struct BatchPlan {
    using Numbering = std::function<uint32_t(std::string_view)>;

    int64_t start_ns;
    double time_scale;
    bool has_completions;
    Numbering number_app, number_file;  // asked once for each name, in order of first appearance
    Numbering stream_of_app;            // if it is set: the same for the apps that write, in place of hints
};

void fill_batch(const Requests& requests, const BatchPlan& plan, const BatchColumns& columns);

struct Folded {
    size_t folded = 0, moved_back = 0, shortened = 0;
};
// Takes the offsets modulo `span`.
Folded fold(std::span<uint64_t> offsets, std::span<uint64_t> sizes, uint64_t span, uint64_t alignment);

uint64_t longest_gap(std::span<const uint64_t> times);

}  // namespace kilnsim::traces
