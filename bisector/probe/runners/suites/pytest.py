"""Tests that use the `benchmark` fixture. pytest runs each as usual, and the fixture hands us what it is to time."""

import functools
import importlib
import os
import sys
import tempfile
from typing import Any, Callable, Dict, List, Optional, Sequence

from ...protocol import Program, Suite
from .benchmark import Benchmark, Failed, NotLoaded, Ready, Skipped, Unloadable, Use

OWN_SETTINGS = ("addopts=", "filterwarnings=", "required_plugins=")
"""A project's own ask for coverage, workers or no benchmarks, and turn another version's warnings into errors."""
Serve = Callable[[List[Benchmark], Callable[[], None]], None]


def load(program: Program, suite: Suite, serve: Serve) -> None:
    scratch = tempfile.mkdtemp()
    sys.path.append(os.getcwd())
    pytest = importlib.import_module("pytest")
    words = ["-q", "--capture=no", "--continue-on-collection-errors", "--benchmark-storage=file://" + scratch]
    for setting in (*OWN_SETTINGS, "cache_dir=" + scratch):
        words += ["-o", setting]
    words += suite.options
    package = _outermost_package(suite.root)
    if package in program.package_modules:
        # The tests lie inside the package. Only they may come from the checkout.
        importlib.import_module(package)
        words.append("--import-mode=importlib")
    words += [os.path.join(suite.root, file) for file in suite.files] or [suite.root]
    plugin = Plugin(suite.root, serve)
    pytest.hookimpl(tryfirst=True)(Plugin.pytest_runtestloop)
    status = pytest.main([*words, *program.args], plugins=[plugin])
    if not plugin.has_served:
        raise NotLoaded("pytest ended with status {} before it ran a test".format(int(status)))


def _outermost_package(folder: str) -> str:
    name = ""
    while os.path.isfile(os.path.join(folder, "__init__.py")) and folder != os.sep:
        folder, name = os.path.split(folder)
    return name


def _is_a_benchmark(item: Any) -> bool:
    """Where the plugin is optional, the test or one of its fixtures asks for it with `getfixturevalue`."""
    if "benchmark" in getattr(item, "fixturenames", ()):
        return True
    definitions = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {})
    functions = [getattr(item, "function", None), *(each.func for found in definitions.values() for each in found)]
    codes = filter(None, (getattr(function, "__code__", None) for function in functions))
    return any("getfixturevalue" in code.co_names and "benchmark" in code.co_consts for code in codes)


def _error_in(report: Any) -> Exception:
    if report.skipped:
        why = report.longrepr[-1] if isinstance(report.longrepr, tuple) else "it is expected to fail"
        return Skipped(why.replace("Skipped: ", "", 1))
    sys.stderr.write(report.longreprtext + "\n")
    errors = [line[1:].strip() for line in report.longreprtext.splitlines() if line.startswith("E ")]
    message = getattr(getattr(report.longrepr, "reprcrash", None), "message", "") or "".join(errors[-1:])
    reason = (message or report.longreprtext or "the test failed").splitlines()[0]
    if reason.startswith("fixture ") and reason.endswith("not found"):
        return NotLoaded(reason + ". If a plugin has it, add that plugin with --with")
    return Failed(reason)


class Plugin:
    def __init__(self, root: str, serve: Serve) -> None:
        self.root, self._serve = root, serve
        self._found: List[Benchmark] = []
        self._top = ""
        self.has_served = False
        self._error: Optional[Exception] = None
        self._on_call: Callable[[Call], Any] = Call.make

    def pytest_sessionstart(self, session: Any) -> None:
        self._top = str(getattr(session.config, "rootpath", None) or session.config.rootdir)

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            file = os.path.relpath(os.path.join(self._top, report.nodeid.partition("::")[0]), self.root)
            error = _error_in(report)
            if isinstance(error, Failed):
                error = NotLoaded("{} cannot be loaded: {}".format(file, error))
            self._found.append(Unloadable(file, file, error))

    def pytest_runtest_logreport(self, report: Any) -> None:
        if not report.passed and self._error is None:
            self._error = _error_in(report)

    def pytest_runtestloop(self, session: Any) -> bool:
        self._take_over_the_fixture()
        tests = [Test(item, self) for item in session.items if _is_a_benchmark(item)]
        tear_down = session.config.pluginmanager.get_plugin("runner").pytest_sessionfinish
        self._serve([*tests, *self._found], lambda: tear_down(session))
        self.has_served = True
        sys.stdout.flush()
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # pytest's closing table would hold no true figure
        return True

    def _take_over_the_fixture(self) -> None:
        fixture_class = importlib.import_module("pytest_benchmark.fixture").BenchmarkFixture
        own_pedantic = fixture_class.pedantic

        def hand_over(fixture: Any, call: Call) -> Any:
            result = self._on_call(call)
            own_pedantic(fixture, lambda: None)  # fills `benchmark.stats`, and refuses a second use
            return result

        def plain(*arguments: Any, **keywords: Any) -> Any:
            """Its parameters have no names, since the test's own keywords may have any."""
            fixture, function, *rest = arguments
            return hand_over(fixture, Call(function, rest, keywords))

        def pedantic(fixture: Any, target: Any, args: Any = (), kwargs: Any = None, *more: Any, **options: Any) -> Any:
            import inspect

            given = inspect.signature(own_pedantic).bind(fixture, target, args, kwargs, *more, **options).arguments
            call = Call(target, args, kwargs or {}, given.get("setup"), given.get("teardown"))
            calls = given.get("rounds", 1) * given.get("iterations", 1) + given.get("warmup_rounds", 0)
            call.is_only_one = calls == 1 and not call.setup
            return hand_over(fixture, call)

        fixture_class.__call__, fixture_class.pedantic = plain, pedantic

    def run(self, item: Any, following: Any, on_call: Callable[["Call"], Any]) -> None:
        """One run of the test, with its fixtures."""
        calls = []

        def noted(call: Call) -> Any:
            calls.append(call.is_only_one)
            return on_call(call) if len(calls) == 1 else call.make()

        self._on_call, self._error = noted, None
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=following)
        if self._error:
            raise self._error
        if not calls:
            raise Skipped("it never calls the benchmark fixture")


class Call:
    """What a test has given to the fixture."""

    def __init__(
        self, target: Any, args: Sequence[Any], kwargs: Dict[str, Any], setup: Any = None, teardown: Any = None
    ) -> None:
        self._target, self._args, self._kwargs = target, args, kwargs
        self.setup, self._teardown = setup, teardown
        self.function = functools.partial(target, *args, **kwargs)
        self.is_only_one = False
        """The test asks for one call, so a second may find its input used up."""

    def afresh(self, timed: Callable[[], None]) -> None:
        args, kwargs = (self.setup and self.setup()) or (self._args, self._kwargs)
        self.function = functools.partial(self._target, *args, **kwargs)
        timed()
        if self._teardown:
            self._teardown(*args, **kwargs)

    def make(self) -> Any:
        results = []
        self.afresh(lambda: results.append(self.function()))
        return results[0]

    def ready(self) -> Ready:
        return Ready(lambda: self.function(), self.afresh) if self.setup or self._teardown else Ready(self.function)


class Test(Benchmark):
    def __init__(self, item: Any, plugin: Plugin) -> None:
        file = os.path.relpath(str(getattr(item, "path", None) or item.fspath), plugin.root)
        super().__init__("{}::{}".format(file, item.nodeid.partition("::")[2]), file)
        self.item, self._plugin = item, plugin

    def run(self, use: Use, following: Optional[Benchmark]) -> None:
        run_test = functools.partial(self._plugin.run, self.item, getattr(following, "item", None))
        once_only = []

        def on_call(call: Call) -> Any:
            if call.is_only_one:
                once_only.append(True)
                importlib.import_module("pytest").skip()  # so that the first call is a timed one
            use(call.ready())
            return call.make()  # for the test's own assertions

        try:
            run_test(on_call)
        except Skipped:
            if not once_only:
                raise
        if once_only:
            use(_whole_test_for_each_call(run_test))


def _whole_test_for_each_call(run_test: Callable[[Callable[[Call], Any]], None]) -> Ready:
    present: Dict[str, Any] = {}

    def call() -> Any:
        present["result"] = present["call"].function()
        return present["result"]

    def afresh(timed: Callable[[], None]) -> None:
        def on_call(given: Call) -> Any:
            present["call"] = given
            given.afresh(timed)
            return present.pop("result")

        run_test(on_call)

    ready = Ready(call, afresh)
    ready.runs_once = True
    return ready
