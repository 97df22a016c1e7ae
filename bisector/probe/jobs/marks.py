"""Puts one call into a job's loop as its file is compiled. Nothing else is traced or changed, so steps keep their pace.

The user's loop is the same with every version, and is known by its line. A package's may move, and be written in
other words. It is known by the call that does its work, such as `training_step`.
"""

import ast
import functools
import importlib.machinery
import importlib.util
import os
import runpy
import sys
from typing import Any, List, Optional, Set

from ..protocol import Loop
from . import syntax

MARK = "_bisector_step"
"""Among the built-ins. It returns True, so that it can stand as a comprehension's condition."""
LAUNCH = os.path.join(os.path.dirname(__file__), "launch.py")
BLOCKS = ("body", "orelse", "finalbody")


class Marks:
    def __init__(self, loop: Loop) -> None:
        self._loop = loop
        self._package = "" if os.path.isabs(loop.file) else loop.file.partition("/")[0]

    def begin(self) -> None:
        """Marked code is never taken from bytecode, nor saved as that."""
        loader: Any = importlib.machinery.SourceFileLoader
        get_code = loader.get_code

        def get_marked_code(this: Any, name: str) -> Any:
            if not self.are_in(this.path):
                return get_code(this, name)
            return self.compile(this.get_data(this.path), this.path)

        loader.get_code = get_marked_code
        vars(runpy)["compile"] = self.compile

    def are_in(self, file: str) -> bool:
        if not self._package:
            return os.path.realpath(file) == os.path.realpath(self._loop.file)
        inside = syntax.package_path(file)
        return inside.partition("/")[0] == self._package and file in self._files(file[: -len(inside)])

    def compile(self, source: Any, file: str, mode: str = "exec") -> Any:
        if not self.are_in(file):
            return compile(source, file, mode, dont_inherit=True)
        text = importlib.util.decode_source(source) if isinstance(source, bytes) else source
        tree = ast.parse(text, file)
        places = self._places(tree, text, self._loop.function) or self._places(tree, text)
        if not places:
            raise self._absent()
        for place in places:
            _put_a_mark(tree, place)
        return compile(tree, file, mode, dont_inherit=True)

    def _absent(self) -> Exception:
        loop = self._loop
        what = "no loop that calls " + loop.calls if loop.calls else "no such loop"
        return LookupError("{} has {} with this version. Name the step with --step".format(loop.file, what))

    def _places(self, tree: ast.AST, text: str, function: Optional[str] = None) -> List[Any]:
        """Loops, which get a mark as each round begins, or statements, which get one before them."""
        loop = self._loop
        loops = [one for one in syntax.loops_in(tree) if function in (None, one.function)]
        if loop.calls:
            statements = {node for one in loops for node in ast.walk(one.node) if isinstance(node, ast.stmt)}
            return [node for node in statements if loop.calls in syntax.calls_of(node) and not hasattr(node, "body")]
        if self._package:
            return [one for one in loops if syntax.head_of(one, text.split("\n")) == loop.head]
        at_the_line: List[Any] = [one for one in loops if one.line == loop.line]
        return at_the_line[:1] or list(filter(None, [syntax.statement_at(tree, loop.line)]))

    @functools.lru_cache(maxsize=None)  # noqa: B019 (it lasts as long as the process)
    def _files(self, site: str) -> Set[str]:
        """Its own file; or else the package's others that have it in a function of the same name; or the only one."""
        loop = self._loop
        if self._has_it(site + loop.file, None):
            return {site + loop.file}
        folders = os.walk(site + self._package)
        files = [os.path.join(folder, name) for folder, _, names in folders for name in names if name.endswith(".py")]
        having = {file for file in files if self._has_it(file, None)}
        alike = {file for file in having if self._has_it(file, loop.function)}
        if not alike and len(having) != 1:
            raise self._absent()
        return alike or having

    def _has_it(self, file: str, function: Optional[str]) -> bool:
        try:
            with open(file, "rb") as source:
                text = importlib.util.decode_source(source.read())
            may_have = (self._loop.calls + "(" if self._loop.calls else self._loop.head) in text
            return may_have and bool(self._places(ast.parse(text), text, function))
        except (OSError, SyntaxError, ValueError):
            return False

    def restart_if_in_the_main_script(self) -> None:
        """Python compiles the script that it is started with where nothing can reach. So `launch.py` runs it."""
        with open("/proc/self/cmdline", "rb") as file:
            words = os.fsdecode(file.read()).split("\0")[1:-1]
        for place, word in enumerate(words):
            if word[:2] in ("-c", "-m"):
                return
            if not word.startswith("-") and words[place - 1 : place] not in (["-W"], ["-X"]):
                if self.are_in(word):
                    os.execv(sys.executable, [sys.executable, *words[:place], LAUNCH, *words[place:]])
                return


def _put_a_mark(tree: ast.AST, place: Any) -> None:
    if isinstance(place, syntax.Found) and hasattr(place.node, "generators"):
        place.node.generators[0].ifs.append(_mark_at(place.node).value)
        return
    statement = place.node.body[0] if isinstance(place, syntax.Found) else place
    for block in (getattr(node, name, None) for node in ast.walk(tree) for name in BLOCKS):
        if isinstance(block, list) and statement in block:
            block.insert(block.index(statement), _mark_at(statement))
            return


def _mark_at(node: ast.AST) -> Any:
    [mark] = ast.parse(MARK + "()").body
    for part in ast.walk(mark):
        ast.copy_location(part, node)
    return mark
