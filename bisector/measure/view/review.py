"""What is learnt from a process: by its last words, and by its layer."""

import contextlib
import os
import re
import shutil
import uuid
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from bisector.cache import remove_tree
from bisector.errors import CannotMeasure
from bisector.measure.view import refusals
from bisector.measure.view.downloads import fetched
from bisector.measure.view.layer import is_under
from bisector.measure.view.lessons import StartAgain
from bisector.measure.view.overlay import is_privileged
from bisector.measure.view.refusals import Refusal, nearest_that_exists
from bisector.measure.view.view import BYTECODE, DOWNLOADS, View
from bisector.words import size_text

MOST_OPENED = 12
"""Paths that are made private after a refusal. Each costs a process."""
COMPILED = re.compile(r"(.*)/__pycache__/([^/.]+)\.[^/]+\.pyc")
NOTABLE_SIZE, NOTABLE_COUNT = 1 << 20, 4
"""An overlay copies a file when it is first opened for writing. From here on, that takes some milliseconds."""
SHARE_OF_THE_DISK = 1 / 3
"""Each side needs its own copy of such a file."""
SAMPLE = 4096


def refused_path(view: View, words: str, has_failed: bool, workload: str) -> str:
    """A path that the process could not write, and went on without. Raises StartAgain if another view would do."""
    if view.views.offline or view.means == "copy":
        return ""
    signs = refusals.UNDER_LANDLOCK if view.means == "landlock" else refusals.UNDER_AN_OVERLAY
    for refusal in refusals.refusals_in(words, signs, workload, view.need.cwd):
        if refusal.kind != "write":
            if has_failed:
                _moving_failed(view, refusal)
        elif path := _refused(view, refusal):
            return _writing_failed(view, refusal, path, has_failed)
    return ""


def _refused(view: View, refusal: Refusal) -> str:
    """The first of its paths that the user may write by hand, and that the view may be keeping from the process."""
    takes_every_write = view.means == "overlay" and (view.in_a_container or is_privileged())
    if view.in_a_container or (takes_every_write and re.search(refusals.NOT_WRITTEN, refusal.line)):
        return ""
    for text in refusal.paths:
        typed = os.path.join(view.need.cwd, text)
        for path in map(os.path.realpath, (view.prefix + typed, *([typed] if text == typed else []))):
            is_free = any(is_under(path, folder) for folder in view.writable)
            if not is_free and os.access(nearest_that_exists(path), os.W_OK):
                return path
    return ""


def _writing_failed(view: View, refusal: Refusal, path: str, has_failed: bool) -> str:
    lessons, place = view.views.lessons, nearest_that_exists(path)
    if place not in view.opened and len(view.opened) < MOST_OPENED:
        lessons.add("opened", place)
        raise StartAgain
    if not has_failed:
        return path
    if view.means == "overlay":
        _leave_the_overlay(view, refusal)
    raise CannotMeasure(
        f"The workload writes to {path}, which cannot be made private on this machine, so that was refused "
        f"({refusal.line}). If it may change the real one, give --share {place}."
    )


def _moving_failed(view: View, refusal: Refusal) -> None:
    if refusal.kind == "rename":
        _leave_the_overlay(view, refusal)
    for path in view.need.shared:
        if os.path.basename(path) in refusal.line:
            raise _replaces_what_is_shared(path)


def _leave_the_overlay(view: View, refusal: Refusal) -> None:
    view.views.lessons.add("unusable", "overlay", value=refusal.line)
    raise StartAgain


def _replaces_what_is_shared(path: str) -> CannotMeasure:
    return CannotMeasure(
        f"The workload removes or replaces {path}, which needs the folder that holds it. Give "
        f"--share {os.path.dirname(path)} in its place."
    )


@dataclass(frozen=True)
class Review:
    """Of a process that has ended."""

    view: View
    subject: str
    """Names its environment and its workload."""
    received: Path | None
    """None unless it was watched, as the first of its subject is."""
    has_failed: bool

    def learn(self) -> None:
        """Raises StartAgain if later processes will find things otherwise than this one did."""
        view, lessons = self.view, self.view.views.lessons
        if not view.layer.is_whole():  # a resumed run has cleared up under a job of the sitting before
            raise StartAgain
        for path in view.need.shared if view.prefix else ():
            if os.path.realpath(view.prefix + path) != path:
                raise _replaces_what_is_shared(path)
        if self.received:
            lessons.add("watched", self.subject)
            files = {path: facts.st_size for path, facts in view.layer.written().items()}
            self._keep_bytecode(files)
            if self._keep_downloads(files, self.received) | self._note_edits(files):
                raise StartAgain
        elif computed := lessons.about("computed").get(self.subject):
            self._check_downloads(int(computed))

    def _keep(self, paths: Collection[str], name: str) -> None:
        folder = self.view.views.folder
        for path in paths:
            target, draft = Path(f"{folder}/{name}{path}"), folder / uuid.uuid4().hex
            if not target.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(self.view.layer.tree + path, draft)
                draft.replace(target)

    def _keep_bytecode(self, files: Collection[str]) -> None:
        """Of the user's modules. It depends on no package, and compiling it again would be timed."""
        sources = {path: f"{found[1]}/{found[2]}.py" for path in files if (found := COMPILED.fullmatch(path))}
        self._keep(
            [path for path, source in sources.items() if source not in files and os.path.isfile(source)], BYTECODE
        )

    def _keep_downloads(self, files: Mapping[str, int], received: Path) -> bool:
        """Returns whether it received anything. Then its time holds the download, and our watching."""
        lessons = self.view.views.lessons
        if not any(received.iterdir()):
            return False
        new = {path: size for path, size in files.items() if not os.path.lexists(path) and not COMPILED.fullmatch(path)}
        if not lessons.about("fetches anew") and (downloads := fetched(new, self.view.layer.tree, received)):
            self._keep(downloads, DOWNLOADS)
            if not self.has_failed:
                lessons.add("computed", self.subject, value=str(_results(files) - len(downloads)))
        return True

    def _check_downloads(self, computed: int) -> None:
        """A workload may take a download as the sign that all else is done too. It then has to fetch for itself."""
        lessons = self.view.views.lessons
        lessons.add("computed", self.subject, value="")
        files = {path: facts.st_size for path, facts in self.view.layer.written().items()}
        if self.has_failed or _results(files) < computed:
            lessons.add("fetches anew", self.subject)
            remove_tree(self.view.views.folder / DOWNLOADS)
            raise StartAgain

    def _note_edits(self, files: Mapping[str, int]) -> bool:
        """Later layers get the files that it opened for writing in advance, so that copying them is never timed."""
        if self.view.means != "overlay":
            return False
        edited = {path: size for path, size in files.items() if self._was_copied(path, size)}
        if sum(edited.values()) > SHARE_OF_THE_DISK * shutil.disk_usage(self.view.layer.tree).free:
            largest = max(edited, key=edited.__getitem__)
            raise CannotMeasure(
                f"The workload opens {largest} ({size_text(edited[largest])}) for writing, and the disk has no room "
                f"for a copy on each side. If it may use the real one, give --share {largest}."
            )
        new = edited.keys() - self.view.edited
        self.view.views.lessons.add("edited", *new)
        return len(new) >= NOTABLE_COUNT or sum(edited[path] for path in new) >= NOTABLE_SIZE

    def _was_copied(self, path: str, size: int) -> bool:
        """A large file that was emptied and written anew was not. Its middle then differs."""
        with contextlib.suppress(OSError):
            if COMPILED.fullmatch(path) or not os.path.isfile(path):
                return False
            with open(path, "rb") as real, open(self.view.layer.tree + path, "rb") as own:
                middle = real.seek(0, os.SEEK_END) // 2
                is_alike = os.pread(real.fileno(), SAMPLE, middle) == os.pread(own.fileno(), SAMPLE, middle)
                return is_alike or max(size, 2 * middle) < NOTABLE_SIZE
        return False


def _results(files: Mapping[str, int]) -> int:
    """How many there are, less locks and bytecode."""
    return sum(1 for path, size in files.items() if size and not COMPILED.fullmatch(path))
