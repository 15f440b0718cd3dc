#include "nand/ecc.h"

namespace kilnsim {
namespace {

const PolicyParam<ErrorModel> error_model_kind{
    {.fallback = "formula",
     .help = "The error model, which gives a page's raw bit error rate (RBER) from its wear, retention age "
             "and read disturb."}};
const PolicyParam<RetryPolicy> retry_kind{
    {.fallback = "stepwise",
     .help = "The read retry policy, which chooses the read voltages of each attempt at a page."}};

const SizeParam codeword_size{
    {.key = "ecc.codeword",
     .fallback = "512B",
     .min = "1B",
     .max = "1MiB",
     .help = "The user data in one ECC codeword. A read moves and decodes whole codewords."}};
const TimeParam decode_time{{.key = "ecc.decode_time",
                             .fallback = "0ns",
                             .max = "1s",
                             .help = "The time to decode a codeword without errors."}};
const TimeParam correction_time{{.key = "ecc.correction_time",
                                 .fallback = "0ns",
                                 .max = "1s",
                                 .help = "The further time to decode a codeword whose RBER is at ecc.limit. "
                                         "Below that limit it falls in proportion."}};
const CountParam max_retries{{.key = "ecc.max_retries",
                              .fallback = "8",
                              .max = "255",
                              .help = "The most read retries of a page. After them the page goes to soft "
                                      "decoding, or else is uncorrectable."}};

constexpr Condition with_soft_decoding{"ecc.soft_limit", "0", true};

const NumberParam soft_rate{{.key = "ecc.soft_limit",
                             .fallback = "0",
                             .max = "0.5",
                             .help = "The highest RBER that soft decoding (as of LDPC) corrects, after all "
                                     "retries have failed. 0 means no soft decoding."}};
const CountParam soft_sensings{
    {.key = "ecc.soft_reads",
     .fallback = "6",
     .min = "1",
     .max = "255",
     .help = "The number of further times that a page is sensed and transferred for soft decoding.",
     .only_with = with_soft_decoding}};
const TimeParam soft_decode_time{{.key = "ecc.soft_decode_time",
                                  .fallback = "20us",
                                  .max = "1s",
                                  .help = "The time to soft-decode a codeword.",
                                  .only_with = with_soft_decoding}};

}  // namespace

Ecc::Ecc(const EraseModel::Context& context, const EraseModel& erase_model, const Events& events)
    : codeword(static_cast<uint32_t>(context.config[codeword_size])),
      slowest_decode(static_cast<double>(context.config[decode_time] + context.config[correction_time])),
      soft_limit(context.config[soft_rate]),
      array_(context.array),
      erase_model_(erase_model),
      events_(events),
      by_codeword_(codeword),
      fastest_decode_(static_cast<double>(context.config[decode_time])),
      max_retries_(context.config[max_retries]),
      soft_reads_(static_cast<uint8_t>(context.config[soft_sensings])),
      soft_decode_(static_cast<double>(context.config[soft_decode_time])),
      error_model_(error_model_kind.make(context.config,
                                         {context.config, context.geometry, context.seed, context.costs})),
      retry_policy_(retry_kind.make(context.config,
                                    {context.config, context.geometry, events, max_retries_, context.seed})),
      per_limit_(1 / error_model_->correctable_rate),
      is_flawless_(error_model_->is_flawless() && !retry_policy_->minds_flawless_reads()),
      tells_typical_step_(retry_policy_->minds_typical_step()) {
    if (soft_limit > 0 && soft_limit <= error_model_->correctable_rate) {
        refuse("ecc.soft_limit is ", soft_limit, ": make it more than ecc.limit (",
               error_model_->correctable_rate, "), or 0 for no soft decoding");
    }
    adopt(*error_model_);
    adopt(*retry_policy_);
}

double Ecc::checked(double rate) const {
    if (!(rate >= 0)) error_model_->breach("it gave an RBER that is negative, or not a number");
    return rate;
}

Ecc::Outcome Ecc::play_attempts(PageAddress page, bool is_written) {
    const Block& block = array_[page.block];
    const PageState state{.page = page,
                          .mode = array_.mode(page.block),
                          .cycles = block.cycles,
                          .wear = erase_model_.wear(page.block),
                          .age = is_written ? array_.age(page, events_.now()) : 0,
                          .reads = is_written ? block.reads : 0};
    Outcome outcome{.error_rate = checked(error_model_->error_rate(state))};
    const RetryPolicy::Read read{
        page, state.mode, block.erases,
        tells_typical_step_ ? checked(error_model_->typical_step(state, outcome.error_rate)) : 0};
    for (double least_load = unlimited;; ++outcome.retries) {
        const uint32_t step = retry_policy_->step_for(read, outcome.retries);
        if (step > max_retries_) retry_policy_->breach("`step_for` gave a step beyond `last_step`");
        const double load =
            per_limit_ * (step == 0 ? outcome.error_rate
                                    : checked(error_model_->shifted_rate(state, outcome.error_rate, step)));
        outcome.correctable = load <= 1;
        least_load = std::min(least_load, load);
        if (!outcome.correctable && outcome.retries < max_retries_) continue;
        if (outcome.correctable) retry_policy_->decoded(read, step);
        outcome.decode_time = fastest_decode_ + (slowest_decode - fastest_decode_) * std::min(load, 1.0);
        if (!outcome.correctable && soft_limit > 0) decode_softly(outcome, least_load / per_limit_);
        return outcome;
    }
}

// Around the best voltages that the retries have tried.
void Ecc::decode_softly(Outcome& outcome, double least_rate) const {
    outcome.soft_reads = soft_reads_;
    outcome.decode_time = soft_decode_;
    outcome.correctable = least_rate <= soft_limit;
}

}  // namespace kilnsim
