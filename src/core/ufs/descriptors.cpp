#include "ufs/descriptors.h"

#include "bus/health.h"
#include "ufs/booster.h"

namespace kilnsim::ufs {
namespace {

enum Id : uint8_t {
    DeviceId = 0,
    ConfigurationId = 1,
    UnitId = 2,
    InterconnectId = 4,
    StringId = 5,
    GeometryId = 7,
    PowerId = 8,
    HealthId = 9,
};
enum Text : uint8_t { Maker, Product, SerialNumber, Oem, Revision, Texts };

constexpr uint8_t units_in_a_configuration = 8, thin_and_zeroing = 3;
constexpr uint8_t block_exponent = std::countr_zero(block_bytes);

struct Descriptor : Structure {
    Descriptor(Id id, uint8_t length) : Structure(length) { set({{0, 1, length}, {1, 1, id}}); }

    struct Field {
        size_t offset, size;
        uint64_t value;
    };
    Descriptor& set(std::initializer_list<Field> fields) {
        for (const Field& field : fields) put_big_endian(field.offset, field.size, field.value);
        return *this;
    }
};

// A device has room for 8 or for 32.
uint8_t most_disks(const Device& model) {
    return model.logical_units().size() > units_in_a_configuration ? LogicalUnits::most
                                                                   : units_in_a_configuration;
}

uint32_t thermal_features(const Device& model) {
    constexpr uint32_t tells_when_hot = 1 << 4, tells_of_throttling = 1 << 9;
    return model.thermal() != nullptr ? tells_when_hot | tells_of_throttling : 0;
}

Structure of_device(Device& model) {
    const UfsLink& link = link_of(model);
    // With MCQ, Linux keeps one of these places for its own requests.
    const uint32_t depth = std::clamp(link.queue_depth, link.queues > 1 ? 2U : 1U, 255U);
    const BoosterState booster(model);
    return Descriptor(DeviceId, 0x59)
        .set({
            {0x04, 1, 1},  // embedded, not bootable
            {0x06, 1, model.logical_units().size()},
            {0x07, 1, well_known_units.size()},
            {0x0a, 1, 1},     // bInitPowerMode: active
            {0x0b, 1, 0x7f},  // bHighPriorityLUN: none
            {0x10, 2, link.version},
            {0x14, 1, Maker},
            {0x15, 1, Product},
            {0x16, 1, SerialNumber},
            {0x17, 1, Oem},
            {0x1a, 1, 0x16},  // where the configuration's units are, and their size
            {0x1b, 1, 0x1a},
            {0x1c, 1, max_transfer_requests},
            {0x1f, 1, bits(thermal_features(model), 7, 0)},
            {0x21, 1, depth},
            {0x2a, 1, Revision},
            {0x4f, 4,
             uint32_t{booster.exists} << 8 | thermal_features(model)},  // dExtendedUFSFeaturesSupport
            {0x53, 1, booster.preserves_capacity()},
            {0x54, 1, booster.is_shared()},
            {0x55, 4, booster.shared_size()},
        });
}

Structure of_configuration(Device& model, uint8_t index) {
    constexpr size_t first_unit = 0x16, unit_bytes = 0x1a;
    if (index >= most_disks(model) / units_in_a_configuration) return Structure();
    const BoosterState booster(model);
    Descriptor configuration(ConfigurationId, first_unit + units_in_a_configuration * unit_bytes);
    for (size_t place = 0; place < units_in_a_configuration; ++place) {
        const uint8_t unit = index * units_in_a_configuration + place;
        if (!is_disk(model, unit)) break;
        const size_t start = first_unit + place * unit_bytes;
        configuration.set({{start, 1, 1},  // enabled
                           {start + 0x04, 4, model.logical_units()[unit].size / allocation_unit},
                           {start + 0x09, 1, block_exponent},
                           {start + 0x0a, 1, thin_and_zeroing},
                           {start + 0x16, 4, booster.size_for(unit)}});
    }
    if (index > 0) return configuration;
    return configuration.set({
        {0x05, 1, 1},
        {0x06, 1, 0x7f},
        {0x10, 1, booster.preserves_capacity()},
        {0x11, 1, booster.is_shared()},
        {0x12, 4, booster.shared_size()},
    });
}

Structure of_unit(Device& model, uint8_t index) {
    if (index == rpmb_unit)
        return Descriptor(UnitId, 0x23).set({{0x02, 1, index}, {0x08, 1, 0x0f}, {0x0a, 1, 8}});
    if (index >= most_disks(model)) return Structure();
    Descriptor unit(UnitId, 0x2d);
    unit.set({{0x02, 1, index}});
    if (!is_disk(model, index)) return unit;
    return unit.set({{0x03, 1, 1},
                     {0x0a, 1, block_exponent},
                     {0x0b, 8, blocks_of(model, index)},
                     {0x17, 1, thin_and_zeroing},
                     {0x18, 8, Disk(model, index).capacity() / block_bytes},
                     {0x29, 4, BoosterState(model).size_for(index)}});
}

Structure of_text(const Device& model, uint8_t index) {
    if (index >= Texts) return Structure();
    const std::string serial_number = concat(model.seed());
    const std::string_view text =
        std::array<std::string_view, Texts>{maker, product, serial_number, maker, revision}[index];
    Descriptor string(StringId, 2 + 2 * text.size());
    for (size_t place = 0; place < text.size(); ++place) string.put_big_endian(2 + 2 * place, 2, text[place]);
    return string;
}

Structure of_geometry(Device& model) {
    constexpr uint64_t sector = 512;
    const BoosterState booster(model);
    return Descriptor(GeometryId, 0x57)
        .set({
            {0x04, 8, model.capacity() / sector},
            {0x0c, 1, most_disks(model) / LogicalUnits::most},
            {0x0d, 4, allocation_unit / sector},
            {0x11, 1, 1},  // segments in an allocation unit
            {0x12, 1, block_bytes / sector},
            {0x15, 1, buffer_sectors},
            {0x16, 1, buffer_sectors},
            {0x1e, 2, 1},  // normal memory alone
            {0x4f, 4, booster.configured_size()},
            {0x53, 1, booster.exists},
            {0x54, 1,
             booster.exists * model.geometry().pages_per_block /
                 std::max(1U, model.geometry().shape(CellMode::Slc).pages_per_block)},
            {0x55, 1, booster.preserves_capacity()},
            {0x56, 1, booster.is_shared()},
        });
}

// The versions of UniPro and M-PHY.
Structure of_interconnect(Device& model) {
    return Descriptor(InterconnectId, 6)
        .set({{0x02, 4, link_of(model).version < 0x400 ? 0x0180'0410U : 0x0200'0500U}});
}

Structure of_health(const Device& model) {
    constexpr uint64_t normal = 1, warning = 2, critical = 3;
    const uint32_t spare = spare_percent(model);
    const uint8_t life = life_estimate(life_used_percent(model));
    return Descriptor(HealthId, 0x2d)
        .set({{0x02, 1,
               spare <= 10   ? critical
               : spare <= 20 ? warning
                             : normal},
              {0x03, 1, life},
              {0x04, 1, life}});
}

}  // namespace

uint8_t life_estimate(uint32_t percent_used) { return std::min(percent_used, 100U) / 10 + 1; }

bool is_descriptor(uint8_t id) { return id <= HealthId && id != 3 && id != 6; }

Structure descriptor(Device& model, uint8_t id, uint8_t index) {
    if (id == UnitId) return of_unit(model, index);
    if (id == StringId) return of_text(model, index);
    if (id == ConfigurationId) return of_configuration(model, index);
    if (index != 0) return Structure();
    if (id == DeviceId) return of_device(model);
    if (id == InterconnectId) return of_interconnect(model);
    if (id == GeometryId) return of_geometry(model);
    return id == PowerId ? Descriptor(PowerId, 0x62) : of_health(model);
}

}  // namespace kilnsim::ufs
