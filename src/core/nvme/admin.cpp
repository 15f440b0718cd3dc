#include "nvme/admin.h"

#include "nvme/command_sets.h"
#include "nvme/identify.h"
#include "nvme/prp.h"

namespace kilnsim::nvme {
namespace {

uint32_t queue_id(const Command& command) { return bits(command.dword10, 15, 0); }
uint32_t queue_entries(const Command& command) { return bits(command.dword10, 31, 16) + 1; }

// The host has said how large it takes an entry to be, as a power of two.
Status check_ring(const Command& command, uint32_t agreed_exponent, size_t entry_bytes) {
    const bool is_contiguous = bit(command.dword11, 0);
    if (queue_entries(command) < 2 || queue_entries(command) > max_queue_entries ||
        size_t{1} << agreed_exponent != entry_bytes)
        return Status::InvalidQueueSize;
    if (!is_contiguous) return Status::InvalidField;
    return command.prp1 % page_bytes == 0 ? Status::Success : Status::PrpOffsetInvalid;
}

}  // namespace

void AdminCommands::execute(const Command& command) {
    const uint32_t id = queue_id(command);
    switch (command.opcode) {
        case CreateCompletionQueue:
            return queues_.complete(command, {create_completion_queue(command)});
        case CreateSubmissionQueue:
            return queues_.complete(command, {create_submission_queue(command)});
        case DeleteCompletionQueue:
            return queues_.complete(command, {delete_completion_queue(id)});
        case DeleteSubmissionQueue:
            if (id == 0 || !queues_.has_submission_queue(id) || queues_.is_being_deleted(id))
                return queues_.complete(command, {Status::InvalidQueueIdentifier});
            return queues_.delete_submission_queue(id, command);
        case Identify: {
            Structure data(page_bytes);
            const Status status = identify(command, drive_, placement_, configuration_, data);
            return reply(command, {status}, std::move(data.bytes), page_bytes);
        }
        case GetLogPage: {
            const uint64_t words = (uint64_t{bits(command.dword11, 15, 0)} << 16 | command.dword10 >> 16) + 1;
            Bytes page;
            const Status status = logs_.read(command, page);
            return reply(command, {status}, std::move(page), 4 * words);
        }
        case Abort:
            return queues_.complete(command, {.result = 1});  // not aborted: it will complete by itself
        case SetFeatures:
            return set_features(command);
        case GetFeatures:
            return get_features(command);
        case EventRequest:
            return logs_.request_event(command);
        case DirectiveSend:
        case DirectiveReceive:
            return exchange_directive(command);
        case Format:
            return format(command);
        default:
            return queues_.complete(command, {Status::InvalidOpcode});
    }
}

Status AdminCommands::create_completion_queue(const Command& command) {
    const uint32_t id = queue_id(command), vector = bits(command.dword11, 31, 16);
    const bool interrupts = bit(command.dword11, 1);
    if (id > features_.last_completion_queue() || queues_.has_completion_queue(id))
        return Status::InvalidQueueIdentifier;
    if (const Status status = check_ring(command, bits(configuration_, 23, 20), sizeof(CompletionEntry));
        status != Status::Success)
        return status;
    if (interrupts && vector >= (pci_.uses_messages() ? Pci::vectors : 1))
        return Status::InvalidInterruptVector;
    queues_.add_completion_queue(id, command.prp1, queue_entries(command), interrupts ? vector : none);
    return Status::Success;
}

Status AdminCommands::create_submission_queue(const Command& command) {
    const uint32_t id = queue_id(command), target = bits(command.dword11, 31, 16);
    if (id > features_.last_submission_queue() || queues_.has_submission_queue(id) || target == 0 ||
        target > features_.last_completion_queue())
        return Status::InvalidQueueIdentifier;
    if (!queues_.has_completion_queue(target)) return Status::CompletionQueueInvalid;
    if (const Status status = check_ring(command, bits(configuration_, 19, 16), sizeof(SubmissionEntry));
        status != Status::Success)
        return status;
    queues_.add_submission_queue(id, command.prp1, queue_entries(command), target);
    return Status::Success;
}

Status AdminCommands::delete_completion_queue(uint32_t id) {
    if (id == 0 || !queues_.has_completion_queue(id)) return Status::InvalidQueueIdentifier;
    if (queues_.is_completion_queue_used(id)) return Status::InvalidQueueDeletion;
    queues_.delete_completion_queue(id);
    return Status::Success;
}

void AdminCommands::get_features(const Command& command) {
    const uint32_t feature = bits(command.dword10, 7, 0);
    if (placement_.exists() && feature == DataPlacement::ModeFeature)
        return queues_.complete(command, placement_.access_mode(command, false));
    if (placement_.exists() && feature == DataPlacement::EventsFeature) {
        Bytes list;
        const Outcome outcome = placement_.get_events(command, list);
        return reply(command, outcome, list, list.size());
    }
    const Outcome outcome = features_.get(command);
    if (feature != HostMemory::feature) return queues_.complete(command, outcome);
    reply(command, outcome, features_.host_memory.attributes().bytes, page_bytes);
}

void AdminCommands::set_features(const Command& command) {
    const uint32_t feature = bits(command.dword10, 7, 0);
    if (placement_.exists() && feature == DataPlacement::ModeFeature)
        return queues_.complete(command, placement_.access_mode(command, true));
    if (!placement_.exists() || feature != DataPlacement::EventsFeature)
        return queues_.complete(command, features_.set(command));
    receive_data(port_, command, bits(command.dword11, 23, 16),
                 [this, command](Status status, const SharedData& data) {
                     queues_.complete(
                         command,
                         {status == Status::Success ? placement_.set_events(command, data->bytes) : status});
                 });
}

void AdminCommands::exchange_directive(const Command& command) {
    if (!placement_.exists()) return queues_.complete(command, {Status::InvalidOpcode});
    if (!has_namespace(drive_.model, command.namespace_id))
        return queues_.complete(command, {Status::InvalidNamespace});
    if (command.opcode == DirectiveSend)
        return queues_.complete(command, {placement_.send_directive(command)});
    Structure data(page_bytes);
    const Status status = placement_.receive_directive(command, data);
    reply(command, {status}, std::move(data.bytes),
          std::min(4 * (uint64_t{command.dword10} + 1), page_bytes));
}

// There is one format, and no secure erase. A namespace is discarded, or its zones are reset.
void AdminCommands::format(const Command& command) {
    constexpr uint32_t other_format_or_protection = 0x30ef;
    const Device& model = drive_.model;
    const bool is_for_all = command.namespace_id == all_namespaces;
    if (!is_for_all && !is_active(model, configuration_, command.namespace_id))
        return queues_.complete(command, {Status::InvalidNamespace});
    if ((command.dword10 & other_format_or_protection) != 0)
        return queues_.complete(command, {Status::InvalidFormat});
    if (bits(command.dword10, 11, 9) != 0) return queues_.complete(command, {Status::InvalidField});
    std::vector<Request> requests;
    for (uint32_t id = 1; has_namespace(model, id); ++id) {
        if (!is_active(model, configuration_, id) || (!is_for_all && id != command.namespace_id)) continue;
        const Disk disk = disk_of(model, id);
        if (disk.zones() != nullptr) {
            std::ranges::copy(disk.requests_for_all(ZoneAction::Reset, 0), std::back_inserter(requests));
        } else {
            requests.push_back(
                {.operation = Operation::Discard, .offset = disk.offset_of(0), .size = disk.size()});
        }
    }
    port_.change(requests, [this, command](const Port::Result& result) {
        queues_.complete(command, {result.succeeded ? Status::Success : Status::WriteFault});
    });
}

void AdminCommands::reply(const Command& command, Outcome outcome, Bytes bytes, uint64_t size) {
    if (outcome.status != Status::Success) return queues_.complete(command, outcome);
    send_bytes(port_, command, std::move(bytes), size,
               [this, command, outcome](Status sent, const SharedData&) {
                   queues_.complete(command, {sent, outcome.result});
               });
}

}  // namespace kilnsim::nvme
