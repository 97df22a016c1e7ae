"""Each command's verdict in one sentence, and after it what the user should not miss."""

import math
from collections.abc import Sequence
from dataclasses import replace

from bisector.inquiry.conclusion.run import about_its_step
from bisector.inquiry.diagnose import symptoms
from bisector.inquiry.proof.sides import are_same
from bisector.inquiry.stages.bisection import Bisection, FoundStep
from bisector.model.events import Finished
from bisector.model.metrics import metric_named
from bisector.model.metrics.printed import Printed
from bisector.model.record import CheckRecord, Record
from bisector.model.result import DiagnoseResult, GateResult, Judged, Latest, OtherChange, RunResult
from bisector.model.stage import CANDIDATES, ENDS
from bisector.report import behaviour
from bisector.report.sentences import entries
from bisector.report.sentences.advice import advice
from bisector.report.sentences.timed import timing_text
from bisector.words import counted, listed, percent, times


def in_words(conclusion: Finished, record: Record) -> Finished:
    """The conclusion with its summary and its next steps."""
    if conclusion.run:
        return replace(conclusion, run=_worded_bisection(conclusion.run, record.of_followed_check()))
    if conclusion.gate:
        return replace(conclusion, gate=_worded_gate(conclusion.gate, record))
    assert conclusion.diagnose
    return replace(conclusion, diagnose=replace(conclusion.diagnose, summary=_diagnosis(conclusion.diagnose, record)))


def _diagnosis(result: DiagnoseResult, record: Record) -> str:
    [candidate] = record.axis(ENDS)
    about = f"{record.of_followed_check().check.workload.name} on {result.package} {candidate.id}"
    if result.findings:
        return f"{about} shows {listed([finding.kind for finding in result.findings])}."
    long = record.experiments.get(symptoms.LONG)
    calls = len(long.series[0].finished) if long else 0
    return f"{about}: no finding in {counted(calls, 'call')}."


def _worded_gate(result: GateResult, record: Record) -> GateResult:
    workloads, failures = [], {}
    for judged, measured in zip(result.workloads, record.of_each_check(), strict=True):
        bisection = _worded_bisection(judged.bisection, measured) if judged.bisection else None
        observed, tolerance = behaviour.at_the_gate(measured), behaviour.tolerance(measured.check.metric)
        workloads.append(replace(judged, bisection=bisection, observed=observed, tolerance=tolerance))
        if judged.verdict == "regression" and judged.ratio:
            in_the_mean = " in the mean" if judged.statistic == "mean" else ""
            failures[judged.name] = f"is {measured.check.metric.change_text(judged.ratio)}{in_the_mean}"
        elif judged.verdict == "regression":
            failures[judged.name] = observed or "got worse"
    result = replace(result, workloads=tuple(workloads))
    ordered = entries.worst_first(workloads)
    summary = _gate_verdict(
        result, record, [f"{one.name} {failures[one.name]}" for one in ordered if one.name in failures]
    )
    for judged in [judged for judged in ordered if judged.other_changes][: entries.NAMED]:
        summary += _other_changes(judged.other_changes, judged.name)
    return replace(result, summary=summary + _other_packages(result.other_packages))


def _gate_verdict(result: GateResult, record: Record, failures: Sequence[str]) -> str:
    baseline, candidate = record.axis(ENDS)
    pair = f"{candidate.title} against {baseline.id}"
    if are_same(record):
        pair += ", which is the same environment"
    if result.verdict == "no_regression":
        measured = [judged for judged in result.workloads if not judged.skipped]
        skipped = len(result.workloads) - len(measured)
        return f"Pass, {pair}: {_what_passed(measured)}{f'; the suite skips {skipped} more' if skipped else ''}."
    findings = [listed(failures, entries.NAMED)] if failures else []
    unsure = [] if failures else [judged for judged in result.workloads if judged.verdict == "inconclusive"]
    findings += [f"{judged.name} {judged.observed}" for judged in unsure if judged.observed][: entries.NAMED]
    if names := [judged.name for judged in unsure if not judged.observed]:
        findings.append(f"{listed(names, entries.NAMED)} may or may not have got worse by the threshold")
    if untested := [judged.name for judged in result.workloads if judged.verdict == "untested" and not judged.skipped]:
        findings.append(f"{listed(untested, entries.NAMED)} could not be measured")
    if len(result.workloads) > entries.MOST_ENTRIES:
        findings.append(f"{sum(map(entries.has_passed, result.workloads))} of {len(result.workloads)} passed")
    return f"{'Fail' if result.verdict == 'regression' else 'Cannot tell'}, {pair}: {'; '.join(findings)}."


def _what_passed(workloads: Sequence[Judged]) -> str:
    findings = [f"{judged.name} {judged.observed}" for judged in workloads if judged.observed]
    if len(findings) > entries.NAMED:
        findings = [f"none of {len(findings)} workloads began to fail or to give another result"]
    if numbers := [judged for judged in workloads if not judged.observed]:
        calls = min((judged.calls for judged in numbers if judged.calls), default=None)
        seen = f"in up to {calls:,} calls of each process" if calls else "in what was measured"
        none = f"none of {len(numbers)} workloads" if len(numbers) > entries.MOST_ENTRIES else "no workload"
        findings.append(f"{seen}, {none} got worse by its threshold")
    return "; ".join(findings)


def _other_changes(changes: Sequence[OtherChange], subject: str) -> str:
    return "".join(
        f" But {subject} is about {times(change.factor)} {metric_named(change.metric).worse}: "
        f"run it again with --metric {change.metric}."
        for change in changes
    )


def _other_packages(packages: Sequence[str]) -> str:
    if not packages:
        return ""
    return f" The two versions could also be those of {listed(packages)}: try --package {packages[0]}."


def _worded_bisection(result: RunResult, measured: CheckRecord) -> RunResult:
    bisection = Bisection(measured)
    if not measured.check.metric.is_a_number:
        summary = behaviour.summary(bisection, result)
        observed, tolerance = behaviour.observed(bisection, result), behaviour.tolerance(measured.check.metric)
        result = replace(result, observed=observed, tolerance=tolerance)
    elif bisection.step:
        summary = _slowdowns(bisection, result)
    else:
        summary = _without_a_slowdown(bisection, result)
    summary += _among_several(measured)
    if result.timed and isinstance(measured.check.metric, Printed):
        summary += f" It was judged on {timing_text(result.timed)}."
    summary += _other_changes(result.other_changes, measured.record.ends()[1].id)
    summary += _other_packages(result.other_packages)
    return replace(result, summary=summary, next_steps=tuple(item.line for item in advice(bisection, result)))


def _among_several(measured: CheckRecord) -> str:
    record = measured.record
    if record.question.command != "run" or len(record.checks) < 2:
        return ""
    others = [entry for entry in entries.of_a_run(record) if entry.name != measured.check.name]
    worse = [entry.name for entry in entries.worst_first(others) if entry.verdict == "regression"]
    too = f"; {listed(worse, entries.NAMED)} got worse too" if worse else ""
    return f" Of the {len(record.checks)} things that were measured, this is {measured.check.name}{too}."


def _on_device(result: RunResult) -> str:
    is_held = any(notice.kind == "one-thread" for notice in result.warnings)
    return f"on {'one thread of ' if is_held else ''}the {result.device.upper()}"


def _slowdowns(first: Bisection, result: RunResult) -> str:
    """The largest leads. A role is what a slow version is called, with a place for "release" or the like."""
    largest, bad = first.largest, first.check.metric.bad
    assert first.step and largest.step and result.ratio
    main = result if largest is first else about_its_step(largest)
    role = f"first {bad} {{}}" if largest is first and not first.may_not_be_first else _role_of_the_largest(largest)
    since = _since(largest, largest.step, main)
    summary = f"{_slowdown(largest, largest.step, main, role)}{since}."
    if largest is first:
        return summary
    if first.step == largest.step:  # between whole environments, in the releases of the culprit
        change = first.check.metric.change_text(result.ratio)
        return f"{summary} It has an earlier step too, from {result.last_good} to {result.first_bad}: {change}."
    role = f"earliest {bad} {{}} found so far" if first.may_not_be_first else f"first {bad} {{}}"
    own_since = _since(first, first.step, result)
    about_the_first = _slowdown(first, first.step, result, role) + (own_since if own_since != since else "")
    return f"{summary} There is an earlier step too. {about_the_first}."


def _role_of_the_largest(largest: Bisection) -> str:
    biggest = max(largest.verdict.steps, key=lambda step: step.ratio.estimate)
    return "{} with the largest step" if biggest == largest.narrowing[0].step else "{} with the largest lasting step"


def _slowdown(bisection: Bisection, step: FoundStep, result: RunResult, role: str) -> str:
    assert result.ratio
    before, after, metric, culprit = step.before, step.after, bisection.check.metric, result.culprit
    change = metric.change_text(result.ratio)
    slower = f"{change} than {before.id} {_on_device(result)}"
    cause = f"{culprit['package']} {culprit['from'] or '(absent)'} → {culprit['to'] or '(removed)'}" if culprit else ""

    if not (before.source.names_package and after.source.names_package):
        if not culprit:
            among = f" among {listed(result.suspect_packages)}" if result.suspect_packages else ""
            return f"{after.id} is {slower}, but no swap singled out the cause{among}"
        return f"From {before.id} to {after.id}, the cause is {cause}: {change} {_on_device(result)}"

    name = f'{after.title} ("{after.source.subject}")' if after.source.subject else after.title
    if not culprit:
        return f"{name} is {slower}, but the cause could be any of {listed(result.suspect_packages)}"
    if culprit["package"] != result.package:
        return f"{name} is {slower}, but the cause is {cause}"
    noun = "nightly" if after.is_nightly else after.source.noun
    if len(result.suspects) > 1:
        suspects = listed([candidate.id for candidate in step.suspects])
        called = role.format(f"{noun} of {result.package}")
        return f"The {called} is one of {suspects}; only the last could be tested, and is {slower}"
    return f"{name} is the {role.format(noun)}: {slower}"


def _since(bisection: Bisection, step: FoundStep, result: RunResult) -> str:
    """What has become of the slowdown."""
    latest, fixed = result.latest, bisection.fixed_in
    if fixed and latest and latest.still_slow:
        return f"; it is fixed in {fixed.id}, but the latest release, {latest.version}, is slow again"
    if fixed:
        return f"; it is fixed in {fixed.id}"
    if not latest:
        return ""
    if any(untested.version == latest.version for untested in result.untested):
        return f"; the latest release, {latest.version}, does not run it"
    state = {True: "is still slow", False: "is no longer slow", None: "could not be judged"}[latest.still_slow]
    return f"; the latest release, {latest.version}, {state}{_on_another_python(bisection.record, step, latest)}"


def _on_another_python(record: Record, step: FoundStep, latest: Latest) -> str:
    """Then the interpreter may be what made the difference."""
    usual = record.built[step.before.id].environment.python
    built = record.built.get(latest.version)
    if not latest.ratio or not built or built.environment.python == usual:
        return ""
    return f" (on Python {built.environment.python}, against {usual})"


def _without_a_slowdown(bisection: Bisection, result: RunResult) -> str:
    metric, axis, where = bisection.check.metric, bisection.axis, _on_device(result)
    first, last = axis[0], axis[-1]
    if (fix := bisection.fix) and fix.step.ratio:
        change = metric.change_text(fix.step.ratio)
        return f"{fix.after.title} is where it gets better: {change} than {fix.before.id} {where}."
    if result.verdict in ("regression", "improvement") and result.endpoints:
        change = metric.change_text(result.endpoints)
        return f"{last.title} is {change} than {first.id} {where}, but it is a slope with no single step to blame."

    ends = f"; the ends' ratio is {result.endpoints.text()}" if result.endpoints else ""
    if result.verdict == "no_regression":
        direction = metric.better if bisection.record.listings[CANDIDATES].reversed else metric.worse
        change = f"{percent(bisection.check.threshold)} {direction}"
        seen = f", in up to {result.calls:,} calls of each process" if result.calls else ""
        return f"No regression: {last.title} is not {change} than {first.id} {where}{seen}{ends}."
    low, high = (axis[position] for position in bisection.verdict.unsettled or (0, -1))
    if (low, high) == (first, last) or _holds_little(result, low.id, high.id):
        return f"Inconclusive: no step between {first.title} and {last.id} was confirmed or ruled out{ends}."
    return f"Inconclusive: the change seems to lie between {low.title} and {high.id}, but no step was confirmed{ends}."


def _holds_little(result: RunResult, low: str, high: str) -> bool:
    """Whether the blocks put most of the change outside that range. One noisy block may have led the search there."""
    levels = {row.version: math.log(row.ratio.estimate) for row in result.measured if row.ratio}
    if not result.endpoints or low not in levels or high not in levels:
        return False
    return abs(levels[high] - levels[low]) < abs(math.log(result.endpoints.estimate)) / 2
