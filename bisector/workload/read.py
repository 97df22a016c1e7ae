"""From `FILE`, `FILE::name` or a command to workloads."""

import ast
import difflib
import hashlib
import os
import re
import shlex
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bisector.data import data_folder
from bisector.errors import InputError
from bisector.model.question import Workload
from bisector.privacy import anonymous, keep_secrets_in
from bisector.text import MEGABYTE, read_text
from bisector.words import printable
from bisector.workload.forms import forms
from bisector.workload.python.header import read_header
from bisector.workload.python.idle import does_work
from bisector.workload.python.imports import Imports, find_imports
from bisector.workload.python.package_module import files_it_needs, module_name, root_of
from bisector.workload.python.syntax import forget_outlines, is_python, outline, parse
from bisector.workload.python.uncalled import with_its_work
from bisector.workload.reproducer import Program, Reproducer
from bisector.workload.shell.parser import commands_in
from bisector.workload.shell.programs import of_a_server, of_command
from bisector.workload.shell.uses import Uses, remember_secrets
from bisector.workload.suite_files import suite_imports

RELATIVE_PATH = re.compile(r"\w[\w ./-]{0,100}")
"""A string that may name a data file."""
LARGEST_HASHED = 16 * MEGABYTE
"""A data set may hold gigabytes, and hashing it would hold up every start and every resume."""
HASH_DIGITS = 16
"""64 bits are plenty to notice an edit."""
LONGEST_NAME, LONGEST_LABEL = 50, 200
"""Characters. A name stands in sentences and in the gate's table. A label, which says what was timed, stands alone."""
COMMAND = "command"
"""Names the copy of a command in the run folder."""
Searched = dict[str, tuple[str, Imports, list[str]]]
"""For each `Program.read_as`: its module's name, its imports and its data files."""


@dataclass(frozen=True)
class Reading:
    """What bears on how a reproducer is read."""

    args: Sequence[str] = ()
    keywords: Sequence[str] = ()
    """The parameters that a sweep will set."""
    under_test: Collection[str] = ()
    """The modules of the candidates."""
    must_work: bool = True
    """Without it, it is no fault that the file calls nothing."""
    as_posted: bool = False
    """No metric was given, so whatever the author timed is what counts."""
    reads_output: bool = False
    """The metric is a number that the workload prints."""
    shows_values: bool = False
    """The metric is its result, of which the values that a session shows are a part."""


def read_workload(spec: str, **reading: Any) -> Workload:
    """The first that it holds. The keywords are the fields of `Reading`."""
    return read_workloads(spec, Reading(**reading))[0]


def read_workloads(spec: str, reading: Reading) -> list[Workload]:
    """One for each thing that it times."""
    file, _, part = spec.partition("::")
    path = _locate(file)
    reproducer = Reproducer(path, part, reading.keywords, reading.as_posted, reading.reads_output, reading.shows_values)
    found = []
    searched: Searched = {}
    for program in _programs(reproducer, file):
        name = f"{path.name}::{program.part or part}".removesuffix("::")
        found.append(_workload(replace(program, command=""), name, path, reading, searched))
    forget_outlines()
    return found


def read_command(line: str, reading: Reading, folder: Path | None = None) -> list[Workload]:
    """It runs in `folder`, or else in the current one."""
    folder = folder or Path.cwd()
    found = []
    for program in of_command(line, Reproducer(folder / COMMAND, reads_output=reading.reads_output)):
        path = program.path or folder / f"{COMMAND}{'.sh' if program.shell else '.py'}"
        workload = _workload(program, shown(program.command), path, replace(reading, must_work=False), {}, folder)
        whole = " ".join([program.command, *map(shlex.quote, reading.args)])
        remember_secrets(whole)
        found.append(replace(workload, command=anonymous(whole)))
    forget_outlines()
    return found


def read_server(line: str, reading: Reading, folder: Path | None = None) -> Workload:
    """A shell starts it, also where it is one Python file, so that it is a process of its own."""
    folder, program = folder or Path.cwd(), of_a_server(line)
    path = folder / f"{COMMAND}.sh"
    workload = _workload(program, shown(program.command), path, replace(reading, args=()), {}, folder)
    forget_outlines()
    return replace(workload, command=anonymous(program.command))


def shown(text: str, longest: int = LONGEST_NAME) -> str:
    """Users' code as a name: on one line, short, and without secrets, since names are written everywhere."""
    line = printable(" ".join(anonymous(text).replace("\\\n", " ").split()))
    return line if len(line) <= longest else f"{line[: longest - 1]}…"


def _workload(
    program: Program, name: str, path: Path, reading: Reading, searched: Searched, cwd: Path | None = None
) -> Workload:
    if program.read_as not in searched:
        keep_secrets_in(program.read_as or program.source)  # before a label is cut from it
    keep_secrets_in(program.afterwards or "")
    args = (*program.args, *reading.args)
    if program.shell:
        if program.command and args:  # the shell would keep them for itself
            program = replace(program, source=f'{program.source.rstrip()} "$@"')
        commands = commands_in(program.source)
        words = [word for command in commands for word in command.words]
        data_files = _data_files(words, path.parent)
        uses = Uses(cwd or _working_folder(path, data_files, args))
        uses.read(program.source)
        tree, files = parse("\n".join(uses.code), path.name), sorted({*program.files, *uses.files})
        folders = [uses.folder, *(file.parent for file in files)]
        imports = find_imports(tree, path, reading.under_test, files, folders)
        imports.indirect = True
        imports.siblings.update(os.path.relpath(script, path.parent) for script in uses.scripts)
        # A data file that a command names may be its output.
        siblings, programs, only_imports = imports.siblings, uses.programs, False
    elif program.read_as in searched:
        module, imports, data_files = searched[program.read_as]
        program, siblings = replace(program, module=module), {*imports.siblings, *data_files}
        commands, programs, only_imports = [], set(), False
    else:
        tree, commands, programs = outline(program.read_as or program.source, path.name), [], set()
        if reading.must_work and not program.suite:
            program = with_its_work(program, tree, path)
        if not (program.module or program.suite):
            program = replace(program, module=module_name(tree, path))
        imports = _imports(program, tree, path, reading.under_test)
        strings = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
        data_files = _data_files((text for text in strings if isinstance(text, str)), path.parent)
        siblings = {*imports.siblings, *data_files}
        only_imports = not (program.function or program.suite or imports.siblings or does_work(tree))
        if program.read_as:
            searched[program.read_as] = program.module, imports, data_files
    folder = cwd or _working_folder(path, data_files, args)
    only_beside_it = (
        () if folder in (cwd, Path.cwd()) else sorted(name for name in data_files if not Path(name).exists())
    )
    header = read_header(program.source, path.name)
    return Workload(
        name=name,
        path=str(path),
        copy=f"{path.stem}{'_' if program.part else ''}{program.part}{'.sh' if program.shell else '.py'}",
        source=program.source,
        function=program.function,
        cwd=str(folder),
        started_in=str(Path.cwd()) if only_beside_it else "",
        only_beside_it=tuple(only_beside_it),
        args=args,
        imports=tuple(sorted(imports.external - set(program.written))),
        dependencies=(*header.dependencies, *program.requires),
        requires_python=header.requires_python,
        indirect=imports.indirect,
        siblings=tuple((sibling, fingerprint(path.parent / sibling)) for sibling in sorted(siblings)),
        only_imports=only_imports,
        notes=program.notes,
        timing=program.timing and replace(program.timing, label=shown(program.timing.label, LONGEST_LABEL)),
        suite=program.suite,
        part=program.part,
        shell=program.shell,
        programs=tuple(sorted(programs)),
        has_several_commands=len(commands) > 1,
        module=program.module,
        is_main=program.is_main,
        runs_once=program.runs_once,
        counts_import=program.counts_import,
        afterwards=program.afterwards,
        optional_lines=program.optional_lines,
    )


def _imports(program: Program, tree: ast.Module, path: Path, under_test: Collection[str]) -> Imports:
    if program.suite:
        return suite_imports(path, program.files, under_test)
    written = [node for source in program.written.values() if is_python(source) for node in parse(source, "").body]
    tree = ast.Module([*tree.body, *written], [])
    if not program.module:
        return find_imports(tree, path, under_test, program.files)
    package = program.module.partition(".")[0]
    if package.lower() in under_test:  # its relative imports are of the candidate's modules
        imports = find_imports(tree, path, under_test, program.files)
        imports.external.add(package)
        return imports
    files = [*program.files, *files_it_needs(program.module, tree, path)]
    return find_imports(tree, path, under_test, files, [root_of(program.module, path)])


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


def _programs(reproducer: Reproducer, typed: str) -> list[Program]:
    for form in forms():
        if found := form.read(reproducer):
            return found if isinstance(found, list) else [found]
    # Any file is at least a script.
    raise InputError(f"The workload {typed} is a folder. Give a Python file or a notebook.")


def _data_files(texts: Iterable[str], folder: Path) -> list[str]:
    """The files in the folder that these name. `Path.is_file` would raise for a text that is too long for a name."""
    return [name for name in set(texts) if RELATIVE_PATH.fullmatch(name) and os.path.isfile(folder / name)]


def _working_folder(script: Path, data_files: Sequence[str], args: Sequence[str]) -> Path:
    """The current folder, as under Python itself, unless the script's data is only found from its own."""
    data_is_here = all(Path(name).exists() for name in data_files)
    an_argument_is_here = any(map(os.path.exists, args))
    return Path.cwd() if data_is_here or an_argument_is_here else script.parent
