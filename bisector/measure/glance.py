"""A glance: one brief process of one candidate. It only guides the search, so it may take shortcuts."""

from dataclasses import dataclass

from bisector.measure.block import BlockTask
from bisector.measure.session import Subject
from bisector.model.measurement import Outcome, Yardstick
from bisector.probe.protocol import TryImports, Watch
from bisector.stats.blocks import reading


@dataclass(eq=False, kw_only=True)
class GlanceTask(BlockTask):
    yardstick: Yardstick
    untried: TryImports | None = None
    """Imports that the environment has yet to prove. They cost nothing in a process that has made them."""

    def _watch(self, subject: Subject, result_folder: str) -> Watch:
        return super()._watch(subject, result_folder)._replace(cut_after=self.yardstick.cut_after, untried=self.untried)

    def _is_worth_repeating(self, outcome: Outcome) -> bool:
        """What a first process pays once can only make it seem slow."""
        level = reading(outcome, self.check.metric, 0).level
        return level is not None and level > self.yardstick.fast_up_to and super()._is_worth_repeating(outcome)
