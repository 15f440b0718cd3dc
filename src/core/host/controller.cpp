#include "host/controller.h"

#include "sim/error.h"

namespace kilnsim {
namespace {

ParamSpec host_time(std::string_view key, std::string_view help) {
    return {.key = key, .fallback = "0ns", .max = "100s", .help = help};
}

const PolicyParam<Link> link_kind{
    {.fallback = "ideal", .help = "The host interface: the link to the host, and its queues."}};
const TimeParam link_latency{
    host_time("host.link_latency", "The delay of each command on the link. It holds up no other command.")};
const TimeParam submit_time{host_time("host.submit_time",
                                      "The time that the host's driver takes to submit a request. It submits "
                                      "one at a time, or one in each UFS queue.")};
const TimeParam complete_time{host_time("host.complete_time",
                                        "The time that the host's driver takes to complete a request. It "
                                        "completes one at a time, or one in each UFS queue.")};
const SizeParam burst_size{{.key = "host.burst_size",
                            .fallback = "64KiB",
                            .max = "4GiB",
                            .help = "Long requests move in pieces of this size, rounded up to pages, so that "
                                    "the link and the flash overlap. With 0B, all data moves at once."}};
const BandwidthParam sustained_bandwidth{
    {.key = "host.sustained_bandwidth",
     .fallback = "unlimited",
     .min = "1kB/s",
     .help = "A cap on the data rate of both directions together, as a bridge or a throttle sets. A piece "
             "(see host.burst_size) waits for those before it, and then moves at the link's own rate."}};
const EnergyParam link_byte_energy{
    {.key = "energy.link_byte", .fallback = "0J", .help = "The energy to move one byte over the host link."}};

const CountParam core_count{
    {.key = "firmware.cores",
     .fallback = "1",
     .min = "1",
     .max = "256",
     .help = "The number of controller cores, and so of commands that the firmware works on at once."}};

std::unique_ptr<Link> checked(std::unique_ptr<Link> link) {
    if (link->queues == 0 || link->queues > 65535 || link->queue_depth == 0 || link->device_depth == 0)
        link->breach("it needs from 1 to 65535 queues, and depths of at least 1");
    return link;
}

// Idle work that holds up the only command in the device also holds up those in the queues behind it.
void share_idle_wait(const auto& lines, Pool<Command>& commands, Time from, Time until) {
    for (const auto& line : lines) {
        for (CommandId id = line.waiting.front; id != none; id = commands[id].links.next) {
            Timeline& timeline = commands[id].timeline;
            if (timeline.mark >= until) continue;
            timeline.spend(Part::Queue, std::max(timeline.mark, from));
            timeline.spend(Part::IdleWork, until);
        }
    }
}

}  // namespace

Controller::Controller(const Config& config, UnitPath& units, Flash& flash, Events& events,
                       PowerStates& power, uint64_t seed)
    : units_(units),
      zones_(units.zones),
      flash_(flash),
      events_(events),
      power_(power),
      link_(checked(link_kind.make(config, config))),
      link_latency_(config[link_latency]),
      submit_time_(config[submit_time]),
      complete_time_(config[complete_time]),
      burst_(config[burst_size] == 0 ? uint64_t{1} << 62
                                     : round_up(config[burst_size], flash.geometry.page_size)),
      by_burst_(burst_),
      by_queues_(link_->queues),
      firmware_(config, flash.geometry.page_size),
      host_sleep_(config),
      processor_(config),
      byte_energy_(config[link_byte_energy]),
      sustained_byte_time_(1e9 / config[sustained_bandwidth]),
      arbitration_({config, events, link_->queues, seed}),
      path_(work_, units, flash, events, arbitration_, link_->queues),
      lines_(size_t{link_->queues} * arbitration_.classes()),
      turns_(arbitration_.classes()),
      inside_from_(link_->queues),
      drivers_(link_->has_driver_for_each_queue ? link_->queues : 1),
      to_device_(lanes_[0]),
      to_host_(lanes_[link_->is_duplex ? 1 : 0]),
      intake_(Intake::make(config, work_.commands, Callback<CommandId>::to<&Controller::begin>(this))),
      coalescing_(Coalescing::make(config, work_.commands, events,
                                   Callback<CommandId>::to<&Controller::tell_host>(this))),
      cores_(config[core_count]),
      side_traffic_(
          {*link_, to_device_, to_host_, cores_, power, events, link_latency_, firmware_.command({})}),
      hpb_(Hpb::make(config, units.mapping, flash, events, side_traffic_)),
      submitting_(events, Handler::to<&Controller::enqueue>(this)),
      in_firmware_(events, Handler::to<&Controller::on_firmware_done>(this)),
      arriving_(events, Handler::to<&Controller::on_data_arrived>(this)),
      responding_(events, Handler::to<&Controller::on_response>(this)),
      completing_(events, Handler::to<&Controller::complete>(this)) {
    path_.on_done = Callback<PieceId>::to<&Controller::on_piece_done>(this);
    if (const std::optional<Link::Tasks> times = link_->tasks) {
        if (link_->is_duplex) link_->breach("one with `tasks` must be half duplex");
        tasks_ = std::make_unique<TaskQueue>(link_->command, *times, work_, events, to_device_.data);
        tasks_->on_start = Callback<CommandId>::to<&Controller::start>(this);
        tasks_->on_transfer = Callback<PieceId>::to<&Controller::transfer>(this);
    }
    adopt(*link_);
    adopt(arbitration_);
    adopt(side_traffic_);
    if (hpb_) adopt(*hpb_);
    units.hpb = hpb_.get();
    if (auto* const buffer = units.mapping.find<HostMemoryBuffer>())
        buffer->connect(side_traffic_.host_memory(buffer->latency));
}

void Controller::submit(const Request& request) {
    const CommandId id = work_.commands.take();
    Command& command = work_.commands[id];
    command.request = request;
    command.request.tags.flow = request.flow;
    command.timeline.start(request.arrival);
    command.failed = request.zone_error != ZoneError::None;
    command.is_correct = true;
    command.queue = static_cast<uint32_t>(by_queues_.remainder(request.flow));
    command.line = arbitration_.line_of(command.queue, arbitration_.class_for(command.request));
    command.bytes_left = request.size;
    // Cached writes that leave in long runs are prefetched then.
    const bool leaves_in_run = request.operation == Operation::Write &&
                               flash_.geometry.units_per_program >= 8 && units_.cache.exists() &&
                               !request.writes_through();
    if (request.size > 0 && !leaves_in_run)
        units_.mapping.prefetch_place(flash_.geometry.unit_of(request.offset));
    processor_.note_work(events_.now());
    const Time awake = host_sleep_.awake_at(events_.now(), outstanding() == 1);
    if (awake > events_.now()) {
        command.timeline.spend(Part::Queue, events_.now());
        command.timeline.spend(Part::Wake, awake);
    }
    if (submit_time_ > 0 || awake > events_.now()) {
        submitting_.push(driver_of(command).submitter.reserve(awake, submit_time_), id);
    } else {
        enqueue(id);
    }
}

void Controller::enqueue(CommandId id) {
    const Command& command = work_.commands[id];
    if (inside_from_[command.queue] < link_->queue_depth && inside_ < link_->device_depth) {
        take(id);  // nothing in its queue waits while there is room
        return;
    }
    wait_for_slot(id);
}

void Controller::wait_for_slot(CommandId id) {
    const Command& command = work_.commands[id];
    lines_[command.line].waiting.push_back(work_.commands, id);
    ++waiting_;
    slot_waits_.start_one(events_.now());
    update_turns(command.queue);
}

void Controller::update_turns(uint32_t queue) {
    const bool has_room = inside_from_[queue] < link_->queue_depth;
    for (uint32_t each = 0; each < arbitration_.classes(); ++each) {
        const uint32_t line = arbitration_.line_of(queue, each);
        const bool is_due = has_room && !lines_[line].waiting.empty();
        if (std::exchange(lines_[line].has_turn, is_due) == is_due) continue;
        is_due ? turns_[each].push_back(lines_, line) : turns_[each].remove(lines_, line);
        classes_with_turns_ = (classes_with_turns_ & ~(uint64_t{1} << each)) | uint64_t{!turns_[each].empty()}
                                                                                   << each;
    }
}

void Controller::give_slot(uint32_t freed_queue) {
    update_turns(freed_queue);
    arbitration_.give_turn(Arbiter::Gate::Slot, classes_with_turns_,
                           [this](uint32_t of_class) { return take_next(of_class); });
}

// Gives the request's size.
uint64_t Controller::take_next(uint32_t of_class) {
    const uint32_t line = turns_[of_class].pop_front(lines_);
    if (turns_[of_class].empty()) classes_with_turns_ &= ~(uint64_t{1} << of_class);
    lines_[line].has_turn = false;
    --waiting_;
    slot_waits_.end_one(events_.now());
    const CommandId id = lines_[line].waiting.pop_front(work_.commands);
    take(id);
    update_turns(arbitration_.queue_of(line));
    return work_.commands[id].request.size;
}

Server& Controller::idlest_core() { return *std::ranges::min_element(cores_, {}, &Server::free_at); }

// One core sees to all of a zone's writes, so that they stay in order.
Server& Controller::core_for(const Request& request) {
    if (!zones_.exists() || request.operation != Operation::Write) return idlest_core();
    const Unit unit = flash_.geometry.unit_of(request.offset);
    return zones_.is_sequential(unit) ? cores_[zones_.zone_of(unit) % cores_.size()] : idlest_core();
}

void Controller::take(CommandId id) {
    ++inside_;
    ++inside_from_[work_.commands[id].queue];
    intake_ ? intake_->offer(id) : begin(id);
}

// Link and firmware serve in order, so their times are known at once and need no events.
void Controller::start(CommandId id) {
    Command& command = work_.commands[id];
    command.taken = events_.now();
    Timeline& timeline = command.timeline;
    timeline.spend(Part::Queue, command.taken);
    timeline.spend(Part::Wake, power_.wake(command.taken));
    const Time sent =
        tasks_ ? tasks_->announce(timeline.mark) : to_device_.send_control(timeline.mark, link_->command);
    timeline.spend(Part::Link, sent + link_latency_);
    Server& core = core_for(command.request);
    timeline.spend(Part::Firmware, core.reserve(timeline.mark, firmware_.command(command.request)));
    if (command.request.preflush && command.request.operation != Operation::Flush) {
        in_firmware_.push(timeline.mark, new_piece(id, Operation::Flush, 0, 0));
    } else {
        split(id, core);
    }
    if (hpb_) command.request.tags.brings_entry = hpb_->send(command.request);
}

void Controller::split(CommandId id, Server& core) {
    Command& command = work_.commands[id];
    const Request& request = command.request;
    const bool is_refused = request.zone_error != ZoneError::None;
    const Operation operation = is_refused ? Operation::Zone : request.operation;
    const uint64_t end = request.offset + (is_refused ? 0 : request.size);
    const Time delay = firmware_.delay(request);
    command.pieces_left = 0;
    uint64_t offset = request.offset;
    do {
        const bool moves_data = operation <= Operation::Write && offset < end;
        const uint64_t piece_end =
            moves_data ? std::min(end, (by_burst_.quotient(offset) + 1) * burst_) : end;
        const PieceId piece = new_piece(id, operation, offset, piece_end);
        const Time prepared =
            core.reserve(command.timeline.mark, firmware_.piece(request, offset, piece_end));
        in_firmware_.push(prepared + delay, piece);
        ++command.pieces_left;
        offset = piece_end;
    } while (offset < end);
    command.pieces_to_accept = command.pieces_left;
}

PieceId Controller::new_piece(CommandId id, Operation operation, uint64_t offset, uint64_t end) {
    const PieceId piece_id = work_.pieces.take();
    Piece& piece = work_.pieces[piece_id];
    piece.command = id;
    piece.operation = operation;
    piece.priority = work_.commands[id].request.tags.priority;
    piece.cursor = offset;
    piece.end = end;
    piece.size = end - offset;
    return piece_id;
}

// When so many bytes may start to cross the link.
Time Controller::paced(uint64_t bytes) {
    if (sustained_byte_time_ == 0) return events_.now();
    const Time share = nearest(static_cast<double>(bytes) * sustained_byte_time_);
    return pace_.reserve(events_.now(), share) - share;
}

void Controller::on_firmware_done(PieceId id) {
    Piece& piece = work_.pieces[id];
    piece.prepared = events_.now();
    if (piece.operation != Operation::Write) {
        path_.begin(id);
        return;
    }
    tasks_ ? tasks_->await_data_lines(id) : receive(id);
}

void Controller::receive(PieceId id) {
    const Piece& piece = work_.pieces[id];
    const Time arrived =
        to_device_.data.reserve(paced(piece.size) + link_->data_request, link_->write_data.time(piece.size));
    arriving_.push(arrived, id);
}

void Controller::on_piece_done(PieceId id) {
    tasks_&& work_.pieces[id].operation == Operation::Read ? tasks_->await_data_lines(id) : answer(id);
}

void Controller::answer(PieceId piece_id) {
    const Piece& piece = work_.pieces[piece_id];
    const CommandId id = piece.command;
    Command& command = work_.commands[id];
    const Operation operation = piece.operation;
    const bool was_preflush = operation == Operation::Flush && command.request.operation != Operation::Flush;
    const bool sends_data = operation == Operation::Read;
    const Time sent =
        sends_data ? to_host_.data.reserve(paced(piece.size), link_->read_data.time(piece.size)) : 0;
    const bool is_last = was_preflush || --command.pieces_left == 0;
    if (is_last) {
        const Time before = command.timeline[Part::IdleWork];
        piece.charge(command.timeline);
        const Time penalty = command.timeline[Part::IdleWork] - before;
        if (penalty > 0 && inside_ == 1 && waiting_ > 0)
            share_idle_wait(lines_, work_.commands, piece.began, piece.began + penalty);
    }
    work_.pieces.give_back(piece_id);
    if (!is_last) return;

    if (was_preflush) {
        split_after_flush(id);
    } else {
        command.timeline.spend(Part::Link, sends_data
                                               ? to_host_.data.reserve(sent, link_->completion)
                                               : to_host_.send_control(events_.now(), link_->completion));
        responding_.push(command.timeline.mark, id);
    }
}

void Controller::on_response(CommandId id) {
    Command& command = work_.commands[id];
    --inside_;
    --inside_from_[command.queue];
    if (tasks_) tasks_->end_command();
    if (intake_) intake_->ended(id);
    if (waiting_ > 0) give_slot(command.queue);
    coalescing_ ? coalescing_->respond(id, inside_) : tell_host(id);
}

void Controller::tell_host(CommandId id) {
    Command& command = work_.commands[id];
    if (processor_.ever_sleeps()) {
        command.timeline.spend(Part::Wake, processor_.awake_at(events_.now()));
    } else if (complete_time_ == 0) {
        complete(id);
        return;
    }
    command.timeline.spend(Part::Queue,
                           driver_of(command).completer.reserve(command.timeline.mark, complete_time_));
    completing_.push(command.timeline.mark, id);
}

void Controller::complete(CommandId id) {
    const Command& command = work_.commands[id];
    ensure(command.bytes_left == 0 || command.failed,
           "a request completed before all its bytes were handled");
    if (units_.ledger != nullptr && command.request.operation == Operation::Read && !command.failed)
        units_.ledger->count_read(command.is_correct);
    const Completion completion = static_cast<const Completion&>(command);  // the callback may submit more
    work_.commands.give_back(id);
    host_sleep_.note_completion(events_.now());
    on_completion(completion);
}

void Controller::reset_statistics() {
    for (Server& core : cores_) core.busy = 0;
    for (Driver& driver : drivers_) driver.submitter.busy = driver.completer.busy = 0;
    to_device_.data.busy = to_host_.data.busy = pace_.busy = 0;
    slot_waits_.reset(events_.now());
    path_.stalls.reset(events_.now());
}

// Each is that of the busiest of its kind.
void Controller::report(Report& report) const {
    const auto put = [&](const char* name, Time busy) {
        report[concat("utilisation.", name)] = flash_.scheduler.load().share_of(busy, events_.now());
    };
    Time of_drivers = 0;
    for (const Driver& driver : drivers_)
        of_drivers = std::max({of_drivers, driver.submitter.busy, driver.completer.busy});
    put("host_driver", of_drivers);
    put("link", std::max(to_device_.data.busy, to_host_.data.busy));
    if (sustained_byte_time_ > 0) put("bandwidth_cap", pace_.busy);
    put("firmware", std::ranges::max(cores_, {}, &Server::busy).busy);
    put("slot_waits", slot_waits_.read(events_.now()));
    put("write_stalls", path_.stalls.read(events_.now()));
}

}  // namespace kilnsim
