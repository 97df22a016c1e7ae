"""The files of a run folder, other than the journal."""

import dataclasses
import json
import re
from datetime import datetime
from pathlib import Path

from bisector.errors import InputError
from bisector.model.events import Record
from bisector.model.result import DiagnoseResult, GateResult, RunResult
from bisector.privacy import hide_secrets
from bisector.provision.cache import digest
from bisector.report.gate import junit
from bisector.report.text import log

LOG = "bisect.log"
LOG_LIMIT = 1 << 20
"""For each candidate's file in logs/."""


def choose_folder(out: str | None) -> Path:
    """It is not made yet: wrong input should leave nothing behind."""
    if out is None:
        return Path("bisect-runs", datetime.now().strftime("%Y%m%d-%H%M%S-%f")[:-3]).absolute()
    folder = Path(out).expanduser().absolute()
    if (folder / "journal.jsonl").exists() and (folder / "journal.jsonl").stat().st_size:
        raise InputError(f"{out} already holds a run. Go on with `bisector resume {out}`, or choose another --out.")
    if folder.exists() and (not folder.is_dir() or any(path.name != "journal.jsonl" for path in folder.iterdir())):
        raise InputError(f"{out} exists and is not an empty folder. Choose another --out.")
    return folder


def file_name(candidate: str) -> str:
    plain = re.sub(r"[^\w.+-]+", "_", candidate).strip("_.")[:120]
    return plain if plain == candidate else f"{plain}-{digest(candidate)[:4]}"


def write(path: Path, data: str | bytes) -> None:
    """Whole or not at all."""
    path.parent.mkdir(exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    draft.write_bytes(data if isinstance(data, bytes) else data.encode(errors="replace"))
    draft.replace(path)


def add_log(folder: Path, candidate: str, heading: str, text: str) -> None:
    path = folder / "logs" / f"{file_name(candidate)}.log"
    if not path.exists() or path.stat().st_size < LOG_LIMIT:
        with path.open("a", encoding="utf-8", errors="replace") as file:
            file.write(f"--- {heading}\n{hide_secrets(text).rstrip()}".rstrip() + "\n")


def result_json(result: RunResult | GateResult | DiagnoseResult) -> str:
    fields = dataclasses.asdict(result, dict_factory=lambda pairs: {k: v for k, v in pairs if k != "folder"})
    return json.dumps(fields, indent=2) + "\n"


def write_reports(folder: Path, record: Record) -> None:
    from bisector.report.document import document
    from bisector.report.markdown import markdown
    from bisector.report.page import page
    from bisector.report.plot import plot

    assert record.finished
    write(folder / "result.json", result_json(record.finished.result))
    write(folder / LOG, log(record))
    if record.finished.gate:
        write(folder / "junit.xml", junit(record.finished.gate))
    parts, picture = document(record), plot(record)
    write(folder / "report.md", markdown(parts))
    write(folder / "plot.png", picture)
    write(folder / "report.html", page(parts, picture))
