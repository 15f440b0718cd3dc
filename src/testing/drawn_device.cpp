#include "testing/drawn_device.h"

namespace kilnsim::testing {
namespace {

std::string one_of(Random& random, const std::vector<const char*>& texts) {
    return texts[random.below(texts.size())];
}

void draw_geometry(Random& random, Settings& settings) {
    const uint64_t program = 1 + random.below(3);
    const uint64_t chip = 1 + random.below(2);
    settings["nand.channels"] = concat(1 + random.below(3));
    settings["nand.dies_per_chip"] = concat(chip);
    settings["nand.dies_per_channel"] = concat(chip * (1 + random.below(2)));
    settings["nand.planes_per_die"] = concat(1 + random.below(3));
    settings["nand.blocks_per_plane"] = concat(14 + random.below(20));
    settings["nand.pages_per_program"] = concat(program);
    settings["nand.pages_per_block"] = concat(program * (3 + random.below(6)));
    settings["nand.page_size"] = one_of(random, {"2KiB", "6KiB", "8KiB"});
    settings["ftl.mapping_unit"] = one_of(random, {"100%", "100%", "1KiB", "2KiB"});
    settings["ftl.partitions"] =
        one_of(random, {"", "", "", "", "all;all", "channels=0;channels=1", "all;planes=0", "chips=0"});
}

Settings draw_settings(Random& random, const Catalogue& catalogue, const Settings& pinned) {
    Settings settings;
    // In the order of their keys, which does not depend on how the library was linked.
    std::vector<const Param*> params = catalogue.params();
    std::ranges::sort(params, {}, [](const Param* param) { return param->spec.key; });
    for (const Param* param : params) {
        const std::vector<Choice> choices = param->choices(catalogue);
        if (param->spec.scope != Scope::Device || choices.empty()) continue;
        settings.emplace(param->spec.key, choices[random.below(choices.size())].name);
    }
    draw_geometry(random, settings);
    const uint64_t reserve = 1 + random.below(2);
    settings["ftl.reserve_blocks"] = concat(reserve);
    settings["ftl.cleaning_threshold"] = concat(reserve + 1 + random.below(2));

    static const std::vector<std::pair<const char*, std::vector<const char*>>> values{
        {"nand.channel_bandwidth", {"unlimited", "40MB/s", "800MB/s"}},
        {"nand.command_cycle", {"0ns", "25ns"}},
        {"nand.program_latency", {"0ns", "200us", "900us"}},
        {"nand.queued_programs", {"1", "2", "8"}},
        {"nand.overtake_limit", {"0", "1", "64"}},
        {"nand.endurance", {"100000", "100000", "4", "7"}},
        {"healing.life_step", {"0", "1", "2"}},
        {"healing.max_heatings", {"2", "1000"}},
        {"healing.heat_at", {"1", "0.5", "0.01"}},
        {"healing.spread", {"0", "0.5"}},
        {"healing.time", {"0ns", "5ms", "3s"}},
        {"healing.idle_after", {"0ns", "2ms", "never"}},
        {"healing.period", {"3ms", "60s"}},
        {"dheating.counter_bits", {"2", "4"}},
        {"swl.threshold", {"2", "4"}},
        {"swl.blocks_per_flag", {"1", "4"}},
        {"bast.log_blocks", {"0", "1", "3"}},
        {"nftl.max_replacements", {"1", "3"}},
        {"idle.restriction", {"0", "0.5"}},
        {"idle.wait", {"0ns", "1ms"}},
        {"idle.interval", {"100us", "5ms"}},
        {"itex.step", {"10us", "1ms"}},
        {"nand.endurance_spread", {"0", "0.3"}},
        {"nand.bad_blocks", {"0", "0", "0.03"}},
        {"nand.program_failure", {"0", "0", "0.003"}},
        {"nand.erase_failure", {"0", "0", "0.02"}},
        {"errors.per_100k_reads", {"0", "0.5"}},
        {"errors.fresh", {"0", "0.0049"}},
        {"nand.first_pass", {"0", "0", "0.3"}},
        {"thermal.time_constant", {"2ms", "60s"}},
        {"thermal.interval", {"500us", "100ms"}},
        {"thermal.resistance", {"10", "10000"}},
        {"thermal.throttle_above", {"31,35"}},
        {"ecc.max_retries", {"0", "8", "8"}},
        {"ecc.soft_limit", {"0", "0.02"}},
        {"ecc.soft_reads", {"1", "3"}},
        {"drift.read_disturb", {"4.5", "20000"}},
        {"nand.time_in_use", {"0s", "0s", "1s", "1000d"}},
        {"refresh.period", {"0s", "0s", "0s", "300ms", "100d"}},
        {"read_reclaim.reads", {"0", "0", "0", "2", "40"}},
        {"ecc.decode_time", {"0ns", "2us"}},
        {"ftl.plane_order", {"CWDP", "PDWC", "DCPW"}},
        {"ftl.urgent_cleaning_blocks", {"0", "2"}},
        {"ftl.wear_gap", {"1", "3"}},
        {"ftl.choices", {"1", "4"}},
        {"ftl.young_share", {"0.1", "1"}},
        {"ftl.least_stale", {"0", "0.6"}},
        {"ftl.idle_extra_blocks", {"0", "2"}},
        {"ftl.padding_timeout", {"0ns", "300us", "100ms"}},
        {"idle.timeout", {"0ns", "1ms"}},
        {"dftl.cache_size", {"32B", "256B", "8KiB", "8KiB", "64KiB"}},
        {"dftl.log_size", {"8B", "256B", "64KiB"}},
        {"hpb.subregion_size", {"8KiB", "64KiB"}},
        {"hpb.region_size", {"64KiB"}},
        {"hpb.host_memory", {"1KiB", "1MiB"}},
        {"hpb.activation_threshold", {"1", "8"}},
        {"hmb.size", {"16KiB", "1MiB"}},
        {"dftl.line_entries", {"1", "4"}},
        {"dftl.stored_entry_size", {"4B", "64B"}},
        {"ftl.cell_mode", {"native", "native", "slc-cache", "flexfs", "writebooster"}},
        {"slc_cache.size", {"1B", "10%"}},
        {"writebooster.size", {"0B", "1B", "10%", "10%", "40%"}},
        {"writebooster.enabled", {"true", "true", "true", "false"}},
        {"writebooster.logical_unit", {"0", "1"}},
        {"writebooster.busy_flush", {"0", "0.4", "3"}},
        {"writebooster.endurance", {"3", "30000"}},
        {"ftl.parity_stripe", {"0", "0", "1", "3", "7", "63"}},
        {"zns.dies", {"0", "0", "1"}},
        {"zns.zone_capacity", {"0B", "0B", "300KiB"}},
        {"zns.conventional_zones", {"0", "0", "2"}},
        {"zns.conventional_unit", {"0B", "0B", "64KiB"}},
        {"zns.max_open", {"1", "3", "0"}},
        {"zns.max_active", {"3", "5", "0"}},
        {"zns.write_buffers", {"1", "2", "14"}},
        {"zns.host_logs", {"1", "1", "2"}},
        {"zns.reset_time", {"0ns", "1.6ms"}},
        {"zns.append_time", {"0ns", "3us"}},
        {"slc_mode.wear", {"0.3", "1"}},
        {"flexfs.window_pages", {"3", "40"}},
        {"flexfs.lifetime", {"0s", "10s", "1000d"}},
        {"flexfs.budget_window", {"5ms"}},
        {"flexfs.idle_cleaning", {"0", "0.9"}},
        {"flexfs.extent", {"512B", "16KiB"}},
        {"flexfs.cold_files", {"1", "30"}},
        {"flexfs.hot_files", {"1", "30"}},
        {"dac.regions", {"2", "4"}},
        {"lfss.stable_times", {"1ms,10ms", "0s,2ms,30ms,1s"}},
        {"ram.size", {"0B", "8KiB", "128KiB"}},
        {"ram.threshold", {"0", "0.9", "1"}},
        {"ram.write_back_to", {"0.5", "1"}},
        {"ram.latency", {"0ns", "20us"}},
        {"recovery.interval", {"1us", "5ms", "100ms"}},
        {"dram.timing", {"flat", "flat", "flat", "banked"}},
        {"nvm.timing", {"flat", "flat", "flat", "banked"}},
        {"dram.channels", {"1", "2"}},
        {"dram.word_bytes", {"512"}},
        {"dram.t_refi", {"0", "1000"}},
        {"dram.t_rfc", {"100"}},
        {"nvm.word_bytes", {"512"}},
        {"nvm.sub_arrays", {"1", "3"}},
        {"nvm.write_queue", {"0", "2"}},
        {"nvm.hit_limit", {"0", "2"}},
        {"nvm.size", {"0B", "0B", "0B", "8KiB", "256KiB"}},
        {"nvm.headroom", {"0", "0.2"}},
        {"nvm.idle_free", {"0", "0.7"}},
        {"nvm.write_latency", {"0ns", "1us"}},
        {"lrfu.lambda", {"0", "0.01", "1"}},
        {"vflash.period", {"3ms", "1h"}},
        {"vflash.periods", {"1", "4"}},
        {"vflash.days", {"1", "3"}},
        {"ipl.log_share", {"0", "0.3"}},
        {"ftl.log_sector", {"128B", "1KiB"}},
        {"pram_log.size", {"64KiB", "30%"}},
        {"pram_log.merge_below", {"0", "0.3"}},
        {"pram_log.hot_queue", {"0", "3"}},
        {"pram_log.merge_threshold", {"0", "20"}},
        {"pram_log.forced_merge", {"0", "4"}},
        {"pram_log.counter_bits", {"2", "10"}},
        {"cache.size", {"0B", "0B", "8KiB", "64KiB", "1MiB"}},
        {"cache.overwrites", {"merge", "merge", "append"}},
        {"cache.write_limit", {"100%", "50%"}},
        {"cache.destage_level", {"0", "0.5", "1"}},
        {"cache.flush_after", {"never", "2ms"}},
        {"cache.hot_window", {"0s", "50ms"}},
        {"cache.bandwidth", {"unlimited", "100MB/s"}},
        {"host.burst_size", {"0B", "1B", "16KiB"}},
        {"host.sustained_bandwidth", {"unlimited", "100MB/s"}},
        {"host.submit_time", {"0ns", "3us"}},
        {"host.complete_time", {"0ns", "3us"}},
        {"host.logical_units", {"", "", "", "30%,rest,12KiB", "partitions"}},
        {"ufs.gear", {"1", "6"}},
        {"ufs.queues", {"1", "3"}},
        {"ufs.queue_depth", {"2", "32"}},
        {"emmc.queue_depth", {"1", "3", "32"}},
        {"nvme.queues", {"1", "3"}},
        {"nvme.queue_depth", {"2", "1024"}},
        {"nvme.max_commands", {"3", "4096"}},
        {"firmware.cores", {"1", "3"}},
        {"firmware.write_page", {"0ns", "5us"}},
        {"firmware.read_command", {"0ns", "10us"}},
        {"firmware.stream_after", {"4GiB", "6KiB"}},
        {"host.cpu_sleep_after", {"", "100us,1ms"}},
        {"host.cpu_wake_time", {"20us"}},
        {"cache.read_ahead", {"0B", "0B", "4KiB", "32KiB"}},
        {"host.sleep_after", {"", "500us"}},
        {"host.wake_time", {"50us"}},
        {"power.sleep_after", {"", "1ms,5ms"}},
        {"power.wake_time", {"100us"}},
        {"power.idle", {"1mW"}},
        {"fdp.handles", {"1", "2", "3"}},
        {"power.caps", {"", "", "50mW,5mW"}},
        {"power.state", {"0", "1"}},
        {"energy.program", {"0J", "5uJ"}},
        {"nand.program_pulse", {"0us", "70us"}},
        {"nand.reads_in_suspension", {"0", "1"}},
        {"nand.erase_pulse", {"0us", "400us"}},
        {"firmware.write_backlog", {"0B", "0B", "1B", "32KiB"}},
        {"firmware.long_read", {"4KiB"}},
        {"firmware.long_read_delay", {"0us", "40us"}},
        {"host.interrupt_interval", {"0ns", "0ns", "150us"}},
        {"host.coalescing_depth", {"1", "3"}},
    };
    for (const auto& [key, texts] : values) settings[key] = one_of(random, texts);
    for (const auto& [key, text] : pinned) settings[key] = text;
    if (settings["ftl.wear_levelling"] == "dheating") settings["nand.self_healing"] = "true";
    for (const std::string& key : Config::inapplicable(settings, catalogue)) settings.erase(key);
    return settings;
}

}  // namespace

// Most devices get the least spare that they accept, since that is where cleaning is hardest.
Settings draw_device(Random& random, Device::Options options, const Settings& pinned) {
    std::string refusal = "one of them never applies";
    for (int draws = 0; draws < 5000; ++draws) {
        Settings settings = draw_settings(random, *options.catalogue, pinned);
        if (!std::ranges::includes(settings, pinned)) continue;
        for (uint64_t percent = random.chance(0.7) ? 10 : 50; percent < 90; percent += 2) {
            settings.insert_or_assign(
                "ftl.spare", pinned.contains("ftl.spare") ? pinned.at("ftl.spare") : concat(percent, "%"));
            try {
                const Device device(settings, options);
                return settings;
            } catch (const InputError& error) {
                refusal = error.what();
                if (!refusal.starts_with("ftl.spare") || pinned.contains("ftl.spare")) break;
            }
        }
    }
    refuse("no random device takes the keys that were given: ", refusal);
}

}  // namespace kilnsim::testing
