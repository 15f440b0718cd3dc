#include "nand/errors/error_model.h"
#include "sim/conditions.h"
#include "sim/random.h"

namespace kilnsim {
namespace {

constexpr Condition chosen{ErrorModel::key, "formula"};

ParamSpec added_rate(std::string_view key, std::string_view help) {
    return {.key = key, .fallback = "0", .max = "0.5", .help = help, .only_with = chosen};
}

const NumberParam worn{added_rate(
    "errors.worn", "The RBER that wear has added once a block has had the P/E cycles of nand.endurance.")};
const NumberParam exponent{{.key = "errors.wear_exponent",
                            .fallback = "2",
                            .min = "0.1",
                            .max = "10",
                            .help = "The exponent with which wear raises the RBER: errors.worn is multiplied "
                                    "by the spent share of the endurance to this power.",
                            .only_with = chosen}};
const NumberParam per_year{added_rate("errors.per_year", "The RBER that each year of retention adds.")};
const NumberParam per_reads{added_rate(
    "errors.per_100k_reads", "The RBER that read disturb adds for each 100,000 reads of the block.")};
const NumberParam slc_factor{{.key = "slc_mode.error_factor",
                              .fallback = "0.01",
                              .max = "1",
                              .help = "The factor by which SLC mode multiplies a block's RBER.",
                              .only_with = with_slc_mode,
                              .also_with = chosen}};

constexpr double nanoseconds_a_year = 365.25 * 86400e9;

class Formula : public ErrorModel {
public:
    explicit Formula(const Context& context)
        : ErrorModel(context),
          worn_(context.config[worn]),
          exponent_(context.config[exponent]),
          per_nanosecond_(context.config[per_year] / nanoseconds_a_year),
          per_read_(context.config[per_reads] / 1e5),
          slc_factor_(context.config[slc_factor]) {}

    double error_rate(const PageState& state) override {
        Memo& memo = wear_rates_[state.cycles % wear_rates_.size()];
        if (memo.wear != state.wear)
            memo = {state.wear, fresh_rate + worn_ * portable_pow(state.wear, exponent_)};
        const double native = memo.rate + per_nanosecond_ * state.age + per_read_ * state.reads;
        return state.mode == CellMode::Slc ? native * slc_factor_ : native;
    }

    bool is_flawless() const override { return fresh_rate + worn_ + per_nanosecond_ + per_read_ == 0; }

private:
    struct Memo {
        double wear = -1, rate = 0;
    };

    double worn_, exponent_, per_nanosecond_, per_read_, slc_factor_;
    std::array<Memo, 256> wear_rates_{};
};

const Register<ErrorModel, Formula> registered{
    "formula", "The RBER is a sum of terms for wear, retention and read disturb."};

}  // namespace
}  // namespace kilnsim
