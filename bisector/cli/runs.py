"""The commands that work on a run, and what they print. Each returns the exit code."""

import json
import os
import shutil
import sys
import textwrap
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal

import click

from bisector.cli.progress import Progress, show
from bisector.engine import commands
from bisector.engine.folder import LOG, result_json
from bisector.engine.listing import Plan
from bisector.errors import InputError
from bisector.model.events import Record
from bisector.model.result import FORMAT, DiagnoseResult, GateResult
from bisector.options.quantities import seconds
from bisector.options.question import question_from, sources_from
from bisector.privacy import hide_secrets
from bisector.report.gate import junit as junit_xml
from bisector.report.summary import TO_FIND
from bisector.report.text import aligned, closing_notes, closing_table, cost_text
from bisector.words import printable, size_text


def _shown(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _wrapped(text: str, error: bool) -> str:
    """Between words, on a terminal. A command stays on one line, so that it can be copied."""
    if not (sys.stderr if error else sys.stdout).isatty() or text.startswith(TO_FIND):
        return text
    wrapper = textwrap.TextWrapper(shutil.get_terminal_size().columns, break_long_words=False, break_on_hyphens=False)
    return "\n".join(map(wrapper.fill, text.splitlines()))


def _print_plan(plan: Plan, as_json: bool) -> None:
    if as_json:
        keys = ("version", "python", "date", "size", "yanked", "problem")
        candidates = [{key: getattr(candidate, key) for key in keys} for candidate in plan.candidates]
        click.echo(hide_secrets(json.dumps({"format": FORMAT} | asdict(plan) | {"candidates": candidates}, indent=2)))
        return
    rows = [
        [c.id, c.date[:10], c.python, size_text(c.size) * bool(c.size), c.problem or c.subject or "yanked" * c.yanked]
        for c in plan.candidates
    ]
    show([*aligned([["candidate", "date", "Python", "download", ""], *rows]), "", *map(hide_secrets, plan.lines())])


def _finish(folder: Path, record: Record, as_json: bool) -> int:
    assert record.finished
    result = record.finished.result
    show(["", *closing_table(record), ""], as_json)
    click.secho(_wrapped(printable(result.summary), as_json), bold=True, err=as_json)
    where = f"The log is {_shown(folder / LOG)}, and report.md beside it is ready for an issue."
    show([_wrapped(note, as_json) for note in (*closing_notes(result), f"{cost_text(result)}. {where}")], as_json)
    if as_json:
        click.echo(result_json(result), nl=False)
    if isinstance(result, DiagnoseResult):
        return 0 if result.complete else 3
    if result.verdict == "inconclusive":
        return 3
    return int(isinstance(result, GateResult) and result.verdict == "regression")


def _publish(folder: Path, result: GateResult, junit: str | None, lenient: bool) -> None:
    with commands.machine_faults():
        if junit:
            Path(junit).parent.mkdir(parents=True, exist_ok=True)
            Path(junit).write_bytes(junit_xml(result, lenient))
        if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
            with open(summary, "ab") as file:
                file.write((folder / "report.md").read_bytes())
    if os.environ.get("GITHUB_ACTIONS") and result.verdict != "no_regression":
        text = printable(result.summary).replace("%", "%25").replace("\n", "%0A")
        level = "error" if result.verdict == "regression" else "warning"
        print(f"::{level} title=bisector gate::{text}", file=sys.stderr)


def measure(
    progress: Progress,
    command: Literal["run", "gate", "diagnose"],
    out: str | None,
    as_json: bool,
    dry_run: bool,
    junit: str | None = None,
    inconclusive: str = "fail",
    **given: Any,
) -> int:
    if command != "gate" and len(given["workloads"]) > 1:
        raise InputError(f"`{command}` takes one --workload. `gate` takes several.")
    if given["args"] and "--" not in sys.argv:
        raise InputError(
            f"Unexpected argument {given['args'][0]}. Give the script as --workload, and its own arguments after --."
        )
    if junit and Path(junit).is_dir():
        raise InputError(f"--junit {junit} is a folder. Give a file's name.")
    question = question_from(command, given)
    if dry_run:
        plan = commands.dry_run(question, progress)
        progress.close()
        _print_plan(plan, as_json)
        return 0
    folder, record = commands.start(question, out, progress)
    progress.close()
    code = _finish(folder, record, as_json)
    if record.finished and record.finished.gate:
        _publish(folder, record.finished.gate, junit, inconclusive == "pass")
    return 0 if code == 3 and inconclusive == "pass" else code


def resume(progress: Progress, folder: str, budget: str | None, as_json: bool, **given: Any) -> int:
    limit = None if budget is None else seconds(budget)
    found = commands.resume(Path(folder), limit, sources_from(given), progress)
    progress.close()
    return _finish(*found, as_json)


def report(_: Progress, folder: str, as_json: bool) -> int:
    _finish(Path(folder).absolute(), commands.report(Path(folder)), as_json)
    return 0
