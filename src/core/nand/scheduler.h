#pragma once

#include <functional>

#include "nand/costs.h"
#include "nand/ecc.h"
#include "nand/flash_load.h"
#include "nand/power_gate.h"
#include "nand/scheduling/commands.h"
#include "sim/events.h"
#include "sim/report.h"

namespace kilnsim {

class Flash;

// Die time that operations have used, and the part of it that went to background work.
struct DieUse {
    Time total = 0;
    BackgroundTime background{};
};

// Runs ready operations on dies, channels and decoders. This is the only place where flash takes time.
class Scheduler : Pinned {
public:
    Callback<OpId> on_start;
    PowerGate* power_gate = nullptr;
    std::function<bool()> do_writes_wait_for_room = [] { return false; };

    // The flash hears of each operation's end.
    Scheduler(const Config& config, Flash& flash, Events& events);

    // Gives the operation its place in line. From here on, background work on its die counts in its path.
    void begin_waiting(Op& op) {
        op.ticket = next_ticket_++;
        // Where a chip's dies take turns, the first stands for them all.
        op.queue = static_cast<uint16_t>(op.die < workers_ ? op.die : op.die % workers_);
        note_background_time(op);
    }
    void enqueue(OpId id);
    void requeue(OpId id);  // its priority has risen

    // Commands start only once everything that happens at this instant has, so that they can be combined.
    bool needs_dispatch() const { return due_end_ != due_channels_.data(); }
    [[gnu::flatten, gnu::noinline]] void dispatch();

    bool reorders_programs() const { return commands_.reorders_programs; }
    bool is_busy() const { return active_ops_ > 0; }
    std::vector<OpId> changing_cells() const;  // the operations other than reads that have begun to
    const DieUse& die_use() const { return die_use_; }
    FlashLoad& load() { return load_; }
    const FlashLoad& load() const { return load_; }
    void reset_statistics();
    void report(Report& report, Time span) const;

private:
    enum class Arbitration : uint8_t { Fifo, DataFirst, CommandFirst };
    enum class State : uint8_t {
        Idle,
        WantsCommand,
        Sensing,
        WantsUnload,
        Unloading,
        Writing,
        Suspending,
        Finishing
    };

    struct Suspension {
        bool allowed = false, allowed_when_saturated = true;
        Time entry = 0, resume = 0, threshold = 0, pulse = 0;
    };

    struct Channel;

    struct Die {
        DieQueue queue;
        TimerId timer = 0;
        Channel* channel = nullptr;
        Die* next_waiting = nullptr;  // for the channel
        OpId lone = none;             // in place of a queue of one
        State state = State::Idle;
        Background doing = Background::None;
        uint32_t unloaded = 0, suspensions = 0, reads_while_suspended = 0;
        Time held_since = 0;
        Time unload_time = 0;  // of the next read to leave
        BackgroundTime background_total{};
        Time write_starts = 0, write_ends = 0, write_left = 0;
        OpGroup group{}, suspended{};
    };

    struct Channel {
        TimerId timer = 0;
        Time busy_until = 0;
        bool is_due = false, is_unloading = false;
        Die *first_waiting = nullptr, *last_waiting = nullptr;
        Server decoder{};
    };

    struct Counters {
        std::array<uint64_t, 4> single_plane{}, multi_plane{};  // reads, programs, erases and copy-backs
        std::array<uint64_t, 3> suspensions{};                  // by OpKind
        Time channel_time = 0, die_time = 0;
    };

    [[gnu::flatten, gnu::noinline]] void add_to_queue(Die& die, OpId id);
    [[gnu::noinline]] void queue_lone(Die& die) { commands_.push(die.queue, std::exchange(die.lone, none)); }
    void consider(Die& die);
    [[gnu::noinline]] void consider_suspended(Die& die);
    void ask_for_channel(Die& die, State want);
    void mark_due(Channel& channel);
    void on_channel_timer(ChannelId id) { mark_due(channels_[id]); }
    Die& take_waiting(Channel& channel);
    bool is_preferred(const Die& die);
    void start_command(Die& die);
    void start_unloading(Die& die);
    void occupy_channel(const Die& die, Time duration);
    template <void (Scheduler::*Next)(DieId)>
    void go_on_at(const Die& die, Time time) {
        events_.change_handler(die.timer, Handler::to<Next>(this));
        events_.start(die.timer, time);
    }
    [[gnu::flatten]] void end_sensing(DieId id);
    [[gnu::flatten]] void end_unloading(DieId id);
    [[gnu::flatten]] void end_writing(DieId id);
    void end_suspending(DieId id);
    void end_decoding(OpId id);
    [[gnu::noinline]] void retry(OpId id);
    [[gnu::noinline]] void begin_second_pass(OpId id);
    void finish(OpId id);
    [[gnu::noinline]] void try_suspending(Die& die);
    void resume(Die& die);
    const Suspension& suspension_of(const OpGroup& group) const;
    Time time_in_present_holds() const;
    Time channel_time_to_come() const;
    ChannelId channel_of(const Die& die) const {
        return static_cast<ChannelId>(die.channel - channels_.data());
    }
    void hold(Die& die);
    void let_go(Die& die);

    void note_background_time(Op& op) const {
        const Die& die = dies_[op.queue];
        op.background_before = die.background_total;
        if (die.doing != Background::None)
            op.background_before[static_cast<size_t>(die.doing)] += events_.now() - die.held_since;
    }

    Flash& flash_;
    const NandCosts& costs_;
    const Ecc& ecc_;
    Events& events_;
    OpGraph& ops_;
    CommandMaker& commands_;
    Arbitration arbitration_;
    bool lets_lone_operations_by_;
    Suspension program_suspension_, erase_suspension_;
    uint32_t max_suspensions_, most_reads_in_suspension_, workers_;
    std::vector<Die> dies_;
    std::vector<Channel> channels_;
    std::vector<Channel*> due_channels_;  // up to `due_end_`
    Channel** due_end_;
    DelayLine decoding_;
    std::vector<OpRef> half_programmed_;  // and some that have ended since
    uint64_t active_ops_ = 0, next_ticket_ = 0;
    DieUse die_use_;
    Counters counters_;
    FlashLoad load_;
};

}  // namespace kilnsim
