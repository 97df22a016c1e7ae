"""Fetches one file into the cache, and checks it.

uv downloads everything else. It cannot download a wheel without unpacking it, and unpacking would disturb a block.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path

from bisector.activity import Activity
from bisector.cache import Cache, digest
from bisector.errors import CannotMeasure, Unusable
from bisector.packages.index.files import File
from bisector.packages.index.http import Http, Incomplete
from bisector.packages.places import local_path
from bisector.words import size_text

CHUNK = 1 << 18
"""Bytes. Large enough that Python's work for each is nothing, and small enough to stop soon on a slow link."""
WORTH_A_LINE = 5e6
"""Bytes. A smaller download is over before anyone wonders what is going on."""


@dataclass(frozen=True)
class LocalFile:
    path: Path
    sha256: str


def _hash_of(path: Path, kind: str) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.new(kind, usedforsecurity=False)).hexdigest()


def hashed(path: Path) -> LocalFile:
    return LocalFile(path, _hash_of(path, "sha256"))


def _check(file: File, got: LocalFile) -> None:
    if file.sha256:
        kind, listed, found = "SHA-256", file.sha256, got.sha256
    elif file.other_hash:
        kind, _, listed = file.other_hash.partition("=")
        found = _hash_of(got.path, kind)
    else:
        return
    if found != listed.lower():
        raise CannotMeasure(
            f"{file.name} has the {kind} hash {found[:12]}…, but the index lists {listed[:12]}…. "
            "It was not installed. Check the index or its mirror."
        )


def _key(file: File) -> str:
    return digest(file.sha256 or file.other_hash or file.url, file.name)


def is_at_hand(file: File, cache: Cache) -> bool:
    return bool(local_path(file.url) or cache.find("wheels", _key(file)))


def fetch(
    file: File, http: Http, cache: Cache, activity: Activity, between_chunks: Callable[[], None] = lambda: None
) -> LocalFile:
    """`between_chunks` may wait, or raise to drop the download."""
    if path := local_path(file.url):
        if not path.is_file():
            raise Unusable(f"{file.name} is listed, but is not there")
        got = hashed(path)
        _check(file, got)
        return got

    def make(folder: Path) -> None:
        target = folder / file.name
        got = http.whole(f"download {file.name}", lambda: _receive(file, target, http, activity, between_chunks))
        _check(file, got)
        (folder / "sha256").write_text(got.sha256)

    folder, _ = cache.get("wheels", _key(file), make)
    return LocalFile(folder / file.name, (folder / "sha256").read_text())


def _receive(file: File, target: Path, http: Http, activity: Activity, between_chunks: Callable[[], None]) -> LocalFile:
    activity.check()
    with http.get(file.url, {"Accept-Encoding": "identity"}) as response, target.open("wb") as out:
        if response.status_code in (HTTPStatus.NOT_FOUND, HTTPStatus.GONE):
            raise Unusable(f"the index lists {file.name}, but the file is gone")
        response.raise_for_status()
        size = file.size or int(response.headers.get("Content-Length", 0))
        text = f"downloading {file.name.split('-')[0]} {file.version} ({size_text(size)})"
        checksum = hashlib.sha256()
        with activity.doing(text, size, announce=size > WORTH_A_LINE) as task:
            for chunk in response.iter_content(CHUNK):
                activity.check()
                between_chunks()
                out.write(chunk)
                checksum.update(chunk)
                task.done += len(chunk)
    if task.done < file.size:
        raise Incomplete("the transfer was cut short")
    return LocalFile(target, checksum.hexdigest())
