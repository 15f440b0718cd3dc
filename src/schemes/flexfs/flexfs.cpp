// FlexFS (Lee et al., 2009): any free block may be opened in SLC mode, and its data migrates to native blocks
// later. docs/flexfs.md says how we read the paper.

#include "ftl/cell_mode/cell_mode_policy.h"
#include "ftl/placement/plain.h"
#include "idle_forecast.h"
#include "sim/error.h"
#include "two_queues.h"
#include "wear_budget.h"

namespace kilnsim {
namespace {

enum class Variant : uint8_t { Baseline, BackgroundMigration, DynamicAllocation, LocalityAware };

constexpr Condition chosen{CellModePolicy::key, "flexfs"};
constexpr Condition minds_locality{"flexfs.variant", "la"};

const ChoiceParam<Variant> variant{
    {.key = "flexfs.variant",
     .fallback = "la",
     .help = "The variant of FlexFS. baseline migrates data out of SLC mode only when blocks run out. bm "
             "adds background migration in idle time, da adds dynamic allocation (the shares α and δ), and "
             "la adds locality.",
     .choices = "baseline,bm,da,la",
     .only_with = chosen}};
const SizeParam extent{
    {.key = "flexfs.extent",
     .fallback = "256KiB",
     .min = "512B",
     .help = "Where a request names no file, each range of addresses of this size counts as one file.",
     .only_with = minds_locality}};

ParamSpec queue(std::string_view key, std::string_view fallback, std::string_view help) {
    return {.key = key,
            .fallback = fallback,
            .min = "1",
            .max = "100_000_000",
            .help = help,
            .only_with = minds_locality,
            .shapes_state = true};
}
const CountParam cold_files{queue("flexfs.cold_files", "256",
                                  "The number of files in the cold queue of 2Q, which finds the hot files.")};
const CountParam hot_files{queue("flexfs.hot_files", "64",
                                 "The number of files in the hot queue of 2Q, which finds the hot files.")};

const Counter slc_units{{.key = "schemes.flexfs.slc_units",
                         .help = "Mapping units of new data written in SLC mode.",
                         .only_with = chosen}};
const Counter native_units{{.key = "schemes.flexfs.native_units",
                            .help = "Mapping units of new data written to native blocks.",
                            .only_with = chosen}};
const Counter hot_units{{.key = "schemes.flexfs.hot_units",
                         .help = "Mapping units of new data in files that 2Q took for hot.",
                         .only_with = chosen}};
const Gauge alpha{{.key = "schemes.flexfs.alpha",
                   .help = "α, the share of new data that idle time could migrate.",
                   .series = "alpha",
                   .only_with = chosen}};
const Gauge delta{{.key = "schemes.flexfs.delta",
                   .help = "δ, the share that the wear budget allows in SLC mode.",
                   .series = "delta",
                   .only_with = chosen}};

TwoQueues::Part part_of(const UnitWrite& write) {
    return {write.unit, write.begin, write.begin + write.bytes};
}

class FlexFs : public CellModePolicy {
public:
    explicit FlexFs(const Context& context)
        : flash_(context.flash),
          events_(context.events),
          variant_(context.config[variant]),
          by_extent_(divide_up(context.config[extent], flash_.geometry.unit_size)),
          forecast_(context),
          budget_(context),
          files_(context.config[cold_files], context.config[hot_files]) {
        gauge(alpha, [this] { return forecast_.alpha(); });
        gauge(delta, [this] { return budget_.index(); });
    }

    Plan plan() const override { return {.migrates_in_idle_time = variant_ != Variant::Baseline}; }

    // Each unit earns a share of a place in SLC mode. Hot ones may borrow a window's worth, so they come
    // first. Cold ones change mode a whole native program at a time.
    Choice choose(const UnitWrite& write, bool overwrites) override {
        if (variant_ < Variant::DynamicAllocation) return {CellMode::Slc};
        forecast_.prepare_for_write();
        budget_.reach(events_.now());
        const bool is_hot = variant_ == Variant::LocalityAware &&
                            files_.is_hot_after(file_of(write), part_of(write), overwrites);
        const double needed = is_hot        ? -share() * static_cast<double>(forecast_.window_units)
                              : was_in_slc_ ? 1
                                            : flash_.geometry.units_per_program;
        const bool is_earned = share() > 0 && credit_ + share() >= needed;
        return {share() == 1 || is_earned ? CellMode::Slc : CellMode::Native, is_hot};
    }

    void placed(const UnitWrite& write, Choice to) override {
        was_in_slc_ = to.mode == CellMode::Slc;
        ++(was_in_slc_ ? slc_ : native_);
        hot_ += to.is_hot ? 1 : 0;
        if (variant_ < Variant::DynamicAllocation) return;
        credit_ += share() - (was_in_slc_ ? 1 : 0);
        forecast_.count_write(to.is_hot && was_in_slc_);
        budget_.count_arrival(flash_.geometry.unit_size);
        if (variant_ == Variant::LocalityAware) files_.count(file_of(write), part_of(write), to.is_hot);
    }

    void opened(CellMode mode, uint32_t blocks) override { budget_.count_blocks(blocks, mode); }

    void report(Report& report) const override {
        const auto migrated = std::get<uint64_t>(report.at("migration.units_moved"));
        report["schemes.flexfs.actions"] = slc_ + migrated;
        report["schemes.flexfs.migrated_units"] = migrated;
    }

    void serialize(Archive& archive) override {
        archive("forecast", forecast_, "budget", budget_, "files", files_, "credit", credit_, "was_in_slc",
                was_in_slc_);
    }
    // Were the budget to start afresh, each power cut would open SLC mode to all data, whatever the wear.
    void serialize_lasting(Archive& archive) override { archive("budget", budget_); }

private:
    double share() const { return std::min(forecast_.alpha(), budget_.index()); }
    uint64_t file_of(const UnitWrite& write) const {
        return write.tags.file != 0 ? write.tags.file : (by_extent_.quotient(write.unit) + 1) + none;
    }

    const Flash& flash_;
    const Events& events_;
    Variant variant_;
    Divisor by_extent_;
    IdleForecast forecast_;
    WearBudget budget_;
    TwoQueues files_;
    double credit_ = 0;
    bool was_in_slc_ = true;
    uint64_t& slc_ = counter(slc_units);
    uint64_t& native_ = counter(native_units);
    uint64_t& hot_ = counter(hot_units);
};

const Register<Placement, SingleLog> with_one_log{"flexfs",
                                                  "As single-log, with ftl.cell_mode = \"flexfs\"."};
const Implies implied{{Placement::key, "flexfs"}, {CellModePolicy::key, "flexfs"}};
const Register<CellModePolicy, FlexFs> registered{
    "flexfs", "New data goes to blocks in SLC mode, as far as idle time and wear allow, and migrates later."};

}  // namespace
}  // namespace kilnsim
