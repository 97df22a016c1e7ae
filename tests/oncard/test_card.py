"""bisector on a real card, the most important checks first. See docs/gpu-tests.md."""

import ast
import functools
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from bisector.cache import files_under
from bisector.data import data_folder

pytestmark = pytest.mark.gpu
HERE = Path(__file__).parent
LIBRARIES = ("torch", "jax", "cupy", "numba")
MEBIBYTE = 2**20
USUAL = 100
"""The work of a good release."""
LONGEST_RUN = 180
"""Seconds for one command of bisector's, and for one reference. One that hangs leaves time for the other checks."""
LONGEST_DIAGNOSIS = 120
"""Seconds. Its calls are few, but two set-ups can take 30 s where the base has no bytecode."""
# It returns nothing and waits for nothing, so only a timer that waits for the card sees a difference.
WORKLOAD = "import demo\n\nlaunch = demo.prepare()\n\n\ndef workload():\n    launch()\n"


@dataclass(frozen=True)
class Scale:
    device: str
    small_step: int
    large_step: int
    """The work of a bad release. A step of over 2× is confirmed in fewer blocks."""
    queued: int
    """The work for `diagnose`. On a busy CPU, a short call can be over before its caller runs again."""
    threshold: str
    tolerance: float
    """The factor by which a time or a size may be off."""
    ratio_tolerance: float
    """Likewise for the small step's ratio."""
    memory_metric: str


ON_A_CARD = Scale("gpu", 110, 300, 100, "5%", 1.05, 1.02, "gpu-memory")
REHEARSAL = Scale("cpu", 500, 600, 2000, "100%", 10, 3, "memory")
"""On a busy CPU. A time of JAX's that was not waited for is still off by far more than this allows."""


def each(first, among=LIBRARIES):
    """`first` are always checked, and the others if time is left."""
    cases = [pytest.param(name, marks=() if name in first else pytest.mark.spare_time) for name in among]
    return pytest.mark.parametrize("library", cases)


def is_within(factor, ours, truth):
    return truth / factor <= ours <= truth * factor


def allowed(settings, most=LONGEST_RUN):
    """Whole seconds, which end with the run's own time at the latest."""
    return int(max(1, min(most, settings.seconds_left())))


@functools.cache
def reference_times(library, scale, settings):
    """By work, from a process of the base's own that knows nothing of bisector."""
    works = map(str, (USUAL, scale.small_step, scale.large_step))
    command = [sys.executable, "-I", "-B", HERE / "reference.py", HERE / f"kernels/on_{library}.py", scale.device]
    with tempfile.TemporaryDirectory() as home:
        variables = os.environ | {"HOME": home, "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
        seconds = allowed(settings)
        done = subprocess.run([*command, *works], env=variables, capture_output=True, text=True, timeout=seconds)
    assert done.returncode == 0, f"The kernel fails without bisector too:\n{done.stderr}"
    return {int(work): found for work, found in json.loads(done.stdout.splitlines()[-1]).items()}


class Bench:
    """Makes releases of `demo`, runs bisector over the base, and notes the figures before anything is asserted."""

    def __init__(self, user, base, settings, figures):
        self.user, self.base, self.settings, self.figures = user, base, settings, figures
        self.scale = ON_A_CARD if settings.on_card else REHEARSAL
        user.write("work.py", WORKLOAD)

    def require(self, module):
        if not self.base.provider_of(module):
            pytest.skip(f"the base environment has no {module}")
        if module == "cupy" and self.scale is REHEARSAL:
            pytest.skip("CuPy does not run on a CPU")
        return self.base.provider_of(module)

    def release(self, library, works, *, peaks=None, on_card=None):
        """1.0, 1.1 and so on. `peaks` are the bytes that each takes for a moment while it sets up."""
        requires = [self.require(library)]
        on_card = self.scale is ON_A_CARD if on_card is None else on_card
        kernels = (HERE / f"kernels/on_{library}.py").read_text()
        for minor, work in enumerate(works):
            code = f"{kernels}\n\ndef prepare():\n"
            if peaks:
                code += f"    take_and_free({peaks[minor]}, {on_card})\n"
            code += f"    return kernel({work}, {on_card})\n"
            self.user.house.add("demo", f"1.{minor}", code, requires=requires)

    def command(self, *words, device=None, budget=LONGEST_RUN):
        where = "--base-env", sys.executable, "--device", device or self.scale.device
        self.user.explains = True
        words += ("--no-explain",) if words[0] == "run" else ()
        done = self.user.measure(*words, *where, "--budget", f"{allowed(self.settings, budget)}s")
        self.figures["exit"] = done.code
        if done.out:
            self.figures |= {key: done.json.get(key) for key in ("device", "cost")}
            self.figures["warnings"] = list(done.warnings())
        if done.folder.exists():
            (done.folder / "stderr.txt").write_text(done.err)
        return done

    def bisect(self, bad, *words, threshold=None, **more):
        question = "--workload", "work.py", "--package", "demo", "--good", "1.0", "--bad", bad, "--no-latest"
        done = self.command("run", *question, "--threshold", threshold or self.scale.threshold, *words, **more)
        if done.out:
            self.figures |= {key: done.json[key] for key in ("verdict", "first_bad", "ratio", "endpoints")}
            self.figures["ours"] = {row["version"]: row["value"] for row in done.json["measured"]}
        return done

    def diagnose(self, workload, *words, **more):
        question = "--workload", workload, "--calls", 30
        done = self.command("diagnose", *question, *words, budget=LONGEST_DIAGNOSIS, **more)
        assert done.code == 0, done.err
        self.figures["findings"] = {finding["kind"]: finding["factor"] for finding in done.json["findings"]}
        return self.figures["findings"]

    def time_history(self, library, works, *words):
        """Bisects it, and holds the time of every release that was measured against the reference."""
        self.release(library, works)
        reference = reference_times(library, self.scale, self.settings)
        truth = {f"1.{minor}": reference[work]["seconds"] for minor, work in enumerate(works)}
        self.figures["reference"] = {work: reference[work] for work in works}
        self.figures["reference_ratio"] = reference[works[-1]]["seconds"] / reference[works[0]]["seconds"]
        done = self.bisect(f"1.{len(works) - 1}", *words)
        assert done.out, done.err
        ours = self.figures["ours"]
        self.figures["ours_over_reference"] = {version: round(ours[version] / truth[version], 4) for version in ours}

        assert len(ours) >= 2, done.err
        for version, seconds in ours.items():
            assert is_within(self.scale.tolerance, seconds, truth[version]), (
                f"{version} took {seconds:.5f} s by our clock, and {truth[version]:.5f} s by the reference"
            )
        if self.scale is ON_A_CARD:
            assert done.json["device"] == "gpu"
            assert done.events("timed")[0]["block"]["machine"]["gpu"]["driver"]
            assert reference[USUAL]["unwaited"] < truth["1.0"] / 2, "The kernel waits by itself, so it proves nothing."
        assert done.code == 0, done.err
        return done.json


@pytest.fixture
def bench(user, shared_cache, base, settings, figures, in_time, kept_runs):
    return Bench(user, base, settings, figures)


@each(first=LIBRARIES)
def test_large_step(bench, library):
    result = bench.time_history(library, [USUAL, USUAL, bench.scale.large_step], "--no-profile")
    assert result["verdict"] == "regression"
    assert result["last_good"] == "1.1"
    assert result["first_bad"] == "1.2"


@each(first=["torch"])
def test_memory(bench, library):
    peaks = [256 * MEBIBYTE, 1024 * MEBIBYTE]
    bench.release(library, [1, 1], peaks=peaks)
    bench.figures["allocated"] = peaks
    done = bench.bisect("1.1", "--metric", bench.scale.memory_metric, "--no-profile", threshold="5%")
    assert done.code == 0, done.err
    assert bench.figures.get("first_bad") == "1.1"
    for ours, allocated in zip(bench.figures["ours"].values(), peaks, strict=True):
        assert is_within(bench.scale.tolerance, ours, allocated), f"{ours} bytes were reported, and {allocated} taken"


@each(first=["torch"])
def test_small_step(bench, library):
    """This one keeps the profiles, so that the whole of a default run meets the card."""
    result = bench.time_history(library, [USUAL, USUAL, bench.scale.small_step])
    assert result["verdict"] == "regression"
    assert result["last_good"] == "1.1"
    assert result["first_bad"] == "1.2"
    assert is_within(bench.scale.ratio_tolerance, result["ratio"]["estimate"], bench.figures["reference_ratio"])


@each(first=["cupy"])
def test_flat_history(bench, library):
    result = bench.time_history(library, [USUAL] * 4)
    assert result["verdict"] == "no_regression"
    assert result["steps"] == []


@each(first=["torch"], among=("torch", "jax", "numba"))
def test_work_on_the_cpu_is_refused(bench, library):
    bench.release(library, [USUAL, USUAL], on_card=False)
    done = bench.bisect("1.1", device="gpu")
    bench.figures["message"] = done.err.strip().splitlines()[-1]
    assert done.code == 4, done.err
    # A rehearsal without a card is refused before anything runs.
    assert "ran on the CPU" in done.err or (bench.scale is REHEARSAL and "no GPU" in done.err), done.err


def modules_of(workload):
    for node in ast.parse(workload.read_text(encoding="utf-8")).body:
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)


@pytest.mark.parametrize("workload", sorted(data_folder("workloads").glob("*.py")), ids=lambda path: path.stem)
def test_diagnose_bundled(bench, workload):
    for module in modules_of(workload):
        bench.require(module)
    if workload.stem == "feed_dict" and not bench.base.distributions[bench.require("tensorflow")].version.startswith(
        "1."
    ):
        pytest.skip("it needs TensorFlow 1")
    on_card = bench.scale is ON_A_CARD
    findings = bench.diagnose(workload.name, device="auto" if on_card else "cpu")
    if workload.stem == "lbfgs_xla":
        assert "recompilation" in findings
        return
    stays_on_the_cpu = workload.stem == "sgd_momentum"
    assert bench.figures["device"] == ("gpu" if on_card and not stays_on_the_cpu else "cpu")
    assert not {"recompilation", "host-sync"} & set(findings)
    if on_card:
        assert ("cpu-fallback" in findings) == stays_on_the_cpu


@each(first=[])
def test_diagnose_finds_queued_work(bench, library):
    bench.release(library, [bench.scale.queued])
    findings = bench.diagnose("work.py", "--package", "demo", "--version", "1.0")
    if bench.scale is ON_A_CARD or library == "jax":
        assert findings.get("async", 0) > 3
    else:
        assert "async" not in findings


@pytest.mark.spare_time  # only to come last: it has no time limit
def test_the_base_is_unchanged(base, settings, figures):
    folders = [base.prefix] if base.owns_its_prefix else base.sites
    files = [file for folder in folders for file in files_under(folder)]
    written = [file.path for file in files if file.stat(follow_symlinks=False).st_mtime > settings.started]
    figures |= {"files": len(files), "written": written[:10]}
    assert files
    assert not written
