// The readers of kernel events, for src/kilnsim/traces/events.py.

#include <nanobind/stl/shared_ptr.h>

#include "bindings/traces/rows.h"
#include "bindings/traces/traces.h"
#include "traces/assembler.h"
#include "traces/blkparse_text.h"
#include "traces/ftrace_text.h"

namespace nb = nanobind;

namespace kilnsim::traces {
namespace {

using EventField = RowField<BlockEvent>;

constexpr std::array event_fields{
    EventField::of<&BlockEvent::line>("line"),     EventField::of<&BlockEvent::time_ns>("time_ns"),
    EventField::of<&BlockEvent::stage>("stage"),   EventField::of<&BlockEvent::flags>("flags"),
    EventField::of<&BlockEvent::device>("device"), EventField::of<&BlockEvent::app>("app"),
    EventField::of<&BlockEvent::offset>("offset"), EventField::of<&BlockEvent::size>("size"),
    EventField::of<&BlockEvent::thread>("thread"), EventField::of<&BlockEvent::tag>("tag"),
    EventField::of<&BlockEvent::stream>("stream"),
};

Events events_from(const NamedColumns& columns) {
    Events events{rows_from<BlockEvent>(event_fields, columns)};
    const auto has_stage = [](const BlockEvent& event) {
        return static_cast<size_t>(event.stage) < stage_names.size();
    };
    ensure(std::ranges::all_of(events.rows, has_stage), "an event has no stage");
    return events;
}

Events take_out_between(Events& events, int64_t from, int64_t to) {
    const auto is_inside = [&](const BlockEvent& event) {
        return event.time_ns >= from && event.time_ns < to;
    };
    Events inside;
    std::ranges::copy_if(events.rows, std::back_inserter(inside.rows), is_inside);
    std::erase_if(events.rows, is_inside);
    return inside;
}

Text name_of(Stage stage) { return stage_names[static_cast<size_t>(stage)]; }

template <class Reader>
nb::tuple parse(Reader& reader, const nb::bytes& lines, int64_t first_line, Events& into) {
    const ParsedLines parsed = reader.parse(text_of(lines), first_line, into);
    nb::list faults;
    for (const auto& [line, stage, message] : parsed.faults)
        faults.append(nb::make_tuple(line, name_of(stage), message));
    return nb::make_tuple(faults, parsed.passed_over);
}

}  // namespace

void bind_events(nb::module_& module) {
    std::map<Text, Text> stages;
    for (const auto& [name, stage] : tracepoints) stages[name] = name_of(stage);
    module.attr("TRACEPOINTS") = stages;
    module.attr("STAGE_NAMES") = std::vector(stage_names.begin(), stage_names.end());
    module.attr("EVENT_FLAGS") = std::map<Text, int64_t>{{"fua", flag::fua},
                                                         {"preflush", flag::preflush},
                                                         {"metadata", flag::metadata},
                                                         {"journal", flag::journal},
                                                         {"old_ufs_driver", flag::old_ufs_driver}};
    module.def("flags_of_rwbs", &flags_of_rwbs);
    module.def("rwbs_of_scsi", &rwbs_of_scsi);
    module.def("device_name", &device_name);

    module.def("may_have_wrapped_time",
               [](const nb::bytes& text) { return may_have_wrapped_time(text_of(text)); });

    nb::class_<Events> events(module, "Events");
    bind_timed_rows(events);
    events.def(nb::init<>()).def_static("of", &events_from).def("take_out_between", &take_out_between);
    nb::class_<BlkparseText>(module, "BlkparseText")
        .def(nb::init<Names&>(), nb::keep_alive<1, 2>())
        .def("parse", &parse<BlkparseText>);
    nb::class_<FtraceText>(module, "FtraceText")
        .def(nb::init<Names&>(), nb::keep_alive<1, 2>())
        .def("learn_processes", [](FtraceText& reader,
                                   const nb::bytes& lines) { return reader.learn_processes(text_of(lines)); })
        .def("parse", &parse<FtraceText>);
    nb::class_<Plan>(module, "EventPlan")
        .def_prop_ro("counted", [](const Plan& plan) { return name_of(plan.counted); })
        .def_ro("lba_bytes", &Plan::lba_bytes);
    nb::class_<Survey>(module, "EventSurvey")
        .def(
            "__init__",
            [](Survey* self, const Names& names, const std::vector<uint8_t>& codes, bool has_every_device) {
                std::vector<Stage> choices(codes.size());
                std::ranges::transform(codes, choices.begin(), [](uint8_t code) { return Stage{code}; });
                new (self) Survey(names, std::move(choices), has_every_device);
            },
            nb::keep_alive<1, 2>())
        .def("take",
             [](Survey& survey, const Events& taken) {
                 for (const BlockEvent& event : taken.rows) survey.take(event);
             })
        .def("has_seen_enough", &Survey::has_seen_enough)
        .def("plan", &Survey::plan);
    nb::class_<Assembler>(module, "EventAssembler")
        .def(nb::init<std::shared_ptr<Names>, Plan>())
        .def("take", [](Assembler& assembler, const Events& taken) { assembler.take(taken); })
        .def("release", &Assembler::release)
        .def("take_counts", &Assembler::take_counts);
}

}  // namespace kilnsim::traces
