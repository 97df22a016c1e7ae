"""Reads what gates have uploaded. A pull request's own code may have written them, so they are only data."""

import contextlib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from bisector.errors import InputError
from bisector.inquiry.same_cause import MOST_OF_IT
from bisector.model.evidence import Answer, Ratio
from bisector.model.findings import Moved
from bisector.model.result import Accepted
from bisector.report.formats.comment import Entry, Verdict
from bisector.report.sentences.verdict import move_text
from bisector.words import listed

RESULT = "result.json"
NUMBER = "pull-request.txt"
"""The action writes it. It only chooses among the pull requests that GitHub has confirmed."""
LARGEST_FILE = 20_000_000
"""Bytes. A benchmark takes a few hundred, and a bisection a few thousand."""
MOST_RESULTS = 256
"""A matrix has no more jobs."""

Factor = Annotated[float, Field(ge=1e-15, le=1e15)]
Bound = Annotated[float, Field(ge=0, le=1e30)]


class _Ratio(BaseModel):
    estimate: Factor
    low: Bound
    high: Bound | None


class _Culprit(BaseModel):
    package: str
    before: str | None = Field(alias="from")
    to: str | None


class _Step(BaseModel):
    culprit: _Culprit | None = None
    ratio: _Ratio | None = None


class _Bisection(_Step):
    largest: _Step | None = None
    moved_with: list[str] = []

    def cause(self) -> str:
        culprit = (self.largest or self).culprit
        if culprit is None:
            return ""
        partners = self.moved_with if culprit == self.culprit else []
        moved = move_text(Moved(culprit.package, culprit.before, culprit.to))
        return f"{moved}, with {listed(partners)}" if partners else moved

    def is_only_a_part_of(self, whole: _Ratio | None) -> bool:
        part = (self.largest or self).ratio
        return bool(part and whole and part.estimate < whole.estimate**MOST_OF_IT)


class _Values(BaseModel):
    text: str


class _Accepted(BaseModel):
    factor: Factor
    reason: str


class _Workload(BaseModel):
    name: str
    verdict: Answer | Literal["untested"]
    ratio: _Ratio | None = None
    metric: str = ""
    reason: str = ""
    observed: str | None = None
    skipped: bool = False
    bisection: _Bisection | None = None
    values: _Values | None = None
    accepted: _Accepted | None = None

    def entry(self, job: str) -> Entry:
        ratio = Ratio(self.ratio.estimate, self.ratio.low, self.ratio.high) if self.ratio else None
        cause = self.bisection.cause() if self.bisection else ""
        in_part = bool(self.bisection and not self.accepted and self.bisection.is_only_a_part_of(self.ratio))
        verdict: Verdict = "skipped" if self.skipped and self.verdict == "untested" else self.verdict
        values = self.values.text if self.values else ""
        accepted = Accepted(self.accepted.factor, self.accepted.reason) if self.accepted else None
        reason = self.reason or self.observed or ""
        return Entry(self.name, verdict, ratio, self.metric, reason, cause, job, values, accepted, in_part)


class _Warning(BaseModel):
    kind: str


class _Gate(BaseModel):
    workloads: list[_Workload] = Field(min_length=1)
    warnings: list[_Warning] = []


@dataclass(frozen=True)
class Uploaded:
    entries: list[Entry]
    warnings: list[str]
    """Their kinds."""
    pull_requests: set[int]
    """The numbers that the runs claim."""


def _content(path: Path) -> bytes:
    """Empty for anything but a plain file of a likely size. A link could lead to one of the runner's own files."""
    with contextlib.suppress(OSError):
        if path.is_file() and not path.is_symlink() and path.stat().st_size <= LARGEST_FILE:
            return path.read_bytes()
    return b""


def _run_folders(top: Path) -> list[Path]:
    """Several artifacts are downloaded into a folder each."""
    inner = sorted(path for path in top.iterdir() if path.is_dir() and not path.is_symlink()) if top.is_dir() else []
    return [folder for folder in (top, *inner) if any((folder / name).exists() for name in (RESULT, NUMBER))]


def read_uploaded(top: Path) -> Uploaded:
    """`top` is a gate's run folder, or holds several. One of several that has no result counts as not measured."""
    folders = _run_folders(top)
    if len(folders) > MOST_RESULTS:
        raise InputError(f"{top} holds over {MOST_RESULTS} results. Give the folder of one workflow run's artifacts.")
    uploaded = Uploaded([], [], set())
    for folder in folders:
        with contextlib.suppress(ValueError):
            uploaded.pull_requests.add(int(_content(folder / NUMBER)))
        try:
            gate = _Gate.model_validate_json(_content(folder / RESULT))
        except ValidationError:
            if len(folders) > 1:
                uploaded.entries.append(Entry(folder.name, "untested", reason="this job has no gate's result"))
            continue
        uploaded.entries.extend(item.entry(folder.name if len(folders) > 1 else "") for item in gate.workloads)
        uploaded.warnings.extend(sorted({item.kind for item in gate.warnings}.difference(uploaded.warnings)))
    return uploaded
