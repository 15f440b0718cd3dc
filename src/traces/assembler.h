#pragma once

#include "traces/mapped_bios.h"
#include "traces/survey.h"
#include "traces/write_back.h"
#include "traces/zone_appends.h"

namespace kilnsim::traces {

// Follows each request through its stages. Events come in order of time.
class Assembler {
public:
    Assembler(std::shared_ptr<Names> names, Plan plan)
        : names_(std::move(names)), plan_(std::move(plan)), write_back_(*names_) {}

    void take(const Events& events);

    // The requests that have waited long enough for their later stages, or at the trace's end all.
    Requests release(bool is_end);
    // By the names of their notes, since the last call.
    std::map<std::string_view, int64_t> take_counts();

private:
    using Id = int64_t;  // a request's place among all
    static constexpr Id nobody = -1;

    struct Request {
        TracedRequest traced;
        Place place;
        Id next_in_flight = nobody;
        // An issue of a range in flight repeats that request, unless it gets a completion of its own.
        Id repeats = nobody, earlier_repeat = nobody, last_repeat = nobody;
        Action action = Action::None;
        bool is_requeued = false, is_merged = false;
    };
    struct Queue {
        Id first = nobody, last = nobody;
    };
    struct InFlight {
        Queue originals, repeats;
        Id last() const { return std::max(originals.last, repeats.last); }
    };
    struct Submitter {
        int64_t time_ns;
        uint32_t app, device;
        uint16_t flags;
    };
    struct DeviceUse {
        int64_t events = 0;
        bool is_counted = false;  // itself, or by what it passes on
    };

    bool has_issues() const { return plan_.counted == Stage::Issue || plan_.counted == Stage::UfsCommand; }
    Request& request(Id id) { return waiting_[id - released_]; }
    Place start_of(const BlockEvent& event) const;
    Place flight_of(const BlockEvent& event) const;

    void take(BlockEvent event);
    void pass_over(const BlockEvent& event);
    void take_on_mapped_device(BlockEvent& event);
    std::shared_ptr<MappedBios::Bio> follow_up(BlockEvent& event, bool in_any_thread);
    void submit(BlockEvent& event);
    const Submitter* submitter_of(const BlockEvent& event);
    void begin(BlockEvent& event);
    bool take_off(Request& issued, bool may_repeat);
    void complete(const BlockEvent& event);
    Request* complete_at(const Place& place);
    void land(const Place& place, InFlight& flight, Queue& queue);
    void merge_repeats(Request& original);

    std::shared_ptr<Names> names_;
    Plan plan_;
    std::deque<Request> waiting_;
    Id released_ = 0, begun_ = 0;
    int64_t now_ = 0;
    ByPlace<InFlight> in_flight_;
    RecentByPlace<Submitter> submitters_;
    MappedBios mapped_bios_;
    ZoneAppends zones_;
    WriteBack write_back_;
    std::vector<DeviceUse> devices_;  // by the number of the name
    std::map<std::string_view, int64_t> counts_;
    int64_t events_of_other_stages_ = 0;
};

}  // namespace kilnsim::traces
