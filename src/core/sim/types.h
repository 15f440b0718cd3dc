#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

namespace kilnsim {

using std::int64_t;
using std::size_t;
using std::uint16_t;
using std::uint32_t;
using std::uint64_t;
using std::uint8_t;

using Time = uint64_t;     // nanoseconds
using Unit = uint64_t;     // a logical mapping unit
using Address = uint64_t;  // a physical mapping unit

inline constexpr Time never = std::numeric_limits<Time>::max();
inline constexpr uint64_t nowhere = std::numeric_limits<uint64_t>::max();  // no Unit, no Address
inline constexpr uint32_t none = std::numeric_limits<uint32_t>::max();     // no index
inline constexpr double unlimited = std::numeric_limits<double>::infinity();

constexpr double seconds(Time time) { return static_cast<double>(time) / 1e9; }

// Adds a delay that may be `never`.
constexpr Time later(Time time, Time delay) { return delay > never - time ? never : time + delay; }

constexpr uint64_t divide_up(uint64_t value, uint64_t step) { return (value + step - 1) / step; }
constexpr uint64_t round_up(uint64_t value, uint64_t step) { return divide_up(value, step) * step; }

// The nearest whole number to a value that is not negative.
constexpr uint64_t nearest(double value) {
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): hot, and never negative
    return static_cast<int64_t>(value + 0.5);
}

// Not a number where there is nothing to divide by; results show that as null.
constexpr double ratio(auto numerator, auto denominator) {
    return denominator == 0 ? std::numeric_limits<double>::quiet_NaN()
                            : static_cast<double>(numerator) / static_cast<double>(denominator);
}

struct ByteRange {
    uint64_t offset, size;
};

// A base for objects that others point to.
class Pinned {
public:
    Pinned() = default;
    Pinned(const Pinned&) = delete;
    Pinned& operator=(const Pinned&) = delete;

protected:
    ~Pinned() = default;
};

}  // namespace kilnsim
