"""Gives a range of a framework's releases one GPU build, or else as few as it can, which meet on a release."""

from collections.abc import Sequence
from dataclasses import replace

from packaging.version import Version

from bisector.environments.gpu.builds import GpuBuilds, Offer
from bisector.versions.ordering.catalogue import Catalogue, Release
from bisector.versions.ordering.pythons import Support, assign

Offers = dict[str, Offer]


def with_builds(catalogue: Catalogue, releases: Sequence[Release], bridges: bool) -> list[Release]:
    """With `bridges`, a release where the build has to change stands twice, once with each.

    A release of which no build runs here stays, with the reason as its problem.
    """
    builds = catalogue.gpu_builds
    assert builds
    wanted = _with_free_ends(releases) if bridges else list(releases)
    offers = [_offers(builds, release, look_further=False) for release in wanted]
    if not set.intersection(*map(set, offers)):
        offers = [_offers(builds, release, look_further=True) for release in wanted]
    chosen = _chosen(offers)
    if not bridges:
        chosen = list(dict(chosen).items())

    # The default index's wheel of a build is packed otherwise than that of the build's own index. They are not mixed.
    not_all_default = {name for at, name in chosen if name in offers[at] and not offers[at][name].is_default}
    placed = [_in_build(builds, wanted[at], offers[at], name, name not in not_all_default) for at, name in chosen]
    return _without_repeats(placed) if bridges else placed


def in_build(catalogue: Catalogue, release: Release, name: str, labelled: bool) -> Release:
    """The release in the build of that name. Where that does not exist or run, in another."""
    builds = catalogue.gpu_builds
    assert builds
    offers = _offers(builds, release, look_further=True)
    other = builds.preferred(list(offers.values()))
    return _in_build(builds, release, offers, name if name in offers or not other else other.build.name, not labelled)


def _with_free_ends(releases: Sequence[Release]) -> list[Release]:
    """An end that was given with a label keeps that build. Beside it, the same release may have another."""
    first, *inner, last = releases
    after_first = [replace(first, label_asked="")] if first.label_asked and not _is_at_hand(first) else []
    before_last = [replace(last, label_asked="")] if last.label_asked and not _is_at_hand(last) else []
    return [first, *after_first, *inner, *before_last, last]


def _is_at_hand(release: Release) -> bool:
    """The user has this very build, and it is tried whatever the recipe knows of its number."""
    return bool(release.path) or release.in_base


def _offers(builds: GpuBuilds, release: Release, look_further: bool) -> Offers:
    version = release.version
    if builds.recipe.has_an_index_for_each_build and _is_at_hand(release):
        own = None if release.path and not version.local else builds.default_of(version)
        return {own.name: Offer(own, is_default=True)} if own else {}
    offers = builds.offers(Version(version.public), look_further)
    if release.label_asked and builds.recipe.has_an_index_for_each_build:
        return {name: offer for name, offer in offers.items() if name == release.label_asked}
    return offers


def _chosen(offers: Sequence[Offers]) -> list[tuple[int, str]]:
    """Each position with the name of its build. Those before the first offer and after the last have none."""
    having = [position for position, each in enumerate(offers) if each]
    if not having:
        return [(position, "") for position in range(len(offers))]
    first, last = having[0], having[-1]
    order = list(dict.fromkeys(name for each in offers for name in each))

    def favourite(options: frozenset[str], supports: Sequence[Support]) -> str:
        def preference(name: str) -> tuple[object, ...]:
            runs = sum(name in item.runs for item in supports)
            return runs, sum(name in item.natural for item in supports), -order.index(name)

        return max(options, key=preference)

    supports = [
        Support(frozenset(each), frozenset(name for name in each if each[name].is_default))
        for each in offers[first : last + 1]
    ]
    middle = [(first + position, name) for position, name in assign(supports, favourite)]
    return [*((at, "") for at in range(first)), *middle, *((at, "") for at in range(last + 1, len(offers)))]


def _in_build(builds: GpuBuilds, release: Release, offers: Offers, name: str, plain: bool) -> Release:
    """`plain` asks for the default wheel, if that is this build."""
    if name not in offers:
        if _is_at_hand(release) and not builds.is_for_the_cpu(release.version):
            return release
        if offers:
            return replace(release, gpu_problem=f"it has no {name} build, which the releases around it are measured in")
        return replace(release, gpu_problem=builds.why_none(release.version, release.label_asked))
    offer = offers[name]
    release = replace(release, gpu_build=offer.build)
    if _is_at_hand(release) or not builds.recipe.has_an_index_for_each_build:
        return release
    public = Version(release.version.public)
    if offer.is_default and (plain or not offer.files):
        files = tuple(file for file in builds.index.files(builds.package) if Version(file.version) == public)
        return replace(release, version=public, files=files, channel="")
    return replace(release, version=public, files=offer.files, channel=offer.channel)


def _without_repeats(releases: Sequence[Release]) -> list[Release]:
    """The user's places may list one release under several labels, which have now become one."""
    found: dict[object, Release] = {}
    for release in releases:
        build = release.gpu_build.name if release.gpu_build else release.label_asked
        found.setdefault((release.version.public, build, release.path, release.in_base), release)
    return list(found.values())
