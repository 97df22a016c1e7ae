"""A long job, a server and the small script on a real card."""

import re
import subprocess
import sys

import pytest

from tests.oncard.bench import JOBS, USUAL, each, is_within, reference_times

pytestmark = pytest.mark.gpu
CLIENT = """import os, urllib.request

def workload():
    urllib.request.urlopen(f"http://127.0.0.1:{os.environ['PORT']}/").read()
"""
WITH_A_REQUEST = 1.1
"""The factor by which a server's ratio may be off. Both sides spend the same millisecond or so on HTTP."""
ARRAYS = {"torch": "torch.rand(100, 2**20, device='cuda')", "cupy": "cupy.ones((100, 2**20), 'float32')"}
SMOOTHS = """import {library}
__version__ = "{version}"
def smooth(values):
    for _ in range({passes}):
        {library}.cos(values, out=values)
def total(values):
    return float(values[0, 0])
"""
"""`smooth` returns nothing and waits for nothing, so its time is spent in `total` unless the recording waits."""
CALLS_BOTH = """import demo, {library}
readings = {array}
def workload():
    demo.smooth(readings)
    demo.total(readings)
"""


def test_a_long_job(bench):
    kept = bench.user.write("last.pt", "a checkpoint")
    result = bench.time_history("torch", [USUAL, bench.scale.large_step], "--no-profile", job="endless.py")
    assert result["timed"]["kind"] == "step"
    assert result["first_bad"] == "1.1"
    assert kept.read_text() == "a checkpoint"


@pytest.mark.usefixtures("card_only")
def test_a_server(bench):
    works = [USUAL, bench.scale.large_step]
    bench.release("cupy", works)
    bench.user.write("server.py", (JOBS / "server.py").read_text())
    bench.user.write("work.py", CLIENT)
    fast, slow = (reference_times("cupy", bench.scale, bench.settings)[work]["seconds"] for work in works)
    bench.figures["reference_ratio"] = slow / fast
    done = bench.bisect("1.1", "--serve", "python server.py", "--no-profile")
    assert done.code == 0, done.err
    assert (done.json["first_bad"], done.json["device"]) == ("1.1", "gpu")
    assert is_within(WITH_A_REQUEST, done.json["ratio"]["estimate"], slow / fast)


def printed_time(bench, script, version):
    wheel = bench.user.house.folder / f"demo-{version}-py3-none-any.whl"
    variables = bench.user.variables | {"PYTHONPATH": str(wheel), "HOME": str(bench.user.home)}
    printed = subprocess.check_output([sys.executable, script], env=variables, text=True, timeout=60)
    return float(re.fullmatch(r"demo \S+: (\S+) ms per call\n", printed)[1])


@pytest.mark.usefixtures("card_only")
@each(first=["cupy"], among=ARRAYS)
def test_the_small_script(bench, library):
    for version, passes in (("1.0", 20), ("1.1", 60)):
        code = SMOOTHS.format(library=library, version=version, passes=passes)
        bench.user.house.add("demo", version, code, requires=[bench.require(library)])
    bench.user.write("work.py", CALLS_BOTH.format(library=library, array=ARRAYS[library]))
    done = bench.bisect("1.1", explain=True)
    bench.figures |= {key: done.json[key] for key in ("reproducer", "explanation")}
    assert done.json["reproducer"], done.err
    script = done.folder / "repro.py"
    bench.figures["script"] = script.read_text()
    assert "demo.smooth(" in script.read_text()
    assert "synchronize()" in script.read_text()
    fast, slow = bench.figures["printed"] = [printed_time(bench, script, version) for version in ("1.0", "1.1")]
    assert slow / fast > done.json["ratio"]["estimate"] ** 0.5
