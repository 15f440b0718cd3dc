"""The message for an unknown key, with the key that was meant."""

import difflib
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from typing import Literal

from kilnsim import _core
from kilnsim.config import workload_keys
from kilnsim.config.lookup.other_names import other_name
from kilnsim.config.lookup.search import Entry, Index
from kilnsim.config.parameters import Parameter, parameters
from kilnsim.errors import InputError, suggestion

Place = Literal["device", "flow", "workload", "sweep"]
"""Where a key was given. The tables of a sweep take the keys of all three others."""

_FLOW = "flow."
_ANY_PART = ("ssd", "device", "controller")
_OTHER_GROUPS = {"flash": "nand", "workload": "flow"}
_HOMES = {
    "device": "It is a key of the device: give it in a device file, or with --set.",
    "flow": "It is a key of a flow. Such keys go under [[flow]] without `flow.`, or after --set as written here.",
    "workload": "It is a key of the whole workload: give it at the top of a workload file, or as an option of the "
    "command.",
}
_OFF_BY_DEFAULT, _AT_HOME, _IN_GROUP, _NEARLY_AS_GOOD = 0.8, 0.5, 2.0, 0.85


def keys_of_run(libraries: Sequence[str] = ()) -> dict[str, Parameter]:
    """Those of a device, a flow and a workload, as a sweep names them."""
    flow_keys = {_FLOW + key: each for key, each in workload_keys.of_flow().items()}
    return parameters(libraries=libraries) | flow_keys | workload_keys.OF_WORKLOAD


@cache
def _usual_keys() -> frozenset[str]:
    """Those that apply by default."""
    of_flows = (_FLOW + key for key in _core.resolve({}, of_flows=True))
    return frozenset({*_core.resolve({}), *of_flows, *workload_keys.OF_WORKLOAD})


def entries_of(keys: Mapping[str, Parameter]) -> dict[str, Entry]:
    """For a search, in which the keys that apply by default go before the others."""
    return {
        name: Entry(
            name,
            key.help,
            " ".join(f"{choice} {meaning}" for choice, meaning in key.choices.items()),
            _OFF_BY_DEFAULT * (name not in _usual_keys()),
        )
        for name, key in keys.items()
    }


@lru_cache(maxsize=4)
def _index(libraries: tuple[str, ...]) -> Index[str]:
    return Index(entries_of(keys_of_run(libraries)))


def unknown_key(
    typed: str, place: Place, libraries: Sequence[str] = (), also: Iterable[str] = ()
) -> InputError:
    """`also` are further names that are right in that place."""
    return InputError(f"unknown key {typed[:100]}; {_Hint(place, libraries, also).for_key(typed[:100])}")


class _Hint:
    def __init__(self, place: Place, libraries: Sequence[str], also: Iterable[str]) -> None:
        self._place, self._also = place, list(also)
        self._keys, self._index = keys_of_run(libraries), _index(tuple(libraries))
        self._groups = {name.partition(".")[0] for name in self._keys if "." in name}
        self._names_here = [
            *(self._spelt(name) for name in self._keys if self._is_at_home(name)),
            *self._also,
        ]

    def for_key(self, typed: str) -> str:
        if slips := difflib.get_close_matches(typed.partition(".")[0], self._also, 1, 0.8):
            return f"the nearest is {slips[0]}"
        if other := other_name(typed):
            return (
                self._meant([other.key], other.note)
                if other.key
                else f"Kilnsim has no such key. {other.note}"
            )
        leaf = typed.removeprefix(_FLOW).removeprefix("workload.")
        if misplaced := [name for name in (leaf, _FLOW + leaf) if name in self._keys]:
            return self._meant(misplaced)
        slips = difflib.get_close_matches(typed, self._names_here, 1, 0.93)
        if not slips and (found := self._best(typed, forgives_slips=False)):
            return self._meant(found)
        if slips := difflib.get_close_matches(typed, self._names_here, 1, 0.85):
            return f"the nearest is {slips[0]}"
        if found := self._best(typed, forgives_slips=True):
            return self._meant(found)
        search = "`kilnsim describe WORDS` finds keys by what they mean"
        if "." in typed and typed.partition(".")[0] not in self._groups and self._place != "flow":
            search += ", and a plug-in's keys need --plugin FILE"
        nearest = suggestion(typed, self._names_here, otherwise="none is like it")
        return f"{nearest}. {search}"

    def _best(self, typed: str, *, forgives_slips: bool) -> list[str]:
        """A group that exists is only a preference, since keys are often filed under the wrong one."""
        group, _, rest = typed.partition(".")
        group = _OTHER_GROUPS.get(group.lower(), group.lower())
        words = rest if rest and group in (*self._groups, *_ANY_PART) else typed
        scores = {
            name: score + _AT_HOME * self._is_at_home(name) + _IN_GROUP * name.startswith(f"{group}.")
            for name, score in self._index.search(words, forgives_slips=forgives_slips).items()
        }
        ranked = sorted(scores, key=lambda name: -scores[name])[:3]
        return [name for name in ranked if scores[name] >= _NEARLY_AS_GOOD * scores[ranked[0]]]

    def _meant(self, names: Sequence[str], note: str = "") -> str:
        name, *others = names
        key = self._keys[name]
        sentences = [
            f"did you mean {self._spelt(name)}?",
            key.help,
            note,
            f"It takes {key.values}."
            if key.choices
            else f"Its default is {key.default}." * bool(key.default),
            key.condition if name not in _usual_keys() else "",
            "" if self._is_at_home(name) else _HOMES[_home_of(name)],
            f"See also {' and '.join(map(self._spelt, others))}." * bool(others),
        ]
        return " ".join(filter(None, sentences))

    def _is_at_home(self, name: str) -> bool:
        return self._place in ("sweep", _home_of(name))

    def _spelt(self, name: str) -> str:
        return name.removeprefix(_FLOW) if self._place == "flow" else name


def _home_of(name: str) -> str:
    return "flow" if name.startswith(_FLOW) else "workload" if name in workload_keys.OF_WORKLOAD else "device"
