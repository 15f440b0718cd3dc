#pragma once

// The layouts and numbers of NVM Express 1.4, and this controller's limits.

#include <array>

#include "bus/fields.h"

namespace kilnsim::nvme {

inline constexpr uint16_t pci_vendor = 0x1234;  // no maker's, so that no driver applies a maker's quirks
inline constexpr uint32_t version = 0x10400;
inline constexpr uint64_t page_bytes = 4096, block_bytes = 512;
inline constexpr uint64_t max_transfer = uint64_t{1} << 20;
inline constexpr uint32_t queue_ids = 64;  // the admin queue is 0
inline constexpr uint32_t max_queue_entries = 4096;
inline constexpr uint32_t all_namespaces = 0xffffffff;
inline constexpr uint32_t max_event_requests = 4, error_log_entries = 16;

// The status code type, and the code.
enum class Status : uint16_t {
    Success = 0x000,
    InvalidOpcode = 0x001,
    InvalidField = 0x002,
    DataTransferError = 0x004,
    InternalError = 0x006,
    InvalidNamespace = 0x00b,
    CommandSequenceError = 0x00c,
    PrpOffsetInvalid = 0x013,
    LbaOutOfRange = 0x080,
    CompletionQueueInvalid = 0x100,
    InvalidQueueIdentifier = 0x101,
    InvalidQueueSize = 0x102,
    EventRequestLimitExceeded = 0x105,
    InvalidInterruptVector = 0x108,
    InvalidLogPage = 0x109,
    InvalidFormat = 0x10a,
    InvalidQueueDeletion = 0x10c,
    FeatureNotSaveable = 0x10d,
    FeatureNotNamespaceSpecific = 0x10f,
    CommandSetCombinationRejected = 0x12b,
    ZoneBoundaryError = 0x1b8,
    ZoneIsFull = 0x1b9,
    ZoneInvalidWrite = 0x1bc,
    TooManyActiveZones = 0x1bd,
    TooManyOpenZones = 0x1be,
    InvalidZoneStateTransition = 0x1bf,
    WriteFault = 0x280,
    UnrecoveredReadError = 0x281,
};

struct Outcome {
    Status status = Status::Success;
    uint64_t result = 0;
};

struct SubmissionEntry {
    uint8_t opcode, flags;
    uint16_t id;
    uint32_t namespace_id;
    uint32_t tag, dword3;
    uint64_t metadata, prp1, prp2;
    uint32_t dword10, dword11, dword12, dword13, dword14, dword15;
};

struct CompletionEntry {
    uint32_t result, result_high;
    uint16_t queue_head, queue, id, status_and_phase;
};

static_assert(sizeof(SubmissionEntry) == 64 && sizeof(CompletionEntry) == 16);

struct Command : SubmissionEntry {
    uint16_t queue;
};

inline constexpr std::string_view firmware_revision = "1";

}  // namespace kilnsim::nvme
