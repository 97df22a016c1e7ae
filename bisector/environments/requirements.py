"""What a candidate's environment must hold: the recipe's word, the companions, and the workload's needs."""

import re
from collections.abc import Collection
from dataclasses import replace

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from bisector.environments.recipes import Companion, Era, Recipe, Recipes
from bisector.environments.target import Needs
from bisector.environments.venv.resolve import Request
from bisector.errors import Unusable
from bisector.model.candidate import Candidate
from bisector.packages.index.files import File, by_version
from bisector.packages.index.listing import Index
from bisector.packages.uv import Places


def name_of(requirement: str) -> str:
    return canonicalize_name(Requirement(requirement).name)


def is_one_release(requirement: str) -> bool:
    parsed = Requirement(requirement)
    return bool(parsed.url) or any(
        part.operator in ("==", "===") and "*" not in part.version for part in parsed.specifier
    )


def is_source(requirement: str) -> bool:
    """A repository or an sdist that is named by its address has to be built."""
    url = Requirement(requirement).url
    return bool(url) and ".whl" not in str(url)


def was_out(index: Index, name: str, candidate: Candidate) -> bool:
    """A project that came later is not what a release of that day meant by the name."""
    day = candidate.dependencies_of
    return any(not day or file.uploaded <= day for file in index.files(name))


def companion_files(index: Index, companion: Companion, version: str, era: Era, channel: str) -> list[File]:
    """The files of the companion's release for that version: the same number, or else the newest that fits."""
    files = index.files(companion.name)
    if channel:
        files += index.optional(channel, companion.name, irreplaceable=True)
    if era.find_links:
        files += index.optional(era.find_links, companion.name, flat=True)
    own = Version(Version(version).public)
    fitting: dict[Version, list[File]] = {}
    for offered, group in by_version(files).items():
        public = Version(offered.public)
        in_series = public.release[:2] == own.release[:2]
        is_ripe = own.is_prerelease or not public.is_prerelease
        if in_series and is_ripe and (public <= own or companion.match == "series"):
            fitting.setdefault(public, []).extend(group)
    if not fitting:
        return []
    return fitting[own if own in fitting else max(fitting)]


def with_places_of(places: Places, index: Index, recipe: Recipe, era: Era, channel: str) -> Places:
    """A recipe's `find_links` is given to uv only when it has been seen to answer."""
    companions = (companion.name for companion in recipe.companion)
    answers = era.find_links and any(index.optional(era.find_links, name, flat=True) for name in companions)
    indexes = dict.fromkeys(filter(None, (*places.indexes, channel)))
    links = dict.fromkeys((*places.find_links, era.find_links) if answers else places.find_links)
    return replace(places, indexes=tuple(indexes), find_links=tuple(links))


def pinned_request(candidate: Candidate, needs: Needs) -> Request:
    pins = list(candidate.pins or ())
    if candidate.exact:
        # `==1.0` would also take 1.0+cu126, which the other side's index may offer.
        pins = [pin if " @ " in pin else re.sub("==+", "===", pin) for pin in pins]
        return Request(pins, any_day=set(map(name_of, pins)), exact=True)
    pinned = set(map(name_of, pins))
    more = [line for line in needs.requirements if name_of(line) not in pinned]
    lines = [line for line in (*pins, *more, *candidate.constraints) if is_one_release(line) or not candidate.by_day]
    any_day = set(map(name_of, lines))
    return Request([*pins, *more], list(candidate.constraints), any_day=any_day)


def dated_request(
    index: Index,
    candidate: Candidate,
    recipe: Recipe,
    era: Era,
    needs: Needs,
    distribution: str,
    modules: Collection[str],
) -> Request:
    """Everything but the candidate's own wheel, which is of that `distribution` and provides those `modules`."""
    asked = {name_of(line): line for line in needs.requirements}
    inferred = [name for module, name in needs.inferred if module not in modules and name not in asked]
    inferred += [line for line in needs.added if was_out(index, name_of(line), candidate)]
    wanted = {*asked, *inferred}
    chosen_by_user = {name for name, line in asked.items() if Requirement(line).specifier}
    # Another package that requires `tensorflow` must not install it over `tf-nightly`.
    namesakes = {recipe.name, *recipe.aliases} - {distribution}
    request = Request(
        [*needs.requirements, *inferred, *era.requires],
        constraints=[line for line in era.constraints if name_of(line) not in chosen_by_user],
        omit=sorted(namesakes | (set(era.omit) - wanted)),
        from_source=set(era.source),
        any_day=set(chosen_by_user),
    )
    for companion in () if candidate.source.in_base else recipe.companion:
        if companion.name not in chosen_by_user and (companion.always or companion.name in wanted):
            _add_companion(request, index, candidate, companion, era)
    return request


def _add_companion(request: Request, index: Index, candidate: Candidate, companion: Companion, era: Era) -> None:
    if companion.goes_by_number and candidate.release_number:
        files = companion_files(index, companion, candidate.release_number, era, candidate.source.channel)
        if not files:
            raise Unusable(f"the index has no {companion.name} that goes with it")
        # An extra for the GPU may pin an earlier release than the one of the same number.
        operator = "<=" if era.extras and not candidate.is_nightly else "=="
        request.requirements.append(f"{companion.name}{operator}{Version(files[0].version).public}")
    elif companion.always:
        request.requirements.append(companion.name)
    if companion.goes_by_number or candidate.source.channel:
        request.any_day.add(companion.name)


def doubled_by_nightlies(versions: Collection[str], recipes: Recipes, needs: Needs) -> list[str]:
    """Of a companion and its nightly, which write to one folder, the one to leave out of a lock that has both."""
    chosen_by_user = {name_of(line) for line in needs.requirements if Requirement(line).specifier}
    pairs = [(item.name, item.nightly) for recipe in recipes for item in recipe.companion]
    both = ((name, nightly) for name, nightly in pairs if name in versions and nightly in versions)
    return [nightly if name in chosen_by_user else name for name, nightly in both]
