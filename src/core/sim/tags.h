#pragma once

#include "sim/types.h"

namespace kilnsim {

// Hosts use Low to Urgent. The two ends are for the device's own work.
enum class Priority : uint8_t { Lowest, Low, Medium, High, Urgent, Highest };

enum class DataKind : uint8_t { Data, Metadata, Journal };

// What the host says about a request. It stays with the data down to the mapping.
struct Tags {
    static constexpr uint32_t flow_of_copies = 65536;  // those of the host's own garbage collection

    uint32_t app = 0, file = 0;  // 0 is none
    DataKind kind = DataKind::Data;
    uint8_t stream = 0;  // the placement hint; 0 is none
    Priority priority = Priority::Medium;
    bool brings_entry = false;  // a read comes with its L2P entry, as under HPB. The device sets it
    uint32_t flow = none;       // the device sets it, from the request's

    void serialize(auto& archive) {
        archive("app", app, "file", file, "kind", kind, "priority", priority);
        archive.optional("stream", stream);
    }
};

// Bytes within one mapping unit.
struct Extent {
    uint32_t begin = 0, end = 0;
    uint32_t size() const { return end - begin; }
    void serialize(auto& archive) { archive("begin", begin, "end", end); }
};

}  // namespace kilnsim
