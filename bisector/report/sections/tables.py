"""The tables that every form of report shares. The first row is the heading."""

from collections import Counter
from collections.abc import Sequence

from bisector.model.evidence import Ratio
from bisector.model.findings import Bisected, Findings, Sides
from bisector.model.metrics import metric_in_a_result
from bisector.model.metrics.duration import Duration
from bisector.model.result import DiagnoseResult, GateResult, Judged, RunResult
from bisector.report.sentences import entries
from bisector.words import counted, duration_text, short, times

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
SWITCH_WORDS = {"bad": "bad again", "good": "good again", "another": "changes again"}


def main_table(findings: Findings) -> Table:
    result = findings.result
    if isinstance(result, RunResult):
        return _versions(findings.followed, result)
    return _entries(result.workloads, GATE_WORDS) if isinstance(result, GateResult) else _sweep(result)


def _marks(found: Bisected) -> dict[str, str]:
    marks = {}
    for step in found.verdict.steps:
        marks[found.axis[step.after].id] = "slower" if step.ratio.estimate > 1 else "faster"
    for other in found.steps_of_a_dependency:
        marks[other.after.id] = "slower" if other.step.ratio and other.step.ratio.estimate > 1 else "faster"
    for switch in found.other_switches:
        marks[found.axis[switch.after].id] = SWITCH_WORDS[switch.to]
    for slowdown in found.slowdowns:  # a nightly or a commit before that candidate may get the mark instead
        marks.pop(found.axis[slowdown.among_candidates.after].id, None)
    if found.first and found.largest:
        marks[found.largest.named.after.id] = "largest step"
        good, bad = found.first.named.ids
        if found.first.may_not_be_first:
            marks.setdefault(bad, "slower")
        else:
            marks |= {good: "last good", bad: "first bad"}
    return marks


def _versions(found: Bisected, result: RunResult) -> Table:
    if found.metric.is_a_number:
        columns = [found.metric.heading, "change (95% interval)"]
    else:
        what = "workload" if found.metric.counts_failures else f"result against {found.record.ends()[0].id}"
        columns = [what, "processes"]
    measured, untested, marks = {row.version: row for row in result.measured}, found.measured.untested, _marks(found)
    figures, rows = _figures(found, result), []
    for candidate in found.in_order:
        name, swap = candidate.id, candidate.swap
        is_a_mixture = swap and name != f"{swap.package} {swap.version}"  # which never came out
        day = "" if is_a_mixture else candidate.day
        if name in measured:
            is_rough = found.metric.is_a_number and not measured[name].blocks
            remarks = filter(None, (marks.get(name), "one run" * is_rough, "yanked" * bool(candidate.source.yanked)))
            rows.append([name, day, *figures[name], ", ".join(remarks)])
        elif name in untested:
            rows.append([name, day, *[""] * len(columns), f"untested: {untested[name][:LONGEST_REASON]}"])
    return [["version", "date", *columns, ""], *_thinned(rows, marks)]


def public_versions(found: Bisected, result: RunResult) -> Table:
    """Without the ratios, which are the user's program's, and without what that printed as it failed."""
    heading, *rows = ([*row[:3], row[-1].partition(":")[0]] for row in _versions(found, result))
    releases = {candidate.id for candidate in found.axis}
    return [heading, *(row for row in rows if row[0] in releases)]


def _steps(found: Bisected, result: RunResult) -> dict[str, tuple[str, Ratio]]:
    """By the version after each step: the one before it, and the ratio that was confirmed."""
    steps = {found.axis[step.after].id: (found.axis[step.before].id, step.ratio) for step in found.verdict.steps}
    followed = (step for one in found.slowdowns for step in (one.compared, one.narrowest, one.named))
    for step in (*found.steps_of_a_dependency, *followed):
        steps |= {step.after.id: (step.before.id, step.step.ratio)} if step.step.ratio else {}
    return steps or ({found.axis[-1].id: (found.axis[0].id, result.endpoints)} if result.endpoints else {})


def _figures(found: Bisected, result: RunResult) -> dict[str, list[str]]:
    """A step has one ratio, the confirmed one. Times were taken at other moments, so they follow from the ratios."""
    steps, metric = _steps(found, result), found.metric
    values: dict[str, float] = {}
    figures = {}
    for row in result.measured:
        if row.ratio is None or row.value is None:
            figures[row.version] = [row.behaviour or "", found.tallies.get(row.version, "")]
            continue
        before, ratio = steps.get(row.version, ("", None))
        values[row.version] = row.value
        if isinstance(metric, Duration) and row.ratio.high is not None:
            first = next(iter(values.values()))
            values[row.version] = (
                values[before] * ratio.estimate if ratio and before in values else first * row.ratio.estimate
            )
        value = "over " * (row.ratio.high is None) + metric.value_text(values[row.version])
        figures[row.version] = [value, f"{ratio.text()} of {before}" if ratio else ""]
    return figures


def _thinned(rows: Table, marks: dict[str, str]) -> Table:
    if len(rows) <= MOST_ROWS:
        return rows
    marked = [position for position, row in enumerate(rows) if row[0] in marks][:MOST_ROWS]
    evenly_spread = range(0, len(rows), 2 * len(rows) // MOST_ROWS)
    kept = sorted({*marked, *evenly_spread, len(rows) - 1})
    more = ["…", *[""] * (len(rows[0]) - 2), f"{len(rows) - len(kept)} more in result.json"]
    return [*(rows[position] for position in kept), more]


def checks_of_a_run(findings: Findings) -> Table:
    """The bad end against the good one, in each of a run's several checks."""
    followed = findings.followed.check.name
    heading, *rows = _entries(findings.checks_at_the_ends, RUN_WORDS)
    return [[*heading, ""], *([*row, "followed" if row[0] == followed else ""] for row in rows)]


def _entries(workloads: Sequence[Judged], words: dict[str, str]) -> Table:
    """The worst first, and without the columns that none of them fills."""
    shown, folded = entries.shown_and_folded(workloads)
    table = [["workload", "metric", "threshold", "before → after", "ratio (95% interval)", "verdict", "calls", ""]]
    for entry in shown:
        limit, ratio = (
            metric_in_a_result(entry.metric).limit_text(entry.threshold),
            entry.ratio.text() if entry.ratio else "",
        )
        calls, observed = f"{entry.calls:,}" if entry.calls else "", (entry.observed or "")[:LONGEST_REASON]
        limit += f" beyond a known {times(entry.accepted.factor)}" if entry.accepted else ""
        values = entry.values.text if entry.values else ""
        table.append([entry.name, entry.metric, limit, values, ratio, words[entry.verdict], calls, observed])
    for word, count in Counter(words[entry.verdict] for entry in folded).items():
        ratios = [entry.ratio.estimate for entry in folded if entry.ratio and words[entry.verdict] == word]
        span = f"from {times(min(ratios))} to {times(max(ratios))}" if ratios else ""
        table.append([f"{count} more" if shown else counted(count, "workload"), "", "", "", span, word, "", ""])
    filled = [column for column in range(len(table[0])) if any(row[column] for row in table[1:])]
    return [[row[column] for column in filled] for row in table]


def _sweep(result: DiagnoseResult) -> Table:
    table = [["parameter", "to finish", "to return", ""]]
    for point in result.sweep:
        durations = [duration_text(seconds) if seconds else "" for seconds in (point.seconds, point.returned)]
        table.append([f"{point.name}={point.value}", *durations, point.reason])
    return table


def changed_packages(sides: Sides) -> Table:
    rows = [
        [moved.package, short(moved.before or "(absent)"), short(moved.after or "(absent)")] for moved in sides.moved
    ]
    return [["package", sides.before.candidate.id, sides.after.candidate.id], *rows]
