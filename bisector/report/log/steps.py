"""The line that shows each finding of a bisection as soon as it is confirmed."""

from bisector.inquiry.stages.bisection import Bisection
from bisector.inquiry.stages.moves import suspect_moves
from bisector.model import events
from bisector.model.evidence import Step, Verdict
from bisector.model.record import CheckRecord, Record
from bisector.model.stage import CANDIDATES, Stage
from bisector.report import behaviour
from bisector.words import listed

MOST_PACKAGES = 4
"""That a line names of those which move together."""

News = events.EndsDiffer | events.Confirmed | events.WentOn | events.Decided


def label_and_text(record: Record, event: News) -> tuple[str, str] | None:
    measured = CheckRecord(record, record.check_of(event.check))
    found = _label_and_text(measured, event)
    if found and record.question.command == "gate" and len(record.checks) > 1:
        return found[0], f"{measured.check.name}  {found[1]}"
    return found


def _label_and_text(measured: CheckRecord, event: News) -> tuple[str, str] | None:
    match event:
        case events.EndsDiffer():
            return "ends", _ends(measured, event)
        case events.WentOn():
            return "others", "looking for other steps; Ctrl-C keeps what is confirmed"
        case events.Decided(stage=stage, verdict=verdict) if stage != CANDIDATES:
            return _of_a_later_stage(measured, stage, verdict)
    if event.verdict.switches:
        return "found", behaviour.found_text(measured.record, event.verdict.switches)
    answer, shown = _answer_in(measured, event), _answer_before(measured, event)
    if answer and (shown is None or (shown.before, shown.after) != (answer.before, answer.after)):
        axis = measured.record.axis(CANDIDATES)
        instead = f"; this explains more of the change than {axis[shown.after].id}" if shown else ""
        return "answer", _step(measured, CANDIDATES, answer) + instead
    return ("found", _steps(measured, event.verdict)) if event.verdict.steps else None


def _answer_in(measured: CheckRecord, event: events.Confirmed | events.Decided) -> Step | None:
    """Between whole environments there is none here: the answer is the package, which a later stage finds."""
    if isinstance(event, events.Confirmed):
        is_settled = event.is_answer
    else:
        is_settled = event.stage == CANDIDATES and not event.verdict.is_open
    return event.verdict.main_step if is_settled and not Bisection(measured).has_whole_environment else None


def _answer_before(measured: CheckRecord, event: News) -> Step | None:
    shown = None
    for _, other in measured.record.history:
        if other is event:
            break
        if isinstance(other, events.Mended) and other.check == event.check:
            shown = None
        if isinstance(other, events.Confirmed | events.Decided) and other.check == event.check:
            shown = _answer_in(measured, other) or shown
    return shown


def _ends(measured: CheckRecord, event: events.EndsDiffer) -> str:
    listing = measured.record.listings[CANDIDATES]
    first, last = listing.candidates[0], listing.candidates[-1]
    text = f"{last.id} is {measured.check.metric.change_text(event.ratio)} than {first.id}"
    bad_is_faster = (event.ratio.estimate > 1) == listing.reversed
    return f"{text}, so the version given as --bad is the faster one" if bad_is_faster else text


def _step(measured: CheckRecord, stage: Stage, step: Step) -> str:
    axis = measured.record.axis(stage)
    text = f"{axis[step.after].id} is {measured.check.metric.change_text(step.ratio)} than {axis[step.before].id}"
    return text if step.after - step.before == 1 else f"{text}, and what lies between could not be tested"


def _steps(measured: CheckRecord, verdict: Verdict) -> str:
    main_first = sorted(verdict.steps, key=lambda step: step != verdict.main_step)
    return "; ".join(_step(measured, CANDIDATES, step) for step in main_first)


def _of_a_later_stage(measured: CheckRecord, stage: Stage, verdict: Verdict) -> tuple[str, str] | None:
    record, slowdowns = measured.record, [step for step in verdict.steps if step.is_slowdown]
    if stage.kind in ("finer", "dependency") and slowdowns:
        return "found", "; ".join(_step(measured, stage, step) for step in slowdowns)
    if stage.kind == "blame" and slowdowns:
        step = max(slowdowns, key=lambda step: step.ratio.estimate)
        sides = (record.side(record.axis(stage)[position].id) for position in (step.before, step.after))
        moved = suspect_moves(measured, *sides)
        names = [f"{name} {move.before or '(absent)'} → {move.after or '(removed)'}" for name, move in moved.items()]
        return "cause", f"{listed(names, MOST_PACKAGES)}: {measured.check.metric.change_text(step.ratio)}"
    return None
