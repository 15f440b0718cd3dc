#include "ftl/translation/host_memory_buffer.h"

#include "sim/error.h"

namespace kilnsim {
namespace {

constexpr Condition with_hmb{"hmb.enabled", "true"};

const SwitchParam hmb_enabled{
    {.key = "hmb.enabled",
     .fallback = "false",
     .help = "Whether the Host Memory Buffer (HMB) is used, in which the host's memory backs the L2P cache.",
     .only_with = {"host.interface", "nvme"},
     .also_with = with_segment_cache}};
const SizeParam hmb_size{
    {.key = "hmb.size",
     .fallback = "64MiB",
     .min = "4KiB",
     .max = "1TiB",
     .help = "The size of the Host Memory Buffer that the device asks for. A guest's driver may grant less.",
     .only_with = with_hmb}};
const TimeParam hmb_latency{
    {.key = "hmb.latency",
     .fallback = "1us",
     .max = "1s",
     .help = "The round-trip time of a read of the host's memory, in addition to its transfer.",
     .only_with = with_hmb}};

}  // namespace

std::unique_ptr<HostMemoryBuffer> HostMemoryBuffer::make(const Config& config, Flash& flash, Events& events,
                                                         uint64_t segments) {
    return config[hmb_enabled] ? std::make_unique<HostMemoryBuffer>(config, flash, events, segments)
                               : nullptr;
}

HostMemoryBuffer::HostMemoryBuffer(const Config& config, Flash& flash, Events& events, uint64_t segments)
    : latency(config[hmb_latency]),
      flash_(flash),
      events_(events),
      segment_bytes_(flash.geometry.unit_size),
      wanted_(round_up(config[hmb_size], host_page)),
      granted_(wanted_),
      segments_(segments) {
    if (!has_room())
        refuse("hmb.size must hold a segment of the L2P table (", size_text(segment_bytes_), "): raise it");
}

void HostMemoryBuffer::grant(uint64_t bytes) {
    granted_ = std::min(bytes, wanted_);
    const uint64_t was_dirty = dirty_;
    shrink_to(granted_);
    if (dirty_ < was_dirty) on_shrunk();
}

OpRef HostMemoryBuffer::move(uint32_t bytes, bool to_host, OpRef after) {
    if (is_rehearsing) return {};
    counters_.link_bytes += bytes;
    return port_->access({0, bytes, to_host}, after);
}

void HostMemoryBuffer::touch(uint64_t segment) {
    order_.remove(0, static_cast<uint32_t>(segment));
    order_.push_back(0, static_cast<uint32_t>(segment));
}

void HostMemoryBuffer::clean(uint32_t segment) {
    if (!std::exchange(segments_[segment].is_dirty, false)) return;
    --dirty_;
    on_write_back(segment);
}

void HostMemoryBuffer::shrink_to(uint64_t bytes) {
    while (held_bytes_ > bytes) {
        const uint32_t oldest = order_.front(0);
        order_.remove(0, oldest);
        clean(oldest);
        held_bytes_ -= std::exchange(segments_[oldest].size, 0);
    }
}

std::optional<OpRef> HostMemoryBuffer::fetch(uint64_t segment) {
    ++(holds(segment) ? counters_.hits : counters_.misses);
    if (!holds(segment)) return std::nullopt;
    touch(segment);
    return move(segments_[segment].size, false, segments_[segment].arriving);
}

void HostMemoryBuffer::keep(uint64_t segment, uint32_t size, OpRef source) {
    shrink_to(granted_ - size);
    segments_[segment] = {.size = size, .arriving = move(size, true, source)};
    order_.push_back(0, static_cast<uint32_t>(segment));
    held_bytes_ += size;
}

void HostMemoryBuffer::change(uint64_t segment, uint32_t size, uint32_t bytes) {
    touch(segment);
    if (!std::exchange(segments_[segment].is_dirty, true)) ++dirty_;
    if (bytes > 0) move(std::min(bytes, size), true, segments_[segment].arriving);
    held_bytes_ += size;
    held_bytes_ -= std::exchange(segments_[segment].size, size);
    shrink_to(granted_);
}

void HostMemoryBuffer::settle() {
    for (uint32_t segment = order_.front(0); dirty_ > dirty_at_start_; segment = order_.after(segment))
        clean(segment);
}

void HostMemoryBuffer::reset_statistics() {
    counters_ = {};
    dirty_at_start_ = dirty_;
}

void HostMemoryBuffer::report(Report& report) const {
    const auto& [hits, misses, link_bytes] = counters_;
    report["schemes.hmb.hits"] = hits;
    report["schemes.hmb.misses"] = misses;
    report["schemes.hmb.hit_ratio"] = ratio(hits, hits + misses);
    report["schemes.hmb.link_bytes"] = link_bytes;
    report["schemes.hmb.host_bytes"] = held_bytes_;
    report["schemes.hmb.dirty_segments"] = dirty_;
    report["schemes.hmb.actions"] = hits;
}

void HostMemoryBuffer::serialize(Archive& archive) {
    archive("segments", fixed_size(segments_), "order", order_);
    if (!archive.loading()) return;
    uint64_t held = held_bytes_ = 0;
    for (const Segment& each : segments_) {
        held += each.size > 0 ? 1 : 0;
        held_bytes_ += each.size;
    }
    archive.check("a segment in the host's memory", [&] {
        return std::ranges::none_of(segments_,
                                    [this](const Segment& each) {
                                        return each.size > segment_bytes_ ||
                                               (each.is_dirty && each.size == 0);
                                    }) &&
               order_.holds_just(held, [this](uint32_t, uint32_t segment) {
                   return segment < segments_.size() && holds(segment);
               });
    });
    // One that was saved with more memory starts afresh.
    if (held_bytes_ > granted_) {
        std::ranges::fill(segments_, Segment{});
        order_ = IndexQueues();
        held_bytes_ = 0;
    }
    dirty_ = std::ranges::count_if(segments_, &Segment::is_dirty);
}

}  // namespace kilnsim
