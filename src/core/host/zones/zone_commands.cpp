#include "host/zones/zone_commands.h"

#include "sim/conditions.h"
#include "sim/error.h"

namespace kilnsim {
namespace {

ParamSpec zone_time(std::string_view key, std::string_view fallback, std::string_view help) {
    return {.key = key, .fallback = fallback, .max = "100s", .help = help, .only_with = with_zones};
}

// The defaults are fitted to the one drive that docs/zones.md has measurements of.
const TimeParam zone_reset_time{zone_time(
    "zns.reset_time", "1.6ms",
    "The firmware's time to reset a zone, whatever it holds. The firmware resets one zone at a time.")};
const BandwidthParam zone_reset_rate{
    {.key = "zns.reset_rate",
     .fallback = "82GB/s",
     .min = "1kB/s",
     .help = "The rate at which a reset unmaps the zone's data, in addition to zns.reset_time.",
     .only_with = with_zones}};
const TimeParam zone_reset_open_time{zone_time(
    "zns.reset_open_time", "3ms", "The further time to reset a zone whose blocks are partly programmed.")};
const TimeParam zone_append_time{zone_time(
    "zns.append_time", "3us",
    "A zone append completes this much later than a write would, for each append under way in its zone.")};

}  // namespace

ZoneCommands::ZoneCommands(const Config& config, const ZoneLayout& zones, const Geometry& geometry,
                           ZoneStore& store, Events& events, bool is_timed)
    : table_(config, zones),
      geometry_(geometry),
      store_(store),
      events_(events),
      is_timed_(is_timed),
      reset_time_(config[zone_reset_time]),
      reset_open_time_(config[zone_reset_open_time]),
      append_time_(config[zone_append_time]),
      reset_byte_time_(1e9 / config[zone_reset_rate]),
      delays_(events, Handler::to<&ZoneCommands::deliver>(this)) {}

void ZoneCommands::find_zones() {
    for (ZoneId id = table_.layout.conventional_zones; id < table_.layout.zones; ++id) {
        const auto [units, is_finished] = store_.found_in(id);
        if (!table_.restore(id, units * geometry_.unit_size, is_finished)) store_.finish(id, units);
    }
}

void ZoneCommands::place_pointer(ZoneId id, uint64_t written) {
    table_.act(ZoneAction::Reset, id);
    if (!table_.restore(id, written, false)) store_.finish(id, divide_up(written, geometry_.unit_size));
}

ZoneError ZoneCommands::admit_write(Request& request, ZoneId id) {
    if (request.zone_action != ZoneAction::Append) return table_.write(request.offset, request.size);
    if (request.offset != table_.layout.start(id)) return ZoneError::InvalidField;
    if (table_[id].state == ZoneState::Full) return ZoneError::Full;
    const uint64_t place = request.offset + table_[id].written;
    const ZoneError error = table_.write(place, request.size);
    if (error == ZoneError::None) request.offset = place;
    return error;
}

ZoneError ZoneCommands::admit(Request& request) {
    const ZoneLayout& layout = table_.layout;
    if (request.operation == Operation::Read || request.operation == Operation::Flush ||
        request.zone_action == ZoneAction::List)
        return ZoneError::None;
    const ZoneId id = layout.zone_at(request.offset);
    if (id < layout.conventional_zones || id == layout.zones) {
        if (request.zone_action != ZoneAction::None) return ZoneError::InvalidField;
        const bool runs_on =
            id < layout.zones && request.offset + request.size > layout.start(layout.conventional_zones);
        return runs_on ? ZoneError::Boundary : ZoneError::None;
    }
    if (request.operation == Operation::Write) return admit_write(request, id);
    if (request.operation == Operation::Discard || request.offset != layout.start(id))
        return ZoneError::InvalidField;
    request.size = table_[id].written;
    request.finds_zone_full = table_[id].state == ZoneState::Full;
    return table_.act(request.zone_action, id);
}

bool ZoneCommands::is_ordered(const Request& request) const {
    return is_timed_ && request.zone_error == ZoneError::None && request.zone_action != ZoneAction::List &&
           (request.operation == Operation::Write || request.operation == Operation::Zone) &&
           table_.layout.is_sequential(geometry_.unit_of(request.offset));
}

Time ZoneCommands::reset_time(const Request& reset) const {
    const bool has_open_blocks =
        !reset.finds_zone_full && reset.size >= uint64_t{geometry_.units_per_program} * geometry_.unit_size;
    return reset_time_ + nearest(static_cast<double>(reset.size) * reset_byte_time_) +
           (has_open_blocks ? reset_open_time_ : 0);
}

void ZoneCommands::submit(Request request) {
    request.zone_error = admit(request);
    most_open_ = std::max(most_open_, table_.open());
    most_active_ = std::max(most_active_, table_.active());
    if (!is_ordered(request)) return on_issue(request);
    const ZoneId id = table_.layout.zone_at(request.offset);
    traffic_[id].waiting.push_back(request);
    ++held_;
    issue_next(id);
}

void ZoneCommands::issue_next(ZoneId id) {
    Traffic& traffic = traffic_.at(id);
    while (!traffic.waiting.empty() && !traffic.has_command) {
        const Request request = traffic.waiting.front();
        if (request.operation == Operation::Zone && traffic.writes > 0) return;
        traffic.waiting.pop_front();
        --held_;
        traffic.has_command = request.operation == Operation::Zone;
        traffic.writes += traffic.has_command ? 0 : 1;
        traffic.appends += request.zone_action == ZoneAction::Append ? 1 : 0;
        on_issue(request);
    }
}

void ZoneCommands::served(const Completion& completion) {
    const Request& request = completion.request;
    Time ends = events_.now();
    if (is_ordered(request) && request.zone_action == ZoneAction::Append) {
        ends += append_time_ * traffic_.at(table_.layout.zone_at(request.offset)).appends;
    } else if (is_ordered(request) && request.zone_action == ZoneAction::Reset) {
        ends = resetter_.reserve(ends, reset_time(request));
    }
    if (ends == events_.now()) return complete(completion);
    const uint32_t index = delayed_.take();
    delayed_[index] = completion;
    delayed_[index].timeline.spend(Part::Firmware, ends);
    delays_.push(ends, index);
}

void ZoneCommands::deliver(uint32_t index) {
    const Completion completion = delayed_[index];  // the host may submit more
    delayed_.give_back(index);
    complete(completion);
}

void ZoneCommands::complete(const Completion& completion) {
    const Request& request = completion.request;
    ++errors_[static_cast<size_t>(request.zone_error)];
    if (!completion.failed && request.zone_action != ZoneAction::None) {
        const auto action = static_cast<size_t>(request.zone_action);
        ++counts_[action];
        if (is_timed_) latencies_[action].add(completion.timeline.mark - request.arrival);
    }
    if (is_ordered(request)) {
        const ZoneId id = table_.layout.zone_at(request.offset);
        Traffic& traffic = traffic_.at(id);
        traffic.writes -= std::exchange(traffic.has_command, false) ? 0 : 1;
        traffic.appends -= request.zone_action == ZoneAction::Append ? 1 : 0;
        issue_next(id);
        if (traffic.writes == 0 && !traffic.has_command) traffic_.erase(id);
    }
    on_completion(completion);
}

void ZoneCommands::reset_statistics() {
    counts_ = {};
    latencies_ = {};
    errors_ = {};
    closed_before_ = table_.closed_for_others();
    written_before_ = table_.bytes_written();
    most_open_ = table_.open();
    most_active_ = table_.active();
}

void ZoneCommands::report(Report& report) const {
    const ZoneLayout& layout = table_.layout;
    report["zones.count"] = uint64_t{layout.zones};
    report["zones.capacity_bytes"] = layout.zone_capacity;
    report["zones.size_bytes"] = layout.zone_size;
    report["zones.most_open"] = uint64_t{most_open_};
    report["zones.most_active"] = uint64_t{most_active_};
    report["zones.closed_for_others"] = table_.closed_for_others() - closed_before_;
    uint64_t written = 0, empty = 0, full = 0;
    for (ZoneId id = layout.conventional_zones; id < layout.zones; ++id) {
        written += round_up(table_[id].written, geometry_.unit_size);
        empty += table_[id].state == ZoneState::Empty ? 1 : 0;
        full += table_[id].state == ZoneState::Full ? 1 : 0;
    }
    report["zones.written_bytes"] = written;
    report["zones.bytes_taken"] = table_.bytes_written() - written_before_;
    report["zones.empty"] = empty;
    report["zones.full"] = full;
    for (size_t action = 1; action < counts_.size(); ++action) {
        const std::string group = concat("zones.", zone_action_names[action], ".");
        report[group + "count"] = counts_[action];
        if (counts_[action] > 0) latencies_[action].report(report, group);
    }
    for (size_t error = 1; error < errors_.size(); ++error)
        report[concat("zones.errors.", zone_error_names[error])] = errors_[error];
}

}  // namespace kilnsim
