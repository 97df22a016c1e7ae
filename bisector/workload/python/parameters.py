"""Sets a workload's parameter for `--sweep`."""

import ast
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from bisector.errors import InputError
from bisector.model.question import Sweep, Workload
from bisector.workload.python.editing import replaced
from bisector.workload.python.syntax import Function, parse, top_level


def read_sweep(sweep: str) -> Sweep:
    name, _, listed = sweep.partition("=")
    values = [value.strip() for value in listed.split(",") if value.strip()]
    if not name.strip().isidentifier() or not values:
        raise InputError(f"--sweep {sweep} is not of the form NAME=1,2,4.")
    return Sweep(name.strip(), tuple(values))


def with_parameter(workload: Workload, name: str, text: str) -> tuple[Workload, dict[str, Any]]:
    """The workload with that constant rewritten, or the keyword arguments for its function."""
    if workload.shell:
        raise InputError(
            f"--sweep sets a parameter of Python code, and {workload.name} is run by a shell. Leave it out."
        )
    statements = list(top_level(parse(workload.source, workload.name).body))
    parameters = list(_parameters(statements, workload.function))
    if name in parameters:
        return workload, {name: _literal(text)}
    assignments = list(_assignments(statements))
    for assigned, expression in assignments:
        if assigned == name:
            return replace(workload, source=replaced(workload.source, expression, repr(_literal(text)))), {}
    constants = [assigned for assigned, expression in assignments if isinstance(expression, ast.Constant)]
    known = ", ".join([*constants, *parameters]) or "none"
    raise InputError(f"{workload.name} has no parameter or top-level constant {name}. It has: {known}.")


def _literal(text: str) -> Any:
    """What is no Python literal is a string, so that `dtype=float32,float64` needs no quotes."""
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def _parameters(statements: list[ast.stmt], function: str | None) -> Iterator[str]:
    for node in statements:
        if isinstance(node, Function) and node.name == function:
            yield from (parameter.arg for parameter in (*node.args.args, *node.args.kwonlyargs))


def _assignments(statements: list[ast.stmt]) -> Iterator[tuple[str, ast.expr]]:
    """Each name with its expression, from `N = 1`, `N: int = 1` and `N, M = 1, 2`."""
    for node in statements:
        if not isinstance(node, ast.Assign | ast.AnnAssign) or node.value is None:
            continue
        left = node.targets[0] if isinstance(node, ast.Assign) else node.target
        if isinstance(left, ast.Name):
            yield left.id, node.value
        elif isinstance(left, ast.Tuple) and isinstance(node.value, ast.Tuple):
            for target, expression in zip(left.elts, node.value.elts, strict=False):
                if isinstance(target, ast.Name):
                    yield target.id, expression
