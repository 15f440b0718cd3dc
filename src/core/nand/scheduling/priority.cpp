#include <bit>

#include "nand/scheduling/transaction_scheduler.h"
#include "nand/weighted_round.h"

namespace kilnsim {
namespace {

const SwitchParam read_priority{{.key = "nand.read_priority",
                                 .fallback = "true",
                                 .help = "Whether host reads pass the programs and erases that wait for a "
                                         "die, which cuts the tail latency of reads.",
                                 .only_with = {TransactionScheduler::key, "priority"}}};

class UrgentFirst : public TransactionScheduler {
public:
    explicit UrgentFirst(const Context& context)
        : reads_first_(context.config[read_priority]),
          overtake_limit_(overtake_limit(context.config)),
          dies_(context.geometry.dies) {}

    bool minds_lone_operations() const override { return false; }
    uint32_t lanes() const override { return 10; }

    uint32_t lane_for(const Op& op) override {
        const Priority priority = op.intent.priority;
        const uint32_t below_highest =
            static_cast<uint32_t>(Priority::Highest) - static_cast<uint32_t>(priority);
        // A promoted read stays in the read lanes, since a write may already have been suspended for it.
        const uint32_t below_urgent = std::max(below_highest, 1U) - 1;
        if (reads_first_ && op.is_foreground_read() && priority != Priority::Lowest)
            return first_read_lane + below_urgent;
        return below_highest == 0 ? 0 : first_write_lane + below_urgent;
    }

    OpId pick(const DieQueue& queue, bool reads_only) override {
        Die& die = dies_[queue.die()];
        die.turn_offered = none;
        const uint64_t eligible = reads_only ? queue.occupied() & read_lanes : queue.occupied();
        const auto top = static_cast<uint32_t>(std::countr_zero(eligible));
        if (eligible >> top == 1) return queue.front(top);
        if (!reads_only && die.overtakes >= overtake_limit_) return queue.oldest();

        const uint32_t urgent_lane = top < first_write_lane ? first_read_lane : first_write_lane;
        if (top <= urgent_lane) return queue.front(top);
        uint32_t turn = die.turns[top < first_write_lane ? 0 : 1];
        while (queue.front(urgent_lane + weighted_round[turn]) == none)
            turn = (turn + 1) % weighted_round.size();
        die.turn_offered = turn;
        return queue.front(urgent_lane + weighted_round[turn]);
    }

    void started(const DieQueue& queue, std::span<const OpId> command, Time /*duration*/) override {
        Die& die = dies_[queue.die()];
        const uint32_t lane = queue[command.front()].lane;
        if (die.turn_offered != none)
            die.turns[lane < first_write_lane ? 0 : 1] = (die.turn_offered + 1) % weighted_round.size();
        const bool passes_others = queue.occupied() >> lane > 1;
        die.overtakes = passes_others && die.overtakes < overtake_limit_ ? die.overtakes + 1 : 0;
    }

private:
    // Lanes, most urgent first: Highest; reads from Urgent to Low; the rest from Urgent to Low; Lowest.
    static constexpr uint32_t first_read_lane = 1, first_write_lane = 5;
    static constexpr uint64_t read_lanes = 0b1111 << first_read_lane;

    struct Die {
        uint32_t overtakes = 0;
        std::array<uint32_t, 2>
            turns{};  // in the weighted round of High, Medium and Low: of reads, and of the rest
        uint32_t turn_offered = none;
    };

    bool reads_first_;
    uint32_t overtake_limit_;
    std::vector<Die> dies_;
};

const Register<TransactionScheduler, UrgentFirst> registered{
    "priority",
    "Host reads go first, and then urgent work. High, medium and low priority share the rest 4 : 2 : 1."};

}  // namespace
}  // namespace kilnsim
