"""What the user asked."""

from dataclasses import dataclass
from typing import Literal

METRICS = ("time", "import", "warmup", "memory", "gpu-memory", "compiles")


@dataclass(frozen=True)
class Metric:
    name: str = "time"
    """One of METRICS, or `output:REGEX`."""
    higher_is_better: bool = False

    @property
    def kind(self) -> str:
        return self.name.partition(":")[0]

    @property
    def pattern(self) -> str:
        return self.name.partition(":")[2]


@dataclass(frozen=True)
class Workload:
    name: str
    """As reports show it: `file.py` or `file.py::function`."""
    path: str
    """Where the user keeps it."""
    copy: str
    """The file in the run folder that is run in its place."""
    source: str
    function: str | None
    """What to time; None for a plain script."""
    cwd: str
    args: tuple[str, ...] = ()
    imports: tuple[str, ...] = ()
    """Third-party top-level modules that it needs."""
    dependencies: tuple[str, ...] = ()
    """From its PEP 723 header."""
    requires_python: str = ""
    indirect: bool = False
    """It starts processes or imports by name, so its imports do not tell all that it uses."""
    siblings: tuple[tuple[str, str], ...] = ()
    """Modules and data files beside it that it names, each with a fingerprint."""


@dataclass(frozen=True)
class Check:
    """One workload, and how it is judged."""

    workload: Workload
    metric: Metric = Metric()
    threshold: float = 0.05
    name: str = ""


@dataclass(frozen=True)
class Sources:
    """Where packages come from, as in pip."""

    index_url: str | None = None
    extra_index_urls: tuple[str, ...] = ()
    find_links: tuple[str, ...] = ()
    no_index: bool = False


@dataclass(frozen=True)
class Slurm:
    partition: str | None = None
    gpus: int = 0
    cpus: int | None = None
    constraint: str | None = None
    account: str | None = None
    minutes: int = 60


@dataclass(frozen=True)
class Question:
    command: Literal["run", "gate", "diagnose"]
    checks: tuple[Check, ...]
    good: str
    bad: str
    package: str | None = None
    requirements: tuple[str, ...] = ()
    python: str | None = None
    sources: Sources = Sources()
    recipes: tuple[str, ...] = ()
    device: Literal["auto", "cpu", "gpu"] = "auto"
    timeout: float = 600.0
    budget: float | None = None
    scan: bool = False
    pre: bool = False
    nightlies: bool = False
    latest: bool = True
    profile: bool = True
    backend: Literal["venv", "docker"] = "venv"
    base_image: str | None = None
    image: str | None = None
    mounts: tuple[str, ...] = ()
    env: tuple[str, ...] = ()
    container_memory: int | None = None
    repo: str | None = None
    paths: tuple[str, ...] = ()
    build_command: str | None = None
    subdirectory: str = ""
    executor: Literal["local", "slurm"] = "local"
    jobs: int = 1
    slurm: Slurm = Slurm()
    bisect: bool = False
    """For the gate: go on to find the culprit."""
    calls: int = 3000
    """For diagnose: the length of the long series."""
    sweeps: tuple[str, ...] = ()
    """For diagnose: `NAME=1,2,4`."""
