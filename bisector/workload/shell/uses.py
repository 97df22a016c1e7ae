"""What shell text runs: programs, modules, pieces of Python and the user's files."""

import contextlib
import getopt
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from bisector.errors import InputError
from bisector.privacy import anonymous, keep_secret, keep_secrets_in
from bisector.privacy.recognising import secret_arguments
from bisector.text import read_text
from bisector.words import base_name
from bisector.workload.python.syntax import is_python
from bisector.workload.shell.command import Command, PythonCall, python_call
from bisector.workload.shell.parser import commands_in, functions_in

SHELLS = ("sh", "bash", "dash", "zsh", "ksh")
_OF_THE_SHELL = """alias break case cd command continue declare echo eval exit export false for function getopts in let
local mapfile popd printf pushd pwd read readarray readonly return select set shift shopt source test trap true type
typeset ulimit umask unset wait"""
OF_THE_SHELL = set(_OF_THE_SHELL.split())
PROGRAM_NAME = re.compile(r"[A-Za-z][\w.-]*")
INSTALLING = re.compile(
    r"(?:sudo |uv |\S*python[\d.]* -m )?(?:\S*/)?(?:pip[\d.]*|pipx|conda|mamba|micromamba|apt|apt-get|poetry)"
    r"(?: -\S+)* (?:install|uninstall|create|update|add|activate)\b"
    r"|uv (?:venv|sync|add)\b|\S*python[\d.]* -m (?:venv|virtualenv)\b|virtualenv |(?:source|\.) .*/activate$"
    r"|deactivate$"
)
OTHER_ENVIRONMENT = re.compile(
    r"(?:uv|poetry|pdm|pipenv|pipx|conda|hatch|pixi) run\b|uvx\b|(?!\$[^(])\S*/python[\d.]*(?= |$)"
)
NUMBERED_PYTHON = re.compile(r"python(?:2|\d\.\d+)")
DEEPEST_SCRIPT = 3
"""Scripts that start scripts. It also ends the reading of one that starts itself."""


@dataclass
class Uses:
    folder: Path
    """The one that it runs in."""
    programs: set[str] = field(default_factory=set)
    code: list[str] = field(default_factory=list)
    """Python that it runs, or that imports what it runs."""
    files: set[Path] = field(default_factory=set)
    """The user's Python files that it names."""
    scripts: set[Path] = field(default_factory=set)
    """The user's shell scripts that it starts."""
    functions: set[str] = field(default_factory=set)
    """Those that it defines, here or in such a script. They are no programs."""

    def read(self, text: str, depth: int = DEEPEST_SCRIPT) -> None:
        self.functions |= functions_in(text)
        for command in commands_in(text):
            if command.run and command.run[0] not in self.functions:
                self._read_command(command, depth)

    def _read_command(self, command: Command, depth: int) -> None:
        program, *args = command.run
        named = [self.folder / word.partition("::")[0] for word in command.run if is_a_path(word)]
        self.files.update(path for path in named if path.suffix == ".py" and path.is_file())
        if call := python_call(command.run):
            self._read_python(call, command)
        elif program == "cd" and len(named) == 2 and named[1].is_dir():
            self.folder = named[1]
        elif program == "hyperfine" or (program in SHELLS and "-c" in args):
            for line in (word for word in args if not word.startswith("-")):
                self.read(line, depth)
        elif program in SHELLS and command.document:
            self.read(command.document, depth)
        elif program in (*SHELLS, "source", ".") or "/" in program:
            for path in (path for path in named if depth and path.is_file() and shell_of(path, _start_of(path))):
                self.scripts.add(path)
                self.read(read_text(path), depth - 1)
        elif program not in OF_THE_SHELL and PROGRAM_NAME.fullmatch(program):
            if module := _own_entry_point(program, self.folder):
                self.code.append(f"import {module}")
            else:
                self.programs.add(program)

    def _read_python(self, call: PythonCall, command: Command) -> None:
        pieces = [command.document]
        if call.kind == "-c":
            pieces = [call.target]
        elif call.kind == "-m":
            # The standard library's modules and pyperf take code, or another module, among their arguments.
            modules = [call.target, *(name for flag, name in zip(call.args, call.args[1:]) if flag == "-m")]  # noqa: B905
            pieces = [*(f"import {name}" for name in modules if name != "pip"), *call.args]
        self.code += filter(is_python, pieces)


def is_a_path(word: str) -> bool:
    """It could be one. Asking for a name of over 255 bytes is an error."""
    return bool(re.fullmatch(r"[^\0\n]{1,250}", word)) and len(word.encode(errors="replace")) <= 250


def _start_of(path: Path) -> str:
    with contextlib.suppress(OSError), path.open(errors="replace") as file:
        return file.readline(250)
    return ""


def shell_of(path: Path, text: str) -> tuple[str, ...]:
    """The shell that a file is for, with its options. Empty for any other file."""
    if text.startswith("#!"):
        words = [word for word in text[2:].partition("\n")[0].split() if base_name(word) not in ("env", "-S")]
        return (base_name(words[0]), *words[1:]) if words and base_name(words[0]) in SHELLS else ()
    return ("bash",) if path.suffix.lower() in (".sh", ".bash") else ()


def _own_entry_point(program: str, folder: Path) -> str | None:
    """Its module, if the project that the user is in has that console script. No index is asked for such a name."""
    for file in (place / "pyproject.toml" for place in (folder, *folder.parents)):
        with contextlib.suppress(InputError, ValueError, AttributeError):
            table = tomllib.loads(read_text(file))
            for facts in (table.get("project", {}), table.get("tool", {}).get("poetry", {})):
                if target := facts.get("scripts", {}).get(program):
                    return str(target.partition(":")[0])
    return None


def timeit_options(call: PythonCall) -> tuple[list[tuple[str, str]], list[str]]:
    """As `timeit` itself reads them: its options, and the lines of its statement."""
    long = ["number=", "setup=", "repeat=", "unit=", "time", "clock", "process", "verbose"]
    try:
        return getopt.getopt(list(call.args), "n:u:s:r:tcpv", long)
    except getopt.GetoptError as error:
        raise InputError(f"python -m timeit: {error}. `python -m timeit -h` lists its options.") from None


def _data_words(text: str) -> Iterator[str]:
    """Not code, and not what the shell fills in."""
    for command in commands_in(text):
        call = python_call(command.run)
        code = set()
        if call and call.kind == "-c":
            code = {call.target}
        elif call and call.kind == "-m" and call.target in ("timeit", "pyperf"):
            code = set(call.args)
        yield from (
            word if word not in code and not re.search(r"(^|[= ])\$[\w{(]", word) else "" for word in command.words
        )


def remember_secrets(text: str) -> None:
    """Those among its words, so that they are hidden wherever they show."""
    words = list(_data_words(text))
    keep_secret(words, secret_arguments(words))
    keep_secrets_in(text)


def without_installing(text: str, name: str) -> tuple[str, tuple[str, ...]]:
    """The text and a note. Such lines would change the environment under test, or leave it."""
    left_out: list[Command] = []
    for command in commands_in(text):
        line = " ".join(command.run)
        if left_out and command.start < left_out[-1].end:  # a substitution goes with its command
            continue
        if INSTALLING.match(line):
            left_out.append(command)
        elif other := OTHER_ENVIRONMENT.match(line):
            plain = f"Write plain `{base_name(other[0])}`"
            step = plain if "/" in other[0] else "Take that out, and keep the rest of the line"
            raise InputError(
                f"Line {command.line} of {name} has `{anonymous(other[0])}`, which may run outside the version "
                f"under test. {step}."
            )
    if not left_out:
        return text, ()
    for command in reversed(left_out):
        text = f"{text[: command.start]}:{text[command.end :]}"  # which succeeds, as the command would have
    lines = ", ".join(dict.fromkeys(str(command.line) for command in left_out))
    return text, (
        f"What installs or activates an environment in {name} (line {lines}) was left out. --with adds a package.",
    )


def with_plain_python(text: str, name: str) -> tuple[str, tuple[str, ...]]:
    """The text and a note. `python3.6` is the system's, or missing, unless the version happens to run on it."""
    numbered = [command for command in commands_in(text) if command.run and NUMBERED_PYTHON.fullmatch(command.run[0])]
    if not numbered:
        return text, ()
    for command in reversed(numbered):
        program = re.compile(rf"""(?<![^\s'"]){re.escape(command.run[0])}(?![\w.])""")
        text = text[: command.start] + program.sub("python", text[command.start :], count=1)
    return text, (f"`{numbered[0].run[0]}` in {name} was run as each version's own Python. --python chooses that.",)
