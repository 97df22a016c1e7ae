"""A script that defines its work and never calls it would be timed doing nothing."""

import ast
import shlex
from dataclasses import replace
from pathlib import Path

from bisector.errors import InputError
from bisector.words import listed
from bisector.workload.python.idle import Definition, does_work, never_used
from bisector.workload.python.syntax import Function, required_parameters
from bisector.workload.reproducer import Program


def with_its_work(program: Program, tree: ast.Module, path: Path) -> Program:
    """Where one function is plainly meant, that is timed. Where it is not plain, the user is asked."""
    file, unused = path.name, never_used(tree)
    is_idle = not does_work(tree)
    # A decorator may hand a function to whatever the script runs, and so may a class's base.
    uncalled = [node for node in unused if is_idle or (isinstance(node, Function) and not node.decorator_list)]
    if program.function or not uncalled:
        return program
    names = listed([node.name for node in uncalled])
    if is_idle and len(uncalled) == 1 and _can_be_called(uncalled[0], tree):
        note = f"{file} calls nothing, so its function {names}() was timed."
        return replace(program, function=uncalled[0].name, notes=(*program.notes, note))
    if is_idle or tree.body[-1] in uncalled:
        example = next((node.name for node in uncalled if _can_be_called(node, tree)), "NAME")
        typed = shlex.quote(f"{path}::{example}".removeprefix(f"{Path.cwd()}/"))
        raise InputError(
            f"{file} defines {names}, and never calls it. Name a function that takes no arguments, as in "
            f"--workload {typed}, or call it at the end of the file."
        )
    return replace(program, notes=(*program.notes, f"{file} never calls {names}. The rest of the file was timed."))


def _can_be_called(node: Definition, tree: ast.Module) -> bool:
    return isinstance(node, Function) and node in tree.body and not required_parameters(node)
