"""Names a profiled function alike on both sides of a step, and tells whether its code has changed."""

import contextlib
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bisector.definitions import behaviour_of, defined_at
from bisector.model.candidate import Environment
from bisector.model.profile import TOP_LEVEL, WAITING, Code, Symbol
from bisector.probe.protocol.files import FOLDER as PROBE
from bisector.probe.protocol.files import WHERE_IT_WAITS
from bisector.words import base_name

IN_A_PACKAGE = re.compile(r".*?/(?:site|dist)-packages/(.*)")
IN_THE_STANDARD_LIBRARY = re.compile(r".*/lib/python3[\d.]*/(.*)")
OWNER_OF_A_BUILT_IN = re.compile(r"<built-in method (\w+)\.|<method '\w+' of '(?:(\w+)\.)?")
"""cProfile's two ways to name a function in C. A method whose type has no module is of one of Python's own types."""
ADDRESS = re.compile(r" at 0x[0-9a-f]+")


@dataclass(frozen=True)
class Named:
    symbol: Symbol
    code: Code
    path: str = ""


def _source(environment: Environment, file: str) -> bytes | None:
    with contextlib.suppress(OSError):
        return Path(environment.site, file).read_bytes() if environment.site else None
    return None


@dataclass(frozen=True)
class Names:
    own: Environment
    other: Environment | None

    def _top_level(self, moved: bool) -> Iterator[str]:
        alike = set(self.other.installed if self.other else ())
        for item in self.own.installed:
            if (item not in alike or self._has_other_files(item.name)) == moved:
                yield from (path.partition(".")[0] for path in item.paths)

    def _has_other_files(self, package: str) -> bool:
        """Two existing environments, or two builds, can hold other files under one version."""
        sides = (self.own, self.other or self.own)
        return len({item.files.digest for side in sides for item in side.installed if item.name == package}) > 1

    @cached_property
    def _unmoved(self) -> set[str]:
        return set(self._top_level(moved=False)) - set(self._top_level(moved=True))

    def has_moved(self, path: str) -> bool:
        """Whether the file is of a package that differs between the sides."""
        inside = IN_A_PACKAGE.fullmatch(path)
        return inside is not None and not (inside[1].startswith("_bisector") or _top(inside[1]) in self._unmoved)

    def of_function(self, path: str, line: int, name: str) -> Named:
        if not path:
            return self._of_built_in(ADDRESS.sub("", name))
        if path.startswith(f"{PROBE}/"):
            is_waiting = path.removeprefix(f"{PROBE}/").startswith(WHERE_IT_WAITS)
            return Named(WAITING, "outside") if is_waiting else Named(Symbol(name, "bisector"), "ours")
        file = _short(path)
        if not self.has_moved(path):
            return Named(Symbol(name, file), "outside", file if IN_A_PACKAGE.fullmatch(path) else "")
        source = _source(self.own, file)
        if name == TOP_LEVEL:
            return Named(Symbol(name, file), self._code(source, file, None), file)
        found = defined_at(source, line) if source else None
        if name.startswith("<"):  # a comprehension or a lambda, for which its function answers
            return Named(Symbol(f"{found.name}.{name}" if found else name, file), "outside", file)
        if found is None or found.node.name != name:
            return Named(Symbol(name, file), "unread", file)
        return Named(Symbol(found.name, file), self._code(source, file, found.name), file)

    def of_module(self, path: str, line: int, name: str) -> Named:
        stem = name.replace(".", "/")
        files = (file for file in (f"{stem}.py", f"{stem}/__init__.py") if _source(self.own, file) is not None)
        file = next(files, "")
        return Named(Symbol(name), self._code(_source(self.own, file), file, None) if file else "outside", file)

    def of_line(self, path: str, line: int) -> Named:
        """The function that holds it; or else its file, with the line if that is the same on both sides."""
        file = _short(path) if IN_A_PACKAGE.fullmatch(path) else ""
        source = _source(self.own, file) if file else None
        found = defined_at(source, line) if source else None
        symbol = Symbol(found.name, file) if found else Symbol(_short(path) if file else f"{_short(path)}, line {line}")
        return Named(symbol, "ours" if path.startswith(f"{PROBE}/") else "unread", file)

    def _of_built_in(self, name: str) -> Named:
        if "_lsprof" in name:
            return Named(Symbol(name), "ours")
        owner = OWNER_OF_A_BUILT_IN.match(name)
        module = (owner[1] or owner[2] or "builtins") if owner else ""
        return Named(
            Symbol(name), "outside" if module in sys.stdlib_module_names or module in self._unmoved else "native"
        )

    def _code(self, source: bytes | None, file: str, function: str | None) -> Code:
        if source is None or self.other is None or not self.other.site:
            return "unread"
        others = _source(self.other, file)
        if others == source:
            return "same"
        if others is None or function is None:
            return "new" if others is None else "changed"
        there = behaviour_of(others, function)
        if not there:
            return "new"
        return "same" if there == behaviour_of(source, function) else "changed"


def _top(file: str) -> str:
    return file.partition("/")[0].partition(".")[0]


def _short(path: str) -> str:
    """The same on both sides, and with no folder of the user's in it."""
    inside = IN_A_PACKAGE.fullmatch(path) or IN_THE_STANDARD_LIBRARY.fullmatch(path)
    return inside[1] if inside else base_name(path)
