"""Counts and times each line of the user's own code, and counts the calls of the packages' functions.

It goes by lines because an operator such as `a @ b` is no call. A line's time includes what the packages do for it, and
leaves out imports and the user's other lines.
"""

import contextlib
import dis
import linecache
import os
import re
import sys
import threading
import time
from typing import Any, Callable, Dict, Optional, Set, Tuple

from . import names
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
NO_ERRORS = (StopIteration, StopAsyncIteration, GeneratorExit, KeyboardInterrupt, SystemExit)
RETURNS = {code for name, code in dis.opmap.items() if name.startswith(("RETURN_", "YIELD_"))}
HELPERS = re.compile(rb"resource_tracker|semaphore_tracker|multiprocessing\.(spawn|forkserver)")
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


Known = Tuple[int, Optional[_Code], Any, str]
"""A function's place in the ledger, its record if it is the user's, its code, and its package."""


def _is_an_error(kind: type) -> bool:
    return not issubclass(kind, NO_ERRORS) and kind.__name__ != "CancelledError"


def _is_a_helper() -> bool:
    """Whether this Python's `-c` comes from multiprocessing or the like, and not from the user."""
    with open("/proc/self/cmdline", "rb") as file:
        return bool(HELPERS.search(file.read()))


class Lines:
    def __init__(self, ledger: Ledger, settings: Settings) -> None:
        self._ledger, self._settings, self._thread = ledger, settings, _Thread()
        self._ours = (settings.probe + os.sep, os.path.dirname(sys.executable) + os.sep)
        self._known: Dict[int, Known] = {}
        """By a code object's id."""
        self._sources: Set[str] = set()
        self._slowed = -1
        self._calls_left = MOST_CALLS_OF_A_TOOL
        self._importing = ledger.row("imports", "")
        self._on_call = self._call
        self._is_a_helper = _is_a_helper()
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
        place, own, code, package = self._known.get(id(frame.f_code)) or self._meet(frame)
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
            caller = frame.f_back
            if caller is not None:
                _, its_own, _, its_package = self._known.get(id(caller.f_code)) or self._meet(caller)
                if its_package != package and (not its_package or package in self._settings.compared):
                    return self._entered(frame, place, package, is_for_the_user=its_own is not None)
        return None

    def _entered(self, frame: Any, function: int, package: str, is_for_the_user: bool) -> Tracer:
        """Follows a call from outside a package to its end. A pool or a task may keep its error from every line."""
        name = frame.f_code.co_name
        if name.startswith(("<", "__")) and name != "__call__":
            return None
        ledger, began, has_raised = self._ledger, _now(), False
        place = ledger.row("entry" if is_for_the_user else "handed entry", package, package + "." + name)
        ledger.counts[place + RUNS] += 1
        if sys.version_info >= (3, 7):
            frame.f_trace_lines = False

        def follow(frame: Any, event: str, argument: Any) -> Tracer:
            nonlocal has_raised
            if event == "exception":
                has_raised = _is_an_error(argument[0])
                if argument[0] is GeneratorExit:  # closing a generator is no work, and it may never have begun
                    ledger.counts[function + RUNS] -= 1
            elif event == "return":
                ledger.counts[place + SECONDS] += _now() - began
                if has_raised and argument is None and frame.f_code.co_code[frame.f_lasti] not in RETURNS:
                    ledger.counts[place + RAISED] += 1
            return follow

        return follow

    def _meet(self, frame: Any) -> Known:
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
        self._known[id(code)] = place, own, code, package
        return place, own, code, package

    def _is_the_users(self, file: str, module: object) -> bool:
        if file.startswith("<"):
            return module == "__main__" and not (file == "<string>" and self._is_a_helper)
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
        elif _is_an_error(kind):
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
        packages, functions = names.in_a_frame(frame, self._package_of)
        if packages:
            self._ledger.note(Names(frame.f_code.co_filename, packages, functions))
