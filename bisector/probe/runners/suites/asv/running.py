"""Sets a case up as asv does, and makes its call ready to be measured."""

import contextlib
import copy
import functools
import importlib
import inspect
import math
import os
import pickle
import shutil
import tempfile
from typing import Any, Callable, Dict, Iterator, Optional, Sequence

from .... import protocol
from ....failures import failure_from
from ....processes import own_peak
from ..benchmark import Benchmark, Failed, NotLoaded, Ready, Skipped, Timed, Use, without_collector
from . import raw
from .finding import Case, attribute, hooks

CACHE_FILE = "cache.pickle"


class Folders:
    """A benchmark runs in a new temporary folder. Those that share a `setup_cache` share one, with what that made."""

    def __init__(self, is_shared: bool) -> None:
        self.is_shared = is_shared
        """Several benchmarks run in this process."""
        self._of_cache: Dict[Any, str] = {}

    @contextlib.contextmanager
    def entered(self, setup_cache: Any, prepare: Callable[[], Any]) -> Iterator[Any]:
        """Gives a new copy of what `prepare` returned, or None without a `setup_cache`."""
        key = getattr(setup_cache, "__func__", setup_cache)
        home, folder = os.getcwd(), self._of_cache.get(key) or tempfile.mkdtemp()
        os.chdir(folder)
        try:
            yield None if key is None else self._cache(key, folder, prepare)
        finally:
            os.chdir(home)
            if key not in self._of_cache:
                shutil.rmtree(folder, ignore_errors=True)

    def _cache(self, key: Any, folder: str, prepare: Callable[[], Any]) -> Any:
        path = os.path.join(folder, CACHE_FILE)
        if key not in self._of_cache:
            value = prepare()
            with open(path, "wb") as cache:
                pickle.dump(value, cache)
            self._of_cache[key] = folder
        with open(path, "rb") as saved:
            return pickle.load(saved)


def _in_a_child(work: Callable[[], Any]) -> Any:
    """It leaves nothing in our memory."""
    with tempfile.TemporaryFile() as answer:
        child = os.fork()
        if child == 0:
            try:
                pickle.dump(_result_or_error(work), answer)
                answer.flush()
                os._exit(0)
            finally:
                os._exit(1)
        if os.waitpid(child, 0)[1]:
            raise Failed("its process ended without an answer")
        answer.seek(0)
        result = pickle.load(answer)
    if isinstance(result, (Skipped, Failed)):
        raise result
    return result


def _result_or_error(work: Callable[[], Any]) -> Any:
    """The error is one of ours, which can be pickled."""
    try:
        return work()
    except BaseException as error:
        failure = failure_from(error)
        if isinstance(failure, protocol.Skipped):
            return Skipped(failure.reason)
        return Failed("{}: {}".format(type(error).__name__, error))


def _takes_no_arguments(hook: Callable[..., Any]) -> bool:
    try:
        inspect.signature(hook).bind()
    except TypeError:
        return False
    return not inspect.ismethod(hook)


class AsvBenchmark(Benchmark):
    def __init__(self, case: Case, file: str, folders: Folders) -> None:
        unit = str(attribute(case.place.sources(), "unit", "")) if case.kind == "track" else ""
        super().__init__(case.name, file, case.kind, "bytes" if case.kind == "mem" else unit)
        self.key = case.key
        self._case, self._folders = case, folders

    def run(self, use: Use, following: Optional[Benchmark]) -> None:
        sources, values = self._case.place.sources(), self._case.values
        if getattr(sources[0], "skip_benchmark", False) or values in attribute(sources, "skip_params", []):
            raise Skipped("it is marked to be skipped")
        prepare = functools.partial(_in_a_child, self._make_cache) if self.kind == "peakmem" else self._make_cache
        with self._folders.entered(attribute(sources, "setup_cache"), prepare) as cache:
            state = State(sources, values if cache is None else (cache, *values))
            if self.kind == "peakmem":
                use(_peak_memory(state, apart=self._folders.is_shared))
                return
            state.set_up()
            try:
                use({"time": _time, "timeraw": _raw_time, "track": _tracked, "mem": _size}[self.kind](state))
            finally:
                state.tear_down()

    def _make_cache(self) -> Any:
        sources = self._case.place.sources()  # what it leaves on its instance is not for the benchmark
        for setup in filter(_takes_no_arguments, reversed(hooks(sources, "setup"))):
            setup()
        return attribute(sources, "setup_cache")()


class State:
    """A benchmark's function, with what its set-up has made."""

    def __init__(self, sources: Sequence[Any], arguments: Sequence[Any]) -> None:
        self.sources, self._arguments = sources, arguments
        self.call = functools.partial(sources[0], *arguments)
        self._setups, self._teardowns = hooks(sources, "setup")[::-1], hooks(sources, "teardown")
        self.has_hooks = bool(self._setups or self._teardowns)
        self._is_set_up = self._is_used = False

    def set_up(self) -> None:
        try:
            for setup in self._setups:
                setup(*self._arguments)
        except NotImplementedError as error:
            self._is_set_up = True
            with contextlib.suppress(Exception):  # it may need what the set-up did not get to
                self.tear_down()
            raise Skipped(str(error) or "its set-up raises NotImplementedError") from None
        self._is_set_up = True

    def tear_down(self) -> None:
        was_set_up, self._is_set_up = self._is_set_up, False
        for teardown in self._teardowns if was_set_up else ():
            teardown(*self._arguments)

    def afresh(self, timed: Timed) -> None:
        if self._is_used:
            self.tear_down()
            self.set_up()
        self._is_used = True
        timed(1)


def _time(state: State) -> Ready:
    number, repeat, warmup = (attribute(state.sources, name) for name in ("number", "repeat", "warmup_time"))
    ready = Ready(state.call, state.afresh, may_reuse=number != 1) if state.has_hooks else Ready(state.call)
    ready.runs_once = (number, repeat, warmup) == (1, 1, 0)
    ready.while_timed = without_collector
    return ready


def _raw_time(state: State) -> Ready:
    def call() -> None:
        number = int(attribute(state.sources, "number") or 1)
        ready.own_span = raw.span_of(state.call(), number, attribute(state.sources, "env", {}))

    ready = Ready(call, lambda timed: timed(1))
    return ready


def _with_figure(measure: Callable[[], Any], returns_it: bool = True) -> Ready:
    def call() -> Any:
        value = measure()
        try:
            ready.figure = _number_in(value)
        except (TypeError, ValueError):
            raise Failed("it returns a {}, and no number".format(type(value).__name__)) from None
        if math.isnan(ready.figure):
            raise Skipped("it returns NaN")
        if not 0 <= ready.figure < math.inf:
            raise Failed("it returns {}, of which there is no ratio".format(value))
        return value if returns_it else None

    ready = Ready(call)
    return ready


def _number_in(value: Any) -> float:
    """A `track_` may return its samples, of which asv takes the median."""
    if isinstance(value, dict) and "samples" in value and "number" in value:
        import statistics  # late, since it imports much that the suite's own imports would then find loaded

        return float(statistics.median(value["samples"]))
    return float(value)


def _tracked(state: State) -> Ready:
    return _with_figure(state.call)


def _size(state: State) -> Ready:
    try:
        asizeof = importlib.import_module("pympler.asizeof").asizeof
    except ImportError:
        raise NotLoaded("mem_ benchmarks need Pympler. Add --with pympler") from None

    def size() -> Any:
        made = state.call()
        return asizeof([made, copy.copy(made)]) - asizeof([made, made])

    return _with_figure(size)


def _peak_memory(state: State, apart: bool) -> Ready:
    """A process has only one peak. So where it runs several benchmarks, this one gets a child, as it does under asv."""

    def peak() -> int:
        state.set_up()
        try:
            state.call()
            return own_peak()
        finally:
            state.tear_down()

    return _with_figure(functools.partial(_in_a_child, peak) if apart else peak, returns_it=False)
