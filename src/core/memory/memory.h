#pragma once

#include <memory>

#include "sim/events.h"
#include "sim/params.h"
#include "sim/report.h"

namespace kilnsim {

struct MemoryAccess {
    uint64_t address = 0;
    uint32_t bytes = 0;
    bool is_write = false;
};

// The timing of a memory beside the flash: the controller's DRAM, an NVM tier or a log region.
class Memory : Pinned {
public:
    Callback<uint32_t> on_done;

    virtual ~Memory() = default;

    // The time at which the access ends; or `never`, and then `on_done` is called with the id.
    virtual Time submit(uint32_t id, const MemoryAccess& access) = 0;
    virtual void count_untimed(const MemoryAccess& access) = 0;
    virtual uint32_t wear_granule() const { return 0; }  // the bytes that wear together, where it knows them

    double energy = 0;
    uint64_t activations = 0;
};

// One access at a time, which takes a fixed time and a time for each word that it has a part of.
struct FlatTiming {
    Time fixed = 0;
    uint32_t word = 1;
    double read_time = 0, write_time = 0;      // of a word
    double read_energy = 0, write_energy = 0;  // of a byte

    double energy_of(const MemoryAccess& access) const {
        return access.bytes * (access.is_write ? write_energy : read_energy);
    }
};

// The memory that `dram.timing` chooses, where "flat" means these figures.
std::unique_ptr<Memory> make_dram(const Config& config, Events& events, const FlatTiming& flat);
inline constexpr Condition with_flat_dram{"dram.timing", "flat"};

std::unique_ptr<Memory> make_nvm(const Config& config, Events& events);
uint64_t nvm_endurance(const Config& config);

}  // namespace kilnsim
