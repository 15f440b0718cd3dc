"""The columns of a trace's requests. Readers give those that their format has."""

from kilnsim.support.batch import Kind, Op

SECTOR = 512
MAX_BYTE = 1 << 60
"""No offset or size is larger, so that their sums fit 64 bits."""
MAX_NS = (1 << 63) - 1

MEASURED_TIMES = ("dispatch_ns", "issue_ns", "complete_ns")

COLUMNS: dict[str, type] = {
    "time_ns": int,
    "op": Op,
    **dict.fromkeys(("offset", "size"), int),
    **dict.fromkeys(("device", "app", "file"), str),
    "kind": Kind,
    **dict.fromkeys(("fua", "preflush", "more"), bool),
    **dict.fromkeys(MEASURED_TIMES, int),
    "waited": bool,
    "stream": int,
}
"""What each holds. Beside them is `line`, a request's place in the file."""
