"""The small script: the first draft that shows the step, as small as it still does, confirmed on fresh blocks."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, groupby

from bisector.inquiry.explain.reason import explanation, graphs
from bisector.inquiry.explain.trials import Needed, Trials
from bisector.inquiry.stages.moves import is_told_by_version
from bisector.inquiry.wants import DraftScripts, Note, ProfileScript, Want
from bisector.model.events import Reproduced
from bisector.model.evidence import Ratio
from bisector.model.profile import Cause, Profile
from bisector.model.question import PYTHON, Question
from bisector.model.reproducer import METRICS, NAME, Reproducer
from bisector.search.compare import Comparison, Rule
from bisector.search.stages import FLOOR, STEP_RISK
from bisector.words import times

LEAST_SECONDS, MOST_SECONDS, BLOCKS_ALLOWED = 90.0, 300.0, 20
"""Trying the drafts gets the time of that many blocks of the workload, within those bounds."""
LEAST_TO_RECORD, BLOCKS_TO_RECORD = 30.0, 3
"""Seconds, or blocks where that is more. Noting calls slows a script's own Python down."""
SECONDS_FOR_A_PROFILE = 60.0
CLEAR_PART = 0.5
"""Of the step, in log terms, that a script must show."""
SAME_FUNCTION = 0.25
"""The workload's reason must have this much of its share in the script's step too."""
ABOUT_A_SECOND = 1.5
"""A script that takes longer, less its imports, is shrunk."""
BLOCKS_FOR_A_RATIO = 3


def want(trials: Trials) -> Want | None:
    so_far = trials.so_far
    if so_far.reproduced:
        return None
    if so_far.drafted is None:
        return _drafts(trials)
    search = _Search(trials, list(dict.fromkeys(so_far.drafted.refused)))
    try:
        return Note(search.run())
    except Needed as needed:
        if trials.bisection.record.age < so_far.scripts_end_at:
            return needed.want
    return Note(Reproduced(*trials.key, None, None, (*search.tried, "then its time ran out")))


def _drafts(trials: Trials) -> DraftScripts | None:
    """None where there is no package to hand a script to."""
    bisection, metric = trials.bisection, trials.check.metric
    package = bisection.blamed_package
    kind = next((kind for kind, own in METRICS.items() if own.profiled == metric.profiled), None)
    if kind is None or package is None or package == PYTHON or bisection.is_own_code([package]):
        return None
    good, slow = bisection.sides(trials.pair)
    if not (is_told_by_version(good, slow, package) and is_told_by_version(slow, good, package)):
        return None  # its maintainers could not install the two sides
    guilty = slow.distribution_of(package)
    # A package's native half is used through the other, as jaxlib is through jax.
    fronts = (item.name for item in slow.environment.installed if guilty.startswith(item.name))
    needs_it = (
        name for name in fronts if guilty in (one.name for one in slow.environment.with_what_they_require([name]))
    )
    packages = tuple(dict.fromkeys((guilty, *needs_it)))
    if slow.environment.own_projects.intersection(packages):
        return None
    is_endless = trials.check.plan.job is not None
    timeout = trials.block_seconds if is_endless else max(BLOCKS_TO_RECORD * trials.block_seconds, LEAST_TO_RECORD)
    seconds = trials.seconds_for(BLOCKS_ALLOWED, LEAST_SECONDS, MOST_SECONDS)
    callers = tuple(sorted(set(_callers(trials, packages))))
    return DraftScripts(trials.stage("reproducer"), trials.check, kind, packages, callers, timeout, seconds)


def _callers(trials: Trials, packages: Sequence[str]) -> Iterator[str]:
    """The files of other packages that the slow side's profile shows at work."""
    environment = trials.bisection.sides(trials.pair)[1].environment
    theirs = {path for item in environment.with_what_they_require(packages) for path in item.paths}
    profile = trials.bisection.measured.profile(trials.slow.id)
    for item in profile.functions if profile else ():
        if item.path and item.path.partition("/")[0] not in theirs and not item.path.startswith("_bisector"):
            yield item.path


def _file_name(question: Question, check: int) -> str:
    """The run folder has the copy of the user's own file too, which may well bear that name."""
    taken = {workload.copy for workload in question.workloads}
    first = f"repro_{check + 1}.py" if question.command == "gate" and len(question.checks) > 1 else NAME
    return next(name for name in (f"{'small_' * more}{first}" for more in count()) if name not in taken)


@dataclass
class _Search:
    trials: Trials
    tried: list[str] = field(default_factory=list)

    @property
    def _least(self) -> float:
        """The log ratio that a script must show."""
        ratio = self.trials.pair.step.ratio
        assert ratio
        return max(CLEAR_PART * math.log(ratio.estimate), math.log1p(self.trials.check.threshold))

    def run(self) -> Reproduced:
        scripts = self.trials.so_far.scripts
        for _, places in groupby(range(len(scripts)), key=lambda place: scripts[place].draft):
            sizes = [replace(self.trials, script=place) for place in places]
            why_not = self._screen(sizes[0])
            for small in dict.fromkeys(() if why_not else (self._shrunk(sizes).script, sizes[0].script)):
                found = self._confirm(replace(self.trials, script=small))
                if isinstance(found, Ratio):
                    name = _file_name(self.trials.bisection.record.question, self.trials.check.number)
                    return Reproduced(*self.trials.key, small, Reproducer(name, found), tuple(self.tried))
                why_not = found
            script = scripts[sizes[0].script or 0]
            self.tried.append(f"{script.call} {script.manner} {why_not}")
        return Reproduced(*self.trials.key, None, None, tuple(self.tried))

    def _screen(self, trials: Trials) -> str:
        """On one block. Why it is not worth more, or nothing."""
        pair = trials.good, trials.slow
        seen = trials.observed(*pair, "screen")
        if not seen and any(map(trials.fails, pair)):
            return "failed on made-up data"
        if not seen:
            raise Needed(trials.trial(pair, "screen"))
        return "" if seen[0].typical >= self._least else f"gave {times(math.exp(seen[0].typical))}"

    def _shrunk(self, sizes: Sequence[Trials]) -> Trials:
        best = sizes[0]
        for smaller in sizes[1:]:
            if _seconds_to_run(best) <= ABOUT_A_SECOND or self._screen(smaller):
                break
            best = smaller
        return best

    def _confirm(self, trials: Trials) -> Ratio | str:
        """Its ratio, or why it has none."""

        def is_enough(comparison: Comparison) -> bool:
            is_hopeless = comparison.estimate().centre < self._least / 2
            return len(comparison.found) >= BLOCKS_FOR_A_RATIO and (is_hopeless or comparison.direction() is not None)

        bar = min(trials.bar, self._least)
        found = trials.compare((trials.good, trials.slow), "confirm", Rule(bar, FLOOR * bar, STEP_RISK), is_enough)
        if found is None:
            return "failed on made-up data"
        ratio = found.ratio(trials.check.threshold)
        if found.direction() != 1 or found.estimate().centre < self._least or ratio.high is None:
            return f"gave {ratio.text()}"
        return ratio if self._grows_in_the_same_place(trials) else "got slower in another function"

    def _grows_in_the_same_place(self, trials: Trials) -> bool:
        """Where the profiles tell nothing, the script still makes the very call that was seen to grow."""
        assert trials.script is not None
        record, profiles = trials.bisection.record, trials.so_far.script_profiles
        for side, other in ((trials.pair.after, trials.pair.before), (trials.pair.before, trials.pair.after)):
            if record.question.profile and (trials.script, side.id) not in profiles:
                counterpart = profiles.get((trials.script, other.id))
                stage = trials.stage("reproducer")
                raise Needed(ProfileScript(stage, trials.script, side, other, counterpart, SECONDS_FOR_A_PROFILE))
        old, new = (profiles.get((trials.script, name)) for name in trials.pair.ids)
        slow = trials.bisection.measured.profile(trials.slow.id)
        return not (old and new and slow) or _has_the_reason(
            explanation(trials.bisection.measured, trials.pair), slow, old, new
        )


def _has_the_reason(causes: Sequence[Cause], of_the_workload: Profile, old: Profile, new: Profile) -> bool:
    """The workload's first function grows in the script too, and is reached in the same way. So does its operator.

    A compiled program bears the name of the user's function, and native samples are too rough to refuse a script.
    """
    operator = next((cause for cause in causes if cause.kind in ("operator", "kernel")), None)
    if operator and new.operators and all(one.name != operator.name for one in new.operators):
        return False
    cause = next((cause for cause in causes if cause.kind == "function"), None)
    if not (cause and cause.file and cause.symbol and old.functions and new.functions):
        return True
    before, after = graphs(old, new)
    growth = (after[cause.symbol].total if cause.symbol in after else 0.0) - (
        before[cause.symbol].total if cause.symbol in before else 0.0
    )
    whole = sum(item.own for item in after.values()) - sum(item.own for item in before.values())
    is_reached_alike = all(caller in after for caller in cause.callers_in_its_package(of_the_workload.functions))
    return growth >= SAME_FUNCTION * (cause.share or 0.0) * whole > 0 and is_reached_alike


def _seconds_to_run(trials: Trials) -> float:
    """On the slow side: its set-up, its warm-up and one more call."""
    outcomes = (outcome for block in trials.sound_blocks for outcome in block.outcomes)
    slow = next(outcome for outcome in outcomes if outcome.candidate == trials.slow.id)
    return (
        (slow.set_up.wall if slow.set_up else 0.0)
        + sum(span.wall for span in slow.warmup[:1])
        + min(slow.wall, default=0.0)
    )
