#include "nand/flash.h"

#include "nand/recorder.h"
#include "sim/error.h"

namespace kilnsim {
namespace {

const CountParam die_queue_depth{
    {.key = "nand.queued_programs",
     .fallback = "8",
     .min = "1",
     .max = "1_000_000",
     .help = "The most programs of host data that a die may have under way or waiting."}};
const SwitchParam transfer_padding{{.key = "nand.transfer_padding",
                                    .fallback = "true",
                                    .help = "Whether the parts of a program that hold no data cross the "
                                            "channel. They count as written in any case."}};

const PolicyParam<EraseModel> erase_model_kind{
    {.fallback = "constant",
     .help = "The erase model, which says what an erase costs and when a block is worn out."}};

}  // namespace

Flash::Flash(const Config& config, const Geometry& layout, Events& events, uint64_t seed, Flash* before_cut)
    : geometry(layout),
      costs(config, layout),
      array(config, layout, seed, before_cut == nullptr ? nullptr : &before_cut->array),
      present_costs_(costs),
      erase_model_(erase_model_kind.make(config, {config, layout, costs, array, seed})),
      ecc({config, layout, costs, array, seed}, *erase_model_, events),
      commands({config, layout, events, seed}, ops),
      scheduler(config, *this, events),
      events_(events),
      die_queue_depth_(config[die_queue_depth]),
      transfers_padding_(config[transfer_padding]),
      loads_(layout.dies) {
    adopt(*erase_model_);
    adopt(ecc);
    adopt(commands);
    if (before_cut == nullptr) return;
    copy_state(std::bind_front(&Flash::exchange_cell_models, before_cut),
               std::bind_front(&Flash::exchange_cell_models, this));
}

void Flash::exchange_cell_models(Archive& archive) {
    archive("erase_model", Swappable{*erase_model_}, "error_model", Swappable{ecc.error_model()});
}

void Flash::serialize(Archive& archive) {
    archive("array", array);
    exchange_cell_models(archive);
    archive("retry", Swappable{ecc.retry_policy()}, "scheduler", Swappable{commands.policy()});
}

Background Flash::blame_for(const WaitingCause& cause) {
    const auto place = std::ranges::find(causes_, &cause) - causes_.begin();
    const auto blame = static_cast<Background>(static_cast<int>(Background::FirstDeclared) + place);
    if (blame == Background::None) {
        refuse("a device has room for two declared causes of waiting, and ", cause.name, " is a third after ",
               causes_[0]->name, " and ", causes_[1]->name, ": leave one out");
    }
    if (place == std::ssize(causes_)) causes_.push_back(&cause);
    return blame;
}

void Flash::start_checking() { scheduler.on_start = Callback<OpId>::to<&Flash::on_start>(this); }

OpId Flash::create(OpKind kind, PageAddress page, Intent intent, Time command_time, Time array_time) {
    const OpId id = ops.create(kind, intent);
    Op& op = ops[id];
    op.page = page;
    op.die = geometry.die_of(page.block);
    op.command_time = command_time;
    op.array_time = array_time;
    scheduler.begin_waiting(op);
    if (ops.recorder != nullptr) ops.recorder->created(id);
    return id;
}

NandCosts::Cost Flash::erase_cost(BlockId block) {
    const NandCosts::Cost rated = is_slc(block) ? costs.slc_erase : costs.erase;
    if (!array.wears()) return rated;
    const NandCosts::Cost cost = erase_model_->erase(block, rated);
    constexpr Time longest = 3600'000'000'000;
    if (cost.time > longest || !(cost.energy >= 0))
        erase_model_->breach("`erase` gave a time of more than an hour, or an energy that is negative");
    auto& [least, most] = erase_costs_;
    least = {std::min(least.time, cost.time), std::min(least.energy, cost.energy)};
    most = {std::max(most.time, cost.time), std::max(most.energy, cost.energy)};
    return cost;
}

uint64_t Flash::erases_left() const {
    uint64_t left = 0;
    for (BlockId block = 0; block < geometry.blocks; ++block)
        left += array[block].is_bad() ? 0 : erase_model_->erases_left(block);
    return left;
}

OpRef Flash::erase(BlockId block, Intent intent, bool fails) {
    BlockActivity& activity = array.activity(block);
    ensure(activity.erase == none && !array[block].is_bad(),
           "the FTL erased a bad block, or one block twice");
    ++counters.erases;
    counters.erase_failures += fails ? 1 : 0;
    counters.slc_erases += is_slc(block) ? 1 : 0;
    const NandCosts::Cost cost = erase_cost(block);
    counters.erase_energy += cost.energy;
    if (!timed_) {
        ensure(activity.holds == 0, "the FTL erased a block that is in use");
        array.erase(block);
        return {};
    }
    const OpId id = create(OpKind::Erase, {block, 0}, intent, costs.erase_command,
                           nearest(static_cast<double>(cost.time) / speed_));
    ++loads_[ops[id].die].writes;
    ++erases_under_way_;
    activity.erase = id;
    if (activity.holds == 0) ops.release(id);
    activity.erase_released = activity.holds == 0;
    return ops.ref(id);
}

OpRef Flash::maintain(BlockId block, Time duration, Intent intent, Callback<BlockId> done) {
    ensure(block < geometry.blocks && array.activity(block).erase == none,
           "a scheme maintained a block that does not exist, or is being erased");
    if (!timed_) {
        if (done) done(block);
        return {};
    }
    const OpId id = create(OpKind::Maintenance, {block, 0}, intent, costs.erase_command, duration);
    ops[id].program = maintainers_.take();
    maintainers_[ops[id].program] = done;
    ++loads_[ops[id].die].writes;
    ++array.activity(block).holds;
    ops.release(id);
    return ops.ref(id);
}

void Flash::let_go(BlockId block) {
    BlockActivity& activity = array.activity(block);
    if (--activity.holds > 0 || activity.erase == none) return;
    ensure(!std::exchange(activity.erase_released, true), "the FTL used a block that is being erased");
    ops.release(activity.erase);
}

void Flash::add_host_write(OpRef op) {
    forget_finished_writes();
    if (!ops.is_finished(op)) other_host_writes_.push_back(op);
}

OpRef Flash::after_host_programs(Priority priority) {
    if (!has_host_programs()) return {};
    const OpId join = ops.create(OpKind::Join, {Cause::Host, priority});
    for (const OpRef write : other_host_writes_) ops.require(join, write);
    for (ProgramId id = host_programs_.front; id != none; id = programs_[id].links.next) {
        ops.require(join, programs_[id].op);
    }
    ops.release(join);
    return ops.ref(join);
}

void Flash::on_start(OpId id) {
    if (ops[id].kind == OpKind::Program && ops[id].program != none) capture(programs_[ops[id].program]);
    if (id >= fills_.size()) return;
    for (const Fill& fill : fills_[id]) fill.data.sense(array.sense(fill.address));
}

void Flash::end_write(OpId id) {
    const Op& op = ops[id];
    const BlockId block = op.page.block;
    --loads_[op.die].writes;
    if (op.kind == OpKind::Program && op.program == none) {
        --loads_[op.die].foreground_programs;
        let_go(block);
    } else if (op.kind == OpKind::Program) {
        const Intent intent = programs_[op.program].intent;
        if (!intent.is_background()) --loads_[op.die].foreground_programs;
        if (intent.cause == Cause::Host) host_programs_.remove(programs_, op.program);
        end_program(op.program);
    } else if (op.kind == OpKind::Maintenance) {
        const Callback<BlockId> done = maintainers_[op.program];
        maintainers_.give_back(op.program);
        let_go(block);
        if (done) done(block);
    } else {
        ensure(array.activity(block).holds == 0, "the FTL used a block that is being erased");
        --erases_under_way_;
        array.activity(block).erase = none;
        array.erase(block);
    }
    ops.finish(id);
    on_write_finished();
}

void Flash::reset_statistics() {
    counters = {};
    was_untimed_ = !timed_;
    scheduler.reset_statistics();
}

void Flash::report_window(Report& report, const FlashCounters& counted, uint64_t host_bytes_written,
                          Time span) const {
    counted.report(report, host_bytes_written, costs.channel_energy);
    array.report(report, erases_left());
    if (ecc.soft_limit > 0) {
        report["errors.soft_decodes"] = counted.soft_decodes;
        report["errors.soft_reads"] = counted.soft_reads;
    }
    if (array.has_slc_mode) {
        report["nand.slc_programs"] = counted.slc_programs;
        report["nand.slc_erases"] = counted.slc_erases;
    }
    scheduler.report(report, timed_ ? span : 0);
}

}  // namespace kilnsim
