"""Which of the files that a process turned to could spare it work: those that were there, and those that it leaves."""

import os
import re
import tempfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bisector.cache import MARK
from bisector.measure.view import View
from bisector.measure.view.layer import is_under, parents
from bisector.measure.view.overlay import KERNELS, listing
from bisector.model.question import Workload
from bisector.probe.protocol.files import ledger

SYSTEM = ("/etc", "/usr", "/lib", "/bin", "/run", "/var/lib", "/nix", *KERNELS)
CODE = (".py", ".pyc", ".sh")
CACHE_TAG = "CACHEDIR.TAG"
"""Tools mark their cache folders with it, also those that are no Python and whose files we cannot follow."""
TESTED = re.compile(r"""(?:\[|\btest) +(?:! +)?-[defrs] +["']?([^\s"'$;\]]+)""")
"""As in `[ -f features.npy ] || python prepare.py`."""
MOST_IN_A_FOLDER = 5000
A_PATH = re.compile(r"[\w./-]+")


@dataclass(frozen=True)
class Files:
    view: View
    workload: Workload
    looks: Sequence[ledger.Look]
    """With real paths, in order."""
    written: Collection[str]

    @classmethod
    def of(cls, view: View, workload: Workload, looks: Sequence[ledger.Look]) -> "Files":
        real = [look._replace(path=os.path.realpath(look.path).removeprefix(view.prefix)) for look in sorted(looks)]
        return cls(view, workload, real, [path for path in view.layer.written() if "/__pycache__/" not in path])

    def missed(self) -> list[str]:
        return [look.path for look in self.looks if not look.was_there and look.how != "emptied"]

    def was_read(self, path: str) -> bool:
        return any(look.path == path and look.how == "read" for look in self.looks)

    def empty_inputs(self) -> list[str]:
        """The names of the folders that the workload names, looks through and does not write to, if all are empty."""
        listed = set(filter(self._is_near, self._listed))
        if not listed:  # as with most workloads, whose words then need not be tried as paths
            return []
        inputs = {}
        for name in dict.fromkeys(A_PATH.findall(" ".join([self.workload.source, *self.workload.args]))):
            folder = os.path.realpath(os.path.join(self.view.need.cwd, name))
            if folder in listed and os.path.isdir(folder) and not any(is_under(path, folder) for path in self.written):
                inputs[name] = folder
        walks = (step for folder in inputs.values() for step in os.walk(folder, followlinks=True))
        return list(inputs) if all(file.startswith(".") for _, _, files in walks for file in files) else []

    def leaves_a_cache(self) -> bool:
        asked = {look.path for look in self._first_looks if look.how != "emptied"}
        asked.update(self._named())
        return any(
            path in asked or os.path.dirname(path) in self._listed or os.path.basename(path) == CACHE_TAG
            for path in self.written
        )

    @cached_property
    def _first_looks(self) -> list[ledger.Look]:
        return list({look.path: look for look in reversed(self.looks)}.values())[::-1]

    def suspects(self, since: float) -> list[str]:
        """In the order in which it came to them. Before `since`, in a function's set-up, only hidden files count."""
        found = list(self._named())
        handled = {look.path for look in self.looks if look.how in ("asked", "listed", "read")}
        folders = {folder for path in (*handled, *self.written, *self._tops) for folder in parents(path)}
        for look in (look for look in self._first_looks if look.how != "emptied" and look.path in handled):
            if look.time < since and "/." not in look.path:
                continue
            if os.path.isfile(look.path):
                found.append(look.path)
            elif look.path not in self._tops and look.path in self._listed:
                found += sorted(entry.path for entry in listing(look.path)[:MOST_IN_A_FOLDER] if entry.is_file())
            elif look.path not in self._tops and look.path not in folders and os.path.isdir(look.path):
                found.append(look.path)
        needed = {look.path for look in self._first_looks if look.how == "needed"} - handled - set(self._named())
        return [path for path in dict.fromkeys(found) if path not in needed and self._is_the_users(path)]

    @cached_property
    def _listed(self) -> set[str]:
        return {look.path for look in self.looks if look.how == "listed"}

    def _named(self) -> Iterator[str]:
        """What a shell tests for, and the tagged caches, since no Python need look at those."""
        if self.workload.shell:
            cwd = self.view.need.cwd
            yield from (os.path.realpath(os.path.join(cwd, name)) for name in TESTED.findall(self.workload.source))
            yield from (entry.path for entry in listing(cwd) if os.path.isfile(os.path.join(entry, CACHE_TAG)))

    @cached_property
    def _tops(self) -> tuple[str, ...]:
        return (*self.view.need.working, *map(os.path.realpath, (str(Path.home()), tempfile.gettempdir())))

    def _is_the_users(self, path: str) -> bool:
        view = self.view
        if not os.path.lexists(path) or path.endswith(CODE) or f"{MARK}/" in path or "/.git/" in f"{path}/":
            return False
        if path == self.workload.path or any(is_under(path, real) for real in (*view.need.own, *view.need.shared)):
            return False
        if os.path.exists(os.path.join(path, "pyvenv.cfg")):
            return False
        return self._is_near(path) or not (view.in_a_container or any(is_under(path, folder) for folder in SYSTEM))

    def _is_near(self, path: str) -> bool:
        return any(is_under(path, folder) for folder in self.view.need.working)

    def group_of(self, path: str) -> tuple[str, str]:
        """Files of one kind under one folder, as a data set's are, stand or fall together."""
        top = max((top for top in self._tops if is_under(path, top)), key=len, default="/")
        first, *deeper = Path(path).relative_to(top).parts
        return os.path.join(top, first) if deeper else top, os.path.splitext(path)[1]

    def in_the_working_folder(self) -> list[str]:
        """What it wrote there, less hidden files, which are a tool's own."""
        tops = self.view.need.working
        return [
            path for path in self.written if any(is_under(path, top) and "/." not in path[len(top) :] for top in tops)
        ]
