#include "host/links/ufs.h"

#include <array>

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

const ChoiceParam<size_t> ufs_version{
    {.key = "ufs.version",
     .fallback = "3.1",
     .help = "The UFS version of the device and its host controller. From 4.0 on there are several queues, "
             "and ufs.gear is 5 unless it is given.",
     .choices = "3.1,4.0,4.1",
     .only_with = {Link::key, "ufs"}}};
const CountParam gear{spec("ufs.gear", "4", "6",
                           "The M-PHY high-speed gear, at rate B. Gear 3 is that of UFS 2.1, 4 of UFS 3.1, 5 "
                           "of UFS 4.0 and 6 of UFS 5.0.")};
const Implies gear_of_4_0{{"ufs.version", "4.0"}, {"ufs.gear", "5"}};
const Implies gear_of_4_1{{"ufs.version", "4.1"}, {"ufs.gear", "5"}};
const CountParam ufs_lanes{spec("ufs.lanes", "2", "2", "The number of lanes in each direction.")};
const CountParam ufs_depth{
    spec("ufs.queue_depth", "32", "256",
         "The most commands from all queues together that the device works on at once.")};
const CountParam ufs_queues{{.key = "ufs.queues",
                             .fallback = "8",
                             .min = "1",
                             .max = "32",
                             .help = "The number of multi-circular queues (MCQ), which are served in turn. "
                                     "Flow n uses queue n modulo this number. 1 means a single doorbell.",
                             .only_with = {"ufs.version", "3.1", true}}};

const Register<Link, UfsLink> registered{"ufs", "UFS over UniPro and M-PHY: full duplex."};

}  // namespace

double UfsLink::Mode::bytes_per_second() const {
    constexpr std::array gear_1_bits{9e6, 1248e6, 1457.6e6};  // by series; PWM's is the top of its range
    // Gear 6 drops 8b/10b for error correction. That is given the share which leaves two lanes with UFS 5.0's
    // published 10.8 GB/s.
    const double bits_per_byte = gear < 6 ? 10 : 8 / 0.9534;
    return gear_1_bits[static_cast<size_t>(series)] * (1U << (gear - 1)) * lanes / bits_per_byte;
}

UfsLink::UfsLink(const Config& config)
    : fastest{Series::B, config[gear], config[ufs_lanes]},
      version(std::array{0x310U, 0x400U, 0x410U}.at(config[ufs_version])) {
    set_modes(fastest, fastest);
    queue_depth = device_depth = config[ufs_depth];
    if (config.applies(ufs_queues)) queues = config[ufs_queues];
    has_driver_for_each_queue = true;
}

void UfsLink::set_modes(Mode to_device, Mode to_host) {
    constexpr uint64_t frame_payload = 272, frame_overhead = 8, upiu = 32;
    write_data = {frame_payload, frame_overhead, to_device.bytes_per_second()};
    read_data = {frame_payload, frame_overhead, to_host.bytes_per_second()};
    command = write_data.time(upiu);
    completion = data_request = read_data.time(upiu);
}

}  // namespace kilnsim
