#include "data/ledger.h"

namespace kilnsim {

Ledger::Ledger(uint64_t units, uint32_t unit_size, Bitmap written_before)
    : unit_size_(unit_size), written_before_(std::move(written_before)), contents_(units) {}

Content Ledger::content_of(Unit unit) const {
    if (contents_.has(unit)) return contents_[unit];
    return Content(written_before_[unit] ? version::initial(unit) : version::zeros);
}

// A content's last run has no end, so a range that reaches the unit's end has none either.
Extent Ledger::extent_of(uint64_t offset, uint32_t size) const {
    const auto begin = static_cast<uint32_t>(offset % unit_size_);
    return {begin, begin + size == unit_size_ ? none : begin + size};
}

Data Ledger::draft(uint64_t offset, uint32_t size) {
    return Data(Content(extent_of(offset, size), next_version_++));
}

void Ledger::record(uint64_t offset, const Data& data) {
    const Unit unit = offset / unit_size_;
    contents_.set(unit, data.content().over(content_of(unit)));
}

void Ledger::discard(uint64_t offset, uint64_t size) {
    const Content zeros(version::zeros);
    for (Unit unit = divide_up(offset, unit_size_); (unit + 1) * unit_size_ <= offset + size; ++unit) {
        written_before_.clear(unit);
        if (contents_.has(unit)) contents_.set(unit, zeros);
    }
}

Ledger::Check Ledger::expect(uint64_t offset, uint32_t size, Data returned) const {
    const Extent extent = extent_of(offset, size);
    return {offset, extent, content_of(offset / unit_size_).within(extent), std::move(returned)};
}

bool Ledger::passes(const Check& check) {
    if (check.returned.content().within(check.extent) == check.expected) return true;
    if (first_mismatch_ == nowhere) first_mismatch_ = check.offset;
    return false;
}

void Ledger::report(Report& report) const {
    report["verify.reads_checked"] = reads_checked_;
    report["verify.mismatches"] = mismatches_;
    if (mismatches_ > 0) report["verify.first_mismatch_offset"] = first_mismatch_;
}

}  // namespace kilnsim
