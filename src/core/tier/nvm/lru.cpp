#include "tier/nvm/nvm_policy.h"

namespace kilnsim {
namespace {

class Lru : public NvmPolicy {
public:
    explicit Lru(const Context& /*context*/) {}

    void add(Slot slot, const Tags& /*tags*/, bool /*is_update*/) override { by_use_.add(slot); }
    void remove(Slot slot) override { by_use_.remove(slot); }
    void read(Slot slot) override {
        by_use_.remove(slot);
        by_use_.add(slot);
    }
    Slot victim() override { return by_use_.oldest(); }
    void serialize(Archive& archive) override { archive(by_use_); }

private:
    SlotList by_use_;
};

struct TakesNothing : Lru {
    using Lru::Lru;
    bool admits(const UnitWrite& /*write*/, uint64_t /*free_slots*/) override { return false; }
};

const Register<NvmPolicy, Lru> lru{"lru",
                                   "Every write goes to NVM, and the least recently used data leaves."};
const Register<NvmPolicy, TakesNothing> nothing{"none", "Only what nvm.metadata puts there."};

}  // namespace
}  // namespace kilnsim
