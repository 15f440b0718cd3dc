// SCSI's zoned block commands, on a UFS device.

#include <set>

#include "sim/random.h"
#include "ufs_driver.h"

using namespace kilnsim;
using namespace kilnsim::testing;

namespace {

using Host = UfsHost;
constexpr uint64_t buffer = Host::buffer, zone = 64, capacity = 48, no_pointer = ~uint64_t{0};
constexpr uint8_t in = Host::in, out = Host::out, all = 1, partial = 0x80;
constexpr uint64_t invalid_field = 0x052400, unaligned = 0x052104, boundary = 0x052105,
                   no_resources = 0x07550e;
enum Action : uint8_t { Close = 1, Finish, Open, Reset };
enum State : uint8_t { Empty = 0x10, Implicit = 0x20, Explicit = 0x30, Closed = 0x40, Full = 0xe0 };

// Three conventional zones of 192 KiB fill two of the 256 KiB that the driver sees.
const std::string with_all_kinds =
    with_zones + "zns.conventional_zones = 3\nzns.conventional_unit = 256KiB\n";

// Of 16 bytes.
Request long_command(uint8_t opcode, uint8_t action, uint64_t block, uint32_t length, uint8_t options,
                     uint8_t direction = 0, uint32_t size = 0) {
    Bytes cdb = with_big_endian(with_big_endian(Bytes(16), 2, 8, block), 10, 4, length);
    cdb[0] = opcode;
    cdb[1] = action;
    cdb[14] = options;
    return Host::command(cdb, direction, size);
}

Request manage(uint8_t action, uint64_t block = 0, uint8_t options = 0) {
    return long_command(0x94, action, block, 0, options);
}
Request report(uint64_t block, uint32_t bytes, uint8_t options = 0) {
    return long_command(0x95, 0, block, bytes, options, in, bytes);
}
Request write_16(uint64_t block, uint32_t blocks) {
    return long_command(0x8a, 0, block, blocks, 0, out, blocks * 4096);
}

uint64_t field(Host& host, size_t offset, size_t size = 8) {
    return big_endian(host.at(buffer + offset), size);
}

uint64_t count_zones(Host& host, const Request& request) {
    host.run(request);
    return field(host, 0, 4) / 64;
}

// Of the first four that are no gaps.
Bytes states(Host& host) {
    host.run(report(0, 512, 0x3e));
    Bytes found;
    for (uint64_t index = 1; index <= 4; ++index) found.push_back(field(host, 64 * index + 1, 1));
    return found;
}

void describes_its_zones() {
    Host host(with_all_kinds);
    host.start_up();
    host.run(Host::command({0}, 0, 0, 1), 0x062900);
    const uint64_t zones = (kilnsim_capacity(host.device) - (256 << 10)) / (192 << 10) - 1;
    for (const uint8_t unit : {0, 1}) {
        host.run(Host::command({0x12, 0, 0, 0, 36}, in, 36, unit));
        check(field(host, 0, 1) == (unit == 0 ? 0x14 : 0), "host-managed, and a plain disk");
        host.run(Host::command({0xa3, 0x0c, 2, 0x94, 0, Reset, 0, 0, 0, 32}, in, 32, unit));
        check(field(host, 1, 1) == (unit == 0 ? 3 : 1), "whether RESET WRITE POINTER is supported");
    }
    host.run(on_unit(1, report(0, 64)), 0x052000);
    host.run(Host::command({0x12, 1, 0xb6, 0, 64}, in, 64));
    check(field(host, 4, 1) == 1 && field(host, 16, 4) == 2 && field(host, 23, 1) == 8 &&
              field(host, 24) == zone,
          "reads anywhere, two open zones, and their spacing");
    host.run(long_command(0x9e, 0x10, 0, 32, 0, in, 32));
    check(field(host, 0) == zones * zone - 1 && field(host, 12, 1) == 0x10, "the capacity");
    check(host.described(2, 0x0b, 8) == zones * zone, "the unit's descriptor");

    check(count_zones(host, report(0, 512)) == 2 * zones - 2 && field(host, 4, 1) == 0 &&
              field(host, 8) == zones * zone - 1,
          "a gap follows each sequential zone");
    const auto is = [&](size_t index, std::array<uint64_t, 4> wanted) {
        const size_t place = 64 * (1 + index);
        return wanted == std::array{field(host, place, 2), field(host, place + 8), field(host, place + 16),
                                    field(host, place + 24)};
    };
    check(is(1, {0x100, zone, zone, no_pointer}) && is(2, {0x210, capacity, 2 * zone, 2 * zone}) &&
              is(3, {0x500, zone - capacity, 2 * zone + capacity, no_pointer}),
          "conventional, sequential and gap");
    check(count_zones(host, report(5, 192, partial)) == 2 && field(host, 4, 1) == 1, "two that are the same");
    check(count_zones(host, report(3 * zone - 1, 128, partial)) == 1 && field(host, 64, 1) == 5,
          "from a gap on");
    check(count_zones(host, report(0, 64, 0x3f)) == zones &&
              count_zones(host, report(0, 64, 1)) == zones - 2 && count_zones(host, report(0, 64, 0x10)) == 0,
          "those without a pointer, the empty ones, and those that ask for a reset");
    host.run(report(0, 64, 8), invalid_field);
    host.run(report(zones * zone, 64), 0x052100);

    Host whole("ftl.mapping = zoned\nzns.conventional_zones = 1\n");
    whole.start_up();
    whole.run(report(0, 128));
    check(field(whole, 4, 1) == 3 && field(whole, 72) == 16, "without gaps, only the types differ");
    check_refused<std::logic_error>("2 or more", [] { Host(with_zones + "zns.conventional_zones = 1\n"); });
}

void writes_at_the_pointer() {
    Host host(with_all_kinds);
    host.start_up();
    const uint64_t first = 2 * zone, last = (count_zones(host, report(0, 64, 0x3e)) - 1) * zone;
    host.write_blocks(zone - 1, 2, 3);
    host.write_blocks(first - 1, 1, 4);
    host.run(write_16(first - 1, 2), boundary);
    host.run(Host::transfer(in, first - 1, 2), 0x052106);
    for (const uint64_t start : {first, last}) {
        host.write_blocks(start, capacity - 1, 5);
        std::memset(host.at(buffer), 9, 8192);
        host.run(write_16(start, 1), unaligned);
        host.run(write_16(start + capacity - 1, 2), boundary);
        host.run(write_16(start + capacity, 1), 0x052109);
        check(host.read_blocks(start + capacity - 2, 3) == Bytes{5, 0, 0},
              "a refused write changed the disk");
        host.write_blocks(start + capacity - 1, 1, 6);
        host.run(write_16(start, 1), invalid_field);
    }
    host.write_blocks(first + zone, 1, 7);
    const Bytes across = host.read_blocks(first + capacity - 1, 19);
    check(across[0] == 6 && across[17] == 7 && std::ranges::count(across, 0) == 17, "a read across a gap");
    host.run(long_command(0x91, 0, 0, 0, 0));

    const Bytes list = with_big_endian(
        with_big_endian(with_big_endian(Bytes(24), 0, 4, 22 << 16 | 16), 8, 8, zone), 16, 4, zone + 1);
    host.run(host.with_list({0x42, 0, 0, 0, 0, 0, 0, 0, 0, 0}, list));
    check(host.read_blocks(zone - 1, 2) == Bytes{3, 0} && host.read_blocks(first, 1) == Bytes{5},
          "UNMAP stops at the sequential zones");
    for (const uint64_t block : {uint64_t{0}, first + 1, first + capacity})
        host.run(manage(Reset, block), invalid_field);
    host.run(manage(Reset, first));
    check(host.read_blocks(first, 1) == Bytes{0} && host.read_blocks(first + zone, 1) == Bytes{7}, "a reset");
}

void follows_the_state_machine() {
    Host host(with_zones);
    host.start_up();
    for (uint64_t index = 0; index < 3; ++index) host.write_blocks(index * zone, 1, 1);
    check(states(host) == Bytes{Closed, Implicit, Implicit, Empty}, "the third write closed the first zone");
    host.run(write_16(3 * zone, 1), no_resources);
    for (const uint64_t block : {zone, 2 * zone}) host.run(manage(Open, block));
    for (const Request& request : {write_16(1, 1), manage(Open), manage(Open, 0, all)})
        host.run(request, no_resources);
    for (const Request& request : {manage(Finish), manage(Open), manage(Close), manage(Close, 3 * zone)})
        host.run(request);
    check(states(host) == Bytes{Full, Explicit, Explicit, Empty} &&
              host.figure("zones.errors.invalid_transition") == 0,
          "opening a full zone, or closing one that is not open, does nothing");
    host.run(manage(5), invalid_field);
    host.run(manage(Reset, uint64_t{1} << 52), 0x052100);
    host.run(manage(Close, 0, all));

    must(kilnsim_save(host.device, "snapshot"));
    host.open(ufs_link + with_zones);
    must(kilnsim_load(host.device, "snapshot"));
    check(states(host) == Bytes{Full, Closed, Closed, Empty} && field(host, 128 + 24) == zone + 1,
          "a snapshot's zones");
    host.run(manage(Finish, 0, all));
    check(states(host) == Bytes{Full, Full, Full, Empty}, "finishing all");
    host.run(manage(Reset, 0, all));
    check(states(host) == Bytes(4, Empty), "resetting all");
}

// The command that finishes the zone has nothing to fetch. The one that is cleared must not hold it up.
void keeps_the_order_of_the_doorbell() {
    Host host(with_zones, 1000);
    host.start_up();
    std::memset(host.at(buffer), 4, 4096);
    host.submit(write_16(0, 1), 5);
    host.submit(write_16(1, 1), 6);
    host.submit(manage(Finish), 7);
    host.wait(3500);
    host.write(0x5c, ~(1U << 6));
    check(host.take(5).sense() == 0 && host.take(7).sense() == 0, "the write was overtaken");
    check(host.read_blocks(0, 2) == Bytes{4, 0} && states(host)[0] == Full, "the zone");
}

void boosts_writes_to_zones() {
    Host host(
        "ftl.mapping = zoned\nnand.cell = mlc\nftl.cell_mode = writebooster\nwritebooster.size = "
        "128KiB\nidle.policy = timeout\nidle.timeout = 1ms\n");
    host.start_up();
    host.write_blocks(0, 8, 1);
    check(host.attribute(0x1d) == 10, "the buffer was used before the driver turned it on");
    host.set_flag(0x0e, true);
    host.write_blocks(8, 8, 2);
    check(host.attribute(0x1d) == 7, "a quarter of the buffer is used");
    host.set_flag(0x0f, true);
    host.wait(2'000'000'000);
    check(host.attribute(0x1d) == 10 && host.read_blocks(7, 2) == Bytes{1, 2},
          "it was flushed into the zone");
}

void survives_any_host(uint64_t seed, std::set<uint64_t>& senses) {
    Random random(seed);
    Host host(with_all_kinds + (seed % 2 == 0 ? "cache.size = 1MiB\n" : ""));
    must(kilnsim_start_checking(host.device));
    host.start_up();
    const uint64_t zones = count_zones(host, report(0, 64, 0x3e));
    const auto either = [&](uint64_t likely) {
        return random.chance(0.05) ? random.next() >> random.below(64) : likely;
    };
    for (int round = 0; round < 40; ++round) {
        for (uint32_t slot = 0; slot < 6; ++slot) {
            host.transfer_time = random.below(3) * random.below(5000);
            const uint64_t start = (zones - 2 + random.below(7)) % zones * zone;
            const uint64_t block = either(start + (random.chance(0.3) ? random.below(zone) : 0));
            const uint32_t blocks = 1 + random.below(zone);
            const std::array requests{
                write_16(block, blocks), long_command(0x88, 0, block, blocks, 0, in, blocks * 4096),
                manage(either(1 + random.below(4)), block, either(0)),
                long_command(0x95, 0, block, either(random.below(512)), either(0), in, 512)};
            host.submit(requests[random.below(requests.size())], slot);
        }
        if (random.chance(0.05)) {
            host.wait(random.below(20'000));
            host.transfer_time = 0;
            host.start_up();
            continue;
        }
        for (uint32_t slot = 0; slot < 6; ++slot) senses.insert(host.take(slot).sense());
    }
    check(host.figure("verify.mismatches") == 0, "wrong data");
}

}  // namespace

int main(int count, char** arguments) {
    return run_checks([&] {
        const ScratchFolder folder;
        describes_its_zones();
        writes_at_the_pointer();
        follows_the_state_machine();
        keeps_the_order_of_the_doorbell();
        boosts_writes_to_zones();
        std::set<uint64_t> senses;
        for_each_seed(std::span(arguments, count), 6,
                      [&](uint64_t seed) { survives_any_host(seed, senses); });
        for (const uint64_t sense : {uint64_t{0}, invalid_field, unaligned, boundary, no_resources})
            check(senses.contains(sense), "the drawn commands never met sense ", sense);
    });
}
