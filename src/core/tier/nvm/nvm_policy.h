#pragma once

#include "ftl/unit_store.h"
#include "sim/events.h"
#include "sim/policy.h"
#include "sim/report.h"

namespace kilnsim {

// Decides what the NVM tier takes, and what leaves it first. Units are known by their slots.
class NvmPolicy {
public:
    static constexpr std::string_view key = "nvm.policy";
    struct Context {
        const Config& config;
        const Events& events;
        uint64_t slots, units, seed;
    };
    using Slot = uint32_t;

    enum class Preparation : uint8_t { InIdleTime, AtOnce, ForFree };

    virtual ~NvmPolicy() = default;

    // Of a unit that is not there. With no free slot, a write that is admitted waits for a victim to go.
    virtual bool admits(const UnitWrite& /*write*/, uint64_t /*free_slots*/) { return true; }
    virtual void observe(const UnitWrite& /*write*/, bool /*is_in_nvm*/) {}  // each write, once it is taken

    // An update removes its slot, and adds it again.
    virtual void add(Slot slot, const Tags& tags, bool is_update) = 0;
    virtual void remove(Slot slot) = 0;
    virtual void read(Slot /*slot*/) {}
    virtual Slot victim() = 0;  // it has at least one

    // How many slots should be made free ahead of need, how, and when that number next changes by itself.
    virtual uint64_t room_wanted() { return 0; }
    virtual Preparation preparation() const { return Preparation::InIdleTime; }
    virtual Time next_change() const { return never; }

    virtual void reset_statistics() {}
    // The report already has the tier's figures.
    virtual void report(Report& /*report*/) const {}
    virtual void serialize(Archive& archive) = 0;
};

// Slots in the order in which they were added.
class SlotList {
public:
    void add(NvmPolicy::Slot slot) {
        if (slot >= nodes_.size()) nodes_.resize(slot + 1);
        list_.push_back(nodes_, slot);
    }
    void remove(NvmPolicy::Slot slot) { list_.remove(nodes_, slot); }
    NvmPolicy::Slot oldest() const { return list_.front; }
    void serialize(Archive& archive) { archive(nodes_, list_); }

private:
    struct Node {
        Links links;
    };

    std::vector<Node> nodes_;
    IndexList list_;
};

}  // namespace kilnsim
