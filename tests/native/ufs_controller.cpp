// The UFS controller's life: interrupts, sleep, task management, faults, snapshots, and any host at all.

#include <cmath>
#include <set>

#include "sim/random.h"
#include "ufs_driver.h"

using namespace kilnsim;
using namespace kilnsim::testing;

namespace {

using Host = UfsHost;
constexpr uint64_t buffer = Host::buffer, microsecond = 1000, millisecond = 1'000'000;
constexpr uint8_t in = Host::in, out = Host::out;
const std::string sleepy =
    "power.idle = 1W\npower.sleep_after = 10ms, 2s\npower.wake_time = 100us, 3ms\npower.sleep = 100mW, "
    "10mW\n";

void interrupts_and_aggregates() {
    Host host;
    host.start_up();
    host.submit(Host::transfer(out, 0, 1), 31);
    check(!host.line && host.take(31).verdict == 0 && host.line && host.read(0x64) >> 31 == 1,
          "one interrupt");
    host.write(0x24, 0);
    check(!host.line && host.read(Host::interrupts) == 1, "masked");
    host.write(Host::interrupts, 1);
    host.write(0x24, 1);

    Request quiet = Host::transfer(out, 0, 1);
    quiet.header &= ~(1U << 24);
    host.write(0x4c, 0x81000300 | 25);  // three commands, or 1 ms
    for (uint32_t slot = 0; slot < 3; ++slot) host.submit(quiet, slot);
    host.take(1);
    check(!host.line && (host.read(0x4c) >> 20 & 1) == 1, "two are counted");
    host.take(2);
    check(host.line, "the third interrupts");
    host.write(0x4c, 0x80010000);
    host.ask(quiet);
    host.wait(millisecond - 1);
    check(!host.line, "too early");
    host.wait(1);
    check(host.line, "the time-out");
}

void fills_every_slot() {
    Host host("ufs.queue_depth = 4\n", 300);
    host.start_up();
    for (uint32_t slot = 0; slot < 32; ++slot) host.lay(Host::transfer(out, slot, 1), slot);
    host.write(Host::doorbell, ~0U);
    for (uint32_t slot = 0; slot < 32; ++slot) check(host.take(slot).field(3) == slot, "the tag");
    check(host.figure("ufs.most_outstanding") == 32 && host.figure("nand.programs") == 32, "all at once");
}

void sleeps_and_wakes() {
    Host host(sleepy);
    host.start_up();
    const auto time_of = [&](const Request& request) {
        const uint64_t start = host.now();
        host.run(request);
        return host.now() - start;
    };
    const Request read = Host::transfer(in, 0, 1);
    const uint64_t awake = time_of(read);
    check(host.read(Host::timer) == (1 << 10 | 1000), "the timer starts as power.sleep_after");
    host.wait(10 * millisecond - 1);
    check(time_of(read) == awake, "not yet asleep");
    host.wait(10 * millisecond);
    check(time_of(read) == awake + 100 * microsecond && time_of(read) == awake, "one wake-up");

    must(kilnsim_reset_statistics(host.device));
    host.write(Host::timer, 3 << 10 | 150);
    host.wait(3150 * millisecond);
    const auto joules_are = [&](const char* name, double joules) {
        check(std::abs(host.figure(name) - joules) < 1e-9, name, " is ", host.figure(name));
    };
    joules_are("energy.idle_j", 0.15);
    joules_are("energy.sleep_j", 0.3);  // only the driver can begin the second state
    host.write(Host::timer, 0);
    host.run(Host::power_condition(2));
    host.wait(1000 * millisecond);
    joules_are("energy.sleep_j", 0.31);
    host.run(read, 0x020402);
    check(host.attribute(2) == 0x22 && time_of(Host::power_condition(1)) == 3 * millisecond, "from Sleep");

    host.wait(1000 * millisecond);
    check(time_of(read) == awake, "without the timer it stays awake");
    check(host.link_command(0x17) == 0 && host.power_change(0x40) == 1 && host.link_attribute(0x41) == 1,
          "hibernated");
    check(host.ask(read).verdict == 5 && host.link_command(3, 0x1587) == 8, "the link carries nothing");
    const uint64_t start = host.now();
    check(host.link_command(0x18) == 0 && (host.read(Host::status) & 8) == 0 && host.power_change(0x20) == 1,
          "left");
    check(host.now() - start == 100 * microsecond && time_of(read) == awake, "the same cost");
    check(host.figure("ufs.hibernations") == 2 && host.figure("power.wake_ups") == 3, "counts");
    host.submit(read);
    check(host.link_command(0x17) == 1, "it hibernated under a request");
}

void manages_tasks() {
    Host host;
    host.start_up();
    for (uint32_t slot = 0; slot < 3; ++slot) host.submit(Host::transfer(out, slot, 1), slot);
    check(host.manage(0x80, 1) == 8 && host.manage(0x80, 9) == 0 && host.manage(0x81) == 8, "queries");
    check(host.manage(0x01, 1) == 0 && host.manage(0x80, 1) == 0, "ABORT TASK");
    host.wait(10 * millisecond);
    check(host.read(Host::doorbell) == 2 && *host.at(Host::base + 32 + 8) == 0x0f,
          "it alone has no response");
    host.write(0x5c, ~2U);
    check(host.read(Host::doorbell) == 0 && host.manage(0x81) == 0, "cleared");
    check(host.manage(0x20) == 4 && host.manage(0x01, 0, 7) == 9, "errors");

    host.submit(Host::transfer(in, 0, 1), 4);
    check(host.manage(0x08) == 0, "LOGICAL UNIT RESET");
    host.write(0x5c, 0);
    host.run(Host::command({0}), 0x062900);

    host.transfer_time = millisecond;
    *host.at(buffer) = 9;
    host.submit(Host::transfer(in, 0, 1));
    host.wait(3 * millisecond + 100 * microsecond);  // its data is on the way
    host.transfer_time = 0;
    check(host.manage(0x02) == 0 && *host.at(buffer) == 0, "the reply must wait for the data");
}

void stops_at_a_bus_error() {
    Host host("", 100);
    host.start_up();
    host.write_blocks(5, 1, 4);
    Request astray = Host::transfer(in, 0, 1);
    astray.regions[0].first = 0x5000;
    host.submit(astray);
    host.wait(millisecond);
    host.write(0x60, 1);
    check(host.read(Host::interrupts) == 0x20000 && host.line && host.read(0x60) == 0,
          "a system bus fatal error");
    host.start_up();
    host.submit(Host::transfer(in, 5, 1));
    host.write(Host::enable, 0);
    check(host.read(Host::enable) == 1, "a reset waits for transfers");
    host.start_up();
    check(host.read_blocks(5, 1) == Bytes{4}, "the disk outlasts a reset");
}

// `loaded` is the file that is saved, or the one that an earlier release saved here.
void goes_on_from_a_snapshot(const char* loaded) {
    Host host(sleepy);
    host.start_up();
    host.set_power_mode(1, 1);
    host.write_blocks(40, 1, 6);
    host.wait(20 * millisecond);
    must(kilnsim_set_paused(host.device, 1));
    host.submit(Host::transfer(in, 40, 1));
    check(kilnsim_is_quiet(host.device) == 1, "paused, it fetches nothing");
    must(kilnsim_save(host.device, "snapshot"));
    *host.at(buffer) = 0;
    host.open(ufs_link + sleepy);
    must(kilnsim_load(host.device, loaded));
    must(kilnsim_set_paused(host.device, 0));
    const uint64_t start = host.now();
    check(host.take().sense() == 0 && *host.at(buffer) == 6, "the waiting command");
    // Waking, flash, and 4,224 and twice 40 bytes at 145.76 MB/s.
    check(host.now() - start == 100'000 + 25'000 + 28'979 + 2 * 274,
          "the link's state: ", host.now() - start);
    host.open(ufs_link + "ufs.gear = 3\n");
    check(kilnsim_load(host.device, "snapshot") == KILNSIM_FAILED, "loaded under another gear");
}

// Mostly values that are nearly right, since those get furthest.
Request drawn_request(Random& random) {
    constexpr std::array<uint8_t, 14> opcodes{0,    3,    8,    0x0a, 0x12, 0x1b, 0x25,
                                              0x35, 0x42, 0x55, 0x5a, 0x88, 0x9e, 0xa0};
    const auto small = [&](uint64_t limit) { return static_cast<uint8_t>(random.below(limit)); };
    const uint8_t direction = random.chance(0.5) ? in : out;
    Request request =
        random.chance(0.4) ? Host::transfer(direction, random.below(disk_blocks), small(9))
        : random.chance(0.4)
            ? Host::query(small(9), small(32), small(20))
            : Host::command({opcodes[small(opcodes.size())], static_cast<uint8_t>(small(2) << 4), small(10),
                             0, small(64), 0, 0, 0, small(64)},
                            direction, 64, random.chance(0.8) ? 0 : Host::device_unit);
    while (random.chance(0.3)) request.upiu[small(32)] = random.next() >> random.below(64);
    if (random.chance(0.05)) request.header ^= 1U << (23 + small(9));
    if (random.chance(0.02)) request.regions.emplace_back(buffer + small(8), small(64));
    if (random.chance(0.02)) request.response_words = small(16);
    return request;
}

void survives_any_host(uint64_t seed, std::set<uint64_t>& outcomes) {
    Random random(seed);
    Host host(sleepy + (seed % 2 == 0
                            ? "cache.size = 1MiB\n"
                            : "nand.cell = mlc\nftl.placement = slc-cache\nidle.policy = timeout\n"));
    must(kilnsim_start_checking(host.device));
    for (uint32_t life = 0; life < 6; ++life) {
        host.transfer_time = 0;
        host.start_up();
        host.write_blocks(life, 3, 77);
        check(host.read_blocks(life + 2, 1) == Bytes{77}, "it does not work after a reset");
        for (int action = 0; action < 150; ++action) {
            host.transfer_time = random.below(3) * random.below(50'000);
            const auto slot = static_cast<uint32_t>(random.below(6));
            const uint64_t choice = random.below(200);
            if (choice < 120 && (host.read(Host::doorbell) >> slot & 1) == 0) {
                const Answer answer = host.take(slot);
                outcomes.insert(answer.verdict != 0 ? answer.verdict : answer.sense());
                for (uint64_t byte = 0; byte < 64; ++byte)
                    *host.at(buffer + byte) = random.chance(0.9) ? 0 : random.below(32);
                host.submit(drawn_request(random), slot);
            }
            if (choice >= 120 && choice < 180)
                host.wait(random.below(random.chance(0.1) ? 200 * millisecond : millisecond));
            if (choice >= 180 && choice < 188) {
                host.put(Host::task_list + 80 * slot + 16,
                         std::array<uint64_t, 3>{4 | uint64_t{1} << (40 + random.below(8)), 0,
                                                 random.below(6) << 24});
                host.write(0x78, 1U << slot);
            }
            if (choice >= 188 && choice < 193) host.write(random.chance(0.8) ? 0x5c : 0x7c, random.next());
            if (choice == 193) host.write(0x90, random.below(0x1b));
            if (choice == 194) host.write(0x94, (0x1560 + random.below(0x28)) << 16);
            if (choice == 195) host.write(random.below(0xa8) & ~3, random.next(), 1 << random.below(4));
            if (choice == 196)
                host.write(random.below(0x50), random.next(), 1 << random.below(4), KILNSIM_CONFIG);
            if (choice == 197)
                host.put(Host::base + 32 * slot + 16 + random.below(16), static_cast<uint8_t>(random.next()));
            if (choice == 198) host.read(random.next() >> random.below(64), 8, random.below(2));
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
        interrupts_and_aggregates();
        fills_every_slot();
        sleeps_and_wakes();
        manages_tasks();
        stops_at_a_bus_error();
        goes_on_from_a_snapshot("snapshot");
        std::set<uint64_t> outcomes;
        for_each_seed(std::span(arguments, count), 30,
                      [&](uint64_t seed) { survives_any_host(seed, outcomes); });
        for (const uint64_t outcome :
             {0, 1, 2, 3, 4, 9, 0x020402, 0x052000, 0x052100, 0x052400, 0x052500, 0x062900})
            check(outcomes.contains(outcome), "the drawn requests never met ", std::hex, outcome);
    });
}
