#pragma once

#include "ufs/model.h"
#include "ufs/sleep.h"
#include "ufs/task.h"

namespace kilnsim::ufs {

// The logical units. They carry out SCSI commands: their time in the model, and their bytes in the image.
class Scsi : Pinned {
public:
    Callback<Task&> on_reply;

    Scsi(Drive& drive, Port& port, Sleep& sleep);

    bool has(uint8_t unit) const { return has_unit(drive_.model, unit); }
    bool has_zones() const { return is_zoned(drive_.model, 0); }
    void execute(Task& task);
    void reset_unit(uint8_t unit);
    void serialize(Archive& archive) {
        archive("needs_attention", needs_attention_);
        disks_[0].serialize(archive);
        if (disks_.size() > 1) archive.items("further_disks", std::span(disks_).subspan(1));
    }

private:
    struct DiskState {
        bool caches_writes = true, is_stopped = false;

        void serialize(Archive& archive) {
            archive("caches_writes", caches_writes, "is_stopped", is_stopped);
        }
    };

    // The sense key, the additional code and its qualifier.
    enum class Sense : uint32_t {
        None = 0,
        NotStarted = 0x02'04'02,
        WriteError = 0x03'0c'00,
        UnrecoveredReadError = 0x03'11'00,
        InvalidUpiuField = 0x05'0e'03,
        ListLengthError = 0x05'1a'00,
        InvalidOpcode = 0x05'20'00,
        BlockOutOfRange = 0x05'21'00,
        UnalignedWrite = 0x05'21'04,
        WriteBoundaryViolation = 0x05'21'05,
        ReadOfInvalidData = 0x05'21'06,
        AccessToGapZone = 0x05'21'09,
        InvalidField = 0x05'24'00,
        NoSuchUnit = 0x05'25'00,
        InvalidListField = 0x05'26'00,
        SavingUnsupported = 0x05'39'00,
        WasReset = 0x06'29'00,
        InsufficientZoneResources = 0x07'55'0e,
    };

    static Structure sense_data(Sense sense);
    static Sense sense_of(ZoneError error);
    Sense take_condition(uint8_t unit);
    void execute_on_disk(Task& task, const Turns::Turn& turn);
    void inquire(Task& task);
    void start_or_stop(Task& task);
    void sense_mode(Task& task);
    void select_mode(Task& task);
    void sense_log(Task& task);
    void list_opcodes(Task& task);
    void transfer(Task& task, const Turns::Turn& turn, bool writes, uint64_t first_block, uint64_t blocks);
    void store(Task& task, const Request& request, uint64_t address);
    void report_zones(Task& task);
    void manage_zones(Task& task);
    void unmap(Task& task);
    void flush(Task& task, std::function<void()> then = {});

    bool holds(const Task& task, uint64_t first_block, uint64_t blocks) const;
    Tags tags_for(const Task& task) const;
    Disk disk_for(const Task& task) const { return {drive_.model, task.unit()}; }
    void report(Task& task, Structure data, uint64_t allocated);
    void send(Task& task);
    void receive(Task& task, uint64_t size, std::function<void()> then);
    Port::ResultStep after_change(Task& task, uint64_t bytes);
    void finish(Task& task, Sense sense = Sense::None, uint64_t bytes = 0);

    Drive& drive_;
    Port& port_;
    Sleep& sleep_;
    uint32_t streams_;
    std::array<uint8_t, 256> needs_attention_{};  // by unit
    std::vector<DiskState> disks_;
};

}  // namespace kilnsim::ufs
