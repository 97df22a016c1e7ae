"""From requirements and a day to a lock."""

import platform
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from packaging.utils import canonicalize_name

from bisector.model.candidate import Candidate
from bisector.provision.interpreter import Interpreter
from bisector.provision.uv import Uv, UvFailed
from bisector.provision.wheels import best_file, for_one_python

BUILD_TOOLS = ("setuptools", "wheel", "pip")
BUILD_TOOLS_SINCE = "2020-12-31T00:00:00Z"
"""Older build tools cannot build through today's interface."""
NO_WHEEL = re.compile(r"Wheels are required for `([^`]+)`")
YANKED = re.compile(r"([\w.-]+==[\w.+!]+) was yanked")
UNDATED = re.compile(r"(\S+) is missing an upload date")


def moment(time: datetime) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ")


def cutoffs(candidate: Candidate) -> Iterator[tuple[str, str]]:
    """The days whose dependencies to try, in order, each with its name. "" is no limit."""
    if candidate.dependencies_of:
        own = datetime.fromisoformat(candidate.dependencies_of)
        later = [(1, "its own day"), (30, "a month later"), (365, "a year later")]
        days = [(own + timedelta(days), name) for days, name in later]
        if candidate.date and own - datetime.fromisoformat(candidate.date) > timedelta(30):
            days.insert(1, (datetime.fromisoformat(candidate.date) + timedelta(1), "its first file's day"))
        yield from ((moment(day), name) for day, name in days if day < datetime.now(UTC) + timedelta(1))
    yield "", "today"


@dataclass
class Request:
    """What to resolve. Resolving adds to it what it learns."""

    requirements: list[str]
    constraints: list[str] = field(default_factory=list)
    omit: list[str] = field(default_factory=list)
    from_source: set[str] = field(default_factory=set)
    any_day: set[str] = field(default_factory=set)
    """Packages that the cut-off does not hold for."""
    indexes: list[str] = field(default_factory=list)
    find_links: list[str] = field(default_factory=list)
    hidden: str | None = None
    """A package to leave out of the lock, though not its dependencies."""
    exact: bool = False
    prereleases: bool = False
    glibc: int | None = None

    def place_options(self) -> list[str]:
        return [f"--find-links={place}" for place in self.find_links]


def _options(request: Request, cutoff: str, later: dict[str, str]) -> list[str]:
    # Left alone, uv would build an sdist in silence when the cut-off hides a wheel.
    options = ["--only-binary=:all:", *(f"--no-binary={name}" for name in sorted(request.from_source))]
    options += ["--no-deps"] * request.exact + ["--prerelease=allow"] * request.prereleases
    options += [f"--no-emit-package={request.hidden}"] * bool(request.hidden) + request.place_options()
    if cutoff:
        days = dict.fromkeys(BUILD_TOOLS, max(cutoff, BUILD_TOOLS_SINCE)) | later
        days |= dict.fromkeys(request.any_day, "false")
        options += [f"--exclude-newer={cutoff}", *(f"--exclude-newer-package={k}={v}" for k, v in days.items())]
    return options


def platform_options(glibc: int | None) -> list[str]:
    if glibc is None:
        return []
    level = max(known for known in (17, 28, *range(31, 41)) if known <= max(glibc, 17))
    return [f"--python-platform={platform.machine()}-manylinux_2_{level}"]


def resolve(uv: Uv, request: Request, python: Interpreter, cutoff: str) -> str:
    """A lock in pip-tools' format. Each refusal of uv's that has a cure gets it, and another try."""
    later: dict[str, str] = {}
    with uv.cache.scratch() as folder:
        while True:
            files = {"in": request.requirements, "constraints": request.constraints, "omit": request.omit}
            for name, lines in files.items():
                (folder / name).write_text("\n".join(lines))
            command = ["pip", "compile", "in", "--constraints=constraints", "--excludes=omit", "-o", "lock.txt"]
            command += ["--python", str(python.path), "--generate-hashes", "--no-header", "--annotation-style=line"]
            command += [*_options(request, cutoff, later), *platform_options(request.glibc)]
            try:
                uv("its dependencies do not resolve", *command, indexes=request.indexes, cwd=folder)
            except UvFailed as failure:
                if not _cure(uv, request, " ".join(failure.output.split()), python, cutoff, later):
                    raise
            else:
                return re.sub(r"-[rc] (in|constraints)\b", "bisector", (folder / "lock.txt").read_text())


def _cure(uv: Uv, request: Request, output: str, python: Interpreter, cutoff: str, later: dict[str, str]) -> bool:
    before = repr((request, later))
    request.requirements += [pin for pin in YANKED.findall(output) if pin not in request.requirements]
    request.any_day |= {canonicalize_name(re.split(r"-\d", file.strip("`"))[0]) for file in UNDATED.findall(output)}
    request.prereleases |= "pre-releases weren't enabled" in output
    for name in NO_WHEEL.findall(output):
        files = [file for file in uv.index.files(name) if for_one_python(file) and best_file([file], python.minor)]
        first = min((file.uploaded for file in files if file.uploaded), default="")
        if cutoff and first > cutoff and name not in later:
            later[name] = moment(datetime.fromisoformat(first) + timedelta(1))
        elif not any(_has_wheel(uv, pin, name, python) for pin in request.requirements):
            later.pop(name, None)
            request.from_source.add(name)
        else:
            request.any_day.add(name)
    return repr((request, later)) != before


def _has_wheel(uv: Uv, pin: str, name: str, python: Interpreter) -> bool:
    """Whether `pin` asks for a release of `name` whose wheel only the cut-off hides."""
    wanted, _, version = pin.partition("==")
    files = [file for file in uv.index.files(name) if file.version == version and file.is_wheel]
    return canonicalize_name(wanted) == name and best_file(files, python.minor) is not None
