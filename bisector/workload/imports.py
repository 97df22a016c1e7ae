"""What a workload and the modules beside it import."""

import ast
import sys
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from bisector.text import read_text

# Standard in some Python from 3.6 on, though perhaps not in ours.
ONCE_STANDARD = """aifc annotationlib asynchat asyncore audioop cgi cgitb chunk compression crypt distutils imghdr imp
lib2to3 nntplib parser pipes smtpd sndhdr sunau telnetlib uu xdrlib __main__"""
STANDARD = sys.stdlib_module_names | set(ONCE_STANDARD.split())
INDIRECT = {"subprocess", "importlib", "multiprocessing", "concurrent", "runpy", "ctypes", "pickle", "timeit"}
MOST_SIBLINGS = 500


@dataclass
class Imports:
    external: set[str] = field(default_factory=set)
    siblings: set[str] = field(default_factory=set)
    indirect: bool = False


def _optional(node: ast.AST) -> bool:
    if isinstance(node, ast.Try):
        caught = " ".join(ast.unparse(handler.type) for handler in node.handlers if handler.type)
        return "ImportError" in caught or "ModuleNotFoundError" in caught
    return isinstance(node, ast.If) and "TYPE_CHECKING" in ast.unparse(node.test)


def _names(node: ast.AST) -> Iterator[str]:
    """Top-level modules, leaving out those that the code can do without."""
    if isinstance(node, ast.Import):
        yield from (alias.name.partition(".")[0] for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
        yield node.module.partition(".")[0]
    elif isinstance(node, ast.Call) and ast.unparse(node.func) in ("os.system", "os.popen", "__import__"):
        yield "subprocess"
    skipped = getattr(node, "body", []) if _optional(node) else []
    for child in ast.iter_child_nodes(node):
        if child not in skipped:
            yield from _names(child)


def find_imports(tree: ast.Module, path: Path, under_test: Collection[str] = ()) -> Imports:
    """A module `under_test` is the candidate's, even when its source lies beside the script."""
    found, folder, trees, seen = Imports(), path.parent, [tree], set[str]()
    for current in trees:
        for name in set(_names(current)) - seen:
            seen.add(name)
            found.indirect |= name in INDIRECT
            files = [file for file in (folder / f"{name}.py",) if file.is_file() and file != path]
            files = files or sorted((folder / name).rglob("*.py"))[:MOST_SIBLINGS]
            if name in STANDARD or name.lower() in under_test or not files:
                found.external |= {name} - STANDARD
                continue
            found.siblings.update(str(file.relative_to(folder)) for file in files)
            for file in files:
                try:
                    trees.append(ast.parse(read_text(file)))
                except (SyntaxError, ValueError):
                    continue  # it may be for another Python; running will tell
    return found
