"""From `FILE` or `FILE::name` to a Workload."""

import ast
import difflib
import hashlib
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from bisector.data import data_folder
from bisector.errors import InputError
from bisector.model.question import Workload
from bisector.text import MEGABYTE, read_text
from bisector.workload.forms import forms
from bisector.workload.header import read_header
from bisector.workload.imports import find_imports
from bisector.workload.reproducer import Program, Reproducer
from bisector.workload.syntax import parse

RELATIVE_PATH = re.compile(r"\w[\w ./-]{0,100}")
"""A string that may name a data file. It is kept short, since asking for a name over 255 bytes is an error."""
LARGEST_HASHED = 16 * MEGABYTE
"""A data set may hold gigabytes, and hashing it would hold up every start and every resume."""
HASH_DIGITS = 16
"""64 bits are plenty to notice an edit."""


def read_workload(
    spec: str, args: Sequence[str] = (), keywords: Sequence[str] = (), under_test: Collection[str] = ()
) -> Workload:
    """`keywords` are the parameters that a sweep will set, and `under_test` the modules of the candidates."""
    file, _, part = spec.partition("::")
    path = _locate(file)
    program = _program(Reproducer(path, part, keywords), file)
    tree = parse(program.source, path.name)
    header = read_header(program.source, path.name)
    imports = find_imports(tree, path, under_test)
    data_files = _data_files(tree, path.parent)
    siblings = sorted({*imports.siblings, *data_files})
    return Workload(
        name=f"{path.name}::{part}" if part else path.name,
        path=str(path),
        copy=f"{path.stem}.py",
        source=program.source,
        function=program.function,
        cwd=str(_working_folder(path, data_files, args)),
        args=tuple(args),
        imports=tuple(sorted(imports.external)),
        dependencies=header.dependencies,
        requires_python=header.requires_python,
        indirect=imports.indirect,
        siblings=tuple((name, fingerprint(path.parent / name)) for name in siblings),
    )


def bundled() -> dict[str, str]:
    """Each bundled workload's name, with the first line of its docstring."""
    found = {}
    for file in sorted(data_folder("workloads").glob("*.py")):
        docstring = ast.get_docstring(ast.parse(read_text(file))) or ""
        found[file.name] = docstring.partition("\n")[0]
    return found


def fingerprint(path: Path) -> str:
    """A hash; for a large data file, its size."""
    if not path.is_file():
        return "missing"
    size = path.stat().st_size
    if size > LARGEST_HASHED:
        return f"{size} bytes"
    return hashlib.sha256(path.read_bytes()).hexdigest()[:HASH_DIGITS]


def _locate(name: str) -> Path:
    path = Path(name).expanduser()
    if path.is_file() or path.is_dir():
        return path.absolute()
    is_bare_name = path.name == name
    ours = bundled() if is_bare_name else {}
    for file_name in (name, f"{name}.py"):
        if file_name in ours:
            return data_folder("workloads") / file_name
    suffixes = {form.suffix for form in forms()}
    nearby = [file.name for file in path.parent.glob("*") if file.suffix in suffixes]
    close = difflib.get_close_matches(path.name, [*nearby, *ours], n=1)
    hint = f"Did you mean {path.parent / close[0]}?" if close else "`bisector workloads` lists the bundled ones."
    raise InputError(f"There is no workload {name}. {hint}")


def _program(reproducer: Reproducer, typed: str) -> Program:
    for form in forms():
        if program := form.read(reproducer):
            return program
    # Any file is at least a script.
    raise InputError(f"The workload {typed} is a folder. Give a Python file or a notebook.")


def _data_files(tree: ast.Module, folder: Path) -> list[str]:
    """The files in the folder that a string in the code names."""
    strings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Constant) and isinstance(node.value, str)}
    return [name for name in strings if RELATIVE_PATH.fullmatch(name) and (folder / name).is_file()]


def _working_folder(script: Path, data_files: Sequence[str], args: Sequence[str]) -> Path:
    """The current folder, as under Python itself, unless the script's data is only found from its own."""
    data_is_here = all(Path(name).exists() for name in data_files)
    an_argument_is_here = any(Path(arg).exists() for arg in args)
    return Path.cwd() if data_is_here or an_argument_is_here else script.parent
