"""plot.png. The same record gives the same bytes."""

import io
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Any, Literal

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from bisector.model.candidate import Candidate
from bisector.model.evidence import Ratio
from bisector.model.findings import Bisected, Findings
from bisector.model.measurement import Series
from bisector.model.metrics.behaviour import Behaviour
from bisector.model.metrics.result import tolerance_of
from bisector.model.result import DiagnoseResult, GateResult, Judged, RunResult
from bisector.report.sections import tables
from bisector.report.sentences import entries
from bisector.words import counted, duration_text, printable

BLUE, RED, GREY = "#0b5cad", "#c8372d", "#8b949e"
STYLE: dict[Any, object] = {
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
}
MOST_LABELS = 14
LONGEST_LABEL = 28
LONGEST_NAME, LONGEST_REMARK = 44, 80
GATE_MARGINS, GATE_ROW = 1.2, 0.25
"""Inches."""
VERDICT_COLOURS = {"regression": RED, "inconclusive": GREY, "untested": GREY}
LETTERS_ACROSS = 95
"""About how many fit side by side under the plot."""
CROWDED = 60
"""More points than this are drawn small, or they would overlap."""
LOG_SCALE_FROM = 4
"""Over a wider range of ratios, a linear scale would flatten the small steps."""
FINE_TICKS_UP_TO = 300
"""Over a wider range of times, only the powers of ten have room for a label."""


@dataclass(frozen=True)
class Point:
    position: int
    ratio: Ratio
    is_slow: bool


def _ratios(axes: Axes, points: Sequence[Point]) -> None:
    """A slow point is red, and one that is only a lower bound is a triangle."""
    crowded = len(points) > CROWDED
    sizes: dict[str, Any] = {"ms": 2, "lw": 0.5, "capsize": 0} if crowded else {"ms": 5, "lw": 1, "capsize": 3}
    for is_slow, is_bound in product((False, True), repeat=2):
        alike = [point for point in points if point.is_slow == is_slow and (point.ratio.high is None) == is_bound]
        if not alike:
            continue
        ratios = [point.ratio for point in alike]
        below = [ratio.estimate - (ratio.low or ratio.estimate) for ratio in ratios]
        above = [(ratio.high or ratio.estimate) - ratio.estimate for ratio in ratios]
        axes.errorbar(
            [point.position for point in alike],
            [ratio.estimate for ratio in ratios],
            [below, above],
            fmt="^" if is_bound else "o",
            color=RED if is_slow else BLUE,
            **sizes,
        )
    axes.axhline(1, color=GREY, lw=0.6)
    _scale(axes, "y", [point.ratio.estimate for point in points])


def _scale(axes: Axes, which: Literal["x", "y"], ratios: Sequence[float]) -> None:
    axis, values = axes.xaxis if which == "x" else axes.yaxis, [1.0, *ratios]
    if max(values) > LOG_SCALE_FROM * min(values):
        axes.set(**{f"{which}scale": "log"})
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_minor_formatter(NullFormatter())
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.4g}×"))


def _short(name: str, longest: int = LONGEST_LABEL) -> str:
    return printable(name if len(name) <= longest else f"{name[: longest - 1]}…")


def _tick(candidate: Candidate) -> str:
    """The row's name, but shorter for a swap of one package. Swaps add up, so a later one is more than its last."""
    is_one_swap = candidate.swap and candidate.id.endswith(candidate.swap.text())
    return candidate.swap.text() if candidate.swap and is_one_swap else candidate.id


def _labels(axes: Axes, names: Sequence[str], important: Sequence[int] = ()) -> None:
    """As many as there is room for: the important ones, the ends, and then any."""
    least_gap = len(names) / MOST_LABELS
    texts: dict[int, str] = {}
    for position in [*important, 0, len(names) - 1, *range(len(names))]:
        if all(abs(position - other) >= least_gap for other in texts):
            texts[position] = _short(names[position])
    positions = sorted(texts)

    def overlap(left: int, right: int) -> bool:
        room = (right - left) * LETTERS_ACROSS / len(names)
        return (len(texts[left]) + len(texts[right])) / 2 + 1 > room

    slanted = any(overlap(left, right) for left, right in pairwise(positions))
    labels = [texts[position] for position in positions]
    axes.set_xticks(positions, labels, rotation=30 if slanted else 0, ha="right" if slanted else "center")
    margin = max(0.5, len(names) / 50)
    axes.set_xlim(-margin, len(names) - 1 + margin)


def _run(axes: Axes, found: Bisected, result: RunResult) -> None:
    check, order, first, largest = found.check, found.in_order, found.first, found.largest
    position_of = {candidate.id: position for position, candidate in enumerate(order)}
    draw = _levels if check.metric.is_a_number else _behaviours
    shows = draw(axes, found, result, position_of)
    important = []
    shaded = [("the step", first.narrowest, RED) if first else ("the step", found.fix, BLUE)]
    if first and largest and largest.narrowest != first.narrowest:
        shaded = [("the largest step", largest.narrowest, RED), ("the first step", first.narrowest, GREY)]
    for words, step, colour in shaded:
        if step:
            before, after = position_of[step.before.id], position_of[step.after.id]
            important += [after, before]
            label = f"{words}: {_short(step.before.id)} → {_short(step.after.id)}"
            axes.axvspan(before, after, color=colour, alpha=0.15, lw=1.5, label=label)
    if broken := [position for name, position in position_of.items() if name in found.measured.untested]:
        axes.plot(broken, [0.03] * len(broken), "x", color=GREY, transform=axes.get_xaxis_transform(), label="untested")
    axes.margins(y=0.12)
    _labels(axes, list(map(_tick, order)), important)
    name = _short(check.name, LONGEST_NAME) if len(found.record.checks) > 1 else check.workload.name
    axes.set_title(printable(f"{result.package}, {name}: {shows}"), loc="left")
    if axes.get_legend_handles_labels()[0]:
        axes.legend(frameon=False)


def _levels(axes: Axes, found: Bisected, result: RunResult, position_of: dict[str, int]) -> str:
    """Returns what it shows."""
    check = found.check

    def is_slow(ratio: Ratio) -> bool:
        return ratio.low > 1 + check.threshold / 2 and ratio.estimate > 1 + check.threshold

    rows = result.measured
    _ratios(axes, [Point(position_of[row.version], row.ratio, is_slow(row.ratio)) for row in rows if row.ratio])
    bar = 1 / (1 + check.threshold) if found.looks_for_a_fix else 1 + check.threshold
    axes.axhline(bar, color=GREY, lw=0.6, ls=":", label="threshold")
    axes.set_ylabel(f"times {check.metric.worse.split()[0]} than {_short(next(iter(position_of)))}")
    return "ratios with 95% intervals"


def _behaviours(axes: Axes, found: Bisected, result: RunResult, position_of: dict[str, int]) -> str:
    """Returns what it shows."""
    metric = found.metric
    assert isinstance(metric, Behaviour)
    levels = {metric.unchanged: BLUE, metric.changed: RED}
    levels |= {row.behaviour: GREY for row in result.measured if row.behaviour and row.behaviour not in levels}
    for level, (word, colour) in enumerate(levels.items()):
        positions = [position_of[row.version] for row in result.measured if row.behaviour == word]
        axes.plot(positions, [level] * len(positions), "o", color=colour, ms=2 if len(position_of) > CROWDED else 7)
    axes.set_yticks(range(len(levels)), list(levels))
    axes.set_ylim(-0.6, len(levels) - 0.4)
    if metric.counts_failures:
        return "the versions that were run"
    return f"each result against that of {_short(found.record.ends()[0].id)}, within {tolerance_of(metric):g}"


def _gate(figure: Figure, result: GateResult) -> None:
    """A row for each entry, the worst at the top. Those that are only counted in the table share the last row."""
    axes = figure.subplots()
    shown, folded = entries.shown_and_folded(result.workloads)
    for row, entry in enumerate(shown):
        _entry(axes, row, entry)
    for entry in folded:
        if entry.ratio:
            axes.plot(entry.ratio.estimate, len(shown), "|", color=VERDICT_COLOURS.get(entry.verdict, BLUE), alpha=0.5)
    names = [_short_in_the_middle(entry.name) for entry in shown]
    if folded:
        passed = sum(map(entries.has_passed, folded))
        names.append(f"{counted(passed, 'workload')} that passed" if passed == len(folded) else f"{len(folded)} more")
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.3, -0.7)
    figure.set_figheight(GATE_MARGINS + GATE_ROW * len(names))
    title = printable(f"{_short(result.candidate)} against {_short(result.baseline)}")
    with_ratio = [(row, entry) for row, entry in enumerate([*shown, *folded]) if entry.ratio]
    if not with_ratio:
        axes.set_title(title, loc="left")
        axes.set_xticks([])
        axes.spines["bottom"].set_visible(False)
        return
    bars = sorted({(1 + entry.threshold, min(row, len(shown))) for row, entry in with_ratio})
    axes.plot(*zip(*bars, strict=True), "|", color="black", ms=12, mew=0.8)
    axes.axvline(1, color=GREY, lw=0.6)
    _scale(axes, "x", [entry.ratio.estimate for _, entry in with_ratio if entry.ratio])
    axes.set_title(title, loc="left")
    axes.set_xlabel("ratio, with its 95% interval; a black mark is the threshold")


def _entry(axes: Axes, row: int, entry: Judged) -> None:
    colour, ratio = VERDICT_COLOURS.get(entry.verdict, BLUE), entry.ratio
    if ratio is None:
        text = _short(entry.observed or tables.GATE_WORDS[entry.verdict], LONGEST_REMARK)
        place, backing = axes.get_yaxis_transform(), {"color": "white", "pad": 1}
        axes.text(0.01, row, text, color=colour, va="center", transform=place, bbox=backing, clip_on=True)
        return
    below, above = ratio.estimate - (ratio.low or ratio.estimate), (ratio.high or ratio.estimate) - ratio.estimate
    marker = "o" if ratio.high else ">"
    axes.errorbar(ratio.estimate, row, xerr=[[below], [above]], fmt=marker, color=colour, ms=5, lw=1, capsize=3)


def _short_in_the_middle(name: str) -> str:
    """Benchmarks differ at the end of their names, in their parameters."""
    name, half = " ".join(printable(name).split()), LONGEST_NAME // 2
    return name if len(name) <= LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}"


def _diagnosis(figure: Figure, long_series: Sequence[Series], result: DiagnoseResult) -> None:
    names = list(dict.fromkeys(point.name for point in result.sweep))
    first, *others = figure.subplots(1, 1 + len(names), squeeze=False)[0]
    for series, colour in zip(long_series, (BLUE, GREY), strict=False):
        first.plot(
            np.arange(len(series.finished)) + 1,
            series.finished,
            ".",
            ms=2,
            color=colour,
            label=series.name,
            zorder=3 if colour == BLUE else 2,
        )
        first.legend(frameon=False, markerscale=4)
    first.set(xlabel="call", title="Time to finish each call")
    first.xaxis.set_major_locator(MaxNLocator(integer=True))
    for axes, name in zip(others, names, strict=True):
        points = [point for point in result.sweep if point.name == name and point.seconds]
        axes.plot([point.seconds for point in points], "o-", color=BLUE, label="to finish")
        axes.plot([point.returned for point in points], "o--", color=GREY, label="to return")
        axes.set_xticks(range(len(points)), [printable(point.value) for point in points])
        axes.set(xlabel=name, title=f"Cost against {name}")
        axes.legend(frameon=False)
    for axes in (first, *others):
        axes.set_yscale("log")
        low, high = axes.get_ylim()
        axes.set_ylim(low / 1.5, high * 1.5)
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < FINE_TICKS_UP_TO * low else (1,)))
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: duration_text(value)))
        axes.yaxis.set_minor_formatter(NullFormatter())


def plot(findings: Findings) -> bytes:
    result, out = findings.result, io.BytesIO()
    # A name in a script that the font lacks is drawn as boxes, which is no reason to print a warning.
    with matplotlib.rc_context(), warnings.catch_warnings(action="ignore"):
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(STYLE)
        figure = Figure(figsize=(8, 3.8), dpi=110, layout="constrained")
        if isinstance(result, RunResult):
            _run(figure.subplots(), findings.followed, result)
        elif isinstance(result, GateResult):
            _gate(figure, result)
        else:
            _diagnosis(figure, findings.long_series, result)
        FigureCanvasAgg(figure).print_png(out, metadata={"Software": None})  # type: ignore[no-untyped-call]
    return out.getvalue()
