#include "sim/stage.h"

namespace kilnsim {

uint64_t& Stage::counter(const Counter& declared) { return counters_.emplace_back(&declared, 0).second; }

void Stage::gauge(const Gauge& declared, std::function<double()> read) {
    gauges_.emplace_back(&declared, std::move(read));
}

void Stage::reset_all() {
    for (auto& [declared, count] : counters_) count = 0;
    reset_statistics();
    for (Stage* part : parts_) part->reset_all();
}

void Stage::report_all(Report& into) const {
    for (const auto& [declared, count] : counters_) into[std::string(declared->spec.key)] = count;
    for (const auto& [declared, read] : gauges_) into[std::string(declared->spec.key)] = read();
    report(into);
    for (const Stage* part : parts_) part->report_all(into);
}

void Stage::add_all_series(Series& series) const {
    for (const auto& each : counters_) {
        if (const std::string_view name = each.first->spec.series; !name.empty())
            series.add(std::string(name), Series::Kind::Counter,
                       [&each] { return static_cast<double>(each.second); });
    }
    for (const auto& [declared, read] : gauges_) {
        if (!declared->spec.series.empty())
            series.add(std::string(declared->spec.series), Series::Kind::Level, read);
    }
    add_series(series);
    for (const Stage* part : parts_) part->add_all_series(series);
}

void Stage::add_all_tables(ResultTables& tables) const {
    add_tables(tables);
    for (const Stage* part : parts_) part->add_all_tables(tables);
}

void Stage::serialize_all_lasting(Archive& archive) {
    struct Part {
        Stage& stage;
        void serialize(Archive& within) const { stage.serialize_all_lasting(within); }
    };
    serialize_lasting(archive);
    for (size_t index = 0; index < parts_.size(); ++index) {
        const std::string name = concat("part ", index);
        archive(std::string_view(name), Part{*parts_[index]});
    }
}

double Stage::all_joules() const {
    double all = joules();
    for (const Stage* part : parts_) all += part->all_joules();
    return all;
}

std::string Stage::first_imbalance(const Report& report) const {
    std::string reason = why_out_of_balance(report);
    for (auto part = parts_.begin(); reason.empty() && part != parts_.end(); ++part)
        reason = (*part)->first_imbalance(report);
    return reason;
}

const uint64_t* Stage::find_count(const Counter& declared) const {
    for (const auto& [each, count] : counters_) {
        if (each == &declared) return &count;
    }
    for (const Stage* part : parts_) {
        if (const uint64_t* count = part->find_count(declared)) return count;
    }
    return nullptr;
}

void Stage::breach(std::string_view what) const {
    throw ModelError(concat(chosen_as.empty() ? "a policy" : chosen_as, " broke its contract: ", what));
}

}  // namespace kilnsim
