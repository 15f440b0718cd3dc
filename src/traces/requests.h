// A part of a trace, in the one form that every reader gives and that is replayed.

#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>

#include "traces/names.h"
#include "traces/timed_rows.h"

namespace kilnsim::traces {

// These two have the codes of a batch.
enum class Op : uint8_t {
    Read,
    Write,
    Discard,
    Flush,
    Append,
    Open,
    Close,
    Finish,
    Reset,
    ResetAll,
    Report,
    None
};
enum class Kind : uint8_t { Data, Metadata, Journal };

// These move no data. Their size, if they have one, is their zone's.
constexpr bool is_on_zone(Op op) { return op >= Op::Open && op <= Op::Report; }

struct TracedRequest {
    int64_t line = 0, time_ns = 0, offset = 0, size = 0;
    int64_t complete_ns = missing, issue_ns = missing, dispatch_ns = missing;
    uint32_t device = 0, app = 0, file = 0;  // in Names
    Op op = Op::None;
    Kind kind = Kind::Data;
    uint8_t stream = 0;  // the placement hint
    bool fua = false, preflush = false, more = false;
    int16_t waited = -1;  // if it is not known

    void shift(int64_t ns) {
        for (int64_t* time : {&time_ns, &complete_ns, &issue_ns, &dispatch_ns})
            *time = *time == missing ? missing : wrapping_sum(*time, ns);
    }
    // Tracers write a latency of 0 for a completion that they missed.
    bool has_completion() const { return complete_ns > time_ns; }
};

struct Requests {
    using Row = TracedRequest;
    struct Dropped {
        size_t count = 0;
        int64_t first_line = 0;
    };

    std::vector<Row> rows;
    std::set<std::string> columns;  // those that the format has
    std::shared_ptr<Names> names;

    Requests with_rows(std::vector<Row> others) const { return {std::move(others), columns, names}; }

    Dropped drop_without_range();
    Dropped drop_transfers_over(int64_t bytes);
    Dropped drop_empty();
    Dropped drop_other_devices(std::string_view device);
    // Forgets the measured times that lie further than this from their arrival, and counts them.
    size_t forget_times_beyond(uint64_t ns);
    // Moves that time to 0, and gives flushes no range.
    void normalise(int64_t first_ns);

    bool has_completions() const;
    bool has_zone_operations() const;
    std::optional<size_t> first_with_stream() const;
    std::optional<size_t> first_ending_beyond(int64_t capacity) const;
    std::optional<size_t> first_transfer_over(int64_t bytes) const;
    // Each device, in order of first appearance, and the end of its furthest request.
    std::vector<std::pair<std::string_view, int64_t>> device_ends() const;
    Requests moved(const std::map<std::string, int64_t>& bases_by_device) const;
};

}  // namespace kilnsim::traces
