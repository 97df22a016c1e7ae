"""A venv made of links into another. It is made in a moment, and shares that one's files and their bytecode."""

import os
from collections.abc import Collection
from pathlib import Path

from bisector.cache import COMPLETE
from bisector.environments.existing.links import Links, with_parents
from bisector.environments.venv.isolation import SEAL
from bisector.packages.installed.files import site_of

LONGEST_SCRIPT = 100_000
"""Bytes. A larger program in `bin` is compiled, and names no interpreter."""


def link_venv(venv: Path, folder: Path, touched: Collection[str]) -> None:
    """`touched` are paths under site-packages. They are left out, and can be written without changing `venv`."""
    site, opened = site_of(venv).relative_to(venv), with_parents(map(os.path.dirname, touched))
    Links({str(site), "bin", SEAL, COMPLETE, ".lock", "lib64"}, with_parents([str(site.parent)])).make(venv, folder)
    (folder / site).mkdir(parents=True)
    (folder / "lib64").symlink_to("lib")
    Links(touched, opened).make(venv / site, folder / site)
    for name in ("", *opened):
        _link_bytecode(venv / site / name, folder / site / name)
    _copy_programs(venv, folder)


def _link_bytecode(source: Path, target: Path) -> None:
    """Of the files that are links themselves. Python replaces a stale one, and does not write through it."""
    for compiled in (source / "__pycache__").glob("*.pyc"):
        if (target / f"{compiled.name.partition('.')[0]}.py").is_symlink():
            (target / "__pycache__").mkdir(exist_ok=True)
            (target / "__pycache__" / compiled.name).symlink_to(compiled)


def _copy_programs(venv: Path, folder: Path) -> None:
    """Python finds its venv by the path that it was started with, and scripts name that path in their first line."""
    (folder / "bin").mkdir()
    for program in (venv / "bin").iterdir():
        copy = folder / "bin" / program.name
        if program.is_symlink():
            copy.symlink_to(os.readlink(program))
        elif program.is_file() and program.stat().st_size <= LONGEST_SCRIPT and program.read_bytes().startswith(b"#!"):
            copy.write_bytes(program.read_bytes().replace(os.fsencode(venv), os.fsencode(folder)))
            copy.chmod(program.stat().st_mode)
        else:
            copy.symlink_to(program)
