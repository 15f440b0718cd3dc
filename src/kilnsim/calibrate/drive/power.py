"""Power and rate by request size, which tell what a byte costs, and then what each power state allows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import median
from typing import TypeVar

from kilnsim import _core
from kilnsim.calibrate.bench import Bench
from kilnsim.calibrate.drive.dials import Dial, dials_of
from kilnsim.calibrate.drive.kind import Kind, Row, Trial
from kilnsim.calibrate.drive.logs import PowerLog
from kilnsim.calibrate.drive.smaller import with_fewer_blocks
from kilnsim.calibrate.drive.steps import ERASE, FILL, Outputs, Step, run_fio
from kilnsim.calibrate.fio_json import PATTERNS
from kilnsim.calibrate.fio_results import Job
from kilnsim.errors import InputError
from kilnsim.traces.source import Source

_OPERATIONS = ("read", "write", "randread", "idle")
_SECONDS, _SIMULATED = 20, "200ms"
_MOST_WARMUP = 5000
_SLOWED = 0.9  # a row below this share of the rate without a cap is taken to be capped
_AMPLE = "100W"
_FIRST_GUESSES = {"energy.link_byte": "300pJ", "energy.program": "10uJ"}


@dataclass(frozen=True)
class Transfers:
    """On a drive that was filled in order."""

    operation: str
    request_bytes: int = 0
    queue_depth: int = 1

    def __post_init__(self) -> None:
        object.__setattr__(self, "operation", self.operation.lower())
        if self.operation not in _OPERATIONS:
            raise InputError(f"operation is {self.operation!r}: write one of {', '.join(_OPERATIONS)}")
        if self.operation != "idle":
            Job("random", 0, self.request_bytes, self.queue_depth, 1)  # which checks them

    def __str__(self) -> str:
        if self.operation == "idle":
            return "idle"
        return f"{self.operation}, {self.request_bytes / 1024:g} KiB, depth {self.queue_depth}"

    def workload(self, cache_bytes: int) -> dict[str, object]:
        if self.operation == "idle":
            return {"flow": [{"read_fraction": 1, "think_time": f"{_SECONDS}s", "requests": 2}]}
        writes = self.operation == "write"
        flow = {"pattern": PATTERNS[self.operation], "read_fraction": int(not writes), "duration": _SIMULATED}
        flow |= {"size": f"{self.request_bytes}B", "queue_depth": self.queue_depth}
        warmup = min(2 * cache_bytes // self.request_bytes, _MOST_WARMUP) if writes else 0
        return {"warmup_requests": warmup, "flow": [flow]}


@dataclass(frozen=True)
class CappedTransfers(Transfers):
    power_state: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.operation == "idle" or not 0 < self.power_state < 32:
            raise InputError(
                "give transfers in a power_state from 1 to 31. State 0 and idle are of the kind power"
            )

    def __str__(self) -> str:
        return f"state {self.power_state}, {super().__str__()}"


Run = TypeVar("Run", bound=Transfers)


def _figures(transfers: Transfers, bench: Bench) -> dict[str, float]:
    result = bench.run(transfers.workload(_core.bytes_of(bench.resolved()["cache.size"])))
    watts = result["energy.total_j"] / (result["simulated_s"] + result["drain_s"])
    return {"power_w": watts, "mb_s": result["host.mb_per_s"]}


class Power(Kind[Transfers]):
    name = "power"
    conditions = Transfers
    figures = ("power_w", "mb_s")

    def trials(self) -> list[Trial[Transfers]]:
        runs = [
            Transfers(each, kib << 10) for each in ("randread", "write") for kib in (4, 16, 64, 256, 1024)
        ]
        idle = Step(f"sleep 300; date +%s > idle.txt; sleep {_SECONDS}")
        steps = [ERASE, FILL, idle, *map(_step, runs)]
        return [
            Trial(self.name, steps, lambda outputs: [*_read_idle(outputs), *_read_transfers(runs, outputs)])
        ]

    def simulate(self, conditions: Transfers, bench: Bench) -> Mapping[str, float]:
        return _figures(conditions, bench)

    def observations(self, rows: Sequence[Row[Transfers]], bench: Bench) -> dict[str, str]:
        """The least power under load is about the controller's. The energies need a value to start from."""
        watts = {row.conditions: row.measured["power_w"] for row in rows if "power_w" in row.measured}
        idle = [value for run, value in watts.items() if run.operation == "idle"]
        observed = {"power.idle": f"{median(idle):.4g}W"} if idle else {}
        if busy := [value for run, value in watts.items() if run.operation != "idle"]:
            observed["power.active"] = f"{min(busy):.4g}W"
            observed |= {key: value for key, value in _FIRST_GUESSES.items() if not dials_of([key], bench)}
            if len(_caps(bench)) > 1:  # the lower states' go with the energies that are being replaced
                observed["power.caps"] = ""
        return observed

    def dials(self, rows: Sequence[Row[Transfers]], bench: Bench) -> list[Dial]:
        def has(figure: str, *operations: str) -> bool:
            return any(figure in row.measured and row.conditions.operation in operations for row in rows)

        keys = ["power.active", "energy.link_byte"] if has("power_w", "read", "randread", "write") else []
        keys += ["energy.program"] if has("power_w", "write") else []
        if has("mb_s", "write"):
            keys += [
                "firmware.write_command",
                "firmware.write_page",
                "firmware.merge_time",
                "cache.bandwidth",
                "nand.program_latency",
            ]
        return dials_of(keys, bench)

    def assumed(self, rows: Sequence[Row[Transfers]], bench: Bench) -> list[Dial]:
        return dials_of(["energy.read", "energy.erase", "energy.channel_byte", "energy.cache_byte"], bench)

    def stand_in(self, bench: Bench) -> Bench:
        return with_fewer_blocks(bench)


class PowerStates(Kind[CappedTransfers]):
    name = "power-states"
    conditions = CappedTransfers
    figures = ("power_w", "mb_s")

    def trials(self) -> list[Trial[CappedTransfers]]:
        """A drive that lacks a state refuses it, and its jobs are passed over."""
        runs = [CappedTransfers("write", kib << 10, 1, state) for state in (1, 2) for kib in (16, 128, 1024)]
        select = 'nvme set-feature "$DRIVE" --feature-id=2 --value={}'.format
        steps = [ERASE, FILL]
        for run, step in zip(runs, map(_step, runs), strict=True):
            line = f"if {select(run.power_state)}; then {step.command} || failed=1; {select(0)}; fi"
            steps += [Step(line, step.job_files)]
        steps.append(Step('[ -z "${failed:-}" ]'))  # only now, so that the drive is left in state 0
        return [Trial(self.name, steps, partial(_read_states, runs))]

    def simulate(self, conditions: CappedTransfers, bench: Bench) -> Mapping[str, float]:
        if conditions.power_state >= len(_caps(bench)):
            raise InputError(f"power.caps has no state {conditions.power_state}: fit a row with its mb_s")
        return _figures(conditions, bench.changed({"power.state": str(conditions.power_state)}))

    def observations(self, rows: Sequence[Row[CappedTransfers]], bench: Bench) -> dict[str, str]:
        """A state's cap is the power that the device draws at the rate which was measured in it."""
        if "power.caps" not in bench.resolved():
            raise InputError("its flash takes no energy, so no cap can slow it: add rows of the kind power")
        uncapped = self.stand_in(bench).changed({"power.caps": ""})
        (active,) = _core.numbers_of("power.active", uncapped.resolved()["power.active"])
        caps = _caps(bench)[:1] or list(_core.numbers_of("power.caps", _AMPLE))
        for state in range(1, max(row.conditions.power_state for row in rows) + 1):
            found = []
            for row in (
                row for row in rows if row.conditions.power_state == state and "mb_s" in row.measured
            ):
                free = _figures(row.conditions, uncapped)
                if (share := row.measured["mb_s"] / free["mb_s"]) < _SLOWED:
                    found.append(active + share * (free["power_w"] - active))
            caps.append(min(caps[-1], median(found)) if found else caps[-1])
        return {"power.caps": ",".join(f"{cap:.5g}W" for cap in caps)}

    def dials(self, rows: Sequence[Row[CappedTransfers]], bench: Bench) -> list[Dial]:
        return []

    def stand_in(self, bench: Bench) -> Bench:
        return with_fewer_blocks(bench)


def _caps(bench: Bench) -> list[float]:
    return list(_core.numbers_of("power.caps", bench.resolved().get("power.caps", "")))


def _name_of(run: Transfers) -> str:
    return f"{run.operation}-{run.request_bytes}-{getattr(run, 'power_state', 0)}"


def _step(run: Transfers) -> Step:
    job = {"rw": run.operation, "bs": run.request_bytes, "iodepth": run.queue_depth}
    return run_fio(_name_of(run), {"measure": job | {"norandommap": 1, "time_based": 1, "runtime": _SECONDS}})


def _meter(outputs: Outputs) -> PowerLog | None:
    path = outputs.folder.parents[1] / "power.csv"
    return PowerLog(Source(path, skip_damaged=outputs.skip_damaged)) if path.exists() else None


def _read_idle(outputs: Outputs) -> list[Row[Transfers]]:
    if (meter := _meter(outputs)) is None:
        return []
    began = int((outputs.folder / "idle.txt").read_text())
    return [Row(Transfers("idle"), {"power_w": meter.mean(began, began + _SECONDS)}, held_out=False)]


def _read_transfers(runs: Sequence[Run], outputs: Outputs) -> list[Row[Run]]:
    meter, rows = _meter(outputs), []
    for number, run in enumerate(runs):
        (job,) = outputs.jobs(_name_of(run))
        moved = job["write" if run.operation == "write" else "read"]
        figures = {"mb_s": outputs.positive(moved["bw_bytes"]) / 1e6}
        if meter:
            ended = outputs.report(_name_of(run))["timestamp_ms"] / 1000
            figures["power_w"] = meter.mean(ended - moved["runtime"] / 1000, ended)
        rows.append(Row(run, figures, number % 3 == 1))
    return rows


def _read_states(runs: Sequence[CappedTransfers], outputs: Outputs) -> list[Row[CappedTransfers]]:
    """Without a meter the energies are another drive's, and a cap would be only a share of them."""
    taken = [run for run in runs if (outputs.folder / f"{_name_of(run)}.json").exists()]
    return _read_transfers(taken, outputs) if _meter(outputs) else []
