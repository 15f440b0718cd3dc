// Usage: adapter CONFIG. Kilnsim compiles this against the objects of your built Ramulator 1: see
// docs/memory.md.

#include <iostream>

#include "Config.h"
#include "DDR3.h"
#include "DDR4.h"
#include "LPDDR3.h"
#include "LPDDR4.h"
#include "Memory.h"
#include "MemoryFactory.h"
#include "memory_adapter.h"

bool ramulator::warmup_complete = true;  // its main program would define this

namespace {

class Ramulator {
public:
    explicit Ramulator(ramulator::MemoryBase* memory) : memory_(memory) {}

    double cycle_ns() const { return memory_->clk_ns(); }
    static std::uint64_t word_bytes() { return 64; }
    static double energy_j() { return 0; }

    // It has to be ticked through every cycle, so a long pause is cut short.
    void idle(std::uint64_t cycles) {
        for (cycles = std::min<std::uint64_t>(cycles, 10000); cycles > 0; --cycles) memory_->tick();
    }

    bool offer(std::uint64_t address, bool is_write, std::uint32_t id) {
        const auto type = is_write ? ramulator::Request::Type::WRITE : ramulator::Request::Type::READ;
        const auto note_read = [this, id](ramulator::Request&) { reads_ended_.push_back(id); };
        if (has_taken_word_ ||
            !memory_->send(ramulator::Request(static_cast<long>(address), type, note_read)))
            return false;
        has_taken_word_ = true;
        is_write ? writes_.push_back(id) : void(++reads_);
        return true;
    }

    // Only reads call back. A write has ended when it is no longer among the pending requests.
    void tick(kilnsim_memory::Adapter& adapter) {
        memory_->tick();
        has_taken_word_ = false;
        for (const std::uint32_t id : reads_ended_) adapter.word_ended(id);
        reads_ -= reads_ended_.size();
        reads_ended_.clear();
        for (; !writes_.empty() &&
               reads_ + writes_.size() > static_cast<std::size_t>(memory_->pending_requests());
             writes_.pop_front())
            adapter.word_ended(writes_.front());
    }

private:
    ramulator::MemoryBase* memory_;
    bool has_taken_word_ = false;  // one a cycle, as its own trace driver gives
    std::size_t reads_ = 0;
    std::vector<std::uint32_t> reads_ended_;
    std::deque<std::uint32_t> writes_;
};

ramulator::MemoryBase* make_memory(const ramulator::Config& config) {
    const std::string standard = config["standard"];
    const int word = Ramulator::word_bytes();
    if (standard == "DDR3") return ramulator::MemoryFactory<ramulator::DDR3>::create(config, word);
    if (standard == "DDR4") return ramulator::MemoryFactory<ramulator::DDR4>::create(config, word);
    if (standard == "LPDDR3") return ramulator::MemoryFactory<ramulator::LPDDR3>::create(config, word);
    if (standard == "LPDDR4") return ramulator::MemoryFactory<ramulator::LPDDR4>::create(config, word);
    std::cerr << "Kilnsim's adapter takes standard = DDR3, DDR4, LPDDR3 or LPDDR4, and not \"" << standard
              << "\"\n";
    _exit(1);
}

}  // namespace

int main(int /*argc*/, char** argv) {
    ramulator::Config config(argv[1]);
    config.add("mapping", "defaultmapping");
    config.set_core_num(1);
    Ramulator simulator(make_memory(config));
    kilnsim_memory::Adapter().serve(simulator);
    _exit(0);
}
