"""What the look-alikes share: time, device, address, length and operation, between blanks."""

from kilnsim.traces.fields import Field, whole
from kilnsim.traces.formats.format import Format
from kilnsim.traces.table import BLANKS, Table, TableReader


def five_columns(name: str, time: Field, address: Field, length: Field, op: Field) -> Format:
    table = Table([time.headed("time"), whole("device"), address, length, op], separator=BLANKS)
    # One pattern for all, so that none is ever guessed.
    record = r"\d+(?:\.\d*)?\s+\d+(\s+(0x[0-9a-f]+|\d+)){2}\s+(0x)?[0-9a-f]{1,2}"
    return Format(name, lambda source: iter(TableReader(source, table)), record)
