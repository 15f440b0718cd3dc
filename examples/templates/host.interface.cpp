// A host interface: what do commands and data cost on the wire, and how many commands fit?
// This one is a half-duplex serial link with one queue, like USB mass storage.

#include "host/link.h"

namespace kilnsim {
namespace {

constexpr Condition chosen{Link::key, "mine"};

const BandwidthParam bandwidth{{.key = "mine.bandwidth",
                                .fallback = "500MB/s",
                                .min = "1kB/s",
                                .help = "The data rate of the wire, after line coding.",
                                .only_with = chosen}};
const CountParam commands{{.key = "mine.commands",
                           .fallback = "16",
                           .min = "1",
                           .max = "65536",
                           .help = "Commands that the device takes at once.",
                           .only_with = chosen}};

// A link only states its times and limits. The controller does the queueing.
struct Serial : Link {
    explicit Serial(const Config& config) {
        constexpr uint64_t payload = 1024, overhead = 28;  // bytes of a frame
        const Framing frames(payload, overhead, config[bandwidth]);
        read_data = write_data = frames;
        command = frames.time(32);
        data_request = frames.time(4);  // the device asks for a write's data
        completion = frames.time(16);
        is_duplex = false;
        queue_depth = config[commands];
    }
};

const Register<Link, Serial> registered{"mine", "A half-duplex serial link."};

}  // namespace
}  // namespace kilnsim
