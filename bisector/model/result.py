"""What a command answers. The fields of these are the keys of the JSON that it prints."""

from dataclasses import dataclass, field
from typing import Literal

from bisector.model.evidence import Answer, Ratio
from bisector.model.explaining import CommitSearch, FoundCommit, LikelyCommit, Workaround
from bisector.model.profile import Cause
from bisector.model.question import Timing
from bisector.model.reproducer import Reproducer

FORMAT = 1
"""Of the JSON that commands print. Keys are only ever added, so it does not follow the journal's format."""


@dataclass(frozen=True)
class Notice:
    """A warning."""

    kind: str
    message: str


@dataclass(frozen=True)
class Cost:
    environments: int = 0
    processes: int = 0
    seconds: float = 0.0
    built: int = 0
    """The environments that were not in the cache."""
    seconds_to_answer: float | None = None
    """Until the largest step was confirmed and shown. None where there is no step."""


@dataclass(frozen=True)
class Change:
    before: str
    after: str
    ratio: Ratio | None


@dataclass(frozen=True)
class Largest:
    """The slowdown that explains most of the change."""

    last_good: str | None
    first_bad: str | None
    ratio: Ratio | None
    culprit: dict[str, str | None] | None


@dataclass(frozen=True)
class Untested:
    version: str
    reason: str


@dataclass(frozen=True)
class Measured:
    version: str
    ratio: Ratio | None
    """Against the first candidate, from every block."""
    value: float | None
    """The metric's median, for orientation: values from different blocks are not comparable."""
    blocks: int
    """Zero for a candidate that only ran once, alone. Its ratio is then rough."""
    behaviour: str | None = None
    """In place of a ratio: `works` or `fails`, `same` or `differs`."""


@dataclass(frozen=True)
class Latest:
    version: str
    ratio: Ratio | None
    """Against `last_good`."""
    still_slow: bool | None


@dataclass(frozen=True)
class OtherChange:
    """Another metric that is clearly worse."""

    metric: str
    factor: float
    """A rough one, with no interval: it was only seen in passing."""
    version: str = ""
    against: str = ""
    """The one that is worse, and the one that it is worse than."""


@dataclass(frozen=True)
class AlsoTimed:
    """Something else that the reproducer times."""

    kind: str
    label: str
    factor: float | None
    """A rough one, from the good end to the bad. None where it was not measured."""
    reason: str = ""
    """Why it could not be."""


@dataclass(frozen=True)
class JobSeen:
    """What was taken as a long job's step, and how far into the job the run has looked."""

    file: str
    line: int | None
    steps: int
    """The most that both sides of one block made."""
    steps_in_all: int | None
    """A rough count. None where the job's end cannot be told."""


@dataclass(frozen=True)
class Accepted:
    """The known slowdowns that lie between a gate's two sides."""

    factor: float
    reason: str


@dataclass(frozen=True)
class Values:
    """The metric's median on each side of a gate, in seconds, bytes or as it was printed."""

    baseline: float
    candidate: float
    text: str
    """With their units, as in "2.1 ms → 10 ms"."""


@dataclass(frozen=True)
class WentBack:
    """How far a run with no good version has looked."""

    to: str
    versions: int
    """That one lies so many before the bad one."""
    is_the_oldest: bool


@dataclass(frozen=True, kw_only=True)
class RunResult:
    format: int = FORMAT
    verdict: Answer
    package: str
    metric: str
    device: str
    last_good: str | None = None
    first_bad: str | None = None
    suspects: tuple[str, ...] = ()
    ratio: Ratio | None = None
    culprit: dict[str, str | None] | None = None
    """`package`, `from` and `to`."""
    moved_with: tuple[str, ...] = ()
    """Packages that could not be told apart from the culprit."""
    steps: tuple[Change, ...] = ()
    fixed_in: str | None = None
    untested: tuple[Untested, ...] = ()
    detectable: float | None = None
    warnings: tuple[Notice, ...] = ()
    cost: Cost = Cost()
    summary: str = ""
    statistic: str = "typical"
    endpoints: Ratio | None = None
    first_bad_by_date: str | None = None
    latest: Latest | None = None
    measured: tuple[Measured, ...] = ()
    next_steps: tuple[str, ...] = ()
    suspect_packages: tuple[str, ...] = ()
    """Where there is a step and no culprit, the packages among which the cause lies."""
    calls: int | None = None
    """The most that both sides of one block made."""
    other_changes: tuple[OtherChange, ...] = ()
    other_packages: tuple[str, ...] = ()
    """Those that the good and the bad version could also belong to."""
    timed: Timing | None = None
    also_timed: tuple[AlsoTimed, ...] = ()
    observed: str | None = None
    """In place of a ratio: the error, or the difference in the result."""
    tolerance: float | None = None
    largest: Largest | None = None
    unlocated: tuple[Change, ...] = ()
    """Ranges beside the confirmed steps that may hold more."""
    explanation: tuple[Cause, ...] = ()
    """This and the next five are about the largest step."""
    workarounds: tuple[Workaround, ...] = ()
    tips: tuple[Workaround, ...] = ()
    commit: FoundCommit | None = None
    likely_commits: tuple[LikelyCommit, ...] = ()
    commit_search: CommitSearch | None = None
    doubt: str | None = None
    """The kind of doubt that stands in the way of a pass. Its warning says more."""
    job: JobSeen | None = None
    went_back: WentBack | None = None
    reproducer: Reproducer | None = None
    folder: str = field(default="", compare=False)
    """The run folder. Not part of the JSON."""


@dataclass(frozen=True)
class Judged:
    """One workload at the gate."""

    name: str
    verdict: Answer | Literal["untested"]
    ratio: Ratio | None
    metric: str
    threshold: float
    bisection: RunResult | None = None
    reason: str = ""
    """Why it is untested."""
    statistic: str = "typical"
    calls: int | None = None
    other_changes: tuple[OtherChange, ...] = ()
    timed: Timing | None = None
    also_timed: tuple[AlsoTimed, ...] = ()
    skipped: bool = False
    """It is untested because its author skips it, and so holds up no gate."""
    observed: str | None = None
    """In place of a ratio: what the candidate does, in words."""
    tolerance: float | None = None
    doubt: str | None = None
    """The kind of doubt for which it is untested."""
    job: JobSeen | None = None
    values: Values | None = None
    accepted: Accepted | None = None
    same_cause_as: str | None = None
    """The workload whose search found its cause. Its `bisection` then has that cause, with its own ratio."""


@dataclass(frozen=True, kw_only=True)
class GateResult:
    format: int = FORMAT
    verdict: Answer
    workloads: tuple[Judged, ...]
    package: str
    baseline: str
    candidate: str
    device: str
    warnings: tuple[Notice, ...] = ()
    cost: Cost = Cost()
    summary: str = ""
    other_packages: tuple[str, ...] = ()
    folder: str = field(default="", compare=False)

    @property
    def lacks_a_workload(self) -> bool:
        """One could not be measured, and none of the others has failed the gate."""
        return self.verdict != "regression" and any(
            workload.verdict == "untested" and not workload.skipped for workload in self.workloads
        )


@dataclass(frozen=True)
class Finding:
    kind: Literal["async", "pacing", "recompilation", "host-sync", "drift", "subnormals", "cpu-fallback"]
    factor: float | None
    """None where there is nothing to measure it against."""
    message: str
    remedy: str


@dataclass(frozen=True)
class SweepPoint:
    name: str
    value: str
    seconds: float | None
    returned: float | None
    reason: str = ""


@dataclass(frozen=True, kw_only=True)
class DiagnoseResult:
    format: int = FORMAT
    findings: tuple[Finding, ...]
    complete: bool
    """False when the budget ended before every experiment had run."""
    package: str
    version: str
    device: str
    sweep: tuple[SweepPoint, ...] = ()
    warnings: tuple[Notice, ...] = ()
    cost: Cost = Cost()
    summary: str = ""
    folder: str = field(default="", compare=False)


Result = RunResult | GateResult | DiagnoseResult
