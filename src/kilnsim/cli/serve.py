"""`kilnsim serve`."""

import sys
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

from kilnsim.cli import options, systems
from kilnsim.cli.embed import LoadState, Trace, show
from kilnsim.cli.parsing import Option
from kilnsim.config.device import configure
from kilnsim.errors import InputError
from kilnsim.fullsystem.embed import Start


def serve(
    device: options.Device,
    socket: Annotated[Path | None, Option(metavar="PATH", help="Serve NBD on this new Unix socket.")] = None,
    vfio_user: Annotated[
        Path | None,
        Option(
            metavar="PATH",
            help="Serve the NVMe or UFS controller to QEMU on this new Unix socket, in place of NBD.",
        ),
    ] = None,
    controller: systems.Controller = None,
    schemes: options.Schemes = None,
    assignments: options.Assignments = None,
    plugins: options.Plugins = None,
    image: Annotated[
        Path | None, Option(metavar="FILE", help="Keep the contents in this raw image, made if need be.")
    ] = None,
    pace: Annotated[bool, Option("--pace", help="Make each request take as long as the model says.")] = False,
    trace: Trace = None,
    precondition: Annotated[
        str | None,
        Option(
            metavar="empty|full|steady|used",
            help="Preconditioning: the state that the device is brought to first. By default it is empty, or full "
            "with an existing image.",
        ),
    ] = None,
    load_state: LoadState = None,
    save_state: Annotated[Path | None, Option(metavar="FILE", help="Save the device afterwards.")] = None,
    verify: options.Verify = False,
    seed: options.Seed = 1,
    out: options.Out = None,
    as_json: options.AsJson = False,
) -> None:
    """Serve the device over NBD or vfio-user until SIGTERM or Ctrl-C, and then give its results."""
    from functools import partial

    from kilnsim.fullsystem.attachment import choose_attachment
    from kilnsim.fullsystem.serve import server
    from kilnsim.fullsystem.serve import vfio_user as vfio_server

    if bool(socket) == bool(vfio_user):
        raise InputError("give either --socket PATH, for NBD, or --vfio-user PATH, for QEMU")
    if socket and controller:
        raise InputError("NBD has no controller: leave out --controller, or serve with --vfio-user")
    config = configure(device, options.scheme_names(schemes), options.overrides(assignments), plugins=plugins)
    if vfio_user:
        attachment = choose_attachment(config, controller)
        address = f"{attachment.controller} over vfio-user at {vfio_user.absolute()}"
        serving = partial(vfio_server.serve, config, vfio_user, attachment)
    else:
        assert socket
        address = f"nbd+unix:///?socket={quote(bytes(socket.absolute()))}"
        serving = partial(server.serve, config, socket)
    result = serving(
        start=Start(precondition, load_state, seed),
        image=image,
        pace=pace,
        verify=verify,
        trace=trace,
        save_state=save_state,
        out=out,
        on_ready=lambda: print(f"serving {address}", file=sys.stderr, flush=True),
    )
    show(result, as_json)
