"""Whoever shows a run's progress."""

from collections.abc import Sequence

from bisector.activity import Activity
from bisector.engine.progress import SearchProgress


class Listener:
    """This one shows nothing."""

    def watch(self, activity: Activity) -> None:
        """The downloads and builds in progress can be read from this at any time."""

    def say(self, line: str) -> None:
        """Something happened."""

    def guessed(self, inferred: Sequence[str]) -> None:
        """These will be installed because of an import, and the user has not named them."""

    def searching(self, progress: SearchProgress | None) -> None:
        """None between searches."""

    def began(self, folder: str) -> None:
        """From now on there is a run to resume."""
