#include "nvme/features.h"

#include "nvme/command_sets.h"

namespace kilnsim::nvme {
namespace {

enum Feature : uint8_t {
    Arbitration = 0x01,
    PowerManagement = 0x02,
    TemperatureThreshold = 0x04,
    ErrorRecovery = 0x05,
    VolatileWriteCache = 0x06,
    NumberOfQueues = 0x07,
    InterruptCoalescing = 0x08,
    InterruptVector = 0x09,
    WriteAtomicity = 0x0a,
    EventConfiguration = 0x0b,
    CommandSetProfile = 0x19,
};

}  // namespace

Outcome Features::access(const Command& command, bool sets) {
    const uint32_t feature = bits(command.dword10, 7, 0), given = command.dword11;
    const bool names_namespace = has_namespace(model_, command.namespace_id);
    if (!names_namespace && command.namespace_id != 0 && command.namespace_id != all_namespaces)
        return {Status::InvalidNamespace};
    if (sets && bit(command.dword10, 31)) return {Status::FeatureNotSaveable};
    if (!sets && bits(command.dword10, 10, 8) != 0) return {Status::InvalidField};  // only current values
    if (sets && names_namespace && feature != ErrorRecovery) return {Status::FeatureNotNamespaceSpecific};

    const auto plain = [&](uint32_t& value, uint32_t defined_bits) -> Outcome {
        if (sets) value = given & defined_bits;
        return {.result = sets ? 0 : value};
    };
    switch (feature) {
        case Arbitration:
            return plain(values_.arbitration, 0xffffff07);
        case PowerManagement:
            if (sets && !enter_power_state(given)) return {Status::InvalidField};
            return plain(values_.power, 0xff);
        case TemperatureThreshold: {
            const uint32_t sensor = bits(given, 19, 16), side = bits(given, 21, 20);
            if (side > 1 || (sensor != 0 && !(sets && sensor == 0xf))) return {Status::InvalidField};
            return plain(values_.temperatures[side], 0xffff);
        }
        case ErrorRecovery:
            if (sets && bit(given, 16)) return {Status::InvalidField};  // unwritten blocks read as zeros
            return plain(values_.error_recovery, 0xffff);
        case VolatileWriteCache:
            return plain(values_.write_cache, 1);
        case NumberOfQueues:
            return {sets ? set_queue_counts(given) : Status::Success, values_.queue_counts};
        case InterruptCoalescing:
            return plain(interrupts_.coalescing, 0xffff);
        case InterruptVector: {
            const uint32_t vector = bits(given, 15, 0);
            if (vector >= Pci::vectors) return {Status::InvalidField};
            uint64_t& exempt = interrupts_.uncoalesced_vectors;
            if (sets) exempt = (exempt & ~(uint64_t{1} << vector)) | uint64_t{bits(given, 16, 16)} << vector;
            return {.result = sets ? 0 : static_cast<uint32_t>(exempt >> vector & 1) << 16 | vector};
        }
        case WriteAtomicity:
            return plain(values_.atomicity, 1);
        case EventConfiguration:
            return plain(values_.events, 0xff);
        case CommandSetProfile:  // there is one combination, number 0
            if (!has_zoned_set(model_)) return {Status::InvalidField};
            return {sets && bits(given, 8, 0) != 0 ? Status::CommandSetCombinationRejected : Status::Success};
        case HostMemory::feature:
            if (!host_memory.is_wanted()) return {Status::InvalidField};
            return sets ? Outcome{host_memory.set(command)}
                        : Outcome{.result = host_memory.is_lent() ? 1U : 0U};
        default:
            return {Status::InvalidField};
    }
}

bool Features::enter_power_state(uint32_t feature_value) {
    const uint32_t state = bits(feature_value, 4, 0);
    PowerCap* const cap = model_.power_cap();
    if (cap == nullptr) return state == 0;
    if (state >= cap->caps().size()) return false;
    cap->enter(state);
    return true;
}

Status Features::set_queue_counts(uint32_t wanted) {
    const uint32_t submission = bits(wanted, 15, 0), completion = bits(wanted, 31, 16);
    if (queues_.has_io_queues()) return Status::CommandSequenceError;
    if (submission == 0xffff || completion == 0xffff) return Status::InvalidField;
    values_.queue_counts = std::min(completion, queue_ids - 2) << 16 | std::min(submission, queue_ids - 2);
    return Status::Success;
}

}  // namespace kilnsim::nvme
