#pragma once

// A policy interface names the key that selects it, and what its constructors are given:
//
//     static constexpr std::string_view key = "ftl.cleaning";
//     using Context = CleaningContext;
//
// An implementation then needs only a static `Register<Interface, Implementation>` in its own file.

#include <memory>

#include "sim/error.h"
#include "sim/params.h"

namespace kilnsim {

template <typename Interface>
auto& policy_factories() {
    using Factory = std::unique_ptr<Interface> (*)(const typename Interface::Context&);
    static std::map<std::string_view, Factory> factories;
    return factories;
}

// Makes a policy from the name of a Python class. Only the Python module sets it.
template <typename Interface>
auto& class_factory() {
    static std::unique_ptr<Interface> (*factory)(std::string_view, const typename Interface::Context&) =
        nullptr;
    return factory;
}

template <typename Interface>
struct PolicyParam : TextParam {
    explicit PolicyParam(ParamSpec declared)
        : TextParam((declared.key = Interface::key, declared), Form::Policy) {}

    std::unique_ptr<Interface> make(const Config& config, const typename Interface::Context& context) const {
        const std::string_view name = config[*this];
        if (!names_class(name)) return policy_factories<Interface>().at(name)(context);
        if (class_factory<Interface>() == nullptr)
            refuse(spec.key,
                   " names a Python class, and this device runs outside Python: choose a built-in one");
        return class_factory<Interface>()(name, context);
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
