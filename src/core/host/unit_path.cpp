#include "host/unit_path.h"

#include "host/hpb.h"

namespace kilnsim {

OpRef UnitPath::read_unit(const Request& request, Unit unit, Extent extent, bool keep,
                          std::vector<Ledger::Check>& checks) {
    Source source = cache.read(unit, extent, request.tags, keep);
    if (ledger != nullptr)
        checks.push_back(
            ledger->expect(unit * geometry_.unit_size + extent.begin, extent.size(), std::move(source.data)));
    return source.ready;
}

bool UnitPath::try_flush(std::vector<Promises::Span>& promises) {
    if (!cache.try_flush()) return false;
    if (ledger != nullptr) promises.push_back({0, ledger->mark()});
    return true;
}

void UnitPath::discard(uint64_t offset, uint64_t size) {
    cache.discard(offset, size);
    if (ledger != nullptr) ledger->discard(offset, size);
    if (lost != nullptr) lost->discarded(offset, offset + size);
}

bool UnitPath::try_zone_operation(const Request& request, OpRef& done) {
    if (request.zone_error != ZoneError::None) return true;
    if (request.zone_action == ZoneAction::Reset) discard(request.offset, zones.zone_capacity);
    if (request.zone_action != ZoneAction::Finish || request.finds_zone_full) return true;
    done = zone_store->finish(zones.zone_at(request.offset), divide_up(request.size, geometry_.unit_size));
    return request.size == 0 || cache.try_flush();
}

bool UnitPath::settle(std::vector<Ledger::Check>& checks, std::vector<Promises::Span>& promises) {
    bool is_correct = true;
    for (const Ledger::Check& check : checks) is_correct &= ledger->passes(check);
    for (const Promises::Span span : promises) ledger->promise(span);
    checks.clear();
    promises.clear();
    return is_correct;
}

bool UnitPath::carry_out_at_once(Request& request) {
    if (request.zone_error != ZoneError::None) return false;
    if (hpb != nullptr) request.tags.brings_entry = hpb->send(request);
    const auto no_wait = Callback<OpRef>::to<&UnitPath::wait_for_nothing>(this);
    const uint64_t end = request.offset + request.size;
    bool is_done = !(request.preflush || request.operation == Operation::Flush) || try_flush(promises_);
    if (is_done && request.operation == Operation::Read) {
        read(request, request.offset, end, checks_, no_wait);
        cache.serve_accesses(false);
    } else if (is_done && request.operation == Operation::Write) {
        is_done = write(request, request.offset, end, promises_, no_wait) == end;
        cache.serve_accesses(true);
        if (is_done) end_write(request);
    } else if (is_done && request.operation == Operation::Discard) {
        discard(request.offset, request.size);
    } else if (is_done && request.operation == Operation::Zone) {
        OpRef done;
        is_done = try_zone_operation(request, done);
    }
    if (has_stranded(request.preflush ? Operation::Flush : request.operation)) {
        is_done = false;
        promises_.clear();
    }
    if (!is_done) {
        ensure(mapping.is_worn_out(), "a request is outstanding for ever: the FTL has no room for it");
        cache.close_programs();
    }
    if (request.operation == Operation::Read && fails_read(request.offset, end)) is_done = false;
    if (ledger == nullptr) return is_done;
    const bool is_correct = settle(checks_, promises_);
    if (is_done && request.operation == Operation::Read) ledger->count_read(is_correct);
    return is_done;
}

}  // namespace kilnsim
