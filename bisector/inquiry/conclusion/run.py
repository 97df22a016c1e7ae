"""The result of a bisection, from its findings."""

from collections.abc import Iterator
from dataclasses import replace

from bisector.inquiry.conclusion import cautions
from bisector.inquiry.conclusion.bisected import bisected
from bisector.inquiry.conclusion.levels import measured_rows
from bisector.inquiry.conclusion.step_cautions import about_the_bisection
from bisector.inquiry.conclusion.timed import job_seen, other_checks, other_figures
from bisector.inquiry.proof import passing
from bisector.inquiry.stages.bisection import Bisection
from bisector.inquiry.worse import calls_seen, more_memory, other_changes
from bisector.model.events import Confirmed, Decided, Finished, Planned
from bisector.model.explaining import FoundCommit
from bisector.model.findings import Bisected, Explanation, FoundStep, Slowdown
from bisector.model.metrics.result import tolerance_of
from bisector.model.record import CheckRecord, Record
from bisector.model.result import Change, Largest, RunResult, Untested, WentBack
from bisector.model.stage import CANDIDATES
from bisector.model.timing import timing_of


def conclude_run(record: Record) -> Finished:
    measured = record.of_followed_check()
    reported = Bisection(measured).largest.reported
    result = result_of_bisection(measured)
    standing = passing.standing(measured, Bisection(measured).verdict)
    if standing.answer != result.verdict or standing.doubt:
        result, reported = (
            replace(result, verdict=standing.answer, fixed_in=None, steps=(), ratio=result.endpoints),
            None,
        )
    if standing.doubt:
        warnings = (standing.doubt.notice, *result.warnings)
        result = replace(result, doubt=standing.doubt.kind, warnings=warnings, suspects=())
    if record.strides and (stride := record.strides[-1].stride):
        went_back = WentBack(record.ends()[0].version, stride.distance, stride.distance == stride.furthest)
        result = replace(result, went_back=went_back)
    return Finished(run=result, step=reported.ids if reported else None)


def result_of_bisection(measured: CheckRecord) -> RunResult:
    """Its keys are about the first slowdown, but for `largest` and its explanation."""
    bisection = Bisection(measured)
    found, record = bisected(bisection), measured.record
    verdict, first, largest = found.verdict, found.first, found.largest
    named = first.named if first else found.fix
    result = RunResult(
        verdict=verdict.answer,
        package=record.start.package,
        metric=measured.check.metric.name,
        device=cautions.device_used(record),
        ratio=named.step.ratio if named else verdict.ends,
        statistic=named.step.statistic if named else verdict.statistic,
        observed=named.observed if named else None,
        tolerance=tolerance_of(measured.check.metric),
        steps=_steps(found),
        untested=tuple(_untested(found)),
        detectable=verdict.detectable,
        warnings=about_the_bisection(bisection, found),
        cost=replace(record.cost(), seconds_to_answer=_seconds_to_answer(found)),
        endpoints=verdict.ends,
        measured=measured_rows(measured, found.in_order, verdict.statistic),
        calls=calls_seen(measured),
        other_packages=record.other_packages or (),
        timed=timing_of(measured.check),
        job=job_seen(measured),
        also_timed=(*other_checks(measured), *other_figures(measured)),
        unlocated=tuple(
            Change(found.axis[left.before].version, found.axis[left.after].version, left.ratio)
            for left in verdict.open_ranges
        ),
    )
    if first is None or largest is None:
        return replace(
            result,
            suspects=_suspects_of_no_step(found),
            fixed_in=found.fix.after.version if found.fix else None,
            other_changes=tuple(other_changes(measured, *record.ends())),
        )
    result = replace(
        result,
        package=first.package,
        last_good=first.last_good,
        first_bad=first.first_bad,
        suspects=first.suspects,
        culprit=_culprit(first),
        moved_with=first.moved_with,
        suspect_packages=first.suspect_packages,
        fixed_in=first.fixed_in.version if first.fixed_in else None,
        first_bad_by_date=_first_by_date(bisection, first.narrowest),
        latest=first.latest,
        other_changes=more_memory(measured, (largest.narrowest.before, largest.narrowest.after), record.ends()),
        largest=Largest(largest.last_good, largest.first_bad, largest.ratio, _culprit(largest)),
    )
    result = _with_the_commit_among_the_candidates(result, bisection.largest)
    return _with_explanation(result, largest.explanation) if largest.explanation else result


def _culprit(slowdown: Slowdown) -> dict[str, str | None] | None:
    culprit = slowdown.culprit
    return {"package": culprit.package, "from": culprit.before, "to": culprit.after} if culprit else None


def _with_explanation(result: RunResult, found: Explanation) -> RunResult:
    result = replace(result, explanation=found.causes, workarounds=found.workarounds, tips=found.tips)
    result = replace(result, reproducer=found.script.reproducer if found.script else None)
    if found.commit is None:
        return result
    ended = found.commit.ended
    return replace(result, commit=ended.commit, likely_commits=ended.likely, commit_search=ended.outcome)


def _with_the_commit_among_the_candidates(result: RunResult, largest: Bisection) -> RunResult:
    """Under `--repo`."""
    step, guilty = largest.step, largest.blamed_package
    if not (step and step.after.source.commit and (guilty == step.after.package or largest.is_own_code([guilty]))):
        return result
    source, is_confirmed = step.after.source, len(step.suspects) == 1
    commit = FoundCommit(source.commit, source.subject, None, step.step.ratio, is_confirmed)
    return replace(result, commit=commit, commit_search="found" if is_confirmed else "narrowed")


def _seconds_to_answer(found: Bisected) -> float | None:
    """When the largest step, in the versions that the result gives, was first on record and so shown."""
    answer = found.largest.named if found.largest else found.fix
    if answer is None:
        return None
    seconds = None
    for age, event in found.record.history:
        if not isinstance(event, Confirmed | Decided | Planned) or event.check != found.check.number:
            continue
        if isinstance(event, Planned):
            seconds = None if event.starts_over else seconds
        elif seconds is None and _confirms(event, answer):
            seconds = round(age, 1)
    return seconds


def _confirms(event: Confirmed | Decided, found: FoundStep) -> bool:
    spans = {(change.before, change.after) for change in event.verdict.changes}
    return event.stage == found.stage and (found.step.before, found.step.after) in spans


def _suspects_of_no_step(found: Bisected) -> tuple[str, ...]:
    verdict, lead = found.verdict, found.measured.plan.lead
    if verdict.answer == "inconclusive" and lead:
        return (found.record.candidates[lead[1]].version,)
    if verdict.answer == "inconclusive" or (verdict.slope and verdict.answer == "regression"):
        low, high = verdict.unsettled or (0, len(found.axis) - 1)
        return tuple(dict.fromkeys(candidate.version for candidate in found.axis[low + 1 : high + 1]))
    return ()


def _steps(found: Bisected) -> tuple[Change, ...]:
    """Between whole environments, a slowdown with a culprit is given in that package's versions."""
    if not (found.has_whole_environment and found.slowdowns):
        return tuple(_among_the_candidates(found))
    changes: list[Change] = []
    for slowdown in found.slowdowns:
        if slowdown.culprit:
            every = found.steps_of_a_dependency.items()
            moves = {step: moved for step, moved in every if step.stage == slowdown.named.stage}
            for step, moved in (moves or {slowdown.named: slowdown.culprit}).items():
                changes.append(Change(moved.before or "none", moved.after or "none", step.step.ratio))
        else:
            changes += _among_the_candidates(found)
    return tuple(dict.fromkeys(changes))


def _among_the_candidates(found: Bisected) -> Iterator[Change]:
    """Every step, the first slowdown and the largest as narrow as they are known."""
    for step in found.verdict.changes:
        narrowed = [slowdown.narrowest for slowdown in found.slowdowns if slowdown.among_candidates == step]
        for one in narrowed or [FoundStep(CANDIDATES, found.axis, step)]:
            yield Change(one.before.version, one.after.version, one.step.ratio)


def _untested(found: Bisected) -> Iterator[Untested]:
    reasons = found.measured.untested
    for candidate in found.in_order:
        if candidate.id in reasons:
            yield Untested(
                candidate.id
                if candidate.swap or (candidate.pins and not candidate.source.is_a_version)
                else candidate.version,
                reasons[candidate.id],
            )


def _first_by_date(bisection: Bisection, step: FoundStep) -> str | None:
    stage = bisection.stage("by-date", step)
    verdict = bisection.measured.verdict(stage)
    return bisection.record.axis(stage)[-1].version if verdict and verdict.answer == "regression" else None
