"""The verdict in one sentence, and what to do next."""

import shlex
from collections.abc import Iterator
from dataclasses import replace

from bisector.model.result import Latest, RunResult
from bisector.report.links import command, ref_of, repository_of
from bisector.report.trail import MAIN, Trail
from bisector.words import change_text, counted, listed, percent, ratio_text, times, worse

TO_FIND = "To find the"
"""Begins each next step that is a command."""


def _culprit_text(result: RunResult) -> str:
    assert result.culprit
    return f"{result.culprit['package']} {result.culprit['from'] or '(absent)'} → {result.culprit['to'] or '(removed)'}"


def _regression(trail: Trail, result: RunResult) -> str:
    step, metric = trail.step, trail.record.question.checks[trail.check].metric
    assert step and result.ratio
    change, where = change_text(result.ratio, metric), f"on the {result.device.upper()}"
    slower = f"{change} than {step.before.id} {where}"
    if "pins" in (step.before.kind, step.after.kind):
        if not result.culprit:
            return f"{step.after.id} is {slower}, but no one package was shown to be the cause"
        return f"From {step.before.id} to {step.after.id}, the cause is {_culprit_text(result)}: {change} {where}"
    name = f"{result.package} {step.after.id}" + (f' ("{step.after.subject}")' if step.after.subject else "")
    if not result.culprit:
        return f"{name} is {slower}, but other packages moved with it and could be the cause"
    if result.culprit["package"] != result.package:
        return f"{name} is {slower}, but the cause is {_culprit_text(result)}"
    noun = "commit" if step.after.kind == "commit" else "nightly" if ".dev" in step.after.version else "release"
    first = f"first {'slow' if metric.kind in ('time', 'import', 'warmup') else 'bad'} {noun}"
    if len(result.suspects) > 1:
        suspects = listed([candidate.id for candidate in step.axis[step.step.before + 1 : step.step.after + 1]])
        return f"The {first} of {result.package} is one of {suspects}; only the last could be tested, and is {slower}"
    return f"{name} is the {first}: {slower}"


def _other_python(trail: Trail, latest: Latest) -> str:
    """Then the interpreter may be what made the difference."""
    assert trail.step
    own, built = trail.sides(trail.step)[0].environment.python, trail.record.built.get(latest.version)
    if not latest.ratio or not built or built.environment.python == own:
        return ""
    return f" (on Python {built.environment.python}, against {own})"


def _since(trail: Trail, result: RunResult) -> str:
    latest = result.latest
    if result.fixed_in and not (latest and latest.still_slow):
        return f"; it is fixed in {result.fixed_in[:10] if len(result.fixed_in) == 40 else result.fixed_in}"
    if not latest:
        return ""
    states = {True: "is still slow", False: "is no longer slow", None: "could not be judged"}
    broken = any(item.version == latest.version for item in result.untested)
    state = "does not run it" if broken else states[latest.still_slow] + _other_python(trail, latest)
    return f"; the latest release, {latest.version}, {state}"


def summary(trail: Trail, result: RunResult) -> str:
    own, axis = trail.record.question.checks[trail.check], trail.axis
    first, last, where = axis[0].id, axis[-1].id, f"on the {result.device.upper()}"
    package = "" if axis[-1].kind == "pins" else f"{result.package} "
    if trail.step:
        return f"{_regression(trail, result)}{_since(trail, result)}."
    if fix := trail.fix:
        change = change_text(fix.step.ratio, own.metric)
        return f"{package}{fix.after.id} is where it gets better: {change} than {fix.before.id} {where}."
    if result.verdict in ("regression", "improvement") and result.endpoints:
        change = change_text(result.endpoints, own.metric)
        return f"{package}{last} is {change} than {first} {where}, but it is a slope with no single step to blame."
    ends = f"; the ends' ratio is {ratio_text(result.endpoints)}" if result.endpoints else ""
    if result.verdict == "no_regression":
        change = f"{percent(own.threshold)} {worse(own.metric, better=trail.record.axes[MAIN].reversed)}"
        return f"No regression: {package}{last} is not {change} than {first} {where}{ends}."
    low, high = (axis[position].id for position in trail.verdict.unsettled or (0, -1))
    if (low, high) == (first, last):
        return f"Inconclusive: no step between {package}{first} and {last} was confirmed or ruled out{ends}."
    return f"Inconclusive: the change seems to lie between {package}{low} and {high}, but no step was confirmed{ends}."


def what_would_settle(blocks: int | None) -> str:
    more = f"About {counted(blocks, 'more block')}" if blocks else "More blocks"
    return (
        f"{more} should settle it: `bisector resume` this run's folder, with a larger --budget if it had one. "
        "A quieter machine, or a larger --threshold, also helps."
    )


def _other_steps(trail: Trail) -> list[str]:
    fix, metric = trail.fix, trail.record.question.checks[trail.check].metric
    others = [step for step in trail.other_steps if not fix or step != fix.step]
    sizes = [(trail.axis[step.after].id, step.ratio.estimate) for step in others]
    return [f"{name} ({times(max(size, 1 / size))} {worse(metric, better=size < 1)})" for name, size in sizes]


def next_steps(trail: Trail, result: RunResult) -> Iterator[str]:
    record, question, step = trail.record, trail.record.question, trail.step
    workload = question.checks[trail.check].workload
    if result.verdict == "inconclusive":
        yield what_would_settle(trail.verdict.blocks_wanted)
    if result.verdict == "no_regression":
        if not question.scan and len(trail.axis) > 2:
            yield "A slowdown that came and went between the ends shows only with --scan."
        yield f"If it is slow in every version, try: bisector diagnose --workload {shlex.quote(workload.name)}"
    if others := _other_steps(trail):
        yield f"It also changes at {listed(others)}."
    if result.first_bad_by_date:
        yield f"By date the first slow release is {result.first_bad_by_date}; {result.first_bad} came out later."
    plain = replace(question, scan=False, pre=False, nightlies=False, image=None, backend="venv", base_image=None)
    if step and result.latest and result.latest.still_slow is False and not result.fixed_in:
        ends = {"good": result.latest.version, "bad": trail.axis[-1].version}
        yield f"{TO_FIND} fix: {command(plain, trail.check, result.package, **ends)}"
    if step and result.culprit and result.culprit["package"] == result.package and step.after.kind != "commit":
        sides = trail.sides(step)
        url = repository_of(record, sides[1])
        good, bad = (ref_of(record, trail.check, side) for side in sides)
        if url and good and bad:
            yield f"{TO_FIND} commit: {command(plain, trail.check, result.package, repo=url, good=good, bad=bad)}"
