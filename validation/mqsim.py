"""`kilnsim mqsim` against MQSim on the same input files, and against sums by hand where MQSim is wrong."""

import math
import tempfile
import tomllib
import warnings
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from kilnsim import KilnsimWarning, Result, mqsim
from kilnsim.mqsim.samples import write_inputs
from kilnsim.validate.study import Study

Case = dict[str, Any]

PUBLISHED = tomllib.loads(Path(__file__).with_name("mqsim_cases.toml").read_text(encoding="utf-8"))
READ_DEPTHS = (1, 4, 16, 32, 128)


def run(study: Study) -> None:
    results, left_out = {}, []
    for name, case in (PUBLISHED["cases"] | PUBLISHED["features"]).items():
        if flows := with_traces(case["flows"], study.traces):
            results[name] = compare(study, name, case | {"flows": flows})
        else:
            left_out.append(name)
    steady_state(study, results["gc_greedy_1m"], results["gc_greedy_2m"])
    read_cache(study, results["read_cache"])
    faults(study)
    study.notes.append(
        "The inputs and MQSim's figures are in validation/mqsim_cases.toml. Response times are whole microseconds, "
        "as both programs write them. The bar is 1% at depth 1 without a cache, and 10% otherwise."
    )
    if left_out:
        study.notes.append(f"Left out, for want of MQSim's sample traces in --traces: {', '.join(left_out)}.")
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


def simulate(case: Case, overrides: dict[str, str] | None = None) -> tuple[Result, list[dict[str, str]]]:
    """The result, and each flow's part of the output file."""
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings():
        warnings.simplefilter("ignore", KilnsimWarning)
        files = write_inputs(Path(scratch), PUBLISHED["device"] | case.get("device", {}), case["flows"])
        (result,) = mqsim.run(*files, overrides=overrides)
        output = ElementTree.parse(Path(scratch, "workload_scenario_1.xml"))
    return result, [{each.tag: each.text or "" for each in flow} for flow in output.iter("Host.IO_Flow")]


def is_unloaded(flows: list[Case]) -> bool:
    flow, *others = flows
    cache = flow.get("Device_Level_Data_Caching_Mode", "WRITE_CACHE")
    is_uncached = cache == "TURNED_OFF" or (cache == "WRITE_CACHE" and "Read_Percentage" not in flow)
    return (
        is_uncached
        and not others
        and not flow.keys() & {"Average_No_of_Reqs_in_Queue", "Bandwidth", "File_Path"}
    )


def compare(study: Study, name: str, case: Case) -> Result:
    result, flows = simulate(case)
    bar = 0.01 if is_unloaded(case["flows"]) else 0.1
    for key, element, label in (
        ("response_us", "Device_Response_Time", "response, us"),
        ("iops", "IOPS", "IOPS"),
    ):
        for index, published in enumerate(case.get(key, [])):
            claim = f"{name}{f', flow {index}' * (len(flows) > 1)}: {label}"
            study.within(
                claim, "exact", published, float(flows[index][element]), bar, cause=case.get("cause")
            )
    if published := case.get("write_amplification"):
        study.within(f"{name}: write amplification", "exact", published, result["write_amplification"], 0.03)
    return result


def steady_state(study: Study, first: Result, both: Result) -> None:
    """The two runs start alike, so their difference is the second million writes."""
    one, two = (PUBLISHED["cases"][name]["write_amplification"] for name in ("gc_greedy_1m", "gc_greedy_2m"))
    measured = (both["nand.programs"] - first["nand.programs"]) / (both["host.writes"] - first["host.writes"])
    study.within("gc_greedy, second million: write amplification", "exact", 2 * two - one, measured, 0.03)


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
