import json
import os
import subprocess
import sys
import tempfile
import time
import venv
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest
from docker.errors import ImageNotFound
from hypothesis import settings
from platformdirs import user_cache_path

from bisector.errors import CannotMeasure
from bisector.measure.session import Setting
from bisector.measure.transports import Launch, ProcessTransport
from bisector.measure.transports.docker import engine
from bisector.measure.view import Need, View, Views
from bisector.measure.view.layer import Layer
from tests import forked
from tests.wheelhouse import PRINTED, PRINTS_COST, IndexServer, Wheelhouse

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
ROOT = Path(__file__).parent.parent


def pytest_collection_modifyitems(items):
    """The files with the longest tests come first, or one worker would be left with them at the end."""
    items.sort(key=lambda item: item.path.name not in ("test_tensorflow_job.py", "test_rehearsal.py", "test_cases.py"))


@dataclass
class Done:
    code: int
    out: str
    err: str
    folder: Path

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)

    def warnings(self):
        return {warning["kind"]: warning["message"] for warning in self.json["warnings"]}

    def events(self, kind):
        return events(self.folder, kind)


def events(folder, kind):
    path = folder / "journal.jsonl"
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [event for event in map(json.loads, lines) if event["event"] == kind]


def wait_until(condition, seconds=120):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end, "gave up waiting"
        time.sleep(0.02)


class User:
    """Someone in an empty folder who runs the real command."""

    def __init__(self, home):
        self.home, self.runs = home, 0
        self.house = Wheelhouse(home / "wheels")
        self.launcher = []
        """A command to start bisector with. `call` then starts it from scratch, as `start` always does."""
        self.explains = False
        """Whether runs go on to the reason, the way back and the commit, which would only make most tests longer."""
        self.variables = os.environ | {"BISECTOR_DEBUG": "1", "GIT_ALLOW_PROTOCOL": "file"}
        self.variables = {k: v for k, v in self.variables.items() if not k.startswith("GITHUB_")}
        self.variables.pop("PYTHONDONTWRITEBYTECODE", None)  # or every run compiles bisector anew
        self.use_cache(home / "cache")
        self.write("work.py", PRINTS_COST)

    def use_cache(self, folder):
        self.cache, self.variables["BISECTOR_CACHE_DIR"] = folder, str(folder)

    def write(self, name, text):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def start(self, *words, **variables):
        command = [*self.launcher, sys.executable, "-m", "bisector", *map(str, words)]
        pipe = subprocess.PIPE
        return subprocess.Popen(
            command, cwd=self.home, env=self.variables | variables, stdout=pipe, stderr=pipe, text=True
        )

    def call(self, *words, folder=None, **variables):
        if self.launcher:
            with self.start(*words, **variables) as process:
                out, err = process.communicate()
            code = process.returncode
        else:
            code, out, err = forked.call(list(map(str, words)), self.home, self.variables | variables)
        assert code != 70, err
        return Done(code, out, err, folder)

    def measure(self, command, *words, sources=None, **variables):
        self.runs += 1
        folder = self.home / f"run-{self.runs}"
        sources = self.house.options if sources is None else sources
        if not self.explains and command != "diagnose":
            words = "--no-explain", "--no-profile", *words
        return self.call(command, "--json", "--out", folder, *sources, *words, folder=folder, **variables)

    def bisect(self, good, bad, *words, workload="work.py", metric=PRINTED, **more):
        return self.measure("run", "--workload", workload, "--good", good, "--bad", bad, *metric, *words, **more)

    def time(self, good, bad, *words, **more):
        return self.bisect(good, bad, *words, metric=(), **more)

    def processes(self):
        """Those still running from this user's environments."""
        found = psutil.process_iter(["cmdline", "status"])
        return [
            p for p in found if str(self.cache) in " ".join(p.info["cmdline"] or ()) and p.info["status"] != "zombie"
        ]


def setting(folder, timeout=60, transport=None, device="cpu", **views):
    """For processes that a test starts without the command. `views` are the fields of `Views`."""
    scratch = Path(tempfile.mkdtemp(prefix="views-", dir=Path(folder).parent))
    return Setting(transport or ProcessTransport(), Views(scratch, **views), timeout, device)


def launch_of(environment, folder, **more):
    """One that is only looked at."""
    view = View(Views(folder), Need("", (), "", (), ()), "overlay", Layer(folder))
    return Launch(environment, "", view, {}, folder, **more)


def unavailable(reason):
    (pytest.fail if os.environ.get("BISECTOR_TESTS_MAY_NOT_SKIP") else pytest.skip)(reason)


@pytest.fixture
def base_image():
    try:
        return engine().images.get("bisector-test-base").tags[0]
    except CannotMeasure as error:
        unavailable(str(error))
    except ImageNotFound:
        unavailable("the image bisector-test-base is missing; .ci/base-image makes it")


@pytest.fixture
def shared_cache(user):
    """The machine's own cache, so that large wheels and interpreters are fetched once."""
    user.use_cache(Path(os.environ.get("BISECTOR_CACHE_DIR") or user_cache_path("bisector")))


@pytest.fixture
def empty_cache(user):
    """For a test that looks into the cache, counts what is built, or spoils any of it."""
    user.use_cache(user.home / "cache")


@pytest.fixture(scope="session")
def common(tmp_path_factory):
    """What the tests of one worker share."""
    folder = tmp_path_factory.mktemp("common")
    venv.create(folder / "venv", symlinks=True)
    return folder


@pytest.fixture
def user(tmp_path, common):
    """They have nothing installed, and their cache has what earlier tests have built: most use the same wheels."""
    user = User(tmp_path)
    user.use_cache(common / "cache")
    user.variables["VIRTUAL_ENV"] = str(common / "venv")
    return user


@pytest.fixture
def index(user, empty_cache):
    server = IndexServer(user.house)
    yield server
    server.stop()
