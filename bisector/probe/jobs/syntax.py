"""The loops of a source file, and those in which a frame stands."""

import ast
import functools
import inspect
import linecache
import os
import re
import sys
from typing import Any, Iterator, List, Optional, Tuple

COMPREHENSIONS = {
    ast.ListComp: "<listcomp>",
    ast.SetComp: "<setcomp>",
    ast.DictComp: "<dictcomp>",
    ast.GeneratorExp: "<genexpr>",
}
STATEMENTS = (ast.For, ast.AsyncFor, ast.While)
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
IN_A_PACKAGE = re.compile(r".*/(?:site|dist)-packages/(.*)")
MAY_BE_SUSPENDED = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
"""Flags of code whose frame leaves the stack without having ended."""
STANDARD = os.path.dirname(os.__file__) + os.sep
PROBE = os.path.dirname(os.path.dirname(__file__)) + os.sep


class Found:
    """One loop."""

    def __init__(self, node: Any, function: str) -> None:
        self.node, self.function, self.line = node, function, int(node.lineno)
        parts = node.body if isinstance(node, STATEMENTS) else [node]
        self.last_line = max(getattr(inner, "lineno", 0) for part in parts for inner in ast.walk(part))

    def holds(self, line: Optional[int]) -> bool:
        return self.line <= (line or 0) <= self.last_line

    @property
    def frame_name(self) -> str:
        """Of the frame that runs it. From Python 3.12 on, only a generator expression has one of its own."""
        is_inlined = sys.version_info >= (3, 12) and not isinstance(self.node, ast.GeneratorExp)
        return self.function if is_inlined else COMPREHENSIONS.get(type(self.node), self.function)


def loops_in(node: ast.AST, function: str = "<module>") -> Iterator[Found]:
    """The outer ones first."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, (*STATEMENTS, *COMPREHENSIONS)):
            yield Found(child, function)
        yield from loops_in(child, child.name if isinstance(child, DEFINITIONS) else function)


def tree_of(file: str) -> ast.AST:
    try:
        return ast.parse("".join(linecache.getlines(file)))
    except (SyntaxError, ValueError, RecursionError):
        return ast.parse("")


@functools.lru_cache(maxsize=None)
def _loops_of(file: str) -> List[Found]:
    return list(loops_in(tree_of(file)))


def package_path(file: str) -> str:
    """From the top of site-packages. Empty for any other file."""
    found = IN_A_PACKAGE.fullmatch(file)
    return found.group(1) if found else ""


def is_the_users(file: str) -> bool:
    return not (file.startswith((PROBE, STANDARD)) or package_path(file))


def loops_of(code: Any) -> List[Found]:
    """Empty for the standard library's, whose loops serve others."""
    file = code.co_filename
    if file.startswith(PROBE) or not (is_the_users(file) or package_path(file)):
        return []
    return [loop for loop in _loops_of(file) if loop.frame_name == code.co_name and loop.line >= code.co_firstlineno]


def frames_down_to(frame: Any) -> List[Any]:
    """The outermost first."""
    frames = []
    while frame is not None:
        frames.append(frame)
        frame = frame.f_back
    return frames[::-1]


def loops_around(frames: List[Any]) -> List[Tuple[Any, Found]]:
    return [(frame, loop) for frame in frames for loop in loops_of(frame.f_code) if loop.holds(frame.f_lineno)]


def head_of(loop: Found, lines: List[str]) -> str:
    return "".join(lines[loop.line - 1 : loop.line]).strip()


def header_of(node: ast.AST) -> Iterator[ast.AST]:
    """A statement's nodes, without the statements inside it."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.stmt):
            yield child
            yield from header_of(child)


def name_of(call: ast.Call) -> str:
    """The last word of what it calls."""
    return str(getattr(call.func, "attr", None) or getattr(call.func, "id", ""))


def calls_of(statement: ast.AST) -> List[str]:
    """The outermost first."""
    return [name_of(node) for node in header_of(statement) if isinstance(node, ast.Call)]


def statement_at(tree: ast.AST, line: int) -> Optional[ast.stmt]:
    """The innermost that has a part in that line."""
    statements = (node for node in ast.walk(tree) if isinstance(node, ast.stmt))
    found = [one for one in statements if line in {getattr(part, "lineno", 0) for part in (one, *header_of(one))}]
    return found[-1] if found else None
