"""What a candidate's environment must hold: the recipe's word, the companions, and the workload's needs."""

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from bisector.errors import Unusable
from bisector.model.candidate import Candidate
from bisector.provision.builder import Needs, Workshop
from bisector.provision.index import File, by_version
from bisector.provision.recipes import Companion, Era
from bisector.provision.resolve import Request


def name_of(requirement: str) -> str:
    return canonicalize_name(Requirement(requirement).name)


def era_of(shop: Workshop, candidate: Candidate) -> Era:
    dated = candidate.kind in ("release", "wheel")
    return shop.recipes[candidate.package].era_for(candidate.version if dated else None, shop.device)


def companion_files(shop: Workshop, companion: Companion, version: str, era: Era, channel: str) -> list[File]:
    """The files of the companion's release that goes with that version."""
    files = shop.index.files(companion.name)
    files = files + (shop.index.optional(channel, companion.name) if channel else [])
    files += shop.index.optional(era.find_links, companion.name, flat=True) if era.find_links else []
    own, fitting = Version(Version(version).public), []
    for offered, group in by_version(files).items():
        public = Version(offered.public)
        in_series = public.release[:2] == own.release[:2]
        if (own.is_prerelease or not public.is_prerelease) and in_series:
            fitting += [(public, group)] * (public <= own or companion.match == "series")
    newest = max((public for public, _ in fitting), default=None)
    chosen = own if any(public == own for public, _ in fitting) else newest
    return [file for public, group in fitting if public == chosen for file in group]


def request_for(shop: Workshop, candidate: Candidate, needs: Needs, provided: tuple[str, ...]) -> Request:
    """Everything but the candidate's own wheel, whose modules are `provided`."""
    recipe, era = shop.recipes[candidate.package], era_of(shop, candidate)
    request = Request([], indexes=[candidate.channel] * bool(candidate.channel), exact=candidate.exact)
    if era.find_links and any(shop.index.optional(era.find_links, c.name, flat=True) for c in recipe.companion):
        request.find_links.append(era.find_links)
    if candidate.pins is not None:
        pinned = set(map(name_of, candidate.pins))
        more = [] if candidate.exact else [line for line in needs.requirements if name_of(line) not in pinned]
        request.requirements, request.any_day = [*candidate.pins, *more], pinned | set(map(name_of, more))
        return request

    asked = {name_of(line): line for line in needs.requirements}
    inferred = [name for module, name in needs.inferred if module not in provided and name not in asked]
    wanted = {*asked, *inferred}
    request.requirements = [*needs.requirements, *inferred, *era.requires]
    request.any_day = {name for name, line in asked.items() if Requirement(line).specifier}
    request.constraints = [line for line in era.constraints if name_of(line) not in request.any_day]
    request.from_source = set(era.source)
    # Another package that requires `tensorflow` must not install it over `tf-nightly`.
    namesakes = {recipe.name, *recipe.aliases} - {candidate.distribution or candidate.package}
    request.omit = sorted(namesakes | {*era.omit} - wanted)
    for companion in recipe.companion:
        if companion.name in request.any_day or not (companion.always or companion.name in wanted):
            continue
        if companion.match != "metadata" and candidate.kind != "commit":
            files = companion_files(shop, companion, candidate.version, era, candidate.channel)
            if not files:
                raise Unusable(f"the index has no {companion.name} that goes with it")
            request.requirements.append(f"{companion.name}=={Version(files[0].version).public}")
        elif companion.always:
            request.requirements.append(companion.name)
        if companion.match != "metadata" or candidate.channel:
            request.any_day.add(companion.name)
    return request
