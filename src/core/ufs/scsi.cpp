#include "ufs/scsi.h"

#include "ufs/scsi_opcodes.h"
#include "ufs/scsi_pages.h"
#include "ufs/stream_pages.h"
#include "ufs/zone_pages.h"

namespace kilnsim::ufs {
namespace {

// MODE SENSE and MODE SELECT each have a form of six bytes, and one of ten whose numbers take two bytes.
struct ModeForm {
    explicit ModeForm(const Task& task)
        : width(task.cdb(0) == ModeSense6 || task.cdb(0) == ModeSelect6 ? 1 : 2),
          header_bytes(4 * width),
          list_bytes(task.cdb(1 + 3 * width, width)) {}

    size_t width, header_bytes, list_bytes;
};

}  // namespace

Scsi::Scsi(Drive& drive, Port& port, Sleep& sleep)
    : drive_(drive),
      port_(port),
      sleep_(sleep),
      streams_(count_streams(drive.model)),
      disks_(drive.model.logical_units().size()) {
    check_zones(drive.model);
}

void Scsi::reset_unit(uint8_t unit) {
    needs_attention_[unit] = 1;
    if (is_disk(drive_.model, unit)) disks_[unit] = {};
}

Scsi::Sense Scsi::take_condition(uint8_t unit) {
    if (!has(unit)) return Sense::NoSuchUnit;
    return std::exchange(needs_attention_[unit], 0) != 0 ? Sense::WasReset : Sense::None;
}

void Scsi::execute(Task& task) {
    const uint8_t unit = task.unit();
    const uint64_t opcode = task.cdb(0);
    const Turns::Turn turn = std::exchange(task.turn, {}).lock();
    const bool is_asleep = sleep_.mode() != PowerMode::Active;
    if (opcode == RequestSense) {
        if (bit(task.cdb(1), 0)) return finish(task, Sense::InvalidField);  // there is only the fixed format
        return report(task, sense_data(is_asleep ? Sense::NotStarted : take_condition(unit)), task.cdb(4));
    }
    if (is_asleep && !(opcode == StartStopUnit && unit == device_unit))
        return finish(task, Sense::NotStarted);
    if (opcode == Inquiry) return inquire(task);
    if (opcode == ReportLuns && has(unit))
        return report(task, unit_list(drive_.model, task.cdb(2)), task.cdb(6, 4));
    if (const Sense sense = take_condition(unit); sense != Sense::None) return finish(task, sense);
    if (opcode == StartStopUnit) return start_or_stop(task);
    if (is_disk(drive_.model, unit))
        return execute_on_disk(task, is_zoned(drive_.model, unit) ? turn : nullptr);
    finish(task, opcode == TestUnitReady ? Sense::None : Sense::InvalidOpcode);
}

void Scsi::execute_on_disk(Task& task, const Turns::Turn& turn) {
    const uint64_t opcode = task.cdb(0);
    if (opcode == ModeSense6 || opcode == ModeSense10) return sense_mode(task);
    if (opcode == ModeSelect6 || opcode == ModeSelect10)
        return receive(task, ModeForm(task).list_bytes, [&task, this] { select_mode(task); });
    if (opcode == LogSense) return sense_log(task);
    if (opcode == MaintenanceIn) return list_opcodes(task);
    if (disks_[task.unit()].is_stopped) return finish(task, Sense::NotStarted);
    switch (opcode) {
        case TestUnitReady:
            return finish(task);
        case ReadCapacity10:
            return report(task, capacity_data(disk_for(task), false), nowhere);
        case ServiceActionIn:
            if (bits(task.cdb(1), 4, 0) == GetStreamStatus && streams_ > 0)
                return report(task, stream_status(streams_, task.cdb(4, 2)), task.cdb(10, 4));
            if (bits(task.cdb(1), 4, 0) != ReadCapacity16) return finish(task, Sense::InvalidField);
            return report(task, capacity_data(disk_for(task), true), task.cdb(10, 4));
        case Read6:
        case Write6:
            return transfer(task, turn, opcode == Write6, bits(task.cdb(1, 3), 20, 0),
                            bits(task.cdb(4) - 1, 7, 0) + 1);
        case Read10:
        case Write10:
            return transfer(task, turn, opcode == Write10, task.cdb(2, 4), task.cdb(7, 2));
        case Read16:
        case Write16:
            return transfer(task, turn, opcode == Write16, task.cdb(2, 8), task.cdb(10, 4));
        case SynchronizeCache10:
        case SynchronizeCache16:
            if (!(opcode == SynchronizeCache10 ? holds(task, task.cdb(2, 4), task.cdb(7, 2))
                                               : holds(task, task.cdb(2, 8), task.cdb(10, 4))))
                return finish(task, Sense::BlockOutOfRange);
            task.is_io = true;
            return flush(task);
        case Unmap:
            if (bit(task.cdb(1), 0)) return finish(task, Sense::InvalidField);  // anchoring
            return receive(task, task.cdb(7, 2), [&task, this] { unmap(task); });
        case ZoneIn:
        case ZoneOut:
            if (!is_zoned(drive_.model, task.unit())) return finish(task, Sense::InvalidOpcode);
            return Turns::when_due(turn, task.later([&task, this, opcode] {
                opcode == ZoneIn ? report_zones(task) : manage_zones(task);
            }));
        default:
            return finish(task, Sense::InvalidOpcode);
    }
}

void Scsi::inquire(Task& task) {
    const uint8_t unit = task.unit(), page = task.cdb(2);
    const bool wants_page = bit(task.cdb(1), 0);
    if (!wants_page && page != 0) return finish(task, Sense::InvalidField);
    report(task,
           wants_page ? vital_product_data(drive_.model, unit, page, streams_)
                      : standard_inquiry(drive_.model, unit),
           task.cdb(3, 2));
}

// The device's own unit takes the power modes. A disk's is stopped and started.
void Scsi::start_or_stop(Task& task) {
    const uint8_t unit = task.unit();
    const uint32_t condition = bits(task.cdb(4), 7, 4);
    const bool starts = bit(task.cdb(4), 0), may_flush = !bit(task.cdb(4), 2);
    const auto mode = static_cast<PowerMode>(condition);
    if (condition != 0 && (unit != device_unit || mode > PowerMode::PowerDown))
        return finish(task, Sense::InvalidField);
    if (mode == PowerMode::Active) {
        return port_.wait_until(sleep_.set_mode(mode), task.after([&task, this](bool) { finish(task); }));
    }
    const auto change = [=, this] {
        if (condition != 0) sleep_.set_mode(mode);
        if (is_disk(drive_.model, unit)) disks_[unit].is_stopped = !starts;
    };
    const bool stops = condition != 0 || (is_disk(drive_.model, unit) && !starts);
    if (stops && may_flush && sleep_.mode() == PowerMode::Active) return flush(task, change);
    change();
    finish(task);
}

void Scsi::sense_mode(Task& task) {
    constexpr uint8_t has_fua = 0x10;
    const auto values = static_cast<ModeValues>(bits(task.cdb(2), 7, 6));
    if (values == ModeValues::Saved) return finish(task, Sense::SavingUnsupported);
    const Structure pages =
        mode_pages(bits(task.cdb(2), 5, 0), task.cdb(3), values, disks_[task.unit()].caches_writes, streams_);
    const ModeForm form(task);
    Structure data(form.header_bytes);
    data.append(pages);
    const uint64_t length = data.size() - form.width;
    if (pages.size() == 0 || length >> 8 * form.width != 0) return finish(task, Sense::InvalidField);
    data.put_big_endian(0, form.width, length);
    data.put<uint8_t>(form.width + 1, has_fua);
    report(task, data, form.list_bytes);
}

// Every page is sent from its first parameter, and none can be saved.
void Scsi::sense_log(Task& task) {
    if (task.cdb(1) != 0 || task.cdb(3) != 0 || task.cdb(5, 2) != 0) return finish(task, Sense::InvalidField);
    report(task, log_page(drive_.model, bits(task.cdb(2), 5, 0)), task.cdb(7, 2));
}

void Scsi::list_opcodes(Task& task) {
    const bool wants_timeouts = bit(task.cdb(2), 7);
    if (bits(task.cdb(1), 4, 0) != ReportOpcodes || wants_timeouts) return finish(task, Sense::InvalidField);
    report(task,
           supported_opcodes({is_zoned(drive_.model, task.unit()), streams_ > 0}, bits(task.cdb(2), 2, 0),
                             task.cdb(3), task.cdb(4, 2)),
           task.cdb(6, 4));
}

// Only the write cache can be changed.
void Scsi::select_mode(Task& task) {
    constexpr uint64_t pages_not_saved = 0x10;
    const Structure& list = task.data;
    if (task.cdb(1) != pages_not_saved) return finish(task, Sense::InvalidField);
    if (list.size() == 0) return finish(task);
    const ModeForm form(task);
    if (list.size() < form.header_bytes) return finish(task, Sense::ListLengthError);
    if (list.big_endian(3 * form.width, form.width) != 0)
        return finish(task, Sense::InvalidListField);  // block descriptors
    bool& caches_writes = disks_[task.unit()].caches_writes;
    bool caches = caches_writes;
    for (size_t offset = form.header_bytes; offset < list.size();) {
        const uint8_t page = list.big_endian(offset);
        if (page == caching_page && offset + 2 < list.size()) caches = bit(list.big_endian(offset + 2), 2);
        const Structure allowed =
            page == all_pages ? Structure() : mode_pages(page, 0, ModeValues::Current, caches, streams_);
        if (offset + allowed.size() > list.size()) return finish(task, Sense::ListLengthError);
        if (allowed.size() == 0 ||
            std::memcmp(allowed.bytes.data(), &list.bytes[offset], allowed.size()) != 0)
            return finish(task, Sense::InvalidListField);
        offset += allowed.size();
    }
    if (std::exchange(caches_writes, caches) && !caches)
        return port_.change(std::array{Request{.operation = Operation::Flush, .flow = task.flow}},
                            after_change(task, list.size()));
    finish(task, Sense::None, list.size());
}

bool Scsi::holds(const Task& task, uint64_t first_block, uint64_t blocks) const {
    return disk_for(task).holds(first_block, blocks, block_bytes);
}

// Linux gives the longest lifetimes a group one beyond the last stream, so such a group means the last.
Tags Scsi::tags_for(const Task& task) const {
    const uint64_t opcode = task.cdb(0);
    Tags tags = tags_of(opcode == Read10 || opcode == Write10 ? task.cdb(12, 4) : 0);
    if (streams_ > 0 && (opcode == Write10 || opcode == Write16))
        tags.stream = std::min(bits(task.cdb(opcode == Write10 ? 6 : 14), 5, 0), streams_ - 1);
    return tags;
}

void Scsi::transfer(Task& task, const Turns::Turn& turn, bool writes, uint64_t first_block, uint64_t blocks) {
    const uint64_t opcode = task.cdb(0);
    const uint64_t options = opcode == Read6 || opcode == Write6 ? 0 : task.cdb(1);
    if (bits(options, 7, 5) != 0 || blocks > max_transfer_blocks) return finish(task, Sense::InvalidField);
    if (!holds(task, first_block, blocks)) return finish(task, Sense::BlockOutOfRange);
    if (blocks == 0) return finish(task);
    const Disk disk = disk_for(task);
    const uint64_t address = first_block * block_bytes, size = blocks * block_bytes;
    if (!writes && disk.spans_zone_types(address, size)) return finish(task, Sense::ReadOfInvalidData);
    if (writes && disk.is_in_gap(address)) return finish(task, Sense::AccessToGapZone);
    task.is_io = true;
    const bool forces_access = bit(options, 3);
    const Request request{.operation = writes ? Operation::Write : Operation::Read,
                          .fua = writes && (forces_access || !disks_[task.unit()].caches_writes),
                          .preflush = !writes && forces_access,
                          .flow = task.flow,
                          .offset = disk.offset_of(address),
                          .size = writes ? size : disk.without_gaps(address, size).size,
                          .tags = tags_for(task)};
    if (writes) {
        return receive(task, size, [&task, this, turn, request, address] {
            Turns::when_due(turn,
                            task.later([&task, this, request, address] { store(task, request, address); }));
        });
    }
    port_.submit(request, task.after([&task, this, request, address, size](bool succeeded) {
        if (!succeeded)
            return finish(
                task, drive_.has_met_lost_data(request) ? Sense::UnrecoveredReadError : Sense::WriteError);
        task.data.bytes.resize(size);
        disk_for(task).read(drive_.contents(), address, task.data.bytes);
        send(task);
    }));
}

// What the model has written is on the disk, even if the task is dropped meanwhile.
void Scsi::store(Task& task, const Request& request, uint64_t address) {
    const ZoneError error = disk_for(task).check_write(address, request.size, false);
    if (error != ZoneError::None) return finish(task, sense_of(error), request.size);
    port_.write(request, task.data.bytes, after_change(task, request.size));
}

// It is advice, which a sequential zone does not take.
void Scsi::unmap(Task& task) {
    constexpr size_t header_bytes = 8, range_bytes = 16;
    const Structure& list = task.data;
    if (list.size() == 0) return finish(task);
    if (list.size() < header_bytes) return finish(task, Sense::ListLengthError);
    const size_t ranges = std::min(list.big_endian(2, 2), list.size() - header_bytes) / range_bytes;
    if (ranges > max_unmap_ranges) return finish(task, Sense::InvalidListField);
    std::vector<Request> requests;
    for (size_t offset = header_bytes; offset < header_bytes + ranges * range_bytes; offset += range_bytes) {
        const uint64_t first_block = list.big_endian(offset, 8), blocks = list.big_endian(offset + 8, 4);
        if (!holds(task, first_block, blocks)) return finish(task, Sense::BlockOutOfRange);
        const Disk::Range part =
            disk_for(task).conventional_part(first_block * block_bytes, blocks * block_bytes);
        requests.push_back(
            {.operation = Operation::Discard, .flow = task.flow, .offset = part.offset, .size = part.size});
    }
    task.is_io = true;
    port_.change(requests, after_change(task, list.size()));
}

void Scsi::flush(Task& task, std::function<void()> then) {
    port_.submit({.operation = Operation::Flush, .flow = task.flow},
                 task.after([&task, this, then = std::move(then)](bool succeeded) {
                     if (succeeded && then) then();
                     finish(task, succeeded ? Sense::None : Sense::WriteError);
                 }));
}

Port::ResultStep Scsi::after_change(Task& task, uint64_t bytes) {
    return [this, task = task.shared_from_this(), bytes](const Port::Result& result) {
        if (task->is_dropped) return;
        const bool is_worn_out = !result.succeeded && result.zone_error == ZoneError::None;
        finish(*task, is_worn_out ? Sense::WriteError : sense_of(result.zone_error), bytes);
    };
}

// Empty data stands for a page that does not exist.
void Scsi::report(Task& task, Structure data, uint64_t allocated) {
    if (data.size() == 0) return finish(task, Sense::InvalidField);
    data.bytes.resize(std::min(data.size(), allocated));
    task.data = std::move(data);
    send(task);
}

void Scsi::send(Task& task) {
    const uint64_t size = task.data.size(), sent = std::min(size, task.expected_bytes());
    if (size > 0 && !task.expects_data_in()) return finish(task, Sense::InvalidUpiuField);
    port_.scatter(task.regions, std::span(task.data.bytes).first(sent),
                  task.after_transfer([&task, this, size] { finish(task, Sense::None, size); }));
}

void Scsi::receive(Task& task, uint64_t size, std::function<void()> then) {
    if (size > (task.expects_data_out() ? task.expected_bytes() : 0))
        return finish(task, Sense::InvalidUpiuField);
    task.data.bytes.resize(size);
    port_.gather(task.regions, task.data.bytes, task.after_transfer(std::move(then)));
}

Structure Scsi::sense_data(Sense sense) {
    constexpr uint8_t current_and_fixed = 0x70;
    Structure data(18);
    data.put<uint8_t>(0, current_and_fixed);
    data.put<uint8_t>(2, static_cast<uint32_t>(sense) >> 16);
    data.put<uint8_t>(7, data.size() - 8);
    data.put_big_endian(12, 2, static_cast<uint32_t>(sense));
    return data;
}

// `bytes` is what the command had to move, which the host may have expected more or less of.
void Scsi::finish(Task& task, Sense sense, uint64_t bytes) {
    constexpr uint8_t overflow = 0x40, underflow = 0x20, check_condition = 2;
    const uint64_t expected = task.expected_bytes();
    Upiu& reply = task.reply = task.request.reply();
    reply.set(Upiu::Flags, bytes > expected ? overflow : bytes < expected ? underflow : 0);
    reply.put_big_endian(12, 4, std::max(bytes, expected) - std::min(bytes, expected));
    task.was_told_of_reset = sense == Sense::WasReset;
    if (sense != Sense::None) {
        reply.set(Upiu::Response, Upiu::target_failure);
        reply.set(Upiu::Status, check_condition);
        Structure segment(2);
        segment.append(sense_data(sense));
        segment.put_big_endian(0, 2, segment.size() - 2);
        reply.add_segment(segment);
    }
    on_reply(task);
}

}  // namespace kilnsim::ufs
