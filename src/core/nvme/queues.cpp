#include "nvme/queues.h"

#include <algorithm>

namespace kilnsim::nvme {

void Queues::add_completion_queue(uint32_t id, uint64_t address, uint32_t entries, uint32_t vector_or_none) {
    if (id >= completion_.size()) completion_.resize(id + 1);
    CompletionQueue& queue = completion_[id];
    queue.address = address;
    queue.entries = entries;
    queue.vector = vector_or_none;
}

void Queues::add_submission_queue(uint32_t id, uint64_t address, uint32_t entries,
                                  uint32_t completion_queue) {
    if (id >= submission_.size()) submission_.resize(id + 1);
    SubmissionQueue& queue = submission_[id];
    queue.address = address;
    queue.entries = entries;
    queue.completion_queue = completion_queue;
}

void Queues::delete_submission_queue(uint32_t id, const Command& command) {
    submission_[id].deleter = command.id;
    // The host may never make room for these. The deletion's own completion tells it that they are aborted.
    const size_t dropped = std::erase_if(completion_[submission_[id].completion_queue].waiting,
                                         [&](const CompletionEntry& entry) { return entry.queue == id; });
    count_open(id, -static_cast<int64_t>(dropped));
}

void Queues::clear() {
    if (!submission_.empty()) count_open(0, 0);
    submission_.clear();
    completion_.clear();
    open_io_ = 0;
}

bool Queues::is_completion_queue_used(uint32_t id) const {
    return std::ranges::any_of(submission_, [&](const SubmissionQueue& queue) {
        return queue.entries > 0 && queue.completion_queue == id;
    });
}

bool Queues::has_io_queues() const {
    return std::ranges::count_if(completion_, [](const Ring& queue) { return queue.entries > 0; }) > 1;
}

bool Queues::has_unread_entries() const {
    return std::ranges::any_of(completion_, [](const CompletionQueue& queue) {
        return queue.vector != none && queue.from_head_to(queue.tail) > queue.posting;
    });
}

Queues::Doorbell Queues::ring(uint32_t doorbell, uint32_t value) {
    ++counters_.doorbells;
    const uint32_t id = doorbell / 2;
    if (doorbell % 2 == 0) {
        if (!has_submission_queue(id)) return Doorbell::NoSuchQueue;
        SubmissionQueue& queue = submission_[id];
        if (value >= queue.entries || queue.from_head_to(value) < queue.from_head_to(queue.tail))
            return Doorbell::BadValue;
        queue.tail = value;
    } else {
        if (!has_completion_queue(id)) return Doorbell::NoSuchQueue;
        CompletionQueue& queue = completion_[id];
        if (value >= queue.entries || queue.from_head_to(value) > queue.from_head_to(queue.tail))
            return Doorbell::BadValue;
        queue.head = value;
        post(id);
    }
    return Doorbell::Accepted;
}

void Queues::fetch() {
    for (size_t id = 0; id < submission_.size(); ++id) fetch_from(static_cast<uint16_t>(id));
}

// All that the host has added comes in one transfer, as far as the ring's end.
void Queues::fetch_from(uint16_t id) {
    SubmissionQueue& queue = submission_[id];
    if (queue.head == queue.tail || queue.is_fetching || is_being_deleted(id)) return;
    const uint32_t count = std::min(
        {queue.from_head_to(queue.tail), queue.entries - queue.head, max_queue_entries - queue.open});
    if (count == 0) return;
    queue.is_fetching = true;
    count_open(id, count);
    const auto fetched = std::make_shared<std::vector<SubmissionEntry>>(count);
    const auto take = [this, id, fetched](bool succeeded) {
        if (!succeeded) return on_unreachable_queue();
        SubmissionQueue& source = submission_[id];
        source.is_fetching = false;
        source.head = (source.head + fetched->size()) % source.entries;
        (id == 0 ? counters_.admin_commands : counters_.io_commands) += fetched->size();
        for (const SubmissionEntry& entry : *fetched) on_command({entry, id});
    };
    port_.read_memory(queue.address + queue.head * sizeof(SubmissionEntry),
                      std::as_writable_bytes(std::span(*fetched)), take);
}

void Queues::complete(const Command& command, Outcome outcome) {
    if (outcome.status != Status::Success) {
        ++counters_.failed_commands;
        on_error(command, outcome.status);
    }
    complete(command.queue, command.id, outcome);
}

void Queues::complete(uint16_t queue, uint16_t id, Outcome outcome) {
    constexpr uint32_t do_not_retry = 0x4000;
    const uint32_t status =
        outcome.status == Status::Success ? 0 : static_cast<uint32_t>(outcome.status) | do_not_retry;
    const uint32_t target = submission_[queue].completion_queue;
    std::deque<CompletionEntry>& waiting = completion_[target].waiting;
    waiting.push_back({bits(outcome.result, 31, 0), bits(outcome.result, 63, 32), 0, queue, id,
                       static_cast<uint16_t>(status << 1)});
    post(target);
    if (!waiting.empty() && is_being_deleted(queue)) {
        waiting.pop_back();
        count_open(queue, -1);
    }
}

void Queues::post(uint32_t id) {
    CompletionQueue& queue = completion_[id];
    while (!queue.waiting.empty() && (queue.tail + 1) % queue.entries != queue.head) {
        const auto entry = std::make_shared<CompletionEntry>(queue.waiting.front());
        queue.waiting.pop_front();
        entry->queue_head = static_cast<uint16_t>(submission_[entry->queue].head);
        entry->status_and_phase |= queue.phase;
        const uint64_t address = queue.address + queue.tail * sizeof(CompletionEntry);
        queue.tail = (queue.tail + 1) % queue.entries;
        if (queue.tail == 0) queue.phase ^= 1;
        ++queue.posting;
        port_.write_memory(address, std::as_bytes(std::span(entry.get(), 1)),
                           [this, id, entry](bool succeeded) {
                               if (!succeeded) return on_unreachable_queue();
                               CompletionQueue& target = completion_[id];
                               --target.posting;
                               if (target.vector != none)
                                   interrupts_.note_completion(target.vector, id != 0, port_.now());
                               count_open(entry->queue, -1);
                           });
    }
}

void Queues::count_open(uint32_t id, int64_t change) {
    const Time passed = port_.now() - std::exchange(counted_to_, port_.now());
    counters_.open_time += static_cast<double>(passed) * static_cast<double>(open_io_);
    busy_time_ += open_io_ > 0 ? passed : 0;
    open_io_ += id == 0 ? 0 : change;
    counters_.most_open = std::max(counters_.most_open, open_io_);

    SubmissionQueue& queue = submission_[id];
    queue.open += change;
    if (queue.open > 0 || !is_being_deleted(id)) return;
    const auto deleter = static_cast<uint16_t>(std::exchange(queue, {}).deleter);
    complete(0, deleter, {});
}

void Queues::report(Report& report) const {
    report["nvme.admin_commands"] = counters_.admin_commands;
    report["nvme.io_commands"] = counters_.io_commands;
    report["nvme.failed_commands"] = counters_.failed_commands;
    report["nvme.doorbells"] = counters_.doorbells;
    report["nvme.most_outstanding"] = counters_.most_open;
    report["nvme.command_mean_us"] = ratio(counters_.open_time, counters_.io_commands) / 1000;
}

void Queues::reset_statistics() {
    if (!submission_.empty()) count_open(0, 0);
    counters_ = {};
}

}  // namespace kilnsim::nvme
