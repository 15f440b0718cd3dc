#pragma once

#include <deque>

#include "host/log_layer/log_plan.h"
#include "sim/archive.h"

namespace kilnsim {

// The host layer's logs, each of which fills one zone at a time, and the empty zones that they draw on.
class ZoneLogs {
public:
    // A spent zone is a victim, from its choice until its reset has completed.
    enum class Use : uint8_t { Empty, Open, Closed, Spent };

    struct Zone {
        Use use = Use::Empty;
        uint64_t written = 0, closed_at = 0;
        uint64_t life = 0;  // counts its resets

        void serialize(Archive& archive) { archive("use", use, "written", written, "closed_at", closed_at); }
    };

    struct Run {
        uint64_t place, blocks;
    };

    explicit ZoneLogs(const LogPlan& plan);

    const Zone& operator[](ZoneId zone) const { return zones_[zone]; }
    uint32_t of_copies() const { return plan_.logs; }
    uint32_t log_of_hint(uint8_t stream);
    uint32_t hints() const { return static_cast<uint32_t>(hints_.size()); }
    uint64_t room_in(uint32_t log) const {
        return open_[log] == none ? 0 : plan_.zone_blocks - zones_[open_[log]].written;
    }
    uint64_t empty_zones() const { return empty_.size(); }
    uint64_t blank() const { return blank_; }
    uint64_t clock() const { return clock_; }  // blocks that have been appended

    Run append(uint32_t log, uint64_t most);  // takes an empty zone if the log has no room
    void spend(ZoneId zone) { zones_[zone].use = Use::Spent; }
    void give_back(ZoneId zone);
    // Starts afresh from each zone's write pointer. Gives the partly written ones that no log has taken.
    std::vector<ZoneId> find(const std::function<uint64_t(ZoneId)>& written_in);

    void serialize(Archive& archive);

private:
    const LogPlan& plan_;
    std::vector<Zone> zones_;
    std::vector<ZoneId> open_;  // by log
    std::deque<ZoneId> empty_;
    std::vector<uint8_t> hints_;  // in the order of their first writes
    uint64_t blank_ = 0, clock_ = 0;
};

}  // namespace kilnsim
