#include "ftl/page/ageing.h"

#include <cmath>

#include "ftl/zoned_shuffle.h"

namespace kilnsim {
namespace {

class Ageing {
public:
    Ageing(Log& log, const Cleaner& cleaner, const Geometry& geometry, const AgeingPlan& plan, uint64_t units)
        : log_(log),
          pool_(log.pool),
          cleaner_(cleaner),
          geometry_(geometry),
          plan_(plan),
          random_(plan.seed, RandomUse::Ageing),
          left_out_(pool_.domains),
          is_large_(!plan.spread_out && plan.skew == nullptr && draws_for(units) > most_draws) {}

    void fill(const Cohort& cohort) {
        const std::vector<uint64_t> hot = shares_by_capacity(cohort.units(), cohort.domains, cleaner_);
        const std::vector<uint64_t> cold = shares_by_capacity(cohort.cold_units, cohort.domains, cleaner_);
        for (size_t index = 0; index < hot.size(); ++index) {
            const DomainId domain = cohort.domains[index];
            if (plan_.spread_out || is_large_) leave_out(domain, hot[index], cold[index]);
            log_.append_anonymous(log_.frontier(0, domain), hot[index], Cause::Host);
        }
    }

    void overwrite_all() {
        // The first fill, once more, and the room around it four times: several turns of cleaning at any
        // fullness.
        uint64_t units = 0;
        for (DomainId domain = 0; domain < pool_.domains; ++domain) {
            const Domain& state = pool_.domain(domain);
            const uint64_t room = state.good_units - state.valid - left_out_[domain].units;
            if (state.valid > 0) units = std::max(units, 2 * state.valid + 4 * room);
        }
        for (DomainId domain = 0; domain < pool_.domains; ++domain) {
            if (pool_.domain(domain).valid == 0) continue;
            // A die's planes stay at the same page, for multi-plane programs; dies do not all need a block at
            // once.
            const uint64_t stagger =
                uint64_t{geometry_.die_of(domain)} * geometry_.programs_per_block / geometry_.dies;
            const uint64_t programs = units / geometry_.units_per_program + stagger;
            if (goes_in_stretches(domain)) {
                overwrite_in_stretches(domain, programs);
            } else if (is_large_ && log_.cleans_by_counts()) {
                overwrite_coarsely(domain, programs);
            } else {
                overwrite(domain, programs);
            }
        }
    }

    // Under a skew the victims differ, and a short run sees only the first. So it ends before a typical one.
    void overwrite_by_zones(const Skew& skew) {
        constexpr double victims_in_mean = 128, tolerance_per_victim = 1.0 / 4096;
        const uint64_t total = writes_to_settle(skew, pool_.domain(0));
        census_ = std::make_unique<ZoneCensus>(pool_, skew, random_);
        double mean_valid = 0;
        double tolerance = 0;
        for (uint64_t written = 0, turns = 0; written < 2 * total; ++turns) {
            if (turns % 64 == 0) plan_.progress(overwriting_share * std::min(1.0, ratio(written, total)));
            const SegmentId victim = is_due() ? log_.pick_victim(0) : none;
            if (victim == none) {
                written += write_until_due();
                continue;
            }
            const double valid = ratio(valid_in(victim), pool_.units_per_segment);
            if (written >= total) tolerance += tolerance_per_victim;
            if (std::abs(valid - mean_valid) < tolerance && !log_.lacks_segment(0)) break;
            mean_valid += (valid - mean_valid) / victims_in_mean;
            clean_away(victim);
        }
        for (SegmentId id = 0; id < pool_.segments(); ++id) pool_.settle_stale(id, random_);
    }

    void take_back() {
        for (const LeftOut& out : left_out_) {
            for (const SegmentId id : out.for_cold) pool_.erase(id, {Cause::Cleaning});
            for (const SegmentId id : out.stale) log_.close_as_stale(id);
        }
    }

    std::unique_ptr<Deal> deal(const Cohort& cohort) {
        auto by_zones = census_ ? std::make_shared<const ZonedShuffle>(*census_, random_) : nullptr;
        return std::make_unique<Deal>(pool_, cohort.domains, cohort.units(), random_, std::move(by_zones));
    }

    void deal_into(PageTable& table, const Cohort& cohort, uint64_t& dealt, uint64_t total) {
        std::vector<Divisor> by_run;
        by_run.reserve(cohort.spreads.size());
        for (const Cohort::Spread& spread : cohort.spreads) by_run.emplace_back(spread.run);
        const auto unit_at = [&](uint64_t index) {
            size_t which = 0;
            while (index >= cohort.spreads[which].count) index -= cohort.spreads[which++].count;
            const Cohort::Spread& spread = cohort.spreads[which];
            const Unit unit =
                spread.first + index + by_run[which].quotient(index) * (spread.stride - spread.run);
            return plan_.spread_out ? plan_.spread_out(unit) : unit;
        };

        Deal::Hand units;
        uint64_t hands = 0;
        deal(cohort)->hand_out([&](const Deal::Hand& hand) {
            units = hand;
            for (auto& [unit, address] : units) unit = unit_at(unit);
            table.fill_in(units);
            dealt += units.size();
            if (hands++ % 64 == 0)
                plan_.progress(overwriting_share + (1 - overwriting_share) * ratio(dealt, total));
        });
    }

private:
    static constexpr double overwriting_share = 0.6;
    static constexpr double most_draws = 5e8;  // a few seconds' worth

    // By `overwrite_all`, a unit at a time. Those that hit a stale address are in vain.
    double draws_for(uint64_t units) const {
        const auto all = static_cast<double>(geometry_.units);
        return units == 0 ? 0 : all * (4 * all / static_cast<double>(units) - 2);
    }

    // Segments that take no part in the ageing.
    struct LeftOut {
        std::vector<SegmentId> for_cold, stale;
        uint64_t units = 0;
    };

    // In room that is many times the hot data, all but the newest segments are wholly stale. Ageing those
    // would only take time.
    void leave_out(DomainId domain, uint64_t hot, uint64_t cold) {
        constexpr uint64_t room_that_matters = 5;
        LeftOut& out = left_out_[domain];
        const uint64_t capacity = cleaner_.capacity_beside_buffer(domain);
        const auto take_while_within = [&](uint64_t units, std::vector<SegmentId>& into) {
            while (out.units + pool_.units_per_segment <= units) {
                const SegmentId id = into.emplace_back(pool_.open(domain, Temperature::Cold));
                out.units += pool_.units_per_segment - pool_[id].lost;
            }
        };
        take_while_within(std::min(cold, capacity - std::min(capacity, hot)), out.for_cold);
        if (hot > 0) take_while_within(capacity - std::min(capacity, room_that_matters * hot), out.stale);
    }

    [[gnu::flatten]] void overwrite(DomainId domain, uint64_t programs) {
        taking_part_.clear();
        for (uint32_t index = 0; index < pool_.segments_per_domain; ++index) {
            const SegmentId id = pool_.segment_at(domain, index);
            if (pool_[id].state != Segment::State::Open || log_.slot_of(id) != none)
                taking_part_.push_back(id);
        }
        Frontier& at = log_.frontier(0, domain);
        const uint64_t units = std::min<uint64_t>(geometry_.units_per_program, pool_.domain(domain).valid);
        for (uint64_t written = at.programs_opened; written < programs; ++written) {
            clean(domain);
            make_stale(domain, units);
            log_.append_anonymous(at, units, Cause::Host);
            if (written % 16384 == 0) {
                plan_.progress(overwriting_share * (domain + ratio(written, programs)) / pool_.domains);
            }
        }
        clean(domain);
        random_.take_back(drawn_.size() - std::exchange(used_, drawn_.size()));
    }

    // Any so many of the valid units.
    void make_stale(DomainId domain, uint64_t units) {
        while (units > 0) {
            if (used_ == drawn_.size()) draw_ahead();
            const auto [id, address] = drawn_[used_++];
            if (!pool_.valid_units()[address]) continue;
            log_.invalidate(domain, id, address);
            --units;
        }
    }

    // Several at once, so that their memory accesses overlap.
    void draw_ahead() {
        Random random = random_;
        for (auto& [id, address] : drawn_) {
            const uint64_t bits = random.next();
            id = taking_part_[(bits >> 32) * taking_part_.size() >> 32];
            address = pool_.first_address(id) + ((bits & none) * pool_.units_per_segment >> 32);
            pool_.valid_units().prefetch(address);
        }
        random_ = random;
        used_ = 0;
    }

    // So small a share of the data is overwritten at once that the order within a stretch does not matter.
    uint64_t longest_stretch(DomainId domain) const { return pool_.domain(domain).valid / 256; }

    // All of a device's superblocks are one domain, whose valid bits are too many for the processor's cache.
    bool goes_in_stretches(DomainId domain) const {
        const uint64_t row = uint64_t{pool_.blocks_per_segment} * geometry_.units_per_program;
        return pool_.blocks_per_segment > 1 && log_.cleans_by_counts() &&
               longest_stretch(domain) >= 4 * std::max<uint64_t>(row, pool_.segments_per_domain);
    }

    // Closed segments only count their stale units. Which those are is drawn at the end, for the few segments
    // that last until then.
    [[gnu::noinline]] void overwrite_in_stretches(DomainId domain, uint64_t programs) {
        Frontier& at = log_.frontier(0, domain);
        const uint64_t longest = longest_stretch(domain), total = programs * geometry_.units_per_program;
        uint64_t written = at.programs_opened * geometry_.units_per_program;
        for (uint64_t stretches = 0; written < total; ++stretches) {
            clean(domain);
            uint64_t units = 0;
            do {
                units += log_.append_anonymous_row(at);
            } while (units < longest && written + units < total && !is_short(domain));
            count_stale(domain, units);
            written += units;
            if (stretches % 16 == 0) plan_.progress(overwriting_share * std::min(1.0, ratio(written, total)));
        }
        clean(domain);
        for (SegmentId id = 0; id < pool_.segments(); ++id) pool_.settle_stale(id, random_);
    }

    // A stretch outlasts many victims, which are chosen by the counts at its start. The last few stretches
    // then go a unit at a time, so that the next victims are as they should be.
    [[gnu::noinline]] void overwrite_coarsely(DomainId domain, uint64_t programs) {
        Frontier& at = log_.frontier(0, domain);
        const uint64_t in_program = geometry_.units_per_program, valid = pool_.domain(domain).valid;
        const uint64_t room = pool_.domain(domain).good_units - valid - left_out_[domain].units;
        // In programs. A stretch is a small part of the room that garbage collection can win.
        const uint64_t stale =
            cleaner_.capacity_beside_buffer(domain) -
            std::min(cleaner_.capacity_beside_buffer(domain), valid + left_out_[domain].units);
        const uint64_t stretch = std::min(std::max(valid / 64, room / 32), stale / 8) / in_program + 1;
        const uint64_t step = pool_.units_per_segment / 4 / in_program + 1;
        const uint64_t last = std::min(8 * stretch, 2 * valid / in_program + 1);
        uint64_t left = programs - std::min(programs, at.programs_opened);
        const bool pays = stretch * in_program >= pool_.segments_per_domain || valid < room;
        while (pays && left > last) {
            const uint64_t length = std::min(stretch, left - last);
            for (uint64_t written = 0; written < length; written += step) {
                clean(domain);
                log_.append_anonymous(at, std::min(step, length - written) * in_program, Cause::Host);
            }
            draw_staying(domain, length * in_program);
            for (uint32_t index = 0; index < staying_.size(); ++index)
                leave_valid(pool_.segment_at(domain, index), staying_[index]);
            left -= length;
        }
        for (uint32_t index = 0; index < pool_.segments_per_domain; ++index)
            pool_.settle_stale(pool_.segment_at(domain, index), random_);
        plan_.progress(overwriting_share * (domain + 1) / pool_.domains);
        overwrite(domain, at.programs_opened + left);
    }

    uint32_t valid_in(SegmentId id) const { return pool_[id].used - pool_[id].lost; }

    // Which units those are is settled later.
    void leave_valid(SegmentId id, uint32_t units) {
        const uint32_t stale = valid_in(id) - units;
        if (stale == 0) return;
        pool_[id].state == Segment::State::Closed ? log_.count_stale(id, stale)
                                                  : pool_.count_stale(id, stale);
    }

    // What each segment keeps if any so many of the valid units go. Each one's are cut into parcels of one
    // size, so that few draws miss. Gives its stream of draws, to go on with.
    Random draw_staying(DomainId domain, uint64_t units) {
        const auto size =
            static_cast<uint32_t>(pool_.domain(domain).valid / (4 * pool_.segments_per_domain) + 1);
        parcels_.clear();
        staying_.resize(pool_.segments_per_domain);
        for (uint32_t index = 0; index < staying_.size(); ++index) {
            staying_[index] = valid_in(pool_.segment_at(domain, index));
            for (uint32_t first = 0; first < staying_[index]; first += size)
                parcels_.emplace_back(index, first);
        }
        Random random(random_.next(), RandomUse::Ageing);
        for (const uint64_t parcels = parcels_.size(); units > 0;) {
            const uint64_t bits = random.next();
            const auto [index, first] = parcels_[(bits >> 32) * parcels >> 32];
            const uint32_t hit = first + ((bits & none) * size >> 32) < staying_[index] ? 1 : 0;
            staying_[index] -= hit;
            units -= hit;
        }
        return random;
    }

    // In the one domain of superblocks.
    void count_stale(DomainId domain, uint64_t units) {
        Random random = draw_staying(domain, units);
        for (SegmentId id = 0; id < pool_.segments(); ++id) {
            if (pool_[id].state == Segment::State::Closed) leave_valid(id, staying_[id]);
            // An open one's older units have had longer to go stale, so its own are chosen now.
            while (valid_in(id) > staying_[id]) {
                const Address address = pool_.first_address(id) + random.below(pool_.units_per_segment);
                if (pool_.valid_units()[address]) log_.invalidate(domain, id, address);
            }
        }
    }

    // Until the coldest zone that is written at all has had two turns, within bounds, and then the room's.
    static uint64_t writes_to_settle(const Skew& skew, const Domain& state) {
        constexpr double fewest_passes = 8, most_passes = 32;
        const auto valid = static_cast<double>(state.valid);
        double writes = fewest_passes * valid;
        for (const Skew::Zone& zone : skew.zones) {
            if (zone.writes > 0) writes = std::max(writes, 2 * static_cast<double>(zone.units) / zone.writes);
        }
        return nearest(std::min(writes, most_passes * valid)) + 4 * (state.good_units - state.valid);
    }

    // Whether garbage collection of superblocks would begin a victim now.
    bool is_due() const {
        return cleaner_.is_paced() ? log_.lacks_segment(0) || cleaner_.room(0) <= cleaner_.level
                                   : is_short(0);
    }

    uint64_t write_until_due() {
        const double whole = pool_.data_units_per_segment;
        const double spare = (cleaner_.room(0) - cleaner_.level) * whole / pool_.units_per_segment;
        const double wanted = cleaner_.is_paced() ? std::clamp(spare, 0.0, whole) : whole / 4;
        const uint64_t units =
            (nearest(wanted) / geometry_.units_per_program + 1) * geometry_.units_per_program;
        const uint64_t replaced = census_->overwrite(units);
        follow_census();
        log_.append_anonymous(log_.frontier(0, 0), std::max(units, replaced), Cause::Host);
        census_->put_down();
        follow_census();
        return units;
    }

    void follow_census() {
        for (SegmentId id = 0; id < pool_.segments(); ++id) leave_valid(id, census_->held_by(id));
    }

    // Whole victims are quicker, so pacing's are taken when it would have ended them, and not begun them.
    bool is_short(DomainId domain) const {
        if (!cleaner_.is_paced()) return cleaner_.is_short(domain, cleaner_.threshold);
        return log_.lacks_segment(domain) || cleaner_.room(domain) + last_gain_ <= cleaner_.level;
    }

    void clean(DomainId domain) {
        while (is_short(domain)) {
            const SegmentId victim = log_.pick_victim(domain);
            if (victim == none) return;
            clean_away(victim);
        }
    }

    void clean_away(SegmentId victim) {
        last_gain_ = pool_.units_per_segment - pool_[victim].used;
        log_.begin_cleaning(victim);
        const uint32_t valid = valid_in(victim);
        if (census_) census_->pick_up(victim);
        pool_.invalidate_all(victim);
        pool_.erase(victim, {Cause::Cleaning});
        log_.append_anonymous(log_.frontier_for_copies(victim), valid, Cause::Cleaning);
        if (census_) census_->put_down();
    }

    Log& log_;
    SegmentPool& pool_;
    const Cleaner& cleaner_;
    const Geometry& geometry_;
    const AgeingPlan& plan_;
    Random random_;
    std::vector<LeftOut> left_out_;       // by domain
    bool is_large_;                       // for its data, so that a unit at a time would take too long
    std::vector<SegmentId> taking_part_;  // of the domain that is being overwritten
    std::array<std::pair<SegmentId, Address>, 32> drawn_{};
    size_t used_ = drawn_.size();
    std::vector<std::pair<uint32_t, uint32_t>>
        parcels_;                    // each starts at this one of a segment's valid units
    std::vector<uint32_t> staying_;  // by a segment's index
    uint32_t last_gain_ = 0;
    std::unique_ptr<ZoneCensus> census_;
};

}  // namespace

uint64_t Cohort::units() const {
    uint64_t total = 0;
    for (const Spread& spread : spreads) total += spread.count;
    return total;
}

std::vector<uint64_t> shares_by_capacity(uint64_t units, const std::vector<DomainId>& domains,
                                         const Cleaner& cleaner) {
    uint64_t capacity = 0;
    for (const DomainId domain : domains) capacity += cleaner.capacity(domain);
    std::vector<uint64_t> shares;
    for (const DomainId domain : domains) {
        units -=
            shares.emplace_back(Wide{units} * cleaner.capacity(domain) / std::max<uint64_t>(1, capacity));
        capacity -= cleaner.capacity(domain);
    }
    return shares;
}

void synthesise_aged_state(Log& log, const Cleaner& cleaner, PageTable& table, const Geometry& geometry,
                           const std::vector<Cohort>& cohorts, const AgeingPlan& plan) {
    uint64_t total = 0;
    for (const Cohort& cohort : cohorts) total += cohort.units();
    Ageing ageing(log, cleaner, geometry, plan, total);
    for (const Cohort& cohort : cohorts) ageing.fill(cohort);
    plan.skew != nullptr ? ageing.overwrite_by_zones(*plan.skew) : ageing.overwrite_all();
    ageing.take_back();

    if (cohorts.size() == 1 && cohorts[0].is_one_run_from_start() && !plan.spread_out && total > 0) {
        table.set_dealt(ageing.deal(cohorts[0]));
        return;
    }
    table.expect_dense();
    uint64_t dealt = 0;
    for (const Cohort& cohort : cohorts) {
        if (cohort.units() > 0) ageing.deal_into(table, cohort, dealt, total);
    }
}

}  // namespace kilnsim
