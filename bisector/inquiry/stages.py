"""The stages of a bisection, in order. Each says what it wants, or None when it is done or has nothing to go on."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count
from typing import Literal

from bisector.inquiry.bisection import Bisection, FoundStep
from bisector.inquiry.blocks import search, search_or_give_up
from bisector.inquiry.wants import ListDependency, ListFiner, ListLatest, ListSwaps, Note, TakeProfile, Want
from bisector.model.candidate import Candidate
from bisector.model.events import Listed
from bisector.model.evidence import Policy
from bisector.model.question import Question
from bisector.model.record import CheckRecord, Record
from bisector.model.stage import CANDIDATES

SHARE_OF_THE_STEP = 0.25
"""Later stages ask where the step comes from, so they may overlook changes under a quarter of it (in log terms)."""
LARGEST_OVERLOOKED = 0.25
"""However large the step, a change of 25% is never overlooked."""


def _candidates(bisection: Bisection) -> Want | None:
    """Compare the ends, and locate the steps between them."""
    record = bisection.record
    policy = Policy(
        bisection.check.threshold,
        goal="scan" if record.question.scan else "locate",
        fix=record.listings[CANDIDATES].reversed,
    )
    return search_or_give_up(bisection.measured, CANDIDATES, policy)


def _finer(bisection: Bisection) -> Want | None:
    """Go into the step: among the nightlies between two releases, or along the branch that a merge brought in."""
    for found in bisection.narrowing:
        stage = bisection.stage("finer", found)
        if stage not in bisection.record.listings:
            return ListFiner(stage, found.before, found.after, nightlies=_wants_nightlies(bisection, found))
        if want := search(bisection.measured, stage, _later_policy(bisection, "locate")):
            return want
    return None


def _wants_nightlies(bisection: Bisection, found: FoundStep) -> bool:
    first, *inner, last = found.axis
    asked = bisection.record.question.nightlies or first.is_nightly or last.is_nightly
    searched_already = any(candidate.is_nightly for candidate in inner)
    return asked and not searched_already and found.before.python == found.after.python


def _blame(bisection: Bisection) -> Want | None:
    """Other packages moved at the step too. Move them one group at a time."""
    found = bisection.step
    if found is None or not bisection.can_swap(found):
        return None
    stage = bisection.stage("blame", found)
    if stage not in bisection.record.listings:
        return ListSwaps(stage, *bisection.sides(found), bisection.suspect_moves(found))
    policy = _later_policy(bisection, "locate")
    if found.after.source.names_package:
        # The package under test is the likeliest cause, so the search looks first where it moves.
        sources = [candidate.source for candidate in bisection.record.axis(stage)]
        policy = replace(policy, favourite=sources.index(found.after.source) if sources else None)
    return search(bisection.measured, stage, policy)


def _dependency(bisection: Bisection) -> Want | None:
    """One package is guilty, and its releases have not been searched yet. Search them."""
    found = bisection.guilty_swap
    if found is None or not bisection.can_swap(found):
        return None
    guilty = list(bisection.suspect_moves(found))
    searched_already = found.after.source.names_package and guilty == [found.after.package]
    if len(guilty) != 1 or searched_already:
        return None
    stage = bisection.stage("dependency", found)
    if stage not in bisection.record.listings:
        return ListDependency(stage, *bisection.sides(found), guilty[0])
    return search(bisection.measured, stage, _later_policy(bisection, "locate"))


def _by_date(bisection: Bisection) -> Want | None:
    """A backport can be the first slow release by version, though a higher version came out before it."""
    if len(bisection.narrowing) != 1:  # nightlies and commits are in the order of their dates
        return None
    [found] = bisection.narrowing
    stage = bisection.stage("by-date", found)
    if stage in bisection.record.listings:
        return search(bisection.measured, stage, _later_policy(bisection, "compare"))

    fixed = bisection.fixed_in
    still_slow = found.axis[found.step.after + 1 : found.axis.index(fixed) if fixed else None]
    dated = [later for later in still_slow if later.source.published and later.date]
    older = [later for later in dated if later.date < found.after.date and later.id not in bisection.measured.untested]
    if not older:
        return None
    return Note(Listed(stage, (found.before, min(older, key=lambda candidate: candidate.date))))


def _profile(bisection: Bisection) -> Want | None:
    if not (bisection.step and bisection.record.question.profile and bisection.check.metric.profiled):
        return None
    found = bisection.reported
    if found is None or found.step.ratio.high is None:  # a call that timed out would not end under a profiler either
        return None
    for candidate in (found.before, found.after):
        if not bisection.measured.profile(candidate.id) and candidate.id not in bisection.measured.untested:
            return TakeProfile(bisection.check, candidate)
    return None


def _latest(bisection: Bisection) -> Want | None:
    """Is the newest release still slow? If it cannot be built, the one before it is tried."""
    record, found, end = bisection.record, bisection.step, bisection.axis[-1]
    if found is None or not looks_beyond(record.question, end):
        return None
    for attempt in count():
        stage = bisection.stage("latest", found, attempt)
        if stage in record.sitting.abandoned:
            break
        if stage not in record.listings:
            return ListLatest(stage, found.before, end)
        newest = [candidate.id for candidate in record.axis(stage)[1:]]
        cannot_be_built = any(name in bisection.measured.untested and name not in record.built for name in newest)
        if not cannot_be_built:
            return search(bisection.measured, stage, _later_policy(bisection, "compare"), optional=True)
    return None


def looks_beyond(question: Question, end_of_range: Candidate) -> bool:
    """Whether the latest release is measured once a step is found."""
    return question.latest and end_of_range.source.published and not end_of_range.is_nightly


def _later_policy(bisection: Bisection, goal: Literal["locate", "compare"]) -> Policy:
    size = bisection.narrowing[0].step.ratio.estimate
    overlooked = min(size**SHARE_OF_THE_STEP - 1, LARGEST_OVERLOOKED)
    return Policy(max(bisection.check.threshold, overlooked), goal)


STAGES: tuple[Callable[[Bisection], Want | None], ...] = (
    _candidates,
    _finer,
    _blame,
    _dependency,
    _by_date,
    _profile,
    _latest,
)


def wants_of_bisection(measured: CheckRecord) -> Iterator[Want | None]:
    bisection = Bisection(measured)
    return (stage(bisection) for stage in STAGES)


def wants_of_run(record: Record) -> Iterator[Want | None]:
    return wants_of_bisection(record.of_only_check())
