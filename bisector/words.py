"""Numbers and users' text, fit for print."""

import re
from collections.abc import Sequence

ESCAPES = re.compile(
    r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
"""Terminal colours, control characters, marks that turn the direction of text, and what XML cannot hold."""
SIZE_UNITS = (("GB", 1e9), ("MB", 1e6), ("kB", 1e3))
TIME_UNITS = (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6))
MINUTES_FROM = 120
"""Seconds. Below two minutes, whole minutes would be too coarse."""
NEAR_ONE = 0.2
"""A ratio this close to 1 gets a third decimal, so that a change of 5% shows with two digits."""


def printable(text: str) -> str:
    """Without anything that a terminal, an XML parser or a CI runner would act on."""
    text = ESCAPES.sub("", text).replace("##[", "## [")
    return re.sub(r"^(\s*)::", r"\1: :", text, flags=re.M)


def size_text(size: float) -> str:
    for unit, scale in SIZE_UNITS:
        if size >= scale:
            decimals = 1 if size < 10 * scale else 0
            return f"{size / scale:.{decimals}f} {unit}"
    return f"{size:.0f} B"


def duration_text(seconds: float) -> str:
    if seconds >= MINUTES_FROM:
        return f"{seconds / 60:.0f} min"
    unit, scale = next((pair for pair in TIME_UNITS if seconds >= pair[1]), ("ns", 1e-9))
    three_digits = float(f"{seconds / scale:.3g}")
    return f"{three_digits:g} {unit}"


def factor_text(factor: float) -> str:
    """With about three digits that mean something."""
    if abs(factor - 1) < NEAR_ONE:
        return f"{factor:.3f}"
    if factor < 10:
        return f"{factor:.2f}"
    return f"{factor:.1f}" if factor < 100 else f"{factor:.0f}"


def times(factor: float) -> str:
    return f"{factor_text(factor)}×"


def percent(share: float) -> str:
    return f"{share * 100:.3g}%"


def counted(count: int, noun: str) -> str:
    if count == 1:
        return f"1 {noun}"
    return f"{count} {noun}es" if noun.endswith("s") else f"{count} {noun}s"


def listed(names: Sequence[str], most: int = 8) -> str:
    """Such as "a, b and c", or "a, b and 5 more"."""
    shown = list(names[:most])
    if len(names) > most:
        shown.append(f"{len(names) - most} more")
    if len(shown) < 2:
        return "".join(shown)
    return f"{', '.join(shown[:-1])} and {shown[-1]}"


def base_name(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2]


def short(version: str) -> str:
    """A commit's hash as git shortens it. Any other version stays as it is."""
    return version[:10] if len(version) >= 40 and set(version) <= set("0123456789abcdef") else version
