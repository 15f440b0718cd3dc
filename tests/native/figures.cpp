// Gives the referee true figures, and then falsifies one at a time.

#include "observers/referee.h"
#include "testing/check.h"

namespace kilnsim::testing {
namespace {

// One request programs two pages of one die, reads one, and erases their block.
struct Run {
    Config config{Settings{{"nand.channels", "1"},
                           {"nand.channel_bandwidth", "100MB/s"},
                           {"energy.read", "1uJ"},
                           {"energy.program", "10uJ"},
                           {"energy.erase", "100uJ"}}};
    Geometry geometry{config};
    Events events;
    Flash flash{config, geometry, events, 1};
    Referee referee{flash};
    FlashCounters left_out;
    Report report;

    Run() {
        referee.open();
        referee.request_came(0, 0);
        for (uint32_t page = 0; page < 2; ++page) {
            const ProgramId id = flash.open_program({0, page}, {});
            flash.add(id, {}, {}, geometry.unit_size, nowhere);
            flash.close_program(id);
        }
        finish();
        flash.read(0, geometry.unit_size, {});
        flash.erase(0, {}, false);
        finish();
        referee.request_ended(events.now());

        const double span = seconds(events.now());
        flash.report_window(report, flash.counters, geometry.unit_size, events.now());
        report.insert({{"simulated_s", span},
                       {"host.bytes_written", uint64_t{geometry.unit_size}},
                       {"host.iops", 1 / span},
                       {"latency.all.mean_us", 1e6 * span},
                       {"energy.active_j", 2 * span}});
    }
    void finish() {
        for (flash.dispatch(); events.next_time() != never; flash.dispatch()) events.fire_next();
    }
    void judge() const { referee.judge(report, {events.now(), true, {1, 2}, left_out}); }
};

void is_caught(const std::string& key, double times, std::string_view words) {
    Run run;
    Figure& figure = run.report.at(key);
    const uint64_t* const whole = std::get_if<uint64_t>(&figure);
    figure = times * (whole != nullptr ? static_cast<double>(*whole) : std::get<double>(figure));
    check_refused<ModelError>(words, [&] { run.judge(); });
}

void handles_must_add_up() {
    Run run;
    const uint64_t unit = run.geometry.unit_size;
    run.report.insert({{"schemes.fdp.actions", uint64_t{1}},
                       {"schemes.fdp.handles.0.host_bytes", unit},
                       {"schemes.fdp.handles.1.host_bytes", unit}});
    run.judge();
    run.report["schemes.fdp.handles.1.copied_bytes"] = unit;
    check_refused<ModelError>("the handles' copied_bytes", [&] { run.judge(); });
    run.report.erase("schemes.fdp.handles.1.host_bytes");
    check_refused<ModelError>("the handles' host_bytes", [&] { run.judge(); });
}

void check_all() {
    Run().judge();
    handles_must_add_up();
    is_caught("nand.die_utilisation", 1.1, "nand.die_utilisation");
    is_caught("nand.channel_utilisation", 1000, "nand.channel_utilisation");
    is_caught("simulated_s", 0.9, "simulated_s");
    is_caught("nand.bytes_programmed", 2, "the array's time");
    is_caught("nand.reads", 100, "the array's time");
    is_caught("nand.channel_bytes", 1.1, "the channels' time");
    is_caught("latency.all.mean_us", 0.99, "requests in the system");
    is_caught("host.iops", 1.01, "requests in the system");
    is_caught("nand.erases", 0, "nand.erases");
    is_caught("nand.programs", 0.5, "nand.programs");
    is_caught("nand.bytes_programmed", 0.5, "nand.bytes_programmed is");
    is_caught("write_amplification", 4, "write_amplification");
    for (const char* key : {"energy.read_j", "energy.program_j", "energy.erase_j"}) {
        is_caught(key, 0.99, key);
        is_caught(key, 1.01, key);
    }
    is_caught("energy.active_j", 1.01, "the controller's energy");
    is_caught("energy.active_j", 0.4, "the controller's energy");

    Run zoned;
    zoned.report.insert({{"zones.count", 1.0}, {"zones.written_bytes", 0.0}, {"zones.stored_bytes", 0.0}});
    zoned.judge();
    zoned.report["zones.stored_bytes"] = 4096.0;
    check_refused<ModelError>("zones.stored_bytes is", [&] { zoned.judge(); });
    zoned.report["zones.written_bytes"] = 4096.0;
    check_refused<ModelError>("the pages that are programmed", [&] { zoned.judge(); });
}

}  // namespace
}  // namespace kilnsim::testing

int main() { return kilnsim::testing::run_checks(kilnsim::testing::check_all); }
