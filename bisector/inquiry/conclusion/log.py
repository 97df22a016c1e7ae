"""What one event has shown, so that it can be said at once."""

from itertools import takewhile

from bisector.inquiry.conclusion.explained import commit_trace
from bisector.inquiry.explain.reason import explanation
from bisector.inquiry.explain.trials import Trials
from bisector.inquiry.stages.bisection import Bisection
from bisector.inquiry.stages.moves import suspect_moves
from bisector.model.events import Confirmed, Decided, Event, Planned, Profiled, Traced
from bisector.model.evidence import Step
from bisector.model.findings import Blamed, CommitTrace, FoundStep, LogEntry, Moved, NewAnswer, PlanChange
from bisector.model.profile import Cause
from bisector.model.record import CheckRecord, Record
from bisector.model.stage import CANDIDATES


def log_entry(record: Record, age: float, event: Event) -> LogEntry:
    """The record holds the event already."""
    if isinstance(event, Planned):
        place = next(place for place, (_, other) in enumerate(record.plans[event.check]) if other is event)
        return LogEntry(age, event, PlanChange(record.plans_of(event.check)[place], event.plan))
    if not isinstance(event, Confirmed | Decided | Profiled | Traced) or record.is_of_an_earlier_stride(event):
        return LogEntry(age, event)
    measured = CheckRecord(record, record.check_of(event.check))
    match event:
        case Profiled():
            return LogEntry(age, event, _reason(measured, event))
        case Traced():
            return LogEntry(age, event, _commit(measured, event))
        case Decided(stage=stage) if stage.kind == "blame":
            return LogEntry(age, event, _blamed(measured, event))
    return LogEntry(age, event, _new_answer(measured, event))


def _reason(measured: CheckRecord, event: Profiled) -> Cause | None:
    """The good side is profiled second, and so brings it."""
    pair = Bisection(measured).largest.reported
    causes = explanation(measured, pair) if pair and pair.before.id == event.profile.candidate else ()
    return causes[0] if causes else None


def _commit(measured: CheckRecord, event: Traced) -> CommitTrace | None:
    trials = Trials.of(Bisection(measured).largest)
    return commit_trace(trials, event) if trials and trials.pair.ids == event.step else None


def _blamed(measured: CheckRecord, event: Decided) -> Blamed | None:
    slowdowns = [step for step in event.verdict.steps if step.is_slowdown]
    if not slowdowns:
        return None
    record, step = measured.record, max(slowdowns, key=lambda step: step.ratio.estimate)
    sides = map(record.side, FoundStep(event.stage, record.axis(event.stage), step).ids)
    return Blamed(tuple(Moved(name, *move) for name, move in suspect_moves(measured, *sides).items()), step.ratio)


def _new_answer(measured: CheckRecord, event: Confirmed | Decided) -> NewAnswer | None:
    answer = _answer_in(measured, event)
    if answer is None or _is_on_one_thread(measured, event):
        return None
    shown = _answer_before(measured, event)
    is_new = shown is None or (shown.before, shown.after) != (answer.before, answer.after)
    return NewAnswer(answer, instead_of=shown) if is_new else None


def _is_on_one_thread(measured: CheckRecord, event: Confirmed | Decided) -> bool:
    """Then the step is only a lead."""
    earlier = takewhile(lambda other: other is not event, (other for _, other in measured.record.history))
    plans = [other.plan for other in earlier if isinstance(other, Planned) and other.check == event.check]
    return bool(plans) and plans[-1].threads == "one"


def _answer_in(measured: CheckRecord, event: Confirmed | Decided) -> Step | None:
    """Between whole environments there is none here: the answer is the package, which a later stage finds."""
    if isinstance(event, Confirmed):
        is_settled = event.is_answer
    else:
        is_settled = event.stage == CANDIDATES and not event.verdict.is_open
    return event.verdict.main_step if is_settled and not Bisection(measured).has_whole_environment else None


def _answer_before(measured: CheckRecord, event: Confirmed | Decided) -> Step | None:
    shown = None
    for _, other in measured.record.history:
        if other is event:
            break
        if measured.record.is_of_an_earlier_stride(other):
            continue
        if isinstance(other, Planned) and other.check == event.check and other.starts_over:
            shown = None
        if isinstance(other, Confirmed | Decided) and other.check == event.check:
            shown = _answer_in(measured, other) or shown
    return shown
