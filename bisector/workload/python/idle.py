"""Whether a script does any work when it runs, or only imports and defines."""

import ast
import builtins
from collections.abc import Iterator

from bisector.workload.python.imports import INDIRECT_CALLS, INDIRECT_MODULES, STANDARD
from bisector.workload.python.syntax import Function, called_name

RUN_OTHER_CODE = {"exec", "eval", "__import__", "globals", "vars"}
HARMLESS = (set(dir(builtins)) | {"__file__"}) - RUN_OTHER_CODE
FIND_THEIR_OWN_WORK = {"unittest", "doctest", "cProfile", "profile"}
FACTS = ("__version__", "__file__", "__name__")
Definition = Function | ast.ClassDef


def _run_at_once(tree: ast.AST) -> Iterator[ast.AST]:
    """All but the insides of definitions, and facts such as `package.__version__`."""
    waiting = [tree]  # not by recursion, since each `+` of a long sum adds a level
    while waiting:
        yield (node := waiting.pop())
        is_a_fact = isinstance(node, ast.Attribute) and node.attr in FACTS and isinstance(node.value, ast.Name)
        if not isinstance(node, Definition | ast.Lambda) and not is_a_fact:
            waiting += reversed(list(ast.iter_child_nodes(node)))


def _standard_names(nodes: list[ast.AST]) -> Iterator[str]:
    for node in nodes:
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            module = (node.module or "") if isinstance(node, ast.ImportFrom) else alias.name
            if module.partition(".")[0] in STANDARD - INDIRECT_MODULES - FIND_THEIR_OWN_WORK:
                yield alias.asname or alias.name.partition(".")[0]


def does_work(tree: ast.Module) -> bool:
    """Whether its top level uses anything but the standard library."""
    nodes = list(_run_at_once(tree))
    names = [node for node in nodes if isinstance(node, ast.Name)]
    assigned = {name.id for name in names if isinstance(name.ctx, ast.Store)}
    caught = {node.name for node in nodes if isinstance(node, ast.ExceptHandler)}
    lambdas = {
        target.id
        for node in nodes
        if isinstance(node, ast.Assign) and any(isinstance(part, ast.Lambda) for part in ast.walk(node.value))
        for target in node.targets
        if isinstance(target, ast.Name)
    }
    known = (HARMLESS | assigned | caught | set(_standard_names(nodes))) - lambdas
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    passes_code = any(isinstance(part, ast.Lambda) for call in calls for part in ast.walk(call))
    if passes_code or any(called_name(call) in INDIRECT_CALLS for call in calls):
        return True
    return any(name.id not in known for name in names if isinstance(name.ctx, ast.Load))


def never_used(tree: ast.Module) -> list[Definition]:
    """Its definitions whose names stand nowhere else in it, not even in a string for `timeit`."""
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    texts = [node.value for node in ast.walk(tree) if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    docstring = ast.get_docstring(tree, clean=False)
    strings = " ".join(text for text in texts if text != docstring)
    definitions = (node for node in _run_at_once(tree) if isinstance(node, Definition))
    return [node for node in definitions if node.name not in used and f"{node.name}(" not in strings]
