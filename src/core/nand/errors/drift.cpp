// The cells' threshold voltages drift away from the default read voltages, and read retry goes after them.
// Drift is measured in steps of the retry table. docs/ageing.md has the defaults' sources.

#include <bit>
#include <numbers>

#include "nand/errors/error_model.h"
#include "sim/random.h"

namespace kilnsim {
namespace {

constexpr Condition chosen{ErrorModel::key, "drift"};

ParamSpec of_drift(std::string_view key, std::string_view fallback, std::string_view max,
                   std::string_view help) {
    return {.key = key, .fallback = fallback, .max = max, .help = help, .only_with = chosen};
}

const NumberParam wear_steps{of_drift(
    "drift.wear", "10.2", "1000",
    "The drift of new data in a block that has reached nand.endurance, in steps of the read retry table.")};
const NumberParam retention_steps{of_drift("drift.retention", "3.83", "1000",
                                           "The drift from retention in unworn flash, in retry steps for "
                                           "each unit of ln(1 + age / drift.retention_time).")};
const TimeParam retention_time{
    {.key = "drift.retention_time",
     .fallback = "10d",
     .min = "1ms",
     .max = "36500d",
     .help = "The data's age, at 30 degrees Celsius, at which charge loss slows down.",
     .only_with = chosen}};
const NumberParam disturb_steps{of_drift(
    "drift.read_disturb", "4.5", "1_000_000",
    "The drift from read disturb in unworn flash, in retry steps for each 100,000 reads of the block.")};
const NumberParam worn_gain{
    of_drift("drift.wear_gain", "0.276", "1000",
             "The share by which retention and read disturb are stronger at nand.endurance.")};
const NumberParam missed_step_rate{
    of_drift("drift.rber_per_step", "1.41e-3", "0.5",
             "The RBER that is added for each step by which a read's voltages miss the drift.")};
const NumberParam residual_rate{of_drift("drift.residual_rber", "1.25e-4", "0.5",
                                         "The RBER that each step of drift leaves even at the best voltages, "
                                         "since the cells' states also widen.")};
const NumberParam block_spread{of_drift("drift.block_spread", "0.15", "3",
                                        "The share by which the worst block drifts more than the mean.")};
const NumberParam layer_spread{of_drift("drift.layer_spread", "0.2", "3",
                                        "The share by which the worst layer drifts more than the mean.")};
const NumberParam type_spread{
    of_drift("drift.page_type_spread", "0.03", "1",
             "The share by which the highest page type drifts more than the mean, and the lowest less.")};
const CountParam layer_count{
    {.key = "drift.layers",
     .fallback = "176",
     .min = "1",
     .max = "65536",
     .help = "The number of layers of the 3D flash, which share a block's word lines evenly.",
     .only_with = chosen}};

// By bits in a cell, against TLC. Fewer states lie further apart. QLC's would be 15 / 7, but it is rated for
// fewer cycles.
constexpr std::array<double, 4> drift_of_cell{1.0 / 7, 3.0 / 7, 1, 1.5};

// Most parts are a little better than the mean, and a few are much worse. The mean is 1.
double skewed_factor(double spread, double uniform) {
    return 1 + spread * (4 * uniform * uniform * uniform - 1) / 3;
}

// To within 2e-6, at a fraction of portable_log's cost.
class QuickLog {
public:
    QuickLog() {
        for (size_t index = 0; index < logs_.size(); ++index)
            logs_[index] = portable_log(1 + ratio(index, 256));
    }

    double operator()(double at_least_1) const {
        const auto bits = std::bit_cast<int64_t>(at_least_1);
        const int64_t index = bits >> 44 & 255;
        const double between = static_cast<double>(bits & ((int64_t{1} << 44) - 1)) * 0x1p-44;
        return static_cast<double>((bits >> 52) - 1023) * std::numbers::ln2 + logs_[index] +
               between * (logs_[index + 1] - logs_[index]);
    }

private:
    std::array<double, 257> logs_{};
};

class Drift : public ErrorModel {
public:
    explicit Drift(const Context& context)
        : ErrorModel(context),
          wear_(context.config[wear_steps]),
          retention_(context.config[retention_steps]),
          per_retention_time_(ratio(1, context.config[retention_time])),
          per_read_(context.config[disturb_steps] / 1e5),
          worn_gain_(context.config[worn_gain]),
          missed_step_rate_(context.config[missed_step_rate]),
          residual_rate_(context.config[residual_rate]),
          block_spread_(context.config[block_spread]),
          of_mode_{drift_of_cell[context.geometry.bits_per_cell - 1], drift_of_cell[0]} {
        Random random(context.seed, RandomUse::Variation);
        block_salt_ = random.next();
        std::vector<double> layers(context.config[layer_count]);
        for (double& layer : layers) layer = skewed_factor(context.config[layer_spread], random.uniform());

        const uint32_t bits = context.geometry.bits_per_cell;
        const uint32_t pages = context.geometry.pages_per_block;
        const auto of_word_line = [&](uint64_t line) {
            return layers[std::min<uint64_t>(line * bits * layers.size() / pages, layers.size() - 1)];
        };
        const double types = context.config[type_spread];
        for (uint32_t page = 0; page < pages; ++page) {
            const double height = bits == 1 ? 0 : ratio(2 * context.costs.type_of(page), bits - 1) - 1;
            of_page_.push_back(
                {of_word_line(context.costs.word_line_of(page)) * (1 + types * height), of_word_line(page)});
        }
    }

    double error_rate(const PageState& state) override {
        const auto mode = static_cast<size_t>(state.mode);
        const double leak = of_mode_[mode] * (1 + worn_gain_ * state.wear);
        typical_ = of_mode_[mode] * wear_ * state.wear +
                   leak * retention_ * log_(1 + std::max(0.0, state.age) * per_retention_time_);
        const double of_block = skewed_factor(block_spread_, uniform_of(block_salt_, state.page.block));
        drift_ = (typical_ + leak * per_read_ * state.reads) * of_block * of_page_[state.page.page][mode];
        return rate_at(0);
    }
    double shifted_rate(const PageState& /*state*/, double /*rate*/, uint32_t step) override {
        return rate_at(step);
    }
    double typical_step(const PageState& /*state*/, double /*rate*/) override { return typical_; }

private:
    double rate_at(uint32_t step) const {
        return std::min(0.5,
                        fresh_rate + residual_rate_ * drift_ + missed_step_rate_ * std::abs(drift_ - step));
    }

    double wear_, retention_, per_retention_time_, per_read_, worn_gain_;
    double missed_step_rate_, residual_rate_, block_spread_;
    std::array<double, 2> of_mode_;               // by CellMode
    std::vector<std::array<double, 2>> of_page_;  // by its number in a block, and by CellMode
    uint64_t block_salt_ = 0;
    QuickLog log_;
    double typical_ = 0, drift_ = 0;  // of the page that is being read
};

const Register<ErrorModel, Drift> registered{
    "drift",
    "Wear, retention and read disturb shift the cells' voltages, by an amount that differs by block, layer "
    "and page type. Fitted to published 3D TLC chips."};

// The code and the retry table that the defaults were fitted with.
const Implies drift_limit{{ErrorModel::key, "drift"}, {"ecc.limit", "0.0085"}};
const Implies drift_table{{ErrorModel::key, "drift"}, {"ecc.max_retries", "63"}};
const Implies drift_fresh{{ErrorModel::key, "drift"}, {"errors.fresh", "2e-4"}};

}  // namespace
}  // namespace kilnsim
