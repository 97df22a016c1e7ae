"""Parses the user's Python."""

import ast
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from bisector.errors import InputError
from bisector.words import size_text
from bisector.workload.python.room import ALWAYS_FITS, memory_left, memory_to_parse
from bisector.workload.python.tables import shorten_tables

Function = ast.FunctionDef | ast.AsyncFunctionDef
OLDEST_PYTHON = (3, 6)
"""The oldest that a candidate can have. There `async` could still be a name, as in `tensor.cuda(async=True)`."""
OUTLINES_KEPT = 16
"""Each form of workload asks about the same file, and about a few others in between."""
MOVE_THE_DATA = "Move its data to a file, and load it from there."


@dataclass(frozen=True)
class Unparsed:
    reason: str
    """It follows the file's name."""
    is_a_syntax_error: bool = False


def parse(source: str, name: str) -> ast.Module:
    """The whole tree, to edit the source by. To learn what the code does, `outline` is far cheaper."""
    return _tree_or_error(_parsed(source), name)


def outline(source: str, name: str) -> ast.Module:
    """Its tree, with only the start of each table of pasted data. Callers share it, so none may change it."""
    return _tree_or_error(_outlined(source), name)


def is_python(source: str) -> bool:
    """What is too large to tell counts as Python, so that it is refused for its size."""
    found = _outlined(source)
    return not (isinstance(found, Unparsed) and found.is_a_syntax_error)


def _tree_or_error(found: ast.Module | Unparsed, name: str) -> ast.Module:
    if isinstance(found, Unparsed):
        raise InputError(f"{name or 'The code'} {found.reason}")
    return found


def _parsed(source: str) -> ast.Module | Unparsed:
    if len(source) > ALWAYS_FITS and (needed := memory_to_parse(source)) > (left := memory_left()):
        sizes = f"Python may need {size_text(needed)} of memory to parse it, and {size_text(left)} is left"
        return Unparsed(f"is too large: {sizes}. {MOVE_THE_DATA}")
    errors = []
    # Warnings, such as for an invalid escape, are for the Python that runs the code to give.
    with warnings.catch_warnings(action="ignore"):
        for version in (None, OLDEST_PYTHON):
            try:
                return ast.parse(source, feature_version=version)
            except (SyntaxError, ValueError) as error:
                line = f" at line {error.lineno}" if isinstance(error, SyntaxError) and error.lineno else ""
                errors.append(f"has a syntax error{line}: {error.args[0]}. Mend it first.")
            except (MemoryError, RecursionError):
                return Unparsed(f"is too large, or too deeply nested, for Python to parse. {MOVE_THE_DATA}")
    return Unparsed(errors[0], is_a_syntax_error=True)


@lru_cache(maxsize=OUTLINES_KEPT)
def _outlined(source: str) -> ast.Module | Unparsed:
    found = _parsed(source)
    if isinstance(found, ast.Module):
        shorten_tables(found)
    return found


forget_outlines = _outlined.cache_clear
"""A tree may be a hundred times the size of its source, and measuring needs that memory."""


def top_level(body: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
    """The statements that run on import, those inside `if`, `with` and `try` too."""
    for node in body:
        yield node
        if isinstance(node, ast.With | ast.Try | ast.If) and not is_main_guard(node):
            yield from top_level([*node.body, *getattr(node, "orelse", [])])


def is_main_guard(node: ast.stmt) -> bool:
    parts = ast.walk(node.test) if isinstance(node, ast.If) else ()
    return any(isinstance(part, ast.Constant) and part.value == "__main__" for part in parts)


def required_parameters(function: Function) -> list[ast.arg]:
    positional = [*function.args.posonlyargs, *function.args.args]
    return positional[: len(positional) - len(function.args.defaults)]


def called_name(call: ast.Call) -> str:
    """Such as `os.system`. For a method of anything but a name, it begins with the dot."""
    node, attributes = call.func, ""
    while isinstance(node, ast.Attribute):
        attributes = f".{node.attr}{attributes}"
        node = node.value
    return (node.id if isinstance(node, ast.Name) else "") + attributes
