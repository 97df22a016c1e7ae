"""Which distribution provides a program that a command names."""

import contextlib
import shutil
import tomllib
from functools import cache

from packaging.utils import canonicalize_name

from bisector.data import data_folder
from bisector.text import read_text
from bisector.versions.package.users_packages import users_packages

LONGEST_START = 300
"""Bytes. An installer writes the interpreter's path into a console script's first or second line."""


@cache
def _known() -> dict[str, str]:
    return tomllib.loads(read_text(data_folder("envs") / "names/programs.toml"))


@cache
def distribution_with(program: str) -> str:
    """From our table; else as the user has it installed; else by the same name. Empty for a program of the system."""
    if program in _known():
        return _known()[program]
    for name, distribution in users_packages().items():
        if program in distribution.entry_points.select(group="console_scripts").names:
            return name
    same_name = canonicalize_name(program)
    return same_name if same_name in users_packages() or not _is_the_systems(program) else ""


def _is_the_systems(program: str) -> bool:
    """An index has a stranger's package for nearly every such name."""
    path = shutil.which(program)
    with contextlib.suppress(OSError), open(path or "", "rb") as file:
        start = file.read(LONGEST_START)
        return not (start.startswith(b"#!") and b"python" in start)
    return path is not None
