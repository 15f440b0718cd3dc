#include "host/link.h"

namespace kilnsim {
namespace {

const BandwidthParam sata_bandwidth{
    {.key = "sata.bandwidth",
     .fallback = "600MB/s",
     .min = "1kB/s",
     .help = "The data rate of the SATA link, after line coding. The default is that of SATA 3.",
     .only_with = {Link::key, "sata"}}};
const CountParam sata_depth{
    {.key = "sata.queue_depth",
     .fallback = "32",
     .min = "1",
     .max = "65536",
     .help =
         "The most commands that the device works on at once (the NCQ depth). Real drives take at most 32.",
     .only_with = {Link::key, "sata"}}};

struct Sata : Link {
    explicit Sata(const Config& config) {
        constexpr uint64_t frame_payload = 8192;
        constexpr uint64_t frame_overhead = 32;  // delimiters, CRC and the handshake around a frame
        constexpr uint64_t register_frame = 20, dma_setup = 28, set_device_bits = 8;
        const Framing frames(frame_payload, frame_overhead, config[sata_bandwidth]);
        read_data = write_data = frames;
        command = 2 * frames.time(register_frame) + frames.time(dma_setup);
        completion = frames.time(set_device_bits);
        is_duplex = false;
        queue_depth = config[sata_depth];
    }
};

const Register<Link, Sata> registered{"sata", "SATA with native command queueing: one queue, half duplex."};

}  // namespace
}  // namespace kilnsim
