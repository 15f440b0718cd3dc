#pragma once

#include "bus/bus_device.h"
#include "nvme/admin.h"
#include "nvme/io.h"

namespace kilnsim::nvme {

// The registers of an NVMe controller, and its life: enabling, reset and shutdown.
class Controller final : public BusDevice {
public:
    Controller(Bus& bus, Drive& drive);

    void report(Report& report) const override;
    void reset_statistics() override;
    void serialize(Archive& archive) override;

private:
    enum class State : uint8_t { Disabled, Ready, Resetting };
    enum class Shutdown : uint8_t { None, Asked, Flushing, Complete };

    uint32_t read_word(uint64_t offset) const override;
    void write_word(uint64_t offset, uint32_t value) override;
    void proceed() override;
    Time wake_time() const override { return interrupts_.wake_time(); }
    Time interrupt_time() const override { return interrupts_.wake_time(); }
    void reset_registers() override;

    void configure(uint32_t value);
    void enable();
    void drop_everything();
    void fail();
    void execute(const Command& command);

    Interrupts interrupts_;
    Queues queues_;
    DataPlacement placement_;
    Features features_;
    Logs logs_;
    AdminCommands admin_;
    IoCommands io_;

    uint32_t configuration_ = 0;
    std::array<uint32_t, 5> admin_queue_{};  // AQA, ASQ and ACQ
    State state_ = State::Disabled;
    Shutdown shutdown_ = Shutdown::None;
    bool has_failed_ = false;
};

}  // namespace kilnsim::nvme
