// Dispersed heating (Chen, 2016, chapter 2): hot data wears a few old blocks out at a time, so that heatings
// come one by one. docs/dheating.md says how we read the thesis.

#include <deque>
#include <set>

#include "heat_manager.h"
#include "hot_filter.h"
#include "sim/error.h"

namespace kilnsim {
namespace {

const CountParam counter_bits{
    {.key = "dheating.counter_bits",
     .fallback = "8",
     .min = "2",
     .max = "16",
     .help = "The bits of each logical block's update counter in DHeating's hot data filter.",
     .only_with = {WearLeveller::key, "dheating"},
     .shapes_state = true}};

class DHeating : public WearLeveller, public HotDataFilter, public HealingListener {
public:
    explicit DHeating(const Context& context)
        : pool_(context.pool),
          filter_(pool_.domains * pool_.segments_per_domain * pool_.blocks_per_segment,
                  context.config[counter_bits]),
          members_(size_t{pool_.domains} * pool_.segments_per_domain),
          domains_(pool_.domains),
          moves_(pool_.domains) {
        if (!context.config.holds(with_healing))
            refuse("dheating spreads heatings: set ", with_healing.key, " = true, or use --with dheating");
        index();
    }

    void add_free(SegmentId id) override { change(id, {pool_.cycles(id), members_[id].age, true}); }

    SegmentId take_free(DomainId domain, Temperature temperature) override {
        const auto& free = domains_[domain].free;
        const auto first_with_any = [&](std::initializer_list<Age> ages) {
            return *std::ranges::find_if(ages, [&](Age age) { return !free[age].empty(); });
        };
        const Age age = temperature == Temperature::Hot    ? first_with_any({Old, Young, New})
                        : temperature == Temperature::Cold ? first_with_any({Young, New, Old})
                                                           : first_with_any({New, Young, Old});
        const bool wears_out = temperature == Temperature::Hot && age != New;
        const SegmentId id = (wears_out ? *free[age].rbegin() : *free[age].begin()).second;
        change(id, {members_[id].cycles, wears_out ? Old : age, false});
        return id;
    }

    // A healed block rests under cold data, and the block that held that data takes its place.
    void healed(SegmentId id) override {
        ++counters_.heatings;
        const Age was = members_[id].age;
        change(id, {0, New, false});
        if (was != Young) replenish(pool_.domain_of(id));
        end_round_if_due();
    }

    void retired(SegmentId id) override {
        change(id, {0, Gone, false});
        end_round_if_due();
    }

    SegmentId nominate(DomainId domain) override {
        for (std::deque<SegmentId>& moves = moves_[domain]; !moves.empty();) {
            const SegmentId id = moves.front();
            moves.pop_front();
            if (members_[id].age == Old && pool_[id].is_at_rest()) return id;
        }
        return none;
    }

    bool is_hot(uint32_t logical_block) const override { return filter_.is_hot(logical_block); }

    void count_update(uint32_t logical_block, DomainId domain) override {
        if (!filter_.count(logical_block)) return;
        const HotFilter::Verdict verdict = filter_.judge();
        ++counters_.filter_runs;
        if (verdict.block == none) return;
        ++counters_.hot_found;
        counters_.last_found = verdict;
        promote_oldest_young(domain);
    }

    void reset_statistics() override { counters_ = {}; }

    void report(Report& report) const override {
        const auto put = [&](const char* name, const Figure& figure) {
            report[concat("schemes.dheating.", name)] = figure;
        };
        put("actions", counters_.hot_found + counters_.heatings);
        put("filter_runs", counters_.filter_runs);
        put("hot_blocks_found", counters_.hot_found);
        put("rounds", counters_.rounds);
        put("young_blocks", sizes_[Young] * pool_.blocks_per_segment);
        put("old_blocks", sizes_[Old] * pool_.blocks_per_segment);
        put("new_blocks", sizes_[New] * pool_.blocks_per_segment);
        put("stage", uint64_t{sizes_[Young] == 0 ? 4U : sizes_[New] > 0 ? 3U : sizes_[Old] > 0 ? 2U : 1U});
        if (counters_.hot_found == 0) return;
        put("last_hot_block", uint64_t{counters_.last_found.block});
        put("last_hot_updates", uint64_t{counters_.last_found.updates});
        put("last_hot_threshold", counters_.last_found.threshold);
    }

    void serialize(Archive& archive) override {
        archive("filter", filter_, "members", fixed_size(members_), "moves", fixed_size(moves_));
        for (SegmentId id = 0; id < members_.size(); ++id) {
            const Member& member = members_[id];
            archive.check("a segment", [&] {
                return member.age <= Gone && member.is_free == (pool_[id].state == Segment::State::Free) &&
                       !(member.is_free && member.age == Gone);
            });
        }
        for (const auto& moves : moves_)
            archive.check("a move", [&] { return all_below(moves, members_.size()); });
        if (archive.loading()) index();
    }

    // The pools and the hot set outlast a power cut, and the update counters do not. The mount frees the
    // blank segments, and brings back one that was retired too late.
    void serialize_lasting(Archive& archive) override {
        filter_.serialize_hot_set(archive);
        archive("members", fixed_size(members_), "moves", fixed_size(moves_));
        if (!archive.loading()) return;
        for (SegmentId id = 0; id < members_.size(); ++id) {
            members_[id].is_free = false;
            if (members_[id].age == Gone && pool_[id].state != Segment::State::Retired)
                members_[id] = {pool_.cycles(id), Old};
        }
        index();
    }

private:
    enum Age : uint8_t { Young, Old, New, Gone };

    struct Member {
        uint32_t cycles = 0;  // since its heating, when it was last freed
        Age age = Young;
        bool is_free = false;

        void serialize(Archive& archive) { archive("cycles", cycles, "age", age, "is_free", is_free); }
    };

    using ByWear = std::set<std::pair<uint32_t, SegmentId>>;  // the least worn first
    struct Pools {
        std::array<ByWear, 4> all, free;  // by Age
    };

    struct Counters {
        uint64_t filter_runs = 0, hot_found = 0, heatings = 0, rounds = 0;
        HotFilter::Verdict last_found;
    };

    void enter(SegmentId id) {
        const Member& member = members_[id];
        Pools& pools = domains_[pool_.domain_of(id)];
        pools.all[member.age].emplace(member.cycles, id);
        if (member.is_free) pools.free[member.age].emplace(member.cycles, id);
        ++sizes_[member.age];
    }

    void change(SegmentId id, Member to) {
        const Member was = std::exchange(members_[id], to);
        Pools& pools = domains_[pool_.domain_of(id)];
        pools.all[was.age].erase({was.cycles, id});
        if (was.is_free) pools.free[was.age].erase({was.cycles, id});
        --sizes_[was.age];
        enter(id);
    }

    void index() {
        domains_.assign(pool_.domains, {});
        sizes_ = {};
        for (SegmentId id = 0; id < members_.size(); ++id) enter(id);
    }

    bool promote_oldest_young(DomainId domain) {
        const ByWear& young = domains_[domain].all[Young];
        if (young.empty()) return false;
        const SegmentId id = young.rbegin()->second;
        change(id, {members_[id].cycles, Old, members_[id].is_free});
        if (!members_[id].is_free) moves_[domain].push_back(id);
        return true;
    }

    // Without young blocks, it is the old block that lags most: data that has turned cold must not hold up
    // the round.
    void replenish(DomainId domain) {
        const ByWear& old = domains_[domain].all[Old];
        if (!promote_oldest_young(domain) && !old.empty() && moves_[domain].empty())
            moves_[domain].push_back(old.begin()->second);
    }

    // Stage 5.
    void end_round_if_due() {
        if (sizes_[Young] + sizes_[Old] > 0 || sizes_[New] == 0) return;
        for (Member& member : members_) member.age = member.age == New ? Young : Gone;
        index();
        filter_.forget();
        ++counters_.rounds;
    }

    const SegmentPool& pool_;
    HotFilter filter_;
    std::vector<Member> members_;
    std::vector<Pools> domains_;
    std::vector<std::deque<SegmentId>> moves_;  // old blocks that hold cold data
    std::array<uint64_t, 4> sizes_{};           // by Age
    Counters counters_;
};

const Register<WearLeveller, DHeating> registered{
    "dheating", "DHeating: hot data wears out a few blocks at a time, so that their heatings are dispersed."};

}  // namespace
}  // namespace kilnsim
