"""Downloads the files that will likely be wanted next, while a block is timed or another candidate is built."""

import time
from collections.abc import Sequence
from concurrent.futures import Future, wait
from functools import partial

from bisector.activity import POLL, Activity, Cancelled
from bisector.cache import Cache
from bisector.packages.index.download import LocalFile, fetch, is_at_hand
from bisector.packages.index.files import File
from bisector.packages.index.http import Http

WORTH_PREFETCHING = 2e6
"""Bytes. A smaller file comes in a fraction of a second when it is needed."""


class Downloads:
    """A prefetch can be dropped, and its errors are ignored. A download that a build waits for is neither."""

    def __init__(self, http: Http, cache: Cache, activity: Activity) -> None:
        self._http, self._cache, self._activity = http, cache, activity
        self._awaited: list[File] = []
        """A file stands here once for each build that is waiting for it."""
        self._wanted: set[File] = set()
        self._prefetches: dict[File, Future[LocalFile]] = {}

    def is_at_hand(self, file: File) -> bool:
        return is_at_hand(file, self._cache)

    def get(self, file: File) -> LocalFile:
        """If a prefetch is at this file, the cache's lock waits for it. If that fails, the download starts afresh."""
        self._awaited.append(file)
        try:
            return fetch(file, self._http, self._cache, self._activity)
        finally:
            self._awaited.remove(file)

    def let_it_arrive(self, file: File) -> None:
        """Waits for a prefetch, which meanwhile goes on giving way to the files that are needed now."""
        while file in self._prefetches and not wait([self._prefetches[file]], POLL).done:
            self._activity.check()

    def look_ahead(self, needed_now: Sequence[File], upcoming: Sequence[File]) -> None:
        """Prefetch the upcoming files. Earlier prefetches go on only if their file is in one of the two lists."""
        self._wanted = {*needed_now, *upcoming}
        for file in upcoming:
            is_small = 0 < file.size < WORTH_PREFETCHING  # an HTML index, such as PyTorch's, gives no sizes
            if not is_small and not self._has_had_its_try(file):
                give_way = partial(self._give_way, file)
                work = partial(fetch, file, self._http, self._cache, self._activity, give_way)
                self._prefetches[file] = self._activity.start(work)

    def _has_had_its_try(self, file: File) -> bool:
        """One that failed is not repeated before every block. One that was dropped may be wanted again."""
        prefetch = self._prefetches.get(file)
        if prefetch is None:
            return self.is_at_hand(file)
        return not (prefetch.done() and isinstance(prefetch.exception(), Cancelled))

    def _give_way(self, file: File) -> None:
        """Leave the link to the files that builds are waiting for."""
        while self._awaited and file not in self._awaited:
            self._activity.check()
            time.sleep(POLL)
        if file not in self._wanted and file not in self._awaited:
            raise Cancelled
