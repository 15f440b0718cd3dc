#pragma once

#include "memory/key_group.h"
#include "memory/memory.h"

namespace kilnsim {

struct LiveKeys {
    explicit LiveKeys(KeyGroup& group)
        : config(
              group.under(timings, {.key = "config",
                                    .help = "The configuration file of NVMain or Ramulator. Under banked "
                                            "timing, one of NVMain's files sets the keys of this group."})),
          simulator(group.under(timings, {.key = "simulator",
                                          .help = "The folder of your built copy of NVMain or Ramulator. The "
                                                  "default is KILNSIM_NVMAIN or KILNSIM_RAMULATOR."})),
          adapter(group.under(timings, {.key = "adapter",
                                        .help = "The program that joins the memory simulator to Kilnsim. "
                                                "Kilnsim compiles it, and sets this key."})) {}

    static constexpr std::string_view timings = "nvmain or ramulator";
    TextParam config, simulator, adapter;
};

// A memory whose timing comes from another simulator, in a process of its own: see ext/memory_adapter.h.
// An access costs the energy of `flat` wherever the simulator does not give its own.
std::unique_ptr<Memory> make_live(const LiveKeys& keys, const Config& config, Events& events,
                                  const FlatTiming& flat, bool gives_energy);

}  // namespace kilnsim
