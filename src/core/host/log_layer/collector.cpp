#include "host/log_layer/collector.h"

namespace kilnsim {
namespace {

const PolicyParam<VictimPolicy> host_victim_policy{
    {.fallback = "greedy",
     .help = "Which zone the host layer's garbage collection takes as its victim.",
     .only_with = with_host_layer}};

}  // namespace

Collector::Collector(const Config& config, const LogPlan& plan, BlockMap& map, ZoneLogs& logs, ZoneIo& io,
                     const Events& events)
    : plan_(plan),
      map_(map),
      logs_(logs),
      io_(io),
      events_(events),
      policy_(host_victim_policy.make(config, {config})) {
    adopt(*policy_);
}

Request Collector::command() const {
    return {.cache = CacheUse::Writes,
            .flow = Tags::flow_of_copies,
            .arrival = events_.now(),
            .tags = {.priority = Priority::Low}};
}

uint64_t Collector::usable_zones() const {
    return logs_.empty_zones() - std::min<uint64_t>(logs_.empty_zones(), is_mounting ? 0 : plan_.for_mount);
}

// New data may take the last empty zone only if another is sure to follow it.
uint64_t Collector::allowed_in(uint32_t log) const {
    if (logs_.room_in(log) == 0 && usable_zones() < 2) {
        const bool gets_another = !spent_.empty() || (victim_ != none && logs_.room_in(logs_.of_copies()) >=
                                                                             map_.valid_in(victim_));
        if (usable_zones() == 0 || !gets_another) return 0;
    }
    if (room() + plan_.slack > plan_.level) return room() + 2 * plan_.slack - plan_.level;
    return victim_ != none || awaits_victim_ ? 0 : plan_.slack;
}

ZoneId Collector::best_victim(bool& has_to_wait) const {
    ZoneId best = none;
    std::pair<double, double> best_rank;
    const double per_block = 1 / static_cast<double>(plan_.zone_blocks);
    for (ZoneId zone = 0; zone < plan_.zones; ++zone) {
        if (logs_[zone].use != ZoneLogs::Use::Closed || map_.valid_in(zone) == plan_.zone_blocks) continue;
        const double age = static_cast<double>(logs_.clock() - logs_[zone].closed_at) * per_block;
        const std::pair rank(policy_->merit(static_cast<double>(map_.valid_in(zone)) * per_block, age), age);
        if (best != none && !(rank > best_rank)) continue;
        best = zone;
        best_rank = rank;
    }
    has_to_wait = best != none && io_.is_being_written(best);
    return best;
}

double Collector::valid_share_of_victim() const {
    bool has_to_wait = false;
    const ZoneId zone = best_victim(has_to_wait);
    return zone == none ? 0 : ratio(map_.valid_in(zone), plan_.zone_blocks);
}

bool Collector::choose_victim() {
    const ZoneId zone = best_victim(awaits_victim_);
    if (zone == none || awaits_victim_) return false;
    logs_.spend(victim_ = zone);
    return true;
}

void Collector::work() {
    awaits_victim_ = false;
    if (io_.has_failed()) return;
    for (; !read_copies_.empty() && try_write(copies_[read_copies_.front()]); read_copies_.pop_front())
        copies_.give_back(read_copies_.front());
    while (true) {
        if (passed_ == plan_.zone_blocks && copies_.in_use() == 0) end_victim();
        const uint64_t gain_to_come = scanned_ - passed_ - being_read_;
        if (room() + gain_to_come >= aim || under_way_ >= plan_.copy_window || scanned_ == plan_.zone_blocks)
            break;
        if (victim_ == none && !choose_victim()) break;
        begin_copy();
    }
    for (Spent& spent : spent_) move_on(spent);
}

// It takes as many blocks as make the log of copies end on a whole program.
void Collector::begin_copy() {
    const uint32_t id = copies_.take();
    Copy& copy = copies_[id];
    copy.blocks.clear();
    const uint64_t filled = plan_.zone_blocks - logs_.room_in(logs_.of_copies()) + being_read_;
    const uint64_t wanted = plan_.copy_blocks - filled % plan_.program_blocks;
    const uint64_t first = victim_ * plan_.zone_blocks, from = scanned_;
    if (map_.valid_in(victim_) == 0) scanned_ = plan_.zone_blocks;
    for (; scanned_ < plan_.zone_blocks && copy.blocks.size() < wanted; ++scanned_) {
        const Unit owner = map_.label_at(first + scanned_);
        if (owner != nowhere && map_.lies_at(owner, first + scanned_))
            copy.blocks.push_back({owner, first + scanned_, {}, map_.is_lost(first + scanned_)});
    }
    copy.length = scanned_ - from;
    copy.expected = copy.blocks.size();
    being_read_ += copy.expected;
    under_way_ += copy.expected;
    if (copy.blocks.empty()) {
        try_write(copy);
        return copies_.give_back(id);
    }
    // A read goes on over stale blocks unless it could leave out a whole page.
    auto begin = copy.blocks.begin();
    for (auto last = begin; last != copy.blocks.end(); ++last) {
        const auto next = last + 1;
        if (next != copy.blocks.end() &&
            next->place / plan_.page_blocks <= last->place / plan_.page_blocks + 1)
            continue;
        read(id, {std::exchange(begin, next), next});
    }
}

void Collector::read(uint32_t id, std::span<Block> blocks) {
    const uint64_t first = blocks.front().place;
    ++copies_[id].reads;
    const std::vector<Data> data = io_.read(
        command(), {ZoneIo::Done::to<&Collector::on_read>(this), id, first, blocks.back().place + 1 - first});
    for (size_t index = 0; !data.empty() && index < blocks.size(); ++index)
        blocks[index].data = data[blocks[index].place - first];
}

// A read that fails is tried again block by block, and a lost block is copied as lost.
void Collector::on_read(const ZoneIo::Command& read, const Completion& completion) {
    Copy& copy = copies_[read.owner];
    for (size_t index = 0; completion.failed && index < copy.blocks.size(); ++index) {
        Block& block = copy.blocks[index];
        if (block.place < read.place || block.place >= read.place + read.blocks) continue;
        read.blocks == 1 ? static_cast<void>(block.is_lost = true) : this->read(read.owner, {&block, 1});
    }
    if (--copy.reads == 0) read_copies_.push_back(read.owner);
}

// False while it waits for a zone.
bool Collector::try_write(Copy& copy) {
    std::erase_if(copy.blocks,
                  [this](const Block& block) { return !map_.lies_at(block.owner, block.place); });
    const uint32_t log = logs_.of_copies();
    if (logs_.room_in(log) < copy.blocks.size() && usable_zones() == 0) return false;
    for (std::span<const Block> rest = copy.blocks; !rest.empty();) {
        const ZoneLogs::Run run = logs_.append(log, rest.size());
        ZoneIo::Command write{ZoneIo::Done::to<&Collector::on_written>(this), 0, run.place, run.blocks};
        for (uint64_t place = run.place; const Block& block : rest.first(run.blocks)) {
            map_.move(block.owner, block.place, place++, block.is_lost);
            if (block.data) write.data.push_back(block.data);
        }
        io_.write(command(), std::move(write));
        rest = rest.subspan(run.blocks);
    }
    being_read_ -= copy.expected;
    under_way_ -= copy.expected - copy.blocks.size();
    passed_ += copy.length;
    copied_ += copy.blocks.size();
    won_ += copy.length - copy.blocks.size();
    return true;
}

void Collector::end_victim() {
    ensure(map_.valid_in(victim_) == 0, "the host layer left valid data in a victim");
    spent_.push_back({std::exchange(victim_, none), io_.writes_sent()});
    scanned_ = passed_ = 0;
    ++victims_;
}

// The copies must be safe from a power cut before the reset, and so must the writes that made the rest stale.
void Collector::move_on(Spent& spent) {
    const ZoneIo::Command step{ZoneIo::Done::to<&Collector::on_step>(this), spent.zone};
    if (spent.step == Spent::Step::AwaitsWrites && io_.first_unfinished_write() >= spent.writes) {
        spent.step = Spent::Step::Flushes;
        io_.flush(command(), step);
    } else if (spent.step == Spent::Step::AwaitsReads && !io_.is_being_read(spent.zone)) {
        spent.step = Spent::Step::Resets;
        io_.act_on(spent.zone, ZoneAction::Reset, command(), step);
    }
}

void Collector::on_step(const ZoneIo::Command& step, const Completion& completion) {
    if (completion.failed) return;
    const auto spent = std::ranges::find(spent_, step.owner, &Spent::zone);
    if (std::exchange(spent->step, Spent::Step::AwaitsReads) == Spent::Step::Flushes) return;
    logs_.give_back(spent->zone);
    spent_.erase(spent);
}

void Collector::report(Report& report) const {
    report["zones.host_layer.bytes_copied"] = copied_ * plan_.block_size;
    report["zones.host_layer.victims"] = victims_;
    report["zones.host_layer.resetting"] = uint64_t{spent_.size()};
}

// With nothing under way, unless the device has worn out.
void Collector::serialize(Archive& archive) {
    archive("victim", victim_, "passed", passed_, "policy", Swappable{*policy_});
    archive.check("the victim", [this] {
        return victim_ == none ? passed_ == 0
                               : victim_ < plan_.zones && logs_[victim_].use == ZoneLogs::Use::Spent &&
                                     passed_ <= plan_.zone_blocks;
    });
    if (archive.loading()) scanned_ = passed_;
}

}  // namespace kilnsim
