// Flexible Data Placement as a controller sees it, and where its handles' data really lies.

#include <set>

#include "device/device.h"
#include "ftl/placement/reclaim_units.h"
#include "ftl/table_mapping.h"
#include "saved/saved_device.h"
#include "testing/check.h"

namespace kilnsim::testing {
namespace {

using Event = ReclaimUnits::Event;

constexpr uint64_t page = 4096, block = 8 * page, reclaim_unit = 4 * block;
constexpr uint32_t handles = 3;

// Four planes of 40 blocks.
Settings with_handles(Settings more) {
    more.insert({{"nand.channels", "2"},
                 {"nand.dies_per_channel", "1"},
                 {"nand.planes_per_die", "2"},
                 {"nand.blocks_per_plane", "40"},
                 {"nand.pages_per_block", "8"},
                 {"nand.page_size", "4KiB"},
                 {"ftl.spare", "0.5"},
                 {"ftl.allocation", "superblock"},
                 {"ftl.placement", "fdp"},
                 {"fdp.handles", concat(handles)}});
    return more;
}

struct Drive {
    explicit Drive(std::unique_ptr<Device> made) : device(std::move(made)) {
        units.on_event.connect<&Drive::note>(this);
    }
    explicit Drive(const Settings& more = {}, bool timed = false)
        : Drive(std::make_unique<Device>(with_handles(more), Device::Options{.timed = timed})) {}

    void write(uint32_t identifier, uint64_t offset, uint64_t size) {
        device->submit({.operation = Operation::Write,
                        .offset = offset,
                        .size = size,
                        .arrival = device->now(),
                        .tags = {.stream = units.stream_for(identifier)}});
    }
    void note(const Event& event) { events.push_back(event); }
    bool took_only(Event::Type type, uint32_t handle) {
        const std::vector<Event> taken = std::exchange(events, {});
        return taken.size() == 1 && taken[0].type == type && taken[0].handle == handle;
    }

    std::unique_ptr<Device> device;
    ReclaimUnits& units = *device->mapping().find<ReclaimUnits>();
    std::vector<Event> events;
};

void a_handle_counts_down_and_moves_on(const char* allocation) {
    Drive drive(Settings{{"ftl.allocation", allocation}});
    check(drive.units.configuration().unit_bytes == reclaim_unit, "a reclaim unit is a block of each plane");
    for (uint64_t offset = 0; offset < reclaim_unit; offset += page) {
        check(drive.units.bytes_left(1) == reclaim_unit - offset, allocation, ": wrong room after ", offset);
        drive.write(1, offset, page);
    }
    check(drive.events.empty() && drive.units.bytes_left(1) == reclaim_unit, "a unit that is just full");
    drive.write(1, reclaim_unit, 3 * page);
    check(drive.took_only(Event::Type::ImplicitlyModified, 1), allocation, ": no event at the unit's end");
    check(drive.units.bytes_left(1) == reclaim_unit - 3 * page && drive.units.bytes_left(2) == reclaim_unit,
          "the handles do not count on their own");

    check(drive.units.update(2) && drive.events.empty(), "an empty unit was left");
    check(drive.units.update(1) && drive.took_only(Event::Type::NotFullyWritten, 1),
          "no event of the update");
    drive.write(1, 0, page);
    check(drive.events.empty() && drive.units.bytes_left(1) == reclaim_unit - page,
          "it did not start afresh");

    drive.write(300, 0, 2 * page);
    check(drive.events.at(0).identifier == 300 && drive.took_only(Event::Type::InvalidIdentifier, 0) &&
              drive.units.bytes_left(0) == reclaim_unit - 2 * page,
          "an invalid identifier goes to handle 0");
}

void parity_is_no_room_for_the_host() {
    Drive drive(Settings{{"ftl.parity_stripe", "3"}});
    drive.write(1, 0, 7 * page);
    check(drive.units.configuration().unit_bytes == 24 * page && drive.units.bytes_left(1) == 17 * page,
          "one program in four is parity");
}

// One page of handle 1 stays valid, and all else is overwritten in order. FIFO comes to it in the first turn.
void tells_of_data_that_it_moved(const char* isolation, bool tells) {
    Drive drive(Settings{{"fdp.isolation", isolation}, {"ftl.cleaning", "fifo"}});
    drive.write(1, 5 * page, page);
    drive.units.update(1);
    for (int pass = 0; pass < 40; ++pass) drive.write(2, reclaim_unit, reclaim_unit);
    std::erase_if(drive.events,
                  [](const Event& event) { return event.type != Event::Type::MediaReallocated; });
    if (!tells) return check(drive.events.empty(), "persistent isolation has no such event");
    check(drive.events.at(0).moved_bytes == page && drive.events[0].moved_offset == 5 * page &&
              drive.took_only(Event::Type::MediaReallocated, 1),
          "the page was not reported");
}

void statistics_last() {
    const Settings scans{{"recovery.method", "scan"}};
    Drive drive(scans);
    drive.device->precondition({}, [](double) {});
    for (int pass = 0; pass < 3; ++pass) drive.write(1, 0, drive.device->capacity());
    const uint64_t written = 3 * drive.device->capacity();
    const uint64_t erased = count(drive.device->report(), "nand.erases") * block;
    const auto agrees = [&](const Drive& with) {
        const ReclaimUnits::Statistics all = with.units.statistics();
        return erased > 0 && all.host_bytes_written == written && all.media_bytes_written == written &&
               all.media_bytes_erased == erased;
    };
    drive.device->open_window();
    check(agrees(drive), "the statistics are not those of three passes in order");

    std::vector<std::byte> image;
    save_device(*drive.device, [&](std::span<const std::byte> bytes) {
        image.insert(image.end(), bytes.begin(), bytes.end());
    });
    Drive loaded(scans);
    load_device(*loaded.device, ByteSource::over(image));
    check(agrees(loaded), "the statistics were not saved");
    Report loss;
    check(agrees(Drive(loaded.device->cut_power(loss))), "the statistics did not outlast a power cut");
}

// Random writes, in which an address always has the same handle, and updates. Gives the segments that then
// hold the data of several handles.
uint32_t mixed_segments(const Settings& more, uint64_t seed) {
    Drive drive(more, seed % 2 == 0);
    Device& device = *drive.device;
    device.start_checking();
    Random random(seed);
    for (int request = 0; request < 2500; ++request) {
        const Unit unit = random.below(device.capacity() / page);
        drive.write(unit % handles, unit * page, page);
        if (random.chance(0.02)) drive.units.update(static_cast<uint32_t>(random.below(handles)));
        while (device.outstanding() > 8) device.step();
    }
    device.submit({.operation = Operation::Read, .size = device.capacity(), .arrival = device.now()});
    device.drain();
    device.audit();
    const Report report = device.report();
    check(!device.is_worn_out() && count(report, "verify.mismatches") == 0, "updates cost room or data");
    check(count(report, "cleaning.units_moved") > 0, "nothing was copied");

    const SegmentPool& pool = dynamic_cast<TableMapping&>(device.mapping()).pool();
    uint32_t mixed = 0;
    for (SegmentId id = 0; id < pool.segments(); ++id) {
        std::set<uint64_t> writers;
        for (Address at = pool.first_address(id); at < pool.first_address(id + 1); ++at) {
            if (pool.valid_units()[at]) writers.insert(device.mapping().owner_of(at) % handles);
        }
        mixed += writers.size() > 1 && pool.mode(id) == CellMode::Native ? 1 : 0;
    }
    return mixed;
}

void only_persistent_isolation_outlasts_garbage_collection(uint64_t seed) {
    Settings more{{"ftl.allocation", std::array{"superblock", "dynamic", "static"}[seed % 3]}};
    if (seed / 6 % 2 == 1) more.insert({{"cache.size", "64KiB"}, {"ftl.cleaning_trigger", "blocks"}});
    if (seed / 12 % 2 == 1)
        more.insert({{"nand.cell", "mlc"}, {"ftl.cell_mode", "slc-cache"}, {"slc_cache.size", "3%"}});
    check(mixed_segments(more, seed) > 0, "initial isolation kept the copies apart");
    more["fdp.isolation"] = "persistent";
    const uint32_t mixed = mixed_segments(more, seed);
    check(mixed == 0, "persistent isolation mixed handles in ", mixed, " segments");
}

}  // namespace
}  // namespace kilnsim::testing

int main(int argc, char** argv) {
    using namespace kilnsim::testing;
    return run_checks([&] {
        for (const char* allocation : {"superblock", "dynamic", "static"})
            a_handle_counts_down_and_moves_on(allocation);
        parity_is_no_room_for_the_host();
        tells_of_data_that_it_moved("initial", true);
        tells_of_data_that_it_moved("persistent", false);
        statistics_last();
        for_each_seed(std::span(argv, argc), 24, only_persistent_isolation_outlasts_garbage_collection);
    });
}
