"""Finds the secrets that a workload may come by, before it runs, so that they are hidden wherever it shows them."""

import contextlib
import io
from pathlib import Path

from dotenv.parser import parse_stream

from bisector.errors import InputError
from bisector.model.question import Workload
from bisector.privacy import keep_secret, keep_secrets_in
from bisector.text import read_text

SETTINGS = (".json", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".conf", ".sh")
LARGEST = 1 << 17
"""Bytes. A larger file is data."""


def _text(path: Path) -> str:
    with contextlib.suppress(InputError, OSError):
        if path.is_file() and path.stat().st_size < LARGEST:
            return read_text(path)
    return ""


def keep_secrets_of(workload: Workload) -> None:
    """From its text, the modules and settings that it names, and the `.env` files where python-dotenv looks."""
    keep_secrets_in(workload.source)
    script, cwd = Path(workload.path), Path(workload.cwd)
    named = [script.parent / name for name, _ in workload.siblings]
    for path in (*named, *(cwd / argument.rpartition("=")[2] for argument in workload.args)):
        if path.suffix in (".py", *SETTINGS):
            keep_secrets_in(_text(path), is_code=path.suffix == ".py")
    nearby = [path for folder in {cwd, script.parent} for path in (*folder.glob("*.env"), folder / ".env.local")]
    for path in {*nearby, *(folder / ".env" for folder in script.parents)}:
        lines = parse_stream(io.StringIO(_text(path)))
        keep_secret((), ((line.key, line.value) for line in lines if line.key and line.value))
