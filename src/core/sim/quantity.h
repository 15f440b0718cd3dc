#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sim/types.h"

namespace kilnsim {

enum class Dimension : uint8_t {
    Count,
    Number,
    Size,
    Duration,
    Bandwidth,
    Frequency,
    Energy,
    Power,
    Portion
};

struct Quantity {
    long double value = 0;  // in bytes, nanoseconds, bytes a second, hertz, joules or watts
    bool is_share = false;  // a Portion that was given as a percentage

    uint64_t whole() const;  // infinity becomes `never`
    uint64_t of(uint64_t total) const;
};

// Reads text such as "25us". Throws an InputError that says which units there are.
Quantity parse_quantity(std::string_view text, Dimension dimension);
std::string_view name_of(Dimension dimension);
std::string size_text(double bytes);

std::string_view trimmed(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);

}  // namespace kilnsim
