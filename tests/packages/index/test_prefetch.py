"""Getting a wheel sooner never changes what is got."""

import contextlib
import hashlib
import random
import threading

import pytest

from bisector.activity import Activity
from bisector.cache import Cache
from bisector.model.question import IndexOptions
from bisector.packages.index.listing import Index
from bisector.packages.index.prefetch import Downloads
from tests.conftest import wait_until
from tests.wheelhouse import PRINTED, costing

pytestmark = pytest.mark.usefixtures("empty_cache")


def padding(megabytes):
    return f"# {random.Random(0).randbytes(megabytes * 500_000).hex()}\n"


@pytest.mark.slow
def test_the_next_wheel_is_fetched_but_not_unpacked_while_a_block_is_timed(user, index):
    user.house.history([1, 3, 3], code=lambda cost: costing(cost) + padding(3))
    waits = "import demo, os, time\nwhile not os.path.exists('go'): time.sleep(0.01)\nprint('cost', demo.cost())"
    user.write("work.py", waits)
    with user.start("run", "--workload", "work.py", "--good", "1.0", "--bad", "1.2", *PRINTED, *index.options) as run:
        try:
            wait_until(lambda: list(user.cache.glob("wheels/*/demo-1.1-*.whl")) and user.processes())
            assert not list(user.cache.glob("environments/*/lib/*/*/demo-1.1*"))
        finally:
            user.write("go", "")
        assert "demo 1.1 is the first" in run.communicate()[0]
    assert sum("/files/demo-1.1" in path for path in index.requests) == 1


class HeldFile:
    """A wheel whose first request is answered only once `release` is set."""

    def __init__(self, user, index, stack):
        self.wheel = user.house.add("demo", "1", padding(3))
        self.requests, self.release = [], threading.Event()
        self.activity = Activity()
        cache = stack.enter_context(contextlib.closing(Cache()))
        stack.callback(self.activity.stop)
        found = Index(IndexOptions(index.url), cache)
        [self.file] = found.files("demo")
        self.downloads = Downloads(found.http, cache, self.activity)
        index.fault = self._hold

    def _hold(self, path):
        self.requests.append(path)
        self.release.wait()

    def prefetch(self):
        self.downloads.look_ahead([], [self.file])
        wait_until(lambda: self.requests)

    def let_go_and_wait_for_the_prefetch(self):
        self.release.set()
        wait_until(self.downloads._prefetches[self.file].done)


@pytest.fixture
def held(user, index, monkeypatch):
    monkeypatch.setenv("BISECTOR_CACHE_DIR", str(user.cache))
    with contextlib.ExitStack() as stack:
        yield HeldFile(user, index, stack)


def test_a_prefetch_goes_on_when_its_file_is_no_longer_upcoming_but_needed(held, user):
    held.prefetch()
    held.downloads.look_ahead([held.file], [])
    held.let_go_and_wait_for_the_prefetch()
    got = held.downloads.get(held.file)
    assert got.path.read_bytes() == held.wheel.read_bytes()
    assert got.path.is_relative_to(user.cache)
    assert len(held.requests) == 1


def test_a_build_gets_the_file_whose_prefetch_was_dropped(held):
    held.prefetch()
    held.downloads.look_ahead([], [])
    held.let_go_and_wait_for_the_prefetch()
    assert not held.downloads.is_at_hand(held.file)
    assert held.downloads.get(held.file).sha256 == hashlib.sha256(held.wheel.read_bytes()).hexdigest()


def test_two_builds_that_wait_for_a_prefetch_keep_it_from_being_dropped(held):
    held.prefetch()
    builds = [held.activity.start(lambda: held.downloads.get(held.file)) for _ in range(2)]
    wait_until(lambda: len(held.downloads._awaited) == 2)
    held.downloads.look_ahead([], [])
    held.release.set()
    assert [build.result().path.read_bytes() for build in builds] == [held.wheel.read_bytes()] * 2
    assert len(held.requests) == 1
