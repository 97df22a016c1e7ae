"""Lays a venv over a base environment: all that the venv does not replace is linked into it.

Putting the base on `sys.path` would be shorter, and wrong. The base's own version of the package would stay importable
behind the candidate's, and its native libraries would go on loading each other in place of those that were replaced.
"""

import os
import re
import shlex
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from bisector.environments.existing.base_env import BaseEnv
from bisector.probe.protocol.files import text_of

NATIVE = re.compile(r"\.so(\.[\d.]+)?$")
LIBRARY_FOR_OTHERS = re.compile(r"(?![^/]*\.libs/).*/lib[^/]*\.so(\.[\d.]+)?")
"""Less those that auditwheel has copied in, under a name that no other package knows."""
NEVER_LINKED_PROGRAMS = re.compile(r"(python|pip|uvx?|conda|mamba|activate|deactivate|easy_install)([\d._-].*)?", re.I)
"""They would run the base's Python, or install into it."""
SHARED_FOLDERS = ("share", "include", "etc", "nvvm", "targets")
"""Packages look for their data and headers in these, under `sys.prefix`."""
PYTHON_SCRIPT = re.compile(rb"#!(.*python|/bin/sh\n'''exec)")
"""Installers use the second form where the interpreter's path is long."""
START_OF_A_SCRIPT = 400
"""Bytes in which a script names its interpreter."""
BYTECODE_HOOK = text_of("base_bytecode.py")


def with_folders(paths: Iterable[str]) -> set[str]:
    found: set[str] = set()
    for path in paths:
        while path and path not in found:
            found.add(path)
            path = os.path.dirname(path)
    return found


@dataclass(frozen=True)
class Links:
    """For one folder of packages. Paths are relative to it."""

    left_out: Collection[str]
    opened: Collection[str]
    """Folders that are made anew, with a link for each entry. Others get one link for all that they hold."""

    def make(self, source: Path, target: Path, inside: str = "") -> None:
        for name in os.listdir(source):
            path = f"{inside}{name}"
            if path in self.left_out or name == "__pycache__":
                continue
            is_ours = (target / name).is_dir() and not (target / name).is_symlink()
            if (source / name).is_dir() and (is_ours or path in self.opened) and not (target / name).is_symlink():
                (target / name).mkdir(exist_ok=True)
                self.make(source / name, target / name, f"{path}/")
            else:
                _link(source / name, target / name)


def _link(source: Path, target: Path) -> None:
    if not os.path.lexists(target):
        target.symlink_to(source)


def lay_over(venv: Path, base: BaseEnv, hidden: Collection[str], bytecode: Path) -> None:
    """`hidden` are the base's distributions that the venv replaces or must lack."""
    [packages] = venv.glob("lib/python*/site-packages")
    gone = [item for item in base.held.values() if item.name in hidden]
    replaces_a_library = any(LIBRARY_FOR_OTHERS.fullmatch(path) for item in gone for path in item.files)
    for site in base.sites:
        files = [
            path for item in base.held.values() if item.site == site and item.name not in hidden for path in item.files
        ]
        kept = with_folders(files)
        unwanted = with_folders(path for item in gone if item.site == site for path in item.files)
        unwanted |= _outranked(base, site)
        # A library finds its neighbours by `..`, which leads back into the base from a folder that is a link.
        native = with_folders(filter(NATIVE.search, files)) if replaces_a_library else set()
        Links(unwanted - kept, (unwanted & kept) | native).make(site, packages)
    _link_programs(venv, base, hidden)
    if base.owns_its_prefix:
        _link_the_rest(venv, base)

    folders = tuple(f"{folder}{os.sep}" for folder in (*base.sites, base.prefix / "lib"))
    (packages / "_bisector_base.py").write_text(f"{BYTECODE_HOOK}\n\ndivert({folders!a}, {str(bytecode)!a})\n")
    (packages / "0_bisector_base.pth").write_text("import _bisector_base\n")  # named to come before the base's own


def _outranked(base: BaseEnv, site: Path) -> set[str]:
    """The metadata and the modules of distributions that an earlier folder of the base has too."""
    earlier = base.sites[: base.sites.index(site)]
    tops = {path.partition("/")[0] for item in base.held.values() if item.site in earlier for path in item.files}
    counted = {item.info for item in base.held.values() if item.site == site}
    return tops | {info.name for info in site.glob("*.*-info")} - counted


def _link_programs(venv: Path, base: BaseEnv, hidden: Collection[str]) -> None:
    owners = {
        Path(os.path.normpath(item.site / path)): item.name
        for item in base.held.values()
        for path in item.files
        if path.startswith("../") and os.path.dirname(path).endswith("/bin")
    }
    others = (base.prefix / "bin").glob("*") if base.owns_its_prefix else ()
    for program in dict.fromkeys([*owners, *others]):
        target = venv / "bin" / program.name
        is_unwanted = owners.get(program) in hidden or NEVER_LINKED_PROGRAMS.fullmatch(program.name)
        if is_unwanted or os.path.lexists(target) or not (program.is_file() and os.access(program, os.R_OK)):
            continue
        with program.open("rb") as file:
            start = file.read(START_OF_A_SCRIPT)
        if PYTHON_SCRIPT.match(start):
            # Its own first line names the base's Python, which would import the base's version of the package.
            target.write_text(f'#!/bin/sh\nexec {shlex.join([str(venv / "bin/python"), str(program)])} "$@"\n')
            target.chmod(program.stat().st_mode)
        else:
            target.symlink_to(program)


def _link_the_rest(venv: Path, base: BaseEnv) -> None:
    for name in SHARED_FOLDERS:
        if (base.prefix / name).is_dir() and not (venv / name).exists():
            _link(base.prefix / name, venv / name)
    for library in (base.prefix / "lib").glob("*"):  # conda's, which its extension modules look for beside them
        if not library.name.startswith("python"):
            _link(library, venv / "lib" / library.name)
