// In-page logging (Lee and Moon, 2007): each block's last pages hold the records of its own data.

#include "ftl/record_log/logged_mapping.h"

namespace kilnsim {
namespace {

const NumberParam log_share{{.key = "ipl.log_share",
                             .fallback = "0.0625",
                             .max = "0.9",
                             .help = "The share of each block that IPL keeps for its log, in whole programs "
                                     "and at least one. It comes out of the over-provisioning.",
                             .only_with = {Mapping::key, "ipl"},
                             .shapes_state = true}};

uint32_t log_rows(const Mapping::Context& context) {
    return static_cast<uint32_t>(std::max<uint64_t>(
        1, nearest(context.config[log_share] * context.flash.geometry.programs_per_block)));
}

class Ipl : public LoggedMapping {
public:
    static constexpr std::string_view traits = "record-log,recovers";

    explicit Ipl(const Context& context)
        : LoggedMapping(context, "ipl", log_rows(context)),
          page_sectors_(geometry_.page_size / sector_size_),
          block_sectors_(log_rows(context) * geometry_.pages_per_program * page_sectors_),
          last_programs_(erase_units_.size()) {}

    // Records of one unit that come in a row share sectors.
    std::optional<OpRef> try_write(const UnitWrite& write) override {
        const EraseUnitId id = erase_unit_of(write.unit);
        uint32_t bytes = 0;
        for (const Extent range : ranges_of(write)) bytes += range.size() + header_size_;
        bytes = std::min(bytes, geometry_.unit_size);
        const auto more_sectors = [&] { return sectors_for(open_.bytes + bytes) - sectors_for(open_.bytes); };
        if (open_.unit != write.unit) close_programs();
        if (is_worn_out() || !give_block(id)) return std::nullopt;
        if (erase_units_[id].sectors + more_sectors() > block_sectors_) {
            close_programs();
            merge_soon(id, Reason::Demand);
            if (erase_units_[id].sectors > 0) return std::nullopt;
        }
        if (open_.unit == nowhere) {
            if (!flash_.has_credit(geometry_.die_of(erase_units_[id].block))) return std::nullopt;
            open_ = {.unit = write.unit, .first_sector = erase_units_[id].sectors, .intent = write.intent()};
            if (flash_.is_timed())
                open_.stored = flash_.ops.ref(flash_.ops.create(OpKind::Join, open_.intent));
        }
        const uint32_t sectors = more_sectors();
        const OpRef stored = open_.stored;
        open_.bytes += bytes;
        open_.payload += write.bytes - write.clean_bytes;
        open_.ready = flash_.ops.join(open_.ready, write.source.ready);
        apply(log_for(write.unit), write);
        padding_timer_.touch();
        add_sectors(id, sectors);
        return stored;
    }

    void close_programs() override {
        if (open_.unit == nowhere) return;
        const Open open = std::exchange(open_, {});
        const EraseUnitId id = erase_unit_of(open.unit);
        UnitLog& log = log_for(open.unit);
        OpRef& program = last_programs_[id];
        program = flash_.ops.join(program, open.ready);
        uint32_t payload = open.payload;
        for (uint32_t sector = open.first_sector, end = sector + sectors_for(open.bytes); sector < end;) {
            const uint32_t page = sector / page_sectors_;
            const uint32_t next = std::min(end, (page + 1) * page_sectors_);
            const uint32_t bytes = (next - sector) * sector_size_;
            const uint32_t own = std::min(payload, bytes);
            payload -= own;
            program = flash_.program_sectors(log_page(id, page), bytes, own, open.intent, program);
            if (log.places.empty() || log.places.back() != page) log.places.push_back(page);
            note_program({program, erase_units_[id].block, std::exchange(sector, next)});
        }
        log.stored = program;
        note_stored(log);
        flash_.add_host_write(program);
        if (open.stored.id == none) return;
        flash_.ops.require(open.stored.id, program);
        flash_.ops.release(open.stored.id);
    }

    Mountable* mountable() override { return this; }
    void serialize_lasting(Archive& archive) override {
        LoggedMapping::serialize_lasting(archive);
        if (!archive.loading()) found_sectors_ = sectors_in_cells();
        archive("sectors", found_sectors_);
    }

private:
    struct LogProgram {
        OpRef op;
        BlockId block;
        uint32_t first_sector;
    };
    struct MergedLog {
        BlockId block;
        uint32_t erases, sectors;
    };

    // The records that are being gathered.
    struct Open {
        Unit unit = nowhere;
        uint32_t first_sector = 0, bytes = 0, payload = 0;
        Intent intent{};
        OpRef ready{}, stored{};
    };

    uint32_t sectors_for(uint32_t bytes) const {
        return static_cast<uint32_t>(divide_up(bytes, sector_size_));
    }
    PageAddress log_page(EraseUnitId id, uint32_t page) const {
        return {erase_units_[id].block, data_rows_ * geometry_.pages_per_program + page};
    }
    uint64_t log_sectors() const override { return erase_units_.size() * block_sectors_; }

    OpRef read_log(const UnitLog& log, Intent intent) override {
        if (open_.unit == log.unit) close_programs();
        OpRef read;
        for (const uint32_t page : log.places) {
            read = flash_.ops.join(read, flash_.read_sectors(log_page(erase_unit_of(log.unit), page),
                                                             geometry_.page_size, intent, log.stored));
            counters_.log_bytes_read += geometry_.page_size;
        }
        return read;
    }

    OpRef read_for_merge(EraseUnitId id, Intent intent) override {
        if (open_.unit != nowhere && erase_unit_of(open_.unit) == id) close_programs();
        flash_.begin_batch();
        OpRef read;
        for (uint32_t page = 0; page * page_sectors_ < erase_units_[id].sectors; ++page)
            read = flash_.ops.join(read, flash_.read_sectors(log_page(id, page), geometry_.page_size, intent,
                                                             last_programs_[id]));
        return read;
    }

    void merged(EraseUnitId id, OpRef /*programmed*/) override {
        last_programs_[id] = {};
        const BlockId block = erase_units_[id].block;
        if (!flash_.array.keeps_labels() || !flash_.is_timed() || block == none) return;
        std::erase_if(merged_logs_, [this](const MergedLog& each) { return is_erased(each); });
        merged_logs_.push_back({block, flash_.array[block].erases, erase_units_[id].sectors});
    }

    bool is_erased(const MergedLog& log) const {
        return flash_.array[log.block].erases != log.erases || flash_.array.is_damaged(log.block);
    }

    void note_program(const LogProgram& program) {
        if (!flash_.array.keeps_labels()) return;
        std::erase_if(programs_, [this](const LogProgram& each) { return flash_.ops.is_finished(each.op); });
        programs_.push_back(program);
    }

    // By block: those that have been programmed, or are being. The tables also count those that wait.
    std::vector<uint32_t> sectors_in_cells() const {
        std::vector<uint32_t> sectors(geometry_.blocks);
        for (const MergedLog& log : merged_logs_) sectors[log.block] += is_erased(log) ? 0 : log.sectors;
        for (const EraseUnit& each : erase_units_) {
            if (each.block != none) sectors[each.block] = each.sectors;
        }
        if (open_.unit != nowhere)
            sectors[erase_units_[erase_unit_of(open_.unit)].block] = open_.first_sector;
        const std::vector<OpId> begun = flash_.scheduler.changing_cells();
        for (const auto& [op, block, first_sector] : programs_) {
            if (!flash_.ops.is_finished(op) && std::ranges::count(begun, op.id) == 0)
                sectors[block] = std::min(sectors[block], first_sector);
        }
        return sectors;
    }

    uint32_t sectors_found_in(BlockId block) const override { return found_sectors_[block]; }

    // Each block's log pages, whole, up to the first blank sector.
    void read_log_at_mount(MountReader& reader) override {
        const uint32_t first = data_rows_ * geometry_.pages_per_program;
        reader.holds_log = [&](PageAddress page) {
            return (page.page - first) * page_sectors_ < found_sectors_[page.block];
        };
        reader.read_pages(geometry_.page_size, [&](BlockId block) {
            return MountReader::Pages{first, std::min(geometry_.pages_per_block,
                                                      first + found_sectors_[block] / page_sectors_ + 1)};
        });
        reader.holds_log = {};
    }

    uint32_t page_sectors_, block_sectors_;
    Open open_;
    std::vector<OpRef> last_programs_;  // of each erase unit's log

    // Where a power cut is expected: the programs that may not have ended, and logs that may not be erased
    // yet.
    std::vector<LogProgram> programs_;
    std::vector<MergedLog> merged_logs_;
    std::vector<uint32_t> found_sectors_;  // by block, for the mount
};

const Register<Mapping, Ipl> registered{
    "ipl", "In-page logging: changed bytes go to sectors at the end of their own block."};

}  // namespace
}  // namespace kilnsim
