"""Sentences that several captions share."""

from kilnsim.explore.comparisons.cases import Cases


def whisker_note(comparison: Cases) -> str:
    seeds = len(comparison.seeds)
    if seeds == 1:
        return "There was one seed."
    return f"Whiskers are {comparison.confidence:.0%} confidence intervals over {seeds} seeds."
