"""Lines of a session that its timed line can do without. If one version fails there, every version leaves them out."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from bisector.words import printable

AllowsAPass = Literal["yes", "no", "if both ends fail"]


@dataclass(frozen=True)
class OptionalLines:
    """Whole statements at the top level of a workload's source."""

    first: int
    last: int
    allows_a_pass: AllowsAPass
    """Whether the work is still what its author timed, once they are left out."""

    def quoted_from(self, source: str) -> str:
        """Only the first line, and all of it: a secret that is cut in two would not be masked."""
        line = printable(source.split("\n")[self.first - 1].strip()).replace("`", "'")
        return f"`{line}`" if self.first == self.last else f"`{line}` and the rest of its input"


def without(source: str, left_out: Iterable[OptionalLines]) -> str:
    """All other lines keep their numbers."""
    lines = source.split("\n")
    for span in left_out:
        first = lines[span.first - 1]
        margin = first[: len(first) - len(first.lstrip())]
        lines[span.first - 1 : span.last] = [f"{margin}pass"] * (span.last - span.first + 1)
    return "\n".join(lines)
