"""What the engine asks of anything that makes environments."""

from dataclasses import dataclass
from typing import Protocol

from bisector.measure.session import Setting
from bisector.model.candidate import Candidate, Environment
from bisector.model.question import Question
from bisector.provision.activity import Activity
from bisector.provision.cache import Cache
from bisector.provision.index import Index
from bisector.provision.recipes import Recipes
from bisector.provision.uv import Uv


@dataclass(frozen=True)
class Needs:
    """What every environment must hold beside the package."""

    requirements: tuple[str, ...] = ()
    """Named by the user, or in the script's header."""
    inferred: tuple[tuple[str, str], ...] = ()
    """An import, and the distribution that is taken to provide it."""
    imports: tuple[str, ...] = ()
    extras: tuple[str, ...] = ()
    """Of the package itself."""

    @property
    def guesses(self) -> list[str]:
        return [f"{name} (for `import {module}`)" for module, name in self.inferred]


@dataclass(frozen=True)
class Workshop:
    """The tools that listing and building share."""

    question: Question
    device: str
    cache: Cache
    index: Index
    recipes: Recipes
    activity: Activity
    setting: Setting
    default_image: str = ""
    """The base image where neither the user nor a recipe names one; empty outside containers."""
    glibc: int | None = None
    """The minor version of the base image's C library."""

    def image_for(self, package: str, version: str | None) -> str:
        if not self.default_image:
            return ""
        era = self.recipes[package].era_for(version, self.device)
        return self.question.base_image or era.image or self.default_image

    @property
    def uv(self) -> Uv:
        return Uv(self.index, self.cache, self.activity)


class Builder(Protocol):
    def build(self, candidate: Candidate) -> tuple[Environment, bool]:
        """The environment, and whether it came from the cache. Raises Unusable."""

    def prefetch(self, candidates: list[Candidate]) -> None:
        """Download these in the background, in place of any that were asked for before. Unpack nothing."""
