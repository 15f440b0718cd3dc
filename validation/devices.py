"""The presets `nvme-tlc` and `nexus5-emmc` against measurements of the real drives.

Rows marked "held out" come from a fit that did not have that job or trace. Each fit starts afresh from round
numbers, and observes only its own data. Rows marked "preset" are plain runs of the preset, which was fitted to
all the data.
"""

import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean

import numpy as np
import polars as pl

import kilnsim
from kilnsim.calibrate import Calibration, calibrate
from kilnsim.calibrate.fio_jobs import SimulatedJob
from kilnsim.calibrate.fio_results import Job, read_jobs
from kilnsim.config.device import configure
from kilnsim.explore.studies.study import Study
from kilnsim.support.files import bundled
from kilnsim.traces.options import REPLAYS
from kilnsim.traces.trace import read_trace

NVME_MEASUREMENTS = bundled("validation") / "devices" / "zns-a.csv"
NVME_START = {
    "host.link_latency": "2us",
    "nvme.lane_bandwidth": "800MB/s",
    "firmware.read_command": "2us",
    "firmware.write_command": "4us",
    "firmware.merge_time": "1us",
    "cache.bandwidth": "3GB/s",
    "nand.read_latency": "50us",
    "nand.program_latency": "600us",
    "nand.channel_bandwidth": "600MB/s",
}
EMMC_START = {
    "firmware.read_command": "100us",
    "firmware.write_command": "100us",
    "firmware.write_page": "200us",
    "firmware.stream_after": "64KiB",
    "nand.read_latency": "100us",
    "nand.program_latency": "200us",
}
# The same boot as log176_BootingFixtime, which would give it away.
DUPLICATE = "log176_Booting."
QUANTILES = (0.5, 0.9, 0.99)


def run(study: Study) -> None:
    if study.exact_only:
        return
    nvme(study)
    folder = study.traces / "nexus5" if study.traces else None
    paths = sorted(path for path in folder.glob("log*") if DUPLICATE not in path.name) if folder else []
    if len(paths) < 2:
        study.notes.append(
            "Left out, for lack of `--traces DIR` with the Nexus 5 logs in DIR/nexus5: every claim on "
            "`nexus5-emmc` (mean service time and read latency of each trace, and the distributions)."
        )
        return
    with warnings.catch_warnings(action="ignore", category=kilnsim.KilnsimWarning):
        emmc(study, paths)


def percent(simulated: float, measured: float) -> float:
    return 100 * (simulated / measured - 1)


def at_most(study: Study, claim: str, error: float, bar: float, cause: str | None = None) -> None:
    study.judge(
        f"{claim}, %",
        "calibrated",
        0,
        round(error, 2),
        holds=error <= bar,
        bar=f"at most {bar:g}",
        cause=cause,
    )


def markdown(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [heading, ["---"] * len(heading), *rows])


def note_inputs(study: Study, fit: Calibration, observed: Sequence[str] = ()) -> None:
    preset = configure(fit.base).settings
    values = {change.key: change.how for change in fit.changes} | dict.fromkeys(observed, "observed")
    rows = [[f"`{key}`", fit.device[key], preset.get(key, "-"), how] for key, how in values.items()]
    study.notes += [
        f"Inputs of `{fit.base}`, from the fit to all the data:",
        markdown(["key", "this fit", "the preset", "how"], rows),
    ]


def preset_iops(job: Job) -> float:
    flow = {"pattern": job.pattern, "read_fraction": job.read_fraction, "size": f"{job.size}B"}
    requests = 200_000 if job.read_fraction else (2 << 30) // job.size
    workload = {"flow": [flow | {"queue_depth": job.depth, "requests": requests}]}
    return float(kilnsim.run("nvme-tlc", workload, seed=2)["host.iops"])


def nvme(study: Study) -> None:
    fit = calibrate("nvme-tlc", NVME_MEASUREMENTS, NVME_START)
    jobs = {SimulatedJob(job).name: job for job in read_jobs(NVME_MEASUREMENTS)}
    for case in fit.cases:
        assert case.held_out is not None
        job = jobs[case.name]
        scale, unit, share = (1.0, "IOPS", 0.1) if job.read_fraction else (job.size / 1e6, "MB/s", 0.05)
        values = round(case.measured * scale, 1), round(case.held_out * scale, 1)
        cause = None
        if case.loose_without and abs(case.fitted / case.measured - 1) <= share:
            cause = (
                f"the other folds do not determine {' and '.join(case.loose_without)}. "
                f"With this job in the fit, it is {case.error('fitted'):+.1f}% off"
            )
        study.within(f"nvme-tlc, held out: {case.name}, {unit}", "calibrated", *values, share, cause=cause)

    preset = {job: preset_iops(job) for job in jobs.values()}
    for name, read_fraction, bar in (("random reads", 1, 10), ("sequential writes", 0, 5)):
        errors = [
            percent(iops, job.iops) for job, iops in preset.items() if job.read_fraction == read_fraction
        ]
        at_most(study, f"nvme-tlc, preset: worst error of {name}", max(map(abs, errors)), bar)
    study.notes.append(
        f"The NVMe drive's {len(jobs)} jobs are held out in {fit.folds} folds. It is zoned: its writes deeper than 1 "
        "are zone appends, and **random writes are not validated**. Nor are sequential reads, or random reads of "
        "other sizes than 4 and 16 KiB."
    )
    note_inputs(study, fit)
    plot_nvme(study, preset)


def plot_nvme(study: Study, preset: dict[Job, float]) -> None:
    with study.plot("nvme", (10, 4)) as figure:
        reads, writes = figure.subplots(1, 2)
        for colour, size in enumerate((4096, 16384)):
            jobs = [job for job in preset if job.read_fraction and job.size == size]
            depths = [job.depth for job in jobs]
            reads.plot(depths, [preset[job] / 1000 for job in jobs], f"C{colour}", label=f"{size >> 10} KiB")
            reads.plot(depths, [job.iops / 1000 for job in jobs], f"C{colour}o")
        for colour, depth in enumerate((1, 64)):
            jobs = [job for job in preset if not job.read_fraction and job.depth == depth]
            jobs.sort(key=lambda job: job.size)
            sizes = [job.size >> 10 for job in jobs]
            rates = [preset[job] * job.size / 1e6 for job in jobs]
            writes.plot(sizes, rates, f"C{colour}", label=f"depth {depth}")
            writes.plot(sizes, [job.iops * job.size / 1e6 for job in jobs], f"C{colour}o")
        reads.set(title="random reads", xlabel="queue depth", ylabel="thousand IOPS")
        writes.set(title="sequential writes", xlabel="request size (KiB)", ylabel="MB/s")
        for axes in (reads, writes):
            axes.set_xscale("log", base=2)
            axes.xaxis.set_major_formatter("{x:g}")
            axes.set_ylim(0)
            axes.legend()
        figure.suptitle("nvme-tlc (lines) and the measured drive (dots)")


def replayed(path: Path) -> pl.DataFrame:
    """Each request's times in us, as measured and in a plain run of the preset."""
    trace = pl.concat(read_trace(path)).filter(pl.col("size") > 0)
    log = kilnsim.run("nexus5-emmc", path, log_requests=True).requests.sort("number")
    return trace.select(
        pl.col("op").cast(pl.String),
        "size",
        trace=pl.lit(path.name),
        idle=(pl.col("time_ns") - pl.col("complete_ns").cum_max().shift()) / 1000,
        service=(pl.col("complete_ns") - pl.col("issue_ns")) / 1000,
        latency=(pl.col("complete_ns") - pl.col("time_ns")) / 1000,
        model_service=(log["completed_ns"] - log["taken_ns"]) / 1000,
        model_latency=log["latency_ns"] / 1000,
    ).drop_nulls("service")


def mean(values: pl.Series) -> float:
    return float(values.to_numpy().mean())


def emmc(study: Study, paths: list[Path]) -> None:
    fit = calibrate("nexus5-emmc", paths, EMMC_START)
    requests = pl.concat(map(replayed, paths))
    traces = {name: part for (name,), part in requests.group_by("trace", maintain_order=True)}
    held_out = fit.errors("held_out")
    assert held_out
    at_most(study, "nexus5-emmc, held out: mean error of service.mean_us", held_out["mean_percent"], 15)
    for case in fit.cases:
        assert case.held_out is not None
        claim = f"nexus5-emmc, held out: service.mean_us of {case.name.partition('.')[0]}"
        cause = blame_read_speeds(traces[case.name], requests)
        study.within(claim, "calibrated", round(case.measured, 1), round(case.held_out, 1), 0.15, cause=cause)
    read_latencies(study, fit, paths, traces)
    for time, figure in (("service", "service.mean_us"), ("latency", "latency.all.mean_us")):
        error = fmean(abs(percent(mean(part[f"model_{time}"]), mean(part[time]))) for part in traces.values())
        at_most(study, f"nexus5-emmc, preset: mean error of {figure}", error, 15)
    distributions(study, requests)
    study.notes.append(
        f"The {len(paths)} Nexus 5 traces are held out in {fit.folds} folds; log176_Booting is not used, since "
        "log176_BootingFixtime is the same boot. The form of the model and its geometry were chosen with all of "
        "them in view. In the same folds, a straight line in the size for each operation is "
        f"{straight_line_error(requests, fit.folds):.1f}% off on average."
    )
    note_inputs(study, fit, ["power.sleep_after", "host.submit_time", "host.sleep_after", "host.wake_time"])
    plot_means(study, fit)
    plot_distributions(study, requests)


def read_latencies(
    study: Study, fit: Calibration, paths: list[Path], traces: dict[str, pl.DataFrame]
) -> None:
    """Each trace on the device that was fitted without it, in both ways of replaying."""
    rows, errors = [], []
    for index, path in enumerate(paths):
        device = fit.fold_devices[index % fit.folds]
        reads = traces[path.name].filter(op="read")["latency"]
        simulated = [kilnsim.run(device, path, replay=replay)["latency.read.mean_us"] for replay in REPLAYS]
        errors.append([percent(each, mean(reads)) for each in simulated])
        name = path.name.partition(".")[0]
        rows.append(
            [name, f"{len(reads):,}", f"{mean(reads):,.0f}", *(f"{error:+.0f}%" for error in errors[-1])]
        )
    means = dict(zip(REPLAYS, np.abs(errors).mean(axis=0).tolist(), strict=True))
    at_most(study, "nexus5-emmc, held out: mean error of latency.read.mean_us", means["dependent"], 20)
    rows.append(["mean absolute error", "", "", *(f"{error:.1f}%" for error in means.values())])
    study.notes += [
        "`latency.read.mean_us`, queueing included, of each Nexus 5 trace on a device that was fitted without it:",
        markdown(["trace", "reads", "measured, us", *(f"`--replay {replay}`" for replay in REPLAYS)], rows),
    ]


def blame_read_speeds(trace: pl.DataFrame, every: pl.DataFrame) -> str | None:
    """Long reads come at two speeds, a factor of two apart. They are the cause if reads hold most of the error."""
    is_long_read = (pl.col("op") == "read") & (pl.col("size") >= 24 << 10)
    is_slow = pl.col("service") > 300 + 16 * pl.col("size") / 1024
    excess = trace["model_service"] - trace["service"]
    share = float(excess.filter(trace["op"] == "read").sum()) / float(excess.sum())
    here, overall = (each.filter(is_long_read).select(is_slow.mean()).item() for each in (trace, every))
    if here is None or share < 0.5:
        return None
    return (
        "reads hold most of the preset's error here. The phone's long reads come at two speeds and the model's at one: "
        f"{here:.0%} are slow in this trace, and {overall:.0%} in all"
    )


def distributions(study: Study, requests: pl.DataFrame) -> None:
    for op, time in (("read", "service"), ("write", "service"), ("", "latency")):
        part = requests.filter(op=op) if op else requests
        for share in QUANTILES:
            measured, model = (quantile(part[source + time], share) for source in ("", "model_"))
            cause = (blame_variance if time == "service" else blame_stalls)(part, share)
            claim = f"nexus5-emmc, preset: p{100 * share:g} of {f'{op} {time}'.strip()}, us"
            study.within(claim, "calibrated", measured, model, 0.15, cause=cause)


def quantile(values: pl.Series, share: float) -> float:
    return round(float(np.quantile(values, share)), 1)


def blame_variance(requests: pl.DataFrame, share: float) -> str | None:
    levelled = requests.with_columns(levelled=pl.col("service").mean().over("op", "size"))
    measured, model, level = (
        quantile(levelled[name], share) for name in ("service", "model_service", "levelled")
    )
    if abs(model - level) >= abs(model - measured):
        return None
    return (
        "requests of one size vary more on the phone than in the model: "
        f"with each measured service time replaced by the mean for its size, it is {level:,.0f}"
    )


def blame_stalls(requests: pl.DataFrame, share: float) -> str | None:
    """The queues behind the phone's longest requests are the cause if the rest agree."""
    busy_period = (pl.col("idle").fill_null(0) >= 0).cum_sum()
    rest = requests.filter(pl.col("service").max().over(busy_period) <= 20_000)
    measured, model = (quantile(rest[name], share) for name in ("latency", "model_latency"))
    if abs(percent(model, measured)) > 15:
        return None
    return (
        f"{1 - rest.height / requests.height:.1%} of the requests shared a queue with one that the phone took over "
        f"20 ms to serve. Without them it is {measured:,.0f} on the phone and {model:,.0f} in the model"
    )


def straight_line_error(requests: pl.DataFrame, folds: int) -> float:
    is_write, size = (requests["op"] == "write").to_numpy(), requests["size"].to_numpy()
    terms = np.column_stack([is_write, is_write * size, ~is_write, ~is_write * size]).astype(float)
    times, errors = requests["service"].to_numpy(), []
    names = requests["trace"].unique(maintain_order=True).to_list()
    for index, name in enumerate(names):
        kept = ~requests["trace"].is_in(names[index % folds :: folds]).to_numpy()
        line = np.linalg.lstsq(terms[kept], times[kept], rcond=None)[0]
        out = (requests["trace"] == name).to_numpy()
        errors.append(abs(percent((terms[out] @ line).mean(), times[out].mean())))
    return fmean(errors)


def plot_means(study: Study, fit: Calibration) -> None:
    with study.plot("nexus5-means", (7, 5)) as figure:
        axes = figure.subplots()
        cases = sorted(fit.cases, key=lambda case: case.measured)
        names = [case.name.partition(".")[0].partition("_")[2] for case in cases]
        measured = np.array([case.measured for case in cases])
        axes.barh(names, 0.3 * measured, left=0.85 * measured, color="0.88", label="measured, ±15%")
        axes.plot(measured, names, "k|", markersize=14)
        axes.plot([case.held_out or 0 for case in cases], names, "o", label="fitted to the other traces")
        axes.set(xlabel="mean service time (µs)", xlim=(0, None), title="nexus5-emmc on traces left out")
        axes.legend(loc="lower right")


def plot_distributions(study: Study, requests: pl.DataFrame) -> None:
    shares = np.linspace(0.001, 0.999, 999)
    with study.plot("nexus5-distributions", (10, 7)) as figure:
        *panels, waking = figure.subplots(2, 2).flat
        shown = (("read", "service"), ("write", "service"), ("", "latency"))
        for axes, (op, time) in zip(panels, shown, strict=True):
            part = requests.filter(op=op) if op else requests
            axes.semilogx(np.quantile(part[time], shares), shares, "k", label="measured")
            axes.semilogx(np.quantile(part[f"model_{time}"], shares), shares, label="nexus5-emmc")
            axes.set(xlabel=f"{op} {time} (µs)", ylabel="share of requests", xlim=(100, 1e5))
        panels[0].legend()

        small = requests.filter(pl.col("idle") > 100, op="write", size=4096)
        bins = small.group_by(band=(4 * pl.col("idle").log10()).floor()).agg(
            pl.col(pl.Float64).mean(), pl.len()
        )
        bins = bins.filter(pl.col("len") >= 10).sort("idle")
        for time, style in (("latency", "-"), ("service", "--")):
            waking.loglog(bins["idle"] / 1000, bins[time], f"k{style}", label=time)
            waking.loglog(bins["idle"] / 1000, bins[f"model_{time}"], f"C0{style}")
        waking.set(xlabel="idle time before a 4 KiB write (ms)", ylabel="mean (µs)")
        waking.legend()
