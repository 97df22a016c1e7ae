"""An environment that the user has, be it `--base-env` or a version. It is only ever read."""

import contextlib
import os
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from bisector.cache import digest
from bisector.environments.existing.location import is_marked, python_at, python_of
from bisector.environments.existing.parts import Part, parts_in
from bisector.environments.interpreter import interpreter_of, known_pythons
from bisector.environments.inventory import ALONE, WITH_THE_HOME_FOLDER, ask
from bisector.errors import CannotMeasure, InputError
from bisector.model.candidate import BorrowedPackages, Files
from bisector.packages.installed.distribution import Distribution, distributions_in
from bisector.packages.installed.editable import folders_named_in
from bisector.packages.installed.files import CondaPackage, conda_packages, hash_of, native_libraries
from bisector.packages.wheels import top_modules


class ExistingEnvironment:
    """Its metadata is read at once. Its files, which take seconds, are read only for `parts` and `fingerprint`."""

    def __init__(self, place: str, flags: Sequence[str]) -> None:
        """`place` is its folder or its Python, and `flags` say where that looks for packages."""
        python = python_at(Path(place))
        inventory = ask(str(python), flags)
        interpreter = interpreter_of(inventory)
        if inventory is None or interpreter is None:
            raise InputError(f"{place} has no Python 3 that runs. Check `{python} -V`, or make the environment again.")
        self.place, self.python, self._inventory = place, interpreter, inventory
        self.prefix = Path(os.path.realpath(inventory.prefix))
        folders = (Path(os.path.realpath(entry)) for entry in inventory.search_path if entry.endswith("-packages"))
        self.sites = tuple(dict.fromkeys(filter(os.path.isdir, folders)))
        """Its folders of packages, in the order in which its Python searches them."""
        self._in_each_site = {site: _installed_in(site) for site in self.sites}
        self.distributions: dict[str, Distribution] = {}
        for item in (item for installed in self._in_each_site.values() for item in installed):
            self.distributions.setdefault(item.name, item)

    @property
    def is_cpython(self) -> bool:
        return self._inventory.extension_tag.startswith("cpython-")

    @property
    def owns_its_prefix(self) -> bool:
        return is_marked(self.prefix)

    def has(self, name: str, version: str) -> bool:
        with contextlib.suppress(InvalidVersion):
            return name in self.distributions and Version(self.distributions[name].version) == Version(version)
        return False

    @cached_property
    def _providers(self) -> dict[str, str]:
        last_first = reversed(self.distributions.values())
        return {module: item.name for item in last_first for module in top_modules(item.files)}

    def provider_of(self, module: str) -> str:
        """The distribution behind an import. Empty if it has none."""
        same_name = canonicalize_name(module)
        return same_name if same_name in self.distributions else self._providers.get(module, "")

    @cached_property
    def stamp(self) -> str:
        """Changes when a distribution is installed there, or removed. Not with file times, which a copy loses."""
        marks = [(item.info, _hashes_in(item.info)) for item in self.distributions.values()]
        return digest(self.python, marks, [sorted(set(os.listdir(site)) - {"__pycache__"}) for site in self.sites])

    @cached_property
    def _conda(self) -> dict[str, CondaPackage]:
        return conda_packages(self.prefix)

    @property
    def libraries(self) -> dict[str, str]:
        """conda's native ones, each with its build."""
        return native_libraries(self._conda)

    @property
    def interpreter_files(self) -> Files:
        abi = self._inventory.extension_tag.split("-")[1]
        return Files(digest(self._inventory.build, self.libraries), "conda" if self._conda else "", abi)

    @cached_property
    def parts(self) -> dict[str, Part]:
        """All that could be to blame in it, each with what its files really are."""
        found: dict[str, Part] = {}
        for site, installed in self._in_each_site.items():
            for part in parts_in(site, installed, self._conda):
                found.setdefault(part.name, part)
        return found

    @cached_property
    def fingerprint(self) -> str:
        """Changes with any of its files. Journals hold it: computed otherwise, it would stop older runs resuming."""
        parts = [(part.name, part.version, part.content) for part in self.parts.values()]
        return digest(self.python, self.interpreter_files, parts)

    def borrow(self, names: Collection[str], with_interpreter: bool) -> BorrowedPackages:
        return BorrowedPackages(self.place, self.fingerprint, tuple(sorted(names)), with_interpreter)


def _hashes_in(info: Path) -> list[str]:
    """Of a distribution's metadata, which lists its files. An old `.egg-info` is one file."""
    return [hash_of(str(file)) for file in sorted([info, *info.glob("*")])]


def _with_usable_versions(folder: Path) -> Iterator[Distribution]:
    for item in distributions_in(folder):
        with contextlib.suppress(InvalidVersion):  # its files are still linked, but nothing can ask for it
            yield replace(item, version=str(Version(item.version)))


def _installed_in(site: Path) -> list[Distribution]:
    # An installer can leave an older version's metadata behind.
    oldest_first = sorted(_with_usable_versions(site), key=lambda item: item.info.stat().st_mtime)
    found = list({item.name: item for item in oldest_first}.values())
    for link in sorted(site.glob("*.egg-link")):
        for sources in folders_named_in(link)[:1]:
            own = (item for item in _with_usable_versions(sources) if item.name == canonicalize_name(link.stem))
            found += [replace(item, site=site, egg_link=link.name) for item in own]
    return found


def read_base(python: str) -> ExistingEnvironment:
    return ExistingEnvironment(python_of(python), ALONE)


@cache
def read_existing(place: str) -> ExistingEnvironment:
    """One that is a version, and so is measured with all that its Python runs. It is kept until `forget_existing`."""
    existing = ExistingEnvironment(place, WITH_THE_HOME_FOLDER)
    if existing.python.minor not in known_pythons():
        raise InputError(f"{place} has Python {existing.python.minor}. Give an environment with 3.6 or later.")
    if not existing.is_cpython:
        raise InputError(f"{place} is not CPython, which is all that can be measured. Give another.")
    return existing


def forget_existing() -> None:
    read_existing.cache_clear()


def unchanged_environment(borrowed: BorrowedPackages) -> ExistingEnvironment:
    """The one that they are borrowed from. Refuses it if it is no longer what the run began with."""
    with contextlib.suppress(InputError):
        if (existing := read_existing(borrowed.place)).fingerprint == borrowed.fingerprint:
            return existing
    raise CannotMeasure(
        f"The environment {borrowed.place} has changed or gone since the run began, so its timings do not belong "
        "together. Put it back as it was and resume, or start a new run."
    )
