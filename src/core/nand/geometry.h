#pragma once

#include <array>

#include "sim/divisor.h"
#include "sim/params.h"
#include "sim/tags.h"

namespace kilnsim {

using ChannelId = uint32_t;
using DieId = uint32_t;
using PlaneId = uint32_t;
using BlockId = uint32_t;

inline constexpr uint32_t max_planes_per_die = 16;

struct PageAddress {
    BlockId block;
    uint32_t page;
};

// A block is opened in one of these, and stays so until its erase. In SLC mode only its first pages exist.
enum class CellMode : uint8_t { Native, Slc };

struct BlockShape {
    uint32_t pages_per_block = 0, pages_per_program = 0, programs_per_block = 0, units_per_program = 0;
};

// Numbers stripe over the parts: consecutive blocks lie on consecutive planes, consecutive planes on
// consecutive dies, and consecutive dies on consecutive channels.
struct Geometry {
    explicit Geometry(const Config& config);

    PlaneId plane_of(BlockId block) const { return static_cast<PlaneId>(by_planes_.remainder(block)); }
    DieId die_of(uint32_t block_or_plane) const {
        return static_cast<DieId>(by_dies_.remainder(block_or_plane));
    }
    uint32_t plane_in_die(BlockId block) const {
        return static_cast<uint32_t>(by_dies_.quotient(plane_of(block)));
    }
    BlockId block_of(Address address) const { return static_cast<BlockId>(by_block_.quotient(address)); }
    uint64_t page_number_of(uint64_t unit_or_address) const { return by_page_.quotient(unit_or_address); }
    Unit unit_of(uint64_t byte) const { return by_unit_.quotient(byte); }

    // The part of a unit that lies from byte `from`, which is in it, up to byte `end`.
    Extent extent_in(Unit unit, uint64_t from, uint64_t end) const {
        const uint64_t start = unit * unit_size;
        return {static_cast<uint32_t>(from - start),
                static_cast<uint32_t>(std::min<uint64_t>(end - start, unit_size))};
    }

    PageAddress page_of(Address address) const {
        const BlockId block = block_of(address);
        return {block, static_cast<uint32_t>(by_page_.quotient(address - uint64_t{block} * units_per_block))};
    }
    Address address_of(PageAddress page) const {
        return uint64_t{page.block} * units_per_block + uint64_t{page.page} * units_per_page;
    }

    const BlockShape& shape(CellMode mode) const { return shapes_[static_cast<size_t>(mode)]; }

    uint32_t bits_per_cell;
    uint32_t channels, dies_per_channel, dies_per_chip, planes_per_die, blocks_per_plane;
    uint32_t pages_per_block, pages_per_program, page_size, unit_size;
    uint32_t dies = 0, planes = 0, blocks = 0;
    uint32_t units_per_page = 0, units_per_program = 0, units_per_block = 0, programs_per_block = 0;
    uint64_t units = 0;

private:
    void check(bool programs_word_lines) const;
    BlockShape slc_shape() const;

    std::array<BlockShape, 2> shapes_{};
    Divisor by_planes_, by_dies_, by_block_, by_page_, by_unit_;
};

}  // namespace kilnsim
