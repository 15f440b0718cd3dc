#include "ftl/skew.h"

#include <algorithm>

namespace kilnsim {
namespace {

bool normalise(std::vector<Skew::Zone>& zones) {
    double total = 0;
    for (const Skew::Zone& zone : zones) total += zone.writes;
    if (total <= 0) return false;
    for (Skew::Zone& zone : zones) zone.writes /= total;
    return true;
}

}  // namespace

uint64_t Skew::place_of(Unit unit) const {
    if (!scattering || !scattering->covers(unit)) return unit;
    const uint64_t index = (unit - scattering->first) / scattering->piece;
    return unit + (scattering->order.inverse(index) - index) * scattering->piece;
}

Unit Skew::unit_at(uint64_t place) const {
    if (!scattering || !scattering->covers(place)) return place;
    const uint64_t index = (place - scattering->first) / scattering->piece;
    return place + (scattering->order(index) - index) * scattering->piece;
}

bool Skew::is_like(const Skew& other) const {
    if (zones != other.zones || scattering.has_value() != other.scattering.has_value()) return false;
    if (!scattering) return true;
    // Two shuffles that were drawn apart differ nearly everywhere.
    constexpr uint64_t samples = 16;
    for (uint64_t index = 0; index < std::min(samples, scattering->pieces); ++index) {
        const uint64_t place = scattering->first + index * scattering->piece;
        if (unit_at(place) != other.unit_at(place)) return false;
    }
    return true;
}

std::optional<Skew> Skew::over(uint64_t units) const {
    if (scattering && scattering->end() > units) return std::nullopt;
    Skew cut{{}, scattering};
    for (const Zone& zone : zones) {
        const uint64_t kept = std::min(units, zone.units);
        if (kept > 0) cut.zones.push_back({kept, zone.writes * ratio(kept, zone.units)});
        units -= kept;
    }
    if (units > 0) cut.zones.push_back({units, 0});
    return normalise(cut.zones) ? std::optional(cut) : std::nullopt;
}

// Che's approximation: a unit leaves the cache once it has not been written for some time, the same for all.
Skew Skew::behind_cache(uint64_t units) const {
    const auto leaving = [](const Zone& zone, double time) {
        return portable_exp(-std::min(zone.writes * time / static_cast<double>(zone.units), 100.0));
    };
    const auto held = [&](double time) {
        double total = 0;
        for (const Zone& zone : zones) total += static_cast<double>(zone.units) * (1 - leaving(zone, time));
        return total;
    };
    constexpr double longest = 1e15;
    auto time = static_cast<double>(units);
    while (time < longest && held(time) < static_cast<double>(units)) time *= 1.05;
    if (time >= longest) return *this;  // it holds all that is written, which goes down only when flushed
    Skew passed = *this;
    for (Zone& zone : passed.zones) zone.writes *= leaving(zone, time);
    normalise(passed.zones);
    return passed;
}

}  // namespace kilnsim
