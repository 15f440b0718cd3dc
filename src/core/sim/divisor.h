#pragma once

#include <bit>

#include "sim/types.h"

namespace kilnsim {

__extension__ using Wide = unsigned __int128;

// Division by a number that is fixed for the run, without a divide instruction.
class Divisor {
public:
    explicit Divisor(uint64_t value = 1)
        : value_(value),
          reciprocal_(nowhere / value + 1),
          exact_below_(value == 1 ? 0 : nowhere / value),
          shift_(std::has_single_bit(value) ? std::countr_zero(value) : -1) {}

    uint64_t quotient(uint64_t number) const {
        if (shift_ >= 0) return number >> shift_;
        if (number < exact_below_) return static_cast<uint64_t>(Wide{number} * reciprocal_ >> 64);
        return number / value_;
    }
    uint64_t remainder(uint64_t number) const { return number - quotient(number) * value_; }

private:
    uint64_t value_, reciprocal_, exact_below_;
    int shift_;
};

}  // namespace kilnsim
