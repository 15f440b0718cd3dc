"""Runs nbdkit with our plug-in until a signal comes, and gathers the result."""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from kilnsim import embed
from kilnsim.config import DeviceConfig
from kilnsim.errors import RunError, saving
from kilnsim.files import bundled, prepare_outputs, refuse_shared_paths
from kilnsim.guest.tools import call, require
from kilnsim.progress import progress_bar
from kilnsim.result import Result, result_files
from kilnsim.serve.claims import check_socket_path, claimed_image
from kilnsim.state import save_device
from kilnsim.traces.convert import writer_for

TOOLS = {"nbdkit": "nbdkit nbdkit-plugin-dev", "cc": "gcc"}
_COMPILER_FLAGS = ("-O1", "-shared", "-fPIC", "-pthread", "-D_GNU_SOURCE")
_THREADS = 64  # of each connection, and so the deepest queue that one client can keep
_ENDING_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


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
    check_socket_path(socket_path)
    if trace:
        writer_for(trace)
    outputs = [*filter(None, (image, trace, save_state, socket_path)), *(result_files(out) if out else [])]
    refuse_shared_paths(outputs)
    prepare_outputs(outputs, [*config.files, *start.files])
    if image and image.exists() and image.stat().st_size and not (start.state or start.precondition):
        start = replace(start, precondition="full")  # or reads of its data would reach no flash

    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="kilnsim-serve-")))
        _compile(scratch / "plugin.so")
        with progress_bar() as progress:
            capacity = start.write_snapshot(config, scratch / "start", progress)
        disk = stack.enter_context(claimed_image(image, capacity))
        parameters = {
            "settings": embed.settings_text(config),
            "seed": start.seed,
            "snapshot": scratch / "start",
            "report": scratch / "report.json",
            "image-fd": disk.fileno(),
            "sync": int(image is not None),
            "pace": int(pace),
            "verify": int(verify),
            **({"trace": scratch / "trace.csv"} if trace else {}),
            **({"final-snapshot": scratch / "end"} if save_state else {}),
        }
        lifeline = stack.enter_context(_lifeline())
        _run_nbdkit(
            scratch, socket_path, parameters | {"lifeline-fd": lifeline}, (disk.fileno(), lifeline), on_ready
        )

        described = {"name": "NBD", "precondition": str(start), "paced": pace}
        result = embed.read_result(scratch / "report.json", config, workload=described)
        with saving(result):
            if out:
                result.save(out)
            if trace:
                embed.finish_trace(scratch / "trace.csv", trace)
            if save_state:
                save_device(embed.device_in_snapshot(config, scratch / "end"), save_state)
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
    with os.fdopen(reading, "rb"), os.fdopen(writing, "wb", buffering=0) as line:
        earlier = {number: signal.signal(number, lambda *_: line.close()) for number in _ENDING_SIGNALS}
        try:
            yield reading
        finally:
            for number, handler in earlier.items():
                signal.signal(number, handler)


def _run_nbdkit(
    scratch: Path,
    socket_path: Path,
    parameters: Mapping[str, object],
    files: tuple[int, ...],
    on_ready: Callable[[], object],
) -> None:
    listening = scratch / "pid"
    command = ["nbdkit", "--foreground", "--log=stderr", f"--threads={_THREADS}", f"--pidfile={listening}"]
    command += [f"--unix={socket_path.absolute()}", str(scratch / "plugin.so")]
    command += [f"{key}={value}" for key, value in parameters.items()]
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
