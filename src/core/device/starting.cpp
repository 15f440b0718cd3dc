// The part of Device that brings a new one to the state in which a run starts.

#include "device/device.h"
#include "ftl/skew.h"
#include "sim/error.h"

namespace kilnsim {

HotRuns Device::hot_runs(const Start& start) const {
    if (start.kind != Start::Kind::Used || start.hot_share == 1) return {};
    if (!(start.hot_share > 0 && start.hot_share < 1))
        refuse("hot_share is ", start.hot_share, ": give a share above 0, up to 1");
    const uint64_t cold = std::min(start.cold_extent / geometry_.unit_size, layout_.units());
    const double hot = static_cast<double>(cold) * start.hot_share / (1 - start.hot_share);
    if (hot < 0.5) {
        refuse("cold_extent and hot_share leave the hot runs shorter than a mapping unit (",
               size_text(geometry_.unit_size), "): raise one of them");
    }
    return {nearest(std::min(hot, static_cast<double>(layout_.units()))), cold};
}

void Device::precondition(const Start& start, const Progress& progress) {
    const std::vector<double>& fill = start.fill;
    const bool aged = start.kind != Start::Kind::Full;
    const HotRuns runs = hot_runs(start);
    if (!is_new_) refuse("only a new device can be preconditioned");
    const std::vector<Partition>& partitions = layout_.partitions();
    if (fill.size() != 1 && fill.size() != partitions.size()) {
        refuse("fill has ", fill.size(), " values: give one, or one for each of the ", partitions.size(),
               " partitions");
    }
    for (size_t index = 0; index < partitions.size(); ++index) {
        const double share = fill[index % fill.size()];
        if (!(share >= 0 && share <= 1)) refuse("fill is ", share, ": give a share from 0 to 1");
        preconditioned_units_[index] = Quantity{share, true}.of(partitions[index].units);
    }
    if (layer_)
        preconditioned_units_[0] = precondition_layer(fill[0], aged ? std::optional(runs) : std::nullopt);

    is_new_ = false;
    history_ = aged ? History::NewlyAged : History::New;
    was_aged_with_idle_work_ = idle_.ever_works;
    is_used_phone_ = start.kind == Start::Kind::Used;
    if (is_used_phone_) mapping_->become_used_phone();
    was_aged_under_skew_ = start.skew != nullptr;
    std::optional<Skew> skew;
    if (start.skew != nullptr) skew = start.skew->behind_cache(cache_.units_that_merge());
    out_of_time([&] {
        mapping_->precondition({preconditioned_units_, aged, runs, progress, skew ? &*skew : nullptr});
        mapping_->close_all_programs();
        mapping_->end_preconditioning();
        if (zones_) zones_->find_zones();
    });
}

std::vector<ByteRange> Device::filled_ranges() const {
    if (layer_) return {{0, layer_->valid_bytes()}};
    std::vector<ByteRange> ranges;
    ranges.reserve(preconditioned_units_.size());
    for (size_t index = 0; index < preconditioned_units_.size(); ++index) {
        ranges.push_back({layout_.partitions()[index].first * geometry_.unit_size,
                          preconditioned_units_[index] * geometry_.unit_size});
    }
    return ranges;
}

void Device::age_further(const std::function<void()>& work) {
    const bool was_timed = options_.timed;
    out_of_time([&] {
        set_timed(false);
        flash_.array.begin_serving_host();
        work();
        drain();
        cache_.forget();
        if (read_ahead_) read_ahead_->forget();
        set_timed(was_timed);
    });
    preconditioned_units_.clear();
}

void Device::set_timed(bool timed) {
    options_.timed = timed;
    if (zones_) zones_->set_timed(timed);
    if (layer_) layer_->set_timed(timed);
}

void Device::rest() {
    if (!is_newly_aged() || !was_aged_with_idle_work_) return;
    history_ = History::Aged;
    if (layer_) layer_->space().rest();
    out_of_time([this] {
        mapping_->space().rest();
        mapping_->close_all_programs();
    });
}

// Work that took place before the run, and is not to wear the flash.
void Device::out_of_time(const std::function<void()>& work) {
    flash_.set_timed(false);
    flash_.array.begin_preconditioning();
    work();
    flash_.array.end_preconditioning(now());
    flash_.set_timed(options_.timed);
    if (thermal_) thermal_->restart_meter();
    open_window();
}

}  // namespace kilnsim
