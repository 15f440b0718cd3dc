#include "nand/scheduling/transaction_scheduler.h"

namespace kilnsim {
namespace {

class OldestFirst : public TransactionScheduler {
public:
    explicit OldestFirst(const Context& /*context*/) {}

    bool minds_lone_operations() const override { return false; }
    uint32_t lanes() const override { return 2; }
    uint32_t lane_for(const Op& op) override { return op.is_foreground_read() ? host_reads : rest; }
    OpId pick(const DieQueue& queue, bool reads_only) override {
        return reads_only ? queue.front(host_reads) : queue.oldest();
    }

private:
    static constexpr uint32_t host_reads = 0, rest = 1;
};

const Register<TransactionScheduler, OldestFirst> registered{
    "fifo", "The oldest operation goes first, whatever its kind or priority."};

}  // namespace
}  // namespace kilnsim
