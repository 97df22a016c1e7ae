"""Getting wheels and bytecode sooner never changes what is got."""

import contextlib
import hashlib
import random

import pytest

from bisector.model.question import Sources
from bisector.provision.activity import Activity
from bisector.provision.cache import Cache
from bisector.provision.download import fetch
from bisector.provision.index import Index
from tests.conftest import wait_until
from tests.wheelhouse import PRINTED, costing


def padding(megabytes):
    return f"# {random.Random(0).randbytes(megabytes * 500_000).hex()}\n"


@pytest.mark.parametrize("parts", ["served", "ignored", "refused", "limited"])
def test_a_slow_download_is_split_where_the_server_allows(user, index, parts):
    wheel = user.house.add("demo", "1", padding(14))
    index.parts, index.fault = parts, lambda path: "slow" if path.startswith("/files") else None
    with contextlib.closing(Cache(user.cache)) as cache:
        found = Index(Sources(index.url), cache)
        path, checksum = fetch(found.files("demo")[0], found.http, cache, Activity())
        assert path.read_bytes() == wheel.read_bytes()
    assert checksum == hashlib.sha256(wheel.read_bytes()).hexdigest()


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


def test_bytecode_is_borrowed_only_for_the_same_source(user):
    """The sources are of one length, and each checks that its code names its own file."""
    check = "import sys\nassert sys._getframe().f_code.co_filename == __file__\n"
    user.house.history([1, 1, 1, 1, 3, 3], code=lambda cost: check + costing(cost))
    done = user.bisect("1.0", "1.5")
    assert (done.json["first_bad"], done.events("failed")) == ("1.4", [])
