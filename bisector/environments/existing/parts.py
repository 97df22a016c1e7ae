"""Divides a folder of packages into the parts that could be to blame, and finds what their files really are."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Self

from bisector.cache import digest
from bisector.model.candidate import EDITED, Files
from bisector.packages.installed import editable
from bisector.packages.installed.contents import files_with
from bisector.packages.installed.distribution import Distribution
from bisector.packages.installed.files import (
    CODE,
    AsInstalled,
    CondaPackage,
    files_in,
    hash_of,
    is_content,
    native_libraries,
)
from bisector.packages.places import SOURCE_FOLDERS, local_path

OF_EVERY_VENV = ("_virtualenv.pth", "_virtualenv.py")
SYSTEM_INSTALLERS = ("debian", "dpkg", "rpm")
BUILT_HERE = re.compile(r"^Tag: .*-linux_", re.MULTILINE)
"""In a WHEEL file. PyPI refuses that tag, so it was most likely built from source."""


@dataclass(frozen=True)
class Part:
    """A distribution; or a file or folder that belongs to none, such as a `sitecustomize.py`, under its own name."""

    name: str
    version: str
    site: Path
    files: Sequence[str]
    """Relative to `site`."""
    distribution: Distribution | None = None
    content: Files = field(default_factory=Files)
    edited: Sequence[str] = ()
    """The files that are not as they were installed."""
    checkout: str = ""
    """The address of the folder or repository that it was installed from."""
    modules_elsewhere: Mapping[str, str] = field(default_factory=dict)
    """Those of an editable install, each with the folder that holds it."""

    @classmethod
    def of(cls, item: Distribution) -> Self:
        """With only what its metadata says."""
        return cls(item.name, item.version, item.site, item.files, item)

    @property
    def is_loose(self) -> bool:
        return self.distribution is None


def parts_in(site: Path, installed: Sequence[Distribution], conda: Mapping[str, CondaPackage]) -> Iterator[Part]:
    in_place = [item for item in installed if not item.egg_link]
    by_info = {path.partition("/")[0]: package for package in conda.values() for path in package.files}
    listed = {item.name: _as_installed(item, by_info.get(item.info.name)) for item in in_place}
    added, loose = _unlisted(site, listed)
    for item in in_place:
        package = by_info.get(item.info.name)
        conda_build = digest((package.build, native_libraries(conda, package))) if package else ""
        yield _installed_part(item, listed[item.name], added[item.name], conda_build)
    linked = {item.egg_link: _linked_part(item) for item in installed if item.egg_link}
    yield from linked.values()
    modules_of_linked = {module for part in linked.values() for module in part.modules_elsewhere}
    for entry, paths in loose.items():
        if entry not in linked:
            yield _loose_part(site, entry, paths, modules_of_linked)


def _as_installed(item: Distribution, package: CondaPackage | None) -> dict[str, AsInstalled]:
    listed = item.record or dict.fromkeys(item.files, AsInstalled())
    if package:  # conda changes libraries after the RECORD is written
        return dict.fromkeys(listed, AsInstalled()) | dict(package.files)
    return listed


def _unlisted(site: Path, listed: Mapping[str, Collection[str]]) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """Code that was added to each distribution's own folders; and the files of each entry that is no one's."""
    known = {path for paths in listed.values() for path in paths}
    owners: dict[str, set[str]] = defaultdict(set)
    for name, paths in listed.items():
        for folder in set(map(os.path.dirname, paths)):
            for each in (folder, *map(str, PurePosixPath(folder).parents)):
                owners[each].add(name)
    added: dict[str, list[str]] = defaultdict(list)
    loose: dict[str, list[str]] = defaultdict(list)
    for path in files_in(site):
        if path in known or path in OF_EVERY_VENV or not is_content(path):
            continue
        entry = path
        while (folder := os.path.dirname(entry)) and folder not in owners:
            entry = folder
        if folder and len(owners[folder]) == 1:
            added[min(owners[folder])] += filter(CODE.search, [path])
        elif CODE.search(path) or not folder:
            loose[entry].append(path)
    return added, loose


def _loose_part(site: Path, entry: str, paths: Sequence[str], owned_modules: Collection[str]) -> Part:
    hashes = {path: hash_of(f"{site}/{path}") for path in paths if CODE.search(path) or path == entry}
    folders = editable.folders_named_in(site / entry) if entry.endswith(".pth") else []
    modules = {name: folder for name, folder in editable.modules_in(folders, ()).items() if name not in owned_modules}
    content = files_with(hashes | editable.hashes_of(modules))
    return Part(entry, content.short, site, paths, content=content, modules_elsewhere=modules)


def _linked_part(item: Distribution) -> Part:
    modules = editable.modules_in([item.info.parent], item.top_modules)
    content = files_with(editable.hashes_of(modules), "editable")
    return replace(Part.of(item), content=content, checkout=item.info.parent.as_uri(), modules_elsewhere=modules)


def _installed_part(
    item: Distribution, listed: Mapping[str, AsInstalled], added: Collection[str], conda_build: str
) -> Part:
    hashes = {path: hash_of(f"{item.site}/{path}", listed[path]) for path in filter(is_content, listed)}
    hashes |= {path: hash_of(f"{item.site}/{path}") for path in added}
    has_a_list = any(entry.sha256 for entry in listed.values())
    edited = [path for path, entry in listed.items() if entry.sha256 and hashes.get(path, entry.sha256) != entry.sha256]
    # Images are often slimmed of tests and data, which changes nothing.
    edited = [path for path in edited if hashes[path] or CODE.search(path)] + (list(added) if has_a_list else [])
    # A program's first line names its environment, so it counts only if it was edited.
    hashes = {path: value for path, value in hashes.items() if path in edited or not path.startswith("../")}
    part = replace(Part.of(item), files=(item.info.name, *listed, *added), edited=tuple(edited))

    kind, origin = "", item.origin
    if conda_build:
        kind = "conda"
        hashes = {path: value if path in edited else "" for path, value in hashes.items()} | {"": conda_build}
    elif origin and origin.is_editable:
        kind, modules = "editable", _editable_modules(item, listed, project=local_path(origin.url) or Path())
        part = replace(part, modules_elsewhere=modules)
        hashes = editable.hashes_of(modules) | {path: hashes[path] for path in hashes if path.endswith(".so")} or hashes
    elif origin or BUILT_HERE.search(item.text_of("WHEEL")):
        kind = "own build"
    elif not has_a_list or item.installer in SYSTEM_INSTALLERS:
        kind = "system build"
    if origin and origin.is_checkout and not conda_build:
        part = replace(part, checkout=f"git+{origin.url}@{origin.commit}" if origin.commit else origin.url)
    return replace(part, content=files_with(hashes, ", ".join(filter(None, (kind, EDITED if edited else "")))))


def _editable_modules(item: Distribution, files: Collection[str], project: Path) -> dict[str, str]:
    """An install that points to its project with an import hook cannot be read as a .pth file can."""
    pointers = (item.site / path for path in files if path.endswith(".pth"))
    pointed_to = [folder for pointer in pointers for folder in editable.folders_named_in(pointer)]
    return editable.modules_in(pointed_to or [project / name for name in SOURCE_FOLDERS], item.top_modules)
