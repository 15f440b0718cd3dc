// The part of Device that loses power and mounts. Nothing volatile can leak through, since the mount is a new
// device's, which is given the cells, the last checkpoint's bytes, the durable tiers' entries and what each
// stage declares to be lasting.

#include "device/device.h"
#include "sim/error.h"

namespace kilnsim {

void Device::check_can_lose_power() const {
    if (flash_.array.keeps_labels() && mapping_->mountable() != nullptr) return;
    const Settings settings = config_.resolved();
    if (mapping_->mountable() != nullptr && settings.contains("recovery.method"))
        refuse("a power cut needs recovery.method: set it to scan");
    refuse("ftl.mapping = \"", settings.at(std::string(Mapping::key)),
           "\" cannot recover from a power cut: it needs the trait \"recovers\" and a `mountable`");
}

std::unique_ptr<Device> Device::cut_power(Report& report, const std::function<void()>& heartbeat) {
    check_can_lose_power();
    if (!std::exchange(has_power_, false)) refuse("this device has already lost its power");
    report["power_loss.at_s"] = seconds(now() - started());
    report["power_loss.requests_unanswered"] = outstanding();
    report["power_loss.dirty_bytes"] = dirty_units() * geometry_.unit_size;
    flash_.cut_power(report);
    if (thermal_) thermal_->catch_up();

    std::unique_ptr<Device> mounted(new Device(config_, options_, this));
    mounted->mount(*this, report, heartbeat);
    return mounted;
}

void Device::mount(Device& before_cut, Report& report, const std::function<void()>& heartbeat) {
    is_new_ = false;
    history_ = before_cut.history_ == History::New ? History::New : History::Aged;
    preconditioned_units_.clear();
    events_.move_to(before_cut.now());
    power_.restart(now());
    copy_state(std::bind_front(&Device::exchange_lasting_stages, &before_cut),
               std::bind_front(&Device::exchange_lasting_stages, this));
    copy_state([&](Archive& archive) { before_cut.serialize_all_lasting(archive); },
               [this](Archive& archive) { serialize_all_lasting(archive); });
    open_window();
    if (before_cut.ledger_ != nullptr) use_ledger(std::move(before_cut.ledger_));

    flash_.set_timed(true);
    uint64_t waits = 0;
    const Wait wait = [&](size_t unfinished) {
        if (++waits % 4096 == 0 && heartbeat) heartbeat();
        while (flash_.ops.size() > unfinished) step();
    };
    mapping_->mountable()->mount(before_cut.mapping_->mountable()->take_checkpoint(), wait, report);
    report["power_loss.mount.time_s"] = seconds(now() - started());
    report["power_loss.mount.page_reads"] = FlashCounters::sum(flash_.counters.reads);

    const Time ready = now();
    for (size_t tier = 0; tier < tiers_.size(); ++tier) tiers_[tier]->take_over(*before_cut.tiers_[tier]);
    mapping_->mountable()->restart();
    if (zones_) zones_->find_zones();
    drain();
    flash_.set_timed(options_.timed);
    report["power_loss.mount.repair_s"] = seconds(now() - ready);
    report["power_loss.mount.energy_j"] = this->report().at("energy.total_j");
    if (ledger_ != nullptr) ledger_->audit_mount([this](Unit unit) { return store().peek(unit); }, report);
    if (layer_) mount_layer(before_cut, report, heartbeat);
    open_window();
}

}  // namespace kilnsim
