"""One process's view: its layer, and how it is entered."""

import marshal
import os
import sys
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bisector.cache import digest, files_under
from bisector.errors import CannotMeasure
from bisector.measure.view import commit, enter
from bisector.measure.view.copy import Copy, moved, plan_a_copy
from bisector.measure.view.layer import FOLDER, Entry, Layer, Plan, is_under, outermost, parents, put
from bisector.measure.view.lessons import Lessons
from bisector.measure.view.old_caches import OldCaches
from bisector.measure.view.overlay import Overlays, mount_points
from bisector.model.code import LaidCode
from bisector.model.measurement import Means

DOWNLOADS, BYTECODE = "downloads", "bytecode"
"""Folders of the run, whose files every layer gets."""
FOR_DEVICES = ("/dev", "/proc")
"""CUDA writes under both, and shared memory is in the first."""
IN_A_HOME = (".cache", ".config", ".local/share")
"""Libraries make their folders in these, and many go on without a word if they cannot."""
CONTAINERS_OWN = "/bisector"
"""Holds a container's home and temporary folders, which are in the layer so that their downloads are found."""
NEVER_MOUNTED = ("/", "/usr", "/etc", "/bin", "/lib", "/var", "/opt")
"""They would hide the image's own."""


class NoView(Exception):
    """The machine does not allow this means. The message says why."""


class NoOfflineView(CannotMeasure):
    """No means here can take the network away."""


@dataclass(frozen=True)
class Views:
    """What all the views of one command have in common."""

    folder: Path
    """It lasts as long as the command, and compute nodes can see it."""
    shared: tuple[str, ...] = ()
    """From `--share`, as real paths."""
    mounted: tuple[str, ...] | None = None
    """What `--mount` lets a container write to. None outside containers."""
    offline: bool = False
    """The processes have no network but a loopback of their own."""

    @property
    def lessons(self) -> Lessons:
        return Lessons(self.folder / "lessons")

    def compile_caches(self, candidate: str) -> Path:
        return self.folder / "compiled" / digest(candidate)

    def kept_for_all(self, bytecode: str) -> Iterator[tuple[str, Entry]]:
        for folder in (str(self.folder / DOWNLOADS), str(self.folder / bytecode)):
            for file in files_under(folder):
                if not os.path.lexists(path := file.path.removeprefix(folder)) or folder.endswith(BYTECODE):
                    yield path, Entry("copy", file.path)


@dataclass(frozen=True)
class Need:
    """Of one process. All are real paths."""

    cwd: str
    working: tuple[str, ...]
    """The current folder and the workload's. Empty where there is no workload."""
    scratch: str
    """It lasts as long as the process."""
    own: tuple[str, ...]
    """Our folders, which are real for it: the scratch, its environment, and where it keeps what it compiles."""
    shared: tuple[str, ...]
    tried_without: tuple[str, ...] = ()
    """Files that may be caches. The process only shows whether it makes them again."""
    hidden: tuple[str, ...] = ()
    """Files and folders that it does not see."""
    warm: str = ""
    """A folder whose files it sees in their places, as if an earlier run had left them."""
    code: LaidCode | None = None
    """It sees the user's tracked files as that commit has them."""

    @property
    def bytecode(self) -> str:
        """The folder of the run that has the bytecode of the modules which it sees."""
        return f"{self.code.digest}-{BYTECODE}" if self.code else BYTECODE


@dataclass(frozen=True)
class View:
    views: Views
    need: Need
    means: Means
    layer: Layer

    @property
    def in_a_container(self) -> bool:
        return self.views.mounted is not None

    @property
    def prefix(self) -> str:
        """What stands before the user's paths, as the process sees them."""
        return "" if self.means == "overlay" or self.in_a_container else self.layer.tree

    @property
    def temporary(self) -> str:
        """The process's folder for temporary files, by its path in the layer."""
        return f"{CONTAINERS_OWN}/tmp" if self.in_a_container else os.path.realpath(tempfile.gettempdir())

    @property
    def writable(self) -> list[str]:
        """Under Landlock."""
        return [self.layer.tree, *self.need.own, *self.need.shared, *FOR_DEVICES]

    @property
    def mounted(self) -> list[str]:
        """What a container has of the user's at its own path, and may write to."""
        tops = outermost([folder for folder in self.need.working if folder not in NEVER_MOUNTED])
        inner = [point for point in mount_points() if any(is_under(point, top) for top in tops)]
        return sorted({*tops, *inner})

    @cached_property
    def opened(self) -> tuple[str, ...]:
        """Where an earlier process was refused. These are made private in advance."""
        return tuple(self.views.lessons.about("opened"))

    @cached_property
    def edited(self) -> tuple[str, ...]:
        return tuple(self.views.lessons.about("edited"))

    @cached_property
    def _home(self) -> str:
        return os.path.realpath(Path.home())

    def _homes(self) -> tuple[str, ...]:
        folders = (self._home, *(f"{self._home}/{name}" for name in IN_A_HOME), tempfile.gettempdir())
        return () if self.in_a_container else tuple(map(os.path.realpath, filter(os.path.isdir, folders)))

    def prepare(self) -> None:
        """Fills the layer, and notes how to enter it. Raises NoView."""
        plan = self._plan()
        of_the_commit = self._lay_the_commit(plan)
        for path, entry in self.views.kept_for_all(self.need.bytecode):
            put(plan, path, entry)
        self._hide(plan, {*OldCaches(self.views.lessons).found(), *self.need.tried_without, *self.need.hidden})
        for path in self._warm:
            for parent in (parent for parent in parents(path) if plan.get(parent) == Entry("gone")):
                del plan[parent]
            put(plan, path, Entry("copy", self.need.warm + path))
        if self.means == "overlay" and not self.in_a_container:
            overlays = Overlays(plan, [*self.need.working, *self._homes(), *self.opened])
            hidden = str(self.layer.folder.parent)
            mounts = overlays.mounts(self.need.cwd, [*self.need.own, *self.need.shared], hidden, self.views.offline)
            needed = sorted({overlays.covering(path) for path in (self.need.cwd, *of_the_commit)})
            if of_the_commit and not all(("overlay", top) in mounts for top in needed):
                raise NoView("no overlay can be laid on the repository")
            stages = str(self.layer.folder / "mounts")
            how = mounts, needed, self.layer.tree, stages, overlays.privileged, self.views.offline
            self._way_in.write_bytes(marshal.dumps((enter.enter_overlays.__name__, how)))
        elif self.means == "landlock":
            self._way_in.write_bytes(marshal.dumps((enter.refuse_other_writes.__name__, (self.writable,))))
        self.layer.put_right(plan)

    def _lay_the_commit(self, plan: Plan) -> list[str]:
        """Returns the paths at which it differs from the work tree."""
        entries = commit.entries(self.need.code) if self.need.code else {}
        for path in (path for path in entries if any(plan.get(one) == Entry("link", one) for one in parents(path))):
            raise CannotMeasure(
                f"{path} lies in a folder that is too large to copy, so it cannot be shown as the commit has it. "
                "Give --share for the folder that holds the data."
            )
        self._hide(plan, {path for path, entry in entries.items() if entry.kind == "gone"})
        commit.lay(plan, {path: entry for path, entry in entries.items() if entry.kind != "gone"})
        return list(entries)

    def _hide(self, plan: Plan, hidden: set[str]) -> None:
        folders = tuple(f"{path}/" for path in hidden if os.path.isdir(path))
        for path in [path for path in plan if path in hidden or path.startswith(folders)] if hidden else ():
            del plan[path]
        outer = (path for path in hidden if not path.startswith(folders))
        for path in outer if self.means == "overlay" else ():
            put(plan, path, Entry("gone"))

    @cached_property
    def _warm(self) -> list[str]:
        return (
            [file.path.removeprefix(self.need.warm) for file in files_under(self.need.warm)] if self.need.warm else []
        )

    @cached_property
    def _places(self) -> list[str]:
        """The user's, that have to be private."""
        places = [*self.mounted, *(self.views.mounted or ())] if self.in_a_container else self.need.working
        return [place for place in places if not any(is_under(place, shared) for shared in self.need.shared)]

    @cached_property
    def _copy(self) -> Copy:
        folders = tuple(outermost(filter(os.path.isdir, self._places)))
        left_out = str(self.views.folder), *self.need.shared
        of_old_caches = map(os.path.dirname, (*self.views.lessons.about("old cache"), *self.need.hidden))
        opened = tuple(dict.fromkeys((*self.opened, *of_old_caches)))
        return plan_a_copy(folders, self._homes(), opened, left_out, guarded=self.means == "landlock")

    @cached_property
    def linked(self) -> str:
        """A folder that a walk of the working folder would pass over. Tools skip the hidden ones in any case."""
        linked = self._copy.linked if self.means == "landlock" else ()
        return next((path for path in linked if os.path.isdir(path) and not Path(path).name.startswith(".")), "")

    def _plan(self) -> Plan:
        need, plan, places = self.need, {"/": FOLDER}, self._places
        if self.means == "overlay":
            places = [*places, *self.opened, *self.edited, *self._homes()]
        else:
            plan |= self._copy.plan
        for path in filter(os.path.exists, places):
            put(plan, path, FOLDER if os.path.isdir(path) else Entry("copy", path))
        if self.in_a_container:  # the engine would make its mount points as root
            for path in (f"{CONTAINERS_OWN}/home", self.temporary, *need.own, *need.shared):
                put(plan, path, Entry("empty") if os.path.isfile(path) else FOLDER)
        return plan

    @property
    def _way_in(self) -> Path:
        return Path(self.need.scratch, "view")

    def entering(self, descriptor: int) -> list[str]:
        """The words that go before a command. Why the view cannot be had is written to the descriptor."""
        if self.means == "copy":
            return []
        return [sys.executable, "-I", "-S", enter.__file__, str(self._way_in), str(descriptor)]

    def own_variables(self) -> dict[str, str]:
        if self.in_a_container:
            return {"HOME": f"{CONTAINERS_OWN}/home", "TMPDIR": self.temporary}
        if not self.prefix:
            return {}
        short = Path(self.need.scratch, "tmp")  # sockets are made there, and their paths hold only 108 bytes
        short.unlink(missing_ok=True)
        short.symlink_to(self.prefix + self.temporary)
        return {"HOME": self.prefix + self._home, "TMPDIR": str(short)}

    def seen(self, path: str) -> str:
        """The workload's own path, as the process sees it."""
        if self.in_a_container:  # which has the real folder, and no link to it
            return os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
        return self.prefix + path

    def moved(self, text: str, is_code: bool = False) -> str:
        """An argument or a variable, with its paths as the process sees them. Of code, only the working folders'."""
        if not self.prefix:
            return text
        homes = () if is_code else (self._home, str(Path.home()))
        unmoved = (str(self.views.folder), *self.need.own, *self.need.shared)
        return moved(text, self.prefix, (*self.need.working, *homes), () if is_code else self.opened, unmoved)

    def moved_variables(self, variables: Mapping[str, str]) -> dict[str, str]:
        """Programs and libraries are only read, and stay where they are."""
        return {
            name: value if name in ("PATH", "LD_LIBRARY_PATH") or name.startswith("BISECTOR_") else self.moved(value)
            for name, value in variables.items()
        }
