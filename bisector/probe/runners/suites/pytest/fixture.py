"""Stands in for `benchmark(...)` and `benchmark.pedantic(...)`, so that we make the calls."""

import contextlib
import functools
import importlib
import itertools
import time
from typing import Any, Callable, ContextManager, Dict, List, Sequence, Tuple

from ..benchmark import Ready, Timed, without_collector


def take_over(on_call: Callable[["Call"], Any]) -> None:
    """pytest-benchmark itself times only an empty function. With that it refuses a wrong use, and makes `stats`."""
    fixture_class = importlib.import_module("pytest_benchmark.fixture").BenchmarkFixture
    own_pedantic = fixture_class.pedantic

    def plain(*arguments: Any, **keywords: Any) -> Any:
        """Its parameters have no names, since the test's own keywords may have any."""
        fixture, function, *rest = arguments
        own_pedantic(fixture, _nothing)
        return on_call(Call(fixture.stats, function, rest, keywords))

    def pedantic(fixture: Any, *arguments: Any, **keywords: Any) -> Any:
        import inspect

        given = inspect.signature(own_pedantic).bind(fixture, *arguments, **keywords)
        given.apply_defaults()
        call = Pedantic(given.arguments)
        own_pedantic(fixture, _nothing, **call.fewest_counts())
        call.stats = fixture.stats
        return on_call(call)

    fixture_class.__call__, fixture_class.pedantic = plain, pedantic


def _nothing() -> None:
    pass


class Call:
    """What a test has given to `benchmark(...)`, which may call it any number of times."""

    def __init__(self, stats: Any, target: Any, args: Sequence[Any], kwargs: Dict[str, Any]) -> None:
        self.stats = stats
        """The test's `benchmark.stats`."""
        self.function = functools.partial(target, *args, **kwargs)
        self.has_returned = False

    def while_timed(self) -> ContextManager[Any]:
        return without_collector() if self.stats.options["disable_gc"] else contextlib.ExitStack()

    def untimed(self) -> Any:
        return self.function()

    def after_samples(self, ready: Ready) -> Any:
        """One more call, whose result is for the test's own assertions."""
        start = time.perf_counter()
        result = self.function()
        self._returns([*(seconds for seconds, _ in ready.timings), time.perf_counter() - start])
        return result

    def _returns(self, rounds: List[float]) -> None:
        self.stats.stats.data[:] = rounds or self.stats.stats.data  # under a profiler, nothing is timed
        self.has_returned = True

    def has_read_its_times(self) -> bool:
        """pytest-benchmark keeps each figure that was asked for, beside the data."""
        return self.has_returned and set(vars(self.stats.stats)) != {"data"}


class Pedantic(Call):
    """What it has given to `benchmark.pedantic(...)`. Its input may last for just the calls that it asks for."""

    def __init__(self, given: Dict[str, Any]) -> None:
        self._target, self._arguments = given["target"], (given["args"], given["kwargs"] or {})
        super().__init__(None, self._target, *self._arguments)
        self._setup, self._teardown = given["setup"], given.get("teardown")
        self._rounds, self._iterations, self._warmup = given["rounds"], given["iterations"], given["warmup_rounds"]
        self.is_only_one = (self._rounds, self._iterations, self._warmup) == (1, 1, 0) and not self._setup
        self.has_a_series = not (self.is_only_one or self._setup or self._teardown)
        self._result: Any = None

    def fewest_counts(self) -> Dict[str, Any]:
        """That are wrong in the same ways as the test's."""
        return {
            "setup": _nothing if self._setup else None,
            "rounds": min(self._rounds, 1),
            "iterations": min(self._iterations, 2),
            "warmup_rounds": min(self._warmup, 0),
        }

    def call(self) -> Any:
        self._result = None  # two results alive at once would raise the peak of memory
        self._result = self.function()
        return self._result

    def untimed(self) -> Any:
        return self._all_rounds(self._repeat)

    def measured(self, timed: Timed, timings: List[Tuple[float, int]]) -> Any:
        """`timed` adds to `timings`."""
        timings.clear()
        result = self._all_rounds(timed)
        calls = itertools.chain.from_iterable(itertools.starmap(itertools.repeat, timings))
        rounds = [sum(itertools.islice(calls, self._iterations)) / self._iterations for _ in range(self._rounds)]
        self.stats.iterations = self._iterations
        self._returns(list(filter(None, rounds)))
        return result

    def _all_rounds(self, timed: Timed) -> Any:
        for _ in range(self._warmup):
            self._round(self._repeat, self._iterations)
        if self._setup or self._teardown:
            for _ in range(self._rounds):
                self._round(timed, self._iterations)
        else:
            timed(self._rounds * self._iterations)  # in one go, since reading the clock can outlast a quick call
        if self._iterations > 1:
            self._round(lambda _: self.call(), 1)  # pytest-benchmark makes this one for its result
        return self._result

    def _round(self, make: Timed, calls: int) -> None:
        args, kwargs = (self._setup and self._setup()) or self._arguments
        self.function = functools.partial(self._target, *args, **kwargs)
        make(calls)
        if self._teardown:
            self._teardown(*args, **kwargs)

    def _repeat(self, calls: int) -> None:
        with self.while_timed():
            for _ in range(calls):
                self.call()
