#include "nand/errors/error_model.h"

namespace kilnsim {
namespace {

const NumberParam fresh{{.key = "errors.fresh",
                         .fallback = "0",
                         .max = "0.5",
                         .help = "The raw bit error rate (RBER) of new data in a new block."}};
const NumberParam limit{
    {.key = "ecc.limit",
     .fallback = "0.005",
     .min = "1e-12",
     .max = "0.5",
     .help = "The ECC's strength, as the highest raw bit error rate (RBER) that it corrects."}};
const NumberParam retry_gain{
    {.key = "ecc.retry_gain",
     .fallback = "0.5",
     .max = "1",
     .help = "The factor by which each read retry, with shifted read voltages, multiplies the RBER.",
     .only_with = {ErrorModel::key, "drift", true}}};

}  // namespace

ErrorModel::ErrorModel(const Context& context)
    : fresh_rate(context.config[fresh]),
      correctable_rate(context.config[limit]),
      retry_gain_(context.config[retry_gain]) {}

double ErrorModel::shifted_rate(const PageState& /*state*/, double rate, uint32_t step) {
    for (const double best = std::min(fresh_rate, correctable_rate); step > 0 && rate > best; --step)
        rate *= retry_gain_;
    for (; step > 0 && rate > 0; --step) rate = retry_gain_ > 2 * rate ? rate / retry_gain_ : 0.5;
    return rate;
}

double ErrorModel::typical_step(const PageState& /*state*/, double rate) {
    constexpr uint32_t longest_table = 255;
    uint32_t step = 0;
    for (; step < longest_table && rate > correctable_rate; ++step) rate *= retry_gain_;
    return step;
}

}  // namespace kilnsim
