"""`kilnsim serve` on a socket of the test's own, with fio and qemu-img as its clients."""

import json
import random
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from field_names import undeclared_in

import kilnsim
from kilnsim.simulation.state import apps_in

pytestmark = pytest.mark.skipif(
    not all(map(shutil.which, ("nbdkit", "fio", "qemu-img"))), reason="needs .ci/packages-nbd.txt"
)
MIB = 1 << 20


class Server:
    def __init__(self, folder):
        self.folder = folder
        self.socket = folder / "ssd"
        self.uri = f"nbd+unix:///?socket={self.socket}"
        self.result = None

    @contextmanager
    def running(self, *options, end=signal.SIGTERM):
        line = [sys.executable, "-m", "kilnsim", "serve", "ideal", "--socket", "ssd", "--json", *options]
        with subprocess.Popen(
            line, cwd=self.folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        ) as process:
            try:
                assert process.stderr.readline().decode() == f"serving {self.uri}\n"
                yield
            finally:
                process.send_signal(end)
                output, complaint = process.communicate(timeout=60)
        assert process.returncode == 0, complaint
        assert not self.socket.exists()
        self.result = json.loads(output)
        assert "--plugin" in options or undeclared_in(self.result) == []  # a plug-in brings its own fields

    def call(self, *line):
        return subprocess.run(line, cwd=self.folder, check=True, stdout=subprocess.PIPE, text=True).stdout

    def fio(self, *options):
        common = (
            "--name=test",
            "--ioengine=nbd",
            f"--uri={self.uri}",
            "--output-format=json",
            "--output=fio.json",
        )
        self.call("fio", *common, *options)
        return json.loads((self.folder / "fio.json").read_text())["jobs"][0]

    def io(self, *commands):
        printed = self.call(
            "qemu-io", "-f", "raw", "-t", "writeback", *(f"-c{each}" for each in commands), self.uri
        )
        assert "fail" not in printed


@pytest.fixture
def server():
    with tempfile.TemporaryDirectory() as folder:  # pytest's own paths are too long for a socket
        yield Server(Path(folder).resolve())


def test_fio_verifies_its_data_through_cleaning_and_the_trace_replays_to_the_same_figures(server):
    small = {"nand.blocks_per_plane": 64}
    with server.running(
        "--set=nand.blocks_per_plane=64", "--precondition=full", "--verify", "--trace=t.csv.gz", "--out=o"
    ):
        job = server.fio(
            "--rw=randwrite", "--bsrange=512-32k", "--size=8m", "--iodepth=16", "--verify=crc32c"
        )
    result = server.result
    assert job["read"]["io_bytes"] == job["write"]["io_bytes"] == result["host"]["bytes_written"] >= 7 * MIB
    assert result["verify"] == {"reads_checked": job["read"]["total_ios"], "mismatches": 0}
    assert result["nand"]["erases"] > 0
    assert kilnsim.Result.load(server.folder / "o").to_dict() == result
    replayed = kilnsim.run("ideal", server.folder / "t.csv.gz", overrides=small, replay="timestamps")
    assert (replayed["latency"], replayed["nand"]["programs"]) == (
        result["latency"],
        result["nand"]["programs"],
    )
    # A request that follows a completion at once may pass the device's own work of that instant.
    dependent = kilnsim.run("ideal", server.folder / "t.csv.gz", overrides=small)
    assert dependent["flows"][0]["replay"] == "dependent"
    assert dependent["latency.all.mean_us"] == pytest.approx(result["latency"]["all"]["mean_us"], rel=0.01)


def test_a_server_ends_with_the_migration_that_its_writes_have_left_owing(server):
    with server.running("--with=slc-cache", "--set=nand.cell=mlc", "--precondition=used"):
        server.io("write 0 256k")
    assert server.result["schemes"]["slc-cache"]["migrated_units"] == 64


def test_lost_data_is_an_io_error_until_it_is_written_again(server):
    old = ("errors.per_year=0.1", "nand.initial_data_age=365d", "ecc.max_retries=0", "ecc.uncorrectable=fail")
    with server.running("--precondition=full", *(f"--set={key}" for key in old)):
        with pytest.raises(subprocess.CalledProcessError) as failed:
            server.io("read 8k 4k")
        assert "Input/output error" in failed.value.stdout
        server.io("write -P 7 8k 4k", "read -P 7 8k 4k")
    assert (server.result["host"]["failed"], server.result["lifetime"]["worn_out"]) == (1, False)


def test_several_logical_units_are_refused(server):
    line = [
        sys.executable,
        "-m",
        "kilnsim",
        "serve",
        "ideal",
        "--socket=ssd",
        "--set=host.logical_units=rest,1MiB",
    ]
    done = subprocess.run(line, cwd=server.folder, capture_output=True, text=True, timeout=60, check=False)
    assert (done.returncode, "NBD offers one disk" in done.stderr) == (2, True)


def test_a_saved_device_keeps_its_apps_names_through_the_server(server):
    trace = server.folder / "apps.csv"
    trace.write_text("time_ns,op,offset,size,app\n0,write,0,4096,mail\n")
    kilnsim.run("ideal", trace, save_state=server.folder / "before")
    (server.folder / "disk").write_bytes(bytes(4096))
    with server.running("--image=disk", "--load-state=before", "--save-state=after"):
        server.io("write 0 4k")
    assert apps_in(server.folder / "after") == ["mail"]


def test_contents_and_the_devices_state_outlive_the_server(server):
    (server.folder / "source").write_bytes(random.Random(1).randbytes(MIB) + bytes(MIB))
    with server.running("--image=disk", "--save-state=state", end=signal.SIGINT):
        size = json.loads(server.call("qemu-img", "info", "--output=json", server.uri))["virtual-size"]
        server.call("qemu-img", "convert", "-n", "-f", "raw", "-O", "raw", "source", server.uri)
    assert size == server.result["capacity_bytes"] == (server.folder / "disk").stat().st_size
    assert (server.folder / "disk").stat().st_blocks * 512 < 2 * MIB

    with server.running("--image=disk", "--load-state=state"):
        server.call("qemu-img", "dd", "-f", "raw", "bs=64k", "count=32", f"if={server.uri}", "of=copy")
    assert (server.folder / "copy").read_bytes() == (server.folder / "source").read_bytes()
    assert server.result["nand"]["reads"] == MIB // 4096

    with server.running("--image=disk"):
        server.io("read 100M 4k")
    assert (server.result["workload"]["precondition"], server.result["nand"]["reads"]) == ("full", 1)


def test_flush_fua_trim_and_zero_reach_the_model(server):
    with server.running("--set=cache.size=1MiB", "--trace=trace.csv"):
        changes = ("write -P7 0 16k", "flush", "write -f -P7 16k 4k", "discard 4k 4k", "write -z 8k 4k")
        server.io(*changes, "read -P7 0 4k", "read -P0 4k 8k", "read -P7 12k 8k")
    host = server.result["host"]
    assert (host["bytes_written"], host["bytes_discarded"]) == (24 << 10, 4096)
    assert server.result["latency"]["flush"]["max_us"] == 4 * 200
    assert server.result["latency"]["write"]["max_us"] == 200


def test_paced_requests_take_the_models_time_and_queue_in_it(server):
    with server.running("--pace", "--precondition=full", "--set=nand.read_latency=20ms"):
        job = server.fio("--rw=randread", "--iodepth=4", "--io_size=64k", "--size=1m")
    assert job["read"]["clat_ns"]["min"] > 19e6
    assert job["read"]["runtime"] >= 16 * 20 - 1
    assert server.result["latency"]["read"]["max_us"] > 40_000


def test_it_ends_with_a_client_still_there_and_keeps_others_from_its_files(server, command):
    with socket.socket(socket.AF_UNIX) as client, server.running("--image=disk"):
        client.connect(str(server.socket))
        assert client.recv(8) == b"NBDMAGIC"
        assert server.socket.stat().st_mode & 0o022 == 0  # connecting takes leave to write
        second = command(
            "serve", "ideal", "--socket", server.folder / "other", "--image", server.folder / "disk"
        )
        assert (second.returncode, "another server" in second.stderr) == (2, True)
    assert server.result["host"]["reads"] == 0


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--socket", "taken"], "exists"),
        (["--socket", "s" * 110], "too long"),
        (["--image", "disk.qcow2"], "raw image"),
        (["--image", "taken"], "choose a larger device"),
        (["--save-state", "taken"], "is not a saved device"),
        (["--load-state", "taken", "--verify"], "give the --image that it had"),
        (["--image", "x.csv", "--trace", "x.csv"], "two purposes"),
    ],
)
def test_bad_options_are_refused_and_lose_nothing(server, options, words):
    with (server.folder / "taken").open("wb") as taken:
        taken.truncate(1 << 30)
    line = [sys.executable, "-m", "kilnsim", "serve", "ideal", "--socket", "ssd", *options]
    refused = subprocess.run(line, cwd=server.folder, capture_output=True, text=True, timeout=60)
    assert (refused.returncode, words in refused.stderr) == (2, True), refused.stderr
    assert [(path.name, path.stat().st_size) for path in server.folder.iterdir()] == [("taken", 1 << 30)]


def test_a_qcow2_image_is_known_by_its_content(server, command):
    server.call("qemu-img", "create", "-f", "qcow2", "vm.img", "8M")
    before = (image := server.folder / "vm.img").read_bytes()
    refused = command("serve", "ideal", "--socket", server.socket, "--image", image)
    assert (refused.returncode, "is not a raw image" in refused.stderr) == (2, True)
    assert image.read_bytes() == before


@pytest.mark.skipif(not shutil.which("mke2fs"), reason="needs mke2fs")
def test_metadata_is_found_again_when_the_disk_is_formatted_anew(server):
    """Groups of 1,024 blocks have a copy of the superblock at 4 MiB. One group of 4,096 has none."""
    for name, group in (("small", 1024), ("large", 4096)):
        server.call("mke2fs", "-qF", "-t", "ext2", "-b", "4096", "-g", str(group), "-N", "64", name, "16M")
    formatted = [f"write -s {name} 0 8k" for name in ("small", "large")]
    probe = "write 4M 4k"

    def units_in_nvm(*commands):
        with server.running("--with=metadata-nvm", "--verify"):
            server.io(*commands)
        return server.result["nvm"]["unit_writes"]

    assert units_in_nvm(probe) == 0
    assert units_in_nvm(formatted[0], probe) == units_in_nvm(formatted[0]) + 1
    superblock_first = "write -s small 0 4k", "read 8M 4k", "write -s descriptors 4k 4k"
    (server.folder / "descriptors").write_bytes((server.folder / "small").read_bytes()[4096:8192])
    assert units_in_nvm(*superblock_first, probe) == units_in_nvm(*superblock_first) + 1
    assert units_in_nvm(*formatted, probe) == units_in_nvm(*formatted)


def test_zeros_keep_their_room_in_the_image_unless_they_may_be_trimmed(server):
    def room():
        return (server.folder / "disk.raw").stat().st_blocks * 512

    with server.running("--image", "disk.raw"):
        server.io("write -z 0 4M")
        assert room() >= 4 * MIB
        server.call("qemu-io", "-f", "raw", "-d", "unmap", "-cwrite -zu 0 4M", server.uri)
        assert room() < MIB


def test_a_served_device_has_its_plug_in(server, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(server.folder / "cache"))
    server.call(sys.executable, "-m", "kilnsim", "plugin", "new", "ecc.retry", "mine")
    with server.running("--plugin", "mine.cpp", "--with", "mine.toml"):
        server.io("write 0 4k", "read 0 4k")
    assert server.result["schemes"]["mine"]["shifted_reads"] == 1
