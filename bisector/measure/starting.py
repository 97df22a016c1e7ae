"""Starts a probe in a view, and learns from it once it has ended."""

import contextlib
import os
import socket
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

from bisector.cache import MARK, digest, temporary_folder
from bisector.measure.gpu import visible
from bisector.measure.session import Session, Setting, Subject
from bisector.measure.transports import Launch, Started, users_variables
from bisector.measure.view import Need, View, in_the_best_view
from bisector.measure.view.old_caches import OldCaches, users_cache_folder
from bisector.measure.view.review import Review, watching
from bisector.measure.view.warm import warm_folder
from bisector.measure.working_folder import WorkingFolder
from bisector.model.candidate import Environment
from bisector.model.plan import USUAL_PLAN, Plan
from bisector.model.question import Workload
from bisector.probe.protocol import files

LONGEST_SOCKET_FOLDER = 60
"""A socket's path holds 108 bytes at most, and ours adds about 25 to the temporary folder's."""
NO_WINDOWS = {"MPLBACKEND": "Agg", "BROWSER": "true"}
"""A plot must not wait for someone to close it."""
ONLY_THE_CPU = {"CUDA_VISIBLE_DEVICES": "", "PJRT_DEVICE": "CPU"}
SHARE_THE_GPU = {"TF_FORCE_GPU_ALLOW_GROWTH": "true", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
"""Left alone, TensorFlow and JAX take most of the card's memory at once, and leave none for the other side."""
DOWNLOADS_IN_SIGHT = {"HF_HUB_DISABLE_XET": "1"}
"""Hugging Face's client would otherwise download in native code, and so in every process."""
CutOff = Literal["wholly", "from other machines"]


@contextlib.contextmanager
def session(
    subject: Subject,
    setting: Setting,
    workload: Workload | None,
    plan: Plan = USUAL_PLAN,
    seed: int = 0,
    while_waiting: Callable[[], None] = lambda: None,
    cold: bool = False,
    watched: Sequence[str] = (),
    cut_off: CutOff | None = None,
    port: int = 0,
    programs: Sequence[str] = (),
    kind: type[Session] = Session,
) -> Iterator[Session]:
    """Start a probe. With no workload, it only tries a new environment's imports, or asks a library for its flags.

    A `cold` one finds nothing that its candidate has cached on disk before. Where the `watched` modules of
    other packages come from is noted. A `port` is a server's, for itself or for its client. `programs` are further
    folders for the PATH.
    """
    # A server always receives, so one that is watched starts again. Its start is not timed, so once in a run will do.
    views, name = setting.views, digest("" if port else subject.environment.key, workload and workload.name)
    untried = OldCaches(views.lessons).to_try(name)
    working_folder = WorkingFolder(workload, views.lessons) if workload else None
    parent = None if len(tempfile.gettempdir()) < LONGEST_SOCKET_FOLDER else "/tmp"
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(temporary_folder(parent))
        listener = stack.enter_context(socket.socket(socket.AF_UNIX))
        listener.bind(address := f"{folder}/probe")
        listener.listen(1)
        caches = folder / "compiled" if cold else views.compile_caches(subject.candidate)
        caches.mkdir(parents=True, exist_ok=True)
        is_a_client = bool(workload and workload.server)  # all that it receives is the server's work
        received = None if is_a_client else stack.enter_context(watching(views, name, bool(untried)))

        guarded = _cutting_off(folder, cut_off) if cut_off else received
        variables = _variables(subject.environment, setting, plan, folder, watched, guarded)
        variables["PYTHONHASHSEED"] = str(seed)
        cards = visible.given(setting.transport.variables) if setting.device == "gpu" else None
        own = [folder, caches, *filter(None, [received]), *_bytecode_folders(subject.environment)]
        cwd, working = (working_folder.path, working_folder.with_the_scripts) if working_folder else (str(folder), ())
        need = Need(cwd, working, str(folder), tuple(map(os.path.realpath, own)), views.shared, untried, plan.hidden)
        if workload and (code := subject.environment.code) and code.folder:
            need = replace(need, working=tuple(dict.fromkeys((*working, code.folder))), code=code)
        if workload and plan.caches == "warm":
            need = replace(need, warm=str(warm_folder(views, subject.candidate, workload, plan)))

        def start(view: View) -> Started:
            its_own = variables | {files.CACHES_VARIABLE: view.moved(users_cache_folder())} if workload else variables
            launch = Launch(subject.environment, address, view, its_own, caches, cards, not workload, subject.tweaks)
            return setting.transport.start(replace(launch, port=port, programs=programs))

        view, probe = stack.enter_context(in_the_best_view(views, need, start))
        opened = kind(subject, setting, probe, listener, while_waiting, view, received, cards, plan, port)
        with contextlib.closing(opened):
            yield opened
        has_failed = opened.failure is not None
        if working_folder and not untried:
            working_folder.check(view, has_failed)
        Review(view, name, received, opened.notes(files.CACHES_READ).splitlines(), has_failed).learn()


def _cutting_off(scratch: Path, how: CutOff) -> Path:
    (folder := scratch / "received").mkdir()
    for mark in (files.CUT_OFF,) if how == "wholly" else (files.CUT_OFF, files.ONLY_FAR):
        (folder / mark).touch()
    return folder


def _variables(
    environment: Environment,
    setting: Setting,
    plan: Plan,
    folder: Path,
    watched: Sequence[str],
    received: Path | None,
) -> dict[str, str]:
    modules = [*environment.guarded_modules, *(files.ONLY_WATCHED + name for name in watched)]
    variables = {files.GUARD_VARIABLE: "\n".join([f"{folder}/imports", *modules]), **NO_WINDOWS}
    variables |= ONLY_THE_CPU if setting.device == "cpu" else SHARE_THE_GPU
    if received:
        variables |= {files.RECEIVED_VARIABLE: str(received), files.FOLDER_VARIABLE: files.FOLDER}
    users = users_variables(setting.transport).keys()
    for unless_set in (DOWNLOADS_IN_SIGHT if received else {}, plan.variables):
        if users.isdisjoint(unless_set):
            variables |= unless_set
    return variables


def _bytecode_folders(environment: Environment) -> list[Path]:
    """Ours alone. An interpreter or a base environment of the user's is in the view like any other file."""
    in_the_cache = (Path(folder) for folder in environment.mounts if f"{MARK}/" in f"{folder}/")
    return [*in_the_cache, *(() if environment.image else Path(files.FOLDER).rglob("__pycache__"))]
