"""Divides a lock between the base environment and the venv over it."""

import re
from dataclasses import dataclass

from packaging.utils import canonicalize_name

from bisector.environments.existing.environment import ExistingEnvironment
from bisector.environments.recipes import Recipes
from bisector.environments.venv.specification import Specification

ENTRY = re.compile(r"^(?P<name>[\w.-]+)(?:==(?P<version>\S+))?.*\n(?:[ \t].*\n)*", re.MULTILINE)
"""In a lock that uv wrote: a pin or an address, with its hashes on the lines below."""
INSTALLERS = {"pip", "uv"}
"""Left out unless they are required, since they would write through the links into the base."""


@dataclass(frozen=True)
class DividedLock:
    to_install: str
    """The lock, less what the base has."""
    hidden: frozenset[str] = frozenset()
    """The base's distributions that the venv replaces, or must lack."""
    supplied: tuple[tuple[str, str], ...] = ()
    """All its others, each with its version."""

    @property
    def lock(self) -> str:
        pins = "".join(f"{name}=={version}\n" for name, version in self.supplied)
        return f"{self.to_install}# From the base environment:\n{pins}" if pins else self.to_install


def divide(spec: Specification, lock: str, base: ExistingEnvironment | None, recipes: Recipes) -> DividedLock:
    if base is None:
        return DividedLock(lock)
    entries = {str(canonicalize_name(entry["name"])): entry for entry in ENTRY.finditer(lock)}
    wanted = {name for name, entry in entries.items() if base.has(name, entry["version"] or "")}
    replaced = set(entries) - wanted | spec.candidate.borrowed_names
    replaced |= {spec.request.hidden} if spec.wheel and spec.request.hidden else set()

    def is_hidden(name: str) -> bool:
        if name in wanted:
            return False
        # What belongs to another version of a framework would be loaded by this one, and break it.
        is_left_behind = any(recipes[other].goes_with(name) for other in replaced)
        return spec.candidate.exact or name in replaced or name in INSTALLERS or is_left_behind

    hidden = frozenset(filter(is_hidden, base.distributions))
    supplied = sorted((name, item.version) for name, item in base.distributions.items() if name not in hidden)
    to_install = "".join(entry[0] for name, entry in entries.items() if name not in wanted)
    return DividedLock(to_install, hidden, tuple(supplied))
