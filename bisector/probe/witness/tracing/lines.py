"""Counts and times each line of the user's own code, and counts the calls of the packages' functions.

It goes by lines because an operator such as `a @ b` is no call. A line's time includes what the packages do for it, and
leaves out imports and the user's other lines.
"""

import contextlib
import dis
import functools
import itertools
import linecache
import os
import re
import sys
import threading
import time
import types
from typing import Any, Callable, Dict, List, Optional, Set, Tuple

from .ledger import ENTERED, RAISED, RUNS, SECONDS, Exit, Ledger, Names, Settings, Source, Uncounted, key_of

MOST_RUNS = 20_000
"""Of one line. Following it costs a microsecond each time, so its function is then left alone."""
OFTEN = MOST_RUNS // 100
READS_A_CLOCK = re.compile(r"(time|monotonic|perf_counter|now|timer)(_ns)?\(")
"""A function with such a line that runs often is followed to its end, since the clock may be what ends its loop."""
MOST_CALLS_OF_A_TOOL = 200_000
"""Where none of the user's code runs, nothing is learnt from further calls, and each takes several times as long."""
LONGEST_SOURCE = 500_000
LONGEST_PAUSE, SHORTEST_PAUSE = 1.0, 0.001
"""Seconds, where something is slowed. Shorter pauses are saved up."""
DEEPEST, LOOKED_INTO = 2, 20
"""Levels of lists, dicts and objects, and items of each, in which a package's values are looked for."""
PLAIN = (int, float, str, bytes, bool, type(None))
NO_ERRORS = (StopIteration, StopAsyncIteration, GeneratorExit, KeyboardInterrupt, SystemExit)
STANDARD = os.path.dirname(os.__file__) + os.sep
INSTALLED = re.compile(r".*/(?:site|dist)-packages/([^/.]+)")
"""Its group is the top module."""

_now, _sleep = time.perf_counter, time.sleep
Tracer = Optional[Callable[[Any, str, Any], Any]]


class _Thread(threading.local):
    place = 0
    """Of the user's line that is being run."""
    since = 0.0
    last_slowed = 0.0
    owed = 0.0


class _Code:
    """One function, class body or module of the user's."""

    def __init__(self) -> None:
        self.places: Dict[int, int] = {}
        self.is_left_alone = self.has_told_its_names = False


class Lines:
    def __init__(self, ledger: Ledger, settings: Settings) -> None:
        self._ledger, self._settings, self._thread = ledger, settings, _Thread()
        self._ours = (settings.probe + os.sep, os.path.dirname(sys.executable) + os.sep)
        self._known: Dict[int, Tuple[int, Optional[_Code], Any]] = {}
        """By a code object's id: its place in the ledger, its record if it is the user's, and itself."""
        self._sources: Set[str] = set()
        self._slowed = -1
        self._calls_left = MOST_CALLS_OF_A_TOOL
        self._importing = ledger.row("imports", "")
        self._on_call = self._call
        self.is_paused = False

    def begin(self) -> None:
        bootstrap: Any = sys.modules["_frozen_importlib"]
        self._find_and_load, bootstrap._find_and_load = bootstrap._find_and_load, self._load
        threading.settrace(self._on_call)
        sys.settrace(self._on_call)

    def pause(self) -> None:
        self.is_paused = True
        threading.settrace(None)
        sys.settrace(None)

    def _load(self, *arguments: Any, **keywords: Any) -> Any:
        """A package's import is not followed. `_call` switches us off for it, and this switches us on again."""
        before, sources = sys.gettrace(), len(self._sources)
        if self.is_paused or before not in (None, self._on_call):  # the workload has a tracer of its own
            return self._find_and_load(*arguments, **keywords)
        outer = self._move(self._importing)
        sys.settrace(self._on_call)
        try:
            return self._find_and_load(*arguments, **keywords)
        finally:
            if sys.gettrace() in (None, self._on_call):
                sys.settrace(self._on_call if len(self._sources) > sources and outer != self._importing else before)
            self._move(outer)

    def _move(self, place: int) -> int:
        """Books the time so far, and returns the place that got it."""
        thread, now = self._thread, _now()
        left = thread.place
        self._ledger.counts[left + SECONDS] += now - thread.since
        thread.place, thread.since = place, now
        return left

    def _call(self, frame: Any, event: str, _: Any) -> Tracer:
        place, own, code = self._known.get(id(frame.f_code)) or self._meet(frame)
        if own is not None:
            return None if own.is_left_alone else self._follower(own)
        if place:
            counts, line = self._ledger.counts, self._thread.place
            if line == self._importing:
                if code.co_name == "<module>":
                    sys.settrace(None)
                return None
            counts[place + RUNS] += 1
            counts[line + ENTERED] = 1
            if place == self._slowed:
                self._slow_down()
            self._calls_left -= 1
            if self._calls_left < 0 and not self._sources:
                sys.settrace(None)
        return None

    def _meet(self, frame: Any) -> Tuple[int, Optional[_Code], Any]:
        code, module = frame.f_code, frame.f_globals.get("__name__")
        file, place, own = code.co_filename, 0, None
        package = self._package_of(module, file)
        if package:
            place = self._row("function", package, key_of(file, code.co_name))
        elif self._is_the_users(file, module):
            own = _Code()
            if file not in self._sources:
                self._sources.add(file)
                self._ledger.note(Source(file, "".join(linecache.getlines(file))[:LONGEST_SOURCE]))
        self._known[id(code)] = place, own, code
        return place, own, code

    def _is_the_users(self, file: str, module: object) -> bool:
        if file.startswith("<"):
            return file in ("<string>", "<stdin>") and module == "__main__"
        return not INSTALLED.match(file) and not file.startswith((STANDARD, *self._ours))

    def _package_of(self, module: object, file: str) -> str:
        """Its top module. Empty for the user's code, the standard library and the probe."""
        top = module.partition(".")[0] if isinstance(module, str) else ""
        if file.startswith(self._ours) or top.startswith("_bisector"):
            return ""
        installed = INSTALLED.match(file)
        if installed:
            return installed.group(1)
        return top if top in self._settings.compared else ""

    def _row(self, kind: str, name: str, key: str, line: int = 0) -> int:
        place = self._ledger.row(kind, name, key, line)
        if key == self._settings.slowed:
            self._slowed = place
        return place

    def _follower(self, own: _Code) -> Tracer:
        ledger, move, places = self._ledger, self._move, own.places
        outer = self._thread.place

        def follow(frame: Any, event: str, argument: Any) -> Tracer:
            if event == "return":
                move(outer)
                if not own.has_told_its_names:
                    own.has_told_its_names = True
                    with contextlib.suppress(Exception):  # another thread has changed what it looks into
                        self._tell_names(frame)
                    self._thread.since = _now()
                return None
            if own.is_left_alone:
                return follow
            line = frame.f_lineno or 0
            place = places.get(line)
            if place is None:
                file = frame.f_code.co_filename
                place = places[line] = self._row("line", file, key_of(file, line), line)
            if event == "line":
                move(place)
                ledger.counts[place + RUNS] += 1
                if place == self._slowed:
                    self._slow_down()
                if ledger.counts[place + RUNS] == MOST_RUNS:
                    self._leave_alone(frame, own)
            elif event == "exception":
                self._note_exception(frame, place, *argument[:2])
            return follow

        return follow

    def _note_exception(self, frame: Any, place: int, kind: type, value: Any) -> None:
        if issubclass(kind, SystemExit):
            self._ledger.note(Exit(frame.f_code.co_filename, frame.f_lineno, bool(getattr(value, "code", value))))
        elif not issubclass(kind, NO_ERRORS) and kind.__name__ != "CancelledError":
            self._ledger.counts[place + RAISED] += 1

    def _leave_alone(self, frame: Any, own: _Code) -> None:
        file, counts = frame.f_code.co_filename, self._ledger.counts
        often = (line for line, place in own.places.items() if counts[place + RUNS] > OFTEN)
        if not any(READS_A_CLOCK.search(linecache.getline(file, line)) for line in often):
            own.is_left_alone = True
            self._ledger.note(Uncounted(file, [line for _, line in dis.findlinestarts(frame.f_code) if line]))
            if sys.version_info >= (3, 7):
                frame.f_trace_lines = False

    def _slow_down(self) -> None:
        """For as long as the way here took. A fixed amount of work then takes longer, and a fixed time holds less."""
        thread = self._thread
        if thread.last_slowed:
            thread.owed += min(_now() - thread.last_slowed, LONGEST_PAUSE)
        if thread.owed > SHORTEST_PAUSE:
            _sleep(thread.owed)
            thread.owed = 0.0
        thread.last_slowed = _now()

    def _tell_names(self, frame: Any) -> None:
        used = {name: frame.f_globals[name] for name in frame.f_code.co_names if name in frame.f_globals}
        if type(frame.f_locals).__module__ == "builtins":  # a class body's may be the package's own kind of mapping
            used.update(frame.f_locals)
        packages = {name: package for name, value in used.items() for package in self._packages_of(value)[:1]}
        if packages:
            self._ledger.note(Names(frame.f_code.co_filename, {str(name): packages[name] for name in packages}))

    def _packages_of(self, value: Any, depth: int = DEEPEST) -> List[str]:
        """Its own, or those of what it holds. It asks the value nothing, since that could run code."""
        kind = type(value)
        modules: List[object]
        if issubclass(kind, types.ModuleType):
            modules = [_attributes(value).get("__name__")]
        elif kind in (types.FunctionType, types.BuiltinFunctionType):
            modules = [value.__module__, type(getattr(value, "__self__", None)).__module__]
        else:
            bases = type.__getattribute__(value if issubclass(kind, type) else kind, "__mro__")
            modules = [type.__getattribute__(base, "__module__") for base in bases]
        names = (module for module in modules if isinstance(module, str) and module in sys.modules)
        found = (self._package_of(name, str(_attributes(sys.modules[name]).get("__file__"))) for name in names)
        own = list(filter(None, found))
        if own or not depth or issubclass(kind, (types.ModuleType, type, types.FunctionType)):
            return own
        held = value.values() if kind is dict else value if kind in (list, tuple) else _attributes(value).values()
        held = [value.func, *value.args] if kind is functools.partial else list(itertools.islice(held, LOOKED_INTO))
        return [package for item in held if type(item) not in PLAIN for package in self._packages_of(item, depth - 1)]


def _attributes(module: Any) -> Dict[str, Any]:
    """Not `vars`, which would wake a lazy module."""
    try:
        attributes: Dict[str, Any] = object.__getattribute__(module, "__dict__")
    except (AttributeError, TypeError):
        return {}
    return attributes if type(attributes) is dict else {}
