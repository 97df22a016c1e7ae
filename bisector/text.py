"""Text files, as people save them."""

from pathlib import Path

import chardet
from chardet.registry import lookup_encoding

from bisector.errors import InputError

MEGABYTE = 1 << 20
LARGEST = 32 * MEGABYTE
"""Room for a notebook with its plots. A larger file is more likely data that was named by mistake."""

WINDOWS_LATIN = "cp1252"
SAVED_ON_WINDOWS = ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", WINDOWS_LATIN)
"""What Notepad and PowerShell write. Given a free choice, a detector misreads a short file with a single accent."""

DOS_END_OF_FILE = "\x1a"


def decode(data: bytes, encoding: str = "utf-8") -> str:
    """The text, with `\\n` for every line end. `encoding` is the one to expect, such as a script declares."""
    candidates = (lookup_encoding(encoding) or "utf-8", "ascii", *SAVED_ON_WINDOWS)
    found = chardet.detect(data, include_encodings=candidates, max_bytes=LARGEST)
    # chardet names no encoding where over 1% are control characters, as with one colour code in a short script.
    text = data.decode(found["encoding"] or WINDOWS_LATIN, errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n").removesuffix(DOS_END_OF_FILE)


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > LARGEST:
            raise InputError(f"{path} is larger than the limit of {LARGEST // MEGABYTE} MB. Is it the right file?")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def read_text(path: Path) -> str:
    return decode(read_bytes(path))
