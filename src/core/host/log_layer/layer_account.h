#pragma once

#include "ftl/jobs/space_account.h"
#include "host/log_layer/collector.h"

namespace kilnsim {

// The host layer's free space, and its copies' share of the flash's work. The next request ends a `hold` or a
// `pay`.
class LayerAccount final : public SpaceAccount {
public:
    struct Parts {
        const LogPlan& plan;
        const BlockMap& map;
        const ZoneLogs& logs;
        const ZoneIo& io;
        const Collector& collector;
        const FlashCounters& flash;
        uint64_t page_size;
        std::function<void(uint64_t)> collect_up_to;  // that much room, whatever idle time comes
        std::function<void()> rest;
    };

    explicit LayerAccount(Parts parts) : layer_(std::move(parts)) {}

    bool has_begun_to_collect() const override;
    std::optional<double> cushion() const override;
    double valid_share_of_victim() const override { return layer_.collector.valid_share_of_victim(); }
    double hosts_share_of_buffers() const override { return 1 - valid_share_of_victim(); }
    void rest() override { layer_.rest(); }
    void open(bool is_aged) override;
    void hold() override { layer_.collect_up_to(0); }
    bool pay() override;
    void release() override;
    double unpaid() const override;
    FlashCounters paid_for_others() const override;

    // To the device, all that the layer writes is the host's. The application's share of that keeps the name.
    void report_causes(Report& report, uint64_t application_bytes, bool leaves_out_others) const;

    bool used_idle_time = false;   // these two in the window
    uint64_t bytes_filled_in = 0;  // to make whole blocks

private:
    double bytes_copied() const {
        return static_cast<double>(layer_.collector.copied() * layer_.plan.block_size);
    }

    Parts layer_;
    bool is_aged_ = false, pays_ = false;
    uint64_t room_at_start_ = 0;
    double bytes_copied_for_others_ = 0;  // as the window closed
};

}  // namespace kilnsim
