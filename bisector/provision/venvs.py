"""Builds a candidate's venv: resolve, install, try the import, and fall back on a later day if it fails."""

import re
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from packaging.utils import parse_wheel_filename

from bisector.errors import Unusable
from bisector.measure.session import Subject, session
from bisector.model.candidate import Candidate, Environment
from bisector.provision.builder import Needs, Workshop
from bisector.provision.cache import digest
from bisector.provision.installed import contents
from bisector.provision.interpreter import Interpreter, obtain
from bisector.provision.isolation import seal, unshare
from bisector.provision.requirements import era_of, request_for
from bisector.provision.resolve import Request, cutoffs, platform_options, resolve
from bisector.provision.sources import local_path
from bisector.provision.supply import Supply
from bisector.provision.wheels import write_stub

DAY = 24 * 3600
"""How long a lock made of today's packages is reused."""
DONORS = 8
"""How many earlier environments may lend a new one their bytecode."""
ASSUMES_SETUPTOOLS = re.compile(r"does not import.*No module named '(pkg_resources|setuptools|distutils)'")
SETUPTOOLS = "setuptools<81"
"""Every venv used to have it, so old packages use it without requiring it. Later ones lack pkg_resources."""


@dataclass(frozen=True)
class Base:
    """The image that a venv will run in."""

    id: str
    digest: str
    glibc: int


@dataclass(frozen=True)
class Plan:
    candidate: Candidate
    python: Interpreter
    request: Request
    wheel: Path | None
    checksum: str
    base: Base | None


class VenvBuilder:
    def __init__(self, shop: Workshop, needs: Needs, base_of: Callable[[str], Base] | None = None) -> None:
        self.shop, self.needs, self.base_of = shop, needs, base_of
        self.supply = Supply(shop)
        self._imported: list[Environment] = []

    def prefetch(self, candidates: list[Candidate]) -> None:
        self.supply.prefetch(candidates)

    def build(self, candidate: Candidate) -> tuple[Environment, bool]:
        shop = self.shop
        base = self.base_of(candidate.image) if self.base_of else None
        python = obtain(candidate.python, shop.cache, shop.activity, portable=base is not None)
        wheel, checksum = (None, "") if candidate.kind == "pins" else self.supply.wheel(candidate, python)
        with shop.activity.doing(f"building {candidate.id}"), shop.cache.scratch() as scratch:
            stub, modules = write_stub(wheel, scratch) if wheel else (None, ())
            name = parse_wheel_filename(wheel.name)[0] if wheel else candidate.package
            request = request_for(shop, replace(candidate, distribution=name), self.needs, modules)
            request.glibc = base.glibc if base else None
            key = self._question_key(Plan(candidate, python, request, wheel, checksum, base))
            if stub:
                extras = ",".join(
                    (*era_of(shop, candidate).extras, *self.needs.extras) if candidate.pins is None else ()
                )
                request.requirements.append(f"{name}{f'[{extras}]' if extras else ''} @ {stub.as_uri()}")
                request.hidden = name
            plan = Plan(candidate, python, request, wheel, checksum, base)
            known = shop.cache.recall(key)
            if known and (known["fixed"] or shop.index.offline or time.time() - known["time"] < DAY):
                environment, cached = self._install(plan, known["lock"])
                if not cached:
                    self._try_import(candidate, environment)
                return replace(environment, notes=tuple(known["notes"])), cached
            return self._first_that_imports(plan, key)

    def _question_key(self, plan: Plan) -> str:
        """Everything that could change the lock, so that a second run need not even resolve."""
        index, request = self.shop.index, plan.request
        folders = filter(None, map(local_path, [*index.indexes, *index.sources.find_links]))
        files = [file for folder in folders for file in sorted(folder.rglob("*.*")) if file.is_file()]
        local = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
        asked = [sorted(value) if isinstance(value, set) else value for value in vars(request).values()]
        day, era = plan.candidate.dependencies_of, era_of(self.shop, plan.candidate)
        return digest(plan.checksum, plan.python, asked, day, era, str(index), local, plan.base, self.needs)

    def _first_that_imports(self, plan: Plan, key: str) -> tuple[Environment, bool]:
        tried, reasons, days = set(), [], list(cutoffs(plan.candidate))
        while days:
            cutoff, day = days.pop(0)
            try:
                lock = self._resolve(plan, cutoff)
                if lock in tried:
                    continue
                tried.add(lock)
                environment, cached = self._install(plan, lock)
                self._try_import(plan.candidate, environment)
            except Unusable as error:
                if ASSUMES_SETUPTOOLS.search(str(error)) and SETUPTOOLS not in plan.request.requirements:
                    plan.request.requirements.append(SETUPTOOLS)
                    days.insert(0, (cutoff, day))
                else:
                    reasons.append(error)
                continue
            built = sorted(plan.request.from_source & set(environment.versions()))
            notes = [f"built from source: {', '.join(built)}"] * bool(built)
            notes += [f"has the dependencies of {day}, since with those of its own day {r}" for r in reasons[:1]]
            self.shop.cache.remember(key, {"lock": lock, "notes": notes, "fixed": bool(cutoff), "time": time.time()})
            return replace(environment, notes=tuple(notes)), cached
        raise reasons[0] if reasons else Unusable("it does not import, even with setuptools")

    def _resolve(self, plan: Plan, cutoff: str) -> str:
        try:
            return resolve(self.shop.uv, plan.request, plan.python, cutoff)
        except Unusable:
            if plan.candidate.pins is None or plan.request.exact or cutoff:
                raise
        # A frozen environment often breaks some requirement, and works all the same.
        return resolve(self.shop.uv, replace(plan.request, exact=True), plan.python, cutoff)

    def _install(self, plan: Plan, lock: str) -> tuple[Environment, bool]:
        uv, python, request = self.shop.uv, plan.python, plan.request
        spoilt: list[Path] = []

        def make(folder: Path) -> None:
            uv("no venv could be made", "venv", "--allow-existing", folder, "--python", python.path)
            (folder / "lock.txt").write_text(lock)
            wanted = ["-r", "lock.txt", *map(str, filter(None, [plan.wheel])), *request.place_options()]
            # A spoilt environment may have taken a shared file in uv's cache with it.
            options = ["--no-deps", "--link-mode=hardlink", *platform_options(request.glibc)]
            options += ["--no-cache"] * bool(spoilt)
            command = "pip", "install", "--python", str(folder), *options, *wanted
            uv("it does not install", *command, indexes=request.indexes, cwd=folder)
            unshare(folder)
            (folder / "seal").write_text(seal(folder))

        def sound(folder: Path) -> bool:
            if (folder / "seal").read_text() != seal(folder):
                spoilt.append(folder)
            return (folder / "bin/python").exists() and folder not in spoilt

        key = digest(re.sub(r"\s*# via.*", "", lock), plan.checksum, python, request.glibc)
        folder, cached = self.shop.cache.get("environments", key, make, sound)
        installed, modules, links = contents(folder, python.version, request.hidden or plan.candidate.package)
        recipe = self.shop.recipes[plan.candidate.package]
        environment = Environment(
            key=digest(key, plan.base) if plan.base else key,
            executable=str(folder / "bin/python"),
            python=python.version,
            lock=_whole_lock(plan, lock),
            installed=installed,
            modules=modules,
            image=plan.candidate.image,
            image_id=plan.base.id if plan.base else "",
            digest=plan.base.digest if plan.base else "",
            mounts=(str(folder), python.prefix),
            links={"Repository": recipe.repository} if recipe.repository else links,
            tag=recipe.tag,
        )
        return environment, cached

    def _try_import(self, candidate: Candidate, environment: Environment) -> None:
        """This also writes the bytecode of what is imported, which no timed process should pay for."""
        modules = [name for name in self.needs.imports if name in environment.modules]
        companions = {companion.name for companion in self.shop.recipes[candidate.package].companion}
        modules += [module for module, name in self.needs.inferred if name in companions]
        # A GPU build may not import on a cluster's login node.
        if not modules or (self.shop.device == "gpu" and self.shop.question.executor != "local"):
            return
        setting = replace(self.shop.setting, deadline=None)
        donors = [
            str(Path(e.executable).parents[1]) for e in self._imported[-DONORS:] if e.python == environment.python
        ]
        with session(Subject(candidate.id, environment), setting, None) as opened:
            opened.ask("check", min(setting.timeout, 120), modules=modules, donors=donors[::-1])
        self._imported.append(environment)
        # A slow import is for the measuring to judge.
        if opened.failure and opened.failure.status != "timeout":
            raise Unusable(f"it does not import: {opened.failure.reason}")


def _whole_lock(plan: Plan, lock: str) -> str:
    header = (
        f"#\n# The environment of {plan.candidate.id}, for Python {plan.python.minor}. Install it with pip-sync.\n#\n"
    )
    if plan.wheel is None:
        return header + lock
    name, version = parse_wheel_filename(plan.wheel.name)[:2]
    return f"{header}{lock}{name}=={version} \\\n    --hash=sha256:{plan.checksum}\n    # {plan.wheel.name}\n"
