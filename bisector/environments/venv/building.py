"""Builds a candidate's venv: resolve, install, try the import, and fall back on a later day if that fails."""

import contextlib
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace

from packaging.utils import is_normalized_name, parse_wheel_filename

from bisector.cache import digest
from bisector.environments.existing.base_stubs import stubs_of
from bisector.environments.existing.borrowing import host_of
from bisector.environments.existing.environment import unchanged_environment
from bisector.environments.gpu.builds import GpuBuilds
from bisector.environments.gpu.cuda import why_not
from bisector.environments.gpu.frameworks import versions_in, with_places_of_builds
from bisector.environments.gpu.lock import GpuLock
from bisector.environments.interpreter import Interpreter, obtain
from bisector.environments.projects import ProjectWheels, path_of
from bisector.environments.recipes import Build, Era, Recipes
from bisector.environments.requirements import (
    dated_request,
    doubled_by_nightlies,
    is_one_release,
    is_source,
    name_of,
    pinned_request,
    with_places_of,
)
from bisector.environments.target import Needs, Target
from bisector.environments.venv.import_check import ImportCheck, Imports
from bisector.environments.venv.installing import Installer
from bisector.environments.venv.resolve import Cutoff, Request, cutoffs, resolve
from bisector.environments.venv.specification import BaseImage, Specification
from bisector.errors import Unusable
from bisector.model.candidate import Candidate, Environment
from bisector.packages.index.download import LocalFile
from bisector.packages.old_metadata import mended_metadata
from bisector.packages.places import local_path
from bisector.packages.uv import Uv
from bisector.packages.wheels import write_stub
from bisector.words import listed

TODAYS_LOCK_LASTS = 24 * 3600
"""Seconds for which a lock made of today's packages is reused. A lock of a past day never changes."""
PART_OF_SETUPTOOLS_IS_MISSING = re.compile(r"No module named '(pkg_resources|setuptools|distutils)'")
SETUPTOOLS = "setuptools<81"
"""Every venv used to have it, so old packages use it without requiring it. Later ones lack pkg_resources."""


class AssumesSetuptools(Unusable):
    """An import fails for want of it."""


@dataclass(frozen=True)
class Resolved:
    """A lock that could be installed. The cache remembers it, so that a second run need not even resolve."""

    lock: str
    notes: list[str]
    from_source: list[str]
    expires: float | None


@dataclass(frozen=True)
class VenvBuilder:
    uv: Uv
    recipes: Recipes
    target: Target
    needs: Needs
    check_import: ImportCheck | None
    """None where the import cannot be tried: a GPU build may not import on a cluster's login node."""
    base_image: Callable[[str], BaseImage] | None = None
    """Looks into an image by its name. None outside containers."""
    project_wheels: ProjectWheels = field(default_factory=ProjectWheels)
    put_off: list[Imports] | None = None
    """If given, imports are not tried but added to this, for the first measured process to try."""
    held: Mapping[str, str] = field(default_factory=dict)
    """Versions to take in place of those of the candidate's day, wherever its requirements allow them."""

    def python_for(self, candidate: Candidate) -> Interpreter:
        if existing := host_of(candidate) or self.target.base_env:
            return existing.python
        return obtain(candidate.python, self.uv.cache, self.uv.activity, portable=self.base_image is not None)

    def build(self, candidate: Candidate, wheel: LocalFile | None) -> tuple[Environment, bool]:
        """The environment, and whether it came from the cache. Raises Unusable."""
        builder = replace(self, uv=self.uv.with_places(candidate.indexes))
        for borrowed in candidate.borrowed:
            unchanged_environment(borrowed)  # refuses one that has changed, before the cache is asked
        if candidate.borrowed and not self._mixes_with_the_base(candidate):
            builder = replace(builder, target=replace(self.target, base_env=None))
        return builder._build(candidate, wheel)

    def _mixes_with_the_base(self, candidate: Candidate) -> bool:
        """An existing environment is not laid over `--base-env`. A swap between it and an end that is, may be."""
        base = self.target.base_env
        return base is not None and candidate.swap is not None and candidate.python == base.python.minor

    def _build(self, candidate: Candidate, wheel: LocalFile | None) -> tuple[Environment, bool]:
        image = self.base_image(candidate.image) if self.base_image else None
        python = self.python_for(candidate)
        era = self.era(candidate)
        with self.uv.cache.scratch() as scratch:
            stub, modules = write_stub(wheel.path, scratch) if wheel else (None, ())
            distribution = parse_wheel_filename(stub.name)[0] if stub else candidate.distribution
            request = self.request(candidate, era, distribution, modules)
            request.glibc = image.glibc if image else None
            request.places = replace(request.places, mended=mended_metadata(stub) if stub else ())
            with self.uv.activity.doing(f"building {candidate.id}"):
                projects = self.project_wheels.put_in(request.requirements, self.uv, python)
            request.from_source |= {name_of(line) for line in request.requirements if is_source(line)}
            spec = Specification(candidate, python, wheel, image, request, projects)
            key = self._key_of_lock(spec, era)  # before the stub is added, since its path is new each time
            if stub:
                extras = (*era.extras, *self.needs.extras) if candidate.pins is None else ()
                request.requirements.append(f"{distribution}[{','.join(extras)}] @ {stub.as_uri()}")
                request.hidden = distribution
            # A project asks for the versions that it has today, and is to be tried on others. So is a swap.
            if projects or (candidate.swap and candidate.by_day):
                request.overrides = request.requirements[-1:] if stub else []
                pins = (pin for pin in candidate.pins or () if is_one_release(pin) or not candidate.by_day)
                request.overrides += [pin for pin in pins if not path_of(pin)]

            resolved, environment, cached = self._as_before(spec, key) or self._first_that_imports(spec)
            self.uv.cache.remember(key, asdict(resolved))
        return replace(environment, notes=tuple(resolved.notes), built_from_source=tuple(resolved.from_source)), cached

    def era(self, candidate: Candidate) -> Era:
        if candidate.source.in_base:
            return Era()  # it is used as it is
        recipe = self.recipes[candidate.package]
        return recipe.era_for(candidate.release_number, self.target.device, self._gpu_build(candidate))

    def _gpu_build(self, candidate: Candidate) -> Build | None:
        """None where the user's own extras choose it. A commit gets one that suits the newest release."""
        recipe = self.recipes[candidate.package]
        builds = GpuBuilds(recipe, candidate.package, self.uv.index, self.target, self.needs.extras)
        if self.target.device != "gpu" or builds.user_has_chosen or not candidate.source.names_package:
            return None
        known = recipe.builds_of(candidate.release_number)
        if candidate.gpu_build:
            return next((build for build in known if build.name == candidate.gpu_build.name), None)
        if candidate.package in recipe.cpu_only or recipe.has_an_index_for_each_build:
            return None
        return next((build for build in known if not why_not(build, self.target)), None)

    def request(self, candidate: Candidate, era: Era, distribution: str, modules: tuple[str, ...]) -> Request:
        index, recipe = self.uv.index, self.recipes[candidate.package]
        if candidate.pins is None:
            request = dated_request(index, candidate, recipe, era, self.needs, distribution, modules)
        else:
            request = pinned_request(candidate, self.needs)
        request.omit += sorted(name for name in candidate.borrowed_names if is_normalized_name(name))
        request.places = with_places_of(request.places, index, recipe, era, candidate.source.channel)
        request.places = with_places_of_builds(
            request.places, "\n".join(request.requirements), self.recipes, index, self.target
        )
        if build := self._gpu_build(candidate):
            request.any_day |= set(build.plugins)  # they may come out days after the release
        if base := self.target.base_env:
            request.places = replace(request.places, stubs=str(stubs_of(base, self.uv.cache)))
            request.preferred = {name: item.version for name, item in base.distributions.items()}
        request.preferred |= self.held
        if candidate.source.in_base:
            extras = ",".join(self.needs.extras)
            request.requirements.append(f"{candidate.distribution}[{extras}]==={candidate.version}")
        return request

    def _key_of_lock(self, spec: Specification, era: Era) -> str:
        """Everything that could change the lock."""
        folders = filter(None, map(local_path, self.uv.index.places))
        files = [file for folder in folders for file in sorted(folder.rglob("*.*")) if file.is_file()]
        files += [path for line in spec.request.requirements if (path := path_of(line)) and path.is_file()]
        on_disk = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        asked = [sorted(value) if isinstance(value, set) else value for value in vars(spec.request).values()]
        own = spec.wheel and spec.wheel.sha256, spec.candidate.dependencies_of, era
        return digest(own, spec.python, spec.image, asked, self.needs, str(self.uv.index), on_disk, self._for_the_gpu())

    def _for_the_gpu(self) -> object:
        if self.target.device != "gpu":
            return None
        cards = sorted({(card.capability, card.driver, card.cuda) for card in self.target.cards})
        return cards, self.target.preferred_builds, self.recipes.with_gpu_builds()

    def _recall(self, key: str) -> Resolved | None:
        if not (fields := self.uv.cache.recall(key)):
            return None
        resolved = Resolved(**fields)
        has_expired = resolved.expires is not None and time.time() > resolved.expires
        return None if has_expired and not self.uv.index.down() else resolved

    def _as_before(self, spec: Specification, key: str) -> tuple[Resolved, Environment, bool] | None:
        """None unless the cache remembers a lock, and that imports. It may not have been tried."""
        if resolved := self._recall(key):
            with contextlib.suppress(Unusable):
                environment, cached = self._install(spec, resolved.lock)
                self._prove_imports(spec.candidate, environment)
                return resolved, environment, cached
        return None

    def _first_that_imports(self, spec: Specification) -> tuple[Resolved, Environment, bool]:
        days = cutoffs(spec.candidate)
        tried: set[str] = set()
        failures: list[Unusable] = []
        while days:
            day = days.pop(0)
            try:
                with self.uv.activity.doing(f"resolving the dependencies of {spec.candidate.id}"):
                    lock, notes = self._resolve(spec, day)
                if lock in tried:
                    continue
                tried.add(lock)
                environment, cached = self._install(spec, lock)
                self._prove_imports(spec.candidate, environment)
            except Unusable as error:
                if isinstance(error, AssumesSetuptools) and SETUPTOOLS not in spec.request.requirements:
                    spec.request.requirements.append(SETUPTOOLS)
                    days.insert(0, day)
                else:
                    failures.append(error)
                continue
            if failures:
                notes.append(f"has the dependencies of {day.name}, since with those of its own day {failures[0]}")
            from_source = sorted(spec.request.from_source.intersection(environment.versions()))
            expires = None if day.moment else time.time() + TODAYS_LOCK_LASTS
            return Resolved(lock, notes, from_source, expires), environment, cached
        raise failures[0] if failures else Unusable("it does not import, even with setuptools")

    def _resolve(self, spec: Specification, day: Cutoff) -> tuple[str, list[str]]:
        """The lock, and what the user should know of it."""
        candidate, request = spec.candidate, spec.request
        if candidate.borrowed and not request.requirements:
            return "", []  # all is borrowed, and no index is needed

        def attempt(asked: Request) -> str:
            lock = resolve(self.uv, asked, spec.python, day.moment)
            spec.request.from_source |= asked.from_source
            return lock

        try:
            lock = attempt(request)
        except Unusable:
            if candidate.pins is None or request.exact or day.moment:
                raise
            # A frozen environment often breaks some requirement, and works all the same.
            return attempt(replace(request, exact=True)), []
        if request.exact:
            return lock, []
        if twice := doubled_by_nightlies(versions_in(lock), self.recipes, self.needs):
            request = replace(request, omit=[*request.omit, *twice])
            lock = attempt(request)
        if self.target.device != "gpu":
            return lock, []
        return GpuLock(candidate, spec.own_version, self.recipes, self.uv.index, self.target).completed(
            request, lock, attempt
        )

    def _install(self, spec: Specification, lock: str) -> tuple[Environment, bool]:
        slow = sorted(spec.request.from_source.intersection(versions_in(lock)))
        from_source = f", with {listed(slow)} from source" if slow else ""
        with self.uv.activity.doing(f"fetching and installing the packages of {spec.candidate.id}{from_source}"):
            return Installer(self.uv, self.recipes, self.target).install(spec, lock)

    def imports_of(self, candidate: Candidate, environment: Environment) -> Imports:
        companions = {companion.name for companion in self.recipes[candidate.package].companion}
        modules = [name for name in self.needs.imports if name in environment.modules]
        modules += [module for module, name in self.needs.inferred if name in companions]
        return Imports(environment, tuple(modules))

    def _prove_imports(self, candidate: Candidate, environment: Environment) -> None:
        imports = self.imports_of(candidate, environment)
        if not (imports.modules and self.check_import) or imports.mark.exists():
            return
        if self.put_off is not None:
            self.put_off.append(imports)
            return
        try:
            self.check_import(candidate.id, imports)
        except Unusable as error:
            if PART_OF_SETUPTOOLS_IS_MISSING.search(str(error)):
                raise AssumesSetuptools(str(error), error.output) from None
            raise
        self.check_import.passed(imports)
