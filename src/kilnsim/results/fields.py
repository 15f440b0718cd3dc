"""What each field of a result means: those of fields.toml, and those that the core and plug-ins declare."""

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from kilnsim.config.declarations import Declared, declarations
from kilnsim.config.documents import read_toml

_PLACEHOLDER = re.compile(r"[A-Z]+")
_SERIES = "series.csv:"


class Field(NamedTuple):
    pattern: str
    """Words in capitals are placeholders. A table's column is written as FILE:COLUMN."""
    unit: str
    meaning: str

    @property
    def placeholders(self) -> list[str]:
        return _PLACEHOLDER.findall(self.pattern)


class Group(NamedTuple):
    title: str
    about: str
    fields: list[Field]
    of_each: list[str]
    """The things, such as flows.NAME, that have their own copies of these fields."""


class Fields:
    def __init__(self, libraries: Sequence[str] = ()) -> None:
        document = read_toml(Path(__file__).with_suffix(".toml"))
        placeholders = document["placeholders"]
        self.values: dict[str, dict[str, str]] = {
            name: each["values"] for name, each in placeholders.items() if "values" in each
        }
        """The meaning of each value, for the placeholders that have a fixed set."""
        self.groups = [
            Group(
                group["title"],
                group.get("about", ""),
                [Field(pattern, *rest) for pattern, rest in group["fields"].items()],
                group.get("of_each", []),
            )
            for group in document["groups"]
        ]
        for declared in sorted(declarations(libraries)):
            self._add(declared)
        self._expressions = {
            name: each.get("matches") or "|".join(map(re.escape, each["values"]))
            for name, each in placeholders.items()
        }

    def all(self) -> list[Field]:
        return [field for group in self.groups for field in group.fields]

    def find(self, name: str) -> Field | None:
        """The declaration of a field as a result names it, such as flows.mail.latency.read.p99_us."""
        return next(
            (field for field, fits in self._matchers if name == field.pattern or fits.fullmatch(name)), None
        )

    def values_in(self, name: str) -> dict[str, str]:
        """What the placeholders of that declaration stand for."""
        return next((found.groupdict() for _, fits in self._matchers if (found := fits.fullmatch(name))), {})

    @cached_property
    def _matchers(self) -> list[tuple[Field, re.Pattern[str]]]:
        """Those that leave least to placeholders come first."""
        matchers = []
        for group in self.groups:
            owners = "|".join(self._expression(f"{owner}.", "(?:{1})") for owner in group.of_each)
            for field in group.fields:
                own = self._expression(field.pattern, "(?P<{0}>{1})")
                matchers.append((field, re.compile(f"(?:{owners})?{own}")))
        return sorted(matchers, key=lambda each: -len(_PLACEHOLDER.sub("", each[0].pattern)))

    def _expression(self, pattern: str, form: str) -> str:
        def of_placeholder(word: re.Match[str]) -> str:
            return (
                form.format(word[0], self._expressions[word[0]]) if word[0] in self._expressions else word[0]
            )

        return _PLACEHOLDER.sub(of_placeholder, re.escape(pattern))

    def _add(self, declared: Declared) -> None:
        if declared.kind == "waiting":
            self.values["PART"][declared.name] = declared.help
        elif declared.kind != "policy":
            unit = "bytes" if "bytes" in declared.key else "count" if declared.kind == "counter" else "number"
            self._insert(Field(declared.key, unit, declared.help))
            if declared.name:
                self._insert(Field(_SERIES + declared.name, unit, f"`{declared.key}`, over time."))

    def _insert(self, field: Field) -> None:
        """After the last of the fields whose names begin most like it."""

        def likeness(other: Field) -> int:
            parts = (re.split("[.:]", each.pattern)[:-1] for each in (field, other))
            same = [own == others for own, others in zip(*parts, strict=False)]
            return [*same, False].index(False)

        places = [(group, index) for group in self.groups for index in range(len(group.fields))]
        group, index = max(reversed(places), key=lambda place: likeness(place[0].fields[place[1]]))
        group.fields.insert(index + 1, field)
