"""What a lock lacks to run on the GPU. Only a resolved lock shows which frameworks there are, and in which versions."""

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from packaging.requirements import Requirement

from bisector.environments.gpu.builds import Offer
from bisector.environments.gpu.cuda import wheel_limits
from bisector.environments.gpu.frameworks import Framework, frameworks_in, versions_in
from bisector.environments.recipes import Recipes
from bisector.environments.requirements import name_of, with_places_of
from bisector.environments.target import Target
from bisector.environments.venv.resolve import Request
from bisector.errors import Unusable
from bisector.model.candidate import Candidate
from bisector.packages.index.listing import Index


@dataclass(frozen=True)
class Amendment:
    aim: str
    """Completes "it could not get ..."."""
    apply: Callable[[Request], None]
    note: str = ""
    """What to tell the user once it is made."""


@dataclass(frozen=True)
class GpuLock:
    candidate: Candidate
    own_wheel: Mapping[str, str]
    """The name and version of the candidate's own wheel, which the resolver leaves out of the lock."""
    recipes: Recipes
    index: Index
    target: Target

    def completed(self, request: Request, lock: str, resolve: Callable[[Request], str]) -> tuple[str, list[str]]:
        """The lock with each amendment that resolves, and what to tell the user.

        One that does not resolve is left out, since the workload may not use that framework on the GPU at all. If it
        does, its process falls back on the CPU, and the candidate is untested.
        """
        tried: set[str] = set()
        notes = []
        while found := next((item for item in self._amendments(request, lock) if item.aim not in tried), None):
            tried.add(found.aim)
            amended = copy.deepcopy(request)
            found.apply(amended)
            try:
                lock = resolve(amended) if amended != request else lock
            except Unusable as error:
                notes.append(f"could not get {found.aim}: {error}")
            else:
                request = amended
                notes += [found.note] if found.note else []
        return lock, notes

    def _amendments(self, request: Request, lock: str) -> Iterator[Amendment]:
        versions = versions_in(lock) | dict(self.own_wheel)
        for framework in frameworks_in(versions, self.recipes, self.index, self.target):
            if self._is_in_base(framework.distribution, versions):
                continue
            if framework.distribution not in self.own_wheel and not self._is_chosen(framework, request, versions):
                yield from self._gpu_build(framework, request)
            yield from self._companions(framework, versions)
        for limit in wheel_limits(self.target.cards):
            name = name_of(limit)
            if name in versions and versions[name] not in Requirement(limit).specifier:
                yield _limiting(limit, aim=f"{limit}, which this card needs")

    def _is_in_base(self, name: str, versions: Mapping[str, str]) -> bool:
        base = self.target.base_env
        return base is not None and name not in self.own_wheel and base.has(name, versions[name])

    def _is_chosen(self, framework: Framework, request: Request, versions: Mapping[str, str]) -> bool:
        """Whether the lock or the user has settled its build, or an amendment has."""
        asked = [Requirement(line) for line in request.requirements if name_of(line) == framework.distribution]
        extras = [extra for requirement in asked for extra in requirement.extras]
        if replace(framework.builds, extras=extras).user_has_chosen or framework.builds.is_for_the_cpu(
            framework.version
        ):
            return True
        build = framework.build_among(versions)
        if framework.recipe.has_an_index_for_each_build:
            return pins_its_cuda(self.candidate) or any("+" in str(requirement.specifier) for requirement in asked)
        return build is not None and bool(build.plugins or not build.extras)

    def _gpu_build(self, framework: Framework, request: Request) -> Iterator[Amendment]:
        builds, name, version = framework.builds, framework.distribution, framework.version
        if offer := builds.preferred(list(builds.offers(version).values())):
            aim = f"the build of {name} {version} for {offer.build.title}"
            yield Amendment(aim, lambda amended: self._ask_for(framework, offer, amended))
        elif reason := builds.why_none(version):
            yield self._earlier_release(framework, request, reason)

    def _earlier_release(self, framework: Framework, request: Request, reason: str) -> Amendment:
        """A framework that is only there by its date gives way to the last release that runs here."""
        name, version = framework.distribution, framework.version
        earlier = None if is_pinned(name, request.requirements) else framework.builds.newest_that_runs(version)
        if earlier is None:
            return Amendment(name, lambda _: None, note=f"has {name} {version}, and {reason}")
        aim = f"an earlier {name} in place of {version}, of which {reason}"
        return _limiting(f"{name}<={earlier}", aim, note=f"has {name} {earlier} in place of {version}, since {reason}")

    def _ask_for(self, framework: Framework, offer: Offer, request: Request) -> None:
        recipe, version = framework.recipe, framework.version
        era = recipe.era_for(str(version), "gpu", offer.build)
        name = (
            era.distribution if era.distribution and framework.distribution == recipe.name else framework.distribution
        )
        if name != framework.distribution:
            request.omit.append(framework.distribution)
        if offer.files and not (offer.is_default and not version.local):
            request.requirements.append(f"{name}==={offer.files[0].version}")
            request.any_day |= {name, *(companion.name for companion in recipe.companion)}
        elif recipe.has_an_index_for_each_build:
            if version.local:  # another index of the user's has outbid the default wheel
                request.requirements.append(f"{name}==={version.public}")
        elif era.extras or name != framework.distribution:
            request.requirements.append(f"{name}[{','.join(era.extras)}]=={version}")
            request.any_day |= {name, *offer.build.plugins}
            request.constraints += era.constraints
            request.omit += era.omit
        request.places = with_places_of(request.places, self.index, recipe, era, offer.channel)

    def _companions(self, framework: Framework, versions: Mapping[str, str]) -> Iterator[Amendment]:
        build = framework.build_among(versions)
        if build is None:
            return
        pinned = {name_of(pin) for pin in self.candidate.pins or ()}
        # jaxlib refuses a plugin of another version, which the extra allows.
        for companion in (item.name for item in framework.recipe.companion if item.always and item.name in versions):
            pins = [f"{name}=={versions[companion]}" for name in build.plugins if name not in pinned]
            if not set(pins) <= {f"{name}=={version}" for name, version in versions.items()}:
                yield _requiring(pins)
        era = framework.recipe.era_for(str(framework.version), "gpu", build)
        if lacking := [
            line for line in era.if_available if name_of(line) not in versions and self.index.files(name_of(line))
        ]:
            yield _requiring(lacking)


def _limiting(constraint: str, aim: str, note: str = "") -> Amendment:
    return Amendment(aim, lambda request: request.constraints.append(constraint), note)


def _requiring(pins: list[str]) -> Amendment:
    def apply(request: Request) -> None:
        request.requirements += pins
        request.any_day |= set(map(name_of, pins))

    return Amendment(" and ".join(pins), apply)


def is_pinned(name: str, requirements: Iterable[str]) -> bool:
    wanted = (Requirement(line).specifier for line in requirements if name_of(line) == name)
    return any(part.operator.startswith("==") for specifier in wanted for part in specifier)


def pins_its_cuda(candidate: Candidate) -> bool:
    """A lock that was made with a GPU build holds that build's libraries, and no other build would suit them."""
    return any(name_of(pin).startswith("nvidia-cudnn") for pin in candidate.pins or ())
