"""The files that a project has, on indexes and in `--find-links` places."""

import contextlib
import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC
from pathlib import Path
from typing import Any

import pypi_simple
from packaging.utils import canonicalize_name, parse_sdist_filename, parse_wheel_filename
from packaging.version import Version

from bisector.errors import CannotMeasure
from bisector.model.question import Sources
from bisector.privacy import USER_INFO, hide_secrets
from bisector.provision.cache import Cache, digest
from bisector.provision.http import Http, Incomplete, persist
from bisector.provision.sources import local_path
from bisector.text import read_text

OTHER_HASHES = ("sha512", "sha384", "sha224", "blake2b", "sha1", "md5")


@dataclass(frozen=True)
class File:
    name: str
    version: str
    url: str
    sha256: str = ""
    size: int = 0
    uploaded: str = ""
    yanked: bool = False
    requires_python: str = ""
    other_hash: str = ""
    """Such as "md5=…": an index need not use SHA-256."""

    @property
    def is_wheel(self) -> bool:
        return self.name.endswith(".whl")


def _version(filename: str, project: str) -> str | None:
    """As the file spells it; None for another project's file, or one that cannot be installed."""
    with contextlib.suppress(ValueError):
        wheel = filename.endswith(".whl")
        if (parse_wheel_filename(filename) if wheel else parse_sdist_filename(filename))[0] == project:
            stem = filename.removesuffix(".tar.gz").removesuffix(".zip")
            return filename.split("-")[1] if wheel else stem.rpartition("-")[2]
    return None


def _files(packages: Sequence[Any], project: str) -> list[File]:
    return [
        File(
            item.filename,
            version,
            USER_INFO.sub("", item.url),
            item.digests.get("sha256", ""),
            item.size or 0,
            item.upload_time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ") if item.upload_time else "",
            bool(item.is_yanked),
            item.requires_python or "",
            next((f"{kind}={item.digests[kind]}" for kind in OTHER_HASHES if kind in item.digests), ""),
        )
        for item in packages
        if (version := _version(item.filename, project))
    ]


def _local(path: Path, project: str) -> list[File]:
    if path.suffix in (".html", ".htm"):
        return _files(pypi_simple.ProjectPage.from_html(project, read_text(path), path.as_uri()).packages, project)
    paths = [path] if path.is_file() else sorted(path.glob("*"))
    found = ((file, _version(file.name, project)) for file in paths)
    return [File(file.name, version, file.as_uri(), size=file.stat().st_size) for file, version in found if version]


class Index:
    def __init__(self, sources: Sources, cache: Cache) -> None:
        self.sources, self._cache = sources, cache
        main = sources.index_url or pypi_simple.PYPI_SIMPLE_ENDPOINT
        self.indexes = [] if sources.no_index else [main, *sources.extra_index_urls]
        self.http = Http([*self.indexes, *sources.find_links])
        self.offline: set[str] = set()
        """Places that did not answer, and whose listings come from the cache."""
        self._unreachable: set[str] = set()
        self._listings: dict[tuple[str, str], list[File]] = {}

    def __str__(self) -> str:
        named = [] if self.sources.no_index else [self.sources.index_url or "the default index"]
        places = [*named, *self.indexes[1:], *self.sources.find_links]
        return hide_secrets(", ".join(places)) or "no source at all (--no-index without --find-links)"

    def files(self, project: str) -> list[File]:
        """From the user's sources. A file that several of them hold is taken from the first."""
        places = [(place, False) for place in self.indexes] + [(place, True) for place in self.sources.find_links]
        found = [file for place, flat in places for file in self.files_at(place, project, flat)]
        return list({file.name: file for file in reversed(found)}.values())

    def optional(self, place: str, project: str, flat: bool = False) -> list[File]:
        """From a place that a recipe suggests. Many networks block these, which is no error."""
        if self.sources.no_index or place in self._unreachable:
            return []
        try:
            return self.files_at(place, project, flat, tries=1)
        except CannotMeasure:
            self._unreachable.add(place)
            return []

    def files_at(self, place: str, project: str, flat: bool = False, tries: int = 4) -> list[File]:
        project = canonicalize_name(project)
        if (place, project) not in self._listings:
            if path := local_path(place):
                path = path if flat else path / project
                page = path / "index.html"
                found = _local(page if page.is_file() and not flat else path, project)
            else:
                found = self._remote(place, project, flat, tries)
            self._listings[place, project] = found
        return self._listings[place, project]

    def _remote(self, place: str, project: str, flat: bool, tries: int) -> list[File]:
        bare = USER_INFO.sub("", place)
        key = digest("listing", bare, project)
        if place not in self.offline or self._cache.recall(key) is None:
            url = bare if flat else f"{bare.rstrip('/')}/{project}/"
            try:
                found = persist(f"list {project} at {url}", lambda: self._fetch(url, place, project), tries)
            except CannotMeasure:
                if self._cache.recall(key) is None:
                    raise
                self.offline.add(place)
            else:
                self._cache.remember(key, [dataclasses.astuple(file) for file in found])
                return found
        return [File(*fields) for fields in self._cache.recall(key)]

    def _fetch(self, url: str, place: str, project: str) -> list[File]:
        response = self.http.get(url, pypi_simple.ACCEPT_JSON_PREFERRED)
        # An index kept in a storage bucket says 403 for a project that it lacks.
        if response.status_code == 404 or (response.status_code == 403 and place not in self.indexes[:1]):
            return []
        if not response.ok:
            raise CannotMeasure(
                f"{url} answered {response.status_code} {response.reason}. Give credentials in the address, "
                "in pip's settings or in ~/.netrc."
            )
        try:
            return _files(pypi_simple.ProjectPage.from_response(response, project).packages, project)
        except (ValueError, pypi_simple.UnsupportedRepoVersionError) as error:
            raise Incomplete(f"its answer is not an index page ({type(error).__name__})") from None


def by_version(files: Sequence[File]) -> dict[Version, list[File]]:
    """In version order."""
    found: dict[Version, list[File]] = {}
    for file in files:
        found.setdefault(Version(file.version), []).append(file)
    return dict(sorted(found.items()))
