// The zones of a trace, for src/kilnsim/traces/zones.py.

#include <nanobind/stl/pair.h>
#include <nanobind/stl/set.h>

#include "bindings/traces/rows.h"
#include "bindings/traces/traces.h"
#include "traces/zones.h"

namespace nb = nanobind;

namespace kilnsim::traces {

void bind_zones(nb::module_& module) {
    nb::class_<ZoneSigns>(module, "ZoneSigns")
        .def(nb::init<>())
        .def("take", &ZoneSigns::take)
        .def_ro("operations", &ZoneSigns::operations)
        .def_ro("changes", &ZoneSigns::changes)
        .def_ro("divisor", &ZoneSigns::divisor)
        .def_ro("starts", &ZoneSigns::starts)
        .def_ro("sizes", &ZoneSigns::sizes)
        .def_ro("streams", &ZoneSigns::streams);
    using Zone = ZoneSurvey::Zone;
    nb::class_<Zone>(module, "TracedZone")
        .def_ro("reach", &Zone::reach)
        .def_ro("fill", &Zone::fill)
        .def_ro("first_pointer", &Zone::first_pointer)
        .def_ro("writes", &Zone::writes)
        .def_ro("strays", &Zone::strays)
        .def_ro("first_stray_line", &Zone::first_stray_line)
        .def_ro("is_written_first", &Zone::is_written_first)
        .def_prop_ro("is_conventional", &Zone::is_conventional);
    nb::class_<ZoneSurvey>(module, "ZoneSurvey")
        .def(nb::init<int64_t, bool>())
        .def("take", &ZoneSurvey::take)
        .def("zones", &ZoneSurvey::zones, nb::rv_policy::copy)
        .def("most_active", &ZoneSurvey::most_active)
        .def("moved", &ZoneSurvey::moved)
        .def_ro("zone_size", &ZoneSurvey::zone_size);
    nb::class_<ZoneFlattening>(module, "ZoneFlattening")
        .def(nb::init<const ZoneSurvey*>(), nb::arg().none(), nb::keep_alive<1, 2>())
        .def("apply", &ZoneFlattening::apply)
        .def_ro("left_out", &ZoneFlattening::left_out)
        .def_ro("discards", &ZoneFlattening::discards);
}

}  // namespace kilnsim::traces
