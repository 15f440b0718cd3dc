#include "tier/cache.h"

#include <ranges>

#include "sim/conditions.h"
#include "sim/error.h"

namespace kilnsim {
namespace {

constexpr Condition with_cache{"cache.size", "0", true};

const SizeParam cache_size{
    {.key = "cache.size",
     .fallback = "0B",
     .max = "1TiB",
     .help = "The size of the DRAM data cache, which is also the write buffer. 0B means none."}};
const PolicyParam<CachePolicy> policy_kind{
    {.fallback = "lru",
     .help = "The replacement policy of the data cache, which chooses the data that leaves first.",
     .only_with = with_cache,
     .takes_class = true}};
const PortionParam write_limit{{.key = "cache.write_limit",
                                .fallback = "100%",
                                .help = "The most data that may be on its way to flash, as a size or a share "
                                        "of the cache. Further writes wait.",
                                .only_with = with_cache}};
const ChoiceParam<bool> admission{
    {.key = "cache.admission",
     .fallback = "by-need",
     .help = "Which writes wait at cache.write_limit. With by-need, only those that need more space wait, "
             "and the queues take turns. With in-order, all wait in order of arrival, so a heavy writer "
             "holds up a light one.",
     .choices = "by-need,in-order",
     .only_with = with_cache}};
const ChoiceParam<bool> sharing{
    {.key = "cache.sharing",
     .fallback = "shared",
     .help = "Whether each of ftl.partitions has an equal part of the cache to itself, with a "
             "cache.write_limit of its own and an equal turn at the memory.",
     .choices = "shared,per-partition",
     .only_with = with_cache,
     .also_with = with_partitions}};
const ChoiceParam<bool> overwrites{
    {.key = "cache.overwrites",
     .fallback = "merge",
     .help = "Whether a write replaces older data of the same LBAs that waits in the cache (merge), or both "
             "are programmed, as from a buffer that is only appended to (append).",
     .choices = "merge,append",
     .only_with = with_cache}};
const NumberParam destage_level{
    {.key = "cache.destage_level",
     .fallback = "0.5",
     .max = "1",
     .help = "The cache writes data back to flash while this share of cache.write_limit is dirty.",
     .only_with = with_cache}};
const TimeParam flush_after{
    {.key = "cache.flush_after",
     .fallback = "1s",
     .help = "The cache flushes itself once no write has come for this long. It may be never.",
     .only_with = with_cache}};
const TimeParam hot_window{{.key = "cache.hot_window",
                            .fallback = "0s",
                            .help = "Data that is written twice within a window of this length stays dirty "
                                    "in the part of the cache beyond cache.write_limit, until it is evicted, "
                                    "flushed, or written in a later window. 0s turns this off.",
                            .only_with = with_cache}};
const SwitchParam keep_reads{{.key = "cache.reads",
                              .fallback = "false",
                              .help = "Whether the data cache is also a read cache: data that is read is "
                                      "kept, in space that writes are not using.",
                              .only_with = with_cache}};
const ChoiceParam<bool> read_fill{{.key = "cache.read_fill",
                                   .fallback = "unit",
                                   .help = "What a read that misses, and is to be kept, takes from flash: "
                                           "only the requested bytes, or the whole mapping unit.",
                                   .choices = "requested,unit",
                                   .only_with = with_cache}};
const TimeParam latency{{.key = "cache.latency",
                         .fallback = "0ns",
                         .max = "1s",
                         .help = "The fixed time of each access that the host makes to the data cache.",
                         .only_with = with_cache,
                         .also_with = with_flat_dram}};
const BandwidthParam bandwidth{{.key = "cache.bandwidth",
                                .fallback = "unlimited",
                                .min = "1kB/s",
                                .help = "The data rate of the host's accesses to the data cache.",
                                .only_with = with_cache,
                                .also_with = with_flat_dram}};
const EnergyParam byte_energy{{.key = "energy.cache_byte",
                               .fallback = "0J",
                               .help = "The energy to move one byte into or out of the data cache.",
                               .only_with = with_cache}};

constexpr uint64_t all_known = nowhere;

constexpr uint64_t bits_between(uint64_t first, uint64_t end) {
    return end > first ? all_known >> (64 - (end - first)) << first : 0;
}

}  // namespace

Cache::Cache(const Config& config, const Layout& layout, UnitStore& below, Flash& flash, Events& events,
             uint64_t seed)
    : layout_(layout),
      below_(below),
      flash_(flash),
      events_(events),
      unit_size_(flash.geometry.unit_size),
      granule_(unit_size_ / 64),
      batch_(flash.geometry.units_per_program),
      shares_(config[sharing] ? layout.partitions().size() : 1),
      capacity_(config[cache_size] / shares_.size() / unit_size_),
      write_limit_(
          std::min(capacity_, config[write_limit].of(config[cache_size] / shares_.size()) / unit_size_)),
      destage_level_(
          std::max<uint64_t>(batch_, nearest(config[destage_level] * static_cast<double>(write_limit_)))),
      is_divided_(shares_.size() > 1),
      keeps_reads_(config[keep_reads]),
      fills_units_(config[read_fill]),
      admits_in_order_(config[admission]),
      appends_(config[overwrites]),
      hot_window_(config[hot_window]),
      byte_energy_(config[byte_energy]),
      flush_timer_(events, config[flush_after], Callback<>::to<&Cache::on_quiet>(this)) {
    policy_ = policy_kind.make(
        config,
        {config, events, group_of(static_cast<uint32_t>(shares_.size()), State::Clean), capacity(), seed});
    adopt(*policy_);
    const double byte_time = 1e9 / config[bandwidth];
    if (exists())
        memory_.emplace(flash, events, make_dram(config, events, {config[latency], 1, byte_time, byte_time}));
    if (config[cache_size] > 0 && write_limit_ == 0) {
        refuse("cache.size and cache.write_limit must each hold a mapping unit (", size_text(unit_size_),
               shares_.size() > 1 ? ") for each partition" : ")", ": raise them, or set cache.size = \"0B\"");
    }
    if (hot_window_ > 0 && write_limit_ == capacity_) {
        refuse(
            "cache.hot_window keeps data beyond cache.write_limit, which is the whole cache: lower that "
            "limit");
    }
}

uint64_t Cache::newer_parts_of(Unit unit) const {
    const uint32_t id = index_.size() == 0 ? none : index_.find(unit);
    return id == none ? 0 : entries_[id].written;
}

uint64_t Cache::covered_by(Extent extent) const {
    if (extent.size() == unit_size_) return all_known;
    return bits_between(divide_up(extent.begin, granule_), extent.end / granule_);
}

uint64_t Cache::touched_by(Extent extent) const {
    if (extent.size() == unit_size_) return all_known;
    return bits_between(extent.begin / granule_, divide_up(extent.end, granule_));
}

uint32_t Cache::victim(const Share& share, State state) {
    const uint32_t group = group_of(static_cast<uint32_t>(&share - shares_.data()), state);
    const uint32_t id = policy_->victim(group);
    if (id >= entries_.size() || entries_[id].unit == nowhere ||
        group_of(entries_[id].share, entries_[id].state) != group)
        policy_->breach("`victim` gave a slot that is not in the group");
    return id;
}

// It is in no list until its first use.
uint32_t Cache::new_entry(Unit unit) {
    const uint32_t number = share_of(unit);
    if (is_full(shares_[number])) drop(victim(shares_[number], State::Clean));
    const uint32_t id = entries_.take();
    entries_[id].unit = unit;
    entries_[id].known = entries_[id].written = entries_[id].touched = 0;
    entries_[id].share = static_cast<uint16_t>(number);
    index_.insert(unit, id);
    return id;
}

void Cache::uncount(const Entry& entry) {
    List& from = shares_[entry.share].list(entry.state);
    --from.size;
    from.bytes -= entry.listed_bytes;
    dirty_units_ -= entry.state == State::Clean ? 0 : 1;
}

void Cache::note_use(uint32_t id, State state, bool is_new, bool is_write, const Tags& tags) {
    Entry& entry = entries_[id];
    const bool stays = !is_new && entry.state == state;
    if (!is_new) uncount(entry);
    if (!is_new && !stays) policy_->remove(id, group_of(entry.share, entry.state));
    entry.state = state;
    List& to = shares_[entry.share].list(state);
    ++to.size;
    to.bytes += entry.listed_bytes = known_bytes(entry.known);
    dirty_units_ += state == State::Clean ? 0 : 1;
    const CachePolicy::Use use{id,       group_of(entry.share, state), entry.unit,
                               is_write, state != State::Clean,        tags};
    stays ? policy_->hit(use) : policy_->add(use, is_new);
}

void Cache::cool_one(const Share& share) {
    const uint32_t id = victim(share, State::Hot);
    note_use(id, State::Due, false, false, entries_[id].tags);
}

void Cache::drop(uint32_t id) {
    uncount(entries_[id]);
    policy_->remove(id, group_of(entries_[id].share, entries_[id].state));
    index_.erase(std::exchange(entries_[id].unit, nowhere));
    entries_[id].source = {};
    entries_.give_back(id);
}

Source Cache::read(Unit unit, Extent extent, const Tags& tags, bool keep) {
    const uint32_t id = index_.size() == 0 ? none : index_.find(unit);
    if (id != none && (touched_by(extent) & ~entries_[id].known) == 0) {
        ++counters_.read_hits;
        unserved_bytes_ += extent.size();
        last_served_ = id;
        note_use(id, entries_[id].state, false, false, tags);
        return entries_[id].source;
    }
    ++counters_.read_misses;
    const bool is_dirty = id != none && entries_[id].state != State::Clean;
    keep = keep && (id == none ? can_insert(shares_[share_of(unit)]) : !is_dirty);
    if (keep && fills_units_) extent = {0, unit_size_};
    Source source = below_.read(unit, extent.size(), tags);
    if (is_dirty) source.data = entries_[id].source.data.over(source.data);
    if (keep) keep_read(id, unit, extent, source, tags);
    return source;
}

bool Cache::fetch(Unit unit, const Tags& tags) {
    if ((index_.size() > 0 && index_.find(unit) != none) || !can_insert(shares_[share_of(unit)]))
        return false;
    keep_read(none, unit, {0, unit_size_}, below_.read(unit, unit_size_, tags), tags);
    return true;
}

// The host does not wait for the data to enter the memory, but later accesses do.
void Cache::keep_read(uint32_t id, Unit unit, Extent extent, const Source& source, const Tags& tags) {
    const bool is_new = id == none;
    if (is_new) id = new_entry(unit);
    Entry& entry = entries_[id];
    entry.known |= covered_by(extent);
    entry.source = {flash_.ops.join(entry.source.ready, source.ready), source.data};
    note_use(id, State::Clean, is_new, false, tags);
    counters_.bytes_moved += extent.size();
    if (memory_) memory_->access({uint64_t{id} * unit_size_, extent.size(), true}, source.ready);
}

// Part of a unit that was read is let go, since the write's program reads the rest anyway.
uint32_t Cache::entry_to_write(Unit unit) {
    const uint32_t id = index_.size() == 0 ? none : index_.find(unit);
    if (id == none || entries_[id].state != State::Clean || entries_[id].known == all_known) return id;
    drop(id);
    return none;
}

bool Cache::was_written_lately(Unit unit) {
    if (events_.now() >= window_ends_) {
        written_lately_.clear();
        window_ends_ = later(events_.now(), hot_window_);
    }
    return written_lately_.find(unit) != none;
}

bool Cache::try_write(Unit unit, Extent extent, const Data& data, const Tags& tags) {
    Share& share = shares_[share_of(unit)];
    // Before the look-up, since making room may send this very unit to flash.
    if (flushing_ || (admits_in_order_ && !has_write_room(share, false))) return false;
    const bool hot = hot_window_ > 0 && was_written_lately(unit);
    const auto state_of = [this](uint32_t id) { return id == none ? State::Clean : entries_[id].state; };
    uint32_t id = entry_to_write(unit);
    if (appends_ && state_of(id) == State::Due && (entries_[id].written & touched_by(extent)) != 0) {
        if (!hand_down(share, id)) return false;
        id = none;
    }
    const bool fits_as_hot = hot && share.size(State::Hot) < capacity_ - write_limit_ && can_insert(share);
    const bool needs_room = state_of(id) == State::Clean ? !fits_as_hot : state_of(id) == State::Hot && !hot;
    if (needs_room && !has_write_room(share, true)) return false;

    ++(state_of(id) == State::Clean ? counters_.write_misses : counters_.write_hits);
    const bool is_new = id == none;
    if (is_new) id = new_entry(unit);
    Entry& entry = entries_[id];
    const bool whole = extent.size() == unit_size_;
    if (whole) entry.source.ready = {};
    if (data || entry.source.data)
        entry.source.data = whole || !entry.source.data ? data : data.over(entry.source.data);
    const uint64_t covered = covered_by(extent);
    entry.known |= covered;
    entry.written |= covered;
    entry.touched |= touched_by(extent);
    entry.tags = tags;
    last_served_ = id;
    note_use(id, hot ? State::Hot : State::Due, is_new, true, tags);
    if (share.size(State::Hot) > capacity_ - write_limit_) cool_one(share);
    if (hot_window_ > 0 && !hot) written_lately_.insert(unit, 0);

    unserved_bytes_ += extent.size();
    flush_timer_.touch();
    destage();
    return true;
}

Unit Cache::write_new(Unit first, Unit end, const Tags& tags) {
    if (flushing_ || closes_when_paid_ || is_divided_ || hot_window_ > 0) return first;
    Share& share = shares_[0];
    Unit unit = first;
    while (unit < end && take_new(unit, tags)) {
        ++unit;
        if (is_to_destage(share)) break;
    }
    if (unit == first) return first;
    flush_timer_.touch();
    destage();
    if (unit < end && share.owed > 0 && below_.would_refuse_again()) {
        // Of each further try, only the question to the policy is left.
        for (; unit < end && take_new(unit, tags); ++unit) victim(share, State::Due);
    }
    counters_.write_misses += unit - first;
    unserved_bytes_ += (unit - first) * unit_size_;
    return unit;
}

bool Cache::take_new(Unit unit, const Tags& tags) {
    const auto take_entry = [this] { return last_served_ = entries_.take(); };
    if (!is_below_write_limit(shares_[0]) || is_full(shares_[0]) || !index_.try_insert(unit, take_entry))
        return false;
    Entry& entry = entries_[last_served_];
    entry.unit = unit;
    entry.known = entry.written = entry.touched = all_known;
    entry.share = 0;
    entry.tags = tags;
    note_use(last_served_, State::Due, true, true, tags);
    return true;
}

bool Cache::make_room(Share& share, bool needs_entry) {
    if (flash_.has_host_programs() && (!is_divided_ || share.in_flight > 0)) return false;
    // No room is on its way: the cache is smaller than the programs that it is filling.
    share.owed = std::max<uint64_t>(share.owed, batch_);
    destage();
    // If the store below has refused a unit, padding would waste pages and not help.
    if (share.owed == 0 && !has_room(share, needs_entry) && !flash_.has_host_programs())
        below_.close_programs();
    return has_room(share, needs_entry);
}

std::optional<OpRef> Cache::try_write_through(Unit unit, Extent extent, const Data& data, const Tags& tags) {
    const uint32_t id = entry_to_write(unit);
    UnitWrite write{
        .unit = unit, .bytes = extent.size(), .source = {{}, data}, .tags = tags, .begin = extent.begin};
    if (id != none && extent.size() < unit_size_) {
        const Entry& entry = entries_[id];
        write.bytes = std::max(extent.size(), known_bytes(entry.known | covered_by(extent)));
        write.clean_bytes =
            write.bytes - std::max(extent.size(), known_bytes(entry.written | covered_by(extent)));
        write.touched = entry.touched | touched_by(extent);
        write.source = {entry.source.ready, data.over(entry.source.data)};
    }
    const std::optional<OpRef> program = below_.try_write(write);
    if (program && id != none) drop(id);
    return program;
}

void Cache::discard(uint64_t offset, uint64_t bytes) {
    const Unit first = divide_up(offset, unit_size_);
    const Unit end = (offset + bytes) / unit_size_;
    if (first >= end) return;
    if (end - first <= index_.size()) {
        for (Unit unit = first; unit < end; ++unit) {
            if (const uint32_t id = index_.find(unit); id != none) drop(id);
        }
    } else {
        for (uint32_t id = 0; id < entries_.size(); ++id) {
            if (entries_[id].unit >= first && entries_[id].unit < end) drop(id);
        }
    }
    below_.discard(first, end);
}

void Cache::destage_all() {
    bool is_paid = true;
    for (Share& share : shares_) is_paid = destage(share) && is_paid;
    if (is_paid && std::exchange(closes_when_paid_, false)) below_.close_programs();
}

// False if the store below has refused a unit.
bool Cache::destage(Share& share) {
    while (share.size(State::Due) > 0 && is_to_destage(share)) {
        if (share.owed == 0 && kept_dirty_ > 0 && dirty_units() < kept_dirty_ + batch_) break;
        if (share.owed == 0) share.owed = batch_;
        const uint32_t id = share.owed > 1 ? destage_run(share) : victim(share, State::Due);
        if (id == none) continue;
        if (!hand_down(share, id)) return false;
        --share.owed;
    }
    share.owed = 0;
    return true;
}

bool Cache::hand_down(Share& share, uint32_t id) {
    const Entry& entry = entries_[id];
    const uint32_t bytes = known_bytes(entry.known);
    const std::optional<OpRef> program =
        below_.try_write({entry.unit, bytes, entry.source, entry.tags,
                          known_bytes(entry.known & ~entry.written), 0, entry.touched});
    if (!program) return false;
    counters_.bytes_moved += bytes;
    drop(id);
    if (!flash_.ops.is_finished(*program)) depart(share, *program, 1, bytes);
    return true;
}

// Hands victims down together, as far as they are wholly written and can join the program that is gathering.
// Gives the one that must then go on its own, or `none`.
uint32_t Cache::destage_run(Share& share) {
    const auto most = std::min<uint64_t>({share.owed, share.size(State::Due), below_.room_for_run()});
    Priority priority = Priority::Lowest;
    uint32_t id = victim(share, State::Due);
    for (run_.clear();
         run_.size() < most && entries_[id].written == all_known && entries_[id].source.ready.id == none;) {
        run_.push_back(entries_[id].unit);
        priority = std::max(priority, entries_[id].tags.priority);
        drop(id);
        id = run_.size() < most ? victim(share, State::Due) : none;
    }
    if (run_.empty()) return id;
    const auto units = static_cast<uint32_t>(run_.size());
    const OpRef program = below_.write_run(run_, priority);
    share.owed -= units;
    counters_.bytes_moved += uint64_t{units} * unit_size_;
    if (!flash_.ops.is_finished(program)) depart(share, program, units, units * unit_size_);
    return id;
}

void Cache::depart(Share& share, OpRef program, uint32_t units, uint32_t bytes) {
    if (last_departure_ == none || departures_[last_departure_].program != program ||
        departures_[last_departure_].share != &share) {
        last_departure_ = departures_.take();
        departures_[last_departure_] = {program, &share};
        flash_.ops.listen(program, OpListener::to<&Cache::on_programmed>(this), last_departure_);
    }
    departures_[last_departure_].units += units;
    departures_[last_departure_].bytes += bytes;
    share.in_flight += units;
    share.bytes_in_flight += bytes;
}

void Cache::on_programmed(uint32_t departure, const OpPath& /*path*/) {
    const Departure& gone = departures_[departure];
    gone.share->in_flight -= gone.units;
    gone.share->bytes_in_flight -= gone.bytes;
    departures_.give_back(departure);
}

bool Cache::try_flush(uint64_t keep) {
    flush_timer_.stop();
    uint64_t owed = dirty_units() - std::min(keep, dirty_units());
    for (Share& share : shares_) {
        share.owed = std::min(owed, share.dirty_units());
        owed -= share.owed;
        while (share.size(State::Due) < share.owed) cool_one(share);
    }
    closes_when_paid_ = true;
    destage();
    flushing_ = closes_when_paid_;
    return !flushing_;
}

void Cache::on_quiet() {
    const bool host_is_flushing = flushing_;
    try_flush();
    flushing_ = host_is_flushing;
}

// They are taken as one run of addresses, from the last entry's.
MemoryPort::Ready Cache::serve_accesses(bool are_writes) {
    const uint64_t bytes = std::exchange(unserved_bytes_, 0);
    counters_.bytes_moved += bytes;
    if (bytes == 0 || !memory_) return {};
    const MemoryAccess access{uint64_t{last_served_} * unit_size_,
                              static_cast<uint32_t>(std::min<uint64_t>(bytes, none)), are_writes};
    if (!is_divided_) return memory_->access_now(access);
    // With one access each at the memory, the shares take turns.
    OpRef& last = shares_[entries_[last_served_].share].last_access;
    last = memory_->access(access, last);
    return {0, last};
}

void Cache::forget() {
    for (Share& share : shares_) {
        while (share.size(State::Clean) > 0) drop(victim(share, State::Clean));
    }
    window_ends_ = 0;
}

// The cache is empty by now, unless the device has worn out: what it could not write is then lost.
void Cache::serialize(Archive& archive) {
    if (exists() && index_.size() == 0) archive("policy", Swappable{*policy_});
}

void Cache::report(Report& report) const {
    report["energy.cache_j"] = 0.0;
    if (!memory_) return;
    memory_->report(report, "cache", static_cast<double>(counters_.bytes_moved) * byte_energy_);
    report["cache.read_hits"] = counters_.read_hits;
    report["cache.read_misses"] = counters_.read_misses;
    report["cache.write_hits"] = counters_.write_hits;
    report["cache.write_misses"] = counters_.write_misses;
}

}  // namespace kilnsim
