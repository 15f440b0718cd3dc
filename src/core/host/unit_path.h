#pragma once

#include "data/ledger.h"
#include "ftl/mapping.h"
#include "ftl/zones/zone_store.h"
#include "host/request.h"
#include "tier/lost_data.h"
#include "tier/read_ahead.h"

namespace kilnsim {

class Hpb;

// Takes a request's bytes to the cache and the mapping below it, unit by unit, and keeps the ledger. It is
// the same timed and untimed; what has to be waited for is the caller's matter.
class UnitPath : Pinned {
public:
    UnitPath(Cache& above, Mapping& below, const Layout& layout, const Geometry& geometry)
        : cache(above),
          mapping(below),
          zones(layout.zones()),
          zone_store(below.find<ZoneStore>()),
          geometry_(geometry) {}

    // `wait` is given the operations. The checks hold once those have ended.
    void read(const Request& request, uint64_t cursor, uint64_t end, std::vector<Ledger::Check>& checks,
              Callback<OpRef> wait) {
        const bool keep = request.keeps_reads(cache.keeps_reads_by_default());
        for (Unit unit = geometry_.unit_of(cursor); cursor < end;) {
            const Extent extent = geometry_.extent_in(unit, cursor, end);
            Unit next = unit;
            if (!keep && ledger == nullptr) {
                const Unit last = extent.size() == geometry_.unit_size ? geometry_.unit_of(end) : unit + 1;
                next = cache.read_past({unit, last, extent.size(), request.tags, wait});
            }
            if (next == unit) wait(read_unit(request, next++, extent, keep, checks));
            cursor += (next - unit) * extent.size();
            unit = next;
        }
        if (read_ahead != nullptr && end == request.offset + request.size)
            read_ahead->note_read(request.offset, end, request.tags);
    }

    bool fails_read(uint64_t begin, uint64_t end) const {  // once they have been read
        return lost != nullptr && lost->fails_read(begin, end);
    }

    // Gives how far there was room. The promises hold once the operations that `wait` is given have ended.
    uint64_t write(const Request& request, uint64_t cursor, uint64_t end,
                   std::vector<Promises::Span>& promises, const auto& wait) {
        const bool through = goes_through(request);
        const uint64_t begin = cursor;
        const uint64_t mark = ledger != nullptr ? ledger->mark() : 0;
        for (Unit unit = geometry_.unit_of(cursor); cursor < end && !mapping.is_worn_out();) {
            const Extent extent = geometry_.extent_in(unit, cursor, end);
            if (!through && ledger == nullptr && extent.size() == geometry_.unit_size) {
                const uint64_t taken = cache.write_new(unit, geometry_.unit_of(end), request.tags) - unit;
                cursor += taken * geometry_.unit_size;
                unit += taken;
                if (taken > 0) continue;
            }
            const Data data = ledger != nullptr ? ledger->draft(cursor, extent.size()) : Data();
            if (through) {
                const std::optional<OpRef> program =
                    cache.try_write_through(unit, extent, data, request.tags);
                if (!program) break;
                if (!request.has_more) wait(*program);
            } else if (!cache.try_write(unit, extent, data, request.tags)) {
                break;
            }
            if (ledger != nullptr) ledger->record(cursor, data);
            cursor += extent.size();
            ++unit;
        }
        if (waits_for_flash(request) && ledger != nullptr) promises.push_back({mark, ledger->mark()});
        if (lost != nullptr) lost->written(begin, cursor);
        return cursor;
    }
    void end_write(const Request& request) {  // once all its bytes have been taken
        if (waits_for_flash(request)) cache.close_programs();
    }

    bool try_flush(std::vector<Promises::Span>& promises);
    void discard(uint64_t offset, uint64_t size);
    // False while the cache has data to hand down first. `done` is what to wait for.
    bool try_zone_operation(const Request& request, OpRef& done);
    // Whether such a request fails, since data that it may have waited for will never reach the flash.
    bool has_stranded(Operation operation) const {
        return zone_store != nullptr && (operation == Operation::Write || operation == Operation::Flush) &&
               zone_store->stranded_units() > 0;
    }
    // Clears both. False if a read has returned wrong data.
    [[gnu::noinline]] bool settle(std::vector<Ledger::Check>& checks, std::vector<Promises::Span>& promises);

    // A whole request, where flash takes no time. False if the device is too worn for it, or its data is
    // lost.
    [[gnu::flatten, gnu::noinline]] bool carry_out_at_once(Request& request);

    Cache& cache;
    Mapping& mapping;
    const ZoneLayout& zones;
    ZoneStore* const zone_store;  // null without zones
    Ledger* ledger = nullptr;
    LostData* lost = nullptr;
    ReadAhead* read_ahead = nullptr;
    Hpb* hpb = nullptr;

private:
    [[gnu::noinline]] OpRef read_unit(const Request& request, Unit unit, Extent extent, bool keep,
                                      std::vector<Ledger::Check>& checks);
    void wait_for_nothing(OpRef /*op*/) {}
    bool goes_through(const Request& request) const { return request.writes_through() || !cache.exists(); }
    bool waits_for_flash(const Request& request) const { return goes_through(request) && !request.has_more; }

    const Geometry& geometry_;
    std::vector<Ledger::Check> checks_;
    std::vector<Promises::Span> promises_;
};

}  // namespace kilnsim
