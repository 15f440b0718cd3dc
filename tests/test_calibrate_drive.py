"""Fits of a whole drive to measurements that come from a formula, so that the right values are known."""

import json
import math
import os
import shutil
import subprocess

import numpy as np
import pytest

import kilnsim
from kilnsim import InputError, KilnsimWarning, _core
from kilnsim.calibrate import calibrate_drive, write_jobs
from kilnsim.calibrate.drive import sustained_writes
from kilnsim.calibrate.drive.ambiguity import ambiguities
from kilnsim.calibrate.drive.counters import write_amplification
from kilnsim.calibrate.drive.fitting import read_measurements
from kilnsim.calibrate.drive.sustained_writes import Writes

CAPACITY, BLOCK, BLOCKS, KEPT = 200 << 20, 256 * 4096, 284, 4
PROGRAM_US, READ_US = 300, 80
START = {
    "nand.blocks_per_plane": 256,
    "nand.pages_per_block": 256,
    "ftl.spare": 0.15,
    "nand.erase_latency": "1us",
}
HEADING = "kind,distribution,fill,request_bytes,queue_depth,drive_bytes,iops,write_amplification,held_out\n"


@pytest.fixture(autouse=True)
def short_runs(monkeypatch):
    monkeypatch.setattr(sustained_writes, "_MEASURED_BYTES", 20 << 20)


def by_formula(fill):
    """Of one die. A victim's valid share u solves u = exp(-(1 - u) * room / data)."""
    valid = 0
    for _ in range(500):
        valid = math.exp((valid - 1) * (BLOCKS - KEPT) * BLOCK / (fill * CAPACITY))
    amplification = 1 / (1 - valid)
    return 1e6 / (amplification * PROGRAM_US + (amplification - 1) * READ_US), amplification


def table(folder, held_out_by=1):
    lines = []
    for fill, by, held_out in ((1, 1, "no"), (0.75, held_out_by, "yes"), (0.5, 1, "no")):
        iops, amplification = by_formula(fill)
        lines.append(
            f"sustained-writes,random,{fill},4096,8,{CAPACITY},{iops * by},{amplification},{held_out}\n"
        )
    (folder / "drive.csv").write_text(HEADING + "".join(lines))
    return folder / "drive.csv"


def test_the_fit_finds_the_space_and_the_times_and_what_is_held_out_has_no_say(tmp_path):
    fit = calibrate_drive("ideal", table(tmp_path), START, out=tmp_path / "mine.toml")
    assert int(fit.device["nand.blocks_per_plane"]) == pytest.approx(BLOCKS, rel=0.02)
    assert _core.nanoseconds(fit.device["nand.program_latency"]) == pytest.approx(1000 * PROGRAM_US, rel=0.05)
    assert fit.errors("held_out")["worst_percent"] < 3
    assert fit.ambiguous["nand.erase_latency"] == []
    assert fit.undecided["ftl.placement"] == ["plain", "single-log"]  # alike under uniform writes
    assert kilnsim.run(tmp_path / "mine.toml", {"flow": [{"requests": 1}]})["capacity_bytes"] == CAPACITY

    other = calibrate_drive("ideal", table(tmp_path, held_out_by=2), START)
    assert other.device == fit.device
    assert other.errors("held_out")["worst_percent"] == pytest.approx(50, abs=2)


def test_keys_with_one_effect_are_named_together():
    slopes = {"a": [1, 1, 0], "b": [0, 0, 1], "twin": [0.5, 0.5, 0], "idle": [0, 0, 0], "own": [1, -1, 0]}
    found = ambiguities({key: np.array(slope, float) for key, slope in slopes.items()}, turned=["a", "b"])
    assert dict(found) == {"twin": ["a"], "idle": []}


def test_a_table_from_a_spreadsheet_with_repeats(tmp_path):
    rows = ["Sustained-Writes;0,5;4096;8;100", "sustained-writes;0,5;4096;8;200,5"]
    rows += [f"sustained-writes;{fill};4096;8;70" for fill in ("0,7", "")]
    (tmp_path / "t.csv").write_text(
        "\ufeffMine\r\nKind;Fill;Request bytes;Queue depth;IOPS\r\n" + "\r\n".join(rows)
    )
    (read,) = read_measurements([tmp_path / "t.csv"]).values()
    assert [(row.conditions.fill, row.measured["iops"], row.held_out) for row in read] == [
        (0.5, 150.25, False),
        (0.7, 70, True),
        (1, 70, False),
    ]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (",fill,", ",fil,", "unknown column 'fil'; the nearest is fill"),
        ("random,1,", "random,100,", "line 2: fill is 100"),
        ("random,1,", "pareto:0.9,1,", "line 2: Kilnsim can honour"),
        ("1,4096,8", "1,,8", "line 2: sustained-writes needs request_bytes"),
        ("random,1,", "zipf:0.8,1,", "add --set ftl.allocation=superblock"),
        (",no", ",yes", "all of sustained-writes is held out"),
    ],
)
def test_tables_that_are_refused(tmp_path, old, new, message):
    path = table(tmp_path)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        calibrate_drive("ideal", path, START)


def smart_row(name, value):
    return f"247 {name} 0x0032   100   100   000    Old_age   Always       -       {value}\n"


def smart_json(**values):
    rows = [{"name": name, "value": 100, "raw": {"value": value}} for name, value in values.items()]
    return json.dumps({"ata_smart_attributes": {"table": rows}}, indent=2)


COUNTERS = {
    "ocp": lambda host, media: (
        f"  Physical media units written -\t\t0 {media}\n  Physical media units read - 0 7\n"
    ),
    "ocp as JSON": lambda host, media: json.dumps({"Physical media units written": {"hi": 0, "lo": media}}),
    "grouped digits": lambda host, media: f"Physical Media Units Written        : {media:,}\r\n",
    "intel": lambda host, media: (
        f"nand_bytes_written : 100%  sectors: {media // 10}\nhost_bytes_written : 100%  sectors: {host // 10}\n"
    ),
    "intel as JSON": lambda host, media: json.dumps(
        {
            f"{name}_bytes_written": {"normalized": 100, "raw": n}
            for name, n in (("nand", media), ("host", host))
        }
    ),
    "smartctl": lambda host, media: (
        smart_row("Host_Program_Page_Count", host)
        + smart_row("FTL_Program_Page_Count", media - host)
        + "\nSelf-test 1\n"
    ),
    "smartctl as JSON": lambda host, media: smart_json(Host_Writes_32MiB=host, NAND_Writes_32MiB=media),
}


@pytest.mark.parametrize("form", COUNTERS)
def test_counters_give_the_write_amplification(tmp_path, form):
    before, after = tmp_path / "before.txt", tmp_path / "after.txt"
    before.write_text(COUNTERS[form](50_000, 70_000))
    after.write_text(COUNTERS[form](60_000, 95_000))
    assert write_amplification(before, after, host_bytes=10_000) == 2.5
    with pytest.raises(InputError, match="swapped"):
        write_amplification(after, before, host_bytes=10_000)
    with pytest.warns(KilnsimWarning, match="no known count of flash writes has grown"):
        assert write_amplification(before, before, host_bytes=10_000) is None


def test_the_command_writes_jobs_and_warns(tmp_path, command):
    assert "ERASE THE DRIVE" in command("calibrate", "--write-jobs", "mine").stderr
    files = [path for path in (tmp_path / "mine").rglob("*") if path.is_file()]
    assert {path.suffix for path in files} == {".fio", ".sh"}
    assert all("ERASE THE DRIVE" in path.read_text() and not os.access(path, os.X_OK) for path in files)
    with pytest.raises(InputError, match="has no results"):
        calibrate_drive("ideal", tmp_path / "mine")
    (tmp_path / "mine/measure.sh").write_text("my own")
    with pytest.raises(InputError, match="is not one that calibrate wrote"):
        write_jobs(tmp_path / "mine")


@pytest.mark.filterwarnings("ignore:.*has no results of")
def test_the_script_asks_first_and_its_results_are_read(tmp_path):
    """The tools are stand-ins, and the drive is a name that nothing opens."""
    script, tools, drive = write_jobs(tmp_path / "my jobs"), tmp_path / "bin", tmp_path / "drive"
    report = json.dumps({"jobs": [{"error": 0, "write": {"iops": 500.0, "io_bytes": 1 << 30}}]})
    bodies = {
        "blkdiscard": 'echo erased >> "$DRIVE.log"',
        "fio": f'test -f "$3" && echo \'{report}\' > "${{2#--output=}}" && echo fio >> "$DRIVE.log"',
        "nvme": 'echo "Physical media units written - 0 $(( $(grep -c fio "$DRIVE.log") << 31 ))"',
        "smartctl": "exit 2",
    }
    tools.mkdir()
    for name, body in bodies.items():
        (tools / name).write_text(f"#!/bin/sh\n{body}\n")
        (tools / name).chmod(0o755)
    for name in ("dirname", "mkdir", "mv", "grep"):
        (tools / name).symlink_to(shutil.which(name))
    wanted = {trial.name for trial in sustained_writes.SustainedWrites().trials()}
    others = [
        tmp_path / "my jobs/results" / job.name
        for job in script.parent.glob("jobs/*")
        if job.name not in wanted
    ]

    def answer(text):
        line = [shutil.which("sh"), script, drive]
        return subprocess.run(
            line, input=text, text=True, env={"PATH": str(tools)}, capture_output=True, check=False
        )

    assert answer("yes\n").returncode == 2
    assert not drive.with_suffix(".log").exists()
    for folder in others:  # as if they had been run
        folder.mkdir(parents=True)
    assert answer(f"erase {drive}\n").returncode == 0
    assert drive.with_suffix(".log").read_text().count("erased") == len(wanted)
    for folder in others:
        folder.rmdir()
    (rows,) = read_measurements([script.parent]).values()
    assert all(row.measured == {"iops": 500, "write_amplification": 2} for row in rows)
    assert [row.conditions for row in rows if row.held_out] == [
        Writes(4096, 128, fill=0.75),
        Writes(4096, 128, "zoned:80/20:20/80", drive_bytes=1 << 30),
    ]
