"""The kernel tracer's text, as ftrace, atrace, systrace and `trace-cmd report` print it."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from kilnsim.traces.events import FTRACE_EVENTS, FTRACE_STAGES, RWBS, requests_from_events
from kilnsim.traces.fields import SECONDS, decimal_time, sectors, sound_rows, text
from kilnsim.traces.formats.format import Format
from kilnsim.traces.lines import matched, passing_over, record_lines
from kilnsim.traces.source import Source

_COMMENT = "^#"  # An event's line is indented, and its thread's name may start with the same sign.
_NAMES = "|".join(FTRACE_EVENTS)
# The event's name follows the line's first time, so an app's message that quotes one is not taken for it.
_NAME_OF_EVENT = r"\d:\s+(\w+)(?::|\s*$)"
_TASK = r"^\s*(?P<task>.*?)-(?P<pid>\d+)\s+\(\s*(?P<tgid>\d+)\)\s+\[\d+\]"
_EVENT = (
    rf"(?i)\s(?P<time_ns>\d+\.\d+):\s+(?P<stage>{_NAMES}):\s+(?P<device>\d+,\d+)\s+(?P<rwbs>\S+)\s+"
    r"(?:(?P<bytes>\d+)\s+)?(?:\([^)]*\)\s+)?(?P<offset>\S+)\s+\+\s+(?P<size>\S+)\s+(?:\w+,\d+,\d+\s+)?"
    r"\[(?P<app>.*)\]\s*$"
)
_FIELDS = [
    decimal_time("time_ns", SECONDS).headed("time"),
    text("stage"),
    text("device"),
    RWBS,
    sectors("offset").headed("sector"),
    sectors("size").headed("sectors"),
    text("app"),
]


def _process_names(source: Source) -> dict[str, str]:
    """Where the trace gives each thread's process, the name of each process's main thread."""
    names: dict[str, str] = {}
    preview = source.preview()
    for chunk in preview.chunks():
        lines = record_lines(preview, chunk)["text"]
        has_process = lines.str.contains(r"\d\)\s+\[\d+\]")
        if not has_process.any() and lines.str.contains(r"-\d+\s+\[\d+\]").any():
            break
        tasks = lines.filter(has_process).str.extract_groups(_TASK).struct.unnest()
        main_threads = tasks.filter(pl.col("pid") == pl.col("tgid"), pl.col("task") != "<...>")
        names.update(main_threads.select("pid", "task").unique("pid", keep="last").iter_rows())
    return names


def _block_lines(source: Source, lines: pl.DataFrame) -> pl.DataFrame:
    line = pl.col("text")
    lines = passing_over(
        source, lines, line.str.contains(r"(?i)^\s*CPU:\s*\d+\s+\[.*EVENTS.*\]"), "lost_event_gaps"
    )
    name = line.str.extract(_NAME_OF_EVENT).str.to_lowercase()
    is_cut_short = line.str.contains(r"(?i)\d:\s+block_\w*\s*$")
    is_garbled = name.is_null() & line.str.contains(rf"(?i)\b({_NAMES}):")
    is_block = name.is_in(list(FTRACE_EVENTS)).fill_null(False) | is_cut_short | is_garbled
    candidates = passing_over(source, lines, ~line.str.contains("(?i)block_"), "other_lines")
    return passing_over(source, candidates, ~is_block, "other_lines")


def _events(process_names: dict[str, str], source: Source) -> Iterator[pl.DataFrame]:
    is_empty = pl.col("size") == "0"
    stage = pl.col("stage").str.to_lowercase().replace_strict(FTRACE_EVENTS, return_dtype=pl.String)
    for chunk in source.chunks():
        lines = _block_lines(source, record_lines(source, chunk, _COMMENT))
        raw = matched(lines, _EVENT, "'seconds: event: major,minor RWBS bytes () sector + sectors [thread]'")
        if process_names:
            process = lines["text"].str.extract(_TASK, 3).replace_strict(process_names, default=None)
            raw = raw.with_columns(app=pl.coalesce(process, "app"))
        raw = raw.with_columns(
            # A flush has the sector -1, and a pass-through command has bytes but no sectors.
            offset=pl.when(is_empty).then(pl.lit("0")).otherwise("offset"),
            rwbs=pl.when(is_empty & (pl.col("bytes") != "0")).then(pl.lit("N")).otherwise("rwbs"),
        )
        yield sound_rows(source, raw, _FIELDS).with_columns(
            stage=stage, app=pl.when(~stage.is_in(["complete", "requeue"])).then("app")
        )


FORMAT = Format(
    "ftrace",
    lambda source: requests_from_events(source, partial(_events, _process_names(source)), FTRACE_STAGES),
    record=r".*-\d+\s+(\(.{1,12}\)\s+)?\[\d+\]\s.*\d+\.\d+:\s+\w+:.*",
    banner=r"#\s+tracer:|<title>Android\s+System\s+Trace",
)
