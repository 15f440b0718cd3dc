// NVMe's Flexible Data Placement: the host's hint chooses the stream. See docs/fdp.md.

#include "ftl/page/cleaner.h"
#include "ftl/placement/reclaim_units.h"

namespace kilnsim {
namespace {

constexpr Condition with_fdp{Placement::key, "fdp"};

const CountParam handle_count{
    {.key = "fdp.handles",
     .fallback = "8",
     .min = "1",
     .max = "32",
     .help =
         "The number of FDP reclaim unit handles, which are numbered from 0. Each keeps a reclaim unit open, "
         "out of the over-provisioning. Writes without a hint, or with a higher one, go to handle 0.",
     .only_with = with_fdp,
     .shapes_state = true}};
const ChoiceParam<ReclaimUnits::Isolation> handle_isolation{
    {.key = "fdp.isolation",
     .fallback = "initial",
     .help = "Whether garbage collection copies all handles' data into one reclaim unit (initial), or keeps "
             "a second one open for each handle (persistent).",
     .choices = "initial,persistent",
     .only_with = with_fdp,
     .shapes_state = true}};

auto frontiers_of(Log& log, uint32_t slot) {
    return std::views::iota(0U, log.pool.domains) |
           std::views::transform(
               [&log, slot](DomainId domain) -> Frontier& { return log.frontier(slot, domain); });
}

// The first streams are the handles'. Those after them take the copies.
class FlexiblePlacement final : public Placement, public ReclaimUnits {
public:
    explicit FlexiblePlacement(const Context& context)
        : flash_(context.flash),
          geometry_(flash_.geometry),
          host_units_(context.layout.units()),
          handles_(context.config[handle_count]),
          isolation_(context.config[handle_isolation]),
          segments_opened_(handles_) {
        figures_.of_handle.resize(handles_);
    }

    Plan plan() const override {
        const bool stay_apart = isolation_ == Isolation::Persistent;
        Plan plan{.streams = {}, .interleaves = true, .key_for_streams = handle_count.spec.key};
        for (StreamId stream = 0; stream < handles_ + (stay_apart ? handles_ : 1); ++stream)
            plan.streams.push_back({.copies_go_to = handles_ + (stay_apart ? stream % handles_ : 0)});
        return plan;
    }

    void attach(Log& log, Cleaner& cleaner) override {
        log_ = &log;
        cleaner_ = &cleaner;
        moved_from_victim_.resize(log.pool.domains);
        cleaner.on_moved.connect<&FlexiblePlacement::count_copy>(this);
        cleaner.on_victim_emptied.connect<&FlexiblePlacement::tell_of_reallocation>(this);
    }

    StreamId choose(const UnitWrite& write, StreamId /*from*/) override {
        return write.tags.stream < handles_ ? write.tags.stream : 0;
    }

    void placed(const UnitWrite& write, StreamId /*from*/, StreamId to) override {
        if (writers_.empty()) {
            writers_.resize(host_units_);
            media_before_ = media();
        }
        writers_[write.unit] = static_cast<uint8_t>(to + 1);
        const uint32_t bytes = write.bytes - write.clean_bytes;
        host_bytes_ += bytes;
        figures_.of_handle[to].host_bytes += bytes;
        if (write.tags.stream >= handles_) figures_.invalid_hint_bytes += bytes;
    }

    // A reclaim unit is a segment in each domain.
    void opened(const Opening& opening) override {
        const uint32_t handle = log_->slot_of(opening.segment);
        if (handle >= handles_) return;
        uint32_t& opened = segments_opened_[handle];
        if (opened == 0) opened = segments_open(handle) - 1;  // by preconditioning
        if (opened++ < log_->pool.domains) return;
        opened = 1;
        on_event({Event::Type::ImplicitlyModified, handle, handle});
    }

    void copying(SegmentId victim, Cause cause) override {
        victim_ = victim;
        cause_ = cause;
    }

    Configuration configuration() const override {
        return {handles_, isolation_, segment_bytes() * log_->pool.domains};
    }

    Statistics statistics() const override {
        if (writers_.empty()) return {};
        const Media now = media();
        return {host_bytes_, (now.pages - media_before_.pages) * geometry_.page_size,
                (now.erases - media_before_.erases) * geometry_.pages_per_block * geometry_.page_size};
    }

    uint8_t stream_for(uint32_t identifier) override {
        if (identifier >= handles_) on_event({Event::Type::InvalidIdentifier, identifier, 0});
        return static_cast<uint8_t>(std::min<uint32_t>(identifier, UINT8_MAX));
    }

    uint64_t bytes_left(uint32_t handle) const override {
        const uint32_t opened = std::max(segments_opened_.at(handle), segments_open(handle));
        uint64_t bytes = (log_->pool.domains - opened) * segment_bytes();
        for (const Frontier& at : frontiers_of(*log_, handle)) bytes += units_left(at) * geometry_.unit_size;
        const uint64_t whole = configuration().unit_bytes;
        return bytes == 0 ? whole : std::min(bytes, whole);
    }

    bool update(uint32_t handle) override {
        ensure(handle < handles_, "a controller updated a handle that does not exist");
        const auto is_begun = [](const Frontier& at) { return at.segment != none && at.position > 0; };
        const auto is_needed = [&](const Frontier& at) {
            return is_begun(at) && !log_->has_room_for_new_data(at);
        };
        if (std::ranges::any_of(frontiers_of(*log_, handle), is_needed)) return false;
        const bool is_partly_written = bytes_left(handle) < configuration().unit_bytes;
        for (Frontier& at : frontiers_of(*log_, handle)) {
            if (is_begun(at)) log_->leave_segment(at);
        }
        segments_opened_[handle] = 0;
        if (is_partly_written) {
            ++figures_.units_left_early;
            on_event({Event::Type::NotFullyWritten, handle, handle});
        }
        cleaner_->check_all();
        return true;
    }

    void reset_statistics() override { figures_ = {.of_handle = std::vector<OfHandle>(handles_)}; }
    void report(Report& report) const override;
    std::string why_out_of_balance(const Report& report) const override {
        if (!std::get<bool>(report.at("schemes.fdp.still_sorting"))) return {};
        return "garbage collection is not in balance: it still copies data that was placed without hints. "
               "Give the run a longer warm-up";
    }

    void serialize(Archive& archive) override {
        serialize_lasting(archive);
        archive("segments_opened", fixed_size(segments_opened_), "moved_from_victim",
                fixed_size(moved_from_victim_));
        archive.check("a handle", [this] {
            return (writers_.empty() || writers_.size() == host_units_) &&
                   all_below(writers_, handles_ + 1) && all_below(segments_opened_, log_->pool.domains + 1);
        });
    }
    void serialize_lasting(Archive& archive) override {
        archive("writers", writers_, "host_bytes", host_bytes_, "pages_before", media_before_.pages,
                "erases_before", media_before_.erases);
    }

private:
    struct Media {
        uint64_t pages = 0, erases = 0;  // ever programmed, and of blocks
    };

    struct OfHandle {
        uint64_t host_bytes = 0, units_copied = 0;
    };

    // "Aged" units are those that preconditioning placed, and the host has not written since.
    struct Figures {
        std::vector<OfHandle> of_handle;
        uint64_t invalid_hint_bytes = 0, units_left_early = 0;
        uint64_t aged_units_copied = 0, aged_units_collected = 0, table_units_copied = 0;
    };

    struct Moved {
        uint64_t units = 0;
        Unit last = 0;

        void serialize(Archive& archive) { archive("units", units, "last", last); }
    };

    uint32_t segments_open(uint32_t handle) const {
        return static_cast<uint32_t>(std::ranges::count_if(
            frontiers_of(*log_, handle), [](const Frontier& at) { return at.segment != none; }));
    }
    uint64_t segment_bytes() const {
        return uint64_t{log_->pool.data_units_per_segment} * geometry_.unit_size;
    }

    uint64_t units_left(const Frontier& at) const {
        if (at.segment == none) return 0;
        const ParityLayout& parity = log_->pool.parity;
        const uint32_t begun = std::min(parity.data_in(at.programs), parity.data_before(at.position));
        const uint32_t unfilled =
            at.program == none ? 0 : geometry_.units_per_program - flash_.filled(at.program);
        return uint64_t{parity.data_in(at.programs) - begun} * geometry_.units_per_program + unfilled;
    }

    Media media() const {
        Media all{.pages = flash_.array.pages_erased()};
        for (BlockId block = 0; block < geometry_.blocks; ++block) {
            all.pages += flash_.array[block].programmed;
            all.erases += flash_.array[block].erases;
        }
        return all;
    }

    // Data that leaves a buffer in SLC mode has only now come to its reclaim unit.
    void count_copy(Unit unit) {
        if (cause_ == Cause::Migration) return;
        if (unit >= host_units_) {
            ++figures_.table_units_copied;
            return;
        }
        Moved& moved = moved_from_victim_[log_->pool.domain_of(victim_)];
        moved = {moved.units + 1, unit};
        if (const uint8_t writer = writers_.empty() ? 0 : writers_[unit]; writer > 0) {
            ++figures_.of_handle[writer - 1].units_copied;
        } else {
            ++figures_.aged_units_copied;
            figures_.aged_units_collected += cause_ == Cause::Cleaning ? 1 : 0;
        }
    }

    void tell_of_reallocation() {
        const Moved moved = std::exchange(moved_from_victim_[log_->pool.domain_of(victim_)], {});
        const StreamId handle = log_->stream_of(victim_);
        if (moved.units == 0 || handle >= handles_ || isolation_ != Isolation::Initial) return;
        on_event({Event::Type::MediaReallocated, handle, handle, moved.units * geometry_.unit_size,
                  moved.last * geometry_.unit_size});
    }

    const Flash& flash_;
    const Geometry& geometry_;
    Log* log_ = nullptr;
    Cleaner* cleaner_ = nullptr;
    uint64_t host_units_;
    uint32_t handles_;
    Isolation isolation_;
    std::vector<uint32_t> segments_opened_;  // by handle: of its present reclaim unit
    std::vector<Moved> moved_from_victim_;   // by domain
    SegmentId victim_ = none;                // that is being copied from, and why
    Cause cause_ = Cause::Cleaning;
    // By unit: one more than the handle that wrote it, or 0. It serves the figures, and no decision.
    LargeVector<uint8_t> writers_;
    uint64_t host_bytes_ = 0;
    Media media_before_;
    Figures figures_;
};

void FlexiblePlacement::report(Report& report) const {
    const uint64_t unit = geometry_.unit_size;
    uint64_t host_bytes = 0;
    for (uint32_t handle = 0; handle < handles_; ++handle) {
        const auto [written, copied] = figures_.of_handle[handle];
        const std::string name = concat("schemes.fdp.handles.", handle);
        report[name + ".host_bytes"] = written;
        report[name + ".copied_bytes"] = copied * unit;
        report[name + ".write_amplification"] = ratio(written + copied * unit, written);
        host_bytes += written;
    }
    const uint64_t hinted_bytes = host_bytes - figures_.of_handle[0].host_bytes;
    report["schemes.fdp.actions"] = divide_up(hinted_bytes, unit);
    report["schemes.fdp.reclaim_unit_bytes"] = configuration().unit_bytes;
    report["schemes.fdp.open_bytes"] = log_->plan.streams.size() * configuration().unit_bytes;
    report["schemes.fdp.invalid_hint_bytes"] = figures_.invalid_hint_bytes;
    report["schemes.fdp.units_left_early"] = figures_.units_left_early;
    report["schemes.fdp.aged_copied_bytes"] = figures_.aged_units_copied * unit;
    report["schemes.fdp.table_copied_bytes"] = figures_.table_units_copied * unit;

    // Preconditioning knows no hints. Until the run has replaced what it mixed, or garbage collection has put
    // that aside, the copies say nothing of the hints.
    constexpr double negligible = 0.02;
    const uint64_t programmed = FlashCounters::sum(flash_.counters.bytes_programmed);
    report["schemes.fdp.still_sorting"] =
        ratio(hinted_bytes, host_bytes) > negligible &&
        ratio(figures_.aged_units_collected * unit, programmed) > negligible;
}

const Register<Placement, FlexiblePlacement> registered{
    "fdp", "Flexible Data Placement: each write's hint chooses the reclaim unit that it goes to."};

}  // namespace
}  // namespace kilnsim
