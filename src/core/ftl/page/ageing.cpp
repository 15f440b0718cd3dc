#include "ftl/page/ageing.h"

namespace kilnsim {
namespace {

class Ageing {
public:
    Ageing(Log& log, const Cleaner& cleaner, const Geometry& geometry, const Preconditioning& plan,
           uint64_t seed)
        : log_(log),
          pool_(log.pool),
          cleaner_(cleaner),
          geometry_(geometry),
          plan_(plan),
          random_(seed, RandomUse::Ageing) {}

    // Shares a cohort's units among its domains in proportion to their capacity.
    void fill(const Cohort& cohort) {
        uint64_t units = cohort.units();
        uint64_t capacity = 0;
        for (const DomainId domain : cohort.domains) capacity += cleaner_.capacity(domain);
        for (const DomainId domain : cohort.domains) {
            const auto share = static_cast<uint64_t>(Wide{units} * cleaner_.capacity(domain) /
                                                     std::max<uint64_t>(1, capacity));
            log_.append_anonymous(log_.frontier(0, domain), share, Cause::Host);
            units -= share;
            capacity -= cleaner_.capacity(domain);
        }
    }

    void overwrite_all() {
        // The first fill, once more, and the room around it four times: several turns of cleaning at any
        // fullness.
        uint64_t units = 0;
        for (DomainId domain = 0; domain < pool_.domains; ++domain) {
            const Domain& state = pool_.domain(domain);
            if (state.valid > 0)
                units = std::max(units, 2 * state.valid + 4 * (state.good_units - state.valid));
        }
        for (DomainId domain = 0; domain < pool_.domains; ++domain) {
            if (pool_.domain(domain).valid == 0) continue;
            // A die's planes stay at the same page, for multi-plane programs; dies do not all need a block at
            // once.
            const uint64_t stagger =
                uint64_t{geometry_.die_of(domain)} * geometry_.programs_per_block / geometry_.dies;
            overwrite(domain, units / geometry_.units_per_program + stagger);
        }
    }

    void deal(const Cohort& cohort, PageTable& table, uint64_t& dealt, uint64_t total) {
        const Permutation shuffle(cohort.units(), random_);
        std::vector<Divisor> by_run;
        by_run.reserve(cohort.spreads.size());
        for (const Cohort::Spread& spread : cohort.spreads) by_run.emplace_back(spread.run);
        const auto unit_at = [&](uint64_t index) {
            size_t which = 0;
            while (index >= cohort.spreads[which].count) index -= cohort.spreads[which++].count;
            const Cohort::Spread& spread = cohort.spreads[which];
            return spread.first + index + by_run[which].quotient(index) * (spread.stride - spread.run);
        };

        uint64_t next = 0;
        std::vector<std::pair<Unit, Address>> batch;  // lets the scattered stores overlap
        for (const DomainId domain : cohort.domains) {
            for (uint32_t index = 0; index < pool_.segments_per_domain; ++index) {
                const Address first = pool_.first_address(pool_.segment_at(domain, index));
                const Address end = first + pool_.units_per_segment;
                batch.clear();
                for (Address address = first; (address = pool_.valid_units().next(address, end)) < end;
                     ++address) {
                    batch.emplace_back(unit_at(shuffle(next++)), address);
                }
                for (size_t each = 0; each < batch.size(); ++each) {
                    table.prefetch(batch[std::min(each + 16, batch.size() - 1)].first);
                    table.map(batch[each].first, batch[each].second);
                }
                dealt += batch.size();
                if (index % 64 == 0)
                    plan_.progress(overwriting_share + (1 - overwriting_share) * ratio(dealt, total));
            }
        }
    }

private:
    static constexpr double overwriting_share = 0.6;

    void overwrite(DomainId domain, uint64_t programs) {
        Frontier& at = log_.frontier(0, domain);
        const uint64_t units = std::min<uint64_t>(geometry_.units_per_program, pool_.domain(domain).valid);
        for (uint64_t written = at.programs_opened; written < programs; ++written) {
            clean(domain, cleaner_.threshold);
            for (uint64_t unit = 0; unit < units; ++unit) log_.invalidate(any_valid_address(domain));
            log_.append_anonymous(at, units, Cause::Host);
            if (written % 16384 == 0) {
                plan_.progress(overwriting_share * (domain + ratio(written, programs)) / pool_.domains);
            }
        }
        clean(domain, plan_.rested ? cleaner_.idle_target : cleaner_.threshold);
    }

    Address any_valid_address(DomainId domain) {
        while (true) {
            const uint64_t bits = random_.next();
            const auto index = static_cast<uint32_t>((bits >> 32) * pool_.segments_per_domain >> 32);
            const Address address = pool_.first_address(pool_.segment_at(domain, index)) +
                                    ((bits & none) * pool_.units_per_segment >> 32);
            if (pool_.valid_units()[address]) return address;
        }
    }

    void clean(DomainId domain, uint32_t wanted_segments) {
        while (cleaner_.is_short(domain, wanted_segments)) {
            const SegmentId victim = log_.pick_victim(domain);
            log_.begin_cleaning(victim);
            const uint32_t valid = pool_[victim].used - pool_[victim].lost;
            pool_.invalidate_all(victim);
            pool_.erase(victim, {Cause::Cleaning});
            log_.append_anonymous(log_.frontier_for_copies(victim), valid, Cause::Cleaning);
        }
    }

    Log& log_;
    SegmentPool& pool_;
    const Cleaner& cleaner_;
    const Geometry& geometry_;
    const Preconditioning& plan_;
    Random random_;
};

}  // namespace

uint64_t Cohort::units() const {
    uint64_t total = 0;
    for (const Spread& spread : spreads) total += spread.count;
    return total;
}

void synthesise_aged_state(Log& log, const Cleaner& cleaner, PageTable& table, const Geometry& geometry,
                           const std::vector<Cohort>& cohorts, const Preconditioning& plan, uint64_t seed) {
    Ageing ageing(log, cleaner, geometry, plan, seed);
    uint64_t total = 0;
    for (const Cohort& cohort : cohorts) {
        ageing.fill(cohort);
        total += cohort.units();
    }
    ageing.overwrite_all();

    table.expect_dense();
    uint64_t dealt = 0;
    for (const Cohort& cohort : cohorts) {
        if (cohort.units() > 0) ageing.deal(cohort, table, dealt, total);
    }
}

}  // namespace kilnsim
