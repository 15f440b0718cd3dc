#include "ufs/scsi_pages.h"

#include "bus/health.h"
#include "sim/error.h"
#include "sim/random.h"
#include "ufs/stream_pages.h"
#include "ufs/zone_pages.h"

namespace kilnsim::ufs {
namespace {

enum VitalPage : uint8_t {
    Supported = 0x00,
    UnitSerialNumber = 0x80,
    Identification = 0x83,
    Limits = 0xb0,
    Characteristics,
    Provisioning,
    ZonedCharacteristics = 0xb6,
    LimitsExtension,
};

uint8_t peripheral_type(const Device& model, uint8_t unit) {
    constexpr uint8_t disk = 0, host_managed = 0x14, well_known = 0x1e, absent = 0x7f;
    if (is_zoned(model, unit)) return host_managed;
    return is_disk(model, unit) ? disk : has_unit(model, unit) ? well_known : absent;
}

Structure vital_page(uint8_t type, uint8_t page, size_t size) {
    Structure data(size);
    data.put<uint8_t>(0, type);
    data.put<uint8_t>(1, page);
    data.put_big_endian(2, 2, size - 4);
    return data;
}

Structure mode_page(uint8_t page, uint8_t length, uint8_t first_flags) {
    Structure data(2 + length);
    data.put_big_endian(0, 3, page << 16 | length << 8 | first_flags);
    return data;
}

}  // namespace

Structure standard_inquiry(const Device& model, uint8_t unit) {
    constexpr uint8_t spc_4 = 6, response_format = 2, queues_commands = 2;
    Structure data(36);
    data.put<uint8_t>(0, peripheral_type(model, unit));
    data.put<uint8_t>(2, spc_4);
    data.put<uint8_t>(3, response_format);
    data.put<uint8_t>(4, data.size() - 5);
    data.put<uint8_t>(7, queues_commands);
    data.put_text(8, 8, maker);
    data.put_text(16, 16, product);
    data.put_text(32, 4, revision);
    return data;
}

Structure vital_product_data(const Device& model, uint8_t unit, uint8_t page, uint32_t streams) {
    std::vector<uint8_t> offered{Supported, UnitSerialNumber};
    if (is_disk(model, unit))
        offered.insert(offered.end(), {Identification, Limits, Characteristics, Provisioning});
    if (is_zoned(model, unit)) offered.push_back(ZonedCharacteristics);
    if (is_disk(model, unit) && streams > 0) offered.push_back(LimitsExtension);
    if (std::ranges::count(offered, page) == 0) return Structure();
    const std::string serial_number = concat(model.seed());
    Structure data = vital_page(peripheral_type(model, unit), page,
                                page == Supported          ? 4 + offered.size()
                                : page == UnitSerialNumber ? 4 + serial_number.size()
                                : page == Identification   ? 16
                                : page == Provisioning     ? 8
                                                           : 64);
    if (page == Supported) std::memcpy(&data.bytes[4], offered.data(), offered.size());
    if (page == UnitSerialNumber) data.put_text(4, serial_number.size(), serial_number);
    if (page == Identification) {
        constexpr uint64_t binary_naa_of_8_bytes = 0x01'03'00'08, locally_assigned = uint64_t{3} << 60;
        data.put_big_endian(4, 4, binary_naa_of_8_bytes);
        data.put_big_endian(8, 8, locally_assigned | ((scramble(model.seed()) >> 4) ^ unit));
    }
    if (page == Limits) {
        data.put_big_endian(8, 4, max_transfer_blocks);
        data.put_big_endian(20, 4, none);  // blocks in an UNMAP: any number
        data.put_big_endian(24, 4, max_unmap_ranges);
        data.put_big_endian(28, 4, divide_up(model.geometry().unit_size, block_bytes));
    }
    constexpr uint16_t does_not_rotate = 1, unmaps_to_zeros_and_is_thin = 0x8402;
    if (page == Characteristics) data.put_big_endian(4, 2, does_not_rotate);
    if (page == Provisioning) data.put_big_endian(5, 2, unmaps_to_zeros_and_is_thin);
    if (page == LimitsExtension) data.put<uint8_t>(5, 1);  // RSCS: a group number can choose a stream
    if (page == ZonedCharacteristics) describe_zones(data, Disk(model, unit));
    return data;
}

Structure unit_list(const Device& model, uint8_t selection) {
    constexpr uint8_t normal = 0, well_known = 1, all = 2;
    if (selection > all) return Structure();
    Structure list(8);
    for (const uint8_t unit : all_units(model)) {
        if (selection == (is_disk(model, unit) ? well_known : normal)) continue;
        Structure entry(8);
        entry.put_big_endian(0, 2, is_disk(model, unit) ? unit : 0xc100 | bits(unit, 6, 0));
        list.append(entry);
    }
    list.put_big_endian(0, 4, list.size() - 8);
    return list;
}

Structure capacity_data(const Disk& disk, bool is_long) {
    constexpr uint8_t unmaps_to_zeros = 0xc0, counts_all_zones = 0x10;
    const uint64_t last_block = disk.size() / block_bytes - 1;
    Structure data(is_long ? 32 : 8);
    const size_t width = is_long ? 8 : 4;
    data.put_big_endian(0, width, is_long ? last_block : std::min<uint64_t>(last_block, none));
    data.put_big_endian(width, 4, block_bytes);
    if (is_long && disk.zones() != nullptr) data.put<uint8_t>(12, counts_all_zones);  // RC BASIS
    if (is_long) data.put<uint8_t>(14, unmaps_to_zeros);
    return data;
}

Structure mode_pages(uint8_t page, uint8_t subpage, ModeValues values, bool caches_writes, uint32_t streams) {
    constexpr uint8_t error_recovery_page = 0x01, control_page = 0x0a, write_cache = 0x04;
    constexpr uint8_t io_hints = 0x05, all_subpages = 0xff;
    if (values == ModeValues::Changeable) streams = 0;
    if (page == control_page && subpage == io_hints) return io_hints_page(streams);
    Structure pages;
    if (subpage != 0 && subpage != all_subpages) return pages;
    if (page == error_recovery_page || page == all_pages) pages.append(mode_page(error_recovery_page, 10, 0));
    if (page == caching_page || page == all_pages)
        pages.append(
            mode_page(caching_page, 18, values != ModeValues::Current || caches_writes ? write_cache : 0));
    if (page == control_page || page == all_pages) {
        constexpr uint8_t may_reorder = 0x10;
        pages.append(mode_page(control_page, 10, 0));
        if (values != ModeValues::Changeable) pages.put<uint8_t>(pages.size() - 9, may_reorder);
    }
    if ((page == control_page || page == all_pages) && subpage == all_subpages)
        pages.append(io_hints_page(streams));
    return pages;
}

Structure log_page(const Device& model, uint8_t page) {
    enum Page : uint8_t { List = 0x00, Temperature = 0x0d, SolidState = 0x11 };
    Structure data(4);
    const auto add_parameter = [&](uint16_t code, uint8_t size, uint32_t value) {
        constexpr uint8_t binary_list = 3;
        Structure parameter(4 + size);
        parameter.put_big_endian(0, 4, code << 16 | binary_list << 8 | size);
        parameter.put_big_endian(4, size, value);
        data.append(parameter);
    };
    if (page == List) {
        for (const Page each : {List, Temperature, SolidState}) data.bytes.push_back(std::byte{each});
    } else if (page == Temperature) {
        constexpr double hottest = 254;
        add_parameter(0, 2, nearest(std::min(celsius_of(model), hottest)));
        if (const auto limits = celsius_limits(model))
            add_parameter(1, 2, nearest(std::min(limits->first, hottest)));
    } else if (page == SolidState) {
        add_parameter(1, 4, life_used_percent(model));
    } else {
        return Structure();
    }
    data.put_big_endian(0, 4, page << 24 | (data.size() - 4));
    return data;
}

}  // namespace kilnsim::ufs
