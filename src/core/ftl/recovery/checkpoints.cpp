#include "ftl/recovery/checkpoints.h"

namespace kilnsim {
namespace {

const TimeParam interval{{.key = "recovery.interval",
                          .fallback = "30s",
                          .min = "1us",
                          .help = "A checkpoint of the L2P table is begun this long after the host's first "
                                  "change since the last checkpoint.",
                          .only_with = {"recovery.method", "checkpoint"}}};

uint64_t programs_for(const Geometry& geometry, uint64_t units) {
    constexpr uint64_t block_state_bytes = 16;
    const uint64_t bytes =
        units * SparseTable::entry_bytes(geometry.units) + geometry.blocks * block_state_bytes;
    return divide_up(bytes, uint64_t{geometry.units_per_program} * geometry.unit_size);
}

}  // namespace

Checkpoints::Checkpoints(const Config& config, Flash& flash, Events& events, Log& log, Cleaner& cleaner,
                         PageTable& table, uint64_t units)
    : flash_(flash),
      events_(events),
      log_(log),
      cleaner_(cleaner),
      table_(table),
      units_(units),
      programs_(programs_for(flash.geometry, units)),
      interval_(config[interval]),
      timer_(events.add_timer(Handler::to<&Checkpoints::on_timer>(this))),
      image_(std::make_unique<CheckpointImage>(units, flash.geometry)),
      is_changed_(units),
      shares_(log.pool.domains) {
    table.on_change.connect<&Checkpoints::note_changes>(this);
}

uint32_t Checkpoints::segments_held(const Geometry& geometry, const SegmentPool& pool, uint64_t units) {
    const uint64_t programs_in_a_row =
        uint64_t{pool.data_units_per_segment} / geometry.units_per_program * pool.domains;
    return static_cast<uint32_t>(std::min<uint64_t>(
        2 * divide_up(programs_for(geometry, units), programs_in_a_row), pool.segments_per_domain));
}

void Checkpoints::note_change(Unit unit) {
    if (!is_following_ || is_changed_[unit]) return;
    is_changed_.set(unit);
    changed_.push_back(unit);
}

void Checkpoints::set_due(Time due) {
    due_ = due;
    events_.set(timer_, std::max(due, events_.now()));
}

void Checkpoints::on_timer(uint32_t /*tag*/) {
    if (programs_left_ > 0) return;  // `end` sets it again
    due_ = never;
    begin();
}

void Checkpoints::write_first() {
    for (Unit unit = 0; unit < units_; ++unit) {
        if (const Address address = table_.address_of(unit); address != nowhere)
            image_->addresses.set(unit, address + 1);
    }
    set_due(never);
    is_following_ = true;
    begin();
}

// The tables run ahead of the cells, so each entry is taken back to the newest copy that has been programmed.
void Checkpoints::begin() {
    const std::unordered_map<Address, Address> unfinished = flash_.unfinished_writes();
    for (const Unit unit : std::exchange(changed_, {})) {
        is_changed_.clear(unit);
        Address address = table_.address_of(unit);
        while (unfinished.contains(address)) {
            address = unfinished.at(address);
            note_change(unit);
        }
        entries_.push_back({unit, address});
    }
    const Geometry& geometry = flash_.geometry;
    blocks_.clear();
    for (BlockId block = 0; block < geometry.blocks; ++block)
        blocks_.push_back(
            {first_label(flash_.array, geometry, block).sequence, flash_.array[block].programmed});

    head_ = {.taken_at = flash_.sequence, .units = programs_ * geometry.units_per_program};
    programs_left_ = programs_;
    for (DomainId domain = 0; domain < shares_.size(); ++domain)
        shares_[domain].programs = static_cast<uint32_t>((programs_ + domain) / shares_.size());
    write_some();
}

void Checkpoints::write_some() {
    for (DomainId domain = 0; domain < shares_.size(); ++domain) {
        while (shares_[domain].programs > 0 && shares_[domain].in_flight == 0 && write_program(domain)) {
        }
    }
}

// False while it has to wait.
bool Checkpoints::write_program(DomainId domain) {
    const Intent intent{Cause::Table, Priority::Medium};
    Frontier& at = log_.frontier(log_.checkpoint_slot, domain);
    if (!log_.open(at, intent)) {
        cleaner_.check(domain);
        if (!log_.open(at, intent)) return false;
    }
    while (!flash_.is_full(at.program)) {
        flash_.add(at.program, {}, intent, flash_.geometry.unit_size, nowhere);
        flash_.label(at.program, nowhere, Log::checkpoint_label);
    }
    head_.ended_at = flash_.sequence;
    segments_.push_back(at.segment);
    const OpRef program = flash_.op_of(at.program);
    log_.close(at);
    --shares_[domain].programs;
    ++shares_[domain].in_flight;
    if (!flash_.ops.listen(program, OpListener::to<&Checkpoints::on_programmed>(this), domain))
        on_programmed(domain, {});
    cleaner_.check(domain);
    return true;
}

void Checkpoints::on_programmed(DomainId domain, const OpPath& /*path*/) {
    --shares_[domain].in_flight;
    if (--programs_left_ == 0) end();
}

void Checkpoints::end() {
    for (const auto [unit, address] : std::exchange(entries_, {})) image_->addresses.set(unit, address + 1);
    image_->head = head_;
    image_->blocks = std::exchange(blocks_, {});
    std::ranges::sort(segments_);
    log_.release_checkpoints_except(std::exchange(segments_, {}));
    ++written_;
    if (due_ != never) set_due(due_);
}

void Checkpoints::go_on_from(std::unique_ptr<CheckpointImage> image, const Mounted& mounted) {
    if (mounted.used_checkpoint) image_ = std::move(image);
    is_following_ = true;
    for (Unit unit = 0; unit < units_; ++unit) {
        if (image_->addresses[unit] - 1 != table_.address_of(unit)) note_change(unit);
    }
    log_.release_checkpoints_except(mounted.checkpoint_segments);
    if (!changed_.empty()) note_host_change();
}

void Checkpoints::report(Report& report) const {
    report["recovery.checkpoints"] = written_;
    report["recovery.checkpoint_bytes"] =
        programs_ * flash_.geometry.units_per_program * flash_.geometry.unit_size;
}

void Checkpoints::serialize(Archive& archive) {
    archive("due", due_, "image", *image_, "is_changed", is_changed_, "changed", changed_, "head", head_,
            "entries", entries_, "blocks", blocks_, "segments", segments_, "shares", fixed_size(shares_),
            "programs_left", programs_left_);
    archive.check("a unit or a block", [this] {
        const uint64_t blocks = flash_.geometry.blocks;
        return all_below(changed_, units_) &&
               all_below(entries_ | std::views::transform(&Entry::unit), units_) &&
               (image_->head.units == 0 || image_->blocks.size() == blocks) &&
               (programs_left_ == 0 || blocks_.size() == blocks);
    });
    if (archive.loading()) set_due(due_);
}

}  // namespace kilnsim
