// UFS WriteBooster, and the SLC caches of client SSDs, which work alike. See docs/writebooster.md.

#include "ftl/cell_mode/cell_mode_policy.h"
#include "ftl/cell_mode/overrun.h"
#include "ftl/logical_units.h"
#include "sim/conditions.h"

namespace kilnsim {
namespace {

constexpr Condition chosen{CellModePolicy::key, "writebooster"};
constexpr Condition with_booster_blocks{"writebooster.size", "0", true};

enum class BoosterFlush : uint8_t { Idle, Hibernation, Never };

const PortionParam booster_size{
    {.key = "writebooster.size",
     .fallback = "2%",
     .max = "1024TiB",
     .help = "The most host data that the WriteBooster buffer (a dynamic SLC cache) holds, as a size or a "
             "share of the capacity without the buffer. It is rounded up to whole blocks in each plane. 0B "
             "means no buffer.",
     .only_with = chosen,
     .shapes_state = true}};
const ChoiceParam<bool> reduces_user_space{
    {.key = "writebooster.user_space",
     .fallback = "preserve",
     .help = "Where the buffer's blocks come from. With preserve, it borrows capacity that holds no data, "
             "and so shrinks as the device fills. With reduce, the capacity is smaller for good.",
     .choices = "preserve,reduce",
     .only_with = with_booster_blocks,
     .shapes_state = true}};
const ChoiceParam<bool> booster_type{{.key = "writebooster.type",
                                      .fallback = "shared",
                                      .help = "Whether the buffer takes the writes of all logical units, or "
                                              "only those of writebooster.logical_unit.",
                                      .choices = "shared,dedicated",
                                      .only_with = with_booster_blocks}};
const CountParam boosted_unit{{.key = "writebooster.logical_unit",
                               .fallback = "0",
                               .max = "31",
                               .help = "The logical unit that the buffer is dedicated to, counted from 0.",
                               .only_with = {"writebooster.type", "dedicated"}}};
const ChoiceParam<BoosterFlush> booster_flush{
    {.key = "writebooster.flush",
     .fallback = "idle",
     .help = "When the buffer's data moves to native blocks: when idle.policy allows (idle), once the host "
             "has been idle for the first time of power.sleep_after (hibernation), or never. A UFS driver's "
             "flags replace this.",
     .choices = "idle,hibernation,never",
     .only_with = with_booster_blocks}};
const NumberParam busy_flush{
    {.key = "writebooster.busy_flush",
     .fallback = "0",
     .max = "100",
     .help =
         "The bytes that are flushed for each byte that the host writes, once writes have overrun the "
         "buffer. The buffer then takes no more data until idle time. With 0, the flush waits for idle time.",
     .only_with = {"writebooster.flush", "idle"},
     .also_with = with_idle_work}};
const SwitchParam booster_enabled{
    {.key = "writebooster.enabled",
     .fallback = "true",
     .help = "Whether writes go to the buffer. A buffer that is switched off keeps its blocks.",
     .only_with = with_booster_blocks}};
const CountParam booster_endurance{
    {.key = "writebooster.endurance",
     .fallback = "30_000",
     .min = "1",
     .max = "1_000_000_000",
     .help =
         "The P/E cycles that a buffer of the full size survives. After them it is switched off for good.",
     .only_with = with_booster_blocks}};
const NumberParam booster_wear{{.key = "writebooster.initial_wear",
                                .fallback = "0",
                                .max = "1",
                                .help = "The share of writebooster.endurance that is spent before the run.",
                                .only_with = with_booster_blocks,
                                .shapes_state = true}};

const CapacityClaim booster_claim{booster_size, {"writebooster.user_space", "reduce"}};

const Counter boosted_bytes{{.key = "schemes.writebooster.buffered_bytes",
                             .help = "Data that went to the buffer, in whole mapping units.",
                             .only_with = chosen}};

struct UnitRange {
    Unit first, end;
};

UnitRange units_served(const CellModePolicy::Context& context) {
    if (!context.config[booster_type]) return {0, context.layout.units()};
    const Geometry& geometry = context.flash.geometry;
    const LogicalUnits units(context.config, context.layout, geometry);
    const uint32_t number = context.config[boosted_unit];
    if (number >= units.size()) {
        refuse("writebooster.logical_unit is ", number, ", and host.logical_units has only ", units.size(),
               ", counted from 0");
    }
    return {geometry.unit_of(units[number].offset), divide_up(units[number].end(), geometry.unit_size)};
}

Time hibernates_after(const Config& config) {
    const Settings settings = config.resolved();
    const std::vector<std::string_view> sleeps = split(settings.at("power.sleep_after"), ',');
    if (sleeps.empty()) {
        refuse(
            "writebooster.flush is \"hibernation\", and the device never sleeps: set power.sleep_after, or "
            "flush in idle time");
    }
    return parse_quantity(sleeps[0], Dimension::Duration).whole();
}

CellModePolicy::Plan booster_plan(const CellModePolicy::Context& context) {
    const Config& config = context.config;
    const uint64_t bytes = config[booster_size].of(context.layout.unclaimed_bytes());
    if (bytes == 0) return {.uses_slc_mode = false};
    const BoosterFlush flush = config[booster_flush];
    return {.fixed_slc_bytes = bytes,
            .migrates_in_idle_time = flush == BoosterFlush::Idle,
            .chooses_alike = !config[booster_type],
            .upkeep = CellModePolicy::Upkeep{
                .borrows_capacity = !config[reduces_user_space],
                .migrates_after = flush == BoosterFlush::Hibernation ? hibernates_after(config) : never}};
}

class WriteBooster : public CellModePolicy {
public:
    explicit WriteBooster(const Context& context)
        : plan_(booster_plan(context)),
          served_(units_served(context)),
          logical_unit_(context.config[booster_type] ? context.config[boosted_unit] : none),
          unit_size_(context.flash.geometry.unit_size),
          is_enabled_(context.config[booster_enabled]),
          preserves_capacity_(!context.config[reduces_user_space]),
          life_(uint64_t{context.layout.rows_for_slc(plan_.fixed_slc_bytes)} * context.flash.geometry.planes *
                context.config[booster_endurance]),
          spent_before_(nearest(context.config[booster_wear] * static_cast<double>(life_))),
          overrun_(context.config[busy_flush], context.flash, context.idle) {}

    Plan plan() const override { return plan_; }
    Choice choose(const UnitWrite& write, bool /*overwrites*/) override {
        return {serves(write) && is_on() && !overrun_.has_begun() ? CellMode::Slc : CellMode::Native};
    }
    void placed(const UnitWrite& write, Choice choice) override {
        serves(write) ? placed_run(choice.mode, 1) : void(passed_by_ += unit_size_);
    }
    void placed_run(CellMode mode, uint64_t units) override {
        (mode == CellMode::Slc ? buffered_ : passed_by_) += units * unit_size_;
        if (mode == CellMode::Native) overrun_.note_bypass(units);
    }
    void emptying_slc(uint32_t blocks) override {
        erases_ += blocks;
        overrun_.note_flush(blocks);
    }
    bool is_flush_due() const override { return overrun_.is_flush_due(); }

    uint64_t most_units(uint64_t unwritten_units) const override {
        return is_worn_out() ? 0 : preserves_capacity_ ? unwritten_units : nowhere;
    }
    void describe(SlcBuffer::Status& status) const override {
        status.logical_unit = logical_unit_;
        status.preserves_capacity = preserves_capacity_;
        status.life_used = life_used();
        status.takes_writes = status.takes_writes && is_on();
    }

    void reset_statistics() override { passed_by_ = 0; }
    void report(Report& report) const override {
        const auto of_buffer = [&](const char* figure) {
            return plan_.uses_slc_mode ? report.at(figure) : Figure{uint64_t{0}};
        };
        report["schemes.writebooster.actions"] = buffered_ / unit_size_;
        report["schemes.writebooster.size_bytes"] = of_buffer("ftl.slc_buffer_bytes");
        report["schemes.writebooster.held_bytes"] = of_buffer("ftl.slc_buffer_held_bytes");
        report["schemes.writebooster.write_share"] =
            plan_.uses_slc_mode ? ratio(buffered_, buffered_ + passed_by_) : 0;
        report["schemes.writebooster.flushed_bytes"] =
            std::get<uint64_t>(report.at("migration.units_moved")) * unit_size_;
        report["schemes.writebooster.life_used"] = life_used();
    }
    void serialize(Archive& archive) override {
        serialize_lasting(archive);
        archive.optional("overrun", overrun_);
    }
    void serialize_lasting(Archive& archive) override { archive("erases", erases_); }

private:
    bool serves(const UnitWrite& write) const {
        return write.unit >= served_.first && write.unit < served_.end;
    }
    bool is_worn_out() const { return spent_before_ + erases_ >= life_; }
    bool is_on() const { return is_enabled_ && !is_worn_out(); }
    double life_used() const { return life_ == 0 ? 0 : std::min(1.0, ratio(spent_before_ + erases_, life_)); }

    Plan plan_;
    UnitRange served_;
    uint32_t logical_unit_, unit_size_;
    bool is_enabled_, preserves_capacity_;
    uint64_t life_, spent_before_, erases_ = 0;  // erases of blocks
    Overrun overrun_;
    uint64_t& buffered_ = counter(boosted_bytes);
    uint64_t passed_by_ = 0;
};

const Register<CellModePolicy, WriteBooster> registered{
    "writebooster",
    "WriteBooster: new data goes to an SLC cache that shrinks as the device fills, and has a lifetime of its "
    "own."};

}  // namespace
}  // namespace kilnsim
