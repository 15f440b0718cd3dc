#pragma once

#include <array>
#include <string_view>

#include "data/content.h"
#include "nand/geometry.h"
#include "sim/pool.h"
#include "sim/tags.h"

namespace kilnsim {

using OpId = uint32_t;

// Names an operation for as long as anyone cares to keep it. The default one is already finished.
struct OpRef {
    OpId id = none;
    uint32_t generation = 0;
    bool operator==(const OpRef&) const = default;
};

// A unit's data, and the operation that must end before it is in the controller.
struct Source {
    OpRef ready{};
    Data data{};
};

enum class OpKind : uint8_t { Read, Program, Erase, Maintenance, Join };

// Why flash is read or programmed. A saved device has these by number, so a new one goes last.
enum class Cause : uint8_t {
    Host,
    PartialUnit,
    Padding,
    Cleaning,
    WearLevelling,
    Table,
    Failure,
    Migration,
    OtherJob,
    Parity,
    Refresh,
    ReadReclaim
};
inline constexpr std::array<std::string_view, 12> cause_names{
    "host",      "read_modify_write", "padding", "cleaning", "wear_levelling", "tables", "failed_programs",
    "migration", "other_jobs",        "parity",  "refresh",  "read_reclaim"};

// What a die's time is blamed on by those who wait for it: garbage collection on demand, work begun in idle
// time, or one of the device's declared causes of waiting.
enum class Background : uint8_t { Cleaning, IdleWork, FirstDeclared, SecondDeclared, None };
using BackgroundTime = std::array<Time, static_cast<size_t>(Background::None)>;

struct Intent {
    Cause cause = Cause::Host;
    Priority priority = Priority::Medium;
    bool in_idle_time = false;            // nothing had asked for it yet
    Background blame = Background::None;  // from Flash::blame_for, in place of what its cause implies
    uint32_t flow = none;  // of the request that it serves; a program's is that of its first data

    static Intent of(const Tags& tags, Cause cause = Cause::Host) {
        return {.cause = cause, .priority = tags.priority, .flow = tags.flow};
    }
    Intent because_of(Cause other) const { return {.cause = other, .priority = priority, .flow = flow}; }

    bool is_background() const {
        return cause == Cause::Cleaning || cause == Cause::WearLevelling ||
               (cause >= Cause::Migration && cause != Cause::Parity);
    }
};

// Where the time of an operation, and of the reads that it waited for, went. The rest was waiting.
struct OpPath {
    Time array = 0, transfer = 0, ecc = 0, memory = 0;
    BackgroundTime background{};
};

struct Op {
    OpKind kind = OpKind::Read;
    uint8_t soft_reads = 0;  // the last of a read's retries, which are decoded together
    uint16_t plane_bit = 0;  // its plane in its die, while it is queued for a multi-plane command
    Intent intent;
    uint16_t retries = 0;  // that are to come. A program's is its second pass
    uint8_t lane = 0;
    bool queued = false, holds_block = false;
    bool interrupts = false;  // it is a queued read for which a program or an erase may be suspended
    uint16_t queue = 0;       // the die whose queue it goes to
    PageAddress page{none, 0};
    DieId die = 0;
    uint32_t bytes = 0;       // over the channel
    uint32_t program = none;  // its buffer
    Time command_time = 0, array_time = 0;
    double decode_time = 0;  // of a codeword, on the last attempt
    OpPath path;
    BackgroundTime background_before{};  // its die's total, when it began to wait
    uint64_t ticket = 0;                 // its place in the order in which operations began to wait
    Links links;

    bool is_foreground_read() const { return kind == OpKind::Read && !intent.is_background(); }
    Background background() const {
        if (intent.blame != Background::None) return intent.blame;
        if (!intent.is_background() && !intent.in_idle_time)
            return intent.flow == Tags::flow_of_copies ? Background::Cleaning : Background::None;
        return intent.in_idle_time ? Background::IdleWork : Background::Cleaning;
    }
};

}  // namespace kilnsim
