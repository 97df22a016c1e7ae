"""Lengths of time, sizes and percentages."""

import math
import re
from collections.abc import Mapping

from bisector.errors import InputError


def _quantity(text: str | float, units: Mapping[str, float], example: str) -> float:
    cleaned = str(text).strip().lower().replace(" ", "")
    parts = re.findall(r"(\d+\.?\d*|\.\d+)([a-z]*)", cleaned)
    if not parts or "".join(map("".join, parts)) != cleaned or any(unit not in units for _, unit in parts):
        raise InputError(f"{text!r} is not {example}.")
    return sum(float(number) * units[unit] for number, unit in parts)


def seconds(text: str | float) -> float:
    units = {"": 1, "ms": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
    return _quantity(text, units, "a length of time such as 90, 30m or 2h")


def size(text: str) -> int:
    units = {
        prefix + suffix: 1000**power for power, prefix in enumerate(("", "k", "m", "g", "t")) for suffix in ("", "b")
    }
    return int(_quantity(text, units, "a size such as 500MB or 20GB"))


def positive_seconds(text: str | float, name: str) -> float:
    if (value := seconds(text)) <= 0:
        raise InputError(f"--{name} must be more than zero.")
    return value


def threshold(given: str | float) -> float:
    """`5%`, or the same as a share: 0.05."""
    text = str(given).strip()
    try:
        value = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        value = math.nan
    if value >= 1 and not text.endswith("%"):
        raise InputError(f"--threshold {text} could be a percentage or a ratio. Write it as a percentage, such as 5%.")
    if not 0 < value < math.inf:
        raise InputError(f"--threshold {text} is not a percentage above zero, such as 5%.")
    return value
