#pragma once

// Which commands the controller and each namespace take.

#include "nvme/model.h"
#include "nvme/spec.h"

namespace kilnsim::nvme {

enum AdminOpcode : uint8_t {
    DeleteSubmissionQueue = 0x00,
    CreateSubmissionQueue = 0x01,
    GetLogPage = 0x02,
    DeleteCompletionQueue = 0x04,
    CreateCompletionQueue = 0x05,
    Identify = 0x06,
    Abort = 0x08,
    SetFeatures = 0x09,
    GetFeatures = 0x0a,
    EventRequest = 0x0c,
    DirectiveSend = 0x19,
    DirectiveReceive = 0x1a,
    Format = 0x80,
};

enum IoOpcode : uint8_t {
    Flush = 0x00,
    Write = 0x01,
    Read = 0x02,
    WriteZeroes = 0x08,
    DatasetManagement = 0x09,
    IoManagementReceive = 0x12,
    IoManagementSend = 0x1d,
    ZoneManagementSend = 0x79,
    ZoneManagementReceive = 0x7a,
    ZoneAppend = 0x7d,
};

enum CommandSet : uint8_t { NvmSet = 0, ZonedSet = 2 };

inline bool has_zoned_set(const Device& model) { return Disk(model, 0).zones() != nullptr; }
inline bool has_command_set(const Device& model, uint32_t set) {
    return set == NvmSet || (set == ZonedSet && has_zoned_set(model));
}
inline CommandSet command_set_of(const Device& model, uint32_t id) {
    return disk_of(model, id).zones() != nullptr ? ZonedSet : NvmSet;
}

// `configuration` is the register. A driver that has chosen the NVM command set alone sees no zoned
// namespace.
inline bool chooses_all_sets(uint32_t configuration) { return bits(configuration, 6, 4) == 6; }
inline bool is_active(const Device& model, uint32_t configuration, uint32_t id) {
    return has_namespace(model, id) &&
           (chooses_all_sets(configuration) || command_set_of(model, id) == NvmSet);
}

bool is_io_command(uint8_t opcode, CommandSet set);  // other than FDP's
// The log of the commands that are supported, and their effects.
Structure command_effects(CommandSet set);

}  // namespace kilnsim::nvme
