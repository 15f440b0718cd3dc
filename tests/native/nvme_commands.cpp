// What each NVMe command does, how long it takes, and the status of each malformed one.

#include <array>
#include <fstream>
#include <set>

#include "nvme_driver.h"

using namespace kilnsim;
using namespace kilnsim::testing;

namespace {

constexpr uint64_t buffer = Host::buffer, outside = 0x5000;
constexpr uint32_t fua = 1 << 30;
const std::string with_cache = "cache.size = 1MiB\n";

void identifies_itself() {
    Host host;
    check(host.read(0x08, 4, KILNSIM_CONFIG) >> 8 == 0x010802, "class code");
    host.write(0x10, ~uint64_t{0}, 8, KILNSIM_CONFIG);
    check(host.read(0x10, 8, KILNSIM_CONFIG) == 0xffffffffffffc004, "a 64-bit BAR of 16 KiB");
    check(host.read(host.read(0x34, 1, KILNSIM_CONFIG), 1, KILNSIM_CONFIG) == 0x11, "MSI-X capability");
    check(host.read(8) == 0x10400 && host.read(0, 2) == 4095, "version and queue size");
    host.enable();
    host.admin({.opcode = 6, .prp1 = buffer, .d10 = 1});
    check(std::memcmp(host.at(buffer + 24), "Kilnsim  ", 9) == 0, "model");
    check(*host.at(buffer + 77) == 8 && host.get<uint32_t>(buffer + 516) == 1, "MDTS and NN");
    host.admin({.opcode = 6, .nsid = 1, .prp1 = buffer});
    check(host.get<uint64_t>(buffer) == device_blocks && *host.at(buffer + 130) == 9, "size");
    host.admin({.opcode = 6, .prp1 = buffer, .d10 = 2});
    check(host.get<uint64_t>(buffer) == 1, "the list of namespaces");
    for (const uint32_t subject : {5, 6}) {
        host.admin({.opcode = 6, .nsid = 1, .prp1 = buffer, .d10 = subject});
        check(host.get<uint64_t>(buffer) == 0, "the NVM command set has no limits of its own");
        host.admin({.opcode = 6, .nsid = 1, .prp1 = buffer, .d10 = subject, .d11 = 2 << 24}, 2);
    }
}

void reports_its_power_and_the_blocks_in_use() {
    Host host("power.active = 1.5W\nenergy.program = 51uJ\n");
    host.start_up();
    host.admin({.opcode = 6, .prp1 = buffer, .d10 = 1});
    check(host.get<uint16_t>(buffer + 2048) == 176, "1.5 W and 51 uJ in 200 us, in hundredths, rounded up");
    const auto in_use = [&] {
        host.admin({.opcode = 6, .nsid = 1, .prp1 = buffer});
        return host.get<uint64_t>(buffer + 16);
    };
    check(in_use() == 0, "a new namespace");
    host.write_blocks(16, 16, 7);
    check(in_use() == 16, "after a write");
    host.run(1, Host::transfer(8, 16, 8));
    check(in_use() == 8, "after deallocation");
}

void keeps_to_the_power_state_that_the_driver_sets() {
    Host host("power.active = 1W\npower.caps = 8.5W,1.1W\nenergy.program = 200uJ\n");
    host.start_up();
    host.admin({.opcode = 6, .prp1 = buffer, .d10 = 1});
    check(host.get<uint8_t>(buffer + 263) == 1, "two power states");
    check(host.get<uint16_t>(buffer + 2048) == 850 && host.get<uint16_t>(buffer + 2080) == 110, "their caps");
    host.write_blocks(0, 8, 1, fua);
    check(host.figure("power.delayed_commands") == 0, "7.5 W cover a program");
    host.admin({.opcode = 9, .d10 = 2, .d11 = 2}, 2);
    host.admin({.opcode = 9, .d10 = 2, .d11 = 1});
    check(host.admin({.opcode = 10, .d10 = 2}) == 1, "the state reads back");
    for (const uint64_t block : {8, 16}) host.write_blocks(block, 8, 1, fua);
    check(host.figure("power.delayed_commands") > 0, "0.1 W do not");
}

void is_reset_with_the_computer() {
    Host host(with_cache);
    host.start_up();
    host.use_messages();
    host.write_blocks(0, 8, 5);
    host.submit(1, Host::transfer(2, 0, 8));
    must(kilnsim_reset_controller(host.device));
    host.wait(1'000'000);
    check(!host.has_reply(1), "a command outlived the reset");
    check(host.read(Host::status) == 0 && host.read(0x28, 8) == 0 && host.read(4, 2, KILNSIM_CONFIG) == 0 &&
              host.read(0x42, 2, KILNSIM_CONFIG) == 63,
          "its registers");
    check(kilnsim_next_bus_event(host.device) == KILNSIM_NEVER, "it has nothing to say");
    host.start_up();
    check(host.read_blocks(0, 1) == Bytes{5}, "its contents");
}

void takes_the_models_time_and_the_transfers() {
    Host host("", 1000);
    host.start_up();
    host.wait(10'000);
    must(kilnsim_reset_statistics(host.device));
    const uint64_t start = host.now();
    host.write_blocks(8, 8, 7);
    check(host.now() - start == 200'000 + 3 * 1000, "a write is fetch, data, program and completion");
    check(host.read_blocks(7, 2) == Bytes{0, 7}, "data");
    check(host.now() - start == 203'000 + 25'000 + 3 * 1000, "a read is fetch, flash, data and completion");
    check(host.figure("nvme.command_mean_us") == (203 + 28) / 2.0, "the mean of those");
    check(host.figure("latency.read.mean_us") == 25, "the model's own figure has no transfers");
    check(host.figure("bus.bytes_to_memory") == 1024 + 2 * 16, "bytes to memory");
    check(host.figure("bus.bytes_from_memory") == 4096 + 2 * 64, "bytes from memory");
}

void writes_reach_flash_when_asked() {
    Host host(with_cache);
    host.start_up();
    host.write_blocks(0, 8, 1);
    check(host.figure("nand.programs") == 0, "a plain write stays in the cache");
    host.run(1, {.opcode = 0, .nsid = ~0U});
    check(host.figure("nand.programs") == 1, "flush");
    host.write_blocks(8, 8, 1, fua);
    check(host.figure("nand.programs") == 2, "FUA");
    host.write_blocks(16, 8, 1);
    host.run(1, Host::transfer(2, 16, 8, fua));
    check(host.figure("nand.programs") == 3, "a read with FUA");
    host.admin({.opcode = 9, .d10 = 6, .d11 = 0});
    check(host.admin({.opcode = 10, .d10 = 6}) == 0, "the feature reads back");
    host.write_blocks(24, 8, 1);
    check(host.figure("nand.programs") == 4, "with the cache turned off");
}

// 1 MiB from the middle of a page, over scattered pages, with a list that has to go on in a second page.
void follows_chained_lists() {
    Host host;
    host.start_up();
    const uint64_t first_list = buffer - 4096 - 3 * 8, second_list = buffer - 4096;
    const auto page = [](uint64_t index) { return buffer + 4096 * (index * 7 % 257); };
    host.put(first_list, std::array{page(1), page(2), second_list});
    for (uint64_t index = 3; index <= 256; ++index) host.put(second_list + 8 * (index - 3), page(index));
    const auto place = [&](uint64_t offset) { return page((offset + 512) / 4096) + (offset + 512) % 4096; };
    for (uint64_t offset = 0; offset < 1 << 20; offset += 512) host.put(place(offset), offset + 1);

    Entry command{.opcode = 1, .nsid = 1, .prp1 = place(0), .prp2 = first_list, .d10 = 3, .d12 = 2047};
    host.run(1, command);
    std::memset(host.at(buffer), 0, 257 * 4096);
    command.opcode = 2;
    host.run(1, command);
    for (uint64_t offset = 0; offset < 1 << 20; offset += 512) {
        uint64_t stored = 0;
        must(kilnsim_read_contents(host.device, 3 * 512 + offset, &stored, 8));
        check(stored == offset + 1 && host.get<uint64_t>(place(offset)) == offset + 1, "wrong at ", offset);
    }
}

void zeroes_and_deallocates() {
    Host host;
    host.start_up();
    for (const uint64_t block : {0, 16}) host.write_blocks(block, 16, 9);
    host.run(1, Host::transfer(8, 7, 10));
    check(host.read_blocks(6, 12) == Bytes{9, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 9}, "write zeroes");
    check(host.figure("host.bytes_discarded") == 4096, "the whole unit is deallocated");
    check(host.figure("host.bytes_written") == 16384 + 1024, "the two edges are written");

    const std::array<uint32_t, 12> ranges{0, 1, 1, 0, 0, 0, 2, 0, 0, 8, 24, 0};
    Entry manage{.opcode = 9, .nsid = 1, .prp1 = buffer + 8192, .d10 = 2, .d11 = 3};
    host.put(manage.prp1, ranges);
    host.run(1, manage);
    check(host.read_blocks(0, 3) == Bytes{9, 9, 9}, "hints change nothing");
    manage.d11 = 4;
    host.run(1, manage);
    check(host.read_blocks(0, 3) == Bytes{9, 0, 9} && host.read_blocks(23, 2) == Bytes{9, 0}, "deallocation");
    host.put(manage.prp1, std::array<uint32_t, 8>{0, 1, 0, 0, 0, 2, device_blocks - 1, 0});
    host.run(1, manage, 0x80);
    check(host.read_blocks(0, 1) == Bytes{9}, "a refused command deallocates nothing");
}

void wears_out_in_the_health_log() {
    Host host("nand.endurance = 4\n");
    host.start_up();
    host.admin({.opcode = 9, .d10 = 0xb, .d11 = 0x08});
    const uint32_t writes = 2000;
    for (uint32_t count = 0; count < writes; ++count) host.write_blocks(count % 50 * 16, 16, 1);
    host.read_blocks(0, 1);
    host.read_log(2);
    check(*host.at(buffer) == 0 && *host.at(buffer + 3) == 100, "no warning, and all its spare");
    const double erases = host.figure("nand.erases");
    check(erases >= (2 * writes - 2048) / 16.0 &&
              *host.at(buffer + 5) == static_cast<int>(erases * 100 / (128 * 4)),
          "percentage used");
    check(host.get<uint64_t>(buffer + 32) == 1 && host.get<uint64_t>(buffer + 48) == 32,
          "thousands of blocks");
    check(host.get<uint64_t>(buffer + 64) == 1 && host.get<uint64_t>(buffer + 80) == writes, "commands");

    host.submit(0, {.opcode = 0xc});
    Reply reply{};
    for (uint32_t count = 0; reply.status() == 0; ++count) {
        host.submit(1, Host::transfer(1, 16 + count % 50 * 16, 16));
        reply = host.take(1);
    }
    check(reply.status() == 0x280 && host.take(0).result == 0x020001, "write fault, and a health event");
    host.read_log(2);
    check((*host.at(buffer) & 8) != 0 && *host.at(buffer + 3) == 0, "read-only, with no spare");
    check(host.read_blocks(0, 1) == Bytes{1}, "it can still be read");
}

void refuses_malformed_commands() {
    Host host;
    host.start_up();
    const uint64_t ring = Host::completion_ring(2), list = buffer + 0x8000, bad_list = list + 64;
    host.put(list, std::array{buffer, outside});
    host.put(bad_list, std::array{buffer, buffer + 8});
    const std::vector<std::pair<Entry, uint32_t>> io{
        {{.opcode = 0x7f, .nsid = 1}, 0x01},
        {{.opcode = 2, .flags = 1, .nsid = 1}, 0x02},
        {{.opcode = 2, .flags = 0x40, .nsid = 1}, 0x02},
        {{.opcode = 2, .nsid = 1, .prp1 = buffer, .d12 = 2048}, 0x02},
        {{.opcode = 2, .nsid = 0}, 0x0b},
        {{.opcode = 1, .nsid = ~0U}, 0x0b},
        {{.opcode = 0, .nsid = 2}, 0x0b},
        {Host::transfer(2, device_blocks - 1, 2), 0x80},
        {Host::transfer(1, ~uint64_t{0}, 2), 0x80},
        {Host::transfer(8, uint64_t{1} << 55, 1), 0x80},
        {{.opcode = 2, .nsid = 1, .prp1 = buffer + 2}, 0x13},
        {{.opcode = 1, .nsid = 1, .prp1 = buffer, .prp2 = buffer + 8, .d12 = 15}, 0x13},
        {{.opcode = 1, .nsid = 1, .prp1 = buffer, .prp2 = list + 4, .d12 = 23}, 0x13},
        {{.opcode = 1, .nsid = 1, .prp1 = buffer, .prp2 = bad_list, .d12 = 23}, 0x13},
        {{.opcode = 1, .nsid = 1, .prp1 = buffer, .prp2 = list, .d12 = 23}, 0x04},
        {{.opcode = 2, .nsid = 1, .prp1 = buffer, .prp2 = outside, .d12 = 23}, 0x04},
        {{.opcode = 2, .nsid = 1, .prp1 = ~uint64_t{511}}, 0x04},
        {{.opcode = 9, .nsid = 1, .prp1 = outside, .d11 = 4}, 0x04},
    };
    const std::vector<std::pair<Entry, uint32_t>> admin{
        {{.opcode = 0x84}, 0x01},
        {{.opcode = 6, .prp1 = buffer, .d10 = 0x55}, 0x02},
        {{.opcode = 6, .nsid = 2, .prp1 = buffer}, 0x0b},
        {{.opcode = 6, .prp1 = outside, .d10 = 1}, 0x04},
        {{.opcode = 2, .prp1 = buffer, .d10 = 0x70}, 0x109},
        {{.opcode = 2, .prp1 = buffer, .d10 = 2, .d12 = 516}, 0x02},
        {{.opcode = 2, .prp1 = buffer, .d10 = 2, .d11 = 0xffff}, 0x02},
        {{.opcode = 5, .prp1 = ring, .d10 = 7 << 16 | 0, .d11 = 1}, 0x101},
        {{.opcode = 5, .prp1 = ring, .d10 = 7 << 16 | 1, .d11 = 1}, 0x101},
        {{.opcode = 5, .prp1 = ring, .d10 = 7 << 16 | 64, .d11 = 1}, 0x101},
        {{.opcode = 5, .prp1 = ring, .d10 = 2, .d11 = 1}, 0x102},
        {{.opcode = 5, .prp1 = ring, .d10 = 4096 << 16 | 2, .d11 = 1}, 0x102},
        {{.opcode = 5, .prp1 = ring, .d10 = 7 << 16 | 2, .d11 = 0}, 0x02},
        {{.opcode = 5, .prp1 = ring + 16, .d10 = 7 << 16 | 2, .d11 = 1}, 0x13},
        {{.opcode = 5, .prp1 = ring, .d10 = 7 << 16 | 2, .d11 = 64 << 16 | 3}, 0x108},
        {{.opcode = 1, .prp1 = ring, .d10 = 7 << 16 | 2, .d11 = 2 << 16 | 1}, 0x100},
        {{.opcode = 1, .prp1 = ring, .d10 = 7 << 16 | 2, .d11 = 1}, 0x101},
        {{.opcode = 0, .d10 = 0}, 0x101},
        {{.opcode = 0, .d10 = 9}, 0x101},
        {{.opcode = 4, .d10 = 1}, 0x10c},
        {{.opcode = 9, .d10 = 7}, 0x0c},
        {{.opcode = 9, .d10 = 0x7e}, 0x02},
        {{.opcode = 9, .d10 = 2, .d11 = 1}, 0x02},
        {{.opcode = 9, .d10 = 1U << 31 | 6}, 0x10d},
        {{.opcode = 9, .nsid = 1, .d10 = 6}, 0x10f},
        {{.opcode = 10, .d10 = 9, .d11 = 64}, 0x02},
    };
    for (const auto& [entry, status] : io) host.run(1, entry, status);
    for (const auto& [entry, status] : admin) host.admin(entry, status);
    check(host.figure("host.writes") == 0, "a refused write reached the model");
    host.read_log(1);
    check(host.get<uint64_t>(buffer) == io.size() + admin.size(), "the error count");
    check(host.get<uint16_t>(buffer + 64 + 12) >> 1 == 0x10f, "the error before the last");
}

void keeps_its_namespaces_apart() {
    Host host("host.logical_units = 1MiB, rest, 8KiB\n");
    host.start_up();
    host.admin({.opcode = 6, .prp1 = buffer, .d10 = 1});
    check(host.get<uint32_t>(buffer + 516) == 3, "NN");
    host.admin({.opcode = 6, .nsid = 1, .prp1 = buffer, .d10 = 2});
    check(host.get<std::array<uint32_t, 3>>(buffer) == std::array{2U, 3U, 0U}, "those after the first");
    const auto in_namespace = [](uint32_t id, Entry entry) {
        entry.nsid = id;
        return entry;
    };
    std::set<uint64_t> names;
    for (const auto& [id, blocks] : {std::pair{1U, 2048U}, {2, 10224}, {3, 16}}) {
        std::memset(host.at(buffer), id, 8192);
        host.run(1, in_namespace(id, Host::transfer(1, 0, id == 2 ? 16 : 8)));
        for (const uint8_t opcode : {1, 2, 8})
            host.run(1, in_namespace(id, Host::transfer(opcode, blocks - 1, 2)), 0x80);
        host.put(buffer, std::array<uint64_t, 2>{uint64_t{1} << 32, blocks});
        host.run(1, {.opcode = 9, .nsid = id, .prp1 = buffer, .d11 = 4}, 0x80);
        host.admin({.opcode = 6, .nsid = id, .prp1 = buffer});
        check(host.get<uint64_t>(buffer) == blocks && host.get<uint64_t>(buffer + 16) == (id == 2 ? 16 : 8),
              "the size and use of namespace ", id);
        names.insert(host.get<uint64_t>(buffer + 120));
    }
    check(names.size() == 3, "each has a name of its own");
    host.run(1, in_namespace(4, Host::transfer(2, 0, 1)), 0x0b);
    host.put(buffer, std::array<uint64_t, 2>{uint64_t{8} << 32, 0});
    host.run(1, {.opcode = 9, .nsid = 2, .prp1 = buffer, .d11 = 4});
    host.run(1, in_namespace(2, Host::transfer(2, 0, 16)));
    check(*host.at(buffer) == 0 && *host.at(buffer + 4096) == 2 && host.read_blocks(0, 1) == Bytes{1},
          "their data");
    uint64_t offset = 0, size = 0;
    must(kilnsim_logical_unit(host.device, 2, &offset, &size));
    check(kilnsim_logical_units(host.device) == 3 && offset == (6 << 20) - 8192 && size == 8192,
          "the last one's place");
    check(kilnsim_logical_unit(host.device, 3, &offset, &size) == KILNSIM_BAD_INPUT, "a fourth");
}

void tells_of_lost_data() {
    Host host(with_unreadable_old_data);
    must(kilnsim_precondition(host.device, "full", 1));
    host.start_up();
    host.run(1, Host::transfer(2, 24, 8), 0x281);
    host.read_log(1);
    check(host.get<uint64_t>(buffer + 16) == 24, "the error log has its block");
    host.read_log(2);
    check(*host.at(buffer) == 0 && host.get<uint64_t>(buffer + 160) == 1, "a media error, and no warning");
    host.write_blocks(24, 8, 3);
    check(host.read_blocks(24, 1) == Bytes{3}, "it goes on");

    kilnsim_device* bare = nullptr;
    must(kilnsim_open((plain_device + with_unreadable_old_data).c_str(), 1, &bare));
    must(kilnsim_precondition(bare, "full", 1));
    for (const uint32_t operation : {KILNSIM_READ, KILNSIM_WRITE}) {
        kilnsim_request request{};
        request.size = 4096;
        request.operation = operation;
        must(kilnsim_submit(bare, &request));
        must(kilnsim_drain(bare));
        kilnsim_completion done{};
        check(kilnsim_take_completion(bare, &done) == 1 &&
                  done.failed == (operation == KILNSIM_READ ? KILNSIM_DATA_LOST : 0),
              "without a controller");
    }
    kilnsim_close(bare);
}

// After t seconds it has 80 - 50 / e^t degrees.
void tells_of_heat() {
    Host host(with_heat);
    host.start_up();
    host.admin({.opcode = 6, .prp1 = buffer, .d10 = 1});
    check(host.get<uint16_t>(buffer + 266) == 333 && host.get<uint16_t>(buffer + 268) == 348,
          "WCTEMP and CCTEMP");
    host.admin({.opcode = 9, .d10 = 0x0b, .d11 = 2});
    host.write_blocks(0, 8, 1);
    host.wait(500'000'000);
    host.read_log(2);
    check(*host.at(buffer) == 0 && host.get<uint16_t>(buffer + 1) == 323, "49.7 degrees");
    host.submit(0, {.opcode = 0x0c});
    check(host.take(0).result == 0x020101, "the event");
    check(host.now() > 880'000'000 && host.now() < 1'000'000'000,
          "it rounds to 333 K from 0.88 s on, and not ", host.now());
    host.wait(130'000'000'000);
    host.write_blocks(0, 8, 1);
    host.read_log(2);
    check(*host.at(buffer) == 2 && host.get<uint16_t>(buffer + 1) == 353, "80 degrees, with a warning");
    check(host.get<uint32_t>(buffer + 192) == 2 && host.get<uint32_t>(buffer + 216) == 1 &&
              std::abs(host.get<int32_t>(buffer + 224) - 130) <= 1,
          "throttled once, for two minutes");
}

// Its SRAM holds one of the table's two segments, each of which maps 4 MiB.
void borrows_the_hosts_memory() {
    const std::string settings =
        "host.interface = nvme\nftl.mapping = dftl\ndftl.design = segments\ndftl.runs = false\n"
        "dftl.cache_size = 4KiB\nhmb.enabled = true\nhmb.size = 64KiB\n";
    Host host(settings);
    must(kilnsim_precondition(host.device, "full", 1));
    host.start_up();
    host.admin({.opcode = 6, .prp1 = buffer, .d10 = 1});
    check(host.get<uint32_t>(buffer + 272) == 16 && host.get<uint32_t>(buffer + 276) == 1, "HMPRE and HMMIN");
    const auto flash_reads_of_a_round = [&] {
        const double before = host.figure("nand.reads");
        for (const uint64_t block : {0, 8192}) host.read_blocks(block, 8);
        return host.figure("nand.reads") - before;
    };
    flash_reads_of_a_round();
    check(flash_reads_of_a_round() == 4, "without the memory, each read needs its segment from flash");

    const Entry lend{.opcode = 9, .d10 = 0x0d, .d11 = 1, .d12 = 8, .d13 = 0x1230, .d14 = 1, .d15 = 2};
    host.admin({.opcode = 9, .d10 = 0x0d, .d11 = 1, .d15 = 1}, 0x02);
    host.admin(lend);
    host.admin(lend, 0x0c);
    check(host.admin({.opcode = 0x0a, .prp1 = buffer, .d10 = 0x0d}) == 1 &&
              host.get<std::array<uint32_t, 4>>(buffer) == std::array{8U, 0x1230U, 1U, 2U},
          "Get Features");
    flash_reads_of_a_round();
    check(flash_reads_of_a_round() == 2 && host.figure("nvme.host_memory_bytes") == 32768, "with it");

    must(kilnsim_save(host.device, "snapshot"));
    host.open(settings);
    must(kilnsim_load(host.device, "snapshot"));
    check(flash_reads_of_a_round() == 2, "from a snapshot");
    host.admin({.opcode = 9, .d10 = 0x0d});
    check(flash_reads_of_a_round() == 4, "taken back");
    host.admin(lend);
    host.start_up();
    flash_reads_of_a_round();
    check(flash_reads_of_a_round() == 4, "a reset takes it back too");
}

void carries_tags() {
    Host host;
    host.start_up();
    must(kilnsim_record(host.device, "tags.csv"));
    for (const uint32_t tag : {10001U, 1U << 16, 2U << 16}) {
        Entry write = Host::transfer(1, 8, 1);
        write.tag = tag;
        host.run(1, write);
    }
    must(kilnsim_record(host.device, nullptr));
    std::stringstream trace;
    trace << std::ifstream("tags.csv").rdbuf();
    for (const char* row : {"write,4096,512,data,0,0,10001,,200000,\n", "metadata,0,0,,,", "journal,0,0,,,"})
        check(trace.str().find(row) != std::string::npos, "no ", row, " in ", trace.str());
}

}  // namespace

int main() {
    return run_checks([] {
        const ScratchFolder folder;
        identifies_itself();
        reports_its_power_and_the_blocks_in_use();
        keeps_to_the_power_state_that_the_driver_sets();
        is_reset_with_the_computer();
        takes_the_models_time_and_the_transfers();
        writes_reach_flash_when_asked();
        follows_chained_lists();
        zeroes_and_deallocates();
        wears_out_in_the_health_log();
        refuses_malformed_commands();
        keeps_its_namespaces_apart();
        tells_of_lost_data();
        tells_of_heat();
        borrows_the_hosts_memory();
        carries_tags();
    });
}
