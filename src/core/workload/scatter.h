#pragma once

#include "sim/random.h"

namespace kilnsim {

// Cuts a range of bytes into equal pieces, which change places at random. A shorter tail stays where it is.
class Scatter {
public:
    Scatter(uint64_t range, uint64_t piece, Random random)
        : piece_(piece), pieces_(range / piece), order_(pieces_, random) {}

    // A request that would cross its piece's end moves back, since the next piece is no longer its neighbour.
    uint64_t moved(uint64_t offset, uint64_t size, uint64_t alignment) const {
        const uint64_t index = offset / piece_;
        if (index >= pieces_) return offset;
        return order_(index) * piece_ + std::min(offset % piece_, (piece_ - size) / alignment * alignment);
    }

    uint64_t piece() const { return piece_; }
    const Permutation& order() const { return order_; }

private:
    uint64_t piece_, pieces_;
    Permutation order_;
};

}  // namespace kilnsim
