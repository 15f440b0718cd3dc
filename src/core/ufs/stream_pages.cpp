#include "ufs/stream_pages.h"

#include "ftl/placement/reclaim_units.h"

namespace kilnsim::ufs {

uint32_t count_streams(Device& model) {
    // Linux reads 512 bytes of the mode page, and walks through it until it meets a group that is no stream.
    constexpr uint32_t most = 30;
    const ReclaimUnits* const units = model.mapping().find<ReclaimUnits>();
    return units == nullptr ? 0 : std::min(units->configuration().handles, most);
}

Structure io_hints_page(uint32_t streams) {
    constexpr uint32_t control_page_and_its_subpage = 0x4a05, is_stream = 0x04;
    constexpr size_t groups = 64, entry_bytes = 16;  // the header's too
    Structure data(entry_bytes * (1 + groups));
    data.put_big_endian(0, 4, control_page_and_its_subpage << 16 | (data.size() - 4));
    for (size_t group = 0; group < streams; ++group) data.put<uint8_t>(entry_bytes * (1 + group), is_stream);
    return data;
}

Structure stream_status(uint32_t streams, uint32_t first) {
    constexpr uint8_t is_permanent = 0x80;
    Structure data(8);
    for (uint32_t stream = first; stream < streams; ++stream) {
        Structure entry(8);
        entry.put<uint8_t>(0, is_permanent);
        entry.put_big_endian(2, 2, stream);
        entry.put<uint8_t>(4, stream);  // its relative lifetime
        data.append(entry);
    }
    data.put_big_endian(0, 4, data.size() - 8);
    data.put_big_endian(6, 2, streams);
    return data;
}

}  // namespace kilnsim::ufs
