// The extension module kilnsim._core. src/kilnsim/_core.pyi describes it for Python.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/set.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <chrono>

#include "bindings/batch_source.h"
#include "bindings/block_table_text.h"
#include "bindings/policies/adapter.h"
#include "bindings/request_log.h"
#include "bindings/timeline_log.h"
#include "bindings/traces/traces.h"
#include "device/tables.h"
#include "host/dependent_replay.h"
#include "images/ext_layout.h"
#include "memory/memory.h"
#include "saved/saved_device.h"
#include "saved/snapshot.h"
#include "sim/error.h"
#include "sim/plugin_library.h"
#include "testing/property.h"
#include "workload/own_ageing.h"
#include "workload/run_in.h"
#include "workload/runner.h"
#include "workload/steady_writes.h"
#include "workload/synthetic.h"
#include "workload/zones/traced_zones.h"
#include "workload/zones/zoning.h"

namespace nb = nanobind;
using namespace nb::literals;

namespace kilnsim {
namespace {

void translate_errors(const std::exception_ptr& thrown, void* /*payload*/) {
    const auto raise = [](const char* type, const char* message) {
        PyErr_SetString(nb::module_::import_("kilnsim.errors").attr(type).ptr(), message);
    };
    try {
        std::rethrow_exception(thrown);
    } catch (const InputError& error) {
        raise("InputError", error.what());
    } catch (const ModelError& error) {
        raise("RunError", error.what());
    } catch (const std::bad_alloc&) {
        raise("InputError",
              "the run is too large for memory: lower nand.blocks_per_plane, raise ftl.mapping_unit, or "
              "give it fewer flows");
    }
}

// Lets Ctrl-C through at once, and says when it is time to show progress again.
class Pulse {
public:
    bool is_due() {
        if (PyErr_CheckSignals() != 0) throw nb::python_error();
        const auto now = std::chrono::steady_clock::now();
        if (now < next_) return false;
        next_ = now + std::chrono::milliseconds(100);
        return true;
    }

private:
    std::chrono::steady_clock::time_point next_;
};

using Plugins = std::vector<std::string>;  // the paths of compiled libraries

nb::tuple describe_condition(const Catalogue& catalogue, const Condition& needs) {
    return nb::make_tuple(needs.key, catalogue.values_of(needs), needs.negated);
}

nb::list describe_parameters(bool of_flows, const Plugins& plugins) {
    const Catalogue& catalogue = Catalogue::with(plugins);
    nb::list described;
    for (const Param* param : catalogue.params()) {
        const ParamSpec& spec = param->spec;
        if ((spec.scope == Scope::Flow) != of_flows) continue;
        nb::dict choices;
        for (const Choice& choice : param->choices(catalogue)) choices[nb::cast(choice.name)] = choice.help;
        nb::list conditions;
        for (const Condition& needs : {spec.only_with, spec.also_with}) {
            if (!needs.key.empty()) conditions.append(describe_condition(catalogue, needs));
        }
        described.append(nb::make_tuple(spec.key, param->type_name(), spec.fallback, spec.min, spec.max,
                                        spec.help, choices, conditions,
                                        describe_condition(catalogue, spec.or_with)));
    }
    return described;
}

nb::list describe_declarations(const Plugins& plugins) {
    const Catalogue& catalogue = Catalogue::with(plugins);
    nb::list described;
    const auto add = [&](const Declaration* of, const char* kind, std::string_view key, std::string_view name,
                         std::string_view help, const Condition& needs) {
        described.append(nb::make_tuple(kind, key, name, help, describe_condition(catalogue, needs),
                                        catalogue.is_from_plugin(*of)));
    };
    for (const PolicyChoice* policy : catalogue.all<PolicyChoice>())
        add(policy, "policy", policy->key, policy->name, policy->help, {});
    for (const Counter* each : catalogue.all<Counter>())
        add(each, "counter", each->spec.key, each->spec.series, each->spec.help, each->spec.only_with);
    for (const Gauge* each : catalogue.all<Gauge>())
        add(each, "gauge", each->spec.key, each->spec.series, each->spec.help, each->spec.only_with);
    for (const WaitingCause* cause : catalogue.all<WaitingCause>())
        add(cause, "waiting", "", cause->name, cause->help, {});
    return described;
}

// What went wrong and the device's keys, or nothing.
std::optional<std::pair<std::string, Settings>> check_seed(uint64_t seed, const Settings& pinned,
                                                           const Plugins& plugins) {
    Settings settings;
    try {
        testing::check_seed(seed, Catalogue::with(plugins), pinned, settings);
    } catch (const std::logic_error& error) {
        return std::pair(error.what(), settings);
    } catch (const std::runtime_error& error) {
        return std::pair(error.what(), settings);
    }
    return std::nullopt;
}

Scope scope_of(bool of_flows) { return of_flows ? Scope::Flow : Scope::Device; }

struct FlowPlan {
    Settings settings;
    uint32_t app;
    nb::object batches;  // an iterable, or None for a synthetic flow
    bool has_times;
    std::optional<double> think_scale;         // of a dependent replay
    Time longest_pause;                        // among its first requests
    std::optional<TracedZones::Plan> zones{};  // of a trace that keeps the zones' rules
};

Flow make_flow(const FlowPlan& plan, const Device& device, uint32_t index) {
    const Config config(plan.settings, Scope::Flow);
    if (plan.batches.is_none()) return synthetic_flow(config, device, plan.app, index);
    for (const auto& [key, value] : plan.settings) {
        if (is_synthetic_key(key)) refuse(key, " does nothing in a flow that replays a trace: remove it");
    }
    const ByteRange range = range_of_flow(config, device);
    const bool is_placed = plan.zones && plan.zones->group > 0;
    auto trace = std::make_unique<BatchSource>(plan.batches, is_placed ? 0 : range.offset);
    Flow flow = plan.think_scale
                    ? Flow(config, plan.app,
                           std::make_unique<DependentReplay>(std::move(trace), *plan.think_scale), true)
                    : Flow(config, plan.app, std::move(trace), plan.has_times);
    flow.zoning = plan.zones ? TracedZones::zoning_for(*plan.zones)
                             : zoning_in_any_order(device, range, "its trace has no zone operations");
    flow.is_dependent = plan.think_scale.has_value();
    flow.load.pause = static_cast<double>(flow.is_open_loop ? plan.longest_pause : flow.period);
    return flow;
}

std::vector<Flow> make_flows(const std::vector<FlowPlan>& plans, const Device& device) {
    std::vector<Flow> flows;
    flows.reserve(plans.size());
    for (const FlowPlan& plan : plans)
        flows.push_back(make_flow(plan, device, static_cast<uint32_t>(flows.size())));
    return flows;
}

// For work that has let go of Python's lock. `show` may be None.
Progress progress_to(nb::handle show) {
    return [show, pulse = Pulse()](double share) mutable {
        const nb::gil_scoped_acquire python;
        if (pulse.is_due() && !show.is_none()) show(share);
    };
}

void precondition(Device& device, std::string_view state, const std::vector<double>& fill, double hot_share,
                  uint64_t cold_extent, const std::vector<FlowPlan>& plans, const nb::callable& progress) {
    Start start{Start::kind_named(state), fill, hot_share, cold_extent};
    const std::optional<Skew> skew =
        steady_writes(make_flows(plans, device), device, fill.empty() ? 0 : fill[0]);
    if (start.kind == Start::Kind::Steady && skew) start.skew = &*skew;
    const nb::gil_scoped_release other_threads_run;
    device.precondition(start, progress_to(progress));
}

// The window's start and end, the most events that it may hold, and who is given its records.
using TimelinePlan = std::tuple<Time, Time, size_t, nb::callable>;

using AlonePlan = std::pair<std::set<uint32_t>, uint32_t>;  // see Runner::Alone

// What only the runner knows: of the whole run, of each flow, and the latencies of the flows with a ramp.
using Outcome = std::tuple<Report, std::vector<Report>, std::map<uint64_t, LatencyBuckets>>;

Outcome run(Device& device, const std::vector<FlowPlan>& plans, uint64_t warmup_requests,
            const nb::callable& progress, const nb::object& log_to, std::string_view until,
            std::optional<Time> power_cut, const std::optional<TimelinePlan>& timeline_plan, bool verify,
            const std::optional<AlonePlan>& alone, const nb::object& ageing_progress) {
    std::vector<Flow> flows = make_flows(plans, device);
    connect_to_zones(flows, device);
    for (const Flow& flow : flows) {
        if (flow.zone_host) flow.zone_host->lay_out();
    }
    OwnAgeing ageing;
    if (until.empty()) {
        const nb::gil_scoped_release other_threads_run;
        ageing = OwnAgeing(flows, device, warmup_requests, progress_to(ageing_progress));
    }
    const uint64_t run_in_bytes = prepare_for(flows, device);
    if (verify) device.start_checking();

    std::optional<Runner> runner;
    Pulse pulse;
    Runner::Options options{.warmup_requests = warmup_requests, .heartbeat = {}, .on_completion = {}};
    options.run_in_bytes = until.empty() ? run_in_bytes : 0;
    options.power_cut = power_cut.value_or(never);
    if (!until.empty()) options.until.emplace(until, device);
    if (alone) options.alone = Runner::Alone{alone->first, alone->second};
    options.heartbeat = [&] {
        const nb::gil_scoped_acquire python;
        if (!runner || !pulse.is_due()) return;
        std::vector<double> shares(plans.size());
        for (size_t flow = 0; flow < shares.size(); ++flow) shares[flow] = runner->share_done(flow);
        progress(runner->completed(), shares);
    };
    RequestLog log(log_to);
    std::optional<TimelineLog> timeline;
    if (timeline_plan) {
        const auto& [from, to, most_events, sink] = *timeline_plan;
        options.on_start = [&started = timeline.emplace(device, TimelineLog::Window{from, to, most_events})] {
            started.start();
        };
    }
    if (!log_to.is_none() || timeline) {
        options.on_completion = [&](const Completion& completion) {
            if (!log_to.is_none()) log.add(device, completion);
            if (timeline) timeline->add(completion);
        };
    }
    runner.emplace(device, std::move(flows), std::move(options));
    {
        const nb::gil_scoped_release other_threads_run;
        runner->run();
    }
    log.flush();
    if (timeline && timeline_plan) std::get<nb::callable> (*timeline_plan)(timeline->finish());
    Report report;
    runner->report(report);
    ageing.report(report);
    std::vector<Report> flow_reports(plans.size());
    std::map<uint64_t, LatencyBuckets> after_ramps;
    for (size_t flow = 0; flow < plans.size(); ++flow) {
        flow_reports[flow] = runner->flow_report(flow);
        if (const RequestStats* stats = runner->after_ramp(flow)) after_ramps[flow] = latency_buckets(*stats);
    }
    return {std::move(report), std::move(flow_reports), std::move(after_ramps)};
}

std::pair<std::unique_ptr<Device>, Report> cut_power(Device& device, const nb::callable& progress) {
    Pulse pulse;
    Report report;
    const nb::gil_scoped_release other_threads_run;
    std::unique_ptr<Device> mounted = device.cut_power(report, [&] {
        const nb::gil_scoped_acquire python;
        if (pulse.is_due()) progress();
    });
    return {std::move(mounted), std::move(report)};
}

// Hands Python the core's own memory, a piece at a time, so that saving needs no copy of the tables.
void pass_through(const nb::object& function, std::span<const std::byte> bytes, int access) {
    constexpr size_t piece = 1 << 22;
    for (size_t done = 0; done < bytes.size(); done += piece) {
        const auto size = static_cast<Py_ssize_t>(std::min(piece, bytes.size() - done));
        char* const start = const_cast<char*>(reinterpret_cast<const char*>(&bytes[done]));
        if (nb::cast<Py_ssize_t>(function(nb::steal(PyMemoryView_FromMemory(start, size, access)))) != size)
            refuse_as_damaged("it is cut short");
    }
}

ByteSink sink_to(const nb::object& write) {
    return [write](std::span<const std::byte> bytes) { pass_through(write, bytes, PyBUF_READ); };
}

ByteSource source_from(const nb::object& read_into, uint64_t size) {
    return {[read_into](std::span<std::byte> bytes) { pass_through(read_into, bytes, PyBUF_WRITE); }, size};
}

// When each access ends, and the memory's figures.
std::pair<std::vector<Time>, Report> time_memory(
    Settings settings, const std::vector<std::tuple<Time, uint64_t, uint32_t, bool>>& accesses) {
    struct Ends {
        Events events;
        std::vector<Time> times;
        void note(uint32_t id) { times[id] = events.now(); }
    } ends;
    const std::unique_ptr<Memory> memory = make_nvm(Config(std::move(settings)), ends.events);
    memory->on_done = Handler::to<&Ends::note>(&ends);
    for (const auto& [time, address, bytes, is_write] : accesses) {
        while (ends.events.next_time() < time) ends.events.fire_next();
        ends.events.move_to(std::max(time, ends.events.now()));
        ends.times.push_back(
            memory->submit(static_cast<uint32_t>(ends.times.size()), {address, bytes, is_write}));
    }
    while (ends.events.next_time() != never) ends.events.fire_next();
    return {ends.times, {{"energy_j", memory->energy}, {"activations", memory->activations}}};
}

nb::list read_ext_layouts(uint64_t size, const nb::callable& read) {
    const auto fill = [&](uint64_t offset, std::span<std::byte> into) {
        const auto bytes = nb::cast<nb::bytes>(read(offset, into.size()));
        ensure(bytes.size() == into.size(), "a disk gave fewer bytes than it has");
        std::ranges::copy(std::span(static_cast<const std::byte*>(bytes.data()), bytes.size()), into.begin());
    };
    nb::list layouts;
    for (const ExtLayout& layout : ext_layouts({size, fill})) {
        nb::list runs;
        for (const ByteRun& run : layout.metadata) runs.append(nb::make_tuple(run.offset, run.size));
        layouts.append(nb::make_tuple(layout.start, layout.block_size, layout.inode_size,
                                      layout.inodes_per_group, layout.inode_tables, runs));
    }
    return layouts;
}

// The fields of kilnsim.traces.zones.ZoneRoom, or nothing if the flow has no sequential zone.
std::optional<std::array<uint64_t, 5>> zone_room(const Device& device, Settings of_flow) {
    if (device.zones() == nullptr) return std::nullopt;
    const ZoneLayout& zones = device.zones()->layout;
    const ByteRange range = range_of_flow(Config(std::move(of_flow), Scope::Flow), device);
    const ZoneId first =
        std::max(zones.conventional_zones, zones.zone_at(round_up(range.offset, zones.zone_capacity)));
    const ZoneId end = zones.zone_at(range.offset + range.size);
    if (end <= first) return std::nullopt;
    const uint64_t in_zones = zones.start(zones.conventional_zones), unit_at = zones.start(zones.zones);
    const uint64_t in_unit = device.capacity() - unit_at;
    return {{first, end, zones.zone_capacity, in_unit > in_zones ? unit_at : 0, std::max(in_unit, in_zones)}};
}

void bind_device(nb::module_& module) {
    nb::class_<Device>(module, "Device")
        .def(
            "__init__",
            [](Device* self, Settings settings, uint64_t seed, bool timed, const Plugins& plugins) {
                new (self) Device(std::move(settings), {seed, timed, &Catalogue::with(plugins)});
            },
            "settings"_a, "seed"_a, "timed"_a, "plugins"_a = Plugins())
        .def("precondition", &precondition)
        .def("load", [](Device& device, const nb::object& read_into,
                        uint64_t size) { load_device(device, source_from(read_into, size)); })
        .def("save", [](Device& device, const nb::object& write) { save_device(device, sink_to(write)); })
        .def("save_snapshot",
             [](Device& device, const nb::object& write) {
                 Image zeros;
                 save_snapshot({device, zeros}, sink_to(write));
             })
        .def("load_snapshot",
             [](Device& device, const nb::bytes& path) {
                 Image contents;
                 load_snapshot({device, contents}, path.c_str());
             })
        .def("save_ageing",
             [](Device& device, const nb::object& write) {
                 ArrayWriter writer(sink_to(write));
                 Archive archive(writer);
                 device.exchange_ageing(archive);
                 writer.finish();
             })
        .def("load_ageing",
             [](Device& device, const nb::object& read_into, uint64_t size) {
                 ArrayReader reader(source_from(read_into, size));
                 Archive archive(reader);
                 device.exchange_ageing(archive);
             })
        .def("rest", &Device::rest)
        .def("audit", &Device::audit)
        .def("range_of_flow",
             [](const Device& device, Settings settings) {
                 const ByteRange range = range_of_flow(Config(std::move(settings), Scope::Flow), device);
                 return std::pair(range.offset, range.size);
             })
        .def("check_flow",
             [](const Device& device, const FlowPlan& plan) { std::ignore = make_flow(plan, device, 0); })
        .def("why_not_on_zones",
             [](const Device& device, const std::vector<FlowPlan>& plans) {
                 return why_not_on_zones(make_flows(plans, device), device);
             })
        .def("zone_room", &zone_room)
        .def("needs_zones",
             [](const Device& device, const FlowPlan& plan) {
                 return make_flow(plan, device, 0).zoning.needs_zones;
             })
        .def("run", &run, "flows"_a, "warmup_requests"_a, "progress"_a, "log"_a.none(), "until"_a = "",
             "power_cut"_a = nb::none(), "timeline"_a = nb::none(), "verify"_a = false,
             "alone"_a = nb::none(), "ageing_progress"_a = nb::none())
        .def("check_can_lose_power", &Device::check_can_lose_power)
        .def("cut_power", &cut_power)
        .def("check_goal",
             [](const Device& device, std::string_view until) { std::ignore = Goal(until, device); })
        .def("tables", &result_tables)
        .def("part_names", [](const Device& device) { return device.breakdown().names(); })
        .def_prop_ro("capacity", &Device::capacity)
        .def_prop_ro("logical_unit_sizes",
                     [](const Device& device) {
                         std::vector<uint64_t> sizes;
                         for (const auto& range : device.logical_units().ranges())
                             sizes.push_back(range.size);
                         return sizes;
                     })
        .def("config", [](const Device& device) { return device.config().resolved(); })
        .def("report", [](const Device& device) { return device.report(); })
        .def("flow_report", &Device::flow_report)
        .def("app_reports", &app_reports)
        .def("series",
             [](const Device& device) {
                 nb::dict table;
                 for (const Series::Column& column : device.series())
                     table[column.name.c_str()] = column.values;
                 return table;
             })
        .def("latencies", [](const Device& device) { return latency_buckets(device.all_flows()); })
        .def("flow_latencies", &flow_latencies)
        .def("app_latencies", &app_latencies)
        .def("slowest_requests", &slowest_requests)
        .def("erase_counts", &erase_counts);
}

}  // namespace
}  // namespace kilnsim

NB_MODULE(_core, module) {  // NOLINT: the macro is nanobind's
    using namespace kilnsim;
    nb::register_exception_translator(translate_errors);
    allow_python_policies();

    module.attr("PART_NAMES") = Breakdown(Catalogue::built_in()).names();
    module.attr("PLUGIN_INTERFACE") = plugin_interface();
    module.attr("CAUSE_NAMES") = std::vector(cause_names.begin(), cause_names.end());
    module.attr("STATE_VERSION") = saved_device_format;
    module.attr("USED_PHONE") = std::tuple(Start::used_fill, Start().hot_share, Start().cold_extent);
    module.def("parameters", &describe_parameters, "of_flows"_a, "plugins"_a = Plugins());
    module.def("declarations", &describe_declarations, "plugins"_a = Plugins());
    module.def(
        "resolve",
        [](Settings settings, bool of_flows, const Plugins& plugins) {
            return Config(std::move(settings), scope_of(of_flows), Catalogue::with(plugins)).resolved();
        },
        "settings"_a, "of_flows"_a = false, "plugins"_a = Plugins());
    module.def(
        "inapplicable",
        [](const Settings& settings, const Plugins& plugins) {
            return Config::inapplicable(settings, Catalogue::with(plugins));
        },
        "settings"_a, "plugins"_a = Plugins());
    module.def(
        "table_bytes",
        [](Settings settings, const Plugins& plugins) {
            return Device::table_bytes(
                Geometry(Config(std::move(settings), Scope::Device, Catalogue::with(plugins))));
        },
        "settings"_a, "plugins"_a = Plugins());
    module.def("check_seed", &check_seed, "seed"_a, "pinned"_a, "plugins"_a = Plugins());
    module.def("nanoseconds",
               [](std::string_view text) { return parse_quantity(text, Dimension::Duration).whole(); });
    module.def("numbers_of", [](std::string_view key, std::string_view text) {
        std::vector<double> numbers;
        for (const Param* param : Catalogue::built_in().params()) {
            if (param->spec.key != key) continue;
            for (const Quantity& each : param->quantities(text))
                numbers.push_back(static_cast<double>(each.value));
        }
        return numbers;
    });
    module.def("bytes_of",
               [](std::string_view text) { return parse_quantity(text, Dimension::Size).whole(); });

    module.def("write_every_block", &write_every_block);
    module.def("time_memory", &time_memory);
    module.def("ext_layouts", &read_ext_layouts);

    nb::class_<FlowPlan>(module, "FlowPlan")
        .def(nb::init<Settings, uint32_t, nb::object, bool, std::optional<double>, Time>(), "settings"_a,
             "app"_a, "batches"_a.none(), "has_times"_a, "think_scale"_a = nb::none(), "longest_pause"_a = 0)
        .def_rw("zones", &FlowPlan::zones);
    nb::class_<TracedZones::Plan>(module, "TracedZones")
        .def(nb::init<>())
        .def(nb::init<ZoneId, ZoneId, uint32_t, uint32_t, uint64_t, std::map<ZoneId, uint64_t>>());
    bind_device(module);
    traces::bind_traces(module);
}
