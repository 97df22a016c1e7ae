"""What every format is read into."""

import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from packaging.markers import UndefinedComparison
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from bisector.errors import InputError
from bisector.model.question import IndexOptions
from bisector.privacy import with_encoded_login

MOST_PACKAGES = 5000
"""Each is looked up on the index, and a real environment holds some hundreds."""
LATEST_PATCH = 99
"""Stands for the patch release where only `X.Y` is known, so that `python_full_version >= "X.Y.2"` holds."""
GROUP_IN_A_MARKER = re.compile(r"""extra\s*==\s*["']([^"']+)|["']([^"']+)["']\s+in\s+(?:extras|dependency_groups)""")
USUAL_GROUPS = {"main", "default", "dev"}
"""What uv, Poetry and PDM install unasked."""


@dataclass(frozen=True)
class Unnamed:
    """An entry that is a folder, a file or an address, and so may not say which package it is."""

    place: str
    name: str = ""
    extras: str = ""
    """With their brackets."""
    marker: str = ""
    beside: str = "."
    """The folder of the file that lists it."""


@dataclass
class Lock:
    requirements: list[Requirement] = field(default_factory=list)
    unnamed: list[Unnamed] = field(default_factory=list)
    constraints: list[Requirement] = field(default_factory=list)
    indexes: IndexOptions = field(default_factory=IndexOptions)
    """From the options in a requirements file."""
    sources: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """Each place that a tool's lock took packages from, with their names."""
    requires_python: str = ""
    is_complete: bool = True
    """A tool wrote it, so of two entries for one package the later holds. Those of a requirements file add up."""
    groups: set[str] = field(default_factory=set)
    """The extras and dependency groups that markers ask for."""
    chosen: set[str] = field(default_factory=lambda: set(USUAL_GROUPS))

    def pins(self, python: str, also: Collection[str] = ()) -> dict[str, str]:
        """By name, those that apply on this Python with the chosen groups, and with those in `also`."""
        found: dict[str, Requirement] = {}
        for item in self.requirements:
            if marker_holds(item, python, {*self.chosen, *also}):
                name = canonicalize_name(item.name)
                found[name] = item if self.is_complete or name not in found else _both(found[name], item)
        for item in self.constraints:
            if (name := canonicalize_name(item.name)) in found and marker_holds(item, python):
                found[name] = _both(found[name], item)
        return {name: _text(item) for name, item in found.items()}

    def other_constraints(self, python: str) -> list[str]:
        """Those on packages that it does not list."""
        listed = self.pins(python)
        holding = (item for item in self.constraints if marker_holds(item, python))
        return [_text(item) for item in holding if canonicalize_name(item.name) not in listed]

    def add(self, line: str) -> None:
        if len(self.requirements) >= MOST_PACKAGES:
            raise InputError(
                f"The lock file lists more than the limit of {MOST_PACKAGES:,} packages. Is it the right file?"
            )
        self.requirements.append(Requirement(line))

    def add_package(self, package: str, marker: str) -> None:
        self.groups |= {canonicalize_name("".join(names)) for names in GROUP_IN_A_MARKER.findall(marker)}
        self.add(f"{package} ; {marker}" if marker else package)


def _both(one: Requirement, other: Requirement) -> Requirement:
    """An exact pin says all that a range around it does."""
    both = Requirement(one.name)
    both.extras, both.url = one.extras | other.extras, other.url or one.url
    both.specifier = one.specifier & other.specifier
    for item in (one, other):
        exact = [part.version for part in item.specifier if part.operator == "==" and "*" not in part.version]
        if exact and both.specifier.contains(exact[0], prereleases=True):
            both.specifier = item.specifier
    return both


def _text(item: Requirement) -> str:
    extras = f"[{','.join(sorted(item.extras))}]" if item.extras else ""
    wanted = f" @ {with_encoded_login(item.url)}" if item.url else str(item.specifier)
    return canonicalize_name(item.name) + extras + wanted


def at_address(name: str, url: str, subdirectory: str | None) -> str:
    return f"{name} @ {url}#subdirectory={subdirectory}" if subdirectory else f"{name} @ {url}"


def all_of(*markers: str) -> str:
    return " and ".join(f"({marker})" for marker in markers if marker)


def in_group(group: str) -> str:
    return f'"{canonicalize_name(group)}" in dependency_groups'


def marker_holds(requirement: Requirement, python: str, groups: Collection[str] = ()) -> bool:
    """On this machine, with Python `X.Y` or `X.Y.Z`. A marker that cannot be judged is taken to hold."""
    if requirement.marker is None:
        return True
    full = python if python.count(".") > 1 else f"{python}.{LATEST_PATCH}"
    values: dict[str, str | frozenset[str]] = dict.fromkeys(("extras", "dependency_groups"), frozenset(groups))
    values |= {"python_version": full.rpartition(".")[0], "python_full_version": full, "implementation_version": full}
    extras = ("", *groups) if "extra " in str(requirement.marker) else ("",)
    try:
        return any(requirement.marker.evaluate(values | {"extra": extra}) for extra in extras)
    except (UndefinedComparison, KeyError):
        return True
