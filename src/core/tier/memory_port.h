#pragma once

#include "nand/flash.h"

namespace kilnsim {

// Makes the accesses to a memory beside the flash into operations, which programs and requests can wait for.
class MemoryPort : Pinned {
public:
    struct Access {
        uint64_t address = 0;
        uint32_t bytes = 0;
        bool is_write = false;
    };
    // When an access that is ready at this time ends.
    using Timing = std::function<Time(Time, const Access&)>;

    MemoryPort(Flash& flash, Events& events, Timing timing)
        : flash_(flash),
          events_(events),
          timing_(std::move(timing)),
          serving_(events, Handler::to<&MemoryPort::end>(this)) {}

    OpRef access(const Access& access, OpRef after);

private:
    struct Pending {
        Access access;
        OpId op = none;
        Time began = 0;
    };

    void begin(uint32_t id, const OpPath& path);
    void end(uint32_t id);

    Flash& flash_;
    Events& events_;
    Timing timing_;
    Pool<Pending> pending_;
    DelayLine serving_;
};

}  // namespace kilnsim
