"""The tables that every form of report shares. The first row is the heading."""

from bisector.model.events import Record
from bisector.model.result import DiagnoseResult, GateResult, RunResult
from bisector.report.difference import Side, moves
from bisector.report.gate import WORDS
from bisector.report.trail import Trail
from bisector.words import duration_text, interval_text, percent, ratio_text, times, value_text

Table = list[list[str]]
MOST_ROWS = 60


def main_table(record: Record) -> Table:
    assert record.finished
    result = record.finished.result
    if isinstance(result, RunResult):
        return versions(record, result)
    return gate(result) if isinstance(result, GateResult) else sweep(result)


def versions(record: Record, result: RunResult, check: int = 0) -> Table:
    trail, metric = Trail(record, check), record.question.checks[check].metric
    order, untested = trail.in_order(), record.untested(check)
    rows = {row.version: row for row in result.measured}
    marks = {trail.axis[step.after].id: "slower" if step.ratio.estimate > 1 else "faster" for step in trail.other_steps}
    if trail.step:
        marks |= {trail.step.before.id: "last good", trail.step.after.id: "first bad"}
    table = []
    for candidate in order:
        if row := rows.get(candidate.id):
            first = candidate is order[0]
            cells = [
                value_text(row.value, metric),
                times(row.ratio.estimate),
                "" if first else interval_text(row.ratio),
            ]
            mark = ", ".join(filter(None, [marks.get(candidate.id), "yanked" * candidate.yanked]))
            table.append([candidate.id, candidate.date[:10], *cells, str(row.blocks), mark])
        elif candidate.id in untested:
            table.append(
                [candidate.id, candidate.date[:10], "", "", "", "", f"untested: {untested[candidate.id][:160]}"]
            )
    if len(table) > MOST_ROWS:
        marked = [i for i, row in enumerate(table) if row[0] in marks][:MOST_ROWS]
        kept = sorted({*marked, *range(0, len(table), len(table) // 30), len(table) - 1})
        table = [*(table[i] for i in kept), ["…", "", "", "", "", "", f"{len(table) - len(kept)} more in result.json"]]
    heading = (
        "version",
        "date",
        "value" if metric.kind == "output" else metric.kind,
        "ratio",
        "95% interval",
        "blocks",
        "",
    )
    return [list(heading), *table]


def gate(result: GateResult) -> Table:
    rows = [
        [
            item.name,
            item.metric,
            percent(item.threshold),
            ratio_text(item.ratio) if item.ratio else "",
            WORDS[item.verdict],
        ]
        for item in result.workloads
    ]
    return [["workload", "metric", "threshold", "ratio (95% interval)", "verdict"], *rows]


def sweep(result: DiagnoseResult) -> Table:
    rows = [
        [
            f"{point.name}={point.value}",
            *(duration_text(s) if s else "" for s in (point.seconds, point.returned)),
            point.reason,
        ]
        for point in result.sweep
    ]
    return [["parameter", "to finish", "to return", ""], *rows]


def changed_packages(before: Side, after: Side) -> Table:
    rows = [[name, old or "(absent)", new or "(absent)"] for name, (old, new) in moves(before, after).items()]
    return [["package", before.candidate.id, after.candidate.id], *rows]


def grown(before: dict[str, float], after: dict[str, float], names: tuple[str, str]) -> Table:
    """The functions whose own time grew most. Growth under 2% of the whole is noise."""
    growth = {name: seconds - before.get(name, 0.0) for name, seconds in after.items()}
    top = [
        name for name in sorted(growth, key=lambda name: -growth[name])[:8] if growth[name] > 0.02 * sum(after.values())
    ]
    rows = [
        [
            name,
            duration_text(before[name]) if before.get(name) else "none",
            duration_text(after[name]),
            f"+{duration_text(growth[name])}",
        ]
        for name in top
    ]
    return [["function", *names, "growth"], *rows]
