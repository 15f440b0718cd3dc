#include "ftl/jobs/rewriting.h"
#include "sim/conditions.h"

namespace kilnsim {
namespace {

constexpr Condition chosen{"read_reclaim.reads", "0", true};

const CountParam reclaim_reads{
    {.key = "read_reclaim.reads",
     .fallback = "0",
     .max = "1_000_000_000",
     .help = "Read reclaim, the guard against read disturb, rewrites a block's data once this many pages "
             "have been read from the block. 0 means never.",
     .only_with = with_page_log}};
const Counter reclaim_migrations{{.key = "read_reclaim.migrations",
                                  .help = "Victims of read reclaim in SLC mode, which count under migration.",
                                  .only_with = chosen}};

// It does not wait for idle time, since the reads that disturb the block are going on.
class ReadReclaim : public RewritingJob {
public:
    explicit ReadReclaim(const Context& context)
        : RewritingJob(context, reclaim_migrations),
          limit_(context.config[reclaim_reads]),
          timer_(events.add_timer(Handler::to<&ReadReclaim::on_timer>(this))) {
        flash.array.watch_reads(limit_, Callback<BlockId>::to<&ReadReclaim::on_limit>(this));
        context.idle.on_host_idle.connect<&ReadReclaim::on_host_idle>(this);
    }

    SegmentId nominate(DomainId domain, Occasion occasion) override {
        return occasion == Occasion::IdleTime ? none : close_if_open(first_due(domain));
    }
    Cause cause() const override { return Cause::ReadReclaim; }

    // The device may have been loaded or mounted, with blocks beyond the limit.
    void reset_statistics() override {
        find_due_segments();
        events.set(timer_, has_due_segments() ? events.now() : never);
    }

private:
    bool is_due(BlockId block) const override { return flash.array[block].reads >= limit_; }

    // In the middle of a read, when nothing may be moved.
    void on_limit(BlockId block) {
        if (!flash.array.wears()) return;
        enqueue(block / pool.blocks_per_segment);
        events.set(timer_, events.now());
    }
    // Untimed, requests may follow each other with no turn for a timer.
    void on_host_idle() {
        if (!flash.is_timed() && events.is_set(timer_)) on_timer(0);
    }
    void on_timer(uint32_t /*tag*/) {
        events.cancel(timer_);
        for (DomainId domain = 0; domain < pool.domains; ++domain) {
            if (first_due(domain) != none) wake(domain);
        }
    }

    uint32_t limit_;
    TimerId timer_;
};

const Attach<BackgroundJob, ReadReclaim> attached{"read_reclaim", chosen};

}  // namespace
}  // namespace kilnsim
