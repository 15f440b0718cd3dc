"""Runs nbdkit with our plug-in until a signal comes, and gathers the result."""

import os
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from kilnsim.config.device import DeviceConfig
from kilnsim.errors import InputError, RunError
from kilnsim.fullsystem import embed
from kilnsim.fullsystem.attachment import count_logical_units
from kilnsim.fullsystem.serve.claims import claimed_image
from kilnsim.fullsystem.serve.preparing import Places, at_ending_signals, checked_start
from kilnsim.results.result import Result
from kilnsim.simulation.host_layer import with_layer
from kilnsim.simulation.state import apps_in, save_device
from kilnsim.support.files import bundled
from kilnsim.support.outputs import write_each
from kilnsim.support.progress import progress_bar
from kilnsim.support.tools import call, require

TOOLS = {"nbdkit": "nbdkit nbdkit-plugin-dev", "cc": "gcc"}
_COMPILER_FLAGS = ("-O1", "-shared", "-fPIC", "-pthread", "-D_GNU_SOURCE")
_THREADS = 64  # of each connection, and so the deepest queue that one client can keep


def serve(
    config: DeviceConfig,
    socket_path: Path,
    *,
    start: embed.Start,
    image: Path | None = None,
    pace: bool = False,
    verify: bool = False,
    trace: Path | None = None,
    save_state: Path | None = None,
    out: Path | None = None,
    on_ready: Callable[[], object] = lambda: None,
) -> Result:
    """Returns after SIGTERM, SIGINT or SIGHUP. Call it from the main thread."""
    require(TOOLS)
    config = with_layer(config, "log")
    if config.settings.get("zns.host_layer") == "none":
        raise InputError('NBD has no zone commands: set zns.host_layer = "log", or serve with --vfio-user')
    if count_logical_units(config) > 1:
        raise InputError("NBD offers one disk: remove host.logical_units, or serve with --vfio-user")
    start = checked_start(config, socket_path, start, image, verify, trace, save_state, out)

    with ExitStack() as stack:
        places = Places(stack, trace, save_state)
        scratch, recorded, end = places.scratch, places.recorded, places.end
        reports = dict(zip(("report", "spare-report"), places.reports, strict=False))
        faults = stack.enter_context(os.fdopen(os.memfd_create("faults"), "rb"))
        _compile(scratch / "plugin.so")
        with progress_bar() as progress:
            (capacity,) = start.write_snapshot(config, scratch / "start", progress)
        disk = stack.enter_context(claimed_image(image, capacity))
        parameters = {
            "settings": embed.settings_text(config),
            "seed": start.seed,
            "snapshot": scratch / "start",
            **reports,
            "faults-fd": faults.fileno(),
            "image-fd": disk.fileno(),
            "sync": int(image is not None),
            "pace": int(pace),
            "verify": int(verify),
            **({"trace": recorded} if trace else {}),
            **({"final-snapshot": end} if save_state else {}),
        }
        lifeline = stack.enter_context(_lifeline())
        inherited = disk.fileno(), lifeline, faults.fileno()
        pairs = [*parameters.items(), ("lifeline-fd", lifeline)]
        pairs += [("plugin", library) for library in config.plugins.libraries]
        _run_nbdkit(scratch, socket_path, pairs, inherited, on_ready)
        faults.seek(0)
        numbers = dict(line.split() for line in faults.read().decode().splitlines())

        def check(output: str) -> None:
            if number := int(numbers.get(output, 0)):
                raise OSError(number, os.strerror(number))

        def write_trace(path: Path) -> None:
            check("trace")
            assert recorded
            embed.finish_trace(recorded, path)

        def write_state(path: Path) -> None:
            check("final-snapshot")
            assert end
            save_device(embed.device_in_snapshot(config, end), path, apps_in(start.state))

        described = {"name": "NBD", "precondition": str(start), "paced": pace}
        report = next(path for path in reports.values() if path.exists())
        result = embed.read_result(report, config, workload=described)
        write_each(
            result,
            (image, lambda _: check("image")),
            (out, result.save),
            (trace, write_trace),
            (save_state, write_state),
        )
    return result


def _compile(plugin: Path) -> None:
    source = bundled("ext") / "nbdkit" / "plugin.c"
    try:
        call("cc", *_COMPILER_FLAGS, "-o", plugin, source, *embed.compiler_flags())
    except RunError as error:
        if "nbdkit-plugin.h" not in str(error):
            raise
        raise RunError(
            "nbdkit-plugin.h not found; on Debian 12, run: apt-get install nbdkit-plugin-dev"
        ) from error


@contextmanager
def _lifeline() -> Iterator[int]:
    """A pipe that closes at an ending signal, or when this process dies. The plug-in then finishes."""
    reading, writing = os.pipe()
    with (
        os.fdopen(reading, "rb"),
        os.fdopen(writing, "wb", buffering=0) as line,
        at_ending_signals(line.close),
    ):
        yield reading


def _run_nbdkit(
    scratch: Path,
    socket_path: Path,
    parameters: Iterable[tuple[str, object]],
    files: tuple[int, ...],
    on_ready: Callable[[], object],
) -> None:
    listening = scratch / "pid"
    command = ["nbdkit", "--foreground", "--log=stderr", f"--threads={_THREADS}", f"--pidfile={listening}"]
    command += [f"--unix={socket_path.absolute()}", str(scratch / "plugin.so")]
    command += [f"{key}={value}" for key, value in parameters]
    # In a session of its own, Ctrl-C reaches only us.
    nbdkit = subprocess.Popen(command, stdin=subprocess.DEVNULL, pass_fds=files, start_new_session=True)
    try:
        while nbdkit.poll() is None and not listening.exists():
            time.sleep(0.01)
        if nbdkit.poll() is None:
            on_ready()
        if nbdkit.wait():
            raise RunError(f"nbdkit failed with status {nbdkit.returncode}; its own message is above")
    finally:
        if listening.exists():
            socket_path.unlink(missing_ok=True)
