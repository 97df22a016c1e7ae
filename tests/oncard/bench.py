"""What the checks on a real card share: releases with a known amount of work, and a reference to hold them against."""

import functools
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

HERE = Path(__file__).parent
JOBS = HERE / "jobs"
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

    def command(self, *words, device=None, budget=LONGEST_RUN, explain=False):
        where = "--base-env", sys.executable, "--device", device or self.scale.device
        self.user.explains = True
        words += ("--no-explain",) if words[0] == "run" and not explain else ()
        done = self.user.measure(*words, *where, "--budget", f"{allowed(self.settings, budget)}s")
        self.last, self.figures["exit"] = done, done.code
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

    def gate(self, *words):
        ends = "--package", "demo", "--baseline", "1.0", "--candidate", "1.1"
        done = self.command("gate", "--workload", "work.py", *ends, "--threshold", self.scale.threshold, *words)
        assert done.out, done.err
        self.figures |= {key: done.json["workloads"][0][key] for key in ("verdict", "ratio", "reason")}
        return done

    def diagnose(self, workload, *words, **more):
        question = "--workload", workload, "--calls", 30
        done = self.command("diagnose", *question, *words, budget=LONGEST_DIAGNOSIS, **more)
        assert done.code == 0, done.err
        self.figures["findings"] = {finding["kind"]: finding["factor"] for finding in done.json["findings"]}
        return self.figures["findings"]

    def time_history(self, library, works, *words, job=None):
        """Bisects it, and holds the time of every release that was measured against the reference."""
        self.release(library, works)
        if job:
            self.user.write("work.py", (JOBS / job).read_text())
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
