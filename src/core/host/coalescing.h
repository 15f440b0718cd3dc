#pragma once

#include <memory>

#include "host/command.h"
#include "sim/events.h"
#include "sim/params.h"

namespace kilnsim {

// Interrupt coalescing: a busy device tells the host of its completions in batches.
class Coalescing : Pinned {
public:
    // Null unless the device coalesces.
    static std::unique_ptr<Coalescing> make(const Config& config, Pool<Command>& commands, Events& events,
                                            Callback<CommandId> tell_host);
    Coalescing(const Config& config, Pool<Command>& commands, Events& events, Callback<CommandId> tell_host);

    void respond(CommandId id, uint32_t others_inside);

private:
    void interrupt(uint32_t /*tag*/);

    Time interval_;
    uint32_t depth_;
    Pool<Command>& commands_;
    Events& events_;
    Callback<CommandId> tell_host_;
    TimerId timer_;
    IndexList held_;
    Time next_allowed_ = 0;
};

}  // namespace kilnsim
