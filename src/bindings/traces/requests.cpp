// Requests, from a reader's columns to the core's batches.

#include <nanobind/stl/function.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/set.h>
#include <nanobind/stl/shared_ptr.h>

#include "bindings/traces/rows.h"
#include "bindings/traces/traces.h"
#include "traces/batch.h"

namespace nb = nanobind;

namespace kilnsim::traces {
namespace {

using RequestField = RowField<TracedRequest>;

constexpr std::array request_fields{
    RequestField::of<&TracedRequest::line>("line"),
    RequestField::of<&TracedRequest::time_ns>("time_ns"),
    RequestField::of<&TracedRequest::op>("op"),
    RequestField::of<&TracedRequest::offset>("offset"),
    RequestField::of<&TracedRequest::size>("size"),
    RequestField::of<&TracedRequest::device>("device"),
    RequestField::of<&TracedRequest::app>("app"),
    RequestField::of<&TracedRequest::file>("file"),
    RequestField::of<&TracedRequest::kind>("kind"),
    RequestField::of<&TracedRequest::stream>("stream"),
    RequestField::of<&TracedRequest::fua>("fua"),
    RequestField::of<&TracedRequest::preflush>("preflush"),
    RequestField::of<&TracedRequest::more>("more"),
    RequestField::of<&TracedRequest::dispatch_ns>("dispatch_ns"),
    RequestField::of<&TracedRequest::issue_ns>("issue_ns"),
    RequestField::of<&TracedRequest::complete_ns>("complete_ns"),
    RequestField::of<&TracedRequest::waited>("waited"),
};

Requests requests_from(std::shared_ptr<Names> names, const NamedColumns& columns) {
    Requests requests{rows_from<TracedRequest>(request_fields, columns), {}, std::move(names)};
    for (const auto& [name, column] : columns) requests.columns.insert(name);
    return requests;
}

nb::object column_of(const Requests& requests, std::string_view name) {
    NewColumn<int64_t> column(requests.rows.size());
    field_named<TracedRequest>(request_fields, name).copy(requests.rows, column.data());
    return column.view();
}

nb::tuple batch_of(const Requests& requests, int64_t start_ns, double time_scale, bool has_completions,
                   BatchPlan::Numbering number_app, BatchPlan::Numbering number_file,
                   BatchPlan::Numbering stream_of_app) {
    const size_t rows = requests.rows.size();
    NewColumn<uint64_t> times(rows), offsets(rows), sizes(rows), completions(rows);
    NewColumn<uint8_t> ops(rows), flags(rows), kinds(rows), streams(rows);
    NewColumn<uint32_t> apps(rows), files(rows);
    fill_batch(requests,
               {start_ns, time_scale, has_completions, std::move(number_app), std::move(number_file),
                std::move(stream_of_app)},
               {times.data(), offsets.data(), sizes.data(), ops.data(), flags.data(), kinds.data(),
                apps.data(), files.data(), completions.data(), streams.data()});
    return nb::make_tuple(times.view(), offsets.view(), sizes.view(), ops.view(), flags.view(), kinds.view(),
                          apps.view(), files.view(), completions.view(), streams.view());
}

}  // namespace

void bind_requests(nb::module_& module) {
    module.attr("MISSING") = missing;
    nb::class_<Names>(module, "Names")
        .def(nb::init<>())
        .def("number", &Names::number)
        .def("__getitem__", &Names::operator[])
        .def("__len__", &Names::size);
    nb::class_<Stretch>(module, "Stretch")
        .def_ro("start", &Stretch::start)
        .def_ro("end", &Stretch::end)
        .def_ro("earliest", &Stretch::earliest)
        .def_ro("latest", &Stretch::latest)
        .def_ro("steps_back", &Stretch::steps_back)
        .def_ro("longest_step_back", &Stretch::longest_step_back);
    nb::class_<Requests::Dropped>(module, "Dropped")
        .def_ro("count", &Requests::Dropped::count)
        .def_ro("first_line", &Requests::Dropped::first_line);

    nb::class_<Requests> requests(module, "Requests");
    bind_timed_rows(requests);
    requests.def_static("of", &requests_from)
        .def_rw("columns", &Requests::columns)
        .def_ro("names", &Requests::names)
        .def("column", &column_of)
        .def("drop_without_range", &Requests::drop_without_range)
        .def("drop_transfers_over", &Requests::drop_transfers_over)
        .def("drop_empty", &Requests::drop_empty)
        .def("drop_other_devices", &Requests::drop_other_devices)
        .def("forget_times_beyond", &Requests::forget_times_beyond)
        .def("normalise", &Requests::normalise)
        .def("has_completions", &Requests::has_completions)
        .def("has_zone_operations", &Requests::has_zone_operations)
        .def("first_with_stream", &Requests::first_with_stream)
        .def("first_ending_beyond", &Requests::first_ending_beyond)
        .def("first_transfer_over", &Requests::first_transfer_over)
        .def("device_ends", &Requests::device_ends)
        .def("moved", &Requests::moved)
        .def("batch", &batch_of, nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg().none());

    module.def("fold", [](const ColumnOf<uint64_t>& offsets, const ColumnOf<uint64_t>& sizes, uint64_t span,
                          uint64_t alignment) {
        ensure(offsets.size() == sizes.size() && span > 0 && alignment > 0, "a batch cannot be folded");
        const Folded counts = fold(values_of(offsets), values_of(sizes), span, alignment);
        return nb::make_tuple(counts.folded, counts.moved_back, counts.shortened);
    });
    module.def("longest_gap",
               [](const ColumnOf<const uint64_t>& times) { return longest_gap(values_of(times)); });
}

}  // namespace kilnsim::traces
