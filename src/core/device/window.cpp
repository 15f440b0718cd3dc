// The part of Device that opens and closes the window of its figures, and says what they support.

#include "device/device.h"
#include "ftl/translation/translation.h"
#include "sim/error.h"

namespace kilnsim {

void Device::open_window() {
    if (thermal_) thermal_->catch_up();
    window_ = {.started = now(),
               .dirty_units = dirty_units(),
               .operations = flash_.ops.size(),
               .units_in_tiers = units_in_tiers(),
               .die_use = flash_.scheduler.die_use()};
    flows_.clear();
    apps_.clear();
    totals_ = {};
    slowest_ = {};
    reset_all();
    mapping_->space().open(history_ != History::New);
    if (layer_) layer_->space().open(history_ != History::New);
    power_.reset_statistics(now());
    if (ledger_ != nullptr) ledger_->reset_statistics();
    if (thermal_) thermal_->restart_meter();
    series_.restart(now());
    referee_.open();
}

// It leaves the cache, the free space and the flash's queues as it found them.
void Device::close_window(const std::function<void()>& heartbeat) {
    SpaceAccount& space = mapping_->space();
    run_while([this] { return outstanding() > 0; });
    const Time began = now();
    const uint64_t programmed = FlashCounters::sum(flash_.counters.bytes_programmed);

    if (layer_) serve_layer_while([this] { return layer_->space().pay(); }, heartbeat);
    idle_.close();
    space.hold();
    cache_.keep_dirty(window_.dirty_units);
    run_while([this] { return !cache_.try_flush(window_.dirty_units) && !is_worn_out(); });
    for (uint64_t turns = 1; !is_worn_out() && space.pay(); ++turns) {
        if (has_operations_beyond(0)) step();
        if (turns % 4096 == 0 && heartbeat) heartbeat();
    }
    if (auto* const translation = mapping_->find<Translation>()) translation->settle();
    run_while([this] { return has_operations_beyond(window_.operations); });
    cache_.keep_dirty(0);
    space.release();
    note_activity();

    window_.closing_time = now() - began;
    window_.closing_bytes = FlashCounters::sum(flash_.counters.bytes_programmed) - programmed;
    if (layer_) layer_->space().release();
    leave_out(hosts_space().paid_for_others());
}

// Work cannot be undone, so it is taken out in proportion. A trifle stays in, and the counts stay exact.
void Device::leave_out(const FlashCounters& work) {
    const double share = ratio(FlashCounters::sum(work.bytes_programmed),
                               FlashCounters::sum(flash_.counters.bytes_programmed));
    if (!(share > 0.01)) return;
    window_.left_out = work;
    if (thermal_) thermal_->catch_up();
    const DieUse& use = flash_.scheduler.die_use();
    constexpr auto idle_work = static_cast<size_t>(Background::IdleWork);
    const Time die_time = std::min(nearest(share * static_cast<double>(use.total - window_.die_use.total)),
                                   use.background[idle_work] - window_.die_use.background[idle_work]);
    power_.count_as_asleep(now(), die_time / geometry_.dies);
    if (thermal_) thermal_->restart_meter();
}

uint64_t Device::units_in_tiers() const {
    uint64_t units = 0;
    for (const auto& tier : tiers_) units += tier->staying();
    return units;
}

double Device::seconds_to_win_a_unit() const {
    const double valid = hosts_space().valid_share_of_victim();
    return valid / (1 - valid) * seconds(flash_.costs.copy_estimate) / geometry_.units_per_program /
           geometry_.dies;
}

uint64_t Device::bytes_absorbed() const {
    const std::optional<double> cushion = hosts_space().cushion();
    if (!cushion) return 0;
    uint64_t units = cache_.capacity();
    for (const auto& tier : tiers_) units += tier->free_slots();
    const SlcBuffer* const buffer = mapping_->slc_buffer();
    const SlcBuffer::Status status = buffer == nullptr ? SlcBuffer::Status{} : buffer->status();
    const uint64_t buffered = units * geometry_.unit_size + (status.takes_writes ? status.free_bytes : 0);
    const double own_share = hosts_space().hosts_share_of_buffers();
    return nearest(*cushion) * geometry_.unit_size + nearest(own_share * static_cast<double>(buffered));
}

double Device::unpaid_bytes() const {
    const auto grown = [](uint64_t units, uint64_t from) {
        return static_cast<double>(units - std::min(units, from));
    };
    return geometry_.unit_size * (hosts_space().unpaid() + grown(dirty_units(), window_.dirty_units) +
                                  grown(units_in_tiers(), window_.units_in_tiers));
}

void Device::report_window(Report& report) const {
    report["window.closing_bytes_programmed"] = window_.closing_bytes;
    report["window.left_out_bytes_programmed"] = FlashCounters::sum(window_.left_out.bytes_programmed);
    report["window.unpaid_bytes"] = nearest(unpaid_bytes());
}

// Empty if garbage collection is in balance with the host.
std::string Device::why_no_lifetime(const Report& report, uint64_t host_bytes) const {
    if (host_bytes == 0) return "the run wrote nothing";
    const double cycles = std::get<double>(report.at("wear.mean_erases")) - flash_.array.initial_erases();
    if (history_ == History::New && cycles < 1) {
        return "garbage collection is not in balance on a drive this new: start from a steady or used one, "
               "or write until the mean block has been erased";
    }
    if (flash_.counters.erases == 0) return "the run erased no block: run it for longer";
    // The window's ends are exact to about a program in each plane.
    constexpr uint64_t least_programs = 20;
    if (flash_.counters.programs < least_programs * geometry_.planes * geometry_.pages_per_program)
        return "the run programmed too little: run it for longer";
    // A page in SLC mode takes the room of several.
    const double slc_extra =
        ratio(geometry_.pages_per_block, geometry_.shape(CellMode::Slc).pages_per_block) - 1;
    const double room_taken =
        static_cast<double>(host_bytes) +
        slc_extra * static_cast<double>(flash_.counters.slc_programs * geometry_.page_size);
    if (const double unpaid = unpaid_bytes() / room_taken; unpaid > tolerated_imbalance) {
        return concat("garbage collection is not in balance: the run filled blank blocks or buffers to ",
                      nearest(100 * unpaid), "% of what it wrote. Give it a warm-up, or run it for longer");
    }
    return first_imbalance(report);
}

// Goes by bytes programmed, not by erases, which a short run has too few of. It assumes even wear.
void Device::report_lifetime(Report& report, const FlashCounters& counted, uint64_t host_bytes) const {
    report["lifetime.worn_out"] = is_worn_out();
    if (const std::string reason = is_worn_out() ? "" : why_no_lifetime(report, host_bytes);
        !reason.empty()) {
        withhold(report, "lifetime.host_bytes_left", reason);
        withhold(report, "lifetime.days_left", reason);
        return;
    }
    const double bytes_left = static_cast<double>(std::get<uint64_t>(report["wear.erases_left"])) *
                              geometry_.pages_per_block * geometry_.page_size;
    const double bytes_used =
        static_cast<double>(FlashCounters::sum(counted.bytes_programmed)) +
        static_cast<double>(counted.slc_programs) * geometry_.page_size * (flash_.array.slc_page_wear() - 1);
    const double runs_left = is_worn_out() ? 0 : ratio(bytes_left, bytes_used);
    report["lifetime.host_bytes_left"] = runs_left * static_cast<double>(host_bytes);
    report["lifetime.days_left"] = runs_left * seconds(now() - started() - window_.closing_time) / 86400;
}

}  // namespace kilnsim
