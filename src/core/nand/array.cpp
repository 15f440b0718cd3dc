#include "nand/array.h"

#include <cmath>
#include <utility>

#include "sim/conditions.h"
#include "sim/error.h"

namespace kilnsim {
namespace {

const CountParam endurance_param{{.key = "nand.endurance",
                                  .fallback = "100_000",
                                  .min = "1",
                                  .max = "1_000_000_000",
                                  .help = "The P/E cycles (program/erase cycles) that a block survives. A "
                                          "block that needs one more is retired, unless a scheme renews it.",
                                  .shapes_state = true}};
const NumberParam spread{
    {.key = "nand.endurance_spread",
     .fallback = "0",
     .max = "0.5",
     .help = "The standard deviation of the blocks' endurance, as a share of nand.endurance.",
     .shapes_state = true}};
const NumberParam initial_wear{
    {.key = "nand.initial_wear",
     .fallback = "0",
     .max = "1",
     .help =
         "The wear before the run, as the share of the P/E cycles of nand.endurance that is already spent.",
     .shapes_state = true}};
const TimeParam data_age{
    {.key = "nand.initial_data_age",
     .fallback = "0s",
     .max = "36500d",
     .help = "The retention age of the data that preconditioning leaves: how long it has lain without power.",
     .shapes_state = true}};
const TimeParam time_in_use{
    {.key = "nand.time_in_use",
     .fallback = "0s",
     .max = "18250d",
     .help = "How long the device has been in use. The ages of the data that preconditioning leaves are "
             "spread evenly over this time, or over refresh.period if that is less. nand.initial_data_age is "
             "added to them.",
     .shapes_state = true}};
const NumberParam bad_share{{.key = "nand.bad_blocks",
                             .fallback = "0",
                             .max = "0.5",
                             .help = "The probability that a block is bad from the factory.",
                             .shapes_state = true}};
const NumberParam program_failure{
    {.key = "nand.program_failure",
     .fallback = "0",
     .max = "0.5",
     .help = "The probability that a program fails. The program is repeated elsewhere, and the block is "
             "retired after its garbage collection."}};
const NumberParam erase_failure{{.key = "nand.erase_failure",
                                 .fallback = "0",
                                 .max = "0.5",
                                 .help = "The probability that an erase fails, which retires its block."}};

const ChoiceParam<bool> program_order{{.key = "nand.program_order",
                                       .fallback = "consecutive",
                                       .help = "Whether a block's pages must be programmed one after "
                                               "another, or may be in any order, as on early SLC parts.",
                                       .choices = "consecutive,any",
                                       .only_with = with_log_blocks,
                                       .shapes_state = true}};

const NumberParam slc_wear{
    {.key = "slc_mode.wear",
     .fallback = "0.1",
     .min = "0.000001",
     .max = "1",
     .help = "The wear of one P/E cycle in SLC mode, as a share of that of a native cycle.",
     .only_with = with_slc_mode}};

}  // namespace

Array::Array(const Config& config, const Geometry& geometry, uint64_t seed, Array* before_cut)
    : takes_any_order(config[program_order]),
      has_slc_mode(config.applies(slc_wear)),
      has_lost_power(before_cut != nullptr),
      geometry_(geometry),
      blocks_(geometry.blocks),
      came_bad_(geometry.blocks),
      programmed_(takes_any_order ? first_page_of(geometry.blocks) : 0),
      endurance_(config[endurance_param]),
      initial_erases_(static_cast<uint32_t>(nearest(config[initial_wear] * endurance_))),
      program_failure_(config[program_failure]),
      erase_failure_(config[erase_failure]),
      data_age_(config[data_age]),
      time_in_use_(config[time_in_use]),
      seed_(seed),
      times_(geometry.pages_per_block),
      failures_(seed, RandomUse::Failures),
      slc_wear_(geometry.bits_per_cell == 1 ? whole_cycle
                                            : static_cast<uint32_t>(nearest(config[slc_wear] * whole_cycle))),
      slc_(has_slc_mode ? geometry.blocks : 0),
      damaged_(geometry.blocks) {
    if (before_cut != nullptr) {
        take_cells(*before_cut);
        return;
    }
    if (recovery_of(config) != Recovery::None) labels_ = std::make_unique<SpareAreas>(geometry.units);
    Random random(seed, RandomUse::BlockLives);
    const double deviation = config[spread];
    const double bad_chance = config[bad_share];
    for (BlockId id = 0; id < geometry.blocks; ++id) {
        Block& block = blocks_[id];
        if (random.chance(bad_chance)) {
            came_bad_.set(id);
            ++bad_blocks_;
            continue;
        }
        const double share = deviation == 0 ? 1 : std::clamp(1 + deviation * random.normal(), 0.0, 4.0);
        block.life = static_cast<uint32_t>(std::max<uint64_t>(1, nearest(share * endurance_)));
        block.erases = block.cycles = most_erases_ = initial_erases_;
    }
}

void Array::take_cells(Array& other) {
    for (BlockId id = 0; id < geometry_.blocks; ++id) blocks_[id] = {other[id], {}};
    came_bad_ = other.came_bad_;
    programmed_ = other.programmed_;
    slc_ = other.slc_;
    damaged_ = other.damaged_;
    times_ = other.times_;
    pages_erased_ = other.pages_erased_;
    find_later_pages();
    retention.go_on_from(other.retention);
    failures_ = other.failures_;
    bad_blocks_ = other.bad_blocks_;
    retired_blocks_ = other.retired_blocks_;
    most_erases_ = other.most_erases_;
    labels_ = std::move(other.labels_);
    contents_ = std::move(other.contents_);
    initial_owner_ = [this](Address address) { return label(address).owner; };
}

void Array::set_mode(BlockId block, CellMode mode) {
    ensure(blocks_[block].programmed == 0 || blocks_[block].is_bad(),
           "the FTL changed the mode of a block that is not erased");
    slc_[block].mode = mode;
}

void Array::program(PageAddress first_page, Time now) {
    Block& block = blocks_[first_page.block];
    const BlockShape& shape = geometry_.shape(mode(first_page.block));
    ensure(!is_programmed(first_page), "the FTL programmed a page that was not erased");
    ensure(
        (first_page.page == block.programmed || takes_any_order) && first_page.page < shape.pages_per_block,
        "the FTL programmed a block's pages out of order");
    if (takes_any_order) {
        const uint64_t first = first_page_of(first_page.block) + first_page.page;
        programmed_.assign(first, first + geometry_.pages_per_program, true);
    }
    if (block.programmed == 0) block.programmed_at = retention.stamp(now);
    date(first_page, shape.pages_per_program, now);
    block.programmed += shape.pages_per_program;
}

void Array::note_later_pages(PageAddress first_page, uint32_t pages, int64_t delay) {
    times_.note(first_page, pages, delay);
    blocks_[first_page.block].has_later_pages = true;
}

void Array::forget_later_pages(BlockId block) {
    if (std::exchange(blocks_[block].has_later_pages, false)) times_.forget(block);
}

void Array::find_later_pages() {
    for (BlockId id = 0; id < geometry_.blocks; ++id) blocks_[id].has_later_pages = times_.has(id);
}

void Array::set_programmed(BlockId block, uint32_t pages) {
    blocks_[block].programmed = pages;
    if (takes_any_order) programmed_.assign(first_page_of(block), first_page_of(block) + pages, true);
}

void Array::erase(BlockId block) {
    Block& erased = blocks_[block];
    pages_erased_ += std::exchange(erased.programmed, 0);
    if (takes_any_order) programmed_.assign(first_page_of(block), first_page_of(block + 1), false);
    erased.reads = 0;
    forget_later_pages(block);
    if (keeps_labels()) damaged_.clear(block);
    if (!wears_) return;
    erased.cycles += completes_cycle(block) ? 1 : 0;
    most_erases_ = std::max(most_erases_, ++erased.erases);
}

bool Array::completes_cycle(BlockId block) {
    if (mode(block) == CellMode::Native) return true;
    SlcUse& use = slc_[block];
    use.cycle_share += slc_wear_;
    const bool completes = use.cycle_share >= whole_cycle;
    use.cycle_share %= whole_cycle;
    use.spared += completes ? 0 : 1;
    return completes;
}

void Array::destroy(PageAddress page) {
    damaged_.set(page.block);
    const Address first = geometry_.address_of(page);
    for (Address address = first; address < first + geometry_.units_per_page; ++address) {
        labels_->set(address, {});
        if (is_checking()) store(address, Content(version::garbage));
    }
}

void Array::interrupt_erase(BlockId block) {
    set_programmed(block, geometry_.shape(mode(block)).pages_per_block);
    for (uint32_t page = 0; page < blocks_[block].programmed; ++page) destroy({block, page});
}

void Array::reinstate(BlockId block, uint32_t life) {
    blocks_[block].life = life;
    --retired_blocks_;
}

void Array::renew(BlockId block, uint32_t life) {
    ensure(blocks_[block].programmed == 0 && life > 0,
           "a scheme renewed a block that was not empty, or gave it no life");
    blocks_[block].life = life;
    blocks_[block].cycles = 0;
}

void Array::retire(BlockId block) {
    blocks_[block].life = 0;
    ++retired_blocks_;
}

// The blocks of one number in all planes share an age, since they may be a superblock.
void Array::end_preconditioning(Time now) {
    wears_ = serves_host_ = true;
    const Time span = std::min(time_in_use_, retention.time_to_age(static_cast<double>(oldest_in_use_)));
    Random random(seed_, RandomUse::Variation, 2);
    const Permutation order(geometry_.blocks_per_plane, random);
    for (uint32_t row = 0; row < geometry_.blocks_per_plane; ++row) {
        const Time age = data_age_ + span / geometry_.blocks_per_plane * order(row);
        for (BlockId block = row * geometry_.planes; block < (row + 1) * geometry_.planes; ++block) {
            forget_later_pages(block);
            blocks_[block].reads = 0;
            blocks_[block].programmed_at = retention.stamp(now) - static_cast<int64_t>(age);
        }
    }
}

void Array::start_checking(std::function<Unit(Address)> owner) {
    contents_ = std::make_unique<ContentTable>(geometry_.units);
    initial_owner_ = std::move(owner);
}

Content Array::sense(Address address) const {
    const PageAddress page = geometry_.page_of(address);
    if (!is_programmed(page)) return Content(version::garbage);
    if (contents_->has(address)) return (*contents_)[address];
    const Unit owner = initial_owner_(address);
    return Content(owner == nowhere ? version::garbage : version::initial(owner));
}

void Array::serialize(Archive& archive) {
    archive("blocks", fixed_size(blocks_), "came_bad", came_bad_, "programmed", programmed_, "failures",
            failures_, "bad_blocks", bad_blocks_, "retired_blocks", retired_blocks_, "most_erases",
            most_erases_, "slc", fixed_size(slc_), "damaged", damaged_);
    if (keeps_labels()) archive("labels", *labels_);
    archive.optional("retention", retention);
    archive.optional("pages_erased", pages_erased_);
    if (archive.optional("program_times", times_) && archive.loading()) find_later_pages();
    archive.check("a block", [this] {
        return std::ranges::all_of(std::views::iota(0U, geometry_.blocks), [this](BlockId block) {
            return mode(block) <= CellMode::Slc && blocks_[block].programmed <= geometry_.pages_per_block;
        });
    });
}

void Array::report(Report& report, uint64_t left) const {
    uint64_t good = 0;
    uint64_t total = 0;
    uint64_t worn = 0;
    uint32_t least = none;
    uint32_t most = 0;
    for (BlockId id = 0; id < geometry_.blocks; ++id) {
        if (came_bad(id)) continue;
        const Block& block = blocks_[id];
        ++good;
        total += block.erases;
        worn += wear(id);
        least = std::min(least, block.erases);
        most = std::max(most, block.erases);
    }
    const double mean = ratio(total, good);
    double squares = 0;
    for (BlockId id = 0; id < geometry_.blocks; ++id)
        squares += came_bad(id) ? 0 : std::pow(blocks_[id].erases - mean, 2);

    report["wear.min_erases"] = uint64_t{std::min(least, most)};
    report["wear.max_erases"] = uint64_t{most};
    report["wear.mean_erases"] = mean;
    report["wear.stddev_erases"] = std::sqrt(ratio(squares, good));
    report["wear.life_used"] = ratio(worn, worn + left);
    report["wear.erases_left"] = left;
    report["wear.bad_blocks"] = bad_blocks_;
    report["wear.retired_blocks"] = retired_blocks_;
}

}  // namespace kilnsim
