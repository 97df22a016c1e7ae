"""The commits between two releases of the guilty package, and each one's Python files over a built wheel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bisector.activity import Activity
from bisector.cache import Cache
from bisector.environments.recipes import Recipe
from bisector.errors import Unusable
from bisector.explain.history import likely
from bisector.explain.history.addresses import repository_in
from bisector.explain.history.layout import Layout, difference, made_by_the_build, tree
from bisector.explain.history.likely import MOST_GUESSES, Guess
from bisector.explain.history.line import first_parents, line_of
from bisector.explain.history.patched_venv import patched
from bisector.explain.history.release_tags import tag_of
from bisector.model.candidate import Environment, Side
from bisector.model.explaining import SHORT_HASH, Commit, History, LikelyCommit, Tag
from bisector.model.forge import forge_page
from bisector.model.profile import Cause
from bisector.packages.git.command import HASH_BY_LENGTH
from bisector.packages.git.source_clone import SourceClone, Unreachable
from bisector.packages.installed.contents import files_of, links_of
from bisector.packages.installed.files import NATIVE


@dataclass(frozen=True)
class PackageHistory:
    package: str
    sides: tuple[Side, Side]
    cache: Cache
    activity: Activity
    seconds: float
    """For all transfers."""

    @cached_property
    def _layout(self) -> Layout:
        files = (files_of(side.environment, side.distribution_of(self.package)) for side in self.sides)
        installed = (item for side in self.sides for item in side.environment.installed)
        return Layout(frozenset().union(*files), others=frozenset(path for item in installed for path in item.paths))

    def _at_the_tags(self, clone: SourceClone, tags: Sequence[Tag]) -> tuple[Layout, list[dict[str, str]]]:
        """The layout as the two tags show it, and the files of each that can be laid."""
        trees = [tree(clone, tag.commit) for tag in tags]
        layout = self._layout.knowing(trees)
        return layout, list(map(layout.files_in, trees))

    def read(
        self, given: str | None, recipe: Recipe, causes: Sequence[Cause], built_from: Sequence[Mapping[str, str]]
    ) -> History:
        """Raises Unreachable, with the reason as a sentence."""
        slow = self.sides[1]
        in_metadata = repository_in(links_of(slow.environment, slow.distribution_of(self.package)))
        address = given or recipe.repository or in_metadata
        if not self._layout.shipped:
            raise Unreachable(f"the files of {self.package} are not in an environment of ours")
        if not address:
            raise Unreachable(f"{self.package} names no repository; give one with --source")
        clone = SourceClone(address, bool(given), self.cache, self.activity, self.seconds)
        try:
            tags = clone.tags
        except Unreachable as error:
            raise Unreachable(f"{address} could not be reached ({error})") from None
        refs = [self._ref(side, tags, recipe, own) for side, own in zip(self.sides, built_from, strict=True)]
        clone.open(*(commit for _, commit in refs))
        good, bad = (self._tag(clone, name, commit) for name, commit in refs)

        commits = first_parents(clone, good.commit, bad.commit)
        in_python = likely.in_python(commits, causes, clone.files)
        page = forge_page(address) or forge_page(recipe.repository or in_metadata or "")

        def best(guesses: Mapping[str, Guess]) -> tuple[LikelyCommit, ...]:
            ranked = sorted((one for one in commits if one.hash in guesses), key=lambda one: -guesses[one.hash][0])
            return tuple(
                LikelyCommit(one.hash, one.subject, page and f"{page}/commit/{one.hash}", guesses[one.hash][1])
                for one in ranked[:MOST_GUESSES]
            )

        layout, at_the_tags = self._at_the_tags(clone, (good, bad))
        line = line_of(commits, (good, bad), layout, in_python)
        if line[0].hash != good.commit:  # the good release was made on a branch
            line = (Commit(good.commit, good.name, is_start=True), *line)
        sites = [Path(side.environment.site) for side in self.sides]
        return History(
            package=self.package,
            source_repo=address,
            may_run=bool(given or recipe.repository),
            page=page,
            good=good,
            bad=bad,
            line=line,
            likely_in_python=best(in_python),
            likely_in_native=best(likely.in_native(commits, causes)),
            has_native_code=any(map(NATIVE.search, layout.shipped)),
            made_by_the_build=tuple(made_by_the_build(layout.shipped, sites, at_the_tags)[:MOST_GUESSES]),
        )

    def _ref(
        self, side: Side, tags: Mapping[str, str], recipe: Recipe, built_from: Mapping[str, str]
    ) -> tuple[str, str]:
        """A name, and the commit. A nightly has no tag, but a framework says what it was built from."""
        name = side.distribution_of(self.package)
        version = side.environment.versions()[name]
        if tag := tag_of(version, recipe.name, tags, recipe.tag):
            return tag, tags[tag]
        modules = {module for item in side.environment.installed if item.name == name for module in item.main_modules}
        for commit in (built_from[module] for module in sorted(modules.intersection(built_from))):
            if len(commit) in HASH_BY_LENGTH and commit.isalnum():
                return commit[:SHORT_HASH], commit
        raise Unreachable(f"the repository has no tag for {self.package} {version}")

    def _tag(self, clone: SourceClone, name: str, commit: str) -> Tag:
        folder = self._layout.folder_in(tree(clone, commit))
        has_python = any(file.endswith(".py") for file in self._layout.shipped)
        if folder is None and has_python:
            raise Unreachable(f"at {name}, the repository has none of the Python files of {self.package}")
        return Tag(name, commit, folder or "")

    def _reopened(self, history: History) -> SourceClone:
        clone = SourceClone(history.source_repo, True, self.cache, self.activity, self.seconds)
        clone.open(history.good.commit, history.bad.commit)
        return clone

    def branch(self, history: History, merge: str) -> tuple[Commit, ...]:
        """What a merge brought in. Empty for a branch that began further back than was fetched."""
        clone = self._reopened(history)
        try:
            tags = history.good, history.bad
            return line_of(
                first_parents(clone, f"{merge}^1", f"{merge}^2"), tags, self._at_the_tags(clone, tags)[0], {}
            )
        except Unreachable:
            return ()

    def overlay(self, history: History, base: Side, commit: str) -> Environment:
        """Raises Unusable."""
        assert history.may_run
        clone = self._reopened(history)
        layout, (good, bad) = self._at_the_tags(clone, (history.good, history.bad))
        wanted = layout.files_in(tree(clone, commit))
        if not wanted:
            raise Unusable("it has none of the package's files")
        own, other = (good, bad) if base == self.sides[0] else (bad, good)
        replaced, removed = difference(Path(base.environment.site), own, other, wanted)
        try:
            return patched(base.environment, replaced, removed, clone.files, self.cache)
        except (NotADirectoryError, IsADirectoryError, FileExistsError) as error:
            raise Unusable(f"its files do not fit the wheel's: {error}") from None
