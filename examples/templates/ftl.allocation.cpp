// An allocation policy: which plane does a write go to?
// This one fills some programs on one plane and then goes on to the next, however busy that is.

#include "ftl/allocation/allocation.h"

namespace kilnsim {
namespace {

constexpr Condition chosen{Allocation::key, "mine"};

const CountParam run{{.key = "mine.run",
                      .fallback = "2",
                      .min = "1",
                      .max = "1_000_000",
                      .help = "Programs that go to one plane before the next has its turn.",
                      .only_with = chosen}};
const Counter skips{{.key = "schemes.mine.skips",
                     .help = "Turns that a plane missed for lack of room.",
                     .series = "mine_skips",
                     .only_with = chosen}};

class InTurn : public Allocation {
public:
    explicit InTurn(const Context& context)
        : flash_(context.flash), run_(context.config[run]), turns_(context.layout.groups()) {
        if (context.layout.groups_overlap())
            refuse("ftl.allocation = mine needs ftl.partitions that share all their planes or none");
    }

    // Asked for each mapping unit, and again while it waits. Here a domain is a plane.
    DomainId choose(const Choice& choice) override {
        const std::vector<PlaneId>& planes = choice.partition.planes;
        for (const PlaneId plane : planes) {
            if (choice.log.frontier(choice.slot, plane).is_gathering_new_data()) return plane;
        }
        for (uint64_t skipped = 0; skipped < planes.size(); ++skipped) {
            uint64_t& turn = turns_[choice.partition.group];
            const PlaneId plane = planes[(turn / run_ + skipped) % planes.size()];
            if (!has_room(choice, plane)) continue;
            turn += skipped * run_ + 1;
            skips_ += skipped;
            return plane;
        }
        return none;  // the write waits
    }

    // Both saves and loads.
    void serialize(Archive& archive) override { archive("turns", fixed_size(turns_)); }

private:
    // A plane that is given more valid data than its capacity would leave garbage collection no room.
    bool has_room(const Choice& choice, PlaneId plane) const {
        const Frontier& at = choice.log.frontier(choice.slot, plane);
        const uint64_t valid =
            choice.log.pool.domain(plane).valid + choice.log.slots * flash_.geometry.units_per_program;
        return valid <= choice.cleaner.capacity(plane) && choice.log.has_room_for_new_data(at) &&
               (at.is_in_fixed_buffer || choice.cleaner.admits(plane)) &&
               flash_.has_credit(flash_.geometry.die_of(plane));
    }

    const Flash& flash_;
    uint64_t run_;
    std::vector<uint64_t> turns_;  // for each group of planes
    uint64_t& skips_ = counter(skips);
};

const Register<Allocation, InTurn> registered{"mine", "The planes take turns."};

}  // namespace
}  // namespace kilnsim
