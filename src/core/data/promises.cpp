#include "data/promises.h"

namespace kilnsim {
namespace {

uint64_t age_rank(Version of, Unit unit) {
    return of == version::initial(unit) ? version::first_written - 1 : of;
}

}  // namespace

void Promises::promise(Span span) {
    if (span.first <= flushed_) {
        flushed_ = std::max(flushed_, span.end);
        return;
    }
    for (uint64_t index = span.first; index < span.end; ++index) changes_[index].is_safe = true;
}

// A discard takes back every promise about its units.
void Promises::settle(const std::function<Content(Unit)>& at_start) {
    for (; settled_ < changes_.size(); ++settled_) {
        const Change& change = changes_[settled_];
        if (change.is_discard) {
            for (Unit unit = change.first; unit < change.end; ++unit) {
                if (floors_.has(unit)) floors_.set(unit, Content(version::zeros));
            }
        } else if (change.is_safe || settled_ < flushed_) {
            const Content floor = floors_.has(change.first) ? floors_[change.first] : at_start(change.first);
            floors_.set(change.first, Content(change.extent, change.version).over(floor));
        }
    }
    flushed_ = settled_;
}

bool Promises::was_written(Unit unit, Extent extent, Version found) const {
    if (found == version::zeros || found == version::initial(unit)) return true;
    const auto change = std::ranges::lower_bound(changes_, found, {}, &Change::version);
    return change != changes_.end() && !change->is_discard && change->version == found &&
           change->first == unit && extent.begin >= change->extent.begin && extent.end <= change->extent.end;
}

Promises::Verdict Promises::judge(Unit unit, const Content& found, const Content& at_start) {
    const Content floor = floors_.has(unit) ? floors_[unit] : at_start;
    if (found == floor) return {};
    Verdict verdict;
    found.compare(floor, [&](Extent extent, Version is, Version at_least) {
        verdict.is_foreign |= !was_written(unit, extent, is);
        verdict.breaks_promise |= age_rank(is, unit) < age_rank(at_least, unit);
    });
    floors_.set(unit, found);
    return verdict;
}

}  // namespace kilnsim
