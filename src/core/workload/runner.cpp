#include "workload/runner.h"

#include "sim/error.h"
#include "workload/zones/zone_host.h"

namespace kilnsim {
namespace {

const TimeParam untimed_step{{.key = "sim.untimed_step",
                              .fallback = "100us",
                              .min = "1ns",
                              .max = "1d",
                              .help = "The time between a closed loop's requests in an untimed run."}};

// A dependent replay offers no rate of its own, unless too few of its requests wait to hold the queue.
void report_load(Report& report, const Backlog& backlog, bool is_overloaded, bool has_own_rate) {
    report["host.overloaded"] = is_overloaded;
    if (has_own_rate || is_overloaded) backlog.report_rates(report);
}

bool has_own_rate(const Flow& flow) { return flow.is_open_loop && !flow.is_dependent; }

}  // namespace

Runner::Runner(Device& device, std::vector<Flow> flows, Options options)
    : device_(device),
      options_(std::move(options)),
      untimed_step_(device.config()[untimed_step]),
      warmup_left_(std::max<uint64_t>(options_.warmup_requests, options_.run_in_bytes > 0 ? 1 : 0)),
      warming_up_(warmup_left_ > 0) {
    for (Flow& flow : flows) {
        flow.prototype.flow = static_cast<uint32_t>(flows_.size());
        const Time origin = device.now() + flow.start;
        for (const uint32_t earlier : flow.after) {
            if (earlier >= flows_.size())
                refuse("flow ", flows_.size(), ": after names flow ", earlier,
                       ": name earlier flows, numbered from 0");
            flows_[earlier].followers.push_back(flow.prototype.flow);
        }
        Running& running =
            flows_.emplace_back(Running{.flow = std::move(flow), .origin = origin, .due = origin});
        running.awaited = running.flow.after.size();
        if (running.flow.ramp > 0) running.after_ramp = std::make_unique<RequestStats>();
    }
    device.on_completion = Callback<const Completion&>::to<&Runner::complete>(this);
}

// The warm-up's requests finish before the figures start. The flows' clocks stand still meanwhile.
void Runner::warm_up() {
    warming_up_ = true;
    run_phase();
    device_.settle();
    warming_up_ = false;
    hold_clocks(warmup_left_ == 0 ? device_.now() - warmup_ended_ : 0);
}

void Runner::warm_up_for(uint64_t requests) {
    warmup_left_ = requests;
    warm_up();
}

std::vector<Flow> Runner::take_flows() {
    std::vector<Flow> flows;
    for (Running& running : std::exchange(flows_, {})) {
        running.flow.source->rewind();
        flows.push_back(std::move(running.flow));
    }
    return flows;
}

void Runner::hold_clocks(Time pause) {
    for (Running& running : flows_) {
        running.origin += pause;
        running.due = later(running.due, pause);
    }
}

// A flow that writes finds the cache as full as the warm-up left it. One that does not would only be held up
// by the others' writes, so those are finished first.
void Runner::leave_alone(const Alone& alone) {
    only_app_ = alone.app;
    bool writes = false;
    for (Running& running : flows_) {
        Flow& flow = running.flow;
        if (alone.flows.contains(flow.prototype.flow)) {
            writes = writes || flow.load.writes;
        } else {
            flow.requests = 0;
            flow.ends_with_flush = false;
        }
    }
    if (writes || completed_ == 0) return;
    const Time began = device_.now();
    device_.drain();
    hold_clocks(device_.now() - began);
}

// While no flow is measured yet, the ramps are a warm-up of the whole run.
Time Runner::end_of_shared_ramp() const {
    Time end = never;
    bool has_ramp = false;
    for (const Running& running : flows_) {
        if (running.awaited > 0) continue;
        end = std::min(end, running.measured_from());
        has_ramp = has_ramp || running.flow.ramp > 0;
    }
    return has_ramp ? end : 0;
}

void Runner::start_pass(Running& running) {
    running.issued = running.transfers = running.bytes = 0;
    running.owes_flush = running.flow.ends_with_flush;
    running.is_finished = false;
    running.is_plain = running.flow.is_plain() && device_.is_timed() && !options_.until;
    running.awaited = running.flow.after.size();
    const Time start = std::max(device_.now(), running.measured_from());
    running.ends = running.awaited > 0 ? never : later(start, running.flow.duration);
}

void Runner::run() {
    if (warming_up_) warm_up();
    if (const Time end = end_of_shared_ramp(); end > device_.now()) {
        ramp_ends_ = end;
        warmup_left_ = nowhere;
        warm_up();
    }
    if (options_.alone) leave_alone(*options_.alone);
    device_.open_window();
    if (options_.on_start) options_.on_start();
    for (Running& running : flows_) start_pass(running);
    if (options_.until) options_.until->start();
    stops_at_ = later(device_.now(), options_.power_cut);
    run_pass();
    if (stops_at_ != never) {
        device_.advance_to(stops_at_);
        return;
    }
    if (options_.until) run_further_passes();
    device_.close_window(options_.heartbeat);
}

void Runner::run_further_passes() {
    uint64_t programs = 0;
    uint32_t passes_without_programs = 0;
    for (; !is_over() && device_.now() < Device::end_of_time / 2; ++passes_) {
        // One pass may fit in the cache, and the next push it out.
        passes_without_programs = std::exchange(programs, device_.programs()) == device_.programs()
                                      ? passes_without_programs + 1
                                      : 0;
        if (passes_without_programs > (device_.dirty_units() > 0 ? 1000 : 0))
            refuse(
                "the workload programs no flash, so it would never wear the device: add writes, or remove "
                "`until`");
        for (Running& running : flows_) {
            running.flow.source->rewind();
            running.has_next = running.has_ended = false;
            running.in_pass = 0;
            running.origin = device_.now() + running.flow.start;
            running.due = running.flow.is_open_loop ? running.origin : std::max(running.due, running.origin);
            start_pass(running);
        }
        run_pass();
    }
}

void Runner::run_pass() {
    run_phase();
    backlog_.end_pass();
    for (Running& running : flows_) running.backlog.end_pass();
}

void Runner::report(Report& report) const {
    bool is_overloaded = backlog_.is_overloaded(), has_rate = false;
    for (const Running& running : flows_) {
        is_overloaded = is_overloaded || running.backlog.is_overloaded();
        has_rate = has_rate || has_own_rate(running.flow);
    }
    report_load(report, backlog_, is_overloaded, has_rate);
    const auto goes_by_step = [](const Running& running) {
        const Flow& flow = running.flow;
        return !flow.is_open_loop && flow.period == 0 && !flow.is_throttled;
    };
    if (!device_.is_timed() && !device_.is_worn_out() && !device_.config().is_given(untimed_step) &&
        std::ranges::any_of(flows_, goes_by_step))
        withhold(report, "lifetime.days_left",
                 "an untimed closed loop has no pace: give rate or sim.untimed_step");
    report["window.run_in_requests"] = run_in_requests_;
    if (!options_.until) return;
    report["lifetime.reached"] = options_.until->is_reached();
    report["lifetime.passes"] = passes_;
}

Report Runner::flow_report(size_t flow) const {
    const Running& running = flows_[flow];
    Report report =
        running.after_ramp ? running.after_ramp->report(device_.is_timed(), device_.breakdown()) : Report();
    report_load(report, running.backlog, running.backlog.is_overloaded(), has_own_rate(running.flow));
    if (running.flow.zone_host) running.flow.zone_host->report(report);
    return report;
}

void Runner::run_phase() {
    Time next_arrival = 0;
    arrivals_changed_ = true;
    while (true) {
        if (++turns_ % 1024 == 0) beat();
        if (std::exchange(arrivals_changed_, false)) {
            next_arrival = never;
            for (Running& running : flows_) {
                issue_due(running);
                if (running.has_next && may_issue(running))
                    next_arrival = std::min(next_arrival, running.due);
            }
        }
        if (warming_up_ && warmup_left_ == 0) next_arrival = never;
        if (next_arrival == never && device_.outstanding() == 0) return;
        if (std::min(next_arrival, device_.next_event_time()) > stops_at_) return;
        if (next_arrival != never && next_arrival <= device_.next_event_time()) {
            device_.advance_to(next_arrival);
            arrivals_changed_ = true;
        } else {
            ensure(device_.next_event_time() != never, "the run ended with requests outstanding");
            // On while nothing happens that the flows must know of.
            constexpr uint32_t between_beats = 4096;
            needs_look_ = false;
            device_.step_before(std::min(next_arrival, later(stops_at_, 1)), between_beats, needs_look_);
            if (!needs_look_ && device_.next_event_time() < next_arrival) beat();
        }
    }
}

bool Runner::may_issue(const Running& running) const {
    const Flow& flow = running.flow;
    return running.outstanding < (flow.is_open_loop ? Backlog::most_outstanding : flow.depth) &&
           running.awaited == 0 && running.drains_to == nowhere && !running.is_blocked &&
           (warming_up_ ? warmup_left_ > 0 : running.issued < flow.requests);
}

void Runner::draw_next(Running& running) {
    running.next = running.flow.prototype;
    ++running.flow.prototype.id;
    if (running.flow.is_throttled)
        running.next.arrival = std::max({device_.now(), running.due, running.origin}) - running.origin;
    running.has_next = running.flow.source->next(running.next);
    device_.expect(running.next);
}

bool Runner::prepare_next(Running& running) {
    if (!running.has_next && !running.has_ended) {
        draw_next(running);
        if (running.flow.is_open_loop) running.due = later(running.origin, running.next.arrival);
        if (running.flow.is_throttled)
            running.due = std::max(running.due, later(running.origin, running.next.arrival));
    }
    const Time arrival = running.flow.is_open_loop ? running.due : std::max(running.due, device_.now());
    const bool is_waiting = running.flow.is_dependent && arrival == never;
    const bool is_spent = running.transfers >= running.flow.transfers || running.bytes >= running.flow.bytes;
    running.has_next = running.has_next && (is_waiting || arrival < running.ends) && !is_spent && !is_over();
    running.has_ended = !running.has_next;
    return running.has_next;
}

void Runner::issue_due(Running& running) {
    if (warming_up_ && warmup_left_ > 0 && device_.now() >= ramp_ends_) {
        warmup_left_ = 0;
        warmup_ended_ = device_.now();
    }
    while (may_issue(running) && prepare_next(running) && running.due <= device_.now()) {
        if (running.flow.zone_host && !are_zones_ready(running)) break;
        running.next.arrival = running.flow.is_open_loop ? running.due : device_.now();
        running.has_next = false;
        if (only_app_ != 0 && running.next.tags.app != only_app_) {
            count_issue(running);
            continue;
        }
        note_arrival(running, running.next);
        count_issue(running);
        if (warming_up_) count_warmup(running.next);
        if (!device_.is_timed() && !running.flow.is_open_loop) running.due = device_.now() + untimed_step_;
        if (const Flow& flow = running.flow; flow.period > 0) {
            const Wide wait = Wide{++running.in_pass / flow.period_requests} * flow.period;
            running.due = std::max(
                running.due, running.origin + static_cast<Time>(std::min<Wide>(wait, Device::end_of_time)));
        }
        running.flow.zone_host ? running.flow.zone_host->submit(running.next) : device_.submit(running.next);
    }
    if (running.awaited > 0) return;
    if (running.flow.drains_when_early && running.outstanding > 0 && running.has_next && may_issue(running))
        running.drains_to = 0;
    if (warming_up_) return;
    // Drawn early, so that its table entries are in the processor's cache by its turn.
    if (!running.flow.is_open_loop && running.issued < running.flow.requests) prepare_next(running);
    if (running.outstanding == 0 && (running.has_ended || running.issued >= running.flow.requests))
        finish(running);
}

// As under fio, a closed loop lets its queue drain for such an operation, and waits for it. None of the
// flow's limits counts it.
bool Runner::are_zones_ready(Running& running) {
    const bool waits = !running.flow.is_open_loop && device_.is_timed();
    while (std::optional<Request> operation = running.flow.zone_host->needed_before(running.next)) {
        if (waits) running.drains_to = 0;
        if (waits && running.outstanding > 0) return false;
        operation->id = running.own_ids++;
        operation->arrival = device_.now();
        operation->is_ramp = running.after_ramp && device_.now() < running.measured_from();
        note_arrival(running, *operation);
        device_.submit(*operation);
        if (waits) return false;
    }
    return true;
}

void Runner::note_arrival(Running& running, const Request& request) {
    ++running.outstanding;
    if (!watches_backlog(running)) return;
    backlog_.note_arrival(request);
    running.backlog.note_arrival(request);
}

void Runner::count_issue(Running& running) {
    const Flow& flow = running.flow;
    const bool is_transfer = running.next.operation != Operation::Flush;
    if (running.after_ramp && device_.now() < running.measured_from()) {
        running.next.is_ramp = true;
    } else if (!warming_up_) {
        ++running.issued;
        running.transfers += is_transfer ? 1 : 0;
        running.bytes += running.next.size;
    }
    running.is_blocked = flow.blocks_on(running.next.operation);
    if (flow.think_time > 0 && is_transfer && ++running.since_thinking == flow.think_every) {
        running.since_thinking = running.drains_to = 0;
        running.pause = flow.think_time;
    } else if (flow.refill_depth + 1 < flow.depth && running.outstanding == flow.depth) {
        running.drains_to = flow.refill_depth;
    }
}

void Runner::finish(Running& running) {
    if (std::exchange(running.owes_flush, false) && !is_over()) {
        Request flush = running.flow.prototype;
        ++running.flow.prototype.id;
        flush.operation = Operation::Flush;
        flush.arrival = device_.now();
        note_arrival(running, flush);
        device_.submit(flush);
    }
    if (running.outstanding > 0 || std::exchange(running.is_finished, true)) return;
    if (running.flow.zone_host) running.flow.zone_host->end_pass();
    // A flow whose last pause outlasts its duration holds the others back for all of that duration.
    const bool sleeps_to_end = running.ends != never && running.due >= running.ends;
    const Time end = std::max(device_.now(), sleeps_to_end ? running.ends : 0);
    for (const uint32_t index : running.followers) {
        Running& follower = flows_[index];
        follower.due = follower.origin = std::max(follower.origin, end);
        if (--follower.awaited > 0) continue;
        follower.ends = later(follower.measured_from(), follower.flow.duration);
        arrivals_changed_ = true;
    }
}

void Runner::count_warmup(const Request& request) {
    constexpr uint64_t longest_run_in = 4'000'000;
    uint64_t& bytes_left = options_.run_in_bytes;
    if (request.operation == Operation::Write) bytes_left -= std::min<uint64_t>(bytes_left, request.size);
    if (warmup_left_ == 1 && bytes_left > 0 && run_in_requests_ < longest_run_in) {
        ++run_in_requests_;
    } else if (--warmup_left_ == 0) {
        warmup_ended_ = device_.now();
        if (options_.warmup_requests == 0) ++run_in_requests_;
    }
}

void Runner::complete(const Completion& completion) {
    Running& running = flows_[completion.request.flow];
    if (++completed_ % 4096 == 0) beat();
    if (options_.on_completion && !warming_up_) options_.on_completion(completion);
    if (!running.is_plain || !running.has_next || running.issued + 1 >= running.flow.requests ||
        device_.is_worn_out())
        return follow_up(running, completion);
    // The queue was full, so the request that has been drawn takes this one's place.
    ++running.issued;
    running.next.arrival = device_.now();
    device_.submit(running.next);
    draw_next(running);
    running.has_ended = !running.has_next;
}

void Runner::follow_up(Running& running, const Completion& completion) {
    const bool was_held_back = running.outstanding-- == Backlog::most_outstanding;
    if (watches_backlog(running)) {
        backlog_.note_completion(completion);
        running.backlog.note_completion(completion);
    }
    if (running.after_ramp && !warming_up_ && !completion.request.is_ramp)
        running.after_ramp->add(completion, device_.is_timed());
    if (running.flow.blocks_on(completion.request.operation)) running.is_blocked = false;
    if (running.drains_to != nowhere && running.outstanding <= running.drains_to) {
        running.drains_to = nowhere;
        running.due = std::max(running.due, later(device_.now(), std::exchange(running.pause, 0)));
    }
    if (running.flow.is_dependent) tell_source(running, completion);
    if (!device_.is_timed()) return;
    if (running.flow.is_open_loop) {
        arrivals_changed_ = arrivals_changed_ || was_held_back ||
                            (running.outstanding == 0 && (running.owes_flush || !running.followers.empty()));
    } else {
        issue_due(running);
        arrivals_changed_ = arrivals_changed_ || running.due > device_.now();
    }
    needs_look_ = needs_look_ || arrivals_changed_ || device_.outstanding() == 0 || warming_up_;
}

void Runner::tell_source(Running& running, const Completion& completion) {
    const bool clocks_stand_still = warming_up_ && warmup_left_ == 0;
    const Time now = clocks_stand_still ? warmup_ended_ : device_.now();
    const Time arrival = running.flow.source->note_completion(completion.request.id, now - running.origin);
    if (arrival == never || !running.has_next) return;
    running.due = later(running.origin, arrival);
    arrivals_changed_ = true;
}

void Runner::beat() {
    if (options_.heartbeat) options_.heartbeat();
    if (std::exchange(last_beat_time_, device_.now()) != device_.now()) completed_at_that_time_ = completed_;
    for (const Running& running : flows_) {
        const bool needs_time =
            (running.flow.requests == nowhere && running.ends != never && !running.has_ended) ||
            (running.after_ramp && running.awaited == 0 && device_.now() < running.measured_from());
        if (needs_time && completed_ - completed_at_that_time_ > 10'000'000) {
            refuse(
                "requests take no time on this device, so the flow's duration never passes: give requests "
                "instead");
        }
    }
}

double Runner::share_done(size_t flow) const {
    const Running& running = flows_[flow];
    if (warming_up_) return 0;
    if (options_.until) return options_.until->share_done();
    if (running.is_finished) return 1;
    const Flow& limits = running.flow;
    const double of_requests =
        std::max({ratio(running.issued, limits.requests), ratio(running.transfers, limits.transfers),
                  ratio(running.bytes, limits.bytes)});
    if (running.ends == never) return of_requests;
    return std::max(of_requests,
                    1 - ratio(running.ends - std::min(running.ends, device_.now()), running.flow.duration));
}

}  // namespace kilnsim
