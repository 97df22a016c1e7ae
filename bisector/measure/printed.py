"""From what a script printed, and what its stopwatch is known to have read, to its figures."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import median

from bisector.cache import digest
from bisector.model.metrics.printed_lines import Line, Number, read_line
from bisector.model.printed import MOST_LINES_APART, Figure
from bisector.probe.protocol import Reading

COLOURS = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
REDRAWN = re.compile(r"[\r\x08]+")
"""A progress bar goes back and writes over its line. What stands there in the end counts."""
LONGEST_LINE, LONGEST_LABEL = 400, 100
"""Characters. A longer line is data."""
LONGEST_OWN_LINE = 4000
"""Where the script keeps times of its own, a long line may be all of them as JSON."""
MOST_FIGURES, MOST_VALUES = 500, 200
"""The journal holds them for every process."""
TELLING_DIGITS = 2
"""A bare number with fewer could equal a reading by chance."""
TELLING_DIGITS_OF_A_STORED_TIME = 4
"""More, since the script need not have printed that reading at all."""
Column = list[tuple[Line, Number]]


def read_figures(output: str, readings: Sequence[Reading]) -> tuple[Figure, ...]:
    longest = LONGEST_OWN_LINE if any(reading.is_stored for reading in readings) else LONGEST_LINE
    columns: dict[object, Column] = {}
    for line in map(read_line, _lines(output, longest)):
        for number in line.numbers:
            key = line.words, number.place
            columns[key] = columns.pop(key, [])  # so that they stand in the order in which each was last printed
            columns[key].append((line, number))
    found = [figure for key, column in columns.items() for figure in _figures(key, column, readings)]
    kept = set(sorted(found, key=lambda figure: (figure.is_own, sum(figure.values)))[-MOST_FIGURES:])
    return tuple(figure for figure in found if figure in kept)


def _lines(output: str, longest: int) -> Iterator[str]:
    for line in COLOURS.sub("", output).split("\n"):
        last = next(filter(str.strip, reversed(REDRAWN.split(line))), "")
        if len(last) <= longest:
            yield last.strip()


def _figures(key: object, column: Column, readings: Sequence[Reading]) -> Iterator[Figure]:
    """Lines that look alike may come from different places in the script, as two bare `print(elapsed)` do."""
    if whole := _figure(digest(key), column, readings):
        yield whole
        return
    places = _by_reading(column, readings)
    for count, (index, part) in enumerate(places.items(), 1):
        if figure := _figure(digest(key, index), part, [readings[index]]):
            yield replace(figure, label=f"{figure.label} ({count} of {len(places)})") if len(places) > 1 else figure


def _by_reading(column: Column, readings: Sequence[Reading]) -> dict[int, Column]:
    """Each number goes to the first reading whose next value it is. Any other number is no time, and is left out."""
    places: dict[int, Column] = {}
    for line, number in column:
        for index, reading in enumerate(readings):
            taken = len(places.get(index, ()))
            if _own_reading([number], [reading._replace(values=reading.values[taken : taken + 1])]):
                places.setdefault(index, []).append((line, number))
                break
    return places


def _exact_values(numbers: Sequence[Number], values: Sequence[float]) -> list[float] | None:
    """The readings that were printed as these numbers, if each has one. The middle of a long output is missing."""
    unread = iter(values)
    found = []
    for number in numbers:
        # A hair over half, since the reading may lie on the edge.
        near = (value for value in unread if abs(value - number.value) <= 0.501 * number.last_digit)
        if (value := next(near, None)) is None:
            return None
        found.append(value)
    return found


def _has_digits(numbers: Sequence[Number], digits: int) -> bool:
    return any(number.value >= number.last_digit * 10 ** (digits - 1) for number in numbers)


def _own_reading(numbers: Sequence[Number], readings: Sequence[Reading]) -> tuple[str, list[float]] | None:
    is_telling = _has_digits(numbers, TELLING_DIGITS) or all(number.last_digit < 1 for number in numbers)
    for reading in readings if numbers[0].kind or is_telling else ():
        if numbers[0].kind in ("", reading.kind) and (values := _exact_values(numbers, reading.values)):
            is_exact = values == [number.value for number in numbers]
            if not reading.is_stored or is_exact or _has_digits(numbers, TELLING_DIGITS_OF_A_STORED_TIME):
                return reading.kind, values
    return None


def _figure(key: str, column: Column, readings: Sequence[Reading]) -> Figure | None:
    numbers = [number for _, number in column if number.last_digit > 0]
    if not numbers:
        return None
    own = _own_reading(numbers, readings)
    if not own and not all(number.kind and not number.is_doubtful for number in numbers):
        return None
    kind, printed = own or ("", [number.value for number in numbers])
    values, roundings = [], []
    for number, value in zip(numbers, printed, strict=True):
        size = value * (number.scale or 1.0)
        if 0 < size < math.inf:
            values.append(float(f"{1 / size if (kind or number.kind) == 'rate' else size:.5g}"))
            # A reading that equals its print may have been rounded by the script.
            roundings.append(number.last_digit / value / 2 if value == number.value else 0.0)
    if not values:
        return None
    line, last = column[-1]
    cases = tuple(_label(*pair, with_sizes=True) for pair in column) if 1 < len(column) <= MOST_LINES_APART else ()
    return Figure(
        key=key,
        label=_label(line, last),
        values=tuple(values[-MOST_VALUES:]),
        is_rate=(kind or last.kind) == "rate" or last.is_inverse,
        has_unit=last.scale is not None,
        rounding=round(median(roundings), 4),
        is_own=own is not None,
        cases=cases if len(set(cases)) == len(cases) == len(values) else (),
    )


def _label(line: Line, number: Number, with_sizes: bool = False) -> str:
    def mark_of(other: Number) -> str:
        return f"{other.value:.0f}" if with_sizes and not other.kind and other.last_digit >= 1 else "#"

    marks = ["…" if other is number else mark_of(other) for other in line.numbers]
    text = " ".join("".join(part + mark for part, mark in zip(line.parts, [*marks, ""], strict=True)).split())
    start = max(min(text.find("…") - LONGEST_LABEL // 2, len(text) - LONGEST_LABEL), 0)
    return text[start : start + LONGEST_LABEL]
