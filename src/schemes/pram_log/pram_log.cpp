// The PRAM log region (Sun et al., 2010). docs/pram-log.md says how we read the paper.

#include "ftl/record_log/logged_mapping.h"
#include "log_sectors.h"
#include "memory/memory_port.h"
#include "sim/error.h"

namespace kilnsim {
namespace {

enum class Assignment : uint8_t { Static, Group, Dynamic };

constexpr Condition with_pram_log{Mapping::key, "pram-log"};
constexpr Condition when_dynamic{"pram_log.assignment", "dynamic"};

const PortionParam size{{.key = "pram_log.size",
                         .fallback = "3.125%",
                         .max = "1TiB",
                         .help = "The size of the PRAM log region, or its share of the erase units' size.",
                         .only_with = with_pram_log,
                         .shapes_state = true}};
const ChoiceParam<Assignment> assignment{
    {.key = "pram_log.assignment",
     .fallback = "dynamic",
     .help = "Whether log sectors belong to one erase unit (static), to a group that is merged as a whole "
             "(group), or to all (dynamic).",
     .choices = "static,group,dynamic",
     .only_with = with_pram_log,
     .shapes_state = true}};
const CountParam group_units{{.key = "pram_log.group",
                              .fallback = "4",
                              .min = "1",
                              .max = "65536",
                              .help = "The number of erase units in a group.",
                              .only_with = {"pram_log.assignment", "group"},
                              .shapes_state = true}};
const NumberParam least_free{{.key = "pram_log.merge_below",
                              .fallback = "0.3",
                              .max = "0.99",
                              .help = "Merges start when less than this share of the log sectors is free.",
                              .only_with = when_dynamic}};
const CountParam hot_queue{
    {.key = "pram_log.hot_queue",
     .fallback = "16",
     .max = "1_000_000",
     .help =
         "The number of most recently updated erase units that the merges of pram_log.merge_below pass over.",
     .only_with = when_dynamic}};
const CountParam threshold{
    {.key = "pram_log.merge_threshold",
     .fallback = "128",
     .max = "1_000_000_000",
     .help = "The merges of pram_log.merge_below pass over erase units with fewer log sectors than this.",
     .only_with = when_dynamic}};
const CountParam forcing_writes{
    {.key = "pram_log.forced_merge",
     .fallback = "1000",
     .max = "1_000_000_000",
     .help = "Once a log sector has been written this often, its erase unit is merged. 0 means never.",
     .only_with = with_pram_log}};
const SwitchParam levels_wear{
    {.key = "pram_log.wear_levelling",
     .fallback = "true",
     .help = "Whether the least written free log sector is used next, and not a random one.",
     .only_with = with_pram_log,
     .shapes_state = true}};
const CountParam sector_counter_bits{{.key = "pram_log.counter_bits",
                                      .fallback = "10",
                                      .min = "1",
                                      .max = "32",
                                      .help = "The bits of each log sector's write counter.",
                                      .only_with = {"pram_log.wear_levelling", "true"},
                                      .shapes_state = true}};

constexpr uint32_t link_bytes = 4;
constexpr size_t most_reads_at_mount = 16;  // under way at once

class PramLog : public LoggedMapping {
public:
    static constexpr std::string_view traits = "record-log,uses-nvm,recovers";

    explicit PramLog(const Context& context)
        : LoggedMapping(context, "pram-log", 0),
          events_(context.events),
          is_dynamic_(context.config[assignment] == Assignment::Dynamic),
          group_units_(is_dynamic_ ? static_cast<uint32_t>(erase_units_.size())
                       : context.config[assignment] == Assignment::Group ? context.config[group_units]
                                                                         : 1),
          unit_sectors_(geometry_.unit_size / sector_size_),
          bytes_(
              context.config[size].of(erase_units_.size() * geometry_.units_per_block * geometry_.unit_size)),
          sectors_(shape_of(context.config), context.seed),
          least_free_(nearest(context.config[least_free] * sectors_.group_size())),
          hot_units_(context.config[hot_queue]),
          threshold_(context.config[threshold]),
          forcing_writes_(context.config[forcing_writes]),
          endurance_(nvm_endurance(context.config)),
          memory_(flash_, events_, make_nvm(context.config, events_)),
          coming_free_(divide_up(erase_units_.size(), group_units_)),
          is_hot_(erase_units_.size()) {}

    std::optional<OpRef> try_write(const UnitWrite& write) override {
        const EraseUnitId id = erase_unit_of(write.unit);
        const uint32_t group = id / group_units_;
        // Each turn of this starts a merge, or waits for one.
        while (sectors_needed(write) > sectors_.free_in(group)) {
            if (coming_free_[group] > 0 || is_worn_out()) return std::nullopt;
            is_dynamic_ ? merge_chosen() : merge_group(group);
        }
        if (waits_for_merge(id)) return std::nullopt;
        if (is_worn_out()) return std::nullopt;

        const uint32_t needed = sectors_needed(write);
        UnitLog& log = log_for(write.unit);
        for (uint32_t taken = 0; taken < needed; ++taken) log.places.push_back(sectors_.take(group));
        apply(log, write);
        const uint32_t bytes_before = log.bytes;
        const auto [bytes, most_writes, became_image] = place_records(log, write);
        if (became_image && !log.is_whole) gather_image(log, bytes_before, write);
        const uint32_t links = is_dynamic_ ? needed * link_bytes : 0;
        const OpRef stored = log.stored = memory_.access({address_of(log), bytes + links, true},
                                                         flash_.ops.join(write.source.ready, log.stored));
        flash_.add_host_write(stored);
        note_stored(log);

        add_sectors(id, needed);
        if (forcing_writes_ > 0 && most_writes >= forcing_writes_) {
            ++own_.forced_merges;
            merge_soon(id, Reason::Demand);
        }
        if (!is_dynamic_) return stored;
        note_update(id);
        while (sectors_.free_in(0) + coming_free_[0] < least_free_) merge_chosen();
        return stored;
    }

    void close_programs() override {}

    void reset_statistics() override {
        LoggedMapping::reset_statistics();
        memory_.reset_statistics();
        own_ = {.started = events_.now(), .most_writes_before = sectors_.most_writes()};
    }

    double joules() const override { return memory_.joules(); }
    void report(Report& report) const override {
        LoggedMapping::report(report);
        memory_.report(report, "pram_log");
        const auto put = [&](const char* name, const Figure& figure) {
            report[concat("schemes.pram-log.", name)] = figure;
        };
        put("records_in_place", own_.in_place);
        put("forced_merges", own_.forced_merges);
        put("metadata_bytes", is_dynamic_ ? bytes_ - sectors_.size() * sector_size_ : 0);
        put("most_sector_writes", sectors_.most_writes());
        report_life(report);
        uint64_t in_use = 0;
        for (uint32_t group = 0; group < coming_free_.size(); ++group)
            in_use += sectors_.group_size() - sectors_.free_in(group);
        put("resident_bytes", in_use * sector_size_);
    }

    void serialize(Archive& archive) override {
        LoggedMapping::serialize(archive);
        archive("sectors", sectors_, "coming_free", fixed_size(coming_free_), "hot_queue", hot_queue_,
                "is_hot", is_hot_);
        archive.check("an erase unit", [this] { return all_below(hot_queue_, erase_units_.size()); });
        for (uint32_t index = 0; index < logs_.size(); ++index) {
            for (const uint32_t sector : logs_[index].places)
                archive.check("a sector", [&] { return sectors_.has(sector); });
        }
    }

    Mountable* mountable() override { return this; }
    void serialize_lasting(Archive& archive) override {
        LoggedMapping::serialize_lasting(archive);
        archive("sectors", sectors_);
    }

private:
    struct OwnCounters {
        Time started = 0;
        uint64_t most_writes_before = 0, in_place = 0, forced_merges = 0;
    };
    struct Placed {
        uint32_t bytes = 0, most_writes = 0;
        bool became_image = false;
    };

    // A sector is free unless a log that still counts lies in it.
    void mount(std::unique_ptr<CheckpointImage> image, const Wait& wait, Report& report) override {
        LoggedMapping::mount(std::move(image), wait, report);
        std::vector<uint32_t> in_use;
        for (uint32_t index = 0; index < logs_.size(); ++index)
            std::ranges::copy(logs_[index].places, std::back_inserter(in_use));
        sectors_.give_back_all_but(in_use);
    }

    // The links and counters behind the sectors; or, where sectors have fixed owners, a header in each.
    void read_log_at_mount(MountReader& reader) override {
        const uint64_t end_of_sectors = sectors_.size() * sector_size_;
        const uint64_t end = is_dynamic_ ? bytes_ : end_of_sectors;
        for (uint64_t address = is_dynamic_ ? end_of_sectors : 0; address < end; address += sector_size_) {
            const uint64_t bytes = is_dynamic_ ? std::min<uint64_t>(sector_size_, end - address) : link_bytes;
            memory_.access({address, static_cast<uint32_t>(bytes), false}, {});
            reader.wait(most_reads_at_mount);
        }
        reader.wait(0);
    }

    // A hot sector runs ahead of the rest until its forced merge. That lead is won once, and is no rate.
    void report_life(Report& report) const {
        const std::string key = "schemes.pram-log.log_days_left";
        const uint64_t most = sectors_.most_writes(), growth = most - own_.most_writes_before;
        const bool had_its_lead = own_.most_writes_before >= forcing_writes_;
        if (const uint64_t needed = forcing_writes_ * (had_its_lead ? 1 : 10); growth < needed) {
            return withhold(report, key,
                            concat("the most written sector gained ", growth, " writes, and it takes ",
                                   needed, " to tell its wear from a hot spell: run for longer"));
        }
        report[key] = ratio(endurance_ - std::min(endurance_, most), growth) *
                      seconds(events_.now() - own_.started) / 86400;
    }

    // Under dynamic assignment each mapping unit has a link to its first sector, and each sector one to the
    // next and a counter.
    LogSectors::Shape shape_of(const Config& config) const {
        const uint64_t table = is_dynamic_ ? layout_.units() * link_bytes : 0;
        const uint64_t each =
            sector_size_ + (is_dynamic_ ? link_bytes + divide_up(config[sector_counter_bits], 8) : 0);
        const uint64_t sectors = (bytes_ - std::min(bytes_, table)) / each;
        const uint64_t group_size = is_dynamic_ ? sectors : sectors / erase_units_.size() * group_units_;
        if (group_size < unit_sectors_ || group_size >= none) {
            refuse("pram_log.size gives ", is_dynamic_ ? "the log " : "each group of erase units ",
                   group_size, " sectors: it needs from ", unit_sectors_, ", a mapping unit's, to ",
                   none - 1);
        }
        return {static_cast<uint32_t>(divide_up(erase_units_.size(), group_units_)),
                static_cast<uint32_t>(group_size), config[levels_wear], config[sector_counter_bits]};
    }

    uint64_t log_sectors() const override { return sectors_.size(); }
    uint64_t address_of(const UnitLog& log) const {
        return sectors_.address_of(log.places.front()) * sector_size_;
    }

    // Only the newest record that overlaps a range may take it, or an older one would be applied over it.
    static const Record* holder_of(const UnitLog& log, Extent range) {
        const auto overlaps = [&](const Record& record) {
            return record.extent.begin < range.end && range.begin < record.extent.end;
        };
        const auto newest = std::find_if(log.records.rbegin(), log.records.rend(), overlaps);
        return newest != log.records.rend() && newest->extent.begin <= range.begin &&
                       range.end <= newest->extent.end
                   ? &*newest
                   : nullptr;
    }

    uint32_t sectors_needed(const UnitWrite& write) {
        static const UnitLog nothing;
        const UnitLog* const found = any_log_of(write.unit);
        const UnitLog& log = found == nullptr ? nothing : *found;
        uint64_t bytes = log.bytes;
        for (const Extent range : ranges_of(write))
            bytes += holder_of(log, range) == nullptr ? range.size() + header_size_ : 0;
        const uint64_t sectors = std::min<uint64_t>(unit_sectors_, divide_up(bytes, sector_size_));
        return static_cast<uint32_t>(sectors - std::min<uint64_t>(sectors, log.places.size()));
    }

    // A log that would outgrow its unit becomes an image of it, in which everything is in place.
    Placed place_records(UnitLog& log, const UnitWrite& write) {
        Placed placed;
        for (const Extent range : ranges_of(write)) {
            const Record* holder = holder_of(log, range);
            own_.in_place += holder != nullptr ? 1 : 0;
            if (holder == nullptr && log.bytes + header_size_ + range.size() > geometry_.unit_size) {
                log.records.assign(1, {{0, geometry_.unit_size}, 0});
                log.bytes = geometry_.unit_size;
                wear(log, {0, log.bytes}, placed);
                return {log.bytes, placed.most_writes, true};
            } else if (holder == nullptr) {
                holder = &log.records.emplace_back(Record{range, log.bytes + header_size_});
                log.bytes += header_size_ + range.size();
                placed.bytes += header_size_;
            }
            placed.bytes += range.size();
            const uint32_t at = holder->at + range.begin - holder->extent.begin;
            wear(log, {at, at + range.size()}, placed);
        }
        return placed;
    }

    void wear(const UnitLog& log, Extent bytes, Placed& placed) {
        for (uint32_t sector = bytes.begin / sector_size_;
             sector * sector_size_ < bytes.end && flash_.array.wears(); ++sector)
            placed.most_writes = std::max(placed.most_writes, sectors_.count_write(log.places[sector]));
    }

    // The image is made of the page and the records so far, which are read first.
    void gather_image(UnitLog& log, uint32_t log_bytes, const UnitWrite& write) {
        const Source page =
            fetch(write.unit, geometry_.unit_size, Intent::of(write.tags, Cause::PartialUnit), {});
        log.changes = log.changes.over(page.data);
        log.is_whole = true;
        if (log_bytes > 0) log.stored = memory_.access({address_of(log), log_bytes, false}, log.stored);
        log.stored = flash_.ops.join(log.stored, page.ready);
    }

    void note_update(EraseUnitId id) {
        if (!is_hot_[id]) hot_queue_.push_back(id);
        is_hot_.set(id);
        for (; hot_queue_.size() > hot_units_; hot_queue_.pop_front()) is_hot_.clear(hot_queue_.front());
    }

    void merge_chosen() {
        std::vector<EraseUnitId> chosen = holding_at_least(threshold_);
        std::erase_if(chosen, [this](EraseUnitId id) { return is_hot_[id]; });
        if (chosen.empty()) chosen.push_back(fullest());
        for (const EraseUnitId id : chosen) {
            if (erase_units_[id].sectors > 0) merge_soon(id, Reason::Demand);
        }
    }

    void merge_group(uint32_t group) {
        const uint64_t end = std::min<uint64_t>(erase_units_.size(), uint64_t{group + 1} * group_units_);
        for (EraseUnitId id = group * group_units_; id < end; ++id) {
            if (erase_units_[id].block != none || erase_units_[id].sectors > 0)
                merge_soon(id, Reason::Demand);
        }
    }

    OpRef read_log(const UnitLog& log, Intent intent) override {
        const auto bytes =
            static_cast<uint32_t>(log.bytes + (is_dynamic_ ? log.places.size() * link_bytes : 0));
        counters_.log_bytes_read += intent.cause == Cause::Host ? log.bytes : 0;
        return memory_.access({address_of(log), bytes, false}, log.stored);
    }

    OpRef read_for_merge(EraseUnitId id, Intent intent) override {
        OpRef read;
        for (const uint32_t index : erase_units_[id].logs) {
            if (logs_[index].is_live) read = flash_.ops.join(read, read_log(logs_[index], intent));
        }
        return read;
    }

    void became_due(EraseUnitId id) override { coming_free_[id / group_units_] += erase_units_[id].sectors; }

    // The records are the only copy until the new block is programmed.
    void merged(EraseUnitId id, OpRef programmed) override {
        const uint32_t ticket = releases_.take();
        releases_[ticket].first = id / group_units_;
        for (const uint32_t index : erase_units_[id].logs)
            std::ranges::copy(logs_[index].places, std::back_inserter(releases_[ticket].second));
        if (!flash_.ops.listen(programmed, OpListener::to<&PramLog::release>(this), ticket))
            release(ticket, {});
    }

    void release(uint32_t ticket, const OpPath& /*path*/) {
        auto& [group, sectors] = releases_[ticket];
        for (const uint32_t sector : sectors) sectors_.give_back(sector);
        coming_free_[group] -= sectors.size();
        sectors.clear();
        releases_.give_back(ticket);
    }

    Events& events_;
    bool is_dynamic_;
    uint32_t group_units_, unit_sectors_;
    uint64_t bytes_;
    LogSectors sectors_;
    uint64_t least_free_;
    uint32_t hot_units_, threshold_, forcing_writes_;
    uint64_t endurance_;
    MemoryPort memory_;
    std::vector<uint64_t> coming_free_;  // by group: the sectors of erase units that are due or being merged
    std::deque<EraseUnitId> hot_queue_;
    Bitmap is_hot_;
    Pool<std::pair<uint32_t, std::vector<uint32_t>>> releases_;
    OwnCounters own_;
};

const Register<Mapping, PramLog> registered{
    "pram-log", "Changed bytes go to a log in PRAM, where they are overwritten in place."};

}  // namespace
}  // namespace kilnsim
