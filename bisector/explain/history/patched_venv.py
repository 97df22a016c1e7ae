"""A copy of a venv, made of links, in which some of one package's files are replaced or left out."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from pathlib import Path

from bisector.cache import Cache, digest
from bisector.environments.venv.isolation import is_as_sealed, seal
from bisector.environments.venv.linked import link_venv
from bisector.model.candidate import Environment


def patched(
    base: Environment,
    replaced: Mapping[str, str],
    removed: Collection[str],
    contents: Callable[[Collection[str]], Mapping[str, bytes]],
    cache: Cache,
) -> Environment:
    """Paths are under site-packages. `replaced` has a hash for each, for which `contents` gives the file."""
    venv, site = Path(base.mounts[0]), Path(base.site).relative_to(base.mounts[0])

    def make(folder: Path) -> None:
        files = contents(set(replaced.values()))
        link_venv(venv, folder, {*replaced, *removed})
        for name, blob in replaced.items():
            _write(folder / site, name, files[blob])
        seal(folder)

    key = digest("overlay", str(venv), sorted(replaced.items()), sorted(removed))
    folder, _ = cache.get("environments", key, make, is_as_sealed)
    return replace(base, key=key, executable=str(folder / "bin/python"), mounts=(str(folder), *base.mounts))


def _write(site: Path, name: str, data: bytes) -> None:
    path = site / name
    if not path.parent.resolve().is_relative_to(site.resolve()):
        raise NotADirectoryError(f"{name} would be written outside the overlay")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
