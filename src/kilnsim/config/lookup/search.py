"""Ranks declarations by how well their names and their help fit a few words."""

import difflib
import re
from collections.abc import Mapping
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Generic, NamedTuple, TypeVar

Label = TypeVar("Label")

_SAME_WORDS = {
    r"garbage ?collect\w*|cleaning|cleaner": "gc",
    r"over ?provision\w*": "overprovisioning",
    r"(p ?e|program erase) ?cycles?|p e|pec": "pe",
    r"(raw )?(bit )?error rates?|ber": "rber",
    r"(address )?mapping table|logical to physical": "l2p",
    r"cmt|map(ping)? cache": "l2p cache",
    r"discards?|unmap|deallocate": "trim",
    r"write amp(lification)?( factor)?|wa": "waf",
    r"wear ?level(l?ing)?|wl": "wear levelling",
    r"t prog|t ?pgm|tprogram": "tprog",
    r"t bers|t ?erase|tbe": "tbers",
    r"t r|t ?read": "tr",
    r"io ?depth|qd|q ?depth": "queue depth",
    r"read ?ahead|prefetch\w*": "readahead",
    r"suspen(d|sion)\w*": "suspend",
    r"preconditioning": "precondition",
    r"throttl\w+": "throttle",
    r"disturbance": "disturb",
    r"utilization": "utilisation",
    r"aging": "ageing",
    r"out of band": "oob",
    r"select(s|ion)|chooses?": "select",
    r"copy backs?": "copyback",
    r"multi plane": "multiplane",
    r"time out": "timeout",
    r"warm up": "warmup",
    r"write booster": "writebooster",
    r"prog|pgm": "program",
}
"""Spellings and abbreviations. They are replaced in the declarations and in what is typed alike."""
_SPELLINGS = re.compile("|".join(rf"\b(?P<_{number}>{each})\b" for number, each in enumerate(_SAME_WORDS)))
_SPELT_OUT = list(_SAME_WORDS.values())
_ONLY_WHEN_TYPED = {
    "op": "overprovisioning",
    "lat": "latency",
    "blk": "block",
    "ch": "channel",
    "bw": "bandwidth",
}
_NEAR_WORDS = (
    {"size", "capacity"},
    {"time", "latency", "delay"},
    {"bandwidth", "speed", "rate", "throughput", "frequency"},
    {"policy", "algorithm", "strategy", "scheme", "method", "type"},
    {"share", "ratio", "fraction", "percent", "percentage", "pct"},
    {"max", "maximum", "most", "limit"},
    {"write", "program"},
    {"l2p", "mapping"},
    {"threshold", "watermark"},
    {"eviction", "replacement"},
)
_FILLERS = re.compile(
    "a|an|and|are|as|at|by|count|each|for|in|is|its|n|no|num|number|of|on|or|per|that|the|to"
)
_OPTIONAL = re.compile(
    "algorithm|byte|consumption|enabled?|factor|fraction|[gkm]b|max(imum)?|mode|[mnu]s|pct|percent(age)?|policy|ratio|"
    "scheme|strategy|total|type|usage|use|value"
)
"""They count if they fit, and are no reason to pass a declaration over."""

# What a word that fits is worth. The help says first what a thing is, and later what bears on it.
_IN_NAME, _FIRST_IN_HELP, _EARLY_IN_HELP, _LESS_EACH_PLACE, _IN_REST = 3.0, 3.5, 3.0, 0.35, 0.5
_NEAR, _WHOLE_NAME, _PHRASE = 0.6, 3.0, 1.0


def _as_written(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", text).lower())


@lru_cache(maxsize=8192)
def words_of(text: str) -> tuple[str, ...]:
    plain = _SPELLINGS.sub(
        lambda found: _SPELT_OUT[int(str(found.lastgroup)[1:])], " ".join(_as_written(text))
    )
    return tuple(_singular(word) for word in plain.split() if not _FILLERS.fullmatch(word))


@lru_cache(maxsize=8192)
def _singular(word: str) -> str:
    return re.sub(r"(?<=..[^s])s$", "", re.sub(r"(?<=..)ies$", "y", word))


class Entry(NamedTuple):
    name: str
    help: str
    further: str = ""
    """Text that counts for little, such as that of a key's choices."""
    handicap: float = 0
    """Taken off its score, so that a common key goes before one that few devices have."""


class _Words:
    def __init__(self, entry: Entry) -> None:
        self.handicap = entry.handicap
        self.leaf = set(words_of(entry.name.rpartition(".")[2]))
        name, text = words_of(entry.name), words_of(entry.help)
        self.pairs = {*pairwise(name), *pairwise(text)}
        self.weights = dict.fromkeys(words_of(entry.further), _IN_REST)
        for place, word in enumerate(dict.fromkeys(text)):
            self.weights[word] = (
                max(_IN_REST, _EARLY_IN_HELP - _LESS_EACH_PLACE * place) if place else _FIRST_IN_HELP
            )
        for word in set(name):
            in_help = self.weights.get(word, 0)
            self.weights[word] = max(_IN_NAME, in_help) + in_help / 10

    def weight(self, word: str) -> float:
        return max(self.weights.get(word, 0), *(_NEAR * self.weights.get(each, 0) for each in _near(word)))

    def score(self, words: tuple[str, ...]) -> float:
        """0 unless all the words that matter fit."""
        if not all(map(self.weight, [word for word in words if not _OPTIONAL.fullmatch(word)] or words)):
            return 0
        unnamed = len(self.leaf.difference(*map(_near, words)))
        phrases = len(self.pairs.intersection(pairwise(words)))
        fit = sum(map(self.weight, words)) + _PHRASE * phrases + _WHOLE_NAME / (1 + unnamed)
        return max(0.01, fit - self.handicap)


@lru_cache(maxsize=256)
def _near(word: str) -> set[str]:
    return next((each for each in _NEAR_WORDS if word in each), {word})


class Index(Generic[Label]):
    def __init__(self, entries: Mapping[Label, Entry]) -> None:
        self._entries = {label: _Words(entry) for label, entry in entries.items()}
        self._texts = [f"{entry.name} {entry.help}" for entry in entries.values()]

    @cached_property
    def _written(self) -> list[str]:
        return sorted({word for text in self._texts for word in _as_written(text)})

    def search(self, typed: str, *, forgives_slips: bool = False) -> dict[Label, float]:
        """The labels that fit with their scores, best first, and otherwise in the entries' order."""
        written = [_ONLY_WHEN_TYPED.get(word, word) for word in _as_written(typed[:200])]
        if forgives_slips:
            written = [
                [*difflib.get_close_matches(word, self._written, 1, 0.85), word][0] for word in written
            ]
        words = words_of(" ".join(written))
        scores = {label: entry.score(words) for label, entry in self._entries.items()} if words else {}
        return {
            label: scores[label]
            for label in sorted(scores, key=lambda label: -scores[label])
            if scores[label]
        }
