"""Reads MQSim's XML files into sections whose values are checked as they are asked for."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from xml.parsers import expat

from kilnsim.errors import InputError, suggestion, warn
from kilnsim.mqsim.names import (
    DEVICE_ROOT,
    OTHER_SPELLINGS,
    SCENARIO,
    SECTIONS_IN,
    SYNTHETIC,
    TRACE,
    WHEN_MISSING,
    WORKLOAD_ROOT,
)
from kilnsim.support.files import read_document

_NUMBER = re.compile(r"[+-]?(\d{1,40}(\.\d{0,400})?|\.\d{1,400})(e[+-]?\d{1,2})?", re.ASCII | re.IGNORECASE)
_LARGEST = (1 << 63) - 1


@dataclass
class Element:
    name: str
    line: int
    text: str = ""
    children: list["Element"] = field(default_factory=list)


class Section:
    """An element that holds values, or further sections. Making one warns of the children that it does not know."""

    def __init__(self, path: Path, element: Element) -> None:
        self.name, self._path, self._line = element.name, path, element.line
        self._when_missing = WHEN_MISSING.get(self.name, {})
        self._given: dict[str, Element] = {}
        self.sections: list[Section] = []
        inner = SECTIONS_IN.get(self.name, ())
        absent = set(inner) - {child.name for child in element.children}
        for child in element.children:
            name = OTHER_SPELLINGS.get(child.name, child.name)
            if name in inner:
                self.sections.append(Section(path, child))
            elif name not in self._when_missing:
                self._pass_over(child, [*self._when_missing, *inner], absent)
            elif child.children:
                raise InputError(f"{path}, line {child.line}: {child.name} holds elements: give it one value")
            else:
                if name in self._given:
                    self.warn(name, f"is left out, since line {child.line} gives it again")
                self._given[name] = child

    def _pass_over(self, child: Element, known: list[str], absent_sections: set[str]) -> None:
        homes = [
            section for section, names in (*WHEN_MISSING.items(), *SECTIONS_IN.items()) if child.name in names
        ]
        hint = (
            f"it belongs in {homes[0]}" if homes else suggestion(child.name, known, "MQSim has none either")
        )
        message = f"{self._path}, line {child.line}: {child.name} is unknown in {self.name}"
        # Without a scenario, a flow, or a section that is misplaced or misspelt, the run would be another one.
        is_misspelt = any(
            each.name in (*WHEN_MISSING.get(section, ()), *SECTIONS_IN.get(section, ()))
            for section in absent_sections
            for each in child.children
        )
        if child.children and (homes or is_misspelt or self.name in (WORKLOAD_ROOT, SCENARIO)):
            raise InputError(f"{message}; {hint}. Rename or remove it")
        warn(f"{message}, and is left out; {hint}")

    def only(self, name: str) -> "Section":
        found = [section for section in self.sections if section.name == name]
        if len(found) > 1:
            raise InputError(f"{found[1].place()}: {name} is there twice: keep one")
        return found[0] if found else Section(self._path, Element(name, self._line))

    def has(self, name: str) -> bool:
        return name in self._given

    def place(self, name: str = "") -> str:
        return f"{self._path}, line {self._given[name].line if name in self._given else self._line}"

    def _about(self, name: str) -> str:
        return f"{self.place(name)}: {self._given[name].name if name in self._given else name}"

    def warn(self, name: str, message: str) -> None:
        warn(f"{self._about(name)} {message}")

    def refusal(self, name: str, mend: str) -> InputError:
        return InputError(f"{self._about(name)} is {self.text(name)!r}: {mend}")

    def text(self, name: str) -> str:
        if name in self._given:
            return self._given[name].text.strip()
        if (value := self._when_missing[name]) is None:
            raise InputError(f"{self.place()}: this flow needs {name}: add it")
        if self.name in (SYNTHETIC, TRACE):
            self.warn(name, f"is missing from this flow, and is taken to be {value}")
        return str(value)

    def choice(self, name: str, choices: Iterable[str]) -> str:
        if (word := self.text(name).upper()) not in choices:
            raise self.refusal(name, f"choose one of {', '.join(choices)}")
        return word

    def is_true(self, name: str) -> bool:
        if (word := self.text(name).lower()) not in ("true", "false"):
            raise self.refusal(name, "write true or false. MQSim takes all else for true, even 0")
        return word == "true"

    def number(self, name: str, least: float = 0, most: float = _LARGEST) -> Decimal:
        if not _NUMBER.fullmatch(text := self.text(name)):
            raise self.refusal(name, "write a plain number, with no unit or comma")
        if not least <= float(text) <= most:
            raise self.refusal(
                name, f"give at least {least}" + (f" and at most {most}" * (float(text) > most))
            )
        return Decimal(text)

    def whole(self, name: str, least: int = 0, most: int = _LARGEST) -> int:
        if (value := self.number(name, least, most)) != int(value):
            raise self.refusal(name, "give a whole number")
        if "e" in self.text(name).lower():
            self.warn(name, f"is read as {int(value):,}. MQSim stops reading at the exponent")
        return int(value)


def read_file(path: Path, root: str) -> Section:
    text = read_document(
        path, errors="replace"
    )  # MQSim never looks at the encoding, so comments come in any.
    if root == DEVICE_ROOT and text.strip() == "USE_INTERNAL_PARAMS":
        return Section(path, Element(root, 1))
    if not text.strip():
        raise InputError(f"{path} is empty: give a file that holds {root}")
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8")
    element = _parse(path, _as_mqsim_reads(path, text))
    if element.name != root:
        swapped = element.name in (DEVICE_ROOT, WORKLOAD_ROOT)
        mend = "give the device after -i, and the workload after -w" if swapped else "rename it"
        raise InputError(
            f"{path}, line {element.line}: the root element is {element.name}, not {root}: {mend}"
        )
    return Section(path, element)


def _as_mqsim_reads(path: Path, text: str) -> str:
    """MQSim checks neither comments nor the names in closing tags, and files that it ships rely on that."""

    def blanked(found: re.Match[str]) -> str:
        return "\n" * found[0].count("\n") if found[0].endswith(("-->", "?>")) else found[0]

    # One that is never closed takes the rest, so that the search is not repeated from each later one.
    text = re.sub(r"<!--.*?(-->|\Z)|<\?xml.*?(\?>|\Z)", blanked, text, flags=re.DOTALL)
    if "<!DOCTYPE" in text:
        raise InputError(f"{path} has a DOCTYPE, which MQSim's files do not: remove it")

    def closed(found: re.Match[str]) -> str:
        name, value, closing = found.groups()
        if closing.strip() != name:
            line = text.count("\n", 0, found.start()) + 1
            warn(f"{path}, line {line}: {name} is closed by </{closing}>, which is taken for its own tag")
        return f"<{name}>{value}</{name}>"

    return re.sub(r"<(\w+)>([^<\n]*)</([^>\n]*)>", closed, text)


def _parse(path: Path, text: str) -> Element:
    parser = expat.ParserCreate()
    open_elements = [Element("", 0)]

    def start(name: str, _attributes: object) -> None:
        open_elements.append(Element(name, parser.CurrentLineNumber))
        open_elements[-2].children.append(open_elements[-1])

    def add_text(more: str) -> None:
        open_elements[-1].text += more

    parser.buffer_text = True
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _name: open_elements.pop()
    parser.CharacterDataHandler = add_text
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        raise InputError(
            f"{path}, line {error.lineno}: this is not XML ({expat.ErrorString(error.code)}): fix the line"
        ) from error
    return open_elements[0].children[0]
