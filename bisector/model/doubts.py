"""The reasons to doubt that a measurement speaks of the user's work. Each says whether a pass is still allowed.

`inquiry/proof/` finds them. The user can take any on themselves with `--accept KIND`.
"""

from dataclasses import dataclass
from typing import ClassVar

from bisector.model.result import Notice


@dataclass(frozen=True)
class Doubt:
    seen: str
    """What was seen or missed, as the start of a sentence."""

    kind: ClassVar[str]
    remedy: ClassVar[str] = ""
    """What the user can do, as its end."""
    allows_a_pass: ClassVar[bool] = False

    @property
    def message(self) -> str:
        text = f"{self.seen}: {self.remedy}" if self.remedy else self.seen
        return f"{text}." if self.allows_a_pass else f"{text} (or give --accept {self.kind})."

    @property
    def notice(self) -> Notice:
        return Notice(self.kind, self.message)


# The work ran, with the candidate's code, in the timed span


class Unwitnessed(Doubt):
    kind = "unwitnessed"
    remedy = "see logs/, and let it run under `sys.settrace`"


class OtherPython(Doubt):
    kind = "other-python"
    remedy = "start `python` and the package's programs by their bare names, or as sys.executable"


class SkippedWork(Doubt):
    kind = "skipped-work"
    remedy = "give it what it needs to get to its work"


class Errors(Doubt):
    kind = "errors"
    remedy = "mend that, since failing is quick"


class LeftOut(Doubt):
    kind = "left-out"
    remedy = "take it out, or write it so that every version runs it"


class TakenPort(Doubt):
    kind = "taken-port"
    remedy = "stop that program, or choose another port"


class WorkInSetUp(Doubt):
    kind = "work-in-set-up"
    remedy = "move that work into what is timed"


class LazyResult(Doubt):
    kind = "lazy-result"
    remedy = "run it before you return it"


class LeftRunning(Doubt):
    kind = "left-running"
    remedy = "have the workload wait for it, or stop it"


# Both sides did the same amount of it


class CutByAClock(Doubt):
    kind = "cut-by-a-clock"
    remedy = "give it a fixed amount of work, or have it print a rate such as `74 requests/s`"


class LessWork(Doubt):
    kind = "less-work"
    remedy = "make it do the same with both"


# No cache stood in for it


class Cached(Doubt):
    kind = "cache"
    remedy = "move away what is only a cache"


# Nothing else that was seen is clearly worse


class UntimedCells(Doubt):
    kind = "untimed-cells"
    remedy = "give --metric time to time them all, or FILE::NUMBER for one timed line alone"


class Unjudged(Doubt):
    kind = "unjudged"
    remedy = "resume with a larger --budget, or name what counts with --metric"


class Direction(Doubt):
    kind = "direction"


class OnlySaid(Doubt):
    allows_a_pass = True


class NoWork(OnlySaid):
    """There are real operations that quick."""

    kind = "no-work"


class OwnContext(OnlySaid):
    kind = "own-context"
    remedy = "it has to wait for any others by itself"


class UpgradeUnused(OnlySaid):
    kind = "upgrade-unused"


class ResultChanged(OnlySaid):
    """Results move with versions for many harmless reasons. `--metric result` judges them."""

    kind = "result-changed"


def kinds_that_bar_a_pass() -> list[str]:
    return [doubt.kind for doubt in Doubt.__subclasses__() if not doubt.allows_a_pass]
