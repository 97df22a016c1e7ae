"""What the rewritten code calls. Only what has to do with the packages is noted."""

import contextlib
import functools
import inspect
import itertools
import operator
import os
import sys
import threading
import time
from typing import Any, Callable, Dict, Iterator, List, Optional, Sequence, Set, Tuple

from ..jobs.syntax import MAY_BE_SUSPENDED
from ..processes import own_peak
from ..protocol import recording, wire
from ..protocol.recording import Body, Call, Made, Public, Returned, Spent
from . import data
from .values import NOBODYS, Scope, Values
from .waiting import Waiting

MOST_AT_A_SITE, MOST_IN_A_CALLBACK, MOST_CALLS = 40, 100, 20000
"""That are described. Later ones at a site count as the last, unless their data is twice as large."""
WORTH_A_NOTE = 1.1
"""A call's time is noted again once it has grown by this factor. So the notes hold even if the process is killed."""
OPERATIONS = {**vars(operator), "getattr": getattr, "setattr": setattr}


class _Tally:
    def __init__(self, number: str) -> None:
        self.number, self.is_new, self.process = number, True, 0
        self.start_over()

    def start_over(self) -> None:
        self.times, self.seconds, self.first, self.memory, self.noted = 0, 0.0, 0.0, 0, 0.0


class _Running:
    """A call that has begun."""

    def __init__(self, site: str, tally: Optional[_Tally] = None, subject: Any = None) -> None:
        self.site, self.tally, self.subject = site, tally, subject
        self.began, self.memory, self.callbacks = 0.0, 0, 0


class _Entered:
    """A callback in its first run; or, with no name, in a later one, whose calls are not the outer callback's."""

    def __init__(self, function: str, frame: Any) -> None:
        self.function, self.frame, self.calls = function, frame, 0
        self.parameters: List[str] = []
        self.scope: Scope = []


class _OfAThread(threading.local):
    def __init__(self) -> None:
        self.running: List[_Running] = []
        self.entered: List[_Entered] = []
        self.contexts: List[Any] = []
        self.arguments: Sequence[Any] = ()
        self.keywords: Dict[str, Any] = {}
        self.describing = 0.0
        """Seconds so far, which are taken out of the calls around them."""


class Recorder:
    def __init__(self, folder: str, settings: recording.Recording, is_the_users: Callable[[str], bool]) -> None:
        self._folder, self._of_memory = folder, settings.of_memory
        self._values = Values(settings.packages, is_the_users, self._note)
        self._thread, self._count, self._is_in_a_round = _OfAThread(), 0, False
        self._sites: Dict[str, Dict[Any, _Tally]] = {}
        self._largest: Dict[str, Tuple[int, _Tally]] = {}
        self._with_a_body: Set[str] = set()
        self._numbers, self._waiting = itertools.count(), Waiting()

    # The hooks

    def calling(*words: Any, **keywords: Any) -> Any:
        """Any name may be among the keywords, `self` too."""
        self, site, function, *arguments = words
        self._thread.running.append(self._begin_a_call(site, function, arguments, keywords))
        self._thread.arguments, self._thread.keywords = arguments, keywords
        return function

    def arguments(self) -> Sequence[Any]:
        arguments, self._thread.arguments = self._thread.arguments, ()
        return arguments

    def keywords(self) -> Dict[str, Any]:
        keywords, self._thread.keywords = self._thread.keywords, {}
        return keywords

    def called(self, site: str, result: Any) -> Any:
        """Calls that raised are still on the stack."""
        stack = self._thread.running
        while stack:
            running = stack.pop()
            if running.site == site:
                return self._end(running, result)
        return result

    def operate(self, site: str, name: str, *operands: Any) -> Any:
        function = OPERATIONS[name]
        is_plain = type(operands[0]) in NOBODYS and type(operands[-1]) in NOBODYS  # most are, so this is quick
        if is_plain or not any(map(self._values.is_theirs, operands)):
            return function(*operands)
        if name == "getattr" and inspect.ismodule(operands[0]):
            return self._values.from_a_module(*operands)
        running = self._begin(site, name, operands, {}, subject=None if name.startswith("get") else operands[0])
        return self._end(running, function(*operands))

    def on(self, site: str, subject: Any) -> Any:
        return _Proxy(self, site, subject) if self._values.is_theirs(subject) else subject

    def each(self, site: str, items: Any) -> Any:
        return self._each(site, items) if self._values.is_theirs(items) else items

    def _each(self, site: str, items: Any) -> Iterator[Any]:
        running, end = self._begin(site, "iterate", [items], {}), object()
        iterator = iter(items)
        while True:
            item = next(iterator, end)
            if item is end:
                return
            yield self._end(running, item)
            self._start(running)

    def within(self, context: Any) -> Any:
        return self._within(context) if self._values.is_theirs(context) else context

    @contextlib.contextmanager
    def _within(self, context: Any) -> Iterator[None]:
        contexts, described = self._thread.contexts, self._values.described(context)
        with context:
            contexts.append(described)
            try:
                yield
            finally:
                contexts.remove(described)

    def decorator(self, site: str, decorate: Any) -> Any:
        return lambda function: self._end(self._begin_a_call(site, decorate, [function], {}), decorate(function))

    def enter(self) -> None:
        frame = sys._getframe(1)
        name, function = self._values.callback_of(frame.f_code)
        if not name or frame.f_code.co_flags & MAY_BE_SUSPENDED:
            return
        if name in self._with_a_body:
            self._thread.entered += [_Entered("", frame)] if self._thread.entered else []
            return
        self._with_a_body.add(name)
        entered = _Entered(name, frame)
        self._thread.entered.append(entered)
        for value in _passed(function, frame):
            entered.parameters.append(self._number())
            self._note(Call(entered.parameters[-1], "", "parameter", (), inside=name))
            self._values.remember(value, Made(entered.parameters[-1]), entered.scope, is_passed=True)

    def leave(self, result: Any) -> Any:
        entered = self._thread.entered
        if entered and entered[-1].frame is sys._getframe(1):
            left = entered.pop()
            if left.function and left.calls <= MOST_IN_A_CALLBACK:
                self._note(Body(left.function, left.parameters, self._values.described(result)))
            self._values.forget(left.scope)
        return result

    # One call

    def _begin_a_call(self, site: str, function: Any, arguments: Sequence[Any], keywords: Dict[str, Any]) -> _Running:
        while type(function) is functools.partial and not self._values.was_made(function):
            arguments, keywords = [*function.args, *arguments], {**function.keywords, **keywords}
            function = function.func
        if not self._values.is_a_call_of_theirs(function, arguments):
            return _Running(site)
        subject = function.__self__ if inspect.ismethod(function) or inspect.isbuiltin(function) else None
        return self._begin(site, "call", [function, *arguments], keywords, subject)

    def _begin(
        self, site: str, operation: str, operands: Sequence[Any], keywords: Dict[str, Any], subject: Any = None
    ) -> _Running:
        thread, began = self._thread, time.perf_counter()
        known = self._sites.setdefault(site, {})
        kinds = operation, self._values.kinds_of(operands, keywords)
        tally = known.get(kinds)
        inside = thread.entered[-1] if thread.entered and thread.entered[-1].function else None
        if inside:
            inside.calls += 1
        if tally is None or (inside and inside.calls <= MOST_IN_A_CALLBACK):
            size, (largest, stand_in) = sum(map(data.size_of, operands)), self._largest.get(site, (0, None))
            is_full = len(known) >= MOST_AT_A_SITE or self._count >= MOST_CALLS
            if stand_in and is_full and not inside and size <= 2 * largest:
                tally = stand_in
            else:
                tally = known[kinds] = _Tally(self._number())
                self._largest[site] = (size, tally) if size >= largest or not stand_in else (largest, stand_in)
                named = self._values.keywords(operands[0], keywords)
                call = Call(tally.number, site, operation, self._values.operands(operation, operands), named)
                self._note(call._replace(inside=inside.function if inside else "", contexts=self._contexts()))
        thread.describing += time.perf_counter() - began
        return self._start(_Running(site, tally, subject))

    def _contexts(self) -> List[Any]:
        """`no_grad` is as often a decorator."""
        is_enabled = getattr(sys.modules.get("torch"), "is_grad_enabled", None)
        if is_enabled and not is_enabled() and not self._thread.contexts and "torch" in self._values.packages:
            return [Public("torch", "no_grad")]
        return list(self._thread.contexts)

    def _start(self, running: _Running) -> _Running:
        running.memory, running.callbacks = self._peak(), len(self._thread.entered)
        running.began = time.perf_counter() - self._thread.describing
        return running

    def _end(self, running: _Running, result: Any) -> Any:
        tally, thread = running.tally, self._thread
        if tally is None:
            return result
        while len(thread.entered) > running.callbacks:  # they raised
            self._values.forget(thread.entered.pop().scope)
        self._waiting.after_a_call(result)
        ended = time.perf_counter()
        self._count_it(tally, ended - thread.describing - running.began, self._peak() - running.memory)
        has_changed = self._values.is_theirs(running.subject) and (result is None or result is running.subject)
        if tally.is_new:
            self._note(Returned(tally.number, data.shape_of(result), has_changed or result is None))
        if not has_changed:
            self._values.remember(result, Made(tally.number), thread.entered[-1].scope if thread.entered else None)
        elif tally.is_new:
            self._values.has_changed(running.subject, Made(tally.number))
        tally.is_new = False
        thread.describing += time.perf_counter() - ended
        return result

    def _count_it(self, tally: _Tally, seconds: float, memory: int) -> None:
        self._is_in_a_round = self._is_in_a_round or os.path.exists(os.path.join(self._folder, recording.IN_A_ROUND))
        if not self._is_in_a_round:
            return
        if tally.process != os.getpid():
            tally.process = os.getpid()
            tally.start_over()
        tally.first = tally.first if tally.times else seconds
        tally.times, tally.seconds, tally.memory = tally.times + 1, tally.seconds + seconds, tally.memory + memory
        if memory or tally.seconds - tally.first >= WORTH_A_NOTE * tally.noted:
            tally.noted = tally.seconds - tally.first
            self._note(Spent(tally.number, tally.process, tally.times, tally.seconds, tally.first, tally.memory))

    def _peak(self) -> int:
        return own_peak() if self._of_memory else 0

    def _number(self) -> str:
        """A forked process goes on from its parent's count."""
        self._count += 1
        return "{}.{}".format(os.getpid(), next(self._numbers))

    def _note(self, message: object) -> None:
        with contextlib.suppress(OSError), open(os.path.join(self._folder, recording.NOTES), "ab", 0) as file:
            file.write(wire.encode(message))


def _passed(function: Any, frame: Any) -> List[Any]:
    """The arguments that a callback was given, less its own object and the defaults at the end."""
    code, variables = frame.f_code, frame.f_locals
    values = [variables[name] for name in code.co_varnames[: code.co_argcount]][inspect.ismethod(function) :]
    for default in reversed(function.__defaults__ or ()):
        if not values or values[-1] is not default:
            break
        values.pop()
    if code.co_flags & inspect.CO_VARARGS:
        values += variables[code.co_varnames[code.co_argcount + code.co_kwonlyargcount]]
    return values


class _Proxy:
    """Stands for a package's object while one attribute or item of it is read or set."""

    def __init__(self, recorder: Recorder, site: str, subject: Any) -> None:
        object.__setattr__(self, "operate", lambda name, *more: recorder.operate(site, name, subject, *more))

    def __getattribute__(self, name: str) -> Any:
        return object.__getattribute__(self, "operate")("getattr", name)

    def __setattr__(self, name: str, value: Any) -> None:
        object.__getattribute__(self, "operate")("setattr", name, value)

    def __getitem__(self, key: Any) -> Any:
        return object.__getattribute__(self, "operate")("getitem", key)

    def __setitem__(self, key: Any, value: Any) -> None:
        object.__getattribute__(self, "operate")("setitem", key, value)
