"""Waiting and counting on the real frameworks, which are asynchronous on the CPU too."""

from dataclasses import replace

import pytest

from bisector import journal
from bisector.measure.profile import ProfileTask
from bisector.measure.session import Subject
from bisector.model.explaining import Tweak
from bisector.model.question import Check
from tests.conftest import setting

pytestmark = [pytest.mark.frameworks, pytest.mark.usefixtures("shared_cache")]
JAX = "import jax, jax.numpy as jnp\nx = jnp.ones((900, 900))\nproduct = jax.jit(lambda x: x @ x @ x)\n"
TF = "import tensorflow as tf\nx = tf.ones((900, 900))\n"
TF_ASYNC = (
    "import tensorflow as tf\ntf.config.experimental.set_synchronous_execution(False)\nx = tf.ones((1400, 1400))\n"
)
BOX = "class Box:\n    def __init__(self, value): self.value = value\n"


def findings(user, source, package, version):
    user.write("work.py", source)
    words = "--workload", "work.py", "--package", package, "--version", version, "--calls", "12"
    result = user.measure("diagnose", *words, sources=()).json
    return {finding["kind"]: finding for finding in result["findings"]}


def operators(user, source=None, tweaks=()):
    """What the framework's own profiler lists in the environment of the last run, the costliest first."""
    record = journal.read(user.home / f"run-{user.runs}")
    [built], workload = record.built.values(), record.checks[0].workload
    if source:
        workload = replace(workload, source=source, function="workload" if "def workload" in source else None)
    profile = ProfileTask(Subject("", built.environment, tweaks), Check(workload), setting(user.home, 120))()
    assert profile.operators, profile.note
    return [operator.name for operator in profile.operators]


@pytest.mark.parametrize("body", ["return {'a': [Box(product(x))]}", "product(x)"], ids=["nested", "nothing returned"])
@pytest.mark.parametrize("version", ["0.4.35", "0.8.0"])
def test_jax_is_waited_for(user, version, body):
    assert findings(user, f"{JAX}{BOX}def workload():\n    {body}", "jax", version)["async"]["factor"] > 3


@pytest.mark.parametrize("version", ["0.4.35", "0.8.0"])
def test_jax_is_waited_for_when_another_thread_started_the_work(user, version):
    """It does not queue before the barrier, and it stands too far down the result to be found there."""
    source = f"{JAX}import concurrent.futures\npool = concurrent.futures.ThreadPoolExecutor(1)\n"
    source += "def workload():\n    return [0.0] * 20_000 + [pool.submit(product, x).result()]"
    assert findings(user, source, "jax", version)["async"]["factor"] > 3


def test_a_long_result_does_not_dilute_a_step(user):
    user.house.history(["COUNT = 10_000", "COUNT = 100_000"])
    source = "import demo\nhistory = [{'loss': float(step)} for step in range(5000)]\n"
    user.write("work.py", f"{JAX}{source}def workload():\n    sum(range(demo.COUNT))\n    return history")
    words = "--package", "demo", "--with", "jax==0.8.0", "--with", "jaxlib==0.8.0", "--threshold", "100%", "--no-latest"
    result = user.time("1.0", "1.1", *words, sources=("--find-links", user.house.folder)).json
    assert result["first_bad"] == "1.1"
    assert result["ratio"]["estimate"] > 3


def test_jax_compilations_and_reads_with_their_lines(user):
    source = f"{JAX}def workload():\n    y = jax.jit(lambda v: v * 2)(x)\n"
    source += "    return [float(product(y)[0, 0]) for _ in range(3)]"
    found = findings(user, source, "jax", "0.8.0")
    assert "work.py:5" in found["recompilation"]["message"]
    assert "work.py:6" in found["host-sync"]["message"]
    assert any("dot" in name for name in operators(user))


def test_jax_is_waited_for_when_another_package_is_bisected(user):
    for minor, count in enumerate([1, 8]):
        user.house.add("demo", f"1.{minor}", f"COUNT = {count}")
    source = "import demo\nchain = jax.jit(lambda x: jax.lax.fori_loop(0, demo.COUNT, lambda _, y: y @ x, x))\n"
    user.write("work.py", f"{JAX}{source}def workload():\n    chain(x)")
    words = "--package", "demo", "--with", "jax==0.8.0", "--with", "jaxlib==0.8.0", "--threshold", "100%", "--no-latest"
    assert user.time("1.0", "1.1", *words, sources=("--find-links", user.house.folder)).json["ratio"]["estimate"] > 3


def test_the_compiles_metric(user):
    user.house.history(["def size(call): return 4", "def size(call): return 4 + call"])
    source = "import demo, itertools\ncalls = itertools.count()\n"
    user.write("work.py", f"{JAX}{source}def workload():\n    return jnp.ones(demo.size(next(calls))).sum()")
    words = (
        "--package",
        "demo",
        "--with",
        "jax==0.8.0",
        "--with",
        "jaxlib==0.8.0",
        "--metric",
        "compiles",
        "--no-latest",
    )
    assert user.time("1.0", "1.1", *words, sources=("--find-links", user.house.folder)).json["first_bad"] == "1.1"


def test_tensorflow_in_asynchronous_mode(user):
    assert findings(user, f"{TF_ASYNC}def workload():\n    x @ x", "tensorflow-cpu", "2.19.0")["async"]["factor"] > 3
    source = f"{TF}relu = tf.function(tf.nn.relu)\ndef workload(): return relu(x @ x)"
    assert {"MatMul", "Relu"} <= set(operators(user, source))


def test_tensorflow_retracing_on_a_gpu_that_is_not_there(user):
    source = f"{TF}def workload():\n    with tf.device('/GPU:0'):\n        return tf.function(lambda v: v + 1)(x[0])"
    assert {"recompilation", "cpu-fallback"} <= set(findings(user, source, "tensorflow-cpu", "2.19.0"))


def test_torch_xla_recompiles_and_reads_early(user):
    result = user.measure(
        "diagnose",
        "--workload",
        "lbfgs_xla.py",
        "--package",
        "torch-xla",
        "--version",
        "2.1.0",
        "--calls",
        "7",
        sources=(),
    ).json
    assert {"recompilation", "host-sync"} <= {finding["kind"] for finding in result["findings"]}

    script = "import torch\nassert not torch.backends.mkldnn.enabled\ntorch.ones(2000, 2000).cumsum(0).cumsum(1)"
    setting = Tweak(module="torch", statement="torch.backends.mkldnn.enabled = False")
    assert "aten::cumsum" in operators(user, script, tweaks=(setting,))


def test_a_jax_script_still_tells_its_device_after_jax_has_shut_down(user):
    user.house.history([1, 1])
    user.write("work.py", "import demo, jax.numpy\njax.numpy.ones(2)\nprint('cost', demo.cost())")
    words = "--package", "demo", "--with", "jax==0.8.0", "--with", "jaxlib==0.8.0"
    done = user.bisect("1.0", "1.1", *words, sources=("--find-links", user.house.folder))
    assert {outcome["device"] for outcome in done.events("timed")[0]["block"]["outcomes"]} == {"cpu"}


def test_a_clock_is_read_while_jax_traces(user):
    user.house.history([1, 1])
    traced = "jax.jit(lambda x: x + time.time())(jax.numpy.ones(2))"
    user.write("work.py", f"import demo, jax, time\n{traced}\ntime.sleep(0.3 * demo.cost())")
    words = "--package", "demo", "--with", "jax==0.8.0", "--with", "jaxlib==0.8.0", "--threshold", "200%"
    done = user.time("1.0", "1.1", *words, "--no-latest", sources=("--find-links", user.house.folder))
    assert done.json["verdict"] == "no_regression"


def test_the_reason_in_a_jax_script_is_the_compiled_program_that_grew(user):
    user.house.history(["COUNT = 1", "COUNT = 60"])
    source = "import demo\n@jax.jit\ndef chain(x): return jax.lax.fori_loop(0, demo.COUNT, lambda _, y: y @ x, x)\n"
    says = "print('cost', demo.COUNT)"  # its time is mostly JAX's import, so only the profile goes by the clock
    user.write("work.py", f"{JAX}{source}for _ in range(3): chain(x).block_until_ready()\n{says}")
    words = "--package", "demo", "--with", "jax==0.8.0", "--with", "jaxlib==0.8.0", "--no-latest"
    user.explains = True
    done = user.bisect("1.0", "1.1", *words, "--no-explain", sources=("--find-links", user.house.folder))
    first = done.json["explanation"][0]
    assert (first["kind"], first["name"], first["calls_after"]) == ("program", "jit(chain)", 3)
