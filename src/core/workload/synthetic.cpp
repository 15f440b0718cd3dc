#include "workload/synthetic.h"

#include <cmath>

#include "device/device.h"
#include "sim/error.h"
#include "workload/address_pattern.h"
#include "workload/arrivals.h"
#include "workload/postmark.h"
#include "workload/synthetic_keys.h"
#include "workload/throttle.h"
#include "workload/zones/zoning.h"

namespace kilnsim {
namespace {

enum class NextPass : uint8_t { Continues, Restarts, Repeats };

const NumberParam passes{
    synthetic_key({.key = "passes",
                   .fallback = "0",
                   .max = "1e15",
                   .help = "The flow ends once it has moved this many times its span. 0 means no limit.",
                   .only_with = with_own_mix})};
const ChoiceParam<NextPass> next_pass{
    synthetic_key({.key = "next_pass",
                   .fallback = "continues",
                   .help = "What the flow does each time that it has moved its span: it continues, restarts "
                           "from its first address with new random numbers, or repeats the same requests.",
                   .choices = "continues,restarts,repeats",
                   .only_with = with_own_mix})};
const SwitchParam discard_first{
    synthetic_key({.key = "discard_first",
                   .fallback = "false",
                   .help = "Whether each write follows a TRIM (discard) of its addresses.",
                   .only_with = with_own_mix})};
const NumberParam read_fraction{
    synthetic_share("read_fraction", "0", "The share of the requests that are reads, from 0 to 1.")};
const NumberParam discard_fraction{synthetic_share(
    "discard_fraction", "0",
    "The share of the requests that are TRIMs (discards). Those that neither read nor discard are writes.")};
const NumberParam fua_fraction{synthetic_share(
    "fua_fraction", "0",
    "The share of the writes that have Force Unit Access (FUA), and so go straight to flash.")};
const LongCountParam flush_every{
    synthetic_key({.key = "flush_every",
                   .fallback = "0",
                   .help = "A flush follows after every so many writes. 0 means no flushes.",
                   .only_with = with_own_mix})};
const ListParam<double, Dimension::Number> iops_limit{
    synthetic_key({.key = "iops_limit",
                   .help = "The most requests a second of a closed loop. Give one value, which holds for "
                           "reads, writes and discards each, or one value for each. 0 means no limit. In a "
                           "mix, the limits come before read_fraction.",
                   .only_with = with_own_mix})};
const ListParam<double, Dimension::Bandwidth> bandwidth_limit{synthetic_key(
    {.key = "bandwidth_limit",
     .help = "The highest data rate of a closed loop. Give one value, which holds for reads, "
             "writes and discards each, or one value for each. If this is empty, there is no limit.",
     .only_with = with_own_mix})};
constexpr Condition with_iops_limit{"iops_limit", "", true},
    with_bandwidth_limit{"bandwidth_limit", "", true};
const ChoiceParam<bool> limit_gaps{synthetic_key(
    {.key = "limit_gaps",
     .fallback = "even",
     .help = "Whether the gaps that iops_limit and bandwidth_limit leave are even or exponential.",
     .choices = "even,poisson",
     .only_with = with_iops_limit,
     .or_with = with_bandwidth_limit})};
const SwitchParam limit_drains{synthetic_key(
    {.key = "limit_drains",
     .fallback = "false",
     .help = "Whether a flow that is ahead of its limit also waits for its queue to drain, as fio does.",
     .only_with = with_iops_limit,
     .or_with = with_bandwidth_limit})};
const ListParam<uint32_t, Dimension::Count> same_draws_as{synthetic_key(
    {.key = "same_draws_as",
     .max = "1_000_000",
     .help = "The number of a flow whose random choices this one repeats, as to read back what it wrote."})};
const LongCountParam flow_seed{
    synthetic_key({.key = "seed",
                   .fallback = "0",
                   .help = "A seed that varies this flow's random choices, in addition to the run's seed."})};

// A sequential flow's goes anywhere in the span, since a whole pass would take too long.
class Lookalike final : public RequestSource {
public:
    Lookalike(AddressPattern addresses, bool is_sequential, uint64_t first_byte, double reads, Random random)
        : addresses_(std::move(addresses)),
          is_sequential_(is_sequential),
          first_byte_(first_byte),
          reads_(reads),
          random_(random) {}

    bool next(Request& request) override {
        const bool writes = !random_.chance(reads_);
        auto [offset, size] = addresses_.draw(writes, random_);
        if (is_sequential_)
            offset = random_.below(std::max<uint64_t>(1, addresses_.bytes_in_pass() / size)) * size;
        request.operation = writes ? Operation::Write : Operation::Read;
        request.offset = first_byte_ + offset;
        request.size = size;
        return true;
    }
    void rewind() override {}

private:
    AddressPattern addresses_;
    bool is_sequential_;
    uint64_t first_byte_;
    double reads_;
    Random random_;
};

class Synthetic : public RequestSource {
public:
    Synthetic(const Config& config, ByteRange range, Random random)
        : random_(random),
          first_random_(random),
          first_byte_(range.offset),
          addresses_(config, range.size, random_),
          arrivals_(config),
          reads_(config[read_fraction]),
          discards_(config[discard_fraction]),
          fua_(config[fua_fraction]),
          flush_every_(config[flush_every]),
          discards_first_(config[discard_first]),
          is_sequential_(pattern_of(config) == Pattern::Sequential),
          next_pass_(config[next_pass]) {
        if (reads_ + discards_ > 1 + 1e-9) refuse("read_fraction and discard_fraction add up to more than 1");
        if (pattern_of(config) == Pattern::Postmark) postmark_.emplace(config, range, Random(random_.next()));
        if (!config[iops_limit].empty() || !config[bandwidth_limit].empty())
            throttle_.emplace(config[iops_limit], config[bandwidth_limit], config[limit_gaps]);
        first_random_ = random_;
    }

    bool next(Request& request) override {
        if (arrivals_.has_rate()) request.arrival = arrivals_.next(random_);
        if (postmark_) return postmark_->next(request);
        if (discarded_) {
            request.operation = Operation::Write;
            std::tie(request.offset, request.size, request.fua) = *discarded_;
            discarded_.reset();
        } else if (flush_every_ > 0 && writes_since_flush_ == flush_every_) {
            writes_since_flush_ = 0;
            request.operation = Operation::Flush;
        } else {
            draw(request);
        }
        if (throttle_) request.arrival = throttle_->admit(request, gaps_random_);
        return true;
    }

    void rewind() override {
        arrivals_.rewind();
        if (postmark_) postmark_->rewind();
        if (throttle_) throttle_->rewind();
    }

    std::unique_ptr<RequestSource> lookalike() const override {
        const Random other(Random(random_).next(), RandomUse::Ageing);
        return std::make_unique<Lookalike>(addresses_, is_sequential_, first_byte_, reads_, other);
    }

    void draw_from(Random random) { first_random_ = random_ = random; }  // the popular addresses stay
    void time_from(Random random) { gaps_random_ = random; }
    uint64_t bytes_in_pass() const { return addresses_.bytes_in_pass(); }
    void describe_addresses(Flow::Load& load, const Geometry& geometry) const {
        load.is_skewed = addresses_.is_skewed();
        load.is_memoryless = addresses_.is_memoryless() && next_pass_ != NextPass::Repeats;
        load.is_shuffled = addresses_.is_shuffled();
        load.frees_space = discards_ > 0;
        load.write_size = mean_write_size();
        if (auto skew = addresses_.skew(geometry.unit_of(first_byte_), geometry.unit_size))
            load.skew = std::make_shared<const Skew>(std::move(*skew));
    }
    const Arrivals& arrivals() const { return arrivals_; }
    bool is_throttled() const { return throttle_.has_value(); }
    double mean_bytes_written() const {  // by a request
        return mean_write_size() * std::max(0.0, 1 - reads_ - discards_);
    }

    // What the limits allow of each Operation that the flow makes. Infinite where there is none.
    std::array<double, 3> most_per_second() const {
        const std::array shares{reads_, 1 - reads_ - discards_, discards_};
        std::array<double, 3> most{};
        for (size_t index = 0; index < most.size(); ++index) {
            const double bytes = addresses_.mean_size(Operation(index) == Operation::Write);
            const double gap = throttle_ ? throttle_->gap(Operation(index), bytes) : 0;
            if (shares[index] > 1e-9)
                most[index] = gap > 0 ? 1e9 / gap : std::numeric_limits<double>::infinity();
        }
        return most;
    }
    double mean_write_size() const { return addresses_.mean_size(true); }

private:
    void draw(Request& request) {
        if (next_pass_ != NextPass::Continues && moved_ >= bytes_in_pass()) start_pass();
        const double kind = random_.uniform();
        request.operation = kind < reads_               ? Operation::Read
                            : kind < reads_ + discards_ ? Operation::Discard
                                                        : Operation::Write;
        if (throttle_ && reads_ > 0 && reads_ + discards_ < 1 - 1e-9)
            request.operation = throttle_->readier(request.operation, request.arrival);
        const bool writes = request.operation == Operation::Write;
        if (writes) {
            ++writes_since_flush_;
            request.fua = random_.chance(fua_);
        }
        const AddressPattern::Extent extent = addresses_.draw(writes, random_);
        request.offset = first_byte_ + extent.offset;
        request.size = extent.size;
        moved_ += request.size;
        if (writes && discards_first_) {
            discarded_.emplace(request.offset, request.size, std::exchange(request.fua, false));
            request.operation = Operation::Discard;
        }
    }

    void start_pass() {
        moved_ = 0;
        addresses_.restart();
        if (next_pass_ == NextPass::Repeats) random_ = first_random_;
    }

    Random random_, first_random_, gaps_random_{0};
    uint64_t first_byte_;
    AddressPattern addresses_;
    Arrivals arrivals_;
    double reads_, discards_, fua_;
    uint64_t flush_every_;
    bool discards_first_, is_sequential_;
    NextPass next_pass_;
    std::optional<Postmark> postmark_;
    std::optional<Throttle> throttle_;
    std::optional<std::tuple<uint64_t, uint64_t, bool>> discarded_;  // the write to come: offset, size, FUA
    uint64_t writes_since_flush_ = 0, moved_ = 0;
};

Flow::Load load_of(const Config& config, const Flow& flow, const Synthetic& source) {
    double bytes_written = source.mean_bytes_written();
    Flow::Load load{.span = source.bytes_in_pass(),
                    .queued_bytes = flow.is_open_loop ? 0 : flow.depth * bytes_written,
                    .reads = config[read_fraction] > 0,
                    .writes = bytes_written > 0,
                    .is_stationary = pattern_of(config) != Pattern::Postmark && flow.after.empty()};
    double requests = 1;
    const std::array<double, 3> most = source.most_per_second();
    if (const double iops = most[0] + most[1] + most[2]; std::isfinite(iops) && flow.period == 0) {
        load.pause = 1e9 / iops;
        load.are_pauses_even = !config[limit_gaps];
        bytes_written = source.mean_write_size() * most[1] / iops;
    } else if (!flow.is_open_loop) {
        load.pause = static_cast<double>(flow.period > 0 ? flow.period : flow.think_time);
        requests = static_cast<double>(flow.period > 0 ? flow.period_requests : flow.think_every);
    } else {
        requests = source.arrivals().describe_pauses(load);
    }
    if (load.pause > 0)
        load.bytes_per_second = requests * bytes_written * load.paused_share * 1e9 / load.pause;
    return load;
}

}  // namespace

bool repeats_anothers_draws(const Config& config) { return !config[same_draws_as].empty(); }

Flow synthetic_flow(const Config& config, const Device& device, uint32_t app, uint32_t index) {
    const std::vector<uint32_t> model = config[same_draws_as];
    if (model.size() > 1) refuse("same_draws_as names several flows: keep one");
    const uint32_t stream = model.empty() ? index : model.front();
    const Random random(scramble(config[flow_seed]) + device.seed(), RandomUse::Flow, stream);
    ByteRange range = range_of_flow(config, device);
    const bool writes = config[read_fraction] + config[discard_fraction] < 1 - 1e-9;
    const Flow::Zoning zoning =
        zoning_of(config, device, range, writes, config[discard_fraction] > 0 || config[discard_first]);
    auto owned = std::make_unique<Synthetic>(config, range, random);
    Synthetic& source = *owned;
    // Or a saved device would be given the very requests that it has just had.
    if (device.now() > 0)
        source.draw_from(
            Random(scramble(config[flow_seed] + device.now()) + device.seed(), RandomUse::Flow, stream));
    source.time_from(Random(Random(random).next()));
    Flow flow(config, app, std::move(owned), source.arrivals().has_rate());
    if (source.arrivals().has_rate() && !flow.is_open_loop)
        refuse("rate and queue_depth are both given: keep one");
    flow.zoning = zoning;
    flow.is_throttled = source.is_throttled();
    flow.drains_when_early = config[limit_drains];
    if (flow.is_throttled && flow.is_open_loop)
        refuse("iops_limit and bandwidth_limit hold back a closed loop: remove them, or rate");
    if (config[passes] > 0) {
        const double bytes = std::ceil(config[passes] * static_cast<double>(source.bytes_in_pass()));
        flow.bytes = std::min(flow.bytes, static_cast<uint64_t>(std::min(bytes, 0x1p63)));
    }
    if (std::min({flow.requests, flow.transfers, flow.bytes}) == nowhere && flow.duration == never &&
        pattern_of(config) != Pattern::Postmark)
        refuse("the flow would never end: give requests or duration");
    flow.load = load_of(config, flow, source);
    flow.load.range = range;
    source.describe_addresses(flow.load, device.geometry());
    return flow;
}

}  // namespace kilnsim
