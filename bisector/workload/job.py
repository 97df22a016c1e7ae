"""Reads `--step`."""

import ast
import re
from pathlib import Path

from bisector.errors import InputError
from bisector.model.job import Loop
from bisector.model.question import Check
from bisector.text import read_text
from bisector.workload.python.syntax import parse
from bisector.workload.read import shown

STEP = re.compile(r"(?P<file>.+?)(?:::(?:\w+\.)*(?P<calls>[^\W\d]\w*)(?:\(\))?|:(?P<line>\d{1,9}))")
IN_A_PACKAGE = re.compile(r"(?:.*/(?:site|dist)-packages/)?(\w+(?:/\w+)+\.py)")


def read_step(typed: str, check: Check, home: Path | None) -> Loop:
    workload, metric, found = check.workload, check.metric, STEP.fullmatch(typed.strip())
    if workload.function or workload.suite or workload.server:
        raise InputError(
            f"--step is for a script or a command, and the calls of {workload.name} are timed. Leave it out."
        )
    if not metric.is_a_number or metric.pattern or metric.ends_at_import:
        raise InputError(f"--metric {metric.name} does not go by a job's steps. Leave out that, or --step.")
    if found is None:
        raise InputError(f"--step {typed} is neither FILE:LINE, such as train.py:42, nor FILE::function.")
    folders = (home or Path.cwd(), Path(workload.path).parent)
    file = next(filter(Path.is_file, (folder / Path(found["file"]).expanduser() for folder in folders)), None)
    if file and "-packages/" not in found["file"]:
        source = workload.source if file.absolute() == Path(workload.path) and not workload.shell else read_text(file)
        return _in_the_users_file(typed, file, source, found["calls"], int(found["line"] or 0))
    inside = IN_A_PACKAGE.fullmatch(found["file"])
    if inside is None:
        raise InputError(f"--step {typed}: there is no file {found['file']}. Check its name.")
    if not found["calls"]:
        raise InputError(
            f"--step {typed}: {found['file']} is no file of yours, and a package's lines move between versions. "
            f"Name the function that its loop calls, as in {inside[1]}::training_step."
        )
    return Loop(inside[1], calls=found["calls"])


def _in_the_users_file(typed: str, file: Path, source: str, calls: str | None, line: int) -> Loop:
    if calls:
        if not re.search(rf"\b{calls}\s*\(", source):
            raise InputError(f"--step {typed}: {file.name} never calls {calls}. Name the file that has the loop.")
        return Loop(str(file.absolute()), calls=calls)
    statements = (node for node in ast.walk(parse(source, file.name)) if isinstance(node, ast.stmt))
    if not any(node.lineno == line and not isinstance(node, ast.FunctionDef | ast.ClassDef) for node in statements):
        raise InputError(
            f"--step {typed}: no loop or statement begins at that line. Give one that each step runs once."
        )
    return Loop(str(file.absolute()), line, shown(source.split("\n")[line - 1]))
