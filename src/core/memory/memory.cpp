#include "memory/memory.h"

#include "memory/banked.h"
#include "memory/live.h"
#include "sim/conditions.h"

namespace kilnsim {
namespace {

enum class Timing : uint8_t { Flat, Banked, Nvmain, Ramulator };

struct Keys {
    Keys(std::string_view name, std::string_view help, Condition one_user, Condition other_user)
        : group(name),
          timing({.key = group.key("timing"),
                  .fallback = "flat",
                  .help = help,
                  .choices = "flat,banked,nvmain,ramulator",
                  .only_with = one_user,
                  .or_with = other_user}) {}

    KeyGroup group;
    ChoiceParam<Timing> timing;
    BankedKeys banked{group};
    LiveKeys live{group};
};

const Keys dram{"dram",
                "The timing model of the DRAM that holds the data cache and the RAM region. Under flat, each "
                "of those has its own latency and bandwidth keys.",
                {"cache.size", "0", true},
                {"ram.size", "0", true}};
const Keys nvm{"nvm",
               "The timing model of the non-volatile memory (NVM) that holds the NVM tier or the log region.",
               with_nvm_tier, with_mapping_in_nvm};

constexpr Condition with_flat_nvm{"nvm.timing", "flat"}, with_ramulator_nvm{"nvm.timing", "ramulator"};

const SizeParam word{{.key = "nvm.word",
                      .fallback = "64B",
                      .min = "1B",
                      .max = "1MiB",
                      .help = "The size of an NVM word, which is read or written at once.",
                      .only_with = with_flat_nvm}};
const TimeParam read_latency{{.key = "nvm.read_latency",
                              .fallback = "50ns",
                              .max = "1s",
                              .help = "The time to read one NVM word.",
                              .only_with = with_flat_nvm}};
const TimeParam write_latency{{.key = "nvm.write_latency",
                               .fallback = "150ns",
                               .max = "1s",
                               .help = "The time to write one NVM word.",
                               .only_with = with_flat_nvm}};
const EnergyParam read_energy{{.key = "nvm.read_energy",
                               .fallback = "1nJ",
                               .help = "The energy to read one byte of NVM. 1nJ is 1 J/GB.",
                               .only_with = with_flat_nvm,
                               .or_with = with_ramulator_nvm}};
const EnergyParam write_energy{{.key = "nvm.write_energy",
                                .fallback = "6nJ",
                                .help = "The energy to write one byte of NVM.",
                                .only_with = with_flat_nvm,
                                .or_with = with_ramulator_nvm}};
const LongCountParam endurance{
    {.key = "nvm.endurance",
     .fallback = "100_000_000",
     .min = "1",
     .help = "The number of writes that an NVM cell survives, for the projected lifetime.",
     .only_with = with_nvm_tier,
     .or_with = with_mapping_in_nvm}};

class Flat : public Memory {
public:
    Flat(const FlatTiming& timing, const Events& events) : timing_(timing), events_(events) {}

    Time submit(uint32_t /*id*/, const MemoryAccess& access) override {
        Flat::count_untimed(access);
        const uint64_t words = timing_.word == 1 ? access.bytes : divide_up(access.bytes, timing_.word);
        const double each = access.is_write ? timing_.write_time : timing_.read_time;
        return bus_.reserve(events_.now(), timing_.fixed + nearest(static_cast<double>(words) * each));
    }
    void count_untimed(const MemoryAccess& access) override { energy += timing_.energy_of(access); }

private:
    FlatTiming timing_;
    const Events& events_;
    Server bus_;
};

std::unique_ptr<Memory> make(const Keys& keys, const Config& config, Events& events, const FlatTiming& flat) {
    const Timing timing = config[keys.timing];
    if (timing == Timing::Flat) return std::make_unique<Flat>(flat, events);
    return timing == Timing::Banked ? make_banked(keys.banked, config, events)
                                    : make_live(keys.live, config, events, flat, timing == Timing::Nvmain);
}

}  // namespace

std::unique_ptr<Memory> make_dram(const Config& config, Events& events, const FlatTiming& flat) {
    return make(dram, config, events, flat);
}

std::unique_ptr<Memory> make_nvm(const Config& config, Events& events) {
    return make(nvm, config, events,
                {.word = static_cast<uint32_t>(config[word]),
                 .read_time = static_cast<double>(config[read_latency]),
                 .write_time = static_cast<double>(config[write_latency]),
                 .read_energy = config[read_energy],
                 .write_energy = config[write_energy]});
}

uint64_t nvm_endurance(const Config& config) { return config[endurance]; }

}  // namespace kilnsim
