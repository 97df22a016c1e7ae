"""What the files of an environment really are. A version number does not tell: they may have been edited."""

import base64
import contextlib
import hashlib
import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

CODE = re.compile(r"\.(py|pth|so(\.[\d.]+)?)$")
"""Of the files that no installer lists, only these count. The others are mostly caches."""
NATIVE = re.compile(r"\.so(\.[\d.]+)?$")
LARGE = 1 << 20
"""Bytes. A larger file is read only if its size or time shows a change, since CUDA alone has gigabytes."""
PACKAGES_FOLDER = "site-packages/"


class AsInstalled(NamedTuple):
    """A file as its installer left it."""

    sha256: str = ""
    """In the form that a RECORD has. Empty where it is not known."""
    size: int | None = None
    when: float = 0.0
    """When the list was written."""


def site_of(venv: Path) -> Path:
    """The folder of packages of a venv that we have made."""
    [site] = venv.glob("lib/python*/site-packages")
    return site


def _as_in_a_record(hash_bytes: bytes) -> str:
    return "sha256=" + base64.urlsafe_b64encode(hash_bytes).rstrip(b"=").decode()


@cache
def _read_hash(path: str, size: int, modified: int) -> str:
    with open(path, "rb") as file:
        return _as_in_a_record(hashlib.file_digest(file, "sha256").digest())


def hash_of(path: str, listed: AsInstalled | None = None) -> str:
    """Empty for a file that is gone, or that we may not read."""
    with contextlib.suppress(OSError):
        stat = os.stat(path)
        if listed and listed.sha256 and LARGE < stat.st_size == listed.size and stat.st_mtime <= listed.when:
            return listed.sha256
        return _read_hash(path, stat.st_size, stat.st_mtime_ns)
    return ""


def is_content(path: str) -> bool:
    """Metadata and bytecode differ between two installations of one wheel."""
    return not (path.partition("/")[0].endswith("-info") or path.endswith(".pyc"))


def files_in(folder: Path) -> Iterator[str]:
    """By their paths from it. A package that is a link to elsewhere is followed."""
    for name in sorted(set(os.listdir(folder)) - {"__pycache__"}):
        if not (folder / name).is_dir():
            yield name
        for parent, folders, files in os.walk(folder / name):
            folders[:] = sorted(set(folders) - {"__pycache__"})
            inside = os.path.relpath(parent, folder)
            yield from (f"{inside}/{file}" for file in sorted(files))


@dataclass(frozen=True)
class CondaPackage:
    name: str
    build: str
    """Its version and its build string."""
    depends: tuple[str, ...]
    files: Mapping[str, AsInstalled]
    """Those in the folder of Python's packages, by their paths from there."""


def conda_packages(prefix: Path) -> dict[str, CondaPackage]:
    found = {}
    for path in sorted((prefix / "conda-meta").glob("*.json")):
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            record, when = json.loads(path.read_bytes()), path.stat().st_mtime
            files = {file: AsInstalled() for file in record.get("files", ())}
            for entry in (record.get("paths_data") or {}).get("paths", ()):
                # conda writes the environment's own path into some files.
                checksum = entry.get("sha256_in_prefix") or (
                    "" if "prefix_placeholder" in entry else entry.get("sha256")
                )
                known = _as_in_a_record(bytes.fromhex(checksum)) if checksum else ""
                files[entry["_path"]] = AsInstalled(known, entry.get("size_in_bytes"), when)
            found[record["name"]] = CondaPackage(
                record["name"],
                f"{record['version']} {record['build']}",
                tuple(line.split()[0] for line in record.get("depends", ())),
                {file.partition(PACKAGES_FOLDER)[2]: item for file, item in files.items() if PACKAGES_FOLDER in file},
            )
    return found


def native_libraries(packages: Mapping[str, CondaPackage], of: CondaPackage | None = None) -> dict[str, str]:
    """The builds of conda's packages that hold no Python module: all, or those that one package loads, such as BLAS."""
    native = {name: item for name, item in packages.items() if not item.files and not name.startswith("python")}
    reached = list(native) if of is None else [name for name in of.depends if name in native]
    for name in reached:
        reached += [other for other in native[name].depends if other in native and other not in reached]
    return {name: native[name].build for name in sorted(reached)}
