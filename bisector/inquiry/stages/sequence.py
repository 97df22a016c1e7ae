"""The stages of a bisection, in order. Each says what it wants, or None when it is done or has nothing to go on."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count
from typing import Literal

from bisector.inquiry.stages import steps
from bisector.inquiry.stages.bisection import Bisection
from bisector.inquiry.stages.blocks import search
from bisector.inquiry.stages.moves import INTERPRETER, leading_framework
from bisector.inquiry.wants import ListDependency, ListFiner, ListLatest, ListSwaps, Note, TakeProfile, Want
from bisector.model.candidate import Candidate
from bisector.model.events import Listed
from bisector.model.evidence import Policy
from bisector.model.findings import FoundStep
from bisector.model.question import Question
from bisector.model.record import CheckRecord

LEAST_SECONDS_FOR_A_PROFILE, BLOCKS_FOR_A_PROFILE = 60.0, 10
"""A profiler slows a call down, so it gets the time of that many blocks, or these seconds where that is more."""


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
    if bisection.blame is None or bisection.blame.next_stage is None:
        return None
    found, stage = bisection.blame.found, bisection.blame.next_stage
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
    guilty = bisection.guilty_package(found)
    searched_already = found.after.source.names_package and guilty == found.after.package
    moves_alone = len(bisection.suspect_moves(found)) == 1
    is_a_framework = guilty == leading_framework(bisection.suspect_moves(found), *bisection.sides(found))
    partners = bisection.partners(found)
    is_a_package = guilty not in (None, INTERPRETER) and not bisection.is_own_code([guilty])
    if not (guilty and is_a_package) or searched_already or not (moves_alone or is_a_framework or partners):
        return None
    stage = bisection.stage("dependency", found)
    if stage not in bisection.record.listings:
        return ListDependency(stage, *bisection.sides(found), guilty, partners)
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
    if found is None or found.step.ratio is None or found.step.ratio.high is None:
        return None  # a call that timed out would not end under a profiler either
    measured = bisection.measured
    if not measured.untested.keys().isdisjoint((found.before.id, found.after.id)):
        return None
    timeout = max(LEAST_SECONDS_FOR_A_PROFILE, BLOCKS_FOR_A_PROFILE * max(block.seconds for block in measured.blocks))
    # The slow side comes first, so that the good side's profile can keep the same functions.
    for candidate, other in ((found.after, found.before), (found.before, found.after)):
        if not measured.profile(candidate.id):
            return TakeProfile(bisection.check, candidate, other, measured.profile(other.id), timeout)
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
    return Policy(bisection.later_threshold, goal, shortcuts=True)


TO_THE_CULPRIT: tuple[Callable[[Bisection], Want | None], ...] = (_finer, _blame, _dependency)


def wants_of_bisection(measured: CheckRecord) -> Iterator[Want | None]:
    """The largest slowdown is what the user came about, so all that concerns the others comes after its reason."""
    yield steps.to_the_answer(measured)
    first = Bisection(measured)
    largest = first.largest
    yield from (stage(largest) for stage in TO_THE_CULPRIT)
    yield _profile(largest)
    yield steps.other_steps(measured)
    yield from (stage(first) for stage in TO_THE_CULPRIT)
    yield _by_date(first)
    yield _latest(largest)
    yield _latest(first)
