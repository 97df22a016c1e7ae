"""What can be measured, and what it is once built."""

from dataclasses import dataclass, field

from bisector.model.source import Source


@dataclass(frozen=True)
class Swap:
    """The package that was changed in an environment, to see whether it is the cause."""

    package: str
    version: str | None
    """None when the package was taken out."""

    def text(self) -> str:
        return f"without {self.package}" if self.version is None else f"with {self.package} {self.version}"


@dataclass(frozen=True)
class Candidate:
    """One point on an axis: enough to build it again."""

    id: str
    """Unique in a run. The version, unless that is measured in more than one way."""
    package: str
    version: str
    source: Source
    python: str = ""
    """`X.Y` or an interpreter's path."""
    date: str = ""
    """When it came out, in ISO 8601 and UTC."""
    dependencies_of: str = ""
    """The moment whose dependencies it gets. Empty means today's."""
    pins: tuple[str, ...] | None = None
    """Requirements that take the place of resolving by date."""
    exact: bool = False
    """Nothing is added to `pins`, whatever they require."""
    image: str = ""
    """The base image that it runs in."""
    swap: Swap | None = None
    problem: str = ""
    """Why it cannot be built, when that is known without trying."""

    @property
    def title(self) -> str:
        """As a sentence names it: "numpy 1.26.4", or "requirements.txt"."""
        return f"{self.package} {self.id}" if self.source.names_package else self.id

    @property
    def distribution(self) -> str:
        """The name that the package is installed under."""
        return self.source.distribution or self.package

    @property
    def release_number(self) -> str | None:
        """Its version, unless that is a commit's hash or a file's name."""
        return self.version if self.source.names_package and not self.source.commit else None

    @property
    def day(self) -> str:
        """Its date without the time."""
        return self.date.partition("T")[0]

    @property
    def is_nightly(self) -> bool:
        return ".dev" in self.version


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
    """Why its dependencies are not those of its own day."""
    built_from_source: tuple[str, ...] = ()
    """Dependencies that had no wheel."""
    links: dict[str, str] = field(default_factory=dict)
    """The package's project addresses, from its metadata."""
    tag: str = "v{version}"
    """How its repository is taken to name a release."""

    def versions(self) -> dict[str, str]:
        return {item.name: item.version for item in self.installed}


@dataclass(frozen=True)
class Side:
    """A candidate together with its environment: one side of a comparison."""

    candidate: Candidate
    environment: Environment
