#include "workload/zones/zoning.h"

#include "sim/error.h"
#include "workload/address_pattern.h"
#include "workload/synthetic.h"
#include "workload/synthetic_keys.h"
#include "workload/zones/zone_filler.h"

namespace kilnsim {
namespace {

const SwitchParam appends_to_zones{
    synthetic_key({.key = "append",
                   .fallback = "false",
                   .help = "Whether the flow's writes are zone appends, so that several such flows can fill "
                           "the same zones. A device without zones takes them as plain writes.",
                   .only_with = with_own_mix})};
const CountParam zones_at_once{
    synthetic_key({.key = "open_zones",
                   .fallback = "0",
                   .max = "1_000_000",
                   .help = "The flow writes at the write pointers of this many zones at a time, each in its "
                           "own part of the span. A pattern other than sequential chooses among the zones. "
                           "With 0, the flow writes where the pattern says.",
                   .only_with = with_own_mix})};

bool touches_sequential_zones(const ZoneLayout& layout, ByteRange range) {
    return range.offset < layout.start(layout.zones) &&
           range.offset + range.size > layout.start(layout.conventional_zones);
}

// For each flow, which others end before it begins.
std::vector<std::vector<bool>> earlier_flows(const std::vector<Flow>& flows) {
    std::vector<std::vector<bool>> earlier(flows.size());
    for (size_t index = 0; index < flows.size(); ++index) {
        for (const uint32_t before : flows[index].after) {
            if (before >= index) continue;  // the runner refuses that
            earlier[index].resize(index);
            earlier[index][before] = true;
            for (size_t each = 0; each < earlier[before].size(); ++each) {
                if (earlier[before][each]) earlier[index][each] = true;
            }
        }
    }
    return earlier;
}

std::string clash_among(const std::vector<Flow>& flows, const ZoneTable& zones) {
    const std::vector<std::vector<bool>> earlier = earlier_flows(flows);
    std::vector<size_t> fillers;
    for (size_t index = 0; index < flows.size(); ++index) {
        const Flow::Zoning& own = flows[index].zoning;
        if (own.lanes == 0) continue;
        std::set<std::pair<ZoneId, uint32_t>> side_by_side{{own.first, own.lanes}};
        for (const size_t other : fillers) {
            if (other < earlier[index].size() && earlier[index][other]) continue;
            const Flow::Zoning& others = flows[other].zoning;
            if (own.first < others.end && others.first < own.end && !own.shares_zones_with(others)) {
                return concat("flows ", other, " and ", index, " both write zone ",
                              std::max(own.first, others.first),
                              ": keep their offsets and spans apart, or give both append = true and the same "
                              "zones");
            }
            side_by_side.emplace(others.first, others.lanes);
        }
        uint64_t active = 0;
        for (const auto& [first, lanes] : side_by_side) active += lanes;
        if (active > zones.most_active) {
            return concat("the flows write ", active, " zones at a time, and zns.max_active is ",
                          zones.most_active, ": raise it");
        }
        fillers.push_back(index);
    }
    return {};
}

}  // namespace

Flow::Zoning zoning_in_any_order(const Device& device, ByteRange range, std::string obstacle) {
    const bool meets_rules =
        device.zones() != nullptr && touches_sequential_zones(device.zones()->layout, range);
    return {.obstacle = meets_rules ? std::move(obstacle) : ""};
}

Flow::Zoning zoning_of(const Config& config, const Device& device, ByteRange& range, bool writes,
                       bool discards) {
    if (device.zones() == nullptr) {
        const bool has_layer = device.layout().zones().exists();
        if (config[zones_at_once] > 0 || (has_layer && config[appends_to_zones])) {
            refuse(config[zones_at_once] > 0 ? "open_zones" : "append", " needs the device's zones: ",
                   has_layer ? "set zns.host_layer = \"none\"" : "add --with zns");
        }
        return {};
    }
    const ZoneLayout& layout = device.zones()->layout;
    const bool is_in_order = pattern_of(config) == Pattern::Sequential;
    Flow::Zoning zoning{.first = layout.zone_at(round_up(range.offset, layout.zone_capacity)),
                        .end = layout.zone_at(range.offset + range.size),
                        .lanes = std::max(is_in_order ? interleaved_parts(config) : 0, config[zones_at_once]),
                        .appends = config[appends_to_zones],
                        .draws_zones = !is_in_order};
    const std::string obstacle =
        discards            ? "it discards, and a zone is only reset as a whole"
        : !writes           ? ""
        : zoning.lanes == 0 ? "its pattern writes out of order: make it sequential, or give open_zones"
        : zoning.end < zoning.first + zoning.lanes
            ? concat("its offset and span must hold ", zoning.lanes == 1 ? "a" : concat(zoning.lanes),
                     " whole zone", zoning.lanes == 1 ? "" : "s", " of ",
                     size_text(static_cast<double>(layout.zone_capacity)), ": widen them")
            : "";
    if (!obstacle.empty() || !touches_sequential_zones(layout, range) || zoning.end <= zoning.first) {
        Flow::Zoning other = zoning_in_any_order(device, range, obstacle);
        other.needs_zones = zoning.appends || config[zones_at_once] > 0;
        return other;
    }
    if (writes || repeats_anothers_draws(config))
        range = {layout.start(zoning.first), layout.start(zoning.end) - layout.start(zoning.first)};
    zoning.needs_zones = zoning.appends || config[zones_at_once] > 0;
    return writes ? zoning : Flow::Zoning{.needs_zones = zoning.needs_zones};
}

std::string why_not_on_zones(const std::vector<Flow>& flows, const Device& device) {
    if (device.zones() == nullptr) return {};
    for (size_t index = 0; index < flows.size(); ++index) {
        if (const std::string& obstacle = flows[index].zoning.obstacle; !obstacle.empty())
            return concat("flow ", index, " cannot run straight on zones, since ", obstacle);
    }
    return clash_among(flows, *device.zones());
}

void connect_to_zones(std::vector<Flow>& flows, Device& device) {
    if (const std::string obstacle = why_not_on_zones(flows, device); !obstacle.empty()) refuse(obstacle);
    const auto in_use = std::make_shared<ZoneHost::ZonesInUse>();
    std::vector<std::pair<const Flow::Zoning*, std::shared_ptr<ZoneFiller::Lanes>>> shared;
    for (Flow& flow : flows) {
        if (flow.zoning.make_host) flow.zone_host = flow.zoning.make_host(device, in_use);
        if (flow.zoning.make_host || flow.zoning.lanes == 0) continue;
        const auto twin = std::ranges::find_if(
            shared, [&](const auto& other) { return flow.zoning.shares_zones_with(*other.first); });
        const auto lanes = twin != shared.end()
                               ? twin->second
                               : std::make_shared<ZoneFiller::Lanes>(ZoneFiller::lanes_for(flow.zoning));
        shared.emplace_back(&flow.zoning, lanes);
        flow.zone_host = std::make_shared<ZoneFiller>(device, in_use, flow.zoning, lanes);
    }
}

}  // namespace kilnsim
