"""Finds the statements that a session can go on without: those that show a value, or that failed for its author.

Comments mark them in each cell. They stay through every edit of the source, and are at last turned into line numbers.
"""

import ast
import re
from collections.abc import Callable
from typing import Literal

from bisector.model.optional_lines import AllowsAPass, OptionalLines
from bisector.workload.ipython.cells import Cell
from bisector.workload.python.syntax import parse

Kind = Literal["fact", "read", "call", "failed"]
BEGIN, END = "# _optional_", "# _end_of_optional_"
MARKED = re.compile(rf"^ *(?:{BEGIN}(?P<kind>fact|read|call|failed)|{END})(?:\n|\Z)", re.MULTILINE)
LOOKS = {"print", "display", "len", "type", "repr", "str", "dir", "id", "isinstance", "hasattr", "getattr", "vars"}
"""Functions that only look at their arguments."""
SHOWS = {"print", "display", "pprint", "help", "head", "tail", "info", "describe", "show_versions", "show_config"}
"""Calls that show a value even where the session has none of their output."""
MAY_CHANGE_STATE = (ast.Await, ast.NamedExpr, ast.Starred, ast.comprehension)
"""The last two use up an iterator."""
A_FACT = re.compile(r"\.__(version|file)__\b")
BESIDE_A_TIMED_LINE: dict[Kind, AllowsAPass] = {
    "fact": "yes",
    "read": "yes",
    "call": "no",
    "failed": "if both ends fail",
}
IN_A_TIMED_SCRIPT: dict[Kind, AllowsAPass] = {"fact": "yes", "read": "no", "failed": "if both ends fail"}
"""There any line may be the work itself, and a call most likely is."""


def only_reads(statement: ast.stmt) -> bool:
    """It is an expression of names, attributes, items and operators."""
    return isinstance(statement, ast.Expr) and not any(
        isinstance(node, MAY_CHANGE_STATE) or (isinstance(node, ast.Call) and ast.unparse(node.func) not in LOOKS)
        for node in ast.walk(statement)
    )


def is_a_fact(statement: ast.stmt) -> bool:
    """Such as `print(package.__version__)`, which is nobody's work."""
    parts = (node for node in ast.walk(statement) if isinstance(node, ast.Attribute | ast.Subscript | ast.BinOp))
    texts = [ast.unparse(node) for node in parts] if only_reads(statement) else []
    facts = [text for text in texts if A_FACT.search(text)]
    return bool(facts) and all(any(fact.startswith(text) for fact in facts) for text in texts)


def kind_of(statement: ast.stmt, has_output: bool) -> Kind | None:
    """None for one that is there for what it does."""
    if not isinstance(statement, ast.Expr) or isinstance(statement.value, ast.Constant):
        return None
    if only_reads(statement):
        return "fact" if is_a_fact(statement) else "read"
    called = ast.unparse(statement.value.func) if isinstance(statement.value, ast.Call) else ""
    return "call" if has_output or called.rpartition(".")[2] in SHOWS else None


def marked(source: str, cell: Cell, kind_for: Callable[[ast.stmt, bool], Kind | None], has_failed: bool) -> str:
    """`source` is the cell's Python. An error ends its input, so if that `has_failed`, each mark reaches its end."""
    body = parse(source, cell.file).body
    kinds = [kind_for(statement, cell.has_output and statement is body[-1]) for statement in body]
    if has_failed:
        work = max((index for index, kind in enumerate(kinds) if kind not in ("fact", "read")), default=-1)
        kinds[: work + 1] = ["failed"] * (work + 1)
    if not any(kinds):
        return source
    lines = source.encode().split(b"\n")  # `ast` counts columns in bytes
    for index in reversed(range(len(body))):
        statement, kind = body[index], kinds[index]
        shares_its_line = index > 0 and body[index - 1].end_lineno == statement.lineno
        if kind and (not has_failed or statement is body[-1]):
            lines.insert(statement.end_lineno or statement.lineno, END.encode())
        first = first_line(statement) - 1
        before, own = lines[first][: statement.col_offset], lines[first][statement.col_offset :]
        above = [before.rstrip(b"; \t")] if shares_its_line else []
        begin = [f"{BEGIN}{kind}".encode()] if kind else []
        lines[first : first + 1] = [*above, *begin, own]
    return b"\n".join(lines).decode()


def first_line(statement: ast.stmt) -> int:
    return min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))


def unmarked(source: str, is_set_up: bool) -> tuple[str, tuple[OptionalLines, ...]]:
    """The source without its marks, and what they held. With `is_set_up`, its top level is not what is timed."""
    allowed: dict[Kind, AllowsAPass] = BESIDE_A_TIMED_LINE if is_set_up else IN_A_TIMED_SCRIPT
    found: list[OptionalLines] = []
    begun: list[tuple[int, AllowsAPass]] = []
    line, place = 1, 0
    for mark in MARKED.finditer(source):
        line, place = line + source.count("\n", place, mark.start()), mark.end()
        if mark["kind"]:
            begun += [(line, allows) for kind, allows in allowed.items() if kind == mark["kind"]]
        else:
            found += [OptionalLines(first, line - 1, allows) for first, allows in begun]
            begun = []
    return MARKED.sub("", source), tuple(found)
