// The part of Device that is saved and loaded.

#include "device/device.h"

namespace kilnsim {

void Device::save(Archive& archive) {
    if (!has_power_) refuse("this device has lost its power: save the one that was mounted");
    drain();
    cache_.forget();
    if (read_ahead_) read_ahead_->forget();
    if (thermal_) thermal_->catch_up();
    exchange_state(archive);
}

void Device::load(Archive& archive) {
    if (!std::exchange(is_new_, false)) refuse("only a new device can be loaded");
    exchange_state(archive);
    try {
        audit();
    } catch (const ModelError& error) {
        refuse_as_damaged(error.what());
    }
    preconditioned_units_.clear();
    open_window();
}

void Device::exchange_ageing(Archive& archive) {
    if (archive.loading() && !std::exchange(is_new_, false))
        refuse("only a new device can take another's ageing");
    archive("array", flash_.array, "mapping", *mapping_, "preconditioned_units",
            fixed_size(preconditioned_units_));
    if (zones_) archive("zones", *zones_);
    if (layer_) archive("host_layer", *layer_);
    exchange_history(archive);
    if (archive.loading()) open_window();
}

// Without it, the state itself has to show whether the device was aged.
void Device::exchange_history(Archive& archive) {
    if (archive.optional("history", history_)) {
        archive("is_used_phone", is_used_phone_, "was_aged_with_idle_work", was_aged_with_idle_work_);
        archive.check("the history", [this] { return history_ <= History::Aged; });
    } else if (mapping_->space().has_begun_to_collect()) {
        history_ = now() == 0 ? History::NewlyAged : History::Aged;
    }
    if (is_used_phone_) mapping_->become_used_phone();
}

// The host layer is there or not, whatever key chose that.
Settings Device::state_shape() const {
    Settings shape = config_.state_shape();
    if (zones_) shape["zns.host_layer"] = layer_ ? "log" : "none";
    if (layer_) shape["zns.host_logs"] = concat(log_plan_->logs);
    return shape;
}

// Keys that a later release adds are not in an older file, and are not compared. But no file has labels
// unless it says so.
void Device::check_shape(const Settings& in_file) const {
    Settings saved = in_file;
    saved.emplace("recovery.method", "none");
    for (const auto& [key, value] : state_shape()) {
        const auto then = saved.find(key);
        if (then == saved.end() || then->second == value) continue;
        refuse("the device was saved with ", key, " = ", then->second, ", and this one has ", value,
               ": set it back, or age this device afresh");
    }
}

// These outlast a power cut, and start afresh on a device that was saved without them.
void Device::exchange_lasting_stages(Archive& archive) {
    if (lost_) archive.optional("lost_data", *lost_);
    if (thermal_) archive.optional("thermal", *thermal_);
    if (thermal_ && archive.loading()) thermal_->restart_meter();
}

void Device::exchange_state(Archive& archive) {
    Settings shape = state_shape();
    Time clock = now();
    Time idle_since = power_.idle_since();
    archive("shape", shape, "clock", clock, "idle_since", idle_since);
    if (archive.loading()) {
        check_shape(shape);
        archive.check("the clock", [&] { return idle_since <= clock && clock <= end_of_time; });
        events_.move_to(clock);
        power_.restart(idle_since);
    }
    archive("flash", flash_, "mapping", *mapping_, "idle", idle_, "cache", cache_, "host", controller_);
    for (const auto& tier : tiers_) archive(std::string_view(tier->name()), *tier);
    if (zones_) archive("zones", *zones_);
    if (layer_) archive("host_layer", *layer_);
    exchange_lasting_stages(archive);
    exchange_history(archive);
}

}  // namespace kilnsim
