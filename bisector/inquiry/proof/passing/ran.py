"""The first proof: the work ran, with the candidate's code, in the timed span."""

from collections.abc import Iterator
from dataclasses import replace

from bisector.inquiry.proof.passing.evidence import Evidence
from bisector.model.doubts import (
    Doubt,
    Errors,
    LazyResult,
    LeftOut,
    LeftRunning,
    OtherPython,
    SkippedWork,
    TakenPort,
    WorkInSetUp,
)
from bisector.model.events import Planned
from bisector.model.question import ENVIRONMENT
from bisector.model.result import Notice
from bisector.model.testimony import Leftover, Skip, Testimony
from bisector.words import duration_text

MENDED = (LazyResult.kind, LeftRunning.kind)
LITTLE, MUCH = 0.1, 0.5
"""Shares of a run's time. With so little in packages, what it skipped may have been its point."""
LONG_LIVED = 0.2
"""The share of the run for which another Python must live, to be more than a helper."""
FEWEST_ANSWERS = 3
LEAST_WORK = 0.01
"""Seconds in packages, under which that cannot be what the user came about."""
LEAST_AFTER_A_SCRIPT, LEAST_AFTER_CALLS = 0.05, 0.003
"""Seconds that a child or a thread may take to wind up."""
BACKLOG = 1.2
"""Work in the background that takes this many times a call piles up."""
A_FUNCTION = "()"


def doubts(evidence: Evidence) -> Iterator[Doubt]:
    for lines in evidence.measured.plan.conditions.left_out:
        if lines.allows_a_pass != "yes":
            quoted = lines.quoted_from(evidence.measured.check.workload.source)
            yield LeftOut(f"{evidence.name} ran without {quoted}, which failed and may be a part of its work")
    of_the_good, of_the_bad = (list(_of_one_end(evidence, seen)) for seen in (evidence.good, evidence.bad))
    for seen, own, others in ((evidence.bad, of_the_bad, of_the_good), (evidence.good, of_the_good, of_the_bad)):
        for doubt in own:
            is_on_both = doubt.kind in {other.kind for other in others}
            yield doubt if is_on_both else replace(doubt, seen=f"With {seen.candidate} alone, {doubt.seen}")
    if evidence.measured.check.metric.takes_turns or evidence.measured.plan.first_call:
        yield from _outside_the_span(evidence)


def _of_one_end(evidence: Evidence, seen: Testimony) -> Iterator[Doubt]:
    yield from _whose_code(evidence, seen)
    if evidence.measured.check.metric.is_a_number:
        yield from _errors(evidence, seen)
        yield from _skipped(evidence, seen)


def _whose_code(evidence: Evidence, seen: Testimony) -> Iterator[Doubt]:
    name, other = evidence.name, seen.stranger
    if other and other.seconds > LONG_LIVED * seen.seconds:
        does_little = not seen.used or (seen.lines and seen.work < LONG_LIVED * other.seconds)
        if other.is_in_an_environment or does_little:
            yield OtherPython(f"{name} starts {other.path}, which is outside the environment under test")
    if seen.started_nothing:
        yield OtherPython(f"{name} started no Python and no program of the version under test")
    if seen.taken_port:
        yield TakenPort(f"{name} could not serve on port {seen.taken_port}, which another program has")


def _errors(evidence: Evidence, seen: Testimony) -> Iterator[Doubt]:
    name, answers = evidence.name, seen.good_answers + seen.bad_answers
    if seen.bad_answers >= max(FEWEST_ANSWERS, MUCH * answers):
        yield Errors(f"{name} had {seen.bad_answers / answers:.0%} of its requests fail")
    with_packages = [line for line in seen.lines if line.uses_a_package]
    failing = [line for line in with_packages if not (line.completed or line.expects_errors)]
    working = [line for line in with_packages if line not in failing]
    if failing:
        worst = max(failing, key=lambda line: line.runs)
        is_its_loop = worst.runs > max((line.runs for line in working), default=1)
        is_most = len(failing) >= len(working) and sum(line.seconds for line in working) < LITTLE * seen.seconds
        if is_its_loop or is_most:
            yield Errors(f"{name} went on, though {worst.where} raised an error every time")
    for entry in (one for one in seen.entries if one.runs > 1 and not (one.completed or one.expects_errors)):
        if not any(
            other.completed >= entry.runs
            for other in seen.entries
            if other.key.partition(".")[0] == entry.key.partition(".")[0]
        ):
            yield Errors(f"{name} went on, though all {entry.runs:,} calls of {entry.key} raised an error")
    status = evidence.measured.plan.exit_status
    if status and seen.last_error:
        yield Errors(f"{name} exits with {status} on both sides, after `{seen.last_error}`")
    elif status and seen.lines and not seen.used and not evidence.measured.check.workload.indirect:
        yield SkippedWork(f"{name} exits with {status} on both sides, before it has used any package")


def _skipped(evidence: Evidence, seen: Testimony) -> Iterator[Doubt]:
    for skip in (skip for skip in seen.skips if _may_be_the_work(skip, seen)):
        what = {
            "empty loop": f"{evidence.name} never came to the work of its loop, at {skip.where}",
            "empty folder": f"{evidence.name} looked through {skip.where}, which holds no file",
            "exit": f"{evidence.name} ended at {skip.where}, before its work",
            "error": f"{evidence.name} met an error at {skip.where}, and never came to the work after it",
            "branch": f"{evidence.name} left out its work at {skip.where}",
        }[skip.kind]
        yield SkippedWork(what)
    record = evidence.measured.record
    compared = seen.unreached if not seen.used else {}
    if record.start.package != ENVIRONMENT:
        modules = record.built[seen.candidate].environment.modules
        compared = {} if set(modules) & set(seen.used) else {one: seen.unreached.get(one, "") for one in modules}
    for package, where in compared.items():
        if where:
            yield SkippedWork(f"{evidence.name} never calls {package}, not even at {where}")


def _may_be_the_work(skip: Skip, seen: Testimony) -> bool:
    """Healthy programs leave much out too. So it counts only if what did run looks like mere preparation."""
    with_packages = [line for line in seen.lines if line.uses_a_package]
    has_looped = bool(seen.uncounted) or sum(line.seconds for line in with_packages if line.runs > 1) > MUCH * seen.work
    if skip.work_after > max(MUCH * seen.work, LEAST_WORK):
        return False  # it was a part of the preparation
    if skip.kind == "empty loop" or skip.failed:
        return not has_looped
    if skip.has_a_loop and skip.kind != "branch":
        return not has_looped and seen.work < MUCH * seen.seconds
    if seen.work >= LITTLE * seen.seconds:
        return False
    if skip.kind == "empty folder":
        return True
    is_all_it_did = seen.work > max(LEAST_WORK, MUCH * (seen.seconds - seen.importing))  # beside a long import
    return (skip.has_a_loop and not has_looped) or (skip.statements >= len(with_packages) and not is_all_it_did)


def _outside_the_span(evidence: Evidence) -> Iterator[Doubt]:
    name, measured = evidence.name, evidence.measured
    if call := _only_planned(evidence):
        yield LazyResult(f"{name} returns something that has yet to be run by {call}, which was not timed")
    for left in _leftovers(evidence):
        goes_on = f"for {duration_text(left.seconds)}{'' if left.has_ended else ' and more'}"
        yield LeftRunning(f"After {name} has ended, {left.what} works on {goes_on}")
    for seen in (evidence.bad, evidence.good) if measured.check.has_calls else ():
        is_idle = not (seen.used or seen.uncounted or measured.check.workload.indirect) and seen.lines
        if is_idle and seen.in_set_up > max(LEAST_WORK, evidence.typical_call(seen) or seen.seconds):
            spent = duration_text(seen.in_set_up)
            yield WorkInSetUp(f"{name} did not call any package while it was timed, and its set-up did so for {spent}")


def _only_planned(evidence: Evidence) -> str:
    return next(filter(None, (outcome.witnessed.only_planned for outcome in evidence.measured.ran)), "")


def _leftovers(evidence: Evidence) -> list[Leftover]:
    """A loader that works ahead for less time than the calls take is hidden behind them, as it is meant to be."""
    is_a_function = bool(evidence.measured.check.workload.function)

    def matters(left: Leftover, seen: Testimony) -> bool:
        if is_a_function:
            return left.seconds > max(LEAST_AFTER_CALLS, BACKLOG * (evidence.typical_call(seen) or seen.seconds))
        return left.seconds > max(LEAST_AFTER_A_SCRIPT, evidence.threshold * seen.seconds)

    both = (evidence.bad, evidence.good)
    return [seen.leftover for seen in both if seen.leftover and matters(seen.leftover, seen)]


def mend(evidence: Evidence) -> Planned | None:
    measured = evidence.measured
    conditions, call, left = measured.plan.conditions, _only_planned(evidence), _leftovers(evidence)
    if not measured.check.asked_metric.takes_turns:
        return None
    if call not in ("", A_FUNCTION) and not (conditions.runs_plans or evidence.accepts(LazyResult.kind)):
        conditions = replace(conditions, runs_plans=True)
        notice = Notice(
            LazyResult.kind, f"{evidence.name} returns a plan that has yet to be run, so {call} was timed too."
        )
    elif any(one.has_ended for one in left) and not (conditions.waits_for_all or evidence.accepts(LeftRunning.kind)):
        conditions = replace(conditions, waits_for_all=True)
        notice = Notice(LeftRunning.kind, f"{evidence.name} leaves work to {left[0].what}, so that was timed too.")
    else:
        return None
    return Planned(measured.check.number, replace(measured.plan, conditions=conditions, figure=None), notice)
