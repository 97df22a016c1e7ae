"""Benchmarks written for asv, found and set up by the rules of asv_runner 0.3.

That package itself is not used: it needs Python 3.7, and would have to be installed beside every candidate.
"""

import contextlib
import copy
import functools
import importlib
import inspect
import itertools
import math
import os
import pickle
import re
import resource
import sys
import tempfile
import textwrap
import traceback
import types
from collections import Counter
from typing import Any, Callable, Dict, Iterator, List, Optional, Sequence

from ...protocol import ASV_KIND, Program, Span, Suite
from .benchmark import Benchmark, Failed, NotLoaded, Ready, Skipped, Unloadable, Use

ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
KIBIBYTE = 1024
"""The unit of `ru_maxrss` on Linux."""
RAW_TIMER = """
import sys, timeit
answer_file = sys.argv.pop()
def waited():
    try:
        with open("/proc/thread-self/schedstat") as numbers:
            return int(numbers.read().split()[1]) / 1e9
    except OSError:
        return 0.0
readings = []
def timer():
    readings.append(waited())
    return timeit.default_timer()
seconds = timeit.timeit({code!r}, {setup!r}, timer, {number})
with open(answer_file, "w") as answer:
    answer.write("%r %r" % (seconds / {number}, (readings[1] - readings[0]) / {number}))
"""
"""Runs in a new interpreter, and writes the time of one run and how much of it went to waiting for a core."""


def load(program: Program, suite: Suite, serve: Callable[[List[Benchmark], Callable[[], None]], None]) -> None:
    package = _package_for(suite.root, program.package_modules)
    folders = Folders(is_shared=not suite.key)
    found: List[Benchmark] = []
    for file in suite.files:
        parts = [part for part in os.path.splitext(file)[0].split(os.sep) if part != "__init__"]
        try:
            _run_init(package)
            module = importlib.import_module(".".join([package.__name__, *parts]))
            found += list(_benchmarks_in(module, parts, file, folders))
        except (Exception, SystemExit) as error:
            traceback.print_exc()
            reason = NotLoaded("{} cannot be loaded: {}: {}".format(file, type(error).__name__, error))
            found.append(Unloadable(".".join(parts) or file, file, reason))
    serve(found, lambda: None)


def _package_for(root: str, modules: Sequence[str]) -> types.ModuleType:
    """The suite's folder as a package. What lies beside it comes last, as it may be the checkout of the candidate."""
    name = os.path.basename(root)
    if name in modules and os.path.isfile(os.path.join(root, "__init__.py")):
        # The suite lies inside the package. Only what the candidate lacks may come from the checkout.
        package = importlib.import_module(name)
        package.__path__ = [*getattr(package, "__path__", ()), root]
        return package
    if not name.isidentifier() or name in modules or name in sys.modules:
        name = "__benchmarks__"
    sys.path += [os.path.dirname(root), root]
    package = sys.modules[name] = types.ModuleType(name)
    package.__path__, package.__package__ = [root], name
    return package


def _run_init(package: types.ModuleType) -> None:
    path = os.path.join(package.__path__[0], "__init__.py")
    if os.path.isfile(path) and not hasattr(package, "__file__"):
        with open(path, "rb") as source:
            code = compile(source.read(), path, "exec", dont_inherit=True)
        package.__file__ = path
        try:
            exec(code, vars(package))
        except BaseException:
            del package.__file__  # so that each of its files meets the same error
            raise


def _benchmarks_in(module: types.ModuleType, parts: List[str], file: str, folders: "Folders") -> Iterator[Benchmark]:
    for name, value in list(vars(module).items()):
        if name.startswith("_"):
            continue
        if inspect.isfunction(value):
            functions = [(None, name, value, [*parts, value.__name__])]
        elif inspect.isclass(value) and not inspect.isabstract(value):
            members = inspect.getmembers(value, lambda member: inspect.isfunction(member) or inspect.ismethod(member))
            functions = [(value, own, member, [*parts, value.__name__, own]) for own, member in members]  # type: ignore[misc]
        else:
            continue
        for owner, attribute, function, path in functions:
            full_name = getattr(function, "benchmark_name", None)
            kind = ASV_KIND.match(full_name.rpartition(".")[2] if full_name else attribute)
            if kind:
                place = Place(module, owner, attribute)
                for number, label in enumerate(_labels(_parameter_lists(place.sources()))):
                    title = (full_name or ".".join(path)) + label
                    yield AsvBenchmark(title, file, (kind.group(1) or kind.group(2)).lower(), place, number, folders)


class Place:
    """Where a benchmark's function is defined."""

    def __init__(self, module: types.ModuleType, owner: Optional[type], attribute: str) -> None:
        self._module, self._owner, self._attribute = module, owner, attribute

    def sources(self) -> List[Any]:
        """The function, and then what else may hold its attributes. A method gets a new instance each time."""
        if self._owner is None:
            return [getattr(self._module, self._attribute), self._module]
        instance = self._owner()
        return [getattr(instance, self._attribute), instance, self._module]


def _attribute(sources: Sequence[Any], name: str, default: Any = None) -> Any:
    values = (getattr(source, name, None) for source in sources)
    return next((value for value in values if value is not None), default)


def _hooks(sources: Sequence[Any], name: str) -> List[Callable[..., Any]]:
    """The innermost first. Their names may have capitals, as `setUp` does."""
    found = (getattr(source, own) for source in sources for own in dir(source) if own.lower() == name)
    return [hook for hook in found if hook is not None]


def _parameter_lists(sources: Sequence[Any]) -> List[List[Any]]:
    params = list(_attribute(sources, "params", []))
    if params and not isinstance(params[0], (tuple, list)):
        return [params]
    return [list(values) for values in params]


def _labels(parameter_lists: List[List[Any]]) -> List[str]:
    """For each combination, what follows the benchmark's name. Values that print alike are numbered."""
    if not parameter_lists:
        return [""]
    columns = []
    for values in parameter_lists:
        texts = [" ".join(ADDRESS.sub("", repr(value)).split()) for value in values]
        counts = Counter(texts)
        numbered = ("{} ({})".format(text, texts[:place].count(text)) for place, text in enumerate(texts))
        columns.append([text if counts[text] == 1 else other for text, other in zip(texts, numbered)])
    return ["({})".format(", ".join(texts)) for texts in itertools.product(*columns)]


class Folders:
    """Benchmarks run in a temporary folder. Those that share a `setup_cache` share one, with the files that it made."""

    def __init__(self, is_shared: bool) -> None:
        self.is_shared = is_shared
        """Several benchmarks run in this process."""
        self._of_cache: Dict[Any, str] = {}

    def enter(self, setup_cache: Any, prepare: Callable[[], Any], apart: bool) -> Any:
        """Returns a new copy of what `prepare` returned. With `apart`, that leaves nothing in our memory."""
        key = getattr(setup_cache, "__func__", setup_cache)
        folder = self._of_cache.get(key) or tempfile.mkdtemp()
        os.chdir(folder)
        if key is not None and key not in self._of_cache:
            value = _in_a_child(prepare) if apart else prepare()
            with open(os.path.join(folder, "cache.pickle"), "wb") as cache:
                pickle.dump(value, cache)
        self._of_cache[key] = folder
        if key is None:
            return None
        with open(os.path.join(folder, "cache.pickle"), "rb") as saved:
            return pickle.load(saved)


def _in_a_child(work: Callable[[], Any]) -> Any:
    with tempfile.TemporaryFile() as answer:
        child = os.fork()
        if child == 0:
            try:
                try:
                    result = work()
                except Skipped as skip:
                    result = skip
                except BaseException as error:
                    traceback.print_exc()
                    result = Failed("{}: {}".format(type(error).__name__, error))
                pickle.dump(result, answer)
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


@contextlib.contextmanager
def _skipping() -> Iterator[None]:
    try:
        yield
    except NotImplementedError as error:
        raise Skipped(str(error) or "its set-up raises NotImplementedError") from None


def _takes_no_arguments(hook: Callable[..., Any]) -> bool:
    try:
        inspect.signature(hook).bind()
    except TypeError:
        return False
    return not inspect.ismethod(hook)


class AsvBenchmark(Benchmark):
    """One function with one combination of its parameters."""

    def __init__(self, name: str, file: str, kind: str, place: Place, number: int, folders: Folders) -> None:
        unit = str(_attribute(place.sources(), "unit", "")) if kind == "track" else ""
        super().__init__(name, file, kind, "bytes" if kind == "mem" else unit)
        self._place, self._number, self._folders = place, number, folders

    def run(self, use: Use, following: Optional[Benchmark]) -> None:
        sources = self._place.sources()
        values = next(itertools.islice(itertools.product(*_parameter_lists(sources)), self._number, None))
        if getattr(sources[0], "skip_benchmark", False) or values in _attribute(sources, "skip_params", []):
            raise Skipped("it is marked to be skipped")
        cache = self._cache(sources)
        state = State(sources, values if cache is None else (cache, *values))
        try:
            if self.kind == "peakmem":
                use(_peak_memory(state, apart=self._folders.is_shared))
                return
            state.set_up()
            use({"time": _time, "timeraw": _raw_time, "track": _tracked, "mem": _size}[self.kind](state))
        finally:
            state.tear_down()

    def _cache(self, sources: Sequence[Any]) -> Any:
        setup_cache = _attribute(sources, "setup_cache")

        def prepare() -> Any:
            own = self._place.sources()  # what it leaves on its instance is not for the benchmark
            with _skipping():
                for hook in filter(_takes_no_arguments, reversed(_hooks(own, "setup"))):
                    hook()
                return _attribute(own, "setup_cache")()

        return self._folders.enter(setup_cache, prepare, apart=self.kind == "peakmem")


class State:
    """A benchmark's function, with what its set-up has made."""

    def __init__(self, sources: Sequence[Any], arguments: Sequence[Any]) -> None:
        self.sources, self._arguments = sources, arguments
        self.call = functools.partial(sources[0], *arguments)
        self.setups, self._teardowns = _hooks(sources, "setup")[::-1], _hooks(sources, "teardown")
        self._is_set_up = self._is_used = False

    def set_up(self) -> None:
        with _skipping():
            for setup in self.setups:
                setup(*self._arguments)
        self._is_set_up = True

    def tear_down(self) -> None:
        was_set_up, self._is_set_up = self._is_set_up, False
        for teardown in self._teardowns if was_set_up else ():
            teardown(*self._arguments)

    def afresh(self, timed: Callable[[], None]) -> None:
        if self._is_used:
            self.tear_down()
            self.set_up()
        self._is_used = True
        timed()


def _time(state: State) -> Ready:
    number, repeat, warmup = (_attribute(state.sources, name) for name in ("number", "repeat", "warmup_time"))
    ready = Ready(state.call, state.afresh, may_reuse=number != 1) if state.setups else Ready(state.call)
    ready.runs_once = (number, repeat, warmup) == (1, 1, 0)
    return ready


def _raw_time(state: State) -> Ready:
    import subprocess

    def call() -> None:
        texts = state.call()
        code, setup = map(textwrap.dedent, texts if isinstance(texts, tuple) else (texts, ""))
        timer = RAW_TIMER.format(code=code, setup=setup, number=int(_attribute(state.sources, "number") or 1))
        variables = {str(name): str(value) for name, value in _attribute(state.sources, "env", {}).items()}
        with tempfile.NamedTemporaryFile("r") as answer:
            if subprocess.call([sys.executable, "-c", timer, answer.name], env={**os.environ, **variables}):
                raise Failed("the code that it returns fails in a new interpreter")
            ready.own_span = Span(*map(float, answer.read().split()))

    ready = Ready(call, lambda timed: timed())
    return ready


def _with_figure(measure: Callable[[], Any], returns_it: bool = True) -> Ready:
    def call() -> Any:
        value = measure()
        try:
            ready.figure = float(value)
        except (TypeError, ValueError):
            raise Failed("it returns a {}, and no number".format(type(value).__name__)) from None
        if math.isnan(ready.figure):
            raise Skipped("it returns NaN")
        if not 0 <= ready.figure < math.inf:
            raise Failed("it returns {}, of which there is no ratio".format(value))
        return value if returns_it else None

    ready = Ready(call)
    return ready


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
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * KIBIBYTE
        finally:
            state.tear_down()

    return _with_figure(functools.partial(_in_a_child, peak) if apart else peak, returns_it=False)
