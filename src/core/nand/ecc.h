#pragma once

#include <array>

#include "nand/array.h"

namespace kilnsim {

// Turns a block's state into its expected raw bit error rate, and that into decoding time and read retries.
class Ecc {
public:
    struct Outcome {
        double error_rate = 0;
        double decode_time = 0;  // of one codeword, on the last attempt
        uint8_t retries = 0;
        bool correctable = true;
    };

    Ecc(const Config& config, const Array& array);

    Outcome judge(const Block& block, CellMode mode, Time now) {
        Memo& memo = wear_rates_[block.cycles % 256];
        if (memo.cycles != block.cycles || memo.heatings != block.heatings)
            memo = {block.cycles, block.heatings, wear_rate(block)};
        const auto age = static_cast<double>(static_cast<int64_t>(now) - block.programmed_at);
        Outcome outcome{.error_rate = memo.rate + per_nanosecond_ * age + per_read_ * block.reads};
        if (mode == CellMode::Slc) outcome.error_rate *= slc_factor_;
        double load = outcome.error_rate * per_limit_;
        for (; load > 1 && outcome.retries < max_retries_; ++outcome.retries) load *= retry_gain_;
        outcome.correctable = load <= 1;
        outcome.decode_time = fastest_decode_ + (slowest_decode - fastest_decode_) * std::min(load, 1.0);
        return outcome;
    }
    uint32_t codewords(uint32_t bytes) const {
        return static_cast<uint32_t>(by_codeword_.quotient(bytes + codeword - 1));
    }

    const uint32_t codeword;
    const double slowest_decode;

private:
    double wear_rate(const Block& block) const;

    Divisor by_codeword_;
    double fastest_decode_, per_limit_, retry_gain_;
    uint32_t max_retries_;
    double endurance_, life_step_, fresh_, worn_, exponent_, per_nanosecond_, per_read_, slc_factor_;

    struct Memo {
        uint32_t cycles = none, heatings = 0;
        double rate = 0;
    };
    std::array<Memo, 256> wear_rates_{};
};

}  // namespace kilnsim
