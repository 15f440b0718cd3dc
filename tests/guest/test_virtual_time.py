"""`kilnsim qemu run`: Linux's own drivers on our controllers, in the guest's time. docs/qemu.md has what these print."""

import gzip
import hashlib
import json
import random
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

from kilnsim.guest import cpio
from kilnsim.guest.build import build_guest

MIB = 1 << 20
ON_UFS = "--set=host.interface=ufs"
WITH_BOOSTER = ["--with=slc-cache", "--set=nand.cell=mlc"]


def shell_job(lines, **more):
    keys = "".join(f"{key} = {json.dumps(value)}\n" for key, value in {"file_system": "none", **more}.items())
    return f"{keys}[[app]]\nshell = {json.dumps(lines)}\n"


@pytest.mark.parametrize("controller", [[], [ON_UFS]], ids=["nvme", "ufs"])
def test_a_direct_read_follows_the_flash_read_time_one_for_one(run, controller):
    reads = "direct-io read $DISK --count 200"
    # The second time the CPU never rests, so each completion has to interrupt it.
    job = shell_job(
        f"{reads}; while :; do :; done & renice -n 19 $!; direct-io read $DISK --count 40; kill $!",
        size="64MiB",
    )

    def means_us(flash_us):
        result = run(job, "--precondition=full", f"--set=nand.read_latency={flash_us}us", *controller)
        guests = [io["mean_us"] for io in result["guest"]["direct_io"]]
        assert flash_us <= result["latency"]["read"]["mean_us"] < guests[0] < flash_us + 25
        return guests

    quick, slow = means_us(100), means_us(500)
    print(controller, quick, slow)
    assert [late - early for early, late in zip(quick, slow, strict=True)] == pytest.approx(
        [400, 400], rel=0.02
    )


def test_a_trace_and_its_replay_each_hold_the_waking_of_ufs_once(run, command, tmp_path):
    job = shell_job("for i in 1 2 3 4; do usleep 50000; direct-io read $DISK --count 2; done", size="64MiB")
    keys = ("nand.read_latency=100us", "power.sleep_after=10ms", "power.wake_time=1ms")
    device = (ON_UFS, "--precondition=full", *(f"--set={key}" for key in keys))
    guests = [io["mean_us"] for io in run(job, *device, "--trace=trace.csv")["guest"]["direct_io"]]
    trace = pl.read_csv(tmp_path / "trace.csv", comment_prefix="#")
    recorded_us = ((trace["complete_ns"] - trace["time_ns"]) / 1e3).to_list()
    assert recorded_us == pytest.approx([1100, 100] * 4, abs=10)
    assert guests == pytest.approx([600] * 4, abs=60)
    replay = json.loads(command("run", "ideal", "trace.csv", *device, "--json").stdout)
    span_s = (trace["complete_ns"].max() - trace["time_ns"].min()) / 1e9
    assert replay["simulated_s"] == pytest.approx(span_s, abs=1.1e-3)  # a replay begins awake


def test_a_guest_meets_a_used_device_and_pays_for_its_writes_as_a_replay_does(guest, command, tmp_path):
    (tmp_path / "job.toml").write_text(shell_job("direct-io write $DISK --count 200"))
    ran = command("qemu", "run", "ideal", "job.toml", *WITH_BOOSTER, "--trace=trace.csv", "--json")
    replayed = command("run", "ideal", "trace.csv", *WITH_BOOSTER, "--precondition=used", "--json")
    result, replay = json.loads(ran.stdout), json.loads(replayed.stdout)
    assert (result["workload"]["precondition"], result["window"]["unpaid_bytes"]) == ("used", 0)
    assert result["write_amplification"] == pytest.approx(replay["write_amplification"], rel=0.03)
    assert result["write_amplification"] > 1.98  # into SLC cells, and out again unless it was overwritten


def test_the_cpu_s_work_takes_time_in_inverse_proportion_to_gips(run):
    job = shell_job("n=0; while [ $n -lt 5000 ]; do n=$((n + 1)); done")
    slow, quick = (run(job, f"--gips={gips}")["guest"]["apps"][0]["elapsed_s"] for gips in (1, 4))
    assert slow / quick == pytest.approx(4, rel=0.1)


def test_an_idle_hour_is_skipped_and_a_seed_repeats_beside_another_run(run, tmp_path):
    workload = """
        file_system = "f2fs"
        size = "64MiB"
        app = [{model = "messaging", count = 20, pause = "200s"}, {model = "camera", count = 2, size = "256KiB"}]
    """
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(
            lambda name: run(workload, ON_UFS, f"--trace={name}.csv", f"--out={name}"), "ab"
        )
    instructions = pytest.approx(second["guest"]["instructions"], rel=1e-6)  # see docs/qemu.md
    assert first["guest"] == second["guest"] | {"instructions": instructions}
    assert (tmp_path / "a.csv").read_bytes() == (tmp_path / "b.csv").read_bytes()
    assert "@kilnsim done" in (tmp_path / "a/qemu/console.txt").read_text()
    assert first["guest"]["elapsed_s"] > 1800
    assert first["guest"]["instructions"] < 1e9  # half a second's
    # Linux's clock, the device's and the trace's have kept together.
    trace = pl.read_csv(tmp_path / "a.csv")
    assert first["simulated_s"] == pytest.approx(first["guest"]["elapsed_s"], abs=0.01)
    assert trace["complete_ns"].max() / 1e9 == pytest.approx(first["guest"]["elapsed_s"], abs=0.01)
    writes = trace.filter(op="write")
    assert (writes["complete_ns"] - writes["time_ns"]).mean() / 1e3 == pytest.approx(
        first["latency"]["write"]["mean_us"]
    )
    assert writes.filter(app="camera")["size"].sum() == first["apps"][1]["host"]["bytes_written"] > 512 << 10


UNDER_RESETS = """
file_system = "{file_system}"
size = "128MiB"
mount_options = "discard"
before = '''
(for n in 1 2 3; do
    until read reads writes < /sys/class/block/${{SSD#/dev/}}/inflight && [ $((reads + writes)) -ge 4 ]; do usleep 3000; done
    reset-ssd && echo reset
done) &
'''
after = '''
echo 3 > /proc/sys/vm/drop_caches
sqlite3 messaging/app.db 'PRAGMA integrity_check; SELECT count(*) FROM item'
pattern check file/data 4MiB 7
cd /; umount /data; {fsck} $DISK > /tmp/verdict 2>&1; ! grep -E 'Fail|ASSERT|Fix' /tmp/verdict || exit 1
echo consistent; mount -t {file_system} $DISK /data
'''
app = [
    {{model = "messaging", count = 40}},
    {{model = "install", count = 1, size = "1MiB"}},
    {{name = "file", cores = [0], shell = "pattern write data 4MiB 7; direct-io read data --depth 16 --count 500"}},
    {{name = "pinned", cores = [{last_core}], shell = "grep Cpus_allowed_list /proc/self/status"}},
]
"""


@pytest.mark.parametrize(
    ("file_system", "cpus", "options"),
    [
        ("f2fs", 1, [ON_UFS, *WITH_BOOSTER]),
        ("ext4", 2, [ON_UFS, *WITH_BOOSTER, "--set=ufs.version=4.0"]),
        ("ext4", 2, []),
        ("f2fs", 1, ["--interrupts=intx"]),
    ],
    ids=["ufs", "ufs-mcq", "nvme", "nvme-intx"],
)
def test_a_file_system_and_sqlite_survive_resets_under_load(run, file_system, cpus, options):
    fsck = "e2fsck -fn" if file_system == "ext4" else "fsck.f2fs -f --dry-run"
    result = run(
        UNDER_RESETS.format(file_system=file_system, fsck=fsck, last_core=cpus - 1),
        f"--cpus={cpus}",
        *options,
    )
    output = result["guest"]["output"]
    assert output.count("reset") == 3
    assert output[-4:] == ["ok", "40", f"file/data: {4 * MIB} bytes intact", "consistent"]
    assert f"Cpus_allowed_list:\t{cpus - 1}" in output
    assert result["host"]["reads"] > 400
    if "ufs" in result:
        ufs = result["ufs"]
        assert ufs["write_booster"]
        megabits = 23_321.6 if cpus == 2 else 11_660.8  # HS-G5B and HS-G4B
        assert ufs["link_to_host_mb_s"] == pytest.approx(2 * megabits / 10)
        assert (ufs["mcq_requests"] >= ufs["io_commands"]) == (cpus == 2)
    else:
        assert (
            (result["bus"]["message_interrupts"] > 0) == (cpus == 2) != (result["bus"]["line_interrupts"] > 0)
        )
    assert sum(flow["host"]["writes"] > 0 for flow in result["flows"]) == cpus


THREE_DISKS = """
file_system = "none"
before = "for n in 0 1 2; do blockdev --getsize64 /dev/unit$n; done; dmesg | grep -o 'MCQ configured.*' || true"
after = '''
for n in 0 1 2; do pattern check /dev/unit$n 1MiB 1$n; done
dmesg -r | grep -E '^<[0-4]>.*(nvme|ufs|scsi|sd[ a-c])' || true
'''
app = [
    {name = "a", cores = [0], shell = "pattern write $DISK 1MiB 10"},
    {name = "b", cores = [1], shell = "pattern write /dev/unit1 1MiB 11; direct-io read /dev/unit1 --depth 8 --count 300"},
    {name = "c", cores = [2], shell = "pattern write /dev/unit2 1MiB 12"},
]
"""


@pytest.mark.parametrize(
    "options",
    [
        ["--set=host.interface=nvme", "--with=hmb"],
        [ON_UFS, "--set=ufs.version=4.1", "--set=ufs.queue_depth=64"],
    ],
    ids=["nvme-hmb", "ufs-mcq"],
)
def test_three_cores_each_use_a_queue_and_a_logical_unit(run, options):
    result = run(
        THREE_DISKS,
        "--cpus=3",
        "--precondition=full",
        "--set=host.logical_units=rest,8MiB,1MiB",
        *options,
    )
    output = [line for line in result["guest"]["output"] if "written" not in line]
    if "nvme" in result:
        assert result["nvme"]["host_memory_bytes"] == 64 * MIB
    else:
        assert (
            output.pop(3)
            == "MCQ configured, nr_queues=4, io_queues=3, read_queue=0, poll_queues=1, queue_depth=64"
        )
    assert output == [
        *map(str, (result["capacity_bytes"] - 9 * MIB, 8 * MIB, MIB)),
        *(f"/dev/unit{number}: {MIB} bytes intact" for number in range(3)),
    ]
    for each in (result["flows"], result["logical_units"].values()):
        assert [one["host"]["bytes_written"] for one in each] == [MIB] * 3
        assert [one["host"]["reads"] > 250 for one in each] == [False, True, False]


def test_linux_aborts_a_command_in_a_circular_queue_and_tries_it_again(attempt, tmp_path):
    """The one die takes 0.7 s for each read, and Linux waits for a second or two."""
    lines = "echo 1 > /sys/block/sda/device/timeout; direct-io read $DISK --depth 5 --count 5; echo all read"
    slow = (ON_UFS, "--set=ufs.version=4.0", "--precondition=full", "--set=nand.read_latency=700ms")
    done = attempt(shell_job("true", before=lines, size="64MiB"), *slow, "--out=o")
    console = (tmp_path / "o/qemu/console.txt").read_text()
    assert "left it unanswered" in done.stderr  # which rightly voids the run's figures
    pending = re.findall(r"cmd pending in the device\. tag = (\d+)\s+(.*)", console)
    assert pending
    for tag, next_line in pending:
        assert f"OCS aborted from controller for tag {tag}" in next_line
    assert "all read" in console and "@kilnsim done" in console
    # If a second try times out too, Linux resets the unit, and rightly finds no such task where one has since ended.
    assert [line for line in console.splitlines() if "failed" in line and "err=0 RTC=1" not in line] == []


def test_launches_on_androids_stack(run, tmp_path):
    workload = """
        stack = "android"
        file_system = "f2fs"
        size = "192MiB"
        memory = "24MiB"
        after = '''
        grep -E '/(system|data) ' /proc/mounts; tail -n 1 /proc/swaps
        echo 3 > /proc/sys/vm/drop_caches; head -c 1048576 /system/framework | md5sum
        '''
        app = [
            {name = "game", model = "launch", count = 2, size = "7MiB", heap = "40MiB", cores = "big"},
            {model = "camera", size = "1MiB", beside = "game", cores = "little"},
        ]
    """
    result = run(workload, "--memory-mib=256", "--trace=t.csv", ON_UFS)
    guest, trace = result["guest"], pl.read_csv(tmp_path / "t.csv")
    system, data, swap, checksum = guest["output"]
    assert system.startswith("/dev/dm-1 /system erofs ro") and swap.startswith("/dev/zram0")
    assert {"fsync_mode=nobarrier", "discard", "checkpoint_merge"} <= set(data.split()[3].split(","))
    assert checksum.split()[0] == hashlib.md5(build_guest().kernel.read_bytes()[:MIB]).hexdigest()
    assert guest["paging"]["bytes_evicted"] > 0 and guest["paging"]["bytes_swapped_out"] > 8 * MIB

    # The Pixel's launch reads 29.9 KiB at a time, a sixteenth of it from the system's partitions.
    own = trace.filter(op="read", app="game")["size"]
    assert own.sum() == pytest.approx(2 * 7 * MIB * 15 / 16, rel=0.05)
    assert own.mean() == pytest.approx(29.9 * 1024, rel=0.1)
    assert trace.filter(pl.col("offset") >= 192 * MIB, op="read").height > 0
    assert trace.filter(op="write", app="camera")["size"].sum() >= 2 * MIB
    assert len(guest["launches"]) == 2
    for launch in guest["launches"]:
        assert launch["major_faults"] == pytest.approx(7 * 1024 / 29.9, rel=0.1)
        assert launch["time_s"] > launch["bytes_read"] / 4096 * 25e-6  # the one die reads a page at a time


@pytest.mark.parametrize(("options", "disk"), [([], "nvme0n1p2"), ([ON_UFS], "sda2")], ids=["nvme", "ufs"])
def test_a_system_of_ones_own_boots_without_an_error_and_runs_code_from_its_partition(
    guest, command, tmp_path, options, disk
):
    """Our guest's files stand in for Android's."""
    (tmp_path / "tree").mkdir()
    data = random.Random(1).randbytes(300_000)
    (tmp_path / "tree/data").write_bytes(data)
    subprocess.run(
        ["mke2fs", "-q", "-t", "ext4", "-b", "4096", "-d", "tree", "system.img", "32M"],
        cwd=tmp_path,
        check=True,
    )
    init = f"""#!/bin/sh
        export PATH=/bin; busybox mount -t proc proc /proc; mount -t devtmpfs dev /dev
        for module in /lib/modules/boot/*; do insmod $module; done
        until [ -b /dev/{disk} ]; do usleep 20000; done
        mount /dev/{disk} /data -t ext4
        cp /bin/sqlite3 /data; sync; echo 3 > /proc/sys/vm/drop_caches
        /data/sqlite3 :memory: 'SELECT 6 * 7'; md5sum /data/data
        dmesg -r | grep -E '^<[0-4]>.*(nvme|ufs|scsi|sd[ a])'
        printf 'all read'; sleep 100000"""
    (tmp_path / "more.gz").write_bytes(gzip.compress(cpio.archive({"init": init.encode()})))
    done = command(
        *(
            "qemu",
            "run",
            "ideal",
            "--kernel",
            guest.kernel,
            "--ramdisk",
            guest.initramfs,
            "--ramdisk=more.gz",
        ),
        *(
            "--command-line",
            guest.command_line("vfio"),
            "--partition=misc=:1MiB",
            "--partition=system=system.img",
        ),
        *("--until=all read", "--verify", "--json", *options),
    )
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert result["guest"]["output"] == ["42", f"{hashlib.md5(data).hexdigest()}  /data/data"]
    assert result[result["guest"]["controller"]]["failed_commands"] == 0  # the boot is counted too
    assert result["nand"]["reads"] >= len(data) / 4096


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ("echo c > /proc/sysrq-trigger", "kernel panicked: sysrq"),
        ("sleep 100000", "the guest hangs: for 600 s"),
    ],
    ids=["panic", "hang"],
)
def test_a_guest_that_fails_says_why(attempt, tmp_path, lines, words):
    failed = attempt(shell_job("true", before=lines), "--out=o")
    assert (failed.returncode, words in failed.stderr) == (1, True), failed.stderr
    assert ("sysrq_handle_crash" in (tmp_path / "o/qemu/console.txt").read_text()) == ("sysrq" in lines)


def test_a_system_of_ones_own_that_panics_and_then_spins_is_ended(guest, command):
    line = guest.command_line("vfio").replace("panic=-1", "")
    failed = command(
        "qemu", "run", "ideal", "--kernel", guest.kernel, "--command-line", line, "--timeout=300"
    )
    assert failed.returncode == 1
    assert "panicked: VFS: Unable to mount root fs" in failed.stderr and "end Kernel panic" in failed.stderr


@pytest.mark.parametrize(
    ("more", "options", "words"),
    [
        ("", ["--qemu=/bin/true"], "QEMU 10.1 or later"),
        ("cores = [3]", [], "give --cpus 4"),
        ("", ["--until=login:"], "give its --kernel too"),
    ],
)
def test_bad_options_are_refused_before_the_boot(attempt, more, options, words):
    refused = attempt(shell_job("true") + more, *options)
    assert (refused.returncode, words in refused.stderr) == (2, True), refused.stderr


def test_without_qemu_and_apt_both_ways_are_named(command, tmp_path, monkeypatch):
    for name in ("PATH", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    failed = command("qemu", "which")
    assert failed.returncode == 1
    assert "Name one with --qemu" in failed.stderr and "apt-get install apt" in failed.stderr
