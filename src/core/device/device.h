#pragma once

#include "device/logical_unit_stats.h"
#include "device/request_stats.h"
#include "device/slowest_requests.h"
#include "host/controller.h"
#include "host/log_layer/log_layer.h"
#include "host/power_cap.h"
#include "host/zones/zone_commands.h"
#include "observers/referee.h"
#include "thermal/thermal.h"
#include "tier/durable_tier.h"

namespace kilnsim {

// A whole SSD. It does not own the clock: its driver submits requests and lets time pass.
class Device : private Stage {
public:
    static constexpr uint32_t max_flows = 65536, max_apps = 1 << 20;
    static constexpr Time end_of_time = Time{1} << 62;  // 146 years

    struct Options {
        uint64_t seed = 1;
        bool timed = true;  // untimed, a request completes inside `submit`
        const Catalogue* catalogue = &Catalogue::built_in();
    };

    // Called as each request completes. In a timed device it may submit more.
    Callback<const Completion&> on_completion;

    Device(Settings settings, Options options)
        : Device(Config(std::move(settings), Scope::Device, *options.catalogue), options, nullptr) {}

    static double table_bytes(const Geometry& geometry);  // once every unit has been written

    // On a new device: one of these, or neither, and then `start_checking` if reads are to be checked.
    void precondition(const Start& start, const Progress& progress);
    void load(Archive& archive);
    // Gives or takes only what `precondition` made. The caller answers for both devices ageing alike.
    void exchange_ageing(Archive& archive);
    void start_checking();
    // Aged, and not used since. What idle time would have done to it is left open until the workload is
    // known.
    bool is_newly_aged() const { return history_ == History::NewlyAged; }
    bool is_newly_steady() const { return is_newly_aged() && !is_used_phone_; }
    std::vector<ByteRange> filled_ranges() const;  // of a newly aged device
    bool was_aged_under_skew() const { return was_aged_under_skew_; }
    // The requests that `work` submits are part of its ageing: they complete at once, and wear nothing.
    void age_further(const std::function<void()>& work);
    void rest();  // before checking starts; nothing unless it is newly aged, and under an idle policy
    double seconds_to_win_a_unit() const;  // by garbage collection, the host layer's if there is one
    // Before a run, and before checking starts: these zones are reset, and then hold so many bytes.
    void place_write_pointers(const std::map<ZoneId, uint64_t>& written);
    uint64_t bytes_absorbed()
        const;  // by caches, buffers and free space, before writes meet the flash's pace

    // Changes nothing but the speed: the request will be submitted soon.
    void expect(const Request& request) const {
        if (layer_) return layer_->expect(request);
        const Unit unit = geometry_.unit_of(request.offset);
        if (unit >= layout_.units()) return;
        cache_.prefetch(unit);
        for (const auto& tier : tiers_) tier->prefetch(unit);
        mapping_->prefetch_entry(unit);
    }
    [[gnu::flatten, gnu::noinline]] void submit(const Request& request);
    // One request that takes several commands on a zoned device, such as a write across a zone's end. It
    // completes with the last of them. `issue_parts` must issue at least one.
    using IssuePart = std::function<void(Request)>;
    void submit_in_parts(const Request& whole, const std::function<void(const IssuePart&)>& issue_parts);
    Time now() const { return events_.now(); }
    Time next_event_time() const {
        return flash_.scheduler.needs_dispatch() ? events_.now() : events_.next_time();
    }
    [[gnu::noinline]] void advance_to(Time time);
    // Does the next thing that is due. There must be one.
    void step() {
        if (flash_.scheduler.needs_dispatch() && events_.next_time() > events_.now()) {
            flash_.dispatch();
            return;
        }
        if (events_.next_time() > events_.now()) note_activity();
        series_.reach(events_.next_time());
        events_.fire_next();
    }

    // The same for what is due before `limit`, up to so many events or until `stop` is set. There must be
    // one.
    [[gnu::noinline]] void step_before(Time limit, uint32_t most, const bool& stop);

    // Completes every request, flushes the cache, and lets the flash come to rest.
    void drain();
    void settle();                // lets the host layer's own commands end
    void save(Archive& archive);  // drains first
    Settings state_shape() const;
    void check_shape(const Settings& saved) const;  // refuses a saved device that would not fit
    // Ends this device's life at this instant. The one that is returned has only what outlasts that: the
    // cells, and memory with a battery. It is mounted and at rest, and `report` says what it cost.
    std::unique_ptr<Device> cut_power(Report& report, const std::function<void()>& heartbeat = {});
    void check_can_lose_power() const;
    void audit() const {
        mapping_->audit();
        if (layer_) layer_->audit();
    }

    uint64_t outstanding() const { return layer_ ? layer_->outstanding() : commands_outstanding(); }
    uint64_t dirty_units() const {
        return cache_.dirty_units() + (zones_ ? zones_->store().stranded_units() : 0) +
               (layer_ ? layer_->stranded_blocks() : 0);
    }
    bool is_worn_out() const { return mapping_->is_worn_out(); }
    bool is_timed() const { return options_.timed; }
    uint64_t seed() const { return options_.seed; }
    uint64_t capacity() const { return capacity_; }
    const Config& config() const { return config_; }
    const Geometry& geometry() const { return geometry_; }
    const Layout& layout() const { return layout_; }
    const LogicalUnits& logical_units() const { return logical_units_; }
    // Null without zones, and where the host layer hides them.
    const ZoneTable* zones() const { return zones_ && !layer_ ? &zones_->table() : nullptr; }
    bool needs_data_kinds() const { return std::ranges::any_of(tiers_, &DurableTier::needs_data_kinds); }
    using Stage::find_count;
    uint64_t programs() const { return flash_.counters.programs; }
    const Flash& flash() const { return flash_; }
    const Array& array() const { return flash_.array; }
    const Thermal* thermal() const { return thermal_.get(); }  // null where it has no temperature

    // For a controller through which a driver steers the device. What it sets is not saved with the device.
    Link& link() { return controller_.link(); }
    PowerStates& power() { return power_; }
    PowerCap* power_cap() { return power_cap_.get(); }  // null where it has none
    IdleManager& idle() { return idle_; }
    Mapping& mapping() { return *mapping_; }

    // A run's figures cover the span between these two. Closing pays for what the run has left owing.
    void open_window();
    void close_window(const std::function<void()>& heartbeat = {});
    Report report() const;  // throws a ModelError if a figure is impossible
    Report app_report(uint32_t app) const;
    Report flow_report(size_t flow) const;
    ResultTables tables() const;
    const Breakdown& breakdown() const { return breakdown_; }
    RequestStats all_flows() const;
    const std::vector<RequestStats>& flows() const { return flows_; }
    const std::vector<AppStats>& apps() const { return apps_; }
    std::vector<Series::Column> series() const { return series_.table(now()); }
    const SlowestRequests& slowest() const { return slowest_; }
    Time started() const { return window_.started; }  // when the figures did
    size_t queues() const { return controller_.queues(); }
    std::unique_ptr<Recorder> new_recorder(size_t most_events);  // the device must be at rest

private:
    using Stage::report;

    enum class History : uint8_t { New, NewlyAged, Aged };

    // As it was opened, and what closing it took.
    struct Window {
        Time started = 0;
        uint64_t dirty_units = 0, operations = 0, units_in_tiers = 0;
        DieUse die_use{};
        Time closing_time = 0;
        uint64_t closing_bytes = 0;
        FlashCounters left_out{};
    };

    Device(Config config, Options options, Device* before_cut);
    void mount(Device& before_cut, Report& report, const std::function<void()>& heartbeat);
    UnitStore& store() { return tiers_.empty() ? static_cast<UnitStore&>(*mapping_) : *tiers_.back(); }
    void use_ledger(std::unique_ptr<Ledger> ledger);
    void check_zone_fields(const Request& request) const;
    uint64_t commands_outstanding() const {
        return controller_.outstanding() + (zones_ ? zones_->outstanding() : 0);
    }
    uint64_t link_bytes() const {
        return layer_ ? layer_->bytes_read() + layer_->bytes_written() : totals_.bytes[0] + totals_.bytes[1];
    }
    void add_host_layer();
    void take_from_layer(const Request& command);
    uint64_t precondition_layer(double fill, std::optional<HotRuns> aged);
    void mount_layer(Device& before_cut, Report& report, const std::function<void()>& heartbeat);
    void serve_layer_while(const std::function<bool()>& condition, const std::function<void()>& heartbeat);
    // The free space that the host's writes use.
    SpaceAccount& hosts_space() const { return layer_ ? layer_->space() : mapping_->space(); }
    void note_arrival(const Request& request);
    [[gnu::noinline]] void zones_served(const Completion& completion);
    void end_part(uint32_t split, const Completion& part);
    void issue(const Request& request) {
        options_.timed ? controller_.submit(request) : carry_out_at_once(request);
    }
    [[gnu::noinline]] void carry_out_at_once(const Request& request);
    [[gnu::flatten]] void complete(const Completion& completion);
    void resume();
    void note_activity() {
        power_.set_busy(now(), controller_.has_commands_inside() || flash_.scheduler.is_busy());
    }
    double link_joules() const { return controller_.link_energy(link_bytes()); }
    double joules() const override { return power_.joules(now()) + link_joules(); }
    double joules_of_work() const;
    void add_series(Series& series) const override;
    HotRuns hot_runs(const Start& start) const;
    void exchange_history(Archive& archive);
    void exchange_lasting_stages(Archive& archive);
    void exchange_state(Archive& archive);
    void set_timed(bool timed);
    void out_of_time(const std::function<void()>& work);
    void run_while(const std::function<bool()>& condition);
    bool has_operations_beyond(uint64_t count);
    void leave_out(const FlashCounters& work);
    uint64_t units_in_tiers() const;
    double unpaid_bytes() const;
    void report_window(Report& report) const;
    std::string why_no_lifetime(const Report& report, uint64_t host_bytes) const;
    void report_lifetime(Report& report, const FlashCounters& counted, uint64_t host_bytes) const;

    Config config_;
    Options options_;
    Geometry geometry_;
    Layout layout_;
    std::unique_ptr<LogPlan> log_plan_ = LogPlan::make(config_, layout_, geometry_);
    uint64_t capacity_ = log_plan_ ? log_plan_->bytes() : layout_.units() * geometry_.unit_size;
    LogicalUnits logical_units_ = log_plan_ ? LogicalUnits(config_, layout_, geometry_).as_one(capacity_)
                                            : LogicalUnits(config_, layout_, geometry_);
    Events events_;
    Flash flash_;
    IdleManager idle_;
    std::unique_ptr<Mapping> mapping_;
    std::vector<std::unique_ptr<DurableTier>> tiers_;  // from the mapping up
    Cache cache_;
    PowerStates power_;
    UnitPath units_;
    Controller controller_;
    std::unique_ptr<ZoneCommands> zones_;
    std::unique_ptr<LogLayer> layer_;
    Pool<SplitRequest> splits_;
    std::unique_ptr<ReadAhead> read_ahead_;
    std::unique_ptr<LostData> lost_;
    std::unique_ptr<Thermal> thermal_;
    std::unique_ptr<PowerCap> power_cap_;
    Breakdown breakdown_;
    std::unique_ptr<LogicalUnitStats> by_logical_unit_ =
        LogicalUnitStats::make(logical_units_, breakdown_, options_.timed);
    Completion at_once_;
    std::unique_ptr<Ledger> ledger_;

    bool is_new_ = true, has_power_ = true, is_used_phone_ = false, was_aged_with_idle_work_ = false;
    bool was_aged_under_skew_ = false;
    std::vector<uint64_t> preconditioned_units_;
    History history_ = History::New;
    Window window_;
    Referee referee_{flash_};
    std::vector<RequestStats> flows_;
    std::vector<AppStats> apps_;
    RequestTotals totals_;
    SlowestRequests slowest_;
    Series series_;
};

}  // namespace kilnsim
