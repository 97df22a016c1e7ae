"""Compares two processes' whole results, for `--metric result`. Only the differences go on record."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from bisector.measure.results import printed, values, written
from bisector.measure.results.values import Part, Tolerance, Versions
from bisector.measure.session import Session
from bisector.model.comparison import Compared, Difference
from bisector.model.metrics.result import Result
from bisector.privacy import anonymous
from bisector.probe.protocol import files, wire
from bisector.words import printable

MOST_DIFFERENCES = 50
"""That a block keeps. More random parts than this leave no hope of finding a steady one."""
MOST_PRINTED = 32_000_000
"""Bytes of output that are compared."""
LONGEST_QUOTE = 80
LEAD = 20
"""Characters that a long quote keeps before the first one that differs."""


@dataclass(frozen=True)
class Kept:
    """One process's result."""

    candidate: str
    parts: dict[str, Part] | None
    """None when nothing was returned."""
    output: str
    is_cut_short: bool
    versions: dict[str, str]
    files: written.Written = field(default_factory=dict)


def read(opened: Session, metric: Result) -> Kept | None:
    """None if the process kept none."""
    folder, environment = Path(opened.view.need.scratch), opened.subject.environment
    if not (folder / files.RESULT_PRINTED).exists():
        return None
    with (folder / files.RESULT_PRINTED).open("rb") as file:
        output, is_cut_short = file.read(MOST_PRINTED).decode(errors="replace"), bool(file.read(1))
    own_folders = [str(Path(environment.executable).parent.parent), str(folder)]
    own_folders += [opened.view.prefix] if opened.view.prefix else []
    parts = None
    if (folder / files.RESULT_PARTS).exists():
        listed = wire.decode(values.without_folders((folder / files.RESULT_PARTS).read_text(), own_folders).encode())
        parts = values.parts_from(listed, (folder / files.RESULT_NUMBERS).read_bytes())
    versions = environment.versions() | {"python": environment.minor}
    output, wrote = values.without_folders(output, own_folders), written.read(opened.view) if metric.with_files else {}
    return Kept(opened.subject.candidate, parts, output, is_cut_short, versions, wrote)


def compare(own: Kept, other: Kept, metric: Result) -> Compared:
    tolerance = Tolerance(metric.tolerance, of_whole_numbers=bool(metric.given_tolerance))
    versions: Versions = {(version, other.versions.get(name, "")) for name, version in own.versions.items()}
    figures, timings = 0, []
    if own.parts is None and other.parts is None:
        found = printed.compare(own.output, other.output, tolerance, versions)
        differences, figures = list(found.differences.values()), len(found.figures)
        parts, timings = figures + found.wordings, found.timings
        unread = "" if parts else "it returns nothing, and prints nothing but versions and timings, if anything"
        if own.is_cut_short or other.is_cut_short:
            unread = f"it prints more than the {MOST_PRINTED:,} bytes that are compared"
    else:
        sides = own.parts or values.NOTHING, other.parts or values.NOTHING
        differences, parts, unread = values.differences(*sides, tolerance, versions)
    are_same_versions = own.versions == other.versions
    differences = [*written.differences(own.files, other.files, are_same_versions), *differences]
    if own.files or other.files:
        is_all_there_is = not parts and own.parts is None and other.parts is None and not own.is_cut_short
        unread = "" if is_all_there_is and are_same_versions else unread
        parts += len(own.files.keys() | other.files.keys())
    shown = tuple(map(_fit_to_show, differences[:MOST_DIFFERENCES]))
    left_out = tuple(map(_fit_to_show, timings[:MOST_DIFFERENCES]))
    return Compared(other.candidate, shown, len(differences) - len(shown), parts, _safe(unread), figures, left_out)


def _safe(text: str) -> str:
    return printable(anonymous(text))


def _fit_to_show(difference: Difference) -> Difference:
    """Secrets go before anything is cut, since a piece of one might not be recognised."""
    own, other = _safe(difference.own), _safe(difference.other)
    alike = next((count for count, pair in enumerate(zip(own, other, strict=False)) if pair[0] != pair[1]), None)
    alike = min(len(own), len(other)) if alike is None else alike
    start = alike - LEAD if alike > LONGEST_QUOTE - LEAD else 0
    part, where = (_cut(_safe(place), 0, 2 * LONGEST_QUOTE) for place in (difference.part, difference.where))
    return replace(difference, part=part, where=where, own=_cut(own, start), other=_cut(other, start))


def _cut(text: str, start: int, length: int = LONGEST_QUOTE) -> str:
    return ("…" if start else "") + text[start : start + length] + ("…" if len(text) > start + length else "")
