#pragma once

// An NVMe driver. Its numbers are the specification's, and it shares no header with the controller.

#include "computer.h"

namespace kilnsim::testing {

inline constexpr uint64_t device_blocks = 12288;

struct Entry {
    uint8_t opcode = 0, flags = 0;
    uint16_t id = 0;
    uint32_t nsid = 0;
    uint64_t tag = 0, metadata = 0, prp1 = 0, prp2 = 0;
    uint32_t d10 = 0, d11 = 0, d12 = 0, d13 = 0, d14 = 0, d15 = 0;
};

struct Reply {
    uint32_t result, result_high;
    uint16_t head, queue, id, status_and_phase;

    uint32_t status() const { return status_and_phase >> 1 & 0x7ff; }
};

class Host : public Computer {
public:
    static constexpr uint64_t message_address = 0x2'0000'0040;
    static constexpr uint64_t buffer = base + (1 << 20);  // the rings lie below it
    static constexpr uint32_t enabled = 0x460001, configuration = 0x14, status = 0x1c;

    explicit Host(const std::string& settings = "", uint64_t delay = 0) : Computer("nvme", settings, delay) {}

    void enable(uint32_t entries = 16) {
        write(4, 0x6, 2, KILNSIM_CONFIG);
        write(configuration, 0);
        wait_until([&] { return (read(status) & 1) == 0; });
        lay_rings(0, entries, entries);
        write(0x24, (entries - 1) << 16 | (entries - 1));
        write(0x28, submission_ring(0), 8);
        write(0x30, completion_ring(0), 8);
        const bool has_further_command_sets = (read(0, 8) >> 43 & 1) != 0;
        write(configuration, enabled | (has_further_command_sets && knows_zones ? 6 << 4 : 0));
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

    bool knows_zones = true;

private:
    struct Rings {
        uint32_t submissions = 0, completions = 0, tail = 0, head = 0, phase = 1;
    };

    const Rings& lay_rings(uint32_t id, uint32_t submissions, uint32_t completions) {
        std::memset(at(completion_ring(id)), 0, 16 * completions);
        return rings_[id] = {submissions, completions};
    }
    Reply peek(uint32_t queue) { return get<Reply>(completion_ring(queue) + 16 * rings_[queue].head); }

    std::map<uint32_t, Rings> rings_;
    uint16_t next_id_ = 0;
};

}  // namespace kilnsim::testing
