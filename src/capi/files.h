#pragma once

// The text and the files of the C interface. src/kilnsim/fullsystem/embed.py has the other side of each.

#include <fstream>

#include "capi/outputs.h"
#include "saved/snapshot.h"

namespace kilnsim {

Settings parse_settings(std::string_view text);

void write_snapshot(const std::string& path, const SnapshotParts& parts);
void write_report(const std::string& path, const Device& device, const Report& figures);

// A file that takes the place of `path` only once it is completely written.
class Replacement : Pinned {
public:
    Replacement(const std::string& path, const OutputKind& kind);
    ~Replacement();
    void finish();

    std::ofstream stream;

private:
    std::string path_, place_, scratch_;
};

// Requests are written in the order of their arrival, each once it has completed. Those that broke a zone's
// rules changed nothing, and are left out, as are reports of zones. A zone operation's size is its zone's,
// and a zoned device's trace begins with one.
class TraceWriter {
public:
    TraceWriter(const std::string& path, Time start, uint64_t zone_bytes);
    // It arrives before the `waking` that it waited for, as in a trace from Linux, since a replay adds that.
    void add(const Request& request, Time waking);
    void complete(const Completion& completion);
    void finish();

private:
    struct Row {
        Request request;
        Time arrived, completed = never;
    };

    void write(const Row& row);

    std::deque<Row> rows_;
    std::multimap<uint64_t, Row*> outstanding_;  // by id, which a host may use again
    std::string path_;
    std::ofstream stream_;
    Time start_, last_arrival_;
    uint64_t zone_bytes_;
    bool has_named_zones_ = false;
};

}  // namespace kilnsim
