"""Takes compiled code from other environments for files that are the same there: most of a release is."""

import _imp
import contextlib
import importlib.machinery
import importlib.util
import marshal
import os
import struct
import sys
from typing import Any, Sequence

MAGIC_AND_FLAGS = importlib.util.MAGIC_NUMBER + (b"" if sys.version_info < (3, 7) else bytes(4))
"""How a .pyc file begins. Python 3.7 added a word of flags, which is zero when the source's time and size follow."""


def _compiled(path: str, source: bytes) -> Any:
    """The code that the file at `path` was compiled to, if that file is `source`."""
    with contextlib.suppress(OSError, ValueError, EOFError):
        stat = os.stat(path)
        if stat.st_size != len(source):
            return None
        with open(path, "rb") as text, open(importlib.util.cache_from_source(path), "rb") as cached:
            header = MAGIC_AND_FLAGS + struct.pack("<II", int(stat.st_mtime) & 0xFFFFFFFF, stat.st_size)
            if text.read() == source and cached.read(len(header)) == header:
                return marshal.loads(cached.read())
    return None


def borrow_from(venvs: Sequence[str]) -> None:
    loader: Any = importlib.machinery.SourceFileLoader
    original = loader.source_to_code

    def source_to_code(this: Any, data: Any, path: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(path, str) and path.startswith(sys.prefix + os.sep):
            for venv in venvs:
                code = _compiled(venv + path[len(sys.prefix) :], data)
                if code is not None:
                    _imp._fix_co_filename(code, path)  # type: ignore[attr-defined]
                    return code
        return original(this, data, path, *args, **kwargs)

    loader.source_to_code = source_to_code
