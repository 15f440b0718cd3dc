// A fair scheduler in the style of FLIN (Tavakkol et al., ISCA 2018). It has three stages:
//
// 1. Within a queue, light flows go before intense ones, and otherwise whoever is slowed down the most.
// 2. The priorities share a die's reads, and its writes, in a weighted round.
// 3. Of the read and the write that this leaves, the one goes first that would wait longer for its size.
//
// A slowdown is a turnaround time over what it would have been if the flow had the die to itself.

#include <cmath>
#include <map>
#include <unordered_map>

#include "nand/costs.h"
#include "nand/scheduling/transaction_scheduler.h"

namespace kilnsim {
namespace {

constexpr Condition chosen{TransactionScheduler::key, "flin"};

const TimeParam epoch{{.key = "flin.epoch",
                       .fallback = "10ms",
                       .min = "1us",
                       .max = "100s",
                       .help = "A flow's intensity is measured anew after this long.",
                       .only_with = chosen}};
const BandwidthParam light_reads{
    {.key = "flin.light_reads",
     .fallback = "32MiB/s",
     .help = "A flow's reads are light after an epoch in which they were below this rate.",
     .only_with = chosen}};
const BandwidthParam light_writes{
    {.key = "flin.light_writes",
     .fallback = "256KiB/s",
     .help = "A flow's writes are light after an epoch in which they were below this rate.",
     .only_with = chosen}};
const NumberParam fairness_threshold{
    {.key = "flin.fairness_threshold",
     .fallback = "0.6",
     .max = "1",
     .help = "While the least mean slowdown of the intense flows in a queue is below this share of the "
             "greatest, the flow with the greatest goes first.",
     .only_with = chosen}};

const Counter light_commands{{.key = "schemes.flin.light_commands",
                              .help = "Commands that a die ran for light flows.",
                              .only_with = chosen}};
const Counter reordered{{.key = "schemes.flin.reordered",
                         .help = "Commands that passed an older operation of their kind and priority.",
                         .series = "flin_reordered",
                         .only_with = chosen}};
const Counter writes_before_reads{{.key = "schemes.flin.writes_before_reads",
                                   .help = "Other commands that a die ran while a host read waited.",
                                   .only_with = chosen}};

class Flin : public TransactionScheduler {
public:
    explicit Flin(const Context& context)
        : events_(context.events),
          costs_(context.config, context.geometry),
          epoch_(context.config[epoch]),
          light_below_{context.config[light_reads], context.config[light_writes]},
          fairness_threshold_(context.config[fairness_threshold]),
          turns_(context.geometry.dies) {}

    uint32_t lanes() const override { return last_resort + 1; }

    uint32_t lane_for(const Op& op) override {
        if (!waiting_.contains(op.ticket)) arrive(op);  // or only its priority has risen
        const Priority priority = op.intent.priority;
        if (kind_of(op) == writes) {
            if (priority == Priority::Highest) return before_writes;
            if (priority == Priority::Lowest) return last_resort;
            if (op.intent.is_background()) return background;
        }
        const auto level = static_cast<uint32_t>(std::clamp(priority, Priority::Low, Priority::Urgent));
        return kind_of(op) * levels + level - static_cast<uint32_t>(Priority::Low);
    }

    OpId pick(const DieQueue& queue, bool reads_only) override {
        const OpId read = next_of(queue, reads);
        if (reads_only) return read;

        const OpId write = next_write(queue);
        if (read == none) return write == none ? queue.front(last_resort) : write;
        return write == none || suffers_more(queue[read], queue[write]) ? read : write;
    }

    void started(const DieQueue& queue, std::span<const OpId> command, Time /*duration*/) override {
        const Op& first = queue[command.front()];
        if (kind_of(first) == writes && queue.occupied() % (1U << levels) != 0) ++writes_before_reads_;
        if (first.lane < before_writes) {
            const OpId left = queue.front(first.lane);
            reordered_ += left != none && queue[left].ticket < first.ticket ? 1 : 0;
            light_commands_ += flow_of(first).is_light ? 1 : 0;
            use_turn(turns_[queue.die()][kind_of(first)], first.lane % levels);
        }
        for (const OpId id : command) leave(queue[id]);
    }

    void serialize(Archive& archive) override { archive("flows", flows_, "turns", fixed_size(turns_)); }

private:
    // The lanes are the reads of each priority from low to urgent, the writes likewise, and these three.
    static constexpr uint32_t reads = 0, writes = 1, levels = 4;
    static constexpr uint32_t before_writes = 2 * levels, background = before_writes + 1,
                              last_resort = background + 1;

    // A flow's reads, or its writes.
    struct Flow {
        uint64_t epoch = 0, bytes = 0;
        bool is_light = true;
        double shared_time = 0, alone_time = 0;  // sums of turnarounds, halved in each epoch
        std::map<DieId, Time> alone_until;       // when each die would have finished its work

        double slowdown() const { return alone_time > 0 ? shared_time / alone_time : 1; }
        void serialize(Archive& archive) {
            archive("epoch", epoch, "bytes", bytes, "is_light", is_light, "shared_time", shared_time,
                    "alone_time", alone_time, "alone_until", alone_until);
        }
    };

    struct Waiting {
        Time since, cost, alone;  // `alone` is its turnaround without the other flows
    };

    using Turns = std::array<uint32_t, levels>;  // that each priority has had in this round

    static uint32_t kind_of(const Op& op) { return op.is_foreground_read() ? reads : writes; }

    Flow& flow_of(const Op& op) {
        Flow& flow = flows_[kind_of(op)][op.intent.flow];
        const uint64_t now = events_.now() / epoch_;
        if (now == flow.epoch) return flow;
        const uint64_t passed = now - std::exchange(flow.epoch, now);
        flow.is_light = passed > 1 || 1e9 * ratio(flow.bytes, epoch_) < light_below_[kind_of(op)];
        flow.bytes = 0;
        const double kept = std::ldexp(1.0, -static_cast<int>(std::min<uint64_t>(passed, 64)));
        flow.shared_time *= kept;
        flow.alone_time *= kept;
        return flow;
    }

    void arrive(const Op& op) {
        const Time now = events_.now();
        const Time cost = std::max<Time>(1, op.command_time + op.array_time + costs_.transfer(op.bytes));
        Time alone = cost;
        if (!op.intent.is_background()) {
            Flow& flow = flow_of(op);
            flow.bytes += op.bytes;
            Time& until = flow.alone_until[op.die];
            until = std::max(until, now) + cost;
            alone = until - now;
        }
        waiting_[op.ticket] = {now, cost, alone};
    }

    void leave(const Op& op) {
        const Waiting waiting = waiting_.extract(op.ticket).mapped();
        if (op.intent.is_background()) return;
        Flow& flow = flow_of(op);
        flow.shared_time += turnaround(waiting);
        flow.alone_time += static_cast<double>(waiting.alone);
    }

    // If it starts now.
    double turnaround(const Waiting& waiting) const {
        return static_cast<double>(events_.now() - waiting.since + waiting.cost);
    }

    // Stage 1. Each flow keeps its own order, so only its oldest operation competes.
    OpId fairest_in(const DieQueue& queue, uint32_t lane) {
        rivals_.clear();
        for (OpId id = queue.front(lane); id != none; id = queue.after(id)) {
            const Op& op = queue[id];
            if (std::ranges::count(rivals_, op.intent.flow, &Rival::flow) > 0) continue;
            const Waiting& waiting = waiting_.at(op.ticket);
            const Flow& flow = flow_of(op);
            rivals_.push_back({id, op.intent.flow, flow.is_light,
                               turnaround(waiting) / static_cast<double>(waiting.alone), flow.slowdown()});
        }
        if (std::ranges::any_of(rivals_, &Rival::is_light)) {
            std::erase_if(rivals_, [](const Rival& each) { return !each.is_light; });
        } else {
            const auto [least, most] = std::ranges::minmax(rivals_, {}, &Rival::flow_slowdown);
            if (least.flow_slowdown < fairness_threshold_ * most.flow_slowdown) return most.id;
        }
        return std::ranges::max(rivals_, {}, &Rival::slowdown).id;
    }

    // Stage 2. Each priority has twice the turns of the one below it.
    OpId next_of(const DieQueue& queue, uint32_t kind) {
        uint32_t highest = none;
        for (uint32_t level = levels; level-- > 0;) {
            const uint32_t lane = kind * levels + level;
            if (queue.front(lane) == none) continue;
            if (turns_[queue.die()][kind][level] < 1U << level) return fairest_in(queue, lane);
            if (highest == none) highest = lane;
        }
        return highest == none ? none : fairest_in(queue, highest);
    }

    // Garbage collection makes room for writes, so it takes their turns and not the reads'.
    OpId next_write(const DieQueue& queue) {
        if (queue.front(before_writes) != none) return queue.front(before_writes);
        const OpId write = next_of(queue, writes);
        const OpId copy = queue.front(background);
        return write == none || (copy != none && queue[copy].ticket < queue[write].ticket) ? copy : write;
    }

    static void use_turn(Turns& turns, uint32_t level) {
        if (turns[level] >= 1U << level) turns = {};  // all who wait have had theirs
        ++turns[level];
    }

    // Stage 3. Compares how long each would have waited, in its own costs, if the other went first.
    bool suffers_more(const Op& op, const Op& other) const {
        const auto proportional_wait = [this](const Waiting& own, const Waiting& ahead) {
            return ratio(events_.now() - own.since + ahead.cost, own.cost);
        };
        const Waiting& first = waiting_.at(op.ticket);
        const Waiting& second = waiting_.at(other.ticket);
        return proportional_wait(first, second) >= proportional_wait(second, first);
    }

    struct Rival {
        OpId id;
        uint32_t flow;
        bool is_light;
        double slowdown, flow_slowdown;
    };

    const Events& events_;
    NandCosts costs_;
    Time epoch_;
    std::array<double, 2> light_below_;  // in bytes a second, by kind
    double fairness_threshold_;

    std::array<std::map<uint32_t, Flow>, 2> flows_;  // by kind, and then by number
    std::vector<std::array<Turns, 2>> turns_;        // by die, and then by kind
    std::unordered_map<uint64_t, Waiting> waiting_;  // by ticket; empty whenever a device is saved
    std::vector<Rival> rivals_;

    uint64_t& light_commands_ = counter(light_commands);
    uint64_t& reordered_ = counter(reordered);
    uint64_t& writes_before_reads_ = counter(writes_before_reads);
};

const Register<TransactionScheduler, Flin> registered{
    "flin", "Evens out the flows' slowdowns: light flows first, and reads and writes by proportional wait."};

}  // namespace
}  // namespace kilnsim
