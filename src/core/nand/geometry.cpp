#include "nand/geometry.h"

#include <numeric>

#include "sim/error.h"

namespace kilnsim {
namespace {

ParamSpec count(std::string_view key, std::string_view fallback, std::string_view max,
                std::string_view help) {
    return {.key = key, .fallback = fallback, .min = "1", .max = max, .help = help, .shapes_state = true};
}

const CountParam channels_param{
    count("nand.channels", "1", "256", "The number of flash channels, which are independent buses.")};
const CountParam dies_param{
    count("nand.dies_per_channel", "1", "256",
          "The number of dies (LUNs) on each channel, over all its chips. Each die works on its own.")};
const CountParam chip_param{count("nand.dies_per_chip", "1", "256",
                                  "The number of dies in a chip. It groups a channel's dies into chips "
                                  "(ways), for ftl.plane_order and ftl.partitions.")};
const CountParam planes_param{count("nand.planes_per_die", "1", "16", "The number of planes in a die.")};
const CountParam blocks_param{
    count("nand.blocks_per_plane", "1024", "1_000_000_000", "The number of blocks in a plane.")};
const CountParam pages_param{count("nand.pages_per_block", "64", "65536", "The number of pages in a block.")};
const CountParam program_param{
    count("nand.pages_per_program", "1", "16",
          "The number of pages that are programmed together, such as 3 for one-shot TLC.")};
const ChoiceParam<uint32_t> cell{
    {.key = "nand.cell",
     .fallback = "slc",
     .help = "The cell type. Its number of bits is also the number of page types.",
     .choices = "slc,mlc,tlc,qlc",
     .shapes_state = true}};
const ChoiceParam<bool> paired_pages{
    {.key = "nand.paired_pages",
     .fallback = "apart",
     .help =
         "Whether the pages that share cells may lie in different programs, so that a power cut during a "
         "later one destroys the earlier (apart), or each program is widened to whole word lines (together).",
     .choices = "apart,together",
     .shapes_state = true}};
const SizeParam page_size_param{{.key = "nand.page_size",
                                 .fallback = "4KiB",
                                 .min = "512B",
                                 .max = "1MiB",
                                 .help = "The user data in a flash page, without its out-of-band area.",
                                 .shapes_state = true}};
const PortionParam unit_param{
    {.key = "ftl.mapping_unit",
     .fallback = "100%",
     .max = "1MiB",
     .help = "The mapping granularity: the data that one L2P entry covers, as a size or a share of the page.",
     .shapes_state = true}};

constexpr uint32_t sector = 512;

}  // namespace

Geometry::Geometry(const Config& config)
    : bits_per_cell(config[cell] + 1),
      channels(config[channels_param]),
      dies_per_channel(config[dies_param]),
      dies_per_chip(config[chip_param]),
      planes_per_die(config[planes_param]),
      blocks_per_plane(config[blocks_param]),
      pages_per_block(config[pages_param]),
      pages_per_program(std::lcm(config[program_param], config[paired_pages] ? bits_per_cell : 1)),
      page_size(static_cast<uint32_t>(config[page_size_param])),
      unit_size(static_cast<uint32_t>(config[unit_param].of(page_size))),
      dies(channels * dies_per_channel),
      planes(dies * planes_per_die) {
    check(pages_per_program != config[program_param]);
    blocks = planes * blocks_per_plane;
    units_per_page = page_size / unit_size;
    units_per_program = units_per_page * pages_per_program;
    units_per_block = units_per_page * pages_per_block;
    programs_per_block = pages_per_block / pages_per_program;
    units = uint64_t{blocks} * units_per_block;
    shapes_ = {{{pages_per_block, pages_per_program, programs_per_block, units_per_program}, slc_shape()}};
    by_planes_ = Divisor(planes);
    by_dies_ = Divisor(dies);
    by_block_ = Divisor(units_per_block);
    by_page_ = Divisor(units_per_page);
    by_unit_ = Divisor(unit_size);
}

// Each word line then holds one page.
BlockShape Geometry::slc_shape() const {
    const uint32_t program = std::max(1U, pages_per_program / bits_per_cell);
    const uint32_t programs = std::max(1U, pages_per_block / bits_per_cell / program);
    return {programs * program, program, programs, program * units_per_page};
}

void Geometry::check(bool programs_word_lines) const {
    if (page_size % sector != 0) {
        refuse("nand.page_size is ", page_size,
               " bytes: make it a multiple of 512 (KB is 1000 bytes, KiB 1024)");
    }
    if (unit_size == 0 || unit_size % sector != 0 || page_size % unit_size != 0) {
        refuse("ftl.mapping_unit is ", unit_size,
               " bytes: make it a multiple of 512 that divides nand.page_size (", size_text(page_size), ")");
    }
    if (pages_per_block % pages_per_program != 0) {
        refuse("nand.pages_per_block is ", pages_per_block, ": make it a multiple of ",
               programs_word_lines ? "whole word lines, as nand.paired_pages asks ("
                                   : "nand.pages_per_program (",
               pages_per_program, ")");
    }
    if (dies_per_channel % dies_per_chip != 0) {
        refuse("nand.dies_per_channel is ", dies_per_channel, ": make it a multiple of nand.dies_per_chip (",
               dies_per_chip, ")");
    }
    constexpr uint64_t most_blocks = 1 << 26;
    if (const uint64_t wanted = uint64_t{planes} * blocks_per_plane; wanted > most_blocks) {
        refuse("the device is too large for memory: it has ", wanted, " blocks, and the limit is ",
               most_blocks, "; lower nand.blocks_per_plane");
    }
}

}  // namespace kilnsim
