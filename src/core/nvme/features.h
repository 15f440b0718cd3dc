#pragma once

#include "nvme/host_memory.h"
#include "nvme/model.h"
#include "nvme/queues.h"

namespace kilnsim::nvme {

// Get Features and Set Features. None is saved over a reset.
class Features {
public:
    Features(Device& model, const Queues& queues, Interrupts& interrupts)
        : host_memory(model), model_(model), queues_(queues), interrupts_(interrupts) {
        reset();
    }

    HostMemory host_memory;

    Outcome get(const Command& command) { return access(command, false); }
    Outcome set(const Command& command) { return access(command, true); }

    bool caches_writes() const { return values_.write_cache != 0; }
    bool is_temperature_beyond_threshold() const {
        const uint32_t now = kelvin(model_);
        return now >= values_.temperatures[0] || now <= values_.temperatures[1];
    }
    uint32_t warnings_to_report() const { return values_.events; }
    uint32_t last_submission_queue() const { return bits(values_.queue_counts, 15, 0) + 1; }
    uint32_t last_completion_queue() const { return bits(values_.queue_counts, 31, 16) + 1; }

    void reset() {
        const PowerCap* const cap = model_.power_cap();
        values_ = {.power = cap == nullptr ? 0 : cap->configured_state(),
                   .temperatures = {thresholds(model_).warning, 0}};
        enter_power_state(values_.power);
    }
    void serialize(Archive& archive) {
        archive("arbitration", values_.arbitration, "power", values_.power, "temperatures",
                values_.temperatures, "error_recovery", values_.error_recovery, "write_cache",
                values_.write_cache, "queue_counts", values_.queue_counts, "atomicity", values_.atomicity,
                "events", values_.events);
        archive.check("the power state", [this] { return enter_power_state(values_.power); });
        if (host_memory.is_wanted() && !archive.optional("host_memory", host_memory)) host_memory.take_back();
    }

private:
    struct Values {
        uint32_t arbitration = 7;  // bursts have no limit
        uint32_t power = 0;
        std::array<uint32_t, 2> temperatures{};  // over, under
        uint32_t error_recovery = 0;
        uint32_t write_cache = 1;
        uint32_t queue_counts = (queue_ids - 2) << 16 | (queue_ids - 2);
        uint32_t atomicity = 0;
        uint32_t events = 0;
    };

    Outcome access(const Command& command, bool sets);
    Status set_queue_counts(uint32_t wanted);
    bool enter_power_state(uint32_t feature_value);  // false if there is no such state

    Device& model_;
    const Queues& queues_;
    Interrupts& interrupts_;
    Values values_;
};

}  // namespace kilnsim::nvme
