"""The user's own code, read beside the lines that ran: which of them use a package, and what was skipped."""

import ast
import functools
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from bisector.model.testimony import Skip
from bisector.privacy import anonymous
from bisector.words import printable

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
Loop = ast.For | ast.AsyncFor | ast.While
Declaration = Definition | ast.Import | ast.ImportFrom
LEAVING = (ast.Return, ast.Continue, ast.Break, ast.Raise)
EXITS = {"exit", "quit", "_exit"}
CATCHES_ACCIDENTS = re.compile(
    r"\b(Base)?Exception\b|(OS|IO|Environment|FileNotFound|Permission|Connection\w*|URL)Error"
)
"""Any other `except` names the error that its author expects, as a benchmark of a validator does."""
LONGEST_QUOTE = 60
DEEPEST = 3
"""Calls from one function of the user's to the next that are followed."""


@functools.lru_cache(maxsize=256)
def _tree(text: str) -> ast.Module:
    """Empty for code that a newer Python than ours has run."""
    try:
        return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        return ast.Module([], [])


def _blocks_in(node: ast.AST) -> list[list[ast.stmt]]:
    holders = [node, *getattr(node, "handlers", ()), *getattr(node, "cases", ())]
    blocks = (getattr(holder, name, None) for holder in holders for name in ("body", "orelse", "finalbody"))
    return [block for block in blocks if isinstance(block, list) and block]


def _lines_of(node: ast.stmt) -> range:
    first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
    return range(first, (node.end_lineno or node.lineno) + 1)


def _statements(block: Iterable[ast.stmt]) -> Iterator[ast.stmt]:
    """All that running the block could run, but for the functions that it only defines."""
    for statement in block:
        if not isinstance(statement, Declaration):
            yield statement
            for inner in _blocks_in(statement):
                yield from _statements(inner)


def _header(statement: ast.stmt) -> Iterator[ast.AST]:
    """Its nodes, without the blocks that it holds."""
    for child in ast.iter_child_nodes(statement):
        if not isinstance(child, ast.stmt | ast.ExceptHandler | ast.match_case):
            yield from ast.walk(child)


def _called(statement: ast.stmt) -> set[str]:
    return {ast.unparse(node.func) for node in _header(statement) if isinstance(node, ast.Call)}


class File:
    def __init__(self, path: str, text: str, installed: Collection[str], named: Mapping[str, str]) -> None:
        self.path, self._text, self.tree = path, text.split("\n"), _tree(text)
        self._packages = dict(named)
        self.statement_at: dict[int, ast.stmt] = {}
        self.expects_errors: set[int] = set()
        self.beside_their_heading: set[ast.stmt] = set()
        """The bodies of one-line loops and functions. Their line runs whether they do or not."""
        for node in ast.walk(self.tree):  # the outer ones first
            if isinstance(node, Loop | Definition):
                self.beside_their_heading.update(inner for inner in node.body if inner.lineno == node.lineno)
            if isinstance(node, ast.stmt):
                self.statement_at |= dict.fromkeys(_lines_of(node), node)
            if isinstance(node, ast.Import | ast.ImportFrom):
                self._note_import(node, installed)
            if isinstance(node, ast.Try) and node.handlers and all(map(_names_its_error, node.handlers)):
                self.expects_errors.update(line for inner in node.body for line in _lines_of(inner))
            if isinstance(node, ast.With) and re.search("suppress|[rR]aises", self._text[node.lineno - 1]):
                self.expects_errors.update(_lines_of(node))

    def _note_import(self, node: ast.Import | ast.ImportFrom, installed: Collection[str]) -> None:
        for alias in node.names:
            top = (alias.name if isinstance(node, ast.Import) else node.module or "").partition(".")[0]
            if top in installed:
                self._packages[alias.asname or alias.name.partition(".")[0]] = top

    def packages_in(self, statement: ast.stmt | None) -> set[str]:
        if statement is None or isinstance(statement, Declaration):
            return set()
        names = (node for node in _header(statement) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load))
        return {self._packages[name.id] for name in names if name.id in self._packages}

    def only_declares(self, line: int) -> bool:
        statement = self.statement_at.get(line)
        return isinstance(statement, Declaration)

    def called_at(self, line: int) -> set[str]:
        return _called(self.statement_at[line]) if line in self.statement_at else set()

    def where(self, line: int) -> str:
        place = f"{os.path.basename(self.path)}:{line}"
        code = printable(anonymous("".join(self._text[line - 1 : line]).strip())).replace("`", "'")
        code = code if len(code) <= LONGEST_QUOTE else f"{code[: LONGEST_QUOTE - 1]}…"
        return f"`{code}` ({place})" if code else place


def _names_its_error(handler: ast.ExceptHandler) -> bool:
    return handler.type is not None and not CATCHES_ACCIDENTS.search(ast.unparse(handler.type))


@dataclass
class Course:
    """The way that a run took through one file."""

    file: File
    ran: set[int] = field(default_factory=set)
    """With the lines that were not counted, and may have."""
    timed: set[int] = field(default_factory=set)
    """Those of them that ran in the timed span."""
    raised: set[int] = field(default_factory=set)
    exits: dict[int, bool] = field(default_factory=dict)
    """For each line that SystemExit passed through, whether its status was other than 0."""
    idle: set[int] = field(default_factory=set)
    """Lines that ran, went round no loop, and called no function of a package."""

    def has_run(self, statement: ast.stmt) -> bool:
        if statement in self.file.beside_their_heading and statement.lineno in self.idle and _called(statement):
            return False
        return not self.ran.isdisjoint(_lines_of(statement))


def _empty_comprehensions(course: Course, statement: ast.stmt) -> Iterator[ast.stmt]:
    """What each would have computed, as a statement."""
    ran = course.ran.intersection(_lines_of(statement))
    if ran and ran <= course.idle & course.timed and not _blocks_in(statement):
        for node in _header(statement):
            if isinstance(node, ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp):
                item = node.value if isinstance(node, ast.DictComp) else node.elt
                yield from [ast.copy_location(ast.Expr(item), statement)] if isinstance(item, ast.Call) else []


class Skips:
    def __init__(self, courses: Sequence[Course], ignored: Collection[str]) -> None:
        """What only the `ignored` packages would have done is no work."""
        self._courses, self._ignored = courses, set(ignored)
        self._defined: dict[str, list[tuple[Course, Definition]]] = defaultdict(list)
        for course in courses:
            for node in ast.walk(course.file.tree):
                if isinstance(node, Definition):
                    self._defined[node.name].append((course, node))
        self._called: set[str] = set()
        for course in courses:
            for statement in filter(course.has_run, set(course.file.statement_at.values())):
                never = {name for empty in _empty_comprehensions(course, statement) for name in _called(empty)}
                self._called |= _called(statement) - never

    def found(self) -> Iterator[Skip]:
        for course in self._courses:
            for node in ast.walk(course.file.tree):
                for block in _blocks_in(node):
                    if skip := self._in_block(course, node, block):
                        yield skip
                for empty in _empty_comprehensions(course, node) if isinstance(node, ast.stmt) else ():
                    where = course.file.where(empty.lineno)
                    yield from filter(
                        None, [self._skip(course, [empty], Skip("empty loop", where, 0, has_a_loop=True))]
                    )

    def unreached(self, only_where_timed: bool) -> dict[str, str]:
        """For each package, a line that uses it and never ran. `only_where_timed` keeps to the functions that did."""
        found: dict[str, str] = {}
        for course in self._courses:
            scopes = (node for node in ast.walk(course.file.tree) if isinstance(node, Definition | ast.Module))
            for body in (scope.body for scope in scopes):
                statements = list(_statements(body))
                if not only_where_timed or any(statement.lineno in course.timed for statement in statements):
                    for statement in (statement for statement in statements if not course.has_run(statement)):
                        found |= dict.fromkeys(course.file.packages_in(statement), course.file.where(statement.lineno))
        return found

    def _in_block(self, course: Course, owner: ast.AST, block: list[ast.stmt]) -> Skip | None:
        ran = [place for place, statement in enumerate(block) if course.has_run(statement)]
        if ran:
            return self._after_leaving(course, block[ran[-1]], block[ran[-1] + 1 :])
        if not isinstance(owner, Loop | ast.If) or course.timed.isdisjoint(_lines_of(owner)):
            return None
        if isinstance(owner, Loop):
            return self._skip(course, block, Skip("empty loop", course.file.where(owner.lineno), 0, has_a_loop=True))
        taken = (statement for statement in _statements([*owner.body, *owner.orelse]) if course.has_run(statement))
        if any(self._work(course, [statement], ran_or_not=True) for statement in taken):
            return None  # the other way uses a package too
        return self._skip(course, block, Skip("branch", course.file.where(owner.lineno), 0))

    def _after_leaving(self, course: Course, last: ast.stmt, rest: list[ast.stmt]) -> Skip | None:
        """A block that just breaks off was still running, as a server's is when it is stopped."""
        for statement in reversed(list(_statements([last])) if rest else []):
            lines, where = _lines_of(statement), course.file.where(statement.lineno)
            if _blocks_in(statement) or course.timed.isdisjoint(lines):
                continue
            exits = [failed for line, failed in course.exits.items() if line in lines]
            if exits or any(name.rpartition(".")[2] in EXITS for name in _called(statement)):
                return self._skip(course, rest, Skip("exit", where, 0, failed=any(exits)))
            if not course.raised.isdisjoint(lines):
                return self._skip(course, rest, Skip("error", where, 0))
            if isinstance(statement, LEAVING) and not self._work(course, [statement], ran_or_not=True):
                return self._skip(course, rest, Skip("branch", where, 0))
        return None

    def _skip(self, course: Course, block: Sequence[ast.stmt], skip: Skip) -> Skip | None:
        work = self._work(course, block)
        if not work:
            return None
        return Skip(skip.kind, skip.where, len(work), skip.has_a_loop or any(work), skip.failed)

    def _work(
        self, course: Course, block: Sequence[ast.stmt], ran_or_not: bool = False, through: tuple[str, ...] = ()
    ) -> list[bool]:
        """For each statement that would use a package, here or in the user's functions: whether it is in a loop.

        One that only calls what other lines have called is left out, as a warm-up of no rounds is.
        """
        found: list[bool] = []
        in_loops = {
            id(inner) for loop in _statements(block) if isinstance(loop, Loop) for inner in _statements(loop.body)
        }
        for statement in _statements(block):
            called, is_in_a_loop = _called(statement), id(statement) in in_loops
            is_new = ran_or_not or not called or not called <= self._called
            if is_new and course.file.packages_in(statement) - self._ignored:
                found.append(is_in_a_loop)
                continue
            for name in sorted({name.rpartition(".")[2] for name in called} - set(through)) if is_new else ():
                for its_course, definition in self._defined.get(name, ())[:1] if len(through) < DEEPEST else ():
                    if (
                        not ran_or_not
                        and not isinstance(definition, ast.ClassDef)
                        and its_course.has_run(definition.body[-1])
                    ):
                        continue
                    inner = self._work(its_course, definition.body, ran_or_not, (*through, name))
                    found += [is_in_a_loop or looped for looped in inner]
        return found
