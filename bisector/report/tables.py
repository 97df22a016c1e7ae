"""The tables that every form of report shares. The first row is the heading."""

from bisector.inquiry.bisection import Bisection
from bisector.inquiry.moves import moves
from bisector.model.candidate import Side
from bisector.model.record import Record
from bisector.model.result import DiagnoseResult, GateResult, RunResult
from bisector.words import duration_text, percent, times

Table = list[list[str]]
MOST_ROWS = 60
"""A longer table of versions is thinned out to about half of this, so that it fits a screen."""
LONGEST_REASON = 160
"""Characters in a cell. The report gives a longer reason in full below the table."""
MOST_FUNCTIONS = 8
NOISE_IN_A_PROFILE = 0.02
"""A function that grew by less than this share of the whole call is left out."""
GATE_WORDS = {"regression": "fail", "no_regression": "pass", "improvement": "pass", "inconclusive": "cannot tell"}


def main_table(record: Record) -> Table:
    assert record.finished
    result = record.finished.result
    if isinstance(result, RunResult):
        return versions(Bisection(record.of_only_check()), result)
    return gate(result) if isinstance(result, GateResult) else sweep(result)


def _marks(bisection: Bisection) -> dict[str, str]:
    marks = {}
    for step in bisection.other_steps:
        marks[bisection.axis[step.after].id] = "slower" if step.ratio.estimate > 1 else "faster"
    if bisection.step:
        marks |= {bisection.step.before.id: "last good", bisection.step.after.id: "first bad"}
    return marks


def versions(bisection: Bisection, result: RunResult) -> Table:
    metric, untested, marks = bisection.check.metric, bisection.measured.untested, _marks(bisection)
    measured = {row.version: row for row in result.measured}
    rows = []
    for position, candidate in enumerate(bisection.in_order()):
        name, day = candidate.id, candidate.day
        if row := measured.get(name):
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


def _thinned(rows: Table, marks: dict[str, str]) -> Table:
    if len(rows) <= MOST_ROWS:
        return rows
    marked = [position for position, row in enumerate(rows) if row[0] in marks][:MOST_ROWS]
    evenly_spread = range(0, len(rows), 2 * len(rows) // MOST_ROWS)
    kept = sorted({*marked, *evenly_spread, len(rows) - 1})
    more = ["…", "", "", "", "", "", f"{len(rows) - len(kept)} more in result.json"]
    return [*(rows[position] for position in kept), more]


def gate(result: GateResult) -> Table:
    table = [["workload", "metric", "threshold", "ratio (95% interval)", "verdict"]]
    for workload in result.workloads:
        ratio = workload.ratio.text() if workload.ratio else ""
        table.append([workload.name, workload.metric, percent(workload.threshold), ratio, GATE_WORDS[workload.verdict]])
    return table


def sweep(result: DiagnoseResult) -> Table:
    table = [["parameter", "to finish", "to return", ""]]
    for point in result.sweep:
        durations = [duration_text(seconds) if seconds else "" for seconds in (point.seconds, point.returned)]
        table.append([f"{point.name}={point.value}", *durations, point.reason])
    return table


def changed_packages(before: Side, after: Side) -> Table:
    rows = [[name, move.before or "(absent)", move.after or "(absent)"] for name, move in moves(before, after).items()]
    return [["package", before.candidate.id, after.candidate.id], *rows]


def grown_functions(before: dict[str, float], after: dict[str, float]) -> Table:
    """Those whose own time grew most, without a heading."""
    growth = {name: seconds - before.get(name, 0.0) for name, seconds in after.items()}
    noise = NOISE_IN_A_PROFILE * sum(after.values())
    rows = []
    for name in sorted(growth, key=lambda name: -growth[name])[:MOST_FUNCTIONS]:
        if growth[name] > noise:
            earlier = duration_text(before[name]) if before.get(name) else "none"
            rows.append([name, earlier, duration_text(after[name]), f"+{duration_text(growth[name])}"])
    return rows
