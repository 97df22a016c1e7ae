"""How often a line is reached, where the code makes that plain."""

import ast
import contextlib
from collections import defaultdict
from collections.abc import Iterator

from bisector.workload.python.editing import same_scope
from bisector.workload.python.syntax import Function

Loop = ast.For | ast.AsyncFor | ast.While
SAME_LENGTH = ("enumerate", "list", "tuple", "sorted", "reversed", "tqdm")
DEEPEST_CALL = 4
"""Functions that call each other. It also ends the count for one that calls itself."""


def _may_change_it(use: ast.AST) -> bool:
    if isinstance(use, ast.Attribute):
        return use.attr not in ("items", "keys", "values")
    return isinstance(use, ast.Subscript) and not isinstance(use.ctx, ast.Load)


class Outline:
    def __init__(self, tree: ast.Module) -> None:
        self.tree = tree
        self._parents = {child: node for node in ast.walk(tree) for child in ast.iter_child_nodes(node)}
        self._names: dict[str, list[ast.Name]] = defaultdict(list)
        for node in self._parents:
            if isinstance(node, ast.Name):
                self._names[node.id].append(node)

    def around(self, node: ast.AST) -> Iterator[ast.AST]:
        """What holds it, from the inside out."""
        while not isinstance(node := self._parents[node], ast.Module):
            yield node

    def uses_of(self, function: Function) -> list[ast.AST]:
        named = (node for node in ast.walk(self.tree) if isinstance(node, ast.Name | ast.Attribute))
        return [node for node in named if (node.id if isinstance(node, ast.Name) else node.attr) == function.name]

    def passes(self, node: ast.AST, depth: int = DEEPEST_CALL) -> int | None:
        """None where only running would tell. A condition outside of any loop is taken to hold."""
        count, is_conditional = 1, False
        for outer in self.around(node):
            if isinstance(outer, Function):
                calls = self._calls(outer, depth)
                return None if calls is None or (is_conditional and calls > 1) else count * calls
            if isinstance(outer, ast.For):
                leaves_early = any(isinstance(part, ast.Break | ast.Continue) for part in same_scope(outer))
                length = None if is_conditional or leaves_early else self._length(outer.iter)
                if length is None:
                    return None
                count *= length
            elif isinstance(outer, Loop | ast.Lambda) or hasattr(outer, "generators"):
                return None
            is_conditional |= isinstance(outer, ast.If | ast.IfExp | ast.ExceptHandler | ast.Match)
        return count

    def _calls(self, function: Function, depth: int) -> int | None:
        if function.decorator_list or function.name.startswith("__") or not depth:
            return None
        total = 0
        for use in self.uses_of(function):
            is_called = getattr(self._parents[use], "func", None) is use
            count = self.passes(use, depth - 1) if is_called else None
            if count is None:
                return None
            total += count
        return total

    def _length(self, items: ast.expr) -> int | None:
        match items:
            case ast.List(elts=parts) | ast.Tuple(elts=parts):
                return None if any(isinstance(part, ast.Starred) for part in parts) else len(parts)
            case ast.Dict(keys=keys):
                return len(keys) if all(keys) else None
            case ast.Call(func=ast.Name(id="range"), args=limits):
                with contextlib.suppress(ValueError, TypeError, OverflowError):
                    return len(range(*map(ast.literal_eval, limits)))
            case ast.Call(func=ast.Name(id=name), args=[inner, *_]) if name in SAME_LENGTH:
                return self._length(inner)
            case ast.Call(func=ast.Attribute(value=inner, attr="items" | "keys" | "values")):
                return self._length(inner)
            case ast.Name(id=name):
                return self._length_of_constant(name)
        return None

    def _length_of_constant(self, name: str) -> int | None:
        """For a name that is set once, and is otherwise only looped over."""
        values = []
        for node in self._names[name]:
            parent = self._parents[node]
            if isinstance(parent, ast.Assign) and parent.targets == [node]:
                values.append(parent.value)
            elif not isinstance(node.ctx, ast.Load) or _may_change_it(parent):
                return None
        is_written_out = len(values) == 1 and isinstance(values[0], ast.List | ast.Tuple | ast.Dict)
        return self._length(values[0]) if is_written_out else None
