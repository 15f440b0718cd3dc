#include "ftl/placement/clustering.h"

#include "sim/conditions.h"
#include "sim/error.h"

namespace kilnsim {
namespace {

const SizeParam ram_size{{.key = "ram.size",
                          .fallback = "0B",
                          .max = "1TiB",
                          .help = "The size of the battery-backed RAM, which serves as a region above the "
                                  "hottest one in flash. 0B means none.",
                          .only_with = with_ram_stream,
                          .shapes_state = true}};

}  // namespace

uint64_t ram_region_bytes(const Config& config) { return config[ram_size]; }

Clustering::Clustering(const Context& context, size_t regions, bool drifts_by_wear)
    : hottest(static_cast<StreamId>(regions - 1)),
      has_ram_(ram_region_bytes(context.config) > 0),
      drifts_by_wear_(drifts_by_wear) {}

Placement::Plan Clustering::plan() const {
    Plan plan;
    for (StreamId region = 0; region <= hottest; ++region) {
        const Temperature temperature = 2 * region > hottest ? Temperature::Hot
                                        : drifts_by_wear_    ? Temperature::Stable
                                                             : Temperature::Cold;
        plan.streams.push_back({.copies_go_to = std::max(region, 1U) - 1, .temperature = temperature});
    }
    return plan;
}

void Clustering::count_move(StreamId from, StreamId to) {
    if (to != ram) ++counters_.by_region[to];
    if (from == unwritten) {
        ++counters_.created;
    } else if (from == ram) {
        ++(to == ram ? counters_.within_ram : counters_.out_of_ram);
    } else if (to == ram) {
        ++counters_.into_ram;
    } else {
        ++(to == from ? counters_.stayed : to > from ? counters_.promoted : counters_.demoted);
    }
}

void Clustering::opened(const Opening& opening) {
    if (opening.before == unwritten || opening.before == opening.stream) return;
    (opening.stream < opening.before ? counters_.blocks_to_colder : counters_.blocks_to_hotter) +=
        opening.blocks;
}

void Clustering::reset_statistics() { counters_ = {}; }

void Clustering::report_as(std::string_view scheme, Report& report) const {
    const auto put = [&](const std::string& name, const Figure& figure) {
        report[concat("schemes.", scheme, '.', name)] = figure;
    };
    const auto cleaned = std::get<uint64_t>(report.at("cleaning.units_moved"));
    const uint64_t in_ram = has_ram_ ? std::get<uint64_t>(report.at("ram.unit_writes")) : 0;
    put("actions", counters_.promoted + counters_.demoted + cleaned + in_ram);
    put("new_units", counters_.created);
    put("updates_in_same_region", counters_.stayed);
    put("updates_to_hotter_region", counters_.promoted);
    put("updates_to_colder_region", counters_.demoted);
    put("updates_into_ram", counters_.into_ram);
    put("updates_within_ram", counters_.within_ram);
    put("written_back_from_ram", counters_.out_of_ram);
    put("copied_by_cleaning", cleaned);
    put("blocks_to_colder_region", counters_.blocks_to_colder);
    put("blocks_to_hotter_region", counters_.blocks_to_hotter);
    for (StreamId region = 0; region <= hottest; ++region)
        put(concat("writes_to_region_", region), counters_.by_region[region]);
}

}  // namespace kilnsim
