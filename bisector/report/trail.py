"""Follows a run's axes from the first verdict down to the narrowest step."""

from dataclasses import dataclass
from functools import cached_property
from itertools import count

from bisector.model.candidate import Candidate
from bisector.model.events import Record
from bisector.model.evidence import Step, Verdict
from bisector.report.difference import Side, moves, side

MAIN, GATE = "candidates", "gate"


@dataclass(frozen=True)
class Found:
    """A step, with the axis that it is on."""

    axis: tuple[Candidate, ...]
    step: Step

    @property
    def before(self) -> Candidate:
        return self.axis[self.step.before]

    @property
    def after(self) -> Candidate:
        return self.axis[self.step.after]


@dataclass
class Trail:
    record: Record
    check: int

    def name(self, stage: str, number: int | None = None) -> str:
        """The name of a later stage's axis."""
        return "/".join(str(part) for part in (stage, self.check, number) if part is not None)

    @property
    def axis(self) -> tuple[Candidate, ...]:
        return self.record.axes[MAIN].candidates

    @property
    def verdict(self) -> Verdict:
        return self.record.verdicts.get((MAIN, self.check)) or Verdict("inconclusive")

    def slowdown(self, axis: str, largest: bool = False) -> Found | None:
        verdict = self.record.verdicts.get((axis, self.check))
        if verdict is None or verdict.answer != "regression" or verdict.first_slowdown is None:
            return None
        step = max(verdict.steps, key=lambda step: step.ratio.estimate) if largest else verdict.first_slowdown
        return Found(self.record.axes[axis].candidates, step)

    @cached_property
    def narrowing(self) -> list[Found]:
        """The first slowdown among the candidates, then among nightlies or inside merges."""
        found: list[Found] = []
        for number in count():
            step = self.slowdown(self.name("finer", number) if number else MAIN)
            if step is None:
                break
            found.append(step)
        return found

    @property
    def step(self) -> Found | None:
        return self.narrowing[-1] if self.narrowing else None

    @property
    def other_steps(self) -> list[Step]:
        """The candidates' steps, less the first slowdown."""
        return [step for step in self.verdict.steps if not self.narrowing or step != self.narrowing[0].step]

    @property
    def blamed(self) -> Found | None:
        """The narrowest step of all; None while other packages are still suspects."""
        if self.name("blame") not in self.record.axes:
            return self.slowdown(self.name("dependency")) or self.step
        return self.slowdown(self.name("dependency")) or self.slowdown(self.name("blame"), largest=True)

    @property
    def reported(self) -> Found | None:
        """The pair that the report compares: the two releases, unless another package is to blame."""
        blamed, step = self.blamed, self.step
        if blamed and step and (step.after.kind == "pins" or step.after.package not in moves(*self.sides(blamed))):
            return blamed
        return step or self.fix

    @property
    def fix(self) -> Found | None:
        """For an improvement, the largest speed-up."""
        steps = [step for step in self.verdict.steps if step.ratio.estimate < 1]
        if self.verdict.answer != "improvement" or not steps:
            return None
        return Found(self.axis, min(steps, key=lambda step: step.ratio.estimate))

    def sides(self, found: Found) -> tuple[Side, Side]:
        return side(self.record, found.before.id), side(self.record, found.after.id)

    def in_order(self) -> list[Candidate]:
        """The main axis, with the finer and the swapped candidates before the step that they divide."""
        order = list(self.axis)
        for name, listing in self.record.axes.items():
            stage, _, rest = name.partition("/")
            if rest.partition("/")[0] != str(self.check):
                continue
            ids = [candidate.id for candidate in order]
            tried = {*self.record.built, *self.record.untested(self.check)}
            new = [c for c in listing.candidates if c.id not in ids and (stage != "blame" or c.id in tried)]
            end = listing.candidates[-1].id
            inside = end if end in ids else self.narrowing[0].after.id if stage == "finer" and self.narrowing else None
            at = ids.index(inside) if inside else len(order)
            order[at:at] = new
        return order
