"""`diagnose` on a real card."""

import ast

import pytest

from bisector.data import data_folder
from tests.oncard.bench import JOBS, ON_A_CARD, USUAL, each

pytestmark = pytest.mark.gpu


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


@pytest.mark.usefixtures("card_only")
def test_a_child_that_is_forked_can_start_the_driver(bench):
    bench.release("torch", [USUAL])
    bench.user.write("work.py", (JOBS / "forks_first.py").read_text())
    assert bench.diagnose("work.py", "--package", "demo", "--version", "1.0").get("async", 0) > 3
