"""A repository's commits in order: first parents, and then the inside of a merge."""

import contextlib
import difflib
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import PurePosixPath

from bisector.errors import CannotMeasure, InputError
from bisector.packages.git.command import GitFailed
from bisector.packages.git.repository import FetchFailed, Repository
from bisector.packages.index.files import moment
from bisector.packages.pyproject import read_pyproject
from bisector.versions.ordering.ranges import MOST_CANDIDATES, check_count
from bisector.versions.ordering.release_names import DAY, read_release_name

DEEPEN = (
    "It is a shallow clone. Run `git fetch --unshallow --tags` in it "
    "(on GitHub Actions, check out with fetch-depth: 0)."
)
HASH = re.compile(r"[0-9a-f]{4,64}")
WHOLE_HASH = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


@dataclass(frozen=True)
class Commit:
    hash: str
    date: str
    subject: str


class RepositoryHistory:
    def __init__(self, repository: Repository, paths: Sequence[str]) -> None:
        """It is fetched first. With `paths`, a line of commits leaves out those that touch none of them."""
        self._repository, self._paths = repository, paths
        self.failed_fetch = ""
        """Why the clone is only as new as an earlier run left it."""
        try:
            repository.fetch()
        except FetchFailed as error:
            self.failed_fetch = str(error)
        self._git = repository.git
        self._is_shallow = self._git.text("rev-parse", "--is-shallow-repository") == "true"

    def resolve(self, ref: str) -> str:
        """Where no ref has that name, `latest` is HEAD, and a day is the last of HEAD's first parents by then."""
        if self.failed_fetch and self._may_have_moved(ref):
            raise CannotMeasure(
                f"{self.failed_fetch}. The clone in the cache may be behind, so what {ref} is now is not known. "
                "Try again when the repository answers, or give a commit or a tag that the clone has."
            )
        for form in (ref, f"origin/{ref}"):
            with contextlib.suppress(GitFailed):
                return self._git.text("rev-parse", "--verify", "--end-of-options", f"{form}^{{commit}}")
        if WHOLE_HASH.fullmatch(ref) and self._repository.fetch_commit(ref):
            return ref
        if ref == "latest":
            return self.resolve("HEAD")
        if DAY.fullmatch(ref):
            return self._of_the_day(ref)
        raise InputError(f"The repository has no ref {ref}. {self._hint(ref)}")

    def _of_the_day(self, typed: str) -> str:
        until = f"--until={read_release_name(typed)}T23:59:59"
        if commit := self._git.text("rev-list", "-1", "--first-parent", until, self.resolve("HEAD"), "--"):
            return commit
        raise InputError(
            f"The repository had no commit by {typed}. {DEEPEN if self._is_shallow else 'Give a later day.'}"
        )

    def _may_have_moved(self, ref: str) -> bool:
        """Tags and hashes that the clone has stay where they are. So does a commit counted back from one."""
        start = re.split(r"[~^]", ref)[0]
        refs = self._git.text("for-each-ref", "--format=%(refname)").splitlines()
        if f"refs/tags/{start.removeprefix('refs/').removeprefix('tags/')}" in refs:
            return False
        is_a_hash = HASH.fullmatch(start) and f"refs/heads/{start}" not in refs
        return not (is_a_hash and self._repository.has_commit(start))

    def _hint(self, ref: str) -> str:
        if self._is_shallow:
            return DEEPEN
        names = self._git.text("for-each-ref", "--format=%(refname:short)").splitlines()
        if close := difflib.get_close_matches(ref, names):
            return f"Did you mean {' or '.join(close)}?"
        return "Give a tag, a branch or a commit; fetch it if it is new."

    def project(self, commit: str, subdirectory: str) -> dict[str, str]:
        """The `[project]` table of its pyproject.toml. Empty when it has none."""
        path = PurePosixPath(subdirectory.strip("/"), "pyproject.toml")
        with contextlib.suppress(GitFailed, ValueError):
            text = self._git.text("cat-file", "blob", f"{commit}:{path}")
            project: dict[str, str] = read_pyproject(text).get("project", {})
            return project
        return {}

    def files(self, names: Collection[str]) -> dict[str, bytes]:
        """Those that there are. A name is `COMMIT:PATH`."""
        return self._git.files(names)

    def before(self, commit: str) -> list[str]:
        """Its first parents, the nearest first."""
        options = "--first-parent", f"--max-count={MOST_CANDIDATES}"
        return [
            one for one in self._git.text("rev-list", *options, commit, "--", *self._paths).split() if one != commit
        ]

    def _log(self, *revisions: str) -> list[Commit]:
        listed = self._git.commits(*revisions)
        return [Commit(one.hash, moment(datetime.fromtimestamp(one.time, UTC)), one.subject) for one in listed]

    def commit(self, commit: str) -> Commit:
        return self._log("-1", commit, "--")[0]

    def line(self, start: str, end: str) -> list[Commit]:
        """`start`, the first parents on the way, and `end`."""
        check_count(int(self._git.text("rev-list", "--count", "--first-parent", f"{start}..{end}")))
        on_the_way = self._log("--first-parent", "--reverse", f"{start}..{end}", "--", *self._paths)
        return [self.commit(start), *(commit for commit in on_the_way if commit.hash != end), self.commit(end)]

    def touches_the_paths(self, start: str, end: str) -> bool:
        return bool(self._git.text("rev-list", "-1", f"{start}..{end}", "--", *self._paths))

    def merge_base(self, one: str, other: str) -> str:
        try:
            return self._git.text("merge-base", one, other)
        except GitFailed:
            hint = DEEPEN if self._is_shallow else "Choose two refs of one project."
            raise InputError(f"The two refs have no history in common. {hint}") from None

    def inside(self, before: str, merge: str) -> list[Commit]:
        """The branch that a merge brought in, from where it left. Empty for a plain commit."""
        self._repository.make_sure_of(merge)
        _, *parents = self._git.text("rev-list", "--parents", "-1", merge).split()
        if len(parents) != 2:
            return []
        _, branch = parents
        try:
            base = self.merge_base(before, branch)
            return self.line(base, branch) if base != branch else []
        except InputError:  # a history of its own, or one too long to list
            return []
