// Demand-paged mapping (Gupta, Kim and Urgaonkar, 2009): the table lives in flash, and recently used entries
// in a small cache. The other design of that cache is in segment_cache.h.

#include <deque>

#include "ftl/page/page_mapping.h"
#include "ftl/translation/segment_cache.h"
#include "sim/conditions.h"
#include "sim/error.h"
#include "sim/index_map.h"

namespace kilnsim {
namespace {

ParamSpec spec(std::string_view key, std::string_view fallback, std::string_view min, std::string_view max,
               std::string_view help) {
    return {.key = key,
            .fallback = fallback,
            .min = min,
            .max = max,
            .help = help,
            .only_with = {Mapping::key, "dftl"},
            .shapes_state = true};
}

constexpr Condition with_entry_cache{"dftl.design", "entries"};

const ChoiceParam<bool> caches_segments{
    {.key = "dftl.design",
     .fallback = "entries",
     .help = "How the L2P cache is organised. With entries, it holds single entries that writes change in "
             "place, as in DFTL's paper. With segments, it holds whole segments of the L2P table and changes "
             "go to a log, as in a phone's controller.",
     .choices = "entries,segments",
     .only_with = {Mapping::key, "dftl"},
     .shapes_state = true}};
const SizeParam mapping_cache_size{
    spec("dftl.cache_size", "512KiB", "1B", "16GiB",
         "The size of the L2P cache (the mapping cache, or cached mapping table).")};
const SizeParam cached_entry{
    spec("dftl.cached_entry_size", "8B", "1B", "64B", "The size of one entry in the L2P cache.")};
const SizeParam stored_entry{
    spec("dftl.stored_entry_size", "4B", "1B", "64B", "The size of one L2P entry in flash.")};
const CountParam line_entries{{.key = "dftl.line_entries",
                               .fallback = "1",
                               .min = "1",
                               .max = "1_000_000",
                               .help = "The number of neighbouring L2P entries in a cache line. A miss loads "
                                       "them together, and they are evicted together.",
                               .only_with = with_entry_cache,
                               .shapes_state = true}};
const ChoiceParam<bool> line_sharing{
    {.key = "dftl.sharing",
     .fallback = "shared",
     .help = "Whether each of ftl.partitions has an equal part of dftl.cache_size to itself.",
     .choices = "shared,per-partition",
     .only_with = with_entry_cache,
     .also_with = with_partitions,
     .shapes_state = true}};

const PolicyParam<MappingCachePolicy> line_policy{
    {.fallback = "lru",
     .help = "The replacement policy of the L2P cache, which chooses the line to evict.",
     .only_with = {Mapping::key, "dftl"},
     .shapes_state = true,
     .takes_class = true}};

uint32_t entries_per_page(const Mapping::Context& context) {
    return static_cast<uint32_t>(context.flash.geometry.unit_size / context.config[stored_entry]);
}

class MappingCache : public Translation {
public:
    explicit MappingCache(const Context& context)
        : layout_(context.device.layout),
          flash_(context.device.flash),
          mapping_(context.mapping),
          store_(context.store),
          seed_(context.device.seed),
          entries_(entries_per_page(context.device)),
          line_size_(context.device.config[line_entries]),
          line_bytes_(static_cast<uint32_t>(line_size_ * context.device.config[stored_entry])),
          lines_by_share_(context.device.config[line_sharing] ? layout_.partitions().size() : 1),
          capacity_(context.device.config[mapping_cache_size] / shares() /
                    (line_size_ * context.device.config[cached_entry])),
          by_entries_(entries_),
          by_line_(line_size_),
          pages_(divide_up(layout_.units(), entries_)) {
        if (entries_ % line_size_ != 0) {
            refuse("dftl.line_entries is ", line_size_, ": make it divide the ", entries_,
                   " entries of a mapping unit");
        }
        if (capacity_ == 0) {
            refuse("dftl.cache_size holds no line", shares() > 1 ? " for each partition" : "",
                   ": raise it, or lower dftl.line_entries");
        }
        capacity_ = std::min<uint64_t>(capacity_, (none - 1) / shares());
        lines_.reserve(std::min(capacity_ * shares(), divide_up(layout_.units(), line_size_)));
        const Config& config = context.device.config;
        policy_ =
            line_policy.make(config, {config, context.device.events, shares(), capacity_ * shares(), seed_});
        adopt(*policy_);
        context.cleaner.on_moved.connect<&MappingCache::note_change>(this);
        context.cleaner.on_victim_emptied.connect<&MappingCache::queue_changes>(this);
        context.cleaner.on_paced_step.connect<&MappingCache::queue_older_changes>(this);
    }

    OpRef look_up(Unit unit, bool is_write, const Tags& tags) override {
        allowance_ = std::min(allowance_, pages_.size()) + write_backs_per_look_up;
        const uint64_t number = by_line_.quotient(unit);
        const uint64_t page = by_entries_.quotient(unit);
        const uint32_t share = share_of(number);
        uint32_t id = index_.find(number);
        ++(id == none ? counters_.misses : counters_.hits)[is_write ? 1 : 0];
        if (id == none) {
            id = vacant_line(share);
            lines_[id] = {number, 0, load(page, tags)};
            index_.insert(number, id);
            policy_->add({id, share, number, is_write, false, tags}, true);
        } else {
            policy_->hit({id, share, number, is_write, false, tags});
        }
        if (is_write) lines_[id].dirty_in = pages_[page].edition;
        return lines_[id].loading;
    }

    // Each write-back reads its page, and programs it with all the changes so far.
    bool write_back() override {
        bool has_room = true;
        while (has_room && allowance_ > 0 && !backlog_.empty()) {
            flash_.gather_reads([&] {  // apart from the host's
                has_room = store_.try_rewrite_table(backlog_.front(),
                                                    Callback<>::to<&MappingCache::take_oldest>(this));
            });
            allowance_ -= has_room ? 1 : 0;
        }
        return has_room;
    }

    void discarding(Unit unit) override { note_change(unit); }
    void discarded() override {
        allowance_ += changed_behind_cache_.size();
        queue_changes();
        write_back();
    }

    void prefetch(Unit unit, bool its_place) const override {
        store_.prefetch_table(by_entries_.quotient(unit), its_place);
        if (its_place) return;
        index_.prefetch(by_line_.quotient(unit));
        prefetch_line(&pages_[by_entries_.quotient(unit)]);
    }

    // Nothing says which pages of the table had changes in the cache, so all are written again.
    void mounted() override {
        for (Unit unit = 0; unit < layout_.units(); ++unit) {
            if (mapping_.is_written(unit)) queue(by_entries_.quotient(unit));
        }
        allowance_ = backlog_.size();
    }

    void preconditioned(const Preconditioning& plan) override {
        std::vector<uint64_t> ends;  // of each partition's hot units, were they side by side
        for (size_t index = 0; index < plan.units.size(); ++index) {
            const Unit first = layout_.partitions()[index].first;
            for (Unit unit = first; unit < first + plan.units[index]; unit = round_up(unit + 1, entries_)) {
                queue(by_entries_.quotient(unit));
            }
            ends.push_back(store_.runs_of(plan, index).hot_among(plan.units[index]) +
                           (ends.empty() ? 0 : ends.back()));
        }
        allowance_ = backlog_.size();
        write_back();
        if (plan.aged && ends.back() > 0) run_in(plan, ends);
    }

    void reset_statistics() override { counters_ = {}; }

    void report(Report& report) const override {
        const auto& [hits, misses, write_backs] = counters_;
        report["schemes.dftl.read_hits"] = hits[0];
        report["schemes.dftl.write_hits"] = hits[1];
        report["schemes.dftl.read_misses"] = misses[0];
        report["schemes.dftl.write_misses"] = misses[1];
        report["schemes.dftl.hit_ratio"] =
            ratio(hits[0] + hits[1], hits[0] + hits[1] + misses[0] + misses[1]);
        report["schemes.dftl.write_backs"] = write_backs;
        report["schemes.dftl.pending_write_backs"] = uint64_t{backlog_.size()};
        report["schemes.dftl.actions"] = misses[0] + misses[1] + write_backs;
    }

    void serialize(Archive& archive) override {
        archive("lines", lines_, "policy", *policy_, "pages", fixed_size(pages_), "backlog", backlog_,
                "changed_behind_cache", changed_behind_cache_, "allowance", allowance_);
        if (!archive.loading()) return;
        archive.check("a page", [this] {
            return all_below(backlog_, pages_.size()) && all_below(changed_behind_cache_, pages_.size());
        });
        for (uint32_t id = 0; id < lines_.size(); ++id) {
            const uint64_t number = lines_[id].number;
            archive.check("a line", [&] {
                return number < divide_up(layout_.units(), line_size_) && index_.find(number) == none;
            });
            index_.insert(number, id);
            ++lines_by_share_[share_of(number)];
        }
    }

private:
    struct Line {
        uint64_t number = 0;
        uint64_t dirty_in = 0;  // dirty if this is still its page's edition
        OpRef loading;

        void serialize(Archive& archive) { archive("number", number, "dirty_in", dirty_in); }
    };

    // One unit of the table.
    struct TablePage {
        uint64_t edition = 1;
        bool queued = false, changed_behind_cache = false;
        OpRef reading;

        void serialize(Archive& archive) {
            archive("edition", edition, "queued", queued, "changed_behind_cache", changed_behind_cache);
        }
    };

    struct Counters {
        std::array<uint64_t, 2> hits{}, misses{};  // of reads, and of writes
        uint64_t write_backs = 0;
    };

    // Write-backs need cleaning, which causes write-backs. On a nearly full device that can feed itself, so
    // each look-up allows only so many; the rest wait, and are reported.
    static constexpr uint64_t write_backs_per_look_up = 64;

    // The lines of a share compete for room: all of them, or one partition's.
    uint32_t shares() const { return static_cast<uint32_t>(lines_by_share_.size()); }
    uint32_t share_of(uint64_t line) const {
        return shares() == 1 ? 0 : layout_.partition_number_of(line * line_size_);
    }

    // Misses on a page that is being read wait for that read.
    OpRef load(uint64_t page, const Tags& tags) {
        OpRef& reading = pages_[page].reading;
        if (flash_.ops.is_finished(reading))
            reading = store_.read_table(page, line_bytes_, Intent::of(tags, Cause::Table));
        return reading;
    }

    uint32_t vacant_line(uint32_t share) {
        if (lines_by_share_[share] < capacity_) {
            ++lines_by_share_[share];
            lines_.emplace_back();
            return static_cast<uint32_t>(lines_.size() - 1);
        }
        const uint32_t id = policy_->victim(share);
        if (id >= lines_.size() || share_of(lines_[id].number) != share)
            policy_->breach("`victim` gave a slot that is not in the group");
        policy_->remove(id, share);
        const uint64_t page = by_entries_.quotient(lines_[id].number * line_size_);
        if (lines_[id].dirty_in == pages_[page].edition) queue(page);
        index_.erase(lines_[id].number);
        if (const uint32_t likely = policy_->likely_victim(share); likely < lines_.size()) {
            const uint64_t next = lines_[likely].number;
            index_.prefetch(next);
            prefetch_line(&pages_[by_entries_.quotient(next * line_size_)]);
        }
        return id;
    }

    // Cleaning or a discard has changed an entry. Uncached ones are gathered, to write each page once.
    void note_change(Unit unit) {
        if (unit >= layout_.units()) return;
        const uint64_t page = by_entries_.quotient(unit);
        if (const uint32_t id = index_.find(by_line_.quotient(unit)); id != none) {
            lines_[id].dirty_in = pages_[page].edition;
        } else if (!std::exchange(pages_[page].changed_behind_cache, true)) {
            changed_behind_cache_.push_back(page);
        }
    }

    void queue_changes() {
        for (const uint64_t page : changed_behind_cache_) {
            if (std::exchange(pages_[page].changed_behind_cache, false)) queue(page);
        }
        changed_behind_cache_.clear();
    }

    // A whole victim's at once would stall the host. The newest stay, for the copies that lie next to them.
    void queue_older_changes() {
        const auto older = std::ssize(changed_behind_cache_) - flash_.geometry.planes;
        if (older <= 0) return;
        for (const uint64_t page : std::span(changed_behind_cache_).first(older)) {
            if (std::exchange(pages_[page].changed_behind_cache, false)) queue(page);
        }
        changed_behind_cache_.erase(changed_behind_cache_.begin(), changed_behind_cache_.begin() + older);
    }

    void queue(uint64_t page) {
        if (!std::exchange(pages_[page].queued, true)) backlog_.push_back(page);
    }

    void take_oldest() {
        TablePage& page = pages_[backlog_.front()];
        backlog_.pop_front();
        page = {.edition = page.edition + 1, .reading = page.reading};
        ++counters_.write_backs;
    }

    // The table's own blocks and the cache reach their steady state only through real writes.
    void run_in(const Preconditioning& plan, const std::vector<uint64_t>& ends) {
        constexpr uint64_t affordable = 1'000'000;
        const uint64_t writes =
            std::max(flash_.geometry.units - layout_.units(), std::min(2 * ends.back(), affordable));
        Random random(seed_, RandomUse::Ageing, 1);
        for (uint64_t write = 0; write < writes; ++write) {
            const uint64_t drawn = random.below(ends.back());
            const size_t index = std::ranges::upper_bound(ends, drawn) - ends.begin();
            const Unit unit = layout_.partitions()[index].first +
                              store_.runs_of(plan, index).offset_of_hot(ends[index] - 1 - drawn);
            flash_.begin_batch();
            ensure(mapping_.try_write({unit, flash_.geometry.unit_size, {}, {}}).has_value(),
                   "no room to precondition");
            if (write % 4096 == 0) plan.progress(ratio(write, writes));
        }
    }

    const Layout& layout_;
    Flash& flash_;
    Mapping& mapping_;
    TableStore& store_;
    uint64_t seed_;
    uint32_t entries_, line_size_, line_bytes_;
    std::vector<uint64_t> lines_by_share_;
    uint64_t capacity_;  // of each share
    Divisor by_entries_, by_line_;
    LargeVector<Line> lines_;
    std::unique_ptr<MappingCachePolicy> policy_;
    IndexMap index_;
    LargeVector<TablePage> pages_;
    std::deque<uint64_t> backlog_;
    std::vector<uint64_t> changed_behind_cache_;
    uint64_t allowance_ = 0;
    Counters counters_;
};

class Dftl final : public PageMapping {
public:
    explicit Dftl(const Context& context)
        : PageMapping(context, {entries_per_page(context), make_cache}), segments_(find<SegmentCache>()) {}

    void read_run(const RunRead& run) override {
        for (Unit unit = run.first; unit < run.end;) {
            const Unit end = segments_ == nullptr ? unit : segments_->look_up_hits(unit, run.end, run.tags);
            if (end > unit) {
                fetch_run(run.part(std::exchange(unit, end), end));
            } else {
                run.wait(read(unit++, run.bytes, run.tags).ready);
            }
        }
    }
    bool would_refuse_again() const override { return segments_ != nullptr && refusal_stands(); }
    uint32_t room_for_run() const override {
        if (segments_ == nullptr) return 0;
        return static_cast<uint32_t>(std::min<uint64_t>(room_in_program(), segments_->room_for_changes()));
    }
    OpRef write_run(std::span<const Unit> units, Priority priority) override {
        const OpRef program = join_program(units, priority);
        segments_->wrote_run(units.size());
        return program;
    }

private:
    static std::unique_ptr<Translation> make_cache(const Translation::Context& context) {
        const Config& config = context.device.config;
        if (!config[caches_segments]) return std::make_unique<MappingCache>(context);
        const SegmentCache::Sizes sizes{config[mapping_cache_size], entries_per_page(context.device),
                                        static_cast<uint32_t>(config[stored_entry]),
                                        static_cast<uint32_t>(config[cached_entry])};
        return std::make_unique<SegmentCache>(context, sizes, line_policy);
    }

    SegmentCache* segments_;  // null in the other design
};

const Register<Mapping, Dftl> registered{
    "dftl", "Demand-based page mapping: the L2P table is in flash, behind a cache of its entries."};

}  // namespace
}  // namespace kilnsim
