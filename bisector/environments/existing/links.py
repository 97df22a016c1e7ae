"""Links into a venv all that an existing environment has, and the venv does not replace.

Putting that environment on `sys.path` would be shorter, and wrong. Its own version of the package would stay importable
behind the candidate's, and its native libraries would go on loading each other in place of those that were replaced.
"""

import os
import re
import shlex
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from bisector.environments.existing.environment import ExistingEnvironment
from bisector.environments.existing.layer import Layer
from bisector.packages.installed.files import NATIVE, site_of
from bisector.probe.protocol.files import text_of

LIBRARY_FOR_OTHERS = re.compile(r"(?![^/]*\.libs/).*/lib[^/]*\.so(\.[\d.]+)?")
"""Less those that auditwheel has copied in, under a name that no other package knows."""
NEVER_LINKED_PROGRAMS = re.compile(r"(python|pip|uvx?|conda|mamba|activate|deactivate|easy_install)([\d._-].*)?", re.I)
"""They would run that environment's Python, or install into it."""
SHARED_FOLDERS = ("share", "include", "etc", "nvvm", "targets")
"""Packages look for their data and headers in these, under `sys.prefix`."""
PYTHON_SCRIPT = re.compile(rb"#!(.*python|/bin/sh\n'''exec)")
"""Installers use the second form where the interpreter's path is long."""
START_OF_A_SCRIPT = 400
"""Bytes in which a script names its interpreter."""
BYTECODE_HOOK = text_of("base_bytecode.py")


def with_parents(paths: Iterable[str]) -> set[str]:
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
            is_opened = path in self.opened or (target / name).is_dir()
            if (source / name).is_dir() and is_opened and not (target / name).is_symlink():
                (target / name).mkdir(exist_ok=True)
                self.make(source / name, target / name, f"{path}/")
            else:
                _link(source / name, target / name)


def _link(source: Path, target: Path) -> None:
    if not os.path.lexists(target):
        target.symlink_to(source)


def link_layer(venv: Path, layer: Layer) -> None:
    existing, taken = layer.environment, layer.taken
    gone = [part for part in layer.parts.values() if part.name in layer.left_out]
    replaces_a_library = any(LIBRARY_FOR_OTHERS.fullmatch(path) for part in gone for path in part.files)
    for site in existing.sites:
        files = [path for part in taken if part.site == site for path in part.files]
        kept = with_parents(files)
        unwanted = with_parents(path for part in gone if part.site == site for path in part.files)
        unwanted |= _outranked(layer, site)
        unwanted |= {info.name for info in site.glob("*.*-info")} - kept
        # A library finds its neighbours by `..`, which leads back to the old ones from a folder that is a link.
        native = with_parents(filter(NATIVE.search, files)) if replaces_a_library else set()
        Links(unwanted - kept, (unwanted & kept) | native).make(site, site_of(venv))
    _link_programs(venv, layer)
    if existing.owns_its_prefix:
        _link_the_rest(venv, existing)


def keep_bytecode_out(site: Path, folders: Iterable[str], bytecode: Path) -> None:
    """What Python would write into those folders goes under `bytecode`."""
    inside = tuple(os.path.join(folder, "") for folder in folders)
    (site / "_bisector_base.py").write_text(f"{BYTECODE_HOOK}\n\ndivert({inside!a}, {str(bytecode)!a})\n")
    (site / "0_bisector_base.pth").write_text("import _bisector_base\n")  # named to come before those that are linked


def _outranked(layer: Layer, site: Path) -> set[str]:
    """What an earlier folder of packages has too."""
    sites = layer.environment.sites
    earlier = sites[: sites.index(site)]
    return {path.partition("/")[0] for part in layer.parts.values() if part.site in earlier for path in part.files}


def _link_programs(venv: Path, layer: Layer) -> None:
    existing = layer.environment
    owners = {
        Path(os.path.normpath(part.site / path)): part.name
        for part in layer.parts.values()
        for path in part.files
        if path.startswith("../") and os.path.dirname(path).endswith("/bin")
    }
    others = (existing.prefix / "bin").glob("*") if existing.owns_its_prefix else ()
    for program in dict.fromkeys([*owners, *others]):
        target = venv / "bin" / program.name
        is_unwanted = owners.get(program) in layer.left_out or NEVER_LINKED_PROGRAMS.fullmatch(program.name)
        if is_unwanted or os.path.lexists(target) or not (program.is_file() and os.access(program, os.R_OK)):
            continue
        with program.open("rb") as file:
            start = file.read(START_OF_A_SCRIPT)
        if PYTHON_SCRIPT.match(start):
            # Its own first line names that environment's Python, which would import its own version of the package.
            target.write_text(f'#!/bin/sh\nexec {shlex.join([str(venv / "bin/python"), str(program)])} "$@"\n')
            target.chmod(program.stat().st_mode)
        else:
            target.symlink_to(program)


def _link_the_rest(venv: Path, existing: ExistingEnvironment) -> None:
    for name in SHARED_FOLDERS:
        if (existing.prefix / name).is_dir() and not (venv / name).exists():
            _link(existing.prefix / name, venv / name)
    for library in (existing.prefix / "lib").glob("*"):  # conda's, which its extension modules look for beside them
        if not library.name.startswith("python"):
            _link(library, venv / "lib" / library.name)
