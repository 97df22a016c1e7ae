"""One installed distribution, as its metadata describes it. Nothing of it is run."""

import contextlib
import csv
import glob
import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import EntryPoints, PathDistribution
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from bisector.packages.installed.files import AsInstalled


@dataclass(frozen=True)
class Origin:
    """Where it was installed from, if not from an index. The installer notes that, as PEP 610 has it."""

    url: str
    commit: str = ""
    is_checkout: bool = False
    """It is a folder or a repository, and no archive."""
    is_editable: bool = False


@dataclass(frozen=True)
class Distribution:
    name: str
    version: str
    site: Path
    """The folder of packages that it is installed in."""
    info: Path
    """Its metadata."""
    egg_link: str = ""
    """All that `setup.py develop` and older pips put in `site` for an editable install. `info` is with its sources."""

    @cached_property
    def _metadata(self) -> PathDistribution:
        return PathDistribution(self.info)

    def text_of(self, name: str) -> str:
        """One file of its metadata. Empty if there is none."""
        return self._metadata.read_text(name) or ""

    @cached_property
    def record(self) -> dict[str, AsInstalled]:
        """The files that its RECORD lists, by their paths from `site`.

        importlib's `files` will not do: from Python 3.12 it leaves out those that are gone, and it fails on a bad row.
        """
        found = {}
        with contextlib.suppress(OSError, csv.Error):
            record = self.info / "RECORD"
            when, text = record.stat().st_mtime, record.read_text(encoding="utf-8", errors="surrogateescape")
            for path, checksum, size in (row for row in csv.reader(text.splitlines()) if len(row) == 3):
                sha256 = checksum if checksum.startswith("sha256=") else ""
                found[path] = AsInstalled(sha256, int(size) if size.isdigit() else None, when)
        return found

    @cached_property
    def files(self) -> list[str]:
        """Relative to `site`. Where the installer kept no list, as conda and Debian may not, its top folders."""
        if self.egg_link:
            return [self.egg_link]
        guessed = (path for top in self.top_modules for path in (f"{top}/__init__.py", f"{top}.py"))
        return [self.info.name, *(self.record or guessed)]

    @property
    def top_modules(self) -> list[str]:
        """As its metadata lists them, or else as its name suggests."""
        return (self.text_of("top_level.txt") or self.name.replace("-", "_")).split()

    @cached_property
    def requirements(self) -> list[Requirement]:
        found = []
        for line in self._metadata.requires or []:
            with contextlib.suppress(InvalidRequirement):
                found.append(Requirement(line))
        return found

    @property
    def extras(self) -> list[str]:
        return self._metadata.metadata.get_all("Provides-Extra", [])

    @property
    def entry_points(self) -> EntryPoints:
        return self._metadata.entry_points

    @property
    def links(self) -> dict[str, str]:
        """Its project's addresses, by their names."""
        fields = self._metadata.metadata
        links = {"Homepage": fields["Home-page"].strip()} if "Home-page" in fields else {}
        for line in fields.get_all("Project-URL", []):
            name, _, url = line.partition(",")
            links[name.strip()] = url.strip()
        return links

    @property
    def installer(self) -> str:
        return self.text_of("INSTALLER").strip()

    @cached_property
    def origin(self) -> Origin | None:
        if self.egg_link:
            return Origin(self.info.parent.as_uri(), is_checkout=True, is_editable=True)
        with contextlib.suppress(ValueError, KeyError):
            note = json.loads(self.text_of("direct_url.json"))
            return Origin(
                note["url"],
                commit=note.get("vcs_info", {}).get("commit_id", ""),
                is_checkout="dir_info" in note or "vcs_info" in note,
                is_editable=note.get("dir_info", {}).get("editable", False),
            )
        return None

    @property
    def is_from_an_index(self) -> bool:
        """Otherwise it is another binary than the wheel of the same number."""
        return self.installer in ("pip", "uv") and self.origin is None

    @property
    def is_from_a_checkout(self) -> bool:
        """Then its number says little of its code. conda's packages name the folder that they were built in."""
        return self.installer != "conda" and self.origin is not None and self.origin.is_checkout


def distributions_in(site: Path) -> Iterator[Distribution]:
    """Less what an installer has left of one that is gone."""
    # Unlike Path.glob, glob.glob passes over a folder that we may not read.
    for info in sorted(site / name for name in glob.glob("*.*-info", root_dir=site)):
        fields = PathDistribution(info).metadata
        if fields and fields.get_all("Name") and fields.get_all("Version"):
            yield Distribution(canonicalize_name(fields["Name"]), fields["Version"], site, info)
