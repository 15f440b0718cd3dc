// What each UFS request does, how long it takes, and the error of each malformed one.

#include <cmath>
#include <fstream>
#include <set>

#include "ufs_driver.h"

using namespace kilnsim;
using namespace kilnsim::testing;

namespace {

using Host = UfsHost;
constexpr uint64_t buffer = Host::buffer, millisecond = 1'000'000;
constexpr uint8_t in = Host::in, out = Host::out, fua = 8;
const std::string with_cache = "cache.size = 1MiB\n";
const Bytes unmap{0x42, 0, 0, 0, 0, 0, 0, 0, 0, 0}, mode_select{0x55, 0x10, 0, 0, 0, 0, 0, 0, 0, 0};

Bytes ranges(std::initializer_list<std::pair<uint64_t, uint32_t>> extents) {
    Bytes list = with_big_endian(Bytes(8), 0, 4, (6 + 16 * extents.size()) << 16 | 16 * extents.size());
    for (const auto& [first, count] : extents) {
        const Bytes range = with_big_endian(with_big_endian(Bytes(16), 0, 8, first), 8, 4, count);
        list.insert(list.end(), range.begin(), range.end());
    }
    return list;
}

Bytes caching_page(uint8_t flags) { return with_big_endian(Bytes(28), 8, 3, 0x081200 | flags); }

void identifies_itself() {
    Host host("ufs.queue_depth = 16\n");
    check(host.read(0, 4, KILNSIM_CONFIG) == 0x7e478086 && host.read(8, 4, KILNSIM_CONFIG) >> 8 == 0x010901,
          "PCI IDs");
    check(host.read(0x34, 1, KILNSIM_CONFIG) == 0, "it has no capabilities");
    check(host.read(0) == 0x0187011f && host.read(8) == 0x300,
          "32 and 8 slots, auto-hibernate, 64 bits; version 3.0");
    host.start_up();
    check(host.ask({}).upiu[0] == 0x20, "NOP IN");
    check(host.described(0, 0, 2) == 0x5900 && host.described(0, 0x10, 2) == 0x310, "a UFS 3.1 device");
    check(host.described(0, 0x21) == 16 && host.described(0, 0x4f, 4) == 0,
          "queue depth, and no WriteBooster");
    check(host.described(2, 0x0a) == 12 && host.described(2, 0x0b, 8) == disk_blocks, "the unit");
    check(host.described(7, 4, 8) == disk_blocks * 8 && host.described(1, 0x1a, 4) == disk_blocks,
          "geometry");
    check(host.described(9, 2, 3) == 0x010101, "new");
    check(host.run_query(Host::query(1, 5, 0, host.described(0, 0x14))).field(32, 6) == 0x1005'004b'0069,
          "Kilnsim in UTF-16");
    Request shorter = Host::query(1, 0);
    shorter.upiu[19] = 2;
    check(host.run_query(shorter).field(10, 2) == 2, "no more than was asked for");

    const Answer inquiry = host.run(Host::command({0x12, 0, 0, 0, 255}, in, 255));
    check(inquiry.upiu[1] == 0x20 && inquiry.field(12, 4) == 255 - 36, "underflow");
    check(*host.at(buffer) == 0 && std::memcmp(host.at(buffer + 8), "Kilnsim UFS ", 12) == 0, "a disk");
    const Answer cut = host.run(Host::command({0x12, 0, 0, 0, 36}, in, 8, 0xc4));
    check(cut.upiu[1] == 0x40 && cut.field(12, 4) == 28 && *host.at(buffer) == 0x1e,
          "overflow, from a well-known unit");
    host.run(Host::command({0x12, 0, 0, 0, 36}, in, 36, 5));
    check(*host.at(buffer) == 0x7f, "no such unit");
    host.run(Host::command({0x25}, in, 8));
    check(big_endian(host.at(buffer), 8) == ((disk_blocks - 1) << 32 | 4096), "READ CAPACITY (10)");
    host.run(Host::command({0x9e, 0x10, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 32}, in, 32));
    check(big_endian(host.at(buffer), 8) == disk_blocks - 1 && *host.at(buffer + 14) == 0xc0,
          "READ CAPACITY (16)");
    host.run(Host::command({0xa0, 0, 2, 0, 0, 0, 0, 0, 0, 255}, in, 255));
    check(big_endian(host.at(buffer), 4) == 40 && big_endian(host.at(buffer + 40), 2) == 0xc150,
          "five units");
    host.run(Host::command({0x12, 1, 0xb2, 0, 8}, in, 8));
    check(*host.at(buffer + 5) == 0x84, "UNMAP, which zeroes");
}

void answers_what_linux_and_its_tools_ask() {
    Host host;
    host.start_up();
    const auto answer = [&](const Bytes& cdb, size_t offset, size_t size) {
        host.run(Host::command(cdb, in, 2048));
        return big_endian(host.at(buffer + offset), size);
    };
    check(answer({0x12, 1, 0x83, 0, 255}, 1, 8) >> 4 == 0x83'000c'01030008'3, "a locally assigned NAA name");
    check(answer({0x1a, 8, 8, 0, 255}, 0, 7) == 0x17'00'10'00'081204, "MODE SENSE (6)");
    check(answer({0x5a, 8, 0x0a, 5, 0, 0, 0, 8}, 8, 4) == 0x4a05'040c, "64 groups of I/O hints");
    check(answer({0x4d, 0, 0x40, 0, 0, 0, 0, 1}, 0, 7) == 0x00000003'000d11, "the log pages");
    check(answer({0x4d, 0, 0x4d, 0, 0, 0, 0, 1}, 9, 1) == 30, "the temperature");
    check(answer({0xa3, 0x0c, 1, 0x42, 0, 0, 0, 0, 1}, 0, 5) == 0x0003000a'42, "UNMAP is supported");
    check(answer({0xa3, 0x0c, 1, 0x93, 0, 0, 0, 0, 1}, 0, 4) == 0x00010000, "WRITE SAME is not");
    for (const uint8_t id : {0x15, 0x16}) check(host.attribute(id) == 0, "production state awareness is off");
    for (const uint8_t id : {0x05, 0x08, 0x0b})
        check(host.run_query(Host::query(5, id)).field(20, 4) == 0, "flag ", +id);
    check(host.figure("ufs.failed_commands") == 0, "a unit attention is no failure");

    const uint64_t listed = answer({0xa3, 0x0c, 0, 0, 0, 0, 0, 0, 1}, 0, 4) / 8;
    std::array<bool, 256> is_listed{};
    for (uint64_t entry = 0; entry < listed; ++entry) is_listed[*host.at(buffer + 4 + 8 * entry)] = true;
    for (uint32_t opcode = 0; opcode < is_listed.size(); ++opcode) {
        const bool is_known = host.ask(Host::command({static_cast<uint8_t>(opcode)})).sense() != 0x052000;
        check(is_known == is_listed[opcode], "the list of opcodes is wrong about ", opcode);
        host.run(Host::command({0x1b, 0, 0, 0, 1}));
    }

    std::ranges::copy(with_big_endian(Bytes(24), 4, 3, 0x081200), host.at(buffer));
    host.run(Host::command({0x15, 0x10, 0, 0, 24}, out, 24));
    check(answer({0x1a, 8, 8, 0, 255}, 6, 1) == 0, "MODE SELECT (6)");
    host.write(Host::enable, 0);
    check(std::llround(host.figure("ufs.link_to_host_mb_s")) == 2332, "the link's rate as it went down");
    check(Host("ufs.pci_id = samsung\n").read(0, 4, KILNSIM_CONFIG) == 0xc00c144d, "the older PCI ID");
}

// 4 KiB is 16 frames with 8 bytes each beside; a UPIU is 32 bytes in one. A byte is 10 bits on the wire.
uint64_t link_time(uint64_t bytes, double bits_a_second) {
    return std::llround(static_cast<double>(bytes) * 1e10 / bits_a_second);
}

void takes_the_time_of_its_gear_and_lanes() {
    Host host("", 1000);
    host.start_link();
    host.run(Host::command({0}), 0x062900);
    check(host.figure("ufs.link_to_host_mb_s") == 0.9, "it starts in PWM gear 1");
    struct Mode {
        uint32_t gear, lanes, series, speeds;
        double rate;
    };
    for (const Mode& mode :
         {Mode{4, 2, 2, 0x11, 16 * 1457.6e6}, {1, 1, 1, 0x44, 1248e6}, {3, 2, 1, 0x22, 72e6}}) {
        check(host.set_power_mode(mode.gear, mode.lanes, mode.series, mode.speeds) == 1, "PWR_LOCAL");
        check(host.link_attribute(0x1568, true) == mode.gear, "the device follows");
        const uint64_t upiu = link_time(40, mode.rate), data = link_time(4096 + 16 * 8, mode.rate);
        must(kilnsim_reset_statistics(host.device));
        const uint64_t start = host.now();
        host.write_blocks(8, 1, 7);
        // Six transfers: descriptor, UPIU, scatter list, data, response, status.
        const uint64_t write = 6000 + 3 * upiu + data + 200'000, read = 6000 + 2 * upiu + data + 25'000;
        check(host.now() - start == write, "a write took ", host.now() - start, " and not ", write);
        check(host.read_blocks(8, 1) == Bytes{7} && host.now() - start == write + read, "a read");
        check(std::llround(host.figure("ufs.command_mean_us") * 2000) == static_cast<int64_t>(write + read),
              "their mean");
    }
    check(host.set_power_mode(5, 2) == 4 && host.set_power_mode(4, 3) == 4, "PWR_ERROR_CAP");
    check(host.figure("ufs.link_to_host_mb_s") == 7.2, "a refused mode changes nothing");
}

void moves_data_by_its_scatter_list() {
    Host host(with_cache);
    host.start_up();
    must(kilnsim_record(host.device, "trace.csv"));
    Request scattered = Host::transfer(out, 3, 2);
    scattered.regions = {{buffer + 0x10000, 4}, {buffer + 0x20004, 4092}, {buffer + 0x30000, 8192}};
    scattered.upiu = with_big_endian(scattered.upiu, 28, 4, 2 << 16 | 10007);
    for (const auto& [address, size] : scattered.regions)
        std::memset(host.at(address), address >> 16 & 3, size);
    host.run(scattered);
    check(host.read_blocks(2, 4) == Bytes{0, 1, 3, 0} && *host.at(buffer + 4096 + 4) == 2, "gathered");
    host.run(Host::command({0x08, 0, 0, 4, 1}, in, 4096));
    check(*host.at(buffer) == 3, "READ (6)");
    host.run(Host::command({0x8a, 0, 0, 0, 0, 0, 0, 0, 0, 9, 0, 0, 0, 1}, out, 4096));
    check(host.read_blocks(9, 1) == Bytes{3}, "WRITE (16)");
    host.run(host.with_list(unmap, ranges({{9, 1}, {0, 0}, {3, 1}})));
    check(host.read_blocks(3, 7) == Bytes{0, 3, 0, 0, 0, 0, 0} && host.figure("host.discards") == 2, "UNMAP");
    must(kilnsim_record(host.device, nullptr));
    std::string text;
    std::getline(std::ifstream("trace.csv"), text, '\0');
    check(text.find(",10007,") != std::string::npos && text.find("journal") != std::string::npos,
          "the tag: ", text);
}

void writes_reach_flash_when_asked() {
    Host host(with_cache);
    host.start_up();
    const auto programs_are = [&](double count, const char* what) {
        check(host.figure("nand.programs") == count, what);
    };
    host.write_blocks(0, 1, 1);
    programs_are(0, "a plain write stays in the cache");
    host.run(Host::command({0x35}));
    programs_are(1, "SYNCHRONIZE CACHE");
    host.write_blocks(1, 1, 1, fua);
    programs_are(2, "FUA");
    host.write_blocks(2, 1, 1);
    host.run(Host::power_condition(2));
    programs_are(3, "going to sleep");
    host.run(Host::power_condition(1));
    host.write_blocks(3, 1, 1);
    host.run(host.with_list(mode_select, caching_page(0)));
    host.write_blocks(4, 1, 1);
    programs_are(5, "without the write cache");
    host.run(Host::command({0x5a, 8, 8, 0, 0, 0, 0, 0, 28}, in, 28));
    check(*host.at(buffer + 3) == 0x10 && big_endian(host.at(buffer + 8), 3) == 0x081200, "the caching page");
}

// A block in SLC mode has 8 of the 16 pages, and the buffer has four such blocks.
void boosts_writes_as_its_flags_say() {
    Host host(
        "nand.cell = mlc\nftl.placement = slc-cache\nslc_cache.size = 128KiB\nslc_mode.program_latency = "
        "50us\n"
        "idle.policy = timeout\nidle.timeout = 1ms\n");
    host.start_up();
    check(
        host.described(0, 0x4f, 4) == 0x100 && host.described(0, 0x55, 4) == 32 && host.attribute(0x1f) == 32,
        "its size");
    check(host.described(7, 0x54) == 2, "two bits a cell");
    const auto buffered = [&] { return host.figure("schemes.slc-cache.slc_units"); };
    host.write_blocks(0, 16, 1);
    check(buffered() == 0 && host.attribute(0x1d) == 10, "it starts switched off");
    host.set_flag(0x0e, true);
    host.write_blocks(16, 16, 2);
    host.wait(100 * millisecond);
    check(buffered() == 16 && host.attribute(0x1d) == 5 && host.attribute(0x1c) == 0,
          "half full, and not flushed");

    host.set_flag(0x10, true);
    host.wait(100 * millisecond);
    check(host.attribute(0x1d) == 5, "the link has not hibernated");
    host.write(Host::timer, 3 << 10 | 20);
    host.wait(100 * millisecond);
    check(host.attribute(0x1d) == 10, "flushed in hibernate");
    host.set_flag(0x10, false);

    host.write_blocks(32, 8, 3);
    host.set_flag(0x04, false);
    host.set_flag(0x0f, true);
    host.wait(100 * millisecond);
    check(host.attribute(0x1d) == 7 && host.attribute(0x1c) == 1, "no background operations");
    check(host.run(Host::command({0})).upiu[9] == 0 && host.attribute(0x0e) == 4, "the event is masked");
    host.run_query(Host::query(4, 0x0d, 4));
    check(host.run(Host::command({0})).upiu[9] == 1 && host.attribute(0x05) == 2, "it asks for them");
    host.set_flag(0x04, true);
    host.wait(100 * millisecond);
    check(host.attribute(0x1d) == 10 && host.attribute(0x1c) == 3 && host.attribute(0x0e) == 0, "flushed");
    check(host.read_blocks(15, 2) == Bytes{1, 2} && host.figure("schemes.slc-cache.migrated_units") == 24,
          "the data");

    const auto is_on = [&] { return host.run_query(Host::query(5, 0x0e)).field(20, 4) == 1; };
    host.start_up();
    check(is_on(), "Linux takes it to outlast a reset of the controller");
    must(kilnsim_reset_controller(host.device));
    host.start_up();
    check(!is_on(), "but not the computer's");
}

// The same buffer of 32 blocks of 4 KiB, with a life of two P/E cycles.
const std::string with_booster =
    "nand.cell = mlc\nftl.cell_mode = writebooster\nwritebooster.size = 128KiB\nwritebooster.endurance = 2\n"
    "idle.policy = timeout\nidle.timeout = 1ms\n";

void tells_of_its_boosters_room_and_life() {
    Host host(with_booster);
    host.start_up();
    check(host.described(0, 0x53, 6) == 0x01'01'00000020 && host.described(1, 0x10, 6) == 0x01'01'00000020,
          "it preserves user space, is shared, and has 32 units");
    host.set_flag(0x0e, true);
    host.run_query(Host::query(4, 0x0d, 0x20));
    const auto alerts = [&] { return host.run(Host::command({0})).upiu[9] == 1; };
    for (const uint64_t life : {1, 6}) {
        host.set_flag(0x0f, false);
        check(host.attribute(0x1e) == life && host.attribute(0x1f) == 32, "each flush takes half its life");
        host.write_blocks(0, 24, 1);
        check(host.attribute(0x1d) == 2 && !alerts(), "a quarter is left");
        host.write_blocks(24, 8, 1);
        check(host.attribute(0x1d) == 0 && alerts() && host.attribute(0x0e) == 0x20, "it needs a flush");
        host.set_flag(0x0f, true);
        host.wait(100 * millisecond);
        check(host.attribute(0x1c) == 3 && !alerts(), "flushed");
    }
    check(host.attribute(0x1e) == 11 && host.figure("ufs.write_booster") == 0, "worn out, and off");
    host.write_blocks(0, 32, 2);  // it gives up its blocks as the device goes on
    check(host.attribute(0x1f) == 0, "a worn-out buffer has ", host.attribute(0x1f), " units");

    Host full(with_booster);
    must(kilnsim_precondition(full.device, "full", 1));
    full.start_up();
    check(full.described(0, 0x55, 4) == 32 && full.attribute(0x1f) == 0 && full.attribute(0x1d) == 0,
          "a full device has none of what was configured");
}

void dedicates_its_booster() {
    Host host(with_booster +
              "host.logical_units = 1MiB, rest\nwritebooster.user_space = reduce\n"
              "writebooster.type = dedicated\nwritebooster.logical_unit = 1\n");
    host.start_up();
    host.run(Host::command({0}, 0, 0, 1), 0x062900);
    const auto size_for = [&](uint8_t unit) {
        return host.run_query(Host::query(1, 2, 0, unit)).field(32 + 0x29, 4);
    };
    check(host.described(0, 0x4f, 4) == 0x100 && host.described(0, 0x53, 6) == 0, "no shared buffer");
    check(size_for(0) == 0 && size_for(1) == 32 && host.described(1, 0x16 + 0x1a + 0x16, 4) == 32,
          "unit 1's");
    for (const Request& of_unit_0 : {Host::query(6, 0x0e), Host::query(3, 0x1d)})
        host.run_query(of_unit_0, 0xfc);
    host.run_query(Host::query(6, 0x0e, 0, 1));
    const auto available = [&] { return host.run_query(Host::query(3, 0x1d, 0, 1)).field(20, 4); };
    host.write_blocks(0, 16, 1);
    check(available() == 10, "unit 0's writes pass it by");
    host.run(on_unit(1, Host::transfer(out, 0, 16)));
    check(available() == 5, "and unit 1's fill it");
}

void wears_out() {
    Host host("nand.endurance = 2\n");
    host.start_up();
    uint64_t sense = 0;
    for (uint32_t count = 0; sense == 0 && count < 2000; ++count)
        sense = host.ask(Host::transfer(out, count % 96 * 16, 16)).sense();
    check(sense == 0x030c00 && host.described(9, 2) == 3 && host.described(9, 3) > 1,
          "a write error, and the end of life");
}

void keeps_its_logical_units_apart() {
    Host host(with_cache + "host.logical_units = 1MiB, rest, 8KiB\n");
    host.start_up();
    check(host.described(0, 0x06) == 3 && host.described(7, 0x0c) == 0, "three of eight");
    host.run(Host::command({0xa0, 0, 0, 0, 0, 0, 0, 0, 0, 255}, in, 255));
    check(big_endian(host.at(buffer), 4) == 24 && big_endian(host.at(buffer + 24), 2) == 2, "REPORT LUNS");
    std::set<uint64_t> names;
    for (const auto& [unit, blocks] : {std::pair<uint8_t, uint32_t>{0, 256}, {1, 1278}, {2, 2}}) {
        if (unit > 0) host.run(Host::command({0}, 0, 0, unit), 0x062900);
        check(host.run_query(Host::query(1, 2, 0, unit)).field(32 + 0x0b, 8) == blocks &&
                  host.described(1, 0x1a + 0x1a * unit, 4) == blocks,
              "the descriptors of unit ", +unit);
        host.run(Host::command({0x25}, in, 8, unit));
        check(big_endian(host.at(buffer), 4) == blocks - 1, "READ CAPACITY");
        host.run(Host::command({0x12, 1, 0x83, 0, 255}, in, 255, unit));
        names.insert(big_endian(host.at(buffer + 8), 8));
        std::memset(host.at(buffer), 1 + unit, 8192);
        host.run(on_unit(unit, Host::transfer(out, 0, 2)));
        host.run(on_unit(unit, Host::transfer(out, blocks - 1, 2)), 0x052100);
        host.run(on_unit(unit, host.with_list(unmap, ranges({{blocks, 1}}))), 0x052100);
    }
    check(names.size() == 3, "each has a name of its own");
    host.run(Host::command({0}, 0, 0, 3), 0x052500);
    host.run(on_unit(1, host.with_list(unmap, ranges({{0, 1}}))));
    for (const auto& [offset, wanted] : {std::pair{0, 1}, {256, 0}, {257, 2}, {1534, 3}}) {
        uint8_t byte = 0xee;
        must(kilnsim_read_contents(host.device, offset * 4096, &byte, 1));
        check(byte == wanted, "they lie side by side: block ", offset);
    }
    check(
        host.figure("logical_units.1.host.discards") == 1 && host.figure("logical_units.2.host.writes") == 1,
        "their figures");

    host.run(on_unit(2, host.with_list(mode_select, caching_page(0))));
    host.run(Host::command({0x1b}, 0, 0, 1));
    const double programs = host.figure("nand.programs");
    host.write_blocks(0, 1, 9);
    host.run(on_unit(1, Host::transfer(out, 0, 1)), 0x020402);
    host.run(on_unit(2, Host::transfer(out, 0, 1)));
    check(host.figure("nand.programs") == programs + 1, "one is stopped, and one has no write cache");

    std::string nine = "host.logical_units = rest";
    for (int unit = 1; unit < 9; ++unit) nine += ", 16KiB";
    Host many(nine + "\n");
    many.start_up();
    check(many.described(7, 0x0c) == 1 && many.run_query(Host::query(1, 1, 0, 1)).field(32 + 0x1a, 4) == 4,
          "the ninth is in the second configuration descriptor");
}

void tells_of_lost_data() {
    Host host(with_unreadable_old_data);
    must(kilnsim_precondition(host.device, "full", 1));
    host.start_up();
    for (const uint8_t flags : {uint8_t{0}, fua}) host.run(Host::transfer(in, 3, 1, flags), 0x031100);
    host.write_blocks(3, 1, 8);
    check(host.read_blocks(3, 1) == Bytes{8} && host.described(9, 2) == 1,
          "the device is sound, and goes on");
}

// After t seconds it has 80 - 50 / e^t degrees.
void tells_of_heat() {
    Host host(with_heat);
    host.start_up();
    host.run_query(Host::query(4, 0x0d, 0x48));
    check(host.described(0, 0x4f, 4) == 0x210 && host.attribute(0x19) == 80 + 60,
          "its features, and its limit");
    host.wait(500 * millisecond);
    check(host.attribute(0x18) == 80 + 50 && host.attribute(0x1b) == 0, "49.7 degrees");
    check(host.run(Host::transfer(out, 0, 1)).upiu[9] == 0 && host.attribute(0x0e) == 0, "no event");
    host.wait(1500 * millisecond);
    check(host.run(Host::transfer(out, 0, 1)).upiu[9] == 1 && host.attribute(0x0e) == 0x48,
          "too hot, and throttled");
    check(host.attribute(0x18) == 80 + 73 && host.attribute(0x1b) == 1, "73.2 degrees");
    host.run(Host::command({0x4d, 0, 0x4d, 0, 0, 0, 0, 1}, in, 256));
    check(*host.at(buffer + 9) == 73 && *host.at(buffer + 15) == 60, "LOG SENSE");
}

void refuses_malformed_commands() {
    Host host;
    host.start_up();
    const auto changed = [](Request request, size_t offset, uint8_t value) {
        request.upiu[offset] = value;
        return request;
    };
    const Request read = Host::transfer(in, 0, 1), write = Host::transfer(out, 0, 1);
    for (const auto& [request, sense] : std::initializer_list<std::pair<Request, uint64_t>>{
             {Host::command({0x04}), 0x052000},
             {Host::command({0x25}, in, 8, Host::device_unit), 0x052000},
             {changed(read, 2, 3), 0x052500},
             {Host::transfer(in, disk_blocks - 1, 2), 0x052100},
             {Host::command({0x88, 0, 255, 255, 255, 255, 255, 255, 255, 255, 0, 0, 0, 2}, in, 8192),
              0x052100},
             {Host::command({0x35, 0, 255}), 0x052100},
             {Host::transfer(in, 0, 1, 0x20), 0x052400},
             {changed(read, 23, 0x11), 0x052400},
             {changed(write, 24, 2), 0x050e03},
             {changed(read, 16, 0x2a), 0x050e03},
             {changed(write, 16, 0x28), 0x050e03},
             {Host::command({0x12, 0, 1, 0, 36}, in, 36), 0x052400},
             {Host::command({0x12, 1, 0x89, 0, 36}, in, 36), 0x052400},
             {Host::command({0x9e, 0x11}, in, 32), 0x052400},
             {Host::command({0xa0, 0, 3}, in, 32), 0x052400},
             {Host::command({0x03, 1}), 0x052400},
             {Host::command({0x5a, 0, 0x1c}), 0x052400},
             {Host::command({0x5a, 0, 0xc8}), 0x053900},
             {Host::command({0x42, 1}), 0x052400},
             {Host::power_condition(5), 0x052400}})
        host.run(request, sense);
    host.run(host.with_list(unmap, ranges({{0, 1}, {disk_blocks, 1}})), 0x052100);
    host.run(host.with_list(unmap, Bytes(4)), 0x051a00);
    host.run(host.with_list(unmap, with_big_endian(Bytes(8 + 257 * 16), 2, 2, 257 * 16)), 0x052600);
    host.run(host.with_list(mode_select, caching_page(1)), 0x052600);
    host.run(host.with_list(mode_select, with_big_endian(Bytes(12), 8, 2, 0x0812)), 0x051a00);
    check(host.figure("host.discards") + host.figure("host.writes") == 0,
          "a refused command changed the disk");

    for (const auto& [request, result] :
         std::initializer_list<std::pair<Request, uint8_t>>{{Host::query(9, 0), 0xfe},
                                                            {changed(Host::query(1, 0), 5, 0x81), 0xfe},
                                                            {Host::query(1, 3), 0xfd},
                                                            {Host::query(3, 0x1d), 0xfd},
                                                            {Host::query(6, 0x0e), 0xfd},
                                                            {Host::query(1, 2, 0, 8), 0xfc},
                                                            {Host::query(1, 5, 0, 99), 0xfc},
                                                            {changed(Host::query(1, 0), 15, 1), 0xfb},
                                                            {Host::query(4, 3, 16), 0xfa},
                                                            {Host::query(2, 1), 0xf7},
                                                            {Host::query(4, 2, 0x22), 0xf7},
                                                            {Host::query(3, 0x0f), 0xf6}})
        host.run_query(request, result);
    const Answer rejection = host.ask(changed({}, 0, 0x02));
    check(rejection.upiu[0] == 0x3f && rejection.upiu[12] == 1, "REJECT");
    check(host.ask(changed(read, 4, 1)).upiu[6] == 1, "another command set");

    for (const auto& [request, verdict] : std::initializer_list<std::pair<Request, uint8_t>>{
             {{read.upiu, 0x04000000, read.regions}, 1},
             {{read.upiu, 0x16000000, read.regions}, 1},
             {{read.upiu, write.header, read.regions}, 1},
             {{read.upiu, read.header, {{buffer + 2, 4096}}}, 2},
             {{read.upiu, read.header, {{buffer, 4095}, {buffer, 4096}}}, 2},
             {{read.upiu, read.header, {{buffer, 4092}}}, 3},
             {{read.upiu, read.header}, 3},
             {{read.upiu, read.header, read.regions, 7}, 4},
             {{read.upiu, read.header | 1 << 23, read.regions}, 9}})
        check(host.ask(request).verdict == verdict, "not overall command status ", +verdict);

    check(host.link_command(1, 0x1234) == 1 && host.link_command(2, 0x1568, 0) == 2 &&
              host.link_command(2, 0x1571, 0x13) == 2 && host.link_command(2, 0x1587, 1) == 3 &&
              host.link_command(0x1a) == 1 && host.link_command(0x18) == 1,
          "UIC results");
    check(host.read_blocks(0, 1) == Bytes{0}, "it still works");
}

// In the order in which Linux's sd asks, before it sends a group number.
void chooses_handles_by_group_number() {
    const Request limits = Host::command({0x12, 1, 0xb7, 0, 64}, in, 64);
    const Request status = Host::command({0x9e, 0x16, 0, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 16}, in, 16);
    Host host(with_handles);
    host.start_up();
    host.run(Host::command({0x12, 1, 0, 0, 64}, in, 64));
    check(*host.at(buffer + 3 + *host.at(buffer + 3)) == 0xb7, "the list of pages");
    host.run(limits);
    check(*host.at(buffer + 5) == 1, "RSCS");
    host.run(Host::command({0x5a, 8, 0x0a, 5, 0, 0, 0, 2, 0}, in, 512));
    for (uint64_t group = 0; group < 5; ++group)
        check(*host.at(buffer + 24 + 16 * group) == (group < 3 ? 4 : 0), "whether group ", group,
              " is a stream");
    host.run(status);
    check(
        big_endian(host.at(buffer), 8) == 0x8'0000'0003 && big_endian(host.at(buffer + 8), 4) == 0x8000'0002,
        "stream 2 is permanent, and the last of three");

    Request tagged = Host::transfer(out, 0, 1);
    tagged.upiu[16 + 6] = 1;
    tagged.upiu[16 + 14] = 2;  // of the tag, where WRITE (16) has its group number
    host.run(tagged);
    for (const uint8_t group : {2, 3})
        host.run(Host::command({0x8a, 0, 0, 0, 0, 0, 0, 0, 0, 8, 0, 0, 0, 2, group}, out, 8192));
    host.write_blocks(20, 3, 1);
    check(host.figure("schemes.fdp.handles.0.host_bytes") == 3 * 4096 &&
              host.figure("schemes.fdp.handles.1.host_bytes") == 4096 &&
              host.figure("schemes.fdp.handles.2.host_bytes") == 4 * 4096,
          "what each handle got");

    Host plain;
    plain.start_up();
    plain.run(limits, 0x052400);
    plain.run(status, 0x052400);
}

}  // namespace

int main() {
    return run_checks([] {
        const ScratchFolder folder;
        identifies_itself();
        chooses_handles_by_group_number();
        answers_what_linux_and_its_tools_ask();
        takes_the_time_of_its_gear_and_lanes();
        moves_data_by_its_scatter_list();
        writes_reach_flash_when_asked();
        boosts_writes_as_its_flags_say();
        tells_of_its_boosters_room_and_life();
        dedicates_its_booster();
        wears_out();
        keeps_its_logical_units_apart();
        tells_of_lost_data();
        tells_of_heat();
        refuses_malformed_commands();
        check_refused<std::logic_error>("remove --with hpb", [] {
            Host("ftl.mapping = dftl\ndftl.design = segments\nhpb.enabled = true\n").now();
        });
        check_refused<std::logic_error>("set host.interface to ufs", [] { Computer("ufs", "", 0).now(); });
    });
}
