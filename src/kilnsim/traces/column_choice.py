"""`--columns NAME=COLUMN[:UNIT],...`: which column of a table is which. Light to import."""

import re
from typing import NamedTuple

from kilnsim.errors import InputError
from kilnsim.traces.headings import LENGTHS, TIMES, Unit, heading_key, scale_of, understood

REQUIRED = ("op", "offset", "size")
TAGS = ("kind", "fua", "preflush")
NAMES = ("time", *REQUIRED, "latency", "complete", "device", "host", "app", "file", "stream", *TAGS)
EXAMPLE = "time=1:us,offset=2:sectors,size=3:bytes,op=4"

DATES = "iso"

_OP = "(?:read|write|discard|flush)"
_OP_CODES = rf"rwbs|scsi|{_OP}(?:/{_OP}){{1,9}}|{_OP}=[^/=]+(?:/{_OP}=[^/=]+)*"


class Choice(NamedTuple):
    column: str
    """Its name in the header, or its position from 1."""
    unit: Unit | None


def units_for(role: str) -> str:
    if role == "op":
        return "read/write (0 is a read, 1 a write), write/read, read=WORD/write=WORD, rwbs or scsi"
    if role in TIMES:
        return "s, ms, us, 100ns or ns" + f", or {DATES} for a date and time" * (role != "latency")
    return "bytes, sectors (of 512 bytes), KiB or 4KiB"


def parse_columns(text: str) -> dict[str, Choice]:
    choices: dict[str, Choice] = {}
    for entry in filter(str.strip, text.split(",")):
        name, equals, rest = map(str.strip, entry.partition("="))
        column, unit = map(str.strip, rest.rsplit(":", 1)) if ":" in rest else (rest, "")
        if not equals or not column:
            raise InputError(f"--columns has {entry!r}: write NAME=COLUMN[:UNIT], as in {EXAMPLE}")
        heading = understood(name)
        role = heading.role or heading_key(name)
        if role not in (*NAMES, *TIMES):
            raise InputError(f"--columns has the unknown name {name!r}: choose from {', '.join(NAMES)}")
        if role in choices:
            raise InputError(f"--columns gives {role} twice: keep one")
        choices[role] = Choice(column, _unit(role, unit) if unit else heading.unit)
    if missing := [role for role in REQUIRED if role not in choices]:
        raise InputError(f"--columns must also say which column is {' and '.join(missing)}, as in {EXAMPLE}")
    if "latency" in choices and "complete" in choices:
        raise InputError("--columns gives latency and complete, which say the same: keep one")
    if "time" not in choices and (timed := [role for role in choices if role in TIMES]):
        raise InputError(f"--columns gives {timed[0]}, which needs time: add that, or leave both out")
    return choices


def is_op_coding(unit: Unit | None) -> bool:
    return isinstance(unit, str) and bool(re.fullmatch(_OP_CODES, unit))


def _unit(role: str, unit: str) -> Unit:
    if role not in (*TIMES, *LENGTHS, "op"):
        raise InputError(f"--columns gives {role} the unit {unit!r}, and it has none: remove that")
    if role == "op" and is_op_coding(unit.lower()):
        words = [code.partition("=")[2].strip() for code in unit.lower().split("/") if "=" in code]
        if len(set(words)) < len(words):
            raise InputError(f"--columns gives op the unit {unit!r}, which has a word twice: keep one")
        return unit.lower()
    if role in TIMES and role != "latency" and unit.lower() == DATES:
        return DATES
    if role != "op" and (scale := scale_of(unit, role)):
        return scale
    raise InputError(f"--columns gives {role} the unit {unit!r}: write {units_for(role)}")
