"""Where candidates come from. A new source is a file here, and a line in SUPPLIERS."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from packaging.version import Version

from bisector.environments.existing.environment import ExistingEnvironment, forget_existing
from bisector.environments.existing.location import spelling_as_environment
from bisector.environments.recipes import Recipes
from bisector.environments.target import Target
from bisector.environments.venv.building import VenvBuilder
from bisector.errors import InputError
from bisector.model.candidate import Candidate, Environment
from bisector.model.question import Question
from bisector.packages.index.prefetch import Downloads
from bisector.packages.uv import Uv
from bisector.versions.project.checkouts import NOWHERE, Checkout, Checkouts
from bisector.versions.project.code import built_with_its_code, wheels_of
from bisector.versions.sources.commit import CommitSupplier
from bisector.versions.sources.day import DaySupplier
from bisector.versions.sources.environment import EnvironmentSupplier
from bisector.versions.sources.image import ImageSupplier
from bisector.versions.sources.lock import LockSupplier
from bisector.versions.sources.project import ProjectSupplier
from bisector.versions.sources.python import PythonSupplier
from bisector.versions.sources.release import ReleaseSupplier
from bisector.versions.sources.supplier import End, Supplier
from bisector.versions.sources.wheel import WheelSupplier
from bisector.words import base_name

SUPPLIERS: list[type[Supplier]] = [
    CommitSupplier,
    ProjectSupplier,
    ImageSupplier,
    PythonSupplier,
    ReleaseSupplier,
    WheelSupplier,
    DaySupplier,
    LockSupplier,
    EnvironmentSupplier,
]
"""The first one that recognises a version takes it. Of two ends' suppliers, the later one lists the axis."""


def read_end(typed: str) -> End:
    """A version as people type it."""
    for supplier in SUPPLIERS:
        if text := supplier.recognise(typed.strip()):
            return End(supplier, text)
    *forms, last = (supplier.forms for supplier in SUPPLIERS if supplier.forms)
    raise InputError(f"{typed!r} is neither a version nor a file that exists. Give {', '.join(forms)} or {last}.")


class Suppliers:
    """One of each for a run, and the way to the right one."""

    def __init__(
        self,
        question: Question,
        target: Target,
        recipes: Recipes,
        downloads: Downloads,
        uv: Uv,
        listed: Sequence[Candidate] = (),
    ) -> None:
        """`listed` are the ends of a run that is resumed. They keep the meaning that they had."""
        self._question, self._listed = question, listed
        self.checkouts = Checkouts(question, uv)
        self._wheels = wheels_of(Checkout(Path(NOWHERE), Path(NOWHERE)), question)
        self._target = target
        forget_existing()  # the Python interface can start many runs in one process
        self._each = {kind: kind(question, target, recipes, downloads, uv) for kind in SUPPLIERS}

    @cached_property
    def ends(self) -> list[End]:
        ends = self._as_spelt()
        for supplier in self._each.values() if ends else ():
            was_its_own = any(type(end.source) is supplier.source for end in self._listed)
            if (was_its_own and supplier.is_the_projects) if self._listed else supplier.takes(ends):
                return list(map(supplier.own_end, ends))
        return ends

    def _as_spelt(self) -> list[End]:
        for supplier in SUPPLIERS:
            if supplier.is_chosen_by(self._question):
                return [End(supplier, text) for text in self._question.ends]
        return [read_end(text) for text in self._question.ends]

    @property
    def numbers(self) -> list[Version]:
        """Of the ends that were given by number."""
        return [number for end in self.ends if (number := self.of_end(end).number_of(end))]

    @cached_property
    def base_env(self) -> ExistingEnvironment | None:
        """What is at hand with no index: `--base-env`, or an end where all the ends are existing environments."""
        existing = [self.of_end(end).environment_of(end) for end in self.ends]
        return existing[-1] if existing and all(existing) else self._target.base_env

    def other_readings(self) -> list[str]:
        """A venv may be named like a release, or lie in a project's own top folder."""
        others = (
            typed
            for typed, end in zip(self._question.ends, self.ends, strict=True)
            if end.supplier is not EnvironmentSupplier
        )
        return [
            f"{base_name(typed)} is not taken as the environment in that folder. Give {python} for that."
            for typed in others
            if (python := spelling_as_environment(typed))
        ]

    def of_end(self, end: End) -> Supplier:
        return self._each[end.supplier]

    def of_axis(self) -> Supplier:
        """`diagnose` without a version has no end, and takes a release."""
        return self._each[max((end.supplier for end in self.ends), key=SUPPLIERS.index, default=ReleaseSupplier)]

    def of_candidate(self, candidate: Candidate) -> Supplier:
        return next(supplier for supplier in self._each.values() if supplier.source is type(candidate.source))

    def build(self, candidate: Candidate, venvs: VenvBuilder) -> tuple[Environment, bool]:
        """The environment, and whether it came from the cache. Raises Unusable."""
        build = self.of_candidate(candidate).build
        if candidate.code:
            return built_with_its_code(candidate, candidate.code, venvs, self.checkouts, build)
        return build(
            candidate, venvs if candidate.source.names_package else replace(venvs, project_wheels=self._wheels)
        )
