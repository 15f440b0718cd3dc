#include "ftl/logical_units.h"

#include <algorithm>
#include <numeric>

#include "sim/error.h"

namespace kilnsim {
namespace {

const TextParam logical_unit_list{
    {.key = "host.logical_units",
     .help = "Divides the capacity among UFS logical units or NVMe namespaces, which share the flash. Give a "
             "size, a percentage or \"rest\" for each, such as [\"rest\", \"4MiB\"]. \"partitions\" makes "
             "one for each of ftl.partitions. By default there is one."}};

// Each is rounded down to the grid, and the last takes what that leaves.
std::vector<uint64_t> divide_capacity(const std::vector<std::string_view>& texts, uint64_t capacity,
                                      uint64_t grid) {
    const auto rests = std::ranges::count(texts, "rest");
    if (rests > 1) refuse("only one can take the rest");
    std::vector<uint64_t> sizes;
    uint64_t asked = 0, given = 0;
    for (const std::string_view text : texts) {
        const uint64_t size = text == "rest" ? 0 : parse_quantity(text, Dimension::Portion).of(capacity);
        asked = later(asked, size);
        given += sizes.emplace_back(size / grid * grid);
    }
    const uint64_t rounding = texts.size();  // of each percentage to a byte
    if (asked > capacity + rounding || given > capacity)
        refuse("they take more than the device's ", capacity, " bytes: make them smaller");
    if (rests == 0 && asked + rounding < capacity) {
        refuse("they leave ", size_text(static_cast<double>(capacity - asked)),
               " of the device unused: write \"rest\" for one of them, or add one");
    }
    if (rests == 1)
        given += sizes[std::ranges::find(texts, "rest") - texts.begin()] = (capacity - given) / grid * grid;
    if (const auto empty = std::ranges::find(sizes, 0U); empty != sizes.end())
        refuse("number ", empty - sizes.begin(), " would be empty: each needs at least ", grid, " bytes");
    sizes.back() += capacity - given;
    return sizes;
}

std::vector<uint64_t> logical_unit_sizes(std::string_view list, const Layout& layout, uint64_t unit_size) {
    constexpr uint64_t largest_block = 4096;
    const uint64_t capacity = layout.units() * unit_size;
    const std::vector<std::string_view> texts = split(list, ',');
    if (const ZoneLayout& zones = layout.zones(); zones.exists()) {
        if (!texts.empty()) refuse("it does not combine with zns: set zns.conventional_unit in its place");
        if (zones.conventional_unit > 0)
            return {zones.start(zones.zones), zones.conventional_unit * unit_size};
    }
    if (texts.empty()) return {capacity};
    const bool follows_partitions = texts.size() == 1 && texts[0] == "partitions";
    if (follows_partitions != (layout.partitions().size() > 1)) {
        refuse(follows_partitions ? "that needs two or more ftl.partitions"
                                  : "ftl.partitions already divides the device: write \"partitions\"");
    }
    if ((follows_partitions ? layout.partitions().size() : texts.size()) > LogicalUnits::most)
        refuse("there can be at most ", LogicalUnits::most);
    if (!follows_partitions) return divide_capacity(texts, capacity, std::lcm(unit_size, largest_block));
    std::vector<uint64_t> sizes;
    for (const Partition& partition : layout.partitions()) sizes.push_back(partition.units * unit_size);
    return sizes;
}

}  // namespace

LogicalUnits::LogicalUnits(const Config& config, const Layout& layout, const Geometry& geometry) {
    try {
        for (const uint64_t size : logical_unit_sizes(config[logical_unit_list], layout, geometry.unit_size))
            ranges_.push_back({ranges_.empty() ? 0 : ranges_.back().end(), size});
    } catch (const InputError& error) {
        refuse("host.logical_units = \"", config[logical_unit_list], "\": ", error.what());
    }
}

void LogicalUnits::check_within_one(uint64_t offset, uint64_t size) const {
    const uint32_t number = number_at(offset);
    if (offset + size <= ranges_[number].end()) return;
    refuse("a request of ", size, " bytes at ", offset, " crosses the end of logical unit ", number, ", at ",
           ranges_[number].end(), ": keep each request within one");
}

}  // namespace kilnsim
