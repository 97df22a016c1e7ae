"""The witness: runs each end once, untimed, and says what it did. `probe/witness/tracing/` is its other half."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from bisector.measure.block import differing_modules, fits
from bisector.measure.session import Setting, Subject
from bisector.measure.view.lessons import started_again_as_needed
from bisector.measure.witness.caches import CacheHunt
from bisector.measure.witness.watching import Seen, Watching
from bisector.model.events import Testified
from bisector.model.measurement import MemoryNeed
from bisector.model.question import Check
from bisector.model.testimony import Account


class Abandoned(Exception):
    """Ends one side's process when the other's has met an error, or Ctrl-C."""


@dataclass(frozen=True)
class WitnessResult:
    testified: Testified
    output: dict[str, str]
    """What each candidate's process printed."""


@dataclass(eq=False)
class WitnessTask:
    checks: tuple[Check, ...]
    """Several are the benchmarks of one suite, and share their processes."""
    subjects: tuple[Subject, ...]
    setting: Setting
    together: MemoryNeed | None = None
    """What both sides need, if they may run at the same time. Nothing is timed, so they may share the cores."""
    slowed: str = ""
    _stop: threading.Event = field(init=False)

    @started_again_as_needed
    def __call__(self) -> WitnessResult:
        self._stop = threading.Event()
        compared = differing_modules(self.subjects)
        sides = [Watching(subject, self.setting, compared, self._check_in) for subject in self.subjects]
        is_together = bool(self.together and fits(self.together, self.setting))
        with ThreadPoolExecutor(len(sides) if is_together else 1) as pool:
            try:
                seen = list(pool.map(lambda side: side.each(self.checks, self.slowed), sides))
            finally:
                self._stop.set()
        self._stop.clear()
        is_alone = not is_together and len(self.checks) == 1
        reached = zip(self.checks, *seen, strict=False)
        accounts = tuple(self._account(check, sides, of_each, is_alone) for check, *of_each in reached)
        output = {side.subject.candidate: side.log for side in sides}
        return WitnessResult(Testified(accounts, sum(side.processes for side in sides)), output)

    def _check_in(self) -> None:
        if self._stop.is_set():
            raise Abandoned

    def _account(self, check: Check, sides: Sequence[Watching], seen: Sequence[Seen], is_alone: bool) -> Account:
        testimonies = tuple(one.testimony for one in seen)
        hunt = CacheHunt(check, self.setting.views.lessons)
        if check.metric.is_a_number and not self.slowed and not any(one.failure for one in testimonies):
            for side, plain in reversed(list(zip(sides, seen, strict=True))):
                hunt.among(plain, side)
        conditions = check.plan.conditions
        return Account(check.number, conditions, testimonies, is_alone, self.slowed, hunt.caches(), hunt.untried)
