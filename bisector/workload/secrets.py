"""Finds the secrets that a workload may come by, before it runs, so that they are hidden wherever it shows them."""

import contextlib
import io
import os
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from dotenv.parser import parse_stream

from bisector.errors import InputError
from bisector.model.question import Workload
from bisector.privacy import keep_found_secrets, keep_secrets_in
from bisector.privacy.recognising import SHORTEST_GUESSED, named_secrets
from bisector.text import read_text

SETTINGS = (".json", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".conf", ".sh")
MOST_LOOKED_AT, MOST_READ = 3000, 100
"""Files and folders. It is done at every start, so it has to take a fraction of a second."""
LARGEST = 1 << 16
"""Bytes. A larger file is data."""


def _text(path: Path) -> str:
    with contextlib.suppress(InputError, OSError):
        if path.is_file() and path.stat().st_size < LARGEST:
            return read_text(path)
    return ""


def _nearby(folders: Iterable[Path]) -> Iterator[Path]:
    """The nearest first, and outside hidden folders."""
    waiting = list(dict.fromkeys(folders))
    for folder in waiting:
        with contextlib.suppress(OSError):
            for entry in os.scandir(folder):
                if entry.is_dir(follow_symlinks=False) and not entry.name.startswith("."):
                    waiting.append(Path(entry))
                yield Path(entry)


def keep_secrets_of(workload: Workload) -> None:
    """From its text, the modules and settings that it names, and the settings files that it may find by itself."""
    keep_secrets_in(workload.source)
    script, cwd = Path(workload.path), Path(workload.cwd)
    named = [script.parent / name for name, _ in workload.siblings]
    for path in (*named, *(cwd / argument.rpartition("=")[2] for argument in workload.args)):
        if path.suffix in (".py", *SETTINGS):
            keep_secrets_in(_text(path), is_code=path.suffix == ".py")

    nearby = list(islice(_nearby([cwd, script.parent]), MOST_LOOKED_AT))
    for path in [path for path in nearby if path.suffix in SETTINGS][:MOST_READ]:
        found = named_secrets(_text(path), is_code=False)
        keep_found_secrets((name, value) for name, value in found if len(value) >= SHORTEST_GUESSED)
    above = (folder / ".env" for folder in script.parents)  # where python-dotenv looks
    for path in dict.fromkeys([*above, *(path for path in nearby if path.name.endswith((".env", ".env.local")))]):
        lines = parse_stream(io.StringIO(_text(path)))
        keep_found_secrets((line.key, line.value) for line in lines if line.key and line.value)
