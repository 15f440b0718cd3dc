#include "kilnsim_ssd.hh"

#include <cstdio>
#include <fstream>
#include <sstream>
#include <utility>
#include <vector>

#include "kilnsim.h"
#include "mem/packet_access.hh"
#include "sim/core.hh"
#include "sim/system.hh"

namespace gem5 {
namespace {

uint64_t hostNanoseconds() { return curTick() / sim_clock::as_int::ns; }

KilnsimSsd& ssdOf(void* context) { return *static_cast<KilnsimSsd*>(context); }

}  // namespace

KilnsimSsd::KilnsimSsd(const Params& params)
    : KilnsimEndpoint(params),
      wake_(
          [this] {
              catchUp();
              planWake();
          },
          name() + ".wake"),
      issue_accesses_(
          [this] {
              for (const auto& issue : std::exchange(queued_accesses_, {})) issue();
          },
          name() + ".issue") {
    fatal_if(kilnsim_interface_version() < KILNSIM_INTERFACE_VERSION,
             "%s: libkilnsim.so is older than this adapter; build the adapter again", name());
    std::ifstream file(params.settings);
    fatal_if(!file, "%s: cannot read the settings in %s", name(), params.settings);
    std::ostringstream settings;
    settings << file.rdbuf();
    std::vector<const char*> plugins;
    for (const std::string& path : params.plugins) plugins.push_back(path.c_str());
    must(kilnsim_open_with_plugins(settings.str().c_str(), params.seed, plugins.data(), plugins.size(),
                                   &device_));

    const kilnsim_bus bus{
        this,
        [](void* self, uint64_t transfer, uint64_t address, void* data, size_t size) {
            ssdOf(self).startTransfer(false, transfer, address, data, size);
        },
        [](void* self, uint64_t transfer, uint64_t address, const void* data, size_t size) {
            ssdOf(self).startTransfer(true, transfer, address, const_cast<void*>(data), size);
        },
        [](void* self, int high) { ssdOf(self).setLine(high != 0); },
        [](void* self, uint64_t address, uint32_t data) { ssdOf(self).sendMessage(address, data); }};
    must(kilnsim_attach(device_, params.controller.c_str(), &bus));

    must(kilnsim_each_figure(
        device_, [](void* self, const char* figure, double) { ssdOf(self).addFigure(figure); }, this));
    if (params.verify) {
        addFigure("verify.reads_checked");
        addFigure("verify.mismatches");
    }
}

KilnsimSsd::~KilnsimSsd() { kilnsim_close(device_); }

void KilnsimSsd::must(int status) const { fatal_if(status != KILNSIM_OK, "%s: %s", name(), kilnsim_error()); }

void KilnsimSsd::startup() {
    if (!is_restored_ && !params().snapshot.empty()) must(kilnsim_load(device_, params().snapshot.c_str()));
    if (params().verify) must(kilnsim_start_checking(device_));
    checkPathToMemory();
    clock_offset_ = kilnsim_now(device_) - hostNanoseconds();
    has_started_ = true;
    catchUp();
    planWake();
}

// gem5's DMA port only warns of an access that fails, and then reports it as done.
void KilnsimSsd::checkPathToMemory() {
    for (const AddrRange& range : sys->getPhysMem().getConfAddrRanges()) {
        uint8_t byte = 0;
        Packet probe(std::make_shared<Request>(range.start(), 1, 0, Request::funcRequestorId),
                     MemCmd::ReadReq);
        probe.dataStatic(&byte);
        dmaPort.sendFunctional(&probe);
        fatal_if(probe.isError(),
                 "%s: DMA does not reach the memory at %#x: give the I/O cache or bridge its range", name(),
                 range.start());
    }
}

// Ending a measurement or taking a checkpoint moves the device's clock on. The guest does not wait for that.
void KilnsimSsd::catchUp() {
    if (kilnsim_now(device_) > hostNanoseconds() + clock_offset_)
        clock_offset_ = kilnsim_now(device_) - hostNanoseconds();
    must(kilnsim_advance(device_, hostNanoseconds() + clock_offset_));
}

void KilnsimSsd::planWake() {
    const uint64_t next = kilnsim_next_event(device_);
    if (next - clock_offset_ < MaxTick / sim_clock::as_int::ns && next != KILNSIM_NEVER) {
        reschedule(wake_, std::max(curTick(), (next - clock_offset_) * sim_clock::as_int::ns), true);
    } else if (wake_.scheduled()) {
        deschedule(wake_);
    }
    if (drainState() == DrainState::Draining && isQuiet()) signalDrainDone();
}

void KilnsimSsd::answerRead(PacketPtr packet, uint32_t space, Addr offset) {
    uint64_t value = 0;
    catchUp();
    must(kilnsim_bus_read(device_, space, offset, packet->getSize(), &value));
    planWake();
    packet->setUintX(value, ByteOrder::little);
    packet->makeAtomicResponse();
}

void KilnsimSsd::passWrite(PacketPtr packet, uint32_t space, Addr offset) {
    catchUp();
    must(kilnsim_bus_write(device_, space, offset, packet->getSize(), packet->getUintX(ByteOrder::little)));
    planWake();
}

Addr KilnsimSsd::registerOffset(PacketPtr packet) { return packet->getAddr() - BARs[0]->addr(); }

Tick KilnsimSsd::readConfig(PacketPtr packet) {
    answerRead(packet, KILNSIM_CONFIG, packet->getAddr() & PCI_CONFIG_SIZE);
    return configDelay;
}

Tick KilnsimSsd::writeConfig(PacketPtr packet) {
    const Addr offset = packet->getAddr() & PCI_CONFIG_SIZE;
    passWrite(packet, KILNSIM_CONFIG, offset);
    // gem5 routes accesses and interrupts by its own copy of these.
    const unsigned size = packet->getSize();
    if ((offset == PCI_COMMAND && size > 1) || (offset == PCI_INTERRUPT_LINE && size == 1) ||
        ((offset == PCI0_BASE_ADDR0 || offset == PCI0_BASE_ADDR1) && size == 4))
        return KilnsimEndpoint::writeConfig(packet);
    packet->makeAtomicResponse();
    return configDelay;
}

Tick KilnsimSsd::readDevice(PacketPtr packet) {
    answerRead(packet, KILNSIM_REGISTERS, registerOffset(packet));
    return pioDelay;
}

Tick KilnsimSsd::writeDevice(PacketPtr packet) {
    ++register_writes_;
    passWrite(packet, KILNSIM_REGISTERS, registerOffset(packet));
    // gem5's own device trees call the line edge-triggered, and would lose one that stays high.
    if (is_line_high_) intrPost();
    packet->makeAtomicResponse();
    return pioDelay;
}

void KilnsimSsd::startTransfer(bool writes, uint64_t transfer, Addr address, void* data, size_t size) {
    const Addr start = pciToDma(address);
    if (!sys->isMemAddr(start) || !sys->isMemAddr(start + size - 1)) {
        must(kilnsim_transfer_done(device_, transfer, 0));
        return;
    }
    queueAccess(writes, start, static_cast<uint8_t*>(data), size, [this, transfer] {
        catchUp();
        must(kilnsim_transfer_done(device_, transfer, 1));
        planWake();
    });
}

void KilnsimSsd::sendMessage(Addr address, uint32_t data) {
    const auto word = std::make_shared<uint32_t>(htole(data));
    ++messages_in_flight_;
    queueAccess(true, pciToDma(address), reinterpret_cast<uint8_t*>(word.get()), sizeof *word, [this, word] {
        --messages_in_flight_;
        catchUp();
        planWake();
    });
}

// From an event of its own, so that the memory system is not entered from inside a doorbell's write.
void KilnsimSsd::queueAccess(bool writes, Addr address, uint8_t* data, size_t size,
                             std::function<void()> then) {
    queued_accesses_.push_back([=, then = std::move(then)] {
        dmaPort.dmaAction(writes ? MemCmd::WriteReq : MemCmd::ReadReq, address, size,
                          new EventFunctionWrapper(then, "kilnsim.access", true), data, 0);
    });
    if (!issue_accesses_.scheduled()) schedule(issue_accesses_, curTick());
}

void KilnsimSsd::setLine(bool high) {
    is_line_high_ = high;
    high ? intrPost() : intrClear();
}

void KilnsimSsd::addFigure(const std::string& figure) {
    std::string legal = figure;
    std::replace(legal.begin(), legal.end(), '-', '_');
    figures_[figure] = std::make_unique<statistics::Scalar>(
        this, legal.c_str(), statistics::units::Unspecified::get(), "As in Kilnsim's result.json");
}

void KilnsimSsd::resetStats() {
    KilnsimEndpoint::resetStats();
    if (!has_started_) return;
    catchUp();
    must(kilnsim_reset_statistics(device_));
    if (!params().trace.empty()) must(kilnsim_record(device_, params().trace.c_str()));
    planWake();
}

void KilnsimSsd::preDumpStats() {
    KilnsimEndpoint::preDumpStats();
    if (!has_started_) return;
    catchUp();
    const auto take = [](void* self, const char* figure, double value) {
        const auto found = ssdOf(self).figures_.find(figure);
        if (found != ssdOf(self).figures_.end()) *found->second = value;
    };
    must(kilnsim_each_figure(device_, take, this));
    planWake();
}

void KilnsimSsd::writeReport(const std::string& path) {
    catchUp();
    if (kilnsim_record(device_, nullptr) != KILNSIM_OK) {  // which must not cost the report
        warn("%s: %s", name(), kilnsim_error());
        std::remove(params().trace.c_str());
    }
    must(kilnsim_end_measurement(device_));
    must(kilnsim_write_report(device_, path.c_str()));
    catchUp();
    planWake();
}

bool KilnsimSsd::isQuiet() const { return kilnsim_is_quiet(device_) != 0 && messages_in_flight_ == 0; }

DrainState KilnsimSsd::drain() {
    must(kilnsim_set_paused(device_, 1));
    return isQuiet() ? DrainState::Drained : DrainState::Draining;
}

void KilnsimSsd::drainResume() {
    catchUp();
    must(kilnsim_set_paused(device_, 0));
    planWake();
}

void KilnsimSsd::serialize(CheckpointOut& checkpoint) const {
    KilnsimEndpoint::serialize(checkpoint);
    const std::string file = name() + ".kilnsim";
    paramOut(checkpoint, "snapshot", file);
    const_cast<KilnsimSsd*>(this)->catchUp();
    must(kilnsim_save(device_, (CheckpointIn::dir() + file).c_str()));
}

void KilnsimSsd::unserialize(CheckpointIn& checkpoint) {
    KilnsimEndpoint::unserialize(checkpoint);
    std::string file;
    paramIn(checkpoint, "snapshot", file);
    must(kilnsim_load(device_, (checkpoint.getCptDir() + "/" + file).c_str()));
    is_restored_ = true;
}

}  // namespace gem5
