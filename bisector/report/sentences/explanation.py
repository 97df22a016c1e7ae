"""The reason, the small script, the way back and the commit, in words."""

import math
from collections.abc import Iterator, Sequence

from bisector.model import events
from bisector.model.explaining import SHORT_HASH, Workaround
from bisector.model.findings import Bisected, CommitTrace, Findings
from bisector.model.metrics import Metric
from bisector.model.profile import TOP_LEVEL, WAITING, Cause, Compilation
from bisector.model.reproducer import Reproducer, Script
from bisector.model.result import GateResult, RunResult
from bisector.words import counted, duration_text, listed, size_text, times

SAME_RESULT = {True: "the result is the same", False: "but the result differs", None: "the result was not compared"}
CODE = {"new": "is new", "changed": "has changed", "same": "has the same code"}
LOAD_CAN_FAKE = 1.5
"""A profile's times include waits for a core, so on a busy machine the same work can differ by this factor."""
NEARLY_ALL = 0.9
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
    if cause.symbol == WAITING:
        return "the work that the call leaves queued"
    if cause.symbol and cause.symbol.name == TOP_LEVEL:
        return f"the top level of {cause.symbol.file}"
    words = {"function": "{}", "import": "importing {}", "allocation": "memory allocated in {}"}
    words |= {"native": "the native function {}", "program": "running the compiled program {}"}
    return words.get(cause.kind, f"the {cause.kind} {{}}").format(cause.name)


def cause_text(cause: Cause) -> str:
    """Such as "Frame.copy (frame.py), 0.3 ms → 1.9 ms in 2 calls. It has changed, and calls deepcopy 0 → 2 times"."""
    text = f"{subject_of(cause)}, {amount_text(cause, cause.before)} → {amount_text(cause, cause.after)}"
    if cause.calls_after is not None and cause.symbol != WAITING:
        text += f" in {_in_calls(cause.calls_before or 0, cause.calls_after)}"
    remarks = [CODE[cause.code]] if cause.code and cause.symbol != WAITING else []
    if cause.callee:
        remarks.append(f"spends that in {_in_calls(cause.callee.before, cause.callee.after)} of {cause.callee.name}")
    elif cause.code == "same" and cause.kind == "function" and cause.calls_before == cause.calls_after:
        remarks.append(_why_unchanged_code_grew(cause))
    if cause.callers and cause.kind == "import":
        remarks.append(f"is imported by {cause.callers[0].name}")
    if cause.share is not None:
        text += f", which is {share_text(cause.share)} of the step"
    text = f"{text}. It {', and '.join(remarks)}" if remarks else text
    return f"{text}. {_compilation_text(cause, cause.compilation)}" if cause.compilation else text


def share_text(share: float) -> str:
    """Neither a profile nor two ratios tell it more closely than this."""
    return "nearly all" if share >= NEARLY_ALL else f"about {round(share * 20) * 5}%"


def _compilation_text(cause: Cause, found: Compilation) -> str:
    it = "it" if cause.kind == "program" else f"the program {found.program}"
    changes = listed([f"{one.name} {calls_text(one.before, one.after)}" for one in found.operations])
    if found.differs == "given":
        return f"JAX now hands XLA other operations for {it}: {changes}"
    if found.differs == "optimised":
        return f"JAX hands XLA the same operations for {it}, and XLA now makes others of them: {changes}"
    return (
        f"Both sides compile {it} to the same operations, so the cause is in the code that XLA makes for "
        "them, or in its runtime"
    )


def _why_unchanged_code_grew(cause: Cause) -> str:
    if cause.after < LOAD_CAN_FAKE * cause.before:
        return "so that may be only the machine's noise, or else native code or other data"
    return "so probably spends that in native code which the profiler cannot name, or on other data"


def _in_calls(before: float, after: float) -> str:
    calls = calls_text(before, after)
    return f"{calls} {'call' if count_text(after) == '1' else 'calls'}"


def way_text(way: Workaround, metric: Metric, good: str) -> str:
    gain = f"{times(1 / way.against_slow.estimate)} {metric.better}"
    return f"{way.setting} makes it {gain}, which is {way.ratio.text()} of {good}; {SAME_RESULT[way.same_result]}"


def script_text(reproducer: Reproducer, script: Script) -> str:
    change = script.metric.change_text(reproducer.ratio)
    return f"{reproducer.file} has only {script.call} and made-up data, and is {change}"


def no_script_text(tried: Sequence[str]) -> str:
    return f"none with made-up data shows the step: {'; '.join(tried)}"


def commit_text(trace: CommitTrace) -> str:
    traced, commit, step = trace.ended, trace.ended.commit, trace.ratio_of_the_step
    if commit and commit.ratio:
        share = math.log(commit.ratio.estimate) / math.log(step.estimate) if step else 1.0
        name, part = f'{commit.hash[:SHORT_HASH]} "{commit.subject}"', f"{share_text(share)} of the step"
        if not commit.confirmed:
            return f"not confirmed. {name} has {part}, measured against the last commit that runs before it"
        return f"{name} brings {part}, measured against its parent"
    if traced.outcome in ("native", "build") and (history := trace.history):
        others = [name for name in trace.suspect_packages if name != history.package]
        places = ["in native code"] if history.has_native_code else []
        places += [f"in {listed(others, NAMED)}, which moved with it"] if others else []
        if built := history.made_by_the_build:
            places.append(f"in {listed(built, NAMED)}, which the wheels do not have as their tags do")
        where = ", or ".join(places) or "in how the wheel was built"
        return f"not found. The commits' Python files explain none of the step, so the cause is {where}"
    if traced.outcome == "not-run":
        return "not measured. The repository's address is from the package's metadata, so its code was only read"
    return f"not {'looked for' if traced.outcome == 'unreachable' else 'found'}: {traced.reason}"


def explanation_lines(found: Bisected, result: RunResult) -> Iterator[str]:
    """What follows the summary on the terminal."""
    explanation = found.explanation
    if explanation is None:
        return
    if result.explanation:
        yield f"Reason: {cause_text(result.explanation[0])}."
    elif explanation.profiles and explanation.profiles[0].call_graph:
        yield "Reason: none found. Nothing in the profiles explains a fair share of the step."
    if small := explanation.script:
        yield f"Small script: {script_text(small.reproducer, small.script)}."
    elif explanation.scripts_tried:
        yield f"Small script: {no_script_text(explanation.scripts_tried)}."
    good = explanation.good.candidate.id
    for way in result.workarounds[:NAMED]:
        yield f"Way back: {way_text(way, found.metric, good)}."
    if explanation.ways_tried and not result.workarounds:
        yield f"Way back: none found. {tried_text(explanation.ways_tried).capitalize()}."
    for way in result.tips[:NAMED]:
        yield f"Tip, which helps both sides alike: {way_text(way, found.metric, good)}."
    if explanation.commit:
        yield f"Commit: {commit_text(explanation.commit)}."
    for guess in result.likely_commits[:NAMED]:
        yield f'  A guess: {guess.hash[:SHORT_HASH]} "{guess.subject}": {guess.why}.'


def explained_at_the_gate(findings: Findings, gate: GateResult) -> list[tuple[Bisected, RunResult]]:
    """For each cause that was explained, the workload that it was found with."""
    searched = {check for check, _ in findings.record.explained}
    if searched:
        return [(found, result) for found, result in findings.bisections_of(gate) if found.check.number in searched]
    return [(found, result) for found, result in findings.bisections_of(gate) if result.explanation][:NAMED]


def tried_text(event: events.WaysTried) -> str:
    left = f", and its time did not suffice for {event.left} more" if event.left else ""
    return f"the search tried {counted(event.tried, 'setting')}{left}"
