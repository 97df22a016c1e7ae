"""Keeps shell text in the environment under test: without its installs, and on that environment's Python."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from bisector.errors import InputError
from bisector.privacy import anonymous
from bisector.words import base_name
from bisector.workload.shell.command import Command
from bisector.workload.shell.parser import commands_in

_OPTIONS = r"(?: -\S+(?: (?!-|run )\S+)?)*"
_MODULE = rf"(?:\S*python[\d.]*|\$\S+){_OPTIONS} -m ?"
_INSTALLER = r"(?:\S*/)?(?:pip[\d.]*|pipx|conda|mamba|micromamba|apt|apt-get|poetry)|\$\{?(?i:pip|conda|mamba)\S*"
INSTALLING = re.compile(
    rf"(?:sudo{_OPTIONS} )?(?:"
    rf"(?:(?:{_MODULE})?uv{_OPTIONS} |{_MODULE})?(?:{_INSTALLER}){_OPTIONS}"
    r"(?: env)? (?:install|uninstall|create|update|add|sync|activate|deactivate)\b"
    rf"|uv{_OPTIONS} (?:venv|sync|add)\b|{_MODULE}(?:venv|virtualenv)\b|virtualenv "
    r"|(?:source|\.) .*/activate$|deactivate$)"
)
OTHER_ENVIRONMENT = re.compile(
    r"(?:uv|poetry|pdm|pipenv|pipx|conda|hatch|pixi) run\b|uvx\b|(?!\$[^(])\S*/python[\d.]*(?= |$)"
)
NUMBERED_PYTHON = re.compile(r"python(?:2|\d\.\d+)")
SUCCEEDS = ":"


def without_installing(text: str, name: str) -> tuple[str, tuple[str, ...]]:
    """The text and a note. Such lines would change the environment under test, or leave it.

    Only an install's own words go. Its redirections stay, and so does all that asks how it ended.
    """
    edits: list[tuple[range, str]] = []
    lines = []
    for command in _at_any_depth(text):
        line = " ".join(command.run)
        if any(command.start in span for span, _ in edits):  # a substitution goes with its command
            continue
        if INSTALLING.match(line):
            if not command.spans:
                raise InputError(
                    f"Line {command.line} of {name} hands `{anonymous(line)}` to another shell, where it cannot be "
                    "left out. Take it out. --with adds a package."
                )
            edits += _leaving_out(command, text)
            lines.append(str(command.line))
        elif other := OTHER_ENVIRONMENT.match(line):
            plain = f"Write plain `{base_name(other[0])}`"
            step = plain if "/" in other[0] else "Take that out, and keep the rest of the line"
            raise InputError(
                f"Line {command.line} of {name} has `{anonymous(other[0])}`, which may run outside the version "
                f"under test. {step}."
            )
    if not edits:
        return text, ()
    where = f"{name} (line {', '.join(dict.fromkeys(lines))})"
    note = f"What installs or activates an environment in {where} was left out. --with adds a package."
    return _edited(text, edits), (note,)


def with_plain_python(text: str, name: str) -> tuple[str, tuple[str, ...]]:
    """The text and a note. `python3.6` is the system's, or missing, unless the version happens to run on it."""
    edits = [
        (span, "python")
        for command in _at_any_depth(text)
        if command.spans and command.run and NUMBERED_PYTHON.fullmatch(command.run[0])
        for span in [command.spans[-len(command.run)]]
    ]
    if not edits:
        return text, ()
    typed = text[edits[0][0].start : edits[0][0].stop]
    return _edited(text, edits), (f"`{typed}` in {name} was run as each version's own Python. --python chooses that.",)


def _at_any_depth(text: str) -> Iterator[Command]:
    """With those that it hands to another shell. They have no spans if quoting has changed how they are spelt."""
    for command in commands_in(text):
        yield command
        for script in command.scripts:
            offset = text.find(script, command.start)
            for inner in _at_any_depth(script):
                if offset < 0:
                    yield replace(inner, line=command.line, start=command.start, end=command.end, spans=[])
                else:
                    spans = [range(span.start + offset, span.stop + offset) for span in inner.spans]
                    line = inner.line + text.count("\n", 0, offset)
                    yield replace(inner, line=line, start=inner.start + offset, end=inner.end + offset, spans=spans)


def _leaving_out(install: Command, text: str) -> Iterator[tuple[range, str]]:
    yield install.spans[0], _stand_in(install)
    for before, word in pairwise(install.spans):
        kept = text[before.stop : word.start].rstrip(" \t")
        yield range(before.stop + len(kept), word.stop), ""


def _stand_in(install: Command) -> str:
    """What the rest of the script cannot tell from an install that succeeds."""
    wrappers = install.words[: -len(install.run)]
    if "xargs" in map(base_name, wrappers) or any(word.endswith("/dev/stdin") for word in install.run):
        return "sed d"  # reads to the end, or what writes to it would die of a broken pipe
    return "exit 0" if "exec" in wrappers else SUCCEEDS


def _edited(text: str, edits: list[tuple[range, str]]) -> str:
    for span, new in sorted(dict(edits).items(), key=lambda edit: -edit[0].start):
        text = text[: span.start] + new + text[span.stop :]
    return text
