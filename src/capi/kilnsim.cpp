#include "capi/kilnsim.h"

#include <optional>

#include "bus/image_file.h"
#include "capi/files.h"
#include "capi/status.h"
#include "nvme/controller.h"
#include "saved/snapshot.h"
#include "sim/error.h"
#include "ufs/controller.h"

using namespace kilnsim;

namespace {

template <typename Pointer>
Pointer given(Pointer pointer, const char* name) {
    if (pointer == nullptr) refuse(name, " is a null pointer");
    return pointer;
}

BusDevice::Space space_of(uint32_t space) {
    if (space > KILNSIM_REGISTERS)
        refuse("the space is ", space, ": give KILNSIM_CONFIG or KILNSIM_REGISTERS");
    return static_cast<BusDevice::Space>(space);
}

std::map<std::string, double> numbers_of(const Report& report) {
    std::map<std::string, double> numbers;
    for (const auto& [name, figure] : report) {
        std::visit(
            [&]<typename Value>(const Value& value) {
                if constexpr (std::is_arithmetic_v<Value>) numbers[name] = static_cast<double>(value);
            },
            figure);
    }
    return numbers;
}

}  // namespace

namespace kilnsim {

class CallbackBus final : public Bus {
public:
    explicit CallbackBus(const kilnsim_bus& host) : host_(host) {}

    void read_memory(uint64_t transfer, uint64_t address, std::span<std::byte> into) override {
        host_.read_memory(host_.context, transfer, address, into.data(), into.size());
    }
    void write_memory(uint64_t transfer, uint64_t address, std::span<const std::byte> from) override {
        host_.write_memory(host_.context, transfer, address, from.data(), from.size());
    }
    void set_interrupt_line(bool high) override { host_.set_interrupt_line(host_.context, high ? 1 : 0); }
    void send_message(uint64_t address, uint32_t data) override {
        host_.send_message(host_.context, address, data);
    }

private:
    kilnsim_bus host_;
};

}  // namespace kilnsim

struct kilnsim_device : Drive {
    using Drive::Drive;

    BusDevice& attached() const {
        if (controller == nullptr) refuse("the device has no controller: call kilnsim_attach first");
        return *controller;
    }

    void advance_to(Time time) {
        if (time < model.now()) return;
        if (time > Device::end_of_time) refuse("the time is beyond 146 years: is it KILNSIM_NEVER?");
        controller != nullptr ? controller->advance_to(time) : model.advance_to(time);
    }

    SnapshotParts parts() { return {model, image, controller.get(), controller_kind}; }

    Report figures() const {
        Report report = model.report();
        if (controller != nullptr) controller->report(report);
        return report;
    }

    void check_range(uint64_t offset, size_t size) const {
        if (offset > model.capacity() || size > model.capacity() - offset)
            refuse(size, " bytes at ", offset, " end beyond the device's ", model.capacity());
    }

    std::optional<ImageFile> image_file;
    std::optional<CallbackBus> bus;
    std::unique_ptr<BusDevice> controller;
    std::string controller_kind;
    std::optional<TraceWriter> trace;
    std::string failure;
    uint64_t completed_offset = 0;
    bool is_used = false;
};

namespace {

kilnsim_status with(kilnsim_device* device, const std::function<void()>& action) {
    const kilnsim_status status = guarded([&] {
        if (!given(device, "the device")->failure.empty()) throw ModelError(device->failure);
        action();
    });
    if (status == KILNSIM_FAILED) device->failure = kilnsim_error();
    return status;
}

}  // namespace

uint32_t kilnsim_interface_version(void) { return KILNSIM_INTERFACE_VERSION; }

kilnsim_status kilnsim_open(const char* settings, uint64_t seed, kilnsim_device** device) {
    return kilnsim_open_with_plugins(settings, seed, nullptr, 0, device);
}

kilnsim_status kilnsim_open_with_plugins(const char* settings, uint64_t seed, const char* const* plugins,
                                         size_t count, kilnsim_device** device) {
    return guarded([&] {
        *given(device, "the place for the device") = nullptr;
        std::vector<std::string> paths(count);
        for (size_t index = 0; index < count; ++index)
            paths[index] = given(given(plugins, "the list of plug-ins")[index], "a plug-in's path");
        *device = new kilnsim_device(parse_settings(given(settings, "the settings' text")), seed,
                                     Catalogue::with(paths));
    });
}

void kilnsim_close(kilnsim_device* device) { delete device; }
uint64_t kilnsim_capacity(const kilnsim_device* device) { return device->model.capacity(); }

uint32_t kilnsim_logical_units(const kilnsim_device* device) { return device->model.logical_units().size(); }

kilnsim_status kilnsim_logical_unit(kilnsim_device* device, uint32_t number, uint64_t* offset,
                                    uint64_t* size) {
    return with(device, [&] {
        const LogicalUnits& units = device->model.logical_units();
        if (number >= units.size())
            refuse("there is no logical unit ", number, ": the device has ", units.size(),
                   ", numbered from 0");
        *given(offset, "the offset") = units[number].offset;
        *given(size, "the size") = units[number].size;
    });
}

kilnsim_status kilnsim_precondition(kilnsim_device* device, const char* state, double fill) {
    return with(device, [&] {
        device->model.precondition({Start::kind_named(given(state, "the state")), {fill}}, [](double) {});
        device->model.rest();
        device->is_used = true;
    });
}

kilnsim_status kilnsim_load(kilnsim_device* device, const char* snapshot_path) {
    return with(device, [&] {
        if (device->is_used) refuse("only a new device can be loaded");
        load_snapshot(device->parts(), given(snapshot_path, "the path"));
        device->is_used = true;
    });
}

kilnsim_status kilnsim_start_checking(kilnsim_device* device) {
    return with(device, [&] {
        device->model.start_checking();
        device->is_used = true;
    });
}

kilnsim_status kilnsim_save(kilnsim_device* device, const char* snapshot_path) {
    return with(device, [&] { write_snapshot(given(snapshot_path, "the path"), device->parts()); });
}

uint64_t kilnsim_now(const kilnsim_device* device) { return device->model.now(); }

uint64_t kilnsim_next_event(const kilnsim_device* device) {
    const Time next = device->controller != nullptr ? device->controller->next_event_time()
                                                    : device->model.next_event_time();
    return std::max(next, device->model.now());
}

kilnsim_status kilnsim_advance(kilnsim_device* device, uint64_t time) {
    return with(device, [&] { device->advance_to(time); });
}

kilnsim_status kilnsim_drain(kilnsim_device* device) {
    return with(device, [&] {
        device->model.drain();
        if (device->controller != nullptr) device->advance_to(device->model.now());
    });
}

kilnsim_status kilnsim_submit(kilnsim_device* device, const kilnsim_request* request) {
    return with(device, [&] {
        if (device->controller != nullptr)
            refuse("a device with a controller takes requests only through it");
        if (given(request, "the request")->operation > KILNSIM_ZONE_RESET ||
            request->kind > KILNSIM_JOURNAL || request->flags > (KILNSIM_FUA | KILNSIM_PREFLUSH) ||
            (request->reserved[0] | request->reserved[1] | request->reserved[2]) != 0)
            refuse("the request has an unknown operation, flag or kind: start from one that is all zeros");
        if (request->stream > UINT8_MAX)
            refuse("the request's stream is ", request->stream, ": give 0 to 255");
        const auto action = static_cast<ZoneAction>(request->operation - std::min(request->operation, 3U));
        const Operation operation = action == ZoneAction::None ? static_cast<Operation>(request->operation)
                                    : action == ZoneAction::Append ? Operation::Write
                                                                   : Operation::Zone;
        if (request->size == 0 && operation < Operation::Flush)
            refuse("only a flush has the size 0, or a zone operation");
        device->submit({.operation = operation,
                        .fua = (request->flags & KILNSIM_FUA) != 0,
                        .preflush = (request->flags & KILNSIM_PREFLUSH) != 0,
                        .zone_action = action,
                        .flow = request->queue,
                        .offset = request->offset,
                        .size = request->size,
                        .id = request->id,
                        .tags = {.app = request->app,
                                 .file = request->file,
                                 .kind = static_cast<DataKind>(request->kind),
                                 .stream = static_cast<uint8_t>(request->stream)}});
        device->is_used = true;
    });
}

int kilnsim_take_completion(kilnsim_device* device, kilnsim_completion* completion) {
    if (device->completions.empty() || device->controller != nullptr) return 0;
    const Completion& oldest = device->completions.front();
    const auto zone_error = static_cast<uint32_t>(oldest.request.zone_error);
    const uint32_t cause = zone_error != 0                             ? KILNSIM_DATA_LOST + zone_error
                           : device->has_met_lost_data(oldest.request) ? KILNSIM_DATA_LOST
                                                                       : KILNSIM_WORN_OUT;
    device->completed_offset = oldest.request.offset;
    *completion = {oldest.request.id, oldest.request.arrival, oldest.timeline.mark, oldest.failed ? cause : 0,
                   0};
    device->completions.pop_front();
    return 1;
}

uint64_t kilnsim_completed_offset(const kilnsim_device* device) { return device->completed_offset; }

uint32_t kilnsim_zones(const kilnsim_device* device) {
    return device->model.zones() == nullptr ? 0 : device->model.zones()->layout.zones;
}

kilnsim_status kilnsim_zone_state(kilnsim_device* device, uint32_t number, kilnsim_zone* zone) {
    return with(device, [&] {
        if (number >= kilnsim_zones(device))
            refuse("there is no zone ", number, ": the device has ", kilnsim_zones(device),
                   ", numbered from 0");
        const ZoneTable& zones = *device->model.zones();
        *given(zone, "the zone") = {zones.layout.start(number), zones.layout.zone_capacity,
                                    zones[number].written, static_cast<uint32_t>(zones[number].state), 0};
    });
}

kilnsim_status kilnsim_attach(kilnsim_device* device, const char* controller, const kilnsim_bus* bus) {
    return with(device, [&] {
        const std::string_view kind = given(controller, "the controller's name");
        if (kind != "nvme" && kind != "ufs") refuse("the controller is \"", kind, "\": choose nvme or ufs");
        if (device->controller != nullptr || device->is_used)
            refuse("attach one controller, straight after opening");
        given(given(bus, "the bus")->read_memory, "read_memory");
        given(bus->write_memory, "write_memory");
        given(bus->set_interrupt_line, "set_interrupt_line");
        given(bus->send_message, "send_message");
        Bus& host = device->bus.emplace(*bus);
        if (kind == "nvme") {
            device->controller = std::make_unique<nvme::Controller>(host, *device);
        } else {
            device->controller = std::make_unique<ufs::Controller>(host, *device);
        }
        device->controller_kind = kind;
    });
}

kilnsim_status kilnsim_bus_read(kilnsim_device* device, uint32_t space, uint64_t offset, uint32_t size,
                                uint64_t* value) {
    return with(device,
                [&] { *given(value, "the value") = device->attached().read(space_of(space), offset, size); });
}

kilnsim_status kilnsim_bus_write(kilnsim_device* device, uint32_t space, uint64_t offset, uint32_t size,
                                 uint64_t value) {
    return with(device, [&] {
        device->attached().write(space_of(space), offset, size, value);
        device->is_used = true;
    });
}

kilnsim_status kilnsim_transfer_done(kilnsim_device* device, uint64_t transfer, int succeeded) {
    return with(device, [&] { device->attached().transfer_done(transfer, succeeded != 0); });
}

kilnsim_status kilnsim_reset_controller(kilnsim_device* device) {
    return with(device, [&] { device->attached().reset(); });
}

uint64_t kilnsim_next_bus_event(const kilnsim_device* device) {
    if (device->controller == nullptr) return KILNSIM_NEVER;
    return std::max(device->controller->next_bus_event_time(), device->model.now());
}

kilnsim_status kilnsim_set_paused(kilnsim_device* device, int paused) {
    return with(device, [&] { device->attached().set_paused(paused != 0); });
}

int kilnsim_is_quiet(const kilnsim_device* device) {
    return (device->controller != nullptr ? device->controller->is_quiet() : device->model.outstanding() == 0)
               ? 1
               : 0;
}

kilnsim_status kilnsim_read_contents(kilnsim_device* device, uint64_t offset, void* data, size_t size) {
    return with(device, [&] {
        device->check_range(offset, size);
        device->contents().read(offset, {static_cast<std::byte*>(given(data, "the data")), size});
    });
}

kilnsim_status kilnsim_write_contents(kilnsim_device* device, uint64_t offset, const void* data,
                                      size_t size) {
    return with(device, [&] {
        device->check_range(offset, size);
        if (!device->write(offset, {static_cast<const std::byte*>(given(data, "the data")), size}))
            throw ModelError(concat("cannot write the image: ", std::strerror(kilnsim_image_error(device))));
    });
}

kilnsim_status kilnsim_use_image(kilnsim_device* device, int file) {
    return with(device, [&] {
        if (file < 0 || device->image_file) refuse("give one image, as an open file");
        device->keep_contents_in(device->image_file.emplace(file));
    });
}

int kilnsim_image_error(const kilnsim_device* device) {
    return device->image_file ? device->image_file->first_error() : 0;
}

kilnsim_status kilnsim_lend_contents(kilnsim_device* device, kilnsim_contents_reader read, void* context) {
    return with(device, [&] {
        if (read == nullptr) refuse("the reader is NULL");
        device->identify_from([read, context](uint64_t offset, std::span<std::byte> into) {
            read(context, offset, into.data(), into.size());
        });
    });
}

kilnsim_status kilnsim_contents_changed(kilnsim_device* device, uint64_t offset, uint64_t size) {
    return with(device, [&] {
        device->check_range(offset, size);
        device->note_change(offset, size);
    });
}

kilnsim_status kilnsim_reset_statistics(kilnsim_device* device) {
    return with(device, [&] {
        if (device->controller != nullptr) device->controller->reset_statistics();
        device->model.open_window();
    });
}

kilnsim_status kilnsim_end_measurement(kilnsim_device* device) {
    return with(device, [&] {
        device->model.close_window();
        if (device->controller != nullptr) device->advance_to(device->model.now());
    });
}

kilnsim_status kilnsim_figure(kilnsim_device* device, const char* name, double* value) {
    return with(device, [&] {
        const auto report = numbers_of(device->figures());
        const auto found = report.find(given(name, "the name"));
        if (found == report.end()) refuse("there is no figure ", name, ": kilnsim_each_figure lists them");
        *given(value, "the value") = found->second;
    });
}

kilnsim_status kilnsim_each_figure(kilnsim_device* device,
                                   void (*visit)(void* context, const char* name, double value),
                                   void* context) {
    return with(device, [&] {
        given(visit, "the function");
        for (const auto& [name, figure] : numbers_of(device->figures())) visit(context, name.c_str(), figure);
    });
}

kilnsim_status kilnsim_write_report(kilnsim_device* device, const char* path) {
    return with(device, [&] { write_report(given(path, "the path"), device->model, device->figures()); });
}

kilnsim_status kilnsim_record(kilnsim_device* device, const char* path) {
    return with(device, [&] {
        device->on_submit = nullptr;
        device->on_complete = nullptr;
        if (std::optional<TraceWriter> ended = std::exchange(device->trace, {})) ended->finish();
        if (path == nullptr) return;
        const ZoneTable* const zones = device->model.zones();
        TraceWriter* const writer = &device->trace.emplace(
            path, device->model.now(), zones == nullptr ? 0 : zones->layout.zone_capacity);
        device->on_submit = std::bind_front(&TraceWriter::add, writer);
        device->on_complete = std::bind_front(&TraceWriter::complete, writer);
    });
}
