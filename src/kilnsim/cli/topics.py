"""All that `kilnsim describe` and the reference pages explain: keys of every kind, presets and result fields."""

from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple, cast, get_args

from kilnsim.config import workload_keys
from kilnsim.config.documents import PresetKind, presets, read_toml
from kilnsim.config.lookup.hints import entries_of
from kilnsim.config.lookup.search import Entry, Index
from kilnsim.config.parameters import Parameter, parameters
from kilnsim.explore.sweeps.keys import OF_SWEEP
from kilnsim.guest import workload as guest_workload
from kilnsim.guest.keys import OF_APP, OF_GUEST
from kilnsim.results.fields import Field, Fields
from kilnsim.support.files import read_document
from kilnsim.traces import generators

KEY, FIELD, _GUEST_WORKLOAD = "key", "result field", "guest workload"
PRESET_KINDS = (*get_args(PresetKind), _GUEST_WORKLOAD)
OTHER_GROUPS = ("workload", "flow", "sweep", "guest")

_OF_FEW_RUNS, _PRESET = 0.6, 1.0
"""Handicaps in a search."""


class KeySet(NamedTuple):
    group: str
    prefix: str
    """What tells its keys from those of the other sets."""
    keys: Mapping[str, Parameter]


def other_key_sets() -> list[KeySet]:
    """All but the device's."""
    of_generators = {
        key: each for name in generators.NAMES for key, each in workload_keys.of_generator(name).items()
    }
    of_apps = {f"app.{key}": each for key, each in OF_APP.items()}
    return [
        KeySet("workload", "", workload_keys.OF_WORKLOAD),
        KeySet("flow", "flow.", workload_keys.of_flow() | of_generators),
        KeySet("sweep", "sweep.", OF_SWEEP),
        KeySet("guest", "guest.", OF_GUEST | of_apps),
    ]


def all_keys(libraries: Sequence[str] = ()) -> dict[str, Parameter]:
    others = {each.prefix + name: key for each in other_key_sets() for name, key in each.keys.items()}
    return parameters(libraries=libraries) | others


def described_presets(kind: str) -> dict[str, str]:
    if kind != _GUEST_WORKLOAD:
        paths = presets(cast(PresetKind, kind))
        return {name: read_toml(path)["description"] for name, path in paths.items()}
    described = {}
    for name, path in guest_workload.presets().items():
        heading = takewhile(lambda line: line.startswith("#"), read_document(path).splitlines())
        described[name] = " ".join(line.lstrip("# ") for line in heading)
    return described


def search(words: str, keys: Mapping[str, Parameter], fields: Fields) -> dict[str, list[str]]:
    """The names that fit, best first, by their kind. The kind with the best fit comes first."""
    entries = {(KEY, name): entry for name, entry in entries_of(keys).items()}
    entries |= {(FIELD, field.pattern): _entry_of_field(field, fields) for field in fields.all()}
    for kind in PRESET_KINDS:
        entries |= {
            (kind, name): Entry(name, text, handicap=_PRESET)
            for name, text in described_presets(kind).items()
        }
    index = Index(entries)
    found: dict[str, list[str]] = {}
    for kind, name in index.search(words) or index.search(words, forgives_slips=True):
        found.setdefault(kind, []).append(name)
    return found


def _entry_of_field(field: Field, fields: Fields) -> Entry:
    name, further = field.pattern, []
    for placeholder in field.placeholders:
        name = name.replace(placeholder, "")
        further += [f"{value} {meaning}" for value, meaning in fields.values.get(placeholder, {}).items()]
    is_common = (
        not name.startswith(("schemes.", "zones.", "guest.", "workload.", "slowest.")) and ":" not in name
    )
    return Entry(name, field.meaning, " ".join(further), _OF_FEW_RUNS * (1 if is_common else 2))
