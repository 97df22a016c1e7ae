"""The Python interface. Keyword options are the command line's, as docs/api.md lists them."""

import os
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from bisector.engine import commands
from bisector.engine.listener import Listener
from bisector.errors import InputError
from bisector.model.events import Finished
from bisector.model.result import DiagnoseResult, GateResult, RunResult
from bisector.options.question import question_from

File = str | os.PathLike[str]


class _Quiet(Listener):
    def guessed(self, inferred: Sequence[str]) -> None:
        if inferred:
            print(f"bisector is also installing: {', '.join(inferred)}", file=sys.stderr)


def _start(command: Literal["run", "gate", "diagnose"], options: dict[str, Any]) -> tuple[Finished, str]:
    from bisector.cli import main

    known = {option.name: option for option in main.commands[command].params}
    for name, value in options.items():
        if name not in known or name in ("as_json", "dry_run", "junit", "inconclusive"):
            raise InputError(f"{command}() has no option {name}. See docs/api.md.")
        if (known[name].multiple or name == "args") and isinstance(value, str | os.PathLike):
            options[name] = [value]
    out = options.pop("out", None)
    folder, record = commands.start(question_from(command, options), out and os.fspath(out), _Quiet())
    assert record.finished
    return record.finished, str(folder)


def run(workload: File, good: File, bad: File, **options: Any) -> RunResult:
    """Find the first slow release between `good` and `bad`."""
    finished, folder = _start("run", {"workloads": [os.fspath(workload)], "good": good, "bad": bad, **options})
    assert finished.run
    return replace(finished.run, folder=folder)


def gate(
    workloads: File | Sequence[File | Mapping[str, Any]], baseline: File, candidate: File, **options: Any
) -> GateResult:
    """Judge an upgrade. A workload is a file, or a table as in `[tool.bisector]`."""
    finished, folder = _start("gate", {"workloads": workloads, "baseline": baseline, "candidate": candidate, **options})
    assert finished.gate
    return replace(finished.gate, folder=folder)


def diagnose(workload: File, version: File | None = None, **options: Any) -> DiagnoseResult:
    """Explain a slowdown inside one version."""
    finished, folder = _start("diagnose", {"workloads": [os.fspath(workload)], "version": version, **options})
    assert finished.diagnose
    return replace(finished.diagnose, folder=folder)
