#pragma once

#include "host/arbitration.h"
#include "host/coalescing.h"
#include "host/data_path.h"
#include "host/firmware.h"
#include "host/hpb.h"
#include "host/intake.h"
#include "host/link.h"
#include "host/power.h"
#include "host/task_queue.h"

namespace kilnsim {

// A request's way in and out: the host's queues, the link, the firmware, and the data path between.
class Controller final : public Stage {
public:
    Callback<const Completion&> on_completion;

    Controller(const Config& config, UnitPath& units, Flash& flash, Events& events, PowerStates& power,
               uint64_t seed);

    [[gnu::flatten]] void submit(const Request& request);
    void resume() { path_.resume(); }
    uint64_t outstanding() const { return work_.commands.in_use(); }
    size_t queues() const { return inside_from_.size(); }
    bool has_commands_inside() const { return inside_ > 0; }

    Link& link() { return *link_; }

    void reset_statistics() override;
    void report(Report& report) const override;
    void serialize(Archive& archive) override {
        archive("arbitration", arbitration_, "link", Swappable{*link_});
        if (hpb_) archive.optional("hpb", Swappable{*hpb_});
    }
    double link_energy(uint64_t bytes) const {
        return static_cast<double>(bytes + side_traffic_.bytes()) * byte_energy_;
    }

private:
    struct Driver {
        Server submitter, completer;
    };

    struct Line {
        IndexList waiting;
        bool has_turn = false;
        Links links;
    };

    void enqueue(CommandId id);
    [[gnu::noinline]] void wait_for_slot(CommandId id);
    [[gnu::noinline]] void give_slot(uint32_t freed_queue);
    void update_turns(uint32_t queue);
    uint64_t take_next(uint32_t of_class);
    void take(CommandId id);
    void begin(CommandId id) { tasks_ ? tasks_->offer(id) : start(id); }
    void start(CommandId id);
    void split(CommandId id, Server& core);
    [[gnu::noinline]] void split_after_flush(CommandId id) {
        split(id, core_for(work_.commands[id].request));
    }
    PieceId new_piece(CommandId id, Operation operation, uint64_t offset, uint64_t end);
    Time paced(uint64_t bytes);
    [[gnu::flatten]] void on_firmware_done(PieceId id);
    [[gnu::flatten]] void on_data_arrived(PieceId id) { path_.begin(id); }
    [[gnu::flatten]] void on_piece_done(PieceId id);
    void receive(PieceId id);
    void answer(PieceId id);
    void transfer(PieceId id) { work_.pieces[id].operation == Operation::Read ? answer(id) : receive(id); }
    [[gnu::flatten]] void on_response(CommandId id);
    void tell_host(CommandId id);
    void complete(CommandId id);
    Server& idlest_core();
    Server& core_for(const Request& request);
    Driver& driver_of(const Command& command) { return drivers_[drivers_.size() > 1 ? command.queue : 0]; }

    const UnitPath& units_;
    const ZoneLayout& zones_;
    const Flash& flash_;
    Events& events_;
    PowerStates& power_;
    std::unique_ptr<Link> link_;
    Time link_latency_, submit_time_, complete_time_;
    uint64_t burst_;
    Divisor by_burst_, by_queues_;
    FirmwareCosts firmware_;
    HostSleep host_sleep_;
    ProcessorSleep processor_;
    double byte_energy_, sustained_byte_time_;

    Commands work_;
    Arbitration arbitration_;
    DataPath path_;

    std::vector<Line> lines_;
    std::vector<IndexList> turns_;  // by class: lines with a command that the device could take
    uint64_t classes_with_turns_ = 0;
    std::vector<uint32_t> inside_from_;  // by queue
    uint32_t inside_ = 0, waiting_ = 0;
    Stopwatch slot_waits_;
    std::vector<Driver> drivers_;
    Server pace_;
    std::array<Lane, 2> lanes_{};
    Lane& to_device_;
    Lane& to_host_;
    std::unique_ptr<TaskQueue> tasks_;  // where the link has them
    std::unique_ptr<Intake> intake_;
    std::unique_ptr<Coalescing> coalescing_;
    std::vector<Server> cores_;
    SideTraffic side_traffic_;
    std::unique_ptr<Hpb> hpb_;
    DelayLine submitting_, in_firmware_, arriving_, responding_, completing_;
};

}  // namespace kilnsim
