#pragma once

#include <deque>
#include <memory>

#include "sim/archive.h"
#include "sim/params.h"
#include "sim/report.h"
#include "sim/series.h"

namespace kilnsim {

struct StatisticSpec {
    std::string_view key{};  // in the result. A plug-in's is schemes.NAME.FIGURE
    std::string_view help{};
    std::string_view series{};  // its column in the series over time, if it is to have one
    Condition only_with{};      // for `kilnsim describe`, and for messages
};

// A figure of the result, declared once like a parameter.
struct Statistic : Declaration {
    explicit Statistic(const StatisticSpec& declared) : spec(declared) {}
    const StatisticSpec spec;
};

// Counts up from 0 in each window of figures.
struct Counter : Statistic {
    using Statistic::Statistic;
};

// A level, such as a threshold or a queue's length. The result has its last value.
struct Gauge : Statistic {
    using Statistic::Statistic;
};

// A part of the latency breakdown: the time that requests wait for dies on account of one kind of work. See
// Flash::blame_for.
struct WaitingCause : Declaration {
    WaitingCause(std::string_view called, std::string_view about) : name(called), help(about) {}
    const std::string_view name, help;
};

// A part of a device. The stages form a tree, which the device goes through for their figures.
class Stage : Pinned {
public:
    Stage() = default;
    virtual ~Stage() = default;

    // For what counters and gauges cannot say. `report` comes after that of the stage's owner.
    virtual void reset_statistics() {}
    virtual void report(Report& /*report*/) const {}
    virtual void add_series(Series& /*series*/) const {}
    virtual void add_tables(ResultTables& /*tables*/) const {}

    // Why the window's wear is more than this share off that of the long run, if it is. No lifetime is then
    // given.
    static constexpr double tolerated_imbalance = 0.05;
    virtual std::string why_out_of_balance(const Report& /*report*/) const { return {}; }

    // The energy that it will report, of its own and without its parts'. That is what warms the device.
    virtual double joules() const { return 0; }

    virtual void serialize(Archive& /*archive*/) {}
    // What outlasts a power cut. It is saved at the cut, with work under way, and loaded into a new stage
    // before the mount, which then tells that stage of each block and slot that it finds.
    virtual void serialize_lasting(Archive& /*archive*/) {}

    // Of this stage and all that it owns.
    void reset_all();
    void report_all(Report& report) const;
    void add_all_series(Series& series) const;
    void add_all_tables(ResultTables& tables) const;
    void serialize_all_lasting(Archive& archive);
    double all_joules() const;
    std::string first_imbalance(const Report& report) const;
    const uint64_t* find_count(const Counter& declared) const;
    template <typename Kind>
    Kind* find() {
        Kind* found = dynamic_cast<Kind*>(this);
        for (auto part = parts_.begin(); found == nullptr && part != parts_.end(); ++part)
            found = (*part)->find<Kind>();
        return found;
    }

    // For a policy that has given an answer which its interface forbids.
    [[noreturn, gnu::cold]] void breach(std::string_view what) const;

    std::string chosen_as;  // of a policy: its key and name

protected:
    // Keep the reference as a member, and add to it.
    uint64_t& counter(const Counter& declared);
    void gauge(const Gauge& declared, std::function<double()> read);

    void adopt(Stage& part) { parts_.push_back(&part); }

private:
    std::deque<std::pair<const Counter*, uint64_t>> counters_;
    std::vector<std::pair<const Gauge*, std::function<double()>>> gauges_;
    std::vector<Stage*> parts_;
};

// For `Archive`: the state of a policy that a saved device does not depend on. Loaded under another policy,
// that one starts afresh.
struct Swappable {
    Stage& policy;

    void serialize(Archive& archive) const {
        std::string saved_as = policy.chosen_as;
        if (archive.optional("chosen_as", saved_as) && saved_as == policy.chosen_as) archive("state", policy);
    }
};

}  // namespace kilnsim
