// vFlash (Chen, 2016, chapter 3). docs/vflash.md says how we read the thesis.

#include <cmath>

#include "app_monitor.h"

namespace kilnsim {
namespace {

constexpr Condition chosen{NvmPolicy::key, "vflash"};

const SwitchParam intra_app{{.key = "vflash.intra_app",
                             .fallback = "true",
                             .help = "Whether a write that finds the NVM full takes the place of data of an "
                                     "app with fewer predicted updates.",
                             .only_with = chosen}};
const ChoiceParam<NvmPolicy::Preparation> preparation_kind{
    {.key = "vflash.preparation",
     .fallback = "adaptive",
     .help = "When vFlash frees NVM for the next period: in idle time (adaptive), whenever it is short, "
             "however busy the device is (direct), or between requests and in no time (ideal).",
     .choices = "adaptive,direct,ideal",
     .only_with = chosen}};

class VFlash : public NvmPolicy {
public:
    static constexpr std::string_view traits = "makes-room";

    explicit VFlash(const Context& context)
        : events_(context.events),
          minds_updates_(context.config[intra_app]),
          preparation_(context.config[preparation_kind]),
          monitor_(context) {
        if (!context.has_idle_work && preparation_ == Preparation::InIdleTime)
            refuse(
                "adaptive preparation makes room in idle time: choose an idle.policy, or another "
                "vflash.preparation");
    }

    bool admits(const UnitWrite& write, uint64_t free_slots) override {
        const uint32_t index = app_of(write.tags);
        refusal_ = monitor_.has_history() && monitor_.apps()[index].expected.written == 0
                       ? Refusal::Unexpected
                   : free_slots > 0 || claims_room(index) ? Refusal::None
                                                          : Refusal::Full;
        return refusal_ == Refusal::None;
    }
    void observe(const UnitWrite& write, bool is_in_nvm) override {
        monitor_.count(app_of(write.tags), write.unit);
        if (!is_in_nvm) ++refusals_[static_cast<size_t>(refusal_)];
        claimant_ = none;
    }

    void add(Slot slot, const Tags& tags, bool is_update) override {
        if (slot >= slots_.size()) slots_.resize(slot + 1);
        const uint32_t rank = tags.kind == DataKind::Journal    ? 0
                              : tags.kind == DataKind::Metadata ? 3
                              : is_update                       ? 2
                                                                : 1;
        slots_[slot] = {app_of(tags), rank, {}};
        list_of(slot).push_back(slots_, slot);
        victims_from_ = nullptr;
    }
    void remove(Slot slot) override { list_of(slot).remove(slots_, slot); }

    Slot victim() override {
        const IndexList* outranked = claimant_ != none ? outranked_by(claimant_) : nullptr;
        is_victim_outranked_ = outranked != nullptr;
        if (outranked != nullptr) return outranked->front;
        if (victims_from_ == nullptr || victims_from_->empty())
            victims_from_ = first_to_leave([](uint32_t /*app*/) { return true; });
        return victims_from_->front;
    }
    void wrote_back(const Tags& /*tags*/) override { outranked_ += is_victim_outranked_ ? 1 : 0; }

    uint64_t room_wanted() override {
        keep_time();
        return static_cast<uint64_t>(std::ceil(monitor_.room_needed()));
    }
    Preparation preparation() const override { return preparation_; }
    Time next_change() const override { return monitor_.period_ends(); }

    void reset_statistics() override {
        refusals_ = {};
        outranked_ = 0;
    }
    void report(Report& report) const override {
        report["schemes.vflash.actions"] = report.at("nvm.unit_writes");
        report["schemes.vflash.units_of_unexpected_apps"] =
            refusals_[static_cast<size_t>(Refusal::Unexpected)];
        report["schemes.vflash.units_without_room"] = refusals_[static_cast<size_t>(Refusal::Full)];
        report["schemes.vflash.units_outranked"] = outranked_;
    }
    void serialize(Archive& archive) override {
        archive("monitor", monitor_, "slots", slots_, "lists", lists_, "leaving_order", leaving_order_);
        const size_t apps = monitor_.apps().size();
        archive.check("an app", [&] {
            return lists_.size() == apps &&
                   std::ranges::is_permutation(leaving_order_, std::views::iota(size_t{0}, apps));
        });
        for (uint32_t app = 0; app < apps; ++app) {
            for (uint32_t rank = 0; rank < lists_[app].size(); ++rank) {
                const auto is_in_place = [&](Slot slot) {
                    return slots_[slot].app == app && slots_[slot].rank == rank;
                };
                archive.check("a slot", [&] { return lists_[app][rank].is_sound(slots_, is_in_place); });
            }
        }
    }
    // The time tables are taken to lie in the NVM.
    void serialize_lasting(Archive& archive) override {
        monitor_.serialize_tables(archive);
        archive("leaving_order", leaving_order_);
        lists_.resize(monitor_.apps().size());
    }

private:
    enum class Refusal : uint8_t { None, Unexpected, Full };

    static constexpr size_t ranks = 4;

    struct Node {
        uint32_t app = 0;
        uint32_t rank = 0;  // journal, written once, updated, metadata: the order of leaving
        Links links;

        void serialize(Archive& archive) { archive("app", app, "rank", rank, "links", links); }
    };

    IndexList& list_of(Slot slot) { return lists_[slots_[slot].app][slots_[slot].rank]; }

    // Algorithm 2, among some of the apps. Null if they have nothing here.
    const IndexList* first_to_leave(const auto& may_leave) const {
        for (size_t rank = 0; rank < ranks; ++rank) {
            for (const uint32_t app : leaving_order_) {
                if (!lists_[app][rank].empty() && may_leave(app)) return &lists_[app][rank];
            }
        }
        return nullptr;
    }

    const IndexList* outranked_by(uint32_t index) const {
        const std::vector<AppMonitor::App>& apps = monitor_.apps();
        return first_to_leave(
            [&](uint32_t other) { return apps[other].expected.updates < apps[index].expected.updates; });
    }

    // The intra-app rule, for a full NVM. A claim stands while its write waits for the victim to go.
    bool claims_room(uint32_t index) {
        if (minds_updates_ && claimant_ != index) claimant_ = outranked_by(index) != nullptr ? index : none;
        return claimant_ == index;
    }

    uint32_t app_of(const Tags& tags) {
        keep_time();
        if (tags.app != last_app_) find_app(tags.app);
        return last_index_;
    }

    void find_app(uint32_t app) {
        last_app_ = app;
        last_index_ = monitor_.index_of(app);
        if (last_index_ < lists_.size()) return;
        lists_.emplace_back();
        leaving_order_.insert(leaving_order_.begin(), last_index_);
        victims_from_ = nullptr;
    }

    void keep_time() {
        if (monitor_.reach(events_.now())) order_apps();
    }

    void order_apps() {
        victims_from_ = nullptr;
        const std::vector<AppMonitor::App>& apps = monitor_.apps();
        std::ranges::sort(leaving_order_, {}, [&](uint32_t index) {
            return std::tuple(-int64_t{apps[index].distance}, apps[index].next_updates, index);
        });
    }

    const Events& events_;
    bool minds_updates_;
    Preparation preparation_;
    AppMonitor monitor_;
    std::vector<Node> slots_;
    std::vector<std::array<IndexList, ranks>> lists_;  // by app and rank
    std::vector<uint32_t> leaving_order_;
    const IndexList* victims_from_ = nullptr;  // until the lists grow or change their order
    uint32_t last_app_ = none, last_index_ = 0;
    Refusal refusal_ = Refusal::None;
    uint32_t claimant_ = none;  // the app whose write waits for an outranked one's slot
    bool is_victim_outranked_ = false;
    std::array<uint64_t, 3> refusals_{};
    uint64_t outranked_ = 0;
};

const Register<NvmPolicy, VFlash> registered{
    "vflash", "The apps that are expected in each hour are served, and room is made ahead of them."};

}  // namespace
}  // namespace kilnsim
