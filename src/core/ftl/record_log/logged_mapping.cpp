#include "ftl/record_log/logged_mapping.h"

#include <cmath>

#include "sim/conditions.h"
#include "sim/error.h"

namespace kilnsim {
namespace {

const SizeParam sector{{.key = "ftl.log_sector",
                        .fallback = "512B",
                        .min = "64B",
                        .max = "1MiB",
                        .help = "The size of a log sector, the unit in which the log is handed out. A sector "
                                "holds records of one mapping unit.",
                        .only_with = with_record_log,
                        .shapes_state = true}};
const SizeParam header{
    {.key = "ftl.log_record_header",
     .fallback = "4B",
     .max = "64B",
     .help = "The size of a log record's header, which gives the place and length of its bytes.",
     .only_with = with_record_log,
     .shapes_state = true}};

}  // namespace

LoggedMapping::LoggedMapping(const Context& context, std::string_view name, uint32_t log_rows)
    : TableMapping(context, 0),
      name_(name),
      sector_size_(static_cast<uint32_t>(context.config[sector])),
      header_size_(static_cast<uint32_t>(context.config[header])),
      data_rows_(geometry_.programs_per_block - log_rows),
      idle_(context.idle),
      pool_(pool_context(context), 1),
      account_(*this, idle_, flash_),
      highest_rank_(static_cast<uint32_t>(std::min<uint64_t>(
          uint64_t{geometry_.units_per_block} * geometry_.unit_size / sector_size_, 1 << 16))),
      planes_(geometry_.planes),
      owners_(geometry_.blocks, none),
      by_sectors_(geometry_.blocks, geometry_.planes, highest_rank_) {
    if (geometry_.unit_size % sector_size_ != 0)
        refuse("ftl.log_sector is ", sector_size_, " bytes: make it divide ftl.mapping_unit");
    refuse_checkpoints(context.config, name_);
    if (data_rows_ == 0) refuse("ipl.log_share leaves a block no room for data: lower it");
    const uint64_t rows =
        divide_up(layout_.units(), uint64_t{geometry_.units_per_program} * geometry_.planes);
    const auto in_each_plane = static_cast<uint32_t>(divide_up(rows, data_rows_));
    erase_units_.resize(size_t{in_each_plane} * geometry_.planes);
    for (PlaneId plane = 0; plane < geometry_.planes; ++plane) {
        planes_[plane].erase_units = in_each_plane;
        const uint64_t good = pool_.domain(plane).good_units / geometry_.units_per_block;
        if (good >= uint64_t{in_each_plane} + options_.reserve || flash_.array.has_lost_power) continue;
        const double most_seen = ratio((good - std::min<uint64_t>(good, options_.reserve)) * data_rows_,
                                       uint64_t{geometry_.blocks_per_plane} * geometry_.programs_per_block);
        refuse("the over-provisioning (ftl.spare) is too small: ", name_, " needs ", options_.reserve,
               " reserve blocks in each plane", log_rows > 0 ? ", and each block's log pages" : "",
               flash_.array.has_lost_blocks() ? ", and some blocks are bad" : "", ". Raise ftl.spare to ",
               std::ceil(1000 * (1 - most_seen) + 1) / 1000);
    }
    adopt(pool_);
    pool_.on_erased.connect<&LoggedMapping::on_erased>(this);
    pool_.spare_segments = [this](PlaneId plane) { return spare_blocks(plane); };
    idle_.add_source(*this, geometry_.planes, geometry_.dies);
}

uint64_t LoggedMapping::spare_blocks(PlaneId plane) const {
    const uint64_t taken = uint64_t{planes_[plane].erase_units} + options_.reserve;
    return std::max(pool_.domain(plane).good_units / geometry_.units_per_block, taken) - taken;
}

// Programs take the planes in turn, and a plane's fill its erase units in turn.
EraseUnitId LoggedMapping::erase_unit_of(Unit unit) const {
    const uint64_t stripe = layout_.stripe_of(unit);
    return static_cast<EraseUnitId>(stripe / geometry_.planes / data_rows_ * geometry_.planes +
                                    stripe % geometry_.planes);
}

Unit LoggedMapping::first_unit_of(EraseUnitId id, uint32_t row) const {
    const uint64_t row_in_plane = uint64_t{id / geometry_.planes} * data_rows_ + row;
    return (row_in_plane * geometry_.planes + plane_of(id)) * geometry_.units_per_program;
}

const LoggedMapping::UnitLog* LoggedMapping::any_log_of(Unit unit) const {
    const uint32_t index = index_.find(unit);
    return index == none ? nullptr : &logs_[index];
}

const LoggedMapping::UnitLog* LoggedMapping::log_of(Unit unit) const {
    const UnitLog* const log = any_log_of(unit);
    return log != nullptr && log->is_live ? log : nullptr;
}

LoggedMapping::UnitLog& LoggedMapping::log_for(Unit unit) {
    UnitLog& log = enter_log(unit);
    if (log.sequence == 0 && flash_.array.keeps_labels()) log.sequence = ++flash_.sequence;
    return log;
}

LoggedMapping::UnitLog& LoggedMapping::enter_log(Unit unit) {
    uint32_t index = index_.find(unit);
    if (index == none) {
        index = logs_.take();
        logs_[index].unit = unit;
        index_.insert(unit, index);
        erase_units_[erase_unit_of(unit)].logs.push_back(index);
    }
    return logs_[index];
}

const std::vector<Extent>& LoggedMapping::ranges_of(const UnitWrite& write) {
    ranges_.clear();
    if (write.touched == 0) ranges_.push_back({write.begin, write.begin + write.bytes});
    const uint32_t granule = geometry_.unit_size / 64;
    for (uint32_t bit = 0; bit < 64 && write.touched >> bit != 0;) {
        const uint32_t first = bit + std::countr_zero(write.touched >> bit);
        bit = first + std::countr_one(write.touched >> first);
        ranges_.push_back({first * granule, bit * granule});
    }
    return ranges_;
}

void LoggedMapping::apply(UnitLog& log, const UnitWrite& write) {
    const bool is_whole = write.bytes == geometry_.unit_size;
    log.changes = is_whole || !log.is_live ? write.source.data : write.source.data.over(log.changes);
    log.is_whole = log.is_whole || is_whole;
    log.is_live = true;
    counters_.records += ranges_.size();
    const EraseUnitId id = erase_unit_of(write.unit);
    pool_.count_update(id, plane_of(id));
}

Source LoggedMapping::read(Unit unit, uint32_t bytes, const Tags& tags) {
    const Intent intent = Intent::of(tags);
    ++counters_.unit_reads;
    const UnitLog* const log = log_of(unit);
    if (log == nullptr) return fetch(unit, bytes, intent, {});
    if (log->is_whole) return {read_log(*log, intent), log->changes};
    const Source page = fetch(unit, bytes, intent, {});
    return {flash_.ops.join(page.ready, read_log(*log, intent)), log->changes.over(page.data)};
}

Content LoggedMapping::peek(Unit unit) const {
    const Address address = table_.address_of(unit);
    const Content page = address == nowhere ? Content(version::zeros) : flash_.array.sense(address);
    const UnitLog* const log = log_of(unit);
    return log == nullptr ? page : log->changes.content().over(page);
}

// The log keeps its sectors until the merge.
void LoggedMapping::discard(Unit first, Unit end) {
    for (Unit unit = first; unit < end; ++unit) {
        if (const Address address = table_.address_of(unit); address != nowhere) {
            table_.unmap(unit);
            pool_.invalidate(pool_.segment_of(address), address);
        }
        if (log_of(unit) == nullptr) continue;
        UnitLog& log = log_for(unit);
        log.is_live = log.is_whole = false;
        log.bytes = 0;
        log.records.clear();
        log.changes = {};
    }
}

void LoggedMapping::list(EraseUnitId id) {
    if (erase_units_[id].sectors == 0 || erase_units_[id].is_due) return;
    by_sectors_.add(plane_of(id), id, rank_of(id));
    ++planes_[plane_of(id)].listed;
}

void LoggedMapping::unlist(EraseUnitId id) {
    if (erase_units_[id].sectors == 0 || erase_units_[id].is_due) return;
    by_sectors_.remove(plane_of(id), id, rank_of(id));
    --planes_[plane_of(id)].listed;
}

void LoggedMapping::add_sectors(EraseUnitId id, uint32_t sectors) {
    unlist(id);
    erase_units_[id].sectors += sectors;
    planes_[plane_of(id)].sectors += sectors;
    list(id);
}

std::vector<EraseUnitId> LoggedMapping::holding_at_least(uint32_t sectors) {
    std::vector<EraseUnitId> found;
    for (PlaneId plane = 0; plane < geometry_.planes; ++plane) {
        while (planes_[plane].listed > 0 && erase_units_[by_sectors_.highest(plane)].sectors >= sectors)
            unlist(found.emplace_back(by_sectors_.highest(plane)));
    }
    for (const EraseUnitId id : found) list(id);
    return found;
}

EraseUnitId LoggedMapping::fullest() {
    EraseUnitId best = none;
    for (PlaneId plane = 0; plane < geometry_.planes; ++plane) {
        if (planes_[plane].listed == 0) continue;
        const EraseUnitId id = by_sectors_.highest(plane);
        if (best == none || erase_units_[id].sectors > erase_units_[best].sectors) best = id;
    }
    return best;
}

std::optional<Job> LoggedMapping::offer(PlaneId plane) {
    const auto share = static_cast<uint32_t>(std::min<uint64_t>(log_sectors() / geometry_.planes, none));
    if (is_worn_out_ || planes_[plane].listed == 0 || planes_[plane].sectors <= idle_.left_in_use(share))
        return std::nullopt;
    const EraseUnitId id = by_sectors_.highest(plane);
    return Job{plane, id, rows_with_data(id) * flash_.costs.copy_estimate + flash_.costs.erase.time};
}

void LoggedMapping::precondition(const Preconditioning& plan) {
    const uint64_t units = plan.units[0];
    table_.expect_dense();
    for (EraseUnitId id = 0; id < erase_units_.size() && first_unit_of(id, 0) < units; ++id) {
        ensure(give_block(id), "no room to precondition");
        const BlockId block = erase_units_[id].block;
        for (uint32_t row = 0; row < data_rows_ && first_unit_of(id, row) < units; ++row) {
            const Unit first = first_unit_of(id, row);
            const Address address = geometry_.address_of({block, row * geometry_.pages_per_program});
            const auto count =
                static_cast<uint32_t>(std::min<uint64_t>(geometry_.units_per_program, units - first));
            for (uint32_t index = 0; index < count; ++index) table_.map(first + index, address + index);
            const bool is_last = row + 1 == data_rows_ || first_unit_of(id, row + 1) >= units;
            for (uint32_t index = 0; flash_.array.keeps_labels() && index < count; ++index)
                flash_.array.set_label(address + index,
                                       {first + index, 1, is_last ? in_last_row : uint8_t{}});
            pool_.validate_range(block, address, count);
            flash_.array.set_programmed(block, (row + 1) * geometry_.pages_per_program);
        }
    }
    if (!plan.aged || units == 0) return;

    // Only the log has a history, so real writes that turn it over will do. In the first turn each erase unit
    // takes a share of its own, or all their logs would fill up together.
    const uint64_t turn = log_sectors() * sector_size_ / geometry_.unit_size;
    const uint64_t hot = plan.runs.hot_among(units);
    Random random(seed_, RandomUse::Ageing);
    for (uint64_t write = 0; write < 3 * turn; ++write) {
        const Unit unit = plan.runs.offset_of_hot(random.below(hot));
        if (write < turn && random.next() > scramble(seed_ + erase_unit_of(unit))) continue;
        ensure(try_write({unit, geometry_.unit_size, {}, {}}).has_value(), "no room to precondition");
        if (write % 1024 == 0) plan.progress(ratio(write, 3 * turn));
    }
    close_programs();
}

void LoggedMapping::start_checking() {
    for (const EraseUnit& erase_unit : erase_units_) {
        for (const uint32_t index : erase_unit.logs)
            logs_[index].changes = Data(Content(version::initial(logs_[index].unit)));
    }
    note_all_stored();
}

void LoggedMapping::audit() const {
    audit_against(pool_, [this](Unit unit, Address address) {
        ensure(erase_units_[erase_unit_of(unit)].block == geometry_.block_of(address),
               "a unit lies outside its erase unit");
    });
}

uint64_t LoggedMapping::bytes_in_log() const {
    uint64_t sectors = 0;
    for (const Plane& plane : planes_) sectors += plane.sectors;
    return sectors * sector_size_;
}

void LoggedMapping::add_series(Series& series) const {
    series.add("log_bytes", Series::Kind::Level, [this] { return static_cast<double>(bytes_in_log()); });
}

void LoggedMapping::reset_statistics() { counters_ = {}; }

void LoggedMapping::report(Report& report) const {
    const auto& [merges, erased, moved, records, reads, log_bytes_read] = counters_;
    report["cleaning.victims"] = erased[0] + erased[1];
    report["cleaning.idle_victims"] = erased[1];
    report["cleaning.units_moved"] = moved[0] + moved[1];
    report["wear_levelling.victims"] = erased[2];
    report["wear_levelling.units_moved"] = moved[2];
    const std::string prefix = concat("schemes.", name_, '.');
    report[prefix + "actions"] = records + merges[0] + merges[1];
    report[prefix + "records"] = records;
    report[prefix + "merges"] = merges[0] + merges[1];
    report[prefix + "idle_merges"] = merges[1];
    report[prefix + "log_bytes_per_read"] = ratio(log_bytes_read, reads);
    report[prefix + "log_size_bytes"] = log_sectors() * sector_size_;
}

void LoggedMapping::serialize(Archive& archive) {
    archive("pool", pool_, "table", table_, "erase_units", fixed_size(erase_units_), "logs", logs_, "planes",
            fixed_size(planes_), "owners", fixed_size(owners_), "by_sectors", by_sectors_, "index", index_,
            "is_worn_out", is_worn_out_);
    archive.check("a log", [this] { return is_sound(); });
    if (flash_.array.keeps_labels()) archive("sequence", flash_.sequence);
    if (archive.loading()) note_all_stored();
}

bool LoggedMapping::is_sound(const UnitLog& log) const {
    const auto fits = [&](const Record& record) {
        return record.extent.begin <= record.extent.end && record.extent.end <= geometry_.unit_size &&
               uint64_t{record.at} + record.extent.size() <= log.bytes;
    };
    return log.unit < layout_.units() && log.bytes <= log.places.size() * sector_size_ &&
           std::ranges::all_of(log.records, fits);
}

bool LoggedMapping::is_sound() const {
    uint64_t logs = 0;
    std::vector<uint32_t> listed(planes_.size());
    for (EraseUnitId id = 0; id < erase_units_.size(); ++id) {
        const EraseUnit& each = erase_units_[id];
        if (each.block != none && (each.block >= owners_.size() || owners_[each.block] != id)) return false;
        for (const uint32_t log : each.logs) {
            if (log >= logs_.size() || !is_sound(logs_[log]) || erase_unit_of(logs_[log].unit) != id ||
                index_.find(logs_[log].unit) != log)
                return false;
        }
        logs += each.logs.size();
        listed[plane_of(id)] += each.sectors > 0 && !each.is_due ? 1 : 0;
    }
    const auto is_due = [this](uint64_t entry) {
        const auto id = static_cast<EraseUnitId>(entry);
        return entry >> 32 <= static_cast<uint8_t>(Reason::Levelling) && id < erase_units_.size() &&
               erase_units_[id].is_due;
    };
    int64_t due = std::ranges::count(erase_units_, true, &EraseUnit::is_due);
    for (const Plane& plane : planes_) {
        if (!std::ranges::all_of(plane.due, is_due)) return false;
        due -= std::ssize(plane.due);
    }
    const auto is_in_place = [this](PlaneId plane, EraseUnitId id, uint32_t rank) {
        return id < erase_units_.size() && plane_of(id) == plane && rank_of(id) == rank;
    };
    return due == 0 && logs == index_.size() && logs == logs_.in_use() &&
           std::ranges::equal(planes_, listed, {}, &Plane::listed) &&
           by_sectors_.holds_just(std::reduce(listed.begin(), listed.end()), is_in_place);
}

}  // namespace kilnsim
