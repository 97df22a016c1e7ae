"""Lengths of time, sizes and percentages."""

import math
import re
from collections.abc import Mapping

from bisector.errors import InputError

SECONDS_IN = {"": 1, "ms": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
BYTES_IN = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12}
BYTES_IN |= {f"{prefix}b": count for prefix, count in BYTES_IN.items()}
NUMBER_AND_UNIT = re.compile(r"(\d+\.?\d*|\.\d+)([a-z]*)")


class WrongQuantity(InputError, ValueError):
    """Also a ValueError, so that the message gains the option's name."""


def _quantity(typed: str | float, units: Mapping[str, float], example: str) -> float:
    """The sum of the parts, as in `1h30m`."""
    text = str(typed).strip().lower().replace(" ", "")
    parts = NUMBER_AND_UNIT.findall(text)
    understood = "".join(number + unit for number, unit in parts if unit in units)
    if not parts or understood != text:
        raise WrongQuantity(f"{typed!r} is not {example}.")
    return sum(float(number) * units[unit] for number, unit in parts)


def seconds(text: str | float) -> float:
    return _quantity(text, SECONDS_IN, "a length of time such as 90, 30m or 2h")


def minutes(text: str) -> int:
    """A Slurm job's limit: a bare whole number counts minutes, as in Slurm itself, where 0 would mean no limit."""
    length = seconds(f"{text}m" if text.isdigit() else text)
    return max(1, math.ceil(length / SECONDS_IN["m"]))


def size(text: str) -> int:
    return int(_quantity(text, BYTES_IN, "a size such as 500MB or 20GB"))


def threshold(given: str | float) -> float:
    """`5%`, or the same as a share: 0.05."""
    text = str(given).strip()
    is_percentage = text.endswith("%")
    try:
        share = float(text.removesuffix("%")) / (100 if is_percentage else 1)
    except ValueError:
        share = math.nan
    if share >= 1 and not is_percentage:
        raise WrongQuantity(f"{text} could be a percentage or a ratio. Write it as a percentage, such as 5%.")
    if not 0 < share < math.inf:
        raise WrongQuantity(f"{text} is not a percentage above zero, such as 5%.")
    return share


def number_text(number: float) -> str:
    """Never with an exponent, which would be read as a unit."""
    return f"{number:.9f}".rstrip("0").removesuffix(".")


def percentage_text(share: float) -> str:
    return f"{number_text(100 * share)}%"


def bytes_text(count: int) -> str:
    """In the largest unit that loses nothing."""
    unit = next(unit for unit in ("tb", "gb", "mb", "kb", "b") if count % BYTES_IN[unit] == 0)
    return f"{count // BYTES_IN[unit]}{unit.upper()}"
