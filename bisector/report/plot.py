"""plot.png. The same record gives the same bytes."""

import io
import warnings
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from bisector.model.events import Record
from bisector.model.evidence import Ratio
from bisector.model.result import DiagnoseResult, GateResult, RunResult
from bisector.report.trail import MAIN, Trail
from bisector.words import duration_text, printable, worse

BLUE, RED, GREY = "#0b5cad", "#c8372d", "#8b949e"
STYLE: dict[Any, object] = {
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
}
MOST_LABELS = 14
LETTERS_ACROSS = 95
"""About how many fit side by side under the plot."""


def _ratios(axes: Axes, points: Sequence[tuple[int, Ratio, bool]], small: bool = False) -> None:
    """Each point is a position, its ratio, and whether it is slow."""
    for slow, colour in ((False, BLUE), (True, RED)):
        for bound, marker in ((False, "o"), (True, "^")):
            own = [(x, r) for x, r, is_slow in points if is_slow == slow and (r.high is None) == bound]
            if own:
                errors = [
                    [r.estimate - (r.low or r.estimate) for _, r in own],
                    [(r.high or r.estimate) - r.estimate for _, r in own],
                ]
                xs, ys = [x for x, _ in own], [r.estimate for _, r in own]
                axes.errorbar(
                    xs,
                    ys,
                    errors,
                    fmt=marker,
                    color=colour,
                    ms=2 if small else 5,
                    lw=0.5 if small else 1,
                    capsize=0 if small else 3,
                )
    axes.axhline(1, color=GREY, lw=0.6)
    values = [1.0, *(ratio.estimate for _, ratio, _ in points)]
    if max(values) > 4 * min(values):
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_minor_formatter(NullFormatter())
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:.4g}×"))


def _short(name: str) -> str:
    return printable(name if len(name) <= 28 else f"{name[:27]}…")


def _labels(axes: Axes, names: Sequence[str], important: Sequence[int] = ()) -> None:
    gap, chosen = len(names) / MOST_LABELS, list[int]()
    for position in [*important, 0, len(names) - 1, *range(len(names))]:
        if all(abs(position - other) >= gap for other in chosen):
            chosen.append(position)
    chosen.sort()
    texts = [_short(names[position]) for position in chosen]
    neighbours = pairwise(zip(chosen, map(len, texts), strict=True))
    slanted = any((one + other) / 2 + 1 > (b - a) * LETTERS_ACROSS / len(names) for (a, one), (b, other) in neighbours)
    axes.set_xticks(chosen, texts, rotation=30 * slanted, ha="right" if slanted else "center")
    margin = max(0.5, len(names) / 50)
    axes.set_xlim(-margin, len(names) - 1 + margin)


def _run(axes: Axes, record: Record, result: RunResult) -> None:
    trail, check, untested = Trail(record, 0), record.question.checks[0], record.untested(0)
    names = [candidate.id for candidate in trail.in_order()]
    at = {name: position for position, name in enumerate(names)}
    points = [
        (
            at[row.version],
            row.ratio,
            row.ratio.low > 1 + check.threshold / 2 and row.ratio.estimate > 1 + check.threshold,
        )
        for row in result.measured
    ]
    _ratios(axes, points, small=len(points) > 60)
    bar = 1 / (1 + check.threshold) if record.axes[MAIN].reversed else 1 + check.threshold
    axes.axhline(bar, color=GREY, lw=0.6, ls=":", label="threshold")
    important = []
    if step := trail.step or trail.fix:
        important = [at[step.after.id], at[step.before.id]]
        label = f"the step: {_short(step.before.id)} → {_short(step.after.id)}"
        axes.axvspan(important[1], important[0], color=RED if trail.step else BLUE, alpha=0.15, lw=1.5, label=label)
    if broken := [at[name] for name in names if name in untested]:
        axes.plot(broken, [0.03] * len(broken), "x", color=GREY, transform=axes.get_xaxis_transform(), label="untested")
    axes.margins(y=0.12)
    # A swap is labelled by what was swapped in.
    _labels(axes, [name[name.find(" + ") + 1 :] for name in names], important)
    axes.set_ylabel(f"times {worse(check.metric).split()[0]} than {_short(names[0])}")
    axes.set_title(printable(f"{result.package}, {check.workload.name}: ratios with 95% intervals"), loc="left")
    axes.legend(frameon=False)


def _gate(axes: Axes, result: GateResult) -> None:
    items = list(enumerate(result.workloads))
    _ratios(axes, [(x, item.ratio, item.verdict == "regression") for x, item in items if item.ratio])
    axes.plot([1 + item.threshold for _, item in items], "_", color=GREY, ms=24, label="threshold")
    _labels(axes, [item.name for _, item in items])
    axes.set_title(printable(f"{result.candidate} against {result.baseline}: ratios with 95% intervals"), loc="left")
    axes.legend(frameon=False)


def _diagnosis(figure: Figure, record: Record, result: DiagnoseResult) -> None:
    names = list(dict.fromkeys(point.name for point in result.sweep))
    first, *others = figure.subplots(1, 1 + len(names), squeeze=False)[0]
    long = record.experiments.get("long series")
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
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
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
            _run(figure.subplots(), record, result)
        elif isinstance(result, GateResult):
            _gate(figure.subplots(), result)
        else:
            _diagnosis(figure, record, result)
        FigureCanvasAgg(figure).print_png(out, metadata={"Software": None})  # type: ignore[no-untyped-call]
    return out.getvalue()
