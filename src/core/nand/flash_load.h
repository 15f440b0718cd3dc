#pragma once

#include <vector>

#include "nand/op.h"
#include "sim/report.h"
#include "sim/stopwatch.h"

namespace kilnsim {

// How busy the dies, channels and decoders are, and with what, while the host has requests outstanding. Idle
// time and the closing of the window hold up no request, and would hide the bottleneck.
class FlashLoad {
public:
    Stopwatch requests;

    FlashLoad(uint32_t dies, uint32_t channels) : dies_(dies), channels_(channels) {}

    void hold(DieId id, const Op& op, Time now) {
        dies_[id].work = work_of(op);
        dies_[id].since = requests.read(now);
    }
    void delay_for_power_cap(DieId id, Time delay) { dies_[id].capped = delay; }
    void let_go(DieId id, Time now) { dies_[id].book(requests.read(now), by_work_); }
    void use_channel(ChannelId id, Time duration) {
        if (requests.is_running()) channels_[id].bus += duration;
    }
    void use_decoder(ChannelId id, Time duration) {
        if (requests.is_running()) channels_[id].decoder += duration;
    }

    // Of the time with requests outstanding. Work is booked whole as it begins, so it is cut off at 1.
    double share_of(Time busy, Time now) const { return std::min(ratio(busy, requests.read(now)), 1.0); }

    void reset(Time now);
    void report(Report& report, Time now, bool is_timed) const;

private:
    enum class Work : uint8_t {
        Read,
        Retry,
        Program,
        ReadModifyWrite,
        TableRead,
        TableWrite,
        Gc,
        HostGc,
        Migration,
        Upkeep,
        IdleWork,
        Declared,
        PowerCap,
        None
    };
    using ByWork = std::array<Time, static_cast<size_t>(Work::None)>;

    struct Die {
        Work work = Work::None;
        Time since = 0, capped = 0, busy = 0;  // on the clock of `requests`

        void book(Time until, ByWork& by_work) {
            const Time held = until - since, waited = std::min(held, std::exchange(capped, 0));
            busy += held;
            by_work[static_cast<size_t>(Work::PowerCap)] += waited;
            by_work[static_cast<size_t>(std::exchange(work, Work::None))] += held - waited;
        }
    };
    struct Channel {
        Time bus = 0, decoder = 0;
    };

    static Work work_of(const Op& op) {
        const bool reads = op.kind == OpKind::Read;
        switch (op.background()) {
            case Background::None:
                break;
            case Background::IdleWork:
                return Work::IdleWork;
            case Background::Cleaning:
                if (op.intent.cause == Cause::Cleaning) return Work::Gc;
                if (op.intent.cause == Cause::Migration) return Work::Migration;
                return op.intent.is_background() ? Work::Upkeep : Work::HostGc;
            default:
                return Work::Declared;
        }
        if (op.intent.cause == Cause::Table) return reads ? Work::TableRead : Work::TableWrite;
        if (!reads) return Work::Program;
        if (op.retries > 0) return Work::Retry;
        return op.intent.cause == Cause::PartialUnit ? Work::ReadModifyWrite : Work::Read;
    }

    std::vector<Die> dies_;
    std::vector<Channel> channels_;
    ByWork by_work_{};
};

}  // namespace kilnsim
