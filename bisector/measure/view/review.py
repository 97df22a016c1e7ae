"""What is learnt from a process by its layer."""

import contextlib
import json
import os
import re
import shutil
import uuid
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from bisector.cache import remove_tree, temporary_folder
from bisector.errors import CannotMeasure
from bisector.measure.view.downloads import fetched
from bisector.measure.view.lessons import StartAgain
from bisector.measure.view.old_caches import OldCaches
from bisector.measure.view.refusals import replaces_what_is_shared
from bisector.measure.view.view import DOWNLOADS, View, Views
from bisector.probe.protocol.files import CUT_OFF, PACKAGE_CALLS, SECOND_PROCESS
from bisector.words import size_text

COMPILED = re.compile(r"(.*)/__pycache__/([^/.]+)\.[^/]+\.pyc")
NOTABLE_SIZE, NOTABLE_COUNT = 1 << 20, 4
"""An overlay copies a file when it is first opened for writing. From here on, that takes some milliseconds."""
SHARE_OF_THE_DISK = 1 / 3
"""Each side needs its own copy of such a file."""
SAMPLE = 4096


@contextlib.contextmanager
def watching(views: Views, subject: str, tries_old_caches: bool) -> Iterator[Path | None]:
    """The folder for what the subject's next process receives, with a mark for its task. None if it is not watched."""
    is_second = views.lessons.about("did").get(subject)
    if subject in views.lessons.about("watched") and not (is_second or tries_old_caches):
        yield None
        return
    with temporary_folder(views.folder) as received:
        if tries_old_caches or is_second:
            (received / (CUT_OFF if tries_old_caches else SECOND_PROCESS)).touch()
        yield received


@dataclass(frozen=True)
class Review:
    """Of a process that has ended."""

    view: View
    subject: str
    """Names its environment and its workload."""
    received: Path | None
    """None unless it was watched. The first of a subject is, and so are those that check what it showed."""
    read: Collection[str]
    """What the package opened in the user's cache folder."""
    has_failed: bool

    def learn(self) -> None:
        """Raises StartAgain if later processes will find things otherwise than this one did."""
        view, lessons = self.view, self.view.views.lessons
        if not view.layer.is_whole():  # a resumed run has cleared up under a job of the sitting before
            raise StartAgain
        for path in view.need.shared if view.prefix else ():
            if os.path.realpath(view.prefix + path) != path:
                raise replaces_what_is_shared(path)
        if self.received is None:
            return
        written = view.layer.written()
        files = {path: written[path].st_size for path in sorted(written, key=lambda path: written[path].st_mtime_ns)}
        old_caches = OldCaches(lessons)
        if view.need.tried_without:
            old_caches.judge(view.need.tried_without, made_again=[path for path in files if files[path]])
            raise StartAgain
        if (self.received / SECOND_PROCESS).exists():
            self._check_downloads(files, self.received)
            raise StartAgain
        lessons.add("watched", self.subject)
        self._keep_bytecode(files)
        has_suspects = old_caches.suspect(self.read, self.subject, view.need.shared)
        if self._keep_downloads(files, self.received) | self._note_edits(files) | has_suspects:
            raise StartAgain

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
        code = self.view.need.code
        were_there = {one for one in sources.values() if os.path.isfile(one) or (code and code.source_of(one))}
        kept = [path for path, source in sources.items() if source in were_there and source not in files]
        self._keep(kept, self.view.need.bytecode)

    def _keep_downloads(self, files: Mapping[str, int], received: Path) -> bool:
        """Returns whether it received anything. Then its time holds the download, and our watching."""
        lessons = self.view.views.lessons
        if not any(received.iterdir()):
            return False
        new = {path: size for path, size in files.items() if not os.path.lexists(path) and not COMPILED.fullmatch(path)}
        if not lessons.about("fetches anew") and (downloads := fetched(new, self.view.layer.tree, received)):
            self._keep(downloads, DOWNLOADS)
            did = _results(files) - len(downloads), sorted(_calls(received)), self.has_failed
            lessons.add("did", self.subject, value=json.dumps(did))
        return True

    def _check_downloads(self, files: Mapping[str, int], received: Path) -> None:
        """A workload may take a download as the sign that all else is done too. It then has to fetch for itself."""
        lessons = self.view.views.lessons
        if not (did := lessons.about("did")[self.subject]):  # the block's other process has settled it
            return
        results, calls, first_failed = json.loads(did)
        lessons.add("did", self.subject, value="")
        does_less = _results(files) < results or not _calls(received).issuperset(calls)
        if does_less or (self.has_failed and not first_failed):
            lessons.add("fetches anew", self.subject)
            remove_tree(self.view.views.folder / DOWNLOADS)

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


def _calls(received: Path) -> set[str]:
    path = received / PACKAGE_CALLS
    return set(path.read_text(errors="replace").splitlines()) if path.exists() else set()
