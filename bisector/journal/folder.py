"""The files of a run folder, other than the journal. No secret is written to any of them."""

import re
import shlex
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Self

from bisector.cache import digest
from bisector.errors import InputError
from bisector.journal import NAME as JOURNAL
from bisector.privacy import hide_secrets

LOG = "bisect.log"
LOG_LIMIT = 1 << 20
"""Bytes, for each candidate's file in logs/. A workload that prints at every call would fill the disk."""
LONGEST_NAME = 120
"""Characters of a candidate's id that go into a file's name. File systems allow 255 bytes."""


def _file_name(candidate: str) -> str:
    """The id itself where it is plain. Otherwise a hash keeps two ids from sharing a file."""
    plain = re.sub(r"[^\w.+-]+", "_", candidate).strip("_.")[:LONGEST_NAME]
    return plain if plain == candidate else f"{plain}-{digest(candidate)[:4]}"


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @classmethod
    def choose(cls, out: str | None) -> Self:
        """It is not made yet: wrong input should leave nothing behind."""
        if out is None:
            to_the_millisecond = datetime.now().strftime("%Y%m%d-%H%M%S-%f")[:-3]
            return cls(Path("bisect-runs", to_the_millisecond).absolute())
        path = Path(out).expanduser().absolute()
        if (path / JOURNAL).exists() and (path / JOURNAL).stat().st_size:
            resume = shlex.join(["bisector", "resume", str(out)])
            raise InputError(f"{out} already holds a run. Go on with `{resume}`, or choose another --out.")
        if path.exists() and (not path.is_dir() or any(entry.name != JOURNAL for entry in path.iterdir())):
            raise InputError(f"{out} exists and is not an empty folder. Choose another --out.")
        return cls(path)

    def make(self) -> None:
        for name in ("logs", "locks"):
            (self.path / name).mkdir(parents=True, exist_ok=True)

    def write(self, name: str, data: str | bytes) -> None:
        """Whole or not at all."""
        path = self.path / name
        path.parent.mkdir(exist_ok=True)
        draft = path.with_name(f".{path.name}.draft")
        draft.write_bytes(data if isinstance(data, bytes) else data.encode(errors="replace"))
        draft.replace(path)

    def add_to_log(self, line: str) -> None:
        with (self.path / LOG).open("a", encoding="utf-8") as log:
            log.write(line + "\n")

    def write_lock(self, candidate: str, lock: str) -> None:
        self.write(f"locks/{_file_name(candidate)}.txt", lock)

    def output_of(self, candidate: str) -> Path:
        """Where its builds' and processes' output is kept."""
        return self.path / "logs" / f"{_file_name(candidate)}.log"

    def add_output(self, candidate: str, heading: str, text: str) -> None:
        path = self.output_of(candidate)
        path.parent.mkdir(exist_ok=True)
        if not path.exists() or path.stat().st_size < LOG_LIMIT:
            with path.open("a", encoding="utf-8", errors="replace") as file:
                file.write(f"--- {heading}\n{hide_secrets(text)}".rstrip() + "\n")
