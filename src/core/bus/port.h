#pragma once

#include "bus/drive.h"
#include "bus/pci.h"
#include "bus/turns.h"

namespace kilnsim {

struct MemoryRegion {
    uint64_t address, size;
};

// What a controller waits for: transfers on the bus, requests in the model, and time. Each is given the step
// that follows it, which runs from `run_next_step` and so never inside the call that started it.
class Port : Pinned {
public:
    using Step = std::function<void(bool succeeded)>;
    struct Result {
        bool succeeded;
        ZoneError zone_error = ZoneError::None;
        uint64_t offset = 0;  // where an append's data went
    };
    using ResultStep = std::function<void(const Result&)>;

    Port(Bus& bus, const Pci& pci, Drive& drive) : bus_(bus), pci_(pci), drive_(drive) {}

    // The step must own the bytes.
    void read_memory(uint64_t address, std::span<std::byte> into, Step step);
    void write_memory(uint64_t address, std::span<const std::byte> from, Step step);
    // The same for the start of a scatter list, which must hold the bytes.
    void gather(std::span<const MemoryRegion> regions, std::span<std::byte> into, Step step);
    void scatter(std::span<const MemoryRegion> regions, std::span<const std::byte> from, Step step);
    // The disk's contents change as the model completes a request. One that is for no bytes, and needs some,
    // succeeds without the model.
    void submit(const Request& request, Step step);  // a read, a flush or a report of zones
    // The step must own the bytes. If there are none, zeros are written.
    void write(const Request& request, std::span<const std::byte> from, ResultStep step);
    // Submits each. What they write, discard or reset then reads as zeros.
    void change(std::span<const Request> requests, ResultStep step);
    Turns::Turn take_turn() { return turns_.take(); }
    void wait_until(Time time, Step step);
    Time next_alarm() const { return alarms_.empty() ? never : alarms_.begin()->first; }

    void transfer_done(uint64_t transfer, bool succeeded);
    bool run_next_step();

    // What is under way goes on to its end, and nothing follows it but the change to the disk's contents.
    void abandon_steps() {
        first_wanted_ = next_number_;
        turns_.clear();
    }
    bool is_quiet() const { return waiting_.empty() && turns_.is_empty(); }
    Time now() const { return drive_.model.now(); }

    void report(Report& report) const;
    void reset_statistics() { bytes_read_ = bytes_written_ = 0; }

private:
    struct Waiting {
        Step step;
        bool is_on_bus;
        std::function<bool(const Result&)> settle{};  // of a request: gives whether it has succeeded
    };

    // A step that takes `count` calls, and then runs `step` once: with success if all had it.
    Step after_all(size_t count, Step step);
    template <typename Byte>
    void for_each_part(std::span<const MemoryRegion> regions, std::span<Byte> bytes, Step step,
                       const auto& move);
    // `result`, if there is one, is told the request's place and any zone error.
    void submit(Request request, std::span<const std::byte> from, const std::shared_ptr<Result>& result,
                Step step);
    bool change_contents(const Request& request, uint64_t offset, std::span<const std::byte> from);
    void submit_all(std::span<const Request> requests, std::span<const std::byte> from, ResultStep step);
    uint64_t start_transfer(uint64_t address, size_t size, Step step);

    Bus& bus_;
    const Pci& pci_;
    Drive& drive_;
    std::map<uint64_t, Waiting> waiting_;
    std::multimap<Time, uint64_t> alarms_;
    std::deque<std::pair<uint64_t, Result>> ended_;
    Turns turns_;
    uint64_t next_number_ = 0, first_wanted_ = 0;
    uint64_t bytes_read_ = 0, bytes_written_ = 0;
};

}  // namespace kilnsim
