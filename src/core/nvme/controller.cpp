#include "nvme/controller.h"

#include "nvme/command_sets.h"
#include "sim/error.h"

namespace kilnsim::nvme {
namespace {

enum Register : uint16_t {
    Capabilities = 0x00,
    Version = 0x08,
    MaskSet = 0x0c,
    MaskClear = 0x10,
    Configuration = 0x14,
    ControllerStatus = 0x1c,
    AdminQueue = 0x24,
    AdminQueueEnd = 0x38,
    Doorbells = 0x1000,
};

constexpr Pci::Identity identity{
    .vendor = pci_vendor, .device = 0x4b4e, .class_code = 0x010802, .has_messages = true};

constexpr uint64_t contiguous_queues = 1 << 16, nvm_command_set = uint64_t{1} << 37;
constexpr uint64_t further_command_sets = uint64_t{1} << 43;
constexpr uint64_t half_seconds_to_be_ready = 60;
constexpr uint64_t capabilities =
    (max_queue_entries - 1) | contiguous_queues | half_seconds_to_be_ready << 24 | nvm_command_set;

Drive& checked(Drive& drive) {
    if (has_zoned_set(drive.model) && drive.model.zones()->layout.conventional_zones > 0) {
        refuse("zns.conventional_zones is for UFS, since NVMe has no such zones: ",
               "set zns.conventional_unit in its place");
    }
    return drive;
}

}  // namespace

Controller::Controller(Bus& bus, Drive& drive)
    : BusDevice(bus, checked(drive), identity),
      interrupts_(pci_),
      queues_(port_, interrupts_),
      placement_(drive.model),
      features_(drive.model, queues_, interrupts_),
      logs_(drive.model, queues_, features_, placement_),
      admin_(drive, pci_, port_, queues_, features_, logs_, placement_, configuration_),
      io_(drive, port_, queues_, features_, logs_, placement_, configuration_) {
    queues_.on_command = Callback<const Command&>::to<&Controller::execute>(this);
    queues_.on_error = Callback<const Command&, Status>::to<&Logs::note_error>(&logs_);
    queues_.on_unreachable_queue = Callback<>::to<&Controller::fail>(this);
}

uint32_t Controller::read_word(uint64_t offset) const {
    switch (offset) {
        case Capabilities:
            return bits(capabilities, 31, 0);
        case Capabilities + 4:
            return bits(capabilities | (has_zoned_set(drive_.model) ? further_command_sets : 0), 63, 32);
        case Version:
            return version;
        case MaskSet:
        case MaskClear:
            return interrupts_.mask;
        case Configuration:
            return configuration_;
        case ControllerStatus: {
            const uint32_t shutdown = shutdown_ == Shutdown::None       ? 0
                                      : shutdown_ == Shutdown::Complete ? 2
                                                                        : 1;
            return (state_ == State::Disabled ? 0 : 1) | (has_failed_ ? 2 : 0) | shutdown << 2;
        }
        default:
            return offset >= AdminQueue && offset < AdminQueueEnd ? admin_queue_[(offset - AdminQueue) / 4]
                                                                  : 0;
    }
}

void Controller::write_word(uint64_t offset, uint32_t value) {
    if (offset >= Doorbells) {
        if (state_ != State::Ready || has_failed_) return;
        const Queues::Doorbell answer = queues_.ring((offset - Doorbells) / 4, bits(value, 15, 0));
        if (answer != Queues::Doorbell::Accepted) logs_.note_bad_doorbell(answer);
    } else if (offset >= AdminQueue && offset < AdminQueueEnd) {
        constexpr std::array<uint32_t, 5> writable{0x0fff0fff, ~0xfffU, ~0U, ~0xfffU, ~0U};
        admin_queue_[(offset - AdminQueue) / 4] = value & writable[(offset - AdminQueue) / 4];
    } else if (offset == Configuration) {
        configure(value & 0x00fffff1);
    } else if (offset == MaskSet) {
        interrupts_.mask |= value;
    } else if (offset == MaskClear) {
        interrupts_.mask &= ~value;
    }
}

void Controller::configure(uint32_t value) {
    const bool was_enabled = bit(std::exchange(configuration_, value), 0);
    if (was_enabled && !bit(value, 0)) {
        drop_everything();
        state_ = State::Resetting;
        has_failed_ = false;
    }
    if (was_enabled != bit(value, 0)) shutdown_ = Shutdown::None;
    if (bits(value, 15, 14) != 0 && shutdown_ == Shutdown::None) shutdown_ = Shutdown::Asked;
}

void Controller::reset_registers() {
    configure(0);
    drop_everything();
    shutdown_ = Shutdown::None;
    admin_queue_ = {};
}

void Controller::enable() {
    const uint32_t submission_entries = bits(admin_queue_[0], 11, 0) + 1;
    const uint32_t completion_entries = bits(admin_queue_[0], 27, 16) + 1;
    const bool knows_sets =
        bits(configuration_, 6, 4) == 0 || (chooses_all_sets(configuration_) && has_zoned_set(drive_.model));
    // There is one page size and one way to arbitrate, and each is number 0.
    if (!knows_sets || bits(configuration_, 13, 7) != 0 || submission_entries < 2 || completion_entries < 2)
        return fail();
    queues_.add_completion_queue(0, uint64_t{admin_queue_[4]} << 32 | admin_queue_[3], completion_entries, 0);
    queues_.add_submission_queue(0, uint64_t{admin_queue_[2]} << 32 | admin_queue_[1], submission_entries, 0);
    // Until now the model has had all that it wants, so that a snapshot can bring back what it kept there.
    features_.host_memory.take_back();
    state_ = State::Ready;
}

void Controller::drop_everything() {
    port_.abandon_steps();
    queues_.clear();
    interrupts_.reset();
    features_.reset();
    features_.host_memory.take_back();
    logs_.reset();
    placement_.reset();
    if (shutdown_ == Shutdown::Flushing) shutdown_ = Shutdown::Asked;
}

void Controller::fail() {
    drop_everything();
    has_failed_ = true;
}

void Controller::proceed() {
    // A reset lasts until no transfer is left that could touch memory which the host has taken back.
    if (state_ == State::Resetting && is_quiet()) state_ = State::Disabled;
    if (state_ == State::Disabled && bit(configuration_, 0) && !has_failed_) enable();
    if (state_ == State::Ready && shutdown_ == Shutdown::None && !is_paused_) {
        queues_.fetch();
        logs_.report_events();
    }
    if (shutdown_ == Shutdown::Asked && is_quiet()) {
        shutdown_ = Shutdown::Flushing;
        port_.submit({.operation = Operation::Flush}, [this](bool) {
            if (shutdown_ == Shutdown::Flushing) shutdown_ = Shutdown::Complete;
        });
    }
    interrupts_.update(port_.now(), queues_.has_unread_entries());
}

void Controller::execute(const Command& command) {
    constexpr uint8_t fused_or_scatter_list = 0xc3;
    if ((command.flags & fused_or_scatter_list) != 0)
        return queues_.complete(command, {Status::InvalidField});
    if (command.queue == 0) return admin_.execute(command);
    io_.execute(command);
}

void Controller::report(Report& report) const {
    BusDevice::report(report);
    queues_.report(report);
    features_.host_memory.report(report);
}

void Controller::reset_statistics() {
    BusDevice::reset_statistics();
    queues_.reset_statistics();
    logs_.keep_media_errors();
}

void Controller::serialize(Archive& archive) {
    BusDevice::serialize(archive);
    archive("configuration", configuration_, "admin_queue", admin_queue_, "state", state_, "shutdown",
            shutdown_, "has_failed", has_failed_, "interrupts", interrupts_, "queues", queues_, "features",
            features_, "logs", logs_);
    if (placement_.exists()) archive.optional("placement", placement_);
}

}  // namespace kilnsim::nvme
