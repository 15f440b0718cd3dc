#include "host/log_layer/block_map.h"

#include <numeric>

namespace kilnsim {

BlockMap::BlockMap(const LogPlan& plan)
    : aged(plan),
      plan_(plan),
      places_(plan.blocks, plan.places() + 1),
      owners_(plan.places(), plan.blocks),
      valid_(plan.zones) {
    aged.fill_in_order(0);
    if (plan.for_mount > 0) sequences_.emplace(plan.places(), nowhere);
}

uint64_t BlockMap::valid() const { return std::reduce(valid_.begin(), valid_.end()); }

void BlockMap::move(Unit block, uint64_t from, uint64_t to, bool is_lost) {
    if (from != nowhere) --valid_[plan_.zone_of(from)];
    ++valid_[plan_.zone_of(to)];
    places_.set(block, to + first_place);
    owners_.set(to, block + 1);
    if (sequences_) sequences_->set(to, ++sequence_);
    if (is_lost) {
        lost_.insert(to);
    } else if (!lost_.empty()) {
        lost_.erase(to);
    }
}

void BlockMap::unmap(Unit block) {
    const uint64_t place = place_of(block);
    if (place == nowhere) return;
    --valid_[plan_.zone_of(place)];
    places_.set(block, unmapped);
}

void BlockMap::take_aged_state() {
    for (ZoneId zone = 0; zone < plan_.zones; ++zone) valid_[zone] = aged.valid_in(zone);
}

void BlockMap::rebuild(const std::function<bool(uint64_t)>& has_data) {
    if (!sequences_) throw ModelError("the host layer was mounted without its labels");
    const SparseTable& sequences = *sequences_;
    for (uint64_t place = 0; place < plan_.places(); ++place) {
        const bool is_relabelled = owners_[place] != as_aged, is_there = has_data(place);
        if (is_relabelled || !is_there) {
            const Unit former = aged.owner_of(place);
            if (former != nowhere && places_[former] == as_aged) places_.set(former, unmapped);
        }
        if (!is_relabelled || !is_there) continue;
        const Unit block = label_at(place);
        const uint64_t rival = places_[block];
        if (rival < first_place || sequences[rival - first_place] < sequences[place])
            places_.set(block, place + first_place);
    }
    valid_ = count_valid();
}

std::vector<uint64_t> BlockMap::count_valid() const {
    std::vector<uint64_t> valid(plan_.zones);
    for (ZoneId zone = 0; zone < plan_.zones; ++zone) valid[zone] = aged.valid_in(zone);
    for (Unit block = 0; block < plan_.blocks; ++block) {
        const uint64_t entry = places_[block];
        if (entry == as_aged) continue;
        if (block < aged.blocks()) --valid[plan_.zone_of(aged.place_of(block))];
        if (entry == unmapped) continue;
        ensure(label_at(entry - first_place) == block, "the host layer maps a block to another's place");
        ++valid[plan_.zone_of(entry - first_place)];
    }
    return valid;
}

void BlockMap::audit() const {
    ensure(count_valid() == valid_, "the host layer's valid blocks are not as many as the mapped ones");
}

void BlockMap::serialize(Archive& archive) {
    serialize_labels(archive);
    archive("places", places_, "valid", fixed_size(valid_));
}

void BlockMap::serialize_labels(Archive& archive) {
    archive("aged", aged, "owners", owners_, "lost", lost_, "sequence", sequence_);
    if (sequences_) archive("sequences", *sequences_);
}

}  // namespace kilnsim
