"""Results, comparisons and sweeps whose figures a test chooses, laid over those of a small run."""

from functools import cache

from replaying import US, frame, read, write

import kilnsim
from kilnsim.explore.columns import figures_of
from kilnsim.explore.comparisons.metrics import default_metrics
from kilnsim.explore.comparisons.variants import Variants
from kilnsim.explore.execution.outcome import Outcome, point_file
from kilnsim.explore.sweeps.goals import Constraint, Goals
from kilnsim.explore.sweeps.rows import row_of, table_of
from kilnsim.results.figures import flattened, nested

OVERLOAD = {
    "host.overloaded": True,
    "host.offered_iops": 8000.0,
    "host.served_iops": 5000.0,
    "host.offered_mb_per_s": 32.768,
    "host.served_mb_per_s": 20.48,
}
RATES = "offered 8,000.0 IOPS (32.77 MB/s), served 5,000.0 IOPS (20.48 MB/s)"


@cache
def _small_run():
    requests = [write(page, time=page * 1000 * US, app="mail") for page in range(3)]
    requests += [(*read(page, time=page * 1000 * US), {"app": "mail"}) for page in (4, 5)]
    return kilnsim.run("ideal", frame(requests))


def withheld(figure, reason):
    return {figure: None, f"why_null.{figure}": reason}


def result(figures, app=None):
    def changed(tree, changes):
        reasons = {f"why_null.{key}" for key in changes}
        return nested({key: value for key, value in flattened(tree).items() if key not in reasons} | changes)

    own, tables = _small_run().parts()
    more = {
        "config": own["config"],
        "schemes": {},
        "flows": list(own["flows"]),
        "apps": [changed(own["apps"][0], app or {})],
    }
    return kilnsim.Result(changed(own | {"config": None}, figures) | more, tables)


def comparison(plain, variant):
    """Each is a list with a result, or its figures, for each seed."""
    only = case("test", {"plain": plain, "variant": variant})
    return kilnsim.Comparison("ideal", list(range(len(plain))), [only], default_metrics([only]))


def case(workload, variants, swept=None, value=None):
    """A variant without runs has failed."""
    results = {
        name: [result(run) if isinstance(run, dict) else run for run in runs]
        for name, runs in variants.items()
    }
    points = {name: [f"{workload} {name} {value}"] for name in results}
    failures = {name: "it broke" for name, runs in results.items() if not runs}
    return Variants(workload, workload, results, points, failures, swept, value)


def sweep(folder, designs, objectives, constraints=()):
    """`designs` has the figures of each seed. They are named `size 0`, `size 1` and so on."""
    goals = Goals(objectives, list(map(Constraint.parse, constraints)))
    (folder / "points").mkdir()
    points, rows = [], []
    for design, runs in enumerate(designs):
        for seed, figures in enumerate(runs):
            own, tables = result(figures).parts()
            point_file(folder, key := f"{design}-{seed}").write_bytes(
                Outcome("ok", figures=own).encoded(tables)
            )
            points.append({"device": "ideal", "workload": "test", "size": design, "seed": seed})
            rows.append(
                row_of(points[-1], design, key, Outcome("ok", figures=figures_of(own, goals.figures)))
            )
    kilnsim.Sweep(
        folder, "", *table_of(points, rows, {}, goals), objectives, goals.constraints
    ).write_tables()
    return kilnsim.Sweep.load(folder)


def words(thing):
    """As printed, but on one line."""
    return " ".join(str(thing).split())


def page(source, folder):
    return kilnsim.write_report(source, folder / "page.html").read_text(encoding="utf-8")
