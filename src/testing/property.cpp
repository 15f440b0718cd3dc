#include "testing/property.h"

#include "ftl/placement/reclaim_units.h"
#include "saved/saved_device.h"

#include "testing/check.h"
#include "testing/drawn_device.h"
#include "testing/zone_requests.h"

namespace kilnsim::testing {
namespace {

uint64_t count_or_none(const Report& report, const std::string& key) {
    return report.contains(key) ? count(report, key) : 0;
}

// As the cells have them, and as they were listed when they began.
std::pair<int64_t, size_t> heatings_of(const Device& device) {
    ResultTables tables = device.tables();
    if (!tables.contains("heatings")) return {};
    const auto by_block =
        std::ranges::find(tables["blocks"], "heatings", &std::pair<std::string, TableColumn>::first);
    const auto& counts = std::get<std::vector<int64_t>>(by_block->second);
    return {std::reduce(counts.begin(), counts.end()), std::get<0>(tables["heatings"][0].second).size()};
}

class Driver {
public:
    Driver(Device& device, uint64_t seed)
        : device_(device),
          random_(seed),
          pause_chance_(seed % 4 == 0 ? 0.8 : 0.05),
          pages_erased_before_(device.array().pages_erased()),
          heatings_before_(heatings_of(device).first) {
        device.on_completion = Callback<const Completion&>::to<&Driver::complete>(this);
        for (BlockId block = 0; block < device.geometry().blocks; ++block)
            before_.push_back(device.array()[block]);
        const Report report = device.report();
        held_before_ =
            count_or_none(report, "ram.resident_bytes") + count_or_none(report, "nvm.resident_bytes");
    }

    void issue(uint64_t requests) {
        uint64_t depth = 1;
        for (uint64_t id = 0; id < requests; ++id) {
            if (random_.chance(0.02)) depth = 1 + random_.below(48);
            if (random_.chance(0.3))
                device_.advance_to(device_.now() +
                                   random_.below(random_.chance(pause_chance_) ? 20'000'000 : 100'000));
            while (device_.outstanding() >= depth) {
                check(device_.next_event_time() != never, "the device stopped with requests outstanding");
                device_.step();
            }
            if (handles_ != nullptr && random_.chance(0.02))
                handles_->update(static_cast<uint32_t>(random_.below(handles_->configuration().handles)));
            is_complete_.push_back(false);
            Request request = draw_request(id);
            const bool is_wrong =
                device_.zones() != nullptr && !fit_to_zones(request, *device_.zones(), random_);
            is_wrong_.push_back(is_wrong);
            device_.submit(request);
        }
    }

    void drive(uint64_t requests) {
        issue(requests);
        if (random_.chance(0.5)) device_.close_window();
        device_.drain();
        device_.audit();
        check(std::ranges::count(is_complete_, false) == 0, "a request never completed");
    }

    void check_counters() const {
        const Report report = device_.report();
        check(count(report, "verify.mismatches") == 0, "reads returned the wrong data");
        check(count(report, "verify.reads_checked") == completed_[0], "not every read was checked");
        check(count(report, "host.reads") == completed_[0] && count(report, "host.writes") == completed_[1] &&
                  count(report, "host.discards") == completed_[2] &&
                  count(report, "host.flushes") == completed_[3] &&
                  count(report, "host.bytes_written") == bytes_written_,
              "the host's counters differ from what completed");
        if (count(report, "window.left_out_bytes_programmed") == 0) check_flash_counters(report);
    }

private:
    void check_flash_counters(const Report& report) const {
        const Geometry& geometry = device_.geometry();
        // Every page that was programmed is either still programmed, or lay in a block that was erased.
        uint64_t erases = 0;
        uint64_t pages = device_.array().pages_erased() - pages_erased_before_;
        for (BlockId block = 0; block < geometry.blocks; ++block) {
            erases += device_.array()[block].erases - before_[block].erases;
            pages += uint64_t{device_.array()[block].programmed} - before_[block].programmed;
        }
        check(count(report, "nand.erases") == erases, "erases were counted that the array did not see");
        check(count(report, "nand.programs") == pages + count_or_none(report, "nand.partial_programs"),
              "programs do not balance");
        const auto [in_cells, listed] = heatings_of(device_);
        check(std::cmp_equal(listed, in_cells - heatings_before_),
              "heatings were counted that the array did not see");
        check(count(report, "nand.bytes_programmed") ==
                  pages * geometry.page_size + count_or_none(report, "nand.partial_program_bytes"),
              "the causes do not add up to the pages programmed");
        check(count(report, "nand.bytes_programmed_by_cause.cleaning") ==
                  count(report, "cleaning.units_moved") * geometry.unit_size,
              "garbage collection programmed other than it moved");
        check(count(report, "nand.bytes_programmed_by_cause.migration") ==
                  count_or_none(report, "migration.units_moved") * geometry.unit_size,
              "migration programmed other than it moved");
        if (device_.is_worn_out()) {
            // A block whose program failed is lost before it is retired, and that may have been before a
            // save.
            check(device_.array().has_lost_blocks() || device_.array().programs_can_fail(),
                  "the device wore out with all its blocks");
        } else {
            check(count(report, "host.failed") == failed_reads_ + refused_,
                  "a write failed on a healthy device");
            const uint64_t own = count(report, "nand.bytes_programmed_by_cause.host");
            const bool absorbs = report.contains("cache.write_hits") || report.contains("ram.unit_writes") ||
                                 report.contains("nvm.unit_writes") || report.contains("energy.pram_log_j") ||
                                 report.contains("zones.count");
            check(absorbs ? own <= bytes_written_ + held_before_ : own == bytes_written_,
                  "the host's bytes on flash do not match those that it wrote");
        }
    }

    Request draw_request(uint64_t id) {
        const uint64_t unit = device_.geometry().unit_size;
        const double kind = random_.uniform();
        Request request{.operation = kind < 0.35   ? Operation::Read
                                     : kind < 0.96 ? Operation::Write
                                     : kind < 0.98 ? Operation::Discard
                                                   : Operation::Flush,
                        .fua = random_.chance(0.05),
                        .preflush = random_.chance(0.01),
                        .has_more = random_.chance(0.05),
                        .cache = static_cast<CacheUse>(random_.chance(0.7) ? 0 : random_.below(5)),
                        .flow = static_cast<uint32_t>(random_.below(3)),
                        .arrival = device_.now(),
                        .id = id,
                        .tags = {.app = static_cast<uint32_t>(random_.below(4)),
                                 .file = static_cast<uint32_t>(random_.below(4)),
                                 .kind = static_cast<DataKind>(random_.below(3)),
                                 .stream = static_cast<uint8_t>(id * id / 16 % 10),
                                 .priority = static_cast<Priority>(1 + random_.below(4))}};
        if (request.operation == Operation::Flush) return request;

        const uint64_t grain = std::array<uint64_t, 4>{1, 512, unit, unit}[random_.below(4)];
        const uint64_t longest = random_.chance(0.05) ? 40 * unit : 3 * unit;
        request.size = std::min(device_.capacity(), round_up(random_.below(longest), grain));
        const bool nearby = random_.chance(0.4);  // so that requests overlap while in flight
        const uint64_t wanted =
            nearby ? last_offset_ + random_.below(2 * unit) : random_.below(device_.capacity());
        last_offset_ = request.offset = std::min(wanted / grain * grain, device_.capacity() - request.size);
        const LogicalUnits& disks = device_.logical_units();
        request.size = std::min(request.size, disks[disks.number_at(request.offset)].end() - request.offset);
        return request;
    }

    void complete(const Completion& completion) {
        const Request& request = completion.request;
        const Timeline& timeline = completion.timeline;
        check(!is_complete_.at(request.id), "a request completed twice");
        is_complete_[request.id] = true;
        check(timeline.mark == device_.now(), "a request completed at another time than it says");
        check(
            std::ranges::max(timeline.parts) <= timeline.mark - request.arrival &&
                std::reduce(timeline.parts.begin(), timeline.parts.end()) == timeline.mark - request.arrival,
            "the parts of a latency do not add up");
        if (completion.failed && request.operation == Operation::Read && !device_.is_worn_out()) {
            check(device_.config().holds({"ecc.uncorrectable", "fail"}), "a read failed on a healthy device");
            ++failed_reads_;
        }
        check((request.zone_error != ZoneError::None) == is_wrong_[request.id],
              "a zone's rules were not applied as specified");
        refused_ += is_wrong_[request.id] ? 1 : 0;
        if (completion.failed) return;
        ++completed_[static_cast<size_t>(request.operation)];
        if (request.operation == Operation::Write) bytes_written_ += request.size;
    }

    Device& device_;
    ReclaimUnits* handles_ = device_.mapping().find<ReclaimUnits>();
    Random random_;
    double pause_chance_;  // some hosts mostly leave the device to its timers and its idle work
    uint64_t pages_erased_before_;
    int64_t heatings_before_;
    std::vector<Block> before_;
    std::vector<bool> is_complete_, is_wrong_;
    std::array<uint64_t, operation_count> completed_{};
    uint64_t held_before_ = 0, bytes_written_ = 0, last_offset_ = 0, failed_reads_ = 0, refused_ = 0;
};

Report exercise(Device& device, uint64_t seed, uint64_t requests) {
    device.start_checking();
    Driver driver(device, seed);
    driver.drive(requests);
    driver.check_counters();
    return device.report();
}

std::vector<std::byte> saved(Device& device) {
    std::vector<std::byte> image;
    save_device(device, [&](std::span<const std::byte> bytes) {
        image.insert(image.end(), bytes.begin(), bytes.end());
    });
    return image;
}

// Each mounted device goes on to the next cut, and the last has to pass what any device does.
void cut_power_repeatedly(std::unique_ptr<Device> device, Random& random, const Settings& settings,
                          const Device::Options& options) {
    for (int cut = 0; cut < 3; ++cut) {
        Driver driver(*device, random.next());
        driver.issue(1 + random.below(300));
        device->advance_to(device->now() + random.below(2'000'000));
        const Report before = device->report();
        check(count(before, "verify.mismatches") == 0, "reads returned the wrong data");
        const bool was_worn_out = device->is_worn_out();
        Report loss;
        device = device->cut_power(loss);
        device->audit();
        check(count(loss, "power_loss.units_with_foreign_data") == 0,
              "a mount found data that was never written there");
        const bool risks_pairs = device->geometry().pages_per_program % device->geometry().bits_per_cell != 0;
        check(risks_pairs || count(loss, "power_loss.paired_pages_destroyed") == 0,
              "whole word lines had pairs");
        check(count(loss, "power_loss.flushed_units_lost") == 0 ||
                  count(loss, "power_loss.paired_pages_destroyed") > 0,
              "a power cut lost flushed data");
        check(was_worn_out || !device->is_worn_out() || device->array().has_lost_blocks() ||
                  device->array().programs_can_fail(),
              "a mount left a healthy device without room");
        const Report after = device->report();
        for (const char* wear : {"wear.max_erases", "nvm.most_writes", "schemes.pram-log.most_sector_writes"})
            check(count_or_none(after, wear) >= count_or_none(before, wear), "a power cut lowered ", wear);
    }
    Device loaded(settings, options);
    load_device(loaded, ByteSource::over(saved(*device)));
    Driver driver(*device, random.next());
    driver.drive(300);
    driver.check_counters();
}

}  // namespace

void check_seed(uint64_t seed, const Catalogue& catalogue, const Settings& pinned, Settings& settings) {
    Random random(seed, RandomUse::Ageing, 7);
    const Device::Options options{.seed = seed, .timed = random.chance(0.75), .catalogue = &catalogue};
    settings = draw_device(random, options, pinned);
    Device device(settings, options);
    if (random.chance(0.85)) {
        const Start start{.kind = static_cast<Start::Kind>(random.below(3)),
                          .fill = {random.chance(0.7) ? 1.0 : random.uniform()},
                          .hot_share = random.chance(0.5) ? 0.2 : 0.7,
                          .cold_extent = device.geometry().unit_size * (4 + random.below(60))};
        device.precondition(start, [](double) {});
    }
    if (random.chance(0.5)) device.rest();
    device.audit();
    exercise(device, seed, 1200);

    // A loaded device holds the same data, and takes untimed requests just as the original would have.
    const std::vector<std::byte> image = saved(device);
    auto copy = std::make_unique<Device>(settings, options);
    load_device(*copy, ByteSource::over(image));
    if (device.dirty_units() > 0) return;  // it has worn out, and the cache's data is lost
    check(saved(*copy) == image, "a loaded device saves differently");
    const Report of_copy = exercise(*copy, seed + 1, 400);
    if (copy->array().keeps_labels()) cut_power_repeatedly(std::move(copy), random, settings, options);
    if (options.timed) return;
    device.open_window();
    Driver(device, seed + 1).drive(400);
    for (const char* key : {"nand.reads", "nand.programs", "nand.erases", "wear.max_erases", "idle.jobs"}) {
        check(count(device.report(), key) == count(of_copy, key), key, " differs after saving and loading");
    }
}

int property_main(int argc, char** argv) {
    const std::vector<std::string> words(argv + 1, argv + argc);
    Settings pinned;
    std::vector<std::string> plugins;
    for (size_t index = 2; index < words.size(); ++index) {
        const std::string& word = words[index];
        if (word == "--plugin") {
            plugins.push_back(words.at(++index));
        } else {
            pinned.emplace(word.substr(0, word.find('=')), word.substr(word.find('=') + 1));
        }
    }
    int failures = 0;
    for (uint64_t seed = std::stoull(words.at(0)); seed < std::stoull(words.at(1)) && failures < 5; ++seed) {
        std::cout << seed << '\n' << std::flush;
        Settings settings;
        if (run_checks([&] { check_seed(seed, Catalogue::with(plugins), pinned, settings); }) == 0) continue;
        ++failures;
        std::cerr << "  with seed " << seed << ':';
        for (const auto& [key, value] : settings) std::cerr << ' ' << key << '=' << value;
        std::cerr << '\n';
    }
    return failures > 0 ? 1 : 0;
}

}  // namespace kilnsim::testing
