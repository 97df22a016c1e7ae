"""How far a search has got, for whoever shows it."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from statistics import fmean

from bisector.inquiry.wants import Measure
from bisector.model.record import CheckRecord, Record

RECENT_BLOCKS = 5
"""The length of a block is guessed from this many. Earlier ones may have been of slower candidates."""
BLOCKS_WITHOUT_A_BUILD = 4
"""The last blocks of a search confirm the step, on candidates that are built already."""
GLANCE = 0.4
"""About what one takes, as a share of a block."""
SHORTEST_GUESS = 1.0
"""Seconds. "About 0 s left" would look stuck."""
UNTIL = {
    "ends": "to the verdict",
    "candidates": "to the answer",
    "finer": "to narrow it down",
    "blame": "to the culprit",
    "dependency": "to the culprit's release",
}


@dataclass(frozen=True)
class SearchProgress:
    measuring: str
    is_measuring: bool
    """False while its candidates are still being built."""
    range_left: tuple[str, str]
    suspects: int
    """Candidates that could still be the first slow one."""
    seconds_left: float | None
    until: str
    """What those seconds lead to, as in "to the answer"."""


def search_progress(want: Measure, record: Record, ready: Collection[str]) -> SearchProgress:
    return SearchProgress(
        measuring=_measuring(want),
        is_measuring=all(candidate.id in ready for candidate in want.candidates),
        range_left=(want.range_left[0].id, want.range_left[-1].id),
        suspects=len(want.range_left) - 1,
        seconds_left=_seconds_left(want, record, ready),
        until=_until(want, record),
    )


def _measuring(want: Measure) -> str:
    if want.glance:
        return f"glance: {want.glance.candidate.id}"
    first, *others = want.blocks
    more = f" and {len(others)} more" if others else ""
    return f"{want.purpose}: {first.pair[0].id} against {first.pair[1].id}{more}"


def _until(want: Measure, record: Record) -> str:
    kind = want.so_far.stage.kind
    if kind == "candidates" and CheckRecord(record, want.check).interim.answered:
        return "for other steps"
    return UNTIL.get(kind, "left")


def _seconds_left(want: Measure, record: Record, ready: Collection[str]) -> float | None:
    recent = [block for block in record.blocks[-RECENT_BLOCKS:] if not block.shared]
    if not recent:
        return None
    unbuilt = sum(candidate.id not in ready for candidate in want.range_left)
    block_seconds = fmean(block.seconds for block in recent)
    if want.glance:
        glances = math.ceil(math.log2(len(want.range_left) - 1))
        builds_left, measuring = min(unbuilt, glances), (glances * GLANCE + 1) * block_seconds
    else:
        builds_left = min(unbuilt, max(want.blocks_left - BLOCKS_WITHOUT_A_BUILD, 0))
        measuring = want.blocks_left * block_seconds
    building = builds_left * fmean(built.seconds for built in record.built.values())
    allowed = math.inf if want.seconds_allowed is None else want.seconds_allowed
    return max(min(measuring + building, allowed), SHORTEST_GUESS)
