"""Where the code of an editable install is. Its folder of packages holds only a pointer to it."""

import contextlib
import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path

from bisector.packages.installed.files import CODE, files_in, hash_of
from bisector.packages.places import is_project
from bisector.packages.wheels import NOT_MODULES

PATH_LINE = re.compile(r"^(?!#|import[ \t])(.*\S)", re.MULTILINE)
"""In a .pth file, as `site` reads it."""


def folders_named_in(pth: Path) -> list[Path]:
    """Those outside its own folder."""
    with contextlib.suppress(OSError):
        named = (Path(os.path.normpath(pth.parent / line)) for line in PATH_LINE.findall(os.fsdecode(pth.read_bytes())))
        return [folder for folder in named if os.path.isdir(folder) and not folder.is_relative_to(pth.parent)]
    return []


def modules_in(folders: Collection[Path], names: Collection[str]) -> dict[str, str]:
    """Each top-level module, with the folder that holds it. `names` are those that it is likely to have.

    A project's top folder also has scripts and benchmarks, which are no part of it.
    """
    found: dict[str, str] = {}
    for folder in filter(os.path.isdir, folders):
        entries = {name.removesuffix(".py"): folder / name for name in sorted(os.listdir(folder))}
        named = [name for name in entries if name in names]
        packages = [name for name, path in entries.items() if os.path.isfile(path / "__init__.py")]
        files = [name for name, path in entries.items() if path.suffix == ".py"]
        modules = (named or packages) if is_project(folder) else [*named, *packages, *files]
        for name in (name for name in modules if name.isidentifier() and name not in NOT_MODULES):
            found.setdefault(name, str(folder))
    return found


def hashes_of(modules: Mapping[str, str]) -> dict[str, str]:
    """Of their code, by its paths from the folder that holds each."""
    found: dict[str, str] = {}
    for module, folder in modules.items():
        package = Path(folder, module)
        files = [f"{module}/{path}" for path in files_in(package)] if package.is_dir() else [f"{module}.py"]
        found |= {path: hash_of(f"{folder}/{path}") for path in files if CODE.search(path)}
    return found
