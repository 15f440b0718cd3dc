#include "nand/geometry.h"

#include "sim/error.h"

namespace kilnsim {
namespace {

ParamSpec count(std::string_view key, std::string_view fallback, std::string_view max,
                std::string_view help) {
    return {.key = key, .fallback = fallback, .min = "1", .max = max, .help = help, .shapes_state = true};
}

const CountParam channels_param{count("nand.channels", "1", "256", "Independent buses to the flash.")};
const CountParam dies_param{
    count("nand.dies_per_channel", "1", "256", "Dies that share a bus. Each works on its own.")};
const CountParam chip_param{
    count("nand.dies_per_chip", "1", "256",
          "Groups a channel's dies into chips, for ftl.plane_order and ftl.partitions.")};
const CountParam planes_param{count("nand.planes_per_die", "1", "16", "Planes in a die.")};
const CountParam blocks_param{count("nand.blocks_per_plane", "1024", "1_000_000_000", "Blocks in a plane.")};
const CountParam pages_param{count("nand.pages_per_block", "64", "65536", "Pages in a block.")};
const CountParam program_param{
    count("nand.pages_per_program", "1", "16", "Pages that are programmed together: 3 for one-shot TLC.")};
const SizeParam page_size_param{{.key = "nand.page_size",
                                 .fallback = "4KiB",
                                 .min = "512B",
                                 .max = "1MiB",
                                 .help = "User data in a page.",
                                 .shapes_state = true}};
const PortionParam unit_param{{.key = "ftl.mapping_unit",
                               .fallback = "100%",
                               .max = "1MiB",
                               .help = "What one mapping entry covers: a size, or a share of the page.",
                               .shapes_state = true}};

constexpr uint32_t sector = 512;

}  // namespace

Geometry::Geometry(const Config& config)
    : channels(config[channels_param]),
      dies_per_channel(config[dies_param]),
      dies_per_chip(config[chip_param]),
      planes_per_die(config[planes_param]),
      blocks_per_plane(config[blocks_param]),
      pages_per_block(config[pages_param]),
      pages_per_program(config[program_param]),
      page_size(static_cast<uint32_t>(config[page_size_param])),
      unit_size(static_cast<uint32_t>(config[unit_param].of(page_size))),
      dies(channels * dies_per_channel),
      planes(dies * planes_per_die) {
    check();
    blocks = planes * blocks_per_plane;
    units_per_page = page_size / unit_size;
    units_per_program = units_per_page * pages_per_program;
    units_per_block = units_per_page * pages_per_block;
    programs_per_block = pages_per_block / pages_per_program;
    units = uint64_t{blocks} * units_per_block;
    by_planes_ = Divisor(planes);
    by_dies_ = Divisor(dies);
    by_block_ = Divisor(units_per_block);
    by_page_ = Divisor(units_per_page);
    by_unit_ = Divisor(unit_size);
}

void Geometry::check() const {
    if (page_size % sector != 0) {
        refuse("nand.page_size is ", page_size,
               " bytes: make it a multiple of 512 (KB is 1000 bytes, KiB 1024)");
    }
    if (unit_size == 0 || unit_size % sector != 0 || page_size % unit_size != 0) {
        refuse("ftl.mapping_unit is ", unit_size,
               " bytes: make it a multiple of 512 that divides nand.page_size (", size_text(page_size), ")");
    }
    if (pages_per_block % pages_per_program != 0) {
        refuse("nand.pages_per_block is ", pages_per_block,
               ": make it a multiple of nand.pages_per_program (", pages_per_program, ")");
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
