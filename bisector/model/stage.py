"""The stages of a run. Each searches along one axis of candidates."""

from dataclasses import dataclass
from typing import Literal

StageKind = Literal[
    "ends",
    "candidates",
    "finer",
    "blame",
    "dependency",
    "by-date",
    "latest",
    "reproducer",
    "way-back",
    "commit",
    "same-cause",
]


@dataclass(frozen=True)
class Stage:
    kind: StageKind
    check: int | None = None
    """The number of the check that it belongs to. None when all checks share its axis."""
    explains: tuple[str, str] | None = None
    """The ids on both sides of the step that it looks into. Another step gets a stage of its own."""
    attempt: int = 0
    """Counts the axes that were tried before this one, and could not be built."""


@dataclass(frozen=True)
class Stride:
    """How far back the candidates begin, in a run that was given no good version."""

    distance: int
    """Versions before the bad one."""
    furthest: int
    """The distance of the oldest that there is."""


ENDS = Stage("ends")
"""The versions that the user gave, and nothing between: the gate's two, or the one to diagnose."""
CANDIDATES = Stage("candidates")
"""Everything from the good version to the bad one."""
