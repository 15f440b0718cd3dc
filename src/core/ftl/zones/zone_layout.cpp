#include "ftl/zones/zone_layout.h"

#include <bit>
#include <cmath>

#include "sim/conditions.h"
#include "sim/error.h"

namespace kilnsim {
namespace {

ParamSpec zone_shape(ParamSpec spec) {
    spec.only_with = with_zones;
    spec.shapes_state = true;
    return spec;
}

const CountParam zone_dies{
    zone_shape({.key = "zns.dies",
                .fallback = "0",
                .max = "65536",
                .help = "The number of dies that a zone is striped over, on all their planes. Zones take "
                        "such groups of dies in turn. 0 means all dies."})};
const SizeParam least_zone_capacity{
    zone_shape({.key = "zns.zone_capacity",
                .fallback = "0B",
                .max = "1TiB",
                .help = "The data that a zone holds. It is rounded up to whole blocks in each of the zone's "
                        "planes, so 0B means one block of each."})};
const CountParam conventional_zone_count{
    zone_shape({.key = "zns.conventional_zones",
                .fallback = "0",
                .max = "1_000_000_000",
                .help = "The number of conventional zones, which come first and take writes in any order. "
                        "UFS has such zones, and NVMe does not."})};
const SizeParam conventional_unit_size{
    zone_shape({.key = "zns.conventional_unit",
                .fallback = "0B",
                .max = "1024TiB",
                .help = "The size of a conventional logical unit, or namespace, that follows the zoned one. "
                        "0B means none."})};
const NumberParam zone_spare{
    zone_shape({.key = "zns.spare",
                .fallback = "0",
                .max = "0.99",
                .help = "The share of the blocks that is kept to replace bad blocks. The zones take all "
                        "other blocks that the FTL does not need."})};

// Blocks of each plane that the page-mapped log beside the zones needs, even while it holds nothing.
double rows_kept_by_log(const Config& config, const Geometry& geometry, uint32_t programs_in_row,
                        uint32_t log_rows) {
    const Settings settings = config.resolved();
    const auto value = [&](const char* key, Dimension dimension = Dimension::Count) {
        return settings.contains(key) ? parse_quantity(settings.at(key), dimension) : Quantity{};
    };
    // A zone's blocks are taken while its data still lies in SLC mode, which also has an open block.
    const double open_blocks = 3 + value("dac.regions").value + (config.holds(with_slc_mode) ? 2 : 0);
    const double for_mount = config.holds({"recovery.method", "checkpoint"}) ? 4
                             : config.holds({"recovery.method", "scan"})     ? 1
                                                                             : 0;
    const double segment_share = config.holds({"ftl.allocation", "superblock"}) ? 1.0 / geometry.planes : 1;
    const double padding =
        segment_share *
        (log_rows * (geometry.units_per_program - 1.0) + (open_blocks + 2) * geometry.units_per_program) /
        geometry.units_per_block;
    const uint64_t row_bytes = uint64_t{programs_in_row} * geometry.units_per_program * geometry.unit_size;
    const uint64_t slc_bytes =
        value("slc_cache.size", Dimension::Portion).of(row_bytes * geometry.blocks_per_plane);
    return value("ftl.cleaning_threshold").value + value("ftl.idle_extra_blocks").value + open_blocks +
           for_mount + padding + std::ceil(geometry.bits_per_cell * ratio(slc_bytes, row_bytes)) +
           geometry.blocks_per_plane * value("nand.bad_blocks", Dimension::Number).value;
}

}  // namespace

ZoneLayout::ZoneLayout(const Config& config, const Geometry& geometry, Room room)
    : conventional_zones(config[conventional_zone_count]),
      dies_per_zone(config[zone_dies] == 0 ? geometry.dies : config[zone_dies]) {
    if (geometry.dies % dies_per_zone != 0)
        refuse("zns.dies is ", dies_per_zone, ": make it divide the device's ", geometry.dies, " dies");
    const uint32_t groups = geometry.dies / dies_per_zone;
    if (groups > 1 && config.holds({"ftl.allocation", "superblock or static"})) {
        refuse("zns.dies is ", dies_per_zone,
               ", and this ftl.allocation spreads all data over every die: set ftl.allocation = \"dynamic\"");
    }
    const uint64_t row = uint64_t{room.programs_in_row} * geometry.units_per_program;
    const uint64_t zone_rows =
        std::max<uint64_t>(1, divide_up(config[least_zone_capacity], row / groups * geometry.unit_size));
    units_per_zone = zone_rows * row / groups;
    by_zone_ = Divisor(units_per_zone);
    zone_capacity = units_per_zone * geometry.unit_size;
    zone_size = std::bit_ceil(zone_capacity);
    constexpr uint64_t largest_block = 4096;
    conventional_unit =
        round_up(config[conventional_unit_size], std::lcm<uint64_t>(largest_block, geometry.unit_size)) /
        geometry.unit_size;

    const double conventional_rows =
        ratio(conventional_unit + first_unit(conventional_zones), row) / (1 - room.spare);
    constexpr double rows_for_parking = 64;
    log_rows = static_cast<uint32_t>(
        std::min<double>(geometry.blocks_per_plane, conventional_rows + rows_for_parking));
    const double rows = geometry.blocks_per_plane * (1 - config[zone_spare]) - room.rows_for_slc_mode -
                        conventional_rows -
                        rows_kept_by_log(config, geometry, room.programs_in_row, log_rows);
    if (rows < static_cast<double>(zone_rows)) {
        refuse("the device is too small for a zone of ", size_text(static_cast<double>(zone_capacity)),
               ": add blocks, or lower ",
               conventional_rows > 0    ? "zns.conventional_unit or zns.conventional_zones"
               : zone_rows > 1          ? "zns.zone_capacity"
               : config[zone_spare] > 0 ? "zns.spare"
                                        : "ftl.cleaning_threshold");
    }
    zones = conventional_zones + static_cast<ZoneId>(static_cast<uint64_t>(rows) / zone_rows * groups);
}

}  // namespace kilnsim
