#include "workload/flow.h"

#include "device/device.h"
#include "sim/error.h"

namespace kilnsim {
namespace {

constexpr Scope flow = Scope::Flow;

const CountParam queue_depth{{.key = "queue_depth",
                              .fallback = "1",
                              .min = "1",
                              .max = "1_000_000",
                              .help = "The queue depth of a closed loop: this many requests are outstanding. "
                                      "On a trace, it replaces the recorded times.",
                              .scope = flow}};
const LongCountParam request_count{
    {.key = "requests",
     .fallback = "0",
     .help = "The flow ends after this many requests, not counting the warm-up. 0 means no limit.",
     .scope = flow}};
const LongCountParam transfer_count{
    {.key = "transfers",
     .fallback = "0",
     .help = "The flow ends after this many requests other than flushes. 0 means no limit.",
     .scope = flow}};
const SizeParam byte_count{
    {.key = "bytes",
     .fallback = "0B",
     .help = "The flow ends once it has read, written and discarded this much data. 0B means no limit.",
     .scope = flow}};
const SwitchParam final_flush{{.key = "final_flush",
                               .fallback = "false",
                               .help = "Whether a flush follows once the flow's last request has completed.",
                               .scope = flow}};
const ListParam<uint32_t, Dimension::Count> predecessors{
    {.key = "after",
     .max = "1_000_000",
     .help = "The earlier flows, numbered from 0, that must end before this one begins.",
     .scope = flow}};
const TimeParam ramp_time{{.key = "ramp",
                           .fallback = "0s",
                           .max = "3650d",
                           .help = "The ramp time: the flow runs this long before its limits apply, and "
                                   "before it and its app are measured.",
                           .scope = flow}};
const TimeParam thinks{{.key = "think_time",
                        .fallback = "0s",
                        .max = "3650d",
                        .help = "The think time: after think_every requests, a closed loop lets its queue "
                                "drain and then waits this long.",
                        .scope = flow}};
const LongCountParam thinks_every{
    {.key = "think_every",
     .fallback = "1",
     .min = "1",
     .help = "The number of reads, writes and discards between two think times.",
     .only_with = {"think_time", "0", true},
     .scope = flow}};
const CountParam refill_batch{
    {.key = "refill_batch",
     .fallback = "1",
     .min = "1",
     .max = "1_000_000",
     .help = "A closed loop whose queue is full waits for this many completions before it goes on.",
     .scope = flow}};
const ChoiceParam<Flow::Blocking> blocking_calls{
    {.key = "blocking",
     .fallback = "none",
     .help = "The requests during which a closed loop issues nothing else, as in a call of fsync.",
     .choices = "none,discards,discards-and-flushes",
     .scope = flow}};
const TimeParam lasts{{.key = "duration",
                       .fallback = "never",
                       .min = "1ns",
                       .help = "The flow ends after this long, not counting the warm-up.",
                       .scope = flow}};
const TimeParam delay{{.key = "delay",
                       .fallback = "0s",
                       .max = "3650d",
                       .help = "The time at which the flow begins.",
                       .scope = flow}};
const TimeParam period_length{
    {.key = "period",
     .fallback = "0s",
     .max = "3650d",
     .help = "The period of a closed loop's bursts: it makes period_requests requests, and then waits for "
             "the next period. With 0s, it never waits.",
     .scope = flow}};
const LongCountParam per_period{{.key = "period_requests",
                                 .fallback = "1",
                                 .min = "1",
                                 .help = "The number of requests in each period.",
                                 .only_with = {"period", "0", true},
                                 .scope = flow}};
const ChoiceParam<DataKind> kind{
    {.key = "kind",
     .fallback = "data",
     .help = "Whether the flow's requests are tagged as data, or as a file system's metadata or journal.",
     .choices = "data,metadata,journal",
     .scope = flow}};
const CountParam placement_hint{
    {.key = "stream",
     .fallback = "0",
     .max = "255",
     .help = "The placement hint (stream ID) of the flow's writes, which selects that handle under FDP. 0 "
             "means none. A device without streams ignores it.",
     .scope = flow}};
const ChoiceParam<uint8_t> priority{
    {.key = "priority",
     .fallback = "medium",
     .help = "The flow's priority in the host's queues (see host.arbitration) and at each die. Urgent goes "
             "first, and high, medium and low share the rest 4 : 2 : 1.",
     .choices = "low,medium,high,urgent",
     .scope = flow}};
const ChoiceParam<CacheUse> cache{
    {.key = "cache",
     .fallback = "default",
     .help = "What the device's data cache keeps for this flow. The flow's reads can always hit.",
     .choices = "default,off,writes,reads,writes-and-reads",
     .scope = flow}};
const CountParam partition{
    {.key = "partition",
     .fallback = "0",
     .max = "1_000_000",
     .help = "The number of the partition, of the device's ftl.partitions, that the flow's addresses lie in.",
     .scope = flow}};
const TextParam logical_unit{
    {.key = "logical_unit",
     .fallback = "0",
     .help = "The logical unit or namespace, counted from 0, that the flow's addresses lie in (see "
             "host.logical_units). With all, they run through every unit, side by side.",
     .scope = flow}};
const PortionParam offset{
    {.key = "offset",
     .fallback = "0B",
     .help =
         "Where the flow's addresses start in the logical unit or the partition, as a size or a share of it.",
     .scope = flow}};
const SizeParam offset_alignment{
    {.key = "offset_alignment",
     .fallback = "0B",
     .max = "1TiB",
     .help = "The offset is rounded up to a multiple of this. With 0B, it is not rounded.",
     .scope = flow}};
const PortionParam span{{.key = "span",
                         .fallback = "0B",
                         .help = "The size of the flow's address range (its working set), from the offset "
                                 "on. With 0B, it reaches to the end of the logical unit or the partition.",
                         .scope = flow}};

const CountParam first_zone{{.key = "first_zone",
                             .fallback = "0",
                             .max = "1_000_000_000",
                             .help = "The flow's offset on a zoned device, in zones.",
                             .scope = flow}};
const CountParam zone_span{{.key = "zones",
                            .fallback = "0",
                            .max = "1_000_000_000",
                            .help = "The flow's span on a zoned device, in zones.",
                            .scope = flow}};

// The offset and the span, where they are given in zones.
uint64_t bytes_of_zones(const Config& config, const Device& device, const CountParam& zones,
                        const PortionParam& bytes) {
    if (config[zones] == 0) return 0;
    if (config[bytes].value != 0)
        refuse(zones.spec.key, " and ", bytes.spec.key, " are both given: keep one");
    if (!device.layout().zones().exists()) refuse(zones.spec.key, " needs a zoned device: add --with zns");
    return config[zones] * device.layout().zones().zone_capacity;
}

uint64_t or_no_limit(uint64_t limit) { return limit == 0 ? nowhere : limit; }

// Where there are several of both, each logical unit is a partition.
ByteRange space_of_flow(const Config& config, const Device& device) {
    const std::vector<Partition>& partitions = device.layout().partitions();
    const LogicalUnits& units = device.logical_units();
    if (config[partition] >= partitions.size()) {
        refuse("partition = ", config[partition], ", but the device has ", partitions.size(),
               ", numbered from 0: add it to ftl.partitions");
    }
    const std::string_view named = config[logical_unit];
    if (named == "0" && partitions.size() > 1) {
        const Partition& chosen_partition = partitions[config[partition]];
        const uint64_t unit = device.geometry().unit_size;
        return {chosen_partition.first * unit, chosen_partition.units * unit};
    }
    if (config[partition] != 0) refuse("partition and logical_unit both choose the addresses: keep one");
    if (named == "all") return {0, device.capacity()};
    for (size_t number = 0; number < units.size(); ++number) {
        if (named == concat(number)) return {units[number].offset, units[number].size};
    }
    refuse("logical_unit = ", named, ", but the device has ", units.size(),
           ", numbered from 0: give one of them or \"all\", or add it to host.logical_units");
}

}  // namespace

Flow::Flow(const Config& config, uint32_t app, std::unique_ptr<RequestSource> requests_from, bool has_times)
    : source(std::move(requests_from)),
      is_open_loop(has_times && !config.is_given(queue_depth)),
      depth(config[queue_depth]),
      refill_depth(depth - std::min(depth, config[refill_batch])),
      requests(or_no_limit(config[request_count])),
      transfers(or_no_limit(config[transfer_count])),
      bytes(or_no_limit(config[byte_count])),
      start(config[delay]),
      duration(config[lasts]),
      period(config[period_length]),
      period_requests(config[per_period]),
      ramp(config[ramp_time]),
      think_time(config[thinks]),
      think_every(config[thinks_every]),
      after(config[predecessors]),
      ends_with_flush(config[final_flush]),
      blocking(config[blocking_calls]) {
    if (is_open_loop && (think_time > 0 || config[refill_batch] > 1 || blocking != Blocking::None))
        refuse("think_time, refill_batch and blocking pace a closed loop: remove them, or give queue_depth");
    if (period > 0 && is_open_loop)
        refuse(
            "period paces a closed loop: remove it, or give queue_depth in place of rate or the trace's "
            "times");
    prototype.cache = config[cache];
    prototype.tags = {.app = app,
                      .kind = config[kind],
                      .stream = static_cast<uint8_t>(config[placement_hint]),
                      .priority = static_cast<Priority>(config[priority] + 1)};
}

Writers writers_among(const std::vector<Flow>& flows) {
    Writers writers;
    for (const Flow& flow : flows) {
        if (flow.load.writes) writers.push_back(&flow);
    }
    return writers;
}

ByteRange range_of_flow(const Config& config, const Device& device) {
    const ByteRange space = space_of_flow(config, device);
    const uint64_t unit = device.geometry().unit_size, whole = space.size;
    const auto bytes = [&](const Quantity& portion) {
        return portion.is_share ? portion.of(whole) / unit * unit : portion.whole();
    };
    uint64_t first = bytes(config[offset]) + bytes_of_zones(config, device, first_zone, offset);
    uint64_t size = config[span].value == 0 ? whole - std::min(first, whole) : bytes(config[span]);
    if (config[zone_span] > 0) size = bytes_of_zones(config, device, zone_span, span);
    if (const uint64_t grid = config[offset_alignment]; grid > 0 && first < whole) {
        first = round_up(first, grid);
        if (config[span].is_share || config[span].value == 0)
            size = std::min(size, whole - std::min(first, whole));
    }
    if (size == 0 || first > whole || size > whole - first) {
        refuse("offset and span must give a range within the ", size_text(static_cast<double>(whole)),
               " that the host sees, and give ", size_text(static_cast<double>(size)), " from ",
               size_text(static_cast<double>(first)), ": change them, or use a larger device");
    }
    return {space.offset + first, size};
}

}  // namespace kilnsim
