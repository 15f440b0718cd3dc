"""The C interface as a C program and as ctypes see it. tests/native/nvme_*.cpp drive its controller."""

import ctypes as c
import json
import os
import shlex
import subprocess

import pytest

import kilnsim
from kilnsim.config.device import configure
from kilnsim.fullsystem import embed

OK, FAILED, BAD_INPUT = 0, 1, 2
READ, WRITE = 0, 1
IDEAL = embed.settings_text(configure("ideal"))


class Request(c.Structure):
    _fields_ = [
        *((name, c.c_uint64) for name in ("id", "offset", "size")),
        *((name, c.c_uint32) for name in ("operation", "flags", "queue", "app", "file", "kind", "stream")),
        ("reserved", c.c_uint32 * 3),
    ]


class Ssd:
    """`ssd.name(...)` calls kilnsim_name on it, and raises with the status and the message."""

    library = c.CDLL(str(embed.library()))
    library.kilnsim_error.restype = c.c_char_p

    def __init__(self, settings=IDEAL):
        self.handle = c.c_void_p()
        self._check(self.library.kilnsim_open(settings.encode(), c.c_uint64(1), c.byref(self.handle)))

    def __del__(self):
        self.library.kilnsim_close(self.handle)

    def __getattr__(self, name):
        return lambda *arguments: self._check(
            getattr(self.library, f"kilnsim_{name}")(self.handle, *arguments)
        )

    def _check(self, status):
        if status != OK:
            raise RuntimeError(f"{status}: {self.library.kilnsim_error().decode()}")

    def send(self, **fields):
        self.submit(c.byref(Request(**{"size": 4096} | fields)))

    def __getitem__(self, name):
        value = c.c_double()
        self.figure(name.encode(), c.byref(value))
        return value.value


def test_the_example_compiles_as_its_comment_says_and_takes_the_flash_times(command, tmp_path):
    example = command("embed", "path", "examples").stdout.strip() + "/embed.c"
    flags = command("embed", "flags").stdout
    strict = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    subprocess.run(["cc", *strict, example, *shlex.split(flags), "-o", tmp_path / "embed"], check=True)
    settings = command("embed", "settings", "ideal", "--set", "nand.read_latency=30us").stdout
    printed = subprocess.check_output([tmp_path / "embed", settings, tmp_path / "report.json"], text=True)
    assert printed == "write: 200000 ns\nread: 30000 ns\n"
    result = json.loads(command("embed", "result", "report.json", "--json", "--out", "out").stdout)
    assert (result["nand"]["programs"], result["latency"]["all"]["mean_us"]) == (1, 115)
    assert kilnsim.Result.load(tmp_path / "out")["simulated_s"] == pytest.approx(230e-6)


def test_a_request_s_stream_selects_a_handle_and_is_recorded(tmp_path):
    ssd = Ssd(embed.settings_text(configure("ideal", ["fdp"])))
    ssd.record(bytes(tmp_path / "recorded.csv"))
    ssd.send(operation=WRITE, stream=5)
    with pytest.raises(RuntimeError, match="give 0 to 255"):
        ssd.send(operation=WRITE, stream=256)
    ssd.drain()
    ssd.record(None)
    embed.finish_trace(tmp_path / "recorded.csv", tmp_path / "trace.parquet")
    replayed = kilnsim.run("ideal", tmp_path / "trace.parquet", ["fdp"])
    assert ssd["schemes.fdp.handles.5.host_bytes"] == replayed["schemes.fdp.handles.5.host_bytes"] == 4096


def test_an_embedded_device_gives_the_result_of_replaying_its_own_trace(tmp_path):
    config = configure("phone-ufs", overrides={"nand.blocks_per_plane": 128})
    ssd = Ssd(embed.settings_text(config))
    ssd.precondition(b"full", c.c_double(1))
    ssd.record(bytes(tmp_path / "trace.csv"))
    for number in range(300):
        ssd.advance(c.c_uint64(number * 40_000))
        tags = {"app": number % 3, "kind": number % 3, "flags": number % 14 == 1}
        ssd.send(operation=number % 2, offset=number * 7919 % 1000 * 4096, size=8192, **tags)
    ssd.record(None)
    ssd.drain()
    ssd.write_report(bytes(tmp_path / "report.json"))

    embedded = embed.read_result(tmp_path / "report.json", config)
    replayed = kilnsim.run("phone-ufs", tmp_path / "trace.csv", overrides={"nand.blocks_per_plane": 128})
    assert embedded["host.reads"] == 150
    assert embedded.to_dict().keys() == replayed.to_dict().keys() - {"record"}
    # Only the replay knows that it is an open loop.
    unknown = {f"{side}_{rate}": None for side in ("offered", "served") for rate in ("iops", "mb_per_s")}
    assert embedded["host"] == replayed["host"] | unknown
    for part in ("latency", "nand", "energy", "apps", "config"):
        assert embedded[part] == replayed[part]
    for table in ("series", "latencies", "wear"):
        assert getattr(embedded, table).equals(getattr(replayed, table))


def test_the_end_of_a_measurement_migrates_what_the_requests_left_in_an_slc_cache():
    """Each unit goes to SLC cells, and is then due to be copied once."""
    ssd = Ssd(embed.settings_text(configure("ideal", ["slc-cache"], {"nand.cell": "mlc"})))
    ssd.precondition(b"used", c.c_double(0.5))
    for number in range(64):
        ssd.send(operation=WRITE, offset=number * 4096)
    ssd.drain()
    assert ssd["schemes.slc-cache.migrated_units"] == 0
    latency = ssd["latency.write.mean_us"]
    ssd.end_measurement()
    assert (ssd["schemes.slc-cache.migrated_units"], ssd["window.unpaid_bytes"]) == (64, 0)
    assert ssd["write_amplification"] >= 2 and ssd["latency.write.mean_us"] == latency


def test_a_snapshot_keeps_the_mapping_and_the_contents(tmp_path):
    path, text = bytes(tmp_path / "snapshot"), c.create_string_buffer(5)
    ssd = Ssd()
    ssd.send(operation=WRITE, offset=4096)
    ssd.write_contents(c.c_uint64(4094), b"hello", c.c_size_t(5))
    ssd.save(path)
    ssd = Ssd()
    ssd.load(path)
    ssd.read_contents(c.c_uint64(4094), text, c.c_size_t(5))
    ssd.send(operation=READ, size=3 * 4096)
    ssd.drain()
    assert (text.raw, ssd["nand.reads"]) == (b"hello", 1)

    other = Ssd(IDEAL.replace("1024", "512"))
    for _ in range(2):
        with pytest.raises(RuntimeError, match=rf"{FAILED}: .*saved with nand.blocks_per_plane = 1024"):
            other.load(path)


def test_an_aged_device_becomes_a_snapshot(command, tmp_path):
    kilnsim.age("ideal", tmp_path / "aged", precondition="full")
    assert command("embed", "snapshot", "ideal", "snapshot", "--load-state", "aged").returncode == 0
    ssd = Ssd()
    ssd.load(bytes(tmp_path / "snapshot"))
    ssd.send(operation=READ, size=3 * 4096)
    ssd.drain()
    assert ssd["nand.reads"] == 3
    with pytest.raises(RuntimeError, match=f"{BAD_INPUT}: .*is no snapshot"):
        Ssd().load(bytes(tmp_path / "aged"))


def test_settings_may_be_typed_loosely():
    ssd = Ssd("\ufeff# mine\r\n\r\n" + IDEAL.replace(" = ", "\t=").replace("\n", "  # why\r\n"))
    ssd.send(operation=WRITE)
    ssd.drain()
    assert ssd["latency.write.mean_us"] == 200


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("", "are empty"),
        ("[nand]\nchannels = 2", "line 1 .*kilnsim embed settings"),
        ('nand.page_size = "4KiB"', "line 1 .*not a plain"),
        ("nand.channels = 2\nnand.channels = 4", "line 2 .*again"),
        ("nand.chanels = 2", "nand.channels"),
    ],
)
def test_bad_settings_are_refused(settings, words):
    with pytest.raises(RuntimeError, match=f"{BAD_INPUT}: .*{words}"):
        Ssd(settings)


def test_a_refused_call_leaves_the_device_usable(tmp_path):
    ssd = Ssd(IDEAL + "host.submit_time = 1us")
    callbacks = (c.c_void_p * 5)(*[c.cast(ssd.library.kilnsim_error, c.c_void_p)] * 5)
    for words, call in {
        "stands for a driver": lambda: ssd.attach(b"nvme", callbacks),
        "choose nvme or ufs": lambda: ssd.attach(b"sata", callbacks),
        "beyond the device": lambda: ssd.send(offset=2**64 - 1),
        "unknown operation": lambda: ssd.send(operation=9),
        "size 0": lambda: ssd.send(size=0),
        "null pointer": lambda: ssd.submit(None),
        "KILNSIM_NEVER": lambda: ssd.advance(c.c_uint64(2**64 - 1)),
        "no controller": lambda: ssd.set_paused(1),
        "no figure": lambda: ssd["speed"],
        "full, steady or used": lambda: ssd.precondition(b"old", c.c_double(1)),
        "cannot write": lambda: ssd.write_report(bytes(tmp_path / "no" / "report")),
        "cannot read": lambda: ssd.load(bytes(tmp_path / "none")),
    }.items():
        with pytest.raises(RuntimeError, match=f"{BAD_INPUT}: .*{words}"):
            call()
    ssd.send(operation=WRITE)
    ssd.drain()
    assert ssd["latency.write.mean_us"] == 201


@pytest.mark.parametrize("call", ["save", "write_report", "record"])
def test_an_output_replaces_its_own_kind_and_nothing_else(tmp_path, call):
    def write(name):
        getattr(Ssd(), call)(bytes(tmp_path / name))

    (tmp_path / "notes").write_text("mine")
    os.mkfifo(tmp_path / "pipe")
    for name, words in {"notes": "is not a", "pipe": "no plain file"}.items():
        with pytest.raises(RuntimeError, match=f"{BAD_INPUT}: .*{name} exists, and .*{words}"):
            write(name)
    write("own")
    (tmp_path / "link").symlink_to("own")
    write("link")
    assert ((tmp_path / "notes").read_text(), (tmp_path / "link").is_symlink()) == ("mine", True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["link", "notes", "own", "pipe"]


def test_settings_cannot_name_a_program():
    with pytest.raises(RuntimeError, match="names a program that Kilnsim did not compile"):
        Ssd(IDEAL + "nvm.size = 1MiB\nnvm.timing = nvmain\nnvm.adapter = /bin/true")


@pytest.mark.parametrize("content", [b"", b"[]", b'{"format_version": 1}', b"\xff\xfe\x00"])
def test_a_file_that_is_no_report_is_refused(tmp_path, content):
    (tmp_path / "report").write_bytes(content)
    with pytest.raises(kilnsim.InputError, match="not a whole report"):
        embed.read_result(tmp_path / "report")
