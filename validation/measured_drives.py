"""The presets `samsung-pm9a3`, `nvme-tlc` and `samsung-980-pro` against the drives that they were fitted to.

Each point is a plain run of the preset at its real capacity. Points that are "held out" had no say in
`kilnsim calibrate`, but the mechanisms and the fit's starting values were chosen with all points in view.
[The manual](../docs/measured-drives.md) has the measurements' authors and conditions.
"""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import TYPE_CHECKING, Any

import numpy as np

import kilnsim
from kilnsim.calibrate.bench import Bench
from kilnsim.calibrate.drive.fitting import read_measurements
from kilnsim.calibrate.drive.kind import Kind, Row
from kilnsim.calibrate.drive.slc_cache import phases
from kilnsim.calibrate.measurements import Floats
from kilnsim.config.device import configure
from kilnsim.errors import KilnsimWarning
from kilnsim.explore.studies.study import Study, on_all_cores
from kilnsim.support.files import bundled

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PM9A3, ZONED, CLIENT = "samsung-pm9a3", "nvme-tlc", "samsung-980-pro"
TABLES = {PM9A3: PM9A3, ZONED: "zns-a-under-writes", CLIENT: CLIENT}
TOLERANCES = {(PM9A3, "read_p99_us"): 25, (ZONED, "read_mean_us"): 30, (CLIENT, "iops"): 10}
USUAL_TOLERANCE = {PM9A3: 10, ZONED: 10, CLIENT: 15}
WITHOUT: list[tuple[str, str, str, str, dict[str, str]]] = [
    (PM9A3, "reads-under-writes", "read_mean_us", "suspension", {"nand.suspend_programs": "false"}),
    (
        PM9A3,
        "reads-under-writes",
        "read_mean_us",
        "the end of suspension at saturation",
        {"nand.suspend_when_saturated": "true"},
    ),
    (ZONED, "reads-under-writes", "read_mean_us", "suspension", {"nand.suspend_programs": "false"}),
    (ZONED, "reads-under-writes", "read_mean_us", "pulses", {"nand.program_pulse": "0us"}),
    (ZONED, "reads-under-writes", "read_mean_us", "the write backlog", {"firmware.write_backlog": "0B"}),
    (CLIENT, "random-reads", "iops", "the slow path", {"firmware.long_read_delay": "0us"}),
    (CLIENT, "random-reads", "iops", "interrupt coalescing", {"host.interrupt_interval": "0ns"}),
    (CLIENT, "slc-cache", "after_cache_mb_s", "the busy flush", {"writebooster.busy_flush": "0"}),
]
# Of the PM9A3's reader, at 10,000 and 70,000 writes a second and at saturation. None was fitted.
FURTHER_LATENCIES = {
    ("read", "p50_us"): (64, 114, 900),
    ("read", "p999_us"): (394, 603, 3027),
    ("write", "mean_us"): (11.4, 45, 3359),
}
PM9A3_WRITES = {"uniform writes of 4 KiB, IOPS": 71_428, "sequential writes of 512 KiB, IOPS": 2878}
CAUSES = {
    (
        CLIENT,
        "power-states, write, mb_s",
    ): "the measured rate for 4 MiB in state 2 is 30% above that for 16 to 512 KiB, at the same power. It is one "
    "request in 10 ms, and probably a mean of fio's 10 ms samples, which leaves out those with no completion"
}


@dataclass(frozen=True)
class Point:
    preset: str
    kind: str
    conditions: Any
    figure: str
    measured: float
    simulated: float
    held_out: bool

    @property
    def error(self) -> float:
        return 100 * (self.simulated / self.measured - 1)

    @property
    def topic(self) -> str:
        operation = getattr(self.conditions, "operation", "")
        return ", ".join(part for part in (self.kind, operation, self.figure) if part)


def bench_of(preset: str) -> Bench:
    return Bench(configure(preset).settings)


def rows_of(preset: str, name: str) -> tuple[Kind[Any], list[Row[Any]]]:
    table = read_measurements([bundled("validation") / "devices" / f"{TABLES[preset]}.csv"])
    return next((kind, rows) for kind, rows in table.items() if kind.name == name)


def points(preset: str, kind: str, rows: Sequence[Row[Any]], figures: Iterable[Any]) -> list[Point]:
    return [
        Point(preset, kind, row.conditions, name, value, simulated[name], bool(row.held_out))
        for row, simulated in zip(rows, figures, strict=True)
        for name, value in row.measured.items()
    ]


def simulated(preset: str, name: str, bench: Bench | None = None) -> list[Point]:
    kind, rows = rows_of(preset, name)
    on = bench or bench_of(preset)
    return points(preset, name, rows, (kind.simulate(row.conditions, on) for row in rows))


def random_reads() -> list[Point]:
    """One after another in one run, which ages the drive only once."""
    kind, rows = rows_of(CLIENT, "random-reads")
    flows = [row.conditions.flow() | {"requests": 20_000, "after": [n - 1][:n]} for n, row in enumerate(rows)]
    result = bench_of(CLIENT).run({"precondition": "steady", "flow": flows})
    return points(CLIENT, kind.name, rows, (flow["host"] for flow in result.to_dict()["flows"]))


def whole_fill() -> tuple[list[Point], Floats, Floats]:
    kind, rows = rows_of(CLIENT, "slc-cache")
    result = bench_of(CLIENT).run(replace(rows[0].conditions, fill=1).workload())
    seconds = np.minimum(result.series["time_s"].to_numpy(), result["simulated_s"])
    written, capacity = result.series["bytes_written"].cum_sum().to_numpy(), result["capacity_bytes"]
    parts = (written <= row.conditions.fill * capacity for row in rows)
    figures = (phases(seconds[part], written[part], capacity) for part in parts)
    return points(CLIENT, kind.name, rows, figures), seconds, written


def pm9a3_by_rate() -> tuple[list[Point], list[dict[str, Any]], list[dict[str, Any]]]:
    """Also the figures of the measured rates, and of all rates with those between."""
    kind, rows = rows_of(PM9A3, "reads-under-writes")
    between = [replace(rows[0].conditions, offered_iops=0.99 * rate) for rate in (20e3, 35e3, 50e3)]

    def figures(mix: Any) -> dict[str, Any]:
        result = bench_of(PM9A3).run(mix.workload(seconds=5))
        latency: dict[str, Any] = result.to_dict()["flows"][-1]["latency"]
        reads = {f"read_{name}": latency["read"][name] for name in ("mean_us", "p99_us")}
        return latency | reads | {"write_iops": result["host.writes"] / result["simulated_s"]}

    found = [figures(mix) for mix in (*(row.conditions for row in rows), *between)]
    measured = found[: len(rows)]
    return (
        points(PM9A3, kind.name, rows, measured),
        measured,
        sorted(found, key=lambda each: each["write_iops"]),
    )


def on_zones(study: Study) -> None:
    zoned = Bench(configure(ZONED, ["zns"]).settings)
    means = [p for p in simulated(ZONED, "reads-under-writes", zoned) if p.figure == "read_mean_us"]
    judge(study, [replace(p, kind=f"{p.kind} with zns", held_out=True) for p in means])


def other_runs(study: Study) -> None:
    """Of the saturated PM9A3, whose measurement is the table's last."""
    row = rows_of(PM9A3, "reads-under-writes")[1][-1]
    runs = [(6, 0.5, 2), (6, 20, 3), (1, 2, 4), (2, 2, 5)]

    def errors(number: int) -> list[Any]:
        writers, seconds, seed = runs[number]
        mix = replace(row.conditions, writers=writers, queue_depth=384 // writers)
        result = kilnsim.run(PM9A3, mix.workload(seconds), seed=seed)
        figures = {f"read_{name}": result[f"latency.read.{name}"] for name in ("mean_us", "p99_us")}
        figures["write_iops"] = result["host.writes"] / result["simulated_s"]
        return [*runs[number], *(f"{figures[name] / value - 1:+.1%}" for name, value in row.measured.items())]

    study.table(
        f"The errors of `{PM9A3}` at saturation in other runs, whose writers have a depth of 384 in all:",
        ["writers", "seconds", "seed", *row.measured],
        list(on_all_cores(errors, range(len(runs))).values()),
    )


def run(study: Study) -> None:
    if study.exact_only:
        return
    every, at_measured_rates, curve = pm9a3_by_rate()
    filling, seconds, written = whole_fill()
    every += simulated(ZONED, "reads-under-writes") + random_reads() + filling
    with warnings.catch_warnings(action="ignore", category=KilnsimWarning):  # a full drive has no SLC cache
        every += simulated(CLIENT, "power") + simulated(CLIENT, "power-states")
    judge(study, every)
    on_zones(study)
    beyond_the_fit(study, at_measured_rates)
    other_runs(study)
    mechanisms(study)
    for preset in TABLES:
        study.table(
            f"Each point of `{preset}`:",
            ["kind", "conditions", "metric", "measured", "simulated", "error", ""],
            [
                [p.kind, str(p.conditions), p.figure, p.measured, p.simulated, f"{p.error:+.1f}%", use_of(p)]
                for p in every
                if p.preset == preset
            ],
        )
    plot_latencies(study, every, curve)
    plot_client(study, every, seconds, written)


def use_of(point: Point) -> str:
    return "held out" if point.held_out else "fitted"


def judge(study: Study, every: list[Point]) -> None:
    for preset, topic, use in dict.fromkeys((p.preset, p.topic, use_of(p)) for p in every):
        group = [p for p in every if (p.preset, p.topic, use_of(p)) == (preset, topic, use)]
        worst = max(abs(p.error) for p in group)
        bar = TOLERANCES.get((preset, group[0].figure), USUAL_TOLERANCE[preset])
        claim = f"{preset}, {use}: {topic}, worst error of {len(group)}, %"
        cause = CAUSES.get((preset, topic))
        study.judge(
            claim, "calibrated", 0, round(worst, 1), holds=worst <= bar, bar=f"at most {bar}", cause=cause
        )


def beyond_the_fit(study: Study, at_measured_rates: list[dict[str, Any]]) -> None:
    workloads = (
        {"precondition": "steady", "flow": [{"queue_depth": 512, "requests": 200_000}]},
        {"flow": [{"pattern": "sequential", "size": "512KiB", "bytes": "4GiB"}]},
    )
    for (claim, measured), workload in zip(PM9A3_WRITES.items(), workloads, strict=True):
        iops = round(bench_of(PM9A3).run(workload)["host.iops"])
        study.within(f"{PM9A3}, held out: {claim}", "calibrated", measured, iops, 0.1)
    runs = [*at_measured_rates[:2], at_measured_rates[-1]]
    study.table(
        f"Other latencies of `{PM9A3}`, which have no tolerance. Each cell has measured, and then simulated:",
        ["", "10,000 writes a second", "70,000", "saturated"],
        [
            [
                f"{op} {name}",
                *(f"{us:,g}; {each[op][name]:,.0f}" for us, each in zip(measured, runs, strict=True)),
            ]
            for (op, name), measured in FURTHER_LATENCIES.items()
        ],
    )


def mechanisms(study: Study) -> None:
    def errors(number: int) -> list[str]:
        preset, name, figure, mechanism, settings = WITHOUT[number]
        bench = rows_of(preset, name)[0].stand_in(bench_of(preset)).changed(settings)
        found = [p.error for p in simulated(preset, name, bench) if p.figure == figure]
        return [preset, figure, mechanism, f"{fmean(map(abs, found)):.0f}%", f"{max(found, key=abs):+,.0f}%"]

    study.table(
        "The errors without each mechanism, on a device with fewer blocks, and with nothing fitted again:",
        ["preset", "metric", "without", "mean absolute error", "worst"],
        list(on_all_cores(errors, range(len(WITHOUT))).values()),
    )


def draw(axes: "Axes", group: Sequence[Point], x: Sequence[float], colour: int, label: str = "") -> None:
    """With a label, the simulated line too."""
    for point, at in zip(group, x, strict=True):
        face = "white" if point.held_out else f"C{colour}"
        axes.plot(at, point.measured, f"C{colour}o", markerfacecolor=face, zorder=3)
    if label:
        line = sorted(zip(x, (point.simulated for point in group), strict=True))
        axes.plot(*zip(*line, strict=True), f"C{colour}", label=label)


KEY = "Lines are simulated. Dots are measured: filled if fitted, hollow if held out."


def plot_latencies(study: Study, every: list[Point], curve: list[dict[str, Any]]) -> None:
    with study.plot("latency", (10, 4)) as figure:
        by_rate, by_depth = figure.subplots(1, 2)
        rates = [p.measured / 1000 for p in every if (p.preset, p.figure) == (PM9A3, "write_iops")]
        for colour, name in enumerate(("mean", "p99")):
            draw(
                by_rate,
                [p for p in every if (p.preset, p.figure) == (PM9A3, f"read_{name}_us")],
                rates,
                colour,
            )
            line = [(each["write_iops"] / 1000, each[f"read_{name}_us"]) for each in curve]
            by_rate.plot(*zip(*line, strict=True), f"C{colour}", label=name)
        means = [p for p in every if (p.preset, p.figure) == (ZONED, "read_mean_us")]
        for colour, rate in enumerate((1000, 3000)):
            group = [p for p in means if p.conditions.offered_iops == rate]
            draw(by_depth, group, [p.conditions.read_depth for p in group], colour, f"{rate:,} MiB/s offered")
        by_rate.set(title=PM9A3, xlabel="thousand random writes a second", ylabel="read latency (µs)")
        by_depth.set(title=ZONED, xlabel="depth of the reads", ylabel="mean read latency (µs)", xscale="log")
        for axes in (by_rate, by_depth):
            axes.set_yscale("log")
            axes.legend()
        figure.suptitle(KEY)


def plot_client(study: Study, every: list[Point], seconds: Floats, written: Floats) -> None:
    def kib(group: Sequence[Point]) -> list[float]:
        return [p.conditions.request_bytes / 1024 for p in group]

    def transfers(operation: str, figure: str, state: int = 0) -> list[Point]:
        return [
            p
            for p in every
            if (getattr(p.conditions, "operation", ""), p.figure) == (operation, figure)
            and getattr(p.conditions, "power_state", 0) == state
        ]

    with study.plot("980-pro", (10, 8)) as figure:
        reads, fill, power, states = figure.subplots(2, 2).flat
        for colour, size in enumerate((4, 8, 16, 64)):
            group = [p for p in every if p.kind == "random-reads" and kib([p]) == [size]]
            draw(reads, group, [p.conditions.queue_depth for p in group], colour, f"{size} KiB")
        reads.set(title="random reads", xlabel="queue depth", ylabel="IOPS", xscale="log", yscale="log")

        marks = np.linspace(0, written[-1], 201)
        mb_s = np.diff(marks) / np.diff(np.interp(marks, np.r_[0, written], np.r_[0, seconds])) / 1e6
        fill.plot(marks[1:-1] / 1e9, mb_s[:-1], label="simulated")
        cache = {p.figure: p for p in every if p.kind == "slc-cache"}
        ends = cache["cache_share"].measured * written[-1] / 1e9
        draw(fill, [cache["cache_mb_s"], cache["after_cache_mb_s"]], [ends / 2, 1.5 * ends], 0)
        fill.axvline(ends, color="k", linestyle=":", label="measured end of the cache")
        fill.set(title="filling an erased drive", xlabel="GB written", ylabel="MB/s", ylim=(0, None))

        for colour, (operation, label) in enumerate((("randread", "random reads"), ("write", "writes"))):
            draw(power, group := transfers(operation, "power_w"), kib(group), colour, label)
        power.set(
            title="power at depth 1", xlabel="request size (KiB)", ylabel="W", xscale="log", ylim=(0, None)
        )
        for state in range(3):
            draw(states, group := transfers("write", "mb_s", state), kib(group), state, f"state {state}")
        states.set(title="writes by power state", xlabel="request size (KiB)", ylabel="MB/s", xscale="log")
        for axes in (reads, fill, power, states):
            axes.legend()
        figure.suptitle(f"{CLIENT}. {KEY}")
