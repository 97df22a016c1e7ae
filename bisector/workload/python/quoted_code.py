"""Python that a script keeps in strings, and gives to `timeit`, `exec` or a profiler."""

import ast
import contextlib
import textwrap
from collections.abc import Iterator

from bisector.errors import InputError
from bisector.workload.python.syntax import called_name, outline

RUNS_TEXT = {"timeit", "repeat", "Timer", "exec", "runctx"}
RUNS_TEXT_OF_A_MODULE = {"cProfile.run", "profile.run"}
"""`run` alone is too common a name."""


def quoted_code(tree: ast.Module) -> Iterator[ast.Module]:
    """Only what reaches such a call. Any other string, such as "import failed", may be prose that reads as Python."""
    given = [part for call in ast.walk(tree) if _runs_text(call) for part in ast.walk(call)]
    names = {part.id for part in given if isinstance(part, ast.Name)}
    for node in ast.walk(tree):
        match node:
            case ast.Assign(targets=[ast.Name(id=name)], value=value) if name in names:
                given += ast.walk(value)
    for text in filter(None, map(_text_of, given)):
        with contextlib.suppress(InputError):
            yield outline(textwrap.dedent(text), "")


def _runs_text(node: ast.AST) -> bool:
    if not isinstance(node, ast.Call):
        return False
    name = called_name(node)
    return name.rpartition(".")[2] in RUNS_TEXT or name in RUNS_TEXT_OF_A_MODULE


def _text_of(node: ast.AST) -> str:
    """What an f-string fills in is taken as a 0."""
    if isinstance(node, ast.JoinedStr):
        return "".join(_text_of(part) or "0" for part in node.values)
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""
