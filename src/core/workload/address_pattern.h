#pragma once

#include "ftl/skew.h"
#include "workload/request_sizes.h"
#include "workload/scatter.h"
#include "workload/shuffle.h"

namespace kilnsim {

enum class Pattern : uint8_t { Random, Sequential, HotCold, Zipf, Postmark, Shuffled, Regions };

Pattern pattern_of(const Config& config);
uint32_t interleaved_parts(const Config& config);

// Where a synthetic flow's requests go, within its `range` of bytes.
class AddressPattern {
public:
    struct Extent {
        uint64_t offset, size;
    };

    // `random` settles which addresses are popular.
    AddressPattern(const Config& config, uint64_t range, Random& random);

    Extent draw(bool writes, Random& random);
    void restart();

    uint64_t bytes_in_pass() const { return bytes_in_pass_; }
    double mean_size(bool writes) const { return (writes ? shapes_.back() : shapes_.front()).sizes.mean(); }
    bool is_skewed() const {
        return pattern_ == Pattern::HotCold || pattern_ == Pattern::Zipf || pattern_ == Pattern::Regions;
    }
    bool is_shuffled() const { return pattern_ == Pattern::Shuffled; }
    bool is_memoryless() const {
        return (pattern_ == Pattern::Random || is_skewed()) && sequential_ == 0 && !cold_in_order_;
    }
    // Of the writes, where the range starts at that unit. Nothing if they are not drawn from such zones.
    std::optional<Skew> skew(Unit first, uint64_t unit_size) const;

private:
    // Some sizes, and the places at which requests of those may start.
    struct Shape {
        RequestSizes sizes;
        uint64_t alignment;
        Divisor by_alignment;
        std::optional<std::pair<Zipf, Permutation>> popularity{};
        std::optional<Shuffle> shuffle{};

        uint64_t places(uint64_t room, uint64_t size) const { return by_alignment.quotient(room - size) + 1; }
        uint64_t next_in_order(uint64_t& cursor, uint64_t count, uint64_t size) const;
    };

    void add_shape(const RequestSizes& drawn_from, Random& random);
    std::vector<Skew::Zone> zones(uint64_t units) const;
    void scatter_in(uint64_t piece, Random random);
    uint64_t next_offset(Shape& shape, size_t position, uint64_t& size, Random& random);
    uint64_t hot_or_cold_place(const Shape& shape, uint64_t places, uint64_t& cursor, uint64_t size,
                               Random& random) const;
    uint64_t random_place(Shape& shape, uint64_t places, uint64_t& size, Random& random);
    uint64_t offset_of(const Shape& shape, uint64_t place, uint64_t size) const;

    Pattern pattern_;
    uint64_t range_;
    double hot_space_, hot_requests_, zipf_exponent_;
    bool cold_in_order_;
    double sequential_;
    uint64_t parts_;
    bool has_write_position_;
    std::vector<Shape> shapes_;  // the last is that of writes
    std::optional<Weighted> regions_;
    std::vector<double> region_ends_;
    std::optional<Scatter> scatter_;
    std::vector<uint64_t> cursors_;  // in bytes: two positions for each part
    std::array<uint64_t, 2> turns_{};
    uint64_t bytes_in_pass_ = 0;
};

}  // namespace kilnsim
