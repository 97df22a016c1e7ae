"""What a candidate's environment must hold: the recipe's word, the companions, and the workload's needs."""

from collections.abc import Collection

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from bisector.errors import Unusable
from bisector.index.files import File, by_version
from bisector.index.listing import Index
from bisector.model.candidate import Candidate
from bisector.provision.recipes import Companion, Era, Recipe
from bisector.provision.resolve import Request
from bisector.provision.target import Needs
from bisector.provision.uv import Places


def name_of(requirement: str) -> str:
    return canonicalize_name(Requirement(requirement).name)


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


def places_for(index: Index, candidate: Candidate, recipe: Recipe, era: Era) -> Places:
    """A recipe's `find_links` is given to uv only when it has been seen to answer."""
    indexes = (candidate.source.channel,) if candidate.source.channel else ()
    companions = (companion.name for companion in recipe.companion)
    if era.find_links and any(index.optional(era.find_links, name, flat=True) for name in companions):
        return Places(indexes, (era.find_links,))
    return Places(indexes)


def pinned_request(pins: tuple[str, ...], exact: bool, needs: Needs) -> Request:
    pinned = set(map(name_of, pins))
    more = [] if exact else [line for line in needs.requirements if name_of(line) not in pinned]
    return Request([*pins, *more], any_day=pinned | set(map(name_of, more)), exact=exact)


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
    for companion in recipe.companion:
        if companion.name not in chosen_by_user and (companion.always or companion.name in wanted):
            _add_companion(request, index, candidate, companion, era)
    return request


def _add_companion(request: Request, index: Index, candidate: Candidate, companion: Companion, era: Era) -> None:
    if companion.goes_by_number and candidate.release_number:
        files = companion_files(index, companion, candidate.release_number, era, candidate.source.channel)
        if not files:
            raise Unusable(f"the index has no {companion.name} that goes with it")
        request.requirements.append(f"{companion.name}=={Version(files[0].version).public}")
    elif companion.always:
        request.requirements.append(companion.name)
    if companion.goes_by_number or candidate.source.channel:
        request.any_day.add(companion.name)
