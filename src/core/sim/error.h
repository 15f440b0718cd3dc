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

[[noreturn, gnu::noinline, gnu::cold]] void refuse(const auto&... parts) {
    throw InputError(concat(parts...));
}

[[noreturn, gnu::noinline, gnu::cold]] inline void report_breach(const char* breach) {
    throw ModelError(breach);
}

inline void ensure(bool rule_holds, const char* breach) {
    if (!rule_holds) [[unlikely]] {
        report_breach(breach);
    }
}

}  // namespace kilnsim
