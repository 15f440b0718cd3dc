#pragma once

#include <map>
#include <string>
#include <variant>

#include "sim/types.h"

namespace kilnsim {

// Results by dotted name. A figure that does not exist, such as the mean of nothing, is not a number.
using Figure = std::variant<uint64_t, double, bool>;
using Report = std::map<std::string, Figure>;

}  // namespace kilnsim
