"""Axes of commits: first parents, and then the inside of a merge."""

import contextlib
import difflib
import re
import tomllib
from datetime import UTC, datetime

from packaging.utils import canonicalize_name

from bisector.axes.pythons import favourite, pure_support
from bisector.axes.releases import check_count
from bisector.errors import InputError
from bisector.model.candidate import Candidate
from bisector.provision.builder import Workshop
from bisector.provision.repository import Repository, git, git_installed
from bisector.provision.resolve import moment

DEEPEN = "Run `git fetch --unshallow --tags` in it (on GitHub Actions, check out with fetch-depth: 0)."


class Commits:
    def __init__(self, shop: Workshop) -> None:
        self.shop, self.repository = shop, Repository(shop)
        self.git = self.repository.clone.git
        with shop.activity.doing("fetching the repository", announce=True), git_installed():
            self.repository.fetch()
        self._local = git.Repo(self.repository.origin).git if self.repository.is_local else None
        self.shallow = (self._local or self.git).rev_parse("--is-shallow-repository") == "true"

    def resolve(self, ref: str) -> str:
        ref = ref.strip()
        for form in (ref, f"origin/{ref}"):
            with contextlib.suppress(git.GitCommandError):
                commit: str = (self._local or self.git).rev_parse("--verify", "--end-of-options", f"{form}^{{commit}}")
                self.git.cat_file("-e", commit)
                return commit
        with contextlib.suppress(git.GitCommandError):  # a commit that no branch holds
            if re.fullmatch(r"[0-9a-f]{40}", ref):
                self.git.fetch("--", self.repository.origin, f"{ref}:refs/kept/{ref}")
                return ref
        names = self.git.for_each_ref("--format=%(refname:short)").splitlines()
        close = difflib.get_close_matches(ref, names, 3)
        hint = (
            f"Did you mean {' or '.join(close)}?"
            if close
            else "Give a tag, a branch or a commit; fetch it if it is new."
        )
        raise InputError(
            f"The repository has no ref {ref}. " + (f"It is a shallow clone. {DEEPEN}" if self.shallow else hint)
        )

    def _project(self, commit: str) -> dict[str, str]:
        folder = self.shop.question.subdirectory.strip("/")
        with contextlib.suppress(git.GitCommandError, ValueError):
            text = self.git.show(f"{commit}:{folder}{'/' * bool(folder)}pyproject.toml")
            project: dict[str, str] = tomllib.loads(text).get("project", {})
            return project
        return {}

    def name(self, ref: str) -> str | None:
        name = self._project(self.resolve(ref)).get("name")
        return canonicalize_name(name) if name else None

    def _describe(self, *revisions: str) -> list[tuple[str, str, str]]:
        rows = (line.split(" ", 2) for line in self.git.log("--format=%H %ct %s", *revisions).split("\n") if line)
        return [(commit, moment(datetime.fromtimestamp(int(time), UTC)), "".join(rest)) for commit, time, *rest in rows]

    def _line(self, start: str, end: str) -> list[tuple[str, str, str]]:
        """The first parents after `start` up to `end`, less those that touch nothing in `--path`."""
        check_count(int(self.git.rev_list("--count", "--first-parent", f"{start}..{end}")))
        rows = self._describe("--first-parent", "--reverse", f"{start}..{end}", "--", *self.shop.question.paths)
        return [*self._describe("-1", start), *(row for row in rows if row[0] != end), *self._describe("-1", end)]

    def _merge_base(self, one: str, other: str) -> str:
        try:
            return str(self.git.merge_base(one, other))
        except git.GitCommandError:
            hint = f"It is a shallow clone. {DEEPEN}" if self.shallow else "Choose two refs of one project."
            raise InputError(f"The two refs have no history in common. {hint}") from None

    def _candidates(self, package: str, rows: list[tuple[str, str, str]], like: Candidate | None) -> list[Candidate]:
        """All get the dependencies of the newest one's day, so that only the code moves."""
        day = like.dependencies_of if like else rows[-1][1]
        python = like.python if like else self.shop.question.python or self._python(rows[0][0], rows[-1][0], day)
        image = self.shop.image_for(package, None)
        return [
            Candidate(
                commit[:10],
                package,
                commit,
                "commit",
                python,
                date=date,
                dependencies_of=day,
                image=image,
                subject=subject,
            )
            for commit, date, subject in rows
        ]

    def _python(self, first: str, last: str, day: str) -> str:
        wanted = ",".join(filter(None, (self._project(commit).get("requires-python") for commit in (first, last))))
        found = pure_support(day, wanted)
        if not found.runs:
            raise InputError(f"No Python from 3.6 on satisfies both ends ({wanted}). Choose one with --python.")
        return favourite(found.runs, [found])

    def pair(self, package: str, refs: list[str]) -> list[Candidate]:
        return self._candidates(package, [self._describe("-1", self.resolve(ref))[0] for ref in refs], None)

    def between(self, package: str) -> tuple[list[Candidate], bool, str | None]:
        """The axis, whether good is the newer end, and the merge base where the search has to start from one."""
        question = self.shop.question
        good, bad = self.resolve(question.good), self.resolve(question.bad)
        if good == bad:
            raise InputError(f"--good and --bad are the same commit, {good[:10]}. Give two different ones.")
        base = self._merge_base(good, bad)
        start, end = (bad, good) if base == bad else (base, bad)
        if question.paths and not self.git.rev_list("-1", f"{start}..{end}", "--", *question.paths):
            raise InputError(f"No commit in the range touches {', '.join(question.paths)}. Check --path.")
        return (
            self._candidates(package, self._line(start, end), None),
            base == bad,
            None if base in (good, bad) else base,
        )

    def inside(self, before: Candidate, merge: Candidate) -> list[Candidate]:
        """The branch that a merge brought in, from where it left; empty for a plain commit."""
        parents = self.git.rev_list("--parents", "-1", merge.version).split()[1:]
        if len(parents) != 2:
            return []
        with contextlib.suppress(InputError):
            base = self._merge_base(before.version, parents[1])
            return self._candidates(merge.package, self._line(base, parents[1]), merge) if base != parents[1] else []
        return []
