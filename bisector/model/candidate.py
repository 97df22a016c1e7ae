"""What can be measured, and what it is once built."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from bisector.model.code import Code, LaidCode
from bisector.model.question import PYTHON, IndexOptions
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
class GpuBuild:
    name: str
    """As its recipe has it, such as `cu126`."""
    title: str
    """Such as "CUDA 12.6"."""


@dataclass(frozen=True)
class BorrowedPackages:
    """What a candidate takes from an environment that the user has. Those very files are measured."""

    place: str
    """The environment's folder, or its Python."""
    fingerprint: str
    """Of all its files, when the run began."""
    packages: tuple[str, ...] = ()
    with_interpreter: bool = False


@dataclass(frozen=True)
class Candidate:
    """One point on an axis: enough to build it again."""

    id: str
    """Unique in a run. The version, unless that is measured in more than one way."""
    package: str
    version: str
    source: Source
    python: str = ""
    """`X.Y` or an interpreter's path. Empty for an image, and for a commit whose lock has not been read."""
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
    constraints: tuple[str, ...] = ()
    """On whatever `pins` bring along."""
    indexes: IndexOptions = field(default_factory=IndexOptions)
    """Those that its lock file names, beyond the user's."""
    gpu_build: GpuBuild | None = None
    """Where the package is a framework that is built for several CUDAs."""
    lacks_gpu_build: bool = False
    """Its `problem` is that no GPU build of it can run here."""
    borrowed: tuple[BorrowedPackages, ...] = ()
    """What it borrows from each existing environment, beside its `pins`."""
    code: Code | None = None
    """Where the user's own code is a part of the version. Otherwise every candidate gets it as it is now."""
    by_day: bool = False
    """Those of its `pins` that name no one release get the newest of `dependencies_of`, and not today's."""

    @property
    def borrowed_names(self) -> set[str]:
        return {name for each in self.borrowed for name in each.packages}

    @property
    def title(self) -> str:
        """As a sentence names it: "numpy 1.26.4", or "requirements.txt"."""
        return f"{self.package} {self.id}" if self.source.names_package or self.package == PYTHON else self.id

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


SHOWN_OF_A_DIGEST = 7


EDITED = "edited"


@dataclass(frozen=True)
class Files:
    """What a package or an interpreter really consists of. In an existing environment, a version does not tell."""

    digest: str = ""
    """Empty where it is not known."""
    kind: str = ""
    """How it differs from the index's wheel, such as "conda" or "edited". Empty if it is taken to be that."""
    abi: str = ""
    """The Python that its extension modules need, such as `311`. Empty if any will do."""

    @property
    def short(self) -> str:
        return self.digest[:SHOWN_OF_A_DIGEST]


@dataclass(frozen=True)
class Installed:
    """One distribution in an environment."""

    name: str
    version: str
    requires: tuple[str, ...] = ()
    """Its requirements whose markers hold, and the limits that it sets under extras which are installed."""
    paths: tuple[str, ...] = ()
    """What it owns at the top of site-packages."""
    build: str = ""
    """Tells apart builds that came from no index, and may bear one version: a commit, or a hash of the files."""
    in_namespaces: tuple[str, ...] = field(default=(), compare=False)
    """Its packages inside a folder that others may share, such as `google.protobuf`."""
    files: Files = field(default=Files(), compare=False)

    @property
    def main_modules(self) -> set[str]:
        """Less strays such as `tests` or `utils`, which the user may well have a module of their own for."""
        modules = {path.partition(".")[0] for path in self.paths}
        own_name = {module for module in modules if module.lower().replace("_", "-") == self.name}
        return {*(modules if len(modules) == 1 else own_name), *self.in_namespaces}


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
    image_sites: tuple[str, ...] = ()
    """Of a ready-made image: the folders in which its Python finds packages."""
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
    has_programs: bool = False
    """The package brings programs that run without importing it."""
    projects: dict[str, str] = field(default_factory=dict)
    """The folders of the user's own projects in it, each with its `build`."""
    from_base: tuple[str, ...] = ()
    """The distributions that the base environment supplied, or that are borrowed."""
    unpublished: tuple[str, ...] = ()
    """Those of them that came from no index."""
    checkouts: tuple[str, ...] = ()
    """Those of them that were installed from a folder or a repository."""
    gpu_builds: dict[str, str] = field(default_factory=dict)
    """The title of each framework's GPU build."""
    programs: tuple[str, ...] = ()
    """Folders that go on the PATH, after the environment's own `bin`."""
    libraries: tuple[str, ...] = ()
    """Folders of CUDA libraries, which go first on the loader's path."""
    xla_cuda: str = ""
    """Where an old XLA finds `ptxas` and `libdevice`, for which it would look in /usr/local/cuda."""
    loose: tuple[Installed, ...] = ()
    """Borrowed files and folders that belong to no distribution, such as a `sitecustomize.py`."""
    interpreter: Files | None = None
    """Where it is borrowed."""
    code: LaidCode | None = None
    shared_key: str = ""
    """Where it only lays the user's code over a venv that others share: that one's key."""

    @property
    def venv_key(self) -> str:
        return self.shared_key or self.key

    @property
    def own_projects(self) -> set[str]:
        """The names of the user's own projects in it."""
        return {item.name for item in self.installed if item.build in self.projects.values()}

    @property
    def guarded_modules(self) -> list[str]:
        """`modules`, and the packages inside those that are namespaces."""
        inner = (module for item in self.installed for module in item.in_namespaces)
        return [*self.modules, *(module for module in inner if module.partition(".")[0] in self.modules)]

    @property
    def minor(self) -> str:
        """Its Python, as `X.Y`."""
        return ".".join(self.python.split(".")[:2])

    @property
    def site(self) -> str:
        """Its site-packages. Empty for a ready-made image, whose files are out of our reach."""
        return f"{self.mounts[0]}/lib/python{self.minor}/site-packages" if self.mounts else ""

    def with_what_they_require(self, names: Iterable[str]) -> list[Installed]:
        """Those that are installed, of these packages and of all that they need."""
        by_name, found = {item.name: item for item in self.installed}, list(dict.fromkeys(names))
        for name in found:
            lines = by_name[name].requires if name in by_name else ()
            found += sorted({canonicalize_name(Requirement(line).name) for line in lines} - set(found))
        return [by_name[name] for name in found if name in by_name]

    def modules_of(self, names: Collection[str]) -> set[str]:
        """A package whose modules all bear other names, as scikit-learn's do, has all of those."""
        own = (item for item in self.installed if item.name in names)
        tops = (item.main_modules or {path.partition(".")[0] for path in item.paths if "-" not in path} for item in own)
        return {module for modules in tops for module in modules}

    def versions(self) -> dict[str, str]:
        return {item.name: item.version for item in self.installed}


@dataclass(frozen=True)
class Side:
    """A candidate together with its environment: one side of a comparison."""

    candidate: Candidate
    environment: Environment

    @property
    def python(self) -> str:
        """As a candidate names it."""
        return self.candidate.python or self.environment.minor

    def distribution_of(self, package: str) -> str:
        """The name that it is installed under here."""
        return self.candidate.distribution if package == self.candidate.package else package
