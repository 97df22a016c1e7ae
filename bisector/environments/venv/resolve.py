"""From requirements and a day to a lock."""

import copy
import platform
import re
import sys
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta

import tomli_w
from packaging.utils import canonicalize_name
from packaging.version import Version

from bisector.environments.interpreter import Interpreter
from bisector.model.candidate import Candidate
from bisector.packages.index.download import fetch
from bisector.packages.index.files import by_version, moment
from bisector.packages.index.listing import Index
from bisector.packages.old_metadata import mended_metadata
from bisector.packages.uv import ONLY_THE_USERS, Places, Uv, UvFailed
from bisector.packages.wheels import best_file, for_one_python

BUILD_TOOLS = ("setuptools", "wheel", "pip")
BUILD_TOOLS_SINCE = "2020-12-31T00:00:00Z"
"""Older build tools cannot build through today's interface."""
DAY = timedelta(days=1)
"""A release's companions and its other wheels are uploaded within hours of it."""
MONTH = timedelta(days=30)
YEAR = timedelta(days=365)
GLIBC_LEVELS = (17, 28, *range(31, 41))
"""The minor versions for which uv knows a `manylinux` platform."""
NO_WHEEL = re.compile(r"Wheels are required for `([^`]+)`")
YANKED = re.compile(r"([\w.-]+==[\w.+!]+) was yanked")
UNREADABLE = re.compile(r"Metadata for `([^`]+)` \(v([^)]+)\) could not be parsed")
UNDATED = re.compile(r"`?(\S+?)-\d\S* is missing an upload date")


@dataclass(frozen=True)
class Cutoff:
    """No file that came out after this moment is installed."""

    moment: str
    """Empty for no limit."""
    name: str


TODAY = Cutoff("", "today")


def cutoffs(candidate: Candidate) -> list[Cutoff]:
    """The days whose dependencies to try, in order."""
    if not candidate.dependencies_of:
        return [TODAY]
    own = datetime.fromisoformat(candidate.dependencies_of)
    days = {"its own day": own + DAY}
    if candidate.date and own - datetime.fromisoformat(candidate.date) > MONTH:  # its wheel was added long after
        days["its first file's day"] = datetime.fromisoformat(candidate.date) + DAY
    days |= {"a month later": own + MONTH, "a year later": own + YEAR}
    return [*(Cutoff(moment(day), name) for name, day in days.items() if day < datetime.now(UTC) + DAY), TODAY]


@dataclass
class Request:
    """What to resolve. Resolving adds to it what it learns."""

    requirements: list[str]
    constraints: list[str] = field(default_factory=list)
    omit: list[str] = field(default_factory=list)
    overrides: list[str] = field(default_factory=list)
    """These hold whatever any package requires."""
    from_source: set[str] = field(default_factory=set)
    any_day: set[str] = field(default_factory=set)
    """Packages that the cut-off does not hold for."""
    places: Places = ONLY_THE_USERS
    hidden: str | None = None
    """A package to leave out of the lock, though not its dependencies."""
    exact: bool = False
    prereleases: bool = False
    glibc: int | None = None
    preferred: dict[str, str] = field(default_factory=dict)
    """Versions that are taken wherever the requirements allow them."""


def platform_options(glibc: int | None) -> list[str]:
    if glibc is None:
        return []
    level = max((known for known in GLIBC_LEVELS if known <= glibc), default=GLIBC_LEVELS[0])
    return [f"--python-platform={platform.machine()}-manylinux_2_{level}"]


def _options(request: Request, cutoff: str, own_cutoffs: dict[str, str]) -> list[str]:
    # Left alone, uv would build an sdist in silence when the cut-off hides a wheel.
    options = ["--only-binary=:all:", *(f"--no-binary={name}" for name in sorted(request.from_source))]
    if request.exact:
        options.append("--no-deps")
    if request.prereleases:
        options.append("--prerelease=allow")
    if request.hidden:
        options.append(f"--no-emit-package={request.hidden}")
    if cutoff:
        exceptions = dict.fromkeys(BUILD_TOOLS, max(cutoff, BUILD_TOOLS_SINCE)) | own_cutoffs
        exceptions |= dict.fromkeys(request.any_day, "false")
        options.append(f"--exclude-newer={cutoff}")
        options += [f"--exclude-newer-package={name}={day}" for name, day in exceptions.items()]
    return [*options, *platform_options(request.glibc)]


def resolve(uv: Uv, request: Request, python: Interpreter | str, cutoff: str, as_pylock: bool = False) -> str:
    """A lock in pip-tools' format. Where uv's refusal shows what to relax, that is done, and it tries again.

    `python` may be only its `X.Y`, for an estimate that must not wait for the interpreter.
    """
    minor = python if isinstance(python, str) else python.minor
    which = [sys.executable, f"--python-version={python}"] if isinstance(python, str) else [python.path]
    output = "pylock.toml" if as_pylock else "lock.txt"
    own_cutoffs: dict[str, str] = {}
    newest: list[str] = []
    with uv.cache.scratch() as folder:
        if request.preferred:  # uv keeps the versions that it finds in its output file
            (folder / output).write_text(_earlier_lock(request.preferred, as_pylock))
        while True:
            files = {"in": request.requirements, "constraints": request.constraints + newest, "omit": request.omit}
            for name, lines in (files | {"overrides": request.overrides}).items():
                (folder / name).write_text("\n".join(lines))
            options = ["in", "--constraints=constraints", "--excludes=omit", "--overrides=overrides"]
            options += ["-o", output, "--python", *which, "--generate-hashes", "--no-header", "--annotation-style=line"]
            options += _options(request, cutoff, own_cutoffs)
            try:
                uv.compile("its dependencies do not resolve", folder, options, request.places)
            except UvFailed as failure:
                before, refusal = copy.deepcopy((request, own_cutoffs)), " ".join(failure.output.split())
                _relax(refusal, request, own_cutoffs, uv.index, minor, cutoff)
                _mend_metadata(refusal, request, uv, minor)
                for name in sorted(request.from_source - before[0].from_source):
                    newest += _only_the_newest(uv.index, name, minor, "" if name in request.any_day else cutoff)
                if (request, own_cutoffs) == before:
                    if not newest:
                        raise
                    named = [line for line in newest if line in refusal] or newest
                    newest = [line for line in newest if line not in named]
            else:
                return re.sub(
                    r"-[rc] (in|constraints)\b|--override overrides", "bisector", (folder / output).read_text()
                )


def _earlier_lock(versions: dict[str, str], as_pylock: bool) -> str:
    if not as_pylock:
        return "".join(f"{name}=={version}\n" for name, version in versions.items())
    packages = [{"name": name, "version": version} for name, version in versions.items()]
    return tomli_w.dumps({"lock-version": "1.0", "created-by": "bisector", "packages": packages})


def _relax(refusal: str, request: Request, own_cutoffs: dict[str, str], index: Index, python: str, cutoff: str) -> None:
    request.requirements += [pin for pin in YANKED.findall(refusal) if pin not in request.requirements]
    request.any_day |= {canonicalize_name(name) for name in UNDATED.findall(refusal)}
    request.prereleases |= "pre-releases weren't enabled" in refusal
    for name in NO_WHEEL.findall(refusal):
        wheels = [file for file in index.files(name) if for_one_python(file) and best_file([file], python)]
        first_wheel = min((file.uploaded for file in wheels if file.uploaded), default="")
        if cutoff and first_wheel > cutoff and name not in own_cutoffs:
            own_cutoffs[name] = moment(datetime.fromisoformat(first_wheel) + DAY)
        elif any(_has_wheel(index, pin, name, python) for pin in request.requirements):
            request.any_day.add(name)
        else:
            own_cutoffs.pop(name, None)
            request.from_source.add(name)


def _mend_metadata(refusal: str, request: Request, uv: Uv, python: str) -> None:
    for name, version in UNREADABLE.findall(refusal):
        file = best_file(by_version(uv.index.files(name)).get(Version(version), []), python, request.glibc)
        if file and file.is_wheel:
            mended = mended_metadata(fetch(file, uv.index.http, uv.cache, uv.activity).path)
            request.places = replace(request.places, mended=tuple(dict.fromkeys((*request.places.mended, *mended))))


def _only_the_newest(index: Index, name: str, python: str, cutoff: str) -> list[str]:
    """A constraint to try first, for a package that is built from source.

    If it needs another that has no wheel, uv would otherwise run the setup.py of each earlier release, to avoid that.
    """
    out = [file for file in index.files(name) if not file.yanked and (not cutoff or file.uploaded <= cutoff)]
    releases = [number for number, files in by_version(out).items() if best_file(files, python)]
    finals = [number for number in releases if not number.is_prerelease]
    return [f"{name}>={max(finals).public}"] if finals else []


def _has_wheel(index: Index, pin: str, name: str, python: str) -> bool:
    """Whether `pin` asks for a release of `name` whose wheel only the cut-off hides."""
    wanted, _, version = pin.partition("==")
    files = [file for file in index.files(name) if file.version == version and file.is_wheel]
    return canonicalize_name(wanted) == name and best_file(files, python) is not None
