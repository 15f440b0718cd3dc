#include "ftl/page/log.h"

#include "sim/conditions.h"

namespace kilnsim {
namespace {

const PolicyParam<CleaningPolicy> cleaning{{.fallback = "greedy",
                                            .help = "Which block is cleaned next.",
                                            .only_with = with_page_log,
                                            .shapes_state = true}};

}  // namespace

Log::Log(const SegmentPool::Context& context, Shape shape)
    : pool(context, shape.blocks_per_segment),
      sorts_data(pool.leveller().sorts_data()),
      hot_slot(shape.streams),
      streams(shape.streams + (sorts_data ? 1 : 0) + shape.host_lanes - 1),
      reserve(shape.reserve),
      flash_(context.flash),
      geometry_(flash_.geometry),
      programs_per_segment_(geometry_.programs_per_block * shape.blocks_per_segment),
      by_members_(shape.blocks_per_segment),
      policy_(cleaning.make(context.config, {context.config, pool, context.seed})),
      gainful_(pool.domains) {
    for (DomainId domain = 0; domain < pool.domains; ++domain) {
        for (uint32_t stream = 0; stream < shape.streams; ++stream)
            frontiers_.push_back({static_cast<Stream>(stream), domain});
        if (sorts_data) frontiers_.push_back({Stream::Host, domain, Temperature::Hot});
        frontiers_.insert(frontiers_.end(), shape.host_lanes - 1, {Stream::Host, domain});
    }
}

PageAddress Log::next_page(const Frontier& at) const {
    const auto row = static_cast<uint32_t>(by_members_.quotient(at.position));
    return {(at.segment - row) * pool.blocks_per_segment + at.position, row * geometry_.pages_per_program};
}

void Log::open_segment(Frontier& at) {
    at.segment = pool.open(at.domain, at.temperature);
    at.position = 0;
    move_on(at);
}

// Passes over blocks that cannot be programmed, and closes the segment at its end.
void Log::move_on(Frontier& at) {
    while (at.position < programs_per_segment_ && !pool.is_usable(next_page(at).block)) ++at.position;
    if (at.position < programs_per_segment_) return;
    pool.close(at.segment);
    gainful_[at.domain] += pool.is_gainful(at.segment) ? 1 : 0;
    policy_->add(std::exchange(at.segment, none));
}

bool Log::open_next(Frontier& at, Intent intent) {
    while (has_room(at)) {
        if (at.segment == none) open_segment(at);
        const PageAddress page = next_page(at);
        if (at.stream != Stream::Copies && !flash_.has_credit(geometry_.die_of(page.block))) return false;
        ++at.position;
        if (!flash_.array.program_fails()) {
            ++at.programs_opened;
            at.program = flash_.open_program(page, intent, at.failed_program);
            gathering_[static_cast<size_t>(at.stream)].push_back(frontiers_, index_of(at));
            return true;
        }
        at.failed_program = flash_.fail_program(page, intent, at.failed_program);
        pool.abandon(page.block);
        move_on(at);
    }
    return false;
}

void Log::close(Frontier& at) {
    gathering_[static_cast<size_t>(at.stream)].remove(frontiers_, index_of(at));
    flash_.close_program(std::exchange(at.program, none));
    move_on(at);
}

void Log::close_all(Stream stream) {
    const IndexList& open = gathering_[static_cast<size_t>(stream)];
    while (!open.empty()) close(frontiers_[open.front]);
}

// An erase waits for the programs that replace its block's data, so those must not be left gathering.
void Log::close_holders_of(SegmentId id) {
    for (const Stream stream : {Stream::Host, Stream::Tables}) {
        for (uint32_t index = gathering_[static_cast<size_t>(stream)].front; index != none;) {
            Frontier& at = frontiers_[index];
            index = at.links.next;
            if (flash_.holds(at.program, id * pool.blocks_per_segment, (id + 1) * pool.blocks_per_segment))
                close(at);
        }
    }
}

void Log::begin_cleaning(SegmentId id) {
    pool.begin_cleaning(id);
    gainful_[pool.domain_of(id)] -= pool.is_gainful(id) ? 1 : 0;
    policy_->remove(id);
}

Log::Run Log::take_run(Frontier& at, uint64_t units) {
    if (at.segment == none) open_segment(at);
    const uint64_t longest = pool.blocks_per_segment == 1 ? units_left(at) : geometry_.units_per_program;
    const Run run{geometry_.address_of(next_page(at)), static_cast<uint32_t>(std::min(units, longest))};
    claim(at, run);
    return run;
}

void Log::claim(Frontier& at, Run run) {
    const uint32_t programs = (run.units - 1) / geometry_.units_per_program + 1;
    pool.validate_range(at.segment, run.first, run.units);
    if (at.stream != Stream::Copies) pool.tick(at.domain, run.units);
    at.position += programs;
    at.programs_opened += programs;
    move_on(at);
}

void Log::append_anonymous(Frontier& at, uint64_t units) {
    while (units > 0) {
        if (at.segment == none) open_segment(at);
        const BlockId first = at.segment * pool.blocks_per_segment;
        if (at.position == 0 && units >= pool.units_per_segment && pool[at.segment].lost == 0) {
            for (BlockId block = first; block < first + pool.blocks_per_segment; ++block) {
                flash_.array.set_programmed(block, geometry_.pages_per_block);
            }
            claim(at, {pool.first_address(at.segment), pool.units_per_segment});
            units -= pool.units_per_segment;
            continue;
        }
        const Run run = take_run(at, units);
        const PageAddress last = geometry_.page_of(run.first + run.units - 1);
        flash_.array.set_programmed(
            last.block, last.page + geometry_.pages_per_program - last.page % geometry_.pages_per_program);
        units -= run.units;
    }
}

}  // namespace kilnsim
