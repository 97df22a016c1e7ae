"""A question as the command that asks it. Each option's declaration says how it is printed."""

import shlex
from dataclasses import replace
from operator import attrgetter
from typing import Any

from bisector.model.question import Check, IndexOptions, Question
from bisector.options.declared import options_of
from bisector.options.option import AFTER_THE_FLAGS, Option
from bisector.words import base_name


def command_line(question: Question, check: Check, package: str) -> str:
    """One check of a gate is asked again as a `run`. Options that have their default are left out."""
    command = "run" if question.command == "gate" else question.command
    question = replace(question, package=package, indexes=_own_places(question.indexes, check.workload.cwd))
    words, arguments = ["bisector", command], []
    for option in options_of(command):
        value = _value(option, question, check)
        if value == option.kind.default:
            continue
        if option.flag == AFTER_THE_FLAGS:
            arguments = [option.flag, *value]
        elif option.kind.is_switch:
            words.append(option.flag)
        else:
            for one in value if option.kind.is_repeatable else [value]:
                word = option.printed(one, check.workload.cwd) if option.printed else option.kind.write(one)
                words += [option.flag, word] if word else []
    return shlex.join([*words, *arguments])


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
    places += [("--extra-index-url", place) for place in indexes.extra_index_urls]
    # Beside an index, these mostly come from pip's settings, which the reader does not share.
    places += [("--find-links", place) for place in indexes.find_links if indexes.no_index]
    words = [word for flag, place in places for word in (flag, base_name(place) if place.startswith("/") else place)]
    return [*words, "--no-index"] if indexes.no_index else words
