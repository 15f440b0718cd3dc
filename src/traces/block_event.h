// What a kernel's tracer logs on the way from an app's write to the disk's answer.

#pragma once

#include "traces/requests.h"

namespace kilnsim::traces {

enum class Stage : uint8_t {
    Queue,
    Start,
    Insert,
    Issue,
    Requeue,
    Complete,
    Done,
    BioComplete,
    UfsCommand,
    UfsResponse,
    FileWrite,
    SyncEnter,
    SyncExit,
};
inline constexpr std::array<std::string_view, 13> stage_names{
    "queue",        "start",       "insert",       "issue",      "requeue",    "complete",  "done",
    "bio_complete", "ufs_command", "ufs_response", "file_write", "sync_enter", "sync_exit",
};

struct Tracepoint {
    std::string_view name;
    Stage stage;
};
inline constexpr auto tracepoints = std::to_array<Tracepoint>({
    {"block_rq_issue", Stage::Issue},
    {"block_rq_complete", Stage::Complete},
    {"block_rq_insert", Stage::Insert},
    {"block_rq_requeue", Stage::Requeue},
    {"block_bio_queue", Stage::Queue},
    {"block_bio_complete", Stage::BioComplete},
    {"block_io_start", Stage::Start},
    {"block_io_done", Stage::Done},
    {"ufshcd_command", Stage::UfsCommand},
    {"f2fs_write_begin", Stage::FileWrite},
    {"f2fs_sync_file_enter", Stage::SyncEnter},
    {"f2fs_sync_file_exit", Stage::SyncExit},
    {"ext4_da_write_begin", Stage::FileWrite},
    {"ext4_sync_file_enter", Stage::SyncEnter},
    {"ext4_sync_file_exit", Stage::SyncExit},
});

// These are logged in the thread that passes the request on. The others come from an interrupt.
constexpr bool is_submission(Stage stage) { return stage <= Stage::Issue || stage == Stage::UfsCommand; }

enum class Action : uint8_t {
    None,
    Read,
    Write,
    Discard,
    WriteZeroes,
    Append,
    Open,
    Close,
    Finish,
    Reset,
    ResetAll,
    OtherOnZone
};

// An event's flags hold its Action in the low bits.
namespace flag {
inline constexpr uint16_t action = 0xf, fua = 1 << 4, preflush = 1 << 5, any_flush = 1 << 6, sync = 1 << 7,
                          metadata = 1 << 8, journal = 1 << 9;
inline constexpr uint16_t old_ufs_driver = 1 << 10;  // it says "send" where later ones say "send_req"
inline constexpr uint16_t no_sector = 1 << 11;       // blkparse gives an empty request's only as it completes
}  // namespace flag

constexpr Action action_of(uint16_t flags) { return static_cast<Action>(flags & flag::action); }

inline constexpr int64_t sector_bytes = 512, ufs_block_bytes = 4096, max_byte = int64_t{1} << 60;
inline constexpr int64_t ufs_group_bits = 0x3f;  // of the command's byte that the driver logs as group_id
inline constexpr int64_t second_ns = 1'000'000'000;

struct BlockEvent {
    int64_t line = 0, time_ns = 0;
    int64_t offset = 0;  // a UFS command's is its LBA, in a unit that the Survey finds
    int64_t size = 0;    // -1 if the UFS driver did not log it
    int64_t tag = 0;     // a UFS command's tag, a file event's inode, or else a file's name in Names
    uint32_t device = 0, app = 0;  // in Names
    uint32_t thread = 0;
    uint16_t flags = 0;
    Stage stage = Stage::Queue;
    uint8_t stream = 0;  // a UFS write's group number

    Action action() const { return action_of(flags); }
    bool has(uint16_t bit) const { return (flags & bit) != 0; }
    bool is_on_zone() const { return action() >= Action::Open && action() <= Action::ResetAll; }
    Op op() const;  // of an append, Write
    void shift(int64_t ns) { time_ns = wrapping_sum(time_ns, ns); }
};

inline Op BlockEvent::op() const {
    if (size > 0 && action() == Action::Read) return Op::Read;
    if (size > 0 && action() == Action::Write) return Op::Write;
    if (size < 0) return Op::None;
    static_assert(static_cast<int>(Action::Open) == static_cast<int>(Op::Open) + 1);
    if (is_on_zone()) return static_cast<Op>(static_cast<int>(action()) - 1);
    // A request has no bytes left by the time that it is done.
    const bool has_range = size > 0 || stage == Stage::Done;
    switch (action()) {
        case Action::Discard:
            return Op::Discard;
        case Action::WriteZeroes:
            return has_range ? Op::Discard : Op::None;
        case Action::Write:
            return has_range ? Op::Write : Op::Flush;
        case Action::Append:
            return has_range ? Op::Write : Op::None;
        case Action::Read:
            if (has_range) return Op::Read;
            [[fallthrough]];
        case Action::None:
            return size == 0 && has(flag::any_flush) ? Op::Flush : Op::None;
        default:
            return Op::None;
    }
}

struct Events {
    using Row = BlockEvent;
    std::vector<Row> rows;

    static Events with_rows(std::vector<Row> others) { return {std::move(others)}; }
};

// Nothing if these are not the letters of an RWBS field.
std::optional<uint16_t> flags_of_rwbs(std::string_view rwbs);
std::string_view rwbs_of_scsi(uint64_t opcode);
std::string device_name(uint64_t number);

}  // namespace kilnsim::traces
