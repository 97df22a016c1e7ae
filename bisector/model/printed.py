"""The times and rates that a script prints of itself."""

from dataclasses import dataclass

MOST_LINES_APART = 30
"""Lines of one kind are also looked at one by one. Among more than this, a small change in one is likely chance."""


@dataclass(frozen=True)
class Figure:
    """One place in one kind of line, with its number each time that such a line was printed."""

    key: str
    """The same in every process: a hash of the line's words, and the number's place among them."""
    label: str
    """The line, with … for this number and # for the others."""
    values: tuple[float, ...]
    """Higher is worse: seconds, or seconds for each item of a rate. Without a unit, the number or its inverse."""
    is_rate: bool = False
    has_unit: bool = True
    rounding: float = 0.0
    """The most that printing may have changed a typical value, as a share of it."""
    is_own: bool = False
    """It is known to come from the script's own reading of a clock."""
    cases: tuple[str, ...] = ()
    """A label for each value, with the whole numbers of its line. Empty unless those tell the lines apart."""
    is_repeated: bool = False
    """Each value is from one run of a server's client, so all stand for the same."""


@dataclass(frozen=True)
class Choice:
    """The figure that a check is judged on."""

    key: str
    label: str
    is_rate: bool = False
    has_unit: bool = True
    position: int | None = None
    """Of the one line that counts. None for all of them."""

    def values(self, figures: tuple[Figure, ...]) -> tuple[float, ...]:
        found = next((figure.values for figure in figures if figure.key == self.key), ())
        return found if self.position is None else found[self.position : self.position + 1]
