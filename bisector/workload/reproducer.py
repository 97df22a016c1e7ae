"""What a form of reproducer is given, and what it makes of it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bisector.text import decode, read_bytes

CODING_LINE = re.compile(rb"\A(?:.*\n)?[ \t]*#.*?coding[:=][ \t]*([-\w.]+)")
"""PEP 263: a comment in one of the first two lines."""


@dataclass(frozen=True)
class Reproducer:
    """What the user pointed at."""

    path: Path
    """A file or a folder that exists."""
    part: str = ""
    """What follows `::`, such as a function's name."""
    keywords: Sequence[str] = ()
    """The parameters that `--sweep` will give a value."""

    @cached_property
    def text(self) -> str:
        data = read_bytes(self.path)
        declared = CODING_LINE.match(data)
        return decode(data, declared[1].decode() if declared else "utf-8")


@dataclass(frozen=True)
class Program:
    """The Python that is run for a reproducer."""

    source: str
    function: str | None = None
    """What to time, once the source has run as set-up. With None, the whole source is timed."""


@dataclass(frozen=True)
class Form:
    suffix: str
    """That of its files, to suggest one for a misspelt name."""
    read: Callable[[Reproducer], Program | None]
    """Gives None for a reproducer of another form, and raises InputError for a broken one of its own."""
