#include "sim/params.h"

#include <algorithm>
#include <iomanip>
#include <numeric>

#include "sim/error.h"

namespace kilnsim {
namespace {

std::vector<const Param*>& declared_params() {
    static std::vector<const Param*> params;
    return params;
}

std::map<std::string_view, std::vector<Choice>>& policy_choices() {
    static std::map<std::string_view, std::vector<Choice>> choices;
    return choices;
}

size_t edit_distance(std::string_view from, std::string_view to) {
    std::vector<size_t> row(to.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : from) {
        size_t diagonal = row[0]++;
        for (size_t column = 1; column <= to.size(); ++column) {
            const size_t replaced = diagonal + (letter == to[column - 1] ? 0 : 1);
            diagonal = row[column];
            row[column] = std::min({replaced, row[column] + 1, row[column - 1] + 1});
        }
    }
    return row.back();
}

// A key filed under the wrong section is as near as one with a slip of the finger.
size_t key_distance(std::string_view typed, std::string_view known) {
    const auto leaf = [](std::string_view key) { return key.substr(key.rfind('.') + 1); };
    return std::min(edit_distance(typed, known), edit_distance(leaf(typed), leaf(known)) + 2);
}

}  // namespace

Param::Param(const ParamSpec& declared, Form kind, Dimension of) : spec(declared), form(kind), dimension(of) {
    declared_params().push_back(this);
}

const std::vector<const Param*>& Param::all() { return declared_params(); }

void add_policy_choice(std::string_view key, Choice choice) {
    std::vector<Choice>& choices = policy_choices()[key];
    choices.insert(std::ranges::upper_bound(choices, choice.name, {}, &Choice::name), choice);
}

std::vector<Choice> Param::choices() const {
    if (form == Form::Policy) return policy_choices().at(spec.key);
    std::vector<Choice> listed;
    for (const std::string_view name : split(spec.choices, ',')) listed.push_back({name, ""});
    return listed;
}

std::string Param::type_name() const {
    if (form == Form::Quantity) return std::string(name_of(dimension));
    if (form == Form::List) return concat(name_of(dimension), " list");
    return form == Form::Text ? "text" : "choice";
}

std::vector<Quantity> Param::quantities(std::string_view text) const {
    constexpr std::ptrdiff_t most_values = 65'536;
    if (std::ranges::count(text, ',') >= most_values) refuse("the limit is ", most_values, " values");
    std::vector<Quantity> values;
    for (const std::string_view item : form == Form::List ? split(text, ',') : std::vector{text}) {
        const Quantity quantity = parse_quantity(item, dimension);
        if (!spec.min.empty() && quantity.value < parse_quantity(spec.min, dimension).value) {
            refuse("it must be at least ", spec.min);
        }
        if (!spec.max.empty() && quantity.value > parse_quantity(spec.max, dimension).value) {
            refuse("it must be at most ", spec.max);
        }
        values.push_back(quantity);
    }
    return values;
}

size_t Param::choice_index(std::string_view text) const {
    const std::vector<Choice> listed = choices();
    const auto found = std::ranges::find(listed, text, &Choice::name);
    if (found != listed.end()) return found - listed.begin();
    std::string names;
    for (const Choice& choice : listed) names += concat(names.empty() ? "" : ", ", choice.name);
    refuse("choose one of ", names, spec.takes_class ? "; or a Python class, as in file.py:Name" : "");
}

std::string Param::canonical(std::string_view text) const {
    if (form == Form::Text) return std::string(text);
    // Without its folder, so that a saved device still fits once the file has moved.
    if (names_class(text)) return std::string(text.substr(text.rfind('/', text.find(".py:")) + 1));
    if (form == Form::Choice || form == Form::Policy) return std::string(choices()[choice_index(text)].name);
    std::string joined;
    for (const Quantity& quantity : quantities(text)) {
        joined += concat(joined.empty() ? "" : ",", std::setprecision(15), quantity.value);
    }
    return joined;
}

Config::Config(Settings given, Scope scope) : given_(std::move(given)), scope_(scope) {
    const std::vector<std::string> idle_keys = check();
    if (idle_keys.empty()) return;
    const std::string& key = idle_keys.front();
    const Condition& needs = *unmet_condition(find(key));
    refuse(key, " does nothing ", needs.negated ? "while " : "unless ", needs.key, " = \"",
           needs.negated ? text(find(needs.key)) : needs.value, "\": change that, or remove ", key);
}

std::vector<std::string> Config::inapplicable(Settings given) {
    Config config(Settings{});
    config.given_ = std::move(given);
    return config.check();
}

std::vector<std::string> Config::check() const {
    for (const auto& [key, value] : given_) {
        const Param& param = find(key);
        try {
            param.canonical(value);
        } catch (const InputError& error) {
            refuse(key, " = \"", value.size() > 1000 ? "..." : value, "\": ", error.what());
        }
    }
    std::vector<std::string> idle_keys;
    for (const auto& [key, value] : given_) {
        if (!applies(find(key))) idle_keys.push_back(key);
    }
    return idle_keys;
}

bool Config::applies(const Param& param) const {
    return param.spec.scope == scope_ && unmet_condition(param) == nullptr;
}

const Condition* Config::unmet(const Condition& needs) const {
    if (needs.key.empty()) return nullptr;
    const Param& selector = find(needs.key);
    if (const Condition* further = unmet_condition(selector)) return further;
    const std::string value = " or " + selector.canonical(text(selector)) + " or ";
    const bool is_listed = (" or " + std::string(needs.value) + " or ").find(value) != std::string::npos;
    return is_listed == needs.negated ? &needs : nullptr;
}

const Condition* Config::unmet_condition(const Param& param) const {
    if (!param.spec.or_with.key.empty() && unmet(param.spec.or_with) == nullptr) return nullptr;
    const Condition* first = unmet(param.spec.only_with);
    return first != nullptr ? first : unmet(param.spec.also_with);
}

Settings Config::resolved() const {
    Settings settings;
    for (const Param* param : Param::all()) {
        if (applies(*param)) settings.emplace(param->spec.key, text(*param));
    }
    return settings;
}

Settings Config::state_shape() const {
    Settings settings;
    for (const Param* param : Param::all()) {
        if (applies(*param) && param->spec.shapes_state) {
            settings.emplace(param->spec.key, param->canonical(text(*param)));
        }
    }
    return settings;
}

std::string_view Config::text(const Param& param) const {
    const auto given = given_.find(param.spec.key);
    return given == given_.end() ? param.spec.fallback : given->second;
}

const Param& Config::find(std::string_view key) const {
    for (const Param* param : Param::all()) {
        if (param->spec.scope == scope_ && param->spec.key == key) return *param;
    }
    std::pair<size_t, std::string_view> closest{nowhere, ""};
    for (const Param* param : Param::all()) {
        if (param->spec.scope != scope_) continue;
        closest = std::min(closest, {key_distance(key.substr(0, 100), param->spec.key), param->spec.key});
    }
    refuse("unknown key ", key, "; the nearest is ", closest.second);
}

}  // namespace kilnsim
