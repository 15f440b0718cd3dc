#pragma once

#include <vector>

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

    Ecc(const Config& config, uint32_t endurance);

    Outcome judge(const Block& block, Time now);
    uint32_t codewords(uint32_t bytes) const {
        return static_cast<uint32_t>(by_codeword_.quotient(bytes + codeword - 1));
    }

    const uint32_t codeword;
    const double slowest_decode;

private:
    double wear_rate(uint32_t erases);

    Divisor by_codeword_;
    double fastest_decode_, limit_, retry_gain_;
    uint32_t max_retries_;
    double endurance_, fresh_, worn_, exponent_, per_nanosecond_, per_read_;

    struct Memo {
        uint32_t erases = none;
        double rate = 0;
    };
    std::vector<Memo> wear_rates_ = std::vector<Memo>(256);
};

}  // namespace kilnsim
