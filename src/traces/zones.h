// Traces that were recorded on a zoned device: what its zones were, and their requests for another device.

#pragma once

#include "traces/requests.h"

namespace kilnsim::traces {

// What a first reading shows.
struct ZoneSigns {
    void take(const Requests& requests);

    int64_t operations = 0, changes = 0;  // on zones, appends among them; and writes or discards of any kind
    int64_t divisor = 0;                  // the greatest of all the offsets that name zones
    std::set<int64_t> starts, sizes;      // a few of those offsets, and of the sizes that they give
    std::set<uint8_t> streams;            // of writes
};

// Follows each zone's write pointer through the trace. Amounts are bytes from a zone's start.
class ZoneSurvey {
public:
    using Key = std::pair<std::string, int64_t>;  // the device, and the zone's first byte

    struct Zone {
        int64_t reach = 0, fill = 0;  // the furthest that any request ends, and a write
        int64_t first_pointer = 0;    // as the trace began, if it is written before its first reset
        int64_t writes = 0, strays = 0, first_stray_line = 0;  // a stray is not at the write pointer
        int64_t pointer_at_first_append = -1;  // beyond `first_pointer`, until its first reset
        bool has_operations = false, is_written_first = false;

        bool is_conventional() const { return !has_operations && strays * 10 > writes; }

    private:
        friend class ZoneSurvey;
        int64_t moved = 0;  // the pointer, beyond `first_pointer` until its first reset
        int64_t first_write = -1, last_write = -1;  // of this life, as rows
        bool was_reset = false, knows_first_pointer = false;
    };

    ZoneSurvey(int64_t size, bool tells_devices_apart) : zone_size(size), by_device_(tells_devices_apart) {}

    void take(const Requests& requests);
    const std::map<Key, Zone>& zones() const { return zones_; }
    Key key_of(const Requests& requests, const TracedRequest& row) const;
    int64_t most_active() const;  // sequential zones between their first and last writes at one time

    // With each zone moved to its base. A request that would end beyond `end` moves back.
    Requests moved(const Requests& requests, const std::map<Key, int64_t>& bases, int64_t end) const;

    const int64_t zone_size;

private:
    void note_write(Zone& zone, const TracedRequest& row, int64_t within);
    void end_life(Zone& zone);

    bool by_device_;
    std::map<Key, Zone> zones_;
    std::vector<std::pair<int64_t, int64_t>> lives_;  // the first and last write of each
    int64_t rows_ = 0;
};

// For a device without zones: an append is a write where it landed, and a reset discards its zone.
class ZoneFlattening {
public:
    // Without a survey, the zones' sizes are not known, and resets are left out too.
    explicit ZoneFlattening(const ZoneSurvey* survey);

    Requests apply(const Requests& requests);

    int64_t left_out = 0, discards = 0;

private:
    const ZoneSurvey* survey_;
    int64_t capacity_ = 0;
    std::map<ZoneSurvey::Key, int64_t> pointers_;  // of the zones that have had an append or a reset
};

}  // namespace kilnsim::traces
