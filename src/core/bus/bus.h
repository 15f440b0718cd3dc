#pragma once

#include <span>

#include "sim/types.h"

namespace kilnsim {

// The computer that a controller is plugged into.
class Bus {
public:
    virtual ~Bus() = default;

    // Each starts a transfer, which the host ends with BusDevice::transfer_done: at once, or after as long as
    // its memory takes. The bytes stay in place until then.
    virtual void read_memory(uint64_t transfer, uint64_t address, std::span<std::byte> into) = 0;
    virtual void write_memory(uint64_t transfer, uint64_t address, std::span<const std::byte> from) = 0;

    virtual void set_interrupt_line(bool high) = 0;
    virtual void send_message(uint64_t address, uint32_t data) = 0;  // MSI-X
};

}  // namespace kilnsim
