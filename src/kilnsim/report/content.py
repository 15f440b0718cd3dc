"""What a report is made of. All text in it is plain: `html` and `drawing` escape it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from matplotlib.figure import Figure

from kilnsim.results.table import Table


@dataclass(frozen=True)
class Chart:
    name: str
    """Of its file."""
    caption: str
    figure: Figure


Item = Chart | Table | str


@dataclass
class Page:
    title: str
    subtitle: str
    headline: dict[str, str] = field(default_factory=dict)
    alerts: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """On the headline."""
    sections: dict[str, list[Item]] = field(default_factory=dict)

    def add(self, title: str, items: Iterable[Item | None]) -> None:
        """What does not exist is left out, and so is a section with nothing in it."""
        if kept := [item for item in items if item and not (isinstance(item, Table) and not item.rows)]:
            self.sections[title] = kept

    def charts(self) -> Iterator[Chart]:
        return (item for items in self.sections.values() for item in items if isinstance(item, Chart))
