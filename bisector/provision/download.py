"""Fetches one file into the cache, and checks it."""

import hashlib
from itertools import count
from pathlib import Path

from bisector.errors import CannotMeasure, Unusable
from bisector.provision.activity import Activity
from bisector.provision.cache import Cache, digest
from bisector.provision.http import Http, Incomplete, persist
from bisector.provision.index import File
from bisector.provision.sources import local_path
from bisector.provision.transfer import Pace, Transfer
from bisector.words import size_text


def _hash_of(path: Path, kind: str) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.new(kind, usedforsecurity=False)).hexdigest()


def sha256_of(path: Path) -> str:
    return _hash_of(path, "sha256")


def _check(file: File, path: Path, sha256: str) -> None:
    if file.sha256:
        kind, listed, found = "SHA-256", file.sha256, sha256
    else:
        kind, _, listed = file.other_hash.partition("=")
        found = _hash_of(path, kind) if listed else ""
    if found != listed.lower():
        raise CannotMeasure(
            f"{file.name} has the {kind} hash {found[:12]}…, but the index lists {listed[:12]}…. "
            "It was not installed. Check the index or its mirror."
        )


def _key(file: File) -> str:
    return digest(file.sha256 or file.other_hash or file.url, file.name)


def cached(cache: Cache, file: File) -> bool:
    return bool(local_path(file.url) or cache.find("wheels", _key(file)))


def fetch(file: File, http: Http, cache: Cache, activity: Activity, pace: Pace = lambda _: None) -> tuple[Path, str]:
    """The file's path and hash."""
    if path := local_path(file.url):
        if not path.is_file():
            raise Unusable(f"{file.name} is listed, but is not there")
        _check(file, path, found := sha256_of(path))
        return path, found

    tries = count()

    def attempt(target: Path) -> str:
        with http.get(file.url, stream=True) as response, target.open("w+b") as out:
            if response.status_code in (404, 410):
                raise Unusable(f"the index lists {file.name}, but the file is gone")
            response.raise_for_status()
            size = file.size or int(response.headers.get("Content-Length", 0))
            text = f"downloading {file.name.split('-')[0]} {file.version} ({size_text(size)})"
            with activity.doing(text, size, announce=size > 5e6) as task:
                # A server may refuse parts, or so many connections, so only the first try asks for them.
                found = Transfer(http, file.url, out.fileno(), task, pace, next(tries) == 0).receive(response)
            if task.done < file.size:
                raise Incomplete("the transfer was cut short")
        return found

    def make(folder: Path) -> None:
        found = persist(f"download {file.name}", lambda: attempt(folder / file.name))
        _check(file, folder / file.name, found)
        (folder / "sha256").write_text(found)

    folder, _ = cache.get("wheels", _key(file), make)
    return folder / file.name, (folder / "sha256").read_text()
