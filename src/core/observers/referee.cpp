#include "observers/referee.h"

#include <cmath>

#include "sim/error.h"

namespace kilnsim {
namespace {

double figure(const Report& report, const std::string& key) {
    const auto found = report.find(key);
    if (found == report.end()) return 0;
    const uint64_t* const count = std::get_if<uint64_t>(&found->second);
    return count != nullptr ? static_cast<double>(*count) : std::get<double>(found->second);
}

double further_sensings(const Report& report) {
    return figure(report, "errors.read_retries") + figure(report, "errors.soft_reads");
}

void within(std::string_view what, double value, double least, double most) {
    const double rounding = 1e-6 * std::abs(value) + 1e-12;
    if (value >= least - rounding && value <= most + rounding) return;
    throw ModelError(
        concat("impossible result: ", what, " is ", value, ", and must lie between ", least, " and ", most));
}

// What the handles of Flexible Data Placement account for is what the flash took, and what was moved.
void judge_handles(const Report& report, uint32_t unit_size) {
    if (!report.contains("schemes.fdp.actions")) return;
    double written = 0;
    double copied =
        figure(report, "schemes.fdp.aged_copied_bytes") + figure(report, "schemes.fdp.table_copied_bytes");
    for (uint32_t handle = 0; report.contains(concat("schemes.fdp.handles.", handle, ".host_bytes"));
         ++handle) {
        written += figure(report, concat("schemes.fdp.handles.", handle, ".host_bytes"));
        copied += figure(report, concat("schemes.fdp.handles.", handle, ".copied_bytes"));
    }
    double moved = 0;
    for (const std::string_view cause : cause_names)
        moved += cause == "migration" ? 0 : figure(report, concat(cause, ".units_moved")) * unit_size;
    const double taken = figure(report, "nand.bytes_programmed_by_cause.host");
    within("the sum of the handles' host_bytes", written, taken, taken);
    within("the sum of the handles' copied_bytes, with the aged and the table's,", copied, moved, moved);
}

struct Range {
    double least = unlimited, most = 0;

    void include(double value) {
        least = std::min(least, value);
        most = std::max(most, value);
    }
};

// Over all kinds of page and block. A program's are for one page.
struct Costs {
    struct Of {
        Range time, energy;

        void include(const NandCosts::Cost& cost, double pages = 1) {
            time.include(static_cast<double>(cost.time) / pages);
            energy.include(cost.energy / pages);
        }
    };

    explicit Costs(const Flash& flash) {
        const Geometry& geometry = flash.geometry;
        for (uint32_t page = 0; page < geometry.pages_per_block; ++page) {
            read.include(flash.costs.read(page));
            if (page % geometry.pages_per_program == 0)
                program.include(flash.costs.program(page), geometry.pages_per_program);
        }
        erase.include(flash.costs.erase);
        if (const auto [least, most] = flash.erase_costs(); least.time != never) {
            erase.include(least);
            erase.include(most);
        }
        if (!flash.array.has_slc_mode) return;
        read.include(flash.costs.slc_read);
        program.include(flash.costs.slc_program, geometry.shape(CellMode::Slc).pages_per_program);
        erase.include(flash.costs.slc_erase);
    }

    Of read, program, erase;
};

}  // namespace

Referee::Cells Referee::cells() const {
    uint64_t pages = 0;
    uint64_t erases = 0;
    for (BlockId id = 0; id < flash_.geometry.blocks; ++id) {
        pages += flash_.array[id].programmed;
        erases += flash_.array[id].erases;
    }
    return {static_cast<double>(pages), static_cast<double>(flash_.array.pages_erased()),
            static_cast<double>(erases), static_cast<double>(flash_.operations_under_way()),
            static_cast<double>(flash_.erases_under_way())};
}

void Referee::open() {
    start_ = cells();
    began_with_requests_ = requests_ > 0;
    request_time_ = 0;
    first_arrival_ = never;
}

void Referee::judge(const Report& report, const Window& window) const {
    const Cells end = cells();
    if (window.is_timed && window.span > 0) {
        judge_rates(report, window, end);
        judge_queue(report);
    }
    judge_erases(report, window, end);
    judge_energy(report, window);
    if (report.contains("zones.count")) judge_zones(report);
    if (report.contains("zones.host_layer.spare")) judge_host_layer(report);
    judge_handles(report, flash_.geometry.unit_size);
}

// The operations that have ended need at least this much of the time for which dies and channels were busy.
void Referee::judge_rates(const Report& report, const Window& window, const Cells& end) const {
    const Geometry& geometry = flash_.geometry;
    const double dies = figure(report, "nand.die_utilisation");
    const double channels = figure(report, "nand.channel_utilisation");
    within("nand.die_utilisation", dies, 0, 1);
    within("nand.channel_utilisation", channels, 0, 1);
    within("simulated_s and drain_s together", figure(report, "simulated_s") + figure(report, "drain_s"),
           seconds(window.span), seconds(window.span));

    if (flash_.was_untimed()) return;  // a scheme was asked for its ideal case, in which work takes no time

    const Costs costs(flash_);
    const auto ended = [&](const char* key, double due) { return std::max(0.0, figure(report, key) - due); };
    const double pages_due = end.operations_due * geometry.pages_per_program;
    // A copy-back's reads are part of its program.
    const double reads_due = figure(report, "nand.copy_backs") > 0 ? pages_due : end.operations_due;
    const double plane_time = ended("nand.bytes_programmed", pages_due * geometry.page_size) /
                                  geometry.page_size * costs.program.time.least +
                              ended("nand.reads", reads_due) * costs.read.time.least +
                              ended("nand.erases", end.erases_due) * costs.erase.time.least;
    const auto span = static_cast<double>(window.span);
    within("the share of the array's time that its reads, programs and erases need",
           plane_time / geometry.planes / span, 0, dies);

    const double retries = further_sensings(report);
    const double passes = flash_.costs.first_pass > 0 ? 2 : 1;
    const double bytes_due = (passes * pages_due + (pages_due > 0 ? retries : 0)) * geometry.page_size;
    constexpr uint32_t sample = 1 << 30;
    const double transfers =
        figure(report, "nand.reads") + retries + passes * figure(report, "nand.programs");
    const double channel_time =  // each transfer is rounded to a nanosecond
        ended("nand.channel_bytes", bytes_due) * ratio(flash_.costs.transfer(sample), sample) - transfers;
    within("the share of the channels' time that nand.channel_bytes need",
           std::max(0.0, channel_time) / geometry.channels / span, 0, channels);
}

// Little's law, which is exact over a span that begins and ends with no request in the system.
void Referee::judge_queue(const Report& report) const {
    if (began_with_requests_ || requests_ > 0 || figure(report, "host.failed") > 0) return;
    if (first_arrival_ >= last_change_) return;
    if (figure(report, "host.iops") == 0) return;  // there were only zone operations
    const double in_zone_operations =
        figure(report, "host.zone_operations") * figure(report, "latency.zone.mean_us") * 1000;
    const double queue = (static_cast<double>(request_time_) - in_zone_operations) /
                         static_cast<double>(last_change_ - first_arrival_);
    within("host.iops times latency.all.mean_us, the mean number of requests in the system,",
           figure(report, "host.iops") * figure(report, "latency.all.mean_us") / 1e6, queue, queue);
}

void Referee::judge_erases(const Report& report, const Window& window, const Cells& end) const {
    const Geometry& geometry = flash_.geometry;
    const double erases = figure(report, "nand.erases") + static_cast<double>(window.left_out.erases);
    const double in_cells = end.erases - start_.erases;
    within("nand.erases", erases, in_cells - start_.erases_due, in_cells + end.erases_due);

    // Pages programmed are those that erases made blank, less what the blank ones have grown by.
    const double wiped = end.pages_wiped - start_.pages_wiped;
    within("the number of pages that erases made blank", wiped, 0, in_cells * geometry.pages_per_block);
    const double filled = wiped + end.pages_in_use - start_.pages_in_use;
    const double before = start_.operations_due * geometry.pages_per_program;
    const double after = end.operations_due * geometry.pages_per_program;
    const double pages = figure(report, "nand.programs") - figure(report, "nand.partial_programs") +
                         static_cast<double>(window.left_out.programs);
    within("nand.programs", pages, filled - before, filled + after);

    const double bytes = figure(report, "nand.bytes_programmed");
    const double other = figure(report, "nand.partial_program_bytes") -
                         static_cast<double>(FlashCounters::sum(window.left_out.bytes_programmed));
    within("nand.bytes_programmed", bytes, (pages - before) * geometry.page_size + other,
           (pages + after) * geometry.page_size + other);
    if (const double written = figure(report, "host.bytes_written"); written > 0)
        within("write_amplification", figure(report, "write_amplification"), bytes / written,
               bytes / written);
}

// The write pointers are the host's side, and what is stored is the flash's. A reset changes the first at
// once.
void Referee::judge_zones(const Report& report) const {
    const double stored = figure(report, "zones.stored_bytes");
    const bool may_be_resetting = requests_ > 0 || figure(report, "zones.host_layer.resetting") > 0;
    if (!may_be_resetting) within("zones.stored_bytes", stored, 0, figure(report, "zones.written_bytes"));
    const Cells end = cells();
    const Geometry& geometry = flash_.geometry;
    within("zones.stored_bytes, against the pages that are programmed,", stored, 0,
           (end.pages_in_use + end.operations_due * geometry.pages_per_program) * geometry.page_size);
}

// The write pointers have moved by all that the layer says it wrote, and that is the application's data and
// the copies.
void Referee::judge_host_layer(const Report& report) const {
    const double written = figure(report, "zones.host_layer.bytes_written");
    const double taken = figure(report, "zones.bytes_taken");
    within("zones.host_layer.bytes_written", written, taken, taken);
    within("zones.host_layer.valid_bytes", figure(report, "zones.host_layer.valid_bytes"), 0,
           figure(report, "zones.written_bytes"));
    if (began_with_requests_ || requests_ > 0 || figure(report, "host.failed") > 0) return;
    const double own = figure(report, "host.bytes_written");
    within("what the host layer wrote beside its copies",
           written - figure(report, "zones.host_layer.bytes_copied"), own,
           own + 2 * figure(report, "host.writes") * (flash_.geometry.unit_size - 1));
}

void Referee::judge_energy(const Report& report, const Window& window) const {
    const Costs costs(flash_);
    const double rounding = FlashCounters::sum(window.left_out.bytes_programmed) > 0 ? cause_names.size() : 0;
    const auto judge_one = [&](const char* key, const Costs::Of& cost, double least, double most) {
        within(key, figure(report, key), (least - rounding) * cost.energy.least,
               (most + rounding) * cost.energy.most);
    };
    const double reads = figure(report, "nand.reads") + further_sensings(report);
    const double programs = figure(report, "nand.programs");
    const double erases = figure(report, "nand.erases");
    judge_one("energy.read_j", costs.read, reads, reads);
    judge_one("energy.program_j", costs.program, programs - figure(report, "nand.partial_programs"),
              programs);
    judge_one("energy.erase_j", costs.erase, erases, erases);

    const double span = seconds(window.span);
    within("the controller's energy, active, idle and asleep,",
           figure(report, "energy.active_j") + figure(report, "energy.idle_j") +
               figure(report, "energy.sleep_j"),
           window.power.first * span, window.power.second * span);
}

}  // namespace kilnsim
