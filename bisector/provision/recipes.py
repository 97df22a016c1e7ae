"""How a framework is installed in each era: the files in `envs/`, and the user's own."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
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
strict = with_config(ConfigDict(extra="forbid"))


@strict
@dataclass(frozen=True)
class Era:
    """docs/environments.md explains each key."""

    versions: str = ""
    device: Literal["cpu", "gpu", ""] = ""
    distribution: str = ""
    extras: tuple[str, ...] = ()
    requires: tuple[str, ...] = ()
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
class Companion:
    name: str
    match: Literal["at-most", "series", "metadata"] = "metadata"
    always: bool = False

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
    framework: bool = field(default=True, compare=False)

    def names_of(self, package: str) -> set[str]:
        """Every name that the package may be installed under."""
        return {package, self.name, *self.aliases}

    def era_for(self, version: str | None, device: str) -> Era:
        """All the eras that hold, merged. None means the newest version."""
        release = Version(Version(version).base_version) if version else BEYOND_EVERY_RELEASE
        merged = Era()
        for era in self.era:
            if era.device in ("", device) and release in SpecifierSet(era.versions):
                merged = _merge(merged, era)
        return merged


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
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"The recipe {path} is wrong at {'.'.join(map(str, first['loc']))}: {first['msg']}.") from None
    except ValueError as error:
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
