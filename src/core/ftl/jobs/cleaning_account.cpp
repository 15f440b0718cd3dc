#include "ftl/jobs/cleaning_account.h"

namespace kilnsim {

namespace {

// What the table in flash cost on account of these copies: their share of all the changes that it took. Its
// writes are batched, so they cannot be told apart.
FlashCounters table_work_for(const FlashCounters& copies, const FlashCounters& all,
                             const Geometry& geometry) {
    const auto bytes = [](const FlashCounters& of, Cause cause) {
        return static_cast<double>(of.bytes_programmed[static_cast<size_t>(cause)]);
    };
    const auto total = [](const FlashCounters& of) {
        return static_cast<double>(FlashCounters::sum(of.bytes_programmed));
    };
    const auto changes = [&](const FlashCounters& of) {
        return total(of) - bytes(of, Cause::Table) - bytes(of, Cause::Parity) - bytes(of, Cause::Padding);
    };
    if (bytes(all, Cause::Table) == 0 || changes(copies) <= 0) return {};
    const double table = bytes(all, Cause::Table) * std::min(1.0, changes(copies) / changes(all));
    const double share = table / (total(all) - bytes(all, Cause::Parity));
    const auto part = [share](uint64_t count) { return nearest(share * static_cast<double>(count)); };

    FlashCounters work;
    constexpr auto of_table = static_cast<size_t>(Cause::Table),
                   of_parity = static_cast<size_t>(Cause::Parity);
    work.bytes_programmed[of_table] = nearest(table);
    work.bytes_programmed[of_parity] = part(all.bytes_programmed[of_parity]);
    work.programs = part(all.programs);
    work.program_energy = share * all.program_energy;
    // Each page of the table is read before it is written again.
    const uint64_t reads = work.reads[of_table] =
        std::min(all.reads[of_table], nearest(table / geometry.unit_size));
    work.read_energy =
        all.read_energy * ratio(reads, FlashCounters::sum(all.reads) + all.retries + all.soft_reads);
    work.channel_bytes = FlashCounters::sum(work.bytes_programmed) + reads * geometry.unit_size;
    return work;
}

}  // namespace

// An empty victim takes a domain up to one segment past its level. A new one with little spare is as near to
// that, but has no stale data.
bool CleaningAccount::collects(DomainId domain) const {
    const SegmentPool& pool = log_.pool;
    const double segment = pool.units_per_segment;
    const double room = cleaner_.room(domain);
    const double stale = static_cast<double>(pool.domain(domain).good_units - pool.domain(domain).valid) -
                         room - segment * (pool.set_aside.for_mount + pool.slc_quota(domain));
    const double open_segments = cleaner_.is_paced() ? 0 : log_.slots;
    return room <= cleaner_.idle_level + (1 + open_segments) * segment && (is_aged_ || stale > segment / 2);
}

bool CleaningAccount::has_begun_to_collect() const {
    return std::ranges::any_of(std::views::iota(0U, log_.pool.domains),
                               [this](DomainId domain) { return collects(domain); });
}

std::optional<double> CleaningAccount::cushion() const {
    if (!has_begun_to_collect()) return std::nullopt;
    const double reserve = static_cast<double>(log_.reserve) * log_.pool.units_per_segment;
    const double waits_at = cleaner_.is_paced() ? cleaner_.level - cleaner_.slack : reserve;
    double units = 0;
    for (DomainId domain = 0; domain < log_.pool.domains; ++domain) {
        if (collects(domain)) units += std::max(cleaner_.slack, cleaner_.room(domain) - waits_at);
    }
    return units;
}

double CleaningAccount::valid_share_of_victim() const {
    double valid = 0;
    for (DomainId domain = 0; domain < log_.pool.domains; ++domain)
        valid += cleaner_.valid_share_of_victim(domain);
    return valid / log_.pool.domains;
}

bool CleaningAccount::migrates(bool pays) const {
    const CellModePolicy::Plan& modes = log_.modes;
    const bool would_in_time = modes.migrates_in_idle_time && idle_.ever_works;
    if (modes.upkeep) return would_in_time || modes.upkeep->migrates_after != never;
    if (modes.fixed_slc_bytes > 0) return would_in_time || pays;
    // Without a fixed buffer, SLC mode uses up room, and a domain that pays wins that back.
    return would_in_time && !pays && log_.slc_slot != none;
}

// Idle time leaves hot data in SLC mode, unless the buffer is fixed.
double CleaningAccount::to_migrate(DomainId domain) const {
    if (log_.modes.fixed_slc_bytes > 0) return buffered(domain);
    const auto is_cold = [&](SegmentId id) { return log_.slc.is_mostly_cold(id); };
    return static_cast<double>(log_.units_in_slc_mode(domain, is_cold));
}

void CleaningAccount::open(bool is_aged) {
    is_aged_ = is_aged;
    starts_.clear();
    rounds_ = migrations_ = 0;
    for (DomainId domain = 0; domain < log_.pool.domains; ++domain) {
        const bool pays = collects(domain), will_migrate = migrates(pays);
        starts_.push_back({.room = cleaner_.room(domain),
                           .buffered = buffered(domain),
                           .to_migrate = will_migrate ? to_migrate(domain) : 0,
                           .taken_by_table = taken_by_table(domain),
                           .pays = pays,
                           .migrates = will_migrate});
    }
}

// Room that the table has beyond its quota. Its own victims win that back, with few copies.
double CleaningAccount::taken_by_table(DomainId domain) const {
    const double quota = cleaner_.is_paced() ? log_.tables.quota : 0;
    return std::max(0.0, log_.segments_of_table(domain) - quota) * log_.pool.units_per_segment;
}

double CleaningAccount::owed() const {
    double units = 0;
    for (DomainId domain = 0; domain < log_.pool.domains; ++domain) {
        const Start& start = starts_[domain];
        if (!start.pays) continue;
        const double buffered_now = start.migrates ? buffered(domain) : start.buffered;
        units += start.room - cleaner_.room(domain) + buffered_now - start.buffered;
    }
    return units;
}

double CleaningAccount::unpaid() const {
    double units = 0;
    for (DomainId domain = 0; domain < log_.pool.domains; ++domain)
        units += starts_[domain].room - cleaner_.room(domain) + buffered(domain) - starts_[domain].buffered;
    return std::max(0.0, units);
}

bool CleaningAccount::has_buffer_grown(DomainId domain) const {
    return starts_[domain].migrates && to_migrate(domain) > starts_[domain].to_migrate;
}

// The domains with the least room are brought up to one level.
double CleaningAccount::level_that_wins(double units) const {
    std::vector<double> rooms;
    for (DomainId domain = 0; domain < log_.pool.domains; ++domain) {
        if (starts_[domain].pays) rooms.push_back(cleaner_.room(domain));
    }
    std::ranges::sort(rooms);
    double level = unlimited;
    for (size_t count = 0; count < rooms.size() && rooms[count] < level; ++count) {
        units += rooms[count];
        level = units / static_cast<double>(count + 1);
    }
    return level;
}

Cleaner::Order CleaningAccount::order(double level, double units) const {
    Cleaner::Order wanted{.level = level, .units = units, .domains = {}};
    for (const Start& start : starts_) wanted.domains.push_back({.obeys = start.pays});
    return wanted;
}

// Of one segment in each domain whose buffer has grown. The last is the one that is still being filled.
bool CleaningAccount::order_migration() {
    Cleaner::Order wanted = order(-unlimited, 0);
    bool has_any = false;
    for (DomainId domain = 0; domain < log_.pool.domains; ++domain) {
        if (!has_buffer_grown(domain)) continue;
        const uint32_t fewer = log_.pool.domain(domain).in_slc_mode - 1;
        if (!cleaner_.has_slc_to_migrate(domain)) log_.leave_segment(log_.frontier(log_.slc_slot, domain));
        wanted.domains[domain] = {.obeys = true, .slc_segments = fewer};
        has_any = true;
    }
    if (has_any) cleaner_.obey(std::move(wanted));
    return has_any;
}

// Migration comes first, since it uses room. Paying pads programs and writes tables, which uses a little room
// again: hence several rounds.
bool CleaningAccount::pay() {
    constexpr uint32_t most_rounds = 8;
    if (cleaner_.has_work_ordered() && flash_.ops.size() > 0) return true;
    if (cleaner_.is_stuck()) return false;
    const uint32_t most_in_slc_mode =
        log_.modes.fixed_slc_bytes > 0 ? log_.pool.set_aside.for_slc : log_.pool.segments_per_domain;
    if (migrations_ <= 2 * most_in_slc_mode && order_migration()) {
        ++migrations_;
    } else {
        const double units = owed();
        if (units < 1 || ++rounds_ > most_rounds) return false;
        // The level is a little high, so that many dies share the work.
        cleaner_.obey(order(level_that_wins(units) + cleaner_.slack, units));
    }
    cleaner_.check_all();
    return true;
}

FlashCounters CleaningAccount::paid_for_others() const {
    const Cleaner::Effort& cleaning = cleaner_.cleaning_effort();
    const Cleaner::Effort& migration = cleaner_.fixed_buffer_effort();
    const double aim = cleaning.used_idle_time ? cleaner_.idle_level : cleaner_.level;
    double owed_at_start = 0;
    double left_the_buffer = 0;
    double left_the_table = 0;
    for (DomainId domain = 0; domain < log_.pool.domains; ++domain) {
        const Start& start = starts_[domain];
        if (start.pays)
            owed_at_start += std::max(0.0, aim - start.room) + (start.migrates ? start.buffered : 0);
        if (start.pays) left_the_table += start.taken_by_table - taken_by_table(domain);
        if (start.migrates) left_the_buffer += start.buffered - buffered(domain);
    }
    const auto share = [](double part, double whole) {
        return part > 0 && whole > 0 ? std::min(1.0, part / whole) : 0;
    };
    FlashCounters work;
    work.add(cleaning.work, share(std::min(owed_at_start, -owed()) - left_the_table, cleaning.units_won));
    work.add(migration.work, share(left_the_buffer, -migration.units_won));
    work.add(table_work_for(work, flash_.counters, flash_.geometry), 1);
    return work;
}

}  // namespace kilnsim
