#include "nvme/logs.h"

#include <algorithm>

#include "nvme/command_sets.h"

namespace kilnsim::nvme {
namespace {

enum Page : uint8_t {
    ErrorPage = 1,
    HealthPage = 2,
    FirmwarePage = 3,
    EffectsPage = 5,
    EnduranceGroupPage = 9
};
enum Warning : uint8_t { LowSpare = 1, Temperature = 2, Unreliable = 4, ReadOnly = 8 };

constexpr uint32_t spare_threshold = 10;
constexpr Time second = 1'000'000'000, minute = 60 * second, hour = 60 * minute;

}  // namespace

void Logs::count_transfer(bool is_write, uint64_t bytes) {
    ++commands_[is_write ? 1 : 0];
    blocks_[is_write ? 1 : 0] += bytes / block_bytes;
}

void Logs::add_error(ErrorEntry entry) {
    entry.count = errors_[0].count + 1;
    std::shift_right(errors_.begin(), errors_.end(), 1);
    errors_[0] = entry;
}

void Logs::note_error(const Command& command, Status status) {
    const bool has_block = status == Status::LbaOutOfRange || status >= Status::ZoneBoundaryError;
    add_error({0,
               command.queue,
               command.id,
               static_cast<uint16_t>(static_cast<uint32_t>(status) << 1),
               0xffff,
               has_block ? uint64_t{command.dword11} << 32 | command.dword10 : 0,
               command.namespace_id,
               {}});
}

void Logs::note_bad_doorbell(Queues::Doorbell fault) {
    add_error({0, 0xffff, 0xffff, 0, 0xffff, 0, 0, {}});
    if (!events_.is_masked[Error]) events_.pending[Error] = static_cast<uint32_t>(fault);
}

uint64_t Logs::media_errors() const {
    return earlier_media_errors_ + std::get<uint64_t>(model_.report().at("errors.lost_pages"));
}

void Logs::keep_media_errors() { earlier_media_errors_ = media_errors(); }

uint32_t Logs::warnings(bool is_spare_low, uint32_t wanted) const {
    // Reading the temperature adds up all the energy so far.
    const bool is_hot_or_cold = (wanted & Temperature) != 0 && features_.is_temperature_beyond_threshold();
    return wanted & ((is_spare_low ? LowSpare : 0) | (is_hot_or_cold ? Temperature : 0) |
                     (model_.is_worn_out() ? LowSpare | Unreliable | ReadOnly : 0));
}

Bytes Logs::health() const {
    const uint32_t spare = spare_percent(model_);
    Structure page(512);
    page.put<uint8_t>(0, warnings(spare < spare_threshold, 0xff));
    page.put<uint16_t>(1, kelvin(model_));
    page.put<uint8_t>(3, spare);
    page.put<uint8_t>(4, spare_threshold);
    page.put<uint8_t>(5, life_used_percent(model_));
    page.put<uint64_t>(32, divide_up(blocks_[0], 1000));
    page.put<uint64_t>(48, divide_up(blocks_[1], 1000));
    page.put<uint64_t>(64, commands_[0]);
    page.put<uint64_t>(80, commands_[1]);
    page.put<uint64_t>(96, queues_.busy_time() / minute);
    page.put<uint64_t>(112, 1);  // power cycles
    page.put<uint64_t>(128, model_.now() / hour);
    page.put<uint64_t>(160, media_errors());
    page.put<uint64_t>(176, errors_[0].count);
    if (const Thermal* const thermal = model_.thermal()) {
        page.put<uint32_t>(192, thermal->throttled_ever() / minute);  // above the warning temperature
        page.put<uint32_t>(216, thermal->throttlings_ever());
        page.put<uint32_t>(224, thermal->throttled_ever() / second);
    }
    return page.bytes;
}

Bytes Logs::endurance_group() const {
    constexpr uint64_t billion = 1'000'000'000;
    const uint32_t spare = spare_percent(model_);
    Structure page(512);
    page.put<uint8_t>(0, warnings(spare < spare_threshold, LowSpare | Unreliable | ReadOnly));
    page.put<uint8_t>(3, spare);
    page.put<uint8_t>(4, spare_threshold);
    page.put<uint8_t>(5, life_used_percent(model_));
    page.put<uint64_t>(48, divide_up(blocks_[0] * block_bytes, billion));
    page.put<uint64_t>(64, divide_up(blocks_[1] * block_bytes, billion));
    page.put<uint64_t>(80, divide_up(placement_.media_bytes_written(), billion));
    page.put<uint64_t>(96, commands_[0]);
    page.put<uint64_t>(112, commands_[1]);
    page.put<uint64_t>(128, media_errors());
    page.put<uint64_t>(144, errors_[0].count);
    return page.bytes;
}

Status Logs::read(const Command& command, Bytes& page) {
    const uint32_t which = bits(command.dword10, 7, 0);
    if (which == ErrorPage) {
        const auto bytes = std::as_bytes(std::span(errors_));
        page.assign(bytes.begin(), bytes.end());
    } else if (which == HealthPage) {
        if (command.namespace_id > model_.logical_units().size() && command.namespace_id != all_namespaces)
            return Status::InvalidNamespace;
        page = health();
    } else if (which == FirmwarePage) {
        Structure slots(512);
        slots.put<uint8_t>(0, 1);
        slots.put_text(8, 8, firmware_revision);
        page = slots.bytes;
    } else if (which == EffectsPage && has_zoned_set(model_)) {
        const uint32_t set = bits(command.dword14, 31, 24);
        if (!has_command_set(model_, set)) return Status::InvalidField;
        page = command_effects(static_cast<CommandSet>(set)).bytes;
    } else if (which == EnduranceGroupPage && placement_.exists()) {
        if (bits(command.dword11, 31, 16) != DataPlacement::endurance_group) return Status::InvalidField;
        page = endurance_group();
    } else if (which >= DataPlacement::ConfigurationsLog && which <= DataPlacement::EventsLog &&
               placement_.exists()) {
        if (const Status status = placement_.read_log(command, page); status != Status::Success)
            return status;
    } else {
        return Status::InvalidLogPage;
    }
    const uint64_t offset = uint64_t{command.dword13} << 32 | command.dword12;
    if (offset % 4 != 0 || offset > page.size()) return Status::InvalidField;
    page.erase(page.begin(), page.begin() + static_cast<int64_t>(offset));
    const bool retains_event = bit(command.dword10, 15);
    if (which <= HealthPage && !retains_event) events_.is_masked[which == ErrorPage ? Error : Health] = false;
    return Status::Success;
}

void Logs::request_event(const Command& command) {
    if (events_.requests.size() == max_event_requests)
        return queues_.complete(command, {Status::EventRequestLimitExceeded});
    events_.requests.push_back(command.id);
}

void Logs::report_events() {
    // Counting the spare blocks visits them all.
    if (model_.now() >= next_spare_check_) {
        is_spare_low_ = spare_percent(model_) < spare_threshold;
        next_spare_check_ = model_.now() + second;
    }
    const uint32_t current = warnings(is_spare_low_, features_.warnings_to_report());
    const uint32_t fresh = current & ~std::exchange(events_.warnings_seen, current);
    if (fresh != 0) {
        constexpr uint32_t reliability = 0, temperature = 1, spare = 2;
        events_.pending[Health] = fresh >= Unreliable ? reliability : fresh == LowSpare ? spare : temperature;
    }
    for (const EventType type : {Error, Health}) {
        if (events_.requests.empty() || events_.pending[type] == none || events_.is_masked[type]) continue;
        const uint32_t page = type == Error ? ErrorPage : HealthPage;
        const uint32_t information = std::exchange(events_.pending[type], none);
        queues_.complete(0, events_.requests.front(), {.result = page << 16 | information << 8 | type});
        events_.requests.pop_front();
        events_.is_masked[type] = true;
    }
}

void Logs::serialize(Archive& archive) {
    uint64_t media = media_errors();
    archive("commands", commands_, "blocks", blocks_, "media_errors", media, "errors", errors_);
    archive("requests", events_.requests, "pending", events_.pending, "is_masked", events_.is_masked,
            "warnings_seen", events_.warnings_seen);
    if (archive.loading()) earlier_media_errors_ = media;
}

}  // namespace kilnsim::nvme
