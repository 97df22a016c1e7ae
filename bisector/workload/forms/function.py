"""A Python file with a function to time: `workload()`, or the one named as FILE::name."""

import ast

from bisector.errors import InputError
from bisector.workload.python.syntax import Function, called_name, outline, required_parameters, top_level
from bisector.workload.reproducer import Form, Program, Reproducer

USUAL_NAME = "workload"


def _read(reproducer: Reproducer) -> Program | None:
    if not reproducer.path.is_file():
        return None
    function = function_to_time(reproducer.text, reproducer)
    return Program(reproducer.text, function) if function else None


def function_to_time(source: str, reproducer: Reproducer) -> str | None:
    """Its name; None where the user named none and the source defines no `workload()`."""
    tree = outline(source, reproducer.path.name)
    defined = {node.name: node for node in top_level(tree.body) if isinstance(node, Function)}
    if function := defined.get(reproducer.part or USUAL_NAME):
        _refuse_required_arguments(function, reproducer)
        return function.name
    if not reproducer.part:
        return USUAL_NAME if _holds_a_function(tree, USUAL_NAME) else None
    if not {reproducer.part, "*"} & _assigned_or_imported(tree):
        raise InputError(
            f"{reproducer.path.name} has no function {reproducer.part}. It has: {', '.join(defined) or 'none'}."
        )
    return reproducer.part


def _holds_a_function(tree: ast.Module, name: str) -> bool:
    """Without a `def`. A name that the file reads and never calls is its data."""
    bound = set()
    for node in top_level(tree.body):
        if isinstance(node, ast.Assign | ast.AnnAssign | ast.ImportFrom):
            bound |= _assigned_or_imported(node)
    if name not in bound:
        return False
    reads = [node for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)]
    calls = [called_name(node) for node in ast.walk(tree) if isinstance(node, ast.Call) and not node.args]
    values = [node.value for node in tree.body if isinstance(node, ast.Assign) and name in _assigned_or_imported(node)]
    if any(isinstance(value, ast.Constant | ast.List | ast.Dict | ast.ListComp) for value in values):
        return False
    return name in calls or all(node.id != name for node in reads)


def _assigned_or_imported(tree: ast.AST) -> set[str]:
    """Names that may hold a function with no `def`, as after `step = jax.jit(update)`."""
    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name)
    return names


def _refuse_required_arguments(function: Function, reproducer: Reproducer) -> None:
    if function.decorator_list:
        return  # a decorator may supply them
    for parameter in required_parameters(function):
        if parameter.arg not in reproducer.keywords:
            raise InputError(
                f"{function.name}() in {reproducer.path.name} is called without arguments. "
                f"Give {parameter.arg} a default."
            )


FORM = Form(".py", _read)
