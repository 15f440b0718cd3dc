#include "sim/quantity.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <iomanip>
#include <locale>

#include "sim/error.h"

namespace kilnsim {
namespace {

struct Scale {
    std::string_view unit;
    long double factor;
};

struct Spelling {
    std::string_view name, example, infinite;
    std::vector<Scale> scales;
};

const Spelling& spelling_of(Dimension dimension) {
    static const std::vector<Scale> sizes{{"B", 1},        {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30},
                                          {"TiB", 0x1p40}, {"kB", 1e3},     {"KB", 1e3},     {"MB", 1e6},
                                          {"GB", 1e9},     {"TB", 1e12}};
    static const std::array<Spelling, 9> spellings{{
        {"whole number", "8", "", {{"", 1}}},
        {"number", "0.25", "", {{"", 1}, {"%", 0.01L}}},
        {"size", "16KiB", "", sizes},
        {"time",
         "25us",
         "never",
         {{"ns", 1},
          {"us", 1e3},
          {"µs", 1e3},
          {"μs", 1e3},
          {"ms", 1e6},
          {"s", 1e9},
          {"min", 60e9},
          {"h", 3600e9},
          {"d", 86400e9}}},
        {"bandwidth",
         "800MB/s",
         "unlimited",
         {{"B/s", 1},
          {"kB/s", 1e3},
          {"KB/s", 1e3},
          {"MB/s", 1e6},
          {"GB/s", 1e9},
          {"KiB/s", 0x1p10},
          {"MiB/s", 0x1p20},
          {"GiB/s", 0x1p30}}},
        {"frequency", "200MHz", "", {{"Hz", 1}, {"kHz", 1e3}, {"MHz", 1e6}, {"GHz", 1e9}}},
        {"energy",
         "5uJ",
         "",
         {{"pJ", 1e-12L},
          {"nJ", 1e-9L},
          {"uJ", 1e-6L},
          {"µJ", 1e-6L},
          {"μJ", 1e-6L},
          {"mJ", 1e-3L},
          {"J", 1}}},
        {"power", "30mW", "", {{"uW", 1e-6L}, {"µW", 1e-6L}, {"μW", 1e-6L}, {"mW", 1e-3L}, {"W", 1}}},
        {"size or percentage", "25%", "", sizes},
    }};
    return spellings.at(static_cast<size_t>(dimension));
}

// The length of the number that `text` starts with.
size_t number_length(std::string_view text) {
    return std::min(text.find_first_not_of("0123456789.eE+-"), text.size());
}

[[noreturn]] void refuse_spelling(const Spelling& spelling) {
    std::string units;
    for (const Scale& scale : spelling.scales) {
        const bool ascii = !scale.unit.empty() && static_cast<unsigned char>(scale.unit[0]) < 128;
        if (ascii) units += concat(units.empty() ? " (units: " : ", ", scale.unit);
    }
    refuse("write a ", spelling.name, " such as ", spelling.example, units, units.empty() ? "" : ")",
           spelling.infinite.empty() ? "" : ", or ", spelling.infinite);
}

}  // namespace

uint64_t Quantity::whole() const {
    return value > 0x1p63L ? never : static_cast<uint64_t>(std::round(value));
}

uint64_t Quantity::of(uint64_t total) const {
    return is_share ? static_cast<uint64_t>(std::round(value * static_cast<long double>(total))) : whole();
}

Quantity parse_quantity(std::string_view text, Dimension dimension) {
    const Spelling& spelling = spelling_of(dimension);
    text = trimmed(text);
    if (!text.empty() && text == spelling.infinite) return {std::numeric_limits<double>::infinity()};

    std::string digits(text);
    std::erase(digits, '_');
    const size_t length = number_length(digits);
    const std::string unit(trimmed(std::string_view(digits).substr(length)));
    std::istringstream stream(digits.substr(0, length));
    stream.imbue(std::locale::classic());
    long double number = 0;
    if (!(stream >> number) || !stream.eof()) refuse_spelling(spelling);
    if (number < 0) refuse("it cannot be negative");
    if (number == 0 && unit.empty()) return {};
    if (dimension == Dimension::Portion && unit == "%") {
        if (number > 100) refuse("it cannot be more than 100%");
        return {number / 100, true};
    }

    const auto scale = std::ranges::find(spelling.scales, unit, &Scale::unit);
    if (scale == spelling.scales.end()) refuse_spelling(spelling);
    const long double value = number * scale->factor;
    if (value > 0x1p63L) refuse("it is too large");
    if (dimension == Dimension::Count && value != std::floor(value)) refuse_spelling(spelling);
    return {value};
}

std::string_view name_of(Dimension dimension) { return spelling_of(dimension).name; }

std::string size_text(double bytes) {
    static constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_t unit = 0;
    for (; bytes >= 1024 && unit + 1 < units.size(); ++unit) bytes /= 1024;
    return concat(std::setprecision(4), bytes, units.at(unit));
}

std::string_view trimmed(std::string_view text) {
    constexpr std::string_view blanks = " \t\r\n";
    const size_t first = text.find_first_not_of(blanks);
    if (first == std::string_view::npos) return {};
    return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> parts;
    if (trimmed(text).empty()) return parts;
    for (size_t start = 0; start <= text.size();) {
        const size_t end = std::min(text.find(separator, start), text.size());
        parts.push_back(trimmed(text.substr(start, end - start)));
        start = end + 1;
    }
    return parts;
}

}  // namespace kilnsim
