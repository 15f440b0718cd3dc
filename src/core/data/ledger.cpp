#include "data/ledger.h"

#include "sim/error.h"

namespace kilnsim {

Ledger::Ledger(uint64_t units, uint32_t unit_size, Bitmap written_before, bool expects_power_cuts)
    : units_(units), unit_size_(unit_size), written_before_(std::move(written_before)), contents_(units) {
    if (expects_power_cuts) promises_.emplace(units);
}

Content Ledger::content_of(Unit unit) const {
    return contents_.has(unit) ? contents_[unit] : content_at_start(unit);
}

// A content's last run has no end, so a range that reaches the unit's end has none either.
Extent Ledger::extent_of(uint64_t offset, uint32_t size) const {
    const auto begin = static_cast<uint32_t>(offset % unit_size_);
    return {begin, begin + size == unit_size_ ? none : begin + size};
}

Data Ledger::draft(uint64_t offset, uint32_t size) {
    drafted_ = extent_of(offset, size);
    return Data(Content(drafted_, next_version_++));
}

void Ledger::record(uint64_t offset, const Data& data) {
    const Unit unit = offset / unit_size_;
    contents_.set(unit, data.content().over(content_of(unit)));
    if (promises_) promises_->wrote(unit, drafted_, next_version_ - 1);
}

void Ledger::discard(uint64_t offset, uint64_t size) {
    const Content zeros(version::zeros);
    if (promises_)
        promises_->discarded(divide_up(offset, unit_size_), (offset + size) / unit_size_, next_version_);
    for (Unit unit = divide_up(offset, unit_size_); (unit + 1) * unit_size_ <= offset + size; ++unit) {
        written_before_.clear(unit);
        if (contents_.has(unit)) contents_.set(unit, zeros);
    }
}

void Ledger::audit_mount(const std::function<Content(Unit)>& found_in, Report& report) {
    if (!promises_) throw ModelError("a mount was audited, though no promises were kept");
    Promises& promises = *promises_;
    promises.settle([this](Unit unit) { return content_at_start(unit); });
    uint64_t foreign = 0;
    uint64_t flushed_lost = 0;
    uint64_t unflushed_lost = 0;
    uint64_t discards_undone = 0;
    for (Unit unit = 0; unit < units_; ++unit) {
        const Content found = found_in(unit);
        const Promises::Verdict verdict = promises.judge(unit, found, content_at_start(unit));
        foreign += verdict.is_foreign ? 1 : 0;
        flushed_lost += verdict.breaks_promise ? 1 : 0;
        const Content newest = content_of(unit);
        if (found == newest) continue;
        if (!verdict.breaks_promise) ++(newest == Content(version::zeros) ? discards_undone : unflushed_lost);
        contents_.set(unit, found);
    }
    report["power_loss.units_checked"] = units_;
    report["power_loss.units_with_foreign_data"] = foreign;
    report["power_loss.flushed_units_lost"] = flushed_lost;
    report["power_loss.unflushed_units_lost"] = unflushed_lost;
    report["power_loss.discards_undone"] = discards_undone;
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
