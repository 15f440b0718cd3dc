#pragma once

#include "ftl/preconditioning.h"
#include "host/log_layer/log_plan.h"
#include "sim/archive.h"
#include "sim/random.h"

namespace kilnsim {

// Where preconditioning left the host layer's blocks. It is computed for each look-up, so that ageing takes
// no time and no memory. The cold blocks lie in order from the first place. The hot ones are dealt at random
// over the zones after those, each of which has as many as long uniform writes leave in one of its age.
class AgedBlocks {
public:
    explicit AgedBlocks(const LogPlan& plan) : plan_(plan), written_(plan.zones), valid_(plan.zones) {}

    void fill_in_order(uint64_t blocks) { lay_out(blocks, {0, 1}); }
    void age(uint64_t blocks, HotRuns runs, uint64_t seed);  // until the room is down to the plan's level
    std::vector<ZoneId> empty_more(uint32_t zones);          // the same with more room. Gives those zones

    uint64_t place_of(Unit block) const;  // these two may give `nowhere`
    Unit owner_of(uint64_t place) const;
    uint64_t blocks() const { return blocks_; }
    uint64_t written_in(ZoneId zone) const { return written_[zone]; }
    uint64_t valid_in(ZoneId zone) const { return valid_[zone]; }

    void serialize(Archive& archive);

private:
    void lay_out(uint64_t blocks, HotRuns runs);
    void share_out_hot_blocks();
    void index();
    uint64_t hot_blocks() const { return runs_.hot_among(blocks_); }
    ZoneId cold_zones() const {
        return static_cast<ZoneId>(divide_up(blocks_ - hot_blocks(), plan_.zone_blocks));
    }
    const Permutation& order_in(ZoneId zone) const {
        return written_[zone] == plan_.zone_blocks ? in_full_zone_ : in_last_zone_;
    }
    uint64_t turn_of(ZoneId zone) const { return scramble(seed_ + zone) % written_[zone]; }

    const LogPlan& plan_;
    uint64_t blocks_ = 0, seed_ = 0;
    HotRuns runs_;
    std::vector<uint64_t> written_, valid_;  // by zone

    ZoneId first_hot_zone_ = 0;
    std::vector<uint64_t> hot_before_, turns_;  // by zone
    Random random_{0};
    Permutation among_zones_{1, random_}, in_full_zone_{1, random_}, in_last_zone_{1, random_};
};

}  // namespace kilnsim
