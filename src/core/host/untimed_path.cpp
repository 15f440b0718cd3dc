#include "host/untimed_path.h"

#include "sim/error.h"

namespace kilnsim {

bool UntimedPath::carry_out(const Request& request) {
    flash_.begin_batch();
    const bool flushes = request.preflush || request.operation == Operation::Flush;
    if ((flushes && !flush()) || (request.operation == Operation::Write && !write(request))) {
        ensure(mapping_.is_worn_out(), "a request is outstanding for ever: the FTL has no room for it");
        cache_.close_programs();
        return false;
    }
    if (request.operation == Operation::Read) read(request);
    if (request.operation == Operation::Discard) {
        cache_.discard(request.offset, request.size);
        if (ledger_ != nullptr) ledger_->discard(request.offset, request.size);
    }
    return true;
}

bool UntimedPath::flush() {
    if (!cache_.try_flush()) return false;
    if (ledger_ != nullptr) ledger_->promise({0, ledger_->mark()});
    return true;
}

void UntimedPath::read(const Request& request) {
    const uint64_t end = request.offset + request.size;
    const bool keep = request.keeps_reads(cache_.keeps_reads_by_default());
    bool is_correct = true;
    for (uint64_t cursor = request.offset, unit = flash_.geometry.unit_of(cursor); cursor < end; ++unit) {
        const Extent extent = flash_.geometry.extent_in(unit, cursor, end);
        const Source source = cache_.read(unit, extent, request.tags, keep);
        if (ledger_ != nullptr)
            is_correct &= ledger_->passes(ledger_->expect(cursor, extent.size(), source.data));
        cursor += extent.size();
    }
    cache_.serve_accesses(false);
    if (ledger_ != nullptr) ledger_->count_read(is_correct);
}

bool UntimedPath::write(const Request& request) {
    const uint64_t end = request.offset + request.size;
    const bool through = request.writes_through() || !cache_.exists();
    const uint64_t mark = ledger_ != nullptr ? ledger_->mark() : 0;
    for (uint64_t cursor = request.offset, unit = flash_.geometry.unit_of(cursor); cursor < end; ++unit) {
        const Extent extent = flash_.geometry.extent_in(unit, cursor, end);
        const Data data = ledger_ != nullptr ? ledger_->draft(cursor, extent.size()) : Data();
        const bool accepted =
            through ? cache_.try_write_through(unit, extent, data, request.tags).has_value()
                    : !mapping_.is_worn_out() && cache_.try_write(unit, extent, data, request.tags);
        if (!accepted) return false;
        if (ledger_ != nullptr) ledger_->record(cursor, data);
        cursor += extent.size();
    }
    cache_.serve_accesses(true);
    if (through && !request.has_more) {
        cache_.close_programs();
        if (ledger_ != nullptr) ledger_->promise({mark, ledger_->mark()});
    }
    return true;
}

}  // namespace kilnsim
