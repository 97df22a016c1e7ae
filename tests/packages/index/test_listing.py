"""Builds list projects from several threads at once."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from bisector.cache import Cache
from bisector.errors import CannotMeasure
from bisector.model.question import IndexOptions
from bisector.packages.index.listing import Index

THREADS = 8


@pytest.fixture
def cache(user, index, monkeypatch):
    monkeypatch.setenv("BISECTOR_CACHE_DIR", str(user.cache))
    monkeypatch.setattr("bisector.packages.index.http.BACKOFF", 0)
    for name in ("demo", "lib"):
        user.house.add(name, "1")
    with contextlib.closing(Cache()) as cache:
        yield cache


def test_threads_that_want_one_listing_share_one_request(index, cache):
    listing, start = Index(IndexOptions(), cache), threading.Barrier(THREADS)

    def files(_):
        start.wait()
        return listing.with_places(IndexOptions(index.url)).files("demo")

    with ThreadPoolExecutor(THREADS) as pool:
        assert [len(found) for found in pool.map(files, range(THREADS))] == [1] * THREADS
    assert index.requests == ["/simple/demo/"]


def test_a_failure_keeps_its_reason_when_another_thread_gets_an_answer(index, cache, monkeypatch):
    listing, recall = Index(IndexOptions(index.url), cache), cache.recall
    index.fault = lambda path: 503 if "demo" in path else None

    def while_another_thread_lists(key):
        monkeypatch.setattr(cache, "recall", recall)
        with ThreadPoolExecutor(1) as pool:
            assert pool.submit(listing.files, "lib").result()
        return recall(key)

    monkeypatch.setattr(cache, "recall", while_another_thread_lists)
    with pytest.raises(CannotMeasure, match=r"list demo .* 503"):
        listing.files("demo")
