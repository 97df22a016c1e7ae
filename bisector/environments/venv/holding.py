"""Large dependencies that a glance's environment keeps at the first end's version, to spare it their download."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

from bisector.model.candidate import Environment
from bisector.packages.installed.distribution import distributions_in
from bisector.packages.installed.files import site_of

AS_SLOW_AS_A_BUILD = 400e6
"""Bytes that are fetched and unpacked, on a fast link, in the time of building and importing a candidate again."""
NEIGHBOURS = 2
"""The candidates beside the step. Blocks measure those, so they are built again with their own day's versions."""


def worth_holding(first: Environment, last: Environment, package: str, suspects: int) -> dict[str, str]:
    """The first end's version of each. The more suspects are left, the less likely a candidate is to be a neighbour."""
    at_the_end = last.versions()
    moving = {name: version for name, version in first.versions().items() if at_the_end.get(name, version) != version}
    if not (first.mounts and moving):
        return {}
    sizes, odds = _sizes(Path(first.executable).parents[1]), (suspects - NEIGHBOURS) / NEIGHBOURS
    large = (name for name in moving if name != package and sizes.get(name, 0) * odds >= AS_SLOW_AS_A_BUILD)
    return {name: moving[name] for name in large}


@cache
def _sizes(venv: Path) -> Mapping[str, int]:
    found = distributions_in(site_of(venv))
    return {item.name: sum(file.size or 0 for file in item.record.values()) for item in found}
