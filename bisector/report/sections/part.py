"""What a report is made of."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from bisector.report.sections.flame import Flame

MOST_ITEMS = 30
"""Of warnings, untested versions, files or machines."""


@dataclass(frozen=True)
class Part:
    kind: Literal["title", "heading", "text", "item", "table", "code", "link", "plot", "flame", "fold", "end"]
    """The parts between a `fold` and its `end` are folded under its text."""
    text: str = ""
    rows: list[list[str]] = field(default_factory=list)
    detail: str = ""
    """A link's address, or the code's language."""
    folded: str = ""
    """The line that a long part is folded under."""
    flames: Sequence[Flame] = ()
