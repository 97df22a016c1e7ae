"""A copy of a venv, made of links, in which some of one package's files are replaced or left out."""

import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from pathlib import Path

from bisector.cache import COMPLETE, Cache, digest
from bisector.environments.existing.links import Links, with_parents
from bisector.environments.venv.isolation import SEAL, is_as_sealed, seal
from bisector.model.candidate import Environment

LONGEST_SCRIPT = 100_000
"""Bytes. A larger program in `bin` is compiled, and names no interpreter."""


def patched(
    base: Environment,
    replaced: Mapping[str, str],
    removed: Collection[str],
    contents: Callable[[Collection[str]], Mapping[str, bytes]],
    cache: Cache,
) -> Environment:
    """Paths are under site-packages. `replaced` has a hash for each, for which `contents` gives the file."""
    venv, site = Path(base.mounts[0]), Path(base.site).relative_to(base.mounts[0])

    def make(folder: Path) -> None:
        files, touched = contents(set(replaced.values())), {*replaced, *removed}
        opened = with_parents(map(os.path.dirname, touched))
        Links({str(site), "bin", SEAL, COMPLETE}, with_parents([str(site.parent)])).make(venv, folder)
        (folder / site).mkdir(parents=True)
        Links(touched, opened).make(venv / site, folder / site)
        for name, blob in replaced.items():
            _write(folder / site, name, files[blob])
        for name in ("", *opened):
            _link_bytecode(venv / site / name, folder / site / name)
        _copy_programs(venv, folder)
        seal(folder)

    key = digest("overlay", str(venv), sorted(replaced.items()), sorted(removed))
    folder, _ = cache.get("environments", key, make, is_as_sealed)
    return replace(base, key=key, executable=str(folder / "bin/python"), mounts=(str(folder), *base.mounts))


def _write(site: Path, name: str, data: bytes) -> None:
    path = site / name
    if not path.parent.resolve().is_relative_to(site.resolve()):
        raise NotADirectoryError(f"{name} would be written outside the overlay")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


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
