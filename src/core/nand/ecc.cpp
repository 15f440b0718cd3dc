#include "nand/ecc.h"

#include "sim/conditions.h"

namespace kilnsim {
namespace {

ParamSpec rate(std::string_view key, std::string_view help) {
    return {.key = key, .fallback = "0", .max = "0.5", .help = help};
}

const NumberParam fresh{rate("errors.fresh", "Raw bit error rate of new data in a new block.")};
const NumberParam worn{rate("errors.worn", "What wear has added to the rate at nand.endurance erases.")};
const NumberParam exponent{{.key = "errors.wear_exponent",
                            .fallback = "2",
                            .min = "0.1",
                            .max = "10",
                            .help = "The power of wear in the error rate."}};
const NumberParam per_year{rate("errors.per_year", "What a year of retention adds to the rate.")};
const NumberParam per_reads{
    rate("errors.per_100k_reads", "What 100,000 reads of its block add to the rate.")};

const NumberParam slc_factor{{.key = "slc_mode.error_factor",
                              .fallback = "0.01",
                              .max = "1",
                              .help = "Multiplies the raw bit error rate of a block in SLC mode.",
                              .only_with = with_slc_mode}};

const SizeParam codeword_size{{.key = "ecc.codeword",
                               .fallback = "512B",
                               .min = "1B",
                               .max = "1MiB",
                               .help = "User data in a codeword. A read moves and decodes whole codewords."}};
const TimeParam decode_time{{.key = "ecc.decode_time",
                             .fallback = "0ns",
                             .max = "1s",
                             .help = "Decoding a codeword without errors."}};
const TimeParam correction_time{
    {.key = "ecc.correction_time",
     .fallback = "0ns",
     .max = "1s",
     .help = "Further time for a codeword at ecc.limit; in proportion below it."}};
const NumberParam limit{{.key = "ecc.limit",
                         .fallback = "0.005",
                         .min = "1e-12",
                         .max = "0.5",
                         .help = "The highest raw bit error rate that the code corrects."}};
const NumberParam retry_gain{
    {.key = "ecc.retry_gain",
     .fallback = "0.5",
     .max = "1",
     .help = "Each retry, with shifted read voltages, multiplies the rate by this."}};
const CountParam max_retries{{.key = "ecc.max_retries",
                              .fallback = "8",
                              .max = "255",
                              .help = "Retries after which a read is counted as uncorrectable."}};

constexpr double nanoseconds_a_year = 365.25 * 86400e9;

}  // namespace

Ecc::Ecc(const Config& config, const Array& array)
    : codeword(static_cast<uint32_t>(config[codeword_size])),
      slowest_decode(static_cast<double>(config[decode_time] + config[correction_time])),
      by_codeword_(codeword),
      fastest_decode_(static_cast<double>(config[decode_time])),
      per_limit_(1 / config[limit]),
      retry_gain_(config[retry_gain]),
      max_retries_(config[max_retries]),
      endurance_(array.endurance()),
      life_step_(array.healing.life_step),
      fresh_(config[fresh]),
      worn_(config[worn]),
      exponent_(config[exponent]),
      per_nanosecond_(config[per_year] / nanoseconds_a_year),
      per_read_(config[per_reads] / 1e5),
      slc_factor_(config[slc_factor]) {}

// Heating undoes wear, but each life reaches the same rate sooner.
double Ecc::wear_rate(const Block& block) const {
    const double rated_life =
        block.heatings == 0 ? endurance_ : std::max(endurance_ - block.heatings * life_step_, life_step_);
    return fresh_ + worn_ * portable_pow(block.cycles / rated_life, exponent_);
}

}  // namespace kilnsim
