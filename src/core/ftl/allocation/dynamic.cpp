#include "ftl/allocation/allocation.h"
#include "sim/error.h"

namespace kilnsim {
namespace {

class Dynamic : public Allocation {
public:
    explicit Dynamic(const Context& context)
        : flash_(context.flash), groups_(context.layout.groups()), cursors_(groups_.size()) {
        if (context.layout.groups_overlap()) {
            refuse(
                "ftl.partitions share some planes and not others, so one could take another's room: "
                "set ftl.allocation = \"static\"");
        }
        for (const Partition& partition : context.layout.partitions()) {
            std::map<DieId, std::vector<PlaneId>> planes_by_die;
            for (const PlaneId plane : partition.planes)
                planes_by_die[flash_.geometry.die_of(plane)].push_back(plane);
            groups_[partition.group].assign(planes_by_die.begin(), planes_by_die.end());
        }
    }

    bool fills_each_program() const override { return true; }

    DomainId choose(const Choice& choice) override {
        std::vector<Cursor>& of_group = cursors_[choice.partition.group];
        if (choice.slot >= of_group.size()) of_group.resize(choice.slot + 1);
        Cursor& cursor = of_group[choice.slot];
        if (cursor.plane != none && choice.log.frontier(choice.slot, cursor.plane).is_gathering_new_data()) {
            return cursor.plane;
        }
        const std::vector<Die>& dies = groups_[choice.partition.group];
        const bool has_rivals = has_rival_streams(choice, of_group);
        // Between other streams' programs, a row's would not otherwise meet in the die's queue.
        if (has_rivals && cursor.place != none && is_within_row(choice, dies[cursor.place].second)) {
            if (!flash_.has_credit(dies[cursor.place].first)) return none;
            cursor.plane = next_plane(choice, dies[cursor.place].second);
            if (cursor.plane != none) return cursor.plane;
        }
        uint32_t least_waiting = none;
        cursor.plane = none;
        for (uint32_t looked = 0, place = cursor.place; looked < dies.size() && least_waiting > 0; ++looked) {
            place = place + 1 == dies.size() ? 0 : place + 1;
            const auto& [die, planes] = dies[place];
            const uint32_t waiting =
                flash_.writes_waiting(die) +
                (has_rivals ? rows_gathering(choice, of_group, place) * static_cast<uint32_t>(planes.size())
                            : 0);
            if (waiting >= least_waiting || !flash_.has_credit(die)) continue;
            const PlaneId plane = next_plane(choice, planes);
            if (plane == none) continue;
            least_waiting = waiting;
            cursor = {place, plane};
        }
        return cursor.plane;
    }

    void serialize(Archive& archive) override {
        archive("cursors", fixed_size(cursors_));
        for (size_t group = 0; group < cursors_.size(); ++group) {
            const auto is_sound = [&](const Cursor& cursor) {
                return (cursor.place == none || cursor.place < groups_[group].size()) &&
                       (cursor.plane == none || cursor.plane < flash_.geometry.planes);
            };
            archive.check("a cursor", [&] { return std::ranges::all_of(cursors_[group], is_sound); });
        }
    }

private:
    using Die = std::pair<DieId, std::vector<PlaneId>>;

    struct Cursor {
        uint32_t place = none;  // of the die that was chosen last
        PlaneId plane = none;

        void serialize(Archive& archive) { archive("place", place, "plane", plane); }
    };

    static bool has_rival_streams(const Choice& choice, const std::vector<Cursor>& cursors) {
        const size_t streams = std::min(choice.log.plan.streams.size(), cursors.size());
        if (!choice.log.plan.interleaves || choice.slot >= streams) return false;
        return std::ranges::any_of(std::views::iota(size_t{0}, streams), [&](size_t slot) {
            return slot != choice.slot && cursors[slot].place != none;
        });
    }

    // A row is one program in each of a die's planes.
    static bool is_within_row(const Choice& choice, const std::vector<PlaneId>& planes) {
        return choice.log.frontier(choice.slot, planes.front()).programs_opened ==
               choice.log.frontier(choice.slot, planes.back()).programs_opened + 1;
    }

    // The die does not know of them yet. Uncounted, streams in step would all choose the same idle one.
    static uint32_t rows_gathering(const Choice& choice, const std::vector<Cursor>& cursors, uint32_t place) {
        uint32_t rows = 0;
        for (uint32_t slot = 0; slot < std::min<size_t>(cursors.size(), choice.log.slots); ++slot) {
            const Cursor& cursor = cursors[slot];
            const bool is_there = cursor.place == place && cursor.plane != none;
            rows += is_there && choice.log.frontier(slot, cursor.plane).is_gathering_new_data() ? 1 : 0;
        }
        return rows;
    }

    // A die's planes take turns, even if that means waiting for one to be cleaned: they then stay at the same
    // page, and their programs can run together. Only a plane that is full of valid data is passed over.
    PlaneId next_plane(const Choice& choice, const std::vector<PlaneId>& planes) const {
        const Frontier* next = nullptr;
        for (const PlaneId plane : planes) {
            const Frontier& at = choice.log.frontier(choice.slot, plane);
            if (next != nullptr && at.programs_opened >= next->programs_opened) continue;
            const uint64_t valid = choice.log.pool.domain(plane).valid;
            if (valid + choice.log.slots * flash_.geometry.units_per_program <=
                choice.cleaner.capacity(plane))
                next = &at;
        }
        if (next == nullptr || !choice.log.has_room_for_new_data(*next)) return none;
        return next->is_in_fixed_buffer || choice.cleaner.admits(next->domain) ? next->domain : none;
    }

    const Flash& flash_;
    std::vector<std::vector<Die>> groups_;
    std::vector<std::vector<Cursor>> cursors_;  // by group and slot
};

const Register<Allocation, Dynamic> registered{
    "dynamic", "Each program goes to the die with the fewest writes waiting."};

}  // namespace
}  // namespace kilnsim
