"""The findings of one check's bisection: each slowdown, followed to its culprit."""

from dataclasses import replace

from bisector.inquiry.behaviour import judge_of
from bisector.inquiry.conclusion.explained import explanation_of
from bisector.inquiry.conclusion.observed import unchanged
from bisector.inquiry.explain.trials import Trials
from bisector.inquiry.stages.bisection import Bisection
from bisector.inquiry.stages.moves import suspect_moves
from bisector.model.findings import Bisected, FoundStep, Moved, Slowdown
from bisector.model.result import Latest


def bisected(first: Bisection) -> Bisected:
    measured = first.measured
    judge = None if measured.check.metric.is_a_number else judge_of(measured)
    return Bisected(
        measured=measured,
        axis=first.axis,
        verdict=first.verdict,
        in_order=tuple(first.in_order()),
        has_whole_environment=first.has_whole_environment,
        slowdowns=tuple(_slowdown(one, one.step) for one in dict.fromkeys((first, first.largest)) if one.step),
        fix=first.fix,
        tallies={name: judge.tally(name) for name in measured.record.candidates} if judge else {},
        unchanged=unchanged(measured) if judge and first.verdict.answer == "no_regression" else "",
    )


def _slowdown(bisection: Bisection, step: FoundStep) -> Slowdown:
    blame, blamed, trials = bisection.blame, bisection.blamed, Trials.of(bisection)
    culprit, moved_with = _culprit(bisection)
    slowdown = Slowdown(
        among_candidates=bisection.narrowing[0].step,
        narrowest=step,
        named=step,
        compared=bisection.reported or step,
        package=step.after.code.name
        if step.after.code and step.after.source.commit
        else bisection.record.start.package,
        last_good=step.before.version,
        first_bad=step.after.version,
        suspects=tuple(dict.fromkeys(candidate.version for candidate in step.suspects)),
        culprit=culprit,
        moved_with=moved_with,
        suspect_packages=tuple(bisection.suspect_moves(blame.found)) if blame and not blame.is_confirmed else (),
        likely_when_stopped=_likely_when_stopped(bisection),
        may_not_be_first=bisection.may_not_be_first,
        fixed_in=bisection.fixed_in,
        latest=_latest(bisection, step),
        explanation=explanation_of(trials) if trials else None,
    )
    if bisection.has_whole_environment and culprit and blamed:
        return _in_the_culprits_versions(slowdown, bisection, blamed, culprit)
    return slowdown


def _culprit(bisection: Bisection) -> tuple[Moved | None, tuple[str, ...]]:
    """The package to blame, and those that could not be told apart from it."""
    moved = bisection.suspect_moves(bisection.blamed) if bisection.blamed else {}
    if not moved:
        return None, ()
    name = bisection.blamed_package or min(moved)
    return Moved(name, *moved[name]), tuple(other for other in moved if other != name)


def _likely_when_stopped(bisection: Bisection) -> tuple[str, ...] | None:
    blame, record = bisection.blame, bisection.record
    if blame is None or blame.is_confirmed or not record.sitting.out_of_time:
        return None
    suspects = bisection.suspect_moves(blame.found)
    stages = (stage for stage in record.listings if replace(stage, attempt=0) == bisection.stage("blame", blame.found))
    stage = blame.next_stage or max(stages, key=lambda stage: stage.attempt, default=None)
    verdict = bisection.measured.verdict(stage) if stage else None
    if not (stage and verdict and verdict.is_open):
        return tuple(suspects) if blame.next_stage else None
    left = [record.axis(stage)[position].id for position in verdict.unsettled or (0, -1)]
    if all(name in record.built for name in left):
        suspects = suspect_moves(bisection.measured, *map(record.side, left))
    return tuple(suspects)


def _in_the_culprits_versions(slowdown: Slowdown, bisection: Bisection, blamed: FoundStep, culprit: Moved) -> Slowdown:
    """Between lock files, "the first bad version" means the guilty package's."""
    skipped = blamed.suspects[:-1] if blamed.stage.kind == "dependency" else ()
    suspects = [*(candidate.swap.version for candidate in skipped if candidate.swap), culprit.after]
    names_no_package = not any(end.source.names_package for end in (bisection.axis[0], bisection.axis[-1]))
    return replace(
        slowdown,
        named=blamed,
        package=culprit.package if names_no_package else slowdown.package,
        last_good=culprit.before,
        first_bad=culprit.after,
        suspects=tuple(dict.fromkeys(version for version in suspects if version)),
    )


def _latest(bisection: Bisection, step: FoundStep) -> Latest | None:
    record = bisection.record
    first_attempt = bisection.stage("latest", step)
    attempts = [stage for stage in record.listings if replace(stage, attempt=0) == first_attempt and record.axis(stage)]
    if not attempts:
        return None
    newest = record.axis(attempts[-1])[-1]
    if newest == bisection.axis[-1]:
        return Latest(newest.version, None, still_slow=bisection.is_bad_at_the_end)
    verdict = bisection.measured.verdict(attempts[-1])
    if verdict is None or verdict.answer == "inconclusive":
        return Latest(newest.version, verdict.ends if verdict else None, still_slow=None)
    return Latest(newest.version, verdict.ends, still_slow=verdict.answer == "regression")
