"""A file that is a module inside a package, and so needs that package for its relative imports."""

import ast
import contextlib
from pathlib import Path

from bisector.errors import InputError
from bisector.text import read_text
from bisector.workload.python.syntax import outline


def module_name(tree: ast.Module, path: Path) -> str:
    """As `python -m` would be given it. Empty for a file with no relative import."""
    levels = max((node.level for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)), default=0)
    if not levels:
        return ""
    names = [path.stem]
    for folder in path.parents:
        if len(names) > levels and not (folder / "__init__.py").is_file():
            break
        names.insert(0, folder.name)
    return ".".join(filter(None, names))


def root_of(module: str, path: Path) -> Path:
    """The folder that it is imported from."""
    return path.parents[module.count(".")]


def files_it_needs(module: str, tree: ast.Module, path: Path) -> list[Path]:
    """The `__init__.py` files above it, and all that relative imports lead to."""
    above = [folder / "__init__.py" for folder in path.parents[: module.count(".")]]
    found = list(dict.fromkeys([*filter(Path.is_file, above), *_relative_files(tree, path)]))
    for file in found:
        with contextlib.suppress(InputError):  # it may be for another Python; running will tell
            further = _relative_files(outline(read_text(file), file.name), file)
            found += [other for other in dict.fromkeys(further) if other not in found]
    return [file for file in found if file != path]


def _relative_files(tree: ast.Module, path: Path) -> list[Path]:
    """Those that its relative imports may name, with the `__init__.py` files on the way."""
    found = []
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and 0 < node.level <= len(path.parents):
            place = path.parents[node.level - 1]
            places = [place]
            for name in node.module.split(".") if node.module else ():
                places.append(place := place / name)
            places += [place / alias.name for alias in node.names]
            found += [file for each in places for file in (each / "__init__.py", Path(f"{each}.py"))]
    return [file for file in found if file.is_file()]
