#include "host/hpb.h"

#include "sim/error.h"

namespace kilnsim {
namespace {

constexpr Condition with_hpb{"hpb.enabled", "true"};
constexpr uint64_t hpb_entry_bytes = 8;

ParamSpec hpb_size(std::string_view key, std::string_view fallback, std::string_view help) {
    return {
        .key = key, .fallback = fallback, .min = "1B", .max = "1TiB", .help = help, .only_with = with_hpb};
}

const SwitchParam hpb_enabled{{.key = "hpb.enabled",
                               .fallback = "false",
                               .help = "Whether the Host Performance Booster (HPB) is used, in which the "
                                       "host keeps L2P entries and sends them with its reads.",
                               .only_with = {Link::key, "ufs"},
                               .also_with = with_segment_cache}};
const SizeParam hpb_memory{
    hpb_size("hpb.host_memory", "64MiB",
             "The most memory that the host gives to L2P entries, at 8 bytes for each mapping unit.")};
const SizeParam hpb_region{
    hpb_size("hpb.region_size", "16MiB",
             "The size of an HPB region, the range of LBAs that the host activates and evicts together.")};
const SizeParam hpb_subregion{hpb_size(
    "hpb.subregion_size", "16MiB",
    "The size of an HPB subregion, the range of LBAs whose entries one HPB READ BUFFER command loads.")};
const SizeParam hpb_longest_read{
    hpb_size("hpb.max_read", "32KiB", "The longest read that can use HPB. HPB 1.0 allows 4KiB.")};
const CountParam hpb_threshold{
    {.key = "hpb.activation_threshold",
     .fallback = "8",
     .min = "1",
     .max = "1_000_000",
     .help = "The host loads a subregion's entries after this many reads of it since its last write.",
     .only_with = with_hpb}};

// In activation thresholds. Where memory is full, a region needs so many reads to enter, and its victim may
// have at most so many. All counts are halved once a region's passes the last.
constexpr uint32_t reads_to_enter = 32, reads_to_leave = 16, reads_to_halve = 512;

}  // namespace

std::unique_ptr<Hpb> Hpb::make(const Config& config, Mapping& mapping, Flash& flash, Events& events,
                               SideTraffic& traffic) {
    if (!config[hpb_enabled]) return nullptr;
    return std::make_unique<Hpb>(config, *mapping.find<SegmentCache>(), flash, events, traffic);
}

Hpb::Hpb(const Config& config, SegmentCache& cache, Flash& flash, Events& events, SideTraffic& traffic)
    : cache_(cache),
      flash_(flash),
      events_(events),
      traffic_(traffic),
      units_(cache.units()),
      subregion_units_(divide_up(config[hpb_subregion], flash.geometry.unit_size)),
      subregions_per_region_(divide_up(config[hpb_region], config[hpb_subregion])),
      most_regions_(config[hpb_memory] / (subregions_per_region_ * subregion_units_ * hpb_entry_bytes)),
      longest_read_(divide_up(config[hpb_longest_read], flash.geometry.unit_size)),
      threshold_(config[hpb_threshold]),
      by_subregion_(subregion_units_),
      by_region_(subregions_per_region_),
      subregions_(divide_up(units_, subregion_units_)),
      regions_(divide_up(subregions_.size(), subregions_per_region_)),
      written_(units_),
      changed_(units_),
      timer_(events.add_timer(Handler::to<&Hpb::on_timer>(this))) {
    if (config[hpb_region] % config[hpb_subregion] != 0)
        refuse("hpb.region_size must be a multiple of hpb.subregion_size: change one of them");
    if (most_regions_ == 0) {
        refuse("hpb.host_memory must hold a region's entries (",
               size_text(static_cast<double>(subregions_per_region_ * subregion_units_ * hpb_entry_bytes)),
               "): raise it, or lower hpb.region_size");
    }
    // One that was saved with other sizes starts afresh.
    chosen_as = concat("hpb ", subregion_units_, ' ', subregions_per_region_, ' ', most_regions_);
    cache.host_copy = this;
}

std::span<Hpb::Subregion> Hpb::subregions_of(uint32_t region) {
    const std::span rest = std::span(subregions_).subspan(region * subregions_per_region_);
    return rest.first(std::min<uint64_t>(subregions_per_region_, rest.size()));
}

bool Hpb::send(const Request& request) {
    if (request.size == 0) return false;
    const Unit first = flash_.geometry.unit_of(request.offset);
    const Unit end = flash_.geometry.unit_of(request.offset + request.size - 1) + 1;
    if (request.operation == Operation::Read) return note_read(first, end);
    note_write(first, end);
    return false;
}

bool Hpb::rehearse(Unit first, Unit end, bool is_write) {
    if (is_write) note_write(first, end);
    is_rehearsing_ = true;
    const bool brings_entry = !is_write && note_read(first, end);
    is_rehearsing_ = false;
    return brings_entry;
}

void Hpb::note_write(Unit first, Unit end) {
    for (uint64_t number = by_subregion_.quotient(first); first < end; ++number) {
        Subregion& subregion = subregions_[number];
        const Unit next = std::min(end, units_of(number).second);
        regions_[region_of(number)].reads -= std::exchange(subregion.reads, 0);
        if (subregion.state != State::Absent) {
            written_.assign(first, next, true);
            subregion.wants_reload = true;
        }
        first = next;
    }
}

void Hpb::note_change(Unit unit) {
    Subregion& subregion = subregions_[by_subregion_.quotient(unit)];
    if (subregion.state == State::Absent) return;
    subregion.has_changed = true;
    changed_.set(unit);
}

// The command has room for one entry, so the units that follow must lie in one run with the first.
bool Hpb::note_read(Unit first, Unit end) {
    if (end - first > longest_read_) {
        ++counters_.too_long;
        return false;
    }
    const uint64_t from = by_subregion_.quotient(first), last = by_subregion_.quotient(end - 1);
    bool is_known = true, has_writes = false, has_changes = false;
    for (uint64_t number = from; number <= last; ++number) {
        is_known = is_known && subregions_[number].state == State::Valid;
        has_writes = has_writes || subregions_[number].wants_reload;
        has_changes = has_changes || subregions_[number].has_changed;
    }
    is_known = is_known && !(has_writes && written_.next(first, end) < end);
    const Unit stale = is_known && has_changes ? changed_.next(first, end) : end;
    if (stale < end) subregions_[by_subregion_.quotient(stale)].wants_reload = true;
    const bool is_hit = is_known && stale == end && cache_.is_one_run(first, end);
    ++(is_hit        ? counters_.hits
       : !is_known   ? counters_.misses
       : stale < end ? counters_.stale
                     : counters_.scattered);
    for (uint64_t number = from; number <= last; ++number) count_read(number);
    return is_hit;
}

void Hpb::count_read(uint64_t number) {
    Subregion& subregion = subregions_[number];
    const uint32_t region = region_of(number);
    ++subregion.reads;
    if (++regions_[region].reads > reads_to_halve * threshold_) halve_counts();
    const bool is_wanted = subregion.state == State::Absent || subregion.wants_reload;
    if (!is_wanted || subregion.reads < threshold_ || subregion.is_queued || !activate(region)) return;
    subregion.is_queued = true;
    ++regions_[region].loads;
    to_load_.push_back(number);
    load_next();
}

void Hpb::halve_counts() {
    for (uint32_t number = 0; number < regions_.size(); ++number) {
        Region& region = regions_[number];
        region.reads = 0;
        for (Subregion& subregion : subregions_of(number)) region.reads += subregion.reads /= 2;
        if (region.is_active && region.reads == 0 && region.loads == 0) evict(number);
    }
}

bool Hpb::activate(uint32_t region) {
    if (regions_[region].is_active) {
        active_.remove(0, region);
    } else {
        if (active_regions_ == most_regions_) {
            const uint32_t victim =
                regions_[region].reads < reads_to_enter * threshold_ ? none : find_victim();
            if (victim == none) return false;
            evict(victim);
        }
        regions_[region].is_active = true;
        ++active_regions_;
    }
    active_.push_back(0, region);
    return true;
}

// After a search in vain the next few are left out, so that the cost does not grow with the memory.
uint32_t Hpb::find_victim() {
    if (searches_to_skip_ > 0) {
        --searches_to_skip_;
        return none;
    }
    for (uint32_t region = active_.front(0); region != none; region = active_.after(region)) {
        if (regions_[region].loads == 0 && regions_[region].reads <= reads_to_leave * threshold_)
            return region;
    }
    searches_to_skip_ = active_regions_ / 4;
    return none;
}

void Hpb::evict(uint32_t region) {
    active_.remove(0, region);
    --active_regions_;
    regions_[region].is_active = false;
    for (Subregion& subregion : subregions_of(region)) subregion = {.reads = subregion.reads};
    ++counters_.evictions;
}

// One HPB READ BUFFER at a time: its command, the table's segments, and then the entries over the link.
void Hpb::load_next() {
    if (loading_ != nowhere || to_load_.empty()) return;
    loading_ = to_load_.front();
    to_load_.pop_front();
    Subregion& subregion = subregions_[loading_];
    subregion = {.state = State::Loading, .reads = subregion.reads};
    const auto [first, end] = units_of(loading_);
    written_.assign(first, end, false);
    changed_.assign(first, end, false);
    ++counters_.loads;
    counters_.link_bytes += bytes_of_load();
    if (!is_rehearsing_ && flash_.is_timed()) {
        load_op_ = flash_.ops.create(OpKind::Join, {Cause::Table, Priority::Lowest});
        return events_.set(timer_, traffic_.take_command());
    }
    if (!is_rehearsing_) {
        read_table();
        traffic_.count_untimed(bytes_of_load());
    }
    end_load();
}

uint64_t Hpb::bytes_of_load() const {
    const auto [first, end] = units_of(loading_);
    return (end - first) * hpb_entry_bytes;
}

OpRef Hpb::read_table() {
    const auto [first, end] = units_of(loading_);
    const uint32_t entries = cache_.entries_per_segment();
    OpRef all;
    flash_.gather_reads([&, from = first / entries, to = divide_up(end, entries)] {
        for (uint64_t segment = from; segment < to; ++segment)
            all = flash_.ops.join(all, cache_.read_for_host(segment));
    });
    return all;
}

void Hpb::on_timer(uint32_t /*tag*/) {
    if (std::exchange(is_answering_, false)) {
        flash_.ops.release(load_op_);
        return end_load();
    }
    if (!flash_.ops.listen(read_table(), OpListener::to<&Hpb::on_table_read>(this), 0)) on_table_read(0, {});
}

void Hpb::on_table_read(uint32_t /*tag*/, const OpPath& /*path*/) {
    is_answering_ = true;
    events_.set(timer_, traffic_.answer(bytes_of_load()));
}

void Hpb::end_load() {
    --regions_[region_of(loading_)].loads;
    subregions_[std::exchange(loading_, nowhere)].state = State::Valid;
    load_next();
}

void Hpb::report(Report& report) const {
    const auto& [hits, misses, stale, scattered, too_long, loads, evictions, link_bytes] = counters_;
    report["schemes.hpb.hits"] = hits;
    report["schemes.hpb.misses"] = misses;
    report["schemes.hpb.stale_reads"] = stale;
    report["schemes.hpb.scattered_reads"] = scattered;
    report["schemes.hpb.long_reads"] = too_long;
    report["schemes.hpb.hit_ratio"] = ratio(hits, hits + misses + stale + scattered + too_long);
    report["schemes.hpb.loads"] = loads;
    report["schemes.hpb.evictions"] = evictions;
    report["schemes.hpb.link_bytes"] = link_bytes;
    const uint64_t held =
        subregions_.size() - std::ranges::count(subregions_, State::Absent, &Subregion::state);
    report["schemes.hpb.host_bytes"] = held * subregion_units_ * hpb_entry_bytes;
    report["schemes.hpb.actions"] = hits + loads;
}

// No load is under way in a device at rest.
void Hpb::serialize(Archive& archive) {
    archive("subregions", fixed_size(subregions_), "written", written_, "changed", changed_, "active",
            active_, "searches_to_skip", searches_to_skip_);
    if (!archive.loading()) return;
    for (uint32_t region = active_.front(0); region != none; region = active_.after(region)) {
        archive.check("a region",
                      [&] { return region < regions_.size() && active_regions_ < most_regions_; });
        regions_[region].is_active = true;
        ++active_regions_;
    }
    for (uint64_t number = 0; number < subregions_.size(); ++number) {
        const Subregion& subregion = subregions_[number];
        Region& region = regions_[region_of(number)];
        archive.check("a subregion", [&] {
            return subregion.state == State::Absent || (subregion.state == State::Valid && region.is_active);
        });
        region.reads += subregion.reads;
    }
}

}  // namespace kilnsim
