"""What the user asked."""

from dataclasses import dataclass
from typing import Literal

from bisector.model.job import Loop
from bisector.model.known import Known
from bisector.model.metrics import DEFAULT_METRIC, Metric
from bisector.model.optional_lines import OptionalLines
from bisector.model.plan import USUAL_PLAN, Plan
from bisector.model.suite import Suite

DEFAULT_THRESHOLD = 0.05
"""The smallest slowdown that most people notice, and that a busy machine can still show in a few blocks."""
DEFAULT_TIMEOUT = 600.0
"""Seconds. Long enough for a first call that compiles a large model."""
DEFAULT_CALLS = 3000
"""Values that decay by a tenth at each call become subnormal after about a thousand calls."""
ENVIRONMENT = "environment"
"""Stands for the package when whole environments are compared, and the workload singles no package out."""
PYTHON = "python"
"""The interpreter, where it stands among the packages."""


@dataclass(frozen=True)
class Timing:
    """What is compared. Results call it `timed`."""

    kind: str
    """Such as `function`, `script`, `printed`, `magic`, `command` or `benchmark`."""
    label: str
    """In the author's words."""


@dataclass(frozen=True)
class Workload:
    name: str
    """As reports show it: `file.py`, `file.py::function`, `file.ipynb::2` or the start of a command."""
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
    only_imports: bool = False
    """It is a script that does nothing else."""
    notes: tuple[str, ...] = ()
    """What the user should know of how it was read."""
    timing: Timing | None = None
    """Where "that function" or "the whole script" would not say it."""
    suite: Suite | None = None
    part: str = ""
    """Its number among the things that its file times, as in `FILE::2`."""
    command: str = ""
    """What was given as `--command`, without its secrets. It is only shown."""
    shell: tuple[str, ...] = ()
    """The program and options that run the source, where that is no Python."""
    programs: tuple[str, ...] = ()
    """Those that it starts by their bare names."""
    has_several_commands: bool = False
    """So its exit status is only the last one's."""
    module: str = ""
    """Its dotted name, for a module inside a package."""
    is_main: bool = False
    """It runs as `__main__` though it has a function, as the code of a notebook does."""
    runs_once: bool = False
    """Its author timed a single run of the function, which may not bear a second."""
    counts_import: bool = False
    """Its author's clock ran while the package was imported."""
    started_in: str = ""
    """The user's folder, where `cwd` is the script's instead because files that it names are only there."""
    only_beside_it: tuple[str, ...] = ()
    """Those files."""
    afterwards: str | None = None
    """For a timed line of a notebook that was given whole: the code after it, if it is the last. Otherwise None."""
    optional_lines: tuple[OptionalLines, ...] = ()
    """Those of a session that may be left out if they fail."""
    server: "Workload | None" = None
    """From `--serve`. That runs with each candidate, and this workload is its client."""

    @property
    def under_test(self) -> "Workload":
        return self.server or self


@dataclass(frozen=True)
class Check:
    """One workload, and how it is judged."""

    workload: Workload
    asked_metric: Metric = DEFAULT_METRIC
    threshold: float = DEFAULT_THRESHOLD
    name: str = ""
    number: int = 0
    """Its place among the question's checks, by which the journal refers to it."""
    as_posted: bool = False
    """No metric was given, so whatever the author timed is what counts."""
    plan: Plan = USUAL_PLAN
    """In a question it is always the usual one. `Record.check_of` gives the check with its present plan."""
    step: Loop | None = None
    """From `--step`."""
    steps: int | None = None
    """From `--steps`."""

    @property
    def metric(self) -> Metric:
        """The one that it is judged on."""
        return self.plan.metric_in_place_of(self.asked_metric)

    @property
    def starts_cold(self) -> bool:
        """No process finds what an earlier one has compiled."""
        return self.metric.starts_cold or self.plan.caches == "cold"

    @property
    def may_time_itself(self) -> bool:
        """It is a script or a command, and is judged on the times that it prints if there are any."""
        is_whole = not (self.workload.function or self.workload.suite or self.plan.job)
        return self.as_posted and self.metric.takes_turns and is_whole

    @property
    def has_calls(self) -> bool:
        """One process does the work again and again: a function's calls, a job's steps, or a server's requests."""
        return bool(self.workload.function or self.plan.job or self.workload.server)

    @property
    def may_be_a_job(self) -> bool:
        return self.may_time_itself and not self.workload.server


@dataclass(frozen=True)
class IndexOptions:
    """Where packages come from, as in pip."""

    index_url: str | None = None
    extra_index_urls: tuple[str, ...] = ()
    find_links: tuple[str, ...] = ()
    no_index: bool = False

    @property
    def addresses(self) -> list[str]:
        main = [self.index_url] if self.index_url else []
        return [*main, *self.extra_index_urls, *self.find_links]

    def joined(self, other: "IndexOptions") -> "IndexOptions":
        """The places of both, for an environment that has packages from each."""
        mains = [url for url in (self.index_url, other.index_url) if url]
        main = self.index_url if self.index_url == other.index_url else None
        extras = dict.fromkeys((*(() if main else mains), *self.extra_index_urls, *other.extra_index_urls))
        links = dict.fromkeys((*self.find_links, *other.find_links))
        return IndexOptions(main, tuple(extras), tuple(links), self.no_index and other.no_index)


@dataclass(frozen=True)
class Sweep:
    """A parameter of the workload, and the values that `diagnose` tries."""

    name: str
    values: tuple[str, ...]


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
    """Its fields are filled from the options in `options/declared.py`. Their names are a part of the journal."""

    command: Literal["run", "gate", "diagnose"]
    checks: tuple[Check, ...]
    good: str
    """For the gate, the baseline. Empty for `diagnose`, and where none is known."""
    bad: str
    """For the gate, the candidate. For `diagnose`, its version, if one was given."""
    package: str | None = None
    requirements: tuple[str, ...] = ()
    python: str | None = None
    indexes: IndexOptions = IndexOptions()
    recipes: tuple[str, ...] = ()
    device: Literal["auto", "cpu", "gpu"] = "auto"
    timeout: float = DEFAULT_TIMEOUT
    budget: float | None = None
    scan: bool = False
    pre: bool = False
    nightlies: bool = False
    latest: bool = True
    profile: bool = True
    explain: bool = False
    """Look for a small script, a way back and the commit. Off here, for journals that lack the field."""
    source_repo: str | None = None
    """From `--source`."""
    backend: Literal["venv", "docker"] = "venv"
    base_image: str | None = None
    base_env: str | None = None
    """The interpreter of the environment that candidates are layered over."""
    image: str | None = None
    mounts: tuple[str, ...] = ()
    shared: tuple[str, ...] = ()
    """From `--share`, as real paths."""
    env: tuple[str, ...] = ()
    container_memory: int | None = None
    repo: str | None = None
    paths: tuple[str, ...] = ()
    build_command: str | None = None
    subdirectory: str = ""
    lock: str = ""
    """Under `repo`: the lock file's path from the project's folder, where it has none of the usual names."""
    only_locks: bool = False
    """Every version gets the user's code as it is now."""
    executor: Literal["local", "slurm"] = "local"
    jobs: int = 1
    slurm: Slurm = Slurm()
    bisect: bool = False
    """For the gate: go on to find the culprit."""
    junit: str | None = None
    """For the gate: a further place for the JUnit XML."""
    inconclusive: Literal["fail", "pass"] = "fail"
    """For the gate: what it counts as when it cannot tell."""
    accept: tuple[str, ...] = ()
    """The kinds of doubt that the user has taken on themselves."""
    known: tuple[Known, ...] = ()
    """For the gate: the slowdowns that the user has accepted."""
    calls: int = DEFAULT_CALLS
    """For diagnose: the length of the long series."""
    sweeps: tuple[Sweep, ...] = ()

    @property
    def needs_gpu(self) -> bool:
        """One of its metrics does, so `--device cpu` is no way out."""
        return any(check.metric.needs_gpu for check in self.checks)

    @property
    def workloads(self) -> list[Workload]:
        """With their servers."""
        return [*self.under_test, *(check.workload for check in self.checks if check.workload.server)]

    @property
    def under_test(self) -> list[Workload]:
        """Those that run with each candidate."""
        return [check.workload.under_test for check in self.checks]

    @property
    def ends(self) -> list[str]:
        """The versions that were given: two, one where the run goes back, or for `diagnose` one or none."""
        return [text for text in (self.good, self.bad) if text]

    @property
    def goes_back(self) -> bool:
        """No good version is known, so ever earlier ones are tried."""
        return self.command == "run" and not self.good

    @property
    def is_about_python(self) -> bool:
        return (self.package or "").strip().lower() in (PYTHON, "python3", "cpython")
