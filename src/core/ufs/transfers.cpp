#include "ufs/transfers.h"

namespace kilnsim::ufs {
namespace {

constexpr uint64_t word = 4;
enum Direction : uint8_t { NoData, ToDevice, ToHost };

uint64_t in_command_descriptor(const Task& task, uint64_t words) {
    return task.command_descriptor() + words * word;
}

}  // namespace

Transfers::Transfers(Port& port, const Interconnect& link, Sleep& sleep, Queries& queries, Scsi& scsi)
    : port_(port), link_(link), sleep_(sleep), queries_(queries), scsi_(scsi) {
    scsi.on_reply = Callback<Task&>::to<&Transfers::respond>(this);
}

std::vector<Task*> Transfers::commands(uint8_t unit, std::optional<uint8_t> tag) const {
    std::vector<Task*> found;
    for (const auto& task : tasks_) {
        if (task->is_in_device && task->unit() == unit && (!tag || task->request[Upiu::Tag] == *tag))
            found.push_back(task.get());
    }
    return found;
}

void Transfers::abort(Task& task) {
    counters_.aborted += std::exchange(task.is_dropped, true) ? 0 : 1;
    task.is_in_device = false;
}

void Transfers::abort_all() {
    for (const auto& task : tasks_) abort(*task);
}

bool Transfers::has_aborted_transfers() const {
    return std::ranges::any_of(tasks_, [](const auto& task) { return task->is_dropped && task->is_on_bus; });
}

std::shared_ptr<Task> Transfers::fetch(uint32_t slot, Time rung_at, uint64_t address,
                                       std::function<void(Task&)> next) {
    std::erase_if(tasks_, [](const auto& task) { return task->is_dropped && !task->is_on_bus; });
    Task& task = *tasks_.emplace_back(std::make_shared<Task>(slot, rung_at, on_bus_error));
    const Turns::Turn turn = scsi_.has_zones() ? port_.take_turn() : nullptr;
    task.turn = turn;
    const Time awake = link_.carries_requests() ? sleep_.wake_link() : port_.now();
    port_.wait_until(awake, task.after([&task, this, address, next = std::move(next)](bool) {
        port_.read_memory(address, bytes_of(task.descriptor),
                          task.after_transfer([&task, next] { next(task); }));
    }));
    return task.shared_from_this();
}

void Transfers::carry_out(Task& task, Callback<Task&, Verdict> on_verdict) {
    constexpr uint32_t storage_command = 1;
    task.on_verdict = on_verdict;
    // The request comes first, since a completion entry names its unit and tag whatever the verdict.
    port_.read_memory(in_command_descriptor(task, 0), task.request.bytes, task.after_transfer([&task, this] {
        task.has_request = true;
        const uint32_t header = task.descriptor.header;
        if (bits(header, 31, 28) != storage_command || bits(header, 26, 25) > ToHost)
            return task.on_verdict(task, Verdict::InvalidAttributes);
        if (bit(header, 23)) return task.on_verdict(task, Verdict::InvalidCrypto);
        read_scatter_list(task);
    }));
}

void Transfers::read_scatter_list(Task& task) {
    if (task.request.type() != Upiu::Command || task.expected_bytes() == 0) return deliver(task);
    const uint32_t direction = bits(task.descriptor.header, 26, 25);
    if (direction == NoData || task.expects_data_in() != (direction == ToHost) ||
        task.expects_data_out() != (direction == ToDevice))
        return task.on_verdict(task, Verdict::InvalidAttributes);
    if (task.descriptor.scatter_entries == 0) return task.on_verdict(task, Verdict::DataSizeMismatch);
    task.scatter_list.resize(task.descriptor.scatter_entries);
    port_.read_memory(
        in_command_descriptor(task, task.descriptor.scatter_offset),
        std::as_writable_bytes(std::span(task.scatter_list)), task.after_transfer([&task, this] {
            uint64_t total = 0;
            for (const Task::ScatterEntry& entry : task.scatter_list) {
                const uint64_t size = bits(entry.last_byte, 17, 0) + 1;
                if (entry.address % word != 0 || size % word != 0)
                    return task.on_verdict(task, Verdict::InvalidScatterList);
                task.regions.push_back({entry.address, size});
                total += size;
            }
            total < task.expected_bytes() ? task.on_verdict(task, Verdict::DataSizeMismatch) : deliver(task);
        }));
}

void Transfers::deliver(Task& task) {
    if (!link_.carries_requests()) return task.on_verdict(task, Verdict::CommunicationFailure);
    const uint8_t type = task.request.type();
    if (type == Upiu::Command && bits(task.request[Upiu::CommandSet], 3, 0) == 0) {
        task.is_in_device = true;
        return scsi_.execute(task);
    }
    task.reply = type == Upiu::Query                          ? queries_.answer(task.request)
                 : type == Upiu::Nop || type == Upiu::Command ? task.request.reply()
                                                              : task.request.rejection();
    if (type == Upiu::Command)
        task.reply.set(Upiu::Response, Upiu::target_failure);  // of another command set
    respond(task);
}

void Transfers::respond(Task& task) {
    task.is_in_device = false;
    if (task.request.type() == Upiu::Command && queries_.has_event())
        task.reply.set(Upiu::DeviceInformation, 1);
    if (task.reply.size() > task.descriptor.response_words * word)
        return task.on_verdict(task, Verdict::ResponseSizeMismatch);
    port_.write_memory(in_command_descriptor(task, task.descriptor.response_offset), task.reply.bytes,
                       task.after_transfer([&task] { task.on_verdict(task, Verdict::Success); }));
}

Transfers::Outcome Transfers::outcome_of(const Task& task, Verdict verdict) {
    const bool is_good =
        verdict == Verdict::Success && (task.reply[Upiu::Response] == 0 || task.was_told_of_reset);
    return {task.rung_at, task.is_io, is_good};
}

void Transfers::count(const Outcome& outcome) {
    counters_.failed += outcome.is_good ? 0 : 1;
    ++(outcome.is_io ? counters_.io : counters_.others);
    if (outcome.is_io) counters_.io_time += port_.now() - outcome.rung_at;
}

void Transfers::report(Report& report) const {
    report["ufs.io_commands"] = counters_.io;
    report["ufs.other_requests"] = counters_.others;
    report["ufs.failed_commands"] = counters_.failed;
    report["ufs.aborted_commands"] = counters_.aborted;
    report["ufs.most_outstanding"] = counters_.most_outstanding;
    report["ufs.command_mean_us"] = ratio(counters_.io_time, counters_.io) / 1e3;
}

}  // namespace kilnsim::ufs
