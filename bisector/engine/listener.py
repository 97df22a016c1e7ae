"""Whoever shows a run's progress."""

from collections.abc import Sequence
from dataclasses import dataclass

from bisector.provision.activity import Activity


@dataclass(frozen=True)
class Standing:
    timing: str
    span: tuple[str, str]
    left: int
    """Candidates that could still be the first slow one."""
    seconds: float | None
    """A guess at the time left."""


class Listener:
    """This one shows nothing."""

    def watch(self, activity: Activity) -> None:
        """The downloads and builds in progress can be read from this at any time."""

    def say(self, line: str) -> None: ...

    def guessed(self, inferred: Sequence[str]) -> None:
        """These will be installed because of an import, and the user has not named them."""

    def stand(self, standing: Standing | None) -> None: ...

    def began(self, folder: str) -> None: ...
