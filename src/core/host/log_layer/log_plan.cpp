#include "host/log_layer/log_plan.h"

#include "sim/conditions.h"
#include "sim/error.h"

namespace kilnsim {
namespace {

enum class HostLayer : uint8_t { Auto, None, Log };

const ChoiceParam<HostLayer> host_layer_kind{
    {.key = "zns.host_layer",
     .fallback = "auto",
     .help =
         "Whether a log-structured layer in the host, with its own garbage collection, shows the zones as an "
         "ordinary disk (log). With auto, it is there if the workload cannot keep the zones' rules.",
     .choices = "auto,none,log",
     .only_with = with_zones}};
const CountParam host_log_count{{.key = "zns.host_logs",
                                 .fallback = "1",
                                 .min = "1",
                                 .max = "256",
                                 .help = "The number of the host layer's logs for new data. Placement hints "
                                         "take them in turn. Unless it is given, a run "
                                         "has one for each hint of its workload.",
                                 .only_with = with_host_layer}};
const SizeParam host_copy_size{
    {.key = "zns.host_copy_size",
     .fallback = "256KiB",
     .min = "1B",
     .max = "1GiB",
     .help = "How much the host layer's garbage collection copies with each write. It is rounded to whole "
             "programs, and is a quarter of a zone at most.",
     .only_with = with_host_layer}};
const SizeParam host_copy_window{
    {.key = "zns.host_copy_window",
     .fallback = "0B",
     .max = "64GiB",
     .help = "How much data the host layer's garbage collection has in flight. 0B means four copies, or two "
             "programs for each plane if that is more.",
     .only_with = with_host_layer}};
const CountParam host_idle_zones{
    {.key = "zns.host_idle_zones",
     .fallback = "2",
     .max = "1_000_000_000",
     .help = "After the idle time-out, the host layer empties this many more zones, but at most a quarter of "
             "its over-provisioning.",
     .only_with = with_host_layer,
     .also_with = with_idle_work}};

}  // namespace

std::unique_ptr<LogPlan> LogPlan::make(const Config& config, const Layout& layout, const Geometry& geometry) {
    if (!layout.zones().exists() || config[host_layer_kind] != HostLayer::Log) return nullptr;
    return std::make_unique<LogPlan>(config, layout, geometry);
}

LogPlan::LogPlan(const Config& config, const Layout& layout, const Geometry& geometry)
    : block_size(geometry.unit_size),
      first_zone(layout.zones().conventional_zones),
      zones(layout.zones().zones - first_zone),
      logs(config[host_log_count]),
      for_mount(config.holds({"recovery.method", "none", true}) ? 1 : 0),
      zone_blocks(layout.zones().units_per_zone),
      page_blocks(geometry.units_per_page),
      program_blocks(geometry.units_per_program),
      conventional_blocks(layout.conventional_units()),
      by_zone(zone_blocks) {
    const uint64_t quarter = std::max<uint64_t>(1, zone_blocks / 4);
    copy_blocks = round_up(std::min(divide_up(config[host_copy_size], block_size), quarter), program_blocks);
    copy_window = config[host_copy_window] > 0
                      ? divide_up(config[host_copy_window], block_size)
                      : std::max(4 * copy_blocks, 2 * program_blocks * geometry.planes);
    slack = std::min(copy_window, quarter);

    // Room in one log is of no use to the others, and a victim's is not free until it has been reset.
    const uint64_t kept = (1 + logs + for_mount) * zone_blocks;
    level = kept + 2 * slack;
    const uint64_t most_needed = kept + 2 * quarter + 2 * zone_blocks;
    if (places() < most_needed + zone_blocks) {
        refuse("the host layer needs ", divide_up(most_needed, zone_blocks) + 1,
               " zones, and the device has ", zones, ": add blocks, or lower zns.zone_capacity or zns.dies");
    }
    // A device that is too small for the conventional capacity keeps that one's share of over-provisioning.
    const uint64_t most = places() - most_needed;
    blocks =
        conventional_blocks <= most
            ? conventional_blocks
            : std::max<uint64_t>(1, static_cast<uint64_t>(Wide{most} * conventional_blocks / geometry.units));
    if (config.applies(host_idle_zones)) {
        idle_zones = static_cast<uint32_t>(
            std::min<uint64_t>(config[host_idle_zones], (places() - level - blocks) / zone_blocks / 4));
    }
}

}  // namespace kilnsim
