"""What one check's bisection has found so far: a slowdown, narrowed down stage by stage."""

import math
from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import cached_property

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from bisector.inquiry import known
from bisector.inquiry.stages.moves import (
    CUDA_LIBRARY,
    GPU_BUILD,
    Moves,
    leading_framework,
    leading_partner,
    moves,
    suspect_moves,
)
from bisector.model.candidate import Candidate, Side
from bisector.model.evidence import Step, Switch, Verdict
from bisector.model.findings import FoundStep
from bisector.model.question import PYTHON
from bisector.model.record import CheckRecord
from bisector.model.stage import CANDIDATES, Stage, StageKind

RECOVERED = 0.8
"""A release is back at the old speed when less than this share of the threshold is left of the slowdown."""
WAYS_TO_SWAP = 3
"""In groups that break no requirement; and where that leaves several, one by one in two orders."""
MOST_ROUNDS = 4
"""Of blaming one step. Each but the first looks between two releases of a package that moved with its partners."""
SHARE_OF_THE_STEP = 0.25
"""Later stages ask where the step comes from, so they may overlook changes under a quarter of it (in log terms)."""
LARGEST_OVERLOOKED = 0.25
"""However large the step, a change of 25% is never overlooked."""


def _size(found: FoundStep) -> float:
    """Switches have none, so of several the first is taken."""
    return found.step.ratio.estimate if found.step.ratio else 0.0


@dataclass(frozen=True)
class Blame:
    found: FoundStep
    """The step across which the fewest packages move."""
    is_confirmed: bool
    """Whether it was measured with nothing else moving, so that a package may be named."""
    next_stage: Stage | None = None


class Bisection:
    """Follows the first slowdown, or else the largest.

    A later stage is only ever looked up by the step that it explains, so it cannot answer for another step.
    """

    def __init__(self, measured: CheckRecord, follows_largest: bool = False) -> None:
        self.follows_largest = follows_largest
        self.measured = measured
        self.record = measured.record
        self.check = measured.check
        self.axis = self.record.axis(CANDIDATES)
        self.verdict = measured.known(CANDIDATES) or Verdict("inconclusive")

    @cached_property
    def largest(self) -> "Bisection":
        """This very one, where the first slowdown is also the largest."""
        other = self if self.follows_largest else Bisection(self.measured, follows_largest=True)
        return self if (other.step, other.blamed) == (self.step, self.blamed) else other

    @property
    def has_whole_environment(self) -> bool:
        """One end is a lock file or the like, so the versions that the result gives are the culprit's."""
        return not all(end.source.is_a_version for end in (self.axis[0], self.axis[-1]))

    def stage(self, kind: StageKind, explains: FoundStep, attempt: int = 0) -> Stage:
        return Stage(kind, self.check.number, explains.ids, attempt)

    def sides(self, found: FoundStep) -> tuple[Side, Side]:
        return self.record.side(found.before.id), self.record.side(found.after.id)

    def suspect_moves(self, found: FoundStep) -> Moves:
        return suspect_moves(self.measured, *self.sides(found))

    def slowdowns(self, stage: Stage) -> list[FoundStep]:
        """The steps that make that stage's verdict a regression, in the order of its axis."""
        verdict = self.measured.known(stage)
        if verdict is None or verdict.answer != "regression":
            return []
        steps: list[Step | Switch] = [step for step in verdict.steps if step.is_slowdown]
        steps += [switch for switch in verdict.switches if switch.to == "bad"]
        found = [FoundStep(stage, self.record.axis(stage), step) for step in steps]
        return [one for one in found if not self._is_known(one)] or found

    def _is_known(self, found: FoundStep) -> bool:
        """A gate that fails in spite of an accepted slowdown wants the cause of the rest."""
        ratio = found.step.ratio if self.record.question.known else None
        return bool(ratio and known.is_excused(self.measured, *self.sides(found), ratio))

    def _followed(self, stage: Stage) -> FoundStep | None:
        slowdowns, verdict = self.slowdowns(stage), self.measured.known(stage)
        if slowdowns and self.follows_largest and verdict and (step := verdict.largest_slowdown):
            largest = FoundStep(stage, self.record.axis(stage), step)
            return largest if largest in slowdowns else max(slowdowns, key=_size)
        return slowdowns[0] if slowdowns else None

    # From the candidates down to the narrowest step

    @cached_property
    def narrowing(self) -> list[FoundStep]:
        """The slowdown among the candidates, and then inside it: among nightlies, or in a merged branch."""
        found: list[FoundStep] = []
        stage = CANDIDATES
        while slowdown := self._followed(stage):
            found.append(slowdown)
            stage = self.stage("finer", slowdown)
        return found

    @property
    def step(self) -> FoundStep | None:
        """The slowdown, as narrow as it is known."""
        return self.narrowing[-1] if self.narrowing else None

    @property
    def later_threshold(self) -> float:
        """For the stages that ask where the step comes from."""
        ratio = self.narrowing[0].step.ratio
        overlooked = min(ratio.estimate**SHARE_OF_THE_STEP - 1, LARGEST_OVERLOOKED) if ratio else 0.0
        return max(self.check.threshold, overlooked)

    # From the step to the package

    def can_swap(self, found: FoundStep) -> bool:
        """Wheels for one Python do not install on another, so there the interpreter takes the blame. So does CUDA."""
        return found.before.source.swappable and {PYTHON, GPU_BUILD}.isdisjoint(self.suspect_moves(found))

    @cached_property
    def blame(self) -> Blame | None:
        """None without a step. Where two releases of the culprit differ in its partners, those are blamed next."""
        if self.step is None:
            return None
        blame = self._blame_of(self.step)
        for _ in range(MOST_ROUNDS):
            narrower = self._among_its_releases(blame.found) if blame.is_confirmed else None
            if narrower is None or narrower.ids == blame.found.ids or not self.partners(narrower):
                break
            further = self._blame_of(narrower)
            if not (further.is_confirmed or (further.next_stage and not self.record.sitting.out_of_time)):
                break
            blame = further
        return blame

    def _blame_of(self, found: FoundStep) -> Blame:
        attempt = 0
        settled: FoundStep | None = None
        while attempt < WAYS_TO_SWAP and self.can_swap(found) and (attempt == 0 or self._may_narrow(found)):
            if attempt and self._has_one_mover(found):
                settled = found  # what follows only looks for a CUDA library among its pins
            stage = self.stage("blame", found, attempt)
            if stage not in self.record.listings or (self.record.axis(stage) and not self.measured.is_decided(stage)):
                return Blame(found, is_confirmed=False, next_stage=stage)
            attempt += 1
            if not self.record.axis(stage):  # nothing can move apart in this way
                continue
            narrower = max(self.slowdowns(stage), key=_size, default=None)
            if narrower is None:
                return Blame(settled or found, is_confirmed=settled is not None)
            if (narrower.before, narrower.after) != (found.before, found.after):
                attempt = 1
            found = narrower
        if settled and not self._has_one_mover(found) and self.guilty_package(settled) in self.suspect_moves(found):
            return Blame(settled, is_confirmed=True)  # it does not run without its own pins
        are_inseparable = attempt == WAYS_TO_SWAP and bool(self.partners(found))
        return Blame(found, self._has_one_mover(found) or are_inseparable)

    def guilty_package(self, found: FoundStep) -> str | None:
        """The one that answers for all that moves across the step, if one does."""
        moved = self.suspect_moves(found)
        if len(moved) == 1:
            return next(iter(moved))
        if self.is_own_code(moved):
            return None
        if self.record.start.package in moved and not self._moves_with_its_importer(found, moved):
            return self.record.start.package
        if found.after.source.names_package and self.record.start.package in moved:
            return None
        return leading_framework(moved, *self.sides(found)) or leading_partner(moved, *self.sides(found))

    def is_own_code(self, names: Container[str | None]) -> bool:
        """Whether the user's own code is among them."""
        return bool((code := self.axis[-1].code) and code.name in names)

    def partners(self, found: FoundStep) -> tuple[str, ...]:
        """Those that move across the step because the guilty package requires them, unless that is the range itself."""
        moved, sides = self.suspect_moves(found), self.sides(found)
        leader = leading_partner(moved, *sides)
        is_the_range = found.after.source.names_package and leader == found.after.package
        if not leader or is_the_range or leader != self.guilty_package(found) or leading_framework(moved, *sides):
            return ()
        return tuple(name for name in moved if name != leader)

    def _moves_with_its_importer(self, found: FoundStep, moved: Container[str]) -> bool:
        """A release answers for what it pins. It does not answer for a package through which the workload uses it."""
        installed, imports = self.sides(found)[1].environment.installed, set(self.check.workload.imports)
        imported = [item for item in installed if item.main_modules & imports]
        package = self.record.start.package
        if any(item.name == package for item in imported):
            return False
        lines = (line for item in imported if item.name in moved for line in item.requires)
        return any(canonicalize_name(Requirement(line).name) == package for line in lines)

    def _has_one_mover(self, found: FoundStep) -> bool:
        """One package moves across the step, alone or with what its own pins bring along."""
        if len(self.suspect_moves(found)) == 1:
            return True
        skips_a_swap = found.stage.kind == "blame" and len(found.suspects) > 1
        return self.guilty_package(found) is not None and self.can_swap(found) and not skips_a_swap

    def _may_narrow(self, found: FoundStep) -> bool:
        """A release answers for its own pins, other than CUDA's. Between whole environments, none is under test."""
        moved = self.suspect_moves(found)
        on_the_gpu = any(outcome.device == "gpu" for outcome in self.measured.completed(found.after.id))
        if len(moved) > 1 and on_the_gpu and any(map(CUDA_LIBRARY.fullmatch, moved)):
            return True
        if found.after.source.names_package and found.before.source.names_package:
            return not self._has_one_mover(found) or bool(self.partners(found))
        return len(moved) > 1

    @property
    def guilty_swap(self) -> FoundStep | None:
        """The step across which the culprit moves. None while others that moved may still be the cause."""
        return self.blame.found if self.blame and self.blame.is_confirmed else None

    @property
    def blamed(self) -> FoundStep | None:
        """The narrowest step of all: between two releases of the guilty dependency, where those were searched."""
        return self.guilty_swap and (self._among_its_releases(self.guilty_swap) or self.guilty_swap)

    @property
    def blamed_package(self) -> str | None:
        return self.guilty_package(self.blamed) if self.blamed else None

    def _among_its_releases(self, swap: FoundStep) -> FoundStep | None:
        """Between two releases or commits, one step has one culprit, whichever way it is followed."""
        stage = self.stage("dependency", swap)
        if self.has_whole_environment:
            return self._followed(stage)
        found = self.slowdowns(stage)
        return next(iter(found), None) if swap.after.source.names_package else max(found, key=_size, default=None)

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
        recoveries = [switch for switch in self.verdict.switches if switch.to == "good"]
        if self.verdict.answer == "improvement" and recoveries:
            return FoundStep(CANDIDATES, self.axis, recoveries[-1])
        step = self.verdict.main_step if self.verdict.answer == "improvement" else None
        return FoundStep(CANDIDATES, self.axis, step) if step else None

    @property
    def fixed_in(self) -> Candidate | None:
        """The first candidate after the slowdown that is back at the old speed."""
        for switch in self.verdict.switches:
            if switch.to == "good" and switch.after > self.narrowing[0].step.after:
                return self.axis[switch.after]
        return next((self.axis[step.after] for step, is_back in self._since_the_step() if is_back), None)

    @property
    def fast_again(self) -> list[Candidate]:
        """Published versions after the slowdown that are back at the old speed."""
        found = [self.fixed_in] if self.fixed_in else []
        for stage in self.record.listings:
            verdict = self.measured.verdict(stage) if stage.kind == "latest" else None
            is_ours = self.step and stage.explains == self.step.ids
            if is_ours and verdict and verdict.answer in ("no_regression", "improvement"):
                found.append(self.record.axis(stage)[-1])
        return [candidate for candidate in found if candidate.source.published and candidate.source.installs_package]

    @property
    def is_bad_at_the_end(self) -> bool:
        """Against the last good candidate. A later slowdown can follow the fix."""
        if self.verdict.switches:
            return self.verdict.switches[-1].to != "good"
        return not [is_back for _, is_back in self._since_the_step()][-1]

    def _since_the_step(self) -> Iterator[tuple[Step, bool]]:
        """The candidates' steps from the slowdown on, each with whether it brings back the old speed."""
        near_enough = RECOVERED * math.log1p(self.check.threshold)
        level = doubt = 0.0
        has_sped_up = False
        for step in self.verdict.steps:
            if step.after < self.narrowing[0].step.after:
                continue
            ratio = step.ratio
            level += math.log(ratio.estimate)
            doubt = math.hypot(doubt, math.log((ratio.high or ratio.estimate) / ratio.estimate))
            has_sped_up |= ratio.estimate < 1
            yield step, has_sped_up and level < max(near_enough, doubt)

    @property
    def may_not_be_first(self) -> bool:
        """A range before the slowdown has not been settled."""
        return any(left.after <= self.narrowing[0].step.before for left in self.verdict.open_ranges)

    def in_order(self) -> list[Candidate]:
        """The candidates, with those of later stages before the step that they divide."""
        order = list(self.axis)
        tried = {*self.record.built, *self.measured.untested}
        for stage, listing in self.record.listings.items():
            if stage.check != self.check.number or stage.explains is None or stage.kind in ("way-back", "same-cause"):
                continue
            ids = [candidate.id for candidate in order]
            new = [candidate for candidate in listing.candidates if candidate.id not in ids]
            if stage.kind == "blame":
                new = [candidate for candidate in new if candidate.id in tried]  # the others never existed
            end_of_step = stage.explains[1]
            position = ids.index(end_of_step) if stage.kind != "latest" and end_of_step in ids else len(order)
            order[position:position] = new
        return order
