#pragma once

// The SCSI commands that the disk knows.

#include "bus/fields.h"

namespace kilnsim::ufs {

enum ScsiOpcode : uint8_t {
    TestUnitReady = 0x00,
    RequestSense = 0x03,
    Read6 = 0x08,
    Write6 = 0x0a,
    Inquiry = 0x12,
    ModeSelect6 = 0x15,
    ModeSense6 = 0x1a,
    StartStopUnit = 0x1b,
    ReadCapacity10 = 0x25,
    Read10 = 0x28,
    Write10 = 0x2a,
    SynchronizeCache10 = 0x35,
    Unmap = 0x42,
    LogSense = 0x4d,
    ModeSelect10 = 0x55,
    ModeSense10 = 0x5a,
    Read16 = 0x88,
    Write16 = 0x8a,
    SynchronizeCache16 = 0x91,
    ZoneOut = 0x94,
    ZoneIn = 0x95,
    ServiceActionIn = 0x9e,
    ReportLuns = 0xa0,
    MaintenanceIn = 0xa3,
};

enum ServiceAction : uint8_t {
    ReportZones = 0x00,  // of ZoneIn
    CloseZone = 0x01,    // these four of ZoneOut
    FinishZone = 0x02,
    OpenZone = 0x03,
    ResetWritePointer = 0x04,
    ReportOpcodes = 0x0c,   // of MaintenanceIn
    ReadCapacity16 = 0x10,  // these two of ServiceActionIn
    GetStreamStatus = 0x16,
};

// What only some units have.
struct UnitOptions {
    bool has_zones, has_streams;
};

// The answer to REPORT SUPPORTED OPERATION CODES. It is empty if the question makes no sense.
Structure supported_opcodes(UnitOptions options, uint8_t question, uint8_t opcode, uint16_t action);

}  // namespace kilnsim::ufs
