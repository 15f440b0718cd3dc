"""The keys of a sweep's file. It may have a workload's own keys too."""

from kilnsim.config.parameters import declare
from kilnsim.explore.sweeps.space import MOST_POINTS

SAMPLERS = ("tpe", "nsga-ii")

SUBJECTS = {
    **declare(
        "devices", "text list", None, "The devices, as presets or files. Paths start at the sweep's file."
    ),
    **declare(
        "schemes",
        "text list",
        "plain",
        'The variants, each of schemes and keys joined by +, as in "vflash+nvm.size=64MiB". Several lists, written '
        "as schemes.NAME, are crossed with each other.",
    ),
    **declare("workloads", "text list", None, "The workloads, as presets, files or traces."),
}

OPTIONS = {
    **declare(
        "seeds",
        "whole number",
        1,
        "How many seeds to run, or a list of them. Points that differ only in the seed are one design, which is "
        "judged by its means.",
        least=1,
    ),
    **declare("verify", "true or false", False, "Whether the data checker checks every read of every point."),
    **declare(
        "untimed", "true or false", False, "Whether the points count operations and give them no time."
    ),
    **declare("timeout", "time", None, "The real time after which a point is given up.", most="20d"),
    **declare(
        "columns",
        "text list",
        None,
        'Further result fields for the table, such as "apps.*.latency.all.p99_us" or "config.nvm.size".',
    ),
}

TABLES = {
    **declare("set", "table", None, "Keys for every point: a device's, flow.KEY, and a workload's."),
    **declare(
        "grid",
        "table",
        None,
        "Keys with a list or a range {from, to, step} each. Every combination is a design. Several [[grid]] tables "
        "add up.",
    ),
    **declare(
        "sample",
        "table",
        None,
        "Keys with a list or a range each, from which random designs are taken. They are crossed with the grid.",
    ),
    **declare(
        "search",
        "table",
        None,
        "Keys with a list or a range each, among which Optuna looks for the best designs. It takes the place of "
        "grid and sample.",
    ),
    **declare(
        "objectives",
        "table",
        None,
        'Result fields, each with "min" or "max". They decide the Pareto front of each workload.',
    ),
    **declare(
        "constraints",
        "table",
        None,
        'Result fields, each with a bound in its own unit, such as "<= 500". A design that breaks one is not '
        "feasible.",
    ),
}

_MOST_SEED = (1 << 32) - 1
WITHIN_TABLES = {
    **declare(
        "sample.points",
        "whole number",
        None,
        "The number of random designs. It must be given.",
        least=1,
        most=MOST_POINTS,
    ),
    **declare("sample.seed", "whole number", 1, "The seed of the sample.", least=0, most=_MOST_SEED),
    **declare(
        "search.trials",
        "whole number",
        None,
        "The number of designs to try. It must be given.",
        least=1,
        most=MOST_POINTS,
    ),
    **declare(
        "search.batch",
        "whole number",
        8,
        "The designs that are proposed at a time. Raise it on a large machine.",
        least=1,
        most=MOST_POINTS,
    ),
    **declare("search.seed", "whole number", 1, "The seed of the search.", least=0, most=_MOST_SEED),
    **declare("search.sampler", "choice", SAMPLERS[0], "Optuna's search algorithm.", choices=SAMPLERS),
}

OF_SWEEP = SUBJECTS | OPTIONS | TABLES | WITHIN_TABLES
