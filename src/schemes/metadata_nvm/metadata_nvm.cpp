// File-system metadata in NVM, around any other policy. docs/metadata.md says how we read the paper.

#include "sim/conditions.h"
#include "tier/nvm/nvm_policy.h"

namespace kilnsim {
namespace {

constexpr Condition chosen{"nvm.metadata", "true"};

const SwitchParam metadata{
    {.key = chosen.key,
     .fallback = "false",
     .help = "Whether file-system metadata always goes to the NVM tier, and leaves it last.",
     .only_with = with_nvm_tier,
     .shapes_state = true}};

const Counter writes{{.key = "schemes.metadata-nvm.actions",
                      .help = "Mapping units of metadata written to NVM.",
                      .only_with = chosen}};
const Counter updates{
    {.key = "schemes.metadata-nvm.updates_in_place",
     .help = "Mapping units of metadata that were in the NVM already when they were written.",
     .only_with = chosen}};
const Counter spills{{.key = "schemes.metadata-nvm.spilled_units",
                      .help = "Mapping units of metadata that had to go on to flash.",
                      .only_with = chosen}};

bool is_metadata(const Tags& tags) { return tags.kind == DataKind::Metadata; }

class KeepsMetadata : public NvmPolicy {
public:
    KeepsMetadata(const Context& /*context*/, std::unique_ptr<NvmPolicy> others)
        : others_(std::move(others)) {
        chosen_as = others_->chosen_as;
        adopt(*others_);
    }

    bool admits(const UnitWrite& write, uint64_t free_slots) override {
        return is_metadata(write.tags) || others_->admits(write, free_slots);
    }
    void observe(const UnitWrite& write, bool is_in_nvm) override {
        if (!is_metadata(write.tags)) others_->observe(write, is_in_nvm);
    }

    void add(Slot slot, const Tags& tags, bool is_update) override {
        if (slot >= is_kept_.size()) is_kept_.resize(slot + 1);
        const bool was_kept = std::exchange(is_kept_[slot], is_metadata(tags) ? 1 : 0) != 0;
        if (!is_metadata(tags)) {
            ++other_slots_;
            return others_->add(slot, tags, is_update && !was_kept);
        }
        by_age_.push_back(0, slot);
        ++kept_slots_;
        ++writes_;
        updates_ += is_update ? 1 : 0;
    }
    void remove(Slot slot) override {
        --(is_kept_[slot] != 0 ? kept_slots_ : other_slots_);
        is_kept_[slot] != 0 ? by_age_.remove(0, slot) : others_->remove(slot);
    }
    void read(Slot slot) override {
        if (is_kept_[slot] == 0) others_->read(slot);
    }
    Slot victim() override { return other_slots_ > 0 ? others_->victim() : by_age_.front(0); }

    uint64_t room_wanted() override { return others_->room_wanted(); }
    Preparation preparation() const override { return others_->preparation(); }
    Time next_change() const override { return others_->next_change(); }
    uint64_t slots_kept() const override { return kept_slots_ + others_->slots_kept(); }
    void wrote_back(const Tags& tags) override {
        is_metadata(tags) ? void(++spills_) : others_->wrote_back(tags);
    }
    bool needs_data_kinds() const override { return true; }

    void serialize(Archive& archive) override {
        archive("others", *others_, "by_age", by_age_, "is_kept", is_kept_, "other_slots", other_slots_);
        kept_slots_ = 0;
        for (Slot slot = by_age_.front(0); slot != none; slot = by_age_.after(slot), ++kept_slots_)
            archive.check("a slot", [&] { return slot < is_kept_.size() && is_kept_[slot] != 0; });
    }

private:
    std::unique_ptr<NvmPolicy> others_;
    IndexQueues by_age_;
    std::vector<uint8_t> is_kept_;  // by slot
    uint64_t kept_slots_ = 0, other_slots_ = 0;
    uint64_t& writes_ = counter(writes);
    uint64_t& updates_ = counter(updates);
    uint64_t& spills_ = counter(spills);
};

struct TakesNothing : NvmLru {
    static constexpr std::string_view traits = "makes-room";

    explicit TakesNothing(const Context& context) : NvmLru(context) {
        if (!context.config[metadata])
            refuse(
                "with nvm.policy = \"none\" the NVM would stay empty: choose another, or set nvm.metadata = "
                "true");
    }
    bool admits(const UnitWrite& /*write*/, uint64_t /*free_slots*/) override { return false; }
};

const Wrap<NvmPolicy, KeepsMetadata> wrapped{chosen};
const Register<NvmPolicy, TakesNothing> nothing{"none", "The NVM holds only what nvm.metadata puts there."};

}  // namespace
}  // namespace kilnsim
