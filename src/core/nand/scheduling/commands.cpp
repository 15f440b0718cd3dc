#include "nand/scheduling/commands.h"

#include <bit>

#include "sim/conditions.h"

namespace kilnsim {
namespace {

const PolicyParam<TransactionScheduler> scheduler_kind{
    {.fallback = "priority",
     .help = "The transaction scheduler, which chooses the operation that a die runs next.",
     .takes_class = true}};
const CountParam overtakes{
    {.key = "nand.overtake_limit",
     .fallback = "64",
     .max = "1_000_000",
     .help = "The most commands in a row that may pass less urgent ones before a die serves its oldest. It "
             "also limits the reads in one suspension. 0 means no limit."}};
const ChoiceParam<uint8_t> multi_plane{{.key = "nand.multi_plane",
                                        .fallback = "same-page",
                                        .help = "Which waiting operations of one kind join in a multi-plane "
                                                "command: none, those at the same page number, or any.",
                                        .choices = "off,same-page,any-page"}};
const SwitchParam reorder_programs{
    {.key = "nand.reorder_programs",
     .fallback = "false",
     .help = "Whether a program may pass earlier ones in its block, to join a multi-plane command or while "
             "those wait. MQSim's model lets it, and today's NAND does not.",
     .only_with = with_page_log,
     .also_with = {"recovery.method", "none"}}};

}  // namespace

uint32_t TransactionScheduler::overtake_limit(const Config& config) {
    return config[overtakes] == 0 ? none : config[overtakes];
}

CommandMaker::CommandMaker(const TransactionScheduler::Context& context, OpGraph& ops)
    : reorders_programs(context.config[reorder_programs]),
      geometry_(context.geometry),
      ops_(ops),
      multi_plane_(geometry_.planes_per_die == 1 ? MultiPlane::Off
                                                 : static_cast<MultiPlane>(context.config[multi_plane])),
      policy_(scheduler_kind.make(context.config, context)),
      lanes_(policy_->lanes()) {
    if (lanes_ == 0 || lanes_ > DieQueue::most_lanes) policy_->breach("`lanes` must be from 1 to 64");
    adopt(*policy_);
}

void CommandMaker::push(DieQueue& queue, OpId id) {
    const uint32_t lane = policy_->lane_for(ops_[id]);
    if (lane >= lanes_) policy_->breach("`lane_for` gave a lane that is not below `lanes`");
    if (multi_plane_ != MultiPlane::Off) {
        ops_[id].plane_bit = static_cast<uint16_t>(1U << geometry_.plane_in_die(ops_[id].page.block));
        queue.planes_seen = (queue.empty() ? 0 : queue.planes_seen) | ops_[id].plane_bit;
    }
    queue.push(id, lane);
}

OpId CommandMaker::next(const DieQueue& queue, bool reads_only) {
    const OpId id = policy_->pick(queue, reads_only);
    if (!ops_.exists(id) || !ops_[id].queued || ops_[id].queue != queue.die())
        policy_->breach("`pick` gave an operation that is not in the die's queue");
    if (reads_only && ops_[id].kind != OpKind::Read)
        policy_->breach("`pick` gave an operation that is not a read, while a write is suspended");
    return id;
}

void CommandMaker::take_next(DieQueue& queue, OpGroup& group, bool reads_only) {
    group.ids[0] = next(queue, reads_only);
    group.size = 1;
    queue.remove(group.ids[0]);
    if (std::popcount(queue.planes_seen) > 1 && !queue.empty()) gather_planes(queue, group);
}

// Looks only a little way ahead, so that the cost does not grow with the queue. Reordered, a program's
// partner can be a whole block away.
void CommandMaker::gather_planes(DieQueue& queue, OpGroup& group) const {
    const Op& lead = ops_[group.ids[0]];
    if (lead.kind == OpKind::Maintenance) return;
    const uint32_t page = lead.page.page;
    const uint32_t page_bits = multi_plane_ == MultiPlane::AnyPage ? 0 : none;  // that must agree
    const uint32_t reach = reorders_programs ? geometry_.programs_per_block : 8;
    uint32_t planes_taken = lead.plane_bit;
    OpId candidate = queue.front(lead.lane);
    for (uint32_t looks = reach * geometry_.planes_per_die; looks > 0 && candidate != none; --looks) {
        const Op& op = ops_[candidate];
        const OpId id = std::exchange(candidate, op.links.next);
        if ((((op.page.page ^ page) & page_bits) | (planes_taken & op.plane_bit)) != 0) continue;
        if (op.kind != lead.kind || op.die != lead.die) continue;
        planes_taken |= op.plane_bit;
        group.ids[group.size++] = id;
        queue.remove(id);
        if (group.size == geometry_.planes_per_die) return;
    }
}

}  // namespace kilnsim
