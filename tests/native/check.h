#pragma once

// What the native test programs share. Each is run by tests/test_native.py, and fails by exiting with 1.

#include <iostream>

#include "sim/error.h"
#include "sim/report.h"

namespace kilnsim::testing {

inline void check(bool holds, const auto&... what) {
    if (!holds) throw std::logic_error(concat(what...));
}

inline uint64_t count(const Report& report, const std::string& key) {
    return std::get<uint64_t>(report.at(key));
}

// Checks that the action is refused with this error, and with these words in its message.
template <typename Error>
void check_refused(std::string_view words, const auto& action) {
    try {
        action();
    } catch (const Error& error) {
        check(std::string_view(error.what()).find(words) != std::string_view::npos, "wanted \"", words,
              "\", got: ", error.what());
        return;
    }
    check(false, "not refused: ", words);
}

inline int run_checks(const auto& checks) {
    try {
        checks();
        return 0;
    } catch (const std::exception& error) {
        std::cerr << "FAILED: " << error.what() << '\n';
        return 1;
    }
}

}  // namespace kilnsim::testing
