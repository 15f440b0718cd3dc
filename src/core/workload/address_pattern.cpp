#include "workload/address_pattern.h"

#include "workload/synthetic_keys.h"

namespace kilnsim {
namespace {

const ChoiceParam<Pattern> pattern{
    synthetic_key({.key = "pattern",
                   .fallback = "random",
                   .help = "The access pattern, which chooses each request's LBA. sequential wraps round at "
                           "the end of the span. shuffled is random without repeats, until every address has "
                           "had its turn. postmark is the PostMark file benchmark.",
                   .choices = "random,sequential,hot-cold,zipf,postmark,shuffled,regions"})};
const NumberParam hot_space{synthetic_share(
    "hot_space", "0.2",
    "The share of the flow's addresses that is hot. They are the first ones, unless scatter is set.",
    {"pattern", "hot-cold"})};
const NumberParam hot_requests{synthetic_share("hot_requests", "0.8",
                                               "The share of the requests that go to the hot addresses.",
                                               {"pattern", "hot-cold"})};
const ChoiceParam<bool> cold_order{
    synthetic_key({.key = "cold_order",
                   .fallback = "random",
                   .help = "The order of the requests to the cold addresses: random, as to old files, or "
                           "sequential, as to new ones.",
                   .choices = "random,sequential",
                   .only_with = {"pattern", "hot-cold"}})};
const NumberParam zipf_exponent{
    synthetic_key({.key = "zipf_exponent",
                   .fallback = "0.99",
                   .min = "0.01",
                   .max = "10",
                   .help = "The skew of the Zipf distribution: the k-th most popular address is chosen in "
                           "proportion to 1 / k to this power.",
                   .only_with = {"pattern", "zipf"}})};
const ListParam<double, Dimension::Number> region_space{
    synthetic_key({.key = "region_space",
                   .max = "1",
                   .help = "The share of the addresses in each region, from the first address on.",
                   .only_with = {"pattern", "regions"}})};
const ListParam<double, Dimension::Number> region_requests{
    synthetic_key({.key = "region_requests",
                   .help = "The relative weight with which requests choose each region.",
                   .only_with = {"pattern", "regions"}})};
const SizeParam scatter_piece{synthetic_key(
    {.key = "scatter",
     .fallback = "0B",
     .help = "The addresses are cut into pieces of this size, which are shuffled by the seed, so that the "
             "hot ones lie among the cold. With 0B, the hot addresses stay together.",
     .only_with = {"pattern", "hot-cold or regions"}})};
const NumberParam sequential_fraction{
    synthetic_share("sequential_fraction", "0", "The share of requests that start where the last one ended.",
                    {"pattern", "random or shuffled or zipf or regions"})};
const ChoiceParam<bool> positions{
    synthetic_key({.key = "positions",
                   .fallback = "shared",
                   .help = "Whether sequential reads and writes follow each other (shared), or each keep a "
                           "position of their own (separate).",
                   .choices = "shared,separate",
                   .only_with = {"pattern", "sequential"},
                   .or_with = {"sequential_fraction", "0", true}})};
const CountParam interleave{
    synthetic_key({.key = "interleave",
                   .fallback = "1",
                   .min = "1",
                   .max = "65_536",
                   .help = "The addresses are cut into this many equal parts, which take turns.",
                   .only_with = {"pattern", "sequential"}})};

// The cold end, which has most of the ranks, is cut finely.
std::vector<Skew::Zone> zipf_zones(uint64_t ranks, double exponent, uint64_t units_of_rank) {
    const auto weight_before = [&](uint64_t rank) {  // the first's, and the area under the curve from there
        const double end = static_cast<double>(rank) + 0.5;
        if (rank == 0) return 0.0;
        if (std::abs(exponent - 1) < 1e-6) return 1 + portable_log(end / 1.5);
        return 1 + (portable_pow(end, 1 - exponent) - portable_pow(1.5, 1 - exponent)) / (1 - exponent);
    };
    std::vector<Skew::Zone> zones;
    for (uint64_t end = ranks; end > 0;) {
        const uint64_t first = end > ranks / 16 ? end * 2 / 3 : end / 4;
        zones.push_back({(end - first) * units_of_rank, weight_before(end) - weight_before(first)});
        end = first;
    }
    std::ranges::reverse(zones);
    return zones;
}

}  // namespace

Pattern pattern_of(const Config& config) { return config[pattern]; }
uint32_t interleaved_parts(const Config& config) { return config[interleave]; }

AddressPattern::AddressPattern(const Config& config, uint64_t range, Random& random)
    : pattern_(config[pattern]),
      range_(range),
      hot_space_(config[hot_space]),
      hot_requests_(config[hot_requests]),
      zipf_exponent_(config[zipf_exponent]),
      cold_in_order_(config[cold_order]),
      sequential_(config[sequential_fraction]),
      parts_(config[interleave]),
      has_write_position_(config[positions]),
      cursors_(2 * parts_) {
    for (const RequestSizes& each : RequestSizes::of_flow(config, range / parts_)) add_shape(each, random);
    if (pattern_ == Pattern::Regions) {
        const std::vector<double> shares = config[region_space];
        regions_.emplace(config[region_requests], shares.size(), "region_requests", "region_space");
        std::partial_sum(shares.begin(), shares.end(), std::back_inserter(region_ends_));
        if (region_ends_.back() > 1 + 1e-9) refuse("region_space adds up to more than 1");
    }
    // From a stream of its own, so that the flow's draws are the same with and without it.
    if (config[scatter_piece] > 0)
        scatter_in(config[scatter_piece], Random(Random(random).next(), RandomUse::Flow, 1));
}

void AddressPattern::add_shape(const RequestSizes& drawn_from, Random& random) {
    const uint64_t step = drawn_from.alignment();
    const uint64_t least = drawn_from.least();
    Shape shape{drawn_from, step, Divisor(step)};
    const uint64_t places = shape.places(range_, drawn_from.most());
    if (pattern_ == Pattern::Zipf)
        shape.popularity.emplace(Zipf(places, zipf_exponent_), Permutation(places, random));
    if (pattern_ == Pattern::Shuffled) {
        const bool varies = least != drawn_from.most() || drawn_from.deviates();
        const uint64_t count = varies ? std::max<uint64_t>(1, range_ / step) : places;
        if (varies && count > Shuffle::most_mapped)
            refuse("there are too many places to shuffle requests of several sizes: raise alignment");
        shape.shuffle.emplace(count, varies);
    }
    // A tail that is too short for any request is no part of a pass.
    bytes_in_pass_ = std::max(bytes_in_pass_, range_ / parts_ / least * least * parts_);
    shapes_.push_back(std::move(shape));
}

void AddressPattern::scatter_in(uint64_t piece, Random random) {
    if (piece > range_ / 2) refuse("scatter is more than half of the flow's addresses: lower it");
    for (const Shape& shape : shapes_) {
        if (shape.sizes.deviates())
            refuse(
                "scatter keeps each request within a piece, and size_deviation has no limit: list the sizes "
                "instead");
        if (piece < shape.sizes.most() || piece % shape.alignment != 0) {
            refuse("scatter must hold the largest request and be a multiple of the alignment: make it ",
                   round_up(std::max(piece, shape.sizes.most()), shape.alignment), "B");
        }
    }
    scatter_.emplace(range_, piece, random);
}

AddressPattern::Extent AddressPattern::draw(bool writes, Random& random) {
    Shape& shape = writes ? shapes_.back() : shapes_.front();
    uint64_t size = shape.sizes.draw(random);
    const uint64_t offset = next_offset(shape, writes && has_write_position_ ? 1 : 0, size, random);
    return {offset, size};
}

std::optional<Skew> AddressPattern::skew(Unit first, uint64_t unit_size) const {
    if (pattern_ == Pattern::Sequential || pattern_ == Pattern::Postmark || cold_in_order_ ||
        (is_skewed() && sequential_ > 0))
        return std::nullopt;
    const Shape& shape = shapes_.back();
    const uint64_t piece = shape.popularity ? shape.alignment : scatter_ ? scatter_->piece() : unit_size;
    if (piece % unit_size != 0) return std::nullopt;
    Skew found{zones(range_ / unit_size)};
    if (shape.popularity) {
        if (shape.sizes.deviates() || shape.sizes.most() > piece) return std::nullopt;
        const uint64_t places = shape.places(range_, shape.sizes.most());
        found.zones = zipf_zones(places, zipf_exponent_, piece / unit_size);
        found.scattering = {first, piece / unit_size, places, shape.popularity->second};
    } else if (scatter_) {
        found.scattering = {first, piece / unit_size, range_ / piece, scatter_->order()};
    }
    found.zones.insert(found.zones.begin(), {first, 0});
    return found;
}

std::vector<Skew::Zone> AddressPattern::zones(uint64_t units) const {
    const auto units_in = [&](double share) {
        return std::min(units, nearest(share * static_cast<double>(units)));
    };
    if (pattern_ == Pattern::HotCold)
        return {{units_in(hot_space_), hot_requests_}, {units - units_in(hot_space_), 1 - hot_requests_}};
    if (!regions_) return {{units, 1}};
    std::vector<Skew::Zone> found;
    for (uint64_t end = 0; const double share : region_ends_) {
        const uint64_t start = std::exchange(end, units_in(share));
        found.push_back({end - start, regions_->share(found.size())});
    }
    return found;
}

void AddressPattern::restart() {
    turns_ = {};
    std::ranges::fill(cursors_, 0);
    for (Shape& shape : shapes_) {
        if (shape.shuffle) shape.shuffle->restart();
    }
}

// A shuffle may shorten the request.
uint64_t AddressPattern::next_offset(Shape& shape, size_t position, uint64_t& size, Random& random) {
    if (parts_ > 1) {
        const uint64_t part = turns_[position]++ % parts_;
        const uint64_t room = range_ / parts_;
        const uint64_t place =
            shape.next_in_order(cursors_[2 * part + position], shape.places(room, size), size);
        return part * (room / shape.alignment * shape.alignment) + place * shape.alignment;
    }
    uint64_t& cursor = cursors_[position];
    const uint64_t places = shape.places(range_, size);
    if (pattern_ == Pattern::Sequential || random.chance(sequential_))
        return shape.next_in_order(cursor, places, size) * shape.alignment;
    if (pattern_ == Pattern::HotCold)
        return offset_of(shape, hot_or_cold_place(shape, places, cursor, size, random), size);
    const uint64_t place = random_place(shape, places, size, random);
    const uint64_t offset = offset_of(shape, place, size);
    cursor = offset + size;
    return offset;
}

uint64_t AddressPattern::hot_or_cold_place(const Shape& shape, uint64_t places, uint64_t& cursor,
                                           uint64_t size, Random& random) const {
    const uint64_t hot = nearest(hot_space_ * static_cast<double>(places));
    if (hot == places || (hot > 0 && random.chance(hot_requests_))) return random.below(hot);
    const uint64_t cold = places - hot;
    return hot + (cold_in_order_ ? shape.next_in_order(cursor, cold, size) : random.below(cold));
}

uint64_t AddressPattern::random_place(Shape& shape, uint64_t places, uint64_t& size, Random& random) {
    if (shape.popularity)
        return std::min(places - 1, shape.popularity->second(shape.popularity->first.draw(random)));
    if (shape.shuffle) {
        const Shuffle::Run run = shape.shuffle->deal(divide_up(size, shape.alignment), random);
        size = std::min(size, run.length * shape.alignment);
        return run.first;
    }
    if (!regions_) return random.below(places);
    const size_t region = regions_->draw(random);
    const auto place_at = [&](double share) { return nearest(share * static_cast<double>(places)); };
    const uint64_t first = std::min(places - 1, region > 0 ? place_at(region_ends_[region - 1]) : 0);
    return first + random.below(std::clamp(place_at(region_ends_[region]), first + 1, places) - first);
}

uint64_t AddressPattern::offset_of(const Shape& shape, uint64_t place, uint64_t size) const {
    const uint64_t offset = place * shape.alignment;
    return scatter_ ? scatter_->moved(offset, size, shape.alignment) : offset;
}

uint64_t AddressPattern::Shape::next_in_order(uint64_t& cursor, uint64_t count, uint64_t size) const {
    uint64_t place = by_alignment.quotient(cursor + alignment - 1);
    if (place >= count) place = 0;
    cursor = place * alignment + size;
    return place;
}

}  // namespace kilnsim
