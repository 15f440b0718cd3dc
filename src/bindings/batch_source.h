#pragma once

#include "bindings/columns.h"
#include "host/request_source.h"
#include "sim/error.h"

namespace kilnsim {

// Requests from a Python iterable of kilnsim.support.batch.Batch, which is gone through once for each pass.
class BatchSource : public TraceSource {
public:
    BatchSource(nanobind::object batches, uint64_t base) : passes_(std::move(batches)), base_(base) {}

    bool next(Request& request) override {
        while (row_ == rows_) {
            if (!load_batch()) return false;
        }
        const size_t row = row_++;
        constexpr uint8_t fua = 1, preflush = 2, more = 4;
        constexpr uint8_t flush = 3, reset = 8;  // the zone actions lie between, in their order
        const uint8_t code = operations_(row);
        if (code > reset || kinds_(row) > 2) refuse("a request has an unknown operation or kind");
        request.zone_action = static_cast<ZoneAction>(code - std::min(code, flush));
        request.operation = code <= flush                               ? static_cast<Operation>(code)
                            : request.zone_action == ZoneAction::Append ? Operation::Write
                                                                        : Operation::Zone;
        request.fua = (flags_(row) & fua) != 0;
        request.preflush = (flags_(row) & preflush) != 0;
        request.has_more = (flags_(row) & more) != 0;
        request.offset = base_ + offsets_(row);
        request.size = sizes_(row);
        request.arrival = times_(row);
        request.tags.file = files_(row);
        // The flow's own tags stand where the trace has none.
        if (apps_(row) != 0) request.tags.app = apps_(row);
        if (kinds_(row) != 0) request.tags.kind = static_cast<DataKind>(kinds_(row));
        if (streams_(row) != 0) request.tags.stream = streams_(row);
        return true;
    }

    Time traced_completion() const override { return completions_(row_ - 1); }

    void rewind() override {
        const nanobind::gil_scoped_acquire python;
        batches_.reset();
        row_ = rows_;
    }

private:
    template <typename Value>
    using Column = ColumnOf<const Value>;

    bool load_batch() {
        const nanobind::gil_scoped_acquire python;
        if (!batches_.is_valid()) batches_ = nanobind::iter(passes_);
        const nanobind::object batch = nanobind::steal(PyIter_Next(batches_.ptr()));
        if (!batch.is_valid()) {
            if (PyErr_Occurred() != nullptr) throw nanobind::python_error();
            return false;
        }
        const auto take = [&]<typename Value>(Column<Value>& column, const char* name) {
            column = nanobind::cast<Column<Value>>(batch.attr(name));
            if (column.size() != nanobind::len(nanobind::object(batch.attr("op"))))
                refuse("a batch's columns differ in length");
        };
        take(times_, "time_ns");
        take(completions_, "complete_ns");
        take(offsets_, "offset");
        take(sizes_, "size");
        take(operations_, "op");
        take(flags_, "flags");
        take(kinds_, "kind");
        take(apps_, "app");
        take(files_, "file");
        take(streams_, "stream");
        row_ = 0;
        rows_ = operations_.size();
        return true;
    }

    nanobind::object passes_, batches_;
    uint64_t base_;
    Column<uint64_t> times_, completions_, offsets_, sizes_;
    Column<uint8_t> operations_, flags_, kinds_, streams_;
    Column<uint32_t> apps_, files_;
    size_t row_ = 0, rows_ = 0;
};

}  // namespace kilnsim
