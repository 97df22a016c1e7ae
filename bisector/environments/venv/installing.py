"""From a lock to a venv in the cache, and what that holds."""

import re
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from packaging.version import Version

from bisector.cache import digest
from bisector.environments.existing.base_lock import ENTRY, DividedLock, divide
from bisector.environments.existing.borrowing import EDITABLE_HOOK, borrowed_layers, host_of, lay_over, with_borrowed
from bisector.environments.existing.layer import Layer
from bisector.environments.existing.links import BYTECODE_HOOK
from bisector.environments.gpu.frameworks import with_places_of_builds
from bisector.environments.gpu.libraries import with_cuda
from bisector.environments.projects import with_project_folders, without_wheels
from bisector.environments.recipes import Recipes
from bisector.environments.target import Target
from bisector.environments.venv.isolation import GUARD, add_guard, is_as_sealed, seal, unshare, write_out
from bisector.environments.venv.linked import link_venv
from bisector.environments.venv.resolve import platform_options
from bisector.environments.venv.specification import Specification
from bisector.model.candidate import Environment
from bisector.packages.index.files import File, by_version
from bisector.packages.installed.contents import build_of_wheel, is_written_over, read_contents
from bisector.packages.installed.files import hash_of
from bisector.packages.places import local_path
from bisector.packages.uv import Uv
from bisector.packages.wheels import installed_paths


@dataclass(frozen=True)
class Installer:
    uv: Uv
    recipes: Recipes
    target: Target

    def install(self, spec: Specification, lock: str) -> tuple[Environment, bool]:
        """The environment, and whether it came from the cache."""
        base, candidate = self.target.base_env, spec.candidate
        divided = divide(spec, lock, base, self.recipes)
        own_wheels = list(dict.fromkeys(spec.projects.values())) if candidate.code else []
        to_install = without_wheels(divided.to_install, own_wheels)
        layers = [*borrowed_layers(candidate), *([Layer.of_base(base, divided.hidden)] if base else [])]
        spoilt: list[Path] = []

        def is_sound(folder: Path) -> bool:
            if not is_as_sealed(folder):
                spoilt.append(folder)
                return False
            return (folder / "bin/python").exists()

        def make(folder: Path) -> None:
            self._fill(folder, spec, to_install, afresh=bool(spoilt))
            unshare(folder, self.uv.activity.check)
            add_guard(folder)
            if layers:
                lay_over(folder, layers, bytecode)
            seal(folder)

        without_comments = re.sub(r"\s*# via.*", "", without_wheels(divided.lock, own_wheels))
        wheel = spec.wheel.sha256 if spec.wheel else ""
        over: tuple[object, ...] = ()
        if layers:
            bytecode, _ = self.uv.cache.get("wheels", digest("borrowed bytecode"), lambda _: None)
            over = base and base.stamp, candidate.borrowed, bytecode, BYTECODE_HOOK, EDITABLE_HOOK
        files = self._files_with_no_hash(to_install)
        key = digest(without_comments, wheel, files, spec.python, spec.request.glibc, GUARD, *over)
        folder, cached = self.uv.cache.get("environments", key, make, is_sound)
        if not cached:
            self.uv.activity.start(partial(write_out, folder))
        if own_wheels:
            environment = self._with_own_wheels(spec, divided, folder, key, own_wheels)
        else:
            environment = self._describe(spec, divided, folder, key)
        if layers:
            environment = replace(environment, mounts=(*environment.mounts, str(bytecode)))
        if candidate.borrowed:
            environment = with_borrowed(environment, candidate)
        if self.target.device == "gpu":
            with_its_cuda = replace(self.target, base_env=host_of(candidate) or base)
            environment = with_cuda(environment, self.uv, self.recipes, with_its_cuda)
        return environment, cached

    def _with_own_wheels(
        self, spec: Specification, divided: DividedLock, venv: Path, shared_key: str, wheels: list[Path]
    ) -> Environment:
        """Commits with the same lock share a venv. Each lays its own project over that."""

        def make(folder: Path) -> None:
            link_venv(venv, folder, [path for wheel in wheels for path in installed_paths(wheel)])
            options = ["--no-deps", "--link-mode=copy", *map(str, wheels)]
            self.uv.install("the project does not install", folder, options)
            seal(folder)

        key = digest("own wheels", str(venv), list(map(build_of_wheel, wheels)))
        folder, _ = self.uv.cache.get("environments", key, make, is_as_sealed)
        environment = self._describe(spec, divided, folder, key)
        return replace(environment, shared_key=shared_key, mounts=(*environment.mounts, str(venv)))

    def _files_with_no_hash(self, lock: str) -> list[tuple[File, str]]:
        """Each with its hash, if it is on disk. uv hashes a file only if it has to read it, and without a hash a pin
        does not say what is installed: a wheel may be built again under its old version, or lie in two folders."""
        pins = [entry for entry in ENTRY.finditer(lock) if entry["version"] and "--hash=" not in entry[0]]
        releases = (by_version(self.uv.index.files(pin["name"])).get(Version(pin["version"]), []) for pin in pins)
        return [(file, _hash_on_disk(file)) for files in releases for file in files]

    def _fill(self, folder: Path, spec: Specification, lock: str, afresh: bool) -> None:
        """An earlier copy that was spoilt may have taken a shared file in uv's cache with it: then it is `afresh`."""
        request, places = spec.request, replace(spec.request.places, stubs="")
        places = with_places_of_builds(places, lock, self.recipes, self.uv.index, self.target)
        self.uv.make_venv("no venv could be made", folder, spec.python.path)
        (folder / "lock.txt").write_text(lock)
        if not lock.strip() and not spec.wheel:
            return
        # `==1.0` would also take 1.0+cpu.
        (folder / "exact.txt").write_text(re.sub(r"^([\w.-]+)==", r"\1===", lock, flags=re.MULTILINE))
        options = ["--no-deps", "--link-mode=hardlink", *platform_options(request.glibc)]
        options += ["--no-cache"] if afresh else []
        own = [str(spec.wheel.path)] if spec.wheel else []
        self.uv.install("it does not install", folder, [*options, "-r", "exact.txt", *own], places)
        if own and request.hidden and is_written_over(folder, request.hidden):
            # The candidate's files must be on top. `--reinstall-package` would unpack its wheel a second time.
            self.uv.uninstall("it does not install", folder, request.hidden)
            self.uv.install("it does not install", folder, [*options, *own], places)

    def _describe(self, spec: Specification, divided: DividedLock, folder: Path, key: str) -> Environment:
        candidate, image = spec.candidate, spec.image
        own = spec.request.hidden or (candidate.distribution if candidate.source.in_base else None)
        found = read_contents(folder, spec.python.version, candidate.package, own)
        recipe = self.recipes[candidate.package]
        base = self.target.base_env
        supplied = [base.distributions[name] for name, _ in divided.supplied] if base else []
        return Environment(
            key=digest(key, image) if image else key,
            executable=str(folder / "bin/python"),
            python=spec.python.version,
            lock=_whole_lock(spec, divided.lock),
            installed=found.installed,
            modules=found.modules,
            image=candidate.image,
            image_id=image.id if image else "",
            digest=image.digest if image else "",
            mounts=(str(folder), spec.python.prefix),
            links={"Repository": recipe.repository} if recipe.repository else found.links,
            tag=recipe.tag,
            has_programs=found.has_programs,
            projects={str(project): build_of_wheel(wheel) for project, wheel in spec.projects.items()},
            from_base=tuple(item.name for item in supplied),
            unpublished=tuple(item.name for item in supplied if not item.is_from_an_index),
            checkouts=tuple(item.name for item in supplied if item.is_from_a_checkout),
        )


def _hash_on_disk(file: File) -> str:
    path = local_path(file.url)
    return hash_of(str(path)) if path else ""


def _whole_lock(spec: Specification, lock: str) -> str:
    """With a heading, and with the package itself, which was hidden from the resolver's lock."""
    heading = f"The environment of {spec.candidate.id}, for Python {spec.python.minor}. Install it with pip-sync."
    own = ""
    if spec.wheel:
        [(name, version)] = spec.own_version.items()
        own = f"{name}=={version} \\\n    --hash=sha256:{spec.wheel.sha256}\n    # {spec.wheel.path.name}\n"
    return f"#\n# {heading}\n#\n{own}{with_project_folders(lock, spec.projects)}"
