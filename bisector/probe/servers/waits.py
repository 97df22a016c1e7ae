"""The supervisor's part: for how long a server's threads ran while it served, and how long they waited for a core."""

import os
from typing import Dict, Tuple

from .. import processes
from ..protocol import Serving

NANOSECOND = 1e-9


class Waits:
    def __init__(self) -> None:
        self._pids = processes.descendants(os.getpid())
        self._last: Dict[str, Tuple[int, int]] = {}

    def since_the_last_look(self) -> Serving:
        before, self._last = self._last, {}
        for task in (task for pid in self._pids for task in processes.tasks_of(pid)):
            ran, waited = map(int, processes.text_of(task + "/schedstat").split()[:2] or "00")
            self._last[task] = ran, waited
        grown = (zip(now, before.get(task, (0, 0))) for task, now in self._last.items())
        *others, busiest = [[0.0, 0.0], *sorted([max(new - old, 0) * NANOSECOND for new, old in one] for one in grown)]
        return Serving(busiest[0], busiest[1], sum(ran for ran, _ in others))
