"""Statements that an author timed, as a function to call again and again."""

import ast
from collections.abc import Collection

from bisector.workload.python.editing import (
    awaits,
    global_line,
    indented,
    names_read_first,
    names_set,
    replaced,
    text_of,
)
from bisector.workload.python.syntax import parse

NAME = "timed_statement"
"""Not `workload`, which the code around it may use for its data."""


def as_function(code: str, name: str = NAME, sets_globals: bool = False, frozen: Collection[str] = ()) -> str:
    """Its definition. Each call starts from the values that its names had then, so `x = f(x)` can be repeated.

    That holds for the names that it sets, and for the `frozen` ones.
    """
    tree = parse(code, "The timed code")
    stars = [node for node in tree.body if isinstance(node, ast.ImportFrom) and node.names[0].name == "*"]
    before = "".join(f"{text_of(code, node)}\n" for node in stars)  # Python allows them in no function
    body = _returning(code, tree)
    for node in reversed(stars):
        body = replaced(body, node, "pass")
    declared = {name for node in tree.body if isinstance(node, ast.Global) for name in node.names}
    kept = sorted(names_read_first(tree) & {*names_set(tree), *frozen} - declared)
    prefix = "_first_" if sets_globals else ""
    if sets_globals:
        body = global_line(tree) + "".join(f"{each} = {prefix}{each}\n" for each in kept) + body
    parameters = ", ".join(f"{prefix}{each}={each}" for each in kept)
    return f"{before}{'async ' if awaits(tree) else ''}def {name}({parameters}):\n{indented(body)}"


def _returning(code: str, tree: ast.Module) -> str:
    """What it computes last is returned, to be waited for and compared."""
    match tree.body[-1:]:
        case [ast.Expr() as last]:
            return replaced(code, last, f"return {text_of(code, last)}")
        case [ast.Assign(targets=[ast.Name() as target])]:
            return f"{code}\nreturn {target.id}"
        case []:
            return "pass"
    return code


def has_an_import(code: str) -> bool:
    return any(isinstance(node, ast.Import | ast.ImportFrom) for node in ast.walk(parse(code, "The timed code")))
