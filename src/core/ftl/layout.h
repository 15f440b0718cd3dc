#pragma once

#include <vector>

#include "ftl/zones/zone_layout.h"

namespace kilnsim {

// A range of the host's addresses, and the planes that it may use.
struct Partition {
    Unit first = 0;
    uint64_t units = 0;
    std::vector<PlaneId> planes;  // in striping order
    uint32_t group = 0;           // partitions on the same planes share one
    uint32_t lane = 0;            // partitions that have a plane in common differ in it
    Divisor by_planes;

    PlaneId plane_of(uint64_t stripe) const { return planes[by_planes.remainder(stripe)]; }
};

// While the condition holds, the blocks of a buffer in SLC mode come out of the host's capacity.
struct CapacityClaim : Declaration {
    CapacityClaim(const PortionParam& buffer_size, Condition condition)
        : size(buffer_size), with(condition) {}
    const PortionParam& size;  // a share is of the capacity without any claim
    const Condition with;
};

// The host's address space, and where each unit lies if all are written once, in order. A stripe is the units
// of one program; consecutive stripes take a partition's planes in turn.
class Layout {
public:
    Layout(const Config& config, const Geometry& geometry);

    uint64_t units() const { return units_; }
    uint64_t unclaimed_bytes() const { return unclaimed_units_ * geometry_.unit_size; }
    const ZoneLayout& zones() const { return zones_; }
    // What the host would see of this flash if it had no zones.
    uint64_t conventional_units() const { return conventional_units_; }
    const ParityLayout& parity() const { return parity_; }
    uint32_t rows_for_slc(uint64_t bytes) const;  // blocks of each plane, to hold that much in SLC mode
    const std::vector<Partition>& partitions() const { return partitions_; }
    uint32_t groups() const { return groups_; }
    uint32_t lanes() const { return lanes_; }
    bool groups_overlap() const;
    bool is_whole() const {
        return partitions_.size() == 1 && partitions_[0].planes.size() == geometry_.planes;
    }

    const Partition& partition_of(Unit unit) const {
        const Partition* partition = partitions_.data();
        while (unit >= partition->first + partition->units) ++partition;
        return *partition;
    }
    uint32_t partition_number_of(Unit unit) const {
        return static_cast<uint32_t>(&partition_of(unit) - partitions_.data());
    }
    uint64_t stripe_of(uint64_t offset) const { return by_stripe_.quotient(offset); }

    uint64_t rest_of_stripe(Unit unit) const {  // where the layout is whole
        return geometry_.units_per_program - by_stripe_.remainder(unit);
    }

    // How many of a partition's first `units` lie on the plane at this place in its order.
    uint64_t share(const Partition& partition, size_t place, uint64_t units) const;

    Address home_of(Unit unit) const {
        const Partition& partition = partition_of(unit);
        return home_of(partition, unit - partition.first);
    }
    Address home_of(const Partition& partition, uint64_t offset) const {
        const uint64_t stripe = stripe_of(offset);
        if (parity_.exists())
            return (stripe == last_stripe_ ? last_shift_ : shift_between_parity(stripe)) + offset;
        const uint64_t row = partition.by_planes.quotient(stripe);
        const uint64_t index = by_rows_.quotient(row);
        const uint64_t block =
            index * geometry_.planes + partition.planes[stripe - row * partition.planes.size()];
        const uint64_t program =
            block * geometry_.programs_per_block + row - index * geometry_.programs_per_block;
        return (program - stripe) * geometry_.units_per_program + offset;
    }
    Unit unit_at_home(Address address) const;  // where the layout is whole

private:
    uint32_t data_programs_in_row(CellMode mode) const {
        return parity_.data_in(geometry_.shape(mode).programs_per_block * geometry_.planes);
    }
    bool share_out(double pages_in_plane, const std::vector<uint32_t>& sharers);
    void make_room_for_parity(uint32_t data_programs);
    [[gnu::noinline]] uint64_t shift_between_parity(uint64_t stripe) const;  // from its units to their homes

    const Geometry& geometry_;
    ParityLayout parity_;
    ZoneLayout zones_;
    Divisor by_stripe_, by_rows_, by_superblock_;
    std::vector<Partition> partitions_;
    std::vector<uint32_t> places_;  // of each plane in the first partition's order
    uint32_t groups_ = 0, lanes_ = 0;
    uint64_t units_ = 0, unclaimed_units_ = 0, conventional_units_ = 0;
    mutable uint64_t last_stripe_ = nowhere, last_shift_ = 0;  // that was worked out
};

}  // namespace kilnsim
