"""The Storage Performance Council's format, as in the UMass Financial and WebSearch traces."""

from kilnsim.traces.fields import READ_OR_WRITE, SECONDS, byte_count, decimal_time, sectors, whole
from kilnsim.traces.formats.format import Format
from kilnsim.traces.table import Table, TableReader

_TABLE = Table(
    [
        whole("device").headed("ASU"),
        sectors("offset").headed("LBA"),
        byte_count("size"),
        READ_OR_WRITE.headed("opcode"),
        decimal_time("time_ns", SECONDS).headed("timestamp"),
    ],
    allows_more_columns=True,
)

FORMAT = Format(
    "spc", lambda source: iter(TableReader(source, _TABLE)), record=r"\d+ \d+ \d+ [rw] \d+(?:\.\d*)?( .*)?"
)
