"""A whole bisection: the candidates, then finer ones, then the blame, the latest release and a profile."""

import contextlib
from collections.abc import Callable, Sequence
from itertools import count
from typing import Literal

from packaging.version import Version

from bisector.axes.changes import dependency_axis, swap_axis
from bisector.engine.run import Run
from bisector.errors import BisectorError
from bisector.measure.executor import run_one
from bisector.measure.profile import ProfileTask
from bisector.measure.session import OutOfTime
from bisector.model.candidate import Candidate
from bisector.model.events import Finished, Profiled
from bisector.model.evidence import Policy, Verdict
from bisector.provision.cache import digest
from bisector.report.conclusion import conclude, fixed_in
from bisector.report.difference import PYTHON, suspect_moves
from bisector.report.trail import MAIN, Found, Trail


class Bisection:
    """Each stage reads the journal for what is left to do, so resuming is running it again."""

    def __init__(self, run: Run, check: int) -> None:
        self.run, self.check, self.question = run, check, run.shop.question
        self.threshold = self.question.checks[check].threshold

    @property
    def trail(self) -> Trail:
        return Trail(self.run.record, self.check)

    def go(self) -> None:
        listing = self.run.record.axes[MAIN]
        policy = Policy(self.threshold, goal="scan" if self.question.scan else "locate", fix=listing.reversed)
        self.run.later = self.run.lister.latest(listing.candidates[-1])[:1]
        self.run.search(MAIN, self.check, policy)
        self.run.require([listing.candidates[0], listing.candidates[-1]], self.check)
        if self.trail.step:
            self._narrow()
            self._blame()
            self._by_date()
            if self.question.profile:
                self._profile()
            if self.run.lister.wants_latest(listing.candidates[-1]):
                self._latest()

    def _policy(self, goal: Literal["locate", "compare"] = "locate", favourite: int | None = None) -> Policy:
        """Later stages ask where the step that was found comes from, so they may overlook far smaller changes."""
        step = self.trail.narrowing[0].step
        return Policy(max(self.threshold, min(step.ratio.estimate**0.25 - 1, 0.25)), goal, favourite=favourite)

    def _stage(self, name: str, candidates: Callable[[], Sequence[Candidate]], policy: Policy) -> Verdict | None:
        if name not in self.run.record.axes:
            if not (found := candidates()):
                return None
            self.run.list_axis(name, found)
        return self.run.search(name, self.check, policy)

    def _finer(self, step: Found) -> list[Candidate]:
        if step.after.kind == "commit":
            return self.run.lister.commits.inside(step.before, step.after)
        wanted = self.question.nightlies or any(".dev" in end.version for end in (step.axis[0], step.axis[-1]))
        plain = {step.before.kind, step.after.kind} <= {"release", "wheel"} and step.before.python == step.after.python
        if not wanted or not plain or any(".dev" in candidate.version for candidate in step.axis[1:-1]):
            return []
        found = self.run.lister.releases.nightlies_between(step.before, step.after)
        if not found and not all(".dev" in end.version for end in (step.before, step.after)):
            self.run.warn("no-nightlies", f"No nightlies are left between {step.before.id} and {step.after.id}.")
        return found

    def _narrow(self) -> None:
        for number in count(1):
            found = self.trail.narrowing
            if len(found) < number:
                return
            self._stage(self.trail.name("finer", number), lambda: self._finer(found[number - 1]), self._policy())  # noqa: B023

    def _blame(self) -> None:
        run, trail = self.run, self.trail
        assert trail.step
        before, after = trail.sides(trail.step)
        moved = suspect_moves(run.record, self.check, before, after)
        if PYTHON in moved or before.candidate.kind == "image":
            return
        swaps, own = swap_axis(run.shop, before, after, moved)
        self._stage(
            trail.name("blame"), lambda: swaps, self._policy(favourite=own if after.candidate.kind != "pins" else None)
        )
        if step := self.trail.slowdown(trail.name("blame"), largest=True) or (None if swaps else trail.step):
            sides = trail.sides(step)
            guilty = list(suspect_moves(run.record, self.check, *sides))
            if len(guilty) == 1 and (guilty[0] != run.lister.package or after.candidate.kind == "pins"):
                self._stage(
                    trail.name("dependency"), lambda: dependency_axis(run.shop, *sides, guilty[0]), self._policy()
                )

    def _by_date(self) -> None:
        """A backport can be the first slow release by version, and not by date."""
        trail = self.trail
        step, fixed = trail.narrowing[0], fixed_in(trail)
        later = step.axis[step.step.after + 1 : step.axis.index(fixed) if fixed else None]
        untested = self.run.record.untested(self.check)
        earlier = [c for c in later if c.kind == "release" and "" < c.date < step.after.date and c.id not in untested]
        if earlier and trail.step == step:
            first = min(earlier, key=lambda candidate: candidate.date)
            self._stage(trail.name("by-date"), lambda: [step.before, first], self._policy("compare"))

    def _latest(self) -> None:
        step, last, releases = self.trail.step, self.trail.axis[-1], self.run.lister.releases
        assert step
        try:
            newer = releases.newest(last, step.before.python)
            finals = [release.version for release in releases.releases if release.is_final]
            if not newer and finals and finals[-1] == Version(last.version):
                self.run.list_axis(self.trail.name("latest", 0), [last])
            for number, candidate in enumerate(newer):
                axis = self.run.list_axis(self.trail.name("latest", number), [step.before, candidate])
                if self.run.prepare(axis, self.check) or axis[-1].id in self.run.record.built:
                    self.run.search(self.trail.name("latest", number), self.check, self._policy("compare"))
                    return
        except (BisectorError, OSError) as error:  # the answer stands without this
            self.run.warn("latest", f"The latest release was not measured. {error}")

    def _profile(self) -> None:
        run, own, step = self.run, self.question.checks[self.check], self.trail.reported
        assert step
        if own.metric.kind not in ("time", "output") or step.step.ratio.high is None:
            return
        for candidate in (step.before, step.after):
            if (candidate.id, self.check) not in run.record.profiles and run.prepare([candidate], self.check):
                run.check_budget()
                with run.shop.activity.doing(f"profiling {candidate.id}"):
                    task = ProfileTask(run.ready[candidate.id], own.workload, run.setting())
                    run.note(Profiled(self.check, run_one(run.executor, digest("profile", candidate.id), task)))


def bisect(run: Run) -> Finished:
    bisection = Bisection(run, 0)
    with contextlib.suppress(OutOfTime):
        bisection.go()
    step = bisection.trail.reported
    return Finished(run=conclude(run.record, 0), step=(step.before.id, step.after.id) if step else None)
