"""Compares two returned values, part by part and element by element."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bisector.model.comparison import Difference
from bisector.probe.protocol import ResultPart

Versions = set[tuple[str, str]]
"""Each package's version on the one side, and on the other."""

NEAR_ZERO = 1e-7
"""A smaller number gets the tolerance of this one, or an error of 1e-16 would differ from one of 2e-16."""
ROUNDINGS = 16
"""Of an array's largest element. Where terms cancel, about this much is left of any element, however small."""
ADDRESS = re.compile(r"(?<= at )0x[0-9a-fA-F]+|\b0x0*[57f][0-9a-fA-F]{11}\b")
"""In a repr, or where Linux puts the heap and the libraries. Any other such number may be a checksum."""
FIRST_ITEMS = 4
"""That are quoted of an array whose shape has changed."""
CHUNK = 1 << 20
"""Elements that are compared at once, so that the temporary arrays stay small."""


@dataclass(frozen=True)
class Tolerance:
    share: float
    of_whole_numbers: bool
    """They have no rounding error, so they are held to it only if the user gave it."""

    def allowed(self, size: Any) -> Any:
        return self.share * np.maximum(size, NEAR_ZERO)


@dataclass(frozen=True)
class Part:
    """A `ResultPart`, with its numbers read."""

    kind: str
    text: str = ""
    shape: tuple[int, ...] = ()
    items: Any = ()
    """Texts, or an array of one dimension."""

    @property
    def is_true_or_false(self) -> bool:
        return self.kind == "numbers" and self.items.dtype.kind == "b"

    def item_text(self, position: int) -> str:
        return str(self.items[position])

    def whole_text(self) -> str:
        if self.kind in ("outline", "unread"):
            return self.text
        if not self.shape:
            return self.item_text(0)
        noun = "booleans" if self.is_true_or_false else self.kind
        first = ", ".join(map(self.item_text, range(min(len(self.items), FIRST_ITEMS))))
        more = ", …" if len(self.items) > FIRST_ITEMS else ""
        return f"{'×'.join(map(str, self.shape))} {noun} [{first}{more}]"


NOTHING = {"": Part("texts", items=["None"])}


def without_folders(text: str, folders: Iterable[str]) -> str:
    """Each candidate has its own environment, and perhaps its own copy of the user's folders."""
    for folder in sorted(folders, key=len, reverse=True):
        if folder.count("/") > 1:
            text = text.replace(folder, "<folder>")
    return re.sub(r"(?<=/lib/python)3\.\d+(?=/)", "", text)


def parts_from(listed: Sequence[ResultPart], numbers: bytes) -> dict[str, Part]:
    parts = {}
    for part in listed:
        is_numbers = part.kind == "numbers"
        items = np.frombuffer(numbers, part.dtype, math.prod(part.shape), part.offset) if is_numbers else part.items
        parts[part.at] = Part(part.kind, part.text, tuple(part.shape), items)
    return parts


def differences(
    own: Mapping[str, Part], other: Mapping[str, Part], tolerance: Tolerance, versions: Versions
) -> tuple[list[Difference], int, str]:
    """With the number of parts that were compared, and one that could not be."""
    found, compared, unread = [], 0, ""
    for at in dict.fromkeys([*own, *other]):
        place, new, old = f"the result{at}", own.get(at), other.get(at)
        if new is None or old is None:
            texts = (part.whole_text() if part else "absent" for part in (new, old))
            found.append(Difference(place, place, *texts))
        elif new.kind == old.kind == "unread":
            unread = unread or f"{place} is {new.text}, which cannot be compared"
        elif _form(new) != _form(old):
            found.append(Difference(place, place, new.whole_text(), old.whole_text()))
        elif new.kind != "outline":
            compared += 1
            if difference := _among_items(place, new, old, tolerance, versions):
                found.append(difference)
    return found, compared, unread or ("" if compared else "the result holds no value")


def _form(part: Part) -> object:
    return part.kind, part.text, part.shape, part.is_true_or_false


def _among_items(place: str, new: Part, old: Part, tolerance: Tolerance, versions: Versions) -> Difference | None:
    if new.kind == "numbers":
        differing = _differing_numbers(new.items, old.items, tolerance)
    else:
        pairs = zip(new.items, old.items, strict=True)
        differing = np.array([one != other and _texts_differ(one, other, versions) for one, other in pairs], bool)
    if not differing.any():
        return None
    first, size = int(differing.argmax()), len(differing)
    index = f"[{', '.join(map(str, np.unravel_index(first, new.shape)))}]" if new.shape else ""
    count = int(differing.sum())
    extent = f"{count:,} of {size:,} values {'differs' if count == 1 else 'differ'}" if size > 1 else ""
    return Difference(place, place + index, new.item_text(first), old.item_text(first), extent)


def _texts_differ(one: str, other: str, versions: Versions) -> bool:
    are_versions = (one.strip("'"), other.strip("'")) in versions
    return not are_versions and ADDRESS.sub("", one) != ADDRESS.sub("", other)


def _differing_numbers(new: NDArray[Any], old: NDArray[Any], tolerance: Tolerance) -> NDArray[np.bool_]:
    """NaN is the same as NaN, and an infinity as one of the same sign."""
    kinds = {new.dtype.kind, old.dtype.kind}
    differing: NDArray[np.bool_] = new != old
    if kinds == {"b"} or (kinds <= {"i", "u"} and not tolerance.of_whole_numbers):
        return differing
    if not differing.any():
        return differing
    wide = np.complex128 if "c" in kinds else np.float64
    rounding = max(float(np.finfo(side.dtype).eps) if side.dtype.kind in "fc" else 0.0 for side in (new, old))
    with np.errstate(all="ignore"):
        largest = min(float(np.abs(side[np.isfinite(side)]).max(initial=0)) for side in (new, old))
        left_by_rounding = min(ROUNDINGS * rounding, tolerance.share) * largest
        for start in range(0, len(new), CHUNK):
            one, other = (side[start : start + CHUNK].astype(wide) for side in (new, old))
            allowed = np.maximum(tolerance.allowed(np.maximum(np.abs(one), np.abs(other))), left_by_rounding)
            are_close = np.isfinite(one) & np.isfinite(other) & (np.abs(one - other) <= allowed)
            differing[start : start + CHUNK] &= ~(are_close | (np.isnan(one) & np.isnan(other)))
    return differing
