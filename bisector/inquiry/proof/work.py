"""The timed span held the work, and only that side's work."""

import math
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import median

from bisector.inquiry.diagnose.symptoms import LONG
from bisector.model.doubts import LazyResult, NoWork, OwnContext
from bisector.model.events import Planned
from bisector.model.measurement import Block, Contact, Outcome
from bisector.model.metrics.units import power_of_time
from bisector.model.record import CheckRecord
from bisector.model.result import Notice
from bisector.probe.protocol import AWAIT
from bisector.stats.blocks import late_change
from bisector.words import duration_text, listed

# Calls that only look up what the first one computed
LOOKUP = 2e-4
"""Seconds. A cache answers within this, with the hashing of its key."""
LOOKUP_IN_A_FRAMEWORK = 2e-6
"""There a long first call is compiling, and even the smallest real operation takes longer than this."""
FIRST_CALL_TIMES = 300
"""The first call takes this many times the later ones. Warming up alone seldom costs a hundred calls."""
SHORTEST_FIRST_CALL = 0.002
"""Seconds. Any first call may take this long, to load code and fill tables."""

EMPTY_CALL, EMPTY_SCRIPT = 1e-6, 3e-4
"""Seconds. About what it takes to make a generator and drop it, and a few times a script that only imports."""
LATE_EXCESS = 0.05
"""What a long block must show beyond its own early calls, as a log ratio. A false hint only costs time."""


def refusal(measured: CheckRecord) -> str:
    if any(outcome.witnessed.uncalled_workload for outcome in measured.ran):
        workload = measured.check.workload
        typed = shlex.quote(f"{workload.path}::workload".removeprefix(f"{workload.started_in or workload.cwd}/"))
        return f"{workload.name} imports a function called workload, and never calls it. Give --workload {typed}."
    if dropped := next(filter(None, (outcome.witnessed.never_awaited for outcome in measured.ran)), None):
        name = measured.check.workload.name
        return f"{name} never awaits {dropped}(), so that does not run. Return it, or give it to asyncio.run."
    return ""


def with_its_result_awaited(measured: CheckRecord) -> Planned | None:
    """What can merely be awaited is left alone until a pass is near, and `passing/ran.py` then has it awaited.

    That is too late beside a version whose coroutine is awaited, and it is done only for the time of calls.
    """
    plan, name = measured.plan, measured.check.workload.name
    seen = [outcome.witnessed for outcome in measured.ran]
    if plan.conditions.runs_plans or not any(one.only_planned == AWAIT for one in seen):
        return None
    is_uneven = any(one.finished_by_us and one.only_planned != AWAIT for one in seen)
    if not is_uneven and (
        measured.check.asked_metric.takes_turns or LazyResult.kind in measured.record.question.accept
    ):
        return None
    notice = Notice(LazyResult.kind, f"{name} returns something that can be awaited, so that was measured too.")
    return Planned(measured.check.number, replace(plan, conditions=replace(plan.conditions, runs_plans=True)), notice)


def next_plan(measured: CheckRecord) -> Planned | None:
    if not (measured.check.metric.takes_turns and measured.check.workload.function):
        return None
    if measured.check.workload.suite:  # its own tool times the later calls too, so those are what the author means
        return _lengthen_blocks(measured)
    return _judge_the_first_call(measured) or _lengthen_blocks(measured)


def _first_and_later(outcomes: Sequence[Outcome]) -> tuple[float, float] | None:
    """The two times, where the later calls seem to do none of the first one's work."""
    timed = [outcome for outcome in outcomes if outcome.warmup and outcome.wall]
    if not timed:
        return None
    first = median(outcome.warmup[0].wall - outcome.warmup[0].queued for outcome in timed)
    later = median(median(outcome.wall) for outcome in timed)
    return (first, later) if _only_the_first_works(first, later, timed[0].device) else None


def _only_the_first_works(first: float, later: float, device: str | None) -> bool:
    lookup = LOOKUP_IN_A_FRAMEWORK if device else LOOKUP
    return later < lookup and first > max(FIRST_CALL_TIMES * later, SHORTEST_FIRST_CALL)


def _judge_the_first_call(measured: CheckRecord) -> Planned | None:
    """Only once the later calls have shown no slowdown: they may be tiny, and still be what the user came about."""
    verdict = measured.verdict(measured.record.first_stage)
    if verdict is None or verdict.answer == "regression" or (verdict.is_open and measured.record.sitting.out_of_time):
        return None
    times = [_first_and_later(measured.completed(end.id)) for end in measured.record.ends()]
    if not all(times) and not (times[-1] and verdict.answer != "improvement"):
        return None
    assert times[-1]
    first, later = map(duration_text, times[-1])
    message = (
        f"{measured.check.workload.name} works on its first call only ({first}, and then {later}), as with a cache. "
        "So the first call was judged, as by --metric warmup."
    )
    return Planned(measured.check.number, replace(measured.plan, first_call=True), Notice("first-call", message))


def has_late_or_rare_calls(measured: CheckRecord, long: Block) -> bool:
    """Whether that block's last calls, or its mean, show a slowdown that its first calls do not."""
    early, worst = late_change(long, measured.check.metric, [end.id for end in measured.record.ends()])
    return worst > math.log1p(measured.check.threshold) and worst - early > LATE_EXCESS


def _lengthen_blocks(measured: CheckRecord) -> Planned | None:
    if measured.plan.long or not any(
        block.long and has_late_or_rare_calls(measured, block) for block in measured.blocks
    ):
        return None
    message = (
        f"Late or rare calls of {measured.check.workload.name} seemed slower than its first ones, so it was "
        "judged on hundreds of calls in each process."
    )
    return Planned(measured.check.number, replace(measured.plan, long=True), Notice("long-blocks", message))


def _contact_text(contact: Contact, workload: str) -> str:
    apart = "so the versions ran one after the other"
    return {
        "file": f"Both sides of {workload} used the real {listed(contact.paths)}, {apart}.",
        "port": f"{workload} serves on a port that only one process can have, {apart}.",
        "stall": f"{workload} did nothing for seconds, as when it waits for a lock or a port, {apart}.",
        "background": f"A thread or child of {workload} goes on working between its calls, {apart}.",
        "helpers": f"{workload} has other threads or processes, which could work ahead while it is held, {apart}.",
        "clock": f"{workload} goes by a clock, which would run on while it is held, {apart}.",
    }[contact.kind]


def notices(measured: CheckRecord) -> Iterator[Notice]:
    workload = measured.check.workload
    yield from (Notice("workload", note) for note in workload.notes)
    for contact in {contact.kind: contact for contact in reversed(measured.contacts)}.values():
        yield Notice("kept-apart", _contact_text(contact, workload.name))
    if finished := sorted({what for outcome in measured.ran for what in outcome.witnessed.finished_by_us}):
        message = f"{workload.name} returns before its work is done ({listed(finished)}). It was timed to the end."
        yield Notice("unfinished-result", message)
    if any(outcome.witnessed.own_context for outcome in measured.ran):
        only = "only those that are current when a call ends are waited for"
        yield OwnContext(f"{workload.name} makes a CUDA context of its own, and {only}").notice
    if _stopwatch_lies(measured):
        message = (
            f"{workload.name} reads its clock while work is still queued on a device, so run by itself it prints wrong "
            "times. Here its clock waited for that work."
        )
        yield Notice("stopwatch", message)
    long = measured.record.experiments.get(LONG)
    for series in long.series[:1] if long else ():
        if _only_the_first_works(series.finished[0], median(series.finished), series.device):
            yield Notice("first-call", f"{workload.name} works on its first call only, so the later ones show little.")
    yield from _about_emptiness(measured)
    yield from _about_direction(measured)


def _stopwatch_lies(measured: CheckRecord) -> bool:
    """In most processes of some candidate. In a single one, a stall can look like queued work."""
    of_each = (measured.completed(name) for name in {outcome.candidate for outcome in measured.ran})
    return any(2 * sum(one.witnessed.clock_ran_ahead for one in outcomes) > len(outcomes) > 1 for outcomes in of_each)


def _about_emptiness(measured: CheckRecord) -> Iterator[Notice]:
    """There are real operations that quick, so it is only said."""
    workload, timed = measured.check.workload, [median(outcome.wall) for outcome in measured.ran if outcome.wall]
    limit = EMPTY_CALL if measured.check.has_calls else EMPTY_SCRIPT
    if measured.check.metric.takes_turns and timed and max(timed) < limit:
        guess = "the set-up, or a cache that it fills, does the work" if workload.function else "it skips its work"
        yield NoWork(f"{workload.name} took only {duration_text(max(timed))}. Perhaps {guess}").notice


def contrary_unit(measured: CheckRecord) -> str:
    """The printed number's, if it is a time of which more was taken as better, or a rate of which less was."""
    unit = next((outcome.unit for outcome in measured.ran if outcome.unit), "")
    return unit if power_of_time(unit) == (1 if measured.check.metric.higher_is_better else -1) else ""


def _about_direction(measured: CheckRecord) -> Iterator[Notice]:
    if unit := contrary_unit(measured):
        taken, advice = ("better", "leave out") if measured.check.metric.higher_is_better else ("worse", "add")
        message = (
            f"The number is in {unit}, and a higher one was taken as {taken}. If not, {advice} --higher-is-better."
        )
        yield Notice("direction", message)
