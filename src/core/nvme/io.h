#pragma once

#include "nvme/logs.h"
#include "nvme/prp.h"

namespace kilnsim::nvme {

// Carries out the commands of the I/O queues: their time in the model, and their bytes in the image.
class IoCommands : Pinned {
public:
    IoCommands(Drive& drive, Port& port, Queues& queues, const Features& features, Logs& logs,
               DataPlacement& placement, const uint32_t& configuration)
        : drive_(drive),
          port_(port),
          queues_(queues),
          features_(features),
          logs_(logs),
          placement_(placement),
          configuration_(configuration) {}

    void execute(const Command& command);

private:
    Disk disk_for(const Command& command) const { return disk_of(drive_.model, command.namespace_id); }
    Turns::Turn turn_for(const Command& command);
    Request request_for(const Command& command, Operation operation, Disk::Range range) const;
    void read(const Command& command, uint64_t address, uint64_t size);
    void write(const Command& command, uint64_t address, uint64_t size);
    void store(const Command& command, uint64_t address, uint64_t size, const SharedData& data);
    void write_zeroes(const Command& command, uint64_t address, uint64_t size);
    void manage_dataset(const Command& command);
    void manage_zones(const Command& command);
    void report_zones(const Command& command);
    void manage_handles(const Command& command);
    void update_handles(const Command& command, std::vector<uint16_t> handles);
    void change(const Command& command, const std::vector<Request>& requests);

    Drive& drive_;
    Port& port_;
    Queues& queues_;
    const Features& features_;
    Logs& logs_;
    DataPlacement& placement_;
    const uint32_t& configuration_;  // the register
};

}  // namespace kilnsim::nvme
