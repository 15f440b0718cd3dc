#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <utility>

namespace kilnsim {

// Lets commands go on in the order in which they came, though their transfers end in another. A zone's
// writes need that.
class Turns {
public:
    // A command's steps hold it. If the last lets go before `when_due`, the command's turn is passed over.
    using Turn = std::shared_ptr<std::function<void()>>;

    Turn take() { return line_.emplace_back(std::make_shared<std::function<void()>>()); }
    // At once, without a turn. The action must not hold the turn.
    static void when_due(const Turn& turn, std::function<void()> action) {
        if (turn == nullptr) return action();
        *turn = std::move(action);
    }

    // False if the first is not ready.
    bool run_next() {
        if (line_.empty() || (!*line_.front() && line_.front().use_count() > 1)) return false;
        const std::function<void()> action = std::exchange(*line_.front(), nullptr);
        line_.pop_front();
        if (action) action();
        return true;
    }
    bool is_empty() const { return line_.empty(); }
    void clear() { line_.clear(); }

private:
    std::deque<Turn> line_;
};

}  // namespace kilnsim
