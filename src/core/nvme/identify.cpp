#include "nvme/identify.h"

#include <cmath>

#include "nvme/command_sets.h"
#include "nvme/host_memory.h"
#include "nvme/zones.h"
#include "sim/error.h"
#include "sim/random.h"

namespace kilnsim::nvme {
namespace {

enum Subject : uint8_t {
    Namespace,
    OfController,
    ActiveNamespaces,
    NamespaceNames,
    NamespaceInCommandSet = 5,
    ControllerInCommandSet,
    ActiveNamespacesInCommandSet,
    EnduranceGroups = 0x19,
    CommandSetCombinations = 0x1c,
};

// A locally administered EUI-64. Devices with different seeds differ, so that a host can have several.
uint64_t namespace_name(const Device& model, uint32_t id) {
    return (scramble(model.seed()) + id - 1) << 8 | 0x02;
}

void describe_controller(Structure& data, const Device& model, bool has_placement) {
    const uint64_t seed = model.seed();
    const uint8_t has_one_namespace = model.logical_units().size() == 1 ? 1 : 0;
    const uint8_t log_attributes = 1 << 2 | (has_zoned_set(model) ? 1 << 1 : 0) | has_one_namespace;
    constexpr uint16_t dataset_management = 1 << 2, write_zeroes = 1 << 3;
    constexpr uint16_t format = 1 << 1, directives = 1 << 5;
    constexpr uint32_t endurance_groups = 1 << 4, flexible_data_placement = 1 << 19;
    constexpr uint8_t has_cache = 1, flushes_all_namespaces = 3 << 1;
    data.put<uint16_t>(0, pci_vendor);                                   // VID
    data.put<uint16_t>(2, pci_vendor);                                   // SSVID
    data.put_text(4, 20, concat(seed));                                  // SN
    data.put_text(24, 40, "Kilnsim");                                    // MN
    data.put_text(64, 8, firmware_revision);                             // FR
    data.put<uint8_t>(77, std::countr_zero(max_transfer / page_bytes));  // MDTS
    data.put<uint32_t>(80, version);                                     // VER
    data.put<uint8_t>(111, 1);                                           // CNTRLTYPE: I/O
    data.put<uint16_t>(256, format | (has_placement ? directives : 0));  // OACS
    data.put<uint8_t>(258, 3);                                           // ACL
    data.put<uint8_t>(259, max_event_requests - 1);                      // AERL
    data.put<uint8_t>(260, 1 << 1 | 1);                                  // FRMW: one slot, read-only
    data.put<uint8_t>(261, log_attributes);                              // LPA: offsets, effects, health
    data.put<uint8_t>(262, error_log_entries - 1);                       // ELPE
    data.put<uint16_t>(266, thresholds(model).warning);                  // WCTEMP
    data.put<uint16_t>(268, thresholds(model).critical);                 // CCTEMP
    data.put<uint8_t>(512, 0x66);                                        // SQES
    data.put<uint8_t>(513, 0x44);                                        // CQES
    data.put<uint32_t>(516, model.logical_units().size());               // NN
    data.put<uint16_t>(520, dataset_management | write_zeroes);          // ONCS
    data.put<uint8_t>(525, has_cache | flushes_all_namespaces);          // VWC
    const std::string name = concat("nqn.2014-08.org.nvmexpress:uuid:4b696c6e-7369-4d00-8000-", std::hex,
                                    scramble(seed) >> 17 | uint64_t{1} << 47);
    data.put_text(768, name.size(), name);  // SUBNQN
    if (!has_placement) return;
    data.put<uint32_t>(96, endurance_groups | flexible_data_placement);  // CTRATT
    data.put<uint16_t>(340, DataPlacement::endurance_group);             // ENDGIDMAX
}

// Without a cap, the most is the controller's with a program under way on every plane.
std::vector<double> most_watts_by_state(Device& model) {
    if (const PowerCap* const cap = model.power_cap()) return cap->caps();
    const NandCosts::Cost& program = model.flash().costs.program(0);
    return {model.power().range().second +
            model.geometry().planes * ratio(program.energy * 1e9, program.time)};
}

void describe_power_states(Structure& data, Device& model) {
    const std::vector<double> watts = most_watts_by_state(model);
    data.put<uint8_t>(263, static_cast<uint8_t>(watts.size() - 1));  // NPSS
    for (size_t state = 0; state < watts.size(); ++state) {
        const size_t descriptor = 2048 + 32 * state;
        const double hundredths = std::min(std::ceil(watts[state] * 100 - 1e-6), 65535.0);
        data.put<uint16_t>(descriptor, static_cast<uint16_t>(std::max(hundredths, 0.0)));  // MP
        for (const size_t rank : {12, 13, 14, 15})  // RRT, RRL, RWT, RWL
            data.put<uint8_t>(descriptor + rank, static_cast<uint8_t>(state));
    }
}

void describe_namespace(Structure& data, const Drive& drive, uint32_t id) {
    const auto [offset, capacity] = range_of(drive.model, id);
    const uint64_t in_use = drive.contents().bytes_in_use(offset, capacity);
    const Disk disk = disk_of(drive.model, id);
    const uint8_t reads_zeros = 1, zeroing_deallocates = disk.zones() == nullptr ? 1 << 3 : 0;
    for (const size_t field : {0, 8}) data.put<uint64_t>(field, disk.size() / block_bytes);  // NSZE, NCAP
    data.put<uint64_t>(16, std::min(in_use, capacity) / block_bytes);                        // NUSE
    data.put<uint8_t>(33, reads_zeros | zeroing_deallocates);                                // DLFEAT
    data.put<uint64_t>(48, capacity);                                                        // NVMCAP
    data.put<uint64_t>(120, namespace_name(drive.model, id));                                // EUI64
    data.put<uint8_t>(130, std::countr_zero(block_bytes));  // LBADS of format 0
}

// Those after `id`, of one command set or of any.
Status list_namespaces(Structure& data, const Device& model, uint32_t configuration, uint32_t id,
                       std::optional<uint32_t> set) {
    if (id >= all_namespaces - 1) return Status::InvalidNamespace;
    for (size_t place = 0; has_namespace(model, ++id);) {
        if (is_active(model, configuration, id) && (!set || *set == command_set_of(model, id)))
            data.put<uint32_t>(4 * place++, id);
    }
    return Status::Success;
}

void name_namespace(Structure& data, const Device& model, uint32_t id) {
    data.put<uint16_t>(0, 8 << 8 | 1);  // an EUI-64, of 8 bytes
    data.put<uint64_t>(4, namespace_name(model, id));
    if (!has_zoned_set(model)) return;
    data.put<uint16_t>(12, 1 << 8 | 4);  // a command set, of 1 byte
    data.put<uint8_t>(16, command_set_of(model, id));
}

}  // namespace

Status identify(const Command& command, Drive& drive, const DataPlacement& placement, uint32_t configuration,
                Structure& data) {
    const uint32_t id = command.namespace_id, set = bits(command.dword11, 31, 24);
    const bool is_namespace = is_active(drive.model, configuration, id);
    switch (bits(command.dword10, 7, 0)) {
        case Namespace:
            if (!has_namespace(drive.model, id)) return Status::InvalidNamespace;
            if (is_namespace) describe_namespace(data, drive, id);
            if (placement.exists()) data.put<uint16_t>(102, DataPlacement::endurance_group);  // ENDGID
            return Status::Success;
        case OfController:
            describe_controller(data, drive.model, placement.exists());
            describe_power_states(data, drive.model);
            HostMemory(drive.model).describe(data);
            return Status::Success;
        case ActiveNamespaces:
            return list_namespaces(data, drive.model, configuration, id, {});
        case NamespaceNames:
            if (!is_namespace) return Status::InvalidNamespace;
            name_namespace(data, drive.model, id);
            return Status::Success;
        // The rest are NVMe 2.0's. Linux asks any controller for the first two, and zeros promise nothing.
        case NamespaceInCommandSet:
            if (!is_namespace) return Status::InvalidNamespace;
            if (set == NvmSet) return Status::Success;
            if (set != command_set_of(drive.model, id)) return Status::InvalidField;
            describe_zoned_namespace(data, disk_of(drive.model, id));
            return Status::Success;
        case ControllerInCommandSet:
            if (!has_command_set(drive.model, set)) return Status::InvalidField;
            if (set == ZonedSet) describe_zoned_controller(data);
            return Status::Success;
        case ActiveNamespacesInCommandSet:
            if (!has_zoned_set(drive.model) || !has_command_set(drive.model, set))
                return Status::InvalidField;
            return list_namespaces(data, drive.model, configuration, id, set);
        case EnduranceGroups:  // their number, and those from the one that is given
            if (bits(command.dword11, 15, 0) <= DataPlacement::endurance_group)
                data.put<uint32_t>(0, DataPlacement::endurance_group << 16 | 1);
            return placement.exists() ? Status::Success : Status::InvalidField;
        case CommandSetCombinations:
            data.put<uint64_t>(0, 1 << NvmSet | 1 << ZonedSet);
            return has_zoned_set(drive.model) ? Status::Success : Status::InvalidField;
        default:
            return Status::InvalidField;
    }
}

}  // namespace kilnsim::nvme
