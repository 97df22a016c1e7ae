"""The user's own code, where it belongs to a version: under `--repo`, and for a lock file given as `REF:PATH`."""

from dataclasses import dataclass, field

from bisector.model.explaining import SHORT_HASH

UNNAMED = "your code"
"""Stands among the packages for a project that has no name of its own."""
NOW = "now"
PACKED = "0+packed"
"""The version of a wheel that we have made of an application's modules. pip could not make it."""
GONE = ""
"""In place of the hash of a file that the commit does not have."""


@dataclass(frozen=True)
class Code:
    """The project as one commit has it."""

    name: str
    """It stands among the packages under this, since it can be to blame as they can."""
    folder: str
    """The top of the user's work tree. A repository that has none here gets a path that leads nowhere."""
    commit: str = ""
    """Empty for the files as they are now."""

    @property
    def version(self) -> str:
        return self.commit or NOW

    @property
    def label(self) -> str:
        return self.commit[:SHORT_HASH] or NOW


@dataclass(frozen=True)
class LaidCode:
    """What a process's view needs in order to show that code in the user's folders."""

    digest: str
    """The same for two commits that differ only in their locks, or in the workload."""
    folder: str = ""
    """The top of the work tree. Empty where there is none, so that the code is only installed."""
    place: str = ""
    """The commit's checkout in the cache."""
    files: dict[str, str] = field(default_factory=dict)
    """Each that the commit has otherwise than the work tree, by its path from the top, with its hash or GONE."""

    def source_of(self, path: str) -> str | None:
        """Where that commit's file is, by its real path in the work tree. None where it is as it is now."""
        inside = path.removeprefix(f"{self.folder}/")
        return f"{self.place}/{inside}" if inside in self.files else None

    def files_unlike(self, other: "LaidCode") -> list[str]:
        return sorted({path for path, _ in self.files.items() ^ other.files.items()})
