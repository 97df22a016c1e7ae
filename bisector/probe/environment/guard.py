"""Makes every Python of a venv import the package under test from that venv, and notes that it did.

It also notes the variables that the workload sets, which may be secrets. In an environment's first process, it
loads the parts of the probe that watch for the view's sake. And it starts a child's part of the witness, a profile, a
long job or a recording, if the worker has left a file for that beside the notes.

A copy of this file is in each venv and each ready-made image, where `guard.pth` loads it, so it also acts in the
workload's children. It does nothing outside a measurement. It imports only what a bare interpreter has loaded already.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any  # noqa: F401

VARIABLE = "BISECTOR_GUARD"
"""The file for the notes, and then the package's modules, with a line end between each."""
ONLY_WATCHED = "?"
"""Marks a module of another package. A copy that stands in for that is noted, and not passed over."""
LOADED, PASSED_OVER, STRAY = "loaded", "passed over", "stray"
MOST_ANCESTORS = 10
VARIABLES = "variables"
"""The file beside the notes that gets the workload's own variables."""
GIVEN = "BISECTOR_GIVEN"
"""The names of the variables that it started with."""
MOST_VALUES = 3
"""Of one variable, that one Python notes. A timed call may set it each time."""
RECEIVED, PROBE = "BISECTOR_RECEIVED", "BISECTOR_PROBE"
"""In a process that is watched for downloads: the folder for what it receives, and the probe's own."""
JOB, SCOUTING, MARKED = "job", "scouting", "marked"
"""A folder beside the notes, and two files that it may hold."""
PROFILES = "profiles", "profiler"
PARTS = (
    ("witness", "settings", "witness.tracing.begin"),  # as in `witness/tracing/ledger.py`
    (*PROFILES, "profiling.children"),
    (JOB, MARKED, "jobs.leader"),
    ("recording", "settings", "recording"),  # as in `protocol/recording.py`
)
"""A folder beside the notes, a file in it, and a module of the probe. If the file is there, its `in_a_child` runs."""
LOOK = 47
"""A real-time signal, far from those that the C library and others take. `jobs/` looks at the stack on it."""


def _setting():  # type: () -> str
    """A child may have been given an empty environment. Some process above it still has ours."""
    if VARIABLE in os.environ:
        return os.environ[VARIABLE]
    pid = os.getppid()
    try:
        for _ in range(MOST_ANCESTORS):
            with open("/proc/%d/environ" % pid, "rb") as variables, open("/proc/%d/stat" % pid, "rb") as status:
                for variable in os.fsdecode(variables.read()).split("\0"):
                    if variable.startswith(VARIABLE + "="):
                        return variable.partition("=")[2]
                pid = int(status.read().rpartition(b")")[2].split()[1])
    except OSError:
        pass
    return ""


def _append(path, text):  # type: (str, str) -> None
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    except OSError:  # the measurement has ended
        return
    os.write(descriptor, os.fsencode(text))
    os.close(descriptor)


class Guard:
    def __init__(self, notes, modules):  # type: (str, list[str]) -> None
        self._notes, self._modules = notes, set(modules)

    def _note(self, what, detail):  # type: (str, str) -> None
        _append(self._notes, "%s\t%s\n" % (what, detail))

    def find_spec(self, name, path=None, target=None):  # type: (str, object, object) -> object
        is_guarded = name in self._modules
        if not is_guarded and ONLY_WATCHED + name not in self._modules:
            return None
        finder = sys.modules["_frozen_importlib_external"].PathFinder
        site = os.path.dirname(__file__)
        own = finder.find_spec(name, [os.path.join(site, *name.split(".")[:-1])])
        usual = finder.find_spec(name, path)
        if is_guarded:
            self._note(LOADED, str(os.getpid()))
        if not (own and usual and usual.has_location) or usual.origin.startswith(site + os.sep):
            return None
        if os.path.realpath(usual.origin) == os.path.realpath(own.origin or site):
            return None
        if usual.origin.startswith(os.path.dirname(os.__file__) + os.sep) and "-packages" not in usual.origin:
            return None  # the package is a backport of a standard module
        if not is_guarded:
            self._note(STRAY, name + " " + usual.origin)
            return None
        self._note(PASSED_OVER, usual.origin)
        return own


def _note_variables(path):  # type: (str) -> None
    noted = {}  # type: dict[str, set[str]]

    def note(name, value):  # type: (str, str) -> None
        values = noted.setdefault(name, set())
        if value not in values and len(values) < MOST_VALUES:
            values.add(value)
            _append(path, "%s=%s\0" % (name, value))

    given = os.environ.setdefault(GIVEN, " ".join([GIVEN, *os.environ])).split()
    for name in set(os.environ).difference(given):  # set by a shell or another parent
        note(name, os.environ[name])
    kind = type(os.environ)
    set_variable = kind.__setitem__

    def noted_and_set(variables, name, value):  # type: (os._Environ[str], str, str) -> None
        set_variable(variables, name, value)
        note(os.fsdecode(name), os.fsdecode(value))

    kind.__setitem__ = noted_and_set  # type: ignore[method-assign]


def _witness(name):  # type: (str) -> Any
    module = type(sys)("_bisector_probe.witness." + name)
    module.__file__ = os.path.join(os.environ[PROBE], "witness", name + ".py")
    sys.modules["_frozen_importlib_external"].SourceFileLoader(module.__name__, module.__file__).exec_module(module)
    return module


def _of_the_probe(path, name):  # type: (str, str) -> Any
    """One of its modules. The first line of the file at `path` names the probe's folder."""
    if "_bisector_probe" not in sys.modules:
        with open(path, "rb") as file:
            place = os.fsdecode(file.readline())[:-1]
        probe = sys.modules["_bisector_probe"] = type(sys)("_bisector_probe")
        vars(probe).update(__path__=[place], BARE_MODULES=set())
    return __import__("_bisector_probe." + name, fromlist=["*"])


def await_the_scout(folder):  # type: (str) -> None
    """Most scripts end before the signal comes, so nothing is loaded until then."""
    signal, is_looking = __import__("_signal"), []  # type: (Any, list[bool])

    def look(_, frame):  # type: (int, object) -> None
        if not is_looking:
            is_looking.append(True)
            try:
                _of_the_probe(os.path.join(folder, SCOUTING), "jobs.scout").look(folder, frame)
            finally:
                is_looking.clear()

    signal.signal(LOOK, look)
    signal.siginterrupt(LOOK, False)


def watch_this_python():  # type: () -> None
    notes, *modules = _setting().split("\n")
    if not notes or type(os.environ).__setitem__.__name__ == "noted_and_set":
        return
    folder, compared = os.path.dirname(notes), [name.lstrip(ONLY_WATCHED) for name in modules]
    _note_variables(os.path.join(folder, VARIABLES))
    if RECEIVED in os.environ and PROBE in os.environ:
        if _witness("receiving").watch():
            _witness("package_calls").watch(os.environ[RECEIVED], compared)
        _witness("opening").watch(lambda name, line: _append(os.path.join(folder, name), line), compared)
    if os.path.exists(os.path.join(folder, JOB, SCOUTING)):
        await_the_scout(os.path.join(folder, JOB))
    for part, name, module in PARTS:
        path = os.path.join(folder, part, name)
        if os.path.exists(path):
            _of_the_probe(path, module).in_a_child(os.path.dirname(path))


def install():  # type: () -> None
    notes, *modules = _setting().split("\n")
    watch_this_python()
    if modules and not any(isinstance(finder, Guard) for finder in sys.meta_path):
        sys.meta_path.insert(0, Guard(notes, modules))  # type: ignore[arg-type]
