"""The commits of a range, as a line to search along."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from bisector.explain.history.layout import Layout
from bisector.explain.history.likely import Change, Guess, Logged
from bisector.model.explaining import Commit, Tag
from bisector.packages.git.source_clone import SourceClone, Unreachable

LONGEST_SUBJECT = 200


def first_parents(clone: SourceClone, start: str, end: str) -> list[Logged]:
    """The oldest first."""
    commits = clone.commits("--first-parent", "--reverse", f"{start}..{end}", "--")
    pairs = "".join(" ".join((one.hash, *one.parents[:1])) + "\n" for one in commits)
    options = "--stdin", "--root", "-r", "--raw", "--no-renames", "--no-abbrev", "-z"
    fields = iter(clone.read("diff-tree", *options, given=pairs.encode()).decode(errors="replace").split("\0"))
    changes: dict[str, list[Change]] = {}
    for field in fields:  # a commit's hash, and then two fields for each file that it changes
        if not field.startswith(":"):
            of_this_commit = changes[field] = []
        else:
            _, mode, old, new, _ = field.split()
            of_this_commit.append(Change(next(fields), old, new, mode))
    return [
        Logged(one.hash, one.parents, one.subject[:LONGEST_SUBJECT], tuple(changes.get(one.hash, ())))
        for one in commits
    ]


def line_of(
    commits: Sequence[Logged], tags: Sequence[Tag], layout: Layout, guesses: Mapping[str, Guess]
) -> tuple[Commit, ...]:
    """A commit that changes nothing which can be laid is the same as its parent, and so is left out."""
    if not commits:
        raise Unreachable(f"{tags[1].name} has no commit that {tags[0].name} lacks")
    if not commits[0].parents:
        raise Unreachable(f"{tags[0].name} and {tags[1].name} have no history in common; is the clone shallow?")
    folders = {tag.folder for tag in tags}

    def matters(change: Change) -> bool:
        inside = (change.path.removeprefix(folder) for folder in folders if change.path.startswith(folder))
        return any(map(layout.can_be_laid, inside))

    changes = {one.hash: list(filter(matters, one.changes)) for one in commits}
    kept = [one for one in commits if changes[one.hash]]
    reverts, following = _reverts(kept, changes), _following(kept, changes)
    line = [Commit(commits[0].parents[0], "", is_start=True)]
    for one in kept:
        likelihood = round(guesses[one.hash][0], 2) if one.hash in guesses else 0.0
        commit = Commit(one.hash, one.subject, likelihood, len(one.parents) == 2)
        line.append(replace(commit, reverted_by=reverts.get(one.hash, ""), next_in_its_files=following[one.hash]))
    return tuple(line)


def _following(commits: Sequence[Logged], changes: Mapping[str, Sequence[Change]]) -> dict[str, tuple[str, ...]]:
    next_to_change: dict[str, str] = {}
    found = {}
    for one in reversed(commits):
        paths = [change.path for change in changes[one.hash]]
        found[one.hash] = tuple(dict.fromkeys(next_to_change[path] for path in paths if path in next_to_change))
        next_to_change |= dict.fromkeys(paths, one.hash)
    return found


def _reverts(commits: Sequence[Logged], changes: Mapping[str, Sequence[Change]]) -> dict[str, str]:
    """For each commit that a later one takes back, that one: it puts the same files back, or says so."""
    by_files: dict[frozenset[tuple[str, str]], str] = {}
    by_subject: dict[str, str] = {}
    found = {}
    for one in commits:
        after = frozenset((change.path, change.new) for change in changes[one.hash])
        quoted = one.subject.partition('"')[2].rpartition('"')[0] if one.subject.startswith("Revert") else ""
        if undone := by_files.get(after) or by_subject.get(quoted):
            found[undone] = one.hash
        by_files[frozenset((change.path, change.old) for change in changes[one.hash])] = one.hash
        by_subject[one.subject or one.hash] = one.hash
    return found
