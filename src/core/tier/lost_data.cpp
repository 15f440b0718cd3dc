#include "tier/lost_data.h"

namespace kilnsim {
namespace {

const ChoiceParam<bool> uncorrectable_reads{
    {.key = "ecc.uncorrectable",
     .fallback = "count",
     .help = "What happens to an uncorrectable page, which neither retries nor parity can read. With count, "
             "it is only counted, and its data still arrives. With fail, its data is lost, and the host's "
             "reads of it fail until it is written again.",
     .choices = "count,fail"}};

}  // namespace

std::unique_ptr<LostData> LostData::make(const Config& config, const Layout& layout, Flash& flash,
                                         const Mapping& mapping, const Cache& cache) {
    return config[uncorrectable_reads] ? std::make_unique<LostData>(layout, flash, mapping, cache) : nullptr;
}

LostData::LostData(const Layout& layout, Flash& flash, const Mapping& mapping, const Cache& cache)
    : geometry_(flash.geometry), mapping_(mapping), cache_(cache), units_(layout.units()) {
    flash.on_page_lost.connect<&LostData::lose>(this);
}

void LostData::lose(PageAddress page) {
    const Address first = geometry_.address_of(page);
    for (Address address = first; address < first + geometry_.units_per_page; ++address) {
        const Unit unit = mapping_.owner_of(address);
        if (unit >= units_ || !mapping_.lies_at(unit, address)) continue;
        if (const uint64_t gone = ~cache_.newer_parts_of(unit); gone != 0) lost_[unit] |= gone;
    }
}

bool LostData::has_any(uint64_t begin, uint64_t end) const {
    const uint64_t size = geometry_.unit_size;
    for (auto each = lost_.lower_bound(begin / size);
         begin < end && each != lost_.end() && each->first * size < end; ++each) {
        const Extent extent = geometry_.extent_in(each->first, std::max(begin, each->first * size), end);
        if ((each->second & cache_.touched_by(extent)) != 0) return true;
    }
    return false;
}

void LostData::forget(uint64_t begin, uint64_t end) {
    const uint64_t size = geometry_.unit_size;
    for (auto each = lost_.lower_bound(begin / size); each != lost_.end() && each->first * size < end;) {
        each->second &=
            ~cache_.covered_by(geometry_.extent_in(each->first, std::max(begin, each->first * size), end));
        each = each->second == 0 ? lost_.erase(each) : std::next(each);
    }
}

// Only whole units are dropped.
void LostData::discarded(uint64_t begin, uint64_t end) {
    const uint64_t size = geometry_.unit_size;
    if (round_up(begin, size) < end) written(round_up(begin, size), end / size * size);
}

void LostData::report(Report& report) const {
    uint64_t parts = 0;
    for (const auto& [unit, gone] : lost_) parts += std::popcount(gone);
    report["errors.lost_bytes"] = parts * (geometry_.unit_size / 64);
}

void LostData::serialize(Archive& archive) {
    archive("units", lost_);
    archive.check("a lost unit", [this] { return lost_.empty() || lost_.rbegin()->first < units_; });
}

}  // namespace kilnsim
