"""Short names for a comparison's workloads and variants."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from kilnsim.errors import InputError
from kilnsim.explore.point import PLAIN, parts_of_variant

GEOMETRIC_MEAN = "geomean"
_ENDINGS = re.compile(r"(?<=.)(\.[a-z][a-z0-9]*)?(\.(gz|zst|xz|bz2))?$", re.IGNORECASE)


def with_labels(given: Any) -> list[tuple[Any, str | None]]:
    """Each thing of a list, of a mapping from labels or on its own, with the label that the user gave it."""
    if isinstance(given, Mapping):
        return [(thing, _checked(str(label), thing)) for label, thing in given.items()]
    return list(map(_split, [given] if isinstance(given, str | Path) else given))


def _split(thing: Any) -> tuple[Any, str | None]:
    if not isinstance(thing, str) or " as " not in thing or os.path.lexists(thing):
        return thing, None
    name, _, label = thing.rpartition(" as ")
    return name.strip(), _checked(label, name)


def _checked(label: str, thing: object) -> str:
    if not label.strip():
        raise InputError(f"the label of {thing} is empty: write one, as in '{thing} as Mine'")
    return label.strip()


def refuse_repeats(labels: Iterable[str], kind: str) -> None:
    for label, count in Counter(labels).items():
        if count > 1:
            raise InputError(
                f"{count} {kind} have the label {label}: give each its own, as in 'NAME as LABEL'"
            )


def workload_labels(workloads: Sequence[tuple[Any, str | None]]) -> list[str]:
    """A file's stem, with as much of its path as tells it from the others."""

    def choices(place: int, source: Any) -> list[str]:
        if not isinstance(source, str | Path):
            return [f"workload {place}" if len(workloads) > 1 else "workload"]
        *folders, name = Path(os.path.normpath(source)).parts
        stem = _ENDINGS.sub("", name, count=1)
        longer = [str(Path(*folders[-count:], stem)) for count in range(1, len(folders) + 1)]
        return [stem, *longer[:1], name, *longer[1:], str(source)]

    labels = _distinct(
        [[label] if label else choices(place, source) for place, (source, label) in enumerate(workloads, 1)]
    )
    refuse_repeats(labels, "workloads")
    if GEOMETRIC_MEAN in labels:
        raise InputError(f"{GEOMETRIC_MEAN} labels the geometric mean: give that workload another label")
    return labels


def variant_labels(
    names: Sequence[str], given: Mapping[str, str], of_plain: Mapping[str, str]
) -> dict[str, str]:
    """The baseline is first. Where the others all choose one policy, the plain device goes by its own, in `of_plain`."""
    choices = {name: [_short(name), name] for name in names}
    if PLAIN in choices:
        keys = {
            part.partition("=")[0].strip()
            for name in names
            if name != PLAIN
            for part in parts_of_variant(name)
        }
        own = [_short_setting(key, of_plain[key]) for key in keys if len(keys) == 1 and of_plain.get(key)]
        own = [label for label in own if not any(label == each[0] for each in choices.values())]
        choices[PLAIN] = [*own, *["baseline"] * (names[0] == PLAIN), PLAIN]
    labels = _distinct([[given[name]] if name in given else choices[name] for name in names])
    return dict(zip(names, labels, strict=True))


def _short(variant: str) -> str:
    return "+".join(
        _short_setting(*part.split("=", 1)) if "=" in part else Path(part).name.removesuffix(".toml")
        for part in parts_of_variant(variant)
    )


def _short_setting(key: str, value: str) -> str:
    """A policy's name speaks for itself, and a number or a switch needs its key."""
    value = value.strip(" \"'")
    if ".py:" in value:
        return value.rpartition(":")[2]
    is_word = value[:1].isalpha() and value not in ("true", "false", "none", "auto", "never")
    return value if is_word else f"{key.strip()}={value}"


def _distinct(choices: Sequence[Sequence[str]]) -> list[str]:
    """Those that share a label all take their next choice, while they have one."""
    left = [list(each) for each in choices]
    while True:
        counts = Counter(each[0] for each in left)
        if not (alike := [each for each in left if counts[each[0]] > 1 and len(each) > 1]):
            return [each[0] for each in left]
        for each in alike:
            del each[0]
