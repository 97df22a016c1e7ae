"""The search among the candidates. It stops at the answer, and later looks for other steps for a limited time."""

from collections.abc import Sequence
from dataclasses import replace

from bisector.inquiry import printed
from bisector.inquiry.stages.blocks import search_or_give_up
from bisector.inquiry.wants import Measure, Note, Want
from bisector.model.candidate import Candidate
from bisector.model.events import Confirmed, EndsDiffer, OtherStepsBegun
from bisector.model.evidence import Policy
from bisector.model.record import CheckRecord
from bisector.model.stage import CANDIDATES

LEAST_SECONDS_FOR_OTHERS = 30.0
"""However soon the answer came. Nobody would rather type `resume` than wait this long."""


def to_the_answer(measured: CheckRecord) -> Want | None:
    """Compare the ends, and locate and confirm the largest step between them."""
    return None if measured.interim.answered else _search(measured)


def other_steps(measured: CheckRecord) -> Want | None:
    """For as long again as the run took to get here. A finished run that is resumed goes on to the end."""
    want = _search(measured) if measured.interim.answered else None
    if not isinstance(want, Measure):
        return want
    record, began = measured.record, measured.interim.other_steps_begun
    if began is None:
        return Note(OtherStepsBegun(measured.check.number))
    if record.sitting.patience > 1:
        return want
    seconds_left = began.age + max(began.age, LEAST_SECONDS_FOR_OTHERS) - record.age
    # A busy moment, or one slow download, must not use up the time before anything has been measured.
    answered = measured.interim.answered
    blocks_to_answer = sum(block.number < answered.blocks for block in measured.blocks) if answered else 0
    if seconds_left <= 0 and len(record.blocks) - began.blocks >= blocks_to_answer:
        return Note(want.so_far)
    return replace(want, seconds_allowed=max(seconds_left, 0.0))


def _search(measured: CheckRecord) -> Want | None:
    record = measured.record
    policy = Policy(
        measured.check.threshold,
        goal="scan" if record.question.scan else "locate",
        new_series=_new_series(record.axis(CANDIDATES)),
        fix=record.listings[CANDIDATES].reversed,
        shortcuts=True,
        blocks_at_the_ends=printed.blocks_to_choose(measured),
    )
    if measured.plan.lead:
        policy = replace(policy, favourite=[one.id for one in record.axis(CANDIDATES)].index(measured.plan.lead[1]))
    want = search_or_give_up(measured, CANDIDATES, policy)
    return (_newly_shown(measured, want) if isinstance(want, Measure) else None) or want


def _new_series(axis: Sequence[Candidate]) -> tuple[int, ...]:
    """Among nightlies, each day brings as much as the next, whatever its number."""
    if not all(candidate.release_number and not candidate.is_nightly for candidate in axis):
        return ()
    series = [candidate.version.split(".")[:2] for candidate in axis]
    return tuple(place for place in range(1, len(axis)) if series[place] != series[place - 1])


def _newly_shown(measured: CheckRecord, want: Measure) -> Note | None:
    """What the search has shown since it last said anything."""
    so_far, interim, number = want.so_far.verdict, measured.interim, measured.check.number
    if want.ends_differ and so_far.ends and not interim.ends_differ:
        return Note(EndsDiffer(number, so_far.ends))
    known = measured.known(CANDIDATES)
    shown = {(step.before, step.after) for step in known.steps} if known else set()
    has_new_step = any((step.before, step.after) not in shown for step in so_far.steps)
    if has_new_step or (want.has_answer and not interim.answered):
        return Note(Confirmed(number, so_far, want.has_answer))
    return None
