#include "host/arbitration.h"
#include "nand/weighted_round.h"

namespace kilnsim {
namespace {

struct RoundRobin : Arbiter {
    explicit RoundRobin(const Context& /*context*/) {}

    uint32_t classes() const override { return 1; }
    uint32_t class_of(const Request& /*request*/) override { return 0; }
    uint32_t pick(Gate /*gate*/, uint64_t /*waiting*/) override { return 0; }
};

// Class 0 is urgent, and then come high, medium and low.
class ByPriority : public Arbiter {
public:
    explicit ByPriority(const Context& /*context*/) {}

    uint32_t classes() const override { return 4; }
    uint32_t class_of(const Request& request) override {
        const Priority priority = std::clamp(request.tags.priority, Priority::Low, Priority::Urgent);
        return static_cast<uint32_t>(Priority::Urgent) - static_cast<uint32_t>(priority);
    }
    uint32_t pick(Gate gate, uint64_t waiting) override {
        return waiting % 2 == 1 ? 0 : weighted_round[next_turn(gate, waiting)];
    }
    void served(Gate gate, uint32_t of_class, uint64_t /*bytes*/) override {
        if (of_class > 0) turns_[static_cast<size_t>(gate)] = next_turn(gate, uint64_t{1} << of_class) + 1;
    }

private:
    size_t next_turn(Gate gate, uint64_t waiting) const {
        size_t turn = turns_[static_cast<size_t>(gate)] % weighted_round.size();
        while ((waiting >> weighted_round[turn] & 1) == 0) turn = (turn + 1) % weighted_round.size();
        return turn;
    }

    std::array<size_t, 2> turns_{};
};

const Register<Arbiter, RoundRobin> round_robin{"round-robin", "The queues take turns."};
const Register<Arbiter, ByPriority> by_priority{
    "priority", "Urgent flows go first, and high, medium and low priority share the rest 4 : 2 : 1."};

}  // namespace
}  // namespace kilnsim
