"""Which of fio's options are honoured, which cannot bear on the device's work, and which are refused."""

import difflib

ALIASES = {
    "readwrite": "rw", "blocksize": "bs", "blocksize_range": "bsrange", "blockalign": "ba", "io_limit": "io_size",
    "fileoffset": "offset", "timeout": "runtime", "wait_for_previous": "stonewall", "nr_files": "nrfiles",
    "iodepth_batch_complete": "iodepth_batch_complete_min", "iodepth_batch_submit": "iodepth_batch",
    "fill_fs": "fill_device", "blocksize_unaligned": "bs_unaligned", "ratemin": "rate_min", "ss": "steadystate",
    "fdp_pli": "plids", "fdp_pli_select": "plid_select", "data_placement": "dataplacement",
}  # fmt: skip

HONOURED = frozenset(
    """
    name rw rwmixread rwmixwrite bs bsrange bssplit ba kb_base
    filename directory filename_format nrfiles file_service_type filesize size io_size fill_device
    offset offset_increment offset_align number_ios loops runtime time_based ramp_time startdelay
    numjobs stonewall wait_for exitall ioengine iodepth iodepth_low iodepth_batch_complete_min io_submit_mode
    direct buffered sync fsync fdatasync end_fsync fsync_on_close verify verify_pattern do_verify
    norandommap random_generator random_distribution percentage_random randrepeat randseed
    rate rate_iops rate_process thinktime thinktime_blocks thinktime_blocks_type
    write_hint fdp dataplacement plids plid_select zonemode max_open_zones job_max_open_zones
    """.split()  # noqa: SIM905
)

# fio's reports, the host's processors and memory, the bytes in the buffers, errors, and how files are made.
WITHOUT_BEARING = frozenset(
    """
    description group_reporting new_group stats unified_rw_reporting unit_base significant_figures disk_util
    percentile_list clat_percentiles lat_percentiles slat_percentiles block_error_percentiles bwavgtime iopsavgtime
    disable_lat disable_clat disable_slat disable_bw disable_bw_measurement gtod_reduce gtod_cpu clocksource
    write_bw_log write_lat_log write_iops_log write_hist_log write_iolog per_job_logs log_entries log_avg_msec
    log_hist_msec log_hist_coarseness log_max_value log_window_value log_offset log_prio log_compression
    log_compression_cpus log_store_compressed log_unix_epoch log_alternate_epoch log_alternate_epoch_clock_id
    thread nice cpumask cpus_allowed cpus_allowed_policy numa_cpu_nodes numa_mem_policy uid gid
    mem iomem mem_align iomem_align hugepage-size lockmem thinktime_spin rate_cycle ratecycle
    hipri fixedbufs registerfiles sqthread_poll sqthread_poll_cpu nonvectored force_async userspace_reap cmd_type
    iodepth_batch iodepth_batch_complete_max softrandommap allrandrepeat
    zero_buffers refill_buffers scramble_buffers buffer_pattern buffer_compress_chunk
    verify_interval verify_offset verify_fatal verify_dump verify_state_save verify_async
    verify_async_cpus continue_on_error ignore_error error_dump exitall_on_error
    invalidate fadvise_hint fallocate overwrite create_serialize create_fsync create_on_open allow_file_create
    allow_mounted_write unlink
    """.split()  # noqa: SIM905
)

# Refused unless they have the value that turns them off, which for all others is 0.
_OFF = {
    "lockfile": ("none",), "ioscheduler": ("none", "noop"),
    "rw_sequencer": ("sequential",), "exit_what": ("group",), "unique_filename": ("1",),
}  # fmt: skip
_REASONS = {
    "Kilnsim runs no commands": "exec_prerun exec_postrun",
    "give the log itself as the workload": "read_iolog",
    "the host's scheduler is not simulated": "ioscheduler prio prioclass cmdprio_percentage cgroup cgroup_weight",
    "the page cache is not simulated": "pre_read sync_file_range",
    "the simulated device neither compresses nor deduplicates": "buffer_compress_percentage dedupe_percentage",
    "a run does not stop or adapt by its own results": "steadystate latency_target max_latency rate_min rate_iops_min",
    "only zonemode=zbd is simulated, on the zones of the device": "zonesize zonerange zoneskip zonecapacity",
    "it is not simulated": "lockfile dp_scheme rw_sequencer exit_what unique_filename serialize_overlap file_append "
    "bs_unaligned bs_is_seq_rand openfiles write_barrier atomic verify_only verify_backlog trim_percentage "
    "thinktime_iotime rate_ignore_thinktime create_only unlink_each_loop flow nowait read_beyond_wp "
    "zone_reset_threshold zone_reset_frequency ignore_zone_limits",
}
_REFUSED = {name: reason for reason, names in _REASONS.items() for name in names.split()}
KNOWN = HONOURED | WITHOUT_BEARING | _REFUSED.keys()


def why_refused(name: str, value: str | None) -> str | None:
    if name not in _REFUSED or value in _OFF.get(name, ("0",)):
        return None
    return f"{_REFUSED[name]}; remove this option"


def why_unknown(name: str) -> str:
    nearest = difflib.get_close_matches(name.lower()[:100], [*KNOWN, *ALIASES], n=1, cutoff=0.8)
    return "Kilnsim cannot honour this option; " + (f"did you mean {nearest[0]}?" if nearest else "remove it")
