"""What a form of reproducer is given, and what it makes of it."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from bisector.errors import InputError
from bisector.model.optional_lines import OptionalLines
from bisector.model.question import Timing
from bisector.model.suite import Suite
from bisector.privacy import anonymous
from bisector.text import decode, read_bytes

CODING_LINE = re.compile(rb"\A(?:.*\n)?[ \t]*#.*?coding[:=][ \t]*([-\w.]+)")
"""PEP 263: a comment in one of the first two lines."""


@dataclass(frozen=True)
class Reproducer:
    """What the user pointed at."""

    path: Path
    """A file or a folder. For a command it names no file, and only gives the folder that the command runs in."""
    part: str = ""
    """What follows `::`, such as a function's name."""
    keywords: Sequence[str] = ()
    """The parameters that `--sweep` will give a value."""
    as_posted: bool = False
    """No metric was given, so whatever the author timed is what counts."""
    reads_output: bool = False
    """The metric is a number that it prints."""
    shows_values: bool = False
    """The metric is its result, of which the values that a session shows are a part."""

    @cached_property
    def text(self) -> str:
        data = read_bytes(self.path)
        declared = CODING_LINE.match(data)
        return decode(data, declared[1].decode() if declared else "utf-8")


@dataclass(frozen=True)
class Program:
    """The Python or the shell text that is run for a reproducer."""

    source: str
    function: str | None = None
    """What to time, once the source has run as set-up. With None, the whole source is timed."""
    notes: tuple[str, ...] = ()
    """What the user should know of how it was read."""
    timing: Timing | None = None
    """Where "that function" or "the whole script" would not say it."""
    suite: Suite | None = None
    requires: tuple[str, ...] = ()
    """What it takes to run this form, beyond what the code imports."""
    files: tuple[Path, ...] = ()
    """Further files of the user's that it runs. Their imports count, and they may not change during a run."""
    written: Mapping[str, str] = field(default_factory=dict)
    """The modules that it writes for itself, each with its source."""
    path: Path | None = None
    """Of the file that a command runs."""
    args: tuple[str, ...] = ()
    """Those that a command gives that file."""
    read_as: str = ""
    """A source with the same imports that several programs share, so that it is searched once in place of each."""

    # As in Workload
    part: str = ""
    command: str = ""
    shell: tuple[str, ...] = ()
    module: str = ""
    is_main: bool = False
    runs_once: bool = False
    counts_import: bool = False
    afterwards: str | None = None
    optional_lines: tuple[OptionalLines, ...] = ()


def as_typed(pasted: str) -> str:
    """A browser copies the spaces of a page as no-break ones."""
    return pasted.replace("\N{NO-BREAK SPACE}", " ")


def numbered(programs: Sequence[Program], reproducer: Reproducer) -> list[Program]:
    """The things that one file times, each with its number. `FILE::2` takes only the second."""
    found = [replace(program, part=str(number)) for number, program in enumerate(programs, 1)]
    chosen = [program for program in found if reproducer.part in ("", program.part)]
    if not chosen:
        has = "; ".join(f"{program.part} is {program.timing.label}" for program in found if program.timing)
        step = f"Choose a number: {anonymous(has)}." if has else f"Leave out ::{reproducer.part}."
        raise InputError(f"{reproducer.path.name} has no timed line {reproducer.part}. {step}")
    return chosen


@dataclass(frozen=True)
class Form:
    suffix: str
    """That of its files, to suggest one for a misspelt name."""
    read: Callable[[Reproducer], Program | list[Program] | None]
    """Gives None for a reproducer of another form, and a list for one that may time several things.

    Raises InputError for a broken one of its own.
    """
