"""Each command's verdict in one sentence."""

from dataclasses import replace

from bisector import findings
from bisector.inquiry.bisection import Bisection, FoundStep
from bisector.model.events import Finished
from bisector.model.record import CheckRecord, Record
from bisector.model.result import DiagnoseResult, GateResult, Latest, RunResult
from bisector.model.stage import CANDIDATES, ENDS
from bisector.report.advice import advice
from bisector.words import counted, listed, percent


def in_words(conclusion: Finished, record: Record) -> Finished:
    """The conclusion with its summary and its next steps."""
    if conclusion.run:
        return replace(conclusion, run=_worded_bisection(conclusion.run, record.of_only_check()))
    if conclusion.gate:
        return replace(conclusion, gate=_worded_gate(conclusion.gate, record))
    assert conclusion.diagnose
    return replace(conclusion, diagnose=replace(conclusion.diagnose, summary=_diagnosis(conclusion.diagnose, record)))


def _diagnosis(result: DiagnoseResult, record: Record) -> str:
    [candidate] = record.axis(ENDS)
    about = f"{record.of_only_check().check.workload.name} on {result.package} {candidate.id}"
    if result.findings:
        return f"{about} shows {listed([finding.kind for finding in result.findings])}."
    long = record.experiments.get(findings.LONG)
    calls = len(long.series[0].finished) if long else 0
    return f"{about}: no finding in {counted(calls, 'call')}."


def _worded_gate(result: GateResult, record: Record) -> GateResult:
    workloads, failures = [], []
    for judged, measured in zip(result.workloads, record.of_each_check(), strict=True):
        bisection = _worded_bisection(judged.bisection, measured) if judged.bisection else None
        workloads.append(replace(judged, bisection=bisection))
        if judged.verdict == "regression" and judged.ratio:
            failures.append(f"{judged.name} is {measured.check.metric.change_text(judged.ratio)}")
    unsure = [judged.name for judged in result.workloads if judged.verdict == "inconclusive"]
    baseline, candidate = record.axis(ENDS)
    pair = f"{candidate.title} against {baseline.id}"
    sentences = {
        "regression": f"Fail, {pair}: {listed(failures)}.",
        "inconclusive": f"Cannot tell, {pair}: {listed(unsure)} may or may not have got worse by the threshold.",
        "no_regression": f"Pass, {pair}: in the calls that were measured, no workload got worse by its threshold.",
    }
    return replace(result, workloads=tuple(workloads), summary=sentences[result.verdict])


def _worded_bisection(result: RunResult, measured: CheckRecord) -> RunResult:
    bisection = Bisection(measured)
    if bisection.step:
        summary = f"{_slowdown(bisection, bisection.step, result)}{_since(bisection, bisection.step, result)}."
    else:
        summary = _without_a_slowdown(bisection, result)
    return replace(result, summary=summary, next_steps=tuple(item.line for item in advice(bisection, result)))


def _on_device(result: RunResult) -> str:
    return f"on the {result.device.upper()}"


def _slowdown(bisection: Bisection, step: FoundStep, result: RunResult) -> str:
    assert result.ratio
    before, after, metric, culprit = step.before, step.after, bisection.check.metric, result.culprit
    change = metric.change_text(result.ratio)
    slower = f"{change} than {before.id} {_on_device(result)}"
    cause = f"{culprit['package']} {culprit['from'] or '(absent)'} → {culprit['to'] or '(removed)'}" if culprit else ""

    if not (before.source.names_package and after.source.names_package):
        if not culprit:
            return f"{after.id} is {slower}, but no one package was shown to be the cause"
        return f"From {before.id} to {after.id}, the cause is {cause}: {change} {_on_device(result)}"

    name = f'{after.title} ("{after.source.subject}")' if after.source.subject else after.title
    if not culprit:
        return f"{name} is {slower}, but other packages moved with it and could be the cause"
    if culprit["package"] != result.package:
        return f"{name} is {slower}, but the cause is {cause}"
    first = f"first {metric.bad} {'nightly' if after.is_nightly else after.source.noun}"
    if len(result.suspects) > 1:
        suspects = listed([candidate.id for candidate in step.suspects])
        return f"The {first} of {result.package} is one of {suspects}; only the last could be tested, and is {slower}"
    return f"{name} is the {first}: {slower}"


def _since(bisection: Bisection, step: FoundStep, result: RunResult) -> str:
    """What has become of the slowdown."""
    latest, fixed = result.latest, bisection.fixed_in
    if fixed and not (latest and latest.still_slow):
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
    if fix := bisection.fix:
        change = metric.change_text(fix.step.ratio)
        return f"{fix.after.title} is where it gets better: {change} than {fix.before.id} {where}."
    if result.verdict in ("regression", "improvement") and result.endpoints:
        change = metric.change_text(result.endpoints)
        return f"{last.title} is {change} than {first.id} {where}, but it is a slope with no single step to blame."

    ends = f"; the ends' ratio is {result.endpoints.text()}" if result.endpoints else ""
    if result.verdict == "no_regression":
        direction = metric.better if bisection.record.listings[CANDIDATES].reversed else metric.worse
        change = f"{percent(bisection.check.threshold)} {direction}"
        return f"No regression: {last.title} is not {change} than {first.id} {where}{ends}."
    low, high = (axis[position] for position in bisection.verdict.unsettled or (0, -1))
    if (low, high) == (first, last):
        return f"Inconclusive: no step between {first.title} and {last.id} was confirmed or ruled out{ends}."
    return f"Inconclusive: the change seems to lie between {low.title} and {high.id}, but no step was confirmed{ends}."
