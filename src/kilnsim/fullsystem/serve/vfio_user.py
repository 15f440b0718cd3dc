"""Offers the device's controller to the user's own QEMU until a signal comes, and gathers the result."""

import os
import select
import socket
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from threading import Event as Flag

from kilnsim.config.device import DeviceConfig
from kilnsim.errors import InputError, warn
from kilnsim.fullsystem import embed
from kilnsim.fullsystem.attachment import Attachment, for_a_real_driver
from kilnsim.fullsystem.library import EmbeddedDevice
from kilnsim.fullsystem.serve.claims import claimed_image
from kilnsim.fullsystem.serve.preparing import Places, at_ending_signals, checked_start
from kilnsim.fullsystem.vfio import Clock, Event, Server, listening, opened_server
from kilnsim.results.result import Result
from kilnsim.simulation.state import apps_in, save_device
from kilnsim.support.outputs import write_each
from kilnsim.support.progress import progress_bar

_POLL_S = 0.1
_PRIVATE_MEMORY = (
    "the controller cannot reach the guest's memory. Start QEMU with -object "
    "memory-backend-memfd,id=ram,size=SIZE,share=on -machine memory-backend=ram, and without huge pages"
)


def serve(
    config: DeviceConfig,
    socket_path: Path,
    attachment: Attachment,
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
    config = for_a_real_driver(config)
    start = checked_start(config, socket_path, start, image, verify, trace, save_state, out)
    with ExitStack() as stack:
        places = Places(stack, trace, save_state)
        with progress_bar() as progress:
            capacity = sum(start.write_snapshot(config, places.scratch / "start", progress))
        server = stack.enter_context(
            opened_server(config, start.seed, attachment.controller, Clock.WALL if pace else Clock.EAGER)
        )
        device = server.device
        device.load(places.scratch / "start")
        if disk := image and stack.enter_context(claimed_image(image, capacity)):
            device.use_image(disk.fileno())
        if verify:
            device.start_checking()
        device.record(places.recorded)

        ending = Flag()
        stack.enter_context(at_ending_signals(ending.set))
        with listening(socket_path) as listener:
            on_ready()
            while not ending.is_set():
                if _has_caller(listener, _POLL_S):
                    _serve_one(server, listener, ending)

        def close_image(_: Path) -> None:
            assert disk
            os.fdatasync(disk.fileno())
            if number := device.image_error():
                raise OSError(number, os.strerror(number))

        def write_trace(path: Path) -> None:
            assert places.recorded
            embed.finish_trace(places.recorded, path)

        def write_state(path: Path) -> None:
            assert places.end
            device.save(places.end)
            save_device(embed.device_in_snapshot(config, places.end), path, apps_in(start.state))

        device.end_recording(places.recorded)
        device.end_measurement()
        described = {"name": "vfio-user", "precondition": str(start), "paced": pace}
        result = embed.read_result(
            _written_report(device, places.reports),
            config,
            workload=described,
            first_queue=attachment.first_queue,
        )
        write_each(
            result, (image, close_image), (out, result.save), (trace, write_trace), (save_state, write_state)
        )
    return result


def _has_caller(listener: socket.socket, wait_s: float) -> bool:
    return bool(select.select([listener], [], [], wait_s)[0])


def _serve_one(server: Server, listener: socket.socket, ending: Flag) -> None:
    has_warned = was_called = False
    with server.connected(listener.accept()[0]):
        while not ending.is_set():
            news = server.serve()
            if news.has_met_private_memory and not has_warned:
                warn(_PRIVATE_MEMORY)
                has_warned = True
            if news.complaint:
                warn(f"a client was sent away, since {news.complaint.decode()}")
            if news.event == Event.LEFT:
                return
            # A caller waits one round, in case this client had left just before it came.
            if was_called:
                listener.accept()[0].close()
                warn("a second client was sent away: the device has one at a time")
            was_called = _has_caller(listener, 0)


def _written_report(device: EmbeddedDevice, places: list[Path]) -> Path:
    try:
        device.write_report(places[0])
    except InputError:
        if not places[1:]:
            raise
        return _written_report(device, places[1:])
    return places[0]
