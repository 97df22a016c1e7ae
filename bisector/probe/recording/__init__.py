"""Notes the calls that the user's code makes into the packages, from which bisector writes `repro.py`.

A profiler's hook sees neither an operator nor the arguments of a native function. So `hooks` rewrites the user's
files as they are compiled, and `recorder` is what the rewritten code calls. Such a process is never timed.
"""

import builtins
import os

from ..environment import guard
from ..protocol import recording, wire
from .hooks import RECORDER, Hooks
from .recorder import Recorder


def in_the_worker(settings: recording.Recording) -> Hooks:
    """The guard of each Python that starts from now on finds the file that this writes."""
    folder = os.path.join(os.path.dirname(os.environ[guard.VARIABLE].partition("\n")[0]), recording.FOLDER)
    os.makedirs(folder, exist_ok=True)
    with open(os.path.join(folder, recording.SETTINGS), "wb") as file:
        file.write(os.fsencode(os.path.dirname(os.path.dirname(__file__))) + b"\n" + wire.encode(settings))
    return _begin(folder, settings)


def in_a_child(folder: str) -> None:
    with open(os.path.join(folder, recording.SETTINGS), "rb") as file:
        settings = wire.decode(file.read().partition(b"\n")[2])
    _begin(folder, settings).restart_if_for_the_main_script()


def _begin(folder: str, settings: recording.Recording) -> Hooks:
    hooks = Hooks(settings.callers)
    setattr(builtins, RECORDER, Recorder(folder, settings, hooks.is_for))
    hooks.begin()
    return hooks
