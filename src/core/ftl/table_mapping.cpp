#include "ftl/table_mapping.h"

#include "sim/error.h"

namespace kilnsim {
namespace {

const ChoiceParam<UnwrittenReads> unwritten_reads{
    {.key = "ftl.unwritten_reads",
     .fallback = "auto",
     .help = "Whether a read of an LBA that was never written needs no flash access (zeros), or is charged "
             "as a flash read (flash). auto charges it under the precondition used, where a trace's files "
             "lie beyond the filled part too.",
     .choices = "zeros,flash,auto"}};
const TimeParam padding_timeout{
    {.key = "ftl.padding_timeout",
     .fallback = "100ms",
     .max = "365d",
     .help = "A partly filled program is padded and written once no write has come for this long."}};
const CountParam reserve_blocks{
    {.key = "ftl.reserve_blocks",
     .fallback = "2",
     .min = "1",
     .max = "1_000_000_000",
     .help = "The number of erased blocks in each plane that are kept for garbage collection and merges. "
             "Losing this many in a row can end the device's life.",
     .shapes_state = true}};
const SwitchParam copies_back{{.key = "ftl.copy_back",
                               .fallback = "false",
                               .help = "Whether garbage collection and merges use copy-back, which copies a "
                                       "page inside its plane without the channel or the ECC."}};

}  // namespace

PoolOptions::PoolOptions(const Config& config, const Geometry& geometry)
    : reserve(config[reserve_blocks]), copy_back(config[copies_back]) {
    if (copy_back && geometry.units_per_page > 1) {
        refuse("ftl.copy_back moves whole pages: set ftl.mapping_unit to nand.page_size, or turn it off");
    }
}

TableMapping::TableMapping(const Context& context, uint64_t own_units)
    : layout_(context.layout),
      flash_(context.flash),
      geometry_(flash_.geometry),
      seed_(context.seed),
      own_units_(own_units),
      options_(context.config, geometry_),
      table_(layout_, layout_.units() + own_units, geometry_.units),
      padding_timer_(context.events, context.config[padding_timeout],
                     Callback<>::to<&TableMapping::close_quiet_programs>(this)),
      unwritten_reads_(context.config[unwritten_reads]) {}

Source TableMapping::fetch(Unit unit, uint32_t bytes, Intent intent, OpRef after) {
    if (const Address address = table_.address_of(unit); address != nowhere) {
        return flash_.read(address, bytes, intent, after);
    }
    if (unwritten_reads_ == UnwrittenReads::Flash)
        after = flash_.read_unwritten(home_of(unit), bytes, intent, after);
    return {after, flash_.array.is_checking() ? Data(Content(version::zeros)) : Data()};
}

void TableMapping::fetch_run(const RunRead& run) {
    const Intent intent = Intent::of(run.tags);
    std::array<Address, 32> addresses;
    for (Unit unit = run.first; unit < run.end;) {
        size_t found = 0;
        const size_t most = std::min<uint64_t>(addresses.size(), run.end - unit);
        while (found < most && (addresses[found] = table_.address_of(unit + found)) != nowhere) ++found;
        for (size_t each = 1; each < found; ++each) {
            if (addresses[each] != addresses[each - 1] + 1)
                flash_.prefetch(geometry_.block_of(addresses[each]));
        }
        if (found > 0) flash_.read_all(std::span(addresses).first(found), run.bytes, intent, run.wait);
        unit += found;
        if (found == most) continue;
        if (unwritten_reads_ == UnwrittenReads::Flash)
            run.wait(flash_.read_unwritten(home_of(unit), run.bytes, intent));
        ++unit;
    }
}

Source TableMapping::over_old_data(const UnitWrite& write, Intent intent, Address replaced, OpRef after) {
    const Source source{flash_.ops.join(write.source.ready, after), write.source.data};
    if (replaced == nowhere)
        return {source.ready, source.data ? source.data.over(Data(Content(version::zeros))) : Data()};
    const Source old =
        flash_.read(replaced, geometry_.unit_size, intent.because_of(Cause::PartialUnit), after);
    return {flash_.ops.join(write.source.ready, old.ready), source.data.over(old.data)};
}

Address TableMapping::add_write(ProgramId program, const UnitWrite& write, Intent intent, Address replaced,
                                OpRef after) {
    const Address address =
        flash_.add(program,
                   write.bytes < geometry_.unit_size
                       ? over_old_data(write, intent, replaced, after)
                       : Source{flash_.ops.join(write.source.ready, after), write.source.data},
                   intent, write.bytes - write.clean_bytes, replaced);
    table_.map(write.unit, address);
    return address;
}

void TableMapping::write_in_order(const Preconditioning& plan,
                                  const std::function<bool(const UnitWrite&)>& write) {
    table_.expect_dense();
    for (size_t index = 0; index < plan.units.size(); ++index) {
        const Unit first = layout_.partitions()[index].first;
        for (Unit unit = first; unit < first + plan.units[index]; ++unit) {
            if (!TableMapping::is_written(unit))
                ensure(write({unit, geometry_.unit_size, {}, {}}), "no room to precondition");
            if (unit % 65536 == 0) plan.progress(ratio(unit, layout_.units()));
        }
        close_programs();
    }
}

void TableMapping::audit_against(const SegmentPool& pool,
                                 const std::function<void(Unit, Address)>& check_place) const {
    uint64_t mapped = 0;
    for (Unit unit = 0; unit < layout_.units() + own_units_; ++unit) {
        const Address address = table_.address_of(unit);
        if (address == nowhere) continue;
        ++mapped;
        ensure(address < geometry_.units && pool.valid_units()[address] && table_.owner_of(address) == unit,
               "a unit is mapped to an address that is stale or another's");
        check_place(unit, address);
    }
    for (DomainId domain = 0; domain < pool.domains; ++domain) mapped -= pool.domain(domain).valid;
    ensure(mapped == 0, "the valid units are not as many as the mapped ones");
}

}  // namespace kilnsim
