#pragma once

#include "sim/policy.h"

namespace kilnsim {

// Decides when background work may start.
class IdlePolicy {
public:
    static constexpr std::string_view key = "idle.policy";
    using Context = Config;

    virtual ~IdlePolicy() = default;

    // The host has no request left: how long to wait for another before starting, or `never`.
    virtual Time timeout() = 0;
};

}  // namespace kilnsim
