#pragma once

#include <nanobind/nanobind.h>

namespace kilnsim::traces {

void bind_requests(nanobind::module_& module);
void bind_tables(nanobind::module_& module);
void bind_events(nanobind::module_& module);
void bind_zones(nanobind::module_& module);

inline void bind_traces(nanobind::module_& module) {
    bind_requests(module);
    bind_tables(module);
    bind_events(module);
    bind_zones(module);
}

}  // namespace kilnsim::traces
