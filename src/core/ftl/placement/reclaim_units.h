#pragma once

#include "sim/signals.h"
#include "sim/types.h"

namespace kilnsim {

// Flexible Data Placement (FDP), as a controller shows it to its driver. There is one reclaim group, and each
// handle's placement identifier is its number. `Mapping::find` gives null on a device without it.
//
// It hears of a write when that leaves the data cache. So flush before `update`.
class ReclaimUnits {
public:
    enum class Isolation : uint8_t { Initial, Persistent };

    struct Configuration {
        uint32_t handles;
        Isolation isolation;  // of them all
        uint64_t unit_bytes;  // the nominal size of a reclaim unit
    };

    // Since the host's first write. They are saved with the device, and outlast a power cut.
    struct Statistics {
        uint64_t host_bytes_written = 0, media_bytes_written = 0, media_bytes_erased = 0;
    };

    struct Event {
        enum class Type : uint8_t {  // with NVMe's codes
            NotFullyWritten = 0x00,
            InvalidIdentifier = 0x03,
            MediaReallocated = 0x80,  // only under initial isolation
            ImplicitlyModified = 0x81
        };

        Type type;
        uint32_t identifier, handle;  // they differ only if the identifier is invalid
        uint64_t moved_bytes = 0,
                 moved_offset = 0;  // of reallocated media: how much, and one of its addresses
    };

    // A listener must not call the device.
    Signal<const Event&> on_event;

    virtual ~ReclaimUnits() = default;

    virtual Configuration configuration() const = 0;
    virtual Statistics statistics() const = 0;
    // For the tags of a write command that has this placement identifier. An invalid one is an event.
    virtual uint8_t stream_for(uint32_t identifier) = 0;
    virtual uint64_t bytes_left(uint32_t handle) const = 0;  // in its reclaim unit
    // Moves the handle on to an empty reclaim unit. False, and nothing has changed, while the device's own
    // copies need the rest of the present one: try again when a flash write has finished.
    virtual bool update(uint32_t handle) = 0;
};

}  // namespace kilnsim
