"""The result of a bisection."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from bisector.inquiry.conclusion import cautions
from bisector.inquiry.conclusion.explained import with_explanation
from bisector.inquiry.conclusion.levels import measured_rows
from bisector.inquiry.conclusion.other_changes import calls_seen, other_changes
from bisector.inquiry.conclusion.timed import other_checks, other_figures, timing_of
from bisector.inquiry.stages.bisection import Bisection, FoundStep
from bisector.model.candidate import Candidate
from bisector.model.events import Confirmed, Decided, Finished, Mended
from bisector.model.evidence import OpenRange, Step, Switch
from bisector.model.record import CheckRecord, Record
from bisector.model.result import Change, Largest, Latest, Notice, RunResult, Untested
from bisector.model.stage import CANDIDATES
from bisector.words import listed, percent, times

MOST_RANGES = 4
"""That a warning names. The key `unlocated` has them all."""


def conclude_run(record: Record) -> Finished:
    measured = record.of_followed_check()
    reported = Bisection(measured).largest.reported
    step = (reported.before.id, reported.after.id) if reported else None
    return Finished(run=result_of_bisection(measured), step=step)


def result_of_bisection(measured: CheckRecord) -> RunResult:
    """Its keys are about the first slowdown, but for `largest`."""
    first = Bisection(measured)
    result = main = about_its_step(first)
    if first.largest is not first:
        main = about_its_step(first.largest)
        steps = dict.fromkeys((*result.steps, *main.steps)) if first.has_whole_environment else result.steps
        result = replace(result, steps=tuple(steps), warnings=tuple(dict.fromkeys((*main.warnings, *result.warnings))))
    return replace(
        with_explanation(result, first.largest),
        largest=Largest(main.last_good, main.first_bad, main.ratio, main.culprit) if first.step else None,
        cost=replace(result.cost, seconds_to_answer=_seconds_to_answer(first.largest)),
    )


def _seconds_to_answer(bisection: Bisection) -> float | None:
    """When the step whose versions the result gives was first on record, and so shown."""
    found = (bisection.blamed if bisection.has_whole_environment else None) or bisection.step or bisection.fix
    if found is None:
        return None
    seconds = None
    for age, event in bisection.record.history:
        if not isinstance(event, Confirmed | Decided | Mended) or event.check != bisection.check.number:
            continue
        if isinstance(event, Mended):
            seconds = None  # what was shown before no longer counts
        elif seconds is None and _confirms(event, found):
            seconds = round(age, 1)
    return seconds


def _confirms(event: Confirmed | Decided, found: FoundStep) -> bool:
    stage = event.stage if isinstance(event, Decided) else CANDIDATES
    steps: list[Step | Switch] = [*event.verdict.steps, *event.verdict.switches]
    return stage == found.stage and (found.step.before, found.step.after) in {(one.before, one.after) for one in steps}


def about_its_step(bisection: Bisection) -> RunResult:
    """The result, were the slowdown that this bisection follows the first."""
    measured, record = bisection.measured, bisection.record
    verdict, step, fixed = bisection.verdict, bisection.step, bisection.fixed_in
    named = step or bisection.fix
    order = bisection.in_order()
    culprit, moved_with = _culprit(bisection)
    warnings = [*_about_step(bisection), *_about_blame(bisection, moved_with), *cautions.about_run(record)]
    result = RunResult(
        verdict=verdict.answer,
        package=record.start.package,
        metric=measured.check.metric.name,
        device=cautions.device_used(record),
        last_good=step.before.version if step else None,
        first_bad=step.after.version if step else None,
        suspects=tuple(dict.fromkeys(candidate.version for candidate in _suspects(bisection))),
        ratio=named.step.ratio if named else verdict.ends,
        culprit=culprit,
        moved_with=moved_with,
        steps=tuple(_changes(bisection)),
        fixed_in=fixed.version if fixed else None,
        untested=tuple(_untested(measured, order)),
        detectable=verdict.detectable,
        warnings=tuple(dict.fromkeys(warnings)),
        cost=record.cost(),
        statistic=named.step.statistic if named else verdict.statistic,
        endpoints=verdict.ends,
        first_bad_by_date=_first_by_date(bisection),
        latest=_latest(bisection),
        measured=measured_rows(measured, order, verdict.statistic),
        suspect_packages=_suspect_packages(bisection),
        calls=calls_seen(measured),
        other_changes=() if step else tuple(other_changes(measured, *record.ends())),
        other_packages=record.rivals or (),
        timed=timing_of(measured.check),
        also_timed=(*other_checks(measured), *other_figures(measured)),
        unlocated=tuple(
            Change(bisection.axis[left.before].version, bisection.axis[left.after].version, left.ratio)
            for left in verdict.open_ranges
        ),
    )
    if bisection.has_whole_environment and culprit and bisection.blamed:
        return _in_the_culprits_versions(result, bisection, bisection.blamed, culprit)
    return result


def _culprit(bisection: Bisection) -> tuple[dict[str, str | None] | None, tuple[str, ...]]:
    """The package to blame, and those that could not be told apart from it."""
    moved = bisection.suspect_moves(bisection.blamed) if bisection.blamed else {}
    if not moved or not bisection.blamed:
        return None, ()
    name = bisection.guilty_package(bisection.blamed) or min(moved)
    culprit = {"package": name, "from": moved[name].before, "to": moved[name].after}
    return culprit, tuple(other for other in moved if other != name)


def _suspect_packages(bisection: Bisection) -> tuple[str, ...]:
    blame = bisection.blame
    return tuple(bisection.suspect_moves(blame.found)) if blame and not blame.is_confirmed else ()


def _in_the_culprits_versions(
    result: RunResult, bisection: Bisection, blamed: FoundStep, culprit: dict[str, str | None]
) -> RunResult:
    """Between lock files, "the first bad version" means the guilty package's."""
    last_good, first_bad = culprit["from"], culprit["to"]
    skipped = blamed.suspects[:-1] if blamed.stage.kind == "dependency" else ()
    suspects = [*(candidate.swap.version for candidate in skipped if candidate.swap), first_bad]
    names_no_package = not any(end.source.names_package for end in (bisection.axis[0], bisection.axis[-1]))
    return replace(
        result,
        package=str(culprit["package"]) if names_no_package else result.package,
        last_good=last_good,
        first_bad=first_bad,
        suspects=tuple(dict.fromkeys(version for version in suspects if version)),
        ratio=blamed.step.ratio,
        statistic=blamed.step.statistic,
        steps=(Change(last_good or "none", first_bad or "none", blamed.step.ratio),),
    )


def _suspects(bisection: Bisection) -> Sequence[Candidate]:
    """The candidates of which one is the first slow one."""
    verdict = bisection.verdict
    if bisection.step:
        return bisection.step.suspects
    if verdict.answer == "inconclusive" or (verdict.slope and verdict.answer == "regression"):
        low, high = verdict.unsettled or (0, len(bisection.axis) - 1)
        return bisection.axis[low + 1 : high + 1]
    return ()


def _changes(bisection: Bisection) -> Iterator[Change]:
    """Every step among the candidates, the first slowdown and the largest as narrow as they are known."""
    steps: list[Step | Switch] = [*bisection.verdict.steps, *bisection.verdict.switches]
    followed = [one.narrowing for one in dict.fromkeys((bisection, bisection.largest)) if one.narrowing]
    for step in steps:
        narrowed = [narrowing[-1] for narrowing in followed if narrowing[0].step == step]
        for found in narrowed or [FoundStep(CANDIDATES, bisection.axis, step)]:
            yield Change(found.before.version, found.after.version, found.step.ratio)


def _untested(measured: CheckRecord, order: Sequence[Candidate]) -> Iterator[Untested]:
    for candidate in order:
        if candidate.id in measured.untested:
            yield Untested(candidate.id if candidate.pins else candidate.version, measured.untested[candidate.id])


def _first_by_date(bisection: Bisection) -> str | None:
    if not bisection.step:
        return None
    stage = bisection.stage("by-date", bisection.step)
    verdict = bisection.measured.verdict(stage)
    return bisection.record.axis(stage)[-1].version if verdict and verdict.answer == "regression" else None


def _latest(bisection: Bisection) -> Latest | None:
    record = bisection.record
    if not bisection.step:
        return None
    first_attempt = bisection.stage("latest", bisection.step)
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


def _about_step(bisection: Bisection) -> Iterator[Notice]:
    verdict, axis, check = bisection.verdict, bisection.axis, bisection.check
    found = bisection.step or bisection.fix
    before, after = (found.before, found.after) if found else (axis[0], axis[-1])
    yield from cautions.about_pair(bisection.measured, before, after)
    if found and after.source.yanked:
        yield Notice("yanked", f"{after.version} has been yanked from the index.")
    if found and found.step.ratio and found.step.ratio.high is None:
        yield Notice("timeout", f"{after.id} passed the time-out, so the ratio is a lower bound.")
    if (found.step.statistic if found else verdict.statistic) == "mean":
        yield Notice("rare-slow-calls", "Typical calls did not change this much; the mean did. Ratios are of the mean.")
    if verdict.slope and verdict.ends:
        how_much = "part of that" if verdict.steps else "that"
        yield Notice(
            "slope",
            f"The ends differ by {verdict.ends.text()}, and {how_much} is a slope: "
            f"it is spread over several versions, none found to add {percent(check.threshold)} alone.",
        )
    if verdict.unsettled and verdict.answer != "inconclusive":
        ranges = verdict.open_ranges or [OpenRange(*verdict.unsettled, None)]
        where = listed([_range_text(axis, left) for left in ranges], MOST_RANGES)
        yield Notice("unsettled", f"There may be another step {where}. `bisector resume` goes on looking.")
    unexpected = "regression" if bisection.record.listings[CANDIDATES].reversed else "improvement"
    if verdict.ends and verdict.answer == unexpected:
        comparison = f"{axis[-1].id} is {check.metric.change_text(verdict.ends)} than {axis[0].id}"
        yield Notice("bad-is-faster", f"The version given as --bad is in fact the faster one: {comparison}.")


def _range_text(axis: Sequence[Candidate], left: OpenRange) -> str:
    size = f" (about {times(left.ratio.estimate)} in all)" if left.ratio else ""
    return f"between {axis[left.before].id} and {axis[left.after].id}{size}"


def _about_blame(bisection: Bisection, moved_with: Sequence[str]) -> Iterator[Notice]:
    if not bisection.step:
        return
    if not bisection.blamed:
        suspects = listed(_suspect_packages(bisection))
        yield Notice("culprit-unknown", f"{suspects} all moved at this step, and no swap has singled one out.")
    if moved_with:
        yield Notice("moved-together", f"{listed(moved_with)} moved with the culprit, and could not be tested apart.")
    stage = bisection.stage("blame", bisection.step)
    verdict = bisection.measured.verdict(stage)
    all_but_the_largest = sorted(verdict.steps, key=lambda step: step.ratio.estimate)[:-1] if verdict else []
    for step in all_but_the_largest:
        names = listed(list(bisection.suspect_moves(FoundStep(stage, bisection.record.axis(stage), step))))
        yield Notice("another-culprit", f"Moving {names} also changed it, by {times(step.ratio.estimate)}.")
