#include "ftl/jobs/rewriting.h"

namespace kilnsim {

RewritingJob::RewritingJob(const Context& context, const Counter& migrations)
    : pool(context.log.pool),
      flash(context.flash),
      events(context.events),
      wake(context.wake),
      log_(context.log),
      queues_(pool.domains),
      migrations_(counter(migrations)) {}

// A victim that garbage collection has left half done counts too. Waking finishes it, before a job is asked.
bool RewritingJob::needs_rewriting(SegmentId id) const {
    const Segment& segment = pool[id];
    const bool can_move = segment.state == Segment::State::Open ||
                          segment.state == Segment::State::Cleaning || log_.can_be_emptied(id);
    if (segment.used == segment.lost || !can_move) return false;
    return std::ranges::any_of(pool.blocks_of(id), [this](BlockId block) {
        return flash.array[block].programmed > 0 && !flash.array[block].is_bad() && is_due(block);
    });
}

// An open one goes first, or the others' copies would go into it, and be moved again.
void RewritingJob::enqueue(SegmentId id) {
    std::deque<SegmentId>& queue = queues_[pool.domain_of(id)];
    pool[id].state == Segment::State::Open ? queue.push_front(id) : queue.push_back(id);
}

void RewritingJob::find_due_segments() {
    for (auto& queue : queues_) queue.clear();
    for (SegmentId id = 0; id < pool.segments(); ++id) {
        if (needs_rewriting(id)) enqueue(id);
    }
}

SegmentId RewritingJob::first_due(DomainId domain) {
    std::deque<SegmentId>& queue = queues_[domain];
    while (!queue.empty() && !needs_rewriting(queue.front())) queue.pop_front();
    return queue.empty() ? none : queue.front();
}

bool RewritingJob::has_due_segments() {
    return std::ranges::any_of(std::views::iota(0U, pool.domains),
                               [this](DomainId domain) { return first_due(domain) != none; });
}

SegmentId RewritingJob::close_if_open(SegmentId id) {
    if (id != none && pool[id].state == Segment::State::Open) log_.leave_segment(id);
    return id;
}

}  // namespace kilnsim
