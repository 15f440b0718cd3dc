// The Zoned Namespace command set, and Format.

#include <array>
#include <set>

#include "nvme_driver.h"
#include "sim/random.h"

using namespace kilnsim;
using namespace kilnsim::testing;

namespace {

constexpr uint64_t buffer = Host::buffer, zone = 512, capacity = 384, no_pointer = ~uint64_t{0};
constexpr uint8_t write_data = 1, zeroes = 8, append = 0x7d;
constexpr uint32_t all = 1 << 8, partial = 1 << 16;
enum Action : uint8_t { Close = 1, Finish, Open, Reset, Offline };
enum State : uint8_t { Empty = 0x10, Implicit = 0x20, Explicit = 0x30, Closed = 0x40, Full = 0xe0 };
const std::string with_both = with_zones + "zns.conventional_unit = 256KiB\n";

Entry manage(uint32_t action, uint64_t block = 0) {
    Entry entry = Host::transfer(0x79, block, 1);
    entry.d13 = action;
    return entry;
}

Entry report(uint64_t block, uint32_t bytes, uint32_t options = 0) {
    Entry entry = Host::transfer(0x7a, block, bytes / 4);
    entry.d13 = options;
    return entry;
}

Entry in_second_namespace(Entry entry) {
    entry.nsid = 2;
    return entry;
}

uint64_t count_zones(Host& host, const Entry& entry = report(0, 64)) {
    host.run(1, entry);
    return host.get<uint64_t>(buffer);
}

// Of the first five zones.
Bytes states(Host& host) {
    host.run(1, report(0, 4096));
    Bytes found;
    for (uint64_t index = 1; index <= 5; ++index) found.push_back(*host.at(buffer + 64 * index + 1));
    return found;
}

uint64_t pointer(Host& host, uint64_t block) {
    host.run(1, report(block, 128));
    return host.get<uint64_t>(buffer + 64 + 24);
}

uint8_t in_image(const Host& host, uint64_t offset) {
    uint8_t byte = 0;
    must(kilnsim_read_contents(host.device, offset, &byte, 1));
    return byte;
}

void is_a_plain_disk_behind_the_host_layer() {
    Host host(with_zones + "zns.host_layer = log\n");
    host.start_up();
    host.admin({.opcode = 6, .nsid = 1, .prp1 = buffer});
    check(host.get<uint64_t>(buffer) == kilnsim_capacity(host.device) / 512, "its size");
    for (const uint8_t byte : {7, 9}) {
        *host.at(buffer) = byte;
        host.run(1, Host::transfer(write_data, 40, 1));
    }
    *host.at(buffer) = 0;
    host.run(1, Host::transfer(2, 40, 1));
    check(*host.at(buffer) == 9 && host.figure("zones.host_layer.bytes_written") > 0, "an overwrite");
}

void identifies_its_zones() {
    Host host(with_both);
    host.start_up();
    const auto identify = [&](uint32_t subject, uint32_t id, uint32_t set = 0, uint32_t wanted = 0) {
        host.admin({.opcode = 6, .nsid = id, .prp1 = buffer, .d10 = subject, .d11 = set << 24}, wanted);
        return host.get<uint64_t>(buffer);
    };
    const uint64_t zones = (kilnsim_capacity(host.device) - (256 << 10)) / (192 << 10);
    check(identify(0, 1) == zones * zone && identify(0, 2) == 512 && count_zones(host) == zones, "sizes");
    for (const uint32_t id : {1, 2}) {
        identify(3, id);
        check(host.get<uint64_t>(buffer + 12) == (id == 1 ? 0x2'0000'0104 : 0x104), "its command set");
    }
    check(identify(0x1c, 0) == 5 && identify(7, 0, 2) == 1 && identify(7, 0, 0) == 2, "the command sets");
    check(identify(6, 0, 2) == 8, "an append may have 1 MiB");
    check(identify(5, 1, 2) == 0x2'0001'0000 && host.get<uint32_t>(buffer + 8) == 1 &&
              host.get<uint64_t>(buffer + 2816) == zone,
          "reads across zones, three active, two open, and the size");
    identify(5, 2, 2, 0x02);
    host.admin({.opcode = 9, .d10 = 0x19, .d11 = 1}, 0x12b);
    for (const uint32_t set : {0, 2}) {
        host.admin({.opcode = 2, .prp1 = buffer, .d10 = 1023 << 16 | 5, .d14 = set << 24});
        check(*host.at(buffer + 1024 + 4 * write_data) == 3 &&
                  *host.at(buffer + 1024 + 4 * append) == (set == 2 ? 3 : 0),
              "the commands that are supported");
    }
    host.run(1, in_second_namespace(manage(Reset)), 0x01);

    host.knows_zones = false;
    host.start_up();
    check(identify(2, 0) == 2 && identify(0, 1) == 0, "an older driver sees only the second namespace");
    host.run(1, Host::transfer(write_data, 0, 1), 0x0b);
    check_refused<std::logic_error>("zns.conventional_unit",
                                    [] { Host(with_zones + "zns.conventional_zones = 2\n"); });
}

void writes_at_the_pointer() {
    Host host(with_both);
    host.start_up();
    host.write_blocks(zone, 3, 5);
    std::memset(host.at(buffer), 6, 8192);
    check(host.run(1, Host::transfer(append, zone, 2)).result == zone + 3, "where the append went");
    host.run(1, Host::transfer(zeroes, zone + 5, 1));
    host.write_blocks(zone + 6, 1, 7);
    std::memset(host.at(buffer), 9, 8192);
    for (const uint64_t block : {zone, zone + 8, zone + capacity, 2 * zone - 1})
        host.run(1, Host::transfer(write_data, block, 1), 0x1bc);
    host.run(1, Host::transfer(zeroes, zone, 1), 0x1bc);
    for (const uint64_t block : {zone + 7, zone + capacity})
        host.run(1, Host::transfer(append, block, 1), 0x02);
    host.put(buffer, std::array<uint64_t, 2>{uint64_t{8} << 32, zone});
    host.run(1, {.opcode = 9, .nsid = 1, .prp1 = buffer, .d11 = 4});
    check(host.read_blocks(zone - 1, 10) == Bytes{0, 5, 5, 5, 6, 6, 0, 7, 0, 0} &&
              pointer(host, zone) == zone + 7,
          "neither refused writes nor deallocation change a zone");
    check(in_image(host, (capacity + 3) * 512) == 6 && in_image(host, (capacity + 8) * 512) == 0,
          "the image has no gaps");

    for (const uint64_t start : {uint64_t{0}, (count_zones(host) - 1) * zone}) {
        host.run(1, Host::transfer(zeroes, start, capacity - 1));
        host.run(1, Host::transfer(write_data, start + capacity - 1, 2), 0x1b8);
        host.run(1, Host::transfer(append, start, 2), 0x1b8);
        host.write_blocks(start + capacity - 1, 1, 8);
        for (const uint64_t block : {start, start + capacity})
            host.run(1, Host::transfer(write_data, block, 1), 0x1b9);
        host.run(1, Host::transfer(append, start, 1), 0x1b9);
        check(host.read_blocks(start + capacity - 1, 2) == Bytes{8, 0} &&
                  host.read_blocks(start + capacity, 1) == Bytes{0},
              "the gap");
        check(pointer(host, start) == no_pointer, "a full zone");
    }
    host.run(1, Host::transfer(write_data, count_zones(host) * zone, 1), 0x80);
    host.run(1, manage(Reset, zone));
    check(host.read_blocks(zone, 1) == Bytes{0} && in_image(host, capacity * 512) == 0, "a reset zone");
}

void follows_the_state_machine() {
    Host host(with_zones);
    host.start_up();
    for (uint64_t index = 0; index < 3; ++index) host.write_blocks(index * zone, 8, 1);
    check(states(host) == Bytes{Closed, Implicit, Implicit, Empty, Empty},
          "the third write closed the first zone");
    host.run(1, Host::transfer(write_data, 3 * zone, 1), 0x1bd);
    for (const uint64_t block : {zone, 2 * zone}) host.run(1, manage(Open, block));
    host.run(1, Host::transfer(write_data, 8, 1), 0x1be);
    host.run(1, manage(Close, zone));
    host.run(1, manage(Open | all), 0x1be);
    check(states(host) == Bytes{Closed, Closed, Explicit, Empty, Empty}, "none opens unless all can");
    host.run(1, manage(Finish, 0));
    host.run(1, manage(Open | all, 77));
    check(states(host) == Bytes{Full, Explicit, Explicit, Empty, Empty}, "opening all");
    for (const Entry& entry : {manage(Open), manage(Close), manage(Close, 3 * zone), manage(Offline)})
        host.run(1, entry, 0x1bf);
    for (const Entry& entry : {manage(0), manage(0x10), manage(Reset, 1), manage(Reset, capacity),
                               report(0, 64, 1), report(0, 64, 8 << 8), report(0, 4 << 20)})
        host.run(1, entry, 0x02);
    for (const Entry& entry : {manage(Reset, uint64_t{1} << 55), report(uint64_t{1} << 55, 64)})
        host.run(1, entry, 0x80);

    check(count_zones(host, report(0, 128, 3 << 8)) == 2 && host.get<uint64_t>(buffer + 64 + 16) == zone &&
              host.get<uint64_t>(buffer + 64 + 8) == capacity && *host.at(buffer + 64) == 2,
          "two are explicitly open, and the first is described");
    check(count_zones(host, report(0, 160, 3 << 8 | partial)) == 1, "a partial report counts whole entries");
    check(count_zones(host, report(2 * zone + 500, 64, 3 << 8)) == 1 &&
              count_zones(host, report(0, 64, 7 << 8)) == 0,
          "from within a zone on, and none is offline");

    for (const uint32_t action : {Offline, Close}) host.run(1, manage(action | all));
    check(states(host) == Bytes{Full, Closed, Closed, Empty, Empty}, "closing all");
    host.run(1, manage(Finish | all));
    check(states(host) == Bytes{Full, Full, Full, Empty, Empty} && host.read_blocks(7, 2) == Bytes{1, 0},
          "finishing all");
    host.run(1, manage(Reset | all));
    check(states(host) == Bytes(5, Empty) && host.figure("zones.reset.count") == 3, "resetting all");
}

// The first write has a list to fetch, so its data comes after the second's. The third never gets any.
void keeps_the_order_of_fetching() {
    Host host(with_zones, 1000);
    host.start_up();
    std::memset(host.at(buffer), 3, 3 * 4096);
    host.put(buffer - 16, std::array{buffer + 4096, buffer + 8192});
    Entry longer = Host::transfer(write_data, 0, 24), lost = Host::transfer(write_data, 25, 1);
    longer.prp2 = buffer - 16;
    lost.prp1 = 0x5000;
    must(kilnsim_set_paused(host.device, 1));
    for (const Entry& entry : {longer, Host::transfer(write_data, 24, 1), lost, manage(Finish)})
        host.submit(1, entry);
    must(kilnsim_set_paused(host.device, 0));
    std::multiset<uint32_t> statuses;
    for (int count = 0; count < 4; ++count) statuses.insert(host.take(1).status());
    check(statuses == std::multiset<uint32_t>{0, 0, 0, 4} && host.read_blocks(24, 2) == Bytes{3, 0},
          "one was overtaken");
}

void keeps_what_a_reset_interrupts() {
    Host host(with_zones);
    host.start_up();
    std::memset(host.at(buffer), 4, 4096);
    host.submit(1, Host::transfer(write_data, 0, 8));
    host.start_up();
    check(pointer(host, 0) == 8 && host.read_blocks(7, 1) == Bytes{4}, "the pointer moved without the data");
}

void formats_a_namespace() {
    Host host(with_both);
    host.start_up();
    host.write_blocks(0, 8, 2);
    host.run(1, in_second_namespace(Host::transfer(write_data, 8, 8)));
    const uint64_t second = kilnsim_capacity(host.device) - (256 << 10) + 4096;
    host.admin({.opcode = 0x80, .nsid = 1, .d10 = 1}, 0x10a);
    host.admin({.opcode = 0x80, .nsid = 1, .d10 = 1 << 9}, 0x02);
    host.admin({.opcode = 0x80, .nsid = 3}, 0x0b);
    check(pointer(host, 0) == 8, "a refused format");
    host.admin({.opcode = 0x80, .nsid = 1});
    check(states(host) == Bytes(5, Empty) && in_image(host, second) == 2, "the first alone");
    host.admin({.opcode = 0x80, .nsid = ~0U});
    check(in_image(host, second) == 0, "all");
}

void reports_what_it_starts_with() {
    Host host(with_zones);
    host.start_up();
    host.write_blocks(zone, 9, 6);
    host.run(1, manage(Open, 2 * zone));
    must(kilnsim_save(host.device, "snapshot"));
    host.open(with_zones);
    must(kilnsim_load(host.device, "snapshot"));
    check(states(host) == Bytes{Empty, Implicit, Explicit, Empty, Empty}, "a snapshot's zones");
    host.write_blocks(zone + 9, 1, 7);
    check(host.read_blocks(zone + 8, 3) == Bytes{6, 7, 0}, "and its data");

    host.open(with_zones);
    must(kilnsim_precondition(host.device, "full", 1));
    host.start_up();
    check(count_zones(host, report(0, 64, 5 << 8)) == count_zones(host), "a full device");

    host.open(with_zones);
    must(kilnsim_write_contents(host.device, 0, "x", 1));
    host.start_up();
    check(host.read_blocks(0, 1) == Bytes{0}, "an empty zone hides what an image has there");
}

void survives_any_host(uint64_t seed, std::set<uint32_t>& statuses) {
    Random random(seed);
    Host host(with_both + (seed % 2 == 0 ? "cache.size = 1MiB\n" : ""));
    must(kilnsim_start_checking(host.device));
    host.start_up();
    const uint64_t zones = count_zones(host);
    const auto either = [&](uint64_t likely) {
        return random.chance(0.05) ? random.next() >> random.below(64) : likely;
    };
    for (int round = 0; round < 60; ++round) {
        for (int count = 0; count < 6; ++count) {
            host.transfer_time = random.below(3) * random.below(5000);
            const uint8_t opcode = std::array<uint8_t, 8>{write_data, 2,    zeroes, append,
                                                          append,     0x79, 0x79,   0x7a}[random.below(8)];
            const uint64_t start = (zones - 2 + random.below(5)) % zones * zone;
            Entry entry =
                Host::transfer(opcode, either(start + (random.chance(0.2) ? random.below(zone) : 0)),
                               either(1 + random.below(opcode == zeroes ? zone : 16)));
            entry.nsid = either(1);
            entry.d13 = either(opcode == 0x79 ? 1 + random.below(5) + (random.chance(0.1) ? all : 0) : 0);
            host.submit(1, entry);
        }
        if (random.chance(0.05)) {
            host.transfer_time = 0;
            host.start_up();
            continue;
        }
        for (int count = 0; count < 6; ++count) statuses.insert(host.take(1).status());
    }
    check(host.figure("verify.mismatches") == 0, "wrong data");
}

}  // namespace

int main(int count, char** arguments) {
    return run_checks([&] {
        const ScratchFolder folder;
        identifies_its_zones();
        is_a_plain_disk_behind_the_host_layer();
        writes_at_the_pointer();
        follows_the_state_machine();
        keeps_the_order_of_fetching();
        keeps_what_a_reset_interrupts();
        formats_a_namespace();
        reports_what_it_starts_with();
        std::set<uint32_t> statuses;
        for_each_seed(std::span(arguments, count), 8,
                      [&](uint64_t seed) { survives_any_host(seed, statuses); });
        for (const uint32_t status : {0x0, 0x2, 0x80, 0x1b8, 0x1b9, 0x1bc, 0x1bd, 0x1be, 0x1bf})
            check(statuses.contains(status), "the drawn commands never met status ", status);
    });
}
