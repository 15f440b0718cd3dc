#pragma once

#include <deque>

#include "sim/error.h"
#include "sim/params.h"

namespace kilnsim {

// Builds the keys that `dram` and `nvm` both have. It keeps their text, which a ParamSpec only points to.
class KeyGroup : Pinned {
public:
    explicit KeyGroup(std::string_view group) : name(group) {}

    std::string_view key(std::string_view leaf) { return keys_.emplace_back(concat(name, '.', leaf)); }
    // The parameter then applies only under these kinds of timing.
    ParamSpec under(std::string_view timing, ParamSpec spec) {
        spec.key = key(spec.key);
        spec.only_with = {key("timing"), timing};
        return spec;
    }

    const std::string_view name;

private:
    std::deque<std::string> keys_;
};

}  // namespace kilnsim
