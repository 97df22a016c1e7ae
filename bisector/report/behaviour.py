"""The words for `--metric failure` and `--metric result`, which have no ratio to give."""

import json
import shlex
from collections.abc import Iterator

from bisector.inquiry.behaviour import judge_of
from bisector.inquiry.stages.bisection import Bisection, FoundStep
from bisector.model.evidence import Switch
from bisector.model.measurement import Block
from bisector.model.metrics import Metric
from bisector.model.metrics.result import Result
from bisector.model.question import Workload
from bisector.model.record import CheckRecord, Record
from bisector.model.result import RunResult
from bisector.model.stage import CANDIDATES, ENDS
from bisector.words import listed

LONGEST_IN_THE_LOG = 120
"""Characters of an error, which comes again in block after block."""
MARKS = {"bad": "bad again", "good": "good again", "another": "changes again"}


def tolerance(metric: Metric) -> float | None:
    return metric.tolerance if isinstance(metric, Result) else None


def _tolerance_text(metric: Metric) -> str:
    return f"the relative tolerance of {tolerance(metric):g}"


def change(metric: Metric) -> str:
    """As in "work.py fails"."""
    return "fails" if metric.counts_failures else "gives another result"


def _message(found: FoundStep) -> str:
    assert isinstance(found.step, Switch)
    return found.step.message.rstrip(".")


def observed(bisection: Bisection, result: RunResult) -> str | None:
    """At the step that the result names."""
    found = bisection.step or bisection.fix
    if found and bisection.blamed and result.first_bad != found.after.version:
        found = bisection.blamed
    return _message(found) if found and isinstance(found.step, Switch) else None


def _evidence(measured: CheckRecord, name: str, message: str) -> str:
    """A sentence that quotes what is wrong with that candidate."""
    metric = measured.check.metric
    if metric.counts_failures:
        return f"In {judge_of(measured).tally(name)} processes: {message}."
    return f"Beyond {_tolerance_text(metric)}, {message}."


def summary(bisection: Bisection, result: RunResult) -> str:
    measured, step = bisection.measured, bisection.step
    if step:
        found = bisection.blamed if bisection.blamed and result.first_bad != step.after.version else step
        evidence = _evidence(measured, found.after.id, _message(found))
        return f"{_first(bisection, step, result)}{_since(bisection, result)}. {evidence}"
    if fix := bisection.fix:
        good_end = measured.record.ends()[0].id
        now = "no longer fails" if measured.check.metric.counts_failures else f"first gives the result of {good_end}"
        skipped = [candidate.id for candidate in fix.suspects[:-1]]
        unless = f", unless that is {listed(skipped)}, which could not be judged" if skipped else ""
        swapped = not measured.record.listings[CANDIDATES].reversed
        turned = " It is the version given as --good that fails." if swapped else ""
        evidence = _evidence(measured, fix.before.id, _message(fix))
        return f"{fix.after.title} is where it {now}{unless}.{turned} Before it, {evidence[0].lower()}{evidence[1:]}"
    if result.verdict == "no_regression":
        return f"No regression: {measured.record.ends()[1].title} {_unchanged(measured)}."
    if bisection.verdict.reason:
        return f"Inconclusive: {bisection.verdict.reason}."
    low, high = (bisection.axis[position] for position in bisection.verdict.unsettled or (0, -1))
    return f"Inconclusive: no change between {low.title} and {high.id} was confirmed or ruled out."


def _unchanged(measured: CheckRecord) -> str:
    metric, (good, bad) = measured.check.metric, measured.record.ends()
    if metric.counts_failures:
        return f"worked in {judge_of(measured).tally(bad.id)} processes"
    varies = any(notice.kind == "result-varies" for notice in judge_of(measured).notices(good.id, bad.id))
    but = ", apart from what varies between processes" if varies else ""
    return f"gives the same result as {good.id}, within {_tolerance_text(metric)}{but}"


def _first(bisection: Bisection, step: FoundStep, result: RunResult) -> str:
    before, after, culprit = step.before, step.after, result.culprit
    does = change(bisection.check.metric)
    cause = f"{culprit['package']} {culprit['from'] or '(absent)'} → {culprit['to'] or '(removed)'}" if culprit else ""
    if not (before.source.names_package and after.source.names_package):
        if culprit:
            return f"{after.id} {does} and {before.id} does not; the cause is {cause}"
        among = f" among {listed(result.suspect_packages)}" if result.suspect_packages else ""
        return f"{after.id} {does} and {before.id} does not, but no swap singled out the cause{among}"

    name = f'{after.title} ("{after.source.subject}")' if after.source.subject else after.title
    if not culprit:
        return f"{name} {does}, but the cause could be any of {listed(result.suspect_packages)}"
    if culprit["package"] != result.package:
        return f"{name} {does}, but the cause is {cause}"
    first = f"first {'nightly' if after.is_nightly else after.source.noun}"
    if len(step.suspects) > 1:
        suspects = listed([candidate.id for candidate in step.suspects])
        return f"The {first} of {result.package} that {does} is one of {suspects}; only the last could be judged"
    return f"{name} is the {first} that {does}"


def _since(bisection: Bisection, result: RunResult) -> str:
    latest, fixed, metric = result.latest, bisection.fixed_in, bisection.check.metric
    if fixed and not (latest and latest.still_slow):
        return f"; it is {'fixed' if metric.counts_failures else 'as before again'} in {fixed.id}"
    if not latest:
        return ""
    states = {True: "still fails", False: "no longer fails"}
    if not metric.counts_failures:
        states = {True: "still differs", False: "gives the old result again"}
    state = "could not be judged" if latest.still_slow is None else states[latest.still_slow]
    return f"; the latest release, {latest.version}, {state}"


def at_the_gate(measured: CheckRecord) -> str | None:
    """What the candidate does, to follow the workload's name."""
    verdict, metric = measured.verdict(ENDS), measured.check.metric
    if verdict is None or metric.is_a_number:
        return None
    if verdict.answer == "no_regression":
        return _unchanged(measured)
    if verdict.answer == "inconclusive":
        return f"cannot be judged: {verdict.reason}" if verdict.reason else None
    message = verdict.switches[0].message.rstrip(".")
    if verdict.answer == "improvement":
        return f"works, and the baseline fails: {message}"
    if metric.counts_failures:
        return f"fails in {judge_of(measured).tally(measured.record.ends()[1].id)} processes: {message}"
    return f"gives another result, beyond {_tolerance_text(metric)}: {message}"


def other_switches(bisection: Bisection) -> list[Switch]:
    """Those among the candidates that the summary is not about."""
    named = bisection.narrowing[0] if bisection.narrowing else bisection.fix
    return [switch for switch in bisection.verdict.switches if named is None or switch != named.step]


def remarks(bisection: Bisection, result: RunResult) -> Iterator[str]:
    measured, axis, verdict = bisection.measured, bisection.axis, bisection.verdict
    for switch in other_switches(bisection):
        name = axis[switch.after].id
        if switch.to == "good":
            yield f"It is good again from {name}."
        else:
            does = "changes" if switch.to == "another" else change(measured.check.metric)
            yield f"It {does} again at {name}: {switch.message}"
    for candidate in bisection.step.suspects[:-1] if bisection.step else ():
        yield f"{candidate.id} could not be judged: {measured.untested.get(candidate.id, 'it was not tried')}"
    if result.verdict == "inconclusive" and not verdict.reason:
        yield "`bisector resume` this run's folder, with a larger --budget."
    if result.verdict == "inconclusive" and verdict.reason and measured.check.metric.counts_failures:
        yield "Have the workload repeat its work, so that it fails more often. `bisector resume` also tries longer."
    if result.verdict == "no_regression" and not measured.record.question.scan and len(axis) > 2:
        yield "A change that came and went between the ends shows only with --scan."


def block_text(record: Record, block: Block) -> str:
    """For the log."""
    name = f"{record.check_of(block.check).name}  " if len(record.checks) > 1 else ""
    return name + _what_it_showed(block)


def _what_it_showed(block: Block) -> str:
    order = -1 if block.number % 2 else 1  # the two sides take turns at going first
    (before, after), compared = block.outcomes[::order], block.outcomes[-1].compared
    if before.reason or after.reason or not compared:
        return "  |  ".join(f"{one.candidate}: {one.reason[:LONGEST_IN_THE_LOG] or 'works'}" for one in (before, after))
    other = "itself" if before.candidate == after.candidate else before.candidate
    if compared.differences:
        first = compared.differences[0]
        new, old = (first.own, first.other)[::order]
        return f"{after.candidate} differs from {other}: {first.where} is {new}, not {old}"
    unread = f", but {compared.unread}" if compared.unread else ""
    return f"{after.candidate} shows no difference from {other}{unread}"


def found_text(record: Record, switches: tuple[Switch, ...]) -> str:
    """For the log."""
    axis = record.axis(CANDIDATES)
    return "; ".join(
        f"{axis[switch.before].id} → {axis[switch.after].id}: {'good again' if switch.to == 'good' else switch.message}"
        for switch in switches
    )


def method(measured: CheckRecord) -> str:
    metric = measured.check.metric
    if metric.counts_failures:
        return (
            "A process fails by an exception, a signal, an exit status or the time-out of "
            f"{measured.record.question.timeout:g} s. A step counts once repeated processes confirm both of its sides."
        )
    return (
        f"Each result is compared with that of {measured.record.ends()[0].id}, number by number, within "
        f"{_tolerance_text(metric)}. A step counts once repeated blocks confirm each of its sides."
    )


def calling_line(workload: Workload, python: str) -> str:
    """A shell line that calls the workload's function, and prints what it returns."""
    file, function = (json.dumps(name, ensure_ascii=False) for name in (workload.copy, workload.function))
    code = f"import runpy; print(runpy.run_path({file})[{function}]())"
    return f"{python} {shlex.join(['-c', code, *workload.args])}"
