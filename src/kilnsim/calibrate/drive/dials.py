"""What a fit turns: a factor on one key, which may move others with it."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from kilnsim import _core
from kilnsim.calibrate.bench import Bench
from kilnsim.calibrate.knobs import quantity_text
from kilnsim.config.parameters import parameters
from kilnsim.errors import InputError

_SYMBOLS = {"energy": "J", "power": "W"}
_PREFIXES = {"": 1, "m": 1e-3, "u": 1e-6, "n": 1e-9, "p": 1e-12}


class Dial(NamedTuple):
    key: str
    settings: Callable[[float], dict[str, str]]
    """At this factor on the value that it starts from."""


def dials_of(keys: Iterable[str], bench: Bench) -> list[Dial]:
    """For those of the keys that the device has, with a value that a factor can move."""
    values = bench.resolved()
    return [dial(key, bench) for key in keys if key in values and _can_move(key, values[key])]


def dial(key: str, bench: Bench) -> Dial:
    """Scales a time, rate, size, share, count, energy or power, or each of a list's."""
    parameter, text = parameters(libraries=bench.plugins.libraries)[key], bench.resolved().get(key)
    if text is None:
        raise InputError(f"{key} does nothing in this device. {parameter.condition} See --set")
    if parameter.choices or parameter.type in ("text", "choice"):
        raise InputError(f"{key} cannot be fitted, as quantities can: try its values with --set")
    if not _can_move(key, text):
        raise InputError(f"{key} has no value to start from: give one with --set")
    if text.endswith("%"):
        return Dial(key, lambda factor: {key: f"{min(100, float(text[:-1]) * factor):.4g}%"})
    start = _core.numbers_of(key, text)
    least, most = (
        _core.numbers_of(key, bound)[0] if bound else unbounded
        for bound, unbounded in ((parameter.least, 0), (parameter.most, 1e15))
    )

    def settings(factor: float) -> dict[str, str]:
        values = (min(max(value * factor, least), most) for value in start)
        return {key: ",".join(_text(value, parameter.type) for value in values)}

    return Dial(key, settings)


def _can_move(key: str, text: str) -> bool:
    if not text or "never" in text or "unlimited" in text:
        return False
    return any(_core.numbers_of(key, text))


def _text(value: float, of_type: str) -> str:
    dimension = of_type.split()[0]
    if dimension == "whole":
        return str(round(value))
    if dimension == "number":
        return f"{value:.4g}"
    if dimension not in _SYMBOLS:
        return quantity_text(value, dimension)
    prefix = next((prefix for prefix, scale in _PREFIXES.items() if value >= scale), "p")
    return f"{float(f'{value / _PREFIXES[prefix]:.4g}'):g}{prefix}{_SYMBOLS[dimension]}"
