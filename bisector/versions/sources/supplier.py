"""What a source has to do: recognise its versions, list the candidates between two, and build each."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from packaging.version import Version

from bisector.environments.existing.environment import ExistingEnvironment
from bisector.environments.recipes import Build, Recipes
from bisector.environments.target import Target
from bisector.environments.venv.building import VenvBuilder
from bisector.errors import InputError
from bisector.model.candidate import Candidate, Environment
from bisector.model.question import IndexOptions, Question
from bisector.model.result import Notice
from bisector.model.source import Source
from bisector.model.stage import Stride
from bisector.packages.index.files import File
from bisector.packages.index.prefetch import Downloads
from bisector.packages.uv import Uv
from bisector.versions.ordering.catalogue import Catalogue
from bisector.versions.package.choice import extras_asked


@dataclass(frozen=True)
class End:
    """A version that the user gave."""

    supplier: "type[Supplier]"
    text: str
    """In its standard form. A path is absolute, so that `resume` works from anywhere."""


@dataclass(frozen=True)
class Axis:
    candidates: Sequence[Candidate] = ()
    reversed: bool = False
    """The user's good end is the newer one."""
    notices: Sequence[Notice] = ()
    stride: Stride | None = None


@dataclass
class Supplier(ABC):
    source: ClassVar[type[Source]]
    """The value that its candidates carry."""
    forms: ClassVar[str] = ""
    """How its versions are typed, for the message that none was recognised."""
    needs_package_name: ClassVar[bool] = True
    """It cannot list anything until it is known which package the workload is about."""
    is_the_projects: ClassVar[bool] = False
    """Its versions are those of the user's whole project, whichever package the workload imports."""
    is_a_lock: ClassVar[bool] = False

    question: Question
    target: Target
    recipes: Recipes
    downloads: Downloads
    uv: Uv

    def catalogue(self, package: str, places: IndexOptions | None = None) -> Catalogue:
        """`places` are those of a lock file."""
        index = self.uv.index.with_places(places) if places else self.uv.index
        return Catalogue(package, self.recipes[package], index, self.target, extras_asked(self.question, package))

    def base_image(self, package: str, version: str | None = None, build: Build | None = None) -> str:
        return self.target.image_for(self.recipes[package].era_for(version, self.target.device, build))

    # Its versions

    @classmethod
    def is_chosen_by(cls, question: Question) -> bool:
        """Whether an option makes both ends its own, however they are spelt."""
        return False

    @classmethod
    def recognise(cls, text: str) -> str | None:
        """The standard form of a version that is spelt as one of its own."""
        return None

    def takes(self, ends: Sequence[End]) -> bool:
        """Whether ends that are spelt as another's are meant as its own, by what the user's project is."""
        return False

    def own_end(self, end: End) -> End:
        """One of the ends that it takes."""
        return End(type(self), end.text)

    @classmethod
    def addresses_in(cls, text: str) -> list[str]:
        """Those that one of its versions holds. A resumed run takes their logins from there."""
        return []

    def package_of(self, end: End) -> str | None:
        """Where the end itself says which package it is."""
        return None

    def environment_of(self, end: End) -> ExistingEnvironment | None:
        """Where the end is an environment that exists already."""
        return None

    def number_of(self, end: End) -> Version | None:
        """Where the end is a release's number, which only some of the workload's packages will have."""
        return None

    # Listing

    @abstractmethod
    def ends(self, package: str, ends: Sequence[End]) -> Axis:
        """A candidate for each end, in the order given."""

    @abstractmethod
    def between(self, package: str, good: End, bad: End) -> Axis:
        """The ends and all that lies between them, the oldest first."""

    def earlier(self, package: str, bad: End) -> list[End]:
        """The versions before that one, the nearest first."""
        raise InputError(
            "--good is missing. Give it, or give --bad as a release, a day or a commit, from which there is a way back."
        )

    def finer(self, before: Candidate, after: Candidate, nightlies: bool) -> Axis:
        """An axis that divides the step between two neighbours further."""
        return Axis()

    def latest(self, last: Candidate, python: str) -> list[Candidate]:
        """The newest versions beyond `last`, the newest first. Only `last` itself, when that is the newest."""
        return []

    # Building

    def file_to_download(self, candidate: Candidate) -> File | None:
        """Where one file can be fetched ahead of the build."""
        return None

    @abstractmethod
    def build(self, candidate: Candidate, venvs: VenvBuilder) -> tuple[Environment, bool]:
        """The environment, and whether it came from the cache. Raises Unusable."""
