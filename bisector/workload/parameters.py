"""Sets a workload's parameter for `--sweep`."""

import ast
from dataclasses import replace
from typing import Any

from bisector.errors import InputError
from bisector.model.question import Workload
from bisector.workload.read import Function, parse, top_level


def read_sweep(sweep: str) -> tuple[str, list[str]]:
    name, _, listed = sweep.partition("=")
    values = [value.strip() for value in listed.split(",") if value.strip()]
    if not name.strip().isidentifier() or not values:
        raise InputError(f"--sweep {sweep} is not of the form NAME=1,2,4.")
    return name.strip(), values


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def with_parameter(workload: Workload, name: str, text: str) -> tuple[Workload, dict[str, Any]]:
    """The workload with that constant rewritten, or the keyword arguments for its function."""
    tree, known = parse(workload.source, workload.name), []
    constant = None
    for node in top_level(tree.body):
        if isinstance(node, Function) and node.name == workload.function:
            parameters = [arg.arg for arg in (*node.args.args, *node.args.kwonlyargs)]
            if name in parameters:
                return workload, {name: _literal(text)}
            known += parameters
        elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            unpacked = isinstance(target, ast.Tuple) and isinstance(node.value, ast.Tuple)
            targets, values = (getattr(part, "elts", []) if unpacked else [part] for part in (target, node.value))
            for left, value in zip(targets, values, strict=False):
                if isinstance(left, ast.Name):
                    known += [left.id] * isinstance(value, ast.Constant)
                    constant = constant or (value if left.id == name else None)
    if constant is None:
        raise InputError(
            f"{workload.name} has no parameter or top-level constant {name}. It has: {', '.join(known) or 'none'}."
        )
    lines = workload.source.encode().splitlines(keepends=True)
    start = sum(map(len, lines[: constant.lineno - 1])) + constant.col_offset
    end = sum(map(len, lines[: (constant.end_lineno or 1) - 1])) + (constant.end_col_offset or 0)
    source = b"".join(lines)
    return replace(workload, source=(source[:start] + repr(_literal(text)).encode() + source[end:]).decode()), {}
