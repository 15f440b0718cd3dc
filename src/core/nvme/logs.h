#pragma once

#include "nvme/data_placement.h"
#include "nvme/features.h"

namespace kilnsim::nvme {

// The log pages, and the asynchronous events that tell the host to read them.
class Logs {
public:
    Logs(const Device& model, Queues& queues, const Features& features, const DataPlacement& placement)
        : model_(model), queues_(queues), features_(features), placement_(placement) {}

    void count_transfer(bool is_write, uint64_t bytes);
    void note_error(const Command& command, Status status);
    void note_bad_doorbell(Queues::Doorbell fault);
    void keep_media_errors();  // before the model's statistics are reset

    // Fills `page` unless the command is refused.
    Status read(const Command& command, Bytes& page);
    void request_event(const Command& command);
    void report_events();

    void reset() { events_ = {}; }
    void serialize(Archive& archive);

private:
    enum EventType : uint8_t { Error, Health };

    struct ErrorEntry {
        uint64_t count;
        uint16_t queue, id, status, parameter;
        uint64_t block;
        uint32_t namespace_id;
        std::array<uint32_t, 9> reserved;
    };
    static_assert(sizeof(ErrorEntry) == 64);

    struct Events {
        std::deque<uint16_t> requests;
        std::array<uint32_t, 2> pending{none, none};  // the event's information, by type
        std::array<bool, 2> is_masked{};              // until its log is read
        uint32_t warnings_seen = 0;
    };

    void add_error(ErrorEntry entry);
    uint32_t warnings(bool is_spare_low, uint32_t wanted) const;
    uint64_t media_errors() const;
    Bytes health() const;
    Bytes endurance_group() const;

    const Device& model_;
    Queues& queues_;
    const Features& features_;
    const DataPlacement& placement_;
    std::array<uint64_t, 2> commands_{}, blocks_{};  // read, written
    uint64_t earlier_media_errors_ = 0;
    std::array<ErrorEntry, error_log_entries> errors_{};  // the newest first
    Events events_;
    Time next_spare_check_ = 0;
    bool is_spare_low_ = false;
};

}  // namespace kilnsim::nvme
