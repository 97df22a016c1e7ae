"""The commit, with no compiler: each commit's Python files are laid over a built wheel, and those are searched."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from bisector.inquiry.explain.reason import explanation
from bisector.inquiry.explain.trials import Needed, Trials
from bisector.inquiry.wants import ListBranch, Note, ReadHistory, Want
from bisector.model.events import Traced
from bisector.model.evidence import Batch, Evidence, Policy, Ratio, Verdict
from bisector.model.explaining import Commit, CommitSearch, FoundCommit, History, LikelyCommit, Variant
from bisector.search import advise
from bisector.search.compare import Rule
from bisector.search.stages import FLOOR, STEP_RISK
from bisector.stats.blocks import observations

LEAST_SECONDS, MOST_SECONDS, BLOCKS_ALLOWED = 90.0, 600.0, 40
"""The search gets the time of that many blocks, within those bounds. A thousand commits take about fifteen."""
BLOCKS_TO_CONFIRM = 4
"""Of the workload, for a commit that the small script has found."""
MOST_LIKELY = 8
"""Commits that are looked at before the others. With more, the lead would save nothing."""
FAILURES_OF_A_BROKEN_STRETCH = 6
"""With no success between them. A branch can be broken for months, and trying each commit would use up the time."""
MOST_TO_UNDO = 8
"""Commits after the culprit that each get a block, to see whether its slowdown was gone again there."""
MOST_SUSPECTS = 10
"""That a result lists."""


def want(trials: Trials) -> Want | None:
    so_far, bisection = trials.so_far, trials.bisection
    package = bisection.blamed_package
    if so_far.traced or package is None:
        return None
    before, after = bisection.sides(trials.pair)
    if bisection.is_own_code([package]):
        return None  # the step itself names the commit, if there is one
    if after.candidate.source.commit and after.candidate.source.names_package and package == after.candidate.package:
        return None  # the candidates are commits already
    if so_far.history is None:
        if not all(side.distribution_of(package) in side.environment.versions() for side in (before, after)):
            return None  # it is the interpreter, say, or a package that came or went
        seconds = trials.seconds_for(BLOCKS_ALLOWED, LEAST_SECONDS, MOST_SECONDS, to_confirm=BLOCKS_TO_CONFIRM)
        causes = explanation(bisection.measured, trials.pair)
        source = bisection.record.source_on_resume or bisection.record.question.source_repo
        built_from = _built_from(trials, trials.good), _built_from(trials, trials.slow)
        return ReadHistory(trials.stage("commit"), package, source, causes, built_from, seconds)

    search = _Search(trials, so_far.history)
    try:
        return Note(search.by_the_script() or search.run())
    except Needed as needed:
        if bisection.record.age < so_far.commit_ends_at:
            return needed.want
    return Note(search.so_far or search.ended("unsettled", reason="its time ran out"))


def _built_from(trials: Trials, side: Variant) -> dict[str, str]:
    """By module. A framework says which commit it was built from, and a nightly has no tag."""
    outcomes = trials.bisection.measured.completed(side.id)
    return {module: commit for outcome in outcomes for module, commit in outcome.commits.items()}


def _may_undo(line: Sequence[Commit], culprit: int, last: int) -> list[int]:
    """Places after it: its revert, then the commits to its files, the likely ones, and the nearest."""
    in_its_files = set(line[culprit].next_in_its_files)
    for commit in line[culprit + 1 : last]:
        in_its_files.update(commit.next_in_its_files if commit.hash in in_its_files else ())

    def rank(place: int) -> tuple[bool, bool, bool]:
        commit = line[place]
        return commit.hash != line[culprit].reverted_by, commit.hash not in in_its_files, not commit.likelihood

    return sorted(range(culprit + 1, last), key=rank)[:MOST_TO_UNDO]


@dataclass(frozen=True)
class _Step:
    """Between two places of a line."""

    before: int
    after: int
    ratio: Ratio


@dataclass
class _Search:
    trials: Trials
    history: History
    so_far: Traced | None = None
    """What to say if the time ends here."""
    named: tuple[Variant, Variant] | None = None
    """The overlays of the parent and of the commit that was found."""

    def ended(
        self,
        outcome: CommitSearch,
        commit: FoundCommit | None = None,
        likely: Sequence[LikelyCommit] | None = None,
        reason: str = "",
    ) -> Traced:
        guesses = self.history.likely_in_python or self.history.likely_in_native
        return Traced(*self.trials.key, outcome, commit, tuple(guesses if likely is None else likely), reason)

    def by_the_script(self) -> Traced | None:
        """The commit that the small script finds, if the workload confirms it."""
        if self.trials.quickest is self.trials:
            return None
        quick = _Search(self.trials.quickest, self.history)
        traced, bar = quick.run(), self.trials.bar
        if not (traced.outcome == "found" and traced.commit and quick.named):
            return None
        commit, why = traced.commit, "it is where the small script gets slow"
        guess = LikelyCommit(commit.hash, commit.subject, commit.url, why)
        self.so_far = self.ended("narrowed", likely=[guess], reason="its time ran out")
        rule = Rule(bar, FLOOR * bar, STEP_RISK, least_blocks=2)
        real = self.trials.compare(quick.named, "confirm", rule, lambda so_far: so_far.direction() is not None)
        if real is None or real.direction() != 1:
            self.so_far = None
            return None
        return replace(traced, commit=replace(commit, ratio=real.ratio(self.trials.check.threshold)))

    def run(self) -> Traced:
        line = self.history.line
        if not self.history.may_run:
            return self.ended("not-run")
        if len(line) < 2:
            return self._not_in_python()

        over_the_slow, last = self._overlays(line, self.trials.slow), len(line) - 1
        earliest = self._furthest_that_runs(over_the_slow, near=last, far=0)
        found = self._locate(line, over_the_slow, earliest, last)
        if isinstance(found, _Step):
            return self._named(line, found, self.trials.slow)
        if earliest == 0 and found == "alike":
            return self._not_in_python()
        if found == "unsettled":
            return self.ended("unsettled", reason="no one commit was confirmed or ruled out")

        # Early commits need the old release's native code or its dependencies, so they go over that.
        over_the_good = self._overlays(line, self.trials.good)
        latest = self._furthest_that_runs(over_the_good, near=0, far=last)
        found = self._locate(line, over_the_good, 0, latest)
        if isinstance(found, _Step):
            return self._named(line, found, self.trials.good)
        if latest == last and found == "alike":
            return self._not_in_python()
        if found == "unsettled":
            return self.ended("unsettled", reason="no one commit was confirmed or ruled out")
        if latest >= earliest:  # each commit has been measured against its parent, over one wheel or the other
            return self._not_in_python()
        between = [commit for commit in line[latest + 1 : earliest + 1] if not commit.is_start]
        reason = "neither wheel runs both the commits that are left and their parents"
        return self.ended("narrowed", likely=self._as_guesses(between), reason=reason)

    def _not_in_python(self) -> Traced:
        has_company = len(self.trials.bisection.suspect_moves(self.trials.pair)) > 1
        outcome: CommitSearch = "native" if self.history.has_native_code or has_company else "build"
        return self.ended(outcome, likely=self.history.likely_in_native)

    def _overlays(self, line: Sequence[Commit], base: Variant) -> list[Variant]:
        return [replace(base, commit=commit.hash) for commit in line]

    def _runs(self, overlay: Variant, beside: Variant) -> bool:
        if not (self.trials.has_run(overlay) or self.trials.fails(overlay) or self.trials.fails(beside)):
            raise Needed(self.trials.trial((overlay, beside), "locate"))
        return self.trials.has_run(overlay)

    def _furthest_that_runs(self, overlays: Sequence[Variant], near: int, far: int) -> int:
        """`near` has the wheel's own files. The further a commit is from that, the less likely it is to import."""
        beside = overlays[near]
        if self._runs(overlays[far], beside):
            return far
        while abs(far - near) > 1:
            middle = (near + far) // 2
            near, far = (middle, far) if self._runs(overlays[middle], beside) else (near, middle)
        return near

    def _locate(self, line: Sequence[Commit], overlays: Sequence[Variant], first: int, last: int) -> _Step | str:
        """The step; or `alike`, or `unsettled`. One that a later commit takes back is not what the release has."""
        found = self._largest_step(line, overlays, first, last)
        if not isinstance(found, _Step):
            return found
        suspect = self._as_guesses(line[found.after : found.after + 1])
        self.so_far = self.so_far or self.ended("narrowed", likely=suspect, reason="its time ran out")
        for place in _may_undo(line, found.after, last):
            if not self._runs(overlays[place], overlays[found.after]):
                if line[place].hash == line[found.after].reverted_by:
                    return "unsettled"
            elif self._seems_undone(overlays[found.after], overlays[place], found):
                later = self._locate(line, overlays, place, last)
                if later != "alike":
                    return later
        return found

    def _seems_undone(self, slow: Variant, later: Variant, step: _Step) -> bool:
        """One block is enough, since the search from there on confirms what it shows."""
        seen = observations(self.trials.sound_blocks, self.trials.check.metric, [slow.id, later.id])
        if not seen and not (self.trials.fails(slow) or self.trials.fails(later)):
            raise Needed(self.trials.trial((slow, later), "locate"))
        return any(one.value(self.trials.statistic) < -math.log(step.ratio.estimate) / 2 for one in seen)

    def _largest_step(self, line: Sequence[Commit], overlays: Sequence[Variant], first: int, last: int) -> _Step | str:
        """The likely commits and their parents are tried first."""
        if first == last:
            return "alike"
        inside = sorted(range(first + 1, last + 1), key=lambda place: -line[place].likelihood)
        likely = [place for place in inside[:MOST_LIKELY] if line[place].likelihood]
        places = sorted({first, last, *likely, *(place - 1 for place in likely)})
        found = self._step_among(overlays, places, favourite=likely[0] if likely else None)
        if isinstance(found, _Step) and not set(range(found.before, found.after)) <= set(places):
            suspects = self._as_guesses(line[found.before + 1 : found.after + 1])
            self.so_far = self.so_far or self.ended("narrowed", likely=suspects, reason="its time ran out")
            return self._step_among(overlays, range(found.before, found.after + 1), favourite=None)
        return found

    def _step_among(self, overlays: Sequence[Variant], places: Sequence[int], favourite: int | None) -> _Step | str:
        trials, axis = self.trials, [overlays[place] for place in places]
        untested = self._untested(axis)
        if untested & {0, len(axis) - 1}:
            return "unsettled"
        seen = observations(trials.sound_blocks, trials.check.metric, [overlay.id for overlay in axis])
        policy = Policy(trials.bisection.later_threshold, favourite=places.index(favourite) if favourite else None)
        advice = advise(Evidence(len(axis), tuple(seen), untested), policy)
        if isinstance(advice, Batch) and not advice.has_answer:
            before, after = advice.pairs[0]
            raise Needed(trials.trial((axis[before], axis[after]), advice.purpose))
        verdict: Verdict = advice.so_far if isinstance(advice, Batch) else advice
        if step := verdict.largest_slowdown:
            return _Step(places[step.before], places[step.after], step.ratio)
        return "alike" if verdict.answer in ("no_regression", "improvement") else "unsettled"

    def _untested(self, axis: Sequence[Variant]) -> frozenset[int]:
        """Those that fail, and those in the middle of what has proved to be a long run of failures."""
        tried = [place for place, one in enumerate(axis) if self.trials.fails(one) or self.trials.has_run(one)]
        found: set[int] = set()
        for fail, group in groupby(tried, key=lambda place: self.trials.fails(axis[place])):
            run = list(group) if fail else []
            found.update(range(run[0], run[-1] + 1) if len(run) >= FAILURES_OF_A_BROKEN_STRETCH else run)
        return frozenset(found)

    def _named(self, line: Sequence[Commit], step: _Step, base: Variant) -> Traced:
        commit = line[step.after]
        if commit.is_start:
            reason = (
                f"{self.history.good.name} is on a branch of its own, and the code was slow where that branch began"
            )
            return self.ended("unsettled", likely=(), reason=reason)
        is_confirmed = step.after - step.before == 1
        found = FoundCommit(commit.hash, commit.subject, self.history.url_of(commit.hash), step.ratio, is_confirmed)
        if not is_confirmed:
            suspects = self._as_guesses(line[step.before + 1 : step.after + 1])
            return self.ended("narrowed", found, suspects, "the commits just before it do not run")
        self.so_far = traced = self.ended("found", found, likely=())
        self.named = replace(base, commit=line[step.before].hash), replace(base, commit=commit.hash)
        inner = self._inside(commit, base) if commit.is_merge else None
        return inner if inner and inner.outcome == "found" else traced

    def _inside(self, merge: Commit, base: Variant) -> Traced | None:
        """The commit on the branch that a merge brought in."""
        if merge.hash not in self.trials.so_far.branches:
            raise Needed(ListBranch(self.trials.stage("commit"), self.history, merge.hash))
        branch = self.trials.so_far.branches[merge.hash]
        found = self._locate(branch, self._overlays(branch, base), 0, len(branch) - 1) if branch else "alike"
        return self._named(branch, found, base) if isinstance(found, _Step) else None

    def _as_guesses(self, commits: Sequence[Commit]) -> list[LikelyCommit]:
        likeliest = sorted(commits, key=lambda commit: -commit.likelihood)[:MOST_SUSPECTS]
        why = "it is the only one left" if len(commits) == 1 else f"it is one of the {len(commits)} that are left"
        return [LikelyCommit(one.hash, one.subject, self.history.url_of(one.hash), why) for one in likeliest]
