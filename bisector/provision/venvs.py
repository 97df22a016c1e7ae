"""Builds a candidate's venv: resolve, install, try the import, and fall back on a later day if that fails."""

import re
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from packaging.utils import parse_wheel_filename

from bisector.cache import digest
from bisector.errors import Unusable
from bisector.index.download import LocalFile
from bisector.index.settings import local_path
from bisector.measure.session import Subject
from bisector.model.candidate import Candidate, Environment
from bisector.provision.import_check import ImportCheck
from bisector.provision.installed import contents
from bisector.provision.interpreter import Interpreter, obtain
from bisector.provision.isolation import seal, unshare
from bisector.provision.recipes import Era, Recipes
from bisector.provision.requirements import dated_request, pinned_request, places_for
from bisector.provision.resolve import Cutoff, Request, cutoffs, platform_options, resolve
from bisector.provision.target import Needs
from bisector.provision.uv import Uv
from bisector.provision.wheels import write_stub

TODAYS_LOCK_LASTS = 24 * 3600
"""Seconds for which a lock made of today's packages is reused. A lock of a past day never changes."""
ASSUMES_SETUPTOOLS = re.compile(r"does not import.*No module named '(pkg_resources|setuptools|distutils)'")
SETUPTOOLS = "setuptools<81"
"""Every venv used to have it, so old packages use it without requiring it. Later ones lack pkg_resources."""


@dataclass(frozen=True)
class BaseImage:
    """The image that a venv will run in."""

    id: str
    digest: str
    glibc: int


@dataclass(frozen=True)
class Order:
    """One venv that is to be made."""

    candidate: Candidate
    python: Interpreter
    wheel: LocalFile | None
    """The package's own. None when the pins are all there is."""
    base: BaseImage | None
    request: Request


@dataclass(frozen=True)
class Resolved:
    """A lock that worked. The cache remembers it, so that a second run need not even resolve."""

    lock: str
    notes: list[str]
    from_source: list[str]
    expires: float | None


@dataclass(frozen=True)
class VenvBuilder:
    uv: Uv
    recipes: Recipes
    device: str
    needs: Needs
    check_import: ImportCheck | None
    """None where the import cannot be tried: a GPU build may not import on a cluster's login node."""
    base_image: Callable[[str], BaseImage] | None = None
    """Looks into an image by its name. None outside containers."""

    def python_for(self, candidate: Candidate) -> Interpreter:
        return obtain(candidate.python, self.uv.cache, self.uv.activity, portable=self.base_image is not None)

    def build(self, candidate: Candidate, wheel: LocalFile | None) -> tuple[Environment, bool]:
        """The environment, and whether it came from the cache. Raises Unusable."""
        base = self.base_image(candidate.image) if self.base_image else None
        python = self.python_for(candidate)
        era = self.recipes[candidate.package].era_for(candidate.release_number, self.device)
        with self.uv.activity.doing(f"building {candidate.id}"), self.uv.cache.scratch() as scratch:
            stub, modules = write_stub(wheel.path, scratch) if wheel else (None, ())
            distribution = parse_wheel_filename(stub.name)[0] if stub else candidate.package
            request = self._request(candidate, era, distribution, modules)
            request.glibc = base.glibc if base else None
            order = Order(candidate, python, wheel, base, request)
            key = self._key_of_lock(order, era)  # before the stub is added, since its path is new each time
            if stub:
                extras = (*era.extras, *self.needs.extras) if candidate.pins is None else ()
                request.requirements.append(f"{distribution}[{','.join(extras)}] @ {stub.as_uri()}")
                request.hidden = distribution

            if resolved := self._recall(key):
                environment, cached = self._install(order, resolved.lock)
                if not cached:
                    self._try_import(candidate, environment)
            else:
                resolved, environment, cached = self._first_that_imports(order)
                self.uv.cache.remember(key, asdict(resolved))
        return replace(environment, notes=tuple(resolved.notes), built_from_source=tuple(resolved.from_source)), cached

    def _request(self, candidate: Candidate, era: Era, distribution: str, modules: tuple[str, ...]) -> Request:
        index, recipe = self.uv.index, self.recipes[candidate.package]
        if candidate.pins is None:
            request = dated_request(index, candidate, recipe, era, self.needs, distribution, modules)
        else:
            request = pinned_request(candidate.pins, candidate.exact, self.needs)
        request.places = places_for(index, candidate, recipe, era)
        return request

    def _key_of_lock(self, order: Order, era: Era) -> str:
        """Everything that could change the lock."""
        folders = filter(None, map(local_path, self.uv.index.places))
        files = [file for folder in folders for file in sorted(folder.rglob("*.*")) if file.is_file()]
        on_disk = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        asked = [sorted(value) if isinstance(value, set) else value for value in vars(order.request).values()]
        own = order.wheel and order.wheel.sha256, order.candidate.dependencies_of, era
        return digest(own, order.python, order.base, asked, self.needs, str(self.uv.index), on_disk)

    def _recall(self, key: str) -> Resolved | None:
        if not (fields := self.uv.cache.recall(key)):
            return None
        resolved = Resolved(**fields)
        has_expired = resolved.expires is not None and time.time() > resolved.expires
        return None if has_expired and not self.uv.index.down() else resolved

    def _first_that_imports(self, order: Order) -> tuple[Resolved, Environment, bool]:
        days = cutoffs(order.candidate)
        tried: set[str] = set()
        failures: list[Unusable] = []
        while days:
            day = days.pop(0)
            try:
                lock = self._resolve(order, day)
                if lock in tried:
                    continue
                tried.add(lock)
                environment, cached = self._install(order, lock)
                self._try_import(order.candidate, environment)
            except Unusable as error:
                if ASSUMES_SETUPTOOLS.search(str(error)) and SETUPTOOLS not in order.request.requirements:
                    order.request.requirements.append(SETUPTOOLS)
                    days.insert(0, day)
                else:
                    failures.append(error)
                continue
            notes = []
            if failures:
                notes.append(f"has the dependencies of {day.name}, since with those of its own day {failures[0]}")
            from_source = sorted(order.request.from_source.intersection(environment.versions()))
            expires = None if day.moment else time.time() + TODAYS_LOCK_LASTS
            return Resolved(lock, notes, from_source, expires), environment, cached
        raise failures[0] if failures else Unusable("it does not import, even with setuptools")

    def _resolve(self, order: Order, day: Cutoff) -> str:
        try:
            return resolve(self.uv, order.request, order.python, day.moment)
        except Unusable:
            if order.candidate.pins is None or order.request.exact or day.moment:
                raise
        # A frozen environment often breaks some requirement, and works all the same.
        return resolve(self.uv, replace(order.request, exact=True), order.python, day.moment)

    def _install(self, order: Order, lock: str) -> tuple[Environment, bool]:
        python, request = order.python, order.request
        spoilt: list[Path] = []

        def is_sound(folder: Path) -> bool:
            if (folder / "seal").read_text() != seal(folder):
                spoilt.append(folder)
                return False
            return (folder / "bin/python").exists()

        def make(folder: Path) -> None:
            self.uv("no venv could be made", ["venv", "--allow-existing", folder, "--python", python.path])
            (folder / "lock.txt").write_text(lock)
            command = ["pip", "install", "--python", str(folder), "--no-deps", "--link-mode=hardlink", "-r", "lock.txt"]
            command += platform_options(request.glibc)
            if order.wheel:
                command.append(str(order.wheel.path))
            if spoilt:  # it may have taken a shared file in uv's cache with it
                command.append("--no-cache")
            self.uv("it does not install", command, request.places, cwd=folder)
            unshare(folder)
            (folder / "seal").write_text(seal(folder))

        without_comments = re.sub(r"\s*# via.*", "", lock)
        key = digest(without_comments, order.wheel.sha256 if order.wheel else "", python, request.glibc)
        folder, cached = self.uv.cache.get("environments", key, make, is_sound)
        return self._describe(order, lock, folder, key), cached

    def _describe(self, order: Order, lock: str, folder: Path, key: str) -> Environment:
        candidate, base = order.candidate, order.base
        installed, modules, links = contents(folder, order.python.version, order.request.hidden or candidate.package)
        recipe = self.recipes[candidate.package]
        return Environment(
            key=digest(key, base) if base else key,
            executable=str(folder / "bin/python"),
            python=order.python.version,
            lock=_whole_lock(order, lock),
            installed=installed,
            modules=modules,
            image=candidate.image,
            image_id=base.id if base else "",
            digest=base.digest if base else "",
            mounts=(str(folder), order.python.prefix),
            links={"Repository": recipe.repository} if recipe.repository else links,
            tag=recipe.tag,
        )

    def _try_import(self, candidate: Candidate, environment: Environment) -> None:
        companions = {companion.name for companion in self.recipes[candidate.package].companion}
        modules = [name for name in self.needs.imports if name in environment.modules]
        modules += [module for module, name in self.needs.inferred if name in companions]
        if modules and self.check_import:
            self.check_import(Subject(candidate.id, environment), modules)


def _whole_lock(order: Order, lock: str) -> str:
    """With a heading, and with the package itself, which was hidden from the resolver's lock."""
    heading = f"The environment of {order.candidate.id}, for Python {order.python.minor}. Install it with pip-sync."
    whole = f"#\n# {heading}\n#\n{lock}"
    if order.wheel is None:
        return whole
    name, version, _, _ = parse_wheel_filename(order.wheel.path.name)
    return f"{whole}{name}=={version} \\\n    --hash=sha256:{order.wheel.sha256}\n    # {order.wheel.path.name}\n"
