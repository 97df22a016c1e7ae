"""A question as the command that asks it. Each option's declaration says how it is printed."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any

from bisector.model.question import ENVIRONMENT, Check, IndexOptions, Question
from bisector.options.declared import options_of
from bisector.options.option import AFTER_THE_FLAGS, Option
from bisector.options.printing import from_folder, place
from bisector.words import base_name

MASKED_SECRET = re.compile(r"\$\{([A-Z_][A-Z\d_]*)\}")
"""In capitals, unlike Hydra's own `${name}`."""


def command_line(question: Question, check: Check, package: str) -> str:
    """For a reader who has saved the workload from a report."""
    return _line(question, check, package, check.workload.cwd, is_public=True)


def users_command(question: Question, check: Check, package: str, here: str = "") -> str:
    """A next step, for the user who has the workload where it was.

    With `here`, the current folder, it is for the terminal, and works as it stands. Without, it may be published.
    """
    workload = check.workload
    folder = workload.started_in or workload.cwd
    path_of = from_folder if here else place
    name, suite = workload.name, workload.suite
    if suite and suite.benchmark:
        name = replace(suite, shown_root=path_of(suite.root, folder)).address_of(suite.benchmark)
    elif name.startswith(base_name(workload.path)):
        name = path_of(workload.path, folder) + name.removeprefix(base_name(workload.path))
    line = _line(question, replace(check, workload=replace(workload, name=name)), package, folder, is_public=not here)
    # The workload runs in the folder that the command is typed in.
    return line if here in ("", folder) else f"(cd {shlex.quote(folder)} && {line})"


def _line(question: Question, check: Check, package: str, folder: str, is_public: bool) -> str:
    """One check of a gate is asked again as a `run`. Options that have their default are left out."""
    command = "run" if question.command == "gate" else question.command
    indexes = _own_places(question.indexes, folder) if is_public else question.indexes
    question = replace(question, package=None if package == ENVIRONMENT else package, indexes=indexes)
    words, arguments = ["bisector", command], []
    for option in options_of(command):
        value = _value(option, question, check)
        if value == option.kind.default:
            continue
        if option.flag == AFTER_THE_FLAGS:
            arguments = [option.flag, argument_words(value)]
        elif option.kind.is_switch:
            words.append(option.flag)
        else:
            for one in value if option.kind.is_repeatable else [value]:
                word = _word(option, one, folder, is_public)
                words += [option.flag, word] if word else []
    return " ".join([*words, *arguments])


def _word(option: Option[Any], value: Any, folder: str, is_public: bool) -> str:
    """In its quotes. Empty if there is nothing to print."""
    if not option.printed:
        word = option.kind.write(value)
    elif is_public or not isinstance(value, str) or _loses_nothing(option.printed(value, folder), value, folder):
        word = option.printed(value, folder)
    else:
        return argument_words([value])
    return word and shlex.quote(word)


def _loses_nothing(shown: str, value: str, folder: str) -> bool:
    return value in (shown, f"{folder}/{shown.removeprefix('./')}".removesuffix("/."))


def argument_words(arguments: Sequence[str]) -> str:
    """Quoted for the reader's shell, which fills in each masked secret, or stops if it is not set."""

    def quoted(argument: str) -> str:
        parts = MASKED_SECRET.split(argument)
        pieces = (f'"${{{part}:?}}"' if at % 2 else shlex.quote(part) for at, part in enumerate(parts) if part)
        return "".join(pieces) or "''"

    return " ".join(map(quoted, arguments))


def _value(option: Option[Any], question: Question, check: Check) -> Any:
    if option.of_check:
        return option.of_check(check)
    if option.field is None:
        return option.kind.default
    held = attrgetter(option.field)(question)
    return not held if option.is_opposite_of_field else held


def _own_places(indexes: IndexOptions, folder: str) -> IndexOptions:
    """Beside an index, a folder of wheels elsewhere on the machine mostly comes from pip's settings."""
    if indexes.no_index:
        return indexes
    links = [link for link in indexes.find_links if not link.startswith("/") or f"{link}/".startswith(f"{folder}/")]
    return replace(indexes, find_links=tuple(links))


def index_words(indexes: IndexOptions) -> list[str]:
    """For pip, in an empty folder on the reader's machine."""
    places = [("--index-url", indexes.index_url)] if indexes.index_url else []
    places += [("--extra-index-url", url) for url in indexes.extra_index_urls]
    # Beside an index, these mostly come from pip's settings, which the reader does not share.
    places += [("--find-links", link) for link in indexes.find_links if indexes.no_index]
    words = [word for flag, given in places for word in (flag, base_name(given) if given.startswith("/") else given)]
    return [*words, "--no-index"] if indexes.no_index else words
