"""What can happen in a run. Each event is one line of the journal."""

from dataclasses import dataclass, field, replace
from typing import Literal

from bisector.model.candidate import Candidate, Environment
from bisector.model.evidence import Ratio, Verdict
from bisector.model.explaining import Commit, CommitSearch, FoundCommit, History, LikelyCommit, Tweak, Workaround
from bisector.model.job import Job
from bisector.model.measurement import Block, Machine, Outcome, Series
from bisector.model.plan import Plan
from bisector.model.profile import Profile
from bisector.model.question import Question
from bisector.model.reproducer import Reproducer, Script
from bisector.model.result import DiagnoseResult, GateResult, Notice, Result, RunResult
from bisector.model.stage import CANDIDATES, Stage, Stride
from bisector.model.suite import Benchmark
from bisector.model.testimony import Account

JOURNAL_FORMAT = 3


@dataclass(frozen=True)
class Started:
    bisector: str
    time: str
    question: Question
    package: str
    device: Literal["cpu", "gpu"]
    machine: Machine
    preferred_builds: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """For each framework that comes in as a dependency, the names of the GPU builds that were chosen."""
    format: int = JOURNAL_FORMAT
    event: Literal["started"] = "started"


@dataclass(frozen=True)
class Resumed:
    time: str
    budget: float | None
    patience: int
    """Multiplies the number of blocks that the search spends before it gives up."""
    source_repo: str | None = None
    """From `resume --source`. Such a sitting of a finished run only looks for the commit."""
    index_url: str | None = None
    """From `resume --index-url`, this time or earlier. None while the index is the one that was asked for."""
    cwd: dict[int, str] = field(default_factory=dict)
    """By the check's number: where its workload runs, because its own folder is gone."""
    format: int = JOURNAL_FORMAT
    """Of this line and those after it. A run that an older bisector began goes on in today's format."""
    event: Literal["resumed"] = "resumed"

    def applied_to(self, asked: Question) -> Question:
        """The question as this sitting runs it."""
        checks = tuple(
            replace(check, workload=replace(check.workload, cwd=self.cwd.get(check.number, check.workload.cwd)))
            for check in asked.checks
        )
        indexes = replace(asked.indexes, index_url=self.index_url or asked.indexes.index_url)
        return replace(asked, checks=checks, indexes=indexes, budget=self.budget)


@dataclass(frozen=True)
class Listed:
    """A stage's axis. It is listed once, so that a resumed run sees the same candidates."""

    stage: Stage
    candidates: tuple[Candidate, ...]
    """Empty when the stage has nothing to measure."""
    reversed: bool = False
    """The user's good end is the newer one."""
    stride: Stride | None = None
    """In a run that goes back, the candidates are listed anew for each of these."""
    event: Literal["listed"] = "listed"


@dataclass(frozen=True)
class Built:
    candidate: str
    environment: Environment
    cached: bool
    seconds: float
    held: tuple[str, ...] = ()
    """Dependencies that are as the first end has them. Only a glance runs in such an environment."""
    event: Literal["built"] = "built"


@dataclass(frozen=True)
class Failed:
    candidate: str
    reason: str
    check: int | None = None
    """The number of the check that it cannot run; None when it cannot be built at all."""
    missing: str = ""
    """As in an outcome."""
    event: Literal["failed"] = "failed"


@dataclass(frozen=True)
class Added:
    """A package could not import a module, so that is installed."""

    module: str
    distribution: str
    """Empty if nothing provides it."""
    candidate: str
    """The one that lacked it."""
    for_all: bool
    """Whether every other candidate gets it too."""
    event: Literal["added"] = "added"

    def is_for(self, candidate: str) -> bool:
        return self.for_all or candidate == self.candidate

    def mends(self, candidate: str, missing: str) -> bool:
        return bool(self.distribution) and self.module in missing.split() and self.is_for(candidate)


@dataclass(frozen=True)
class Timed:
    block: Block
    event: Literal["timed"] = "timed"


@dataclass(frozen=True)
class Glanced:
    """One candidate ran alone, to show on which side of a large step it lies. No verdict rests on that."""

    check: int
    outcome: Outcome
    """A time-out, if it was cut."""
    seconds: float
    processes: int
    event: Literal["glanced"] = "glanced"


@dataclass(frozen=True)
class Scouted:
    """A script's first process was stopped, since it proved to be a long job."""

    check: int
    job: Job
    processes: int
    event: Literal["scouted"] = "scouted"


@dataclass(frozen=True)
class EndsDiffer:
    """The search among the candidates has shown that, and goes on to find where."""

    check: int
    ratio: Ratio
    event: Literal["ends-differ"] = "ends-differ"


@dataclass(frozen=True)
class Confirmed:
    """The search among the candidates has confirmed a step, and has not ended."""

    check: int
    verdict: Verdict
    """With all the steps so far."""
    is_answer: bool
    """No larger step is left to find."""
    event: Literal["confirmed"] = "confirmed"

    @property
    def stage(self) -> Stage:
        return CANDIDATES


@dataclass(frozen=True)
class OtherStepsBegun:
    """The answer has been blamed, and the search among the candidates goes on for other steps."""

    check: int
    event: Literal["went-on"] = "went-on"


@dataclass(frozen=True)
class Decided:
    stage: Stage
    check: int
    verdict: Verdict
    event: Literal["decided"] = "decided"


@dataclass(frozen=True)
class Planned:
    """From here on, a check is measured by another plan."""

    check: int
    plan: Plan
    notice: Notice | None = None
    starts_over: bool = True
    """Its blocks and verdicts so far no longer count."""
    detour: Literal["", "begins", "ends"] = ""
    """A detour judges the check from another side. When it ends, all that counted before it counts again."""
    event: Literal["planned"] = "planned"


@dataclass(frozen=True)
class Testified:
    """The witness has watched the ends."""

    accounts: tuple[Account, ...]
    processes: int
    event: Literal["testified"] = "testified"


@dataclass(frozen=True)
class Discovered:
    """The benchmarks of a suite. Each becomes a check, numbered after those that there are."""

    check: int
    benchmarks: tuple[Benchmark, ...]
    processes: int
    event: Literal["discovered"] = "discovered"


@dataclass(frozen=True)
class Screened:
    """One pair of processes has looked at these benchmarks."""

    blocks: tuple[Block, ...]
    round: int
    seconds: float
    event: Literal["screened"] = "screened"


@dataclass(frozen=True)
class Passed:
    check: int
    verdict: Verdict


@dataclass(frozen=True)
class Suspect:
    check: int
    ratio: float | None = None
    """What its looks showed. None if one of them went wrong."""


@dataclass(frozen=True)
class ScreeningEnded:
    """Benchmarks whose screening is over."""

    passed: tuple[Passed, ...]
    suspects: tuple[Suspect, ...]
    event: Literal["screening-ended"] = "screening-ended"


@dataclass(frozen=True)
class NotRun:
    """Benchmarks that a candidate skips or lacks. There may be hundreds, so they share one event."""

    failures: tuple[Failed, ...]
    event: Literal["not-run"] = "not-run"


@dataclass(frozen=True)
class OtherPackagesListed:
    """Other packages of the workload that the user's two versions could belong to."""

    packages: tuple[str, ...]
    event: Literal["other-packages-listed"] = "other-packages-listed"


@dataclass(frozen=True)
class Abandoned:
    """A stage that the answer does not depend on met an error. A resumed run tries it again."""

    stage: Stage
    reason: str
    event: Literal["abandoned"] = "abandoned"


@dataclass(frozen=True)
class Profiled:
    check: int
    profile: Profile
    event: Literal["profiled"] = "profiled"


@dataclass(frozen=True)
class OfAStep:
    """An event of the search for a small script, for a way back, or for the commit."""

    check: int
    step: tuple[str, str]
    """The ids of the two candidates that the report compares."""


@dataclass(frozen=True)
class Trialled(OfAStep):
    """A block between variants."""

    block: Block
    pair: tuple[str, str]
    """Its ratio is the second against the first."""
    script: int | None = None
    """The place, among the drafted scripts, of the one that stood in for the workload."""
    event: Literal["trialled"] = "trialled"


@dataclass(frozen=True)
class Drafted(OfAStep):
    scripts: tuple[Script, ...]
    refused: tuple[str, ...]
    """Why no script, or no further one, could be written."""
    seconds: float
    """That trying them may take from here."""
    processes: int = 0
    event: Literal["drafted"] = "drafted"


@dataclass(frozen=True)
class ScriptProfiled(OfAStep):
    script: int
    profile: Profile
    event: Literal["script-profiled"] = "script-profiled"


@dataclass(frozen=True)
class Reproduced(OfAStep):
    """The search for a small script has ended."""

    script: int | None
    reproducer: Reproducer | None
    tried: tuple[str, ...] = ()
    """What came of the others."""
    event: Literal["reproduced"] = "reproduced"


@dataclass(frozen=True)
class SettingsListed(OfAStep):
    tweaks: tuple[Tweak, ...]
    seconds: float
    """That the search may take from here."""
    event: Literal["settings-listed"] = "settings-listed"


@dataclass(frozen=True)
class WayFound(OfAStep):
    way: Workaround
    is_tip: bool
    """It helps the good side as much."""
    event: Literal["way-found"] = "way-found"


@dataclass(frozen=True)
class WaysTried(OfAStep):
    tried: int
    left: int
    """Settings for which the time did not suffice."""
    event: Literal["ways-tried"] = "ways-tried"


@dataclass(frozen=True)
class HistoryRead(OfAStep):
    history: History
    seconds: float
    """That the search may take from here."""
    event: Literal["history-read"] = "history-read"


@dataclass(frozen=True)
class BranchListed(OfAStep):
    merge: str
    line: tuple[Commit, ...]
    event: Literal["branch-listed"] = "branch-listed"


@dataclass(frozen=True)
class NotLaid(OfAStep):
    variant: str
    reason: str
    event: Literal["not-laid"] = "not-laid"


@dataclass(frozen=True)
class Traced(OfAStep):
    """The search for the commit has ended."""

    outcome: CommitSearch
    commit: FoundCommit | None = None
    likely: tuple[LikelyCommit, ...] = ()
    reason: str = ""
    """Why it got no further."""
    event: Literal["traced"] = "traced"


@dataclass(frozen=True)
class Tried:
    """An experiment of `diagnose`."""

    name: str
    series: tuple[Series, ...]
    failure: str = ""
    processes: int = 1
    parameter: tuple[str, str] | None = None
    """For a point of a sweep: the parameter's name and value."""
    ran: Outcome | None = None
    """What its process loaded and did, as a block would have it."""
    event: Literal["tried"] = "tried"


@dataclass(frozen=True)
class Warned:
    notice: Notice
    event: Literal["warned"] = "warned"


@dataclass(frozen=True)
class BudgetEnded:
    interrupted: bool = False
    """Ctrl-C stood in for it. Such an event is never on disk: it only serves to report what is known so far."""
    event: Literal["budget-ended"] = "budget-ended"


@dataclass(frozen=True)
class Finished:
    run: RunResult | None = None
    gate: GateResult | None = None
    diagnose: DiagnoseResult | None = None
    step: tuple[str, str] | None = None
    """The ids of the two candidates that the report compares."""
    event: Literal["finished"] = "finished"

    @property
    def result(self) -> Result:
        result = self.run or self.gate or self.diagnose
        assert result is not None
        return result


Event = (
    Started
    | Resumed
    | Listed
    | Built
    | Failed
    | Added
    | Timed
    | Glanced
    | Scouted
    | EndsDiffer
    | Confirmed
    | OtherStepsBegun
    | Decided
    | Planned
    | Testified
    | Discovered
    | Screened
    | ScreeningEnded
    | NotRun
    | OtherPackagesListed
    | Abandoned
    | Profiled
    | Trialled
    | Drafted
    | ScriptProfiled
    | Reproduced
    | SettingsListed
    | WayFound
    | WaysTried
    | HistoryRead
    | BranchListed
    | NotLaid
    | Traced
    | Tried
    | Warned
    | BudgetEnded
    | Finished
)
