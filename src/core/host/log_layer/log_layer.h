#pragma once

#include <optional>

#include "data/ledger.h"
#include "host/log_layer/layer_account.h"
#include "host/split_request.h"
#include "idle/idle_manager.h"

namespace kilnsim {

// A log-structured layer in the host, which shows a zoned device as an ordinary disk. It appends each write
// to a log, maps it there as it is sent, and wins zones back by copying. It takes no processor time.
class LogLayer final : public Stage {
public:
    struct Context {
        const Config& config;
        const LogPlan& plan;
        const ZoneTable& zones;
        Events& events;
        const IdleManager& idle;
        std::function<bool()> charges_unwritten_reads;
        std::function<void(const std::map<ZoneId, uint64_t>&)> place_write_pointers;
        const FlashCounters& flash;
        uint64_t page_size;
        bool is_timed;
    };
    using HasData = std::function<bool(uint64_t)>;  // of a place

    Callback<const Completion&> on_completion;

    explicit LogLayer(Context context);

    void send_commands_to(Callback<const Request&> device) { io_.on_command = device; }
    void set_timed(bool is_timed) { is_timed_ = is_timed; }  // while nothing is under way
    void expect(const Request& request) const;
    void submit(const Request& request);
    void served(const Completion& completion);  // each of its commands

    uint64_t outstanding() const { return tasks_.in_use(); }
    bool has_commands() const { return io_.outstanding() > 0; }
    uint64_t stranded_blocks() const { return io_.stranded_blocks(); }
    uint64_t bytes_read() const { return io_.bytes_read; }  // from the device, in the window
    uint64_t bytes_written() const { return io_.bytes_written; }
    uint64_t valid_bytes() const { return map_.valid() * plan_.block_size; }
    LayerAccount& space() { return account_; }

    // Gives how many places, from the first, the device must have written.
    uint64_t precondition(uint64_t blocks, std::optional<HotRuns> aged, uint64_t seed);
    void start_checking();
    // After the device's own mount. It goes on until it has no commands, and then takes `end_mount`.
    void begin_mount(LogLayer& before_cut, const HasData& has_data, Report& report);
    void end_mount() { collector_.is_mounting = false; }
    void audit() const;

    void reset_statistics() override;
    void report(Report& report) const override;
    void serialize(Archive& archive) override;
    void serialize_lasting(Archive& archive) override { map_.serialize_labels(archive); }

private:
    // A block of which a write has only a part, as it was read.
    struct OldBlock {
        uint64_t place = nowhere, life = 0;
        Data data{};
        bool is_lost = false;
    };
    struct Task : SplitRequest {
        enum class Step : uint8_t { Flushes, Waits, ReadsOldBlocks, Ends };

        Step step = Step::Ends;
        Unit next = 0, end = 0;       // the blocks that have yet to be written
        std::array<OldBlock, 2> old;  // the first and the last
        std::vector<Ledger::Check> checks;
        std::vector<Promises::Span> promises;
    };

    void work();
    void on_idle(uint32_t /*tag*/);
    Request next_command(uint32_t id);
    ZoneIo::Command part(uint32_t id, uint64_t place = 0, uint64_t blocks = 0);
    void begin(uint32_t id);
    bool carry_out(uint32_t id);
    void on_part(const ZoneIo::Command& command, const Completion& completion);
    void end_soon(uint32_t id);
    void end(uint32_t id);

    void read(uint32_t id);
    void read_run(uint32_t id, Unit first, uint64_t blocks, uint64_t place);
    Extent extent_in(Unit block, const Request& request) const;
    bool try_write(uint32_t id);
    bool has_old_blocks(uint32_t id);
    void on_old_block(const ZoneIo::Command& command, const Completion& completion);
    void append(uint32_t id, uint32_t log, uint64_t most);
    void discard(const Request& request);

    void collect_up_to(uint64_t room);
    void rest();  // straight after `precondition`
    void scan_next(const ZoneIo::Command& /*last*/, const Completion& /*completion*/);

    const LogPlan& plan_;
    const ZoneTable& zones_;
    Events& events_;
    const IdleManager& idle_;
    std::function<bool()> charges_unwritten_reads_;
    std::function<void(const std::map<ZoneId, uint64_t>&)> place_write_pointers_;
    bool is_timed_;
    BlockMap map_;
    ZoneLogs logs_;
    ZoneIo io_;
    Collector collector_;
    LayerAccount account_;
    std::unique_ptr<Ledger> ledger_;

    Pool<Task> tasks_;
    std::deque<uint32_t> arrived_, waiting_;  // the second are writes
    DelayLine ending_;
    TimerId idle_timer_;
    bool is_working_ = false;
    uint64_t scanned_ = 0;
};

}  // namespace kilnsim
