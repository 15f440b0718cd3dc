#include "host/data_path.h"

#include "nand/recorder.h"
#include "sim/error.h"

namespace kilnsim {

DataPath::DataPath(Commands& work, UnitPath& units, Flash& flash, Events& events, Arbitration& arbitration,
                   uint32_t queues)
    : commands_(work.commands),
      pieces_(work.pieces),
      units_(units),
      flash_(flash),
      events_(events),
      arbitration_(arbitration),
      host_queues_(queues),
      stalled_(size_t{queues + units.cache.lines()} * arbitration.classes()),
      stalled_lines_(arbitration.classes()),
      in_cache_(events, Handler::to<&DataPath::on_cache_served>(this)) {
    flash.scheduler.do_writes_wait_for_room = [this] { return stalled_classes_ != 0; };
}

// A flow that has turned the write cache off never waits for it.
uint32_t DataPath::line_of(const Command& command) const {
    const Request& request = command.request;
    const bool needs_room =
        request.operation == Operation::Write && request.size > 0 && request.caches_writes();
    if (units_.cache.lines() == 0 || !needs_room) return command.line;
    const uint32_t share = units_.cache.share_of(flash_.geometry.unit_of(request.offset));
    return arbitration_.line_of(host_queues_ + share, arbitration_.class_of(command.line));
}

Piece& DataPath::take_up(PieceId id) {
    Piece& piece = pieces_[id];
    piece.waits = 1;  // until it has been accepted whole
    piece.last_wait = {};
    piece.began = piece.accepted = events_.now();
    piece.cache_ready = 0;
    piece.path = {};
    return piece;
}

void DataPath::change(PieceId id) {
    const Command& command = commands_[take_up(id).command];
    const bool is_first = stalled_classes_ == 0 || stalled_[line_of(command)].empty();
    if (!is_first || !try_change(id)) return stall(id, line_of(command));
    end_wait(id);
    if (stalled_classes_ != 0 && (units_.mapping.is_worn_out() || !units_.cache.is_flushing())) give_turns();
}

void DataPath::stall(PieceId id, uint32_t line) {
    if (stalled_[line].empty()) {
        stalled_lines_[arbitration_.class_of(line)].push_back(line);
        stalled_classes_ |= uint64_t{1} << arbitration_.class_of(line);
    }
    pieces_[id].die_use = flash_.scheduler.die_use();
    stalled_[line].push_back(pieces_, id);
    stalls.start_one(events_.now());
}

// The lines take turns at the room, a piece at a time.
void DataPath::give_turns() {
    std::array<size_t, Arbiter::most_classes> places;
    std::fill_n(places.begin(), arbitration_.classes(), 0);
    const auto takes_turn = [&](uint32_t each) { return resume_one(each, places[each]); };
    while (arbitration_.give_turn(Arbiter::Gate::Room, stalled_classes_, takes_turn)) {
    }
}

// Tries each line once, from `place` on. The one that finds room goes to the back, and this gives its piece's
// size.
std::optional<uint64_t> DataPath::resume_one(uint32_t of_class, size_t& place) {
    std::vector<uint32_t>& lines = stalled_lines_[of_class];
    for (size_t refusals = 0; refusals < lines.size(); ++refusals, ++place) {
        place %= lines.size();
        const uint32_t line = lines[place];
        const PieceId id = stalled_[line].front;
        if (!try_change(id)) continue;
        stalled_[line].remove(pieces_, id);
        lines.erase(lines.begin() + static_cast<std::ptrdiff_t>(place));
        if (!stalled_[line].empty()) lines.push_back(line);
        if (lines.empty()) stalled_classes_ &= ~(uint64_t{1} << of_class);
        const uint64_t size = pieces_[id].size;
        accept(id);
        return size;
    }
    return std::nullopt;
}

void DataPath::read(PieceId id) {
    Piece& piece = take_up(id);
    Command& command = commands_[piece.command];
    reading_ = id;
    flash_.gather_reads([&] {
        units_.read(command.request, piece.cursor, piece.end, piece.checks,
                    Callback<OpRef>::to<&DataPath::wait_for_read>(this));
    });
    if (units_.fails_read(piece.cursor, piece.end)) command.failed = true;
    command.bytes_left -= piece.size;
    wait_for_cache(id, false);
    end_wait(id);
}

bool DataPath::try_change(PieceId id) {
    Piece& piece = pieces_[id];
    flash_.begin_batch();
    if (piece.operation == Operation::Discard) {
        units_.discard(piece.cursor, piece.size);
        commands_[piece.command].bytes_left -= piece.size;
        return true;
    }
    if (piece.operation == Operation::Write   ? try_write(id)
        : piece.operation == Operation::Flush ? try_flush(id)
                                              : try_zone_operation(id))
        return true;
    if (!units_.mapping.is_worn_out()) return false;
    units_.cache.close_programs();
    commands_[piece.command].failed = true;
    return true;
}

bool DataPath::try_write(PieceId id) {
    Piece& piece = pieces_[id];
    Command& command = commands_[piece.command];
    const uint64_t reached = units_.write(command.request, piece.cursor, piece.end, piece.promises,
                                          [&](OpRef op) { wait_for(id, op); });
    command.bytes_left -= reached - std::exchange(piece.cursor, reached);
    wait_for_cache(id, true);
    if (piece.cursor < piece.end) return false;
    if (--command.pieces_to_accept == 0) units_.end_write(command.request);
    return true;
}

bool DataPath::try_flush(PieceId id) {
    if (!units_.try_flush(pieces_[id].promises)) return false;
    wait_for(id, flash_.after_host_programs(pieces_[id].priority));
    return true;
}

bool DataPath::try_zone_operation(PieceId id) {
    Command& command = commands_[pieces_[id].command];
    OpRef done;
    const bool has_begun = units_.try_zone_operation(command.request, done);
    wait_for(id, done);
    if (has_begun) command.bytes_left = 0;
    return has_begun;
}

void DataPath::accept(PieceId id) {
    stalls.end_one(events_.now());
    if (events_.now() > pieces_[id].began) blame_stall(pieces_[id]);
    end_wait(id);
}

// A wait for room is split among the kinds of background work, in proportion to the die time that each used
// during it.
void DataPath::blame_stall(Piece& piece) {
    piece.accepted = events_.now();
    const Time waited = piece.accepted - piece.began;
    if (Recorder* const recorder = flash_.ops.recorder) {
        const Request& request = commands_[piece.command].request;
        recorder->request_stalled(request.flow, request.id, piece.began);
    }
    const DieUse& use = flash_.scheduler.die_use();
    const Time total = std::max<Time>(1, use.total - piece.die_use.total);
    for (size_t work = 0; work < piece.stalled.size(); ++work) {
        const Time used = use.background[work] - piece.die_use.background[work];
        piece.stalled[work] = used == 0 ? 0 : static_cast<Time>(Wide{waited} * used / total);
    }
}

void DataPath::wait_for(PieceId id, OpRef op, Priority priority) {
    Piece& piece = pieces_[id];
    if (std::exchange(piece.last_wait, op) == op) return;
    if (!flash_.ops.listen(op, OpListener::to<&DataPath::on_op_finished>(this), id)) return;
    ++piece.waits;
    if (Recorder* const recorder = flash_.ops.recorder) {
        const Request& request = commands_[piece.command].request;
        recorder->request_waits(request.flow, request.id, op);
    }
    flash_.ops.promote(op, priority);
}

void DataPath::wait_for_cache(PieceId id, bool writes) {
    const auto [time, op] = units_.cache.serve_accesses(writes);
    pieces_[id].cache_ready = std::max(pieces_[id].cache_ready, time);
    if (op.id != none) wait_for(id, op, Priority::Lowest);
}

void DataPath::on_op_finished(PieceId id, const OpPath& path) {
    pieces_[id].path = path;
    end_wait(id);
}

void DataPath::finish(PieceId id) {
    Piece& piece = pieces_[id];
    piece.finished = events_.now();
    if (units_.has_stranded(piece.operation)) [[unlikely]] {
        commands_[piece.command].failed = true;
        piece.promises.clear();
    }
    if (units_.ledger != nullptr) settle(piece);
    piece.cache_ready > piece.finished ? in_cache_.push(piece.cache_ready, id) : on_done(id);
}

void DataPath::settle(Piece& piece) {
    commands_[piece.command].is_correct &= units_.settle(piece.checks, piece.promises);
}

}  // namespace kilnsim
