"""Runs uv, apart from the user's own configuration, and tells a broken candidate from a broken network."""

import errno
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pypi_simple
import tomli_w
from uv import find_uv_bin

from bisector.activity import Activity
from bisector.cache import Cache, digest
from bisector.errors import CannotMeasure, Unusable
from bisector.measure.transports import clean_variables
from bisector.model.question import IndexOptions
from bisector.packages.index.http import longest_silence
from bisector.packages.index.listing import Index
from bisector.packages.old_metadata import Mended
from bisector.packages.places import local_path
from bisector.probe.protocol import files

NETWORK = re.compile(
    r"Failed to fetch|error sending request|Request failed after|HTTP status (server|client) error"
    r"|lack of valid authentication|403 Forbidden|network timeout|error decoding response body"
    r"|end of file before message length|Failed to download `"
)
"""uv has no structured errors, and exits with 1 for most of these, just as it does for a conflict of versions."""
WRONG_FILE = re.compile(r"(Hash|Size) mismatch")
UNEXPECTED_FAILURE = 2
"""uv's exit status for a fault of the network or the machine. An install also has it for a wheel that is broken."""
FULL = re.compile(r"No space left on device|Disk quota exceeded")
KEPT_VARIABLES = ("UV_NATIVE_TLS", "UV_SYSTEM_CERTS", "UV_INSECURE_HOST", "UV_KEYRING_PROVIDER")
"""These say how to reach an index, and not what to install."""
HOW_LONG_IT_HOLDS = {"api": "max-age=600", "files": "max-age=365000000, immutable"}
"""What the default index says of its pages and files. Behind a proxy that drops this, uv would download every file
again for each candidate, and build every source package twice."""
LONGEST_GIST = 400
"""Characters. The whole output is in the run folder's logs/."""


class UvFailed(Unusable):
    def __init__(self, doing: str, output: str, status: int) -> None:
        super().__init__(f"{doing}: {gist(output)}", output)
        self.status = status


def gist(output: str) -> str:
    """The line that tells most: a build's own last error, or else uv's explanation."""
    raised = re.findall(r"^\W*(\w*(?:Error|Exception): .*|\S+: (?:fatal )?error: .*)", output, re.M)
    explanation = output[max(output.find("error:"), 0) :].split("hint:")[0]
    explanation = re.sub(r"error: (No solution found when resolving dependencies)?|cause: ", "", explanation)
    return " ".join((raised[-1] if raised else explanation).split())[:LONGEST_GIST]


def settings(default_index: bool, mended: Sequence[Mended]) -> str:
    index = {"url": pypi_simple.PYPI_SIMPLE_ENDPOINT.rstrip("/"), "default": True, "cache-control": HOW_LONG_IT_HOLDS}
    tables = {"index": [index] if default_index else [], "dependency-metadata": [one.as_a_setting() for one in mended]}
    return tomli_w.dumps({key: rows for key, rows in tables.items() if rows})


def raise_if_disk_is_full(output: str) -> None:
    if FULL.search(output):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def raise_if_not_its_fault(output: str) -> None:
    raise_if_disk_is_full(output)
    if WRONG_FILE.search(output):
        raise CannotMeasure(f"A file does not match its hash or size: {gist(output)}. Check the index.")
    if NETWORK.search(output):
        raise CannotMeasure(f"The index did not answer properly: {gist(output)}. Check the network, then try again.")


@dataclass(frozen=True)
class Places:
    """Where one candidate's files come from, beyond the user's own places."""

    indexes: tuple[str, ...] = ()
    find_links: tuple[str, ...] = ()
    stubs: str = ""
    """The folder that stands for a base environment. It is for resolving, and nothing is installed from it."""
    mended: tuple[Mended, ...] = ()


ONLY_THE_USERS = Places()


@dataclass(frozen=True)
class Uv:
    index: Index
    cache: Cache
    activity: Activity

    def with_places(self, places: IndexOptions) -> "Uv":
        return replace(self, index=self.index.with_places(places))

    def _down(self, places: Places) -> list[str]:
        return self.index.down([*places.indexes, *places.find_links])

    def variables(self, places: Places = ONLY_THE_USERS) -> dict[str, str]:
        """Addresses go by the environment, where other users cannot read their credentials."""
        options, stubs = self.index.options, [places.stubs] if places.stubs else []
        found = {
            "UV_CACHE_DIR": str(self.cache.own("uv")),
            "UV_NO_CONFIG": "1",
            "UV_PYTHON_DOWNLOADS": "never",
            "UV_INDEX_STRATEGY": "unsafe-best-match",  # as pip does
            "UV_HTTP_TIMEOUT": str(max(1, round(longest_silence()))),
            "UV_FIND_LINKS": ",".join(map(_address, [*stubs, *options.find_links, *places.find_links])),
            "PYTHONDONTWRITEBYTECODE": "1",  # a build may run on the Python of an environment of the user's
            "PYTHONPATH": files.path_of("in_builds"),
            "BISECTOR_BUILD_BYTECODE": str(self.cache.own("notes") / "bytecode"),
            "NO_COLOR": "1",
            "SSL_CERT_FILE": self.index.http.certificates or "",
        }
        if not options.no_index:
            found["UV_DEFAULT_INDEX"] = _address(options.index_url) if options.index_url else ""
            found["UV_INDEX"] = " ".join(map(_address, [*options.extra_index_urls, *places.indexes]))
        is_the_default = not (options.no_index or options.index_url)
        found["UV_CONFIG_FILE"] = str(self._file_of(settings(is_the_default, places.mended)))
        if self._down(places):  # uv fails on a place that does not answer, unless it asks none
            found["UV_OFFLINE"] = "1"
        found |= {name: os.environ.get(name, "") for name in KEPT_VARIABLES}
        return clean_variables() | {name: value for name, value in found.items() if value}

    def _file_of(self, text: str) -> Path:
        path = self.cache.own("notes") / f"uv-{digest(text)}.toml"
        if not path.exists():
            with self.cache.scratch() as scratch:
                (scratch / path.name).write_text(text)
                (scratch / path.name).replace(path)
        return path

    # In each of these, `failure` begins the reason why the candidate is unusable, should uv fail.

    def make_venv(self, failure: str, folder: Path, python: str) -> None:
        self._run(failure, ["venv", "--allow-existing", folder, "--python", python])

    def compile(self, failure: str, folder: Path, options: Sequence[str], places: Places = ONLY_THE_USERS) -> None:
        """Paths in `options` start from `folder`."""
        try:
            self._run(failure, ["pip", "compile", *options, *self._index_options], places, folder)
        except UvFailed as error:
            if error.status != UNEXPECTED_FAILURE:
                raise
            raise CannotMeasure(
                f"uv could not resolve: {gist(error.output)}. Check the network and the requirements."
            ) from None

    def install(self, failure: str, venv: Path, options: Sequence[str], places: Places = ONLY_THE_USERS) -> None:
        """Paths in `options` start from `venv`."""
        self._run(failure, ["pip", "install", "--python", venv, *options, *self._index_options], places, venv)

    def uninstall(self, failure: str, venv: Path, package: str) -> None:
        self._run(failure, ["pip", "uninstall", "--python", venv, package])

    def build_wheel(self, source: Path, out: Path, python: str) -> None:
        options = ["--wheel", "--python", python, "--out-dir", str(out), *self._index_options]
        self._run("it does not build", ["build", source, *options])

    @property
    def _index_options(self) -> list[str]:
        """uv has no variable for this one."""
        return ["--no-index"] if self.index.options.no_index else []

    def _run(
        self, failure: str, arguments: Sequence[str | Path], places: Places = ONLY_THE_USERS, cwd: Path | None = None
    ) -> None:
        command = [find_uv_bin(), *map(str, arguments)]
        status, output = self.activity.run(command, self.variables(places), cwd or self.cache.root)
        if status == 0:
            return
        if status < 0:
            raise CannotMeasure(f"uv was killed by signal {-status}. Is the machine short of memory?")
        raise_if_not_its_fault(output)
        if down := self._down(places):
            raise CannotMeasure(
                f"There is no answer from {self.index.describe(down)}, and the cache lacks a package. "
                "Try again when it answers, or leave it out."
            )
        raise UvFailed(failure, output, status)


def _address(location: str) -> str:
    path = local_path(location)
    return path.as_uri().replace(",", "%2C") if path else location
