"""The user's code beside the lines that ran: what it would have asked of a package, and left out."""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from bisector.measure.witness.code import (
    Definition,
    File,
    Loop,
    blocks_in,
    called_by,
    calls_in,
    header_of,
    lines_of,
    named_by,
    statements_in,
)
from bisector.model.testimony import Skip, SkipKind

LEAVING = (ast.Return, ast.Continue, ast.Break, ast.Raise)
EXITS = {"exit", "quit", "_exit"}
MAPS = re.compile(r"(\w*_|i|star)?map(_\w+)?")
"""As `map`, a pool's `imap_unordered` and tqdm's `thread_map` do, these call their first argument for each item."""
DEEPEST = 3
"""Calls from one function of the user's to the next that are followed."""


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
    work_after: dict[int, float] = field(default_factory=dict)
    """For each line, the seconds in packages of those that first ran after it."""

    def has_run(self, statement: ast.stmt) -> bool:
        if statement in self.file.beside_their_heading and statement.lineno in self.idle and called_by(statement):
            return False
        return not self.ran.isdisjoint(lines_of(statement))


def _empty_comprehensions(course: Course, statement: ast.stmt) -> Iterator[ast.stmt]:
    """What each would have computed, as a statement."""
    ran = course.ran.intersection(lines_of(statement))
    if ran and ran <= course.idle & course.timed and not blocks_in(statement):
        for node in header_of(statement):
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
                never = {name for empty in _empty_comprehensions(course, statement) for name in called_by(empty)}
                self._called |= called_by(statement) - never

    def found(self) -> Iterator[Skip]:
        for course in self._courses:
            loops = [node for node in ast.walk(course.file.tree) if isinstance(node, Loop)]
            in_loops = {*loops, *(inner for loop in loops for inner in statements_in(loop.body))}
            for node in ast.walk(course.file.tree):
                for block in blocks_in(node):
                    yield from filter(None, [self._in_block(course, node, block, node in in_loops)])
                if isinstance(node, ast.stmt):
                    for empty in (*_empty_comprehensions(course, node), *self._empty_maps(course, node)):
                        yield from filter(None, [self._skip(course, [empty], "empty loop", empty.lineno)])

    def _empty_maps(self, course: Course, statement: ast.stmt) -> Iterator[ast.stmt]:
        """The call that each would have made. A package's own `map`, or a decorator, may compile the function."""
        if course.timed.isdisjoint(lines_of(statement)):
            return
        for call in calls_in(statement):
            is_a_map = call.args and MAPS.fullmatch(ast.unparse(call.func).rpartition(".")[2])
            if is_a_map and not course.file.packages_in(ast.Expr(call.func)) - self._ignored:
                names = (node for node in ast.walk(call.args[0]) if isinstance(node, ast.Name))
                for name in (name for name in names if self._was_never_called(name.id)):
                    yield ast.copy_location(ast.Expr(ast.Call(name, [], [])), statement)

    def _was_never_called(self, name: str) -> bool:
        found = self._defined.get(name, ())
        return bool(found) and not any(
            definition.decorator_list or any(map(course.has_run, definition.body)) for course, definition in found
        )

    def unreached(self, only_where_timed: bool) -> dict[str, str]:
        """For each package, a line that uses it and never ran. `only_where_timed` keeps to the functions that did."""
        found: dict[str, str] = {}
        for course in self._courses:
            scopes = (node for node in ast.walk(course.file.tree) if isinstance(node, Definition | ast.Module))
            for body in (scope.body for scope in scopes):
                statements = list(statements_in(body))
                if not only_where_timed or any(statement.lineno in course.timed for statement in statements):
                    for statement in (statement for statement in statements if not course.has_run(statement)):
                        found |= dict.fromkeys(course.file.packages_in(statement), course.file.where(statement.lineno))
        return found

    def _in_block(self, course: Course, owner: ast.AST, block: list[ast.stmt], is_in_a_loop: bool) -> Skip | None:
        branch: SkipKind = "empty loop" if is_in_a_loop else "branch"
        ran = [place for place, statement in enumerate(block) if course.has_run(statement)]
        if ran:
            return self._after_leaving(course, block[ran[-1]], block[ran[-1] + 1 :], branch)
        if not isinstance(owner, Loop | ast.If) or course.timed.isdisjoint(lines_of(owner)):
            return None
        taken = (statement for statement in statements_in([*owner.body, *owner.orelse]) if course.has_run(statement))
        if any(self._work(course, [statement], ran_or_not=True) for statement in taken):
            return None  # the other way uses a package too
        return self._skip(course, block, branch, owner.lineno)

    def _after_leaving(self, course: Course, last: ast.stmt, rest: list[ast.stmt], branch: SkipKind) -> Skip | None:
        """A block that just breaks off was still running, as a server's is when it is stopped."""
        for statement in reversed(list(statements_in([last])) if rest else []):
            lines = lines_of(statement)
            if blocks_in(statement) or course.timed.isdisjoint(lines):
                continue
            exits = [failed for line, failed in course.exits.items() if line in lines]
            if exits or any(name.rpartition(".")[2] in EXITS for name in called_by(statement)):
                return self._skip(course, rest, "exit", statement.lineno, failed=any(exits))
            if not course.raised.isdisjoint(lines):
                return self._skip(course, rest, "error", statement.lineno)
            if isinstance(statement, LEAVING) and not self._work(course, [statement], ran_or_not=True):
                return self._skip(course, rest, branch, statement.lineno)
        return None

    def _skip(
        self, course: Course, block: Sequence[ast.stmt], kind: SkipKind, line: int, failed: bool = False
    ) -> Skip | None:
        work = self._work(course, block)
        after = round(course.work_after.get(line, 0.0), 6)
        return (
            Skip(kind, course.file.where(line), len(work), kind == "empty loop" or any(work), failed, after)
            if work
            else None
        )

    def _work(
        self, course: Course, block: Sequence[ast.stmt], ran_or_not: bool = False, through: tuple[str, ...] = ()
    ) -> list[bool]:
        """For each statement that would use a package, here or in the user's functions: whether it is in a loop.

        One that only calls what other lines have called is left out, as a warm-up of no rounds is.
        """
        found: list[bool] = []
        in_loops = {
            id(inner) for loop in statements_in(block) if isinstance(loop, Loop) for inner in statements_in(loop.body)
        }
        for statement in statements_in(block):
            called, is_in_a_loop = called_by(statement), id(statement) in in_loops
            is_new = ran_or_not or not called or not called <= self._called
            if is_new and course.file.packages_in(statement) - self._ignored:
                found.append(is_in_a_loop)
                continue
            functions = {name.rpartition(".")[2] for name in named_by(statement)} - set(through)
            for name in sorted(functions) if is_new else ():
                for its_course, definition in self._defined.get(name, ())[:1] if len(through) < DEEPEST else ():
                    has_run = not isinstance(definition, ast.ClassDef) and its_course.has_run(definition.body[-1])
                    if has_run and not ran_or_not:
                        continue
                    inner = self._work(its_course, definition.body, ran_or_not, (*through, name))
                    found += [is_in_a_loop or looped for looped in inner]
        return found
