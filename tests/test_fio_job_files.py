"""fio's job files as workloads. Expected values follow from fio's manual, or from fio's own log."""

import json
import re
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import polars as pl
import pytest

import kilnsim
from kilnsim.cli.catalogue import describe
from kilnsim.config.fio.flows import read_job_file
from kilnsim.config.fio.options import HONOURED, WITHOUT_BEARING
from kilnsim.errors import KilnsimWarning

KIB, MIB, MS = 1 << 10, 1 << 20, 1_000_000
DEVICE = "direct=1 filename=/dev/sdx"


@pytest.fixture
def job_file(tmp_path):
    def write(text, name="jobs.fio"):
        """Each word is a line."""
        (tmp_path / name).write_text("\n".join(text.split()))
        return tmp_path / name

    return write


def requests_of(path):
    return kilnsim.run("ideal", path, log_requests=True, verify=True).requests.sort("flow", "number")


def figures(rows):
    """Of (op, offset, size): counts, bytes, addresses and the share of requests that follow the last."""
    moved = [row for row in rows if row[0] != "flush"]
    return {
        **Counter(op for op, _, _ in rows),
        "bytes": sum(size for _, _, size in moved),
        "addresses": len({offset for _, offset, _ in moved}),
        "reach": max(offset + size for _, offset, size in moved) - min(offset for _, offset, _ in moved),
        "in order": 1 + sum(a[1] + a[2] == b[1] for a, b in zip(moved, moved[1:])) / len(moved),  # noqa: B905, RUF007
    }


@pytest.mark.skipif(not shutil.which("fio"), reason="fio is not installed")
@pytest.mark.parametrize(
    ("options", "tolerance"),
    [
        ("rw=write bs=12k offset=1m loops=2", 0),
        ("rw=write bs=4KB size=2MiB fsync=5", 0),
        ("rw=write number_ios=100 loops=3 end_fsync=0", 0),
        ("rw=trimwrite io_size=1m", 0),
        ("rw=randwrite io_size=10m", 0.02),
        ("rw=randwrite norandommap loops=2", 0.05),
        ("rw=rw rwmixwrite=30 bs=4k,8k", 0.05),
        ("rw=randwrite bsrange=4k-16k", 0.05),
        ("rw=randread bssplit=4k/50:8k/:16k/ ba=4k norandommap", 0.05),
        ("rw=randread random_distribution=zoned:60/10:30/20:10/70", 0.05),
        ("rw=randread random_distribution=zipf:0.8", 0.05),
        ("rw=randread percentage_random=50", 0.05),
    ],
)
def test_the_requests_are_those_that_fio_logs(job_file, options, tolerance):
    path = job_file(f"[job] ioengine=null direct=1 size=32m write_iolog=log {options}")
    subprocess.run(["fio", path.name], cwd=path.parent, check=True, capture_output=True)
    lines = [line.split()[-3:] for line in (path.parent / "log").read_text().splitlines()[1:]]
    names = {"read": "read", "write": "write", "trim": "discard", "sync": "flush"}
    logged = [(names[op], int(offset), int(size)) for op, offset, size in lines if op in names]
    ours = kilnsim.run("ideal", path, log_requests=True, untimed=True).requests.sort("number")
    assert figures(ours.select("op", "offset", "size").rows()) == pytest.approx(
        figures(logged), rel=tolerance
    )


@pytest.mark.parametrize(
    ("options", "keys"),
    [
        ("", {"pattern": "sequential", "read_fraction": 1, "size": "4KiB", "queue_depth": 1, "passes": 1}),
        ("iodepth=32", {"queue_depth": 1}),
        ("iodepth=32 ioengine=libaio iodepth_low=8", {"queue_depth": 32, "refill_batch": 24}),
        (
            "iodepth=32 ioengine=libaio rw=randtrim",
            {"discard_fraction": 1, "blocking": "discards-and-flushes"},
        ),
        ("rw=randrw rwmixread=90 rwmixwrite=30", {"pattern": "shuffled", "read_fraction": 0.7}),
        ("rw=randwrite norandommap sync=1", {"pattern": "random", "fua_fraction": 1}),
        ("rw=randwrite bs=16k ba=4k", {"pattern": "random", "alignment": "4KiB"}),
        ("rw=randwrite loops=3", {"passes": 3, "next_pass": "repeats"}),
        ("rw=randwrite loops=3 randseed=7", {"next_pass": "restarts", "seed": 7}),
        ("rw=rw blocksize=8k bs=,64k", {"size": "8KiB", "write_size": "64KiB", "positions": "separate"}),
        ("bssplit=4k/50:8k/:32k/", {"size": ["4KiB", "8KiB", "32KiB"], "size_weights": [50, 25, 25]}),
        ("bs=4KiB kb_base=1000 size=1m", {"size": "4KiB", "span": "1000000B"}),
        ("size=0x100000 offset=10% bs=64k", {"span": "1MiB", "offset": "10%", "offset_alignment": "64KiB"}),
        (
            "runtime=2m ramp_time=3 thinktime=5",
            {"duration": "120000000us", "ramp": "3000000us", "think_time": "5us"},
        ),
        ("rate_iops=10 bs=8k", {"bandwidth_limit": ["81920B/s"] * 3, "limit_drains": True}),
        ("rate=40k rate_process=poisson", {"iops_limit": [10] * 3, "limit_gaps": "poisson"}),
        ("rate=1m iodepth=4 io_submit_mode=offload", {"queue_depth": 4, "limit_drains": None}),
        ("rw=write end_fsync=1 zonemode=none prio=0 cpus_allowed=0-3", {"final_flush": True}),
    ],
)
def test_options_become_a_flow_s_keys(job_file, options, keys):
    (flow,), _ = read_job_file(job_file(f"[job] {DEVICE} {options}"))
    assert {key: flow.get(key) for key in keys} == keys


def test_a_global_section_holds_for_the_jobs_after_it(job_file):
    flows, _ = read_job_file(job_file(f"[global] {DEVICE} bs=8k [a] [global] bs=16k [b] [c] bs=512"))
    assert [flow["size"] for flow in flows] == ["8KiB", "16KiB", "512B"]


def test_jobs_wait_for_one_another(job_file):
    jobs = "[a] numjobs=2 [b] wait_for=a [c] stonewall [d] startdelay=50ms"
    requests = requests_of(job_file(f"[global] {DEVICE} size=16k {jobs}"))
    spans = requests.group_by("app").agg(pl.min("arrival_ns"), pl.max("completed_ns")).sort("app").rows()
    (_, a_start, a_end), (_, b_start, b_end), (_, c_start, _), (_, d_start, _) = spans
    assert (a_start, b_start, c_start, d_start) == (0, a_end, b_end, 50 * MS)


@pytest.mark.parametrize(
    ("jobs", "starts"),
    [
        ("[a] filename=/dev/sdx numjobs=3 offset=1m offset_increment=2m", [1, 3, 5]),
        ("[a] numjobs=2 [b]", [0, 2, 4]),
        ("[a] filename=one [b] filename=two offset=1m [c] filename=one", [0, 3, 0]),
    ],
)
def test_where_jobs_lie(job_file, jobs, starts):
    requests = requests_of(job_file(f"[global] direct=1 size=1536k number_ios=1 {jobs}"))
    assert (requests["offset"] / MIB).to_list() == starts


def test_several_files_take_turns(job_file):
    requests = requests_of(job_file("[a] direct=1 size=24k nrfiles=3"))
    assert (requests["offset"] // KIB).to_list() == [0, 8, 16, 4, 12, 20]


@pytest.mark.parametrize("option", ["verify=crc32c", "verify_pattern=0xaa"])
def test_verify_reads_the_blocks_back_in_their_order(job_file, option):
    requests = requests_of(job_file(f"[a] {DEVICE} rw=randwrite size=64k {option}"))
    assert requests["op"].to_list() == ["write"] * 16 + ["read"] * 16
    assert requests["offset"][:16].to_list() == requests["offset"][16:].to_list()


def test_a_file_as_people_type_it(tmp_path, monkeypatch):
    monkeypatch.setenv("SIZE", "8k")
    (tmp_path / "common").write_text("direct = 1\n")
    text = "\ufeff; notes\r\n\r\n [my job] # this one\r\n\tinclude common\r\nsize=${SIZE} ; small\r\n"
    (tmp_path / "jobs.txt").write_text(text, encoding="utf-8")
    assert requests_of(tmp_path / "jobs.txt").select("app", "offset").rows() == [
        ("my job", 0),
        ("my job", 4096),
    ]


def test_a_job_without_direct_is_pointed_out(job_file):
    with pytest.warns(KilnsimWarning, match=r"\[a\] runs as with direct=1"):
        read_job_file(job_file("[a] size=1m"))


@pytest.mark.parametrize(
    "options",
    [
        *(
            "direct=0",
            "buffered=1",
            "ioengine=mmap",
            "exec_prerun=reboot",
            "read_iolog=log",
            "zonemode=strided",
        ),
        *("steadystate=iops:1%", "iodepht=4", "prioclass=1", "buffer_compress_percentage=50", "rw=read:4k"),
        *("rw=randread random_distribution=pareto:0.9", "rw=randrw percentage_random=10,90", "time_based"),
        *(
            "bs=4KiB",
            "size=1.5g",
            "runtime=10min",
            "bs=4k,8k,16k,32k",
            "bssplit=4k/50:8k/20",
            "bssplit=8k/50:12k/50",
        ),
        *(
            "size=${NOT_SET_ANYWHERE}",
            "numjobs=0",
            "numjobs=$ncpus",
            "wait_for=b",
            "filename=/dev/sdy",
            "size=1k",
        ),
        *("rate=1m rate_iops=5", "loops=2 io_size=1m", "rw=randrw verify=md5", "numjobs=2 exitall", "bs"),
        "ramp_time=1",
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(job_file, options):
    lines = f"[a] {DEVICE} {options}".split()
    with pytest.raises(kilnsim.InputError, match=re.escape(f"jobs.fio, line {len(lines)}: {lines[-1]}: ")):
        read_job_file(job_file(" ".join(lines)))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[global] direct=1", "has no job"),
        ("rw=read [a]", "line 1: 'rw=read': a section begins"),
        ("[Global] [a]", r"write \[global\]"),
        ("[a] numjobs=1025", "the limit is 1,024"),
        ("[a] filename=/dev/sdx [b] filename=/dev/sdy", "Kilnsim has one device"),
        ("[a] filename=/dev/sdx [b] size=1m", "Kilnsim has one device"),
        ("[a] filename=data", "give size"),
        (f"[big] {DEVICE} size=1t", "job big .* give 1TiB from 0B"),
    ],
)
def test_a_faulty_file(job_file, text, words):
    with pytest.raises(kilnsim.InputError, match=words):
        kilnsim.run("ideal", job_file(text))


def test_a_file_that_includes_itself(tmp_path):
    (tmp_path / "loop.fio").write_text("[a]\ninclude loop.fio\n")
    with pytest.raises(kilnsim.InputError, match="without end"):
        read_job_file(tmp_path / "loop.fio")


def test_each_honoured_option_is_read():
    package = Path(kilnsim.__file__).parent / "config/fio"
    code = "".join(path.read_text() for path in package.glob("*.py") if path.name != "options.py")
    assert [name for name in HONOURED if f'"{name}"' not in code] == []
    assert not HONOURED & WITHOUT_BEARING


def test_the_manual_s_file_gives_the_same_figures_as_its_description(tmp_path, capsys):
    page = (Path(__file__).parents[1] / "docs" / "fio.md").read_text()
    (tmp_path / "jobs.fio").write_text(re.search(r"```ini\n(.*?)```", page, re.DOTALL)[1])
    describe(str(tmp_path / "jobs.fio"))
    (tmp_path / "jobs.toml").write_text(capsys.readouterr().out)
    first, second = (kilnsim.run("ideal", tmp_path / name) for name in ("jobs.fio", "jobs.toml"))
    assert first["flows"][0]["host"]["bytes_written"] == 64 * MIB
    assert json.dumps(first["flows"]) == json.dumps(second["flows"])
