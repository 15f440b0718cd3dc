#include "ftl/translation/segment_cache.h"

#include "sim/error.h"

namespace kilnsim {
namespace {

const SwitchParam compact_runs{
    {.key = "dftl.runs",
     .fallback = "true",
     .help = "Whether the L2P cache and its log keep a run of sequentially written data as one entry.",
     .only_with = with_segment_cache,
     .shapes_state = true}};
const SizeParam change_log_size{
    {.key = "dftl.log_size",
     .fallback = "256KiB",
     .min = "1B",
     .max = "16GiB",
     .help =
         "The memory for changes that wait to be merged into the L2P table, in addition to dftl.cache_size.",
     .only_with = with_segment_cache,
     .shapes_state = true}};

}  // namespace

SegmentCache::SegmentCache(const Context& context, Sizes sizes, const PolicyParam<MappingCachePolicy>& policy)
    : layout_(context.device.layout),
      flash_(context.device.flash),
      store_(context.store),
      table_(context.table),
      seed_(context.device.seed),
      units_in_quota_(uint64_t{context.log.tables.quota} * context.log.pool.domains *
                      context.log.pool.units_per_segment),
      sizes_(sizes),
      by_entries_(sizes.entries_per_segment),
      keeps_runs_(context.device.config[compact_runs]),
      log_capacity_(context.device.config[change_log_size] / sizes.cached_entry_bytes),
      // Enough for a few programs, and no more, since the host's writes wait for them.
      merge_batch_(
          std::clamp<uint64_t>(log_capacity_ / 8, 1, uint64_t{4} * flash_.geometry.units_per_program)),
      runs_(table_, context.log.pool, flash_, layout_, sizes.entries_per_segment),
      log_(layout_.units(), sizes.entries_per_segment),
      slots_(divide_up(layout_.units(), sizes.entries_per_segment), none),
      allowance_(flash_.geometry.units),
      is_mounting_(flash_.array.has_lost_power) {
    if (sizes.cache_bytes < flash_.geometry.unit_size) {
        refuse("dftl.cache_size must hold a segment of the L2P table (", size_text(flash_.geometry.unit_size),
               "): raise it");
    }
    if (log_capacity_ == 0) refuse("dftl.log_size is less than dftl.cached_entry_size: raise it");
    const Config& config = context.device.config;
    const uint64_t most_lines = std::min<uint64_t>(sizes.cache_bytes / bytes_of(0), slots_.size());
    policy_ = policy.make(config, {config, context.device.events, 1, most_lines, seed_});
    adopt(*policy_);
    buffer_ = HostMemoryBuffer::make(config, flash_, context.device.events, slots_.size());
    if (buffer_) {
        buffer_->on_write_back = Callback<uint64_t>::to<&SegmentCache::queue_from_host>(this);
        buffer_->on_shrunk = Callback<>::to<&SegmentCache::go_on>(this);
        adopt(*buffer_);
    }
    context.table.on_coming.connect<&SegmentCache::expect_changes>(this);
    context.table.on_change.connect<&SegmentCache::note_changes>(this);
}

// Write-backs need garbage collection, which causes write-backs. On a nearly full device that can feed
// itself, so the host's accesses allow only so many; the rest wait, and are reported.
void SegmentCache::allow_for(uint64_t accesses) {
    constexpr uint64_t for_each_access = 64;
    allowance_ = std::min(allowance_ + accesses * for_each_access, flash_.geometry.units);
}

// As a list of runs, it has a heading of one more entry.
uint32_t SegmentCache::bytes_of(uint64_t segment) const {
    const uint64_t as_runs = (uint64_t{runs_.runs_in(segment)} + 1) * sizes_.cached_entry_bytes;
    return static_cast<uint32_t>(
        std::min<uint64_t>(keeps_runs_ ? as_runs : nowhere, flash_.geometry.unit_size));
}

OpRef SegmentCache::look_up(Unit unit, bool /*is_write*/, const Tags& tags) {
    allow_for(1);
    if (tags.brings_entry) return {};
    const uint64_t segment = by_entries_.quotient(unit);
    const bool is_logged = log_.holds(segment, unit);
    ++(is_logged || slots_[segment] != none ? counters_.hits : counters_.misses);
    if (is_logged) return {};

    // A read that comes to a segment's start from the one before is taken to go on.
    constexpr uint64_t least_room = 4;
    const bool reads_ahead = unit == segment * sizes_.entries_per_segment && segment > 0 &&
                             slots_[segment - 1] != none && segment + 1 < slots_.size() &&
                             sizes_.cache_bytes >= least_room * flash_.geometry.unit_size;
    const OpRef loading = use(segment, tags);
    if (reads_ahead && slots_[segment + 1] == none) {
        ++counters_.read_ahead;
        load(segment + 1, tags);
    }
    return loading;
}

// A whole unit's old address can wait for the merge.
OpRef SegmentCache::look_up_for(const UnitWrite& write) {
    if (write.bytes < flash_.geometry.unit_size) return look_up(write.unit, true, write.tags);
    allow_for(1);
    return {};
}

Unit SegmentCache::look_up_hits(Unit first, Unit end, const Tags& tags) {
    if (has_work()) return first;
    if (!tags.brings_entry) {
        const uint64_t segment = by_entries_.quotient(first);
        const Unit start = segment * sizes_.entries_per_segment;
        const uint32_t slot = slots_[segment];
        if (slot == none || first == start || !flash_.ops.is_finished(lines_[slot].loading)) return first;
        end = log_.first_held(segment, first, std::min(end, start + sizes_.entries_per_segment));
        if (end == first) return first;
        use(segment, tags);
        counters_.hits += end - first;
    }
    allow_for(end - first);
    return end;
}

// Look-ups of one segment in a row are one use to the policy.
OpRef SegmentCache::use(uint64_t segment, const Tags& tags) {
    const uint32_t slot = slots_[segment];
    if (slot == none) return load(segment, tags);
    if (std::exchange(last_used_, segment) != segment) policy_->hit({slot, 0, segment, false, false, tags});
    return lines_[slot].loading;
}

OpRef SegmentCache::load(uint64_t segment, const Tags& tags) {
    std::optional<OpRef> loading = has_buffer() ? buffer_->fetch(segment) : std::nullopt;
    if (!loading) {
        loading = read_flash(segment, Intent::of(tags, Cause::Table));
        if (has_buffer()) buffer_->keep(segment, bytes_of(segment), *loading);
    }
    const uint32_t bytes = bytes_of(segment);
    shrink_to(sizes_.cache_bytes - bytes);
    bytes_used_ += bytes;
    const uint32_t slot = slots_[segment] = lines_.take();
    lines_[slot] = {segment, bytes, *loading};
    policy_->add({slot, 0, last_used_ = segment, false, false, tags}, true);
    return *loading;
}

OpRef SegmentCache::read_flash(uint64_t segment, Intent intent) {
    return is_rehearsing_ ? OpRef{} : store_.read_table(segment, flash_.geometry.unit_size, intent);
}

OpRef SegmentCache::read_for_host(uint64_t segment) {
    return slots_[segment] != none ? lines_[slots_[segment]].loading : read_flash(segment, {Cause::Table});
}

void SegmentCache::shrink_to(uint64_t bytes) {
    while (bytes_used_ > bytes) {
        const uint32_t slot = policy_->victim(0);
        if (slot >= lines_.size() || lines_[slot].segment == nowhere)
            policy_->breach("`victim` gave a slot that is not in the group");
        policy_->remove(slot, 0);
        bytes_used_ -= lines_[slot].bytes;
        slots_[std::exchange(lines_[slot].segment, nowhere)] = none;
        lines_.give_back(slot);
    }
}

void SegmentCache::expect_changes(std::span<const Unit> units) const {
    for (const Unit unit : units) {
        if (unit >= layout_.units()) continue;
        const uint64_t segment = by_entries_.quotient(unit);
        log_.prefetch(segment, unit);
        runs_.prefetch(segment, unit);
    }
}

// It may come in the middle of garbage collection's work, so the merge is left to `write_back`.
void SegmentCache::note_changes(std::span<const Unit> units) {
    if (is_mounting_ || !flash_.array.serves_host()) return;
    Unit next = nowhere;
    for (const Unit unit : units) {
        const bool is_adjacent = std::exchange(next, unit + 1) == unit;
        if (unit >= layout_.units()) continue;
        const uint64_t segment = by_entries_.quotient(unit);
        const bool continues =
            is_discarding_ ? runs_.note_discard(segment, unit) : runs_.note_write(segment, unit, is_adjacent);
        counters_.log_entries += log_.add(segment, unit, continues && keeps_runs_) ? 1 : 0;
        if (host_copy != nullptr) host_copy->note_change(unit);
    }
}

void SegmentCache::discarded() {
    is_discarding_ = false;
    wrote_run(1);
}

void SegmentCache::wrote_run(uint64_t units) {
    allow_for(units);
    write_back();
}

bool SegmentCache::catch_up() {
    bool has_room = true;
    while (has_room && allowance_ > 0 && has_work()) {
        flash_.gather_reads([&] {  // apart from the host's
            if (backlog_.empty()) return merge_down_to(log_capacity_ - merge_batch_);
            has_room = store_.try_rewrite_table(backlog_.front().segment,
                                                Callback<>::to<&SegmentCache::take_oldest>(this));
        });
    }
    return has_room;
}

void SegmentCache::merge_down_to(uint64_t entries) {
    while (log_.size() > entries) {
        const uint64_t segment = log_.oldest(), soon = log_.prefetch_next();
        prefetch_line(&slots_[soon]);
        if (!is_rehearsing_) {
            store_.prefetch_table(soon, false);
            store_.prefetch_table(segment, true);
        }
        has_buffer() ? merge_into_buffer(segment) : queue({segment});
        log_.remove_oldest();
        if (slots_[segment] == none) continue;
        uint32_t& bytes = lines_[slots_[segment]].bytes;
        bytes_used_ -= std::exchange(bytes, bytes_of(segment));
        bytes_used_ += bytes;
        shrink_to(sizes_.cache_bytes);
    }
}

void SegmentCache::merge_into_buffer(uint64_t segment) {
    const bool is_held = buffer_->holds(segment);
    if (!is_held) buffer_->keep(segment, bytes_of(segment), read_for_host(segment));
    const uint64_t bytes = is_held ? log_.units_changed(segment) * sizes_.stored_entry_bytes : 0;
    buffer_->change(segment, bytes_of(segment), static_cast<uint32_t>(bytes));
}

void SegmentCache::queue(WriteBack write) {
    if (!is_rehearsing_) backlog_.push_back(write);
}

void SegmentCache::take_oldest() {
    writing_ = backlog_.front();
    backlog_.pop_front();
    --allowance_;
    ++counters_.write_backs;
}

bool SegmentCache::has_copy(uint64_t segment, OpRef& ready) {
    const uint32_t slot = slots_[segment];
    if (slot == none && !(writing_.is_from_host && buffer_)) return false;
    ready = slot != none ? lines_[slot].loading : buffer_->fetch_for_flash();
    return true;
}

void SegmentCache::settle() {
    flash_.gather_reads([this] { merge_down_to(log_at_start_); });
    if (buffer_) buffer_->settle();
    write_back();
}

void SegmentCache::rehearse(std::span<const Access> requests) {
    constexpr size_t ahead = 16;
    for (size_t each = 0; each < requests.size(); ++each) {
        const Access& soon = requests[std::min(each + ahead, requests.size() - 1)];
        const uint64_t segment = by_entries_.quotient(soon.first);
        if (log_.size() > 0) log_.prefetch(segment, soon.first);
        if (!soon.is_write) {
            prefetch_line(&slots_[segment]);
            runs_.prefetch(segment);
        }
        rehearse(requests[each]);
    }
}

void SegmentCache::rehearse(Access request) {
    auto [first, end, is_write] = request;
    if (host_copy != nullptr && host_copy->rehearse(first, end, is_write)) return;
    const auto set_rehearsing = [this](bool is_on) {
        is_rehearsing_ = is_on;
        if (buffer_) buffer_->is_rehearsing = is_on;
    };
    set_rehearsing(true);
    for (uint64_t segment = by_entries_.quotient(first); first < end; ++segment) {
        const Unit next = std::min(end, (segment + 1) * sizes_.entries_per_segment);
        if (is_write) {
            log_.add_run(segment, first, next);
        } else if (!log_.holds(segment, first)) {
            use(segment, {});
        }
        first = next;
    }
    if (log_.size() >= log_capacity_) merge_down_to(log_capacity_ - merge_batch_);
    set_rehearsing(false);
}

// A used phone's unwritten addresses stand for more files like its own.
void SegmentCache::find_runs(const Preconditioning& plan, size_t partition) {
    const Unit first = layout_.partitions()[partition].first;
    const Unit end = first + plan.units[partition];
    if (!plan.aged) return runs_.set_in_order(first, end);
    const auto [hot, cold] = store_.runs_of(plan, partition);
    if (cold == 0) return runs_.set_scattered(first, end);
    for (Unit unit = first; unit < end; unit += hot + cold) {
        runs_.set_scattered(unit, std::min(end, unit + hot));
        runs_.set_in_order(unit + hot, std::min(end, unit + hot + cold));
    }
    runs_.repeat(first, end, first + layout_.partitions()[partition].units);
}

void SegmentCache::preconditioned(const Preconditioning& plan) {
    is_blank_ = false;
    std::vector<uint64_t> written;
    for (size_t index = 0; index < plan.units.size(); ++index) {
        find_runs(plan, index);
        const Partition& partition = layout_.partitions()[index];
        const Unit end = partition.first + (plan.runs.cold > 0 ? partition.units : plan.units[index]);
        for (Unit unit = partition.first; unit < end; unit = round_up(unit + 1, sizes_.entries_per_segment))
            written.push_back(by_entries_.quotient(unit));
    }
    runs_.recount();
    for (const uint64_t segment : written) queue({segment});
    write_back();

    // The table's own blocks reach their steady state only through real writes.
    Random random(seed_, RandomUse::Ageing, 1);
    const uint64_t rewrites = plan.aged && !written.empty() ? 2 * units_in_quota_ : 0;
    for (uint64_t count = 0; count < rewrites && backlog_.empty(); ++count) {
        queue({written[random.below(written.size())]});
        wrote_run(1);
    }
    allowance_ = flash_.geometry.units;
}

// Nothing says which segments had changes in the log, so all are written again.
void SegmentCache::mounted() {
    is_mounting_ = is_blank_ = false;
    runs_.survey();
    runs_.recount();
    for (uint64_t segment = 0; segment < slots_.size(); ++segment) {
        const bool has_data =
            runs_.runs_in(segment) > 1 || table_.address_of(segment * sizes_.entries_per_segment) != nowhere;
        if (has_data) queue({segment});
    }
}

void SegmentCache::prefetch(Unit unit, bool its_place) const {
    const uint64_t segment = by_entries_.quotient(unit);
    const bool often_loads = 8 * counters_.misses > counters_.hits;
    if (its_place) {
        if (counters_.hits + counters_.misses == 0) return;  // writes look nothing up
        const uint32_t slot = slots_[segment];
        if (slot != none) return prefetch_line(&lines_[slot]);
        if (often_loads) store_.prefetch_table(segment, true);
        return;
    }
    prefetch_line(&slots_[segment]);
    if (often_loads) {
        store_.prefetch_table(segment, false);
        runs_.prefetch(segment);
    }
    if (log_.size() == 0) return;
    log_.prefetch(segment, unit);
    runs_.prefetch(segment, unit);
}

void SegmentCache::reset_statistics() {
    counters_ = {};
    log_at_start_ = log_.size();
}

void SegmentCache::report(Report& report) const {
    const auto& [hits, misses, read_ahead, log_entries, write_backs] = counters_;
    report["schemes.dftl.read_hits"] = hits;
    report["schemes.dftl.read_misses"] = misses;
    report["schemes.dftl.hit_ratio"] = ratio(hits, hits + misses);
    report["schemes.dftl.segments_read_ahead"] = read_ahead;
    report["schemes.dftl.segments_cached"] = uint64_t{lines_.in_use()};
    report["schemes.dftl.log_entries"] = log_entries;
    report["schemes.dftl.write_backs"] = write_backs;
    report["schemes.dftl.pending_write_backs"] = uint64_t{backlog_.size()};
    report["schemes.dftl.actions"] = misses + read_ahead + write_backs;
}

void SegmentCache::serialize(Archive& archive) {
    if (!archive.optional("runs", runs_))
        refuse("the device was saved with dftl.design = entries: set it back, or age this device afresh");
    archive("log", log_, "lines", lines_, "policy", *policy_, "last_used", last_used_, "backlog", backlog_,
            "allowance", allowance_);
    if (buffer_) archive.optional("host_memory_buffer", *buffer_);
    if (!archive.loading()) return;
    is_blank_ = false;
    archive.check("a write-back", [this] {
        return std::ranges::all_of(backlog_, [this](WriteBack each) { return each.segment < slots_.size(); });
    });
    uint64_t held = 0;
    for (uint32_t slot = 0; slot < lines_.size(); ++slot) {
        const uint64_t segment = lines_[slot].segment;
        if (segment == nowhere) continue;
        archive.check("a segment", [&] { return segment < slots_.size() && slots_[segment] == none; });
        slots_[segment] = slot;
        bytes_used_ += lines_[slot].bytes;
        ++held;
    }
    archive.check("the cache", [&] { return held == lines_.in_use() && bytes_used_ <= sizes_.cache_bytes; });
}

}  // namespace kilnsim
