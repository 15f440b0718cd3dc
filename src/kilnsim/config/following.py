"""Keys whose right value depends on other keys, and that follow those unless they are named."""

from collections.abc import Collection, Iterable, Iterator, Mapping

from kilnsim import _core
from kilnsim.config.prerequisites import Resolved

_HEATING_WATTS = 2.6 / 3
"""An erase's power, as docs/dheating.md works it out."""
_SWL_SHARE_OF_LIFE = 0.25
_FORMULA_RATES = ("errors.worn", "errors.per_year", "errors.per_100k_reads")
_SCALED_TO_THOSE_RATES = ("ecc.limit", "errors.fresh")
_ENERGY_OF_WORD = {"nvm.word_read_energy": "nvm.read_energy", "nvm.word_write_energy": "nvm.write_energy"}


def following_keys(final: Resolved, named: Mapping[str, str]) -> dict[str, str]:
    """The keys that differ from the core's defaults. `named` includes the keys that no longer apply."""
    wanted = dict(_wanted(final, named))
    return {
        key: f"{value:.6g}{unit}"
        for key, (value, unit) in wanted.items()
        if key not in named and float(f"{value:.6g}") != _number(key, final[key])
    }


def _wanted(final: Resolved, named: Mapping[str, str]) -> Iterator[tuple[str, tuple[float, str]]]:
    def number(key: str) -> float:
        return _number(key, final[key])

    if "energy.heating" in final:
        yield "energy.heating", (_HEATING_WATTS * _core.nanoseconds(final["healing.time"]) / 1e9, "J")
    if "swl.threshold" in final:
        within_life = max(2, _SWL_SHARE_OF_LIFE * number("nand.endurance"))
        yield "swl.threshold", (min(number("swl.threshold"), within_life), "")
    if final.get("nvm.timing") == "banked" and not named.keys() & {"nvm.activate_energy", *_ENERGY_OF_WORD}:
        flat = {**_core.resolve({"nvm.size": "1MiB"}), **named}
        for of_word, of_byte in _ENERGY_OF_WORD.items():
            yield of_word, (number("nvm.word_bytes") * _number(of_byte, flat[of_byte]), "J")


def _number(key: str, text: str) -> float:
    return _core.numbers_of(key, text)[0]


def keys_of_other_error_model(layer: Collection[str], later: Iterable[Mapping[str, str]]) -> set[str]:
    """A limit that came with the formula's rates is on their scale. The drift model was fitted with its own."""
    models = [settings["errors.model"] for settings in later if "errors.model" in settings]
    is_replaced = models[-1:] == ["drift"] and any(rate in layer for rate in _FORMULA_RATES)
    return set(_SCALED_TO_THOSE_RATES) if is_replaced else set()
