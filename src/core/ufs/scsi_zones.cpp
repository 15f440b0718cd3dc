// The commands that only a zoned unit takes.

#include "ufs/scsi.h"
#include "ufs/scsi_opcodes.h"
#include "ufs/zone_pages.h"

namespace kilnsim::ufs {

Scsi::Sense Scsi::sense_of(ZoneError error) {
    switch (error) {
        case ZoneError::None:
            return Sense::None;
        case ZoneError::InvalidWrite:
            return Sense::UnalignedWrite;
        case ZoneError::Boundary:
            return Sense::WriteBoundaryViolation;
        case ZoneError::TooManyOpen:
        case ZoneError::TooManyActive:
            return Sense::InsufficientZoneResources;
        default:
            return Sense::InvalidField;
    }
}

void Scsi::report_zones(Task& task) {
    const Disk disk = disk_for(task);
    const uint64_t block = task.cdb(2, 8), allocated = task.cdb(10, 4);
    if (bits(task.cdb(1), 4, 0) != ReportZones) return finish(task, Sense::InvalidField);
    if (!disk.holds(block, 1, block_bytes)) return finish(task, Sense::BlockOutOfRange);
    task.data =
        zone_report(disk, block * block_bytes, bits(task.cdb(14), 5, 0), bit(task.cdb(14), 7), allocated);
    if (task.data.size() == 0) return finish(task, Sense::InvalidField);
    task.is_io = true;
    port_.submit(disk.zone_request(ZoneAction::List, 0, task.flow),
                 task.after([&task, this, allocated](bool) { report(task, task.data, allocated); }));
}

void Scsi::manage_zones(Task& task) {
    constexpr std::array actions{ZoneAction::Close, ZoneAction::Finish, ZoneAction::Open, ZoneAction::Reset};
    const uint32_t code = bits(task.cdb(1), 4, 0);
    const uint64_t block = task.cdb(2, 8), zone_count = task.cdb(12, 2);
    const bool is_for_all = bit(task.cdb(14), 0);
    if (code < CloseZone || code > ResetWritePointer || zone_count > (is_for_all ? 0 : 1))
        return finish(task, Sense::InvalidField);
    const ZoneAction action = actions[code - CloseZone];
    const Disk disk = disk_for(task);
    std::vector<Request> requests;
    if (is_for_all) {
        if (action == ZoneAction::Open && !disk.can_open_all())
            return finish(task, Sense::InsufficientZoneResources);
        requests = disk.requests_for_all(action, task.flow);
    } else {
        if (!disk.holds(block, 1, block_bytes)) return finish(task, Sense::BlockOutOfRange);
        if (!disk.starts_sequential_zone(block * block_bytes)) return finish(task, Sense::InvalidField);
        // Where NVMe, and so the model, has an invalid transition, SCSI does nothing.
        const ZoneState state = disk.zone_at(block * block_bytes).state;
        const bool is_idle =
            (action == ZoneAction::Open && state == ZoneState::Full) ||
            (action == ZoneAction::Close && (state == ZoneState::Full || state == ZoneState::Empty));
        if (!is_idle) requests.push_back(disk.zone_request(action, block * block_bytes, task.flow));
    }
    task.is_io = true;
    port_.change(requests, after_change(task, 0));
}

}  // namespace kilnsim::ufs
