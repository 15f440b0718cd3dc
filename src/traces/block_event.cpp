#include "traces/block_event.h"

namespace kilnsim::traces {

std::optional<uint16_t> flags_of_rwbs(std::string_view rwbs) {
    if (rwbs.empty()) return {};
    Action action = Action::None;
    uint16_t flags = 0;
    const auto letter = [&](size_t at) { return at < rwbs.size() ? rwbs[at] & ~0x20 : 0; };
    for (size_t at = 0; at < rwbs.size(); ++at) {
        switch (letter(at)) {
            case 'R':
                if (action == Action::None) action = Action::Read;
                break;
            case 'W':
                action = Action::Write;
                break;
            case 'D':
                action = Action::Discard;
                break;
            case 'Z':
                if (action == Action::Write) {
                    action = Action::WriteZeroes;
                } else if (letter(++at) == 'R') {
                    action = letter(at + 1) == 'A' ? Action::ResetAll : Action::Reset;
                } else {
                    action = letter(at) == 'A'   ? Action::Append
                             : letter(at) == 'O' ? Action::Open
                             : letter(at) == 'C' ? Action::Close
                             : letter(at) == 'F' ? Action::Finish
                                                 : Action::OtherOnZone;
                }
                break;
            case 'F':
                flags |= flag::any_flush | (at == 0 ? flag::preflush : flag::fua);
                break;
            case 'B':  // a barrier, before Linux 2.6.37
                flags |= flag::any_flush | flag::preflush;
                break;
            case 'S':
                flags |= flag::sync;
                break;
            case 'M':
                flags |= flag::metadata;
                break;
            default:
                if (std::string_view("NAEUPCO").find(static_cast<char>(letter(at))) == std::string_view::npos)
                    return {};
        }
    }
    return flags | static_cast<uint16_t>(action);
}

std::string_view rwbs_of_scsi(uint64_t opcode) {
    switch (opcode) {
        case 0x08:
        case 0x28:
        case 0x88:
        case 0xf8:  // HPB READ
            return "R";
        case 0x0a:
        case 0x2a:
        case 0x8a:
            return "W";
        case 0x35:
        case 0x91:
            return "F";
        case 0x42:
            return "D";
        default:
            return "N";
    }
}

std::string device_name(uint64_t number) {
    // Perfetto stores the number as user space encodes it, and other tools as the kernel does. Read the first
    // way, the kernel's gives major 0, which no block device has.
    uint64_t major = number >> 8 & 0xfff, minor = (number & 0xff) | (number >> 12 & 0xfff00);
    if (major == 0) {
        major = number >> 20;
        minor = number & 0xfffff;
    }
    return std::to_string(major) + ',' + std::to_string(minor);
}

}  // namespace kilnsim::traces
