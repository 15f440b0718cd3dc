#include "nand/scheduler.h"

#include <algorithm>

#include "nand/flash.h"
#include "nand/recorder.h"
#include "sim/error.h"

namespace kilnsim {
namespace {

const ChoiceParam<uint8_t> arbitration{
    {.key = "nand.arbitration",
     .fallback = "command-first",
     .help = "Which die gets a free channel: the one that asked first (fifo), one with read data "
             "(data-first), or one that is to take a read or erase command, so that it works while others "
             "transfer (command-first).",
     .choices = "fifo,data-first,command-first"}};

const SwitchParam die_interleaving{
    {.key = "nand.die_interleaving",
     .fallback = "true",
     .help =
         "Whether the dies of a chip work at once. If not, they share a queue and take turns, as MQSim's do.",
     .only_with = {"nand.dies_per_chip", "1", true}}};

ParamSpec suspends(std::string_view key, std::string_view help) {
    return {.key = key,
            .fallback = "false",
            .help = help,
            .only_with = {"nand.read_priority", "true"},
            .or_with = {TransactionScheduler::key, "priority", true}};
}
ParamSpec suspension_time(std::string_view key, std::string_view fallback, std::string_view help,
                          std::string_view with) {
    return {.key = key, .fallback = fallback, .max = "100s", .help = help, .only_with = {with, "true"}};
}

const SwitchParam suspend_programs{suspends(
    "nand.suspend_programs",
    "Whether a host read suspends a program (program suspension), which cuts the tail latency of reads.")};
const SwitchParam suspend_erases{suspends(
    "nand.suspend_erases",
    "Whether a host read suspends an erase (erase suspension), which cuts the tail latency of reads.")};
const SwitchParam suspend_when_saturated{
    {.key = "nand.suspend_when_saturated",
     .fallback = "true",
     .help = "Whether a read suspends a program even while the host's writes wait for room. Without it, the "
             "reads of a drive that writes saturate wait for whole programs.",
     .only_with = {"nand.suspend_programs", "true"}}};
const TimeParam program_entry{suspension_time("nand.program_suspend_time", "20us",
                                              "The time to suspend a program.", "nand.suspend_programs")};
const TimeParam program_resume{suspension_time(
    "nand.program_resume_time", "0us", "The time to resume a suspended program.", "nand.suspend_programs")};
const TimeParam erase_entry{suspension_time("nand.erase_suspend_time", "50us",
                                            "The time to suspend an erase.", "nand.suspend_erases")};
const TimeParam erase_resume{suspension_time("nand.erase_resume_time", "0us",
                                             "The time to resume a suspended erase.", "nand.suspend_erases")};
const CountParam max_suspensions{{.key = "nand.max_suspensions",
                                  .fallback = "8",
                                  .min = "1",
                                  .max = "1_000_000",
                                  .help = "The most times that one program or erase may be suspended."}};
const CountParam reads_in_suspension{{.key = "nand.reads_in_suspension",
                                      .fallback = "0",
                                      .max = "1_000_000",
                                      .help = "The most reads that one suspension serves before the "
                                              "operation resumes. 0 means nand.overtake_limit.",
                                      .only_with = {"nand.suspend_programs", "true"},
                                      .or_with = {"nand.suspend_erases", "true"}}};
const TimeParam program_threshold{suspension_time("nand.program_suspend_threshold", "0us",
                                                  "A program is not suspended if it has no more than this "
                                                  "time left, or no more than suspending it would take.",
                                                  "nand.suspend_programs")};
const TimeParam erase_threshold{suspension_time("nand.erase_suspend_threshold", "0us",
                                                "An erase is not suspended if it has no more than this time "
                                                "left, or no more than suspending it would take.",
                                                "nand.suspend_erases")};
const TimeParam program_pulse{suspension_time("nand.program_pulse", "0us",
                                              "The length of a program pulse. A program finishes its present "
                                              "pulse before it is suspended. With 0us, it stops at once.",
                                              "nand.suspend_programs")};
const TimeParam erase_pulse{suspension_time("nand.erase_pulse", "0us",
                                            "The length of an erase pulse. An erase finishes its present "
                                            "pulse before it is suspended. With 0us, it stops at once.",
                                            "nand.suspend_erases")};

}  // namespace

Scheduler::Scheduler(const Config& config, Flash& flash, Events& events)
    : flash_(flash),
      costs_(flash.present_costs_),
      ecc_(flash.ecc),
      events_(events),
      ops_(flash.ops),
      commands_(flash.commands),
      arbitration_(static_cast<Arbitration>(config[arbitration])),
      lets_lone_operations_by_(!commands_.policy().minds_lone_operations()),
      program_suspension_{.allowed = config[suspend_programs],
                          .allowed_when_saturated = config[suspend_when_saturated],
                          .entry = config[program_entry],
                          .resume = config[program_resume],
                          .threshold = config[program_threshold],
                          .pulse = config[program_pulse]},
      erase_suspension_{.allowed = config[suspend_erases],
                        .entry = config[erase_entry],
                        .resume = config[erase_resume],
                        .threshold = config[erase_threshold],
                        .pulse = config[erase_pulse]},
      max_suspensions_(config[max_suspensions]),
      most_reads_in_suspension_(config[reads_in_suspension] > 0
                                    ? config[reads_in_suspension]
                                    : TransactionScheduler::overtake_limit(config)),
      workers_(flash.geometry.dies / (config[die_interleaving] ? 1 : flash.geometry.dies_per_chip)),
      channels_(flash.geometry.channels),
      due_channels_(channels_.size()),
      due_end_(due_channels_.data()),
      decoding_(events, Handler::to<&Scheduler::end_decoding>(this)),
      load_(workers_, flash.geometry.channels) {
    for (DieId die = 0; die < flash.geometry.dies; ++die) {
        dies_.push_back({.queue = commands_.new_queue(die),
                         .timer = events.add_timer({}, die),
                         .channel = &channels_[die % channels_.size()]});
    }
    for (ChannelId channel = 0; channel < channels_.size(); ++channel)
        channels_[channel].timer = events.add_timer(Handler::to<&Scheduler::on_channel_timer>(this), channel);
    ops_.scheduler = this;
}

void Scheduler::enqueue(OpId id) {
    ++active_ops_;
    Die& die = dies_[ops_[id].queue];
    if (die.state != State::Idle || !lets_lone_operations_by_) return add_to_queue(die, id);
    die.lone = id;  // an idle die has nothing queued, and nothing suspended
    ask_for_channel(die, State::WantsCommand);
}

void Scheduler::add_to_queue(Die& die, OpId id) {
    if (die.lone != none) queue_lone(die);
    commands_.push(die.queue, id);
    consider(die);
}

void Scheduler::requeue(OpId id) {
    DieQueue& queue = dies_[ops_[id].queue].queue;
    queue.remove(id);
    commands_.push(queue, id);
}

// Called whenever a die's queue has grown, or the die has come free.
void Scheduler::consider(Die& die) {
    if (die.state == State::Idle) {
        if (die.suspended.size > 0) return consider_suspended(die);
        if (!die.queue.empty()) ask_for_channel(die, State::WantsCommand);
    } else if (die.state == State::Writing && die.queue.has_interrupting_read()) {
        try_suspending(die);
    }
}

void Scheduler::consider_suspended(Die& die) {
    if (die.queue.has_interrupting_read() && die.reads_while_suspended++ < most_reads_in_suspension_) {
        ask_for_channel(die, State::WantsCommand);
    } else {
        resume(die);
    }
}

void Scheduler::ask_for_channel(Die& die, State want) {
    Channel& channel = *die.channel;
    die.state = want;
    die.next_waiting = nullptr;
    (channel.first_waiting == nullptr ? channel.first_waiting : channel.last_waiting->next_waiting) = &die;
    channel.last_waiting = &die;
    mark_due(channel);
}

void Scheduler::mark_due(Channel& channel) {
    if (channel.first_waiting == nullptr || channel.is_due || channel.is_unloading) return;
    channel.is_due = true;
    *due_end_++ = &channel;
}

void Scheduler::dispatch() {
    for (Channel* const due :
         std::span(due_channels_.data(), std::exchange(due_end_, due_channels_.data()))) {
        Channel& channel = *due;
        channel.is_due = false;
        while (channel.first_waiting != nullptr && !channel.is_unloading) {
            if (channel.busy_until > events_.now()) {
                if (!events_.is_set(channel.timer)) events_.start(channel.timer, channel.busy_until);
                break;
            }
            Die& die = take_waiting(channel);
            die.state == State::WantsUnload ? start_unloading(die) : start_command(die);
        }
    }
}

// The first that is preferred, or else the first.
Scheduler::Die& Scheduler::take_waiting(Channel& channel) {
    Die& first = *channel.first_waiting;
    if (first.next_waiting != nullptr && arbitration_ != Arbitration::Fifo) {
        for (Die *before = nullptr, *die = &first; die != nullptr;
             before = std::exchange(die, die->next_waiting)) {
            if (!is_preferred(*die)) continue;
            if (before == nullptr) break;
            before->next_waiting = die->next_waiting;
            if (die == channel.last_waiting) channel.last_waiting = before;
            return *die;
        }
    }
    channel.first_waiting = first.next_waiting;
    return first;
}

bool Scheduler::is_preferred(const Die& die) {
    if (arbitration_ == Arbitration::DataFirst) return die.state == State::WantsUnload;
    if (die.state != State::WantsCommand) return false;
    return ops_[die.lone != none ? die.lone : commands_.next(die.queue, die.suspended.size > 0)].kind !=
           OpKind::Program;
}

void Scheduler::occupy_channel(const Die& die, Time duration) {
    die.channel->busy_until = events_.now() + duration;
    counters_.channel_time += duration;
    load_.use_channel(channel_of(die), duration);
}

void Scheduler::start_command(Die& die) {
    const bool was_queued = die.lone == none;
    if (was_queued) {
        commands_.take_next(die.queue, die.group, die.suspended.size > 0);
    } else {
        die.group.ids[0] = std::exchange(die.lone, none);
        die.group.size = 1;
    }
    Op& lead = ops_[die.group.ids[0]];
    const std::span<const OpId> others = die.group.members().subspan(1);
    const OpKind kind = lead.kind;
    auto& commands = others.empty() ? counters_.single_plane : counters_.multi_plane;
    const bool copies_back = kind == OpKind::Program && lead.bytes == 0;
    if (kind != OpKind::Maintenance) ++(copies_back ? commands.back() : commands[static_cast<size_t>(kind)]);

    const auto channel_time = [&](const Op& op) {
        return op.command_time + (kind == OpKind::Program ? costs_.transfer(op.bytes) : 0);
    };
    Time on_channel = channel_time(lead);
    Time in_array = lead.array_time;
    for (const OpId id : others) {
        on_channel += channel_time(ops_[id]);
        in_array = std::max(in_array, ops_[id].array_time);
    }
    const auto book = [&](Op& op) {
        op.path.transfer += on_channel;
        op.path.array += in_array;
        for (size_t work = 0; work < op.path.background.size(); ++work)
            op.path.background[work] += die.background_total[work] - op.background_before[work];
    };
    book(lead);
    for (const OpId id : others) book(ops_[id]);
    if (on_start) [[unlikely]] {
        for (const OpId id : die.group.members()) on_start(id);
    }

    hold(die);
    occupy_channel(die, on_channel);
    Time ends = events_.now() + on_channel + in_array;
    if (power_gate != nullptr) [[unlikely]] {
        const Time delay = std::max(ends, power_gate->admit(die.group.size) + in_array) - ends;
        load_.delay_for_power_cap(die.queue.die(), delay);
        ends += delay;
    }
    if (kind == OpKind::Read) {
        die.state = State::Sensing;
        die.unloaded = 0;
        die.unload_time = costs_.transfer(lead.bytes);
        go_on_at<&Scheduler::end_sensing>(die, ends);
    } else {
        die.state = State::Writing;
        die.write_starts = ends - in_array;
        die.write_ends = ends;
        die.suspensions = 0;
        go_on_at<&Scheduler::end_writing>(die, ends);
    }
    const Time held = ends - events_.now();
    if (ops_.recorder != nullptr)
        ops_.recorder->began(die.queue.die(), die.group, on_channel, held - on_channel);
    if (was_queued) commands_.policy().started(die.queue, die.group.members(), held);
}

void Scheduler::start_unloading(Die& die) {
    const Time duration = die.unload_time;
    ops_[die.group.ids[die.unloaded]].path.transfer += duration;
    occupy_channel(die, duration);
    die.channel->is_unloading = true;  // the die's timer frees the channel too
    die.state = State::Unloading;
    if (ops_.recorder != nullptr) ops_.recorder->unloading(die.queue.die(), duration);
    go_on_at<&Scheduler::end_unloading>(die, events_.now() + duration);
}

void Scheduler::end_suspending(DieId id) {
    Die& die = dies_[id];
    let_go(die);
    die.state = State::Idle;
    consider(die);
}

// With a free channel, and nothing else to come at this instant, there is no rival to wait for.
void Scheduler::end_sensing(DieId id) {
    Die& die = dies_[id];
    const Channel& channel = *die.channel;
    const bool has_no_rival = channel.first_waiting == nullptr && !channel.is_unloading &&
                              channel.busy_until <= events_.now() && events_.next_time() > events_.now() &&
                              !needs_dispatch();
    has_no_rival ? start_unloading(die) : ask_for_channel(die, State::WantsUnload);
}

void Scheduler::end_unloading(DieId id) {
    Die& die = dies_[id];
    Channel& channel = *die.channel;
    const OpId read = die.group.ids[die.unloaded++];
    channel.is_unloading = false;
    mark_due(channel);
    if (die.unloaded < die.group.size) {
        die.unload_time = costs_.transfer(ops_[die.group.ids[die.unloaded]].bytes);
        ask_for_channel(die, State::WantsUnload);
    } else {
        let_go(die);
        die.state = State::Idle;
        consider(die);
    }

    Op& op = ops_[read];
    const double each = op.retries == 0              ? op.decode_time
                        : op.retries < op.soft_reads ? 0
                                                     : ecc_.slowest_decode;
    const Time decode = each == 0 ? 0 : nearest(ecc_.codewords(op.bytes) * each);
    if (decode == 0) {
        end_decoding(read);
        return;
    }
    const Time decoded = channel.decoder.reserve(events_.now(), decode);
    load_.use_decoder(channel_of(die), decode);
    op.path.ecc += decoded - events_.now();
    if (ops_.recorder != nullptr) ops_.recorder->decoding(read, decoded - decode, decoded);
    decoding_.push(decoded, read);
}

void Scheduler::end_decoding(OpId id) { ops_[id].retries == 0 ? finish(id) : retry(id); }

void Scheduler::retry(OpId id) {
    Op& op = ops_[id];
    --op.retries;
    note_background_time(op);
    add_to_queue(dies_[op.queue], id);
}

void Scheduler::begin_second_pass(OpId id) {
    std::erase_if(half_programmed_, [this](OpRef each) { return ops_.is_finished(each); });
    half_programmed_.push_back(ops_.ref(id));
    ops_[id].array_time = flash_.second_pass_time(ops_[id].page);
    retry(id);
}

void Scheduler::end_writing(DieId id) {
    Die& die = dies_[id];
    let_go(die);
    die.state = State::Finishing;
    for (const OpId op : die.group.members()) ops_[op].retries == 0 ? finish(op) : begin_second_pass(op);
    die.state = State::Idle;
    consider(die);
}

void Scheduler::finish(OpId id) {
    --active_ops_;
    if (ops_.recorder != nullptr) ops_.recorder->finished(id);
    ops_[id].kind == OpKind::Read ? flash_.end_read(id) : flash_.end_write(id);
}

const Scheduler::Suspension& Scheduler::suspension_of(const OpGroup& group) const {
    return ops_[group.ids[0]].kind == OpKind::Erase ? erase_suspension_ : program_suspension_;
}

void Scheduler::try_suspending(Die& die) {
    const Suspension& suspension = suspension_of(die.group);
    if (!suspension.allowed || ops_[die.group.ids[0]].kind == OpKind::Maintenance ||
        die.suspensions >= max_suspensions_)
        return;
    if (!suspension.allowed_when_saturated && do_writes_wait_for_room()) return;
    Time stops = std::max(events_.now(), die.write_starts);
    // At least one pulse, so that it gets on however often it is suspended.
    if (suspension.pulse > 0) stops += suspension.pulse - (stops - die.write_starts) % suspension.pulse;
    die.write_left = die.write_ends - std::min(stops, die.write_ends);
    if (die.write_left <= std::max(suspension.entry, suspension.threshold)) return;

    ++die.suspensions;
    ++counters_.suspensions[static_cast<size_t>(ops_[die.group.ids[0]].kind)];
    die.suspended = die.group;
    die.reads_while_suspended = 0;
    die.state = State::Suspending;
    if (ops_.recorder != nullptr) ops_.recorder->suspending(die.queue.die(), stops);
    events_.cancel(die.timer);
    go_on_at<&Scheduler::end_suspending>(die, stops + suspension.entry);
}

void Scheduler::resume(Die& die) {
    die.group = std::exchange(die.suspended, {});
    hold(die);
    die.state = State::Writing;
    die.write_starts = events_.now() + suspension_of(die.group).resume;
    die.write_ends = die.write_starts + die.write_left;
    go_on_at<&Scheduler::end_writing>(die, die.write_ends);
    if (ops_.recorder != nullptr)
        ops_.recorder->resumed(die.queue.die(), die.group, die.write_starts, die.write_ends);
    // The reads that were left over get the die after the next pulse.
    if (die.queue.has_interrupting_read() && suspension_of(die.group).pulse > 0) try_suspending(die);
}

void Scheduler::hold(Die& die) {
    die.held_since = events_.now();
    die.doing = ops_[die.group.ids[0]].background();
    load_.hold(die.queue.die(), ops_[die.group.ids[0]], events_.now());
}

void Scheduler::let_go(Die& die) {
    if (ops_.recorder != nullptr) ops_.recorder->released(die.queue.die());
    const Time held = events_.now() - die.held_since;
    die_use_.total += held;
    counters_.die_time += held;
    load_.let_go(die.queue.die(), events_.now());
    if (die.doing == Background::None) return;
    const auto work = static_cast<size_t>(std::exchange(die.doing, Background::None));
    die.background_total[work] += held;
    die_use_.background[work] += held;
}

std::vector<OpId> Scheduler::changing_cells() const {
    std::vector<OpId> ids;
    for (const Die& die : dies_) {
        const bool has_begun =
            die.state == State::Writing && (events_.now() >= die.write_starts || die.suspensions > 0);
        std::ranges::copy((has_begun ? die.group : die.suspended).members(), std::back_inserter(ids));
    }
    for (const OpRef each : half_programmed_) {
        if (!ops_.is_finished(each) && std::ranges::count(ids, each.id) == 0) ids.push_back(each.id);
    }
    return ids;
}

Time Scheduler::time_in_present_holds() const {
    Time total = 0;
    for (const Die& die : dies_) {
        const bool is_held =
            die.state != State::Idle && die.state != State::WantsCommand && die.state != State::Finishing;
        if (is_held) total += events_.now() - die.held_since;
    }
    return total;
}

Time Scheduler::channel_time_to_come() const {
    Time total = 0;
    for (const Channel& channel : channels_)
        total += std::max(channel.busy_until, events_.now()) - events_.now();
    return total;
}

// A die's time is booked as it ends and a channel's as it begins, so what lies outside the window comes off.
void Scheduler::reset_statistics() {
    counters_ = {.channel_time = channel_time_to_come(), .die_time = -time_in_present_holds()};
    load_.reset(events_.now());
}

void Scheduler::report(Report& report, Time span) const {
    constexpr std::array kinds{"read", "program", "erase", "copy_back"};
    for (size_t kind = 0; kind < kinds.size(); ++kind) {
        report[concat("nand.commands.", kinds[kind])] = counters_.single_plane[kind];
        report[concat("nand.commands.multi_plane_", kinds[kind])] = counters_.multi_plane[kind];
    }
    report["nand.program_suspensions"] = counters_.suspensions[static_cast<size_t>(OpKind::Program)];
    report["nand.erase_suspensions"] = counters_.suspensions[static_cast<size_t>(OpKind::Erase)];
    report["nand.die_utilisation"] =
        ratio(counters_.die_time + time_in_present_holds(), span) / static_cast<double>(dies_.size());
    report["nand.channel_utilisation"] =
        ratio(counters_.channel_time - channel_time_to_come(), span) / static_cast<double>(channels_.size());
    load_.report(report, events_.now(), flash_.is_timed());
}

}  // namespace kilnsim
