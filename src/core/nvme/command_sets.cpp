#include "nvme/command_sets.h"

namespace kilnsim::nvme {

bool is_io_command(uint8_t opcode, CommandSet set) {
    if (opcode == ZoneManagementSend || opcode == ZoneManagementReceive || opcode == ZoneAppend)
        return set == ZonedSet;
    return opcode <= Read || opcode == WriteZeroes || opcode == DatasetManagement;
}

Structure command_effects(CommandSet set) {
    constexpr uint32_t supported = 1, changes_blocks = 2;
    constexpr size_t opcodes = 256, entry_bytes = 4;
    Structure page(page_bytes);
    for (const AdminOpcode opcode :
         {DeleteSubmissionQueue, CreateSubmissionQueue, GetLogPage, DeleteCompletionQueue,
          CreateCompletionQueue, Identify, Abort, SetFeatures, GetFeatures, EventRequest, Format})
        page.put<uint32_t>(entry_bytes * opcode, supported | (opcode == Format ? changes_blocks : 0));
    for (size_t opcode = 0; opcode < opcodes; ++opcode) {
        if (!is_io_command(opcode, set)) continue;
        const bool only_reads = opcode == Flush || opcode == Read || opcode == ZoneManagementReceive;
        page.put<uint32_t>(entry_bytes * (opcodes + opcode), supported | (only_reads ? 0 : changes_blocks));
    }
    return page;
}

}  // namespace kilnsim::nvme
