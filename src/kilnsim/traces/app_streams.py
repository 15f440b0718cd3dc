"""Placement hints for traces that have apps and no hints of their own."""

from collections.abc import Collection, Iterable, Mapping

from kilnsim import _core


class AppStreams:
    """Gives each app a stream when it first writes. Once all are taken, they are dealt out again in turn."""

    def __init__(self, handles: int, taken: Collection[int]) -> None:
        """Stream 0 is left to writes without an app, and `taken` to the flows that name them."""
        hinted = range(1, handles)
        self._streams = [stream for stream in hinted if stream not in taken] or list(hinted) or [0]
        self._of_app: dict[str, int] = {}

    def of(self, app: str) -> int:
        return self._of_app.setdefault(app, self._streams[len(self._of_app) % len(self._streams)])


def app_streams_of(device: Mapping[str, str], flows: Iterable[Mapping[str, str]]) -> AppStreams | None:
    """From their settings. None for a device without handles."""

    def number(settings: Mapping[str, str], key: str) -> int:
        return int(_core.numbers_of(key, settings[key])[0])

    if "fdp.handles" not in device:
        return None
    return AppStreams(
        number(device, "fdp.handles"), {number(flow, "stream") for flow in flows if "stream" in flow}
    )
