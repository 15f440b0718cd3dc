#include "host/log_layer/zone_io.h"

namespace kilnsim {

ZoneIo::ZoneIo(const LogPlan& plan, const ZoneTable& table, const BlockMap& map)
    : plan_(plan), table_(table), map_(map), traffic_(plan.zones) {}

void ZoneIo::send(Request request, Operation operation, uint64_t offset, uint64_t size, Command command) {
    const uint32_t id = commands_.take();
    if (id + 1 >= 1U << 24)
        refuse("the host layer has too many commands under way: lower the requests' size");
    commands_[id] = std::move(command);
    request.operation = operation;
    request.preflush = false;
    request.part_of = id + 1;
    request.offset = offset;
    request.size = size;
    if (operation <= Operation::Write) (operation == Operation::Read ? bytes_read : bytes_written) += size;
    on_command(request);
}

std::vector<Data> ZoneIo::read(Request like, Command command, uint64_t skipped, uint64_t left) {
    ++traffic_[plan_.zone_of(command.place)].reads;
    for (uint64_t index = 0; is_checking() && index < command.blocks; ++index)
        command.data.emplace_back(Data::awaited()).sense(sense(command.place + index));
    std::vector<Data> data = command.data;
    const uint64_t offset = offset_of(command.place), size = command.blocks * plan_.block_size;
    send(like, Operation::Read, offset + skipped, size - skipped - left, std::move(command));
    return data;
}

// The device may take a place's data at any time between the read's start and its end.
void ZoneIo::end_read(const Command& command) {
    --traffic_[plan_.zone_of(command.place)].reads;
    for (uint64_t place = command.place; const Data& data : command.data) {
        data.arrive();
        if (data.content() != sense(place++)) data.sense(Content(version::garbage));
    }
}

void ZoneIo::read_without_data(Request like, uint64_t offset, uint64_t size, Command command) {
    send(like, Operation::Read, offset_of(0) + offset, size, std::move(command));
}

void ZoneIo::write(Request like, Command command, uint64_t mark) {
    ++traffic_[plan_.zone_of(command.place)].writes;
    in_memory_.emplace(command.place, command.place + command.blocks);
    command.ticket = writes_sent();
    tickets_.push_back({mark});
    for (uint64_t place = command.place; const Data& data : command.data) held_->set(place++, data.content());
    command.data.clear();
    const uint64_t offset = offset_of(command.place), size = command.blocks * plan_.block_size;
    send(like, Operation::Write, offset, size, std::move(command));
}

void ZoneIo::end_write(const Command& command, bool failed) {
    if (failed) {
        stranded_ += command.blocks;
        return;
    }
    --traffic_[plan_.zone_of(command.place)].writes;
    in_memory_.erase(command.place);
    tickets_[command.ticket - first_ticket_].is_done = true;
    for (; !tickets_.empty() && tickets_.front().is_done; ++first_ticket_) tickets_.pop_front();
}

void ZoneIo::act_on(ZoneId zone, ZoneAction action, Request like, Command command) {
    like.zone_action = action;
    send(like, Operation::Zone, offset_of(zone * plan_.zone_blocks), 0, std::move(command));
}

void ZoneIo::flush(Request like, Command command) { send(like, Operation::Flush, 0, 0, std::move(command)); }

bool ZoneIo::deliver_next() {
    if (completions_.empty()) return false;
    const Completion completion = completions_.front();
    completions_.pop_front();
    const Request& request = completion.request;
    ensure(request.zone_error == ZoneError::None, "the host layer broke a rule of zones");
    const Command command = std::move(commands_[request.part_of - 1]);
    commands_.give_back(request.part_of - 1);
    if (request.operation == Operation::Read && command.blocks > 0) end_read(command);
    if (request.operation == Operation::Write) end_write(command, completion.failed);
    has_failed_ = has_failed_ || (completion.failed && request.operation != Operation::Read);
    if (command.done) command.done(command, completion);
    return true;
}

bool ZoneIo::is_in_memory(uint64_t place) const {
    if (!is_being_written(plan_.zone_of(place))) return false;
    const auto after = in_memory_.upper_bound(place);
    return after != in_memory_.begin() && place < std::prev(after)->second;
}

uint64_t ZoneIo::first_unfinished_mark() const {
    const auto first = std::ranges::find_if(
        tickets_, [](const Ticket& ticket) { return !ticket.is_done && ticket.mark != nowhere; });
    return first == tickets_.end() ? nowhere : first->mark;
}

Content ZoneIo::written_to(uint64_t place) const {
    if (held_->has(place)) return (*held_)[place];
    const Unit block = map_.label_at(place);
    return Content(block == nowhere ? version::garbage : version::initial(block));
}

// It goes by the device's own write pointer, so it sees a reset from its submission on.
Content ZoneIo::sense(uint64_t place) const {
    const ZoneId zone = plan_.zone_of(place);
    const uint64_t within = (place - zone * plan_.zone_blocks) * plan_.block_size;
    const bool is_there = within < table_[plan_.first_zone + zone].written && !is_in_memory(place);
    return is_there ? written_to(place) : Content(version::garbage);
}

void ZoneIo::take_contents(ZoneIo& before_cut, const std::function<bool(uint64_t)>& has_data) {
    held_ = std::move(before_cut.held_);
    for (uint64_t place = 0; is_checking() && place < plan_.places(); ++place) {
        if (!has_data(place) && map_.label_at(place) != nowhere) held_->set(place, Content(version::garbage));
    }
}

}  // namespace kilnsim
