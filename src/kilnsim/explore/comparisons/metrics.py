"""Which metrics a comparison normalises, and the fields that each stands for."""

from collections.abc import Sequence

from kilnsim.errors import InputError, suggestion
from kilnsim.explore.columns import matches
from kilnsim.explore.comparisons.variants import Variants, figures_in, is_measured
from kilnsim.results.fields import Fields
from kilnsim.results.percentiles import percent_in

_DEFAULTS = (
    *(f"latency.{op}.{figure}_us" for op in ("read", "write") for figure in ("mean", "p99")),
    "host.iops",
    "write_amplification",
    "energy.total_j",
    "fairness",
)


def default_metrics(cases: Sequence[Variants]) -> list[str]:
    """Those of the usual ones that some run has. IOPS are the device's only where it is kept busy."""
    wanted = [*["host.bytes_written"] * any(case.is_of_lifetime_runs for case in cases), *_DEFAULTS]
    if all(case.is_paced("host.iops") or case.is_lightly_loaded for case in cases):
        wanted.remove("host.iops")
    return [
        metric
        for metric in wanted
        if any(metric in own and own[metric]["mean"] for case in cases for own in case.statistics.values())
    ]


def fields_of(metric: str, case: Variants) -> dict[str, str]:
    """Those that its runs have, each with what stands in the place of a pattern's stars."""
    runs = [run for own in case.runs(metric).values() for run in own]
    if any(is_measured(run, metric) for run in runs):
        return {metric: ""}
    before, after = metric.partition("*")[0], metric.rpartition("*")[2]
    return {
        name: name.removeprefix(before).removesuffix(after)
        for name in figures_in(runs)
        if matches(name, metric)
    }


def refuse_unknown(metrics: Sequence[str]) -> None:
    """Before any run. Only the runs can show what a pattern matches."""
    if not (names := [metric for metric in metrics if "*" not in metric]):
        return
    fields = Fields()
    for metric in names:
        is_percentile = percent_in(metric) is not None
        if not fields.find(f"{metric.rpartition('.p')[0]}.mean_us" if is_percentile else metric):
            known = (each.pattern.replace("OP", op) for each in fields.all() for op in fields.values["OP"])
            hint = suggestion(metric, set(known), "`kilnsim describe WORDS` finds a field by its meaning")
            raise InputError(f"a result has no field {metric}; {hint}")


def check_metric(metric: str, cases: Sequence[Variants]) -> None:
    if any(fields_of(metric, case) for case in cases):
        return
    runs = [own[0] for case in cases if not case.swept for own in case.runs("*").values() if own]
    if any(metric in run for run in runs):
        raise InputError(f"no run has a number for the metric {metric}: choose another")
    hint = suggestion(metric, figures_in(runs), "`kilnsim run ... --json` shows the fields")
    raise InputError(f"no run has the metric {metric}; {hint}")
