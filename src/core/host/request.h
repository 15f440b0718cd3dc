#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "sim/tags.h"

namespace kilnsim {

enum class Operation : uint8_t { Read, Write, Discard, Flush, Zone };
inline constexpr size_t operation_count = 5;

// An append is a Write, and the others are the operation Zone. All but a report name their zone's first byte.
enum class ZoneAction : uint8_t { None, Append, Open, Close, Finish, Reset, List };
inline constexpr std::array<std::string_view, 7> zone_action_names{"",       "append", "open",  "close",
                                                                   "finish", "reset",  "report"};

enum class ZoneError : uint8_t {
    None,
    InvalidWrite,  // not at the write pointer
    Boundary,
    Full,
    TooManyOpen,
    TooManyActive,
    InvalidTransition,
    InvalidField  // not a zone's first byte, or not for this type of zone, as a discard in a sequential one
};
inline constexpr std::array<std::string_view, 8> zone_error_names{"",
                                                                  "invalid_write",
                                                                  "boundary",
                                                                  "full",
                                                                  "too_many_open",
                                                                  "too_many_active",
                                                                  "invalid_transition",
                                                                  "invalid_field"};

enum class CacheUse : uint8_t { Default, Off, Writes, Reads, WritesAndReads };

inline constexpr uint64_t max_request_bytes = uint64_t{1} << 32;  // of a read or a write

struct Request {
    Operation operation = Operation::Read;
    bool fua = false;       // the write completes only once it is on flash
    bool preflush = false;  // the cache is flushed first
    bool has_more = false;  // the next write has more of the same page, and is the one that waits for flash
    bool is_ramp = false;   // its app's figures leave it out
    CacheUse cache = CacheUse::Default;
    ZoneAction zone_action = ZoneAction::None;
    // A zoned device sets these two. It also moves an append's offset to where its data goes, and sets a zone
    // operation's size to what the zone held.
    ZoneError zone_error = ZoneError::None;
    bool finds_zone_full = false;
    uint32_t part_of : 24 = 0;  // see SplitRequest; 0 for a whole request
    uint32_t flow = 0;          // picks the submission queue, and the figures that it counts in
    uint64_t offset = 0, size = 0;
    Time arrival = 0;  // may lie before the submission, if the host had to hold it back
    uint64_t id = 0;   // the caller's own
    Tags tags{};

    bool caches_writes() const { return cache != CacheUse::Off && cache != CacheUse::Reads; }
    bool writes_through() const { return fua || !caches_writes(); }
    bool keeps_reads(bool by_default) const {
        return cache == CacheUse::Default ? by_default : cache >= CacheUse::Reads;
    }
};

enum class Part : uint8_t {
    Queue,
    Wake,
    Link,
    Firmware,
    Cache,
    FlashWait,
    Cleaning,
    IdleWork,
    Array,
    Transfer,
    Ecc,
    FirstDeclared,  // see Flash::blame_for
    SecondDeclared
};
inline constexpr size_t part_count = static_cast<size_t>(Part::SecondDeclared) + 1;
inline constexpr std::array<std::string_view, 11> part_names{"queue", "wake_up",    "link",     "firmware",
                                                             "cache", "flash_wait", "cleaning", "idle_work",
                                                             "array", "transfer",   "ecc"};

// Where a request's time has gone so far. The parts always add up to the time from its arrival to `mark`.
struct Timeline {
    Time mark = 0;
    std::array<Time, part_count> parts{};

    void start(Time arrival) {
        mark = arrival;
        // In two, since GCC clears so many words at once with a string instruction, which is slow to start.
        std::fill_n(parts.begin(), part_count / 2, 0);
        std::fill_n(parts.begin() + part_count / 2, part_count - part_count / 2, 0);
    }
    void spend(Part part, Time until) {
        parts[static_cast<size_t>(part)] += until - mark;
        mark = until;
    }
    Time operator[](Part part) const { return parts[static_cast<size_t>(part)]; }
};

struct Completion {
    Request request;
    Timeline timeline;    // of the slowest piece; its mark is the completion time
    Time taken = 0;       // when the device took the request from its queue
    bool failed = false;  // a read's data is lost; the device is worn out, and takes no more writes; or see
                          // `zone_error`
};

}  // namespace kilnsim
