#pragma once

#include <sstream>
#include <stdexcept>
#include <string>

namespace kilnsim {

// The user asked for something that cannot be. The message names the key and the mend.
struct InputError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// The model broke one of its own rules, so its figures cannot be trusted.
struct ModelError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

std::string concat(const auto&... parts) {
    std::ostringstream text;
    (text << ... << parts);
    return text.str();
}

[[noreturn]] void refuse(const auto&... parts) { throw InputError(concat(parts...)); }

inline void ensure(bool rule_holds, const char* breach) {
    if (!rule_holds) [[unlikely]] {
        throw ModelError(breach);
    }
}

}  // namespace kilnsim
