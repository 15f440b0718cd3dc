"""What a rerun learns on its way."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from kilnsim.policies.plugins import shown
from kilnsim.reruns.differences import Differences

_MOST_NAMES = 4


class Remarks:
    """Sentences, each said once however many points give rise to it."""

    def __init__(self) -> None:
        self._names: dict[str, dict[str, None]] = defaultdict(dict)

    def add(self, sentence: str) -> None:
        self._names.setdefault(sentence, {})

    def add_names(self, opening: str, names: Iterable[str]) -> None:
        for name in names:
            self._names[opening][name] = None

    def sentences(self) -> list[str]:
        return [f"{text}: {_some(list(names))}" if names else text for text, names in self._names.items()]


def _some(names: list[str]) -> str:
    rest = len(names) - _MOST_NAMES
    return ", ".join(names[:_MOST_NAMES]) + f" and {rest:,} more" * (rest > 0)


class Findings:
    def __init__(self) -> None:
        self.differences = Differences()
        self.changed, self.unknown = Remarks(), Remarks()
        self.inputs: dict[str, bool | None] = {}
        self.lacking: dict[str, None] = {}
        """What to say of each file that the rerun cannot do without. The user hears of them all at once."""

    def uses(self, path: Path, is_as_recorded: bool | None) -> None:
        if self.inputs.get(name := shown(path)) is not False:
            self.inputs[name] = is_as_recorded
