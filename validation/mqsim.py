"""`kilnsim mqsim` against MQSim on the same input files, and against sums by hand where MQSim is wrong."""

import math
import statistics
import tempfile
import tomllib
import warnings
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from kilnsim import KilnsimWarning, Result, mqsim
from kilnsim.explore.studies.study import Study
from kilnsim.mqsim.samples import write_inputs
from kilnsim.results.fairness import fairness

Case = dict[str, Any]

PUBLISHED = tomllib.loads(Path(__file__).with_name("mqsim_cases.toml").read_text(encoding="utf-8"))
FAST18 = tomllib.loads(Path(__file__).with_name("mqsim_fast18.toml").read_text(encoding="utf-8"))
READ_DEPTHS = (1, 4, 16, 32, 128)


def run(study: Study) -> None:
    results, left_out = {}, []
    for name, case in (PUBLISHED["cases"] | PUBLISHED["features"]).items():
        if "response_us_by_seed" in case:
            compare_seeds(study, name, case)
        elif flows := with_traces(case["flows"], study.traces):
            results[name] = compare(study, name, case | {"flows": flows})
        else:
            left_out.append(name)
    steady_state(study, results["gc_greedy_1m"], results["gc_greedy_2m"])
    read_cache(study, results["read_cache"])
    faults(study)
    study.notes.append(
        "The inputs and MQSim's results are in validation/mqsim_cases.toml. Response times are whole microseconds, "
        "as both programs write them."
    )
    if left_out:
        study.notes.append(f"Left out, for lack of MQSim's sample traces in --traces: {', '.join(left_out)}.")
    fast18(study)
    if not study.exact_only:
        plot_agreement(study)
        plot_depths(study, results)


def with_traces(flows: list[Case], folder: Path | None) -> list[Case]:
    """Nothing, if a trace is not there."""
    located = []
    for flow in flows:
        if "File_Path" in flow:
            paths = sorted(folder.glob(f"ascii-ns/{flow['File_Path']}*")) if folder else []
            if not paths:
                return []
            flow = flow | {"File_Path": paths[0]}
        located.append(flow)
    return located


def simulate(case: Case, overrides: dict[str, Any] | None = None) -> tuple[Result, list[dict[str, str]]]:
    """The result, and each flow's part of the output file."""
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings():
        warnings.simplefilter("ignore", KilnsimWarning)
        files = write_inputs(Path(scratch), PUBLISHED["device"] | case.get("device", {}), case["flows"])
        (result,) = mqsim.run(*files, overrides=overrides)
        output = ElementTree.parse(Path(scratch, "workload_scenario_1.xml"))
    return result, [{each.tag: each.text or "" for each in flow} for flow in output.iter("Host.IO_Flow")]


def compare(study: Study, name: str, case: Case) -> Result:
    result, flows = simulate(case)
    bar = case.get("within", 0.01)
    for key, element, label in (
        ("response_us", "Device_Response_Time", "response, us"),
        ("iops", "IOPS", "IOPS"),
    ):
        for index, published in enumerate(case.get(key, [])):
            claim = f"{name}{f', flow {index}' * (len(flows) > 1)}: {label}"
            study.within(
                claim, "exact", published, float(flows[index][element]), bar, cause=case.get("cause")
            )
    for flow, mended in zip(flows, case.get("mended_response_us", []), strict=False):
        study.within(
            f"{name}: us, with MQSim fixed", "exact", mended, float(flow["Device_Response_Time"]), bar
        )
    if published := case.get("write_amplification"):
        study.within(f"{name}: write amplification", "exact", published, result["write_amplification"], bar)
    return result


def responses(case: Case, overrides: dict[str, Any] | None = None) -> list[float]:
    return [float(flow["Device_Response_Time"]) for flow in simulate(case, overrides)[1]]


def compare_seeds(study: Study, name: str, case: Case) -> None:
    (flow,), by_seed = case["flows"], case["response_us_by_seed"]
    measured = statistics.fmean(
        responses(case | {"flows": [flow | {"Seed": 4242 + 100 * step}]})[0] for step in range(len(by_seed))
    )
    claim, bar = f"{name}, mean of {len(by_seed)} seeds", case["within"]
    study.within(
        f"{claim}: response, us", "exact", statistics.fmean(by_seed), measured, bar, cause=case.get("cause")
    )
    if mended := case.get("mended_response_us_by_seed"):
        study.within(f"{claim}: us, with MQSim fixed", "exact", statistics.fmean(mended), measured, bar)


def fast18(study: Study) -> None:
    """Each experiment twice: with a chip's dies taking turns in both programs, and working at once in both."""
    study.notes.append(
        "MQSim's fast18 experiments are in validation/mqsim_fast18.toml, with what was changed in them. A flow's "
        "slowdown is its response time beside the other over that alone, and fairness is the smaller slowdown over "
        "the larger. Each claim is that of the experiment's worst scenario. For dies that take turns, Kilnsim has "
        "`nand.die_interleaving = false`. For dies that work at once, MQSim is given each die as a chip."
    )
    figures = ("flow 1's slowdown", "flow 2's slowdown", "fairness")
    for name, experiment in FAST18["experiments"].items():
        rows: list[list[Any]] = [[str(depth)] for depth in experiment["depths"]]
        for dies, label in (("in_turn", "dies in turn"), ("at_once", "dies at once")):
            theirs = interference(**experiment[dies])
            ours = interference(**run_experiment(experiment, {"nand.die_interleaving": dies == "at_once"}))
            for index, figure in enumerate(figures):
                pairs = [(each[index], other[index]) for each, other in zip(theirs, ours, strict=True)]
                worst = max(pairs, key=lambda pair: abs(pair[1] / pair[0] - 1))
                study.within(f"fast18 {name}, {label}: {figure}", "exact", *worst, FAST18["within"])
                for row, pair in zip(rows, pairs, strict=True):
                    row.append(" / ".join(f"{value:.3g}" for value in pair))
        header = [*(f"in turn: {each}" for each in figures), *(f"at once: {each}" for each in figures)]
        study.table(f"fast18 {name}, as MQSim / Kilnsim:", ["flow 2's depth", *header], rows)


def run_experiment(experiment: Case, overrides: dict[str, Any]) -> dict[str, Any]:
    def run_flows(*flows: Case) -> list[float]:
        return responses({"device": FAST18["device"] | experiment["device"], "flows": flows}, overrides)

    first = FAST18["flow"] | experiment["flow"]
    changes = experiment.get("flow_2", [{}] * len(experiment["depths"]))
    seconds = [
        first | each | {"Average_No_of_Reqs_in_Queue": depth}
        for each, depth in zip(changes, experiment["depths"], strict=True)
    ]
    return {
        "first_alone": run_flows(first)[0],
        "second_alone": [run_flows(second)[0] for second in seconds],
        "together": [run_flows(first, second | {"Seed": experiment["second_seed"]}) for second in seconds],
    }


def interference(
    first_alone: float, second_alone: list[float], together: list[list[float]]
) -> list[tuple[float, float, float]]:
    """Both slowdowns and the fairness of each scenario."""
    slowdowns = [
        (first / first_alone, second / alone)
        for alone, (first, second) in zip(second_alone, together, strict=True)
    ]
    return [(*pair, fairness(pair)) for pair in slowdowns]


def steady_state(study: Study, first: Result, both: Result) -> None:
    """The two runs start alike, so their difference is the second million writes."""
    one, two = (PUBLISHED["cases"][name]["write_amplification"] for name in ("gc_greedy_1m", "gc_greedy_2m"))
    measured = (both["nand.programs"] - first["nand.programs"]) / (both["host.writes"] - first["host.writes"])
    study.within("gc_greedy, second million: write amplification", "exact", 2 * two - one, measured, 0.01)


def read_cache(study: Study, result: Result) -> None:
    """Under uniform reads a full cache hits in the share of the working set that it holds."""
    slots, pages, reads = 8192, 0.01 * result["capacity_bytes"] / 8192, result["host.reads"]
    to_fill = -pages * math.log(1 - slots / pages)
    by_hand = (to_fill - slots + (reads - to_fill) * slots / pages) / reads
    study.within("read_cache: hit ratio, by hand", "exact", by_hand, result["cache.read_hits"] / reads, 0.01)


def faults(study: Study) -> None:
    for name, case in PUBLISHED["faults"].items():
        claim = f"{name}: {case['unit']} from {case['because']} (MQSim: {case['mqsim']:,})"
        study.within(claim, "exact", case["right"], simulate(case)[0][case["figure"]], case["within"])


def plot_agreement(study: Study) -> None:
    claims = [claim for claim in study.claims if claim.claim.endswith(": response, us") and claim.published]
    with study.plot("response", (6.4, 4.8)) as figure:
        axes = figure.subplots()
        axes.axline((100, 100), (1000, 1000), color="0.7", zorder=0)
        for status, marker in (("holds", "o"), ("differs", "x")):
            chosen = [claim for claim in claims if claim.status == status]
            axes.plot([c.published or 0 for c in chosen], [c.measured for c in chosen], marker, label=status)
        for claim in claims:
            if claim.status == "differs":
                place = (claim.published or 0, claim.measured)
                axes.annotate(claim.claim.partition(":")[0], place, (6, -8), textcoords="offset points")
        axes.set(xscale="log", yscale="log", xlabel="MQSim's mean response (µs)", ylabel="Kilnsim's (µs)")
        axes.legend()


def plot_depths(study: Study, results: dict[str, Result]) -> None:
    names = [f"read_8k_qd{depth}" for depth in READ_DEPTHS]
    cases = [PUBLISHED["cases"][name] for name in names]
    commands_first = [simulate(case, {"nand.arbitration": "command-first"})[0] for case in cases]
    with study.plot("depth") as figure:
        axes = figure.subplots()
        axes.plot(READ_DEPTHS, [case["iops"][0] / 1000 for case in cases], "+", markersize=14, label="MQSim")
        for label, runs in (
            ("data-first", [results[name] for name in names]),
            ("command-first", commands_first),
        ):
            axes.plot(
                READ_DEPTHS, [each["host.iops"] / 1000 for each in runs], "o-", label=f"Kilnsim, {label}"
            )
        axes.set(xscale="log", xlabel="queue depth", ylabel="random reads of 8 KiB (thousands a second)")
        axes.set_xticks(READ_DEPTHS, map(str, READ_DEPTHS))
        axes.legend()
