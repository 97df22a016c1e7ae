"""The reason, the way back and the commit, in words."""

import math
from collections.abc import Iterator

from bisector.inquiry.explain.reason import explanation
from bisector.inquiry.explain.trials import RESULT, Trials
from bisector.inquiry.stages.bisection import Bisection
from bisector.model import events
from bisector.model.explaining import SHORT_HASH, History, Workaround
from bisector.model.metrics import Metric
from bisector.model.profile import TOP_LEVEL, WAITING, Cause
from bisector.model.record import CheckRecord, Record
from bisector.model.result import GateResult, RunResult
from bisector.stats.blocks import observe
from bisector.words import counted, duration_text, listed, size_text, times

SAME_RESULT = {True: "the result is the same", False: "but the result differs", None: "the result was not compared"}
CODE = {"new": "is new", "changed": "has changed", "same": "has the same code"}
MOST_OF_THE_STEP = 0.5
"""In log terms. A commit that explains less is said to explain only a part."""
LOAD_CAN_FAKE = 1.5
"""A profile's times include waits for a core, so on a busy machine the same work can differ by this factor."""
NAMED = 3
"""Ways back and guesses that the terminal shows. The report has them all."""


def count_text(calls: float) -> str:
    """A mean over several calls of the workload, so it may be no whole number."""
    return f"{calls:,.0f}" if calls >= 1 or not calls else f"{calls:.2g}"


def calls_text(before: float, after: float) -> str:
    return (
        count_text(after) if count_text(before) == count_text(after) else f"{count_text(before)} → {count_text(after)}"
    )


def amount_text(cause: Cause, amount: float) -> str:
    if not amount:
        return "none"
    return size_text(amount) if cause.kind == "allocation" else duration_text(amount)


def subject_of(cause: Cause) -> str:
    if cause.name == WAITING:
        return "the work that the call leaves queued"
    if cause.name.startswith(TOP_LEVEL):
        return f"the top level of {cause.name.removeprefix(TOP_LEVEL).strip(' ()')}"
    words = {"function": "{}", "import": "importing {}", "allocation": "memory allocated in {}"}
    return words.get(cause.kind, f"the {cause.kind.replace('native', 'native function')} {{}}").format(cause.name)


def cause_text(cause: Cause) -> str:
    """Such as "Frame.copy (frame.py), 0.3 ms → 1.9 ms in 2 calls. It has changed, and calls deepcopy 0 → 2 times"."""
    text = f"{subject_of(cause)}, {amount_text(cause, cause.before)} → {amount_text(cause, cause.after)}"
    if cause.calls_after is not None and cause.name != WAITING:
        text += f" in {_in_calls(cause.calls_before or 0, cause.calls_after)}"
    remarks = [CODE[cause.code]] if cause.code and cause.name != WAITING else []
    if cause.callee:
        remarks.append(f"spends that in {_in_calls(cause.callee.before, cause.callee.after)} of {cause.callee.name}")
    elif cause.code == "same" and cause.kind == "function" and cause.calls_before == cause.calls_after:
        remarks.append(_why_unchanged_code_grew(cause))
    if cause.callers and cause.kind == "import":
        remarks.append(f"is imported by {cause.callers[0].name}")
    return f"{text}. It {', and '.join(remarks)}" if remarks else text


def _why_unchanged_code_grew(cause: Cause) -> str:
    if cause.after < LOAD_CAN_FAKE * cause.before:
        return "so that may be only the machine's noise, or else native code or other data"
    return "so probably spends that in native code which the profiler cannot name, or on other data"


def _in_calls(before: float, after: float) -> str:
    calls = calls_text(before, after)
    return f"{calls} {'call' if calls == '1' else 'calls'}"


def way_text(way: Workaround, metric: Metric, good: str) -> str:
    gain = f"{times(1 / way.against_slow.estimate)} {metric.better}"
    return f"{way.setting} makes it {gain}, which is {way.ratio.text()} of {good}; {SAME_RESULT[way.same_result]}"


def commit_text(traced: events.Traced, trials: Trials) -> str:
    commit, metric = traced.commit, trials.bisection.check.metric
    if commit and commit.ratio:
        text = f'{commit.hash[:SHORT_HASH]} "{commit.subject}" is {metric.change_text(commit.ratio)}'
        if not commit.confirmed:
            return f"not confirmed. {text} than the last commit that runs before it"
        step = trials.pair.step.ratio
        is_a_part = step and math.log(commit.ratio.estimate) < MOST_OF_THE_STEP * math.log(step.estimate)
        return f"{text} than its parent{', which is only a part of the step' if is_a_part else ''}"
    if traced.outcome in ("native", "build") and (history := trials.so_far.history):
        others = [name for name in trials.bisection.suspect_moves(trials.pair) if name != history.package]
        places = ["in native code"] if history.has_native_code else []
        places += [f"in {listed(others, NAMED)}, which moved with it"] if others else []
        if built := history.made_by_the_build:
            places.append(f"in {listed(built, NAMED)}, which the wheels do not have as their tags do")
        where = ", or ".join(places) or "in how the wheel was built"
        return f"not found. The commits' Python files explain none of the step, so the cause is {where}"
    if traced.outcome == "not-run":
        return "not measured. The repository's address is from the package's metadata, so its code was only read"
    return f"not {'looked for' if traced.outcome == 'unreachable' else 'found'}: {traced.reason}"


def findings(bisection: Bisection, result: RunResult) -> Iterator[str]:
    """What follows the summary on the terminal."""
    trials = Trials.of(bisection.largest)
    if trials is None:
        return
    if result.explanation:
        yield f"Reason: {cause_text(result.explanation[0])}."
    metric, so_far = bisection.check.metric, trials.so_far
    for way in result.workarounds[:NAMED]:
        yield f"Way back: {way_text(way, metric, trials.good.id)}."
    if so_far.ways_tried and not result.workarounds:
        yield f"Way back: none found. {_tried(so_far.ways_tried).capitalize()}."
    for way in result.tips[:NAMED]:
        yield f"Tip, which helps both sides alike: {way_text(way, metric, trials.good.id)}."
    if so_far.traced:
        yield f"Commit: {commit_text(so_far.traced, trials)}."
    for guess in result.likely_commits[:NAMED]:
        yield f'  A guess: {guess.hash[:SHORT_HASH]} "{guess.subject}": {guess.why}.'


def explained_at_the_gate(record: Record, result: GateResult) -> Iterator[tuple[str, Bisection, RunResult]]:
    """The worst of the workloads that were bisected, with its name. It is the one whose cause was looked for."""
    pairs = zip(result.workloads, record.of_each_check(), strict=True)
    bisected = [(judged.name, Bisection(measured), judged.bisection) for judged, measured in pairs if judged.bisection]
    checks = {check for check, _ in record.explained}
    yield from [one for one in bisected if one[1].check.number in checks or (not checks and one[2].explanation)][:1]


def _tried(event: events.WaysTried) -> str:
    left = f", and its time did not suffice for {event.left} more" if event.left else ""
    return f"the search tried {counted(event.tried, 'setting')}{left}"


# The log


def profiled_line(record: Record, event: events.Profiled) -> tuple[str, str]:
    """The second of the two profiles brings the reason."""
    measured = CheckRecord(record, record.check_of(event.check))
    pair = Bisection(measured).largest.reported
    found = explanation(measured, pair) if pair and pair.before.id == event.profile.candidate else ()
    return ("reason", cause_text(found[0])) if found else ("profiled", event.profile.candidate)


def label_and_text(record: Record, event: events.OfAStep) -> tuple[str, str] | None:
    measured = CheckRecord(record, record.check_of(event.check))
    match event:
        case events.SettingsListed():
            return "settings", f"{len(event.tweaks)} to try on {event.step[1]}, for at most {event.seconds:.0f} s"
        case events.Trialled():
            return event.block.purpose, _trial(measured.check.metric, event)
        case events.WayFound():
            return "tip" if event.is_tip else "way back", way_text(event.way, measured.check.metric, event.step[0])
        case events.WaysTried():
            return "settings", _tried(event)
        case events.HistoryRead():
            return "commits", _range(event.history, event.seconds)
        case events.NotLaid():
            return "untested", f"{event.variant}: {event.reason}"
        case events.Traced():
            trials = Trials.of(Bisection(measured).largest)
            return ("commit", commit_text(event, trials)) if trials and trials.key[1] == event.step else None
    return None


def _range(history: History, seconds: float) -> str:
    count = sum(not commit.is_start for commit in history.line)
    text = f"{history.good.name} to {history.bad.name} has {count} that change the Python files of {history.package}"
    return f"{text}; searching for at most {seconds:.0f} s" if history.may_run and count else text


def _trial(metric: Metric, event: events.Trialled) -> str:
    first, second = event.pair
    for outcome in (outcome for outcome in event.block.outcomes if outcome.status != "ok"):
        return f"{outcome.candidate}: {outcome.reason}"
    if event.block.purpose == RESULT:
        return f"{second} against {first}"
    seen = observe(event.block, metric, {first: 0, second: 1})
    return f"{second}: {times(math.exp(seen.typical)) if seen else 'not timed'} of {first}"
