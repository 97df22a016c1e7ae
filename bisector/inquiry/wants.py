"""What the inquiry can ask the scheduler for. Each want is answered by adding events to the record."""

from dataclasses import dataclass

from bisector.inquiry.stages.moves import Moves
from bisector.model.candidate import Candidate, Installed, Side
from bisector.model.events import Decided, Event
from bisector.model.explaining import History, Variant
from bisector.model.measurement import EarlierBlocks, Effort, MemoryNeed, Yardstick
from bisector.model.profile import Cause, Profile
from bisector.model.question import Check
from bisector.model.reproducer import ScriptKind
from bisector.model.stage import CANDIDATES, ENDS, Stage


@dataclass(frozen=True)
class Want:
    def when_out_of_time(self) -> "Want | None":
        """What takes this want's place once the budget has ended. None skips it."""
        return None

    @property
    def optional_stage(self) -> Stage | None:
        """The stage to abandon if this want meets an error. None lets the error end the run."""
        return None


@dataclass(frozen=True)
class Instant(Want):
    """A want that takes no time, and so is met whatever the budget."""

    def when_out_of_time(self) -> Want | None:
        return self


@dataclass(frozen=True)
class Note(Instant):
    """Record something that follows from the record itself, such as a verdict."""

    event: Event


@dataclass(frozen=True)
class GiveUp(Instant):
    """The question cannot be answered without this candidate, which cannot be measured."""

    candidate: Candidate
    reason: str


@dataclass(frozen=True)
class Refuse(Instant):
    """The measurements show that the question is wrong."""

    message: str


@dataclass(frozen=True)
class Provide(Want):
    """Find what would give this candidate a module that one of its packages could not import."""

    module: str
    candidate: Candidate
    installed: tuple[str, ...]
    """What it has already, as far as that is known."""
    for_all: bool


# Axes


@dataclass(frozen=True)
class ListEnds(Want):
    stage: Stage = ENDS


@dataclass(frozen=True)
class ListCandidates(Want):
    stage: Stage = CANDIDATES
    optional: bool = False
    back: int = 1
    """With no good version: how many versions before the bad one they begin."""
    bad: Candidate | None = None
    """As it was first listed. Its name, such as `main` or `latest`, may have moved since."""

    @property
    def optional_stage(self) -> Stage | None:
        return self.stage if self.optional else None


@dataclass(frozen=True)
class ListFiner(Want):
    """What lies between two neighbours: the commits that a merge brought in, or nightlies if they are wanted."""

    stage: Stage
    before: Candidate
    after: Candidate
    nightlies: bool


@dataclass(frozen=True)
class ListSwaps(Instant):
    """The environments on the way from one side to the other, with one group of packages moving at a time."""

    stage: Stage
    before: Side
    after: Side
    moved: Moves
    """Those that the workload is known to use. The stage's attempt says how they are grouped."""


@dataclass(frozen=True)
class ListDependency(Want):
    """One package's releases, between two environments that differ in nothing else."""

    stage: Stage
    before: Side
    after: Side
    package: str
    partners: tuple[str, ...] = ()
    """Those that differ too, since it cannot move without them."""


@dataclass(frozen=True)
class ListLatest(Want):
    """The last good candidate, and one of the newest releases beyond the range: the newest on the first attempt."""

    stage: Stage
    last_good: Candidate
    end_of_range: Candidate

    @property
    def optional_stage(self) -> Stage | None:
        return self.stage


@dataclass(frozen=True)
class Explain(Want):
    """A want of the search for a small script, a way back or the commit. No error in these costs the answer."""

    stage: Stage

    @property
    def optional_stage(self) -> Stage | None:
        return self.stage


@dataclass(frozen=True)
class ListPin(Explain):
    """The slow side, with these packages as the old one has them."""

    slow: Side
    old: Side
    packages: tuple[str, ...]


ListAxis = ListEnds | ListCandidates | ListFiner | ListSwaps | ListDependency | ListLatest | ListPin


@dataclass(frozen=True)
class ListOtherPackages(Want):
    """Which of these packages have the user's versions too."""

    used: tuple[Installed, ...]
    bad: Candidate


# Blocks and profiles


@dataclass(frozen=True)
class WantedBlock:
    pair: tuple[Candidate, Candidate]
    together: bool
    """Whether both processes may be alive at the same time."""
    memory: MemoryNeed | None
    """None until a block has shown it."""


@dataclass(frozen=True)
class WantedGlance:
    candidate: Candidate
    yardstick: Yardstick


@dataclass(frozen=True)
class Measure(Want):
    check: Check
    blocks: tuple[WantedBlock, ...]
    purpose: str
    effort: Effort
    earlier: EarlierBlocks
    so_far: Decided
    """What to record if the budget ends here."""
    range_left: tuple[Candidate, ...]
    blocks_left: int
    """About how many this stage still takes."""
    upcoming: tuple[Candidate, ...]
    """Likely to be wanted next, and so worth downloading or building meanwhile."""
    latest_is_upcoming: bool
    optional: bool = False
    ends_differ: bool = False
    has_answer: bool = False
    """These two are the search's, as in `Batch`."""
    seconds_allowed: float | None = None
    """For the rest of this stage, where that is limited."""
    glance: WantedGlance | None = None
    """In place of `blocks`."""
    builds_ahead: bool = False
    """The upcoming candidates may be built while its processes are loading."""

    @property
    def candidates(self) -> list[Candidate]:
        return [self.glance.candidate] if self.glance else [one for block in self.blocks for one in block.pair]

    def when_out_of_time(self) -> Want | None:
        return Note(self.so_far)

    @property
    def optional_stage(self) -> Stage | None:
        return self.so_far.stage if self.optional else None


@dataclass(frozen=True)
class Witness(Want):
    """One untimed run of each of these, followed line by line. `WitnessTask` explains the fields."""

    checks: tuple[Check, ...]
    candidates: tuple[Candidate, ...]
    together: MemoryNeed | None = None
    slowed: str = ""


@dataclass(frozen=True)
class TakeProfile(Want):
    check: Check
    candidate: Candidate
    other: Candidate
    counterpart: Profile | None
    """The other side's, if it has been taken."""
    timeout: float


# The small script, the way back and the commit


@dataclass(frozen=True)
class DraftScripts(Explain):
    """Record both sides' calls, and write scripts for those that grew."""

    check: Check
    kind: ScriptKind
    packages: tuple[str, ...]
    """A script may import these, and what they require."""
    callers: tuple[str, ...]
    """The files of other packages that call them. The user's code may do so only through those."""
    timeout: float
    seconds: float


@dataclass(frozen=True)
class ProfileScript(Explain):
    script: int
    candidate: Candidate
    other: Candidate
    counterpart: Profile | None
    timeout: float


@dataclass(frozen=True)
class ListSettings(Explain):
    moved: tuple[str, ...]
    """The packages whose wheels are read for settings."""
    loaded: tuple[str, ...]
    """What the slow side loaded from the top of site-packages."""
    on_the_gpu: bool
    seconds: float


@dataclass(frozen=True)
class ReadHistory(Explain):
    package: str
    source_repo: str | None
    causes: tuple[Cause, ...]
    built_from: tuple[dict[str, str], dict[str, str]]
    """For each side, the commit that each framework says it was built from."""
    seconds: float


@dataclass(frozen=True)
class ListBranch(Explain):
    history: History
    merge: str


@dataclass(frozen=True)
class Trial(Explain):
    """One block between two variants."""

    check: Check
    pair: tuple[Variant, Variant]
    bases: WantedBlock
    purpose: str
    effort: Effort
    earlier: EarlierBlocks
    timeout: float
    seconds_left: float
    history: History | None
    script: int | None = None
    """It stands in for the workload."""


# Suites


@dataclass(frozen=True)
class Discover(Want):
    """The benchmarks that either end finds in this check's suite."""

    check: Check
    ends: tuple[Candidate, ...]


@dataclass(frozen=True)
class Screen(Want):
    """One look at each of these benchmarks of a suite, or at as many as one pair of processes reaches."""

    checks: tuple[Check, ...]
    pair: tuple[Candidate, Candidate]
    rounds_done: int
    longer: tuple[tuple[int, Effort], ...] = ()
    """The numbers of the checks whose look has to meet rare calls, each with what that takes."""


# Diagnosing


@dataclass(frozen=True)
class Build(Want):
    candidate: Candidate


@dataclass(frozen=True)
class LongSeries:
    calls: int
    stretch: float = 1.0
    """It may take this many times its seconds, if that gets it past the calls in which drift usually begins."""


@dataclass(frozen=True)
class Pacing:
    call_seconds: float
    unwaited_too: bool
    """Also make calls that do not wait for the device. That means nothing without a framework."""


@dataclass(frozen=True)
class SweepValue:
    parameter: str
    value: str


@dataclass(frozen=True)
class RunExperiment(Want):
    name: str
    candidate: Candidate
    seconds: float
    experiment: LongSeries | Pacing | SweepValue


@dataclass(frozen=True)
class CannotDiagnose(Instant):
    message: str
    candidate: Candidate
