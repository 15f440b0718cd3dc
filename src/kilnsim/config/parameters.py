"""Declarations of keys: the core's registry of parameters, and the same form for the keys that Python reads."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from kilnsim import _core
from kilnsim.config.prerequisites import PREREQUISITES


@dataclass(frozen=True)
class Parameter:
    key: str
    type: str
    default: str
    least: str
    most: str
    help: str
    choices: dict[str, str]
    only_with: list[tuple[str, str, bool]] = field(default_factory=list)
    or_with: tuple[str, str, bool] = ("", "", False)
    needs: str = ""
    """A condition in words, for a key that Python reads."""

    @property
    def values(self) -> str:
        if self.choices:
            return ", ".join(self.choices)
        if self.least and self.most:
            return f"{self.type} from {self.least} to {self.most}"
        return (
            self.type
            + f", at least {self.least}" * bool(self.least)
            + f" up to {self.most}" * bool(self.most)
        )

    @property
    def condition(self) -> str:
        def words(key: str, value: str, negated: bool) -> str:
            return f"{key} is {'not ' * negated}{value or 'empty'}"

        needs = self.needs or " and ".join(words(*each) for each in self.only_with)
        if self.or_with[0]:
            needs += f", or {words(*self.or_with)}"
        wordings = [needs] * bool(needs) + [each.wording for each in PREREQUISITES if self.key in each.keys]
        return f"Only where {', and '.join(wordings)}." if wordings else ""


def parameters(*, of_flows: bool = False, libraries: Sequence[str] = ()) -> dict[str, Parameter]:
    return {
        row[0]: Parameter(*row)
        for row in sorted(_core.parameters(of_flows, libraries), key=lambda row: row[0])
    }


@lru_cache(maxsize=16)
def device_key_names(libraries: tuple[str, ...]) -> frozenset[str]:
    return frozenset(row[0] for row in _core.parameters(False, libraries))


def declare(
    key: str,
    type: str,
    default: object,
    help: str,
    *,
    least: object = "",
    most: object = "",
    choices: Mapping[str, str] | Iterable[str] = (),
    needs: str = "",
) -> dict[str, Parameter]:
    """A key that Python reads, as a table of one to join with others. `default` is None where there is none."""
    text = "" if default is None else str(default).lower() if isinstance(default, bool) else str(default)
    meanings = dict(choices) if isinstance(choices, Mapping) else dict.fromkeys(choices, "")
    return {key: Parameter(key, type, text, str(least), str(most), help, meanings, needs=needs)}
