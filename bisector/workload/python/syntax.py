"""Parses the user's Python."""

import ast
import warnings
from collections.abc import Iterator, Sequence

from bisector.errors import InputError

Function = ast.FunctionDef | ast.AsyncFunctionDef
OLDEST_PYTHON = (3, 6)
"""The oldest that a candidate can have. There `async` could still be a name, as in `tensor.cuda(async=True)`."""


def parse(source: str, name: str) -> ast.Module:
    # Warnings, such as for an invalid escape, are for the Python that runs the code to give.
    with warnings.catch_warnings(action="ignore"):
        try:
            return ast.parse(source, name)
        except (SyntaxError, ValueError) as error:
            try:
                return ast.parse(source, name, feature_version=OLDEST_PYTHON)
            except (SyntaxError, ValueError):
                line = f" at line {error.lineno}" if isinstance(error, SyntaxError) and error.lineno else ""
                raise InputError(f"{name} has a syntax error{line}: {error.args[0]}. Mend it first.") from None


def is_python(source: str) -> bool:
    try:
        parse(source, "")
    except InputError:
        return False
    return True


def top_level(body: Sequence[ast.stmt]) -> Iterator[ast.stmt]:
    """The statements that run on import, those inside `if`, `with` and `try` too."""
    for node in body:
        yield node
        if isinstance(node, ast.With | ast.Try | ast.If) and not _is_main_guard(node):
            yield from top_level([*node.body, *getattr(node, "orelse", [])])


def _is_main_guard(node: ast.stmt) -> bool:
    first_line = ast.unparse(node).partition("\n")[0]
    return "__main__" in first_line


def required_parameters(function: Function) -> list[ast.arg]:
    positional = [*function.args.posonlyargs, *function.args.args]
    return positional[: len(positional) - len(function.args.defaults)]
