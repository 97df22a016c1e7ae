"""The shell lines of an issue's text. Its `python -m timeit` commands are timed, and no other is ever run."""

import re
from dataclasses import dataclass

from bisector.workload.reproducer import Program, Reproducer, as_typed
from bisector.workload.shell.parser import commands_in
from bisector.workload.shell.programs import timeits_in
from bisector.workload.shell.uses import remember_secrets

_AFTER_ANY_PROMPT = r"^[ \t]*(?:.*?[$>%#] +)?"
TIMEIT = re.compile(_AFTER_ANY_PROMPT + r"(?:env +)?((?:\w+=\S* +)*\S*python[\d.]* +-m *timeit )", re.MULTILINE)
EXPORT = re.compile(_AFTER_ANY_PROMPT + r"export +((\w+)=\S*)", re.MULTILINE)
IMPORTED = re.compile(r"\b(?:from|import) +(\w+)")
FENCE = re.compile(r"^ *(?:```|~~~)", re.MULTILINE)


@dataclass(frozen=True)
class Posted:
    timeits: list[Program]
    """Each once, with the variables that its own fence exports above it."""
    notes: tuple[str, ...]


def posted_in(reproducer: Reproducer) -> Posted:
    """A variable that is set anywhere else may be a cure, which would hide the slowdown."""
    name, found, used, notes = reproducer.path.name, dict[str, Program](), set[str](), []
    text = as_typed(reproducer.text)
    for part in FENCE.split(text):
        for posted in TIMEIT.finditer(part):
            exports = {key: line for line, key in EXPORT.findall(part, 0, posted.start())}
            rest = " ".join([*exports.values(), part[posted.start(1) :]])
            typed = "".join(rest[command.start : command.end] for command in commands_in(rest)[:1])
            remember_secrets(typed)
            if file := _posted_file(typed, reproducer):
                notes.append(f"A `python -m timeit` in {name} imports {file}, so it was not run. Save that beside it.")
                continue
            programs = timeits_in(typed, reproducer)
            if not programs:
                notes.append(f"A `python -m timeit` in {name} needs a shell, so it was not run. Give it as --command.")
            used.update(exports if programs else ())
            found |= {program.source: program for program in programs if program.source not in found}
    for key in (key for _, key in EXPORT.findall(text) if key not in used):
        notes.append(f"{name} exports {key}, which was not set. If the slowdown needs it, give it with --env.")
    return Posted(list(found.values()), tuple(dict.fromkeys(notes)))


def _posted_file(command: str, reproducer: Reproducer) -> str:
    """One that the text names, and the command imports. A package of that name would be somebody else's code."""
    files = (f"{module}.py" for module in IMPORTED.findall(command))
    named = (file for file in files if re.search(rf"(?<![\w/]){re.escape(file)}\b", reproducer.text))
    return next((file for file in named if not reproducer.path.with_name(file).exists()), "")
