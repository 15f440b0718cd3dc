#pragma once

#include <deque>
#include <map>

#include "data/content.h"
#include "host/log_layer/block_map.h"
#include "host/zones/zone_table.h"
#include "sim/callback.h"
#include "sim/pool.h"

namespace kilnsim {

// The host layer's commands to the device. With checking on, they carry the application's data, and this
// keeps what each place would give back. The device's own ledger answers for the rest of the way.
class ZoneIo : Pinned {
public:
    struct Command;
    using Done = Callback<const Command&, const Completion&>;

    struct Command {
        Done done;
        uint32_t owner = 0;              // the sender's own
        uint64_t place = 0, blocks = 0;  // a read with blocks keeps its zone from being reset
        std::vector<Data> data{};        // a write's, or what a read will give
        uint64_t ticket = 0;
    };

    Callback<const Request&> on_command;

    ZoneIo(const LogPlan& plan, const ZoneTable& table, const BlockMap& map);

    // `like` has the flags and tags, and the time. None calls `done` before `deliver_next`.
    // A read may leave out bytes at either end. It gives the blocks' data, which arrives with it.
    std::vector<Data> read(Request like, Command command, uint64_t skipped = 0, uint64_t left = 0);
    void write(Request like, Command command, uint64_t mark = nowhere);
    void act_on(ZoneId zone, ZoneAction action, Request like, Command command);
    void flush(Request like, Command command);
    void read_without_data(Request like, uint64_t offset, uint64_t size, Command command);

    void served(const Completion& completion) { completions_.push_back(completion); }
    bool deliver_next();  // false if there is none

    uint64_t outstanding() const { return commands_.in_use(); }
    bool has_failed() const { return has_failed_; }  // to write, so the device is worn out
    // The data of a write stays in the host until it has completed, and for ever if it fails.
    bool is_in_memory(uint64_t place) const;
    uint64_t stranded_blocks() const { return stranded_; }
    bool is_being_written(ZoneId zone) const { return traffic_[zone].writes > 0; }
    bool is_being_read(ZoneId zone) const { return traffic_[zone].reads > 0; }
    // Writes are numbered as they are sent.
    uint64_t writes_sent() const { return first_ticket_ + tickets_.size(); }
    uint64_t first_unfinished_write() const { return first_ticket_; }
    uint64_t first_unfinished_mark() const;  // of the ledger; `nowhere` if no such write has one

    void start_checking() { held_ = std::make_unique<ContentTable>(plan_.places()); }
    void take_contents(ZoneIo& before_cut, const std::function<bool(uint64_t)>& has_data);
    bool is_checking() const { return held_ != nullptr; }
    Content written_to(uint64_t place) const;

    void serialize(Archive& archive) { archive("has_failed", has_failed_); }

    uint64_t bytes_read = 0, bytes_written = 0;

private:
    struct Traffic {
        uint32_t reads = 0, writes = 0;
    };
    struct Ticket {
        uint64_t mark;
        bool is_done = false;
    };

    void send(Request request, Operation operation, uint64_t offset, uint64_t size, Command command);
    uint64_t offset_of(uint64_t place) const { return plan_.unit_at(place) * plan_.block_size; }
    Content sense(uint64_t place) const;
    void end_read(const Command& command);
    void end_write(const Command& command, bool failed);

    const LogPlan& plan_;
    const ZoneTable& table_;
    const BlockMap& map_;
    Pool<Command> commands_;
    std::deque<Completion> completions_;
    std::vector<Traffic> traffic_;
    std::map<uint64_t, uint64_t> in_memory_;  // from a write's first place to its end
    std::deque<Ticket> tickets_;
    uint64_t first_ticket_ = 0, stranded_ = 0;
    bool has_failed_ = false;
    std::unique_ptr<ContentTable> held_;
};

}  // namespace kilnsim
