"""What one check's bisection has found so far: the first slowdown, narrowed down stage by stage."""

import math
from dataclasses import dataclass
from functools import cached_property

from bisector.inquiry.moves import PYTHON, Moves, moves, suspect_moves
from bisector.model.candidate import Candidate, Side
from bisector.model.evidence import Step, Verdict
from bisector.model.record import CheckRecord
from bisector.model.stage import CANDIDATES, Stage, StageKind

RECOVERED = 0.8
"""A release is back at the old speed when less than this share of the threshold is left of the slowdown."""


@dataclass(frozen=True)
class FoundStep:
    """A step, with the stage that found it and that stage's axis."""

    stage: Stage
    axis: tuple[Candidate, ...]
    step: Step

    @property
    def before(self) -> Candidate:
        return self.axis[self.step.before]

    @property
    def after(self) -> Candidate:
        return self.axis[self.step.after]

    @property
    def suspects(self) -> tuple[Candidate, ...]:
        """The candidate after the step, and those in the step that could not be tested."""
        return self.axis[self.step.before + 1 : self.step.after + 1]


class Bisection:
    """A later stage is only ever looked up by the step that it explains, so it cannot answer for another step."""

    def __init__(self, measured: CheckRecord) -> None:
        self.measured = measured
        self.record = measured.record
        self.check = measured.check
        self.axis = self.record.axis(CANDIDATES)
        self.verdict = measured.verdict(CANDIDATES) or Verdict("inconclusive")

    def stage(self, kind: StageKind, explains: FoundStep, attempt: int = 0) -> Stage:
        return Stage(kind, self.check.number, (explains.before.id, explains.after.id), attempt)

    def sides(self, found: FoundStep) -> tuple[Side, Side]:
        return self.record.side(found.before.id), self.record.side(found.after.id)

    def suspect_moves(self, found: FoundStep) -> Moves:
        return suspect_moves(self.measured, *self.sides(found))

    def slowdowns(self, stage: Stage) -> list[FoundStep]:
        """The steps that make that stage's verdict a regression, in the order of its axis."""
        verdict = self.measured.verdict(stage)
        if verdict is None or verdict.answer != "regression":
            return []
        return [FoundStep(stage, self.record.axis(stage), step) for step in verdict.steps if step.ratio.estimate > 1]

    # From the candidates down to the narrowest step

    @cached_property
    def narrowing(self) -> list[FoundStep]:
        """The first slowdown among the candidates, and then inside it: among nightlies, or in a merged branch."""
        found: list[FoundStep] = []
        stage = CANDIDATES
        while slowdowns := self.slowdowns(stage):
            found.append(slowdowns[0])
            stage = self.stage("finer", slowdowns[0])
        return found

    @property
    def step(self) -> FoundStep | None:
        """The first slowdown, as narrow as it is known."""
        return self.narrowing[-1] if self.narrowing else None

    @property
    def other_steps(self) -> list[Step]:
        """The candidates' steps, less the first slowdown."""
        first = self.narrowing[0].step if self.narrowing else None
        return [step for step in self.verdict.steps if step != first]

    # From the step to the package

    def can_swap(self, found: FoundStep) -> bool:
        """Wheels for one Python do not install on another, so there the interpreter takes the blame."""
        return found.before.source.swappable and PYTHON not in self.suspect_moves(found)

    @cached_property
    def guilty_swap(self) -> FoundStep | None:
        """The step across which the fewest packages move. None while others that moved may still be the cause."""
        if self.step is None or not self.can_swap(self.step):
            return self.step
        blame = self.stage("blame", self.step)
        if blame in self.record.listings and not self.record.axis(blame):
            return self.step  # nothing can move apart
        return max(self.slowdowns(blame), key=lambda found: found.step.ratio.estimate, default=None)

    @property
    def blamed(self) -> FoundStep | None:
        """The narrowest step of all: between two releases of the guilty dependency, where those were searched."""
        if self.guilty_swap is None:
            return None
        in_dependency = self.slowdowns(self.stage("dependency", self.guilty_swap))
        return in_dependency[0] if in_dependency else self.guilty_swap

    @property
    def reported(self) -> FoundStep | None:
        """The pair that the report compares: the two releases, unless another package is to blame."""
        if self.step and self.blamed:
            slow = self.step.after
            if not slow.source.names_package or slow.package not in moves(*self.sides(self.blamed)):
                return self.blamed
        return self.step or self.fix

    # Getting faster again

    @property
    def fix(self) -> FoundStep | None:
        """For an improvement, the largest speed-up."""
        speed_ups = [step for step in self.verdict.steps if step.ratio.estimate < 1]
        if self.verdict.answer != "improvement" or not speed_ups:
            return None
        return FoundStep(CANDIDATES, self.axis, min(speed_ups, key=lambda step: step.ratio.estimate))

    @property
    def fixed_in(self) -> Candidate | None:
        """The first candidate after the slowdown that is back at the old speed."""
        if not self.narrowing:
            return self.fix.after if self.fix else None
        near_enough = RECOVERED * math.log1p(self.check.threshold)
        level = doubt = 0.0
        for step in self.verdict.steps:
            if step.after < self.narrowing[0].step.after:
                continue
            ratio = step.ratio
            level += math.log(ratio.estimate)
            doubt = math.hypot(doubt, math.log((ratio.high or ratio.estimate) / ratio.estimate))
            if ratio.estimate < 1 and level < max(near_enough, doubt):
                return self.axis[step.after]
        return None

    def in_order(self) -> list[Candidate]:
        """The candidates, with those of later stages before the step that they divide."""
        order = list(self.axis)
        tried = {*self.record.built, *self.measured.untested}
        for stage, listing in self.record.listings.items():
            if stage.check != self.check.number or stage.explains is None:
                continue
            ids = [candidate.id for candidate in order]
            new = [candidate for candidate in listing.candidates if candidate.id not in ids]
            if stage.kind == "blame":
                new = [candidate for candidate in new if candidate.id in tried]  # the others never existed
            end_of_step = stage.explains[1]
            position = ids.index(end_of_step) if stage.kind != "latest" and end_of_step in ids else len(order)
            order[position:position] = new
        return order
