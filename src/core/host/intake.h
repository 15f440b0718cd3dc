#pragma once

#include <memory>

#include "host/command.h"
#include "sim/params.h"

namespace kilnsim {

// Firmware that begins commands in order of arrival, and can keep only so much written data pending. Beyond
// that it begins none, so reads wait behind the writes that came before them.
class Intake : Pinned {
public:
    static uint64_t limit_of(const Config& config);  // in bytes, and 0 for none
    // Null unless the device has such a limit.
    static std::unique_ptr<Intake> make(const Config& config, Pool<Command>& commands,
                                        Callback<CommandId> begin);
    Intake(uint64_t limit, Pool<Command>& commands, Callback<CommandId> begin)
        : limit_(limit), commands_(commands), begin_(begin) {}

    void offer(CommandId id) { pending_ < limit_ ? begin(id) : waiting_.push_back(commands_, id); }
    void ended(CommandId id) {
        pending_ -= written_by(id);
        while (!waiting_.empty() && pending_ < limit_) begin(waiting_.pop_front(commands_));
    }

private:
    uint64_t written_by(CommandId id) const {
        const Request& request = commands_[id].request;
        return request.operation == Operation::Write ? request.size : 0;
    }
    void begin(CommandId id) {
        pending_ += written_by(id);
        begin_(id);
    }

    uint64_t limit_, pending_ = 0;
    Pool<Command>& commands_;
    Callback<CommandId> begin_;
    IndexList waiting_;
};

}  // namespace kilnsim
