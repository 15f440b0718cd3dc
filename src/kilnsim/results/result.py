"""A run's figures, and the folder that stores them."""

import copy
import csv
import io
import itertools
import json
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kilnsim.errors import InputError, suggestion
from kilnsim.results.figures import flattened, nested
from kilnsim.results.geometry import Geometry
from kilnsim.results.nulls import WHY_NULL, why_null
from kilnsim.results.percentiles import (
    SOURCE_LATENCIES,
    Histograms,
    Source,
    checked_percent,
    key_of,
    percent_in,
    sources_in,
)
from kilnsim.results.request_columns import OPERATIONS
from kilnsim.support.outputs import (
    Content,
    Output,
    check_folder,
    kinds,
    prepare_outputs,
    write_together,
    writing_parquet,
)

if TYPE_CHECKING:
    import polars as pl

    from kilnsim.results.request_log import RequestLog

FORMAT_VERSION = 1

Table = dict[str, list[Any]]
_TABLES = ("series", "latencies", "wear", "blocks", "heatings", SOURCE_LATENCIES)
OWN = "own."
"""Before the name of a plug-in's table."""
_FIGURES, _REQUESTS, _OWN_TABLES = "result.json", "requests.parquet", "tables.json"


def result_outputs(folder: str | Path | None) -> list[Output]:
    """The files of a result there, if there is a folder. One that holds another kind of results is refused."""
    if not folder:
        return []
    check_folder(Path(folder), "run")
    files = {_FIGURES: kinds.RESULT, _REQUESTS: kinds.REQUEST_LOG, _OWN_TABLES: kinds.OWN_TABLES}
    files |= {f"{table}.csv": kinds.RESULT_TABLES[table] for table in _TABLES}
    return [Output(Path(folder, name), kind) for name, kind in files.items()]


class Result:
    """`result["latency.read.p99_us"]` gives one figure, `to_dict()` all, and the properties give data frames."""

    def __init__(
        self, figures: dict[str, Any], tables: dict[str, Table], requests: "RequestLog | Path | None" = None
    ) -> None:
        self._figures, self._tables, self._requests = figures, tables, requests

    def __getitem__(self, key: str) -> Any:
        source, field = self._owner_of(key)
        if percentile := self._percentile_named(source, field):
            return percentile[0]
        node: Any = source.figures
        rest = field
        while isinstance(node, dict):
            if rest in node:
                return node[rest]
            name, _, rest = rest.partition(".")
            node = node.get(name)
        raise KeyError(f"there is no field {key}; {_nearest(source, field)}")

    def why_null(self, key: str) -> str | None:
        """The reason, if the run could not support this field."""
        if self[key] is not None:
            return None
        source, field = self._owner_of(key)
        if percentile := self._percentile_named(source, field):
            return percentile[1]
        return why_null(flattened(source.figures), field)

    def percentile(
        self, percent: float, op: str = "all", *, flow: str | int | None = None, app: str | None = None
    ) -> float | None:
        """Of the latency in microseconds, for a `percent` such as 99.5. None if there are too few requests."""
        if op not in (known := [*OPERATIONS, "all"]):
            raise InputError(f"the operation is {op!r}: choose one of {', '.join(known)}")
        source = self._source(flow, app)
        value, reason = self._histograms.percentile(source, op, checked_percent(percent))
        if reason and reason == self._histograms.why_none_of(source):
            raise InputError(reason)
        return value

    def with_percentiles(self, percents: Iterable[object]) -> "Result":
        """With these as further fields of the run, and of each flow and app."""
        if not (wanted := list(map(checked_percent, percents))):
            return self
        figures: Any
        for source in sources_in(whole := self.to_dict()):
            figures = source.figures
            for op, percent in itertools.product(figures["latency"], wanted):
                value, reason = self._histograms.percentile(source, op, percent)
                figures["latency"][op][key_of(percent)] = value
                if reason:
                    reasons = figures.setdefault(WHY_NULL, {}).setdefault("latency", {})
                    reasons.setdefault(op, {})[key_of(percent)] = reason
        return Result(whole, self._tables, self._requests)

    @cached_property
    def _histograms(self) -> Histograms:
        return Histograms(self._tables)

    def _percentile_named(self, source: Source, field: str) -> tuple[float | None, str | None] | None:
        """None if the field is no percentile of a latency."""
        if (percent := percent_in(field)) is None:
            return None
        group, _, op = field.rpartition(".p")[0].partition(".")
        is_known = group == "latency" and op in source.figures["latency"]
        return self._histograms.percentile(source, op, percent) if is_known else None

    def _owner_of(self, key: str) -> tuple[Source, str]:
        """A name may have points in it, so the longest that fits is meant."""
        if not key.startswith(("flows.", "apps.")):
            return Source(self._figures), key
        owners = (each for each in sources_in(self._figures) if key.startswith(each.prefix))
        owner = max(owners, key=lambda each: len(each.prefix))
        for flow in self._figures["flows"]:
            if key.startswith(prefix := f"flows.{flow['name']}.") and len(prefix) > len(owner.prefix):
                self._source(flow["name"], None)  # refuses the name, which several flows have
        return owner, key.removeprefix(owner.prefix)

    def _source(self, flow: str | int | None, app: str | None) -> Source:
        if flow is None and app is None:
            return Source(self._figures)
        if flow is not None and app is not None:
            raise InputError("give a flow or an app, not both")
        kind, wanted = ("app", app) if flow is None else ("flow", flow)
        among = [each for each in sources_in(self._figures) if each.kind == kind]
        found = [each for each in among if wanted in (each.number, each.name, each.figures["name"])]
        if len(found) > 1:
            raise InputError(
                f"{len(found)} flows are called {wanted}: add the number of one, as in {found[0].name}"
            )
        if not found:
            names = [each.name for each in among]
            hint = suggestion(str(wanted), names) if names else "the run has none"
            raise InputError(f"there is no {kind} {wanted}; {hint}")
        return found[0]

    def __str__(self) -> str:
        from kilnsim.results.summary import summary
        from kilnsim.results.text import printable

        rows = {name: len(next(iter(table.values()), [])) for name, table in self._own_tables().items()}
        tables = ", ".join(f"{printable(name)} ({count:,} rows)" for name, count in rows.items())
        return summary(self._figures) + f"\n\nPlug-ins' tables: {tables}" * bool(tables)

    def _repr_html_(self) -> str:
        from kilnsim.results.notebook import result_html

        return result_html(self._figures, str(self))

    def to_dict(self) -> dict[str, Any]:
        return copy.deepcopy(self._figures)

    def parts(self) -> tuple[dict[str, Any], dict[str, Table]]:
        """The figures and the tables, not copied."""
        return self._figures, self._tables

    def extended(self, flat: Mapping[str, Any]) -> "Result":
        """With further groups of figures."""
        reasons = flattened(self._figures.get(WHY_NULL, {}), f"{WHY_NULL}.")
        return Result(self._figures | nested({**reasons, **flat}), self._tables, self._requests)

    def to_json(self) -> str:
        text = io.StringIO()  # `dumps` would hold every token apart, in four times the memory
        json.dump(self._figures, text, indent=2, allow_nan=False)
        return text.getvalue()

    @property
    def series(self) -> "pl.DataFrame":
        """One row for each interval of simulated time."""
        return _frame(self._tables["series"])

    @property
    def latencies(self) -> "pl.DataFrame":
        """The latency histogram of each operation."""
        return _frame(self._tables["latencies"])

    def latencies_of(self, *, flow: str | int | None = None, app: str | None = None) -> "pl.DataFrame":
        """The same for one flow, by its name or number, or for one app."""
        import polars as pl

        if reason := self._histograms.why_none_of(source := self._source(flow, app)):
            raise InputError(reason)
        columns = {"op": pl.String, "latency_us": pl.Float64, "requests": pl.Int64}
        return pl.DataFrame(self._histograms.of(source), columns, orient="row")

    @property
    def wear(self) -> "pl.DataFrame":
        """How many blocks have had each number of erases."""
        return _frame(self._tables["wear"])

    @property
    def blocks(self) -> "pl.DataFrame":
        """Where each block lies, its erases and heatings, and whether it is good, bad or retired."""
        import polars as pl

        Geometry.of(self["config"]).write_every_block(self._tables["blocks"], text := io.BytesIO())
        return pl.read_csv(text.getvalue())

    @property
    def heatings(self) -> "pl.DataFrame":
        """When each heating of self-healing flash was started, and of which block."""
        return _frame(self._tables["heatings"])

    @property
    def tables(self) -> "dict[str, pl.DataFrame]":
        """Those that plug-ins have added, by name."""
        return {name: _frame(table) for name, table in self._own_tables().items()}

    def _own_tables(self) -> dict[str, Table]:
        return {name.removeprefix(OWN): table for name, table in self._tables.items() if name.startswith(OWN)}

    @property
    def flows(self) -> "pl.DataFrame":
        return _streams_frame(self._figures["flows"])

    @property
    def apps(self) -> "pl.DataFrame":
        return _streams_frame(self._figures["apps"])

    @property
    def slowest(self) -> "pl.DataFrame":
        """The ten requests that took longest, slowest first, with the columns of `requests`."""
        return _frame(self._figures["slowest"])

    @property
    def requests(self) -> "pl.DataFrame":
        """One row for each request, in order of completion."""
        return self.scan_requests().collect()

    def scan_requests(self) -> "pl.LazyFrame":
        """The same rows, for a log that is too large for memory."""
        import polars as pl

        if self._requests is None:
            raise InputError("this run kept no request log: run it with log_requests=True")
        return (
            pl.scan_parquet(self._requests, glob=False)
            if isinstance(self._requests, Path)
            else self._requests.scan()
        )

    def save(self, folder: str | Path) -> None:
        prepare_outputs(result_outputs(Path(folder)))
        write_together(self.files_in(Path(folder)))

    def files_in(self, folder: Path) -> dict[Output, Content]:
        """What `save` writes, for a caller whose own files belong to the same set."""
        files: dict[str, Content] = {_FIGURES: self.to_json() + "\n"}
        if own := self._own_tables():
            files[_OWN_TABLES] = json.dumps({"format_version": FORMAT_VERSION, "tables": own}) + "\n"
        for name in self._tables.keys() & _TABLES:
            files[f"{name}.csv"] = self._write_blocks if name == "blocks" else _as_csv(self._tables[name])
        files[_REQUESTS] = None if self._requests is None else self._write_requests
        return {output: files.get(output.path.name) for output in result_outputs(folder)}

    def _write_blocks(self, path: Path) -> None:
        with path.open("wb") as stream:
            Geometry.of(self["config"]).write_every_block(self._tables["blocks"], stream)

    def _write_requests(self, path: Path) -> None:
        with writing_parquet():
            self.scan_requests().sink_parquet(path.absolute())

    @classmethod
    def load(cls, folder: str | Path) -> "Result":
        import polars as pl

        folder = Path(folder)
        try:
            figures = json.loads((folder / _FIGURES).read_text(encoding="utf-8-sig"))
            version = figures["format_version"]
            tables = {
                name: pl.read_csv((folder / f"{name}.csv").read_bytes(), infer_schema_length=None).to_dict(
                    as_series=False
                )
                for name in _TABLES
                if name != SOURCE_LATENCIES or (folder / f"{name}.csv").exists()
            }
            if (folder / _OWN_TABLES).exists():
                own = json.loads((folder / _OWN_TABLES).read_bytes())["tables"]
                tables |= {OWN + name: dict(table) for name, table in dict(own).items()}
        except (OSError, ValueError, KeyError, TypeError, pl.exceptions.PolarsError) as error:
            raise InputError(f"{folder} does not hold a whole result: {error}") from error
        if version != FORMAT_VERSION:
            raise InputError(
                f"{folder} has format {version}, and this Kilnsim reads {FORMAT_VERSION}: upgrade it"
            )
        return cls(figures, tables, folder / _REQUESTS if (folder / _REQUESTS).exists() else None)


def _nearest(source: Source, field: str) -> str:
    import difflib

    if (group := field.partition(".")[0]) in ("flows", "apps", "slowest"):
        by_name = f", and {group}.NAME.FIELD a field of one" * (group != "slowest")
        return f"{group} is a list, and result.{group} its data frame{by_name}"
    fields = flattened({name: value for name, value in source.figures.items() if name != WHY_NULL})
    if nearest := difflib.get_close_matches(field[:100], {**source.figures, **fields}, n=5):
        return f"the nearest are {', '.join(source.prefix + name for name in nearest)}"
    return f"the groups and fields are {', '.join(source.figures)}"


def _as_csv(table: Table) -> str:
    csv.writer(text := io.StringIO()).writerows([list(table), *zip(*table.values(), strict=True)])
    return text.getvalue()


def _streams_frame(streams: list[dict[str, Any]]) -> "pl.DataFrame":
    """The reasons for nulls come last. A figure that is null throughout is still a column of numbers."""
    import polars as pl

    frame = _frame([flattened(stream) for stream in streams]).cast({pl.Null: pl.Float64})
    return frame[sorted(frame.columns, key=lambda name: name.startswith(WHY_NULL))] if streams else frame


def _frame(data: Table | list[dict[str, Any]]) -> "pl.DataFrame":
    import polars as pl

    return pl.DataFrame(data, infer_schema_length=None)
