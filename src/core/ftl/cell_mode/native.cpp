#include "ftl/cell_mode/cell_mode_policy.h"

namespace kilnsim {
namespace {

struct Native : CellModePolicy {
    static constexpr std::string_view traits{};

    explicit Native(const Context& /*context*/) {}
    Choice choose(const UnitWrite& /*write*/, bool /*overwrites*/) override { return {}; }
};

const Register<CellModePolicy, Native> registered{
    "native", "No SLC cache: every block holds all the bits that its cells can."};

}  // namespace
}  // namespace kilnsim
