"""From a lock to a venv in the cache, and what that holds."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from bisector.cache import digest
from bisector.model.candidate import Environment
from bisector.environments.existing.base_share import Share, share
from bisector.environments.existing.base_stubs import stubs_of
from bisector.environments.existing.borrowing import EDITABLE_HOOK, borrow, folders_of, keep_bytecode_out, with_loans
from bisector.environments.existing.environment import lender
from bisector.environments.gpu.frameworks import with_places_of_builds
from bisector.environments.gpu.libraries import with_cuda
from bisector.packages.installed.contents import build_of_wheel, contents, shares_files
from bisector.environments.venv.isolation import GUARD, add_guard, seal, unshare
from bisector.environments.existing.links import BYTECODE_HOOK, lay_over
from bisector.environments.venv.specification import Order
from bisector.environments.projects import with_folders
from bisector.environments.recipes import Recipes
from bisector.environments.venv.resolve import platform_options
from bisector.environments.target import Target
from bisector.packages.uv import Uv


@dataclass(frozen=True)
class Installer:
    uv: Uv
    recipes: Recipes
    target: Target

    def install(self, order: Order, lock: str) -> tuple[Environment, bool]:
        """The environment, and whether it came from the cache."""
        base, loans = self.target.base_env, order.candidate.loans
        shared = share(order, lock, base, self.recipes)
        spoilt: list[Path] = []

        def is_sound(folder: Path) -> bool:
            if (folder / "seal").read_text() != seal(folder):
                spoilt.append(folder)
                return False
            return (folder / "bin/python").exists()

        def make(folder: Path) -> None:
            self._fill(folder, order, shared.to_install, afresh=bool(spoilt))
            unshare(folder)
            add_guard(folder)
            if loans:
                borrow(folder, loans, bytecode)
            if base:
                lay_over(folder, base, shared.hidden, bytecode=stubs_of(base, self.uv.cache) / "bytecode")
            if loans:
                of_base = map(str, (*base.sites, base.prefix / "lib") if base else ())
                keep_bytecode_out(folder, [*folders_of(loans), *of_base], bytecode)
            (folder / "seal").write_text(seal(folder))

        without_comments = re.sub(r"\s*# via.*", "", shared.lock)
        wheel = order.wheel.sha256 if order.wheel else ""
        over: tuple[object, ...] = (base.fingerprint, BYTECODE_HOOK) if base else ()
        if loans:
            bytecode, _ = self.uv.cache.get("wheels", digest("borrowed bytecode"), lambda _: None)
            over += (loans, bytecode, BYTECODE_HOOK, EDITABLE_HOOK)
        key = digest(without_comments, wheel, order.python, order.request.glibc, GUARD, *over)
        folder, cached = self.uv.cache.get("environments", key, make, is_sound)
        environment = self._describe(order, shared, folder, key)
        if loans:
            environment = with_loans(environment, loans)
        if self.target.device == "gpu":
            with_its_cuda = next((lender(loan).base for loan in loans if loan.with_interpreter), base)
            environment = with_cuda(environment, self.uv, self.recipes, replace(self.target, base_env=with_its_cuda))
        return environment, cached

    def _fill(self, folder: Path, order: Order, lock: str, afresh: bool) -> None:
        """An earlier copy that was spoilt may have taken a shared file in uv's cache with it: then it is `afresh`."""
        request, places = order.request, replace(order.request.places, stubs="")
        places = with_places_of_builds(places, lock, self.recipes, self.uv.index, self.target)
        self.uv("no venv could be made", ["venv", "--allow-existing", folder, "--python", order.python.path])
        (folder / "lock.txt").write_text(lock)
        if order.candidate.loans and not lock and not order.wheel:
            return
        # `==1.0` would also take 1.0+cpu.
        (folder / "exact.txt").write_text(re.sub(r"^([\w.-]+)==", r"\1===", lock, flags=re.MULTILINE))
        install = ["pip", "install", "--python", str(folder), "--no-deps", "--link-mode=hardlink"]
        install += [*platform_options(request.glibc), *(["--no-cache"] if afresh else [])]
        own = [str(order.wheel.path)] if order.wheel else []
        self.uv("it does not install", [*install, "-r", "exact.txt", *own], places, cwd=folder)
        if own and request.hidden and shares_files(folder, request.hidden):
            # The candidate's files must be on top. `--reinstall-package` would unpack its wheel a second time.
            self.uv("it does not install", ["pip", "uninstall", "--python", folder, request.hidden])
            self.uv("it does not install", [*install, *own], places, cwd=folder)

    def _describe(self, order: Order, shared: Share, folder: Path, key: str) -> Environment:
        candidate, image = order.candidate, order.image
        own = order.request.hidden or (candidate.distribution if candidate.source.in_base else None)
        found = contents(folder, order.python.version, candidate.package, own)
        recipe = self.recipes[candidate.package]
        supplied = [self.target.base_env.held[name] for name, _ in shared.supplied] if self.target.base_env else []
        return Environment(
            key=digest(key, image) if image else key,
            executable=str(folder / "bin/python"),
            python=order.python.version,
            lock=_whole_lock(order, shared.lock),
            installed=found.installed,
            modules=found.modules,
            image=candidate.image,
            image_id=image.id if image else "",
            digest=image.digest if image else "",
            mounts=(str(folder), order.python.prefix),
            links={"Repository": recipe.repository} if recipe.repository else found.links,
            tag=recipe.tag,
            has_programs=found.has_programs,
            projects={str(project): build_of_wheel(wheel) for project, wheel in order.projects.items()},
            from_base=tuple(item.name for item in supplied),
            unpublished=tuple(item.name for item in supplied if not item.is_from_an_index),
            checkouts=tuple(item.name for item in supplied if item.is_from_a_checkout),
        )


def _whole_lock(order: Order, lock: str) -> str:
    """With a heading, and with the package itself, which was hidden from the resolver's lock."""
    heading = f"The environment of {order.candidate.id}, for Python {order.python.minor}. Install it with pip-sync."
    own = ""
    if order.wheel:
        [(name, version)] = order.own_version.items()
        own = f"{name}=={version} \\\n    --hash=sha256:{order.wheel.sha256}\n    # {order.wheel.path.name}\n"
    return f"#\n# {heading}\n#\n{own}{with_folders(lock, order.projects)}"
