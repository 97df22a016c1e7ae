"""The files of a suite, and what they import."""

import ast
import contextlib
import os
import re
import textwrap
from collections.abc import Collection, Iterator
from pathlib import Path

from bisector.errors import InputError
from bisector.workload.python.imports import Imports, find_imports
from bisector.workload.python.syntax import Function, outline, parse
from bisector.workload.reproducer import Reproducer

NOT_SOURCE = {"__pycache__", "site-packages", "node_modules", "build", "dist", "bisect-runs"}
OF_A_SUITE = re.compile(r"(test|bench|asv|perf)", re.IGNORECASE)
"""How the names of packages begin that hold a suite, and not the code that it measures."""
TIMED_FUNCTION = "benchmark"
"""Stands for the function of each benchmark, which only the probe knows."""


def python_files(folder: Path) -> list[Path]:
    """At any depth, but not those of an environment, a build or a hidden folder."""
    found = []
    for place, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".") and name not in NOT_SOURCE]
        if "pyvenv.cfg" in names or "conda-meta" in folders:
            folders.clear()
        else:
            found += [Path(place, name) for name in names if name.endswith(".py") and not name.startswith(".")]
    return sorted(filter(Path.is_file, found))


def text_of(file: Path) -> str:
    """Empty for a file that is no text."""
    try:
        return Reproducer(file).text
    except InputError:
        return ""


def tree_of(file: Path) -> ast.Module | None:
    """None for a file that is not Python as we know it. Running will tell."""
    try:
        return outline(text_of(file), file.name)
    except InputError:
        return None


def packages_around(folder: Path) -> list[Path]:
    """The folder and those above it, for as long as each is a package."""
    found = []
    for place in (folder, *folder.parents):
        if not (place / "__init__.py").is_file():
            break
        found.append(place)
    return found


def shown(folder: Path) -> str:
    """From the current folder, or its name alone if it lies elsewhere: reports hold no local path."""
    return str(folder.relative_to(Path.cwd())) if folder.is_relative_to(Path.cwd()) else folder.name


def description(tool: str, root: Path, files: Collection[Path]) -> str:
    """What the run folder keeps in place of a workload's source. The suite itself runs from where it is."""
    names = (ascii(str(file.relative_to(root))) for file in files)
    return f"# A suite for {tool}. Its benchmarks are in:\n" + "".join(f"#   {name}\n" for name in names)


def suite_imports(path: Path, files: Collection[Path], under_test: Collection[str]) -> Imports:
    """`path` is what the user pointed at. A module that lies with these files is the suite's own, and is read too.

    The checkout that they may lie in is not, so its package is installed as any other.
    """
    found, unread, seen = Imports(), list(files), set(files)
    folders = list(dict.fromkeys(file.parent for file in files))
    while unread:
        file = unread.pop()
        tree = tree_of(file) or ast.Module([], [])
        raw = list(_raw_code(tree))
        own = find_imports(ast.Module([*tree.body, *raw], []), Path(os.devnull, file.name))
        found.indirect |= own.indirect or bool(raw)
        needed = set(_relative_imports(tree, file))
        for module in own.external:
            places = [] if module.lower() in under_test else _own_module(module, tree, folders)
            needed.update(places)
            if not places:
                found.external.add(module)
        unread += needed - seen
        seen |= needed
    found.siblings = {os.path.relpath(file, path.parent) for file in seen}
    return found


def _raw_code(tree: ast.Module) -> Iterator[ast.stmt]:
    """The code that asv's `timeraw_` benchmarks return as text."""
    for function in ast.walk(tree):
        if isinstance(function, Function) and function.name.startswith("timeraw_"):
            yield ast.Pass()
            for node in ast.walk(function):
                if isinstance(node, ast.Constant) and isinstance(node.value, str):
                    with contextlib.suppress(InputError):
                        yield from parse(textwrap.dedent(node.value), "").body


def _files_of(folder: Path, dotted: str) -> list[Path]:
    """Those that importing it from that folder runs."""
    found = []
    for part in filter(None, dotted.split(".")):
        found += [folder / f"{part}.py", folder / part / "__init__.py"]
        folder /= part
    return list(filter(Path.is_file, found))


def _relative_imports(tree: ast.Module, file: Path) -> Iterator[Path]:
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and 0 < node.level < len(file.parents):
            folder = file.parents[node.level - 1]
            for alias in node.names:
                yield from _files_of(folder, f"{node.module or ''}.{alias.name}")


def _own_module(module: str, tree: ast.Module, folders: Collection[Path]) -> list[Path]:
    """Its files that this tree imports, if it is a file in one of the folders, or a package of the suite."""
    names = [alias.name for node in ast.walk(tree) if isinstance(node, ast.Import) for alias in node.names]
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and not node.level:
            names += [f"{node.module}.{alias.name}" for alias in node.names]
    names = [name for name in names if name.partition(".")[0] == module]
    homes = [folder for folder in folders if not _is_a_project(folder)]
    if OF_A_SUITE.match(module):
        homes += [above for folder in folders for above in (folder, *folder.parents)]
    for home in homes:
        if files := [file for name in names for file in _files_of(home, name)]:
            return files
    return []


def _is_a_project(folder: Path) -> bool:
    return any((folder / name).is_file() for name in ("pyproject.toml", "setup.py"))
