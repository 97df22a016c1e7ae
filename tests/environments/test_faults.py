"""A fault of the index, the disk or the cache is never read as a fact about a release."""

import itertools
import os
import subprocess
import sys

import pytest

from bisector.cache import remove_tree
from bisector.model.question import IndexOptions
from bisector.packages.index.configuration import settle
from tests.conftest import events, wait_until
from tests.wheelhouse import PRINTED, IndexServer, Wheelhouse, costing

pytestmark = pytest.mark.usefixtures("empty_cache")


@pytest.fixture
def releases(user):
    user.house.add("lib", "1", day="2024-01-01")
    for minor, cost in enumerate([1, 3, 3]):
        user.house.add("demo", f"1.{minor}", "import lib\n" + costing(cost), requires=["lib"], day="2024-02-01")


@pytest.mark.parametrize(
    ("where", "fault", "message"),
    [
        ("/simple/demo", 503, "503"),
        ("/files/demo-1.1", "cut", "cut short"),
        ("/files/demo-1.1", "stall", "no answer"),
        ("/files/demo-1.1", "swap", "SHA-256"),
        pytest.param("/simple/lib", 429, "429", marks=pytest.mark.slow),  # uv waits long before it gives up
        ("/files/lib", "swap", "hash"),
    ],
)
def test_a_failing_index_is_exit_4(user, index, releases, where, fault, message):
    index.fault = lambda path: fault if path.startswith(where) else None
    done = user.bisect("1.0", "1.2", sources=index.options, BISECTOR_HTTP_TIMEOUT="0.5" if fault == "stall" else "30")
    assert done.code == 4, done.err
    assert message in done.err
    assert not done.events("failed")


def test_an_index_with_another_kind_of_hash_is_checked_too(user, index, releases):
    user.house.hash = "md5"
    index.fault = lambda path: "swap" if path.startswith("/files/demo-1.1") else None
    assert "has the md5 hash" in user.bisect("1.0", "1.2", sources=index.options).err
    index.fault = lambda path: None
    assert user.bisect("1.0", "1.2", sources=index.options).json["first_bad"] == "1.1"


def test_a_passing_fault_is_retried_and_a_warm_cache_works_offline(user, index, releases):
    faults = itertools.chain([429, None, None, "cut"], itertools.repeat(None))
    index.fault = lambda path: next(faults) if "demo" in path else None
    assert user.bisect("1.0", "1.2", sources=index.options).json["first_bad"] == "1.1"
    index.stop()
    done = user.bisect("1.0", "1.2", sources=index.options)
    assert done.json["first_bad"] == "1.1"
    assert list(done.warnings()) == ["offline"]


@pytest.mark.slow
def test_a_recipes_index_that_is_down_leaves_the_others_online(user, index, releases):
    optional = IndexServer(Wheelhouse(user.home / "optional"))
    user.write("demo.toml", f"name = 'demo'\n[[era]]\nnightly_index = '{optional.url}'")
    words = "--recipe", "demo.toml", "--no-latest"
    assert user.bisect("1.0", "2024-03-01", *words, sources=index.options).json["first_bad"] == "1.1"
    assert optional.requests
    optional.stop()
    user.house.add("new", "1", day="2024-01-01")
    done = user.bisect("1.0", "2024-03-01", *words, "--with", "new", sources=index.options)
    assert done.code == 0, done.err
    assert done.json["first_bad"] == "1.1"


@pytest.mark.slow
def test_an_extra_index_that_is_down_is_named(user, index, releases):
    extra = IndexServer(Wheelhouse(user.home / "extra"))
    sources = *index.options, "--extra-index-url", extra.url
    user.bisect("1.0", "1.1", "--no-latest", sources=sources)
    extra.stop()
    user.house.add("demo", "1.3", costing(3), requires=["new"], day="2024-02-01")
    done = user.bisect("1.0", "1.3", sources=sources)
    assert done.code == 4, done.err
    assert f"no answer from {extra.url}, and the cache lacks" in done.err


@pytest.mark.parametrize("part", [".", "environments"])
@pytest.mark.slow
def test_a_cache_that_is_deleted_during_a_run(user, releases, part):
    hold = user.write("signs/hold", "")
    waits = "open('signs/waiting', 'w')\nwhile os.path.exists('signs/hold'): time.sleep(0.01)"
    user.write("work.py", f"import demo, os, time\nprint('cost', demo.cost())\n{waits}")
    words = "--workload", "work.py", "--good", "1.0", "--bad", "1.2", "--share", "signs", "--no-explain", "--out", "run"
    with user.start("run", *words, *PRINTED, *user.house.options) as process:
        wait_until(hold.with_name("waiting").exists)
        remove_tree(user.cache / part)
        hold.unlink()
        _, err = process.communicate()
    assert process.returncode == 4, err
    assert "was deleted" in err
    assert events(user.home / "run", "failed") == []
    assert user.call("resume", "run", "--json").json["first_bad"] == "1.1"


@pytest.mark.slow
def test_folders_of_someone_elses_are_passed_over(user, releases):
    locked = user.home / "locked"
    locked.mkdir(mode=0)
    if os.geteuid() == 0:  # root reads everything, unless it gives that up
        user.launcher = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]
    settings = dict.fromkeys(["PYENV_ROOT", "VIRTUAL_ENV", "CONDA_PREFIX", "XDG_CONFIG_HOME"], str(locked / "inside"))
    settings |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(user.house.folder)}
    done = user.bisect("1.0", "1.1", "--no-latest", sources=(), **settings)
    assert done.code == 0, done.err
    assert done.json["first_bad"] == "1.1"


def test_credentials_reach_no_file_or_message(user, index, releases):
    index.login = "someone:hunter2-hunter2"
    user.write("work.py", "import demo, os\nprint(os.environ, 'cost', demo.cost(), '')")
    address = index.url.replace("://", f"://{index.login}@")
    done = user.bisect(
        "1.0", "1.2", "--env", "API_KEY=opensesame1", sources=(), PIP_INDEX_URL=address, MY_TOKEN="t0ken-t0ken"
    )
    assert done.json["first_bad"] == "1.1"
    written = b"".join(path.read_bytes() for path in done.folder.rglob("*.*")) + (done.out + done.err).encode()
    assert b"${MY_TOKEN}" in written
    assert not any(secret in written for secret in (b"hunter2", b"opensesame1", b"t0ken"))


@pytest.mark.slow
def test_a_spoilt_or_half_built_environment_is_not_used(user, releases):
    spoil = (
        "import demo, lib\nprint('cost', demo.cost())\nif demo.cost() == 3: open(lib.__file__, 'a').write('X = 1\\n')"
    )
    user.write("spoil.py", spoil)
    user.bisect("1.0", "1.2", workload="spoil.py")
    spoilt = [path for path in user.cache.glob("environments/*/lib/*/*/lib/*.py") if path.read_text()]
    assert len(spoilt) == 2
    for mark in user.cache.glob("environments/*/.complete"):
        if not next(mark.parent.glob("lib/*/*/lib/*.py")).read_text():
            mark.unlink()
    user.write("work.py", "import demo, lib\nassert not hasattr(lib, 'X')\nprint('cost', demo.cost())")
    assert user.bisect("1.0", "1.2").json["cost"]["built"] == 3


@pytest.mark.slow
def test_two_runs_share_a_cache(user, releases):
    words = "run", "--workload", "work.py", "--good", "1.0", "--bad", "1.2", *PRINTED, *user.house.options
    for process in [user.start(*words, "--out", name) for name in "ab"]:
        assert "demo 1.1 is the first" in process.communicate()[0]
    assert len(list(user.cache.glob("environments/*"))) == 3


@pytest.mark.slow
def test_a_full_disk_is_named_and_the_run_resumes(user, releases):
    disk = user.home / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32k", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("mounting a small disk needs root")
    try:
        done = user.bisect("1.0", "1.2", "--out", disk / "run")
        assert done.code == 4, done.err
        assert "The disk is full" in done.err
        subprocess.run(["mount", "-o", "remount,size=9m", disk], check=True)
        assert user.call("resume", disk / "run", "--json").json["first_bad"] == "1.1"
    finally:
        subprocess.run(["umount", disk], check=True)


def test_pips_and_uvs_own_settings(user, monkeypatch):
    for name in [name for name in user.variables if name.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(name)
    monkeypatch.chdir(user.home)
    monkeypatch.setattr(sys, "prefix", str(user.home))
    settings = f"[global]\nindex-url = http://a.invalid\nfind-links =\n  {user.home}\n  /gone\nconstraint = c.txt"
    monkeypatch.setenv("PIP_CONFIG_FILE", str(user.write("own.conf", settings.encode("utf-8-sig"))))
    user.write("uv.toml", "[[index]]\nurl = 'http://b.invalid'")
    assert settle(IndexOptions()) == IndexOptions("http://a.invalid", ("http://b.invalid",), (str(user.home),))
    assert settle(IndexOptions("http://c.invalid")) == IndexOptions("http://c.invalid")
