#include "traces/zones.h"

#include <numeric>

namespace kilnsim::traces {
namespace {

bool names_zone(Op op) { return op >= Op::Append && op <= Op::Reset; }

// The zones that an operation resets, or the one that it is for.
auto zones_of(auto& by_key, const ZoneSurvey::Key& key, Op op) {
    const bool is_all = op == Op::ResetAll;
    return std::ranges::subrange(
        by_key.lower_bound({key.first, is_all ? 0 : key.second}),
        by_key.upper_bound({key.first, is_all ? std::numeric_limits<int64_t>::max() : key.second}));
}

}  // namespace

void ZoneSigns::take(const Requests& requests) {
    constexpr size_t few = 16;
    for (const TracedRequest& row : requests.rows) {
        const bool writes = row.op == Op::Write || row.op == Op::Append;
        changes += writes || row.op == Op::Discard ? 1 : 0;
        if (writes) streams.insert(row.stream);
        if (row.op < Op::Append) continue;
        ++operations;
        if (is_on_zone(row.op) && row.op != Op::ResetAll && row.size > 0 && sizes.size() < few)
            sizes.insert(row.size);
        if (!names_zone(row.op)) continue;
        divisor = std::gcd(divisor, row.offset);
        if (starts.size() < few) starts.insert(row.offset);
    }
}

ZoneSurvey::Key ZoneSurvey::key_of(const Requests& requests, const TracedRequest& row) const {
    return {by_device_ ? (*requests.names)[row.device] : "", row.offset / zone_size * zone_size};
}

void ZoneSurvey::take(const Requests& requests) {
    for (const TracedRequest& row : requests.rows) {
        ++rows_;
        if (row.op == Op::Flush || row.op == Op::Discard || row.op == Op::Report) continue;
        const Key key = key_of(requests, row);
        if (row.op == Op::ResetAll) {
            for (auto& [other, zone] : zones_of(zones_, key, row.op)) end_life(zone);
            continue;
        }
        Zone& zone = zones_[key];
        const int64_t within = row.offset - key.second;
        zone.has_operations = zone.has_operations || names_zone(row.op);
        if (row.op == Op::Reset) end_life(zone);
        if (row.op == Op::Write || row.op == Op::Append) note_write(zone, row, within);
        if (row.op != Op::Read) continue;
        zone.reach = std::max(zone.reach, std::min(within + row.size, zone_size));
        // Until a write says where the pointer was, it was far enough for all that is read.
        if (!zone.was_reset && !zone.knows_first_pointer)
            zone.first_pointer =
                std::max(zone.first_pointer, std::min(within + row.size, zone_size) - zone.moved);
    }
}

void ZoneSurvey::note_write(Zone& zone, const TracedRequest& row, int64_t within) {
    if (!zone.was_reset) zone.is_written_first = true;
    if (row.op == Op::Write && !zone.was_reset && !std::exchange(zone.knows_first_pointer, true))
        zone.first_pointer = std::max<int64_t>(0, within - zone.moved);
    const int64_t origin = zone.was_reset ? 0 : zone.first_pointer;
    if (row.op == Op::Append && !zone.was_reset && zone.pointer_at_first_append < 0)
        zone.pointer_at_first_append = zone.moved;
    if (row.op == Op::Write && within != origin + zone.moved) {
        if (zone.strays++ == 0) zone.first_stray_line = row.line;
        zone.moved = within - origin;
    }
    zone.moved = std::min(zone.moved + row.size, 2 * zone_size);
    ++zone.writes;
    zone.fill = std::max(zone.fill, origin + zone.moved);
    zone.reach = std::max(zone.reach, zone.fill);
    if (zone.first_write < 0) zone.first_write = origin > 0 ? 0 : rows_;
    zone.last_write = rows_;
}

void ZoneSurvey::end_life(Zone& zone) {
    if (zone.first_write >= 0 && !zone.is_conventional())
        lives_.emplace_back(zone.first_write, zone.last_write);
    zone.first_write = -1;
    zone.moved = 0;
    zone.was_reset = true;
}

int64_t ZoneSurvey::most_active() const {
    std::vector<std::pair<int64_t, int>> changes;
    const auto add = [&](int64_t first, int64_t last) {
        changes.emplace_back(first, 1);
        changes.emplace_back(last + 1, -1);
    };
    for (const auto& [first, last] : lives_) add(first, last);
    for (const auto& [key, zone] : zones_) {
        if (zone.first_write >= 0 && !zone.is_conventional()) add(zone.first_write, zone.last_write);
    }
    std::ranges::sort(changes);
    int64_t active = 0, most = 0;
    for (const auto& [row, change] : changes) most = std::max(most, active += change);
    return most;
}

// A reset of all zones becomes one for each that the trace uses. Discards of other space are left out.
Requests ZoneSurvey::moved(const Requests& requests, const std::map<Key, int64_t>& bases, int64_t end) const {
    std::vector<TracedRequest> rows;
    rows.reserve(requests.rows.size());
    for (const TracedRequest& row : requests.rows) {
        if (row.op == Op::Flush) rows.push_back(row);
        if (row.op == Op::Flush || row.op == Op::Report) continue;
        for (const auto& [key, zone] : zones_of(zones_, key_of(requests, row), row.op)) {
            if (zone.is_conventional() ? row.op == Op::ResetAll : row.op == Op::Discard) continue;
            TracedRequest placed = row;
            const int64_t within = row.op == Op::ResetAll ? 0 : row.offset - key.second;
            if (row.op == Op::ResetAll) placed.op = Op::Reset;
            if (row.op == Op::Discard) placed.size = std::min(row.size, zone.reach - within);
            if (is_on_zone(row.op)) placed.size = 0;
            placed.size = std::min(placed.size, end);
            placed.offset = std::min(bases.at(key) + within, end - std::max<int64_t>(placed.size, 0));
            if (placed.size > 0 || is_on_zone(row.op)) rows.push_back(placed);
        }
    }
    return requests.with_rows(std::move(rows));
}

ZoneFlattening::ZoneFlattening(const ZoneSurvey* survey) : survey_(survey) {
    if (survey == nullptr) return;
    for (const auto& [key, zone] : survey->zones()) {
        if (!zone.is_conventional()) capacity_ = std::max(capacity_, std::min(zone.reach, survey->zone_size));
    }
}

Requests ZoneFlattening::apply(const Requests& requests) {
    std::vector<TracedRequest> rows;
    rows.reserve(requests.rows.size());
    for (TracedRequest row : requests.rows) {
        if (row.op < Op::Append && (row.op != Op::Write || survey_ == nullptr)) {
            rows.push_back(row);
            continue;
        }
        const ZoneSurvey::Key key = survey_ != nullptr
                                        ? survey_->key_of(requests, row)
                                        : ZoneSurvey::Key{(*requests.names)[row.device], row.offset};
        const size_t before = rows.size();
        if (row.op == Op::Write) {
            if (const auto known = pointers_.find(key); known != pointers_.end())
                known->second = row.offset + row.size - key.second;
            rows.push_back(row);
        } else if (row.op == Op::Append) {
            const auto [entry, is_new] = pointers_.try_emplace(key, 0);
            if (is_new && survey_ != nullptr) {
                const ZoneSurvey::Zone& zone = survey_->zones().at(key);
                if (zone.pointer_at_first_append >= 0)
                    entry->second = zone.first_pointer + zone.pointer_at_first_append;
            }
            row.op = Op::Write;
            row.offset = key.second + std::exchange(entry->second, entry->second + row.size);
            rows.push_back(row);
        } else if (row.op == Op::Reset || row.op == Op::ResetAll) {
            for (auto& [other, pointer] : zones_of(pointers_, key, row.op)) pointer = 0;
            if (survey_ != nullptr && capacity_ > 0) {
                for (const auto& [other, zone] : zones_of(survey_->zones(), key, row.op)) {
                    if (zone.is_conventional()) continue;
                    pointers_[other] = 0;
                    TracedRequest& discard = rows.emplace_back(row);
                    discard.op = Op::Discard;
                    discard.offset = other.second;
                    discard.size = capacity_;
                    ++discards;
                }
            }
        }
        left_out += rows.size() == before && row.op != Op::Report ? 1 : 0;
    }
    return requests.with_rows(std::move(rows));
}

}  // namespace kilnsim::traces
