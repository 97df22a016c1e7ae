"""Finds a job's loop again in the user's own file, which each commit may have otherwise."""

import ast
import contextlib
import os
from dataclasses import replace
from pathlib import Path

from bisector.errors import InputError
from bisector.model.code import LaidCode
from bisector.model.job import Loop
from bisector.probe.protocol.jobs import NOWHERE
from bisector.text import read_text

LOOPS = ast.For, ast.AsyncFor, ast.While
FUNCTIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef


def _text(loop: Loop, code: LaidCode) -> str:
    with contextlib.suppress(InputError, OSError):
        return read_text(Path(code.source_of(os.path.realpath(loop.file)) or loop.file))
    return ""


def _loops_of(function: str, text: str) -> list[int]:
    """Their lines."""

    def inside(node: ast.AST, name: str) -> list[int]:
        own = [node.lineno] if isinstance(node, LOOPS) and name == function else []
        name = node.name if isinstance(node, FUNCTIONS) else name
        return own + [line for child in ast.iter_child_nodes(node) for line in inside(child, name)]

    with contextlib.suppress(SyntaxError, ValueError, RecursionError):
        return inside(ast.parse(text), "<module>")
    return []


def _is_the_users(loop: Loop) -> bool:
    return loop.file.startswith("/") and bool(loop.line)


def with_its_place(loop: Loop, code: LaidCode | None) -> Loop:
    """`code` is that in which it was found."""
    lines = _loops_of(loop.function, _text(loop, code)) if code and _is_the_users(loop) else []
    return replace(loop, place=(lines.index(loop.line), len(lines))) if loop.line in lines else loop


def line_in(loop: Loop, code: LaidCode | None) -> int:
    """By its words; or else by its place in a function that has as many loops. No other could be trusted."""
    if not (code and _is_the_users(loop)):
        return loop.line
    text = _text(loop, code)
    start = " ".join(loop.head.split()).partition("…")[0].partition("${")[0]  # it may be cut short, or masked
    alike = [number for number, line in enumerate(text.split("\n"), 1) if " ".join(line.split()).startswith(start)]
    loops = _loops_of(loop.function, text)
    in_its_place = [loops[loop.place[0]]] if loop.place and len(loops) == loop.place[1] else []
    in_its_function = [number for number in alike if number in loops]
    unchanged = [loop.line] if loop.line in alike and not loop.place else []
    found = (lines for lines in (unchanged, in_its_function, in_its_place, alike) if len(lines) == 1)
    return next(found, [NOWHERE])[0]
