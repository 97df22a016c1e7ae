"""Puts a conclusion on record, and writes a run's reports."""

import contextlib
import shlex
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from bisector.commands.assembly import machine_faults
from bisector.engine.scheduler import Scheduler
from bisector.environments.existing.environment import forget_existing, unchanged_environment
from bisector.errors import BisectorError, InputError
from bisector.inquiry.conclusion.findings import findings_of
from bisector.journal import read
from bisector.journal.folder import LOG, RunFolder
from bisector.model.events import BudgetEnded
from bisector.model.findings import Findings
from bisector.model.result import Result
from bisector.report.formats.json import result_json
from bisector.report.formats.junit import junit
from bisector.report.formats.markdown import markdown
from bisector.report.formats.text import log
from bisector.report.sections.document import document
from bisector.report.sections.issue import for_an_issue
from bisector.report.sentences.summary import in_words


@dataclass(frozen=True)
class Done:
    """A finished run. Its findings are from the published record, without secrets."""

    folder: Path
    findings: Findings

    @property
    def result(self) -> Result:
        return self.findings.result


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S UTC")


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, after something had been confirmed. The reports hold that much, and the run can be resumed."""

    def __init__(self, so_far: Done) -> None:
        super().__init__()
        self.so_far = so_far


def finish(scheduler: Scheduler) -> Done:
    """Runs it to its end."""
    try:
        findings = _conclude(scheduler)
    except KeyboardInterrupt:
        record = scheduler.record
        if record.verdicts or any(interim.verdict for interim in record.interims.values()):
            with contextlib.suppress(BisectorError, OSError):  # it ends as interrupted all the same
                raise Interrupted(_so_far(scheduler)) from None
        raise
    return write_reports(scheduler.folder, findings)


def _conclude(scheduler: Scheduler) -> Findings:
    conclusion, journal = scheduler.run(), scheduler.journal
    forget_existing()
    for borrowed in {each for candidate in journal.record.candidates.values() for each in candidate.borrowed}:
        unchanged_environment(borrowed)  # refuses an environment that has changed while it was measured
    findings = findings_of(journal.published, conclusion)
    journal.append(in_words(findings))
    assert journal.published.finished
    return replace(findings, conclusion=journal.published.finished)  # as the journal has it, without secrets


def _so_far(scheduler: Scheduler) -> Done:
    """What the run would say had its budget ended here. The journal gets none of it, so `resume` just goes on."""
    scratch = replace(scheduler, journal=scheduler.journal.scratch(), on_line=lambda _: None)
    scratch.note(BudgetEnded(interrupted=True))
    return write_reports(scheduler.folder, _conclude(scratch), with_plot=False)


def write_reports(folder: RunFolder, findings: Findings, with_plot: bool = True) -> Done:
    """The plot takes a second or two, which is too long after Ctrl-C."""
    from bisector.report.formats.html import page  # late, like the plot, since they take long to load

    folder.write("result.json", result_json(findings.result))
    folder.write(LOG, log(findings))
    if findings.conclusion.gate:
        folder.write("junit.xml", junit(findings.conclusion.gate, findings.record.question.inconclusive == "pass"))
    parts, picture = document(findings), b""
    folder.write("report.md", markdown(for_an_issue(findings) or parts))
    for found in findings.bisected.values():
        if small := found.explanation and found.explanation.script:
            folder.write(small.reproducer.file, small.script.code)
    if with_plot:
        from bisector.report.formats.plot import plot

        picture = plot(findings)
        folder.write("plot.png", picture)
    folder.write("report.html", page([part for part in parts if picture or part.kind != "plot"], picture))
    return Done(folder.path, findings)


def report(path: Path) -> Done:
    with machine_faults():
        record = read(path)
        if not record.finished:
            raise InputError(
                f"The run in {path} has not finished. Go on with `bisector resume {shlex.quote(str(path))}`."
            )
        return write_reports(RunFolder(path.absolute()), findings_of(record))
