"""What shell text runs: programs, modules, pieces of Python and the user's files."""

import contextlib
import getopt
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from bisector.errors import InputError
from bisector.privacy import keep_secret, keep_secrets_in
from bisector.privacy.recognising import secret_arguments
from bisector.text import read_text
from bisector.words import base_name
from bisector.workload.python.syntax import is_python
from bisector.workload.shell.command import SHELLS, Command, PythonCall, python_call
from bisector.workload.shell.parser import commands_in, functions_in

_OF_THE_SHELL = """alias break case cd command continue declare echo eval exit export false for function getopts in let
local mapfile popd printf pushd pwd read readarray readonly return select set shift shopt source test trap true type
typeset ulimit umask unset wait"""
OF_THE_SHELL = set(_OF_THE_SHELL.split())
PROGRAM_NAME = re.compile(r"[A-Za-z][\w.-]*")
APPLICATION = re.compile(r"([A-Za-z_][\w.]{0,200})(:[A-Za-z_][\w.]*(?:\(.*\))?)?")
BEFORE_A_MODULE = ("--app", "-m", "--module")
LONGEST_SCRIPT = (1 << 17) - 1
"""Bytes. The shell gets the text as one argument, and Linux allows no longer one (MAX_ARG_STRLEN)."""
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
        program = command.run[0]
        named = [self.folder / word.partition("::")[0] for word in command.run if is_a_path(word)]
        self.files.update(path for path in named if path.suffix == ".py" and path.is_file())
        self.files.update(path for path in self._applications(command.run) if path.is_file())
        if call := python_call(command.run):
            self._read_python(call, command)
        elif program == "cd" and len(named) == 2 and named[1].is_dir():
            self.folder = named[1]
        elif command.scripts:
            for script in command.scripts:
                self.read(script, depth)
        elif program in (*SHELLS, "source", ".") or "/" in program:
            for path in (path for path in named if depth and path.is_file() and shell_of(path, _start_of(path))):
                self.scripts.add(path)
                self.read(read_text(path)[:LONGEST_SCRIPT], depth - 1)  # an installer's tail is its data
        elif program not in OF_THE_SHELL and PROGRAM_NAME.fullmatch(program):
            if module := _own_entry_point(program, self.folder):
                self.code.append(f"import {module}")
            else:
                self.programs.add(program)

    def _applications(self, words: list[str]) -> Iterator[Path]:
        """What a server or a load client is told to import, as in `uvicorn app:api`, or imports unasked."""
        for before, word in pairwise(words):
            if (found := APPLICATION.fullmatch(word)) and (found[2] or before in BEFORE_A_MODULE):
                for top in (self.folder, self.folder / "src"):
                    yield from (top / f"{found[1].replace('.', '/')}{end}" for end in (".py", "/__init__.py"))
        if "locust" in words and not any(word.endswith(".py") for word in words):
            yield self.folder / "locustfile.py"

    def _read_python(self, call: PythonCall, command: Command) -> None:
        pieces = [command.document]
        if call.kind == "-c":
            pieces = [call.target]
        elif call.kind == "-m":
            # The standard library's modules and pyperf take code, or another module, among their arguments.
            modules = [call.target, *(name for flag, name in pairwise(call.args) if flag == "-m")]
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
