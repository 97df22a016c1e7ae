"""A file of the user's own code: its statements, and which of them use a package."""

import ast
import functools
import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from bisector.privacy import anonymous
from bisector.probe.protocol.files import ledger
from bisector.words import printable

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
Loop = ast.For | ast.AsyncFor | ast.While
Declaration = Definition | ast.Import | ast.ImportFrom
CATCHES_ACCIDENTS = re.compile(
    r"\b(Base)?Exception\b|(OS|IO|Environment|FileNotFound|Permission|Connection\w*|URL)Error"
)
"""Any other `except` names the error that its author expects, as a benchmark of a validator does."""
LONGEST_QUOTE = 60


@functools.lru_cache(maxsize=256)
def _tree(text: str) -> ast.Module:
    """Empty for code that a newer Python than ours has run."""
    try:
        return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        return ast.Module([], [])


def blocks_in(node: ast.AST) -> list[list[ast.stmt]]:
    holders = [node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())]
    blocks = (getattr(holder, name, None) for holder in holders for name in ("body", "orelse", "finalbody"))
    return [block for block in blocks if isinstance(block, list) and block]


def lines_of(node: ast.stmt) -> range:
    first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
    return range(first, (node.end_lineno or node.lineno) + 1)


def statements_in(block: Iterable[ast.stmt]) -> Iterator[ast.stmt]:
    """All that running the block could run, but for the functions that it only defines."""
    for statement in block:
        if not isinstance(statement, Declaration):
            yield statement
            for inner in blocks_in(statement):
                yield from statements_in(inner)


def header_of(statement: ast.stmt) -> Iterator[ast.AST]:
    """Its nodes, without the blocks that it holds."""
    for child in ast.iter_child_nodes(statement):
        if not isinstance(child, ast.stmt | ast.ExceptHandler | ast.match_case):
            yield from ast.walk(child)


def calls_in(statement: ast.stmt) -> Iterator[ast.Call]:
    return (node for node in header_of(statement) if isinstance(node, ast.Call))


def called_by(statement: ast.stmt) -> set[str]:
    return {ast.unparse(call.func) for call in calls_in(statement)}


def named_by(statement: ast.stmt) -> set[str]:
    """What it calls, and what it only hands on, as in `pool.submit(load, path)`."""
    calls = calls_in(statement)
    handed = (value for call in calls for value in (*call.args, *(keyword.value for keyword in call.keywords)))
    return called_by(statement) | {value.id for value in handed if isinstance(value, ast.Name)}


class File:
    def __init__(self, path: str, text: str, installed: Collection[str], named: Sequence[ledger.Names]) -> None:
        self.path, self._text, self.tree = path, text.split("\n"), _tree(text)
        self._packages = {name: package for note in named for name, package in note.packages.items()}
        self.statement_at: dict[int, ast.stmt] = {}
        self.expects_errors: set[int] = set()
        self.beside_their_heading: set[ast.stmt] = set()
        """The bodies of one-line loops and functions. Their line runs whether they do or not."""
        for node in ast.walk(self.tree):  # the outer ones first
            if isinstance(node, Loop | Definition):
                self.beside_their_heading.update(inner for inner in node.body if inner.lineno == node.lineno)
            if isinstance(node, ast.stmt):
                self.statement_at |= dict.fromkeys(lines_of(node), node)
            if isinstance(node, ast.Import | ast.ImportFrom):
                self._note_import(node, installed)
            if isinstance(node, ast.Try) and node.handlers and all(map(_names_its_error, node.handlers)):
                self.expects_errors.update(line for inner in node.body for line in lines_of(inner))
            if isinstance(node, ast.With) and re.search("suppress|[rR]aises", self._text[node.lineno - 1]):
                self.expects_errors.update(lines_of(node))
        # What a package only passes on from another runs in that one.
        self._functions = {
            name
            for note in named
            for name in note.functions
            if note.packages[top := name.partition(".")[0]] == self._packages[top]
        }

    def _note_import(self, node: ast.Import | ast.ImportFrom, installed: Collection[str]) -> None:
        for alias in node.names:
            top = (alias.name if isinstance(node, ast.Import) else node.module or "").partition(".")[0]
            if top in installed:
                self._packages[alias.asname or alias.name.partition(".")[0]] = top

    def packages_in(self, statement: ast.stmt | None) -> set[str]:
        if statement is None or isinstance(statement, Declaration):
            return set()
        names = (node for node in header_of(statement) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load))
        return {self._packages[name.id] for name in names if name.id in self._packages}

    def surely_used_in(self, statement: ast.stmt | None) -> set[str]:
        """A function that is written in Python has to be seen to run. It may only be handed on, or make a generator."""
        if statement is None:
            return set()
        dotted = (node for node in header_of(statement) if isinstance(node, ast.Attribute))
        modules = {id(node.value) for node in dotted if ast.unparse(node) in self._functions}
        names = (node for node in header_of(statement) if isinstance(node, ast.Name) and id(node) not in modules)
        others = {self._packages.get(name.id) for name in names if name.id not in self._functions}
        return self.packages_in(statement) & others

    def only_declares(self, line: int) -> bool:
        statement = self.statement_at.get(line)
        return isinstance(statement, Declaration)

    def called_at(self, line: int) -> set[str]:
        return called_by(self.statement_at[line]) if line in self.statement_at else set()

    def where(self, line: int) -> str:
        place = f"{os.path.basename(self.path)}:{line}"
        code = printable(anonymous("".join(self._text[line - 1 : line]).strip())).replace("`", "'")
        code = code if len(code) <= LONGEST_QUOTE else f"{code[: LONGEST_QUOTE - 1]}…"
        return f"`{code}` ({place})" if code else place


def _names_its_error(handler: ast.ExceptHandler) -> bool:
    return handler.type is not None and not CATCHES_ACCIDENTS.search(ast.unparse(handler.type))
