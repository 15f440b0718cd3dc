#include "host/link.h"

namespace kilnsim {
namespace {

ParamSpec spec(std::string_view key, std::string_view fallback, std::string_view min, std::string_view max,
               std::string_view help) {
    return {.key = key,
            .fallback = fallback,
            .min = min,
            .max = max,
            .help = help,
            .only_with = {Link::key, "nvme"}};
}

const CountParam lanes{spec("nvme.lanes", "4", "1", "128", "The number of PCIe lanes.")};
const BandwidthParam lane_bandwidth{
    spec("nvme.lane_bandwidth", "984.6MB/s", "1kB/s", "",
         "The data rate of one PCIe lane, after line coding. The default is that of PCIe 3.")};
const SizeParam payload{spec("nvme.max_payload", "256B", "4B", "4KiB", "The most data in one PCIe packet.")};
const SizeParam overhead{
    spec("nvme.packet_overhead", "24B", "", "4KiB", "The size of a PCIe packet's header, framing and CRC.")};
const CountParam queue_count{spec("nvme.queues", "8", "1", "65535",
                                  "The number of NVMe submission queues, which are served in turn. Flow n "
                                  "uses queue n modulo this number.")};
const CountParam depth{spec("nvme.queue_depth", "1024", "1", "65536",
                            "The most commands from one queue that the device works on at once.")};
const CountParam total{spec("nvme.max_commands", "4096", "1", "1_000_000_000",
                            "The most commands from all queues together that the device works on at once.")};

struct Nvme : Link {
    explicit Nvme(const Config& config) {
        constexpr uint64_t doorbell = 4, read_request = 4, command_entry = 64, completion_entry = 16;
        const Framing packets(config[payload], config[overhead], config[lanes] * config[lane_bandwidth]);
        read_data = write_data = packets;
        // Each command rings two doorbells: one to submit it, and one to give back its completion entry.
        command = 2 * packets.time(doorbell) + packets.time(read_request) + packets.time(command_entry);
        data_request = packets.time(read_request);
        completion = packets.time(completion_entry);
        queues = config[queue_count];
        queue_depth = config[depth];
        device_depth = config[total];
    }
};

const Register<Link, Nvme> registered{"nvme", "NVMe over PCIe: several deep queues, full duplex."};

}  // namespace
}  // namespace kilnsim
