"""What can be measured, and what it is once built."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Candidate:
    """One point on an axis: enough to build it again, with no address or credential in it."""

    id: str
    """Unique in a run. The version, unless that is measured in more than one way."""
    package: str
    version: str
    kind: Literal["release", "wheel", "pins", "commit", "image"] = "release"
    python: str = ""
    """`X.Y` or an interpreter's path."""
    distribution: str = ""
    """The name on the index, such as `tf-nightly` for the package `tensorflow`."""
    channel: str = ""
    """The framework's own index, when the file comes from there."""
    location: str = ""
    """A release's file name, a wheel's path, a repository, or an image's name."""
    sha256: str = ""
    size: int = 0
    date: str = ""
    """When the release came out, in ISO 8601 and UTC."""
    dependencies_of: str = ""
    """The moment whose dependencies it gets. Empty means today's."""
    yanked: bool = False
    pins: tuple[str, ...] | None = None
    """Requirements that take the place of resolving by date. With the kind `pins` they are all there is."""
    exact: bool = False
    """Nothing is added to `pins`, whatever they require."""
    image: str = ""
    """The base image that it runs in."""
    subject: str = ""
    """For a commit: the first line of its message."""
    problem: str = ""
    """Why it cannot be built, when that is known without trying."""


@dataclass(frozen=True)
class Installed:
    """One distribution in an environment."""

    name: str
    version: str
    requires: tuple[str, ...] = ()
    """Its requirements whose markers hold."""
    paths: tuple[str, ...] = ()
    """What it owns at the top of site-packages."""


@dataclass(frozen=True)
class Environment:
    """A built candidate."""

    key: str
    executable: str
    python: str
    lock: str
    """In pip-tools' format."""
    installed: tuple[Installed, ...] = ()
    modules: tuple[str, ...] = ()
    """The top-level modules of the package under test."""
    image: str = ""
    image_id: str = ""
    """What is run: a tag can move in the middle of a run."""
    digest: str = ""
    mounts: tuple[str, ...] = ()
    """Folders that a container or a compute node must see to use it."""
    notes: tuple[str, ...] = ()
    """Departures from "wheels of its own day"."""
    links: dict[str, str] = field(default_factory=dict)
    """The package's project addresses, from its metadata."""
    tag: str = "v{version}"
    """How its repository is taken to name a release."""

    def versions(self) -> dict[str, str]:
        return {item.name: item.version for item in self.installed}
