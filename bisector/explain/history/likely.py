"""Guesses at the commit, from what each one changed and what the profile named. Nothing here is run."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from bisector.definitions import behaviour_of
from bisector.explain.history.layout import SOURCES_TO_COMPILE
from bisector.model.profile import Cause

MOST_GUESSES = 5
LEADING_CAUSES = 3
MOST_READ = 80
"""Changes to the named files whose two versions are fetched, to see whether the named function is what changed."""
FOR_THE_FUNCTION = 5
"""A change to the function itself counts this many times a change elsewhere in its file."""
SUBMODULE = "160000"
PIN = re.compile(r"(^|/)(third_party/[^/]+/(workspace|revision)\.bzl|Cargo\.lock|[^/]+\.wrap|ci_commit_pins/.*)$")
"""Files that name the revision of other code which is built into the wheel."""
BUILD = re.compile(r"(^|/)(setup\.py|meson\.build|CMakeLists\.txt|Cargo\.toml|\.bazelrc|Makefile)$")
OF_TESTS = re.compile(r"(^|[/_])(tests?|docs?|benchmarks?|examples?)[/_.]")
WORD = re.compile(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}")
COMMON_WORDS = {
    "built",
    "method",
    "objects",
    "the",
    "for",
    "and",
    "waiting",
    "work",
    "end",
    "lib",
    "cpython",
    "linux",
    "gnu",
}
"""Parts of the profile's own wording, and of libraries' file names."""
FOR_A_PIN, FOR_A_SOURCE, FOR_THE_BUILD = 0.5, 0.1, 0.05
"""What a commit scores when it shares no word with the profile. A pin brings in many changes at once."""


@dataclass(frozen=True)
class Change:
    path: str
    old: str
    new: str
    """The hashes of its two versions. Zeros where there is none."""
    mode: str


@dataclass(frozen=True)
class Logged:
    hash: str
    parents: tuple[str, ...]
    subject: str
    changes: tuple[Change, ...]
    """Against the first parent."""


Guess = tuple[float, str]
"""A score, and why."""


def in_python(
    commits: Sequence[Logged], causes: Sequence[Cause], contents: Callable[[Collection[str]], Mapping[str, bytes]]
) -> dict[str, Guess]:
    """By hash, for the commits that touch the file of a leading cause."""
    leading = [cause for cause in causes if cause.file][:LEADING_CAUSES]
    touches = [
        (cause, commit, change)
        for cause in leading
        for commit in commits
        for change in commit.changes
        if f"/{change.path}".endswith(f"/{cause.file}")
    ]
    blobs = {blob for _, _, change in touches[:MOST_READ] for blob in (change.old, change.new) if blob.strip("0")}
    files = contents(blobs)
    found: defaultdict[str, list[Guess]] = defaultdict(list)
    for place, (cause, commit, change) in enumerate(touches):
        function, share = cause.bare_name, cause.growth / leading[0].growth
        old, new = (behaviour_of(files.get(blob, b""), function) for blob in (change.old, change.new))
        if place < MOST_READ and old != new:
            found[commit.hash].append((FOR_THE_FUNCTION * share, f"it {'changes' if old else 'adds'} {function}"))
        else:
            found[commit.hash].append((share, f"it changes {cause.file}"))
    return {commit: (sum(score for score, _ in guesses), max(guesses)[1]) for commit, guesses in found.items()}


def _words(text: str) -> set[str]:
    return {word.lower() for word in WORD.findall(text)} - COMMON_WORDS


def in_native(commits: Sequence[Logged], causes: Sequence[Cause]) -> dict[str, Guess]:
    """By hash. A word of the profile counts for more the fewer commits have it. Of each pin, the last move is given."""
    named = {word for cause in causes for word in _words(cause.bare_name)}
    built = {commit.hash: [change.path for change in commit.changes if _is_built(change)] for commit in commits}
    shared = {one.hash: named & _words(" ".join([one.subject, *built[one.hash]])) for one in commits if built[one.hash]}
    rarity = {word: 1 / sum(word in words for words in shared.values()) for word in set().union(*shared.values())}
    found = {}
    for commit, words in shared.items():
        has_sources = not all(map(BUILD.search, built[commit]))
        why = f"it changes {min(built[commit], key=lambda path: -len(words & _words(path)))}"
        why += f", and shares `{max(sorted(words), key=rarity.__getitem__)}` with the profile" if words else ""
        found[commit] = (FOR_A_SOURCE if has_sources else FOR_THE_BUILD) + sum(map(rarity.__getitem__, words)), why

    moves = defaultdict(list)
    for one in commits:
        for change in (change for change in one.changes if change.mode == SUBMODULE or PIN.search(change.path)):
            moves[change.path].append(one.hash)
    for path, hashes in moves.items():
        how = "it moves" if len(hashes) == 1 else f"it is the last of {len(hashes)} that move"
        score = FOR_A_PIN * (2 - 1 / len(hashes)) + len(named & _words(path))
        found[hashes[-1]] = max(found.get(hashes[-1], (0.0, "")), (score, f"{how} the pin in {path}"))
    return found


def _is_built(change: Change) -> bool:
    suffixes = PurePosixPath(change.path).suffixes  # a template has two, as in `.pxi.in`
    is_compiled = not SOURCES_TO_COMPILE.isdisjoint(suffixes) or bool(BUILD.search(change.path))
    return is_compiled and not OF_TESTS.search(change.path)
