"""All the cases of a comparison, and what a reader must know of them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from kilnsim.explore.comparisons.labels import variant_labels
from kilnsim.explore.comparisons.provisioning import over_provisioning
from kilnsim.explore.comparisons.variants import Variants
from kilnsim.explore.inert import GC_ADVICE
from kilnsim.explore.intervals import CONFIDENCE
from kilnsim.explore.point import PLAIN
from kilnsim.results.overload import CONSEQUENCE
from kilnsim.results.wording import figure_name

_MOST_OVERLOADS = 4


@dataclass(frozen=True, eq=False)
class Cases:
    device: str
    seeds: list[int]
    cases: list[Variants]
    """One for each workload, and then one for each workload and value of a swept key."""
    metrics: list[str]
    given_labels: Mapping[str, str] = field(default_factory=dict)
    """The user's own, by the name of a variant or a metric."""
    confidence = CONFIDENCE

    @property
    def unswept(self) -> list[Variants]:
        return [case for case in self.cases if not case.swept]

    @property
    def workloads(self) -> list[str]:
        """Their labels."""
        return [case.label for case in self.unswept]

    @property
    def swept(self) -> list[str]:
        return list(dict.fromkeys(case.swept for case in self.cases if case.swept))

    @property
    def baseline(self) -> str:
        return self.cases[0].baseline

    @cached_property
    def labels(self) -> dict[str, str]:
        """Of each variant, the baseline first."""
        plain: dict[str, str] = next(
            (case.firsts[PLAIN]["config"] for case in self.unswept if PLAIN in case.firsts), {}
        )
        return variant_labels(list(self.cases[0].results), self.given_labels, plain)

    @property
    def names(self) -> dict[str, str]:
        """What a text calls each variant. A single workload's table has room for what the user typed."""
        if len(self.cases) > 1:
            return self.labels
        return {name: self.given_labels.get(name, name) for name in self.labels}

    def metric_name(self, metric: str) -> str:
        return self.given_labels.get(metric) or figure_name(metric)

    @property
    def subject(self) -> str:
        count = len(self.unswept)
        return f"{self.cases[0].workload if count == 1 else f'{count} workloads'} on {self.device}"

    @property
    def title(self) -> str:
        return f"{self.subject}, {f'seed {self.seeds[0]}' if len(self.seeds) == 1 else f'{len(self.seeds)} seeds'}"

    @property
    def failures(self) -> list[str]:
        """A sentence for each variant that has no result under some workload."""
        sentences = []
        for case in self.cases:
            for reason in dict.fromkeys(case.failures.values()):
                names = ", ".join(self.names[name] for name, own in case.failures.items() if own == reason)
                sentences.append(f"{names} failed{self._under(case)}: {reason.rstrip('.')}.")
        return sentences

    def caveats(self) -> list[str]:
        """What a reader must know before quoting a change."""
        return [*self.failures, *self._overloads(), *self._unmoved(), *self._inert(), *self._provisioning()]

    def _under(self, case: Variants) -> str:
        return f" under {case.title}" * (len(self.cases) > 1)

    def _overloads(self) -> list[str]:
        said = []
        for case in (case for case in self.cases if case.overloads):
            each = [
                f"{self.names[name]}{self._under(case)} is {text}." for name, text in case.overloads.items()
            ]
            if len(self.cases) > 1 and len(each) > 1:
                each = [
                    f"{each[0]} Likewise {', '.join(self.names[name] for name in [*case.overloads][1:])}."
                ]
            said += each
        if len(self.cases) > 1 and len(said) > _MOST_OVERLOADS:
            said[_MOST_OVERLOADS:] = [f"Runs are overloaded in {len(said) - _MOST_OVERLOADS} more cases."]
        return said + [f"{CONSEQUENCE}, and are not compared."] * bool(said)

    def _unmoved(self) -> list[str]:
        def named(case: Variants) -> str:
            names = ", ".join(self.names[name] for name in case.unmoved)
            return (
                case.label
                if len(self.cases) > 1 and case.unmoved == [*case.firsts]
                else names + self._under(case)
            )

        if not (unmoved := [named(case) for case in self.unswept if case.unmoved]):
            return []
        return [
            f"The seeds changed nothing in {'; '.join(unmoved)}, so they say nothing about other runs. "
            "A random workload, or the precondition steady, depends on the seed."
        ]

    def _inert(self) -> Iterator[str]:
        if lacking := [case.label for case in self.unswept if case.lacks_gc]:
            yield (
                f"Garbage collection (GC) never ran under {', '.join(lacking)}, so those results say nothing about "
                f"GC or over-provisioning. {GC_ADVICE}"
            )
        if names := [
            label
            for name, label in self.names.items()
            if all(name in case.inert and name not in case.untried for case in self.unswept)
        ]:
            yield (
                f"Every result of {', '.join(names)} is that of {self.names[self.baseline]}: "
                "these runs never reach what was changed, or it acts alike."
            )

    def _provisioning(self) -> Iterator[str]:
        shares = (
            {self.names[name]: over_provisioning(result) for name, result in case.firsts.items()}
            for case in self.unswept
        )
        differing = (each.items() for each in shares if len(set(each.values())) > 1)
        for text in dict.fromkeys("; ".join(f"{name} {share}" for name, share in each) for each in differing):
            yield f"The variants differ in over-provisioning, which moves write amplification: {text}."
