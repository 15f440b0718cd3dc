"""How each kind of output is known by its content. What a release wrote must stay known."""

import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

MARK = "Written by Kilnsim"
"""In files that other programs write too."""

_HEAD_BYTES = 1 << 16
_Test = Callable[[Path], object]


class Kind(NamedTuple):
    name: str
    """Ends the words "FILE exists, and is not"."""
    test: _Test
    mend: str = "choose another place, or move it away"
    is_folder: bool = False
    is_changed_in_place: bool = False

    def matches(self, path: Path) -> bool:
        try:
            return (self.is_folder or path.is_file()) and bool(self.test(path))
        except Exception:  # each library has errors of its own for a file that is not in its format
            return False


def _head(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(_HEAD_BYTES)


def _starts(pattern: bytes) -> _Test:
    return lambda path: re.match(pattern, _head(path), re.DOTALL)


def _json_with(*keys: str) -> _Test:
    """By its first keys, since the whole may be large."""
    members = b".*?".join(b'"%s"\\s*:' % key.encode() for key in keys)
    return _starts(rb'(?:\xef\xbb\xbf)?\{\s*"format_version"\s*:\s*\d+,\s*' + members)


def _parquet_columns(path: Path) -> set[str]:
    import polars as pl

    with path.open("rb") as stream:
        return set(pl.read_parquet_schema(stream))


# ---- Results ----

RESULT = Kind("an earlier result", _json_with("version", "device", "with", "workload"))
RESULT_TABLES = {
    name: Kind("a table of an earlier result", _starts(header))
    for name, header in {
        "series": rb"time_s,reads,writes,bytes_read,bytes_written,",
        "latencies": rb"op,latency_us,requests\r?\n",
        "source_latencies": rb"source,number,op,latency_us,requests\r?\n",
        "wear": rb"erases,blocks\r?\n",
        "blocks": rb"block,channel,die,plane,erases,heatings,state\r?\n",
        "heatings": rb"time_s,block\r?\n",
    }.items()
}
OWN_TABLES = Kind("the plug-ins' tables of an earlier result", _json_with("tables"))
REQUEST_LOG = Kind(
    "the request log of an earlier result",
    lambda path: {"number", "flow", "arrival_ns", "taken_ns", "completed_ns"} <= _parquet_columns(path),
)
COMPARISON = Kind("an earlier comparison", _json_with("version", "device", "workload", "seeds"))
COMPARISON_TABLE = Kind(
    "an earlier comparison's table", _starts(rb"variant,figure,mean,low,high,difference,")
)
NORMALISED_TABLE = Kind(COMPARISON_TABLE.name, _starts(rb"metric,workload,variant,label,swept,"))
SWEEP = Kind("an earlier sweep", _json_with("version", "description", "points"))
SWEEP_CSV = Kind("an earlier sweep's table", _starts(rb"point,design,status,reason,"))
SWEEP_PARQUET = Kind(
    "an earlier sweep's table", lambda path: {"point", "design", "status", "reason"} <= _parquet_columns(path)
)
SWEEP_FRONT = Kind("an earlier sweep's Pareto front", _starts(rb"design,point,[^\n]*,pareto\b"))
POINT = Kind("a point", lambda _: True)
"""Its name is a digest of its inputs, so whatever has that name is the point, if damaged."""
REPORTED = (RESULT, COMPARISON, SWEEP)
"""When one of these is replaced, its report goes."""

# ---- Reports ----

REPORT = Kind(
    "an earlier report",
    _starts(
        rb'<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n[^\n]*\n<meta http-equiv='
        rb'"Content-Security-Policy" content="default-src \'none\'; img-src data:; style-src \'unsafe-inline\'">'
    ),
)


def _is_figure(path: Path) -> bool:
    """Release 0.1's have no mark: they are Matplotlib's, undated or of 200 dpi, and in a report beside them."""
    if path.suffix not in (".svg", ".pdf", ".png"):
        return False
    if MARK.encode() in (content := path.read_bytes()):
        return True
    if b"Matplotlib" not in content or b"<dc:date>" in content or b"/CreationDate" in content:
        return False
    if path.suffix == ".png" and b"pHYs\0\0\x1e\xc2" not in content:
        return False
    caption = f"<figcaption><b>{path.stem}:</b>".encode()
    pages = path.absolute().parent.parent.glob("*.htm*")
    return any(REPORT.matches(page) and caption in page.read_bytes() for page in pages)


FIGURE = Kind("a figure of an earlier report", _is_figure)


def sealed(text: str, suffix: str) -> str:
    """LaTeX or Markdown under a comment with its checksum, so that a table that the user has edited stays theirs."""
    seal = f"{MARK} ({zlib.crc32(text.encode()):08x})"
    return f"% {seal}\n{text}" if suffix == ".tex" else f"<!-- {seal} -->\n{text}"


def _is_sealed(path: Path) -> bool:
    content = path.read_bytes().decode()
    return content == sealed(content.partition("\n")[2], path.suffix)


PAPER_TEXT = Kind("as Kilnsim wrote it", _is_sealed, "move it away, and it keeps your changes")

# ---- Devices and traces ----


def _is_saved_device(path: Path) -> bool:
    import json
    import zipfile

    with zipfile.ZipFile(path) as archive, archive.open("device.json") as description:
        return {"format_version", "version", "config"} <= set(json.loads(description.read(16 << 20)))


def _is_converted_trace(path: Path) -> bool:
    """A trace that the user wrote in the same format has no format_version."""
    from xopen import xopen

    if _head(path).startswith(b"PAR1"):
        columns = _parquet_columns(path)
    else:
        with path.open("rb") as stored, xopen(stored, "rb", threads=0) as plain:
            columns = set(plain.readline(_HEAD_BYTES).decode().rstrip().split(","))
    return {"op", "offset", "size", "fua", "preflush", "format_version"} <= columns


SAVED_DEVICE = Kind("a saved device", _is_saved_device)
SNAPSHOT = Kind("a snapshot", _starts(rb"KILNSNAP"))
FITTED_DEVICE = Kind(
    "a device that calibrate fitted",
    _starts(rb'format_version = \d+\ndescription = "[^\n]*, fitted by kilnsim calibrate\."\n'),
)
DRIVE_JOB = Kind("one that calibrate wrote", _starts(rb"# %s\.\n# THESE JOBS ERASE" % MARK.encode()))
TRACE = Kind("a trace that Kilnsim wrote", _is_converted_trace)
TIMELINE = Kind("an earlier timeline", _starts(rb"\x0a.\x50\x01\xe2\x03.\x08\x01\x12\x06Window"))
CAPTURE = Kind(
    "empty", lambda _: False, "a capture cannot be made again, so remove it or choose another name"
)

# ---- MQSim's files ----


def _is_our_mqsim_result(path: Path) -> bool:
    """Release 0.1's have no mark, and differ from MQSim's in having no section for the scheduler."""
    if b"<MQSim_Results>" not in _head(path):
        return False
    content = path.read_bytes()
    is_whole = content.endswith(b"</MQSim_Results>\n") and b"<SSDDevice.FTL " in content
    return MARK.encode() in content or (is_whole and b"<SSDDevice.TSU" not in content)


def _is_our_mqsim_log(path: Path) -> bool:
    """MQSim's own look the same, so the results beside it say who wrote it."""
    stem = path.name.rpartition(".IO_Flow.")[0]
    name = re.compile(rf"{re.escape(stem)}_scenario_\d+\.xml")
    results = [each for each in path.parent.iterdir() if name.fullmatch(each.name)]
    is_log = _head(path).startswith(b"SimulationTime(us)\t")
    return is_log and bool(results) and all(map(MQSIM_RESULT.matches, results))


def _is_translated(path: Path) -> bool:
    result = path.with_name("result.json")
    return RESULT.matches(result) and bool(re.search(rb'"name": "[^\n]*, scenario \d+"', _head(result)))


_BESIDE_MQSIM = "give --out DIR, or move it away"
MQSIM_RESULT = Kind("one that kilnsim mqsim wrote", _is_our_mqsim_result, _BESIDE_MQSIM)
MQSIM_LOG = Kind(MQSIM_RESULT.name, _is_our_mqsim_log, _BESIDE_MQSIM)
MQSIM_TRANSLATION = Kind(MQSIM_RESULT.name, _is_translated, _BESIDE_MQSIM)

# ---- Studies ----

STUDY_PAGE = Kind("an earlier study's page", _starts(rb"# Study: .*\nWritten by `kilnsim validate "))
STUDY_CLAIMS = Kind("an earlier study's claims", _json_with("claims"))
STUDY_PLOT = Kind(
    "an earlier study's plot",
    lambda path: (
        _head(path).startswith(b"\x89PNG")
        and any(
            STUDY_PAGE.matches(page) and f"]({path.name})".encode() in page.read_bytes()
            for page in path.parent.glob("*.md")
        )
    ),
)

# ---- Guests and servers ----

_CONTAINERS = (
    rb"QFI\xfb|QED\0|KDMV|COWD|# Disk DescriptorFile|vhdxfile|conectix|.{64}\x7f\x10\xda\xbe|Without[Ff]re"  # VMs'
    rb"|\x3a\xff\x26\xed"  # Android's sparse images
    rb"|PK\x03\x04|\x1f\x8b\x08|\xfd7zXZ|\x28\xb5\x2f\xfd|BZh\d1AY|PAR1|KILNSNAP"
)


def _is_raw_image(path: Path) -> bool:
    return path.stat().st_size % 512 == 0 and not _starts(_CONTAINERS)(path)


RAW_IMAGE = Kind(
    "a raw image",
    _is_raw_image,
    "name a raw image that is free, or one to be made. `qemu-img convert -O raw` turns a qcow2 or VMDK image into one",
    is_changed_in_place=True,
)
GUEST_DISK = Kind(
    "a raw or qcow2 image",
    lambda path: _is_raw_image(path) or _head(path).startswith(b"QFI\xfb"),
    "name an image that is free, or one to be made. `qemu-img convert` turns other formats into raw or qcow2",
    is_changed_in_place=True,
)
CONSOLE = Kind(
    "an earlier guest's console",
    _starts(rb"%s\n|.*@kilnsim stage " % MARK.encode()),
    is_changed_in_place=True,
)
SOCKET = Kind("a socket to be made", lambda _: False)
GEM5_FOLDER = Kind(
    "the folder of an earlier run in gem5",
    lambda path: all((path / name).is_file() for name in ("job.sh", "device.txt")),
    is_folder=True,
)
QEMU_FOLDER = Kind(
    "the folder of an earlier run in QEMU",
    lambda path: all((path / name).is_file() for name in ("console.txt", "device.txt")),
    is_folder=True,
)
EXPORTED_COMMAND_LINE = Kind("an exported guest's", _starts(rb"console=ttyAMA0 [^\n]* arm64\.nopauth"))
EXPORTED_JOB = Kind("an exported guest's", _starts(rb"(?:expect_ufs\n|forbid_messages\n)*attach \d+\n"))
EXPORTED_PROGRAM = Kind(
    "an exported guest's",
    lambda path: (
        _starts(rb"\x7fELF|070701")(path) and EXPORTED_COMMAND_LINE.matches(path.with_name("command-line"))
    ),
)
