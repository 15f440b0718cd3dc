#pragma once

// A host with memory and an NVMe driver, over the C interface. Its numbers are the specification's, and it
// shares no header with the controller.

#include <cstring>
#include <filesystem>
#include <map>
#include <vector>

#include "capi/kilnsim.h"
#include "check.h"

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
inline constexpr uint64_t device_blocks = 12288;

inline void must(kilnsim_status status) { check(status == KILNSIM_OK, kilnsim_error()); }

// The working folder, while it lasts.
struct ScratchFolder {
    std::string path = std::filesystem::temp_directory_path() / "kilnsim-XXXXXX";

    ScratchFolder() { std::filesystem::current_path(mkdtemp(path.data())); }
    ~ScratchFolder() { std::filesystem::remove_all(path); }
};

struct Entry {
    uint8_t opcode = 0, flags = 0;
    uint16_t id = 0;
    uint32_t nsid = 0;
    uint64_t tag = 0, metadata = 0, prp1 = 0, prp2 = 0;
    uint32_t d10 = 0, d11 = 0, d12 = 0, d13 = 0, d14 = 0, d15 = 0;
};

struct Reply {
    uint32_t result, reserved;
    uint16_t head, queue, id, status_and_phase;

    uint32_t status() const { return status_and_phase >> 1 & 0x7ff; }
};

class Host {
public:
    static constexpr uint64_t base = 0x1'0000'0000, memory_bytes = 4 << 20, message_address = 0x2'0000'0040;
    static constexpr uint64_t buffer = base + (1 << 20);  // the rings lie below it
    static constexpr uint32_t enabled = 0x460001, configuration = 0x14, status = 0x1c;

    explicit Host(const std::string& settings = "", uint64_t delay = 0) : transfer_time(delay) {
        open(settings);
    }
    Host(const Host&) = delete;
    Host& operator=(const Host&) = delete;
    ~Host() { kilnsim_close(device); }

    // A new device in the same computer.
    void open(const std::string& settings) {
        kilnsim_close(device);
        must(kilnsim_open((plain_device + settings).c_str(), 1, &device));
        const kilnsim_bus bus{this,
                              [](void* self, uint64_t id, uint64_t address, void* data, size_t size) {
                                  static_cast<Host*>(self)->start({id, address, data, nullptr, size});
                              },
                              [](void* self, uint64_t id, uint64_t address, const void* data, size_t size) {
                                  static_cast<Host*>(self)->start({id, address, nullptr, data, size});
                              },
                              [](void* self, int high) { static_cast<Host*>(self)->line = high != 0; },
                              [](void* self, uint64_t address, uint32_t data) {
                                  static_cast<Host*>(self)->messages.emplace_back(address, data);
                              }};
        must(kilnsim_attach(device, "nvme", &bus));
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

    void enable(uint32_t entries = 16) {
        write(4, 0x6, 2, KILNSIM_CONFIG);
        write(configuration, 0);
        wait_until([&] { return read(status) == 0; });
        lay_rings(0, entries, entries);
        write(0x24, (entries - 1) << 16 | (entries - 1));
        write(0x28, submission_ring(0), 8);
        write(0x30, completion_ring(0), 8);
        write(configuration, enabled);
        check(read(status) == 1, "the controller is not ready");
    }
    void use_messages() const {
        for (uint32_t vector = 0; vector < 4; ++vector) {
            write(0x2000 + 16 * vector, message_address, 8);
            write(0x2008 + 16 * vector, 100 + vector, 8);
        }
        write(0x42, 0x8000, 2, KILNSIM_CONFIG);
    }
    void add_queues(uint32_t id, uint32_t entries = 64, uint32_t vector = 0,
                    uint32_t completion_entries = 0) {
        const Rings& rings = lay_rings(id, entries, completion_entries > 0 ? completion_entries : entries);
        admin({.opcode = 5,
               .prp1 = completion_ring(id),
               .d10 = (rings.completions - 1) << 16 | id,
               .d11 = vector << 16 | 3});
        admin(
            {.opcode = 1, .prp1 = submission_ring(id), .d10 = (entries - 1) << 16 | id, .d11 = id << 16 | 1});
    }
    void start_up() {
        enable();
        add_queues(1);
    }

    uint16_t submit(uint32_t queue, Entry entry) {
        Rings& rings = rings_[queue];
        entry.id = next_id_++;
        put(submission_ring(queue) + 64 * rings.tail, entry);
        rings.tail = (rings.tail + 1) % rings.submissions;
        write(0x1000 + 8 * queue, rings.tail);
        return entry.id;
    }
    bool has_reply(uint32_t queue) { return (peek(queue).status_and_phase & 1) == rings_[queue].phase; }
    Reply take(uint32_t queue) {
        wait_until([&] { return has_reply(queue); });
        const Reply reply = peek(queue);
        Rings& rings = rings_[queue];
        rings.head = (rings.head + 1) % rings.completions;
        if (rings.head == 0) rings.phase ^= 1;
        write(0x1004 + 8 * queue, rings.head);
        return reply;
    }
    Reply run(uint32_t queue, const Entry& entry, uint32_t wanted = 0) {
        const uint16_t id = submit(queue, entry);
        const Reply reply = take(queue);
        check(reply.id == id && reply.queue == queue, "the reply is to another command");
        check(reply.status() == wanted, std::hex, "opcode ", +entry.opcode, " with ", entry.d10, ", ",
              entry.d11, " on queue ", queue, " gave status ", reply.status(), " and not ", wanted);
        return reply;
    }
    uint32_t admin(const Entry& entry, uint32_t wanted = 0) { return run(0, entry, wanted).result; }
    void read_log(uint32_t page) {
        admin({.opcode = 2, .nsid = ~0U, .prp1 = buffer, .d10 = 127 << 16 | page});
    }

    // Of at most two pages, at `buffer`.
    static Entry transfer(uint8_t opcode, uint64_t block, uint32_t blocks, uint32_t more = 0) {
        return {.opcode = opcode,
                .nsid = 1,
                .prp1 = buffer,
                .prp2 = buffer + 4096,
                .d10 = static_cast<uint32_t>(block),
                .d11 = static_cast<uint32_t>(block >> 32),
                .d12 = (blocks - 1) | more};
    }
    void write_blocks(uint64_t block, uint32_t blocks, uint8_t value, uint32_t more = 0) {
        std::memset(at(buffer), value, blocks * 512);
        run(1, transfer(1, block, blocks, more));
    }
    // The first byte of each.
    Bytes read_blocks(uint64_t block, uint32_t blocks) {
        std::memset(at(buffer), 0xee, blocks * 512);
        run(1, transfer(2, block, blocks));
        Bytes firsts;
        for (uint32_t index = 0; index < blocks; ++index) firsts.push_back(*at(buffer + 512 * index));
        return firsts;
    }

    static uint64_t submission_ring(uint32_t queue) { return base + 0x20000 * queue; }
    static uint64_t completion_ring(uint32_t queue) { return submission_ring(queue) + 0x10000; }

    kilnsim_device* device = nullptr;
    Bytes memory = Bytes(memory_bytes);
    uint64_t transfer_time;  // 0 ends each transfer inside its callback
    bool line = false;
    std::vector<std::pair<uint64_t, uint32_t>> messages;

private:
    struct Transfer {
        uint64_t id, address;
        void* into;
        const void* from;
        size_t size;
    };
    struct Rings {
        uint32_t submissions = 0, completions = 0, tail = 0, head = 0, phase = 1;
    };

    const Rings& lay_rings(uint32_t id, uint32_t submissions, uint32_t completions) {
        std::memset(at(completion_ring(id)), 0, 16 * completions);
        return rings_[id] = {submissions, completions};
    }
    Reply peek(uint32_t queue) { return get<Reply>(completion_ring(queue) + 16 * rings_[queue].head); }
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

    std::multimap<uint64_t, Transfer> transfers_;
    std::map<uint32_t, Rings> rings_;
    uint16_t next_id_ = 0;
};

}  // namespace kilnsim::testing
