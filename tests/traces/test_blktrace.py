import gzip
import json
import struct
import zipfile

import pytest
from traces.trace_samples import basics, read_all

import kilnsim
from kilnsim.cli.trace import info
from kilnsim.errors import InputError, KilnsimWarning
from kilnsim.explore.execution.resolver import Resolver
from kilnsim.traces.trace import Trace

QUEUE, ISSUE, COMPLETE = 1, 7, 8
READ, WRITE, NOTIFY = 0, 1, 10


def record(time, code, bits, sector=0, size=0, payload=b"", *, order="<", version=7, pid=70):
    action, device = code | sum(1 << (16 + bit) for bit in bits), 8 << 20 | 16
    start = struct.pack(order + "IIQQI", 0x65617400 | version, 0, time, sector, size)
    if version == 7:
        return start + struct.pack(order + "IIIIHH", action, pid, device, 0, 0, len(payload)) + payload
    return start + struct.pack(order + "IQIIHH12x", pid, action, device, 0, 0, len(payload)) + payload


def blktrace(**layout):
    return b"".join(
        record(*fields, **layout)
        for fields in [
            (90, 1, [NOTIFY], 0, 0, bytes(8)),  # The wall clock, whose code is also that of a queue event.
            (100, ISSUE, [WRITE, 12, 15], 8, 4096),
            (0, 0, [NOTIFY], 0, 0, b"notes\0junk"),
            (150, COMPLETE, [WRITE], 8, 4096),
            (200, ISSUE, [WRITE, 13], 64, 8192),
            (300, ISSUE, [READ, 2]),
            (400, ISSUE, [READ, 9], 0, 36, b"\x12"),
        ]
    )


@pytest.mark.parametrize("version", [7, 8])
@pytest.mark.parametrize("order", "<>")
def test_records(saved, tiny_chunks, order, version):
    requests = read_all(saved(blktrace(order=order, version=version)))
    assert basics(requests) == [(0, "write", 4096, 4096), (100, "discard", 32768, 8192), (200, "flush", 0, 0)]
    first = requests.select("app", "device", "kind", "fua", "complete_ns").row(0)
    assert first == ("notes", "8,16", "metadata", True, 50)


def test_a_process_id_that_is_used_again_takes_its_new_name(saved, tiny_chunks):
    data = b"".join(
        record(time, 0, [NOTIFY], payload=name) + record(time + 1, ISSUE, [READ], time, 512)
        for time, name in ((10, b"first"), (20, b"second"))
    )
    data += record(30, ISSUE, [READ], 0, 512, pid=71)
    assert read_all(saved(data))["app"].to_list() == ["first", "second", "pid 71"]


def test_one_file_in_an_archive(tmp_path):
    with zipfile.ZipFile(tmp_path / "two.zip", "w") as archive:
        archive.writestr("first", blktrace())
        archive.writestr("second", b"other")
    assert read_all(tmp_path / "two.zip", member="first")["app"].to_list() == ["notes"] * 3


def test_cut_short(saved):
    with pytest.raises(InputError, match="record 7: the file ends"):
        read_all(saved(blktrace()[:-5]))


@pytest.fixture
def capture(saved, tmp_path, monkeypatch):
    """CPU 0 was idle. 1 and 2 take turns to issue, each completes the other's, and 2 names the process."""
    monkeypatch.setattr("kilnsim.traces.formats.blktrace._BLOCK_BYTES_OF_A_PART", 200)
    parts = [b"", b"", record(0, 0, [NOTIFY], payload=b"dd")]
    for n in range(12):
        parts[1 + n % 2] += record(100 * n, ISSUE, [n % 2], 8 * n, 4096)
        parts[2 - n % 2] += record(100 * n + 30, COMPLETE, [n % 2], 8 * n, 4096)
    for cpu, data in enumerate(parts):
        saved(data, f"sdb.blktrace.{cpu}")
    saved(parts[1], "sdb1.blktrace.0")
    saved("what blkparse printed", "sdb.blktrace.3.txt")
    return tmp_path / "sdb"


@pytest.mark.parametrize("name", ["sdb", "sdb.blktrace", "sdb.blktrace.0", "sdb.blktrace.2"])
def test_a_capture_is_read_whole_by_any_of_its_names(capture, tiny_chunks, name):
    assert read_all(capture.with_name(name)).select("time_ns", "op", "complete_ns", "app").rows() == [
        (100 * n, ("read", "write")[n % 2], 100 * n + 30, "dd") for n in range(12)
    ]


def test_info_takes_all_the_names_of_one_capture(capture, capsys):
    first, *others = sorted(capture.parent.glob("sdb.blktrace.?"))
    info(first, others, as_json=True)
    assert json.loads(capsys.readouterr().out)["requests"] == 12
    with pytest.raises(InputError, match="one trace at a time"):
        info(first, [capture.with_name("sdb1.blktrace.0")])


def test_a_part_that_is_also_there_compressed_counts_once(capture, saved):
    for cpu in 0, 1:
        saved(gzip.compress(capture.with_name(f"sdb.blktrace.{cpu}").read_bytes()), f"sdb.blktrace.{cpu}.gz")
    capture.with_name("sdb.blktrace.0").unlink()
    assert read_all(capture).height == read_all(capture.with_name("sdb.blktrace.1.gz")).height == 12


def test_a_missing_or_damaged_part_is_named(capture):
    capture.with_name("sdb.blktrace.0").unlink()
    with pytest.warns(KilnsimWarning, match="first that of CPU 0"):
        read_all(capture)
    capture.with_name("sdb.blktrace.0").write_bytes(record(5, ISSUE, [READ], 0, 512)[:-1])
    with pytest.raises(InputError, match=r"sdb\.blktrace\.0, record 1: the file ends"):
        read_all(capture)
    with pytest.warns(KilnsimWarning, match=r"1 damaged records; the first is sdb\.blktrace\.0, record 1"):
        assert read_all(capture, skip_damaged=True).height == 12
    with pytest.raises(InputError, match="cannot read"):
        Trace(capture.with_name("sdb.blktrace.7"))


def test_a_rerun_gathers_the_parts_wherever_they_are(capture, tmp_path):
    kilnsim.run("ideal", capture, out=tmp_path / "out")
    capture.with_name("sdb.blktrace.1").rename(capture.with_name("renamed"))
    capture.with_name("sdb1.blktrace.0").rename(capture.with_name("sdb.blktrace.7"))
    assert kilnsim.rerun(tmp_path / "out").differences == []


def test_a_run_records_every_part_and_overwrites_none(capture):
    result = kilnsim.run("ideal", capture).to_dict()
    assert (result["host"]["reads"], result["host"]["writes"]) == (6, 6)
    assert result["flows"][0]["trace"]["files"] == "sdb.blktrace.0, sdb.blktrace.1, sdb.blktrace.2"
    with pytest.raises(InputError, match=r"sdb\.blktrace\.1"):
        kilnsim.run("ideal", capture, timeline=capture.with_name("sdb.blktrace.1"))


def test_a_capture_ages_a_sweep_s_device(capture, tmp_path):
    point = {"device": "ideal", "workload": "sdb", "seed": 1, "flow.age_with": str(capture)}
    job = Resolver(tmp_path, {}).job(point)
    moved = job.with_files_at({path: f"copy/{n}" for n, path in enumerate(job.files)})
    assert moved.workload.flows[0].replay.age_with == "copy/0"


def test_a_sweep_s_key_covers_every_part(capture, tmp_path):
    def job(name):
        return Resolver(tmp_path, {}).job({"device": "ideal", "workload": name, "seed": 1})

    first = job("sdb")
    assert job("sdb.blktrace.1").key == first.key
    # Another computer has copies, and not the originals.
    moved = first.with_files_at({path: f"copy/{n}" for n, path in enumerate(first.files)})
    assert (len(first.files), str(moved.workload.flows[0].trace)) == (3, "copy/0")
    capture.with_name("sdb.blktrace.0").write_bytes(record(5, ISSUE, [READ], 0, 512))
    assert job("sdb").key != first.key
