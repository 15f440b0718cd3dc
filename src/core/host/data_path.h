#pragma once

#include "host/arbitration.h"
#include "host/command.h"
#include "host/unit_path.h"

namespace kilnsim {

// Has pieces of commands carried out, and makes them wait: for room, and for the operations that they need.
// Reads never wait for room. Writes, discards and flushes take effect in the order of their line (see
// Arbitration), as room allows.
class DataPath : Pinned {
public:
    Callback<PieceId> on_done;
    Stopwatch stalls;  // of the pieces that wait for room

    DataPath(Commands& work, UnitPath& units, Flash& flash, Events& events, Arbitration& arbitration,
             uint32_t queues);
    void begin(PieceId id) { pieces_[id].operation == Operation::Read ? read(id) : change(id); }
    void resume() {  // there may be room again
        if (stalled_classes_ != 0) give_turns();
    }

private:
    uint32_t line_of(const Command& command) const;
    std::optional<uint64_t> resume_one(uint32_t of_class, size_t& place);
    [[gnu::flatten, gnu::noinline]] void give_turns();
    [[gnu::flatten, gnu::noinline]] void read(PieceId id);
    [[gnu::flatten]] void wait_for_read(OpRef op) { wait_for(reading_, op); }
    Piece& take_up(PieceId id);
    [[gnu::flatten, gnu::noinline]] void change(PieceId id);
    [[gnu::noinline]] void stall(PieceId id, uint32_t line);
    bool try_change(PieceId id);
    bool try_write(PieceId id);
    [[gnu::noinline]] bool try_flush(PieceId id);
    [[gnu::noinline]] bool try_zone_operation(PieceId id);
    void accept(PieceId id);
    [[gnu::noinline]] void blame_stall(Piece& piece);
    void wait_for(PieceId id, OpRef op) { wait_for(id, op, pieces_[id].priority); }
    void wait_for(PieceId id, OpRef op, Priority priority);
    void wait_for_cache(PieceId id, bool writes);
    [[gnu::flatten]] void on_op_finished(PieceId id, const OpPath& path);
    void end_wait(PieceId id) {
        if (--pieces_[id].waits == 0) finish(id);
    }
    void finish(PieceId id);
    [[gnu::noinline]] void settle(Piece& piece);
    void on_cache_served(PieceId id) { on_done(id); }

    Pool<Command>& commands_;
    Pool<Piece>& pieces_;
    UnitPath& units_;
    Flash& flash_;
    Events& events_;

    Arbitration& arbitration_;
    uint32_t host_queues_;                              // the cache's lines come after theirs
    std::vector<IndexList> stalled_;                    // by line
    std::vector<std::vector<uint32_t>> stalled_lines_;  // by class
    uint64_t stalled_classes_ = 0;
    PieceId reading_ = none;
    DelayLine in_cache_;
};

}  // namespace kilnsim
