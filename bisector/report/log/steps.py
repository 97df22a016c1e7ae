"""The line that shows each step of a bisection as soon as it is confirmed."""

from bisector.model import events
from bisector.model.evidence import Step, Switch
from bisector.model.findings import Blamed, NewAnswer, Shown
from bisector.model.record import CheckRecord, Record
from bisector.model.stage import CANDIDATES, Stage
from bisector.report.sentences.verdict import move_text
from bisector.words import listed

MOST_PACKAGES = 4
"""That a line names of those which move together."""

OfTheSearch = events.EndsDiffer | events.Confirmed | events.OtherStepsBegun | events.Decided


def label_and_text(record: Record, event: OfTheSearch, found: Shown | None) -> tuple[str, str] | None:
    is_no_faster = record.question.goes_back and isinstance(event, events.EndsDiffer) and event.ratio.estimate < 1
    if is_no_faster or record.is_of_an_earlier_stride(event):
        return None
    measured = CheckRecord(record, record.check_of(event.check))
    line = _label_and_text(measured, event, found)
    if line and record.question.command == "gate" and len(record.checks) > 1:
        return line[0], f"{measured.check.name}  {line[1]}"
    return line


def _label_and_text(measured: CheckRecord, event: OfTheSearch, found: Shown | None) -> tuple[str, str] | None:
    if isinstance(found, Blamed):
        packages = listed(list(map(move_text, found.moved)), MOST_PACKAGES)
        return "cause", f"{packages}: {measured.check.metric.change_text(found.ratio)}"
    if isinstance(found, NewAnswer):
        axis, earlier = measured.record.axis(CANDIDATES), found.instead_of
        instead = f"; this explains more of the change than {axis[earlier.after].id}" if earlier else ""
        return "answer", _step(measured, CANDIDATES, found.step) + instead
    match event:
        case events.EndsDiffer():
            return "ends", _ends(measured, event)
        case events.OtherStepsBegun():
            return "others", "looking for other steps; Ctrl-C keeps what is confirmed"
        case events.Decided(stage=stage) if stage != CANDIDATES:
            is_narrower = stage.kind in ("finer", "dependency")
            steps = [_step(measured, stage, step) for step in event.verdict.steps if step.is_slowdown and is_narrower]
        case _:
            main_first = sorted(event.verdict.steps, key=lambda step: step != event.verdict.main_step)
            steps = [_step(measured, CANDIDATES, step) for step in main_first]
            steps += [_switch(measured.record, switch) for switch in event.verdict.switches]
    return ("found", "; ".join(steps)) if steps else None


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


def _switch(record: Record, switch: Switch) -> str:
    axis, what = record.axis(CANDIDATES), "good again" if switch.to == "good" else switch.message
    return f"{axis[switch.before].id} → {axis[switch.after].id}: {what}"
