// The NVMe controller's queues, interrupts, reset, shutdown and snapshots, and a host that does anything at
// all.

#include <fstream>
#include <set>
#include <utility>

#include "nvme_driver.h"
#include "sim/random.h"

using namespace kilnsim;
using namespace kilnsim::testing;

namespace {

constexpr uint64_t buffer = Host::buffer, millisecond = 1'000'000;
const std::string with_cache = "cache.size = 1MiB\n";
const Entry flush{.opcode = 0, .nsid = 1};

void waits_for_room_in_a_small_completion_queue() {
    Host host("", 300);
    host.enable();
    check(host.admin({.opcode = 9, .d10 = 7, .d11 = 1000 << 16 | 1}) == (62 << 16 | 1), "queues granted");
    host.add_queues(1, 256, 0, 3);
    host.add_queues(2, 256);
    for (int round = 0; round < 2; ++round) {
        std::set<std::pair<int, int>> open;
        for (uint32_t count = 0; count < 400; ++count)
            open.emplace(1 + count % 2, host.submit(1 + count % 2, Host::transfer(1, 8 * count, 8)));
        host.wait(200 * millisecond);
        for (uint32_t count = 0; count < 400; ++count) {
            const Reply reply = host.take(2 - count / 200);
            check(reply.status() == 0 && open.erase({reply.queue, reply.id}) == 1, "a reply came twice");
        }
    }
    check(host.figure("nvme.most_outstanding") == 400, "all were under way at once");

    for (int count = 0; count < 9; ++count) host.submit(1, Host::transfer(1, 0, 8));
    host.wait(500'000);
    host.admin({.opcode = 0, .d10 = 1});
    check(host.figure("host.writes") == 809, "a deletion waits for the queue's commands, and not for room");
    host.admin({.opcode = 4, .d10 = 1});
    host.add_queues(1);
    host.run(1, flush);
}

void holds_the_line_until_entries_are_read() {
    Host host;
    host.start_up();
    check(!host.line, "idle");
    host.submit(1, flush);
    host.submit(1, flush);
    host.wait(0);
    check(host.line && (host.read(6, 1, KILNSIM_CONFIG) & 8) != 0, "raised");
    host.write(0x0c, 1);
    check(!host.line, "INTMS");
    host.write(0x10, 1);
    host.write(4, 0x406, 2, KILNSIM_CONFIG);
    check(!host.line, "disabled in the PCI command register");
    host.write(4, 0x6, 2, KILNSIM_CONFIG);
    host.take(1);
    check(host.line, "one entry is left");
    host.take(1);
    check(!host.line && host.messages.empty(), "lowered");
}

void sends_masks_and_coalesces_messages() {
    Host host;
    host.use_messages();
    host.enable();
    host.add_queues(1, 64, 3);
    const auto sent = [&] { return std::exchange(host.messages, {}); };
    const decltype(host.messages) one{{Host::message_address, 103}};
    sent();
    host.run(1, flush);
    check(sent() == one && !host.line, "the queue's own vector");
    host.write(0x203c, 1);
    host.run(1, flush);
    check(sent().empty() && host.read(0x3000, 8) == 8, "masked, it is pending");
    host.write(0x203c, 0);
    check(sent() == one && host.read(0x3000, 8) == 0, "unmasked, it is sent");

    host.admin({.opcode = 9, .d10 = 8, .d11 = 2 << 8 | 2});  // three entries, or 200 us
    sent();
    for (int count = 0; count < 4; ++count) host.run(1, flush);
    host.wait(199'999);
    check(sent() == one, "one message for three entries");
    host.wait(1);
    check(sent() == one, "and one for the fourth, in time");
    host.admin({.opcode = 9, .d10 = 9, .d11 = 1 << 16 | 3});
    sent();
    host.run(1, flush);
    check(sent() == one, "this vector is exempt");
}

void reports_events() {
    Host host;
    host.start_up();
    for (int count = 0; count < 4; ++count) host.submit(0, {.opcode = 0xc});
    host.admin({.opcode = 0xc}, 0x105);
    host.write(0x1008, 64);
    check(host.take(0).result == 0x010100, "a doorbell's value is invalid");
    host.write(0x1028, 0);
    check(!host.has_reply(0), "masked until the log is read");
    host.read_log(1);
    host.write(0x1028, 0);
    check(host.take(0).result == 0x010000, "there is no such doorbell");
    host.admin({.opcode = 9, .d10 = 0xb, .d11 = 2});
    host.admin({.opcode = 9, .d10 = 4, .d11 = 280});
    check(host.take(0).result == 0x020101, "over the temperature threshold");
    check(host.admin({.opcode = 8}) == 1, "Abort aborts nothing");
}

void resets_and_shuts_down() {
    Host host(with_cache, 1000);
    host.start_up();
    host.write_blocks(0, 8, 5, 1 << 30);
    host.admin({.opcode = 9, .d10 = 6, .d11 = 0});
    host.submit(1, Host::transfer(1, 8, 8));
    host.wait(5000);
    host.write(Host::configuration, 0);
    check(host.read(Host::status) == 1, "it stays ready while work is under way");
    const Bytes before = host.memory;
    host.wait(millisecond);
    check(host.read(Host::status) == 0 && host.memory == before && !host.line, "nothing follows a reset");

    host.start_up();
    check(host.read_blocks(0, 1) == Bytes{5}, "data outlives it");
    host.write_blocks(16, 8, 1);
    host.write(Host::configuration, Host::enabled | 1 << 14);
    host.wait(199'999);
    check(host.read(Host::status) == 0x5, "shutting down, with the cache on again");
    host.wait(1);
    check(host.read(Host::status) == 0x9 && host.figure("nand.programs") == 3, "shut down after the flush");

    host.write(Host::configuration, 0);
    host.write(Host::configuration, Host::enabled | 1 << 7);
    check(host.read(Host::status) == 2, "pages of 8 KiB are a fatal error");
    host.enable();
    host.write(4, 0x2, 2, KILNSIM_CONFIG);
    host.submit(0, {.opcode = 8});
    check((host.read(Host::status) & 2) != 0, "so is a queue that cannot be reached");
}

void comes_back_from_a_shutdown_while_disabled() {
    Host host;
    host.write(Host::configuration, 1 << 14);
    host.wait(0);
    host.write(Host::configuration, 0);
    check(host.read(Host::status) == 8, "only enabling ends that");
    host.start_up();
    host.run(1, flush);
}

void makes_queues_only_of_the_agreed_entry_sizes() {
    Host host;
    host.start_up();
    host.write(Host::configuration, 0x560001);
    host.admin({.opcode = 5, .prp1 = buffer, .d10 = 7 << 16 | 2, .d11 = 1}, 0x102);
    host.write(Host::configuration, 0x400001);
    host.admin({.opcode = 1, .prp1 = buffer, .d10 = 7 << 16 | 2, .d11 = 1 << 16 | 1}, 0x102);
}

// `loaded` is the file that is saved, or the one that an earlier release saved here.
void goes_on_from_a_snapshot(const char* loaded) {
    Host host(with_cache, 1000);
    host.use_messages();
    host.enable();
    host.add_queues(1, 64, 2, 2);
    host.write_blocks(40, 8, 6);
    host.submit(0, {.opcode = 0xc});
    for (int count = 0; count < 3; ++count) host.submit(1, flush);
    check(kilnsim_save(host.device, "snapshot") == KILNSIM_BAD_INPUT, "saved with work under way");
    host.wait(millisecond);
    must(kilnsim_set_paused(host.device, 1));
    host.submit(1, flush);
    check(kilnsim_is_quiet(host.device) == 1, "paused, it fetches nothing");
    must(kilnsim_save(host.device, "snapshot"));

    host.open(with_cache);
    host.messages.clear();
    must(kilnsim_load(host.device, loaded));
    must(kilnsim_start_checking(host.device));
    for (int count = 0; count < 4; ++count) check(host.take(1).status() == 0, "a waiting command failed");
    check(host.read_blocks(39, 2) == Bytes{0, 6} && host.messages.back().second == 102,
          "contents and vector");
    check(host.figure("nand.reads") == 1 && host.figure("verify.reads_checked") == 1, "the FTL's state");
    host.write(0x1028, 0);
    check(host.take(0).result == 0x010000, "the event request");
}

void refuses_a_damaged_snapshot() {
    Host host;
    must(kilnsim_save(host.device, "snapshot"));
    std::fstream("snapshot", std::ios::in | std::ios::out).seekp(100).put('!');
    host.open("");
    check(kilnsim_load(host.device, "snapshot") == KILNSIM_BAD_INPUT, "a damaged snapshot was loaded");
}

// Mostly values that are nearly right, since those get furthest.
Entry drawn_command(Random& random, bool is_admin) {
    const auto either = [&](uint64_t likely) {
        return random.chance(0.07) ? random.next() >> random.below(64) : likely;
    };
    const auto word = [&](uint64_t likely) { return static_cast<uint32_t>(either(likely)); };
    const auto page = [&] { return either(buffer + 4096 * random.below(16)); };
    const auto halves = [&](uint64_t high, uint64_t low) {
        return word(random.below(high) << 16 | random.below(low));
    };
    constexpr std::array<uint8_t, 7> io_opcodes{0, 1, 1, 2, 2, 8, 9};
    return {.opcode = static_cast<uint8_t>(either(is_admin ? random.below(13) : io_opcodes[random.below(7)])),
            .flags = static_cast<uint8_t>(either(0)),
            .nsid = word(is_admin ? random.below(2) : 1),
            .tag = random.next(),
            .prp1 = page(),
            .prp2 = random.chance(0.5) ? page() : either(buffer - 8 * random.below(40)),
            .d10 = is_admin ? halves(9, 12) : word(random.below(device_blocks)),
            .d11 = is_admin ? halves(4, 4) : word(random.below(8) == 0 ? 4 : 0),
            .d12 = is_admin ? word(0) : word(random.below(64))};
}

void survives_any_host(uint64_t seed, std::set<uint32_t>& statuses) {
    Random random(seed);
    Host host(seed % 2 == 0 ? with_cache : "ftl.mapping_unit = 1KiB\n");
    must(kilnsim_start_checking(host.device));
    for (int life = 0; life < 6; ++life) {
        host.transfer_time = 0;
        host.enable(8);
        for (const uint32_t queue : {1, 2}) host.add_queues(queue, 8, 0, 2 + random.below(7));
        host.write_blocks(life, 3, 77);
        check(host.read_blocks(life + 2, 1) == Bytes{77}, "it does not work after a reset");
        for (uint64_t entry = 1; entry <= 512; ++entry)
            host.put(buffer - 8 * entry, buffer + 4096 * random.below(16));
        for (int action = 0; action < 150; ++action) {
            host.transfer_time = random.below(3) * random.below(50'000);
            const auto queue = static_cast<uint32_t>(random.below(3));
            const uint64_t choice = random.below(100);
            if (choice < 55) host.submit(queue, drawn_command(random, queue == 0));
            if (choice >= 55 && choice < 75) host.wait(random.below(millisecond));
            if (choice == 75) host.write(0x1000 + 4 * random.below(10), random.below(10));
            if (choice == 76) host.write(random.below(0x40), random.next(), 1 << random.below(4));
            if (choice == 77) host.write(random.below(0x4100) & ~3, random.next(), 1 << random.below(4));
            if (choice == 78)
                host.write(random.below(0x50), random.next(), 1 << random.below(4), KILNSIM_CONFIG);
            if (choice == 79) host.read(random.next() >> random.below(64), 8, random.below(2));
            while (choice % 3 == 0 && host.has_reply(queue)) statuses.insert(host.take(queue).status());
        }
    }
    host.wait_until([&] { return kilnsim_is_quiet(host.device) == 1; });
    check(host.figure("verify.mismatches") == 0, "wrong data");
}

}  // namespace

int main(int count, char** arguments) {
    return run_checks([&] {
        if (count == 2) return goes_on_from_a_snapshot(arguments[1]);
        const ScratchFolder folder;
        waits_for_room_in_a_small_completion_queue();
        holds_the_line_until_entries_are_read();
        sends_masks_and_coalesces_messages();
        reports_events();
        resets_and_shuts_down();
        comes_back_from_a_shutdown_while_disabled();
        makes_queues_only_of_the_agreed_entry_sizes();
        goes_on_from_a_snapshot("snapshot");
        refuses_a_damaged_snapshot();
        std::set<uint32_t> statuses;
        for_each_seed(std::span(arguments, count), 30,
                      [&](uint64_t seed) { survives_any_host(seed, statuses); });
        for (const uint32_t status : {0x0, 0x1, 0x2, 0x4, 0xb, 0x13, 0x80, 0x100, 0x101, 0x102, 0x109})
            check(statuses.contains(status), "the drawn commands never met status ", status);
    });
}
