"""Traces with zone operations, on zoned and on conventional devices."""

import polars as pl
import pytest

import kilnsim
from kilnsim.config.device import configure
from kilnsim.errors import InputError, KilnsimWarning
from kilnsim.fullsystem import embed, library
from kilnsim.traces.convert import convert
from kilnsim.traces.trace import read_trace

KIB = 1024
OURS, THEIRS, FILL = 256 * KIB, 1024 * KIB, 768 * KIB  # one of their zones takes three of ours
SMALL = {"nand.blocks_per_plane": 64}


def frame(rows):
    return pl.DataFrame(rows, ["op", "offset", "size"], orient="row")


def filling(zone, start=0, end=FILL, op="write"):
    return [(op, zone * THEIRS + at * (op == "write"), 96 * KIB) for at in range(start, end, 96 * KIB)]


def run(trace, schemes=("zns",), keys=None, **options):
    result = kilnsim.run(
        "ideal", trace, schemes, SMALL | (keys or {}), verify=True, log_requests=True, **options
    )
    assert result["host.failed"] == 0
    return result


def lives(zones):
    return [row for zone in zones for row in [("reset", zone * THEIRS, None), *filling(zone)]]


def test_a_traced_zone_takes_a_group_of_the_devices():
    result = run(frame(lives([0, 1, 2, 5, 1])), queue_depth=4)
    notes = result["flows"][0]["trace"]
    assert (notes["zone_size_bytes"], notes["device_zones_for_each"]) == (THEIRS, 3)
    assert "writes_displaced" not in notes
    assert (result["host.zone_operations"], result["zones.reset.count"]) == (5, 15)
    assert (result["host.writes"], result["write_amplification"]) == (40, 1)
    assert result.requests.filter(op="write")["offset"].max() == 15 * OURS + FILL - 96 * KIB


@pytest.mark.parametrize("start", ["empty", "full"])
@pytest.mark.parametrize("op", ["write", "append"])
def test_a_trace_may_begin_with_zones_partly_written(start, op):
    read = ("read", 2 * THEIRS, 384 * KIB)
    trace = frame([read, *filling(2, 384 * KIB, op=op), ("read", 2 * THEIRS, FILL)])
    result = run(trace, zone_size="1MiB", precondition=start)
    assert result["zones.reset.count"] == 0
    assert result["nand.reads_by_cause.host"] == (384 * KIB + FILL) / 4096
    assert result.requests.filter(op="write")["offset"].min() == 6 * OURS + 384 * KIB


def test_every_operation_is_replayed():
    on_zone = [(op, THEIRS, None) for op in ("open", "close", "finish")]
    trace = frame([("reset_all", None, None), *filling(1, end=96 * KIB, op="append"), *on_zone])
    with pytest.warns(KilnsimWarning, match="finishing it programs the rest"):
        zones = run(trace, zone_size="1MiB")["zones"]
    assert [zones[op]["count"] for op in ("reset", "append", "open", "close", "finish")] == [1] * 5


def test_a_further_pass_keeps_the_rules():
    with pytest.warns(KilnsimWarning, match="did not follow their zone's last"):
        run(frame(filling(1, 384 * KIB)), zone_size="1MiB", repeat=5)


def test_a_conventional_device_discards_for_a_reset():
    trace = frame([*lives([0, 1, 2, 3]), ("finish", 0, None), ("reset", 0, None), *filling(0, op="append")])
    for schemes, keys in (((), {}), (["zns"], {"zns.host_layer": "log", "ftl.spare": 0.3})):
        result = run(trace, schemes, keys)
        assert (result["host.discards"], result["host.bytes_discarded"]) == (5, 5 * FILL)
        assert result.requests["offset"].tail(8).to_list() == list(range(0, FILL, 96 * KIB))


def test_zones_that_are_written_out_of_order_need_conventional_space():
    trace = frame([*lives([1, 2, 3, 4]), *[("write", at * 4096, 4096) for at in (9, 3, 9, 0)]])
    with pytest.raises(InputError, match=r'set zns\.conventional_unit = "40KiB"'):
        run(trace)
    assert run(trace, keys={"zns.conventional_unit": "40KiB"})["logical_units.1.host.writes"] == 4


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (lives([0]), "names no zone but the first"),
        ([("reset", 2 * THEIRS, None), *filling(3), *filling(2)], "suggest zones of 2 MiB, but then"),
        ([("reset", 0, THEIRS), ("reset", 0, OURS)], "each is to be one zone long"),
        (lives(range(40)), "uses 40 zones"),
        (
            [("append", zone * THEIRS, 4096) for _ in range(2) for zone in range(15)],
            r"15 zones at a time, and zns\.max_active is 14",
        ),
    ],
)
def test_what_is_ambiguous_or_does_not_fit_is_refused(rows, message):
    with pytest.raises(InputError, match=message):
        run(frame(rows))


def test_blkparse_gives_a_resets_sector_as_it_completes(tmp_path):
    lines = ["D ZRS [blkzone]", "C ZRS 4096 [0]", "D ZA 4096 + 8 [fio]", "C ZA 4096 + 8 [0]"]
    (path := tmp_path / "trace.txt").write_text(
        "".join(f"259,0 0 {number} 0.00{number}000000 7 {line}\n" for number, line in enumerate(lines))
    )
    for name in ("own.csv", "own.parquet"):
        convert(path, tmp_path / name)
        requests = pl.concat(read_trace(tmp_path / name))
        assert requests.select("op", "offset").rows() == [("reset", 2 << 20), ("append", 2 << 20)]


def test_the_c_interface_has_zones_and_its_trace_replays(tmp_path):
    append, reset, invalid_write, implicitly_open = 4, 8, 3, 2
    keys = SMALL | {"zns.conventional_unit": "64KiB"}
    with library.EmbeddedDevice(configure("ideal", ["zns"], keys), 1) as device:
        device.record(tmp_path / "raw.csv")
        unit = len(device.zones()) * OURS
        for operation, offset, size in [(append, OURS, 4096)] * 2 + [(1, 4096, 4096), (reset, 0, 0)]:
            device.submit(operation, offset, size)
        device.submit_write(unit + 8192, 4096)
        device.drain()
        done = device.completions()
        assert [offset for failed, offset in done if OURS <= offset < unit] == [OURS, OURS + 4096]
        assert [failed for failed, _ in done if failed] == [invalid_write]
        assert device.zones()[1] == (OURS, OURS, 8192, implicitly_open)
        device.record(None)
    embed.finish_trace(tmp_path / "raw.csv", tmp_path / "trace.parquet")
    replayed = run(tmp_path / "trace.parquet", keys=keys).requests
    assert sorted(replayed["offset"]) == [0, OURS, OURS + 4096, unit + 8192]
