"""What a run has found. `inquiry/conclusion/` makes these, and the result and every report only put them into words."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from bisector.model.candidate import Candidate, Side
from bisector.model.events import Event, Finished, Traced, WaysTried
from bisector.model.evidence import Ratio, Step, Switch, Verdict
from bisector.model.explaining import History, Workaround
from bisector.model.measurement import Series
from bisector.model.metrics import Metric
from bisector.model.plan import Plan
from bisector.model.profile import Cause, Graph, Profile
from bisector.model.question import Check
from bisector.model.record import CheckRecord, Record
from bisector.model.reproducer import Reproducer, Script
from bisector.model.result import GateResult, Judged, Latest, Result, RunResult
from bisector.model.stage import CANDIDATES, Stage


@dataclass(frozen=True)
class FoundStep:
    """A step, with the stage that found it and that stage's axis."""

    stage: Stage
    axis: tuple[Candidate, ...]
    step: Step | Switch

    @property
    def before(self) -> Candidate:
        return self.axis[self.step.before]

    @property
    def after(self) -> Candidate:
        return self.axis[self.step.after]

    @property
    def ids(self) -> tuple[str, str]:
        return self.before.id, self.after.id

    @property
    def suspects(self) -> tuple[Candidate, ...]:
        """The candidate after the step, and those in the step that could not be tested."""
        return self.axis[self.step.before + 1 : self.step.after + 1]

    @property
    def observed(self) -> str | None:
        """In place of a ratio: the error, or the difference in the result."""
        return self.step.message.rstrip(".") if isinstance(self.step, Switch) else None


@dataclass(frozen=True)
class Moved:
    """A package's version on each side. None where it is not installed."""

    package: str
    before: str | None
    after: str | None


@dataclass(frozen=True)
class Sides:
    """Two built candidates, and all that differs between them."""

    before: Side
    after: Side
    moved: tuple[Moved, ...]


@dataclass(frozen=True)
class CommitTrace:
    """How the search for a step's commit ended."""

    ended: Traced
    history: History | None
    ratio_of_the_step: Ratio | None
    suspect_packages: tuple[str, ...]
    """Those that moved at the step, which the workload may use."""


@dataclass(frozen=True)
class FoundScript:
    """The small script that was confirmed."""

    script: Script
    reproducer: Reproducer
    package: str
    values: tuple[float, float]
    """Of its metric, on the good side and on the slow one."""
    causes: tuple[Cause, ...]
    """From its own profiles."""


@dataclass(frozen=True)
class Explanation:
    """The reason for a slowdown, its small script, the ways back and the commit, as far as they were looked for."""

    good: Side
    slow: Side
    profiles: tuple[Profile, Profile] | None
    graphs: tuple[Graph, Graph]
    causes: tuple[Cause, ...]
    workarounds: tuple[Workaround, ...]
    tips: tuple[Workaround, ...]
    ways_tried: WaysTried | None
    history: History | None
    commit: CommitTrace | None
    ratio: Ratio
    """Between the two sides."""
    script: FoundScript | None
    scripts_tried: tuple[str, ...]
    """What came of each, where none was confirmed."""


@dataclass(frozen=True)
class Slowdown:
    """One step for the worse, followed from the candidates down to its culprit. It may be a failure, too."""

    among_candidates: Step | Switch
    narrowest: FoundStep
    """Among nightlies or a merge's commits, where those were searched."""
    named: FoundStep
    """The one whose versions are given. Between whole environments, those are the culprit's."""
    compared: FoundStep
    """The two sides that differ in little else than the culprit."""
    package: str
    last_good: str | None
    first_bad: str | None
    suspects: tuple[str, ...]
    """The versions of which one is the first bad one."""
    culprit: Moved | None
    moved_with: tuple[str, ...]
    """Packages that could not be told apart from the culprit."""
    suspect_packages: tuple[str, ...]
    """Without a culprit, those among which the cause lies."""
    likely_when_stopped: tuple[str, ...] | None
    """Those of them that the swaps pointed to, unconfirmed, when the run was stopped. None if it was not."""
    may_not_be_first: bool
    """A range before it has not been settled."""
    fixed_in: Candidate | None
    latest: Latest | None
    explanation: Explanation | None

    @property
    def is_in_own_code(self) -> bool:
        """The cause is the user's own code, and no package."""
        code = self.narrowest.after.code
        return bool(code and self.culprit and self.culprit.package == code.name)

    @property
    def ratio(self) -> Ratio | None:
        return self.named.step.ratio


@dataclass(frozen=True)
class Bisected:
    """What the bisection of one check has found."""

    measured: CheckRecord
    axis: tuple[Candidate, ...]
    verdict: Verdict
    """On the axis."""
    in_order: tuple[Candidate, ...]
    """The axis, with the candidates of later stages before the step that they divide."""
    has_whole_environment: bool
    """One end is a lock file or the like."""
    slowdowns: tuple[Slowdown, ...]
    """The first, and then the largest if that is another."""
    fix: FoundStep | None
    """For an improvement, the largest speed-up."""
    tallies: Mapping[str, str]
    """For a metric that is no number: how many of each candidate's processes behaved so, such as "3 of 8"."""
    unchanged: str
    """For such a metric, if it found no change: what the bad end does."""

    @property
    def record(self) -> Record:
        return self.measured.record

    @property
    def check(self) -> Check:
        return self.measured.check

    @property
    def metric(self) -> Metric:
        return self.check.metric

    @property
    def looks_for_a_fix(self) -> bool:
        """The user's good end is the newer one."""
        return self.record.listings[CANDIDATES].reversed

    @property
    def other_switches(self) -> list[Switch]:
        """Those among the candidates, beside the one that the verdict names."""
        named = self.first.among_candidates if self.first else self.fix.step if self.fix else None
        return [switch for switch in self.verdict.switches if switch != named]

    @property
    def steps_of_a_dependency(self) -> dict[FoundStep, Moved]:
        """Every step, up or down, among the releases of a guilty dependency."""
        steps = {}
        for slowdown in self.slowdowns:
            stage, axis = slowdown.compared.stage, slowdown.compared.axis
            if stage.kind == "dependency" and slowdown.culprit and (verdict := self.measured.known(stage)):
                name = slowdown.culprit.package
                for found in (FoundStep(stage, axis, step) for step in verdict.steps):
                    before, after = (self.record.side(side).environment.versions().get(name) for side in found.ids)
                    steps[found] = Moved(name, before, after)
        return steps

    @property
    def first(self) -> Slowdown | None:
        return self.slowdowns[0] if self.slowdowns else None

    @property
    def largest(self) -> Slowdown | None:
        return self.slowdowns[-1] if self.slowdowns else None

    @property
    def explanation(self) -> Explanation | None:
        return self.largest.explanation if self.largest else None


@dataclass(frozen=True)
class NewAnswer:
    """The main step among the candidates, when it is first known."""

    step: Step
    instead_of: Step | None


@dataclass(frozen=True)
class Blamed:
    moved: tuple[Moved, ...]
    ratio: Ratio


@dataclass(frozen=True)
class PlanChange:
    before: Plan
    after: Plan


Shown = NewAnswer | Blamed | PlanChange | Cause | CommitTrace
"""What an event has shown, where it does not say so itself."""


@dataclass(frozen=True)
class LogEntry:
    age: float
    event: Event
    found: Shown | None = None


@dataclass(frozen=True)
class Findings:
    record: Record
    """The published one, for what it states outright: the question, the machine, the environments and the blocks."""
    conclusion: Finished
    log: tuple[LogEntry, ...]
    bisected: Mapping[int, Bisected]
    """By the check's number."""
    compared: Sides | None = None
    """The two sides of a run's step, or a gate's two ends."""
    ends_are_same: bool = False
    """A gate's baseline and candidate are one environment."""
    checks_at_the_ends: tuple[Judged, ...] = ()
    """For a run with several checks: the bad end against the good one, in each."""
    long_series: tuple[Series, ...] = ()
    """Of `diagnose`."""

    @property
    def result(self) -> Result:
        return self.conclusion.result

    @property
    def followed(self) -> Bisected:
        """The one check that `run` bisects."""
        [bisected] = self.bisected.values()
        return bisected

    def bisections_of(self, gate: GateResult) -> Iterator[tuple[Bisected, RunResult]]:
        for check, judged in zip(self.record.checks, gate.workloads, strict=True):
            if judged.bisection and not judged.same_cause_as:
                yield self.bisected[check.number], judged.bisection
