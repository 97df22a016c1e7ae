"""Rewrites a file so that its calls, operators, attributes and loops pass by the recorder, and do what they did."""

import ast
import os
import re
from typing import Any, Dict, Sequence

from ..jobs import syntax
from ..rewriting import Rewriter

RECORDER = "_bisector_recorder"
"""Among the built-ins."""
OPERATORS = {
    "Add": "add", "Sub": "sub", "Mult": "mul", "MatMult": "matmul", "Div": "truediv", "FloorDiv": "floordiv",
    "Mod": "mod", "Pow": "pow", "LShift": "lshift", "RShift": "rshift", "BitOr": "or_", "BitXor": "xor",
    "BitAnd": "and_", "USub": "neg", "Invert": "invert", "Eq": "eq", "NotEq": "ne", "Lt": "lt", "LtE": "le",
    "Gt": "gt", "GtE": "ge",
}  # fmt: skip
"""The `operator` module's name for each kind of node."""
NOT_RUN_AS_WRITTEN = ("annotation", "returns", "pattern", "type_params")
"""Fields of nodes."""
READS_BYTECODE = re.compile(r"\b(numba|taichi|warp)\b")
"""Such a compiler would not understand a rewritten function."""


class Hooks(Rewriter):
    def __init__(self, callers: Sequence[str]) -> None:
        self._callers = tuple(callers)

    def is_for(self, file: str) -> bool:
        inside = syntax.package_path(file)
        if inside:
            return inside in self._callers or inside.partition("/")[0] in self._callers
        return not file.startswith("<") and syntax.is_the_users(file)

    def rewritten(self, text: str, file: str) -> Any:
        name = syntax.package_path(file) or os.path.basename(file)
        writer = _HookWriter("{} {}".format(name, len(text)), spares_decorated=bool(READS_BYTECODE.search(text)))
        return ast.fix_missing_locations(writer.visit(ast.parse(text, file)))


class _HookWriter(ast.NodeTransformer):
    def __init__(self, name: str, spares_decorated: bool) -> None:
        self._name, self._spares_decorated, self._sites = name, spares_decorated, 0

    def _hook(self, template: str, at: Any, **parts: Any) -> Any:
        """In the template, `R` is the recorder, and `SITE` names this place alike on both sides of the step."""
        self._sites += 1
        text = template.replace("R.", RECORDER + ".").replace("SITE", ascii("{} {}".format(self._name, self._sites)))
        tree = ast.parse(text, mode="eval").body
        for node in ast.walk(tree):
            ast.copy_location(node, at)
        return _Filler(parts).visit(tree)

    def generic_visit(self, node: Any) -> Any:
        spared = {field: getattr(node, field) for field in NOT_RUN_AS_WRITTEN if getattr(node, field, None)}
        vars(node).update(dict.fromkeys(spared))
        super().generic_visit(node)
        vars(node).update(spared)
        return node

    def visit_Call(self, node: Any) -> Any:
        """The call is still made in the user's frame, where `super()` and `DataFrame.query` look."""
        self.generic_visit(node)
        template = "R.called(SITE, R.calling(SITE, f)(*R.arguments(), **R.keywords()))"
        hook = self._hook(template, node, f=node.func)
        calling = hook.args[1].func
        calling.args, calling.keywords = calling.args + node.args, node.keywords
        return hook

    def visit_Attribute(self, node: Any) -> Any:
        self.generic_visit(node)
        if not isinstance(node.ctx, ast.Del):
            node.value = self._hook("R.on(SITE, a)", node, a=node.value)
        return node

    visit_Subscript = visit_Attribute

    def _operation(self, node: Any, operator: Any, *operands: Any, in_place: bool = False) -> Any:
        name = OPERATORS.get(type(operator).__name__)
        if name is None:
            return node
        hook = self._hook("R.operate(SITE, {!r})".format("i" + name.rstrip("_") if in_place else name), node)
        hook.args += operands
        return hook

    def visit_BinOp(self, node: Any) -> Any:
        self.generic_visit(node)
        return self._operation(node, node.op, node.left, node.right)

    def visit_UnaryOp(self, node: Any) -> Any:
        self.generic_visit(node)
        return self._operation(node, node.op, node.operand)

    def visit_Compare(self, node: Any) -> Any:
        self.generic_visit(node)
        return self._operation(node, node.ops[0], node.left, *node.comparators) if len(node.ops) == 1 else node

    def visit_AugAssign(self, node: Any) -> Any:
        self.generic_visit(node)
        if not isinstance(node.target, ast.Name):
            return node
        value = self._operation(node, node.op, ast.Name(node.target.id, ast.Load()), node.value, in_place=True)
        return ast.copy_location(ast.Assign([node.target], value), node)

    def visit_For(self, node: Any) -> Any:
        self.generic_visit(node)
        if not getattr(node, "is_async", False):
            node.iter = self._hook("R.each(SITE, a)", node.iter, a=node.iter)
        return node

    visit_comprehension = visit_For

    def visit_With(self, node: Any) -> Any:
        self.generic_visit(node)
        for item in node.items:
            if item.optional_vars is None:
                item.context_expr = self._hook("R.within(a)", node, a=item.context_expr)
        return node

    def visit_FunctionDef(self, node: Any) -> Any:
        if node.decorator_list and self._spares_decorated:
            return node
        self.generic_visit(node)
        node.decorator_list = [self._hook("R.decorator(SITE, a)", one, a=one) for one in node.decorator_list]
        start, (entering, leaving) = (
            int(ast.get_docstring(node) is not None),
            (ast.copy_location(ast.Expr(self._hook(text, node)), node) for text in ("R.enter()", "R.leave(None)")),
        )
        node.body = [*node.body[:start], entering, *node.body[start:], leaving]
        return node

    def visit_Return(self, node: Any) -> Any:
        self.generic_visit(node)
        if node.value:
            node.value = self._hook("R.leave(a)", node, a=node.value)
        return node

    def visit_Lambda(self, node: Any) -> Any:
        self.generic_visit(node)
        node.body = self._hook("R.enter() or R.leave(a)", node, a=node.body)
        return node


class _Filler(ast.NodeTransformer):
    def __init__(self, parts: Dict[str, Any]) -> None:
        self._parts = parts

    def visit_Name(self, node: Any) -> Any:
        return self._parts.get(node.id, node)
