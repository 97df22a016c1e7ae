"""The verdict in one sentence, and what to do next."""

import shlex
from collections.abc import Iterator
from dataclasses import replace

from bisector.model.question import Question
from bisector.model.result import RunResult
from bisector.report.links import command, ref_of, repository_of
from bisector.report.trail import Trail
from bisector.words import change_text, counted, listed, percent, ratio_text, worse


def _culprit_text(result: RunResult) -> str:
    assert result.culprit
    return f"{result.culprit['package']} {result.culprit['from'] or '(absent)'} → {result.culprit['to'] or '(removed)'}"


def _regression(trail: Trail, result: RunResult) -> str:
    step, metric = trail.step, trail.record.question.checks[trail.check].metric
    assert step and result.ratio
    change, where = change_text(result.ratio, metric), f"on the {result.device.upper()}"
    if "pins" in (step.before.kind, step.after.kind):
        if not result.culprit:
            return f"{step.after.id} is {change} than {step.before.id} {where}, but no one package was shown to be the cause"
        return f"From {step.before.id} to {step.after.id}, the cause is {_culprit_text(result)}: {change} {where}"
    noun = "commit" if step.after.kind == "commit" else "nightly" if ".dev" in step.after.version else "release"
    name = f"{result.package} {step.after.id}" + (f' ("{step.after.subject}")' if step.after.subject else "")
    if result.culprit and result.culprit["package"] != result.package:
        return f"{name} is {change} than {step.before.id} {where}, but the cause is {_culprit_text(result)}"
    if len(result.suspects) > 1:
        return (
            f"The first slow {noun} of {result.package} is one of {listed([c.id for c in step.axis[step.step.before + 1 : step.step.after + 1]])}, "
            f"of which only the last could be tested: it is {change} than {step.before.id} {where}"
        )
    adjective = "slow" if metric.kind in ("time", "import", "warmup") else "bad"
    return f"{name} is the first {adjective} {noun}: {change} than {step.before.id} {where}"


def _since(result: RunResult) -> str:
    if result.fixed_in and not (result.latest and result.latest.still_slow):
        return f"; it is fixed in {result.fixed_in[:12] if len(result.fixed_in) == 40 else result.fixed_in}"
    if not result.latest:
        return ""
    states = {True: "is still slow", False: "is no longer slow", None: "could not be compared"}
    return f"; the latest release, {result.latest.version}, {states[result.latest.still_slow]}"


def summary(trail: Trail, result: RunResult) -> str:
    own, axis = trail.record.question.checks[trail.check], trail.axis
    first, last, where = axis[0].id, axis[-1].id, f"on the {result.device.upper()}"
    package = "" if axis[-1].kind == "pins" else f"{result.package} "
    if trail.step:
        return f"{_regression(trail, result)}{_since(result)}."
    if fix := trail.fix:
        return f"{package}{fix.after.id} is where it gets better: {change_text(fix.step.ratio, own.metric)} than {fix.before.id} {where}."
    if result.verdict in ("regression", "improvement") and result.endpoints:
        change = change_text(result.endpoints, own.metric)
        return f"{package}{last} is {change} than {first} {where}, but it is a slope with no single step to blame."
    ends = f"; the ratio is {ratio_text(result.endpoints)}" if result.endpoints else ""
    if result.verdict == "no_regression":
        return f"{package}{last} is not {percent(own.threshold)} {worse(own.metric)} or {worse(own.metric, True).split()[0]} than {first} {where}{ends}."
    low, high = trail.verdict.unsettled or (0, len(axis) - 1)
    if (low, high) == (0, len(axis) - 1):
        return f"Inconclusive: no step between {package}{first} and {last} was confirmed or ruled out{ends}."
    return (
        f"Inconclusive: the change seems to lie between {package}{axis[low].id} and {axis[high].id}, "
        f"but no step was confirmed{ends.replace('the ratio', 'the ratio of the ends')}."
    )


def what_would_settle(blocks: int | None) -> str:
    more = f"About {counted(blocks, 'more block')} should settle it" if blocks else "More blocks should settle it"
    return f"{more}: `bisector resume` this run's folder, with a larger --budget if it had one. A quieter machine, or a larger --threshold, also helps."


def next_steps(trail: Trail, result: RunResult) -> Iterator[str]:
    record, question, step = trail.record, trail.record.question, trail.step
    workload = question.checks[trail.check].workload
    if result.verdict == "inconclusive":
        yield what_would_settle(trail.verdict.blocks_wanted)
    if result.verdict == "no_regression":
        if not question.scan and len(trail.axis) > 2:
            yield "A slowdown that came and went between the ends shows only with --scan."
        yield f"If it is slow in every version, try: bisector diagnose --workload {shlex.quote(workload.name)}"
    if result.first_bad_by_date:
        yield f"By date the first slow release is {result.first_bad_by_date}; {result.first_bad} came out later."
    if step and result.culprit and result.culprit["package"] == result.package and step.after.kind != "commit":
        sides = trail.sides(step)
        url, (good, bad) = (
            repository_of(record, sides[1]),
            (ref_of(record, trail.check, side) for side in sides),
        )
        if url and good and bad:
            plain: Question = replace(
                question, scan=False, pre=False, nightlies=False, image=None, backend="venv", base_image=None
            )
            yield f"To find the commit: {command(plain, trail.check, result.package, repo=url, good=good, bad=bad)}"
