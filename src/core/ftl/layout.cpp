#include "ftl/layout.h"

#include <algorithm>
#include <array>

#include "sim/conditions.h"
#include "sim/error.h"

namespace kilnsim {
namespace {

const NumberParam spare{
    {.key = "ftl.spare",
     .fallback = "0.1",
     .max = "0.99",
     .help = "Over-provisioning (OP), as the share of the raw flash that the host does not see. Data sheets "
             "give it as a share p of the user capacity instead: then set p / (1 + p), so 28% is 0.219.",
     .shapes_state = true}};
const TextParam order{
    {.key = "ftl.plane_order",
     .fallback = "CWDP",
     .help =
         "The plane allocation order: how LBAs are striped over channels (C), ways or chips (W), dies (D) "
         "and planes (P), the fastest-changing first. It may be any of the 24 orders of those letters.",
     .only_with = {"ftl.allocation", "static"},
     .shapes_state = true}};
const TextParam partition_list{{.key = "ftl.partitions",
                                .help = "Splits the LBAs into ranges that are each confined to a part of the "
                                        "flash. Give one text for each, such as \"channels=0-3 chips=0,1 "
                                        "dies=0 planes=0\" or \"all\". A flow names its partition by number.",
                                .only_with = with_page_log,
                                .shapes_state = true}};
const CountParam parity_stripe{
    {.key = "ftl.parity_stripe",
     .fallback = "0",
     .max = "65535",
     .help = "The number of data programs for each program of parity (RAID or RAIN), from which an "
             "unreadable page is rebuilt. The parity comes out of the over-provisioning. 0 means no parity.",
     .only_with = {"ftl.allocation", "superblock"},
     .shapes_state = true}};

constexpr std::string_view axis_letters = "CWDP";
constexpr std::array<std::string_view, 4> axis_names{"channels", "chips", "dies", "planes"};
using Axes = std::array<std::vector<uint32_t>, 4>;

std::vector<uint32_t> parse_numbers(std::string_view text, uint32_t count) {
    std::vector<uint32_t> numbers;
    for (const std::string_view item : split(text, ',')) {
        const std::vector<std::string_view> ends = split(item, '-');
        if (ends.empty() || ends.size() > 2) refuse("write numbers or ranges, such as 0,2-3");
        const uint64_t last = parse_quantity(ends.back(), Dimension::Count).whole();
        if (last >= count) refuse("there are only ", count, ", numbered from 0");
        for (uint64_t each = parse_quantity(ends.front(), Dimension::Count).whole(); each <= last; ++each) {
            numbers.push_back(static_cast<uint32_t>(each));
        }
    }
    if (numbers.empty()) refuse("it names nothing");
    std::ranges::sort(numbers);
    numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
    return numbers;
}

Axes parse_axes(std::string_view text, const std::array<uint32_t, 4>& counts) {
    Axes axes;
    for (size_t axis = 0; axis < axes.size(); ++axis) {
        axes[axis] = parse_numbers(concat("0-", counts[axis] - 1), counts[axis]);
    }
    for (const std::string_view term : split(text, ' ')) {
        if (term.empty() || term == "all") continue;
        try {
            const std::vector<std::string_view> sides = split(term, '=');
            const size_t axis = std::ranges::find(axis_names, sides[0]) - axis_names.begin();
            if (sides.size() != 2 || axis == axes.size()) refuse("write channels=, chips=, dies= or planes=");
            axes[axis] = parse_numbers(sides[1], counts[axis]);
        } catch (const InputError& error) {
            refuse("ftl.partitions has \"", term, "\": ", error.what());
        }
    }
    return axes;
}

std::vector<PlaneId> planes_in_order(const Geometry& geometry, std::string_view text,
                                     std::string_view letters) {
    const std::array counts{geometry.channels, geometry.dies_per_channel / geometry.dies_per_chip,
                            geometry.dies_per_chip, geometry.planes_per_die};
    const std::array strides{1U, counts[0], counts[0] * counts[1], geometry.dies};
    const Axes axes = parse_axes(text, counts);
    std::vector<PlaneId> planes{0};
    for (const char letter : letters) {
        const size_t axis = axis_letters.find(letter);
        std::vector<PlaneId> longer;
        for (const uint32_t number : axes[axis]) {
            for (const PlaneId plane : planes) longer.push_back(plane + number * strides[axis]);
        }
        planes = std::move(longer);
    }
    return planes;
}

}  // namespace

Layout::Layout(const Config& config, const Geometry& geometry)
    : geometry_(geometry),
      by_stripe_(geometry.units_per_program),
      by_rows_(geometry.programs_per_block),
      places_(geometry.planes) {
    if (!std::ranges::is_permutation(config[order], axis_letters)) {
        refuse("ftl.plane_order = \"", config[order], "\": write each of the letters C, W, D and P once");
    }
    std::vector<std::string_view> texts = split(config[partition_list], ';');
    if (texts.empty()) texts.emplace_back("all");
    constexpr size_t most_partitions = 4096;
    if (texts.size() > most_partitions)
        refuse("ftl.partitions has ", texts.size(), " values, and the limit is ", most_partitions);

    std::vector<uint32_t> sharers(geometry.planes);
    std::vector<uint32_t> free_lanes(geometry.planes);
    for (const std::string_view text : texts) {
        Partition partition;
        partition.planes = planes_in_order(geometry, text, config[order]);
        partition.by_planes = Divisor(partition.planes.size());
        for (const PlaneId plane : partition.planes) {
            ++sharers[plane];
            partition.lane = std::max(partition.lane, free_lanes[plane]);
        }
        for (const PlaneId plane : partition.planes) free_lanes[plane] = partition.lane + 1;
        lanes_ = std::max(lanes_, partition.lane + 1);
        const auto twin = std::ranges::find(partitions_, partition.planes, &Partition::planes);
        partition.group = twin == partitions_.end() ? groups_++ : twin->group;
        partitions_.push_back(std::move(partition));
    }

    double pages_seen = (1 - config[spare]) * geometry.blocks_per_plane * geometry.pages_per_block;
    if (!share_out(pages_seen, sharers))
        refuse("the over-provisioning (ftl.spare) leaves the host no room: lower it, or add blocks");
    unclaimed_units_ = units_;
    if (config[parity_stripe] > 0) make_room_for_parity(config[parity_stripe]);
    uint32_t claimed_rows = 0;
    for (const CapacityClaim* claim : config.catalogue().all<CapacityClaim>()) {
        if (!config.holds(claim->with)) continue;
        const uint32_t rows = rows_for_slc(config[claim->size].of(unclaimed_bytes()));
        claimed_rows += rows;
        pages_seen -= ratio(data_programs_in_row(CellMode::Native), geometry.planes) *
                      geometry.pages_per_program * rows;
        if (!share_out(pages_seen, sharers))
            refuse(claim->size.spec.key, " leaves the host no room: lower it");
    }
    conventional_units_ = units_;
    if (config.holds(with_zones)) {
        if (!is_whole()) refuse("zns and ftl.partitions do not combine: zns.dies confines a zone. Keep one");
        zones_ = ZoneLayout(config, geometry,
                            {config[spare], data_programs_in_row(CellMode::Native), claimed_rows});
        units_ = partitions_[0].units = zones_.units();
    }
    for (uint32_t place = 0; const PlaneId plane : partitions_[0].planes) places_[plane] = place++;
}

// A plane is divided evenly among the partitions that name it, and striping fills a partition's planes alike.
// False if one gets nothing.
bool Layout::share_out(double pages_in_plane, const std::vector<uint32_t>& sharers) {
    units_ = 0;
    for (Partition& partition : partitions_) {
        uint32_t most_sharers = 1;
        for (const PlaneId plane : partition.planes) most_sharers = std::max(most_sharers, sharers[plane]);
        const double pages =
            pages_in_plane * static_cast<double>(partition.planes.size()) / most_sharers + 1e-4;
        if (pages < 1) return false;
        partition.first = units_;
        partition.units = static_cast<uint64_t>(pages) * geometry_.units_per_page;
        units_ += partition.units;
    }
    return true;
}

void Layout::make_room_for_parity(uint32_t data_programs) {
    parity_ = ParityLayout(data_programs, geometry_);
    const uint64_t in_row = data_programs_in_row(CellMode::Native);
    const uint64_t data_units = in_row * geometry_.units_per_program * geometry_.blocks_per_plane;
    if (units_ > data_units) {
        refuse("the over-provisioning (ftl.spare) is too small for the parity, which takes ",
               1 - ratio(data_units, geometry_.units),
               " of the flash: raise ftl.spare, or ftl.parity_stripe");
    }
    by_superblock_ = Divisor(in_row);
}

uint32_t Layout::rows_for_slc(uint64_t bytes) const {
    const uint64_t row = uint64_t{std::max(1U, data_programs_in_row(CellMode::Slc))} *
                         geometry_.shape(CellMode::Slc).pages_per_program * geometry_.page_size;
    return static_cast<uint32_t>(std::min<uint64_t>(divide_up(bytes, row), geometry_.blocks_per_plane));
}

uint64_t Layout::shift_between_parity(uint64_t stripe) const {
    const uint64_t superblock = by_superblock_.quotient(stripe);
    const auto [member, row] =
        parity_.place_of(parity_.position_of_data(static_cast<uint32_t>(by_superblock_.remainder(stripe))));
    const uint64_t program = (superblock * geometry_.planes + member) * geometry_.programs_per_block + row;
    last_stripe_ = stripe;
    return last_shift_ = (program - stripe) * geometry_.units_per_program;
}

bool Layout::groups_overlap() const {
    std::vector<uint32_t> owners(geometry_.planes, none);
    for (const Partition& partition : partitions_) {
        for (const PlaneId plane : partition.planes) {
            if (owners[plane] != none && owners[plane] != partition.group) return true;
            owners[plane] = partition.group;
        }
    }
    return false;
}

uint64_t Layout::share(const Partition& partition, size_t place, uint64_t units) const {
    const uint64_t stripe = geometry_.units_per_program;
    const uint64_t row = stripe * partition.planes.size();
    return units / row * stripe + std::clamp(units % row, place * stripe, (place + 1) * stripe) -
           place * stripe;
}

Unit Layout::unit_at_home(Address address) const {
    const BlockId block = geometry_.block_of(address);
    const uint64_t within = address - uint64_t{block} * geometry_.units_per_block;
    const uint64_t program = stripe_of(within);
    const uint64_t index = partitions_[0].by_planes.quotient(block);
    uint64_t stripe = 0;
    if (parity_.exists()) {
        const uint32_t position =
            parity_.position_of({geometry_.plane_of(block), static_cast<uint32_t>(program)});
        const uint32_t programs = geometry_.programs_per_block * geometry_.planes;
        if (position + 1 == parity_.end_of(parity_.stripe_of(position), programs)) return nowhere;
        stripe = index * parity_.data_in(programs) + parity_.data_before(position);
    } else {
        const uint64_t row = index * geometry_.programs_per_block + program;
        stripe = row * geometry_.planes + places_[geometry_.plane_of(block)];
    }
    return (stripe - program) * geometry_.units_per_program + within;
}

}  // namespace kilnsim
