// The UFS controller's multi-circular queues, driven as Linux's ufs-mcq.c drives them.

#include <set>

#include "sim/random.h"
#include "ufs_driver.h"

using namespace kilnsim;
using namespace kilnsim::testing;

namespace {

constexpr uint64_t buffer = UfsHost::buffer, millisecond = 1'000'000;
constexpr uint8_t in = UfsHost::in, out = UfsHost::out;
const std::string four_queues = "ufs.version = 4.1\nufs.queues = 4\n";

struct Entry {
    uint64_t address;
    uint32_t response, scatter_list, verdict, unit_and_tag;
    uint64_t reserved;

    uint32_t tag() const { return (address - UfsHost::descriptor_of(0)) / 0x1000; }
};

class Host : public UfsHost {
public:
    enum Register : uint8_t { SqHead = 0, SqTail = 4, Control = 8, Nexus = 12, State = 16 };
    enum CqRegister : uint8_t { CqHead = 0, CqTail = 4 };

    explicit Host(const std::string& settings = four_queues, uint64_t delay = 0) : UfsHost(settings, delay) {}

    uint64_t setup(uint32_t queue, uint64_t offset) const {
        return (read(4) >> 16 & 0xff) * 0x200 + 0x40 * queue + offset;
    }
    uint64_t sq(uint32_t queue, Register offset) const { return read(setup(0, 0x0c)) + 48 * queue + offset; }
    uint64_t cq(uint32_t queue, CqRegister offset) const {
        return read(setup(0, 0x2c)) + 48 * queue + offset;
    }
    uint64_t cq_events(uint32_t queue) const { return read(setup(0, 0x30)) + 48 * queue; }
    static uint64_t sq_ring(uint32_t queue) { return base + 0x80000 + 0x2000 * queue; }
    static uint64_t cq_ring(uint32_t queue) { return sq_ring(queue) + 0x1000; }

    // The last queue is polled. Like Linux, it first talks to the device through the list.
    void start_queues(uint32_t entries = 33, uint32_t completions = 33) {
        uses_queues_ = false;
        start_up();
        uses_queues_ = true;
        sq_bytes_ = 32 * entries;
        cq_bytes_ = 32 * completions;
        write(0x300, 1);
        write(0x24, 0x171fff);
        for (uint32_t queue = 0; queue < 4; ++queue) {
            for (const auto& [offset, ring] : {std::pair{4, sq_ring(queue)}, {0x24, cq_ring(queue)}}) {
                write(setup(queue, offset), ring & none);
                write(setup(queue, offset + 4), ring >> 32);
            }
            write(cq_events(queue) + 4, queue < 3 ? 1 : 0);
            write(setup(queue, 0x20), 1U << 31 | (8 * completions - 1));
            write(setup(queue, 0), 1U << 31 | queue << 16 | (8 * entries - 1));
        }
    }

    void push(uint32_t queue, const Request& request, uint32_t tag) {
        lay(request, tag);
        const uint64_t tail = read(sq(queue, SqTail));
        put(sq_ring(queue) + tail, get<std::array<uint8_t, 32>>(base + 32 * tag));
        write(sq(queue, SqTail), (tail + 32) % sq_bytes_);
    }
    uint64_t completions(uint32_t queue) const {
        return (read(cq(queue, CqTail)) + cq_bytes_ - read(cq(queue, CqHead))) % cq_bytes_ / 32;
    }
    Entry pop(uint32_t queue) {
        wait_until([&] { return completions(queue) > 0; });
        const uint64_t head = read(cq(queue, CqHead));
        const auto entry = get<Entry>(cq_ring(queue) + head);
        write(cq_events(queue), 1);
        write(cq(queue, CqHead), (head + 32) % cq_bytes_);
        return entry;
    }
    Answer answer_of(const Entry& entry) {
        return {static_cast<uint8_t>(entry.verdict),
                get<std::array<uint8_t, 512>>(descriptor_of(entry.tag()) + 512)};
    }
    Answer ask(const Request& request) override {
        if (!uses_queues_) return UfsHost::ask(request);
        push(0, request, 31);
        return answer_of(pop(0));
    }

    // Gives the return code.
    uint64_t clean_up(uint32_t queue, uint32_t unit_and_tag) {
        write(sq(queue, Control), 1);
        wait_until([&] { return (read(sq(queue, State)) & 1) != 0; });
        write(sq(queue, Nexus), unit_and_tag);
        write(sq(queue, Control), read(sq(queue, Control)) | 2);
        wait_until([&] { return (read(sq(queue, State)) & 2) != 0; });
        const uint64_t code = read(sq(queue, State)) >> 4;
        write(sq(queue, Control), 0);
        return code;
    }

private:
    bool uses_queues_ = false;
    uint32_t sq_bytes_ = 0, cq_bytes_ = 0;
};

void says_what_it_has() {
    Host host;
    check(host.read(0, 4, KILNSIM_CONFIG) == 0x00131b36, "the ID with which Linux uses MCQ");
    check(host.read(0) == 0x418701ff && host.read(8) == 0x410 && (host.read(4) & 0xff) == 3,
          "MCQ and the list, 256 requests, version 4.1, four queues");
    host.start_queues();
    check(host.described(0, 0x10, 2) == 0x410 && host.described(4, 2, 4) == 0x0200'0500,
          "the device's versions");
    check(host.figure("ufs.link_to_host_mb_s") == 2 * 23321.6e6 / 10 / 1e6, "gear 5");
    host.run_query(Host::query(4, 0x30));
    host.run_query(Host::query(3, 0x30), 0xf6);
    check(host.read(host.setup(3, 0x2c)) == host.cq(3, Host::CqHead), "the pairs are 48 bytes apart");

    Host single("ufs.version = 4.0\nufs.queues = 1\n");
    single.start_up();
    single.write(0x300, 1);
    check(single.read(0, 4, KILNSIM_CONFIG) == 0x7e478086 && single.read(0) == 0x0187011f &&
              single.read(8) == 0x400 && single.read(4) == 0 && single.read(0x300) == 0,
          "version 4.0 with a single doorbell");
}

void completes_in_the_queue_that_was_asked() {
    for (const auto& [version, names_task] : {std::pair{"4.0", false}, {"4.1", true}}) {
        Host host(concat("ufs.queues = 4\nufs.version = ", version, "\n"), 1000);
        host.start_queues();
        must(kilnsim_reset_statistics(host.device));
        std::memset(host.at(buffer), 5, 4096);
        const uint64_t start = host.now();
        host.push(2, Host::transfer(out, 8, 1), 7);
        host.wait_until([&] { return host.line; });
        // Six transfers, the last of which is the entry. At gear 5, 40 bytes take 9 ns and 4,224 take 906.
        check(host.now() - start == 6000 + 3 * 9 + 906 + 200'000, "a write took ", host.now() - start);
        check(host.read(Host::interrupts) == 1 << 20 && host.completions(0) == 0, "queue 2's event alone");
        host.write(Host::interrupts, 1 << 20);
        check(host.line, "the event lasts until the queue's own is cleared");
        const Entry entry = host.pop(2);
        check(entry.address == (Host::descriptor_of(7) | 2) && entry.verdict == 0 && !host.line, "its entry");
        check(entry.response == (128 << 16 | 128) && entry.unit_and_tag == (names_task ? 7 : 0),
              "the rest of it");
        check(host.figure("ufs.command_mean_us") == 206.933 && host.figure("ufs.mcq_requests") == 1,
              "figures");

        host.push(3, Host::transfer(in, 8, 1), 0);
        host.wait(millisecond);
        check(!host.line && host.pop(3).verdict == 0, "a polled queue");
        check(host.read_blocks(8, 1) == Bytes{5}, "the data, through another queue");
        host.submit(Host::transfer(out, 0, 1));
        check(host.read(Host::doorbell) == 0, "the list's doorbell does nothing meanwhile");
    }
}

void waits_for_room() {
    Host host;
    host.start_queues(8, 3);
    for (uint32_t round = 0; round < 3; ++round) {
        for (uint32_t tag = 0; tag < 7; ++tag) host.push(1, Host::transfer(out, tag, 1), tag);
        host.wait(10 * millisecond);
        check(host.completions(1) == 2, "a ring of three holds two");
        for (uint32_t tag = 0; tag < 7; ++tag) check(host.pop(1).tag() == tag, "in order, round the rings");
    }

    host.start_queues(65, 65);
    host.write(0x380, 1 << 8);
    for (uint32_t tag = 0; tag < 6; ++tag) host.push(tag < 4 ? 0 : 1, Host::transfer(out, tag, 1), tag);
    const auto fetched = [&](uint32_t queue) { return host.read(host.sq(queue, Host::SqHead)) / 32; };
    check(fetched(0) == 2 && fetched(1) == 0, "two may be active");
    host.pop(0);
    check(fetched(0) == 2 && fetched(1) == 1, "the other queue's turn");
    host.pop(0);
    check(fetched(0) == 3 && fetched(1) == 1, "and the first's again");

    host.start_queues(65, 65);
    host.write(0x380, 63 << 8);
    must(kilnsim_reset_statistics(host.device));
    for (uint32_t tag = 0; tag < 64; ++tag) host.push(tag % 2, Host::transfer(out, tag, 1), tag);
    check(fetched(0) + fetched(1) == 64 && host.figure("ufs.most_outstanding") == 64,
          "more than the list holds");
}

void aborts_and_cleans_up() {
    Host host(four_queues + "host.logical_units = 1MiB, rest\n");
    host.start_queues();
    host.run(Host::command({0}, 0, 0, 1), 0x062900);
    for (uint32_t tag = 0; tag < 3; ++tag) host.push(1, on_unit(1, Host::transfer(out, tag, 1)), tag);
    check(host.manage(0x80, 1, 1) == 8 && host.manage(0x80, 1, 0) == 0, "QUERY TASK");
    check(host.manage(0x01, 1, 1) == 0, "ABORT TASK");
    host.wait(10 * millisecond);
    check(host.pop(1).tag() == 0 && host.pop(1).tag() == 2 && host.completions(1) == 0,
          "it alone has no entry");
    host.write(host.sq(1, Host::Nexus), 0x101);
    host.write(host.sq(1, Host::Control), 2);
    check(host.read(host.sq(1, Host::State)) == 0x22, "the queue must be stopped");
    check(host.clean_up(1, 0x001) == 1 && host.clean_up(2, 0x101) == 1,
          "another unit's, and another queue's");
    check(host.clean_up(1, 0x101) == 0 && host.completions(1) == 1, "its entry is there when that is done");
    const Entry entry = host.pop(1);
    check(entry.verdict == 6 && entry.tag() == 1 && entry.unit_and_tag == 0x101, "aborted");
    check(host.figure("ufs.aborted_commands") == 1 && host.figure("ufs.failed_commands") == 0, "counts");

    host.write(host.sq(2, Host::Control), 1);
    for (uint32_t tag = 4; tag < 6; ++tag) host.push(2, Host::transfer(in, 0, 1), tag);
    host.wait(millisecond);
    check(host.read(host.sq(2, Host::SqHead)) == 0, "a stopped queue is not fetched from");
    *host.at(Host::sq_ring(2) + 3) |= 0xf0;
    host.write(host.sq(2, Host::Control), 0);
    host.wait(millisecond);
    check(host.pop(2).tag() == 5 && host.completions(2) == 0, "a nullified entry is skipped");

    host.transfer_time = millisecond;
    *host.at(buffer) = 9;
    host.push(0, Host::transfer(in, 0, 1), 3);
    host.wait(3 * millisecond + 100'000);  // its data is on the way
    host.transfer_time = 0;
    check(host.clean_up(0, 3) == 0 && *host.at(buffer) == 0 && host.pop(0).verdict == 6,
          "cleaning up must wait for the data");
}

const std::string sleepy = four_queues + "power.sleep_after = 10ms\npower.wake_time = 100us\n";

void hibernates_when_every_queue_is_empty() {
    Host host(sleepy);
    host.start_queues();
    const auto time_of_read = [&] {
        const uint64_t start = host.now();
        host.read_blocks(0, 1);
        return host.now() - start;
    };
    const uint64_t awake = time_of_read();
    host.wait(10 * millisecond);
    check(time_of_read() == awake + 100'000 && time_of_read() == awake, "one wake-up");
    host.write(host.sq(2, Host::Control), 1);
    host.push(2, {}, 0);
    host.wait(100 * millisecond);
    check(host.figure("ufs.hibernations") == 1, "it hibernated under a request");
}

void boosts_writes_unasked() {
    const std::string booster = "nand.cell = mlc\nftl.placement = slc-cache\nslc_cache.size = 128KiB\n";
    for (const bool is_qemus : {true, false}) {
        Host host(four_queues + booster + (is_qemus ? "" : "ufs.pci_id = intel\n"));
        host.start_queues();
        host.write_blocks(0, 16, 1);
        check(host.figure("schemes.slc-cache.slc_units") == (is_qemus ? 16 : 0),
              "only Linux's QEMU glue needs that");
        host.set_flag(0x0e, false);
        host.start_queues();
        check(host.figure("ufs.write_booster") == 0, "a driver's choice outlasts a reset of the controller");
    }
}

// The command that finishes the zone has nothing to fetch, and so would overtake the writes.
void keeps_a_zones_commands_in_order() {
    Host host(four_queues + "ftl.mapping = zoned\n", 1000);
    host.start_queues();
    std::memset(host.at(buffer), 4, 8192);
    for (uint32_t tag = 0; tag < 3; ++tag) host.push(1, Host::transfer(out, 2 * tag, 2), tag);
    host.push(1, Host::command({0x94, 2}), 3);
    for (int count = 0; count < 4; ++count)
        check(host.answer_of(host.pop(1)).sense() == 0, "one was overtaken");
    check(host.read_blocks(5, 2) == Bytes{4, 0} && host.figure("zones.full") == 1, "the zone");
}

void is_reset_after_a_bus_error() {
    Host host(four_queues, 100);
    host.start_queues();
    host.write_blocks(5, 1, 4);
    host.write(host.setup(1, 0x28), 0);
    host.push(1, Host::transfer(in, 0, 1), 0);
    host.wait(millisecond);
    host.push(0, Host::transfer(out, 5, 1), 1);
    host.wait(millisecond);
    check(host.read(Host::interrupts) == 0x20000 && host.completions(0) == 0,
          "a completion queue outside memory");
    host.start_queues();
    host.push(2, Host::transfer(in, 5, 1), 0);
    host.write(Host::enable, 0);
    check(host.read(Host::enable) == 1, "a reset waits for transfers");
    check(host.read(0x300) == 0 && host.read(host.setup(2, 0)) == 0, "it leaves no queue");
    host.start_queues();
    check(host.read_blocks(5, 1) == Bytes{4} && host.completions(2) == 0, "the disk outlasts it");
}

void goes_on_from_a_snapshot() {
    Host host;
    host.start_queues(8, 2);
    host.write_blocks(40, 1, 6);
    for (uint32_t tag = 0; tag < 3; ++tag) host.push(1, Host::transfer(out, tag, 1), tag);
    host.manage(0x01, 2);
    must(kilnsim_set_paused(host.device, 1));
    host.push(2, Host::transfer(in, 40, 1), 3);
    host.wait_until([&] { return kilnsim_is_quiet(host.device) == 1; });
    must(kilnsim_save(host.device, "snapshot"));
    *host.at(buffer) = 0;
    host.open(ufs_link + four_queues);
    must(kilnsim_load(host.device, "snapshot"));
    must(kilnsim_set_paused(host.device, 0));
    check(host.line && host.pop(1).tag() == 0 && host.pop(1).tag() == 1, "one entry posted, and one waiting");
    check(host.clean_up(1, 2) == 0 && host.pop(1).verdict == 6, "the aborted command");
    check(host.pop(2).tag() == 3 && *host.at(buffer) == 6, "the one that had not been fetched");
    for (const auto& [settings, mend] :
         {std::pair<std::string, const char*>{"ufs.version = 4.1\n", "4.1 with 4 queues"},
          {four_queues + "host.logical_units = 1MiB, rest\n", "other disks"}}) {
        host.open(ufs_link + settings);
        check(kilnsim_load(host.device, "snapshot") == KILNSIM_FAILED &&
                  std::strstr(kilnsim_error(), mend) != nullptr,
              kilnsim_error());
    }
}

void survives_any_host(uint64_t seed, std::set<uint32_t>& verdicts) {
    Random random(seed);
    Host host(sleepy + "host.logical_units = rest, 1MiB\n");
    must(kilnsim_start_checking(host.device));
    for (uint32_t life = 0; life < 5; ++life) {
        host.transfer_time = 0;
        host.start_queues(2 + random.below(8), 2 + random.below(8));
        host.write_blocks(life, 3, 77);
        check(host.read_blocks(life + 2, 1) == Bytes{77}, "it does not work after a reset");
        for (int action = 0; action < 150; ++action) {
            host.transfer_time = random.below(3) * random.below(50'000);
            const auto queue = static_cast<uint32_t>(random.below(4)),
                       tag = static_cast<uint32_t>(random.below(4));
            const uint64_t choice = random.below(100);
            if (choice < 40 && host.read(host.sq(queue, Host::SqTail)) < 0x1000) {
                Request request = Host::transfer(random.chance(0.5) ? in : out, random.below(disk_blocks), 1);
                if (random.chance(0.1)) request.header ^= 1U << (23 + random.below(9));
                host.push(queue, on_unit(random.below(10) / 4, request), tag);
            }
            if (choice >= 40 && choice < 60 && host.read(host.cq(queue, Host::CqHead)) < 0x1000 &&
                host.completions(queue) > 0)
                verdicts.insert(host.pop(queue).verdict);
            if (choice >= 60 && choice < 75)
                host.wait(random.below(random.chance(0.1) ? 20 * millisecond : 100'000));
            if (choice >= 75 && choice < 90) {
                host.write(host.sq(queue, Host::Nexus), tag);
                host.write(host.sq(queue, Host::Control), random.chance(0.5) ? 3 : 0);
            }
            if (choice >= 90 && choice < 93) {
                host.put(Host::task_list + 16, std::array<uint64_t, 3>{4 | uint64_t{2} << 40, 0, 0});
                host.write(0x78, 1);
            }
            if (choice >= 93 && choice < 97)
                host.write(host.sq(queue, Host::SqHead) + 4 * random.below(12), 16 * random.below(20));
            if (choice == 97) host.write(host.setup(queue, 4 * random.below(16)), random.next());
            if (choice == 98) host.write(random.chance(0.5) ? 0x300 : 0x380, random.next());
            if (choice == 99) host.read(random.below(0x2000), 8);
        }
    }
    host.wait_until([&] { return kilnsim_is_quiet(host.device) == 1; });
    check(host.figure("verify.mismatches") == 0, "wrong data");
}

}  // namespace

int main(int count, char** arguments) {
    return run_checks([&] {
        const ScratchFolder folder;
        says_what_it_has();
        completes_in_the_queue_that_was_asked();
        waits_for_room();
        aborts_and_cleans_up();
        hibernates_when_every_queue_is_empty();
        boosts_writes_unasked();
        keeps_a_zones_commands_in_order();
        is_reset_after_a_bus_error();
        goes_on_from_a_snapshot();
        std::set<uint32_t> verdicts;
        for_each_seed(std::span(arguments, count), 20,
                      [&](uint64_t seed) { survives_any_host(seed, verdicts); });
        for (const uint32_t verdict : {0, 1, 6})
            check(verdicts.contains(verdict), "no drawn request met ", verdict);
    });
}
