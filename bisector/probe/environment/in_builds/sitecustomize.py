"""For the Pythons that build a package from source. Each gets a new copy of setuptools, and would spend most of its
time compiling that. This keeps compiled code in a folder of ours, by the hash of its source."""

import _imp
import contextlib
import hashlib
import importlib.machinery
import importlib.util
import marshal
import os
from typing import Any

VARIABLE = "BISECTOR_BUILD_BYTECODE"
"""As in `packages/uv.py`."""


def _keep_compiled_code_in(folder: str) -> None:
    loader: Any = importlib.machinery.SourceFileLoader
    original = loader.source_to_code

    def source_to_code(this: Any, data: Any, path: Any, *args: Any, **kwargs: Any) -> Any:
        if args or kwargs or not isinstance(data, bytes) or not isinstance(path, str):
            return original(this, data, path, *args, **kwargs)
        kept = os.path.join(folder, hashlib.sha256(importlib.util.MAGIC_NUMBER + data).hexdigest())
        with contextlib.suppress(OSError, ValueError, EOFError), open(kept, "rb") as file:
            code = marshal.loads(file.read())
            _imp._fix_co_filename(code, path)  # type: ignore[attr-defined]
            return code
        code, draft = original(this, data, path), "{}.{}".format(kept, os.getpid())
        with contextlib.suppress(OSError):
            os.makedirs(folder, exist_ok=True)
            with open(draft, "wb") as out:
                out.write(marshal.dumps(code))
            os.replace(draft, kept)
        return code

    loader.source_to_code = source_to_code


if VARIABLE in os.environ and __debug__:
    _keep_compiled_code_in(os.environ[VARIABLE])
