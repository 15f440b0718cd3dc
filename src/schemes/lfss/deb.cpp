// Dynamic data clustering with an extra buffer region (Li, 2004, section 4.1). Rules 5 and 6 are the RAM
// region's, and rule 7 is the base's. docs/lfss.md says how we read the thesis.

#include "ftl/placement/clustering.h"
#include "sim/error.h"

namespace kilnsim {
namespace {

constexpr Condition chosen{Placement::key, "deb"};

const TimeListParam stable_times{
    {.key = "lfss.stable_times",
     .fallback = "100s,200s,300s,400s",
     .max = "3650d",
     .help = "The shortest time between updates that suits each flash region, the hottest first.",
     .only_with = chosen,
     .shapes_state = true}};
const SwitchParam drift{{.key = "lfss.wear_drift",
                         .fallback = "true",
                         .help = "Whether the colder half of the regions takes the most worn free blocks.",
                         .only_with = chosen}};

class Deb : public Clustering {
public:
    explicit Deb(const Context& context)
        : Clustering(context, context.config[stable_times].size(), context.config[drift]),
          events_(context.events),
          shortest_(context.config[stable_times]),
          updates_(context.layout.units(), nowhere) {
        if (shortest_.size() < 2 || shortest_.size() > most_regions ||
            std::ranges::adjacent_find(shortest_, std::greater_equal{}) != shortest_.end()) {
            refuse("lfss.stable_times must have 2 to ", most_regions, " times, each longer than the last");
        }
        std::ranges::reverse(shortest_);
    }

    StreamId choose(const UnitWrite& write, StreamId from) override {
        if (from == unwritten) return ram_or_hottest();  // rule 1
        const Time stable = stable_time(write.unit);
        if (from == ram) return region_for(stable);  // rule 5
        if (stable < shortest_[from])
            return was_fast(write.unit) ? ram_or_hottest() : hotter_than(from);  // rule 3
        return from > 0 && stable > shortest_[from - 1] ? from - 1 : from;       // rules 4 and 2
    }

    void placed(const UnitWrite& write, StreamId from, StreamId to) override {
        count_move(from, to);
        if (from == ram && to != ram) return;  // a write-back is no update
        const bool is_fast =
            from != unwritten && stable_time(write.unit) < shortest_[std::min(from, hottest)];
        updates_.set(write.unit, (events_.now() + 1) << 1 | (is_fast ? 1 : 0));
    }

    void report(Report& report) const override { report_as("lfss", report); }
    void serialize(Archive& archive) override { archive("updates", updates_); }
    // The thesis has the update times in its checkpoint node, which is kept up to date in the EBR.
    void serialize_lasting(Archive& archive) override { serialize(archive); }

private:
    // What preconditioning wrote is older than any interval.
    Time stable_time(Unit unit) const {
        return updates_[unit] == 0 ? never : events_.now() + 1 - (updates_[unit] >> 1);
    }
    bool was_fast(Unit unit) const { return (updates_[unit] & 1) != 0; }
    StreamId region_for(Time stable) const {
        StreamId region = 0;
        while (region < hottest && stable < shortest_[region]) ++region;
        return region;
    }

    const Events& events_;
    std::vector<Time> shortest_;  // by region
    SparseTable updates_;         // each unit's last: its time, and whether it was fast
};

const Register<Placement, Deb> registered{
    "deb",
    "LFSS's rules, which sort data into regions by the time between its updates. New data, and data that is "
    "updated fast twice, goes to RAM."};

}  // namespace
}  // namespace kilnsim
