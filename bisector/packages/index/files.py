"""The files of a project, as an index or a folder lists them."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import pypi_simple
from packaging.utils import parse_sdist_filename, parse_wheel_filename
from packaging.version import Version

from bisector.privacy import without_login
from bisector.text import read_text

OTHER_HASHES = ("sha512", "sha384", "sha224", "blake2b", "sha1", "md5")
"""The strongest first."""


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


def moment(time: datetime) -> str:
    """The one form in which times are kept, so that they can be compared as text."""
    return time.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _version(filename: str, project: str) -> str | None:
    """As the file spells it; None for another project's file, or one that cannot be installed."""
    with contextlib.suppress(ValueError):
        if filename.endswith(".whl"):
            return filename.split("-")[1] if parse_wheel_filename(filename)[0] == project else None
        if parse_sdist_filename(filename)[0] == project:
            return filename.removesuffix(".tar.gz").removesuffix(".zip").rpartition("-")[2]
    return None


def files_on_page(page: pypi_simple.ProjectPage, project: str) -> list[File]:
    return [
        File(
            name=item.filename,
            version=version,
            url=without_login(item.url),
            sha256=item.digests.get("sha256", ""),
            size=item.size or 0,
            uploaded=moment(item.upload_time) if item.upload_time else "",
            yanked=bool(item.is_yanked),
            requires_python=item.requires_python or "",
            other_hash=next((f"{kind}={item.digests[kind]}" for kind in OTHER_HASHES if kind in item.digests), ""),
        )
        for item in page.packages
        if (version := _version(item.filename, project))
    ]


def files_on_disk(path: Path, project: str) -> list[File]:
    """`path` is a page, a folder, or one file."""
    if path.suffix in (".html", ".htm"):
        return files_on_page(pypi_simple.ProjectPage.from_html(project, read_text(path), path.as_uri()), project)
    return [
        File(file.name, version, file.as_uri(), size=file.stat().st_size)
        for file in ([path] if path.is_file() else sorted(path.glob("*")))
        if (version := _version(file.name, project))
    ]


def by_version(files: Sequence[File]) -> dict[Version, list[File]]:
    """In version order."""
    found: dict[Version, list[File]] = {}
    for file in files:
        found.setdefault(Version(file.version), []).append(file)
    return dict(sorted(found.items()))
