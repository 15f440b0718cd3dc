#include "traces/assembler.h"

namespace kilnsim::traces {
namespace {

constexpr int64_t reissue_within_ns = second_ns;
// How long an event waits for the next stage of its request: the kernel's own time-out for a command.
constexpr int64_t patience_ns = 30 * second_ns;
constexpr int64_t unknown_offset = -1;
constexpr size_t most_waiting = 1 << 16;

void describe(const BlockEvent& event, TracedRequest& request) {
    request.line = event.line;
    request.time_ns = request.issue_ns = event.time_ns;
    request.offset = event.offset;
    request.size = event.size;
    request.device = event.device;
    request.app = event.app;
    if (event.stage != Stage::UfsCommand) request.file = static_cast<uint32_t>(event.tag);
    // A completion names where an append landed.
    request.op = event.action() == Action::Append && is_submission(event.stage) ? Op::Append : event.op();
    request.kind = event.has(flag::journal)    ? Kind::Journal
                   : event.has(flag::metadata) ? Kind::Metadata
                                               : Kind::Data;
    request.stream = event.stream;
    request.fua = event.has(flag::fua);
    request.preflush = event.has(flag::preflush);
}

}  // namespace

[[gnu::flatten]] void Assembler::take(const Events& events) {
    for (const BlockEvent& event : events.rows) take(event);
}

void Assembler::take(BlockEvent event) {
    now_ = event.time_ns;
    const Stage stage = event.stage;
    const bool is_of_ufs = stage == Stage::UfsCommand || stage == Stage::UfsResponse;
    if (stage >= Stage::FileWrite || (is_of_ufs && plan_.counted != Stage::UfsCommand)) {
        ++events_of_other_stages_;
        if (!is_of_ufs) write_back_.take(event);
        return;
    }
    if (event.op() == Op::None) {
        pass_over(event);
        return;
    }
    if (is_of_ufs) event.offset *= plan_.lba_bytes;
    if (event.size == 0 && stage != Stage::Done && !event.is_on_zone()) event.offset = 0;
    if (event.is_on_zone()) event.size = 0;
    if (event.action() == Action::ResetAll) event.offset = 0;
    if (event.has(flag::no_sector)) event.offset = unknown_offset;
    if (event.device >= devices_.size()) devices_.resize(event.device + 1);
    ++devices_[event.device].events;
    if (plan_.mapped_devices.contains(event.device)) {
        take_on_mapped_device(event);
        return;
    }
    if (stage == plan_.counted) {
        begin(event);
        return;
    }
    ++events_of_other_stages_;
    if (stage == plan_.completion || (stage == Stage::BioComplete && plan_.counted == Stage::Queue)) {
        complete(event);
    } else if (is_submission(stage)) {
        submit(event);
    } else if (stage == Stage::Requeue && plan_.counted == Stage::Issue) {
        if (const InFlight* flight = in_flight_.find(flight_of(event)))
            request(flight->last()).is_requeued = true;
    }
}

void Assembler::pass_over(const BlockEvent& event) {
    if (event.stage == plan_.counted && event.action() == Action::OtherOnZone) {
        ++counts_["zone_commands_ignored"];
    } else if (event.stage == plan_.counted && event.size < 0) {
        ++counts_["ufs_commands_without_size"];
    } else {
        ++counts_["events_without_data_ignored"];
    }
}

// The UFS driver does not say which of its disks a command is for.
Place Assembler::start_of(const BlockEvent& event) const {
    return {plan_.counted == Stage::UfsCommand ? 0 : event.device, event.op(), event.offset};
}

Place Assembler::flight_of(const BlockEvent& event) const {
    Place place{event.device, event.op(), event.offset};
    if (event.action() == Action::Append && !is_submission(event.stage)) place.offset = zones_.zone_of(event);
    // Before its issue a request can still grow.
    if (plan_.counted == Stage::Issue && plan_.completion == Stage::Complete) place.detail = event.size;
    if (plan_.counted == Stage::UfsCommand) place.detail = event.tag;
    return place;
}

void Assembler::take_on_mapped_device(BlockEvent& event) {
    ++counts_["events_on_mapped_devices"];
    if (event.stage == Stage::Queue) {
        follow_up(event, false);
        mapped_bios_.queue(event);
    } else if (event.stage == Stage::BioComplete) {
        for (const Id id : mapped_bios_.complete(event)) {
            if (id >= released_ && request(id).traced.complete_ns == missing)
                request(id).traced.complete_ns = now_;
        }
    }
}

std::shared_ptr<MappedBios::Bio> Assembler::follow_up(BlockEvent& event, bool in_any_thread) {
    if (plan_.mapped_devices.empty()) return nullptr;
    std::shared_ptr<MappedBios::Bio> bio = mapped_bios_.above(event, in_any_thread);
    if (bio) {
        devices_[bio->queued.device].is_counted = true;
        if (bio->queued.app != 0) event.app = bio->queued.app;
    }
    return bio;
}

void Assembler::submit(BlockEvent& event) {
    if (event.stage == Stage::Queue) {
        follow_up(event, true);
    } else if (submitter_of(event) != nullptr) {
        return;
    }
    submitters_.put(start_of(event), {now_, event.app, event.device, event.flags});
}

const Assembler::Submitter* Assembler::submitter_of(const BlockEvent& event) {
    const Submitter* const found = submitters_.find(start_of(event));
    return found != nullptr && now_ - found->time_ns <= patience_ns ? found : nullptr;
}

void Assembler::begin(BlockEvent& event) {
    devices_[event.device].is_counted = true;
    const Id id = begun_;
    const bool is_command = plan_.counted == Stage::UfsCommand;
    const Submitter* const submitter = submitter_of(event);
    const bool may_repeat = submitter == nullptr && !is_command && event.action() < Action::Append;
    if (submitter != nullptr) {
        // Whoever runs the queue issues the request, often a kernel worker.
        if (submitter->app != 0) event.app = submitter->app;
        if (is_command) {
            event.flags |= submitter->flags & (flag::fua | flag::sync | flag::metadata);
            devices_[submitter->device].is_counted = true;
        }
        submitters_.erase(start_of(event));
    } else if (const auto bio = follow_up(event, true); bio && !is_command) {
        bio->requests.push_back(id);
    }
    if (event.size == 0) event.flags &= ~flag::preflush;
    if (event.op() != Op::Write) event.flags &= ~flag::fua;
    Request& begun = waiting_.emplace_back();
    describe(event, begun.traced);
    begun.place = flight_of(event);
    begun.action = event.action();
    if (!take_off(begun, may_repeat)) {
        waiting_.pop_back();
        return;
    }
    ++begun_;
    if (event.action() == Action::Append) {
        ++counts_["zone_appends"];
        if (is_submission(event.stage)) zones_.note(event);
    }
    if (const uint32_t app = begun.repeats == nobody ? write_back_.app_behind(event) : 0; app != 0) {
        ++counts_["apps_inferred"];
        begun.traced.app = app;
    }
}

// Whether the last request begun is a new one, so far as can yet be told.
bool Assembler::take_off(Request& issued, bool may_repeat) {
    const Id id = begun_;
    InFlight& flight = in_flight_[issued.place];
    if (const Id last_id = flight.last(); last_id != nobody) {
        Request& last = request(last_id);
        const Id original = last.repeats == nobody ? last_id : last.repeats;
        if (std::exchange(last.is_requeued, false)) {
            last.traced.issue_ns = now_;
            ++counts_["reissues_merged"];
            return false;
        }
        // A UFS tag is used again only once it is free. Before the issue, a merge can hide a completion.
        const bool is_lost = now_ - last.traced.issue_ns > reissue_within_ns ||
                             plan_.counted == Stage::UfsCommand ||
                             (!has_issues() && issued.action < Action::Append);
        if (is_lost) {
            flight = {};  // they must not take this one's completion
        } else if (may_repeat && original >= released_ && request(original).traced.complete_ns == missing &&
                   last.traced.size == issued.traced.size) {
            issued.repeats = original;
            issued.earlier_repeat = std::exchange(request(original).last_repeat, id);
        }
    }
    Queue& queue = issued.repeats == nobody ? flight.originals : flight.repeats;
    (queue.last == nobody ? queue.first : request(queue.last).next_in_flight) = id;
    queue.last = id;
    return true;
}

void Assembler::complete(const BlockEvent& event) {
    Place place = flight_of(event);
    // After a flush, the empty write that asked for it completes too.
    if (plan_.counted == Stage::Issue && place.op == Op::Flush && !event.has(flag::any_flush)) return;
    Request* done = complete_at(place);
    if (done == nullptr && event.is_on_zone()) {
        done = complete_at({place.device, place.op, unknown_offset});
        if (done != nullptr) done->traced.offset = event.offset;
    }
    if (done == nullptr && event.stage == Stage::Done && event.size == 0 && event.offset == 0 &&
        (plan_.counted != Stage::Issue || event.has(flag::any_flush)))
        complete_at({place.device, Op::Flush});
    // Before its issue a request can merge with those that follow it on the disk.
    while (!has_issues() && done != nullptr && done->traced.size > 0) {
        place.offset += done->traced.size;
        done = place.offset < event.offset + event.size && event.action() != Action::Append
                   ? complete_at(place)
                   : nullptr;
    }
}

Assembler::Request* Assembler::complete_at(const Place& place) {
    InFlight* const flight = in_flight_.find(place);
    if (flight == nullptr) return nullptr;
    Queue& queue = flight->originals.first != nobody ? flight->originals : flight->repeats;
    Request& done = request(queue.first);
    done.traced.complete_ns = now_;
    done.repeats = nobody;
    done.is_merged = false;
    land(place, *flight, queue);
    return &done;
}

// Takes out the queue's first.
void Assembler::land(const Place& place, InFlight& flight, Queue& queue) {
    queue.first = request(queue.first).next_in_flight;
    if (queue.first == nobody) queue.last = nobody;
    if (flight.last() == nobody) in_flight_.erase(place);
}

void Assembler::merge_repeats(Request& original) {
    if (original.traced.complete_ns == missing) return;
    for (Id id = original.last_repeat; id != nobody; id = request(id).earlier_repeat) {
        Request& repeat = request(id);
        repeat.is_merged = repeat.repeats != nobody;
        if (repeat.is_merged)
            original.traced.issue_ns = std::max(original.traced.issue_ns, repeat.traced.issue_ns);
    }
}

Requests Assembler::release(bool is_end) {
    Requests ready{
        {},
        {"line", "time_ns", "op", "offset", "size", "device", "app", "file", "kind", "fua", "preflush"},
        names_};
    if (has_issues()) ready.columns.insert("issue_ns");
    if (plan_.counted == Stage::UfsCommand) ready.columns.insert("stream");
    if (plan_.counted != Stage::Complete) ready.columns.insert("complete_ns");
    ready.rows.reserve(is_end || waiting_.size() <= most_waiting ? waiting_.size()
                                                                 : waiting_.size() - most_waiting);
    for (; !waiting_.empty(); waiting_.pop_front(), ++released_) {
        Request& oldest = waiting_.front();
        if (!is_end && now_ - oldest.traced.time_ns < patience_ns &&
            begun_ - released_ <= static_cast<Id>(most_waiting))
            break;
        // One that a bio above it has completed is still in flight.
        if (oldest.traced.complete_ns == missing || !plan_.mapped_devices.empty()) {
            InFlight* const flight = in_flight_.find(oldest.place);
            if (flight != nullptr && flight->originals.first == released_) {
                land(oldest.place, *flight, flight->originals);
            } else if (flight != nullptr && flight->repeats.first == released_) {
                land(oldest.place, *flight, flight->repeats);
            }
        }
        if (oldest.is_merged) {
            ++counts_["reissues_merged"];
            continue;
        }
        if (oldest.traced.offset == unknown_offset) {
            ++counts_["zone_commands_ignored"];
            continue;
        }
        merge_repeats(oldest);
        if (oldest.action == Action::WriteZeroes) ++counts_["write_zeroes_as_discards"];
        TracedRequest& traced = ready.rows.emplace_back(oldest.traced);
        if (!has_issues()) traced.issue_ns = missing;
        if (plan_.counted == Stage::Complete) traced.complete_ns = missing;
    }
    if (is_end) {
        for (const DeviceUse& use : devices_)
            counts_["events_on_uncounted_devices"] += use.is_counted ? 0 : use.events;
    }
    return ready;
}

std::map<std::string_view, int64_t> Assembler::take_counts() {
    counts_["events_of_other_stages"] = std::exchange(events_of_other_stages_, 0);
    return std::exchange(counts_, {});
}

}  // namespace kilnsim::traces
