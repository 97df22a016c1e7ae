"""The Python interface. Keyword options are the command line's: see docs/reference/options.md."""

import os
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import Any

import packaging.version

from bisector.commands.listener import Listener
from bisector.commands.start import start
from bisector.errors import CannotMeasure, InputError
from bisector.model.events import Finished
from bisector.model.result import DiagnoseResult, GateResult, RunResult
from bisector.options.declared import options_of
from bisector.options.question import Command, question_from
from bisector.options.reading import nearest, read_flags

File = str | os.PathLike[str]
Entry = File | Mapping[str, Any]
Version = File | int | date | packaging.version.Version


def run(
    workload: File | None = None, good: Version | None = None, bad: Version | None = None, **options: Any
) -> RunResult:
    """Find the first slow release between `good` and `bad`. The option `command` takes the place of a workload."""
    finished, folder = _start("run", {"workloads": _alone(workload), "good": good, "bad": bad, **options})
    assert finished.run
    return replace(finished.run, folder=folder)


def gate(
    workloads: Entry | Sequence[Entry] = (),
    baseline: Version | None = None,
    candidate: Version | None = None,
    **options: Any,
) -> GateResult:
    """Judge an upgrade. A workload is a file, or a table as in `[tool.bisector]`."""
    finished, folder = _start("gate", {"workloads": workloads, "baseline": baseline, "candidate": candidate, **options})
    assert finished.gate
    if finished.gate.lacks_a_workload:
        reasons = " ".join(f"{judged.name}: {judged.reason}" for judged in finished.gate.workloads if judged.reason)
        raise CannotMeasure(f"{reasons} The other workloads' verdicts are in {folder}.")
    return replace(finished.gate, folder=folder)


def diagnose(workload: File | None = None, version: Version | None = None, **options: Any) -> DiagnoseResult:
    """Explain a slowdown inside one version."""
    finished, folder = _start("diagnose", {"workloads": _alone(workload), "version": version, **options})
    assert finished.diagnose
    return replace(finished.diagnose, folder=folder)


def _alone(workload: File | None) -> list[File]:
    return [] if workload is None else [workload]


class _Quiet(Listener):
    def guessed(self, inferred: Sequence[str]) -> None:
        if inferred:
            print(f"bisector is also installing: {', '.join(inferred)}", file=sys.stderr)


def _start(command: Command, keywords: Mapping[str, Any]) -> tuple[Finished, str]:
    options = _by_declared_names(command, keywords)
    out = read_flags({"out": options.get("out") or None}).out
    began = time.monotonic()
    done = start(question_from(command, options), out, _Quiet(), began)
    return done.findings.conclusion, str(done.folder)


def _by_declared_names(command: Command, keywords: Mapping[str, Any]) -> dict[str, Any]:
    options = [option for option in options_of(command) if option.keyword]
    name_of = {spelling: option.name for option in options for spelling in (option.keyword, option.name) if spelling}
    for keyword in keywords:
        if keyword not in name_of:
            raise InputError(f"{command}() has no option {keyword}. {nearest(keyword, name_of)}")
    return {name_of[keyword]: value for keyword, value in keywords.items()}
