"""How far a search has got, for whoever shows it."""

from collections.abc import Collection
from dataclasses import dataclass
from statistics import fmean

from bisector.inquiry.wants import Measure
from bisector.model.record import Record

RECENT_BLOCKS = 5
"""The length of a block is guessed from this many. Earlier ones may have been of slower candidates."""
BLOCKS_WITHOUT_A_BUILD = 4
"""The last blocks of a search confirm the step, on candidates that are built already."""
SHORTEST_GUESS = 1.0
"""Seconds. "About 0 s left" would look stuck."""


@dataclass(frozen=True)
class SearchProgress:
    measuring: str
    is_measuring: bool
    """False while its candidates are still being built."""
    range_left: tuple[str, str]
    suspects: int
    """Candidates that could still be the first slow one."""
    seconds_left: float | None


def search_progress(want: Measure, record: Record, ready: Collection[str]) -> SearchProgress:
    first, *others = want.blocks
    measuring = f"{want.purpose}: {first.pair[0].id} against {first.pair[1].id}"
    if others:
        measuring += f" and {len(others)} more"
    return SearchProgress(
        measuring=measuring,
        is_measuring=all(candidate.id in ready for block in want.blocks for candidate in block.pair),
        range_left=(want.range_left[0].id, want.range_left[-1].id),
        suspects=len(want.range_left) - 1,
        seconds_left=_seconds_left(want, record, ready),
    )


def _seconds_left(want: Measure, record: Record, ready: Collection[str]) -> float | None:
    if not record.blocks:
        return None
    unbuilt = sum(candidate.id not in ready for candidate in want.range_left)
    builds_left = min(unbuilt, max(want.blocks_left - BLOCKS_WITHOUT_A_BUILD, 0))
    measuring = want.blocks_left * fmean(block.seconds for block in record.blocks[-RECENT_BLOCKS:])
    building = builds_left * fmean(built.seconds for built in record.built.values())
    return max(measuring + building, SHORTEST_GUESS)
