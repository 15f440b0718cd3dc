#pragma once

#include <deque>

#include "blocks/wear_leveller.h"
#include "idle/idle_manager.h"

namespace kilnsim {

// Decides when an erased segment that has used up its life is heated: at once, or lazily from a list.
class HeatManager : Pinned {
public:
    struct Heating {
        Time time;  // since the figures began
        uint32_t block;
    };

    HeatManager(const Config& config, SegmentPool& pool, Events& events, IdleManager& idle);

    void admit(SegmentId id);
    // For a domain that cannot go on without another segment. False if it has none listed.
    bool heat_now(DomainId domain);

    void record(uint32_t block) { heatings_.push_back({events_.now() - started_, block}); }
    // A recorded heating may have had to wait for its die.
    void correct_time(uint32_t block, Time began);
    const std::vector<Heating>& heatings() const { return heatings_; }

    void add_series(Series& series) const;
    void reset_statistics();
    void report(Report& report) const;
    void serialize(Archive& archive);

private:
    enum class Reason : uint8_t { Immediate, Idle, Period, Needed };

    void heat_first(DomainId domain, Reason reason);
    Time period_ends() const;
    Time idle_enough() const;
    void set_timer();
    void on_timer(uint32_t /*tag*/);

    SegmentPool& pool_;
    Events& events_;
    IdleManager& idle_;
    bool is_lazy_, adapts_;
    Time period_, idle_after_, window_;
    TimerId timer_;
    std::vector<std::deque<SegmentId>> lists_;  // by domain
    uint64_t waiting_ = 0;
    Time period_began_ = 0, dies_free_at_ = 0, started_ = 0;
    std::array<uint64_t, 4> reasons_{};
    std::vector<Heating> heatings_;  // in the order of their times
    size_t corrected_ = 0;
};

}  // namespace kilnsim
