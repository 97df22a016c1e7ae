"""The messages about long jobs, which are judged by their steps."""

from typing import NamedTuple, Sequence

NOWHERE = -1
"""The line of a loop that this version does not have."""


class Loop(NamedTuple):
    """What a job passes once in each step. `model/job.py` explains the fields."""

    file: str
    line: int = 0
    head: str = ""
    function: str = ""
    calls: str = ""
    rounds: int = 1


class Scouting(NamedTuple):
    """A script that is still running after a while is looked into, for a loop that makes it a long job."""

    after: float
    """Seconds."""
    long: float
    """Seconds that the loop must be set to last."""
    patience: float
    """Or, where its end cannot be told, the seconds for which it must have been seen."""
    passed_over: Sequence[Loop] = ()


class Scouted(NamedTuple):
    """The last reply of a script that proved to be a long job."""

    loop: Loop
    steps: float
    """About how many the job has. Zero where that cannot be told."""
    cycle: int
    """The most steps after which something is known to recur, such as an epoch's end."""


class Ended(NamedTuple):
    """A job or a server came to its end, or a job left its loop, while more was wanted of it."""

    status: int = 0
