#include "tier/read_ahead.h"

namespace kilnsim {
namespace {

const SizeParam read_ahead_size{
    {.key = "cache.read_ahead",
     .fallback = "0B",
     .max = "1GiB",
     .help = "The data that is prefetched into the cache after a sequential read, one that begins where one "
             "of the last four ended. 0B means no read-ahead.",
     .only_with = {"cache.size", "0", true}}};
const Counter units_read_ahead{{.key = "cache.units_read_ahead",
                                .help = "Mapping units that were read before the host asked for them.",
                                .only_with = {"cache.read_ahead", "0", true}}};

}  // namespace

std::unique_ptr<ReadAhead> ReadAhead::make(const Config& config, const Layout& layout,
                                           const Geometry& geometry, Cache& cache) {
    return config[read_ahead_size] > 0 ? std::make_unique<ReadAhead>(config, layout, geometry, cache)
                                       : nullptr;
}

ReadAhead::ReadAhead(const Config& config, const Layout& layout, const Geometry& geometry, Cache& cache)
    : geometry_(geometry),
      cache_(cache),
      units_(layout.units()),
      lead_(divide_up(config[read_ahead_size], geometry.unit_size)),
      fetched_(counter(units_read_ahead)) {
    if (2 * lead_ > cache.capacity())
        refuse("cache.read_ahead is over half of cache.size, and would push out its own data: lower it");
}

void ReadAhead::note_read(uint64_t begin, uint64_t end, const Tags& tags) {
    auto* const found = std::ranges::find(readers_, begin, &Reader::end);
    const bool follows = found != readers_.end();
    auto* const replaced = follows ? found : found - 1;
    std::rotate(readers_.begin(), replaced, replaced + 1);
    Reader& reader = readers_.front();
    reader = {end, follows ? reader.fetched_until : 0};
    if (!follows) return;

    // To the end of a page, so that none is sensed twice.
    const Unit next = geometry_.unit_of(end);
    const Unit until = std::min(units_, round_up(next + lead_, geometry_.units_per_page));
    const Tags own{.app = tags.app, .priority = tags.priority, .flow = tags.flow};
    for (Unit unit = std::max(next, std::exchange(reader.fetched_until, until)); unit < until; ++unit)
        fetched_ += cache_.fetch(unit, own) ? 1 : 0;
}

}  // namespace kilnsim
