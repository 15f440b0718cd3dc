"""The ITEX study's simulations: a synthetic workload under an idle policy, and the search for the best time-out."""

import statistics
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import kilnsim
from kilnsim.explore.studies.study import SEEDS, on_all_cores
from kilnsim.policies import Delays
from kilnsim.support.files import bundled

WORKLOADS = ("photoshop", "random", "seq", "vm", "web")
TIME_OUTS_MS = (1, 3, 10, 20, 50, 100, 200, 500, 2000)
OTHER_MEMORIES = (0.1, 0.5, 0.99, 0.999)
LOG_BLOCKS = 120  # of each die of itex-paper
MEAN, PEAK = "latency.write.mean_us", "latency.write.peak_per_sector_us"
NONE, FIXED, ITEX, BEST, RULE = "none", "fixed 1 s", "ITEX", "best fixed", "simple rule"
COMPARED = (NONE, FIXED, ITEX, BEST)

# The paper's Tables 4 and 5, in ms, in the order of COMPARED.
PUBLISHED = {
    MEAN: {
        "photoshop": (8.8, 3.6, 2.1, 2.0),
        "random": (7.7, 4.5, 0.3, 0.3),
        "seq": (13.3, 13.2, 10.3, 10.3),
        "vm": (8.3, 8.3, 5.3, 3.8),
        "web": (4.9, 1.0, 0.4, 0.4),
    },
    PEAK: {
        "photoshop": (18.7, 18.7, 2.3, 2.3),
        "random": (10.4, 9.5, 0.7, 0.7),
        "seq": (18.7, 18.7, 4.4, 4.4),
        "vm": (10.8, 10.8, 2.5, 1.7),
        "web": (18.7, 18.7, 4.5, 0.8),
    },
}
PUBLISHED_BEST_MS = {"photoshop": 15, "random": 9, "seq": 7, "vm": 3, "web": 17}  # its Table 3


class SimpleRule(kilnsim.IdlePolicy):
    """ITEX without its hidden Markov model: the symbol just seen moves the time-out, as in the paper's Figure 6."""

    STEP_NS = 1_000_000

    def __init__(self) -> None:
        self._steps, self._move, self._last_delay = 1, 0, 0

    def timeout_ns(self) -> float:
        return self._steps * self.STEP_NS

    def observe(self, delays: Delays) -> None:
        penalty, extra_phase = delays
        if not (penalty and extra_phase):
            self._move = (penalty > 0) - (extra_phase > 0)
        elif penalty + extra_phase >= self._last_delay:
            self._move = 1 if self._move < 0 else -1
        self._last_delay = penalty + extra_phase
        self._steps = max(1, self._steps + self._move)


POLICIES: dict[str, dict[str, Any]] = {
    NONE: {},
    FIXED: {"idle.policy": "periodic"},
    ITEX: {"idle.policy": "itex"},
    RULE: {"idle.policy": SimpleRule},
    "shortest first": {"idle.policy": "itex", "idle.order": "shortest-first"},
    "step 10 ms": {"idle.policy": "itex", "itex.step": "10ms"},
    **{f"memory {kept}": {"idle.policy": "itex", "itex.memory": kept} for kept in OTHER_MEMORIES},
    **{f"{ms} ms": {"idle.policy": "timeout", "idle.timeout": f"{ms}ms"} for ms in TIME_OUTS_MS},
}


@dataclass(frozen=True)
class Case:
    """A synthetic workload as its file has it, unless a field says otherwise."""

    workload: str
    seed: int = SEEDS[0]
    span: float | None = None
    """A share of the device."""
    log_blocks: int = LOG_BLOCKS
    """The span shrinks with them, which keeps the share of writes that find no log block."""
    arrivals: str = "even"
    one_sector_writes: bool = True
    opening_pause: bool = True
    pause_ms: int | None = None
    """The mean pause. The bursts shrink with it, which keeps the load."""

    def file(self) -> dict[str, Any]:
        return tomllib.loads((bundled("workloads") / f"itex-{self.workload}.toml").read_text("utf-8"))

    def filled(self) -> float:
        share: float | None = self.span or self.file().get("fill")
        return share * self.log_blocks / LOG_BLOCKS if share else 1

    def flows(self) -> list[dict[str, Any]]:
        flow = self.file()["flow"][0] | {"arrivals": self.arrivals, "span": f"{100 * self.filled():.6f}%"}
        if not self.one_sector_writes and flow["size"][0] == "512B":
            flow["size_weights"][0] = 0
        if self.pause_ms:
            flow["burst_requests"] *= self.pause_ms / int(flow["burst_gap"].removesuffix("ms"))
            flow["burst_gap"] = f"{self.pause_ms}ms"
        if not self.opening_pause:
            return [flow]
        # The device counts idle time from a request's end, so one read opens the pause.
        return [flow | {"delay": flow["burst_gap"]}, {"requests": 1, "read_fraction": 1, "span": "4KiB"}]


class Runs:
    """Each is simulated once. All policies start from one device, which was aged without idle work."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._aged = cache(self._age)
        self._simulated = cache(self._simulate)

    def result(self, case: Case, policy: str) -> kilnsim.Result:
        return self._simulated(case, f"{self.best_ms(case)} ms" if policy == BEST else policy)

    def figure(self, case: Case, policy: str, key: str = MEAN) -> float:
        return float(self.result(case, policy)[key])

    def mean_ms(self, workload: str, policy: str, key: str = MEAN) -> float:
        return statistics.fmean(self.figure(Case(workload, seed), policy, key) for seed in SEEDS) / 1000

    def prepare(self, cases: list[Case], *policies: str) -> None:
        """Simulates them on all cores."""
        for case in cases:
            self._aged(case.filled(), case.log_blocks, case.seed)
        for policy in policies:
            on_all_cores(self.result, cases, [policy])

    def best_ms(self, case: Case) -> int:
        """The first seed tries every time-out. Other cases go downhill from its best, until neither neighbour is
        better."""

        def latency(index: int) -> float:
            return self.figure(case, f"{TIME_OUTS_MS[index]} ms")

        every = range(len(TIME_OUTS_MS))
        if case == Case(case.workload):
            return TIME_OUTS_MS[min(every, key=latency)]
        at = TIME_OUTS_MS.index(self.best_ms(Case(case.workload)))
        while (best := min((i for i in (at, at - 1, at + 1) if i in every), key=latency)) != at:
            at = best
        return TIME_OUTS_MS[at]

    def _age(self, fill: float, log_blocks: int, seed: int) -> Path:
        path = self._scratch / f"{fill}-{log_blocks}-{seed}"
        kilnsim.age("itex-paper", path, [], {"bast.log_blocks": log_blocks}, fill=fill, seed=seed)
        return path

    def _simulate(self, case: Case, policy: str) -> kilnsim.Result:
        keys = POLICIES[policy] | {"bast.log_blocks": case.log_blocks}
        aged = self._aged(case.filled(), case.log_blocks, case.seed)
        return kilnsim.run("itex-paper", {"flow": case.flows()}, [], keys, seed=case.seed, load_state=aged)


def all_five(**changes: Any) -> list[Case]:
    return [Case(workload, **changes) for workload in WORKLOADS]
