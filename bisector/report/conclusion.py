"""From a record to the result of a bisection."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import median

from bisector.model.candidate import Candidate
from bisector.model.events import Record
from bisector.model.evidence import Ratio, Statistic
from bisector.model.result import Change, Latest, Measured, Notice, RunResult, Untested
from bisector.report import cautions
from bisector.report.difference import lead, suspect_moves
from bisector.report.summary import next_steps, summary
from bisector.report.trail import MAIN, Found, Trail
from bisector.stats.blocks import observations, summaries
from bisector.stats.interval import FAR_APART, pool, trimmed_mean
from bisector.stats.levels import levels
from bisector.words import change_text, listed, percent, ratio_text, times


def measured(record: Record, check: int, order: Sequence[Candidate], statistic: Statistic) -> tuple[Measured, ...]:
    """Each measured candidate against the first."""
    own, ids, untested = record.question.checks[check], [c.id for c in order], record.untested(check)
    groups, cut_short, counts = defaultdict(list), set(), Counter[int]()
    for item in observations(record.blocks, check, own.metric, ids):
        if ids[item.before] not in untested and ids[item.after] not in untested:
            groups[item.before, item.after].append(item.value(statistic))
            counts.update((item.before, item.after))
    values = defaultdict[str, list[float]](list)
    for block in (block for block in record.blocks if block.check == check):
        for outcome, found in zip(block.outcomes, summaries(block.outcomes, own.metric), strict=True):
            values[outcome.candidate] += [found[statistic]] if found else []
            cut_short |= {outcome.candidate} if outcome.status == "timeout" else set()
    guess = min(0.02, own.threshold / 2)
    near = pool((values for values in groups.values() if abs(trimmed_mean(values)) < FAR_APART), guess)
    found_levels = levels(groups, 0, near, pool(groups.values(), guess))
    return tuple(
        Measured(
            ids[position],
            level.ratio(own.threshold, ids[position] in cut_short) if position else Ratio(1.0, 1.0, 1.0),
            float(f"{median(values[ids[position]]):.5g}"),
            counts[position],
        )
        for position, level in sorted(found_levels.items())
        if counts[position]
    )


def _change(found: Found) -> Change:
    return Change(found.before.version, found.after.version, found.step.ratio)


def fixed_in(trail: Trail) -> Candidate | None:
    """The first candidate after the slowdown that is back at the old speed."""
    if not trail.narrowing:
        return trail.fix.after if trail.fix else None
    first, level, doubt = trail.narrowing[0].step, 0.0, 0.0
    for step in (step for step in trail.verdict.steps if step.after >= first.after):
        level += math.log(step.ratio.estimate)
        doubt = math.hypot(doubt, math.log((step.ratio.high or step.ratio.estimate) / step.ratio.estimate))
        bar = math.log1p(trail.record.question.checks[trail.check].threshold)
        if step.ratio.estimate < 1 and level < max(0.8 * bar, doubt):
            return trail.axis[step.after]
    return None


def _latest(trail: Trail, rows: Sequence[Measured]) -> Latest | None:
    record = trail.record
    names = [name for name in record.axes if name.startswith(trail.name("latest") + "/")]
    if not names or not trail.step:
        return None
    version = record.axes[names[-1]].candidates[-1].version
    if verdict := record.verdicts.get((names[-1], trail.check)):
        return Latest(
            version, verdict.ends, None if verdict.answer == "inconclusive" else verdict.answer == "regression"
        )
    ratios = {row.version: row.ratio.estimate for row in rows}
    on_axis = record.axes[names[-1]].candidates[-1] in trail.axis and trail.axis[-1].id in ratios
    return Latest(version, None, fixed_in(trail) is None if on_axis else None)


def _first_by_date(trail: Trail) -> str | None:
    name = trail.name("by-date")
    verdict = trail.record.verdicts.get((name, trail.check))
    return trail.record.axes[name].candidates[-1].version if verdict and verdict.answer == "regression" else None


def _notices(trail: Trail, together: Sequence[str]) -> Iterator[Notice]:
    record, verdict, own = trail.record, trail.verdict, trail.record.question.checks[trail.check]
    step = trail.step or trail.fix
    pair = (step.before, step.after) if step else (trail.axis[0], trail.axis[-1])
    yield from cautions.about_pair(record, trail.check, pair[0].id, pair[1].id)
    if step and step.after.yanked:
        yield Notice("yanked", f"{step.after.version} has been yanked from the index.")
    if step and step.step.ratio.high is None:
        yield Notice("timeout", f"{step.after.id} passed the time-out, so the ratio is a lower bound.")
    if (step.step.statistic if step else verdict.statistic) == "mean":
        yield Notice("rare-slow-calls", "Typical calls did not change this much; the mean did. Ratios are of the mean.")
    if verdict.slope and verdict.ends:
        yield Notice(
            "slope",
            f"The ends differ by {ratio_text(verdict.ends)}, and {'part of ' * bool(verdict.steps)}that is a slope: "
            f"it is spread over several versions, none found to add {percent(own.threshold)} alone.",
        )
    if verdict.unsettled and verdict.answer != "inconclusive":
        low, high = (trail.axis[position].id for position in verdict.unsettled)
        yield Notice("unsettled", f"There may be another step between {low} and {high}; it could not be settled.")
    reverse = record.axes[MAIN].reversed
    if verdict.ends and verdict.answer == ("regression" if reverse else "improvement"):
        newer = f"{trail.axis[-1].id} is {change_text(verdict.ends, own.metric)} than {trail.axis[0].id}"
        yield Notice("bad-is-faster", f"The version given as --bad is in fact the faster one: {newer}.")
    if trail.step and not trail.blamed:
        others = listed(list(suspect_moves(record, trail.check, *trail.sides(trail.step))))
        yield Notice("culprit-unknown", f"{others} all moved at this step, and swapping them did not single one out.")
    if together:
        yield Notice("moved-together", f"{listed(together)} moved with the culprit, and could not be tested apart.")
    if (blame := record.verdicts.get((trail.name("blame"), trail.check))) and len(blame.steps) > 1:
        axis = record.axes[trail.name("blame")].candidates
        for other in (Found(axis, item) for item in sorted(blame.steps, key=lambda s: s.ratio.estimate)[:-1]):
            names = listed(list(suspect_moves(record, trail.check, *trail.sides(other))))
            yield Notice("another-culprit", f"Moving {names} also changed it, by {times(other.step.ratio.estimate)}.")
    yield from cautions.about_run(record)


def conclude(record: Record, check: int) -> RunResult:
    trail, own = Trail(record, check), record.question.checks[check]
    verdict, step, axis, order = trail.verdict, trail.step, trail.axis, trail.in_order()
    rows, untested = measured(record, check, order, verdict.statistic), record.untested(check)

    culprit, together = None, []
    if trail.blamed and (moved := suspect_moves(record, check, *trail.sides(trail.blamed))):
        name = lead(moved, record.start.package)
        culprit = {"package": name, "from": moved[name][0], "to": moved[name][1]}
        together = [other for other in moved if other != name]

    steps = [_change(Found(axis, item)) for item in verdict.steps]
    last_good = first_bad = None
    suspects: Sequence[str] = []
    if step:
        steps[verdict.steps.index(trail.narrowing[0].step)] = _change(step)
        last_good, first_bad = step.before.version, step.after.version
        suspects = [candidate.version for candidate in step.axis[step.step.before + 1 : step.step.after + 1]]
    elif verdict.answer == "inconclusive" or (verdict.slope and verdict.answer == "regression"):
        low, high = verdict.unsettled or (0, len(axis) - 1)
        suspects = [candidate.version for candidate in axis[low + 1 : high + 1]]
    if culprit and trail.blamed and "pins" in (axis[0].kind, axis[-1].kind):
        step, last_good, first_bad = trail.blamed, culprit["from"], culprit["to"]
        hidden = step.axis[step.step.before + 1 : step.step.after] if trail.name("dependency") in record.axes else ()
        suspects = [*(candidate.id.rpartition(" ")[2] for candidate in hidden), *filter(None, [first_bad])]
        steps = [Change(last_good or "none", first_bad or "none", step.step.ratio)]

    fixed, named = fixed_in(trail), step or trail.fix
    result = RunResult(
        verdict=verdict.answer,
        package=str(culprit["package"])
        if culprit and axis[0].kind == axis[-1].kind == "pins"
        else record.start.package,
        metric=own.metric.name,
        device=cautions.device_used(record),
        last_good=last_good,
        first_bad=first_bad,
        suspects=tuple(dict.fromkeys(suspects)),
        ratio=named.step.ratio if named else verdict.ends,
        culprit=culprit,
        moved_with=tuple(together),
        steps=tuple(steps),
        fixed_in=fixed.version if fixed else None,
        untested=tuple(Untested(c.id if c.pins else c.version, untested[c.id]) for c in order if c.id in untested),
        detectable=verdict.detectable,
        warnings=tuple(dict.fromkeys(_notices(trail, together))),
        cost=record.cost(),
        statistic=named.step.statistic if named else verdict.statistic,
        endpoints=verdict.ends,
        first_bad_by_date=_first_by_date(trail),
        latest=_latest(trail, rows),
        measured=rows,
    )
    return replace(result, summary=summary(trail, result), next_steps=tuple(next_steps(trail, result)))
