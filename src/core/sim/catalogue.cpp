#include "sim/catalogue.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "sim/error.h"
#include "sim/plugin_library.h"
#include "sim/stage.h"

namespace kilnsim {
namespace {

using Declarations = std::vector<const Declaration*>;

Declarations& own_declarations() {
    static Declarations declarations;
    return declarations;
}

thread_local Declarations* being_loaded = nullptr;

// By the library's handle, since one file may go by several paths, and is initialised only once.
const Declarations& declarations_of(const std::string& plugin) {
    static std::map<const void*, Declarations> loaded;
    Declarations found;
    being_loaded = &found;
    try {
        const void* const handle = open_plugin_library(plugin);
        being_loaded = nullptr;
        return loaded.try_emplace(handle, std::move(found)).first->second;
    } catch (...) {
        being_loaded = nullptr;
        throw;
    }
}

bool is_plain_name(std::string_view name) {
    return !name.empty() &&
           name.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.") ==
               std::string_view::npos;
}

}  // namespace

Declaration::Declaration() { (being_loaded != nullptr ? *being_loaded : own_declarations()).push_back(this); }

const Catalogue& Catalogue::built_in() {
    static const Catalogue catalogue({});
    return catalogue;
}

const Catalogue& Catalogue::with(const std::vector<std::string>& plugins) {
    if (plugins.empty()) return built_in();
    static std::mutex mutex;
    static std::map<std::vector<std::string>, std::unique_ptr<Catalogue>> made;
    const std::scoped_lock lock(mutex);
    std::unique_ptr<Catalogue>& catalogue = made[plugins];
    if (catalogue == nullptr) catalogue.reset(new Catalogue(plugins));
    return *catalogue;
}

Catalogue::Catalogue(const std::vector<std::string>& plugins)
    : declarations_(own_declarations()), built_in_count_(declarations_.size()) {
    index();
    for (const std::string& plugin : plugins) {
        const Declarations& added = declarations_of(plugin);
        try {
            if (added.empty()) refuse("it declares nothing: it needs a Register<Interface, YourClass>");
            for (const Declaration* declaration : added) {
                if (std::ranges::count(declarations_, declaration) > 0) continue;
                check_addition(*declaration);
                declarations_.push_back(declaration);
                index();
            }
            for (const Param* param : params_) param->check_declaration(*this);
        } catch (const InputError& error) {
            refuse("the plug-in ", plugin.substr(plugin.rfind('/') + 1), ": ", error.what());
        }
    }
}

void Catalogue::index() {
    params_ = all<Param>();
    policies_ = all<PolicyChoice>();
    std::ranges::sort(policies_, {}, &PolicyChoice::name);
}

void Catalogue::check_addition(const Declaration& added) const {
    const auto check_name = [](std::string_view what, std::string_view name, const auto& others,
                               auto name_of) {
        if (!is_plain_name(name))
            refuse("it calls a ", what, " \"", name,
                   "\": use letters, digits, dots, hyphens and underscores");
        if (std::ranges::count(others, name, name_of) > 0)
            refuse("there is already a ", what, " called ", name, ": rename it");
    };
    if (const auto* param = dynamic_cast<const Param*>(&added)) {
        check_name("parameter", param->spec.key, params_, [](const Param* each) { return each->spec.key; });
    } else if (const auto* policy = dynamic_cast<const PolicyChoice*>(&added)) {
        check_name(concat("policy for ", policy->key), policy->name, policies(policy->key),
                   &PolicyChoice::name);
    } else if (const auto* cause = dynamic_cast<const WaitingCause*>(&added)) {
        check_name("cause of waiting", cause->name, all<WaitingCause>(), &WaitingCause::name);
    } else if (const auto* statistic = dynamic_cast<const Statistic*>(&added)) {
        const std::string_view key = statistic->spec.key;
        check_name("result field", key, all<Statistic>(),
                   [](const Statistic* each) { return each->spec.key; });
        if (!key.starts_with("schemes.") || std::ranges::count(key, '.') != 2)
            refuse("it calls a result field ", key, ": write it as schemes.NAME.FIELD");
    }
}

std::vector<const PolicyChoice*> Catalogue::policies(std::string_view key) const {
    std::vector<const PolicyChoice*> found;
    for (const PolicyChoice* policy : policies_) {
        if (policy->key == key) found.push_back(policy);
    }
    return found;
}

std::string Catalogue::values_of(const Condition& condition) const {
    if (condition.trait.empty()) return std::string(condition.value);
    std::string names;
    for (const PolicyChoice* policy : policies(condition.key)) {
        if (std::ranges::count(split(policy->traits, ','), condition.trait) == 0) continue;
        names += names.empty() ? "" : " or ";
        names += policy->name;
    }
    return names;
}

bool Catalogue::is_from_plugin(const Declaration& declaration) const {
    return std::ranges::count(std::span(declarations_).subspan(built_in_count_), &declaration) > 0;
}

}  // namespace kilnsim
