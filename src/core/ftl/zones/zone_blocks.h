#pragma once

#include <map>

#include "ftl/page/cleaner.h"

namespace kilnsim {

// The segments that zones are being written into: one in each of a zone's planes, or a superblock. They come
// from the log's pool, and hold nothing else.
class ZoneBlocks {
public:
    enum class Room : uint8_t { Now, Later, Never };

    ZoneBlocks(const Config& config, const Layout& layout, const Geometry& geometry, Log& log,
               Cleaner& cleaner);

    // Where a zone that is being begun starts in the order of its planes.
    uint32_t next_turn();
    DomainId domain_of(ZoneId zone, uint64_t program) const;
    Frontier& frontier(ZoneId zone, DomainId domain);
    Room room_at(const Frontier& at) const;

    // Keeps the count of unwritten room right while `work` moves the frontier.
    void move(Frontier& at, const auto& work) {
        log_.unwritten_at_homes[at.domain] -= log_.units_left(at);
        work();
        log_.unwritten_at_homes[at.domain] += log_.units_left(at);
    }
    std::vector<SegmentId> leave_all(ZoneId zone);  // gives those that were open
    void leave(SegmentId open);
    SegmentId first_with_unused_room(DomainId domain);  // closed by now; or `none`

    void serialize(Archive& archive);

private:
    void leave(Frontier& at);

    const ZoneLayout& zones_;
    const Geometry& geometry_;
    Log& log_;
    Cleaner& cleaner_;
    bool staggers_;
    uint32_t zones_begun_ = 0;
    std::vector<std::vector<DomainId>> domains_;  // by group of dies, in the order of writing
    std::map<std::pair<ZoneId, DomainId>, Frontier> frontiers_;
};

}  // namespace kilnsim
