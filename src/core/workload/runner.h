#pragma once

#include "device/device.h"
#include "workload/backlog.h"
#include "workload/flow.h"
#include "workload/goal.h"

namespace kilnsim {

// Drives a device with flows that run together.
class Runner : Pinned {
public:
    // Once the warm-up has ended, only these flows go on. Each request keeps its number.
    struct Alone {
        std::set<uint32_t> flows;
        uint32_t app = 0;  // unless it is 0, the flows are open loops, and pass over other apps' requests
    };

    struct Options {
        uint64_t warmup_requests = 0;
        uint64_t run_in_bytes = 0;        // the warm-up goes on until it has written these too
        std::function<void()> heartbeat;  // called often; it may throw to stop the run
        std::function<void(const Completion&)> on_completion;  // of measured requests
        std::function<void()> on_start{};                      // of the figures
        std::optional<Goal> until{};  // the flows run again and again, each pass once the last has ended
        Time power_cut =
            never;  // from the start of the figures. The run stops there, with whatever is under way
        std::optional<Alone> alone{};
    };

    Runner(Device& device, std::vector<Flow> flows, Options options);
    ~Runner() { device_.on_completion = {}; }

    // Leaves the device ready for its report. The cache has been flushed as far as this run filled it.
    void run();

    // In place of `run`, for one who wants only a warm-up of a length that is not known beforehand.
    void warm_up_for(uint64_t requests);
    std::vector<Flow> take_flows();  // their times begin again, and their addresses go on

    void report(Report& report) const;
    Report flow_report(size_t flow) const;
    // Null unless the flow has a ramp, which the device's own statistics include.
    const RequestStats* after_ramp(size_t flow) const { return flows_[flow].after_ramp.get(); }
    uint64_t completed() const { return completed_; }
    double share_done(size_t flow) const;  // of its requests or its duration

private:
    static constexpr uint64_t own_id_base = uint64_t{1} << 52;

    struct Running {
        Flow flow;
        Request next{};
        bool has_next = false, has_ended = false;
        Time origin = 0, ends = never;  // of its arrival times, and of its duration
        Time due = 0;                   // never, while the next request waits for a completion
        uint64_t outstanding = 0, issued = 0, in_pass = 0;
        Backlog backlog{};

        uint64_t transfers = 0, bytes = 0, since_thinking = 0;
        size_t awaited = 0;  // flows that have yet to end before it begins
        std::vector<uint32_t> followers{};
        bool is_plain =
            false;  // being measured, and a closed loop that only its depth and its count hold back
        bool owes_flush = false, is_finished = false, is_blocked = false;
        // While it drains, it issues nothing until its queue is down to this, and then for `pause`.
        uint64_t drains_to = nowhere;
        Time pause = 0;
        std::unique_ptr<RequestStats> after_ramp{};
        uint64_t own_ids = own_id_base;  // for its zone host's operations

        Time measured_from() const { return origin + flow.ramp; }
    };

    void warm_up();
    void hold_clocks(Time pause);
    void leave_alone(const Alone& alone);
    Time end_of_shared_ramp() const;
    void start_pass(Running& running);
    void run_phase();
    void run_pass();
    void run_further_passes();
    bool is_over() const {
        return device_.is_worn_out() || (options_.until && !warming_up_ && options_.until->is_reached());
    }
    [[gnu::flatten, gnu::noinline]] void issue_due(Running& running);
    [[gnu::noinline]] bool are_zones_ready(Running& running);
    void note_arrival(Running& running, const Request& request);
    void count_issue(Running& running);
    [[gnu::noinline]] void finish(Running& running);
    bool prepare_next(Running& running);
    bool may_issue(const Running& running) const;
    [[gnu::flatten]] void complete(const Completion& completion);
    [[gnu::noinline]] void follow_up(Running& running, const Completion& completion);
    void draw_next(Running& running);
    void tell_source(Running& running, const Completion& completion);
    bool watches_backlog(const Running& running) const {
        return running.flow.is_open_loop && device_.is_timed() && !warming_up_;
    }
    void count_warmup(const Request& request);
    [[gnu::noinline]] void beat();

    Device& device_;
    Options options_;
    Time untimed_step_;
    std::vector<Running> flows_;
    Backlog backlog_;  // of the open loops together
    uint64_t warmup_left_, run_in_requests_ = 0;
    uint32_t only_app_ = 0;
    bool warming_up_;
    bool arrivals_changed_ = true, needs_look_ = false;
    Time stops_at_ = never, ramp_ends_ = never, warmup_ended_ = 0, last_beat_time_ = never;
    uint64_t turns_ = 0, passes_ = 1, completed_ = 0, completed_at_that_time_ = 0;
};

}  // namespace kilnsim
