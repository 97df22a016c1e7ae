"""The commands that work on a run, and what they print. Each returns the exit code."""

import contextlib
import json
import os
import shlex
import shutil
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import click

from bisector.cli.progress import Progress, show
from bisector.commands import finish, start
from bisector.commands import resume as resuming
from bisector.commands.assembly import machine_faults
from bisector.commands.finish import Done, Interrupted
from bisector.commands.preview import Preview
from bisector.errors import BisectorError, CannotMeasure, InputError
from bisector.journal.folder import LOG
from bisector.model.candidate import Candidate
from bisector.model.result import FORMAT, DiagnoseResult, GateResult, Result, RunResult
from bisector.options.question import question_from
from bisector.options.reading import read_flags
from bisector.privacy import hide_secrets
from bisector.report.formats.json import result_json
from bisector.report.formats.text import aligned, closing_notes, closing_table
from bisector.report.sentences.machine import cost_text
from bisector.words import printable, size_text

ANSWERED = 0
GATE_FAILED = 1
CANNOT_TELL = 3


def _shown(path: Path) -> str:
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _wrapped(text: str, error: bool) -> str:
    """Between words, on a terminal."""
    if not (sys.stderr if error else sys.stdout).isatty():
        return text
    wrapper = textwrap.TextWrapper(shutil.get_terminal_size().columns, break_long_words=False, break_on_hyphens=False)
    return "\n".join(map(wrapper.fill, text.splitlines()))


def _candidate_json(candidate: Candidate) -> dict[str, object]:
    return {
        "version": candidate.version,
        "python": candidate.python,
        "date": candidate.date,
        "size": candidate.source.size,
        "yanked": candidate.source.yanked,
        "problem": candidate.problem,
        "gpu_build": candidate.gpu_build.name if candidate.gpu_build else None,
    }


def _candidate_row(candidate: Candidate) -> list[str]:
    source = candidate.source
    remark = candidate.problem or source.subject or ("yanked" if source.yanked else "")
    if candidate.gpu_build and not candidate.problem:
        remark = ", ".join(filter(None, (candidate.gpu_build.title, remark)))
    size = size_text(source.size) if source.size else ""
    return [candidate.id, candidate.day, candidate.python, size, remark]


def _print_preview(preview: Preview, as_json: bool) -> None:
    if as_json:
        fields = {"format": FORMAT} | vars(preview) | {"candidates": list(map(_candidate_json, preview.candidates))}
        fields["warnings"] = [{"kind": notice.kind, "message": notice.message} for notice in preview.warnings]
        click.echo(hide_secrets(json.dumps(fields, indent=2)))
        return
    table = [["candidate", "date", "Python", "download", ""], *map(_candidate_row, preview.candidates)]
    lines = [*preview.lines(), *(f"Warning ({notice.kind}): {notice.message}" for notice in preview.warnings)]
    show([*aligned(table), "", *map(hide_secrets, lines)])


def _is_ready_for_an_issue(result: Result) -> bool:
    """A maintainer needs a confirmed slowdown, and to know that it is theirs."""
    if isinstance(result, DiagnoseResult):
        return result.complete and bool(result.findings)
    if isinstance(result, GateResult):
        return any(workload.bisection and _is_ready_for_an_issue(workload.bisection) for workload in result.workloads)
    return result.verdict == "regression" and result.culprit is not None


def _print_result(done: Done, as_json: bool) -> None:
    """With `as_json`, what people read goes to standard error."""
    result = done.result
    show(["", *closing_table(done.findings), ""], error=as_json)
    click.secho(_wrapped(printable(result.summary), as_json), bold=True, err=as_json)
    for note in closing_notes(done.findings, _shown(done.folder), str(Path.cwd())):
        # A command stays on one line, so that it can be copied.
        show([note.line if note.command else _wrapped(note.line, as_json)], error=as_json)
    if isinstance(result, RunResult) and result.unlocated and not done.findings.record.sitting.interrupted:
        show([f"To go on: bisector resume {shlex.quote(_shown(done.folder))}"], error=as_json)
    report = "is ready for an issue" if _is_ready_for_an_issue(result) else "has the details"
    if _is_ready_for_an_issue(result) and not (isinstance(result, RunResult) and result.reproducer):
        report += ", but shows your own code or its names: read it first"
    where = f"The log is {_shown(done.folder / LOG)}, and report.md beside it {report}."
    show([_wrapped(f"{cost_text(result)}. {where}", as_json)], error=as_json)
    if as_json:
        click.echo(result_json(result), nl=False)


def _shown_to_its_end(work: Callable[[], Done], progress: Progress, as_json: bool) -> Done:
    try:
        done = work()
    except Interrupted as interrupted:
        progress.close()
        with contextlib.suppress(BisectorError, OSError):  # it ends as interrupted all the same
            _publish(interrupted.so_far)
        with contextlib.suppress(OSError):  # the terminal may be what has gone
            _print_result(interrupted.so_far, as_json)
        raise
    progress.close()
    _print_result(done, as_json)
    return done


def _exit_code(result: Result) -> int:
    if isinstance(result, DiagnoseResult):
        return ANSWERED if result.complete else CANNOT_TELL
    if isinstance(result, GateResult) and result.lacks_a_workload:
        return CannotMeasure.exit_code
    if result.verdict == "inconclusive":
        return CANNOT_TELL
    return GATE_FAILED if isinstance(result, GateResult) and result.verdict == "regression" else ANSWERED


def _publish(done: Done) -> None:
    """Hands a gate's reports to CI as its options asked, in whichever sitting and however that ends."""
    folder, result, junit = done.folder, done.result, done.findings.record.question.junit
    if not isinstance(result, GateResult):
        return
    with machine_faults():
        if junit:
            Path(junit).parent.mkdir(parents=True, exist_ok=True)
            Path(junit).write_bytes((folder / "junit.xml").read_bytes())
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
    **given: Any,
) -> int:
    if given["args"] and given["commands"] and "--" not in sys.argv:
        raise InputError("Put the whole line of --command in quotes, as in --command 'black --check src'.")
    if given["args"] and "--" not in sys.argv:
        raise InputError(
            f"Unexpected argument {given['args'][0]}. Give the script as --workload, and its own arguments after --."
        )
    question = question_from(command, given)
    if dry_run:
        preview = start.dry_run(question, progress)
        progress.close()
        _print_preview(preview, as_json)
        return ANSWERED
    done = _shown_to_its_end(lambda: start.start(question, out, progress, progress.command_began), progress, as_json)
    return _end(done)


def _end(done: Done) -> int:
    _publish(done)
    lenient = done.findings.record.question.inconclusive == "pass"
    code = _exit_code(done.result)
    return ANSWERED if code == CANNOT_TELL and lenient else code


def resume(progress: Progress, folder: str, as_json: bool, **given: Any) -> int:
    options = read_flags(given)
    return _end(_shown_to_its_end(lambda: resuming.resume(Path(folder), options, progress), progress, as_json))


def report(_: Progress, folder: str, as_json: bool) -> int:
    _print_result(finish.report(Path(folder)), as_json)
    return ANSWERED
