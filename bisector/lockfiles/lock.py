"""What every format is read into."""

import re
from dataclasses import dataclass, field

from packaging.markers import UndefinedComparison
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from bisector.errors import InputError
from bisector.privacy import with_encoded_login

MOST_PACKAGES = 5000
"""Each is looked up on the index, and a real environment holds some hundreds."""
LATEST_PATCH = 99
"""Stands for the patch release where only `X.Y` is known, so that `python_full_version >= "X.Y.2"` holds."""
ASKS_FOR_A_GROUP = re.compile(r"extra|_groups")


@dataclass
class Lock:
    requirements: list[Requirement] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    """Entries that no index can supply, such as the project itself."""

    def pins(self, python: str) -> dict[str, str]:
        """By name, those that apply on this Python."""
        found: dict[str, str] = {}
        for item in self.requirements:
            if marker_holds(item, python):
                name = canonicalize_name(item.name)
                extras = f"[{','.join(sorted(item.extras))}]" if item.extras else ""
                wanted = f" @ {with_encoded_login(item.url)}" if item.url else str(item.specifier)
                found[name] = name + extras + wanted
        return found

    def add(self, line: str) -> None:
        if len(self.requirements) >= MOST_PACKAGES:
            raise InputError(
                f"The lock file lists more than the limit of {MOST_PACKAGES:,} packages. Is it the right file?"
            )
        self.requirements.append(Requirement(line))

    def add_package(self, package: str, marker: str) -> None:
        """A TOML lock is taken with all of its extras and groups, so a marker that asks for one is dropped."""
        applies_always = not marker or ASKS_FOR_A_GROUP.search(marker)
        self.add(package if applies_always else f"{package} ; {marker}")


def at_address(name: str, url: str, subdirectory: str | None) -> str:
    return f"{name} @ {url}#subdirectory={subdirectory}" if subdirectory else f"{name} @ {url}"


def marker_holds(requirement: Requirement, python: str) -> bool:
    """On this machine, with Python `X.Y` or `X.Y.Z`. A marker that cannot be judged is taken to hold."""
    if requirement.marker is None:
        return True
    full = python if python.count(".") > 1 else f"{python}.{LATEST_PATCH}"
    values = {"python_version": full.rpartition(".")[0], "python_full_version": full, "extra": ""}
    try:
        return requirement.marker.evaluate(values)
    except (UndefinedComparison, KeyError):
        return True
