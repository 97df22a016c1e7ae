"""Which GPU builds of a framework's release can run here, and where each is to be had."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from packaging.version import Version

from bisector.environments.gpu.cuda import why_not
from bisector.environments.recipes import Build, Recipe, is_among
from bisector.environments.target import Target
from bisector.packages.index.files import File, by_version
from bisector.packages.index.listing import Index

CUDA_LABEL = re.compile(r"cu(\d+)(\d)")
"""As in 2.6.0+cu126."""
CPU_LABEL = re.compile(r"cpu\b")
CHOOSES_A_DEVICE = re.compile(r"cuda|rocm|tpu")
"""In the name of an extra, such as `cuda12-local`."""


@dataclass(frozen=True)
class Offer:
    """One release in one build."""

    build: Build
    is_default: bool
    """The release's plain wheel will do."""
    files: tuple[File, ...] = ()
    """Wheels that bear the build's name, or that come from its index."""
    channel: str = ""


@dataclass(frozen=True)
class GpuBuilds:
    recipe: Recipe
    package: str
    """The recipe's name, or one of its aliases."""
    index: Index
    target: Target
    extras: Collection[str] = ()
    """Those that the user has asked for."""

    @property
    def user_has_chosen(self) -> bool:
        return any(map(CHOOSES_A_DEVICE.search, self.extras))

    @cached_property
    def _in_users_places(self) -> dict[str, dict[str, list[File]]]:
        return _by_release_and_label(self.index.files(self.package))

    @cached_property
    def _listings(self) -> dict[str, dict[str, dict[str, list[File]]]]:
        return {}

    def builds(self, version: Version) -> list[Build]:
        """Whether they run here or not. A label that the recipe does not know still tells its CUDA."""
        found = self.recipe.builds_of(str(version))
        if self.user_has_chosen:
            named = [build for build in found if any(extra.startswith(build.name) for extra in self.extras)]
            return named or (found if len(found) == 1 else [])
        labels = [version.local or "", *self._in_users_places.get(version.public, ())]
        for label in labels if self.recipe.has_an_index_for_each_build else ():
            if (cuda := CUDA_LABEL.fullmatch(label)) and label not in (build.name for build in found):
                found.append(Build(label, f"{cuda[1]}.{cuda[2]}"))
        return found

    def default_of(self, version: Version) -> Build | None:
        """What the release is as it stands: by its label, or else as the default index has it."""
        if version.local:
            return next((build for build in self.builds(version) if build.name == version.local), None)
        return next((build for build in self.builds(version) if self._is_default(build, version)), None)

    def _is_default(self, build: Build, version: Version) -> bool:
        if not self.recipe.has_an_index_for_each_build:
            return True
        return bool(build.default) and is_among(str(version), build.default)

    def is_for_the_cpu(self, version: Version) -> bool:
        return self.package in self.recipe.cpu_only or bool(CPU_LABEL.match(version.local or ""))

    def channel_of(self, build: Build, version: Version | None) -> str:
        """The build's own index, or for None that of its nightlies. Empty where the user has named an index."""
        era = self.recipe.era_for(str(version) if version else None, "gpu", build)
        if version is None or version.is_devrelease:
            return era.nightly_index
        return "" if self.index.options.index_url else era.index

    def listing(self, channel: str, irreplaceable: bool = False) -> dict[str, dict[str, list[File]]]:
        """By release and label. These indexes share a host, so when one is down the others are not waited for."""
        if channel and channel not in self._listings:
            host_is_down = not irreplaceable and set(self.index.down(self._listings)) - set(self.index.down())
            files = [] if host_is_down else self.index.optional(channel, self.package, irreplaceable=irreplaceable)
            self._listings[channel] = _by_release_and_label(files)
        return self._listings.get(channel, {})

    def offers(self, version: Version, look_further: bool = True) -> dict[str, Offer]:
        """Those that run here, in the recipe's order. To `look_further` is to ask the builds' own indexes."""
        found = {}
        for build in () if self.package in self.recipe.cpu_only else self.builds(version):
            if not why_not(build, self.target) and (offer := self.offer(build, version, look_further)):
                found[build.name] = offer
        return found

    def offer(self, build: Build, version: Version, look_further: bool = True) -> Offer | None:
        if not self.recipe.has_an_index_for_each_build:
            return Offer(build, is_default=True)
        at_hand = self._in_users_places.get(version.public, {})
        is_default = "" in at_hand and self._is_default(build, version)
        files, channel = at_hand.get(build.name), ""
        if not files and look_further:
            channel = self.channel_of(build, version)
            there = self.listing(channel, irreplaceable=version.is_devrelease).get(version.public, {})
            files = there.get(build.name) or there.get("")  # the earliest indexes gave no labels
        if files:
            return Offer(build, is_default, tuple(files), channel)
        return Offer(build, is_default) if is_default else None

    def why_none(self, version: Version, label: str = "") -> str:
        """For a release that has no offer, or none with that label. Empty where nothing is known against it."""
        if self.is_for_the_cpu(version) or CPU_LABEL.match(label):
            return "it is a build for the CPU"
        builds = self.builds(version)
        own = next((build for build in builds if build.name == label), None) if label else self.default_of(version)
        if own is None:
            return ""
        if not (problem := why_not(own, self.target)):
            return f"its {own.name} build is not in {self.index}; name its index with --extra-index-url"
        reason = f"its build for {own.title} {problem}"
        would_run = [build for build in builds if not why_not(build, self.target)]
        if would_run and not label:
            place = self.recipe.era_for(str(version), "gpu", would_run[0]).index
            reason += f"; one for {would_run[0].title} would run, and none was found (--extra-index-url {place})"
        return reason

    def newest_that_runs(self, below: Version) -> Version | None:
        earlier = (Version(release) for release in reversed(self._in_users_places))
        return next((item for item in earlier if item < below and not item.is_prerelease and self.offers(item)), None)

    def next_that_runs(self, above: Version) -> Version | None:
        later = (Version(release) for release in self._in_users_places)
        return next((item for item in later if item > above and not item.is_prerelease and self.offers(item)), None)

    def preferred(self, offers: Sequence[Offer]) -> Offer | None:
        """One that suits the rest of the run, if there is one."""
        names = self.target.preferred_builds.get(self.recipe.name, ())

        def rank(offer: Offer) -> tuple[int, bool]:
            return names.index(offer.build.name) if offer.build.name in names else len(names), not offer.is_default

        return min(offers, key=rank, default=None)


def _by_release_and_label(files: Sequence[File]) -> dict[str, dict[str, list[File]]]:
    """In version order. The plain wheels have an empty label."""
    found: dict[str, dict[str, list[File]]] = {}
    for version, group in by_version(files).items():
        found.setdefault(version.public, {})[version.local or ""] = group
    return found
