#include <array>

#include "host/link.h"

namespace kilnsim {
namespace {

constexpr Condition with_emmc{Link::key, "emmc"};

const FrequencyParam bus_clock{{.key = "emmc.clock",
                                .fallback = "200MHz",
                                .min = "100kHz",
                                .max = "10GHz",
                                .help = "The frequency of the eMMC bus clock.",
                                .only_with = with_emmc}};
const ChoiceParam<size_t> bus_width{{.key = "emmc.bus_width",
                                     .fallback = "8",
                                     .help = "The number of data lines of the eMMC bus.",
                                     .choices = "1,4,8",
                                     .only_with = with_emmc}};
const SwitchParam double_rate{{.key = "emmc.double_data_rate",
                               .fallback = "false",
                               .help = "Whether data moves on both clock edges (HS400), or on one (HS200).",
                               .only_with = with_emmc}};
const CountParam emmc_depth{{.key = "emmc.queue_depth",
                             .fallback = "1",
                             .min = "1",
                             .max = "32",
                             .help = "The number of tasks in eMMC 5.1's command queue. With 1 the queue is "
                                     "off, and the device takes one command at a time.",
                             .only_with = with_emmc}};

struct Emmc : Link {
    explicit Emmc(const Config& config) {
        constexpr uint64_t block = 512;
        constexpr double block_clocks = 1 + 16 + 1 + 2;     // start bit, CRC, end bit, gap
        constexpr double status_clocks = 2 + 5;             // a written block's CRC status
        constexpr double command_clocks = 48 + 2 + 48 + 8;  // command, turn-round, response, gap
        const double clock = config[bus_clock];
        const double bytes_per_clock =
            std::array{1, 4, 8}.at(config[bus_width]) * (config[double_rate] ? 2 : 1) / 8.0;
        read_data = Framing(block, nearest(block_clocks * bytes_per_clock), clock * bytes_per_clock);
        write_data = Framing(block, nearest((block_clocks + status_clocks) * bytes_per_clock),
                             clock * bytes_per_clock);
        // CMD23 and the transfer's command; or CMD44 and CMD45, which queue a task.
        command = nearest(2 * command_clocks * 1e9 / clock);
        is_duplex = false;
        queue_depth = config[emmc_depth];
        const Time one_command = nearest(command_clocks * 1e9 / clock);  // CMD13, and CMD46 or CMD47
        if (queue_depth > 1) tasks = Tasks{.status = one_command, .execution = one_command};
    }
};

const Register<Link, Emmc> registered{"emmc", "eMMC: half duplex, with one command at a time or a queue."};

}  // namespace
}  // namespace kilnsim
