#include "host/log_layer/layer_account.h"

namespace kilnsim {

// A new disk with few free zones has as little room, but no stale data.
bool LayerAccount::has_begun_to_collect() const {
    const LogPlan& plan = layer_.plan;
    const uint64_t stale = plan.places() - layer_.logs.blank() - layer_.map.valid();
    return layer_.collector.room() <= plan.idle_level() + plan.zone_blocks &&
           (is_aged_ || stale > plan.zone_blocks / 2);
}

std::optional<double> LayerAccount::cushion() const {
    if (!has_begun_to_collect()) return std::nullopt;
    const uint64_t room = layer_.collector.room();
    return static_cast<double>(layer_.plan.slack + room - std::min(room, layer_.plan.level));
}

void LayerAccount::open(bool is_aged) {
    is_aged_ = is_aged;
    pays_ = has_begun_to_collect();
    used_idle_time = false;
    room_at_start_ = layer_.collector.room();
    bytes_filled_in = 0;
    bytes_copied_for_others_ = 0;
}

bool LayerAccount::pay() {
    layer_.collect_up_to(pays_ ? room_at_start_ : 0);
    return layer_.io.outstanding() > 0;
}

void LayerAccount::release() {
    const uint64_t most = used_idle_time ? layer_.plan.idle_level() : layer_.plan.level;
    const uint64_t reached = std::min(layer_.collector.room(), most), won = layer_.collector.won();
    const bool has_gained = pays_ && reached > room_at_start_ && won > 0;
    bytes_copied_for_others_ =
        has_gained ? std::min(1.0, ratio(reached - room_at_start_, won)) * bytes_copied() : 0;
}

double LayerAccount::unpaid() const {
    return static_cast<double>(room_at_start_ - std::min(room_at_start_, layer_.collector.room()));
}

// The flash's work is shared out by the bytes that the layer read and wrote.
FlashCounters LayerAccount::paid_for_others() const {
    const double bytes = bytes_copied_for_others_;
    if (bytes == 0) return {};
    const FlashCounters& all = layer_.flash;
    const FlashCounters reading{
        .reads = all.reads,
        .retries = all.retries,
        .retried_reads = all.retried_reads,
        .soft_decodes = all.soft_decodes,
        .soft_reads = all.soft_reads,
        .channel_bytes =
            all.channel_bytes - std::min(all.channel_bytes, FlashCounters::sum(all.bytes_programmed)),
        .error_rates = all.error_rates,
        .read_energy = all.read_energy};
    FlashCounters work;
    work.add(reading, std::min(1.0, ratio(bytes, layer_.io.bytes_read)));

    // Copies go straight to native blocks, so they have no part in SLC mode's programs, nor in migration.
    FlashCounters writing = all.without(reading);
    const auto of = [](FlashCounters& counters, Cause cause) -> uint64_t& {
        return counters.bytes_programmed[static_cast<size_t>(cause)];
    };
    const auto programmed = static_cast<double>(FlashCounters::sum(writing.bytes_programmed));
    const double copied = bytes * ratio(of(writing, Cause::Host), layer_.io.bytes_written);
    const double with_parity = programmed / (programmed - static_cast<double>(of(writing, Cause::Parity)));
    if (!(copied > 0)) return work;
    const double native = programmed - static_cast<double>(writing.slc_programs * layer_.page_size);
    const double share = copied * with_parity / programmed;
    const uint64_t erases = nearest(static_cast<double>(writing.erases - writing.slc_erases) *
                                    std::min(1.0, copied * with_parity / native));
    const double erase_energy =
        writing.erases == 0 ? 0 : writing.erase_energy * ratio(erases, writing.erases);
    writing.bytes_programmed = {};
    writing.slc_erases = 0;
    work.add(writing, share);
    of(work, Cause::Host) = nearest(copied);
    of(work, Cause::Parity) = nearest(copied * (with_parity - 1));
    work.erases = erases;
    work.erase_energy = erase_energy;
    return work;
}

void LayerAccount::report_causes(Report& report, uint64_t application_bytes, bool leaves_out_others) const {
    const double left_out = leaves_out_others ? bytes_copied_for_others_ : 0;
    const double written = static_cast<double>(layer_.io.bytes_written) - left_out;
    const auto bytes_of = [&](const char* cause) -> uint64_t& {
        const std::string key = concat("nand.bytes_programmed_by_cause.", cause);
        return std::get<uint64_t>(report.try_emplace(key, uint64_t{0}).first->second);
    };
    const double reached_flash = written > 0 ? static_cast<double>(bytes_of("host")) / written : 0;
    const auto move = [&](double bytes, const char* cause) {
        const uint64_t share = std::min(bytes_of("host"), nearest(bytes * reached_flash));
        bytes_of("host") -= share;
        bytes_of(cause) += share;
    };
    move(bytes_copied() - left_out, "host_cleaning");
    move(static_cast<double>(bytes_filled_in), "read_modify_write");
    for (const char* cause : {"host", "host_cleaning", "read_modify_write"})
        report[concat("write_amplification_by_cause.", cause)] = ratio(bytes_of(cause), application_bytes);
    report["zones.host_layer.write_amplification"] = ratio(written, application_bytes);
    report["zones.host_layer.device_write_amplification"] =
        ratio(std::get<uint64_t>(report.at("nand.bytes_programmed")), written);
}

}  // namespace kilnsim
