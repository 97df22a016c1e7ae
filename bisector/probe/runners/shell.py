"""Runs shell text. It shares our output, and its PATH begins with the candidate's programs."""

import re
import shutil
import subprocess
from typing import Callable, List

from ..protocol import Ending, Program
from . import exiting

OWN_FILE = re.compile(r"\$\{BASH_SOURCE(\[0\])?|\$BASH_SOURCE\b")
"""It is empty for text, and scripts find their folder by it."""


def command_of(program: Program) -> List[str]:
    """The text is run and not the file, which may have other line ends, or have changed since the run began."""
    shell, *options = program.shell
    if shell == "bash" and not shutil.which(shell):  # as in a small image
        shell = "sh"
    text = OWN_FILE.sub(lambda found: "${0" if "{" in found.group() else "$0", program.source)
    return [shell, *options, "-c", text, program.path, *program.args]


def prepare(program: Program) -> Callable[[], None]:
    command = command_of(program)
    # Not `call`, which on Ctrl-C would kill the shell before its traps have run.
    return lambda: exiting.note(Ending(subprocess.Popen(command).wait()))
