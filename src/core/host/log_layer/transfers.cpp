// The part of LogLayer that reads and writes the application's data.

#include "host/log_layer/log_layer.h"

namespace kilnsim {

Extent LogLayer::extent_in(Unit block, const Request& request) const {
    const uint64_t start = block * plan_.block_size;
    return {
        static_cast<uint32_t>(std::max(request.offset, start) - start),
        static_cast<uint32_t>(std::min<uint64_t>(request.offset + request.size - start, plan_.block_size))};
}

// One command for each run of blocks that lie side by side.
void LogLayer::read(uint32_t id) {
    const Request& request = tasks_[id].request;
    const Unit end = divide_up(request.offset + request.size, plan_.block_size);
    Unit first = request.offset / plan_.block_size;
    uint64_t first_place = map_.place_of(first);
    for (Unit block = first + 1; first < end; ++block) {
        const uint64_t place = block < end ? map_.place_of(block) : nowhere;
        const bool follows = first_place == nowhere
                                 ? place == nowhere
                                 : place == first_place + (block - first) &&
                                       plan_.zone_of(place) == plan_.zone_of(first_place) &&
                                       io_.is_in_memory(place) == io_.is_in_memory(first_place);
        if (block < end && follows) continue;
        read_run(id, first, block - first, first_place);
        first = block;
        first_place = place;
    }
}

// Where reads of what was never written are charged, one at the same address stands in.
void LogLayer::read_run(uint32_t id, Unit first, uint64_t blocks, uint64_t place) {
    Task& task = tasks_[id];
    const uint64_t skipped = extent_in(first, task.request).begin;
    const uint64_t left = plan_.block_size - extent_in(first + blocks - 1, task.request).end;
    std::vector<Data> data;
    if (place != nowhere && !io_.is_in_memory(place)) {
        data = io_.read(next_command(id), part(id, place, blocks), skipped, left);
    } else if (place == nowhere && charges_unwritten_reads_()) {
        io_.read_without_data(next_command(id), first * plan_.block_size + skipped,
                              blocks * plan_.block_size - skipped - left, part(id));
    }
    for (uint64_t index = 0; index < blocks; ++index) {
        task.failed = task.failed || (place != nowhere && map_.is_lost(place + index));
        if (!ledger_) continue;
        const Extent extent = extent_in(first + index, task.request);
        task.checks.push_back(ledger_->expect(
            (first + index) * plan_.block_size + extent.begin, extent.size(),
            !data.empty()
                ? data[index]
                : Data(place == nowhere ? Content(version::zeros) : io_.written_to(place + index))));
    }
}

// False while it waits for room.
bool LogLayer::try_write(uint32_t id) {
    Task& task = tasks_[id];
    const uint32_t log = logs_.log_of_hint(task.request.tags.stream);
    while (task.next < task.end && !io_.has_failed()) {
        const uint64_t allowed = collector_.allowed_in(log);
        if (allowed == 0) return false;
        task.timeline.spend(Part::Cleaning, events_.now());
        if (!has_old_blocks(id)) {
            task.step = Task::Step::ReadsOldBlocks;
            return true;
        }
        append(id, log, std::min({allowed, task.end - task.next, max_request_bytes / plan_.block_size}));
        if (task.next < task.end) collector_.work();
    }
    task.timeline.spend(Part::Cleaning, events_.now());
    task.failed = task.failed || task.next < task.end;
    task.step = Task::Step::Ends;
    if (task.parts == 0) end_soon(id);
    return true;
}

// Or it reads them. One that has moved since it was read may have been written, and is read again.
bool LogLayer::has_old_blocks(uint32_t id) {
    Task& task = tasks_[id];
    bool has_all = true;
    for (size_t side = task.next + 1 == task.end ? 1 : 0; side < 2; ++side) {
        const Unit block = side == 0 ? task.next : task.end - 1;
        if (extent_in(block, task.request).size() == plan_.block_size) continue;
        const uint64_t place = map_.place_of(block);
        const uint64_t life = place == nowhere ? 0 : logs_[plan_.zone_of(place)].life;
        OldBlock& old = task.old[side];
        if (place != nowhere && old.place == place && old.life == life) continue;
        old = {place, life, {}, place != nowhere && map_.is_lost(place)};
        if (place == nowhere || io_.is_in_memory(place)) {
            if (ledger_) old.data = Data(place == nowhere ? Content(version::zeros) : io_.written_to(place));
            continue;
        }
        const std::vector<Data> data =
            io_.read(next_command(id), {ZoneIo::Done::to<&LogLayer::on_old_block>(this), id, place, 1});
        if (ledger_) old.data = data.front();
        has_all = false;
    }
    return has_all;
}

// A write to a part of a lost block succeeds, and the block stays lost.
void LogLayer::on_old_block(const ZoneIo::Command& command, const Completion& completion) {
    for (OldBlock& old : tasks_[command.owner].old)
        old.is_lost |= completion.failed && old.place == command.place;
    Completion read = completion;
    read.failed = false;
    on_part(command, read);
}

void LogLayer::append(uint32_t id, uint32_t log, uint64_t most) {
    Task& task = tasks_[id];
    const ZoneLogs::Run run = logs_.append(log, most);
    ZoneIo::Command write = part(id, run.place, run.blocks);
    const uint64_t mark = ledger_ ? ledger_->mark() : nowhere;
    for (uint64_t place = run.place; place < run.place + run.blocks; ++place, ++task.next) {
        const Extent extent = extent_in(task.next, task.request);
        const OldBlock* const old =
            extent.size() == plan_.block_size ? nullptr : &task.old[task.next + 1 == task.end ? 1 : 0];
        account_.bytes_filled_in += plan_.block_size - extent.size();
        map_.move(task.next, map_.place_of(task.next), place, old != nullptr && old->is_lost);
        if (!ledger_) continue;
        const uint64_t offset = task.next * plan_.block_size + extent.begin;
        const Data data = ledger_->draft(offset, extent.size());
        ledger_->record(offset, data);
        write.data.push_back(old != nullptr ? data.over(old->data) : data);
    }
    if (ledger_ && task.request.writes_through() && !task.request.has_more)
        task.promises.push_back({mark, ledger_->mark()});
    io_.write(next_command(id), std::move(write), mark);
}

}  // namespace kilnsim
