#include "nand/costs.h"

#include <algorithm>
#include <numeric>

#include "sim/conditions.h"
#include "sim/error.h"

namespace kilnsim {
namespace {

using TypeListParam = ListParam<uint32_t, Dimension::Count>;
using EnergyListParam = ListParam<double, Dimension::Energy>;

ParamSpec duration(std::string_view key, std::string_view fallback, std::string_view help) {
    return {.key = key, .fallback = fallback, .max = "100s", .help = help};
}

constexpr Condition with_pairs_apart{"nand.paired_pages", "apart"};

const TypeListParam type_cycle{{.key = "nand.page_types",
                                .help = "The pattern of page types that repeats through a block, with 0 for "
                                        "the lowest bit (LSB). If this is empty, the types take turns.",
                                .only_with = with_pairs_apart}};
const TypeListParam type_lead{
    {.key = "nand.leading_page_types",
     .help = "The page types of a block's first pages, before the pattern of nand.page_types starts.",
     .only_with = with_pairs_apart}};

const TimeListParam read_latency{duration("nand.read_latency", "25us",
                                          "tR, the time to read a page from the cells into the die's "
                                          "register. Give one value, or one for each page type.")};
const TimeListParam program_latency{
    duration("nand.program_latency", "200us",
             "tPROG, the time to program one page. Give one value, or one for each page type. A program of "
             "several pages (nand.pages_per_program) takes the sum.")};
const NumberParam first_pass_share{
    {.key = "nand.first_pass",
     .fallback = "0",
     .max = "0.9",
     .help = "The first pass's share of the program time, where a program takes a coarse and a fine pass as "
             "QLC's does. The data crosses the channel for each pass, and reads can go between them. 0 means "
             "one pass."}};
const TimeListParam erase_latency{duration("nand.erase_latency", "1.5ms",
                                           "tBERS, the time to erase a block. A block holds every page type, "
                                           "so the values of a list must be equal.")};

const BandwidthParam bandwidth{{.key = "nand.channel_bandwidth",
                                .fallback = "unlimited",
                                .min = "1kB/s",
                                .help = "The data rate of one flash channel."}};
const CountParam width{{.key = "nand.channel_width",
                        .fallback = "1",
                        .min = "1",
                        .max = "64",
                        .help = "The width of a flash channel, in bytes for each data cycle."}};
const TimeParam command_cycle{
    duration("nand.command_cycle", "0ns", "The time of one command or address cycle on the channel (tWC).")};
const TimeParam read_setup{duration(
    "nand.read_setup", "0ns", "The fixed channel time of a read command, in addition to its 7 cycles.")};
const TimeParam program_setup{
    duration("nand.program_setup", "0ns",
             "The fixed channel time of each page's program command, in addition to its 7 cycles.")};
const TimeParam erase_setup{duration(
    "nand.erase_setup", "0ns", "The fixed channel time of an erase command, in addition to its 5 cycles.")};

const EnergyListParam read_energy{
    {.key = "energy.read",
     .fallback = "0J",
     .help = "The energy to read a page from the cells. Give one value, or one for each page type."}};
const EnergyListParam program_energy{
    {.key = "energy.program",
     .fallback = "0J",
     .help = "The energy to program a page. Give one value, or one for each page type."}};
const EnergyParam erase_energy{
    {.key = "energy.erase", .fallback = "0J", .help = "The energy to erase a block."}};
const EnergyParam byte_energy{{.key = "energy.channel_byte",
                               .fallback = "0J",
                               .help = "The energy to move one byte over a flash channel."}};

ParamSpec in_slc_mode(std::string_view key, std::string_view help) {
    return {.key = key, .fallback = "0s", .max = "100s", .help = help, .only_with = with_slc_mode};
}

const TimeParam slc_read_latency{
    in_slc_mode("slc_mode.read_latency",
                "The read time (tR) of a page in SLC mode. 0s means that of the quickest page type.")};
const TimeParam slc_program_latency{
    in_slc_mode("slc_mode.program_latency",
                "The program time (tPROG) of a page in SLC mode. 0s means that of the quickest page type or, "
                "where all types are alike, their time divided by the bits in a cell.")};
const TimeParam slc_erase_latency{in_slc_mode(
    "slc_mode.erase_latency", "The erase time (tBERS) of a block in SLC mode. 0s means nand.erase_latency.")};

template <typename List>
auto by_page_type(const Config& config, const List& param, uint32_t types) {
    auto values = config[param];
    if (values.size() == 1) values.resize(types, values.front());
    if (values.size() != types) {
        refuse(param.spec.key, " has ", values.size(), " values: give one, or one for each of the ", types,
               " page types of this nand.cell");
    }
    return values;
}

std::vector<uint32_t> page_types(const Config& config, const Geometry& geometry) {
    std::vector<uint32_t> types = config[type_lead];
    std::vector<uint32_t> cycle = config[type_cycle];
    if (cycle.empty()) {
        cycle.resize(geometry.bits_per_cell);
        std::iota(cycle.begin(), cycle.end(), 0);
    }
    while (types.size() < geometry.pages_per_block) types.insert(types.end(), cycle.begin(), cycle.end());
    if (std::ranges::max(types) >= geometry.bits_per_cell) {
        refuse("nand.page_types or nand.leading_page_types names type ", std::ranges::max(types),
               ": with this nand.cell, use 0 to ", geometry.bits_per_cell - 1);
    }
    return types;
}

// The array draws the same power in either mode.
NandCosts::Cost at_same_power(Time time, const std::vector<Time>& times,
                              const std::vector<double>& energies) {
    const Time native = std::reduce(times.begin(), times.end());
    const double share = native == 0 ? ratio(1, times.size()) : ratio(time, native);
    return {time, share * std::reduce(energies.begin(), energies.end())};
}

Time given_or(Time given, Time otherwise) { return given > 0 ? given : otherwise; }

}  // namespace

NandCosts::NandCosts(const Config& config, const Geometry& geometry)
    : channel_energy(config[byte_energy]),
      first_pass(config[first_pass_share]),
      read_(geometry.pages_per_block),
      program_(geometry.pages_per_block),
      width_(config[width]),
      by_width_(width_),
      data_cycle_(width_ * 1e9 / config[bandwidth]) {
    const uint32_t bits = geometry.bits_per_cell;
    const auto read_times = by_page_type(config, read_latency, bits);
    const auto read_energies = by_page_type(config, read_energy, bits);
    const auto program_times = by_page_type(config, program_latency, bits);
    const auto program_energies = by_page_type(config, program_energy, bits);
    types_ = page_types(config, geometry);
    std::vector<uint32_t> pages_of_type(bits);
    for (uint32_t page = 0; page < geometry.pages_per_block; ++page) {
        const uint32_t type = types_[page];
        word_lines_.push_back(pages_of_type[type]++);
        read_[page] = {read_times[type], read_energies[type]};
        Cost& whole_program = program_[page - page % geometry.pages_per_program];
        whole_program.time += program_times[type];
        whole_program.energy += program_energies[type];
    }

    for (uint32_t page = 0; page < geometry.pages_per_block; ++page)
        copy_estimate += read_[page].time + program_[page].time;
    copy_estimate /= geometry.programs_per_block;

    const auto erase_times = by_page_type(config, erase_latency, bits);
    if (std::ranges::min(erase_times) != std::ranges::max(erase_times)) {
        refuse("nand.erase_latency differs between page types, but a block is erased whole: give one value");
    }
    erase = {erase_times.front(), config[erase_energy]};

    const auto [quickest, slowest] = std::ranges::minmax(program_times);
    const Time slc_page =
        given_or(config[slc_program_latency], quickest == slowest ? quickest / bits : quickest);
    slc_read = at_same_power(given_or(config[slc_read_latency], std::ranges::min(read_times)), read_times,
                             read_energies);
    slc_program = at_same_power(slc_page * geometry.shape(CellMode::Slc).pages_per_program, program_times,
                                program_energies);
    slc_erase = at_same_power(given_or(config[slc_erase_latency], erase.time), {erase.time}, {erase.energy});

    // Two command cycles, around five address cycles for a page or three for a block.
    read_command = 7 * config[command_cycle] + config[read_setup];
    program_command = 7 * config[command_cycle] + config[program_setup];
    erase_command = 5 * config[command_cycle] + config[erase_setup];
}

void NandCosts::slow_down(const NandCosts& rated, double speed) {
    *this = rated;
    const auto stretch = [speed](Cost& cost) { cost.time = nearest(static_cast<double>(cost.time) / speed); };
    std::ranges::for_each(read_, stretch);
    std::ranges::for_each(program_, stretch);
    stretch(slc_read);
    stretch(slc_program);
    data_cycle_ /= speed;
}

}  // namespace kilnsim
