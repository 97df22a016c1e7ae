"""Runs a test, and makes what it gives to the fixture ready to be measured."""

import importlib
from typing import TYPE_CHECKING, Any, Callable, Optional

from ..benchmark import Benchmark, Failed, Ready, Skipped, Timed, Use
from .fixture import Call, Pedantic

if TYPE_CHECKING:
    from .plugin import Plugin


class Test(Benchmark):
    def __init__(self, item: Any, name: str, key: str, plugin: "Plugin") -> None:
        super().__init__(name, name.partition("::")[0])
        self.item, self.key, self._plugin = item, key, plugin

    def run(self, use: Use, following: Optional[Benchmark]) -> None:
        def on_call(call: Call) -> Any:
            if isinstance(call, Pedantic):
                importlib.import_module("pytest").skip()  # its calls are made in later runs of the test
            ready = Ready(call.function)
            ready.while_timed = call.while_timed
            use(ready)
            return call.after_samples(ready)

        next_item = getattr(following, "item", None)
        try:
            try:
                self._with_its_assertions(on_call)
            except Skipped:
                if not isinstance(self._plugin.call, Pedantic):
                    raise
            if isinstance(self._plugin.call, Pedantic):
                use(self._whole_test_for_each_sample(self._plugin.call, next_item))
        finally:
            self._plugin.tear_down(self.item, next_item)

    def _with_its_assertions(self, on_call: Callable[[Call], Any]) -> None:
        """A test may set a limit on its own times. The slow version must still be measured, so that is no failure."""
        try:
            self._plugin.run(self.item, on_call)
        except Failed:
            if not (self._plugin.call and self._plugin.call.has_read_its_times()):
                raise
            self._plugin.run(self.item, lambda call: call.untimed())  # with the times of an empty function

    def _whole_test_for_each_sample(self, first: Pedantic, next_item: Any) -> Ready:
        """So that each run makes just the calls that the test asks for."""
        present = first

        def afresh(timed: Timed) -> None:
            def on_call(call: Call) -> Any:
                nonlocal present
                assert isinstance(call, Pedantic)
                present = call
                return call.measured(timed, ready.timings)

            if first.is_only_one:
                self._plugin.tear_down(self.item, next_item)  # the one call may use up a wider fixture too
            if present is first:
                self._with_its_assertions(on_call)
            else:  # its assertions may count on being run once
                self._plugin.run(self.item, on_call, only_until_it_returns=True)

        ready = Ready(lambda: present.call(), afresh)
        ready.runs_once, ready.has_a_series = first.is_only_one, first.has_a_series
        ready.while_timed = first.while_timed
        return ready
