"""Puts one call into a job's loop as its file is compiled. Nothing else is traced or changed, so steps keep their pace.

The user's loop is known by its line. A package's may move between releases, and is known by its first line's text. If
that has changed too, it is the loop around the call that does its work, such as `training_step`.
"""

import ast
import functools
import importlib.util
import os
from typing import Any, List, Set, Tuple

from ..protocol import Loop
from ..protocol.jobs import NOWHERE
from ..rewriting import Rewriter
from . import syntax

MARK = "_bisector_step"
"""Among the built-ins. It returns True, so that it can stand as a comprehension's condition."""
BLOCKS = ("body", "orelse", "finalbody")
SAME_CALL, SAME_WORDS = 1, 3
"""How like the job's another loop is. One in a function of the same name counts one more."""


class Marks(Rewriter):
    def __init__(self, loop: Loop) -> None:
        self._loop = loop
        self._package = "" if os.path.isabs(loop.file) else loop.file.partition("/")[0]

    def begin(self) -> None:
        if self._loop.line == NOWHERE:
            raise self._absent()
        super().begin()

    def is_for(self, file: str) -> bool:
        if not self._package:
            return os.path.realpath(file) == os.path.realpath(self._loop.file)
        inside = syntax.package_path(file)
        return inside.partition("/")[0] == self._package and file in self._files(file[: -len(inside)])

    def rewritten(self, text: str, file: str) -> Any:
        tree = ast.parse(text, file)
        likeness, places = self._places(tree, text)
        if not places:
            raise self._absent()
        for place in places:
            _put_a_mark(tree, place, 1 if likeness >= SAME_WORDS else self._loop.rounds)
        return tree

    def _absent(self) -> Exception:
        loop = self._loop
        what = "no loop that calls " + loop.calls if loop.calls else "no such loop"
        return LookupError("{} has {} with this version. Name the step with --step".format(loop.file, what))

    def _places(self, tree: ast.AST, text: str) -> Tuple[int, List[Any]]:
        """The loops that are most like the job's, and how alike they are. The user may have named a statement."""
        loop, loops, lines = self._loop, list(syntax.loops_in(tree)), text.split("\n")
        if not (self._package or loop.calls):
            at_the_line: List[Any] = [one for one in loops if one.line == loop.line]
            return SAME_WORDS, at_the_line[:1] or list(filter(None, [syntax.statement_at(tree, loop.line)]))
        calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call) and syntax.name_of(node) == loop.calls]
        around = [[one for one in loops if one.holds(call.lineno)] for call in calls] if loop.calls else []

        def likeness(one: syntax.Found) -> int:
            is_there = one.function == loop.function
            if syntax.head_of(one, lines) == loop.head and (is_there or any(one in nest for nest in around)):
                return SAME_WORDS + is_there
            return SAME_CALL + is_there if any(nest[-1:] == [one] for nest in around) else 0

        best = max(map(likeness, loops), default=0)
        return best, [one for one in loops if best and likeness(one) == best]

    @functools.lru_cache(maxsize=None)  # noqa: B019 (it lasts as long as the process)
    def _files(self, site: str) -> Set[str]:
        """Its own file, or else the package's others. One call alone is enough only if no other file has it."""
        if self._likeness_of(site + self._loop.file):
            return {site + self._loop.file}
        folders = os.walk(site + self._package)
        files = [os.path.join(folder, name) for folder, _, names in folders for name in names if name.endswith(".py")]
        likeness = {file: self._likeness_of(file) for file in files}
        best = max(likeness.values(), default=0)
        found = {file for file in files if likeness[file] == best}
        if not best or (best == SAME_CALL and len(found) > 1):
            raise self._absent()
        return found

    def _likeness_of(self, file: str) -> int:
        try:
            with open(file, "rb") as source:
                text = importlib.util.decode_source(source.read())
            may_have_it = any(words and words in text for words in (self._loop.calls, self._loop.head))
            return self._places(ast.parse(text), text)[0] if may_have_it else 0
        except (OSError, SyntaxError, ValueError):
            return 0


def _put_a_mark(tree: ast.AST, place: Any, rounds: int) -> None:
    if isinstance(place, syntax.Found) and hasattr(place.node, "generators"):
        place.node.generators[0].ifs.append(_mark_at(place.node, rounds).value)
        return
    statement = place.node.body[0] if isinstance(place, syntax.Found) else place
    for block in (getattr(node, name, None) for node in ast.walk(tree) for name in BLOCKS):
        if isinstance(block, list) and statement in block:
            block.insert(block.index(statement), _mark_at(statement, rounds))
            return


def _mark_at(node: ast.AST, rounds: int) -> Any:
    [mark] = ast.parse("{}({})".format(MARK, rounds)).body
    for part in ast.walk(mark):
        ast.copy_location(part, node)
    return mark
