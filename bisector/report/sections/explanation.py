"""The report's parts on the reason, the small script, the way back and the commit."""

from collections.abc import Iterator, Sequence

from bisector.model.explaining import SHORT_HASH, Workaround
from bisector.model.findings import Bisected, CommitTrace, Explanation
from bisector.model.metrics import Metric
from bisector.model.profile import Cause
from bisector.report.links import source_links
from bisector.report.sections.flame import flames
from bisector.report.sections.part import Part
from bisector.report.sentences.explanation import (
    amount_text,
    calls_text,
    cause_text,
    commit_text,
    script_text,
    share_text,
    way_text,
)
from bisector.words import times

HOW_IT_WAS_PROFILED = {
    "calls": "for one call, from a separate run under a profiler, which slows Python code down",
    "first call": "for the first call, from a separate run under a profiler, which slows Python code down",
    "imports": "of each import with all that it imports, from a separate run",
    "allocations": "at the peak, from a separate run",
}
SAME_RESULT = {True: "same", False: "differs", None: "not compared"}


def opening(found: Bisected, explanation: Explanation) -> Iterator[Part]:
    """With the summary before them, the finding in three lines: what, why, and the commit or the way back."""
    if explanation.causes:
        yield Part("text", f"Reason: {cause_text(explanation.causes[0])}.")
    if small := explanation.script:
        yield Part("text", f"Small script: {script_text(small.reproducer, small.script)}.")
    yield from commit_and_way_back(explanation, found.metric, explanation.good.candidate.id)
    yield from links(found, explanation, explanation.causes)


def commit_and_way_back(explanation: Explanation, metric: Metric, good: str, where: str = "") -> Iterator[Part]:
    trace = explanation.commit
    if trace and trace.ended.outcome in ("found", "native", "build"):
        yield Part("text", f"Commit{where}: {commit_text(trace)}.")
    for way in explanation.workarounds[:1]:
        yield Part("text", f"Way back{where}: {way_text(way, metric, good)}.")


def links(found: Bisected, explanation: Explanation, causes: Sequence[Cause]) -> Iterator[Part]:
    for cause in [cause for cause in causes if cause.file][:1]:
        for text, url in source_links(found.measured, (explanation.good, explanation.slow), cause):
            yield Part("link", text, detail=url)
    trace = explanation.commit
    if trace and (commit := trace.ended.commit) and commit.url and commit.confirmed:
        yield Part("link", f"The commit, {commit.hash[:SHORT_HASH]}", detail=commit.url)


def sections(explanation: Explanation, metric: Metric) -> Iterator[Part]:
    good, slow = explanation.good.candidate.id, explanation.slow.candidate.id
    yield from _reason(explanation, good, slow, metric)
    yield from _script(explanation)
    yield from _ways_back(explanation, good, slow)
    if explanation.commit:
        yield from _commit(explanation.commit)


def _reason(explanation: Explanation, good: str, slow: str, metric: Metric) -> Iterator[Part]:
    if explanation.profiles is None:
        return
    old, new = explanation.profiles
    kind = metric.profiled or "calls"
    yield Part("heading", "Where the memory went" if kind == "allocations" else "Where the time went")
    if explanation.causes:
        yield from profile(explanation.causes, good, slow, metric)
    elif old.call_graph or not old.note:
        yield Part("text", "Nothing in the two profiles explains a fair share of the step.")
    if old.call_graph and any(item.callers for item in new.call_graph):
        caption = (
            f"Each bar is as wide as its time in {slow}, and stands under its caller. The redder it is, the more of "
            f"that time is new since {good}. Point at a bar for its figures."
        )
        yield Part("flame", caption, flames=flames(*explanation.graphs))
    if note := new.note or old.note:
        yield Part("text", f"The profile is partial: {note}.")


def profile(causes: Sequence[Cause], good: str, slow: str, metric: Metric) -> Iterator[Part]:
    kind = metric.profiled or "calls"
    yield Part(
        "text",
        f"{'Sizes' if kind == 'allocations' else 'Times'} are {HOW_IT_WAS_PROFILED[kind]}. The share is each row's own "
        "doing: what unchanged code spends is put down to the changed function that calls it.",
    )
    yield Part("table", rows=[["what grew", "kind", good, slow, "share of the step", "calls"], *map(_row, causes)])
    for cause in [cause for cause in causes if cause.callers][:1]:
        yield Part("text", f"How {cause.name} is reached, from the nearest caller outwards:")
        callers = [[caller.name, calls_text(caller.before, caller.after)] for caller in cause.callers]
        yield Part("table", rows=[["caller", "calls that it makes"], *callers])


def _row(cause: Cause) -> list[str]:
    calls = "" if cause.calls_after is None else calls_text(cause.calls_before or 0, cause.calls_after)
    kind = f"{cause.kind}, {cause.code.replace('same', 'unchanged')}" if cause.code else cause.kind
    amounts = amount_text(cause, cause.before), amount_text(cause, cause.after)
    return [cause.name, kind, *amounts, share_text(cause.share or 0.0), calls]


def _script(explanation: Explanation) -> Iterator[Part]:
    if explanation.script or explanation.scripts_tried:
        yield Part("heading", "A small script")
    if small := explanation.script:
        yield Part("text", f"This is {small.reproducer.file}. The report for an issue shows it in place of your code.")
        yield Part("code", small.script.code, detail="python")
    elif explanation.scripts_tried:
        yield Part("text", "None with made-up data shows the step:")
        yield from (Part("item", text) for text in explanation.scripts_tried)


def _ways_back(explanation: Explanation, good: str, slow: str) -> Iterator[Part]:
    tried = explanation.ways_tried
    if not (tried or explanation.workarounds or explanation.tips):
        return
    yield Part("heading", "The way back")
    if explanation.workarounds:
        yield Part("text", "Fresh processes confirmed each of these:")
        yield _table_of_ways(explanation.workarounds, good, slow)
    elif tried:
        left = f" The time did not suffice for {tried.left} more." if tried.left else ""
        yield Part("text", f"None of the {tried.tried} settings that were tried on {slow} is a cure.{left}")
    if explanation.tips:
        yield Part("text", f"These are tips and no cures, since they help {good} as much:")
        yield _table_of_ways(explanation.tips, good, slow)


def _table_of_ways(ways: Sequence[Workaround], good: str, slow: str) -> Part:
    heading = ["what to type", f"against {slow}", f"against {good} (95% interval)", "result"]
    rows = [
        [way.setting, times(way.against_slow.estimate), way.ratio.text(), SAME_RESULT[way.same_result]] for way in ways
    ]
    return Part("table", rows=[heading, *rows])


def _commit(trace: CommitTrace) -> Iterator[Part]:
    traced, text = trace.ended, commit_text(trace)
    yield Part("heading", "The commit")
    yield Part("text", f"{text}." if traced.outcome == "found" else f"It was {text}.")
    if traced.commit:
        yield Part("text", "Nothing was compiled: each commit's Python files were laid over the released wheel.")
    if traced.likely:
        yield Part("text", "These are guesses, and none of them is confirmed:")
    for guess in traced.likely:
        about = f'{guess.hash[:SHORT_HASH]} "{guess.subject}": {guess.why}'
        yield Part("link", about, detail=guess.url) if guess.url else Part("item", about)
