"""Finishes what a call returns unfinished: iterators, coroutines, futures, threads and processes."""

import collections.abc
import contextlib
import functools
import io
import itertools
import sys
import types
import warnings
from typing import Any, Callable, List, Optional, Set

from ..protocol import AWAIT
from ..results.returned import MOST_NODES, Unread, is_a

CONTAINERS: Any = (list, tuple, set, frozenset, dict, collections.deque, type({}.values()))
"""Only these are looked into. An object's own iterators and futures are its package's business."""
PLAIN = {int, float, str, bytes, bool, type(None)}
SEARCHED_WHOLE = 64
"""Of a longer container, one item of each type speaks for the rest, so that a list of data costs little."""
DEEPEST = 6
"""Levels of containers. It also ends the search in one that holds itself."""
ENDLESS = 50_000_000
"""Items after which an iterator is taken to have no end. They take seconds at the least."""
LARGE_ITEM = 100_000
"""Bytes. A stream of such items is not kept for comparing, since it may not fit in memory."""
STARTERS = ("collect", "fetchall")
"""A value with such a method is a plan whose work has not begun, as in Polars, Spark, DuckDB and SQLite."""
SIGNS_OF_A_FUTURE = ("done", "future")
"""An awaitable with such a method stands for work that is under way, as a call of gRPC and a reference of Ray do."""


def _items(container: Any) -> Any:
    return dict.values(container) if isinstance(container, dict) else container


def _is_a_coroutine(value: Any) -> bool:
    """Cython's too, and the wrappers that libraries such as aiohttp put around one."""
    return isinstance(value, collections.abc.Coroutine)


def _starter(value: Any) -> str:
    """The method that would do a plan's work. Empty for any other value.

    A coroutine or a future is made only to be finished. Anything else that can be awaited, such as a query or a client,
    may be all that the call was meant to make.
    """
    kind = type(value)
    with contextlib.suppress(Exception):
        if hasattr(kind, "__dask_graph__") and value.__dask_graph__() is not None:
            return "compute"  # it can be awaited too, but only on a cluster
    if hasattr(kind, "__await__"):
        is_pending = _is_a_coroutine(value) or any(callable(getattr(kind, name, None)) for name in SIGNS_OF_A_FUTURE)
        return "" if is_pending else AWAIT
    return next((name for name in STARTERS if callable(getattr(kind, name, None))), "")


class Finisher:
    def __init__(self, runs_plans: bool) -> None:
        self._runs_plans = runs_plans
        self.only_planned = ""
        """What would start the work of a value that was left as it was, such as `.collect()`."""
        self.met: Set[str] = set()
        """The types that had to be finished."""
        self.keeps_items = False
        """Whether an iterator's items are kept, to compare them between versions."""
        self._loop: Any = None

    def _way_to_finish(self, value: Any) -> Optional[Callable[[Any], Any]]:
        kind = type(value)
        starter = _starter(value)
        if starter and self._runs_plans:
            return lambda plan: self._run_plan(plan, starter)
        if starter:
            self.only_planned = AWAIT if starter == AWAIT else ".{}()".format(starter)
        if hasattr(kind, "__await__"):
            return None if starter else self._await
        if hasattr(kind, "__anext__"):
            return lambda stream: self._await(self._drain(stream))
        if hasattr(kind, "__next__") and not _is_a_file(value):
            return self._run_through
        if hasattr(kind, "done") and callable(getattr(kind, "result", None)):
            return lambda future: future.result()
        if hasattr(kind, "done") and callable(getattr(kind, "wait", None)):  # PyTorch's futures
            return lambda future: future.wait()
        if hasattr(kind, "ready") and hasattr(kind, "successful"):  # multiprocessing's and Celery's
            return lambda future: future.get()
        if is_a(value, "threading", "Thread") or is_a(value, "multiprocessing.process", "BaseProcess"):
            return _join
        if is_a(value, "subprocess", "Popen"):
            return _communicate
        return None

    def is_pending(self, value: Any, depth: int = DEEPEST) -> bool:
        if depth == DEEPEST and isinstance(value, (types.FunctionType, types.MethodType, functools.partial)):
            self.only_planned = "()"
        if type(value) in PLAIN or not depth:
            return False
        if not isinstance(value, CONTAINERS):
            return self._way_to_finish(value) is not None
        items = list(itertools.islice(_items(value), MOST_NODES))
        if len(items) > SEARCHED_WHOLE:
            items = [items[0], *dict(zip(map(type, items), items)).values()]
        return any(self.is_pending(item, depth - 1) for item in items)

    def finish(self, value: Any, depth: int = DEEPEST) -> Any:
        """The value, with each pending part replaced by what it gave."""
        if not self.is_pending(value, depth):
            return value
        if isinstance(value, dict):
            return {key: self.finish(item, depth - 1) for key, item in list(dict.items(value))}
        if isinstance(value, CONTAINERS):
            return [self.finish(item, depth - 1) for item in list(value)]
        way = self._way_to_finish(value)
        assert way
        if not (self._runs_plans and _starter(value)):
            self.met.add(type(value).__name__)
        return self.finish(way(value), depth - 1)

    def _run_plan(self, plan: Any, starter: str) -> Any:
        if starter != AWAIT:
            return Unread(getattr(plan, starter)())
        result = self._await(plan)
        return Unread(result) if _starter(result) else result  # a client gives itself

    def _run_through(self, iterator: Any) -> Any:
        if not hasattr(type(iterator), "__iter__"):
            iterator = iter(iterator.__next__, Unread)
        items = list(itertools.islice(iterator, 1))
        if items and self.is_pending(items[0]):
            return items + list(iterator)
        if items and self.keeps_items and _size(items[0]) < LARGE_ITEM:
            items += itertools.islice(iterator, MOST_NODES)
        last = collections.deque(itertools.islice(iterator, ENDLESS), maxlen=1)
        if last and next(iterator, Unread) is not Unread:
            raise RuntimeError("the workload returns an iterator that has no end; return what it should compute")
        return Unread(last[0]) if last else items

    async def _drain(self, stream: Any) -> List[Any]:
        return [item async for item in stream]

    def _await(self, awaitable: Any) -> Any:
        import asyncio

        loop = getattr(awaitable, "_loop", None) if asyncio.isfuture(awaitable) else None
        if loop is None:
            loop = self._loop = self._loop or _loop_of_the_set_up()
        if loop.is_running():  # in a thread of its own
            return asyncio.run_coroutine_threadsafe(_awaited(awaitable), loop).result()
        return loop.run_until_complete(_awaited(awaitable))


def _loop_of_the_set_up() -> Any:
    """The workload's sessions and queues may be tied to it. Where it has none, a new one."""
    import asyncio

    with contextlib.suppress(RuntimeError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        if not asyncio.get_event_loop().is_closed():
            return asyncio.get_event_loop()
    return asyncio.new_event_loop()


async def _awaited(awaitable: Any) -> Any:
    return await awaitable


def _is_a_file(value: Any) -> bool:
    """A file is an iterator over its lines, but one that is returned has been written or read already."""
    return isinstance(value, io.IOBase) or hasattr(type(value), "write")


def _size(item: Any) -> int:
    size = getattr(item, "nbytes", None)
    return size if isinstance(size, int) else sys.getsizeof(item, 0)


def _join(running: Any) -> Unread:
    if running.is_alive():
        running.join()
    return Unread(None)


def _communicate(process: Any) -> Unread:
    if process.returncode is None:
        process.communicate()
    return Unread(None)
