// Usage: adapter CONFIG. Kilnsim compiles this against the objects of your built NVMain: see docs/memory.md.

#include <string>
#include <vector>

#include "MemControl/FRFCFS-WQF/FRFCFS-WQF.h"
#include "NVM/nvmain.h"
#include "SimInterface/NullInterface/NullInterface.h"
#include "memory_adapter.h"
#include "src/Config.h"
#include "src/EventQueue.h"
#include "src/Stats.h"
#include "src/TagGenerator.h"

namespace {

class Nvmain : public NVM::NVMObject {
public:
    explicit Nvmain(const char* path) {
        config_.Read(path);
        config_.SetSimInterface(&interface_);
        SetEventQueue(&events_);
        SetGlobalEventQueue(&clock_);
        SetStats(&statistics_);
        SetTagGenerator(&tags_);
        AddChild(&memory_);
        memory_.SetParent(this);
        cycle_ns_ = 1000.0 / config_.GetValue("CLK");
        word_bytes_ =
            config_.GetValue("BusWidth") / 8 * config_.GetValue("RATE") * config_.GetValue("tBURST");
        // One tick of this clock is then one memory cycle.
        clock_.SetFrequency(1e6 * config_.GetValue("CLK"));
        clock_.AddSystem(&memory_, &config_);
        interface_.SetConfig(&config_, true);
        memory_.SetConfig(&config_, "memory", true);
        find_parts(memory_);
        if (config_.GetString("EnergyModel") != "energy") energies_.clear();
    }

    double cycle_ns() const { return cycle_ns_; }
    std::uint64_t word_bytes() const { return word_bytes_; }
    void idle(std::uint64_t cycles) { clock_.Cycle(cycles); }

    bool offer(std::uint64_t address, bool is_write, std::uint32_t id) {
        // NVMain has no way to end a drain, and takes no write during one.
        for (NVM::FRFCFS_WQF* controller : write_queues_) controller->force_drain = false;
        auto* request = new NVM::NVMainRequest();
        request->address.SetPhysicalAddress(address);
        request->type = is_write ? NVM::WRITE : NVM::READ;
        request->owner = this;
        request->threadId = 0;
        request->programCounter = id;
        // Kilnsim has no data, so half the bits are ones.
        for (NVM::NVMDataBlock* block : {&request->data, &request->oldData}) {
            block->SetSize(word_bytes_);
            for (std::uint64_t byte = 0; byte < word_bytes_; ++byte) block->SetByte(byte, 0x0f);
        }
        if (!GetChild()->IsIssuable(request)) {
            delete request;
            return false;
        }
        GetChild()->IssueCommand(request);
        return true;
    }

    void tick(kilnsim_memory::Adapter& adapter) {
        adapter_ = &adapter;
        if (!adapter.has_words_to_offer())
            Drain();  // or writes below the high-water mark would wait for ever
        clock_.Cycle(1);
    }

    double energy_j() const {
        double nanojoules = 0;
        for (const double* each : energies_) nanojoules += *each;
        return nanojoules * 1e-9;
    }

    void Cycle(NVM::ncycle_t /*steps*/) override {}
    bool RequestComplete(NVM::NVMainRequest* request) override {
        adapter_->word_ended(static_cast<std::uint32_t>(request->programCounter));
        delete request;
        return true;
    }

private:
    void find_parts(NVM::NVMObject& part) {
        if (void* figure = statistics_.getStat(part.StatName() + ".subArrayEnergy"))
            energies_.push_back(static_cast<double*>(figure));
        if (auto* controller = dynamic_cast<NVM::FRFCFS_WQF*>(&part)) write_queues_.push_back(controller);
        for (NVM::NVMObject_hook* child : part.GetChildren()) find_parts(*child->GetTrampoline());
    }

    NVM::Config config_;
    NVM::Stats statistics_;
    NVM::NullInterface interface_;
    NVM::EventQueue events_;
    NVM::GlobalEventQueue clock_;
    NVM::TagGenerator tags_{1000};
    NVM::NVMain memory_;
    double cycle_ns_ = 0;
    std::uint64_t word_bytes_ = 0;
    std::vector<const double*> energies_;
    std::vector<NVM::FRFCFS_WQF*> write_queues_;
    kilnsim_memory::Adapter* adapter_ = nullptr;
};

}  // namespace

int main(int /*argc*/, char** argv) {
    Nvmain simulator(argv[1]);
    kilnsim_memory::Adapter().serve(simulator);
    _exit(0);  // NVMain's parts each think that they own the others
}
