#pragma once

#include "host/power.h"
#include "nand/flash.h"

namespace kilnsim {

// Holds the device's mean power to the cap of its power state. What the cap leaves beside the controller is
// a budget for the work, and a die whose command the budget does not yet cover waits with it.
class PowerCap final : public Stage, private PowerGate {
public:
    using Meter = std::function<double()>;  // the work's joules so far, without the controller's

    // Null unless the device has a cap.
    static std::unique_ptr<PowerCap> make(const Config& config, const PowerStates& controller, Flash& flash,
                                          const Events& events, Meter meter);
    PowerCap(const Config& config, const PowerStates& controller, Flash& flash, const Events& events,
             Meter meter);

    const std::vector<double>& caps() const { return caps_; }  // in watts, by state
    uint32_t configured_state() const { return configured_state_; }
    void enter(uint32_t state);

    void reset_statistics() override { metered_ = meter_(); }  // the meter starts again, and the debts stay

private:
    Time admit(uint32_t operations) override;
    void earn(double less);

    const OpGraph& ops_;
    const Events& events_;
    Meter meter_;
    std::vector<double> caps_;
    uint32_t configured_state_;
    double controller_watts_, budget_watts_ = 0;
    // In joules: the last reading, what of it no command has paid for yet, and what may be spent now.
    double metered_ = 0, owed_ = 0, credit_ = 0;
    Time credited_at_ = 0;
    uint64_t& delayed_;
};

}  // namespace kilnsim
