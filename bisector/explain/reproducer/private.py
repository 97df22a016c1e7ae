"""The one way by which a recorded word or number gets into a script. It stays only if it is the package's own."""

import math
import re
import string
import sys
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from bisector.probe.protocol.recording import Object, Public, Text

SOURCES = (".py", ".pyi", ".pyx", ".pxi")
LARGEST_EXTENSION = 100_000_000
"""Bytes. A larger library holds kernels, and no names for Python."""
EXAMPLE = re.compile(rb"\s*(>>>|\.\.\.)")
"""A docstring's example has names and values like anybody's."""
OPTION = re.compile(r"\d{0,2}([$A-Za-z][\w.-]{0,47})")
"""It may be counted, as in `15min`."""
NOT_A_WORD = re.compile(r"[ ,;:|./_<>=!*+-]{0,2}")
SUBSCRIPTS = re.compile(r"[A-Za-z.]*(, ?[A-Za-z.]*)*->[A-Za-z.]*")
"""Of `einsum`."""
STAND_INS = {
    r"\d{4}-\d\d(-\d\d([ T][\d:.]+)?)?": "2020-01-01",
    r"(Africa|America|Asia|Australia|Europe|US)/\w+": "UTC",
    r"\^.+|.+\$|.*(\[.+\][+*{]|\\[dws]).*": ".+",
}
"""Text that a package would refuse unless it is a date or a time zone; and a pattern, which must still match."""
TOKEN = re.compile(r"[^\W\d]\w*|[\d.]+")
FORMULA = re.compile(r"[\w. ()<>=!&|~*/+-]+")
"""Such as `price > 10`, if all its names are labels."""
SMALL = 10
"""Whole numbers up to this are axes, places and counts."""
FILLER = "lorem ipsum "
LEAST_TO_SHRINK, LEAST_LEFT = 256, 16


class Unwritable(Exception):
    """No script can make the call. It says what that needs."""


class Vocabulary:
    """The words of the packages' own files."""

    def __init__(self, files: Iterable[Path]) -> None:
        self._files, self._known = list(files), dict[bytes, bool]()

    @cached_property
    def _sources(self) -> list[bytes]:
        return [path.read_bytes() for path in self._files if path.suffix in SOURCES and path.is_file()]

    @cached_property
    def _extensions(self) -> list[bytes]:
        native = (path for path in self._files if path.suffix == ".so" and path.is_file())
        return [path.read_bytes() for path in native if path.stat().st_size < LARGEST_EXTENSION]

    def _has(self, word: str, around: bytes) -> bool:
        pattern = around % re.escape(word.encode())
        if pattern not in self._known:
            texts = (text for text in self._sources if word.encode() in text)
            places = ((text, found.start()) for text in texts for found in re.finditer(pattern, text))
            self._known[pattern] = any(not EXAMPLE.match(text, text.rfind(b"\n", 0, at) + 1) for text, at in places)
        return self._known[pattern]

    def has_option(self, word: str) -> bool:
        return self._has(word, rb"""["']%s["']""")

    def has_name(self, word: str) -> bool:
        return self._has(word, rb"\b%s\b")

    def confirms(self, name: str) -> bool:
        """A name that the probe found on a package's class or module. The user's code may have put it there."""
        return not self._files or self.has_name(name) or any(name.encode() in one for one in self._extensions)


@dataclass
class Words:
    vocabulary: Vocabulary
    labels: Collection[str]
    """Those of the user's tables. They are private, whatever they spell."""
    replaced: dict[str, str] = field(default_factory=dict)

    def label(self, text: str) -> str:
        return self.replaced.setdefault(text, f"c{len(self.replaced)}")

    def _is_an_option(self, text: str) -> bool:
        found = OPTION.fullmatch(text)
        return bool(found and text not in self.labels and self.vocabulary.has_option(found[1]))

    def text(self, value: Text, may_be_an_option: bool) -> str:
        """As Python writes it."""
        if value.length > len(value.text):
            return f"{'b' * value.is_bytes}{FILLER!r} * {max(roughly(value.length // len(FILLER)), 1)}"
        if NOT_A_WORD.fullmatch(value.text) or (may_be_an_option and self._is_an_option(value.text)):
            return "b" * value.is_bytes + repr(value.text)
        if value.text.startswith("#/"):  # a reference inside a JSON document, which must still lead somewhere
            keys = (key if self._is_an_option(key) else self.label(key) for key in value.text.split("/")[1:])
            return repr("/".join(["#", *keys]))
        if SUBSCRIPTS.fullmatch(value.text):
            letters = dict(zip(dict.fromkeys(filter(str.isalpha, value.text)), string.ascii_letters, strict=False))
            return repr("".join(letters.get(character, character) for character in value.text))
        stand_ins = (text for pattern, text in STAND_INS.items() if re.fullmatch(pattern, value.text))
        is_a_label = value.text in self.labels
        return repr(self.label(value.text) if is_a_label else next(stand_ins, None) or self._formula(value.text))

    def _formula(self, text: str) -> str:
        """Any other text becomes a label."""
        names = {token for token in TOKEN.findall(text) if token.isidentifier()} - {"and", "or", "not"}
        if not (FORMULA.fullmatch(text) and names and all(name in self.labels for name in names)):
            return self.label(text)

        def made_up(token: re.Match[str]) -> str:
            return self.label(token[0]) if token[0] in names else token[0] if token[0].isalpha() else "0.5"

        return TOKEN.sub(made_up, text)

    def attribute(self, name: str | Text) -> str:
        """A plain string is one that the package's own class has."""
        text = name.text if isinstance(name, Text) else name
        if text.startswith("_") and not text.endswith("__"):
            raise Unwritable("a name that is not public")
        if isinstance(name, Text):
            return text if text not in self.labels and self.vocabulary.has_name(text) else self.label(text)
        return text if self.vocabulary.confirms(text) else self.label(text)

    def keyword(self, name: str | Text) -> str:
        """A plain string is one that the package's function declares."""
        if isinstance(name, Text):
            return name.text if name.text.isidentifier() and self._is_an_option(name.text) else self.label(name.text)
        return name if self.vocabulary.confirms(name) else self.label(name)

    def public(self, name: Public) -> Public:
        parts = filter(None, (*name.module.split(".")[1:], *name.path.split(".")))
        if name.module not in sys.stdlib_module_names and not all(map(self.vocabulary.confirms, parts)):
            raise Unwritable("a name that the program has added to the package")
        return name

    def kind(self, value: Object) -> str:
        """A package can make a class with a name that the user chose."""
        return value.kind if self.vocabulary.confirms(value.kind) else "object"


def roughly(number: float, digits: int = 1) -> int:
    """Rounded down, so that it still fits wherever the number did."""
    unit: int = 10 ** max(len(str(int(abs(number)))) - digits, 0)
    return int(abs(number)) // unit * unit * (-1 if number < 0 else 1)


@dataclass
class Numbers:
    """A number stays if it is small or the size of something. Of any other, only the magnitude does."""

    sizes: Collection[int]
    longest: int = 0
    shrink_by: int = 1
    """The longest dimension is divided by this."""
    used: set[int] = field(default_factory=set)

    def size(self, length: int) -> int:
        self.used.add(length)
        if length != self.longest or length < LEAST_TO_SHRINK or self.shrink_by == 1:
            return length
        return max(roughly(length // self.shrink_by, 2), LEAST_LEFT)

    def count(self, count: int, among: int) -> int:
        """Of the distinct values among so many."""
        left = count * self.size(among) // max(among, 1) if count > LEAST_LEFT else count
        return max(roughly(left, 2), min(count, 2), 1)

    def whole(self, number: int) -> int:
        if number in self.sizes:
            return self.size(number)
        return number if abs(number) <= SMALL or number.bit_count() == 1 else roughly(number)

    def span(self, start: int, stop: int) -> tuple[int, int]:
        """Of a range or a slice, which keeps about its length."""
        first = self.whole(start)
        return first, self.whole(stop) if stop in self.sizes or stop < 0 else first + self.whole(stop - start)

    def text(self, number: float | None) -> str:
        """As Python writes it."""
        if number is None or isinstance(number, bool):
            return repr(number)
        if isinstance(number, int):
            return repr(self.whole(number))
        if not math.isfinite(number):
            return f"float({str(number)!r})"
        if number == 0:
            return "0.0"
        magnitude = 0.5 if 0.1 < abs(number) < 1 else float(f"1e{math.floor(math.log10(abs(number)))}")
        return repr(math.copysign(magnitude, number))
