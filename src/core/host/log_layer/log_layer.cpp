#include "host/log_layer/log_layer.h"

namespace kilnsim {

LogLayer::LogLayer(Context context)
    : plan_(context.plan),
      zones_(context.zones),
      events_(context.events),
      idle_(context.idle),
      charges_unwritten_reads_(std::move(context.charges_unwritten_reads)),
      place_write_pointers_(std::move(context.place_write_pointers)),
      is_timed_(context.is_timed),
      map_(plan_),
      logs_(plan_),
      io_(plan_, zones_, map_),
      collector_(context.config, plan_, map_, logs_, io_, events_),
      account_({plan_, map_, logs_, io_, collector_, context.flash, context.page_size,
                [this](uint64_t room) { collect_up_to(room); }, [this] { rest(); }}),
      ending_(events_, Handler::to<&LogLayer::end>(this)),
      idle_timer_(events_.add_timer(Handler::to<&LogLayer::on_idle>(this))) {
    if (plan_.logs >= zones_.most_active) {
        refuse("the host layer writes ", plan_.logs + 1, " zones at a time, and zns.max_active is ",
               zones_.most_active, ": raise that", plan_.logs > 1 ? ", or lower zns.host_logs" : "");
    }
    adopt(collector_);
}

void LogLayer::expect(const Request& request) const {
    if (request.offset < plan_.bytes()) map_.prefetch(request.offset / plan_.block_size);
}

void LogLayer::submit(const Request& request) {
    events_.cancel(idle_timer_);
    collector_.aim = plan_.level;
    const uint32_t id = tasks_.take();
    tasks_[id].begin(request, events_.now());
    arrived_.push_back(id);
    work();
    ensure(is_timed_ || is_working_ || outstanding() == 0, "the host layer has no room for a write");
}

void LogLayer::served(const Completion& completion) {
    io_.served(completion);
    work();
}

// The one loop that does everything, since a command may complete as it is sent, and a completion may bring
// another request.
void LogLayer::work() {
    if (std::exchange(is_working_, true)) return;
    do {
        for (; !arrived_.empty(); arrived_.pop_front()) begin(arrived_.front());
        collector_.work();
        for (; !waiting_.empty() && try_write(waiting_.front()); collector_.work()) waiting_.pop_front();
    } while (io_.deliver_next() || !arrived_.empty());
    is_working_ = false;
}

void LogLayer::on_idle(uint32_t /*tag*/) {
    collector_.aim = plan_.idle_level();
    account_.used_idle_time = true;
    work();
}

// Of the request, with its flow, number and tags.
Request LogLayer::next_command(uint32_t id) {
    ++tasks_[id].parts;
    Request command = tasks_[id].request;
    command.arrival = events_.now();
    return command;
}

ZoneIo::Command LogLayer::part(uint32_t id, uint64_t place, uint64_t blocks) {
    return {ZoneIo::Done::to<&LogLayer::on_part>(this), id, place, blocks};
}

void LogLayer::begin(uint32_t id) {
    Task& task = tasks_[id];
    if (task.request.operation != Operation::Flush && !task.request.preflush) {
        if (!carry_out(id)) end_soon(id);
        return;
    }
    task.step = Task::Step::Flushes;
    if (ledger_) task.promises.push_back({0, std::min(ledger_->mark(), io_.first_unfinished_mark())});
    io_.flush(next_command(id), part(id));
}

// False if there is nothing to wait for.
bool LogLayer::carry_out(uint32_t id) {
    Task& task = tasks_[id];
    const Request& request = task.request;
    task.step = Task::Step::Ends;
    if (request.size == 0 || task.failed) return false;
    if (request.operation == Operation::Read) read(id);
    if (request.operation == Operation::Discard) discard(request);
    if (request.operation != Operation::Write) return task.parts > 0;
    task.step = Task::Step::Waits;
    task.next = request.offset / plan_.block_size;
    task.end = divide_up(request.offset + request.size, plan_.block_size);
    task.old = {};
    waiting_.push_back(id);
    return true;
}

void LogLayer::on_part(const ZoneIo::Command& command, const Completion& completion) {
    const uint32_t id = command.owner;
    Task& task = tasks_[id];
    const bool stands_in = completion.request.operation == Operation::Read && command.blocks == 0;
    task.failed = task.failed || (completion.failed && !stands_in);
    if (!task.absorb(completion) || task.step == Task::Step::Waits) return;
    if (task.step == Task::Step::ReadsOldBlocks) {
        task.step = Task::Step::Waits;
        waiting_.push_front(id);
    } else if (task.step == Task::Step::Ends || !carry_out(id)) {
        end(id);
    }
}

// In a timed device, no request completes inside `submit`.
void LogLayer::end_soon(uint32_t id) { is_timed_ ? ending_.push(events_.now(), id) : end(id); }

void LogLayer::end(uint32_t id) {
    Task& task = tasks_[id];
    if (ledger_ && !task.failed) {
        bool is_correct = true;
        for (const Ledger::Check& check : task.checks) is_correct &= ledger_->passes(check);
        for (const Promises::Span span : task.promises) ledger_->promise(span);
        if (task.request.operation == Operation::Read) ledger_->count_read(is_correct);
    }
    task.checks.clear();
    task.promises.clear();
    const Completion completion = task.ended();
    tasks_.give_back(id);
    on_completion(completion);
    if (outstanding() == 0 && plan_.idle_zones > 0 && collector_.room() < plan_.idle_level())
        events_.set(idle_timer_, later(events_.now(), idle_.timeout()));
}

void LogLayer::discard(const Request& request) {
    const Unit end = (request.offset + request.size) / plan_.block_size;
    for (Unit block = divide_up(request.offset, plan_.block_size); block < end; ++block) map_.unmap(block);
    if (ledger_) ledger_->discard(request.offset, request.size);
}

}  // namespace kilnsim
