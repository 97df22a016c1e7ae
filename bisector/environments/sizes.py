"""What a candidate's dependencies weigh, from the index's word, before any is downloaded."""

import contextlib
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from bisector.cache import Cache
from bisector.environments.gpu.frameworks import frameworks_in, versions_in
from bisector.environments.interpreter import minor_of
from bisector.environments.projects import path_of
from bisector.environments.recipes import Era
from bisector.environments.venv.building import VenvBuilder
from bisector.environments.venv.resolve import Request, cutoffs, resolve
from bisector.errors import BisectorError, Unusable
from bisector.model.candidate import Candidate
from bisector.packages.index.files import File
from bisector.packages.places import local_path
from bisector.packages.uv import Uv
from bisector.packages.wheels import best_file
from bisector.words import base_name

LARGEST_TO_LOOK_INTO = 30e6
"""Bytes of a wheel whose dependencies uv is asked for. From some indexes, it has to read all of the wheel for that."""
MEGABYTE = 10**6


@dataclass(frozen=True)
class Weight:
    size: int
    is_remote: bool = True
    pin: str = ""
    """Empty for a rough figure, which stands for no one release."""


def weigh(candidate: Candidate, venvs: VenvBuilder) -> list[Weight]:
    """All that it would install beside its own wheel."""
    source = candidate.source
    if not source.swappable:
        return []
    era = venvs.era(candidate)
    is_looked_into = source.published and 0 < source.size < LARGEST_TO_LOOK_INTO
    try:
        request = _request(candidate, era, venvs, is_looked_into)
    except Unusable:
        return []
    uv, day = venvs.uv.with_places(candidate.indexes), cutoffs(candidate)[0].moment
    found = _resolved(uv, request, minor_of(candidate.python), day) if request.requirements else []
    if found and venvs.target.device == "gpu":
        found += _cuda_to_come(found, venvs)
    if not source.names_package:
        return [Weight(source.size)] if found is None else found
    is_light_build = bool(source.channel) and venvs.target.device == "cpu"
    has_a_base = venvs.target.base_env is not None and candidate.distribution in venvs.target.base_env.distributions
    if (is_looked_into and found is not None) or is_light_build or has_a_base:
        return found or []
    return [*(found or []), Weight(era.dependencies_mb * MEGABYTE)]


def _cuda_to_come(found: list[Weight], venvs: VenvBuilder) -> list[Weight]:
    """A framework among the dependencies gets its CUDA only when the candidate is built."""
    versions, base = versions_in("\n".join(weight.pin for weight in found)), venvs.target.base_env
    if any(name.startswith("nvidia-") for name in versions):
        return []
    frameworks = frameworks_in(versions, venvs.recipes, venvs.uv.index, venvs.target)
    new = [item for item in frameworks if not (base and item.distribution in base.distributions)]
    megabytes = sum(item.recipe.era_for(str(item.version), "gpu").dependencies_mb for item in new)
    return [Weight(megabytes * MEGABYTE)] if megabytes else []


def _request(candidate: Candidate, era: Era, venvs: VenvBuilder, with_the_package: bool) -> Request:
    """A project's folder is not built for this. What it says that it requires stands for it."""
    request = venvs.request(candidate, era, candidate.distribution, ())
    request.requirements = [line for line in request.requirements if not ((path := path_of(line)) and path.is_dir())]
    if candidate.pins is None:
        request.requirements += venvs.needs.of_projects
    if with_the_package:
        extras = ",".join((*era.extras, *venvs.needs.extras))
        request.overrides = [f"{candidate.distribution}[{extras}]=={candidate.version}"]
        request.requirements += request.overrides
        request.hidden = candidate.distribution
    elif candidate.source.names_package and not candidate.source.in_base:
        request.omit.append(candidate.distribution)
    return request


def _resolved(uv: Uv, request: Request, python: str, cutoff: str) -> list[Weight] | None:
    """None where it does not resolve. The build will then try other days, and say why."""
    with contextlib.suppress(Unusable, BisectorError):
        return list(_weights(tomllib.loads(resolve(uv, request, python, cutoff, as_pylock=True)), python))
    return None


def _weights(table: dict[str, Any], python: str) -> Iterator[Weight]:
    for package in table.get("packages", []):
        files = [
            _file(entry) for entry in package.get("wheels") or [package.get("sdist") or package.get("archive")] if entry
        ]
        if file := best_file(files, python):
            yield Weight(file.size, local_path(file.url) is None, f"{package['name']}=={package.get('version')}")


def _file(entry: dict[str, Any]) -> File:
    place = entry.get("url") or entry["path"]
    path = local_path(place)
    size = entry.get("size") or (path.stat().st_size if path and path.is_file() else 0)
    return File(entry.get("name") or unquote(base_name(place)), "", place, size=size)


def already_fetched(cache: Cache) -> set[str]:
    """The pins that some environment in the cache has."""
    found: set[str] = set()
    for lock in (cache.root / "environments").glob("*/lock.txt"):
        with contextlib.suppress(OSError):
            found.update(re.findall(r"^\S+==\S+", lock.read_text(), re.MULTILINE))
    return found
