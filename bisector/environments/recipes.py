"""How a framework is installed in each era: the files in `envs/`, and the user's own."""

import platform
import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from fnmatch import fnmatch
from functools import cache
from pathlib import Path
from typing import Literal

from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version
from pydantic import ConfigDict, TypeAdapter, ValidationError, with_config

from bisector.data import data_folder
from bisector.errors import InputError
from bisector.text import read_text

BEYOND_EVERY_RELEASE = Version("99999")
BUILD_IN_AN_ADDRESS = "{build}"
strict = with_config(ConfigDict(extra="forbid"))


@strict
@dataclass(frozen=True)
class Era:
    """docs/reference/recipes.md explains each key."""

    versions: str = ""
    device: Literal["cpu", "gpu", ""] = ""
    distribution: str = ""
    extras: tuple[str, ...] = ()
    requires: tuple[str, ...] = ()
    if_available: tuple[str, ...] = ()
    constraints: tuple[str, ...] = ()
    omit: tuple[str, ...] = ()
    source: tuple[str, ...] = ()
    index: str = ""
    find_links: str = ""
    nightly_distribution: str = ""
    nightly_index: str = ""
    image: str = ""
    dependencies_mb: int = 0


@strict
@dataclass(frozen=True)
class Build:
    """Some releases as they are made for one CUDA. docs/reference/recipes.md explains each key."""

    name: str
    cuda: str
    versions: str = ""
    cards: str = ""
    default: str = ""
    processor: str = ""
    extras: tuple[str, ...] = ()
    plugins: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ()
    conda: tuple[str, ...] = ()
    image: str = ""

    @property
    def title(self) -> str:
        return f"CUDA {self.cuda}"


def _release_of(version: str | None) -> Version:
    """A pre-release or a nightly counts as the release that it leads to."""
    return Version(Version(version).base_version) if version else BEYOND_EVERY_RELEASE


def is_among(version: str | None, versions: str) -> bool:
    return _release_of(version) in SpecifierSet(versions)


@strict
@dataclass(frozen=True)
class Companion:
    name: str
    match: Literal["at-most", "series", "metadata"] = "metadata"
    always: bool = False
    nightly: str = ""

    @property
    def goes_by_number(self) -> bool:
        """Its release is chosen by the package's version, and not by what the package requires."""
        return self.match != "metadata"


@strict
@dataclass(frozen=True)
class Recipe:
    name: str
    aliases: tuple[str, ...] = ()
    repository: str = ""
    tag: str = "v{version}"
    era: tuple[Era, ...] = ()
    companion: tuple[Companion, ...] = ()
    build: tuple[Build, ...] = ()
    cpu_only: tuple[str, ...] = ()
    """Those of its aliases that have no GPU build."""
    gpu_only_if: str = ""
    """For a framework that stays on the CPU unless told otherwise: a pattern for the words that tell it."""
    parts: tuple[str, ...] = ()
    """Patterns for the names of distributions that only work with one version of it."""
    framework: bool = field(default=True, compare=False)

    def names_of(self, package: str) -> set[str]:
        """Every name that the package may be installed under."""
        return {package, self.name, *self.aliases}

    def is_part(self, distribution: str) -> bool:
        return any(fnmatch(distribution, pattern) for pattern in self.parts)

    def goes_with(self, distribution: str) -> bool:
        """Whether it is the package under another name, or is made for one version of the package."""
        names = (self.name, *self.aliases, *(companion.name for companion in self.companion))
        return distribution in names or self.is_part(distribution)

    @property
    def builds_here(self) -> list[Build]:
        """For this machine's processor. Those that name none serve each processor that no build names."""
        here = platform.machine() if any(build.processor == platform.machine() for build in self.build) else ""
        return [build for build in self.build if build.processor == here]

    def builds_of(self, version: str | None) -> list[Build]:
        return [build for build in self.builds_here if is_among(version, build.versions)]

    def era_for(self, version: str | None, device: str, build: Build | None = None) -> Era:
        """All the eras that hold, merged with what the GPU build adds. None means the newest version."""
        merged = Era()
        for era in self.era:
            if era.device in ("", device) and is_among(version, era.versions):
                merged = _merge(merged, era)
        if build:
            merged = _merge(merged, Era(extras=build.extras, image=build.image))
        index, nightly_index = (_address(template, build) for template in (merged.index, merged.nightly_index))
        return replace(merged, index=index, nightly_index=nightly_index)

    @property
    def has_an_index_for_each_build(self) -> bool:
        """Then each build is a wheel of its own. Otherwise one wheel serves them all."""
        return any(BUILD_IN_AN_ADDRESS in era.index for era in self.era)


def _address(template: str, build: Build | None) -> str:
    if BUILD_IN_AN_ADDRESS not in template:
        return template
    return template.replace(BUILD_IN_AN_ADDRESS, build.name) if build else ""


def _merge(earlier: Era, later: Era) -> Era:
    """Lists add up, and otherwise the later word wins."""
    merged = {}
    for name in (item.name for item in fields(Era)):
        old, new = getattr(earlier, name), getattr(later, name)
        merged[name] = old + new if isinstance(new, tuple) else new or old
    return Era(**merged)


@cache
def _read(path: Path) -> Recipe:
    try:
        recipe = TypeAdapter(Recipe).validate_python(tomllib.loads(read_text(path)))
        for era in recipe.era:
            SpecifierSet(era.versions)
        re.compile(recipe.gpu_only_if)
        for build in recipe.build:
            Version(build.cuda), SpecifierSet(build.versions), SpecifierSet(build.cards), SpecifierSet(build.default)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"The recipe {path} is wrong at {'.'.join(map(str, first['loc']))}: {first['msg']}.") from None
    except (ValueError, re.error) as error:
        raise InputError(f"The recipe {path} is not valid: {error}.") from None
    return replace(recipe, name=canonicalize_name(recipe.name))


class Recipes:
    def __init__(self, own: Sequence[str] = ()) -> None:
        paths = [*sorted(data_folder("envs").glob("*.toml")), *map(Path, own)]
        self._known = {recipe.name: recipe for recipe in map(_read, paths)}

    def __getitem__(self, package: str) -> Recipe:
        """An alias, such as `tensorflow-cpu`, keeps its own name on the index."""
        for recipe in self._known.values():
            if package in recipe.aliases and package not in self._known:
                return replace(recipe, era=tuple(replace(era, distribution="") for era in recipe.era))
        return self._known.get(package) or Recipe(package, framework=False)

    def __iter__(self) -> Iterator[Recipe]:
        return iter(self._known.values())

    def with_gpu_builds(self) -> list[Recipe]:
        return [recipe for recipe in self._known.values() if recipe.build]
