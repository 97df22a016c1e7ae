"""Notes the calls that the user's code makes into the packages, from which bisector writes `repro.py`.

A profiler's hook sees neither an operator nor the arguments of a native function. So `hooks` rewrites the user's
files as they are compiled, and `recorder` is what the rewritten code calls. Such a process is never timed.
"""

import builtins

from ..announcing import announce, announced, beside_the_notes
from ..protocol import recording
from .hooks import RECORDER, Hooks
from .recorder import Recorder


def in_the_worker(settings: recording.Recording) -> Hooks:
    """The guard of each Python that starts from now on finds the file that this writes."""
    folder = beside_the_notes(recording.FOLDER)
    announce(folder, recording.SETTINGS, settings)
    return _begin(folder, settings)


def in_a_child(folder: str) -> None:
    _begin(folder, announced(folder, recording.SETTINGS)).restart_if_for_the_main_script()


def _begin(folder: str, settings: recording.Recording) -> Hooks:
    hooks = Hooks(settings.callers)
    setattr(builtins, RECORDER, Recorder(folder, settings, hooks.is_for))
    hooks.begin()
    return hooks
