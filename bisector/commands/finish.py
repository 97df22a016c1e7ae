"""Puts a conclusion on record, and writes a run's reports."""

import dataclasses
import json
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from bisector.commands.assembly import machine_faults
from bisector.errors import InputError
from bisector.journal import Journal, read
from bisector.journal.folder import LOG, RunFolder
from bisector.model.events import Finished
from bisector.model.record import Record
from bisector.model.result import Result
from bisector.report.document import document
from bisector.report.junit import junit
from bisector.report.markdown import markdown
from bisector.report.summary import in_words
from bisector.report.text import log


@dataclass(frozen=True)
class Done:
    """A finished run. Its record is the published one, without secrets."""

    folder: Path
    record: Record

    @property
    def result(self) -> Result:
        assert self.record.finished
        return self.record.finished.result


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S UTC")


def result_json(result: Result) -> str:
    fields = dataclasses.asdict(
        result, dict_factory=lambda pairs: {key: value for key, value in pairs if key != "folder"}
    )
    return json.dumps(fields, indent=2) + "\n"


def finish(conclusion: Finished, journal: Journal, folder: RunFolder) -> Done:
    journal.append(in_words(conclusion, journal.published))
    return write_reports(folder, journal.published)


def write_reports(folder: RunFolder, record: Record) -> Done:
    from bisector.report.page import page  # late, since these two take half a second to load
    from bisector.report.plot import plot

    done = Done(folder.path, record)
    folder.write("result.json", result_json(done.result))
    folder.write(LOG, log(record))
    if record.finished and record.finished.gate:
        folder.write("junit.xml", junit(record.finished.gate))
    parts, picture = document(record), plot(record)
    folder.write("report.md", markdown(parts))
    folder.write("plot.png", picture)
    folder.write("report.html", page(parts, picture))
    return done


def report(path: Path) -> Done:
    with machine_faults():
        record = read(path)
        if not record.finished:
            raise InputError(f"The run in {path} has not finished. Go on with `bisector resume {path}`.")
        return write_reports(RunFolder(path.absolute()), record)
