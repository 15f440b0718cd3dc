// The decision module of ITEX (Park et al., 2014): a hidden Markov model predicts what the next request will
// suffer, and the time-out moves to meet that. docs/itex.md says how we read the paper.

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "idle/idle_policy.h"
#include "sim/error.h"

namespace kilnsim {
namespace {

constexpr Condition chosen{IdlePolicy::key, "itex"};

const TimeParam timeout_step{{.key = "itex.step",
                              .fallback = "1ms",
                              .min = "1ns",
                              .max = "1h",
                              .help = "How far ITEX moves the idle time-out at once (ΔT in the paper). The "
                                      "time-out also starts at this value, and goes no lower.",
                              .only_with = chosen,
                              .shapes_state = true}};
const NumberParam memory{{.key = "itex.memory",
                          .fallback = "0.9",
                          .min = "0.01",
                          .max = "0.9999",
                          .help = "The share of a hidden state's counts of transitions and symbols that is "
                                  "kept at each update. The lower it is, the sooner the time-out adapts.",
                          .only_with = chosen}};

enum State : uint8_t { Inc, Dec, Stay };
enum Symbol : uint8_t { Zero, PosP, PosE, PosC, NegC };
constexpr size_t states = 3;
constexpr std::array<std::string_view, 5> symbol_names{"zero", "pos_p", "pos_e", "pos_c", "neg_c"};

constexpr State after(State state, Symbol symbol) {
    const std::array<State, 5> by_symbol{Stay, Inc, Dec, state == Dec ? Inc : Dec, state};
    return by_symbol[symbol];
}

// A distribution that is learnt from counts which fade.
template <size_t Size>
class Learnt {
public:
    Learnt() { counts_.fill(1.0 / Size); }

    void count(size_t outcome, double kept) {
        // The floor keeps every outcome possible, so that the forward probabilities never all vanish.
        for (double& each : counts_) each = std::max(each * kept, 1e-9);
        counts_[outcome] += 1;
        scale_ = 1 / std::accumulate(counts_.begin(), counts_.end(), 0.0);
    }
    double operator[](size_t outcome) const { return counts_[outcome] * scale_; }
    void serialize(Archive& archive) { archive("counts", counts_, "scale", scale_); }

private:
    std::array<double, Size> counts_{};
    double scale_ = 1;
};

class Itex : public IdlePolicy {
public:
    explicit Itex(const Context& context)
        : step_(context.config[timeout_step]), memory_(context.config[memory]), timeout_(step_) {}

    Time timeout() const override { return timeout_; }

    void observe(Delays delays) override {
        const Symbol seen = symbol_of(delays);
        ++counters_.seen[seen];
        counters_.predicted_well += seen == predicted_ ? 1 : 0;

        const State before = std::exchange(state_, after(state_, seen));
        transitions_[before].count(state_, memory_);
        symbols_[state_].count(seen, memory_);
        step_forward(seen);

        predicted_ = likeliest_next_symbol();
        const State move = after(state_, predicted_);
        if (move == Inc) {
            timeout_ += step_;
            ++counters_.increases;
        } else if (move == Dec && timeout_ > step_) {
            timeout_ -= step_;
            ++counters_.decreases;
        }
    }

    void reset_statistics() override { counters_ = {}; }

    void report(Report& report) const override {
        const auto& [seen, predicted_well, increases, decreases] = counters_;
        for (size_t symbol = 0; symbol < seen.size(); ++symbol) {
            report[concat("schemes.itex.symbols_", symbol_names[symbol])] = seen[symbol];
        }
        report["schemes.itex.prediction_accuracy"] =
            ratio(predicted_well, std::reduce(seen.begin(), seen.end()));
        report["schemes.itex.timeout_increases"] = increases;
        report["schemes.itex.timeout_decreases"] = decreases;
        report["schemes.itex.actions"] = report["idle.jobs"];
    }

    void serialize(Archive& archive) override {
        archive("timeout", timeout_, "last_delay", last_delay_, "state", state_, "predicted", predicted_,
                "transitions", transitions_, "symbols", symbols_, "forward", forward_);
        archive.check("a state or a symbol", [this] { return state_ <= Stay && predicted_ <= NegC; });
    }

private:
    using ByState = std::array<double, states>;

    struct Counters {
        std::array<uint64_t, symbol_names.size()> seen{};
        uint64_t predicted_well = 0, increases = 0, decreases = 0;
    };

    Symbol symbol_of(Delays delays) {
        const Time delay = delays.service_penalty + delays.extra_phase;
        const Time before = std::exchange(last_delay_, delay);
        if (delays.service_penalty == 0) return delays.extra_phase == 0 ? Zero : PosE;
        if (delays.extra_phase == 0) return PosP;
        return delay >= before ? PosC : NegC;
    }

    ByState next_states() const {
        ByState next{};
        for (size_t from = 0; from < states; ++from) {
            for (size_t to = 0; to < states; ++to) next[to] += forward_[from] * transitions_[from][to];
        }
        return next;
    }

    // One step of the forward algorithm, scaled to sum to 1.
    void step_forward(Symbol seen) {
        forward_ = next_states();
        for (size_t state = 0; state < states; ++state) forward_[state] *= symbols_[state][seen];
        const double total = std::accumulate(forward_.begin(), forward_.end(), 0.0);
        for (double& each : forward_) each /= total;
    }

    Symbol likeliest_next_symbol() const {
        const ByState next = next_states();
        std::array<double, symbol_names.size()> chances{};
        for (size_t symbol = 0; symbol < chances.size(); ++symbol) {
            for (size_t state = 0; state < states; ++state)
                chances[symbol] += next[state] * symbols_[state][symbol];
        }
        return static_cast<Symbol>(std::ranges::max_element(chances) - chances.begin());
    }

    Time step_;
    double memory_;
    Time timeout_, last_delay_ = 0;
    State state_ = Stay;
    Symbol predicted_ = Zero;
    std::array<Learnt<states>, states> transitions_;           // A
    std::array<Learnt<symbol_names.size()>, states> symbols_;  // B
    ByState forward_{0, 0, 1};
    Counters counters_;
};

const Register<IdlePolicy, Itex> registered{
    "itex",
    "ITEX: background work starts after a time-out that a hidden Markov model adapts on every request."};

}  // namespace
}  // namespace kilnsim
