"""What was compared, and what else the workload times."""

import math
from collections.abc import Iterator
from statistics import median

from bisector.inquiry.figures import Seen, pairs, seen_at_the_ends
from bisector.inquiry.gate import rough_ratio, why_untested
from bisector.model.metrics.printed import Printed
from bisector.model.record import CheckRecord
from bisector.model.result import AlsoTimed, JobSeen
from bisector.model.stage import ENDS
from bisector.model.timing import timing_of
from bisector.words import duration_text


def other_figures(measured: CheckRecord) -> list[AlsoTimed]:
    """A script's, the worst first. Its whole time is among them once it is judged on a figure."""
    check = measured.check
    followed = check.metric.choice if isinstance(check.metric, Printed) else None
    bar = math.log1p(check.threshold)

    def is_worth_showing(figure: Seen) -> bool:
        if figure.choice == followed:
            return False
        is_part_of_it = followed and figure.choice and followed.position is None and figure.choice.key == followed.key
        return not figure.is_one_line or figure.is_a_size or (figure.hints(bar) and not is_part_of_it)

    found = list(_before_the_steps(measured)) if check.plan.job else []
    for figure in filter(is_worth_showing, seen_at_the_ends(measured) if check.may_time_itself else ()):
        kind, label = ("printed", figure.choice.label) if figure.choice else ("script", check.workload.name)
        found.append(AlsoTimed(kind, label, round(math.exp(figure.change), 2)))
    return sorted(found, key=lambda other: -(other.factor or 0))


def _before_the_steps(measured: CheckRecord) -> Iterator[AlsoTimed]:
    both = [
        [(one.set_up.wall, one.warmup[0].wall - one.set_up.wall) for one in pair if one.set_up and one.warmup]
        for pair in pairs(measured)
    ]
    for place, (kind, label) in enumerate((("start-up", "the start-up"), ("first-step", "the first step"))):
        seconds = [(pair[0][place], pair[1][place]) for pair in both if len(pair) == 2]
        if seconds and min(good := median(one for one, _ in seconds), bad := median(one for _, one in seconds)) > 0:
            yield AlsoTimed(kind, f"{label}, {duration_text(good)} → {duration_text(bad)}", round(bad / good, 2))


def job_seen(measured: CheckRecord) -> JobSeen | None:
    job = measured.plan.job
    if job is None:
        return None
    steps = max((min(one.calls_made for one in block.outcomes) for block in measured.like_blocks), default=0)
    return JobSeen(job.loop.shown_file, job.loop.line or None, steps, round(job.steps) or job.last_step)


def other_checks(followed: CheckRecord) -> list[AlsoTimed]:
    """Those of a run that it has not bisected, the worst first."""
    found = []
    for measured in followed.record.of_each_check() if followed.record.question.command == "run" else ():
        if measured.check.number != followed.check.number:
            timing, verdict = timing_of(measured.check), measured.verdict(ENDS)
            ratio = verdict.ends.estimate if verdict and verdict.ends else rough_ratio(measured)
            factor = round(ratio, 2) if ratio else None
            found.append(AlsoTimed(timing.kind, timing.label, factor, why_untested(measured)))
    return sorted(found, key=lambda other: -(other.factor or 0))
