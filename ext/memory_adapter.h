#pragma once

// The part that every memory simulator's adapter has: it splits Kilnsim's accesses into words, offers them in
// order, and says when an access has ended. A Simulator has:
//
//     double cycle_ns();                                       uint64_t word_bytes();
//     bool offer(uint64_t address, bool is_write, uint32_t id);  // false while its queue is full
//     void tick(Adapter&);                                       // a cycle, with a `word_ended` for each
//     that does void idle(uint64_t cycles);                                double energy_j();

#include <unistd.h>

#include <cmath>
#include <deque>
#include <map>

#include "memory/adapter_protocol.h"

namespace kilnsim_memory {

class Adapter {
public:
    void word_ended(std::uint32_t id) {
        if (--words_left_[id] > 0) return;
        words_left_.erase(id);
        ended_.push_back(id);
    }
    bool has_words_to_offer() const { return !waiting_.empty(); }

    template <typename Simulator>
    void serve(Simulator& simulator) {
        for (Order order{}; receive(order);) {
            if (order.kind != Order::Run) {
                accept(simulator, order);
                continue;
            }
            const Reply reply = run(simulator, order.time_ns);
            if (write(STDIN_FILENO, &reply, sizeof reply) != sizeof reply) return;
        }
    }

private:
    static bool receive(Order& order) {
        for (std::size_t done = 0; done < sizeof order;) {
            const ssize_t more =
                read(STDIN_FILENO, reinterpret_cast<char*>(&order) + done, sizeof order - done);
            if (more <= 0) return false;
            done += more;
        }
        return true;
    }

    template <typename Simulator>
    void accept(Simulator& simulator, Order order) {
        const auto arrives = static_cast<std::uint64_t>(
            std::ceil(order.time_ns / static_cast<long double>(simulator.cycle_ns()) - 1e-6L));
        if (words_left_.empty() && arrives > cycle_) {
            simulator.idle(arrives - cycle_);
            cycle_ = arrives;
        }
        const std::uint64_t word = simulator.word_bytes();
        order.bytes = (order.address % word + order.bytes + word - 1) / word * word;
        order.address -= order.address % word;
        words_left_[order.id] = order.bytes / word;
        waiting_.push_back(order);
    }

    template <typename Simulator>
    Reply run(Simulator& simulator, std::uint64_t until_ns) {
        const auto now_ns = [&] {
            return static_cast<std::uint64_t>(cycle_ * static_cast<long double>(simulator.cycle_ns()) + 0.5L);
        };
        while (ended_.empty() && now_ns() < until_ns) {
            while (!waiting_.empty() && offer_word(simulator)) {
            }
            simulator.tick(*this);
            ++cycle_;
        }
        if (ended_.empty()) return {now_ns(), 0, simulator.energy_j()};
        const Reply reply{now_ns(), ended_.front() + std::uint64_t{1}, simulator.energy_j()};
        ended_.pop_front();
        return reply;
    }

    template <typename Simulator>
    bool offer_word(Simulator& simulator) {
        Order& next = waiting_.front();
        if (!simulator.offer(next.address, next.kind == Order::Write, next.id)) return false;
        next.address += simulator.word_bytes();
        next.bytes -= simulator.word_bytes();
        if (next.bytes == 0) waiting_.pop_front();
        return true;
    }

    std::uint64_t cycle_ = 0;
    std::deque<Order> waiting_;
    std::map<std::uint32_t, std::uint64_t> words_left_;
    std::deque<std::uint32_t> ended_;
};

}  // namespace kilnsim_memory
