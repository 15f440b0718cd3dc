"""The guest on the device in a real gem5, which KILNSIM_GEM5 names. docs/gem5.md has what these print."""

import gzip
import hashlib
import json
import os
import random
import re
import statistics
import subprocess
from pathlib import Path

import polars as pl
import pytest

from kilnsim.fullsystem.gem5.installation import find_gem5
from kilnsim.guest.build import build_guest
from kilnsim.support.files import bundled

pytestmark = pytest.mark.skipif("KILNSIM_GEM5" not in os.environ, reason="KILNSIM_GEM5 names no gem5")
CPU_MODELS = ("atomic", "timing", "o3")
MACHINE = ("--soc=mobile", "--cpus=2")  # a little core and a big one; the tests share its boot
TINY = (bundled("workloads") / "guest" / "tiny.toml").read_text()
APPS = ["messaging", "browser", "camera", "install"]


def shell_job(lines, file_system="none", **more):
    top = {"file_system": file_system, "size": "64MiB", **more}
    keys = "".join(f"{key} = {json.dumps(value)}\n" for key, value in top.items())
    return keys + shell_app(lines, "big")


def shell_app(lines, cores):
    return f'[[app]]\nname = "{cores}"\ncores = "{cores}"\nshell = {json.dumps(lines)}\n'


@pytest.fixture
def attempt(command, tmp_path):
    def run(device, workload, *options):
        """On blank flash, unless the options name a state."""
        if not any(option.startswith(("--precondition", "--load-state", "--restore")) for option in options):
            options = ("--precondition=empty", *options)
        (tmp_path / "work.toml").write_text(workload)
        return command("gem5", "run", device, "work.toml", *MACHINE, "--verify", "--json", *options)

    return run


def statistic(folder, name):
    return float(
        re.search(rf"^{re.escape(name)} +(\S+)", (folder / "stats.txt").read_text(), re.MULTILINE)[1]
    )


@pytest.mark.parametrize(("file_system", "cpu"), [*(("f2fs", cpu) for cpu in CPU_MODELS), ("ext4", "timing")])
def test_apps_reach_the_device_under_their_names(run, command, tmp_path, file_system, cpu):
    workload = TINY.replace("f2fs", file_system)
    result = run(
        "phone-ufs", workload, "--controller=nvme", "--cpu", cpu, "--out", "out", "--trace", "trace.csv"
    )
    print(file_system, cpu, result["guest"], result["host"], result["write_amplification"])
    assert [app["name"] for app in result["apps"]] == [app["name"] for app in result["guest"]["apps"]] == APPS
    written = {app["name"]: app["host"]["bytes_written"] for app in result["apps"]}
    assert written["camera"] >= 256 << 10 and written["install"] >= 2 * (128 << 10)
    assert result["simulated_s"] > 0 and 0 < result["guest"]["elapsed_s"] < 1

    for name in ("host.writes", "nand.programs", "nvme.io_commands", "verify.reads_checked"):
        part, figure = name.split(".")
        assert statistic(tmp_path / "out/gem5", f"system.ssd.{name}") == result[part][figure] > 0
    trace = json.loads(command("trace", "info", "trace.csv", "--json").stdout)
    assert trace["bytes_written"] == result["host"]["bytes_written"]


@pytest.mark.parametrize("controller", ["nvme", "ufs"])
def test_data_comes_back_from_the_flash_as_it_was_written(run, tmp_path, controller):
    """Direct, since the page cache would answer the apps' reads."""
    job = shell_job("pattern write $DISK 256KiB 7; pattern check $DISK 256KiB 7")
    options = ("--controller", controller, "--set=host.interface=" + controller, "--trace=trace.csv")
    result = run("ideal", job, "--cpu=timing", *options)
    assert result["host"]["bytes_written"] == result["host"]["bytes_read"] == 256 << 10
    assert result["nand"]["reads"] == 64
    trace = pl.read_csv(tmp_path / "trace.csv", comment_prefix="#")
    assert (trace["complete_ns"] > trace["time_ns"]).sum() >= result["host"]["reads"] > 0


@pytest.mark.parametrize("cpu", CPU_MODELS)
def test_a_direct_read_follows_the_flash_read_time_one_for_one(run, cpu):
    def mean_us(flash_us):
        options = ("--cpu", cpu, "--precondition=full", f"--set=nand.read_latency={flash_us}us")
        result = run("ideal", shell_job("direct-io read $DISK --count 100"), *options)
        assert result["latency"]["read"]["mean_us"] == flash_us
        return result["guest"]["direct_io"][0]["mean_us"]

    quick, slow = mean_us(100), mean_us(500)
    print(cpu, quick, slow)
    assert quick > 100
    assert slow - quick == pytest.approx(400, rel=0.05)


@pytest.mark.parametrize(("cpu", "interrupts"), [("timing", "msix"), ("timing", "intx"), ("o3", "msix")])
def test_two_cores_keep_deep_queues_full(run, cpu, interrupts):
    reads = "direct-io read $DISK --depth 64 --count 400"
    job = shell_job(reads) + shell_app(reads, "little")
    options = (
        "--cpu",
        cpu,
        "--interrupts",
        interrupts,
        "--precondition=full",
        "--set=nand.read_latency=200us",
    )
    result = run("ideal", job, *options)
    io = max(result["guest"]["direct_io"], key=lambda io: io["elapsed_s"])
    print(
        cpu,
        interrupts,
        io,
        result["nvme"],
        result["bus"],
        [flow["host"]["reads"] for flow in result["flows"]],
    )
    assert (result["host"]["reads"], result["nvme"]["most_outstanding"]) == (800, 128)
    assert io["elapsed_s"] == pytest.approx(800 * 200e-6, rel=0.05)  # the one die never rests
    uses_messages = interrupts == "msix"
    assert (
        (result["bus"]["message_interrupts"] > 0) == uses_messages != (result["bus"]["line_interrupts"] > 0)
    )
    # Each app stays on its core, and so in that core's queue.
    assert [flow["host"]["reads"] for flow in result["flows"]] == ([400, 400] if uses_messages else [800])


def test_a_file_written_before_a_checkpoint_is_intact_after_it(run, attempt):
    before = "pattern write old 1MiB 7; chmod 644 old; sync; m5op checkpoint"
    job = shell_job("pattern check /data/old 1MiB 7", "f2fs", before=before)
    straight = run("ideal", job, "--cpu=atomic", "--out=first")
    restored = run("ideal", job, "--cpu=timing", "--restore=first/gem5/checkpoint-1")
    # An FTL that had forgotten the file would answer without reading flash.
    assert restored["nand"]["reads"] == straight["nand"]["reads"] >= 256
    other = attempt("ideal", job, "--restore=first/gem5/checkpoint-1", "--set=nand.blocks_per_plane=512")
    assert "saved with nand.blocks_per_plane = 1024" in other.stderr


def test_a_checkpoint_among_deep_queues_loses_no_request(run):
    reads = "direct-io read $DISK --jobs 2 --depth 32 --count 150"
    job = shell_job(f"{reads} & usleep 30000; m5op checkpoint; wait $!")
    options = ("--cpu=timing", "--set=nand.read_latency=300us")
    straight = run("ideal", job, *options, "--precondition=full", "--out=first")
    restored = run("ideal", job, *options, "--restore=first/gem5/checkpoint-1")
    assert straight["host"]["reads"] == restored["guest"]["direct_io"][0]["requests"] == 300
    assert 0 < restored["host"]["reads"] < 300


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ("echo c > /proc/sysrq-trigger", "kernel panicked: sysrq"),
        ("sleep 1000", "the guest hangs"),
        ("false", "'before' lines failed"),
    ],
)
def test_a_guest_that_fails_says_why(attempt, lines, words):
    failed = attempt("ideal", shell_job("true", before=lines), "--cpu=atomic", "--patience=0.5")
    print(failed.stderr)
    assert (failed.returncode, words in failed.stderr) == (1, True)


@pytest.mark.parametrize("file_system", ["f2fs", "ext4"])
def test_linuxs_ufs_driver_brings_the_apps_tags_and_turns_write_booster_on(run, file_system):
    result = run("phone-ufs", TINY.replace("f2fs", file_system), "--cpu=atomic", "--with=slc-cache")
    print(file_system, result["guest"], result["ufs"], result["host"])
    assert [app["name"] for app in result["apps"]] == APPS
    assert result["apps"][2]["host"]["bytes_written"] >= 256 << 10
    assert result["ufs"]["write_booster"]
    assert result["ufs"]["link_to_host_mb_s"] == pytest.approx(
        2 * 11_660.8 / 10
    )  # two lanes of HS-G4B, 8b/10b


def test_a_read_after_hibernation_pays_for_waking(run):
    def mean_us(wake_us):
        lines = "for i in 1 2 3 4 5; do usleep 15000; direct-io read $DISK --count 1; done"
        options = ("--cpu=atomic", "--precondition=full", f"--set=power.wake_time={wake_us}us")
        result = run("phone-ufs", shell_job(lines), *options)
        assert result["ufs"]["hibernations"] >= 5
        return statistics.fmean(io["mean_us"] for io in result["guest"]["direct_io"])

    quick, slow = mean_us(100), mean_us(1100)
    print(quick, slow)
    assert slow - quick == pytest.approx(1000, rel=0.05)


def test_a_system_of_ones_own_reads_its_sparse_partition(command, tmp_path):
    """Our guest's files stand in for Android's."""
    assert command("gem5", "export", "tiny", "files").returncode == 0
    (tmp_path / "Image.gz").write_bytes(gzip.compress(build_guest().kernel.read_bytes(), 1))
    (tmp_path / "tree").mkdir()
    data = random.Random(1).randbytes(300_000)
    (tmp_path / "tree/data").write_bytes(data)
    for line in ("mke2fs -q -t ext4 -b 4096 -d tree raw.img 32M", "img2simg raw.img system.img"):
        subprocess.run(line.split(), cwd=tmp_path, check=True)
    (tmp_path / "script").write_text(
        "echo 1 > /sys/bus/pci/rescan\n"
        "until [ -b /dev/sda2 ]; do usleep 20000; done\n"
        "grep PARTNAME /sys/class/block/sda2/uevent\n"
        "mount -t ext4 -o ro /dev/sda2 /data\n"
        "echo boot completed; usleep 2000; md5sum /data/data; echo all read; sleep 100\n"
    )
    system = [
        *(
            "gem5",
            "run",
            "phone-ufs",
            "--cpus=1",
            "--kernel=Image.gz",
            "--ramdisk=files/initramfs",
            "--script=script",
        ),
        f"--command-line={(tmp_path / 'files/command-line').read_text()}",
        *("--measure-from=boot completed", "--until=all read", "--verify", "--json"),
    ]
    first = command(*system, "--partition=misc=:1MiB", "--partition=system=system.img", "--out=first")
    assert first.returncode == 0, first.stderr
    assert "PARTNAME=system" in json.loads(first.stdout)["guest"]["output"]
    again = command(*system, "--restore=first/gem5/checkpoint-2")
    assert again.returncode == 0, again.stderr
    for result in (json.loads(first.stdout), json.loads(again.stdout)):
        print(result["guest"], result["host"], result["nand"]["reads"])
        assert f"{hashlib.md5(data).hexdigest()}  /data/data" in result["guest"]["output"]
        assert result["guest"]["cpu"] == "timing"
        assert result["nand"]["reads"] >= len(data) / (16 << 10)  # the image went through the FTL
        assert result["verify"]["mismatches"] == 0


@pytest.mark.parametrize(
    ("example", "device", "ssd"),
    [("gem5_system.py", "ideal", "system.ssd"), ("gem5_arm_board.py", "phone-ufs", "board.ssd")],
)
def test_a_script_of_ones_own(command, tmp_path, example, device, ssd):
    assert command("gem5", "export", "tiny", "files", "--device", device).returncode == 0
    (tmp_path / "files/settings").write_text(command("embed", "settings", "phone-ufs").stdout)
    gem5, plugin = find_gem5(Path(os.environ["KILNSIM_GEM5"])), command("gem5", "build").stdout.strip()
    script = bundled("examples") / example
    subprocess.run([gem5.binary, "--listener-mode=off", script, plugin, "files"], cwd=tmp_path, check=True)
    assert "@kilnsim done" in (tmp_path / f"m5out/{ssd.partition('.')[0]}.terminal").read_text()
    result = json.loads(command("embed", "result", "m5out/report.json", "--json").stdout)
    assert [app["name"] for app in result["apps"]] == ["10001", "10002", "10003", "10004"]
    assert statistic(tmp_path / "m5out", f"{ssd}.host.writes") == result["host"]["writes"] > 0


def test_dma_reaches_memory_on_an_arm_board_without_caches_or_is_refused(command, tmp_path):
    assert command("gem5", "export", "tiny", "files").returncode == 0
    (tmp_path / "files/settings").write_text(command("embed", "settings", "ideal").stdout)
    compiler = ["aarch64-linux-gnu-gcc", "-nostdlib", "-static", "-Wl,-N,--build-id=none,-Ttext=0x10"]
    subprocess.run(
        [*compiler, "-o", tmp_path / "files/boot", Path(__file__).with_name("identify.S")], check=True
    )
    script = (bundled("examples") / "gem5_arm_board.py").read_text().replace('"ufs"', '"nvme"')
    (tmp_path / "board.py").write_text(script)
    gem5, plugin = find_gem5(Path(os.environ["KILNSIM_GEM5"])), command("gem5", "build").stdout.strip()
    line = [gem5.binary, "--listener-mode=off", "board.py", plugin, "files"]
    subprocess.run(line, cwd=tmp_path, check=True)
    assert (tmp_path / "m5out/board.terminal").read_text().startswith("Kilnsim")

    added = "ssd.add_to_board(board)"
    (tmp_path / "board.py").write_text(script.replace(added, f"{added}\nboard.dmabridge.ranges = []"))
    cut_off = subprocess.run(line, cwd=tmp_path, check=False, capture_output=True, text=True)
    assert "DMA does not reach the memory at 0x80000000" in cut_off.stderr
