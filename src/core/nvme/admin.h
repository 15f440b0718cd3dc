#pragma once

#include "nvme/logs.h"

namespace kilnsim::nvme {

// Carries out the commands of the admin queue. But for Format, they take no time beyond their transfers.
class AdminCommands : Pinned {
public:
    AdminCommands(Drive& drive, const Pci& pci, Port& port, Queues& queues, Features& features, Logs& logs,
                  DataPlacement& placement, const uint32_t& configuration)
        : drive_(drive),
          pci_(pci),
          port_(port),
          queues_(queues),
          features_(features),
          logs_(logs),
          placement_(placement),
          configuration_(configuration) {}

    void execute(const Command& command);

private:
    Status create_completion_queue(const Command& command);
    Status create_submission_queue(const Command& command);
    Status delete_completion_queue(uint32_t id);
    void get_features(const Command& command);
    void set_features(const Command& command);
    void exchange_directive(const Command& command);
    void format(const Command& command);
    void reply(const Command& command, Outcome outcome, Bytes bytes, uint64_t size);

    Drive& drive_;
    const Pci& pci_;
    Port& port_;
    Queues& queues_;
    Features& features_;
    Logs& logs_;
    DataPlacement& placement_;
    const uint32_t& configuration_;  // the register
};

}  // namespace kilnsim::nvme
