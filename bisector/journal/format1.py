"""Reads the lines of a format 1 journal as those of format 2. The file itself is never rewritten.

Format 1 kept some facts only inside names and messages, so this is the one place that takes them out of those.
"""

import re
from collections.abc import Iterator
from typing import Any

from bisector.journal.secrets import NEEDED_FIELDS
from bisector.privacy import ADDRESS, PLACEHOLDER, personal_names
from bisector.privacy.recognising import is_secret_name

Fields = dict[str, Any]
BUILT_FROM_SOURCE = "built from source: "
SWAP_IN_BLAME = re.compile(
    r".* \+ (?:no (?P<removed>.+?)|(?P<package>.+?) (?P<version>\S+))(?: and \d+ more)?(?: #\d+)?"
)
SWAP_IN_DEPENDENCY = re.compile(r"(?P<package>\S+) (?P<version>\S+)(?: #\d+)?")


class Format1:
    """Give it the lines in order: a later stage is tied to the step that was known when it was listed."""

    def __init__(self) -> None:
        self._command = ""
        self._subdirectory = ""
        self._stages: dict[str, Fields] = {}
        self._ids: dict[str, list[str]] = {}
        self._candidates: dict[str, Fields] = {}
        self._verdicts: dict[tuple[str, int], Fields] = {}

    def migrate(self, line: Fields) -> Fields:
        match line["event"]:
            case "started":
                self._started(line)
            case "listed":
                self._listed(line)
            case "decided":
                self._verdicts[line["axis"], line["check"]] = line["verdict"]
                line["stage"] = self._stages[line["axis"]]
            case "built":
                _built(line["environment"])
            case "tried":
                _tried(line)
            case "warned" if line["notice"]["kind"] == "budget":
                return {"at": line["at"], "event": "budget-ended"}
            case "resumed":
                line["format"] = 1
        if line["event"] in ("started", "listed", "built"):
            line["withheld"] = _withheld(line)
        return line

    def _started(self, line: Fields) -> None:
        question = line["question"]
        self._command, self._subdirectory = question["command"], question.get("subdirectory", "")
        question["indexes"] = question.pop("sources")
        for number, check in enumerate(question["checks"]):
            check["number"] = number
        sweeps = (text.partition("=") for text in question.get("sweeps", []))
        question["sweeps"] = [
            {"name": name.strip(), "values": [value.strip() for value in values.split(",") if value.strip()]}
            for name, _, values in sweeps
        ]

    def _listed(self, line: Fields) -> None:
        name = line["axis"]
        self._ids[name] = [candidate["id"] for candidate in line["candidates"]]
        line["stage"] = self._stages[name] = self._stage(name)
        for candidate in line["candidates"]:
            if candidate["id"] not in self._candidates:
                swap = _swap(candidate["id"], line["stage"]["kind"])
                self._candidates[candidate["id"]] = candidate | {"source": self._source(candidate), "swap": swap}
        line["candidates"] = [dict(self._candidates[candidate]) for candidate in self._ids[name]]

    def _stage(self, name: str) -> Fields:
        """From an axis's name: `gate`, `candidates`, or `KIND/CHECK` with `/NUMBER` for `finer` and `latest`."""
        kind, *numbers = name.split("/")
        if not numbers:
            return {"kind": "ends" if kind == "gate" or self._command == "diagnose" else "candidates"}
        check = int(numbers[0])
        stage: Fields = {"kind": kind, "check": check}
        if kind in ("blame", "dependency"):
            return stage | {"explains": (self._ids[name][0], self._ids[name][-1])}
        steps = self._narrowing(check)
        if kind == "finer":
            return stage | {"explains": steps[int(numbers[1]) - 1]}
        if kind == "latest":
            return stage | {"explains": steps[-1], "attempt": int(numbers[1])}
        return stage | {"explains": steps[0]}

    def _narrowing(self, check: int) -> list[tuple[str, str]]:
        """The first slowdown among the candidates, and on each finer axis, as far as the lines have got."""
        steps: list[tuple[str, str]] = []
        name = "candidates"
        while (verdict := self._verdicts.get((name, check))) and verdict["answer"] == "regression":
            slower = [step for step in verdict["steps"] if step["ratio"]["estimate"] > 1]
            if not slower:
                break
            steps.append((self._ids[name][slower[0]["before"]], self._ids[name][slower[0]["after"]]))
            name = f"finer/{check}/{len(steps)}"
        return steps

    def _source(self, candidate: Fields) -> Fields:
        """Each kind of source takes the fields that it has, and ignores the rest."""
        kind, location = candidate["kind"], candidate["location"]
        own = {
            "release": {"file": location},
            "wheel": {"path": location, "local_build": candidate["sha256"]},
            "pins": {"kind": "lock"},
            "commit": {"commit": candidate["version"], "subdirectory": self._subdirectory},
            "image": {"name": location},
        }
        return candidate | own[kind]


def _swap(candidate: str, stage: str) -> Fields | None:
    pattern = {"blame": SWAP_IN_BLAME, "dependency": SWAP_IN_DEPENDENCY}.get(stage)
    found = pattern.fullmatch(candidate) if pattern else None
    if found is None:
        return None
    return {"package": found["package"] or found["removed"], "version": found["version"]}


def _built(environment: Fields) -> None:
    notes = environment["notes"]
    environment["notes"] = [note for note in notes if not note.startswith(BUILT_FROM_SOURCE)]
    for note in set(notes) - set(environment["notes"]):
        environment["built_from_source"] = note.removeprefix(BUILT_FROM_SOURCE).split(", ")


def _tried(line: Fields) -> None:
    name, equals, value = line["name"].partition("=")
    if equals:
        line["parameter"] = name, value
    elif name == "pacing":
        for series in line["series"]:
            series["name"] = series["name"].rpartition(" ")[0]  # without the number of its round


def _needed_texts(value: Any, field: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _needed_texts(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from _needed_texts(item, field)
    elif isinstance(value, str) and field in NEEDED_FIELDS:
        yield field, value


def _withheld(line: Fields) -> Fields:
    """Format 1 did not say what it left out. Its placeholders show the variables, but any address may lack a login."""
    withheld: Fields = {}
    for field, text in _needed_texts(line):
        variables = [name for name in PLACEHOLDER.findall(text) if is_secret_name(name) or name in personal_names()]
        if variables or ADDRESS.search(text):
            need = withheld.setdefault(field, {"variables": [], "addresses": [], "guessed": True})
            need["variables"] += variables
            need["addresses"] += ADDRESS.findall(text)
    return withheld
