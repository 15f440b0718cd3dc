#pragma once

// Moves a command's data by its physical region pages.

#include "bus/port.h"
#include "nvme/spec.h"

namespace kilnsim::nvme {

struct Data {
    std::vector<MemoryRegion> regions;
    Bytes bytes;
};

using SharedData = std::shared_ptr<Data>;
using DataStep = std::function<void(Status, const SharedData&)>;

// Finds the regions of `size` bytes, reading PRP lists where the command has them.
void locate_data(Port& port, const Command& command, uint64_t size, const DataStep& step);
// Locates, and then reads the bytes.
void receive_data(Port& port, const Command& command, uint64_t size, const DataStep& step);
// Writes the bytes to regions that have been located.
void send_data(Port& port, const SharedData& data, const DataStep& step);
// Locates, and then sends `size` bytes: the start of `bytes`, or all of them and then zeros.
void send_bytes(Port& port, const Command& command, Bytes bytes, uint64_t size, const DataStep& step);

}  // namespace kilnsim::nvme
