"""One command of a shell script, and the program that it runs."""

import re
from dataclasses import dataclass

from bisector.words import base_name

ASSIGNMENT = re.compile(r"[A-Za-z_]\w*\+?=")
WRAPPERS = ("time", "env", "exec", "nice", "nohup", "timeout", "taskset", "numactl", "stdbuf", "ionice", "xargs")
"""Programs that run the rest of their line."""
OPTION_OF_A_WRAPPER = re.compile(r"-.*|[\d.,-]+[smh]?|0x\w+|.*%.*", re.DOTALL)
SHELLS = ("sh", "bash", "dash", "zsh", "ksh")
PYTHON = re.compile(r"python[\d.]*")


@dataclass(frozen=True)
class Command:
    line: int
    start: int
    end: int
    """It is `text[start:end]`, without the redirections that follow it."""
    words: list[str]
    """Without their quotes. What the shell would fill in, such as `$HOME`, stands as it was typed."""
    spans: list[range]
    """Where each word stands in the text."""
    document: str
    """What `<<` or `<<<` gives it."""
    is_plain: bool
    """The shell expands nothing in it, redirects nothing, and makes nothing else depend on it."""

    @property
    def run(self) -> list[str]:
        """The program and its arguments, without the variables and wrappers before them."""
        in_a_wrapper = False
        for place, word in enumerate(self.words):
            if ASSIGNMENT.match(word) or (in_a_wrapper and OPTION_OF_A_WRAPPER.fullmatch(word)):
                continue
            only_looks_up = self.words[place + 1 : place + 2] in (["-v"], ["-V"])
            if base_name(word) not in WRAPPERS and (word != "command" or only_looks_up):
                return self.words[place:]
            in_a_wrapper = True
        return []

    @property
    def scripts(self) -> list[str]:
        """The shell text that it has a shell run."""
        program, *args = self.run or [""]
        operands = [word for word in args if not word.startswith("-")]
        if program == "eval":
            return [" ".join(args)]
        if program == "trap":
            return operands[:1]
        if program == "hyperfine":
            return operands
        if base_name(program) not in SHELLS:
            return []
        for place, word in enumerate(args):
            if re.fullmatch(r"-[a-z]*c[a-z]*", word):
                return [script for script in args[place:] if not script.startswith("-")][:1]
        reads_its_input = "-s" in args or operands in ([], ["pipefail"])
        return [self.document.rstrip("\n")] if self.document and reads_its_input else []


@dataclass(frozen=True)
class PythonCall:
    """What follows `python`."""

    options: tuple[str, ...]
    kind: str
    """`-c`, `-m`, or empty for a file."""
    target: str
    """The code, the module or the file. Empty or `-` for standard input."""
    args: tuple[str, ...]


def python_call(words: list[str]) -> PythonCall | None:
    if not words or not PYTHON.fullmatch(base_name(words[0])):
        return None
    options, rest = [], words[1:]
    while rest and rest[0].startswith("-") and rest[0] != "-":
        option = rest.pop(0)
        if found := re.fullmatch(r"-([bBdEiIOPqsSuv]*)([cm])(.*)", option, re.DOTALL):
            options += [f"-{found[1]}"] if found[1] else []
            target, *args = [found[3], *rest] if found[3] or not rest else rest
            return PythonCall(tuple(options), f"-{found[2]}", target, tuple(args))
        options += [option, rest.pop(0)] if option in ("-W", "-X") and rest else [option]
    return PythonCall(tuple(options), "", rest[0] if rest else "", tuple(rest[1:]))
