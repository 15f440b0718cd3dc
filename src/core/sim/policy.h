#pragma once

// A policy interface names the key that selects it, and what its constructors are given:
//
//     static constexpr std::string_view key = "ftl.cleaning";
//     using Context = CleaningContext;
//
// An implementation then needs only a static `Register<Interface, Implementation>` in its own file.

#include <memory>

#include "sim/params.h"

namespace kilnsim {

template <typename Interface>
auto& policy_factories() {
    using Factory = std::unique_ptr<Interface> (*)(const typename Interface::Context&);
    static std::map<std::string_view, Factory> factories;
    return factories;
}

template <typename Interface>
struct PolicyParam : TextParam {
    explicit PolicyParam(ParamSpec declared)
        : TextParam((declared.key = Interface::key, declared), Form::Policy) {}

    std::unique_ptr<Interface> make(const Config& config, const typename Interface::Context& context) const {
        return policy_factories<Interface>().at(config[*this])(context);
    }
};

template <typename Interface, typename Implementation>
struct Register {
    Register(std::string_view name, std::string_view help) {
        add_policy_choice(Interface::key, {name, help});
        policy_factories<Interface>()[name] =
            [](const typename Interface::Context& context) -> std::unique_ptr<Interface> {
            return std::make_unique<Implementation>(context);
        };
    }
};

}  // namespace kilnsim
