"""A script's own stopwatch: notes the times that it prints, and makes it wait for work that is queued on a device.

Only the script's code object is changed. Its text, and the clocks that libraries see, stay as they are.
"""

import ast
import contextlib
import functools
import os
import sys
import time
import types
from typing import Any, Callable, Dict, List

from .. import clock
from ..frameworks import Frameworks
from ..protocol import Reading, Readings
from .clock_flow import DURATION, RATE, WALL_CLOCKS, Flow, last_name

NOTE, HONEST = "__bisector_note__", "__bisector_honest__"
"""Our two names among the script's globals."""
PRINTERS = {
    "print",
    "pprint",
    "displayhook",
    "format",
    "str",
    "repr",
    "write",
    "echo",
    "log",
    "debug",
    "info",
    "warning",
}
MOST_VALUES = 20000
"""Of one expression. More would not fit into the output that is kept."""
LEAST_WAIT, TIMES_AN_IDLE_WAIT = 2e-4, 3
"""A device was at work if waiting took this many seconds, and this many times as long as waiting again at once.

With cold caches, JAX's barrier takes up to 0.13 ms on an idle CPU.
"""
PATIENCE, THEN_ONE_IN = 1000, 100
"""After so many readings in a row with nothing queued, the script may be polling the clock, and few are checked."""
WORTH_SAYING, SHARE_WORTH_SAYING = 0.001, 0.2
"""Seconds of waiting, and their share of the time from the first reading to the last."""
_now = time.perf_counter


class _Hook:
    """joblib and Dask send a script's functions to other processes with their globals. There it does nothing."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def __call__(self, *arguments: Any) -> Any:
        return self._function(*arguments)

    def __reduce__(self) -> Any:
        return eval, ("lambda value, *_: value",)


def _shown_by(node: ast.AST) -> List[ast.expr]:
    if isinstance(node, ast.FormattedValue):
        return [node.value]
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mod):
        return node.right.elts if isinstance(node.right, ast.Tuple) else [node.right]
    if isinstance(node, ast.Call) and last_name(node.func) in PRINTERS:
        return [*node.args, *(word.value for word in node.keywords)]
    return []


def _stored_by(node: ast.AST) -> List[ast.expr]:
    if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Subscript):
        return [node.value]
    if isinstance(node, ast.Dict):
        return node.values
    if isinstance(node, ast.DictComp):
        return [node.value]
    if isinstance(node, (ast.List, ast.Tuple)) and isinstance(node.ctx, ast.Load):
        return node.elts
    if isinstance(node, ast.Call) and last_name(node.func) in ("append", "dict"):
        return [*node.args, *(word.value for word in node.keywords)]
    return []


class _Rewriter(ast.NodeTransformer):
    def __init__(self, flow: Flow) -> None:
        self._flow = flow
        self.places: List[Reading] = []
        """What is known of each expression that is noted."""
        self._noted: Dict[ast.AST, int] = {}

    def find_times(self, tree: ast.AST) -> None:
        """Those that are printed, and those that go into a list or a dict, which may be printed whole."""
        for find, is_stored in ((_shown_by, False), (_stored_by, True)):
            for value in (value for node in ast.walk(tree) for value in find(node)):
                kind = self._flow.kind(value)
                if kind in (DURATION, RATE) and value not in self._noted:
                    self._noted[value] = len(self.places)
                    self.places.append(Reading(kind, (), is_stored))

    def visit(self, node: ast.AST) -> Any:
        self.generic_visit(node)
        if isinstance(node, ast.Call) and not node.args and self._flow.called(node) in WALL_CLOCKS:
            node.func = _call(HONEST, node.func)
        return _call(NOTE, node, self._noted[node]) if node in self._noted else node


def _call(name: str, value: Any, *numbers: int) -> ast.expr:
    arguments = [value, *(ast.Constant(number) for number in numbers)]
    return ast.copy_location(ast.Call(ast.Name(name, ast.Load()), arguments, []), value)


class Stopwatch:
    def __init__(self, frameworks: Frameworks, path: str) -> None:
        self._frameworks, self._path = frameworks, path
        self._places: List[Reading] = []
        self._values: Dict[int, List[float]] = {}
        self._clocks = [getattr(time, name) for name in WALL_CLOCKS if hasattr(time, name)]
        self._hidden = 0.0
        """Seconds that our own looking has taken. The script's clocks stand still for those."""
        self._idle_readings = 0
        self._waited = self._first_reading = self._last_reading = 0.0

    def globals(self) -> Dict[str, Any]:
        return {NOTE: _Hook(self._note), HONEST: _Hook(self._honest)}

    def rewritten(self, source: str) -> ast.Module:
        tree = ast.parse(source, self._path)
        try:
            rewriter = _Rewriter(Flow(tree))
            rewriter.find_times(tree)
            ast.fix_missing_locations(rewriter.visit(tree))
        except RecursionError:  # generated code, with an expression of thousands of terms
            return ast.parse(source, self._path)
        self._places = rewriter.places
        return tree

    def loaded(self, name: str) -> None:
        """`timeit` reads the clock for the script, and so may a module that lies beside it."""
        module: Any = sys.modules.get(name)
        if name == "timeit" and module and not hasattr(module.Timer.timeit, "__wrapped__"):
            module.Timer.timeit = self._honest_timeit(module.Timer.timeit)
        elif type(module) is types.ModuleType and self._is_beside_the_script(vars(module).get("__file__")):
            for key, value in list(vars(module).items()):
                if value is time:
                    honest = {word: self._honest(item) for word, item in vars(time).items()}
                    setattr(module, key, types.SimpleNamespace(**honest))
                elif isinstance(value, types.BuiltinFunctionType):
                    setattr(module, key, self._honest(value))

    def _is_beside_the_script(self, file: Any) -> bool:
        return isinstance(file, str) and os.path.dirname(file) == os.path.dirname(self._path)

    def _honest_timeit(self, timeit: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(timeit)
        def honest(timer: Any, *args: Any, **kwargs: Any) -> Any:
            timer.timer = self._honest(timer.timer)
            return timeit(timer, *args, **kwargs)

        return honest

    def _note(self, value: Any, number: int) -> Any:
        noted = self._values.setdefault(number, [])
        for item in value if isinstance(value, list) else [value]:
            if len(noted) < MOST_VALUES and not isinstance(item, str):
                with contextlib.suppress(Exception):  # it is no number after all
                    noted.append(item.total_seconds() if hasattr(item, "total_seconds") else float(item))
        return value

    def _honest(self, read: Any) -> Any:
        if not isinstance(read, types.BuiltinFunctionType):
            return read
        is_a_date = read.__name__ in ("now", "utcnow") and "datetime" in sys.modules
        return functools.partial(self._read, read) if is_a_date or read in self._clocks else read

    def _read(self, read: Callable[..., Any], **options: Any) -> Any:
        if not (self._frameworks.adapters or self._frameworks.driver):
            return read(**options)
        self._idle_readings += 1
        is_due = self._idle_readings < PATIENCE or self._idle_readings % THEN_ONE_IN == 0
        if is_due and self._frameworks.may_wait_here():
            self._wait()
        reading = read(**options)
        if isinstance(reading, float):
            return reading - self._hidden
        if isinstance(reading, int):
            return reading - int(self._hidden * 1e9)
        return reading - sys.modules["datetime"].timedelta(seconds=self._hidden)

    def _wait(self) -> None:
        began = _now()
        # JAX's barrier compiles when it is first used. So its arrays are asked first, and that barrier is not counted.
        waited = max((_now() - began for _ in self._frameworks.late_work(None)), default=0.0)
        is_ready = self._frameworks.is_ready_to_wait()
        start = clock.start()
        self._frameworks.barrier()
        wall, queued, _ = clock.since(start)
        again = _now()
        self._frameworks.barrier()
        if is_ready and wall - queued > max(LEAST_WAIT, TIMES_AN_IDLE_WAIT * (_now() - again)):
            waited += wall
        if waited:
            self._idle_readings = 0
        self._waited += waited if self._first_reading else 0.0
        self._hidden += _now() - began - waited
        self._last_reading = _now() - self._hidden
        self._first_reading = self._first_reading or self._last_reading

    def readings(self) -> Readings:
        span = self._last_reading - self._first_reading
        return Readings(
            [self._places[number]._replace(values=values) for number, values in sorted(self._values.items())],
            ran_ahead=self._waited > max(WORTH_SAYING, SHARE_WORTH_SAYING * span),
        )
