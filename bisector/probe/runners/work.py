"""The workload as a plain function that has done all of its work when it returns."""

from typing import Any, Callable, List

from .. import clock
from ..protocol import Span
from . import exiting, pending
from .background import Background


class Function:
    """`call` is the user's own function unless that has left work unfinished, so most pay nothing for this."""

    def __init__(self, function: Callable[[], Any], background: Background, runs_plans: bool) -> None:
        self._function, self._background = function, background
        self.finisher = pending.Finisher(runs_plans)
        self.call: Callable[[], Any] = self._first_call
        self.looking = Span()
        """The span that we spent in the first call's result, and found nothing."""
        self.left_running = False
        """The first call left a thread running, so its time says little of the later ones."""

    def _first_call(self) -> Any:
        self._background.watching = True
        result = self._function()
        start = clock.start()
        is_pending = self.finisher.is_pending(result)
        if is_pending:
            result = self.finisher.finish(result)
        self.left_running = self._background.wait(first_call=True)
        self.finisher.keeps_items = False
        if is_pending or self.left_running:
            self.call = self._finishing_call
        else:
            self.call, self.looking = self._function, clock.since(start)
        return result

    def _finishing_call(self) -> Any:
        result = self.finisher.finish(self._function())
        self._background.wait()
        return result

    def catch_up(self) -> bool:
        """After some calls: wait for what they left running. Returns whether there was any."""
        if not self._background.wait():
            return False
        self.call = self._finishing_call
        return True

    def finished_by_us(self) -> List[str]:
        return sorted(self.finisher.met) + (["work in the background"] if self._background.waited else [])


def run_script(run: Callable[[], Any]) -> None:
    """To the end of its threads."""
    run()
    exiting.join_threads()
