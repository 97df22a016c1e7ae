"""What one venv takes from one existing environment."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Self

from bisector.environments.existing.environment import ExistingEnvironment, unchanged_environment
from bisector.environments.existing.parts import Part
from bisector.model.candidate import BorrowedPackages


@dataclass(frozen=True)
class Layer:
    environment: ExistingEnvironment
    parts: Mapping[str, Part]
    """The environment's. A file that none of them has is taken too."""
    left_out: Collection[str]
    """The names of those that the venv replaces, or must lack."""

    @classmethod
    def of_base(cls, base: ExistingEnvironment, left_out: Collection[str]) -> Self:
        return cls(base, {name: Part.of(item) for name, item in base.distributions.items()}, left_out)

    @classmethod
    def of_borrowed(cls, borrowed: BorrowedPackages) -> Self:
        existing = unchanged_environment(borrowed)
        return cls(existing, existing.parts, set(existing.parts) - set(borrowed.packages))

    @property
    def taken(self) -> list[Part]:
        return [part for name, part in sorted(self.parts.items()) if name not in self.left_out]

    @property
    def folders(self) -> list[str]:
        """All of the user's that the venv's Python reads."""
        existing = self.environment
        found = [*existing.sites, existing.prefix / "lib", os.path.join(existing.python.prefix, "lib")]
        found += [folder for part in self.taken for folder in part.modules_elsewhere.values()]
        return [os.path.realpath(str(folder)) for folder in found]
