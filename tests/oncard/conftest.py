"""The order of the GPU tests, their time limit, and the record that they leave."""

import json
import os
import sys
import time
import zipfile
from dataclasses import asdict, dataclass, field
from pathlib import Path

import pytest

from bisector.environments.existing.environment import read_base
from bisector.measure.gpu import visible
from oncard.needs import ROOT
from oncard.run import SETTINGS
from tests.oncard.bench import Bench

LIBRARIES = ("torch", "jax", "jaxlib", "cupy", "numba", "numba_cuda")
FIGURES = pytest.StashKey[dict]()
LONGEST_REASON = 4000
"""Characters from the end of a failure's text. The whole output of its run is in runs.zip."""
LEAST_TIME, LEAST_SPARE_TIME = 10, 90
"""Seconds that must be left to start a check. One for spare time needs enough not to be cut off."""


@dataclass(frozen=True)
class Settings:
    """The options of `./dev test-gpu`."""

    out: str = str(ROOT / "gpu-results")
    on_card: bool = True
    minutes: float = float("inf")
    started: float = field(default_factory=time.time)

    def seconds_left(self):
        return self.started + 60 * self.minutes - time.time()


GIVEN = Settings(**json.loads(os.environ.get(SETTINGS, "{}")))


def write_down(row):
    """At once, so that a run which is cut off still leaves its figures."""
    Path(GIVEN.out).mkdir(parents=True, exist_ok=True)
    with Path(GIVEN.out, "figures.jsonl").open("a") as file:
        print(json.dumps(row), file=file)
    print(f"\n{json.dumps(row)}", flush=True)


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.get_closest_marker("spare_time") is not None)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if FIGURES in item.stash and (report.when == "call" or not report.passed):
        row = {"check": item.name, "outcome": report.outcome, "seconds": round(report.duration, 1)}
        if not report.passed:
            row["reason"] = str(call.excinfo.value)[-LONGEST_REASON:]
        write_down(row | item.stash[FIGURES])
    return report


@pytest.fixture(scope="session")
def settings():
    return GIVEN


@pytest.fixture(scope="session")
def base():
    """The environment that runs the tests. With `./dev test-gpu`, the pack is on PYTHONPATH and no part of it."""
    if os.environ.get("PYTEST_XDIST_WORKER"):
        pytest.fail("Timings must have the card to themselves. Use ./dev test-gpu, or -n 0.", pytrace=False)
    cards = visible.cards()
    if GIVEN.on_card and not cards:
        if SETTINGS in os.environ:
            pytest.exit(f"There is no GPU: {visible.why_none()}. --rehearse uses the CPU.", returncode=1)
        pytest.skip(f"no GPU: {visible.why_none()}")
    found = read_base(sys.executable)
    held = {module: found.distributions.get(found.provider_of(module)) for module in LIBRARIES}
    if not any(held.values()):
        pytest.exit(f"{sys.executable} has none of PyTorch, JAX, CuPy and Numba. See --base-env.", returncode=1)
    for name in ("figures.jsonl", "runs.zip"):
        Path(GIVEN.out, name).unlink(missing_ok=True)
    write_down(
        {
            "device": "gpu" if GIVEN.on_card else "cpu",
            "cards": [asdict(card) for card in cards],
            "python": found.python.version,
            "libraries": {module: item.version if item else "missing" for module, item in held.items()},
        }
    )
    return found


@pytest.fixture
def figures(request, base):
    """What a test puts here is written down with its outcome, whichever that is."""
    return request.node.stash.setdefault(FIGURES, {})


@pytest.fixture
def in_time(request, figures):
    reason = f"not started: too little is left of {GIVEN.minutes:g} minutes. Choose it with -k in another run."
    if request.node.get_closest_marker("spare_time") and GIVEN.seconds_left() < LEAST_SPARE_TIME:
        pytest.skip(reason)
    if GIVEN.seconds_left() < LEAST_TIME:
        pytest.fail(reason, pytrace=False)


@pytest.fixture
def kept_runs(request, user, base):
    """Their journals hold every sample, for a closer look once the machine is gone."""
    yield
    with zipfile.ZipFile(Path(GIVEN.out, "runs.zip"), "a", zipfile.ZIP_DEFLATED) as archive:
        for path in sorted(user.home.glob("run-*/**/*")):
            if path.is_file() and path.suffix not in (".html", ".png"):
                archive.write(path, f"{request.node.name}/{path.relative_to(user.home)}")


@pytest.fixture
def bench(user, shared_cache, base, settings, figures, in_time, kept_runs):
    return Bench(user, base, settings, figures)


@pytest.fixture
def card_only(figures):
    if not GIVEN.on_card:
        pytest.skip("a CPU has no such thing")
