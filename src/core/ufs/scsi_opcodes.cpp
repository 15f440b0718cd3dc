#include "ufs/scsi_opcodes.h"

#include <algorithm>
#include <array>

namespace kilnsim::ufs {
namespace {

// The command's bytes: its opcode, its service action if it has one, and the other bits that are looked at.
struct Usage {
    std::array<uint8_t, 16> bytes;

    uint8_t opcode() const { return bytes[0]; }
    bool is_for_zones() const { return opcode() == ZoneIn || opcode() == ZoneOut; }
    bool has_action() const {
        return opcode() == ServiceActionIn || opcode() == MaintenanceIn || is_for_zones();
    }
    uint8_t action() const { return has_action() ? bytes[1] : 0; }
    size_t length() const { return std::array{6, 10, 10, 0, 16, 12}[opcode() >> 5]; }
};

constexpr uint8_t any = 0xff;
constexpr auto usages = std::to_array<Usage>({
    {{TestUnitReady}},
    {{RequestSense, 0, 0, 0, any}},
    {{Read6, 0x1f, any, any, any}},
    {{Write6, 0x1f, any, any, any}},
    {{Inquiry, 0x01, any, any, any}},
    {{ModeSelect6, 0x10, 0, 0, any}},
    {{ModeSense6, 0, any, any, any}},
    {{StartStopUnit, 0, 0, 0, 0xf5}},
    {{ReadCapacity10}},
    {{Read10, 0x18, any, any, any, any, 0, any, any}},
    {{Write10, 0x18, any, any, any, any, 0, any, any}},
    {{SynchronizeCache10, 0, any, any, any, any, 0, any, any}},
    {{Unmap, 0, 0, 0, 0, 0, 0, any, any}},
    {{LogSense, 0, 0x3f, 0, 0, 0, 0, any, any}},
    {{ModeSelect10, 0x10, 0, 0, 0, 0, 0, any, any}},
    {{ModeSense10, 0, any, any, 0, 0, 0, any, any}},
    {{Read16, 0x18, any, any, any, any, any, any, any, any, any, any, any, any}},
    {{Write16, 0x18, any, any, any, any, any, any, any, any, any, any, any, any}},
    {{SynchronizeCache16, 0, any, any, any, any, any, any, any, any, any, any, any, any}},
    {{ZoneOut, CloseZone, any, any, any, any, any, any, any, any, 0, 0, 0, 0, 0x01}},
    {{ZoneOut, FinishZone, any, any, any, any, any, any, any, any, 0, 0, 0, 0, 0x01}},
    {{ZoneOut, OpenZone, any, any, any, any, any, any, any, any, 0, 0, 0, 0, 0x01}},
    {{ZoneOut, ResetWritePointer, any, any, any, any, any, any, any, any, 0, 0, 0, 0, 0x01}},
    {{ZoneIn, ReportZones, any, any, any, any, any, any, any, any, any, any, any, any, 0xbf}},
    {{ServiceActionIn, ReadCapacity16, 0, 0, 0, 0, 0, 0, 0, 0, any, any, any, any}},
    {{ServiceActionIn, GetStreamStatus, 0, 0, any, any, 0, 0, 0, 0, any, any, any, any}},
    {{ReportLuns, 0, any, 0, 0, 0, any, any, any, any}},
    {{MaintenanceIn, ReportOpcodes, 0x07, any, any, any, any, any, any, any}},
});

std::vector<Usage> usages_of(UnitOptions options) {
    constexpr uint8_t group_number = 0x3f;
    std::vector<Usage> offered;
    for (Usage usage : usages) {
        if (options.has_streams && usage.opcode() == Write10) usage.bytes[6] = group_number;
        if (options.has_streams && usage.opcode() == Write16) usage.bytes[14] = group_number;
        if ((options.has_zones || !usage.is_for_zones()) &&
            (options.has_streams || usage.action() != GetStreamStatus))
            offered.push_back(usage);
    }
    return offered;
}

Structure all_opcodes(const std::vector<Usage>& offered) {
    Structure list(4);
    for (const Usage& usage : offered) {
        Structure entry(8);
        entry.put<uint8_t>(0, usage.opcode());
        entry.put<uint8_t>(3, usage.action());
        entry.put<uint8_t>(5, usage.has_action() ? 1 : 0);
        entry.put<uint8_t>(7, usage.length());
        list.append(entry);
    }
    list.put_big_endian(0, 4, list.size() - 4);
    return list;
}

}  // namespace

Structure supported_opcodes(UnitOptions options, uint8_t question, uint8_t opcode, uint16_t action) {
    enum Question : uint8_t { All, ByOpcode, ByOpcodeAndAction, ByEither };
    constexpr uint8_t unsupported = 1, standard = 3;
    std::vector<Usage> offered = usages_of(options);
    if (question == All) return all_opcodes(offered);
    std::erase_if(offered, [&](const Usage& usage) { return usage.opcode() != opcode; });
    if (question > ByEither ||
        (!offered.empty() && question == (offered[0].has_action() ? ByOpcode : ByOpcodeAndAction)))
        return Structure();
    const auto usage =
        question == ByOpcode ? offered.begin() : std::ranges::find(offered, action, &Usage::action);
    const size_t length = usage != offered.end() ? usage->length() : 0;
    Structure answer(4 + length);
    answer.put_big_endian(0, 4, (length > 0 ? standard : unsupported) << 16 | length);
    if (length > 0) std::memcpy(&answer.bytes[4], usage->bytes.data(), length);
    return answer;
}

}  // namespace kilnsim::ufs
