#include "nand/flash_load.h"

#include <algorithm>

#include "sim/error.h"

namespace kilnsim {

void FlashLoad::reset(Time now) {
    requests.reset(now);
    for (Die& die : dies_) die.since = die.busy = 0;
    std::ranges::fill(channels_, Channel{});
    by_work_ = {};
}

void FlashLoad::report(Report& report, Time now, bool is_timed) const {
    ByWork by_work = by_work_;
    double total = 0;
    Time busiest_die = 0;
    for (Die die : dies_) {
        if (die.work != Work::None) die.book(requests.read(now), by_work);
        total += static_cast<double>(die.busy);
        busiest_die = std::max(busiest_die, die.busy);
    }
    // An untimed request ends as it arrives, so no time passes on this clock, and no share exists.
    report["utilisation.active_s"] = ratio(seconds(requests.read(now)), is_timed ? 1 : 0);
    report["utilisation.dies"] = ratio(total / static_cast<double>(dies_.size()), requests.read(now));
    report["utilisation.busiest_die"] = share_of(busiest_die, now);
    report["utilisation.channel"] = share_of(std::ranges::max(channels_, {}, &Channel::bus).bus, now);
    report["utilisation.decoder"] = share_of(std::ranges::max(channels_, {}, &Channel::decoder).decoder, now);

    constexpr std::array<std::string_view, ByWork().size()> names{
        "reads",   "read_retries", "programs", "read_modify_write", "l2p_reads", "l2p_writes", "gc",
        "host_gc", "migration",    "upkeep",   "idle_work",         "other",     "power_cap"};
    for (size_t work = 0; work < names.size(); ++work)
        report[concat("die_time.", names[work])] = ratio(by_work[work], total);
}

}  // namespace kilnsim
