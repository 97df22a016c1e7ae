"""Answers the inquiry's wants from a table, with no file and no process."""

from dataclasses import dataclass, field, replace
from itertools import groupby

from bisector.environments.recipes import Recipes
from bisector.inquiry import next_want, wants
from bisector.inquiry.conclusion.findings import findings_of
from bisector.model import events
from bisector.model.candidate import Candidate, Environment, Installed, Swap
from bisector.model.measurement import Block, Machine, Outcome
from bisector.model.metrics import metric_named
from bisector.model.profile import Profile
from bisector.model.question import Check, Question, Workload
from bisector.model.record import Record
from bisector.model.testimony import Account, Tally, Testimony
from bisector.report.sentences.summary import in_words
from bisector.versions.ordering.changes import swap_axis
from bisector.versions.sources.release import FromIndex

MACHINE = Machine("id", "Linux", "CPU", 2, 1 << 30, 0.0)
WORKLOAD = Workload("work.py", "/work.py", "work.py", "", "workload", "/")
CHECK = Check(WORKLOAD, metric_named("output:(.*)"), name="work.py")
BROKEN, CRASHES = "does not build", "crashes"


def release(version, date=""):
    return Candidate(version, "demo", version, FromIndex(file=version), "3.11", date, dependencies_of="its day")


def started(command="run", checks=(CHECK,), **options):
    start = events.Started(
        "0", "now", Question(command, checks, options.pop("good", "good"), "bad", **options), "demo", "cpu", MACHINE
    )
    record = Record(start)
    record.add(0, start)
    return record


def warnings_of(result):
    return {warning.kind: warning.message for warning in result.warnings}


def worded(record):
    """The result of a record that has its conclusion, with the summary and the next steps."""
    return in_words(findings_of(record)).result


@dataclass
class World:
    """`demo` has the releases 1.0, 1.1 and so on. A call costs demo's cost times that of `lib`, which it requires."""

    costs: list
    """For each release: a number, BROKEN or CRASHES."""
    lib_of: list = ()
    """For each release, the version of `lib` of its day, counted from 0."""
    lib_costs: list = (1,)
    dates: list = ()
    nightlies: dict = field(default_factory=dict)
    newer: dict = field(default_factory=dict)
    """The costs of the releases beyond the range, the newest first."""
    loaded: tuple = ("demo", "lib")
    block_seconds: float = 0

    def __post_init__(self):
        self.asked = []
        self.releases = [release(f"1.{minor}", date) for minor, date in enumerate(self.dates or [""] * len(self.costs))]

    def run(self, record, until=lambda want: False):
        """Returns the result, or the want that ended the run or that `until` picked."""
        while not isinstance(want := next_want(record), events.Finished):
            if until(want) or isinstance(want, wants.GiveUp | wants.Refuse):
                return want
            self.asked.append(want)
            assert len(self.asked) < 500, "the inquiry goes round in circles"
            for event in self._answer(want, record):
                record.add(record.age + self.block_seconds * isinstance(event, events.Timed | events.Glanced), event)
        record.add(record.age, want)
        return want.result

    @property
    def course(self):
        """The stages that were measured, and the profiles, in order."""
        measured = (want for want in self.asked if isinstance(want, wants.Measure | wants.TakeProfile))
        names = (want.so_far.stage.kind if isinstance(want, wants.Measure) else "profile" for want in measured)
        return " ".join(name for name, _ in groupby(names))

    def _answer(self, want, record):
        match want:
            case wants.Note():
                yield want.event
            case wants.Measure():
                yield from self._measure(want, record)
            case wants.Witness():
                testimonies = tuple(self._testimony(candidate, want) for candidate in want.candidates)
                is_alone = want.together is None and len(want.checks) == 1
                accounts = (
                    Account(c.number, c.plan.conditions, testimonies, is_alone, want.slowed) for c in want.checks
                )
                yield events.Testified(tuple(accounts), len(testimonies))
            case wants.ListOtherPackages():
                yield events.OtherPackagesListed(())
            case wants.TakeProfile():
                yield events.Profiled(want.check.number, Profile(want.candidate.id))
            case _:
                yield events.Listed(want.stage, tuple(self._axis(want)))

    def _testimony(self, candidate, want):
        return Testimony(
            candidate.id, seconds=1, lines=(Tally("work.py:3", 1, 1, uses_a_package=True),), used=("demo",)
        )

    def _axis(self, want):
        match want:
            case wants.ListEnds():
                return self.releases[0], self.releases[-1]
            case wants.ListCandidates():
                return self.releases
            case wants.ListFiner():
                return [want.before, *map(release, self.nightlies), want.after] if want.nightlies else []
            case wants.ListSwaps():
                return swap_axis(want.before, want.after, want.moved, Recipes(), want.stage.attempt)
            case wants.ListDependency():
                low, high = (int(side.environment.versions()["lib"]) for side in (want.before, want.after))
                inner = [self._with_lib(want.after.candidate, str(version)) for version in range(low + 1, high)]
                return [want.before.candidate, *inner, want.after.candidate] if inner else []
            case wants.ListLatest():
                if not self.newer:
                    return [want.end_of_range]
                newest = list(self.newer)[want.stage.attempt :]
                return [want.last_good, release(newest[0])] if newest else []

    def _with_lib(self, candidate, version):
        return replace(candidate, id=f"lib {version}", pins=(f"lib=={version}",), swap=Swap("lib", version))

    def _lib(self, candidate):
        if candidate.pins:
            return int(candidate.pins[0].removeprefix("lib=="))
        versions = [item.version for item in self.releases]
        return self.lib_of[versions.index(candidate.version)] if self.lib_of and candidate.version in versions else 0

    def _cost(self, candidate):
        costs = {item.version: cost for item, cost in zip(self.releases, self.costs, strict=True)}
        return (costs | self.nightlies | self.newer)[candidate.version]

    def _build(self, candidate):
        if self._cost(candidate) == BROKEN:
            return events.Failed(candidate.id, BROKEN)
        versions = {"demo": candidate.version, "lib": str(self._lib(candidate))}
        installed = tuple(Installed(name, version, paths=(name,)) for name, version in versions.items())
        lock = "".join(f"{name}=={version}\n" for name, version in versions.items())
        return events.Built(candidate.id, Environment(candidate.id, "python", "3.11.0", lock, installed), False, 0)

    def _outcome(self, candidate):
        if self._cost(candidate) == CRASHES:
            return Outcome(candidate.id, "crashed", CRASHES)
        cost = self._cost(candidate) * self.lib_costs[self._lib(candidate)]
        return Outcome(candidate.id, printed=cost, loaded=self.loaded)

    def _measure(self, want, record):
        if want.glance:
            candidate = want.glance.candidate
            if candidate.id not in record.built:
                yield self._build(candidate)
            if candidate.id in record.built:
                yield events.Glanced(want.check.number, self._outcome(candidate), 0, 1)
        for block in want.blocks:
            yield from (self._build(candidate) for candidate in block.pair if candidate.id not in record.built)
            if all(candidate.id in record.built for candidate in block.pair):
                outcomes = tuple(map(self._outcome, block.pair))
                number = len(record.blocks)
                yield events.Timed(Block(number, want.check.number, want.purpose, outcomes, False, 0, 2, MACHINE))
