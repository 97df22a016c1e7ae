"""What a workload and the modules beside it import."""

import ast
import glob
import os
import sys
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from bisector.errors import InputError
from bisector.text import read_text
from bisector.workload.python.quoted_code import quoted_code
from bisector.workload.python.syntax import called_name, outline

# Standard in some Python from 3.6 on, though perhaps not in ours.
ONCE_STANDARD = """aifc annotationlib asynchat asyncore audioop cgi cgitb chunk compression crypt distutils imghdr imp
lib2to3 nntplib parser pipes smtpd sndhdr sunau telnetlib uu xdrlib __main__"""
STANDARD = sys.stdlib_module_names | set(ONCE_STANDARD.split())

# With these, a script can run code that none of its import lines name.
INDIRECT_MODULES = {"subprocess", "importlib", "multiprocessing", "concurrent", "runpy", "ctypes", "pickle", "timeit"}
INDIRECT_CALLS = {"os.system", "os.popen", "__import__"}

MOST_FILES_OF_A_PACKAGE = 500
"""A large library's checkout may lie beside the script, and parsing all of it would hold up the start."""


@dataclass
class Imports:
    external: set[str] = field(default_factory=set)
    """Top-level modules that have to be installed."""
    siblings: set[str] = field(default_factory=set)
    """The user's own files that are imported, from the script's folder."""
    indirect: bool = False
    """It starts processes or imports by name, so it may use more than this."""


def find_imports(
    tree: ast.Module,
    path: Path,
    under_test: Collection[str] = (),
    also: Collection[Path] = (),
    folders: Collection[Path] = (),
) -> Imports:
    """A module `under_test` is the candidate's, even when its source lies beside the script.

    `also` are further files that run with it, and `folders` further places that modules are imported from.
    """
    found = Imports(siblings={os.path.relpath(file, path.parent) for file in also})
    seen, own, unread = set[str](), set[str](), [tree, *_parsed(also)]
    while unread:
        code = unread.pop()
        imported = {dotted for part in (code, *quoted_code(code)) for dotted in _needed_modules(part)} - seen
        seen |= imported
        for dotted in imported:
            name = _top(dotted)
            if name in STANDARD or name in own or name.lower() in under_test:
                continue
            places = (path, *(folder / "_" for folder in folders))
            if files := next(filter(None, (_files_beside(place, dotted) for place in places)), []):
                own.add(name)
                found.siblings.update(os.path.relpath(file, path.parent) for file in files if file != path)
                unread.extend(_parsed(file for file in files if file not in also))
    names = set(map(_top, seen))
    found.external = names - STANDARD - own
    found.indirect = not names.isdisjoint(INDIRECT_MODULES)
    return found


def _top(dotted: str) -> str:
    return dotted.partition(".")[0]


def _needed_modules(tree: ast.AST) -> Iterator[str]:
    """The dotted names that are imported, leaving out those that the code can do without."""
    waiting = [tree]  # not by recursion, since each `+` of a long sum adds a level
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Call) and called_name(node) in INDIRECT_CALLS:
            yield "subprocess"  # it hides what is used in the same way
        optional = set(_optional_statements(node))
        waiting += (child for child in ast.iter_child_nodes(node) if child not in optional)


def _optional_statements(node: ast.AST) -> list[ast.stmt]:
    """The body of a `try` that forgives a failed import, or of an `if TYPE_CHECKING`."""
    if isinstance(node, ast.Try):
        caught = " ".join(ast.unparse(handler.type) for handler in node.handlers if handler.type)
        if "ImportError" in caught or "ModuleNotFoundError" in caught:
            return node.body
    if isinstance(node, ast.If) and "TYPE_CHECKING" in ast.unparse(node.test):
        return node.body
    return []


def _files_beside(script: Path, dotted: str) -> list[Path]:
    module, *inner = dotted.split(".")
    file, folder = script.parent / f"{module}.py", script.parent / module
    if file.is_file() and file != script:
        return [file]
    # Python prefers an installed package to a folder with no __init__.py, such as a clone of its repository or the
    # logs that wandb leaves. Such a folder is meant only if it has the module that is imported from it.
    has_inner = bool(inner) and ((folder / inner[0]).is_dir() or any(folder.glob(f"{glob.escape(inner[0])}.*")))
    return files_of_package(folder) if has_inner or (folder / "__init__.py").is_file() else []


def files_of_package(folder: Path) -> list[Path]:
    return sorted(folder.rglob("*.py"))[:MOST_FILES_OF_A_PACKAGE]


def _parsed(files: Iterable[Path]) -> Iterator[ast.Module]:
    for file in files:
        try:
            yield outline(read_text(file), file.name)
        except InputError:
            continue  # it may be for another Python, or hold only data; running will tell
