"""`%time` and some benchmarks run once. Where repeating that fails, or does other work, the first call counts."""

import math
from dataclasses import replace
from statistics import median

from bisector.model.events import Planned
from bisector.model.record import CheckRecord
from bisector.model.result import Notice
from bisector.model.stage import ENDS

OTHER_WORK = 1.5
"""A first call that takes this many times the later ones does work that they do not."""
LEAST_OTHER_WORK = 0.002
"""Seconds. Any first call may take this much longer, to load code and fill tables."""


def next_plan(measured: CheckRecord) -> Planned | None:
    check = measured.check
    runs_once = check.workload.runs_once or any(outcome.witnessed.runs_once for outcome in measured.ran)
    if not (runs_once and check.as_posted and check.metric.takes_turns):
        return None
    if _fails_where_it_should_work(measured):
        why = "failed when it was called again and again"
    elif _only_its_first_call_may_be_slower(measured):
        why = "does more on its first call than on later ones"
    else:
        return None
    message = f"{check.name} {why}. So one run in each process was judged, as its author timed it."
    return Planned(check.number, replace(measured.plan, first_call=True), Notice("first-call", message))


def _fails_where_it_should_work(measured: CheckRecord) -> bool:
    """If one run fails too, that end is then given up as usual."""
    ends = {end.id for end in measured.record.ends() if not measured.completed(end.id)}
    return any(outcome.candidate in ends and outcome.status == "crashed" for outcome in measured.outcomes)


def _only_its_first_call_may_be_slower(measured: CheckRecord) -> bool:
    record = measured.record
    verdict = measured.verdict(record.first_stage) or measured.verdict(ENDS)
    if verdict is None or verdict.answer == "regression" or (verdict.is_open and record.sitting.out_of_time):
        return False
    timed = [[outcome for outcome in measured.completed(end.id) if outcome.warmup] for end in record.ends()]
    if not all(timed):
        return False
    good, bad = (median(one.warmup[0].wall - one.warmup[0].queued for one in outcomes) for outcomes in timed)
    later = median(median(outcome.wall or [math.inf]) for outcome in timed[-1])
    return bad > max(OTHER_WORK * later, later + LEAST_OTHER_WORK, (1 + measured.check.threshold) * good)
