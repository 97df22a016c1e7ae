"""Which of a gate's entries, or of a run's checks, are shown. A benchmark suite has hundreds."""

from collections.abc import Sequence

from bisector.model.result import Judged
from bisector.words import listed

MOST_ENTRIES = 15
"""Up to this many are all shown. Of more, those that passed are only counted."""
MOST_THAT_FAILED = 30
"""Of those that did not pass. result.json and junit.xml have all."""
NAMED = 3
"""Entries that one sentence names."""
WORST_FIRST = ("regression", "inconclusive", "untested", "no_regression", "improvement")


def has_passed(entry: Judged) -> bool:
    return entry.verdict in ("no_regression", "improvement")


def worst_first(entries: Sequence[Judged]) -> list[Judged]:
    """A failure or another result comes before any slowdown."""

    def rank(entry: Judged) -> tuple[int, bool, float]:
        return WORST_FIRST.index(entry.verdict), bool(entry.ratio), -entry.ratio.estimate if entry.ratio else 0.0

    return sorted(entries, key=rank)


def shown_and_folded(entries: Sequence[Judged]) -> tuple[list[Judged], list[Judged]]:
    ordered = worst_first(entries)
    if len(ordered) <= MOST_ENTRIES:
        return ordered, []
    count = min(sum(not has_passed(entry) for entry in ordered), MOST_THAT_FAILED)
    return ordered[:count], ordered[count:]


def notes(entries: Sequence[Judged], said: str = "") -> list[str]:
    """Each shown entry's bisection. A reason that many share, such as a missing package, is given once."""
    ordered = worst_first(entries)
    found = [f"{entry.name}: {entry.bisection.summary}" for entry in ordered if entry.bisection]
    by_reason: dict[str, list[str]] = {}
    for entry in (entry for entry in ordered if entry.reason and entry.reason not in said):
        by_reason.setdefault(entry.reason, []).append(entry.name)
    found += [f"{listed(names, NAMED)}: {reason}" for reason, names in by_reason.items()]
    if len(found) > MOST_THAT_FAILED:
        return [*found[:MOST_THAT_FAILED], f"{len(found) - MOST_THAT_FAILED} more are in result.json."]
    return found
