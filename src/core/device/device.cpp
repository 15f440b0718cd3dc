#include "device/device.h"

#include "nand/recorder.h"
#include "sim/error.h"
#include "tier/nvm/nvm_tier.h"
#include "tier/ram_region.h"

namespace kilnsim {
namespace {

const PolicyParam<Mapping> mapping_kind{
    {.fallback = "page",
     .help = "The flash translation layer (FTL), which maps LBAs to flash: its address mapping scheme.",
     .shapes_state = true}};
const SizeParam memory_limit{
    {.key = "sim.memory_limit",
     .fallback = "0B",
     .help = "A device whose tables could outgrow this is refused. 0B: this computer's memory."}};

// Checked before anything large is allocated.
Geometry affordable_geometry(const Config& config) {
    const Geometry geometry(config);
    const double needed = Device::table_bytes(geometry);
    const auto limit =
        static_cast<double>(config[memory_limit] > 0 ? config[memory_limit] : machine_memory());
    if (needed > limit) {
        refuse("the device is too large for memory: fully written, its tables take ", size_text(needed),
               ", and there is ", size_text(limit),
               ". Lower nand.blocks_per_plane or raise ftl.mapping_unit; or, if the run writes only a part "
               "of it, "
               "raise sim.memory_limit");
    }
    return geometry;
}

std::vector<std::unique_ptr<DurableTier>> make_tiers(const Mapping::Context& context, Mapping& mapping) {
    std::vector<std::unique_ptr<DurableTier>> tiers;
    if (auto ram = make_ram_region(context, mapping)) tiers.push_back(std::move(ram));
    UnitStore& below = tiers.empty() ? static_cast<UnitStore&>(mapping) : *tiers.back();
    if (auto nvm = make_nvm_tier(context, mapping, below)) tiers.push_back(std::move(nvm));
    return tiers;
}

}  // namespace

double Device::table_bytes(const Geometry& geometry) {
    constexpr double block_state = 128;
    const auto entry = static_cast<double>(SparseTable::entry_bytes(geometry.units + 2));
    return static_cast<double>(geometry.units) * (2 * entry + 0.125) + geometry.blocks * block_state;
}

Device::Device(Config config, Options options, Device* before_cut)
    : config_(std::move(config)),
      options_(options),
      geometry_(affordable_geometry(config_)),
      layout_(config_, geometry_),
      flash_(config_, geometry_, events_, options.seed,
             before_cut == nullptr ? nullptr : &before_cut->flash_),
      idle_(config_, events_, options.seed),
      mapping_(mapping_kind.make(config_, {config_, layout_, flash_, events_, idle_, options.seed})),
      tiers_(make_tiers({config_, layout_, flash_, events_, idle_, options.seed}, *mapping_)),
      cache_(config_, layout_, store(), flash_, events_, options.seed),
      power_(config_),
      units_(cache_, *mapping_, layout_, geometry_),
      controller_(config_, units_, flash_, events_, power_, options.seed),
      read_ahead_(ReadAhead::make(config_, layout_, geometry_, cache_)),
      lost_(LostData::make(config_, layout_, flash_, *mapping_, cache_)),
      thermal_(Thermal::make(config_, flash_, events_, [this] { return all_joules(); })),
      power_cap_(PowerCap::make(config_, power_, flash_, events_, [this] { return joules_of_work(); })),
      breakdown_(config_.catalogue(), flash_.causes_at_work()),
      preconditioned_units_(layout_.partitions().size()) {
    flash_.set_timed(options.timed);
    flash_.on_write_finished.connect<&Device::resume>(this);
    controller_.on_completion = Callback<const Completion&>::to<&Device::complete>(this);
    if (units_.zone_store != nullptr) {
        zones_ = std::make_unique<ZoneCommands>(config_, layout_.zones(), geometry_, *units_.zone_store,
                                                events_, options.timed);
        zones_->on_issue = Callback<const Request&>::to<&Device::issue>(this);
        zones_->on_completion = Callback<const Completion&>::to<&Device::zones_served>(this);
        controller_.on_completion = Callback<const Completion&>::to<&ZoneCommands::served>(zones_.get());
    }
    if (log_plan_) add_host_layer();
    // A placement's figures draw on those of the RAM above it.
    adopt(flash_);
    adopt(idle_);
    for (const auto& tier : tiers_) adopt(*tier);
    adopt(*mapping_);
    adopt(cache_);
    adopt(controller_);
    if (zones_) adopt(*zones_);
    if (read_ahead_) adopt(*read_ahead_);
    if (lost_) adopt(*lost_);
    if (thermal_) adopt(*thermal_);
    if (by_logical_unit_) adopt(*by_logical_unit_);
    if (layer_) adopt(*layer_);
    if (power_cap_) adopt(*power_cap_);  // last, to read its meter once the others' counts are reset
    units_.read_ahead = read_ahead_.get();
    units_.lost = lost_.get();
    add_all_series(series_);
    open_window();
}

void Device::start_checking() {
    if (ledger_ != nullptr || !flows_.empty() || outstanding() > 0)
        refuse("checking must start before the first request");
    is_new_ = false;
    Bitmap written(layout_.units());
    for (size_t index = 0; index < preconditioned_units_.size(); ++index) {
        const Unit first = layout_.partitions()[index].first;
        written.assign(first, first + preconditioned_units_[index], true);
    }
    // A loaded device has only its own word for what was written.
    for (Unit unit = 0; preconditioned_units_.empty() && unit < layout_.units(); ++unit) {
        if (store().is_written(unit)) written.set(unit);
    }
    flash_.array.start_checking([this](Address address) { return mapping_->owner_of(address); });
    mapping_->start_checking();
    for (const auto& tier : tiers_) tier->start_checking();
    if (layer_) layer_->start_checking();
    use_ledger(std::make_unique<Ledger>(layout_.units(), geometry_.unit_size, std::move(written),
                                        flash_.array.keeps_labels()));
}

void Device::use_ledger(std::unique_ptr<Ledger> ledger) {
    ledger_ = std::move(ledger);
    flash_.start_checking();
    units_.ledger = ledger_.get();
}

void Device::check_zone_fields(const Request& request) const {
    if (!zones_) refuse("a request is for a zone, and this device has none: add --with zns");
    if (layer_)
        refuse("a request is for a zone, and the host layer hides them: set zns.host_layer = \"none\"");
    const Operation wanted = request.zone_action == ZoneAction::Append ? Operation::Write : Operation::Zone;
    if (request.operation != wanted || request.zone_action == ZoneAction::None)
        refuse("a request's operation and its zone action do not go together");
}

void Device::submit(const Request& request) {
    if (request.zone_action != ZoneAction::None || request.operation == Operation::Zone) [[unlikely]] {
        check_zone_fields(request);
    }
    const uint64_t longest = request.operation >= Operation::Flush     ? 0
                             : request.operation == Operation::Discard ? nowhere
                                                                       : max_request_bytes;
    if (request.size > longest)
        refuse("a request of ", request.size, " bytes is too long: the limit is ", longest);
    if (request.offset > capacity() || request.size > capacity() - request.offset) {
        refuse("a request of ", request.size, " bytes at ", request.offset, " ends beyond the device's ",
               capacity());
    }
    if (by_logical_unit_) logical_units_.check_within_one(request.offset, request.size);
    note_arrival(request);
    if (!zones_) return issue(request);
    layer_ ? layer_->submit(request) : zones_->submit(request);
}

void Device::note_arrival(const Request& request) {
    if (request.flow >= max_flows || request.tags.app >= max_apps) refuse("too many flows or apps");
    if (!has_power_) refuse("this device has lost its power: use the one that was mounted");
    if (request.arrival > now()) refuse("a request cannot be submitted before it arrives");
    is_new_ = false;
    if (is_newly_aged()) history_ = History::Aged;
    referee_.request_came(now(), request.arrival);
    flash_.scheduler.load().requests.start_one(now());
    if (thermal_) thermal_->note_work();
    idle_.close();
}

void Device::carry_out_at_once(const Request& request) {
    power_.serve_at_once(now());
    at_once_.request = request;
    at_once_.request.tags.flow = request.flow;
    at_once_.taken = at_once_.timeline.mark = now();
    at_once_.timeline.parts[static_cast<size_t>(Part::Queue)] = now() - request.arrival;
    flash_.begin_batch();
    at_once_.failed = !units_.carry_out_at_once(at_once_.request);
    controller_.on_completion(at_once_);
}

void Device::complete(const Completion& completion) {
    const Request& request = completion.request;
    referee_.request_ended(now());
    flash_.scheduler.load().requests.end_one(now());
    if (request.flow >= flows_.size()) flows_.resize(request.flow + 1);
    flows_[request.flow].add(completion, options_.timed);
    if (by_logical_unit_) by_logical_unit_->add(completion);
    if (!completion.failed) {
        totals_.add(completion);
        if (options_.timed) slowest_.add(completion);
        if (request.tags.app != 0 && !request.is_ramp) {
            if (request.tags.app >= apps_.size()) apps_.resize(request.tags.app + 1);
            apps_[request.tags.app].add(completion, options_.timed);
        }
    }
    const Timeline& timeline = completion.timeline;
    idle_.request_completed({timeline[Part::IdleWork], timeline[Part::Cleaning]});
    if (on_completion) on_completion(completion);
    if (commands_outstanding() == 0) idle_.host_went_idle();
}

void Device::resume() {
    mapping_->resume();
    for (const auto& tier : tiers_) tier->resume();
    cache_.resume();
    controller_.resume();
}

void Device::step_before(Time limit, uint32_t most, const bool& stop) {
    do {
        if (events_.next_time() > now() && flash_.scheduler.needs_dispatch()) flash_.dispatch();
        if (const Time next = events_.next_time(); next > now()) {
            if (next >= limit) return;
            note_activity();
            series_.reach(next);
        }
        events_.fire_next();
    } while (!stop && --most > 0);
}

void Device::advance_to(Time time) {
    if (time > end_of_time) refuse("simulated time would pass 146 years: shorten the workload");
    while (next_event_time() <= time) step_before(time + 1, none, false);
    if (time <= now()) return;
    note_activity();
    series_.reach(time);
    events_.move_to(time);
}

void Device::run_while(const std::function<bool()>& condition) {
    while (condition()) {
        ensure(next_event_time() != never, "the device stopped with work outstanding");
        step();
    }
}

bool Device::has_operations_beyond(uint64_t count) {
    if (!flash_.scheduler.is_busy()) mapping_->close_all_programs();
    return flash_.ops.size() > count;
}

void Device::drain() {
    run_while([this] { return outstanding() > 0; });
    settle();
    idle_.close();
    run_while([&] { return !cache_.try_flush() && !is_worn_out(); });
    run_while([this] { return has_operations_beyond(0); });
    note_activity();
}

// Quicker than going through all the stages, for each flash command.
double Device::joules_of_work() const {
    double joules = flash_.joules() + cache_.joules() + link_joules();
    for (const auto& tier : tiers_) joules += tier->all_joules();
    return joules;
}

void Device::add_series(Series& series) const {
    const auto count = [&series](const char* name, const auto& value) {
        series.add(name, Series::Kind::Counter, [&value] { return static_cast<double>(value); });
    };
    count("reads", totals_.count[0]);
    count("writes", totals_.count[1]);
    count("bytes_read", totals_.bytes[0]);
    count("bytes_written", totals_.bytes[1]);
    count("read_time_ns", totals_.latency[0]);
    count("write_time_ns", totals_.latency[1]);
    count("erases", flash_.counters.erases);
    series.add("bytes_programmed", Series::Kind::Counter,
               [this] { return static_cast<double>(FlashCounters::sum(flash_.counters.bytes_programmed)); });
    series.add("dirty_bytes", Series::Kind::Level,
               [this] { return static_cast<double>(dirty_units() * geometry_.unit_size); });
}

std::unique_ptr<Recorder> Device::new_recorder(size_t most_events) {
    ensure(flash_.ops.size() == 0, "a timeline was begun with operations under way");
    return std::make_unique<Recorder>(flash_.ops, events_, geometry_.dies, most_events);
}

RequestStats Device::all_flows() const {
    RequestStats all;
    for (const RequestStats& flow : flows_) all += flow;
    return all;
}

Report Device::app_report(uint32_t app) const {
    Report report = apps_[app].report(options_.timed);
    for (const auto& tier : tiers_) tier->report_app(app, report);
    return report;
}

Report Device::flow_report(size_t flow) const {
    return (flow < flows_.size() ? flows_[flow] : RequestStats()).report(options_.timed, breakdown_);
}

ResultTables Device::tables() const {
    ResultTables tables;
    add_all_tables(tables);
    return tables;
}

Report Device::report() const {
    const RequestStats all = all_flows();
    const uint64_t bytes_written = all[Operation::Write].bytes;
    const Time span = now() - started();
    const Time served = std::max(started(), all.last_completion()) - started();

    Report report = all.report(options_.timed, breakdown_);
    const FlashCounters counted = flash_.counters.without(window_.left_out);
    flash_.report_window(report, counted, bytes_written, span);
    if (ledger_ != nullptr) ledger_->report(report);
    report_all(report);
    if (layer_)
        layer_->space().report_causes(report, bytes_written,
                                      FlashCounters::sum(window_.left_out.bytes_programmed) > 0);
    power_.report(report, now());
    report["energy.link_j"] = controller_.link_energy(link_bytes());
    report_window(report);
    report_lifetime(report, counted, bytes_written);

    double energy = 0;
    for (const auto& [key, figure] : report)
        energy += key.starts_with("energy.") ? std::get<double>(figure) : 0;
    report["energy.total_j"] = energy;
    report["simulated_s"] = seconds(served);
    report["drain_s"] = seconds(span - served);
    report["capacity_bytes"] = capacity();
    referee_.judge(report, {span, options_.timed, power_.range(), window_.left_out});
    return report;
}

}  // namespace kilnsim
