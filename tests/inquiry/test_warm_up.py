"""A warm-up that only releases between the ends have."""

from dataclasses import replace

from bisector.measure.outcomes import rounded_span
from bisector.model import events
from bisector.model.measurement import Outcome
from bisector.model.question import Check
from tests.inquiry.pretend import WORKLOAD, World, started
from tests.measure.test_sampling import measure

FAST, SLOW, COLD_CALLS = 0.05, 0.25, 8


class Sampled(World):
    """Each cost is a function from a call's number to its seconds, and the real rules decide how many are made."""

    def _measure(self, want, record):
        self.want = want
        for event in super()._measure(want, record):
            yield events.Timed(replace(event.block, interleaved=True)) if isinstance(event, events.Timed) else event

    def _outcome(self, candidate):
        sides = [candidate] if self.want.glance else list(self.want.blocks[0].pair)
        sampler = measure(*map(self._cost, sides), **vars(self.want.effort))[sides.index(candidate)]
        wall = tuple(span.wall for turn in sampler.turns for span in turn)
        warmup = tuple(map(rounded_span, [sampler.first, *sampler.warmup]))
        timed = {"wall": wall, "queued": (0,) * len(wall), "turns": tuple(map(len, sampler.turns))}
        return Outcome(candidate.id, warmup=warmup, loaded=self.loaded, **timed)


def test_it_is_not_taken_for_the_step():
    costs = [lambda _: FAST] * 6 + [lambda call: SLOW if call < COLD_CALLS else FAST] * 7 + [lambda _: SLOW] * 4
    result = Sampled(costs).run(started("run", [Check(WORKLOAD, name="work.py")]))
    assert (result.first_bad, len(result.steps)) == ("1.13", 1)
