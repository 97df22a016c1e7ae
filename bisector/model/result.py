"""What a command answers. `dataclasses.asdict` of these is the JSON that it prints."""

from dataclasses import dataclass, field
from typing import Literal

from bisector.model.evidence import Answer, Ratio

FORMAT = 1
"""Of the JSON that commands print. Keys are only ever added, so it does not follow the journal's format."""


@dataclass(frozen=True)
class Notice:
    """A warning."""

    kind: str
    message: str


@dataclass(frozen=True)
class Cost:
    environments: int = 0
    processes: int = 0
    seconds: float = 0.0
    built: int = 0
    """The environments that were not in the cache."""


@dataclass(frozen=True)
class Change:
    before: str
    after: str
    ratio: Ratio


@dataclass(frozen=True)
class Untested:
    version: str
    reason: str


@dataclass(frozen=True)
class Measured:
    version: str
    ratio: Ratio
    """Against the first candidate, from every block."""
    value: float | None
    """The metric's median, for orientation: values from different blocks are not comparable."""
    blocks: int


@dataclass(frozen=True)
class Latest:
    version: str
    ratio: Ratio | None
    """Against `last_good`."""
    still_slow: bool | None


@dataclass(frozen=True, kw_only=True)
class RunResult:
    format: int = FORMAT
    verdict: Answer
    package: str
    metric: str
    device: str
    last_good: str | None = None
    first_bad: str | None = None
    suspects: tuple[str, ...] = ()
    ratio: Ratio | None = None
    culprit: dict[str, str | None] | None = None
    """`package`, `from` and `to`."""
    moved_with: tuple[str, ...] = ()
    """Packages that could not be told apart from the culprit."""
    steps: tuple[Change, ...] = ()
    fixed_in: str | None = None
    untested: tuple[Untested, ...] = ()
    detectable: float | None = None
    warnings: tuple[Notice, ...] = ()
    cost: Cost = Cost()
    summary: str = ""
    statistic: str = "typical"
    endpoints: Ratio | None = None
    first_bad_by_date: str | None = None
    latest: Latest | None = None
    measured: tuple[Measured, ...] = ()
    next_steps: tuple[str, ...] = ()
    folder: str = field(default="", compare=False)
    """The run folder. Not part of the JSON."""


@dataclass(frozen=True)
class Judged:
    """One workload at the gate."""

    name: str
    verdict: Answer
    ratio: Ratio | None
    metric: str
    threshold: float
    bisection: RunResult | None = None


@dataclass(frozen=True, kw_only=True)
class GateResult:
    format: int = FORMAT
    verdict: Answer
    workloads: tuple[Judged, ...]
    package: str
    baseline: str
    candidate: str
    device: str
    warnings: tuple[Notice, ...] = ()
    cost: Cost = Cost()
    summary: str = ""
    folder: str = field(default="", compare=False)


@dataclass(frozen=True)
class Finding:
    kind: Literal["async", "pacing", "recompilation", "host-sync", "drift", "subnormals", "cpu-fallback"]
    factor: float | None
    """None where there is nothing to measure it against."""
    message: str
    remedy: str


@dataclass(frozen=True)
class SweepPoint:
    name: str
    value: str
    seconds: float | None
    returned: float | None
    reason: str = ""


@dataclass(frozen=True, kw_only=True)
class DiagnoseResult:
    format: int = FORMAT
    findings: tuple[Finding, ...]
    complete: bool
    """False when the budget ended before every experiment had run."""
    package: str
    version: str
    device: str
    sweep: tuple[SweepPoint, ...] = ()
    warnings: tuple[Notice, ...] = ()
    cost: Cost = Cost()
    summary: str = ""
    folder: str = field(default="", compare=False)


Result = RunResult | GateResult | DiagnoseResult
