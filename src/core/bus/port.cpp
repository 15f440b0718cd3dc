#include "bus/port.h"

#include "sim/error.h"

namespace kilnsim {
template <typename Byte>
void Port::for_each_part(std::span<const MemoryRegion> regions, std::span<Byte> bytes, Step step,
                         const auto& move) {
    std::vector<std::pair<uint64_t, std::span<Byte>>> parts;
    for (auto region = regions.begin(); !bytes.empty(); ++region) {
        const size_t size = std::min<uint64_t>(region->size, bytes.size());
        parts.emplace_back(region->address, bytes.first(size));
        bytes = bytes.subspan(size);
    }
    const Step moved = after_all(parts.size(), std::move(step));
    for (const auto& [address, part] : parts) move(address, part, moved);
}

// Gives `nowhere` for a transfer that fails without reaching the bus.
uint64_t Port::start_transfer(uint64_t address, size_t size, Step step) {
    const uint64_t number = next_number_++;
    waiting_[number] = {std::move(step), true};
    if (pci_.is_bus_master() && address <= nowhere - size) return number;
    transfer_done(number, false);
    return nowhere;
}

void Port::read_memory(uint64_t address, std::span<std::byte> into, Step step) {
    const uint64_t transfer = start_transfer(address, into.size(), std::move(step));
    if (transfer == nowhere) return;
    bytes_read_ += into.size();
    bus_.read_memory(transfer, address, into);
}

void Port::write_memory(uint64_t address, std::span<const std::byte> from, Step step) {
    const uint64_t transfer = start_transfer(address, from.size(), std::move(step));
    if (transfer == nowhere) return;
    bytes_written_ += from.size();
    bus_.write_memory(transfer, address, from);
}

void Port::gather(std::span<const MemoryRegion> regions, std::span<std::byte> into, Step step) {
    for_each_part(regions, into, std::move(step), std::bind_front(&Port::read_memory, this));
}

void Port::scatter(std::span<const MemoryRegion> regions, std::span<const std::byte> from, Step step) {
    for_each_part(regions, from, std::move(step), std::bind_front(&Port::write_memory, this));
}

void Port::wait_until(Time time, Step step) {
    alarms_.emplace(time, next_number_);
    waiting_[next_number_++] = {std::move(step), false};
}

void Port::submit(const Request& request, Step step) { submit(request, {}, nullptr, std::move(step)); }

void Port::write(const Request& request, std::span<const std::byte> from, ResultStep step) {
    submit_all({&request, 1}, from, std::move(step));
}

void Port::change(std::span<const Request> requests, ResultStep step) {
    submit_all(requests, {}, std::move(step));
}

void Port::submit_all(std::span<const Request> requests, std::span<const std::byte> from, ResultStep step) {
    const auto result = std::make_shared<Result>();
    const Step ended = after_all(requests.size(), [result, step = std::move(step)](bool succeeded) {
        step({succeeded, result->zone_error, result->offset});
    });
    for (const Request& request : requests) submit(request, from, result, ended);
}

void Port::submit(Request request, std::span<const std::byte> from, const std::shared_ptr<Result>& result,
                  Step step) {
    if (request.size == 0 && request.operation <= Operation::Discard)
        return wait_until(now(), std::move(step));
    request.id = next_number_++;
    drive_.submit(request);
    const auto settle = [this, request, from, result](const Result& ended) {
        if (result != nullptr && result->zone_error == ZoneError::None) *result = ended;
        const bool syncs = request.operation == Operation::Flush || request.fua || request.preflush;
        return ended.succeeded && change_contents(request, ended.offset, from) && (!syncs || drive_.sync());
    };
    waiting_[request.id] = {std::move(step), false, settle};
}

bool Port::change_contents(const Request& request, uint64_t offset, std::span<const std::byte> from) {
    if (!from.empty()) return drive_.write(offset, from);
    if (request.zone_action == ZoneAction::Reset)
        return drive_.zero(offset, drive_.model.zones()->layout.zone_capacity);
    const bool zeroes = request.operation == Operation::Write || request.operation == Operation::Discard;
    return !zeroes || drive_.zero(offset, request.size);
}

Port::Step Port::after_all(size_t count, Step step) {
    if (count == 0) {
        wait_until(now(), std::move(step));
        return {};
    }
    struct Tally {
        size_t left;
        bool succeeded;
        Step step;
    };
    return [tally = std::make_shared<Tally>(Tally{count, true, std::move(step)})](bool succeeded) {
        tally->succeeded = tally->succeeded && succeeded;
        if (--tally->left == 0) tally->step(tally->succeeded);
    };
}

void Port::transfer_done(uint64_t transfer, bool succeeded) {
    const auto found = waiting_.find(transfer);
    if (found == waiting_.end() || !found->second.is_on_bus)
        refuse("transfer ", transfer, " is not under way: end each one once");
    found->second.is_on_bus = false;
    ended_.emplace_back(transfer, Result{succeeded});
}

bool Port::run_next_step() {
    if (turns_.run_next()) return true;
    for (const Completion& completion : drive_.completions) {
        const Request& request = completion.request;
        ended_.emplace_back(request.id, Result{!completion.failed, request.zone_error, request.offset});
    }
    drive_.completions.clear();
    while (next_alarm() <= now())
        ended_.emplace_back(alarms_.extract(alarms_.begin()).mapped(), Result{true});
    if (ended_.empty()) return false;
    const auto [number, result] = ended_.front();
    ended_.pop_front();
    const auto ended = waiting_.extract(number);
    const bool succeeded = ended.mapped().settle ? ended.mapped().settle(result) : result.succeeded;
    if (number >= first_wanted_) ended.mapped().step(succeeded);
    return true;
}

void Port::report(Report& report) const {
    report["bus.bytes_from_memory"] = bytes_read_;
    report["bus.bytes_to_memory"] = bytes_written_;
}

}  // namespace kilnsim
