"""The tables that every form of report shares. The first row is the heading."""

from collections import Counter
from collections.abc import Sequence

from bisector.inquiry.behaviour import judge_of
from bisector.inquiry.stages.bisection import Bisection
from bisector.inquiry.stages.moves import moves
from bisector.model.candidate import Side
from bisector.model.metrics import metric_in_a_result
from bisector.model.record import Record
from bisector.model.result import DiagnoseResult, GateResult, Judged, RunResult
from bisector.report import behaviour
from bisector.report.sentences import entries
from bisector.words import counted, duration_text, times

Table = list[list[str]]
MOST_ROWS = 60
"""A longer table of versions is thinned out to about half of this, so that it fits a screen."""
LONGEST_REASON = 160
"""Characters in a cell. The report gives a longer reason in full below the table."""
GATE_WORDS = {
    "regression": "fail",
    "no_regression": "pass",
    "improvement": "pass",
    "inconclusive": "cannot tell",
    "untested": "untested",
}
RUN_WORDS = GATE_WORDS | {
    "regression": "worse",
    "no_regression": "same",
    "improvement": "better",
    "inconclusive": "not settled",
}


def main_table(record: Record) -> Table:
    assert record.finished
    result = record.finished.result
    if isinstance(result, RunResult):
        return versions(Bisection(record.of_followed_check()), result)
    return gate(result) if isinstance(result, GateResult) else sweep(result)


def _marks(bisection: Bisection) -> dict[str, str]:
    marks = {}
    for step in bisection.verdict.steps:
        marks[bisection.axis[step.after].id] = "slower" if step.ratio.estimate > 1 else "faster"
    for switch in behaviour.other_switches(bisection):
        marks[bisection.axis[switch.after].id] = behaviour.MARKS[switch.to]
    for narrowing in (one.narrowing for one in (bisection, bisection.largest) if len(one.narrowing) > 1):
        marks.pop(narrowing[0].after.id, None)  # a nightly or a commit before it has the mark
    if bisection.largest.step:
        marks[bisection.largest.step.after.id] = "largest step"
    if bisection.step and bisection.may_not_be_first:
        marks.setdefault(bisection.step.after.id, "slower")
    elif bisection.step:
        marks |= {bisection.step.before.id: "last good", bisection.step.after.id: "first bad"}
    return marks


def versions(bisection: Bisection, result: RunResult) -> Table:
    if not bisection.check.metric.is_a_number:
        return _behaviours(bisection, result)
    metric, untested, marks = bisection.check.metric, bisection.measured.untested, _marks(bisection)
    measured = {row.version: row for row in result.measured}
    rows = []
    for position, candidate in enumerate(bisection.in_order()):
        name, day = candidate.id, candidate.day
        if (row := measured.get(name)) and row.ratio:
            value = "" if row.value is None else metric.value_text(row.value)
            interval = row.ratio.interval_text() if position else ""
            remarks = [marks[name]] if name in marks else []
            if candidate.source.yanked:
                remarks.append("yanked")
            rows.append([name, day, value, times(row.ratio.estimate), interval, str(row.blocks), ", ".join(remarks)])
        elif name in untested:
            rows.append([name, day, "", "", "", "", f"untested: {untested[name][:LONGEST_REASON]}"])
    heading = ["version", "date", metric.heading, "ratio", "95% interval", "blocks", ""]
    return [heading, *_thinned(rows, marks)]


def _behaviours(bisection: Bisection, result: RunResult) -> Table:
    judge, untested, marks = judge_of(bisection.measured), bisection.measured.untested, _marks(bisection)
    measured = {row.version: row.behaviour for row in result.measured}
    rows = []
    for candidate in bisection.in_order():
        name, day = candidate.id, candidate.day
        if does := measured.get(name):
            remarks = filter(None, (marks.get(name), "yanked" if candidate.source.yanked else ""))
            rows.append([name, day, does, judge.tally(name), ", ".join(remarks)])
        elif name in untested:
            rows.append([name, day, "", "", f"untested: {untested[name][:LONGEST_REASON]}"])
    what = "workload" if bisection.check.metric.counts_failures else f"result against {judge.good_end}"
    return [["version", "date", what, "processes", ""], *_thinned(rows, marks)]


def _thinned(rows: Table, marks: dict[str, str]) -> Table:
    if len(rows) <= MOST_ROWS:
        return rows
    marked = [position for position, row in enumerate(rows) if row[0] in marks][:MOST_ROWS]
    evenly_spread = range(0, len(rows), 2 * len(rows) // MOST_ROWS)
    kept = sorted({*marked, *evenly_spread, len(rows) - 1})
    more = ["…", *[""] * (len(rows[0]) - 2), f"{len(rows) - len(kept)} more in result.json"]
    return [*(rows[position] for position in kept), more]


def gate(result: GateResult) -> Table:
    return _entries(result.workloads, GATE_WORDS)


def checks_of_a_run(record: Record) -> Table:
    """The bad end against the good one, in each of a run's several checks. Only a heading where there is one."""
    followed = record.of_followed_check().check.name
    heading, *rows = _entries(entries.of_a_run(record), RUN_WORDS)
    return [[*heading, ""], *([*row, "followed" if row[0] == followed else ""] for row in rows)]


def _entries(workloads: Sequence[Judged], words: dict[str, str]) -> Table:
    """The worst first, and without the columns that none of them fills."""
    shown, folded = entries.shown_and_folded(workloads)
    table = [["workload", "metric", "threshold", "ratio (95% interval)", "verdict", "calls", ""]]
    for entry in shown:
        limit, ratio = (
            metric_in_a_result(entry.metric).limit_text(entry.threshold),
            entry.ratio.text() if entry.ratio else "",
        )
        calls, observed = f"{entry.calls:,}" if entry.calls else "", (entry.observed or "")[:LONGEST_REASON]
        table.append([entry.name, entry.metric, limit, ratio, words[entry.verdict], calls, observed])
    for word, count in Counter(words[entry.verdict] for entry in folded).items():
        ratios = [entry.ratio.estimate for entry in folded if entry.ratio and words[entry.verdict] == word]
        span = f"from {times(min(ratios))} to {times(max(ratios))}" if ratios else ""
        table.append([f"{count} more" if shown else counted(count, "workload"), "", "", span, word, "", ""])
    filled = [column for column in range(len(table[0])) if any(row[column] for row in table[1:])]
    return [[row[column] for column in filled] for row in table]


def sweep(result: DiagnoseResult) -> Table:
    table = [["parameter", "to finish", "to return", ""]]
    for point in result.sweep:
        durations = [duration_text(seconds) if seconds else "" for seconds in (point.seconds, point.returned)]
        table.append([f"{point.name}={point.value}", *durations, point.reason])
    return table


def changed_packages(before: Side, after: Side) -> Table:
    rows = [[name, move.before or "(absent)", move.after or "(absent)"] for name, move in moves(before, after).items()]
    return [["package", before.candidate.id, after.candidate.id], *rows]
