"""Which wheel suits an interpreter, and what a wheel holds."""

import contextlib
import re
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from packaging import tags
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import parse_wheel_filename

from bisector.errors import Unusable
from bisector.packages.index.files import File

OLD_NAMES = {"manylinux1": 5, "manylinux2010": 12, "manylinux2014": 17}
IN_DATA = re.compile(r"^[^/]+\.data/(purelib|platlib)/")
NOT_MODULES = {"tests", "test", "docs", "doc", "examples", "benchmarks", "__pycache__"}


def _glibc(platform: str) -> int:
    found = re.match(r"manylinux_2_(\d+)", platform)
    return int(found[1]) if found else OLD_NAMES.get(platform.split("_")[0], 0)


@cache
def _ranks(python: str, glibc: int | None) -> dict[tags.Tag, int]:
    """The tags that this Python accepts. The lower a tag's rank, the better."""
    version = 3, int(python.split(".")[1])
    platforms = [name for name in tags.platform_tags() if glibc is None or _glibc(name) <= glibc]
    interpreter = f"cp3{version[1]}"
    abi = interpreter if version >= (3, 8) else f"{interpreter}m"
    accepted = [*tags.cpython_tags(version, [abi], platforms), *tags.compatible_tags(version, interpreter, platforms)]
    return {tag: rank for rank, tag in reversed(list(enumerate(accepted)))}


def best_tag(python: str) -> str:
    """The one that uv prefers to all others. It ranks a plain `linux` below every `manylinux`."""
    ranks = _ranks(python, None)
    return str(min(ranks, key=lambda tag: (tag.platform.startswith("linux"), ranks[tag])))


@cache
def allows(requires_python: str, python: str) -> bool:
    """Whether the first or the last patch release of that Python is allowed."""
    with contextlib.suppress(InvalidSpecifier):
        return any(SpecifierSet(requires_python).contains(f"{python}.{patch}") for patch in (99, 0))
    return True


@cache
def _tags(filename: str) -> tuple[tuple[int, str] | tuple[()], frozenset[tags.Tag]]:
    return parse_wheel_filename(filename)[2:]


def best_file(files: Sequence[File], python: str, glibc: int | None = None) -> File | None:
    """The wheel that pip would take. An sdist is another binary, so it stands in only if there is no wheel."""
    wheels = [file for file in files if file.is_wheel]
    allowed = [file for file in wheels or files if allows(file.requires_python, python)]
    if not wheels:
        return min(allowed, key=lambda file: file.yanked, default=None)
    ranks = _ranks(python, glibc)

    def preference(file: File) -> tuple[object, ...]:
        build, offered = _tags(file.name)
        return not file.yanked, -min(ranks[tag] for tag in offered if tag in ranks), build

    suitable = [file for file in allowed if not ranks.keys().isdisjoint(_tags(file.name)[1])]
    return max(suitable, key=preference, default=None)


def for_one_python(file: File) -> bool:
    """Whether the file's name shows that its makers tried it on this Python."""
    return file.is_wheel and all(tag.abi != "abi3" and tag.interpreter.startswith("cp") for tag in _tags(file.name)[1])


def top_modules(paths: Iterable[str]) -> tuple[str, ...]:
    """The importable names among the files of a distribution."""
    inside = (IN_DATA.sub("", path) for path in paths)
    names = {re.split(r"[/.]", path)[0] for path in inside if path.endswith((".py", ".so"))}
    return tuple(sorted(name for name in names - NOT_MODULES if name.isidentifier()))


def installed_paths(wheel: Path) -> list[str]:
    """Of its files, from site-packages."""
    with zipfile.ZipFile(wheel) as archive:
        return [IN_DATA.sub("", name) for name in archive.namelist() if not name.endswith("/")]


def write_stub(wheel: Path, folder: Path) -> tuple[Path, tuple[str, ...]]:
    """A wheel with the metadata alone, so that resolving never unpacks a gigabyte; and the modules."""
    try:
        with zipfile.ZipFile(wheel) as real, zipfile.ZipFile(folder / wheel.name, "w") as stub:
            for name in real.namelist():
                if re.fullmatch(r"[^/]+\.dist-info/(METADATA|WHEEL)", name):
                    stub.writestr(name, real.read(name))
                if re.fullmatch(r"[^/]+\.dist-info/RECORD", name):
                    stub.writestr(name, "")
            return folder / wheel.name, top_modules(real.namelist())
    except (zipfile.BadZipFile, zlib.error) as error:
        raise Unusable(f"{wheel.name} is not a valid wheel: {error}") from None
