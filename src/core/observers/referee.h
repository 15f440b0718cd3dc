#pragma once

#include "nand/flash.h"

namespace kilnsim {

// Checks a window's figures against what is physically possible. It takes its evidence from the cells, the
// clock and the costs of operations, and not from the counters that the figures come from.
class Referee : Pinned {
public:
    struct Window {
        Time span;
        bool is_timed;
        std::pair<double, double> power;  // the least and the most that the controller draws
        const FlashCounters& left_out;    // done in the window, and not in its figures
    };

    explicit Referee(const Flash& flash) : flash_(flash) {}

    void open();
    void request_came(Time now, Time arrival) {
        pass_time(now);
        request_time_ += now - arrival;
        first_arrival_ = std::min(first_arrival_, arrival);
        ++requests_;
    }
    void request_ended(Time now) {
        pass_time(now);
        --requests_;
    }

    // Throws a ModelError that names the figure and its limit.
    void judge(const Report& report, const Window& window) const;

private:
    struct Cells {
        double pages_in_use = 0, pages_wiped = 0, erases = 0;
        double operations_due = 0, erases_due = 0;  // counted already, and not yet carried out
    };

    void pass_time(Time now) { request_time_ += Wide{requests_} * (now - std::exchange(last_change_, now)); }
    Cells cells() const;
    void judge_rates(const Report& report, const Window& window, const Cells& end) const;
    void judge_queue(const Report& report) const;
    void judge_erases(const Report& report, const Window& window, const Cells& end) const;
    void judge_zones(const Report& report) const;
    void judge_host_layer(const Report& report) const;
    void judge_energy(const Report& report, const Window& window) const;

    const Flash& flash_;
    Cells start_;
    uint64_t requests_ = 0;
    bool began_with_requests_ = false;
    Wide request_time_ = 0;  // the number of requests in the system, summed over time
    Time first_arrival_ = never, last_change_ = 0;
};

}  // namespace kilnsim
