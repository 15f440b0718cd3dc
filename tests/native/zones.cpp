// The zoned device: its state machine against the specification's, and its work against sums by hand.

#include <set>

#include "device/device.h"
#include "ftl/table_mapping.h"
#include "testing/check.h"

namespace kilnsim::testing {
namespace {

using enum ZoneAction;

// Four dies of one plane. A program is four units, and a zone is four rows of four programs.
constexpr uint64_t unit = 4096, program = 4 * unit, zone_bytes = 16 * program;
constexpr Time us = 1000, program_time = 200 * us;

Settings zoned(Settings more) {
    more.insert({{"nand.channels", "4"},
                 {"nand.blocks_per_plane", "40"},
                 {"nand.pages_per_block", "4"},
                 {"nand.page_size", "16KiB"},
                 {"nand.read_latency", "25us"},
                 {"nand.program_latency", "200us"},
                 {"nand.channel_bandwidth", "unlimited"},
                 {"ftl.mapping_unit", "4KiB"},
                 {"ftl.mapping", "zoned"},
                 {"cache.size", "1MiB"},
                 {"cache.destage_level", "0"}});
    return more;
}

class Host {
public:
    explicit Host(const Settings& more = {}, double fill = 0)
        : device(std::make_unique<Device>(zoned(more), Device::Options{})) {
        if (fill > 0) device->precondition({.fill = {fill}}, [](double) {});
        device->start_checking();
        listen();
    }

    void submit(Request request) {
        request.arrival = device->now();
        device->submit(request);
    }
    const Completion& wait() {
        while (device->outstanding() > 0) device->step();
        return last_;
    }
    const Completion& run(const Request& request) {
        submit(request);
        return wait();
    }
    Request writing(ZoneId zone, uint64_t size) const {
        return {.operation = Operation::Write, .offset = start(zone) + table()[zone].written, .size = size};
    }
    ZoneError write(ZoneId zone, uint64_t size) { return run(writing(zone, size)).request.zone_error; }
    Request acting(ZoneAction action, ZoneId zone) const {
        return {.operation = Operation::Zone, .zone_action = action, .offset = start(zone)};
    }
    ZoneError act(ZoneAction action, ZoneId zone) { return run(acting(action, zone)).request.zone_error; }
    Time time_of(ZoneAction action, ZoneId zone) {
        settle();
        const Completion& done = run(acting(action, zone));
        return done.timeline.mark - done.request.arrival;
    }
    void flush() { run({.operation = Operation::Flush}); }
    void settle(Time time = 50'000 * us) { device->advance_to(device->now() + time); }  // before any padding
    void cut_power() {
        kilnsim::Report loss;
        device = device->cut_power(loss);
        listen();
        check(count(loss, "power_loss.flushed_units_lost") +
                      count(loss, "power_loss.units_with_foreign_data") ==
                  0,
              "the cut lost data");
    }

    uint64_t start(ZoneId zone) const { return table().layout.start(zone); }
    const ZoneTable& table() const { return *device->zones(); }
    uint64_t figure(const std::string& key) const { return count(device->report(), key); }
    uint64_t programmed(const std::string& cause) const {
        return figure("nand.bytes_programmed_by_cause." + cause);
    }
    void check_data() {
        run({.size = device->logical_units()[0].size});
        device->drain();
        device->audit();
        check(figure("verify.mismatches") == 0, "a read gave the wrong data");
    }
    std::set<DieId> dies_of(ZoneId zone) const {
        std::set<DieId> dies;
        const Geometry& geometry = device->geometry();
        const auto& mapping = dynamic_cast<const TableMapping&>(device->mapping());
        for (Address at = 0; at < geometry.units; ++at) {
            if (mapping.pool().valid_units()[at] && table().layout.zone_of(mapping.owner_of(at)) == zone)
                dies.insert(geometry.die_of(geometry.block_of(at)));
        }
        return dies;
    }

    std::unique_ptr<Device> device;

private:
    void listen() { device->on_completion = Callback<const Completion&>::to<&Host::keep>(this); }
    void keep(const Completion& completion) { last_ = completion; }

    Completion last_;
};

// The zone state machine of NVMe's Zoned Namespace Command Set. Conventional stands for a refusal.
void check_transitions() {
    using enum ZoneState;
    constexpr ZoneState refused = Conventional;
    constexpr std::array actions{None, Open, Close, Finish, Reset};  // the first is a write
    const std::map<ZoneState, std::array<ZoneState, 5>> after{
        {Empty, {ImplicitlyOpen, ExplicitlyOpen, refused, Full, Empty}},
        {ImplicitlyOpen, {ImplicitlyOpen, ExplicitlyOpen, Closed, Full, Empty}},
        {ExplicitlyOpen, {ExplicitlyOpen, ExplicitlyOpen, Closed, Full, Empty}},
        {Closed, {ImplicitlyOpen, ExplicitlyOpen, Closed, Full, Empty}},
        {Full, {refused, refused, refused, Full, Empty}}};
    Host host;
    for (const auto& [state, next] : after) {
        for (size_t index = 0; index < actions.size(); ++index) {
            host.act(Reset, 1);
            if (state != Empty) host.write(1, unit);
            if (state != Empty && state != ImplicitlyOpen)
                host.act(state == Full ? Finish : state == Closed ? Close : Open, 1);
            const ZoneError error = index == 0 ? host.write(1, unit) : host.act(actions[index], 1);
            const ZoneError refusal = index == 0 ? ZoneError::Full : ZoneError::InvalidTransition;
            check(error == (next[index] == refused ? refusal : ZoneError::None) &&
                      host.table()[1].state == (next[index] == refused ? state : next[index]),
                  "action ", index, " in state ", static_cast<int>(state));
        }
    }
    host.act(Open, 2);
    host.act(Close, 2);
    check(host.table()[2].state == Empty, "a zone without data is empty once it is closed");
    host.check_data();
}

void check_write_errors() {
    Host host(Settings{{"zns.conventional_zones", "1"}});
    const auto error_of = [&](Operation operation, uint64_t offset, uint64_t size, ZoneAction action = None) {
        const Completion& done =
            host.run({.operation = operation, .zone_action = action, .offset = offset, .size = size});
        check(done.failed == (done.request.zone_error != ZoneError::None), "an error must fail its request");
        return done.request.zone_error;
    };
    constexpr Operation write = Operation::Write;
    host.write(1, 2 * unit);
    check(error_of(write, zone_bytes + unit, unit) == ZoneError::InvalidWrite, "before the write pointer");
    check(error_of(write, zone_bytes + 3 * unit, unit) == ZoneError::InvalidWrite, "after the write pointer");
    check(host.write(1, zone_bytes) == ZoneError::Boundary, "past the zone's end");
    check(error_of(write, zone_bytes - unit, 2 * unit) == ZoneError::Boundary, "into a sequential zone");
    check(error_of(write, zone_bytes + 2 * unit, unit, Append) == ZoneError::InvalidField,
          "an append within a zone");
    check(error_of(Operation::Discard, zone_bytes, unit) == ZoneError::InvalidField, "a discard in a zone");
    check(host.act(Reset, 0) == ZoneError::InvalidField, "resetting a conventional zone");
    for (const uint64_t offset : {5 * unit, unit, 5 * unit})
        check(error_of(write, offset, unit) == ZoneError::None, "a conventional zone takes any order");
    const Request append{.operation = write, .zone_action = Append, .offset = zone_bytes, .size = unit};
    check(host.run(append).request.offset == zone_bytes + 2 * unit, "an append goes to the write pointer");
    check(host.figure("host.bytes_written") == 6 * unit && host.figure("zones.errors.invalid_write") == 2,
          "only what succeeds is written");
    host.check_data();
}

void check_limits() {
    Host host({{"zns.max_open", "2"}, {"zns.max_active", "3"}});
    for (const ZoneId zone : {0, 1, 0, 2})
        check(host.write(zone, unit) == ZoneError::None, "within the limits");
    check(host.table()[1].state == ZoneState::Closed && host.figure("zones.closed_for_others") == 1,
          "the zone that was written least lately is closed");
    check(host.write(3, unit) == ZoneError::TooManyActive && host.act(Open, 3) == ZoneError::TooManyActive,
          "a fourth");
    host.act(Open, 0);
    host.act(Open, 2);
    check(host.write(1, unit) == ZoneError::TooManyOpen, "zones that the host opened are not closed for it");
    host.act(Finish, 0);
    check(host.write(3, unit) == ZoneError::None, "a full zone is not active");
}

void check_reset_and_finish() {
    Host host({{"zns.reset_time", "1ms"}, {"zns.reset_rate", "4096MB/s"}, {"zns.reset_open_time", "3ms"}});
    host.write(0, zone_bytes);
    host.write(1, zone_bytes / 2);
    host.write(2, unit);
    check(host.time_of(Reset, 0) == 1064 * us, "a full zone's 64 units take 1 us each");
    check(host.time_of(Reset, 1) == 4032 * us, "half as many, in open blocks");
    check(host.time_of(Reset, 2) == 1001 * us, "a unit that has not left the buffer opens no block");
    check(host.figure("nand.erases") == 8, "a reset erases its zone's blocks");

    check(host.time_of(Finish, 0) == 0, "an empty zone has nothing to pad");
    host.write(1, zone_bytes / 4);
    check(host.time_of(Finish, 1) == 3 * program_time, "three rows are left");
    host.write(2, zone_bytes - unit);
    check(host.time_of(Finish, 2) == program_time, "one program is left");
    check(host.programmed("padding") == 3 * zone_bytes / 4 + unit, "finishing pads the rest");
    host.check_data();

    Host narrow;
    narrow.write(0, unit);
    narrow.act(Finish, 0);
    narrow.act(Reset, 0);
    check(narrow.figure("nand.erases") == 4, "blocks that hold only padding are erased too");

    Host marking(Settings{{"zns.finish", "marks"}});
    marking.write(0, program + unit);
    check(marking.time_of(Finish, 0) == program_time && marking.programmed("padding") == 3 * unit,
          "only the last program");
}

void check_commands_wait_for_writes() {
    Host host({{"firmware.write_command", "1ms"}, {"firmware.cores", "4"}});
    for (int round = 0; round < 3; ++round) {
        host.submit(host.writing(0, zone_bytes - round * unit));
        if (round < 2) host.submit(host.acting(Reset, 0));
    }
    host.wait();
    host.check_data();
    check(host.figure("zones.stored_bytes") == zone_bytes - 2 * unit, "each reset drops the write before it");
}

void check_appends() {
    Host host({{"zns.append_time", "3us"}, {"firmware.write_command", "10us"}});
    const Request append{.operation = Operation::Write, .zone_action = Append, .size = unit};
    check(host.run(append).timeline.mark == 13 * us, "one append");
    host.submit(append);
    host.submit(append);
    host.submit(append);
    while (host.device->outstanding() > 2) host.device->step();
    check(host.device->now() == (13 + 10 + 3 * 3) * us, "the first of three");
}

// Three zones take turns, a unit at a time. With too few buffers, most units are written twice.
void check_write_buffers() {
    for (const uint64_t buffers : {2, 3}) {
        Host host(Settings{{"zns.write_buffers", concat(buffers)}});
        for (uint64_t step = 0; step < 3 * zone_bytes / unit; ++step) {
            host.write(step % 3, unit);
            host.settle(program_time);
        }
        host.check_data();
        // A last unit needs no buffer, so two of the zones keep their third: 3 + 2 + 2 units in each round.
        const uint64_t parked = buffers == 3 ? 0 : 16 * 7 * unit;
        check(host.programmed("host") == 3 * zone_bytes && host.programmed("read_modify_write") == parked &&
                  host.figure("zones.bytes_rewritten") == parked,
              buffers, " buffers: ", host.programmed("read_modify_write"));
    }
    Host host;
    for (uint64_t step = 0; step < 4; ++step) {
        host.write(0, unit);
        host.flush();
    }
    check(
        host.figure("nand.bytes_programmed") == 4 * program && host.figure("zones.bytes_parked") == 3 * unit,
        "each flush takes a program: three beside the zone, and the last in it");
}

void check_widths() {
    for (const uint64_t dies : {1, 2, 4}) {
        Host host({{"zns.dies", concat(dies)}, {"zns.zone_capacity", "256KiB"}});
        check(host.table().layout.zone_capacity == zone_bytes, "the capacity is as asked");
        host.write(1, zone_bytes);
        host.flush();
        check(host.device->now() == 16 / dies * program_time, dies, " dies share it");
        host.write(2, zone_bytes);
        check(host.dies_of(1).size() == dies && (host.dies_of(1) == host.dies_of(2)) == (dies == 4),
              "zones take turns");
    }
}

void check_slc_buffer() {
    for (const char* allocation : {"dynamic", "superblock"}) {
        Host host({{"nand.cell", "mlc"},
                   {"ftl.allocation", allocation},
                   {"ftl.cell_mode", "writebooster"},
                   {"writebooster.size", "1MiB"},
                   {"idle.policy", "timeout"}});
        for (uint64_t step = 0; step < 2 * zone_bytes / unit; ++step) host.write(step % 2, unit);
        host.settle(2'000'000 * us);
        check(host.figure("schemes.writebooster.buffered_bytes") == 2 * zone_bytes &&
                  host.programmed("migration") == 2 * zone_bytes &&
                  host.figure("zones.bytes_rewritten") == 2 * zone_bytes,
              "two zones that were mixed in the buffer are flushed into their own blocks");
        host.check_data();
    }
}

// Neither turns a zone's data into page-mapped data.
void check_whole_blocks_move() {
    for (const Settings& cause : {Settings{{"refresh.period", "1s"}},
                                  Settings{{"ftl.wear_levelling", "static"}, {"ftl.wear_gap", "2"}}}) {
        Host host(cause, 1);
        for (int round = 0; round < 60; ++round) {
            host.act(Reset, 0);
            host.write(0, zone_bytes);
            host.settle();
        }
        host.check_data();
        check(host.programmed("refresh") + host.programmed("wear_levelling") > 0 &&
                  host.figure("zones.most_parked_bytes") == 0,
              "under ", cause.begin()->first);
    }
}

void check_power_cuts() {
    Host host({{"recovery.method", "scan"}, {"zns.max_active", "2"}}, 1);
    for (const ZoneId zone : {0, 1, 2, 3}) host.act(Reset, zone);
    host.write(3, 2 * unit);
    host.flush();  // into the log, where no erase will remove it
    host.act(Reset, 3);
    host.write(2, unit);
    host.act(Finish, 2);
    host.write(0, program + unit);
    host.flush();
    host.write(0, unit);
    host.cut_power();
    check(host.table()[0].state == ZoneState::Closed && host.table()[0].written == program + unit,
          "the write pointer is where the flushed data ends");
    check(host.table()[3].state == ZoneState::Empty && host.table()[1].state == ZoneState::Empty,
          "a reset lasts");
    check(host.table()[2].state == ZoneState::Full && host.table()[4].state == ZoneState::Full,
          "a finish lasts");

    host.write(1, zone_bytes - unit);
    host.write(0, zone_bytes - program - 2 * unit);
    host.flush();
    for (const ZoneId zone : {0, 3}) host.write(zone, unit);  // the first is full, until the cut
    host.submit({.operation = Operation::Write, .fua = true, .offset = host.start(3) + unit, .size = unit});
    host.wait();
    host.cut_power();
    check(host.table().active() == 2, "no more zones are active than may be");
    host.check_data();
}

void check_table_size() {
    const Host host(Settings{{"zns.conventional_unit", "64KiB"}});
    const uint64_t zones = host.figure("zones.count");
    check(host.figure("zones.table_bytes") == zones * (4 + 1) * 4 + 16 * 4,
          "four blocks and a write pointer for each zone, and an entry for each conventional unit");
}

void check_all() {
    check_transitions();
    check_write_errors();
    check_limits();
    check_reset_and_finish();
    check_commands_wait_for_writes();
    check_appends();
    check_write_buffers();
    check_widths();
    check_slc_buffer();
    check_whole_blocks_move();
    check_power_cuts();
    check_table_size();
}

}  // namespace
}  // namespace kilnsim::testing

int main() { return kilnsim::testing::run_checks(kilnsim::testing::check_all); }
