#pragma once

#include <map>
#include <set>

#include "ftl/unit_store.h"
#include "ftl/zones/zone_layout.h"
#include "nand/flash.h"

namespace kilnsim {

// Zones' data in the controller's memory, gathered by the program that it belongs in. Only so many zones can
// have data there that does not yet make a whole program. Programs are numbered through all zones.
class WriteBuffers final : public Stage {
public:
    struct Gathering {
        // A loose one takes its zone's buffer. A due one is whole, and waits only for the flash. One that is
        // leaving has to be parked in the page-mapped log.
        enum class State : uint8_t { Loose, Due, Leaving };

        State state = State::Loose;
        bool is_awaited = false;  // by flushes
        OpId gate = none;         // ends when all its units are in flash
        std::vector<std::optional<UnitWrite>> writes;
    };

    WriteBuffers(const Config& config, const ZoneLayout& zones, Flash& flash);

    Gathering* of(uint64_t program);
    const UnitWrite* find(Unit unit) const;
    bool has_any(uint64_t first_program, uint64_t end) const;
    uint64_t units() const;

    OpRef add(const UnitWrite& write);
    void make_due(uint64_t first_program, uint64_t end);
    // After a write to the zone, whose programs from `first_loose` on are not whole. It may take another
    // zone's buffer.
    void share_out(ZoneId zone, uint64_t first_loose);
    void send_away(uint64_t program);
    void close_all();  // every loose one leaves
    std::optional<uint64_t> next_to_leave() const;

    void depends_on(const Gathering& gathering, OpRef program);
    void remove(uint64_t program);
    void drop(ZoneId zone);
    void stop_waiting();  // for a flash that takes no more

private:
    uint64_t first_program(ZoneId zone) const { return zone * programs_in_zone_; }
    void await(Gathering& gathering);
    void open_gate(Gathering& gathering);
    void evict(ZoneId zone);

    Flash& flash_;
    Divisor by_program_;
    uint64_t programs_in_zone_;
    uint32_t buffers_;
    std::map<uint64_t, Gathering> gatherings_;
    std::set<uint64_t> leaving_;
    std::vector<ZoneId> owners_;  // the last wrote last
    uint64_t& evictions_;
};

}  // namespace kilnsim
