"""Ready-made images, one for each version. Nothing is installed in them.

Docker's client is imported late: it takes a while to load, and most runs never need it.
"""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from packaging.version import Version

from bisector.environments.venv.building import VenvBuilder
from bisector.errors import BisectorError, InputError
from bisector.model.candidate import Candidate, Environment
from bisector.model.question import Question
from bisector.model.source import Source
from bisector.versions.sources.supplier import Axis, End, Supplier

if TYPE_CHECKING:
    from bisector.versions.ordering.tags import Tags


@dataclass(frozen=True)
class FromImage(Source):
    kind = "image"
    swappable = False
    published = True

    name: str = ""


class ImageSupplier(Supplier):
    source = FromImage
    needs_package_name = False

    @classmethod
    def is_chosen_by(cls, question: Question) -> bool:
        return bool(question.image)

    @cached_property
    def _tags(self) -> "Tags":
        from bisector.versions.ordering.tags import Tags

        return Tags(self.question.image or "")

    def _candidate(self, package: str, label: str) -> Candidate:
        name = (self.question.image or "").replace("{version}", label)
        problem = f"there is no image {name}" if self._tags.is_missing(label) else ""
        return Candidate(label, package, label, FromImage(name), problem=problem)

    def ends(self, package: str, ends: Sequence[End]) -> Axis:
        return Axis([self._candidate(package, self._tags.find(end.text)) for end in ends])

    def between(self, package: str, good: End, bad: End) -> Axis:
        from bisector.versions.ordering.tags import tag_order

        good_label, bad_label = self._tags.find(good.text), self._tags.find(bad.text)
        if tag_order(good_label) == tag_order(bad_label):
            raise InputError(f"--good and --bad are both {good_label}. Give two different versions.")
        first, last = sorted((good_label, bad_label), key=tag_order)
        low, high = tag_order(first), tag_order(last)
        with_prereleases = self.question.pre or low.is_prerelease or high.is_prerelease
        inner = [
            label
            for version, label in sorted(self._versions(package, low, high).items())
            if low < version < high
            and len(tag_order(label).release) >= len(low.release)  # `2.1` is only another name for some `2.1.N`
            and (with_prereleases or not version.is_prerelease)
        ]
        return Axis([self._candidate(package, label) for label in (first, *inner, last)], reversed=first != good_label)

    def earlier(self, package: str, bad: End) -> list[End]:
        from bisector.versions.ordering.tags import tag_order

        last = tag_order(self._tags.find(bad.text))
        before = (label for version, label in sorted(self._tags.spellings.items(), reverse=True) if version < last)
        alike = (label for label in before if len(tag_order(label).release) >= len(last.release))
        return [End(ImageSupplier, label) for label in alike if not tag_order(label).is_prerelease]

    def _versions(self, package: str, low: Version, high: Version) -> dict[Version, str]:
        """The tags; and where those follow the package's releases, the releases too, so that a missing image shows."""
        with contextlib.suppress(BisectorError):  # the tags may be all that there is
            releases = {release.version: release.label for release in self.catalogue(package).releases}
            if low in releases and high in releases:
                return releases | self._tags.spellings
        return self._tags.spellings

    def build(self, candidate: Candidate, venvs: VenvBuilder) -> tuple[Environment, bool]:
        from bisector.environments.images import environment_of_image

        assert isinstance(candidate.source, FromImage)
        recipe = self.recipes[candidate.package]
        return environment_of_image(candidate.source.name, candidate.package, recipe, self.uv.activity)
