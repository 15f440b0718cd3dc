#include "tier/nvm/nvm_tier.h"

#include "sim/conditions.h"
#include "sim/error.h"
#include "tier/nvm/nvm_policy.h"

namespace kilnsim {
namespace {

constexpr Condition makes_room_by_share{.key = NvmPolicy::key, .negated = true, .trait = "makes-room"};

const SizeParam size{{.key = "nvm.size",
                      .fallback = "0B",
                      .max = "1TiB",
                      .help = "The size of the non-volatile memory (NVM) tier, such as PCM, between the data "
                              "cache and the FTL. 0B means none.",
                      .shapes_state = true}};
const PolicyParam<NvmPolicy> policy_kind{{.fallback = "lru",
                                          .help = "The NVM policy, which chooses the data that the NVM tier "
                                                  "holds. It may be a Python class, as in file.py:Name.",
                                          .only_with = with_nvm_tier,
                                          .shapes_state = true,
                                          .takes_class = true}};
const NumberParam headroom{{.key = "nvm.headroom",
                            .fallback = "0.05",
                            .max = "1",
                            .help = "Data starts to leave the NVM when less than this share of it is free. "
                                    "With 0, data leaves only for a write that waits.",
                            .only_with = makes_room_by_share}};
const NumberParam idle_free{{.key = "nvm.idle_free",
                             .fallback = "0",
                             .max = "1",
                             .help = "The share of the NVM that is freed in idle time.",
                             .only_with = makes_room_by_share,
                             .also_with = with_idle_work}};

class NvmTier : public DurableTier {
public:
    NvmTier(const Mapping::Context& context, Mapping& mapping, UnitStore& below)
        : DurableTier("nvm", context.config[size], context.layout, below, context.flash, context.events,
                      make_nvm(context.config, context.events)),
          mapping_(mapping),
          flash_(context.flash),
          events_(context.events),
          idle_(context.idle),
          policy_(policy_kind.make(context.config, {context.config, events_, capacity_,
                                                    context.layout.units(), context.seed, idle_.ever_works})),
          headroom_(context.config.applies(headroom) ? Quantity{context.config[headroom], true}.of(capacity_)
                                                     : 0),
          idle_free_(Quantity{context.config[idle_free], true}.of(capacity_)),
          endurance_(nvm_endurance(context.config)),
          granule_(memory().wear_granule() > 0 ? memory().wear_granule() : flash_.geometry.unit_size),
          wear_(divide_up(capacity_ * flash_.geometry.unit_size, granule_), none),
          timer_(events_.add_timer(Handler::to<&NvmTier::on_timer>(this))) {
        idle_.on_idle_change.connect<&NvmTier::prepare_room>(this);
        adopt(*policy_);
    }

    bool needs_data_kinds() const override { return policy_->needs_data_kinds(); }

    Source read(Unit unit, uint32_t bytes, const Tags& tags) override {
        const uint64_t hits = counters_.reads;
        Source source = DurableTier::read(unit, bytes, tags);
        if (counters_.reads > hits) bytes_of(tags).read += bytes;
        return source;
    }

    void resume() override {
        DurableTier::resume();
        prepare_room();
    }

    void reset_statistics() override {
        DurableTier::reset_statistics();
        own_ = {.started = events_.now(), .most_writes_before = most_writes_};
    }

    void report(Report& report) const override {
        DurableTier::report(report);
        report["nvm.most_writes"] = most_writes_;
        const auto writes_left = static_cast<double>(endurance_ - std::min(endurance_, most_writes_));
        report["nvm.days_left"] = ratio(writes_left, most_writes_ - own_.most_writes_before) *
                                  seconds(events_.now() - own_.started) / 86400;
    }

    void report_app(uint32_t app, Report& report) const override {
        const AppBytes bytes = app < own_.by_app.size() ? own_.by_app[app] : AppBytes{};
        report["nvm.bytes_read"] = bytes.read;
        report["nvm.bytes_written"] = bytes.written;
        report["nvm.bytes_written_back"] = bytes.written_back;
    }

    void serialize(Archive& archive) override {
        DurableTier::serialize(archive);
        archive("policy", *policy_, "wear", wear_, "most_writes", most_writes_);
    }
    void serialize_lasting(Archive& archive) override { archive("wear", wear_, "most_writes", most_writes_); }

private:
    struct AppBytes {
        uint64_t read = 0, written = 0, written_back = 0;
    };

    struct OwnCounters {
        Time started = 0;
        uint64_t most_writes_before = 0;
        std::vector<AppBytes> by_app{};
    };

    AppBytes& bytes_of(const Tags& tags) {
        if (tags.app >= own_.by_app.size()) own_.by_app.resize(tags.app + 1);
        return own_.by_app[tags.app];
    }

    bool admits(const UnitWrite& write) override { return policy_->admits(write, free_slots()); }

    void noted(const UnitWrite& write, Slot slot, bool was_here) override {
        policy_->observe(write, slot != none);
        if (slot == none) return;
        bytes_of(write.tags).written += write.bytes - write.clean_bytes;
        const uint64_t start = uint64_t{slot} * flash_.geometry.unit_size;
        const bool is_part = was_here && write.touched == 0;
        const uint64_t end = is_part ? start + write.begin + write.bytes : start + flash_.geometry.unit_size;
        for (uint64_t cell = (is_part ? start + write.begin : start) / granule_; cell * granule_ < end;
             ++cell) {
            wear_.set(cell, std::min<uint64_t>(wear_[cell] + 1, none));
            most_writes_ = std::max(most_writes_, wear_[cell]);
        }
    }

    void listed(Slot slot, const Tags& tags, bool is_update) override { policy_->add(slot, tags, is_update); }
    void unlisted(Slot slot) override { policy_->remove(slot); }
    void was_read(Slot slot) override { policy_->read(slot); }
    Slot victim() override {
        const Slot slot = policy_->victim();
        if (!stays(slot))
            policy_->breach("`victim` gave a slot that has not been added, or has been removed");
        return slot;
    }
    void prepare_write_back(UnitWrite& write) const override { write.in_idle_time = idle_.is_open(); }
    void wrote_back(const Tags& tags) override {
        bytes_of(tags).written_back += flash_.geometry.unit_size;
        policy_->wrote_back(tags);
    }
    uint64_t most_beside(uint64_t room) const {
        return std::max(capacity_ - std::min(capacity_, room), policy_->slots_kept());
    }
    uint64_t most_to_stay() { return most_beside(std::max(idle_free_, policy_->room_wanted())); }

    void after_write() override {
        write_back_to(policy_->preparation() == NvmPolicy::Preparation::AtOnce ? most_to_stay()
                                                                               : most_beside(headroom_));
    }

    void on_timer(uint32_t /*tag*/) { prepare_room(); }

    void prepare_room() {
        if (idle_.idle_since() == never) return;
        const bool is_free = policy_->preparation() == NvmPolicy::Preparation::ForFree;
        if (policy_->preparation() == NvmPolicy::Preparation::AtOnce || !(is_free || idle_.is_open())) return;
        if (is_free) {
            prepare_in_no_time();
        } else {
            // A program at a time, so that a request waits for no more.
            for (close_write_backs(); !is_writing_back() && staying() > most_to_stay(); close_write_backs())
                write_back_to(staying() - 1);
        }
        if (staying() > policy_->slots_kept() && policy_->next_change() > events_.now())
            events_.set(timer_, policy_->next_change());
    }

    void prepare_in_no_time() {
        if (staying() <= most_to_stay() || flash_.ops.size() > 0) return;
        const bool was_timed = flash_.is_timed();
        flash_.set_timed(false);
        write_back_to(most_to_stay());
        mapping_.close_all_programs();
        flash_.set_timed(was_timed);
    }

    Mapping& mapping_;
    Flash& flash_;
    Events& events_;
    IdleManager& idle_;
    std::unique_ptr<NvmPolicy> policy_;
    uint64_t headroom_, idle_free_, endurance_, granule_;
    SparseTable wear_;  // writes of each granule
    TimerId timer_;
    uint64_t most_writes_ = 0;
    OwnCounters own_;
};

}  // namespace

std::unique_ptr<DurableTier> make_nvm_tier(const Mapping::Context& context, Mapping& mapping,
                                           UnitStore& below) {
    return context.config[size] == 0 ? nullptr : std::make_unique<NvmTier>(context, mapping, below);
}

}  // namespace kilnsim
