#include "host/link.h"

namespace kilnsim {
namespace {

ParamSpec spec(std::string_view key, std::string_view fallback, std::string_view max, std::string_view help) {
    return {.key = key,
            .fallback = fallback,
            .min = "1",
            .max = max,
            .help = help,
            .only_with = {Link::key, "ufs"}};
}

const CountParam gear{
    spec("ufs.gear", "4", "5", "M-PHY high-speed gear, rate B: 3 is UFS 2.1, 4 is 3.1, 5 is 4.0.")};
const CountParam lanes{spec("ufs.lanes", "2", "2", "Lanes in each direction.")};
const CountParam depth{spec("ufs.queue_depth", "32", "256", "Commands that the device works on at once.")};

struct Ufs : Link {
    explicit Ufs(const Config& config) {
        constexpr double gear_1_bits = 1457.6e6, bits_per_byte = 10;  // 8b/10b
        constexpr uint64_t frame_payload = 272, frame_overhead = 8, upiu = 32;
        const Framing frames(frame_payload, frame_overhead,
                             gear_1_bits * (1U << (config[gear] - 1)) * config[lanes] / bits_per_byte);
        read_data = write_data = frames;
        command = completion = data_request = frames.time(upiu);
        queue_depth = config[depth];
    }
};

const Register<Link, Ufs> registered{"ufs", "UFS over UniPro and M-PHY: one queue, full duplex."};

}  // namespace
}  // namespace kilnsim
