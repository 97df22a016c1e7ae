"""A long job, which is judged by its steps."""

from dataclasses import dataclass

from bisector.words import base_name

LONG_JOB = 60.0
"""Seconds. A script that ends sooner is timed whole: a search then takes minutes, and misses nothing of it."""


@dataclass(frozen=True)
class Loop:
    """What the job passes once in each step."""

    file: str
    """The user's is absolute. A package's starts from the top of site-packages."""
    line: int = 0
    """In a package's file, that of the version in which it was found."""
    head: str = ""
    """That line's text."""
    function: str = ""
    calls: str = ""
    rounds: int = 1
    """The function that does the work, and how many rounds of the loop around that call make a step. They find the
    step in a version that has no loop with this head."""
    place: tuple[int, int] | None = None
    """Where each commit has its own file: which of its function's loops it is, and how many those are."""

    @property
    def shown_file(self) -> str:
        return base_name(self.file) if self.file.startswith("/") else self.file

    @property
    def label(self) -> str:
        place = f"{self.shown_file}:{self.line}" if self.line else self.shown_file
        return f"`{self.head}` at {place}" if self.head else f"`{self.calls}()` in {place}"


@dataclass(frozen=True)
class Window:
    """The steps that each process times. They are the same on all sides, since batches differ."""

    after: int
    """Steps that come before it, the first one too."""
    samples: int
    stride: int
    """Steps in each sample."""

    @property
    def steps(self) -> int:
        return self.samples * self.stride


@dataclass(frozen=True)
class Job:
    loop: Loop
    steps: float = 0.0
    """About how many it has. Zero where that cannot be told."""
    cycle: int = 0
    """The most steps after which something is known to recur, such as an epoch's end."""
    window: Window | None = None
    """None until a survey, which is a block that sets its own length, has shown what recurs."""
    last_step: int | None = None
    """Where the job is known to end so soon that a block could run into that."""
