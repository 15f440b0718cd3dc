"""A device's over-provisioning, which zones and FDP change without a change of `ftl.spare`."""

from kilnsim import _core
from kilnsim.config.prerequisites import uses_spare
from kilnsim.results.geometry import Geometry
from kilnsim.results.result import Result


def over_provisioning(result: Result) -> str:
    """The share of the flash that garbage collection has to work with."""
    figures, config = result.parts()[0], result["config"]
    if layer := figures.get("zones", {}).get("host_layer"):
        return f"{_percent(layer['spare'])} (in the host layer)"
    if "ftl.spare" not in config or not uses_spare(config):
        return "none"
    spare = _number(config, "ftl.spare")
    if fdp := figures["schemes"].get("fdp"):
        block = _number(config, "nand.pages_per_block") * _core.bytes_of(config["nand.page_size"])
        left = spare - fdp["open_bytes"] / (Geometry.of(config).blocks * block)
        return f"{_percent(left)} ({_percent(spare)} less the open reclaim units)"
    return _percent(spare)


def _number(config: dict[str, str], key: str) -> float:
    return _core.numbers_of(key, config[key])[0]


def _percent(share: float) -> str:
    return f"{100 * share:.3g}%"
