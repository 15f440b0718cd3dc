#pragma once

#include "host/log_layer/victim_policy.h"
#include "host/log_layer/zone_io.h"
#include "host/log_layer/zone_logs.h"
#include "sim/events.h"

namespace kilnsim {

// The host layer's garbage collection. It goes through one victim at a time, reads the valid blocks and
// appends them to the log of copies. What it has passed counts as room at once, so new writes are held to its
// pace and never wait for a whole zone. Amounts are in blocks.
class Collector final : public Stage {
public:
    Collector(const Config& config, const LogPlan& plan, BlockMap& map, ZoneLogs& logs, ZoneIo& io,
              const Events& events);

    uint64_t room() const { return logs_.blank() + passed_ + spent_.size() * plan_.zone_blocks; }
    uint64_t allowed_in(uint32_t log) const;  // of new data, just now
    double valid_share_of_victim() const;
    uint64_t copied() const { return copied_; }  // these two in the window
    uint64_t won() const { return won_; }

    void work();  // whatever can be begun

    void reset_statistics() override { copied_ = won_ = victims_ = 0; }
    void report(Report& report) const override;
    void serialize(Archive& archive) override;

    uint64_t aim = 0;  // the room that it works towards
    bool is_mounting = false;

private:
    struct Block {
        Unit owner;
        uint64_t place;
        Data data{};
        bool is_lost = false;
    };
    // A stretch of the victim, whose valid blocks make one write.
    struct Copy {
        std::vector<Block> blocks;
        uint64_t length = 0, expected = 0;
        uint32_t reads = 0;
    };
    // A victim that has no valid block left.
    struct Spent {
        enum class Step : uint8_t { AwaitsWrites, Flushes, AwaitsReads, Resets };

        ZoneId zone;
        uint64_t writes;  // the first so many may have replaced its data
        Step step = Step::AwaitsWrites;
    };

    Request command() const;
    uint64_t usable_zones() const;
    ZoneId best_victim(bool& has_to_wait) const;
    bool choose_victim();
    void begin_copy();
    void read(uint32_t id, std::span<Block> blocks);
    void on_read(const ZoneIo::Command& read, const Completion& completion);
    bool try_write(Copy& copy);
    void on_written(const ZoneIo::Command& write, const Completion& /*completion*/) {
        under_way_ -= write.blocks;
    }
    void end_victim();
    void move_on(Spent& spent);
    void on_step(const ZoneIo::Command& step, const Completion& completion);

    const LogPlan& plan_;
    BlockMap& map_;
    ZoneLogs& logs_;
    ZoneIo& io_;
    const Events& events_;
    std::unique_ptr<VictimPolicy> policy_;

    ZoneId victim_ = none;
    uint64_t scanned_ = 0, passed_ = 0;  // of the victim: the second has been copied too
    Pool<Copy> copies_;
    std::deque<uint32_t> read_copies_;
    uint64_t being_read_ = 0, under_way_ = 0;  // the first are among the second
    std::vector<Spent> spent_;
    bool awaits_victim_ = false;  // every zone that has stale data is still being written
    uint64_t copied_ = 0, won_ = 0, victims_ = 0;
};

}  // namespace kilnsim
