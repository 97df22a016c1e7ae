"""What is run for shell text. Plain calls of Python run in the probe itself, where more of them can be seen."""

import re
from dataclasses import replace
from pathlib import Path

from bisector.errors import InputError
from bisector.model.question import Timing
from bisector.words import size_text
from bisector.workload.python import statement
from bisector.workload.python.syntax import parse
from bisector.workload.reproducer import Program, Reproducer, numbered
from bisector.workload.shell.command import ASSIGNMENT, Command, PythonCall, python_call
from bisector.workload.shell.installs import SUCCEEDS, with_plain_python, without_installing
from bisector.workload.shell.parser import commands_in
from bisector.workload.shell.uses import LONGEST_SCRIPT, is_a_path, remember_secrets, timeit_options

PROMPT = re.compile(r"(?:\([\w.-]+\) )?\$ ((?:.*\\\n)*.*)")
TYPED_OR_PRINTED = re.compile(rf"^[ \t]*{PROMPT.pattern}|^.+", re.MULTILINE)
READ_AT_START = re.compile(r"PYTHON|LD_|MALLOC_")
"""Variables that do nothing once Python is running."""
ONLY_TALK = ("echo", "printf", "set", ":")


def of_script(reproducer: Reproducer, shell: tuple[str, ...]) -> list[Program]:
    text, notes = _cleaned(reproducer.text, reproducer.path.name)
    if timeits := timeits_in(text, reproducer):
        return numbered([replace(program, notes=notes) for program in timeits], reproducer)
    if reproducer.part:
        raise InputError(
            f"{reproducer.path.name} is a shell script, which is timed whole. Leave out ::{reproducer.part}."
        )
    return [Program(text, notes=notes, shell=shell, timing=Timing("command", reproducer.path.name))]


def of_command(line: str, reproducer: Reproducer) -> list[Program]:
    text, notes = _cleaned(line.replace("\r\n", "\n"), "the command")
    if timeits := timeits_in(text, reproducer):
        return [replace(program, notes=notes) for program in timeits]
    whole = Program(text, notes=notes, timing=Timing("command", text.strip()), command=text.strip())
    commands = commands_in(text)
    call = _plain_python(commands[0]) if len(commands) == 1 and not ASSIGNMENT.match(commands[0].words[0]) else None
    if call and call.kind == "-c":
        parse(call.target, "The code after python -c")
        return [replace(whole, source=call.target + "\n", args=call.args, counts_import=True)]
    if call and (file := _file_of(call, reproducer.path.parent)):
        source, module = Reproducer(file).text, call.target if call.kind and "." in call.target else ""
        return [replace(whole, source=source, path=file, args=call.args, module=module, counts_import=True)]
    return [replace(whole, shell=("bash",))]


def of_a_server(line: str) -> Program:
    text, notes = _cleaned(line.replace("\r\n", "\n"), "--serve")
    return Program(text, notes=notes, command=text.strip(), shell=("bash",))


def _cleaned(text: str, name: str) -> tuple[str, tuple[str, ...]]:
    """Of a pasted session, only what was typed."""
    if PROMPT.match(text.lstrip()):
        text = TYPED_OR_PRINTED.sub(r"\1", text).rstrip()  # each line keeps its number
    if len(text.encode(errors="replace")) > LONGEST_SCRIPT:
        raise InputError(
            f"The shell text of {name} is too large: the limit is {size_text(LONGEST_SCRIPT)}. "
            "Move its data to a file, and read it from there."
        )
    remember_secrets(text)
    text, left_out = without_installing(text, name)
    text, renamed = with_plain_python(text, name)
    if all(command.run[:1] in ([], [SUCCEEDS]) for command in commands_in(text)):
        raise InputError(f"There is nothing to run in {name}. Give the line that got slow.")
    return text, (*left_out, *renamed)


def _plain_python(command: Command) -> PythonCall | None:
    before = command.words[: len(command.words) - len(command.run)]
    changes_nothing = all(word == "time" or (ASSIGNMENT.match(word) and word == command.words[0]) for word in before)
    only_variables = all(ASSIGNMENT.match(word) for word in before)
    if not command.is_plain or not (changes_nothing or only_variables) or any(map(READ_AT_START.match, before)):
        return None
    call = python_call(command.run)
    return call if call and set(call.options) <= {"-u", "-B"} else None


def _file_of(call: PythonCall, folder: Path) -> Path | None:
    """The user's own. None for an installed module, which is found only in a candidate's environment."""
    if not is_a_path(call.target):
        return None
    if call.kind:
        file = folder / f"{call.target.replace('.', '/')}.py"
        return file if file.is_file() else None
    file = folder / call.target
    if call.target != "-" and not file.exists():
        raise InputError(
            f"There is no {call.target} in {folder}. Run bisector from the folder that the command is for."
        )
    return file if file.is_file() and file.suffix == ".py" else None


def timeits_in(text: str, reproducer: Reproducer) -> list[Program]:
    """A function for each `python -m timeit`, if that is all that the text does.

    Its whole run would take about as long on every version, since it chooses its own number of loops.
    """
    commands = [command for command in commands_in(text) if command.words[0] not in ONLY_TALK or not command.is_plain]
    programs = []
    for command in commands:
        call = _plain_python(command)
        if reproducer.reads_output or not call or (call.kind, call.target) != ("-m", "timeit"):
            return []
        programs.append(_timeit(command, call, text[command.start : command.end]))
    return programs


def _timeit(command: Command, call: PythonCall, typed: str) -> Program:
    options, lines = timeit_options(call)
    variables = [word.partition("=") for word in command.words[: -len(command.run)] if ASSIGNMENT.match(word)]
    set_up = [f"__import__('os').environ[{name!r}] = {value!r}" for name, _, value in variables]
    set_up += [value for flag, value in options if flag in ("-s", "--setup")]
    code = "\n".join(lines)
    parse("\n".join(set_up), "The set-up of python -m timeit")
    if not parse(code, "The statement of python -m timeit").body:
        raise InputError("python -m timeit has no statement to time. Give it after the options.")
    return Program(
        "\n".join([*set_up, statement.as_function(code)]) + "\n",
        statement.NAME,
        timing=Timing("timeit", "; ".join(line.strip() for line in code.split("\n"))),
        command=typed,
        runs_once=any(flag in ("-n", "--number") and value == "1" for flag, value in options),
        counts_import=statement.has_an_import(code),
    )
