"""Takes the place of pytest's loop over the tests, and runs each when it is asked for."""

import os
import sys
from typing import Any, Callable, List, Optional

from ..benchmark import Benchmark, Failed, NotLoaded, Skipped, Unloadable
from . import fixture
from .finding import is_a_benchmark, keys_of
from .fixture import Call
from .running import Test

Serve = Callable[[List[Benchmark], Callable[[], None]], None]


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
        self.call: Optional[Call] = None
        """What the last run of a test gave to the fixture."""
        self._error: Optional[Exception] = None
        self._only_until_it_returns = False
        self._on_call: Callable[[Call], Any]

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
        is_past_the_end = self._only_until_it_returns and self.call and self.call.has_returned
        if not report.passed and self._error is None and not is_past_the_end:
            self._error = _error_in(report)

    def pytest_runtestloop(self, session: Any) -> bool:
        fixture.take_over(self._hand_over)
        items = list(filter(is_a_benchmark, session.items))
        names = list(map(self._name_of, items))
        tests = [Test(item, name, key, self) for item, name, key in zip(items, names, keys_of(items, names))]
        self._runner = session.config.pluginmanager.get_plugin("runner")
        self._serve([*tests, *self._found], lambda: self._runner.pytest_sessionfinish(session))
        self.has_served = True
        sys.stdout.flush()
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # pytest's closing table would not hold the figures that count
        return True

    def _name_of(self, item: Any) -> str:
        file = os.path.relpath(str(getattr(item, "path", None) or item.fspath), self.root)
        return "{}::{}".format(file, item.nodeid.partition("::")[2])

    def _hand_over(self, call: Call) -> Any:
        if self.call:  # the test has made a second fixture
            return call.untimed()
        self.call = call
        return self._on_call(call)

    def run(self, item: Any, on_call: Callable[[Call], Any], only_until_it_returns: bool = False) -> None:
        """One run of the test, with its fixtures. Those of a wider scope stay, for another run or `tear_down`.

        With `only_until_it_returns`, an error counts only until the benchmark fixture has returned.
        """
        self._on_call, self._only_until_it_returns = on_call, only_until_it_returns
        self.call = self._error = None
        item.config._benchmarksession.benchmarks.clear()  # for its closing table, which would grow with each run
        item.config.hook.pytest_runtest_protocol(item=item, nextitem=item.parent)
        if self._error:
            raise self._error
        if not self.call:
            raise Skipped("it never calls the benchmark fixture")

    def tear_down(self, item: Any, following: Any) -> None:
        """The fixtures that the following test does not share."""
        self._runner.pytest_runtest_teardown(item, following)
