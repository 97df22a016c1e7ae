"""Edits Python as text. Unlike `ast.unparse`, that keeps the comments, and the syntax that an older Python needs."""

import ast
import re
from collections.abc import Iterator, Sequence

from bisector.workload.python.syntax import Function, parse

INDENT = "    "
COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def indented(source: str, margin: str = INDENT) -> str:
    """The insides of strings stay as they are."""
    strings = (node for node in ast.walk(parse(source, "The code")) if isinstance(node, ast.Constant | ast.JoinedStr))
    inside = {number for node in strings for number in range(node.lineno + 1, (node.end_lineno or 0) + 1)}
    lines = enumerate(source.split("\n"), 1)
    return "\n".join(line if number in inside or not line else margin + line for number, line in lines)


def replaced(source: str, node: ast.stmt | ast.expr, text: str) -> str:
    """With `text` in the node's place. Works on bytes, since `ast` counts columns in bytes of UTF-8."""
    assert node.end_lineno is not None and node.end_col_offset is not None  # it was parsed from text
    lines = source.encode().splitlines(keepends=True)
    first, last = node.lineno - 1, node.end_lineno - 1
    lines[first : last + 1] = [lines[first][: node.col_offset] + text.encode() + lines[last][node.end_col_offset :]]
    return b"".join(lines).decode()


def with_statements(source: str, statement: ast.stmt, code: str) -> str:
    """With `code`, which may have several lines, in the place of a statement that begins its line."""
    margin = re.match(r"\s*", source.split("\n")[statement.lineno - 1])
    assert margin
    return replaced(source, statement, indented(code, margin[0]).strip())


def text_of(source: str, node: ast.stmt | ast.expr) -> str:
    return ast.get_source_segment(source, node) or ""


def same_scope(node: ast.AST) -> Iterator[ast.AST]:
    """The node and its parts, without the insides of functions and classes."""
    yield node
    if not isinstance(node, Function | ast.ClassDef | ast.Lambda):
        for child in ast.iter_child_nodes(node):
            yield from same_scope(child)


def awaits(node: ast.AST) -> bool:
    return any(
        isinstance(part, ast.Await | ast.AsyncFor | ast.AsyncWith) or getattr(part, "is_async", False)
        for part in same_scope(node)
    )


def _uses(node: ast.AST) -> Iterator[tuple[str, bool]]:
    """Each name in the order in which Python meets it, and whether it is set there."""
    parts: Sequence[ast.AST] = list(ast.iter_child_nodes(node))
    match node:
        case ast.Name():
            if not isinstance(node.ctx, ast.Store):
                yield node.id, False
            if not isinstance(node.ctx, ast.Load):
                yield node.id, True
        case ast.alias() if node.name != "*":
            yield node.asname or node.name.partition(".")[0], True
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            yield node.name, True
            return
        case ast.ExceptHandler() if node.name:
            yield node.name, True
        case ast.AugAssign() if isinstance(node.target, ast.Name):
            yield node.target.id, False
        case ast.Assign() | ast.AnnAssign() | ast.NamedExpr():
            parts = parts[::-1]
        case ast.For() | ast.AsyncFor():
            parts = [node.iter, node.target, *node.body, *node.orelse]
    uses = [use for part in parts for use in _uses(part)]
    own = set()
    if isinstance(node, COMPREHENSIONS):
        own = {name for loop in node.generators for name in names_set(loop.target)}
    elif isinstance(node, ast.Lambda):
        own = {part.arg for part in ast.walk(node.args) if isinstance(part, ast.arg)}
    yield from (use for use in uses if use[0] not in own)


def names_set(node: ast.AST) -> set[str]:
    return {name for name, is_set in _uses(node) if is_set}


def names_read_first(node: ast.AST) -> set[str]:
    """Those whose value comes from before it."""
    first: dict[str, bool] = {}
    for name, is_set in _uses(node):
        first.setdefault(name, is_set)
    return {name for name, is_set in first.items() if not is_set}


def global_line(node: ast.AST) -> str:
    """What lets top-level code set its names from inside a function. Python allows it for no annotated name."""
    annotated = {ast.unparse(part.target) for part in same_scope(node) if isinstance(part, ast.AnnAssign)}
    names = sorted(names_set(node) - annotated)
    return f"global {', '.join(names)}\n" if names else ""
