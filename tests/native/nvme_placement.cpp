// Flexible Data Placement, as a driver sees it.

#include <set>

#include "nvme_driver.h"
#include "sim/random.h"

using namespace kilnsim;
using namespace kilnsim::testing;

namespace {

constexpr uint64_t buffer = Host::buffer, unit_blocks = 128;
constexpr uint32_t configurations = 0x20, usage = 0x21, statistics = 0x22, controller_events = 0x23,
                   host_events = 0x123;

Entry placed(uint64_t block, uint32_t blocks, uint32_t identifier, uint32_t directive = 2) {
    Entry entry = Host::transfer(1, block, blocks, directive << 20);
    entry.d13 = identifier << 16;
    return entry;
}

Entry log_of_group(uint32_t page, uint32_t group = 1) {
    return {.opcode = 2, .prp1 = buffer, .d10 = 1023 << 16 | page, .d11 = group << 16};
}

uint32_t count_events(Host& host, uint32_t page) {
    host.admin(log_of_group(page));
    return host.get<uint32_t>(buffer);
}

void log_events(Host& host, uint32_t handle, const Bytes& types, bool on = true, uint32_t wanted = 0) {
    std::ranges::copy(types, host.at(buffer));
    const auto count = static_cast<uint32_t>(types.size());
    host.admin({.opcode = 9, .nsid = 1, .prp1 = buffer, .d10 = 0x1e, .d11 = count << 16 | handle, .d12 = on},
               wanted);
}

uint64_t blocks_left(Host& host, uint32_t handle) {
    host.run(1, {.opcode = 0x12, .nsid = 1, .prp1 = buffer, .d10 = 1, .d11 = 1011});
    const uint64_t entry = buffer + 16 + 32 * handle;
    check(host.get<uint16_t>(buffer + 14) == 3 && host.get<uint32_t>(entry) == (handle << 16 | handle),
          "the handles");
    return host.get<uint64_t>(entry + 8);
}

Entry update(Host& host, uint16_t handle) {
    host.put(buffer, handle);
    return {.opcode = 0x1d, .nsid = 1, .prp1 = buffer, .d10 = 1};
}

// In the order in which Linux asks, before it offers write streams.
void describes_its_handles() {
    Host host(with_handles + "fdp.isolation = persistent\n");
    host.start_up();
    host.admin({.opcode = 6, .prp1 = buffer, .d10 = 1});
    check(host.get<uint32_t>(buffer + 96) == 0x80010 && host.get<uint16_t>(buffer + 340) == 1,
          "CTRATT and ENDGIDMAX");
    host.admin({.opcode = 6, .nsid = 1, .prp1 = buffer});
    check(host.get<uint16_t>(buffer + 102) == 1 && host.admin({.opcode = 0xa, .d10 = 0x1d, .d11 = 1}) == 1,
          "it is on in group 1");
    host.admin(log_of_group(configurations));
    check(
        host.get<uint64_t>(buffer) == uint64_t{96} << 32 && host.get<uint64_t>(buffer + 16) == 0x1'0090'0050,
        "one valid configuration, of 80 bytes, with one reclaim group");
    check(host.get<uint16_t>(buffer + 24) == 3 && host.get<uint64_t>(buffer + 32) == 65536 &&
              *host.at(buffer + 88) == 2,
          "three persistently isolated handles, with units of 64 KiB");
    check(blocks_left(host, 2) == unit_blocks, "a new unit");
    host.admin(log_of_group(usage));
    check(host.get<uint16_t>(buffer) == 3 && *host.at(buffer + 24) == 1, "all are in use");
    host.admin({.opcode = 6, .prp1 = buffer, .d10 = 0x19});
    check(host.get<uint32_t>(buffer) == 0x10001, "the list of groups");
    for (const uint32_t page : {9U, usage}) host.admin(log_of_group(page, 2), 0x02);
    host.admin({.opcode = 9, .d10 = 0x1d, .d11 = 1}, 0x0c);

    Host plain;
    plain.start_up();
    plain.admin(log_of_group(configurations), 0x109);
    plain.admin({.opcode = 0xa, .d10 = 0x1d, .d11 = 1}, 0x02);
    plain.run(1, update(plain, 0), 0x01);
    plain.run(1, placed(0, 8, 1));
}

void places_writes() {
    Host host(with_handles);
    host.start_up();
    for (const Entry& entry : {placed(0, 16, 1), placed(16, 8, 2), placed(24, 8, 2, 0), placed(32, 8, 0x101)})
        host.run(1, entry);
    host.run(1, placed(0, 8, 1, 1), 0x02);
    check(blocks_left(host, 0) == unit_blocks - 16 && blocks_left(host, 1) == unit_blocks - 16 &&
              blocks_left(host, 2) == unit_blocks - 8,
          "handle 0 has the write without a directive, and the one with no such identifier");
    host.admin(log_of_group(statistics));
    check(host.get<uint64_t>(buffer) == 40 * 512 && host.get<uint64_t>(buffer + 16) == 40 * 512,
          "the statistics");
    host.admin(log_of_group(9));
    check(host.get<uint64_t>(buffer + 80) == 1 && host.get<uint64_t>(buffer + 112) == 4, "the group's log");

    host.admin({.opcode = 0x19, .nsid = 1, .d11 = 1, .d12 = 2 << 8});
    host.start_up();
    host.admin({.opcode = 0x1a, .nsid = 1, .prp1 = buffer, .d10 = 1023, .d11 = 1});
    check(*host.at(buffer) == 5 && *host.at(buffer + 32) == 1, "the directive is off, even after a reset");
    host.run(1, placed(40, 8, 2));
    check(blocks_left(host, 2) == unit_blocks - 8, "and so is ignored");
}

void logs_the_hosts_events() {
    const std::string settings = with_handles + "cache.size = 1MiB\n";
    Host host(settings);
    host.start_up();
    host.run(1, placed(0, 8, 9));
    check(count_events(host, host_events) == 0, "none is logged unasked");
    log_events(host, 0, {3});
    log_events(host, 1, {0, 3});
    log_events(host, 1, {3}, false);
    log_events(host, 1, {1}, true, 0x02);
    log_events(host, 3, {0}, true, 0x02);
    check(host.admin({.opcode = 0xa, .nsid = 1, .prp1 = buffer, .d10 = 0x1e, .d11 = 255 << 16 | 1}) == 4 &&
              host.get<uint64_t>(buffer) == 0x0081'0080'0003'0100,
          "four types, of which handle 1 logs the first");
    host.wait(7'000'000 - host.now());
    host.run(1, placed(8, 8, 1));
    host.run(1, update(host, 3), 0x02);
    host.run(1, update(host, 1));
    check(blocks_left(host, 1) == unit_blocks, "the cached write went to the old unit");

    must(kilnsim_save(host.device, "snapshot"));
    host.open(settings);
    must(kilnsim_load(host.device, "snapshot"));
    check(count_events(host, host_events) == 1 && host.get<uint32_t>(buffer + 64) == 0x0001'0700 &&
              host.get<uint64_t>(buffer + 68) == 7 && host.get<uint32_t>(buffer + 76) == 1 &&
              *host.at(buffer + 98) == 1,
          "a unit of handle 1 was left early, at 7 ms, in namespace 1");
    for (uint32_t identifier = 100; identifier < 170; ++identifier) host.run(1, placed(0, 8, identifier));
    check(count_events(host, host_events) == 63 && host.get<uint32_t>(buffer + 64) == (107 << 16 | 0x0703),
          "the last 63 invalid identifiers");
    check(count_events(host, controller_events) == 0, "they are the host's");
}

void goes_on_while_it_collects_garbage(uint64_t seed, std::set<uint8_t>& types) {
    Random random(seed);
    Host host(with_handles + (seed % 2 == 0 ? "cache.size = 64KiB\n" : ""));
    must(kilnsim_precondition(host.device, "full", 1));
    must(kilnsim_start_checking(host.device));
    host.start_up();
    for (uint32_t handle = 0; handle < 3; ++handle) log_events(host, handle, {0x80, 0x81});
    for (int round = 0; round < 200; ++round) {
        for (int count = 0; count < 4; ++count) {
            const uint32_t handle = random.below(3);
            host.submit(1, random.chance(0.03) ? update(host, handle)
                                               : placed(8 * random.below(device_blocks / 8), 8, handle));
        }
        for (int count = 0; count < 4; ++count) check(host.take(1).status() == 0, "a command failed");
    }
    for (uint64_t index = count_events(host, controller_events); index > 0; --index) {
        const uint64_t entry = buffer + 64 * index;
        types.insert(*host.at(entry));
        const uint16_t moved = host.get<uint16_t>(entry + 18);
        check(*host.at(entry) != 0x80 ||
                  (moved > 0 && moved <= unit_blocks && host.get<uint64_t>(entry + 20) < device_blocks),
              "what garbage collection moved");
    }
    check(host.figure("verify.mismatches") == 0, "wrong data");
}

}  // namespace

int main(int count, char** arguments) {
    return run_checks([&] {
        const ScratchFolder folder;
        describes_its_handles();
        places_writes();
        logs_the_hosts_events();
        std::set<uint8_t> types;
        for_each_seed(std::span(arguments, count), 4,
                      [&](uint64_t seed) { goes_on_while_it_collects_garbage(seed, types); });
        check(types == std::set<uint8_t>{0x80, 0x81}, "the controller's events");
    });
}
