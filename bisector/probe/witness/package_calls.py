"""Notes which calls the user's code makes into the package once something has been downloaded.

A process that is given the download has to make them too, or it has skipped work along with the fetching. Both
processes are thrown away, so the cost does not matter. It is loaded as `receiving.py` is.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any  # noqa: F401

CALLS = "calls"
"""The file, among the records of what was received."""
SECOND = "second"
"""A file there that marks the process which is given the download."""
RECEIVED = 23
"""SIGURG, by which each Python of the workload hears of a download. Other programs ignore it."""

_signals = 0


def _is_the_users(file):  # type: (str) -> bool
    """runpy is, since it starts what `python -m` names."""
    is_a_librarys = "-packages" + os.sep in file or file.startswith((os.path.dirname(os.__file__), "<frozen"))
    return not is_a_librarys or "runpy" in file


def watch(folder, modules):  # type: (str, list[str]) -> None
    noted, began = set(), {}  # type: (set[str], dict[int, int])
    is_second = os.path.exists(os.path.join(folder, SECOND))

    def note(caller, module, function):  # type: (Any, object, str) -> None
        file = caller.f_code.co_filename if caller else "<frozen"
        if str(module).partition(".")[0] in modules and _is_the_users(file):
            line = "%s:%d %s\n" % (os.path.basename(file), caller.f_lineno, function)
            if line not in noted:
                noted.add(line)
                with open(os.path.join(folder, CALLS), "ab") as calls:
                    calls.write(os.fsencode(line))

    def on_event(frame, event, native):  # type: (Any, str, Any) -> None
        if event == "call":
            began[id(frame)] = _signals
        elif event == "c_call":
            owner = type(getattr(native, "__self__", None)).__module__
            note(frame, getattr(native, "__module__", None) or owner, getattr(native, "__name__", ""))
        elif event == "return" and (began.pop(id(frame), None) == _signals or is_second):  # else it did the fetching
            spec = frame.f_globals.get("__spec__")
            note(frame.f_back, getattr(spec, "name", ""), frame.f_code.co_name)

    def begin(*_):  # type: (object) -> None
        global _signals
        _signals += 1
        sys.setprofile(on_event)

    signal = __import__("_signal")
    signal.signal(RECEIVED, begin)
    signal.siginterrupt(RECEIVED, False)
    if os.listdir(folder):
        begin()
