"""plot.png. The same record gives the same bytes."""

import io
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, product
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from bisector import findings
from bisector.inquiry.bisection import Bisection
from bisector.model.evidence import Ratio
from bisector.model.record import Record
from bisector.model.result import DiagnoseResult, GateResult, RunResult
from bisector.model.stage import CANDIDATES
from bisector.words import duration_text, printable

BLUE, RED, GREY = "#0b5cad", "#c8372d", "#8b949e"
STYLE: dict[Any, object] = {
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
}
MOST_LABELS = 14
LONGEST_LABEL = 28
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
    values = [1.0, *(point.ratio.estimate for point in points)]
    if max(values) > LOG_SCALE_FROM * min(values):
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_minor_formatter(NullFormatter())
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.4g}×"))


def _short(name: str) -> str:
    return printable(name if len(name) <= LONGEST_LABEL else f"{name[: LONGEST_LABEL - 1]}…")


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


def _run(axes: Axes, bisection: Bisection, result: RunResult) -> None:
    check, order = bisection.check, bisection.in_order()
    position_of = {candidate.id: position for position, candidate in enumerate(order)}

    def is_slow(ratio: Ratio) -> bool:
        return ratio.low > 1 + check.threshold / 2 and ratio.estimate > 1 + check.threshold

    _ratios(axes, [Point(position_of[row.version], row.ratio, is_slow(row.ratio)) for row in result.measured])
    looks_for_a_fix = bisection.record.listings[CANDIDATES].reversed
    bar = 1 / (1 + check.threshold) if looks_for_a_fix else 1 + check.threshold
    axes.axhline(bar, color=GREY, lw=0.6, ls=":", label="threshold")
    important = []
    if step := bisection.step or bisection.fix:
        before, after = position_of[step.before.id], position_of[step.after.id]
        important = [after, before]
        label = f"the step: {_short(step.before.id)} → {_short(step.after.id)}"
        axes.axvspan(before, after, color=RED if bisection.step else BLUE, alpha=0.15, lw=1.5, label=label)
    if broken := [position for name, position in position_of.items() if name in bisection.measured.untested]:
        axes.plot(broken, [0.03] * len(broken), "x", color=GREY, transform=axes.get_xaxis_transform(), label="untested")
    axes.margins(y=0.12)
    _labels(axes, [candidate.swap.text() if candidate.swap else candidate.id for candidate in order], important)
    axes.set_ylabel(f"times {check.metric.worse.split()[0]} than {_short(order[0].id)}")
    axes.set_title(printable(f"{result.package}, {check.workload.name}: ratios with 95% intervals"), loc="left")
    axes.legend(frameon=False)


def _gate(axes: Axes, result: GateResult) -> None:
    points = [
        Point(position, workload.ratio, is_slow=workload.verdict == "regression")
        for position, workload in enumerate(result.workloads)
        if workload.ratio
    ]
    _ratios(axes, points)
    axes.plot([1 + workload.threshold for workload in result.workloads], "_", color=GREY, ms=24, label="threshold")
    _labels(axes, [workload.name for workload in result.workloads])
    axes.set_title(printable(f"{result.candidate} against {result.baseline}: ratios with 95% intervals"), loc="left")
    axes.legend(frameon=False)


def _diagnosis(figure: Figure, record: Record, result: DiagnoseResult) -> None:
    names = list(dict.fromkeys(point.name for point in result.sweep))
    first, *others = figure.subplots(1, 1 + len(names), squeeze=False)[0]
    long = record.experiments.get(findings.LONG)
    for series, colour in zip(long.series if long else (), (BLUE, GREY), strict=False):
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


def plot(record: Record) -> bytes:
    assert record.finished
    result, out = record.finished.result, io.BytesIO()
    # A name in a script that the font lacks is drawn as boxes, which is no reason to print a warning.
    with matplotlib.rc_context(), warnings.catch_warnings(action="ignore"):
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(STYLE)
        figure = Figure(figsize=(8, 3.8), dpi=110, layout="constrained")
        if isinstance(result, RunResult):
            _run(figure.subplots(), Bisection(record.of_only_check()), result)
        elif isinstance(result, GateResult):
            _gate(figure.subplots(), result)
        else:
            _diagnosis(figure, record, result)
        FigureCanvasAgg(figure).print_png(out, metadata={"Software": None})  # type: ignore[no-untyped-call]
    return out.getvalue()
