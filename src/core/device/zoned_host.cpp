// The part of Device that stands for the host of a zoned one: requests in parts, and the host layer.

#include "device/device.h"
#include "ftl/table_mapping.h"
#include "host/log_layer/log_layer.h"
#include "sim/error.h"

namespace kilnsim {

void Device::add_host_layer() {
    const auto charges_unwritten_reads = [table = mapping_->find<TableMapping>()] {
        return table != nullptr && table->charges_unwritten_reads();
    };
    const auto place = [this](const std::map<ZoneId, uint64_t>& written) { place_write_pointers(written); };
    layer_ = std::make_unique<LogLayer>(
        LogLayer::Context{config_, *log_plan_, zones_->table(), events_, idle_, charges_unwritten_reads,
                          place, flash_.counters, geometry_.page_size, options_.timed});
    layer_->send_commands_to(Callback<const Request&>::to<&Device::take_from_layer>(this));
    layer_->on_completion = Callback<const Completion&>::to<&Device::complete>(this);
}

void Device::take_from_layer(const Request& command) {
    if (thermal_) thermal_->note_work();
    idle_.close();
    zones_->submit(command);
}

// The issuing counts as a part, since in an untimed device each ends at once.
void Device::submit_in_parts(const Request& whole, const std::function<void(const IssuePart&)>& issue_parts) {
    note_arrival(whole);
    const uint32_t id = splits_.take();
    splits_[id].begin(whole, now());
    splits_[id].parts = 1;
    issue_parts([&](Request part) {
        part.part_of = id + 1;
        part.arrival = now();
        ++splits_[id].parts;
        zones_->submit(part);
    });
    Completion issuing{.request = whole, .timeline = {}, .taken = never};
    issuing.timeline.start(now());
    end_part(id, issuing);
}

void Device::end_part(uint32_t split, const Completion& part) {
    splits_[split].failed |= part.failed;
    if (!splits_[split].absorb(part)) return;
    splits_.give_back(split);
    complete(splits_[split].ended());
}

void Device::zones_served(const Completion& completion) {
    const uint32_t part_of = completion.request.part_of;
    if (!layer_) return part_of == 0 ? complete(completion) : end_part(part_of - 1, completion);
    layer_->served(completion);
    if (commands_outstanding() == 0 && idle_.idle_since() == never) idle_.host_went_idle();
}

void Device::place_write_pointers(const std::map<ZoneId, uint64_t>& written) {
    if (ledger_ != nullptr || !flows_.empty()) refuse("write pointers are placed before a run");
    is_new_ = false;
    preconditioned_units_.clear();
    const ZoneLayout& zones = layout_.zones();
    out_of_time([&] {
        for (const auto& [zone, bytes] : written) {
            mapping_->discard(zones.first_unit(zone), zones.first_unit(zone + 1));
            if (lost_) lost_->discarded(zones.start(zone), zones.start(zone + 1));
            zones_->place_pointer(zone, 0);
        }
        for (const auto& [zone, bytes] : written) {
            for (uint64_t done = 0; done < bytes && !is_worn_out(); done += geometry_.unit_size) {
                const auto size =
                    static_cast<uint32_t>(std::min<uint64_t>(geometry_.unit_size, bytes - done));
                mapping_->try_write({geometry_.unit_of(zones.start(zone) + done), size, {}, {}});
            }
            zones_->place_pointer(zone, bytes);
        }
        mapping_->close_all_programs();
    });
}

// Gives the device's units that it has written.
uint64_t Device::precondition_layer(double fill, std::optional<HotRuns> aged) {
    const uint64_t places = layer_->precondition(Quantity{fill, true}.of(log_plan_->blocks), aged, seed());
    return places == 0 ? 0 : log_plan_->unit_at(places);
}

void Device::settle() {
    if (!layer_) return;
    layer_->space().hold();
    run_while([this] { return layer_->has_commands(); });
}

void Device::serve_layer_while(const std::function<bool()>& condition,
                               const std::function<void()>& heartbeat) {
    for (uint64_t turns = 1; condition(); ++turns) {
        ensure(next_event_time() != never, "the host layer stopped with commands outstanding");
        step();
        if (turns % 4096 == 0 && heartbeat) heartbeat();
    }
}

// The layer's losses are the application's. Those of the device below it must not go unseen either.
void Device::mount_layer(Device& before_cut, Report& report, const std::function<void()>& heartbeat) {
    const Report below = report;
    open_window();
    layer_->begin_mount(
        *before_cut.layer_, [this](uint64_t place) { return store().is_written(log_plan_->unit_at(place)); },
        report);
    for (const char* key : {"power_loss.units_with_foreign_data", "power_loss.flushed_units_lost"}) {
        if (below.contains(key)) report[key] = std::max(report[key], below.at(key));
    }
    serve_layer_while([this] { return layer_->has_commands(); }, heartbeat);
    layer_->end_mount();
    report["power_loss.mount.host_layer_s"] = ratio(seconds(now() - started()), options_.timed ? 1 : 0);
    report["power_loss.mount.host_layer_bytes_read"] = layer_->bytes_read();
    drain();
}

}  // namespace kilnsim
