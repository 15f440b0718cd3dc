#pragma once

// A host with memory and a controller on its bus, over the C interface.

#include <cstring>
#include <filesystem>
#include <map>
#include <vector>

#include "capi/kilnsim.h"
#include "testing/check.h"

namespace kilnsim::testing {

using Bytes = std::vector<uint8_t>;

// 128 blocks of 16 pages of 4 KiB, of which the host sees 6 MiB. Only the array takes time.
inline const std::string plain_device = R"(
    nand.channels = 1
    nand.dies_per_channel = 1
    nand.planes_per_die = 1
    nand.blocks_per_plane = 128
    nand.pages_per_block = 16
    nand.page_size = 4KiB
    nand.read_latency = 25us
    nand.program_latency = 200us
    nand.erase_latency = 1.5ms
    nand.channel_bandwidth = unlimited
    ftl.spare = 0.25
)";

// What preconditioning has written is beyond the code, and what the host writes is not.
inline const std::string with_unreadable_old_data =
    "errors.per_year = 0.1\nnand.initial_data_age = 365d\necc.max_retries = 0\necc.uncorrectable = fail\n";

// 5 W through 10 degrees a watt: from 30 degrees towards 80, and throttled from 60 on.
inline const std::string with_heat =
    "thermal.model = lumped\nthermal.time_constant = 1s\nthermal.throttle_above = 60, 75\n"
    "power.idle = 5W\npower.active = 5W\n";

// Zones that hold three blocks of 64 KiB, and so lie 256 KiB apart.
inline const std::string with_zones =
    "ftl.mapping = zoned\nzns.zone_capacity = 192KiB\nzns.max_open = 2\nzns.max_active = 3\n";

// Each reclaim unit is a block of 64 KiB.
inline const std::string with_handles = "ftl.placement = fdp\nfdp.handles = 3\n";

inline void must(kilnsim_status status) { check(status == KILNSIM_OK, kilnsim_error()); }

// The working folder, while it lasts.
struct ScratchFolder {
    std::string path = std::filesystem::temp_directory_path() / "kilnsim-XXXXXX";

    ScratchFolder() { std::filesystem::current_path(mkdtemp(path.data())); }
    ~ScratchFolder() { std::filesystem::remove_all(path); }
};

class Computer {
public:
    static constexpr uint64_t base = 0x1'0000'0000, memory_bytes = 4 << 20;

    Computer(const char* controller, const std::string& settings, uint64_t delay)
        : Computer(controller, delay) {
        open(settings);
    }
    Computer(const Computer&) = delete;
    Computer& operator=(const Computer&) = delete;
    virtual ~Computer() { kilnsim_close(device); }

    // A new device in the same computer.
    void open(const std::string& settings) {
        kilnsim_close(device);
        must(kilnsim_open((plain_device + settings).c_str(), 1, &device));
        const kilnsim_bus bus{this,
                              [](void* self, uint64_t id, uint64_t address, void* data, size_t size) {
                                  static_cast<Computer*>(self)->start({id, address, data, nullptr, size});
                              },
                              [](void* self, uint64_t id, uint64_t address, const void* data, size_t size) {
                                  static_cast<Computer*>(self)->start({id, address, nullptr, data, size});
                              },
                              [](void* self, int high) { static_cast<Computer*>(self)->line = high != 0; },
                              [](void* self, uint64_t address, uint32_t data) {
                                  static_cast<Computer*>(self)->messages.emplace_back(address, data);
                              }};
        must(kilnsim_attach(device, controller_, &bus));
    }

    uint64_t read(uint64_t offset, uint32_t size = 4, uint32_t space = KILNSIM_REGISTERS) const {
        uint64_t value = 0;
        must(kilnsim_bus_read(device, space, offset, size, &value));
        return value;
    }
    void write(uint64_t offset, uint64_t value, uint32_t size = 4, uint32_t space = KILNSIM_REGISTERS) const {
        must(kilnsim_bus_write(device, space, offset, size, value));
    }
    uint8_t* at(uint64_t address) { return &memory[address - base]; }
    template <typename Value>
    Value get(uint64_t address) {
        Value value;
        std::memcpy(&value, at(address), sizeof value);
        return value;
    }
    void put(uint64_t address, const auto& value) { std::memcpy(at(address), &value, sizeof value); }
    uint64_t now() const { return kilnsim_now(device); }
    double figure(const char* name) const {
        double value = 0;
        must(kilnsim_figure(device, name, &value));
        return value;
    }

    // Does the next thing that is due by `limit`.
    bool step(uint64_t limit = KILNSIM_NEVER - 1) {
        const uint64_t transfer_end = transfers_.empty() ? KILNSIM_NEVER : transfers_.begin()->first;
        const uint64_t next = std::min(transfer_end, kilnsim_next_event(device));
        if (next > limit) return false;
        must(kilnsim_advance(device, next));
        if (next == transfer_end) finish(transfers_.extract(transfers_.begin()).mapped());
        return true;
    }
    void wait(uint64_t duration) {
        const uint64_t end = now() + duration;
        while (step(end)) continue;
        must(kilnsim_advance(device, end));
    }
    void wait_until(const auto& condition) {
        while (!condition()) check(step(), "the device stopped before the host had its answer");
    }

    kilnsim_device* device = nullptr;
    Bytes memory = Bytes(memory_bytes);
    uint64_t transfer_time;  // 0 ends each transfer inside its callback
    bool line = false;
    std::vector<std::pair<uint64_t, uint32_t>> messages;

private:
    // Once this has run, the destructor does too, though the settings are refused.
    Computer(const char* controller, uint64_t delay) : transfer_time(delay), controller_(controller) {}

    struct Transfer {
        uint64_t id, address;
        void* into;
        const void* from;
        size_t size;
    };

    void start(const Transfer& transfer) {
        if (transfer_time == 0) return finish(transfer);
        transfers_.emplace(now() + transfer_time, transfer);
    }
    void finish(const Transfer& transfer) {
        const bool fits = transfer.address >= base && transfer.address + transfer.size <= base + memory_bytes;
        if (fits && transfer.into != nullptr) std::memcpy(transfer.into, at(transfer.address), transfer.size);
        if (fits && transfer.from != nullptr) std::memcpy(at(transfer.address), transfer.from, transfer.size);
        must(kilnsim_transfer_done(device, transfer.id, fits ? 1 : 0));
    }

    const char* controller_;
    std::multimap<uint64_t, Transfer> transfers_;
};

}  // namespace kilnsim::testing
