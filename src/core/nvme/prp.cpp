#include "nvme/prp.h"

namespace kilnsim::nvme {
namespace {

// Gives the bytes that are still to be placed.
uint64_t add_page(Data& data, uint64_t address, uint64_t left) {
    const uint64_t size = std::min(left, page_bytes - address % page_bytes);
    if (!data.regions.empty() && data.regions.back().address + data.regions.back().size == address) {
        data.regions.back().size += size;
    } else {
        data.regions.push_back({address, size});
    }
    return left - size;
}

void follow_list(Port& port, const SharedData& data, uint64_t list, uint64_t left, const DataStep& step) {
    const uint64_t pages = divide_up(left, page_bytes);
    const uint64_t room = (page_bytes - list % page_bytes) / sizeof(uint64_t);
    const bool goes_on = pages > room;  // its last entry then points to the next list
    const auto entries = std::make_shared<std::vector<uint64_t>>(std::min(pages, room));
    port.read_memory(list, std::as_writable_bytes(std::span(*entries)), [=, &port](bool succeeded) mutable {
        if (!succeeded) return step(Status::DataTransferError, data);
        for (const uint64_t& entry : *entries) {
            if (entry % page_bytes != 0) return step(Status::PrpOffsetInvalid, data);
            if (goes_on && &entry == &entries->back()) return follow_list(port, data, entry, left, step);
            left = add_page(*data, entry, left);
        }
        step(Status::Success, data);
    });
}

Port::Step after_moving(const SharedData& data, const DataStep& step) {
    return [=](bool succeeded) { step(succeeded ? Status::Success : Status::DataTransferError, data); };
}

}  // namespace

void locate_data(Port& port, const Command& command, uint64_t size, const DataStep& step) {
    const auto data = std::make_shared<Data>();
    if (size > max_transfer) return step(Status::InvalidField, data);
    if (command.prp1 % 4 != 0) return step(Status::PrpOffsetInvalid, data);
    const uint64_t left = add_page(*data, command.prp1, size);
    if (left == 0) return step(Status::Success, data);
    const bool has_list = left > page_bytes;
    if (command.prp2 % (has_list ? sizeof(uint64_t) : page_bytes) != 0)
        return step(Status::PrpOffsetInvalid, data);
    if (has_list) return follow_list(port, data, command.prp2, left, step);
    add_page(*data, command.prp2, left);
    step(Status::Success, data);
}

void receive_data(Port& port, const Command& command, uint64_t size, const DataStep& step) {
    locate_data(port, command, size, [=, &port](Status status, const SharedData& data) {
        if (status != Status::Success) return step(status, data);
        data->bytes.resize(size);
        port.gather(data->regions, data->bytes, after_moving(data, step));
    });
}

void send_data(Port& port, const SharedData& data, const DataStep& step) {
    port.scatter(data->regions, data->bytes, after_moving(data, step));
}

void send_bytes(Port& port, const Command& command, Bytes bytes, uint64_t size, const DataStep& step) {
    locate_data(port, command, size,
                [&port, step, size, bytes = std::move(bytes)](Status status, const SharedData& data) {
                    if (status != Status::Success) return step(status, data);
                    data->bytes = bytes;
                    data->bytes.resize(size);
                    send_data(port, data, step);
                });
}

}  // namespace kilnsim::nvme
