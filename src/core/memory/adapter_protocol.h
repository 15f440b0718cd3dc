#pragma once

// What Kilnsim and a memory simulator's adapter say to each other over the adapter's standard input, a
// socket.

#include <cstdint>

namespace kilnsim_memory {

struct Order {
    // NOLINTNEXTLINE(performance-enum-size): an order is sent as it lies, so it must have no padding
    enum Kind : std::uint32_t { Read, Write, Run };

    Kind kind;
    std::uint32_t id;
    std::uint64_t address, bytes;
    std::uint64_t time_ns;  // of the access; or up to which to run, unless an access ends first
};

// The answer to a Run.
struct Reply {
    std::uint64_t time_ns;
    std::uint64_t ended;  // one more than the access's id, or 0
    double energy_j;      // so far
};

}  // namespace kilnsim_memory
