#pragma once

#include <optional>
#include <set>

#include "host/log_layer/aged_blocks.h"
#include "sim/sparse_table.h"

namespace kilnsim {

// The host layer's L2P table, and the label that it writes beside each block: its address, its place in the
// order of writes, and whether its data was lost. The tables hold only what has changed since
// preconditioning.
class BlockMap {
public:
    explicit BlockMap(const LogPlan& plan);

    uint64_t place_of(Unit block) const {
        const uint64_t entry = places_[block];
        return entry == as_aged ? aged.place_of(block) : entry == unmapped ? nowhere : entry - first_place;
    }
    bool is_mapped(Unit block) const {
        return places_[block] == as_aged ? block < aged.blocks() : places_[block] != unmapped;
    }
    Unit label_at(uint64_t place) const {
        const uint64_t entry = owners_[place];
        return entry == as_aged ? aged.owner_of(place) : entry - 1;
    }
    // Whether the block that a place is labelled with still lies there.
    bool lies_at(Unit block, uint64_t place) const {
        return places_[block] == (owners_[place] == as_aged ? as_aged : place + first_place);
    }
    bool is_lost(uint64_t place) const { return !lost_.empty() && lost_.contains(place); }
    uint64_t valid_in(ZoneId zone) const { return valid_[zone]; }
    uint64_t valid() const;
    void prefetch(Unit block) const { places_.prefetch(block); }

    void move(Unit block, uint64_t from, uint64_t to, bool is_lost);  // `from` may be `nowhere`
    void unmap(Unit block);
    void take_aged_state();
    // From the labels alone, of the places that the device has data for. Discards are forgotten.
    void rebuild(const std::function<bool(uint64_t)>& has_data);

    void audit() const;
    void serialize(Archive& archive);
    void serialize_labels(Archive& archive);

    AgedBlocks aged;

private:
    static constexpr uint64_t as_aged = 0, unmapped = 1, first_place = 2;

    std::vector<uint64_t> count_valid() const;

    const LogPlan& plan_;
    SparseTable places_, owners_;
    std::optional<SparseTable> sequences_;  // where the power may be cut
    uint64_t sequence_ = 0;
    std::set<uint64_t> lost_;
    std::vector<uint64_t> valid_;
};

}  // namespace kilnsim
