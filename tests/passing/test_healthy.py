"""Workloads that look a little like the accidents, between equal releases. Doubt is no answer to these."""

import pytest

from tests.passing.cases import GOOD, SERVER, SLEEPS, Case, cells, client

pytestmark = pytest.mark.slow
SLOW_TO_IMPORT = SLEEPS.replace("COST", "0.02") + "time.sleep(0.4)\ndef sync(): pass\ndef save(*_): pass\n"
CASES = [
    Case(
        "the function comes from elsewhere",
        "pass",
        "import time\nfrom demo import mean\ntime.sleep(mean([0.03]))",
        "from statistics import mean",
    ),
    Case(
        "no optional files, and then the work",
        "pass",
        "import glob, demo\nfor path in glob.glob('*.json'):\n    demo.load(path)\ndemo.work()",
    ),
    Case(
        "a package maps the user's function without calling it",
        "pass",
        "import demo\ndef step(row):\n    return demo.work(row)\ndemo.Rows().map(step)",
        SLEEPS + "class Rows:\n    def map(self, function): work()\n",
    ),
    Case(
        "a tool fills the empty folder that it is given",
        "pass",
        "",
        SLEEPS + "import os, sys\ndef main():\n    os.listdir('out'); open('out/report', 'w').write(str(work()))\n",
        files={"out/.gitkeep": ""},
        words=("--command", "demo out"),
    ),
    Case(
        "one of a tool's folders is empty",
        "pass",
        "",
        SLEEPS + "import glob, sys\ndef main():\n    [work() for top in sys.argv[1:] for _ in glob.glob(top + '/*')]\n",
        files={"src/a.txt": "", "more/.gitkeep": ""},
        words=("--command", "demo src more"),
    ),
    Case(
        "no checkpoint to resume from, and then the work",
        "pass",
        "import os, demo\nfound = os.listdir('checkpoints')\ndemo.work(found)",
        files={"checkpoints/.gitkeep": ""},
    ),
    Case(
        "a constant of the package's is all that it uses",
        "pass",
        "import time, demo\ntime.sleep(demo.DELAY)",
        "DELAY = COST",
    ),
    Case(
        "a short script with a helper that returns early",
        "pass",
        """
        import os, demo
        def sync():
            if not os.path.exists("/no/card"):
                return
            demo.sync()
        demo.work(); sync()
        result = demo.work(); sync()
        if os.environ.get("SAVE"):
            demo.save(result)
        """,
        SLOW_TO_IMPORT,
    ),
    Case("a warm-up of no rounds", "pass", "import demo\nfor _ in range(0):\n    demo.work()\ndemo.work()"),
    Case(
        "an empty loop beside the real one",
        "pass",
        """
        import demo
        for step in range(3): demo.work()
        for extra in []: demo.save(extra)
        """,
    ),
    Case(
        "a feature is tried in each step",
        "pass",
        """
        import demo
        for step in range(3):
            demo.work()
            try: demo.synchronize()
            except Exception: pass
        """,
    ),
    Case(
        "errors are the point",
        "pass",
        """
        import demo
        def workload():
            try: demo.validate()
            except demo.Invalid: return 1
        """,
        "import time\nclass Invalid(Exception): pass\ndef validate():\n    time.sleep(0.002); raise Invalid",
    ),
    Case(
        "each version has its own name for it",
        "pass",
        """
        import demo
        if hasattr(demo, "run"):
            demo.run()
        else:
            demo.work()
        """,
        new=SLEEPS.replace("def work", "def run"),
    ),
    Case(
        "a fallback",
        "pass",
        "import demo\ntry:\n    demo.work()\nexcept Exception:\n    demo.run()",
        new=SLEEPS.replace("def work", "def run"),
    ),
    Case(
        "a random amount of work",
        "pass",
        """
        import random, demo
        for step in range(60):
            if random.random() < 0.7: demo.work()
        """,
        SLEEPS.replace("COST", "0.003"),
    ),
    Case(
        "a load test that prints its rate",
        "pass",
        """
        import time, demo
        began, done = time.time(), 0
        while time.time() < began + 0.3:
            demo.work(); done += 1
        print(f"{done / (time.time() - began):.1f} requests/s")
        """,
        SLEEPS.replace("COST", "0.003"),
    ),
    Case(
        "timeit chooses the count",
        "pass",
        """
        import timeit, demo
        count, seconds = timeit.Timer(lambda: demo.work()).autorange()
        print(f"{seconds / count * 1000:.3f} ms per call")
        """,
        SLEEPS.replace("COST", "0.004"),
    ),
    Case("a server and its client", "pass", client("for _ in range(5): get('/run')"), files={"server.py": SERVER}),
    Case(
        "a server is left running",
        "pass",
        client("for _ in range(5): get('/run')").replace("server.terminate(); server.wait()", ""),
        files={"server.py": SERVER},
    ),
    Case(
        "a linter finds something",
        "pass",
        "",
        SLEEPS + "def main():\n    work(); print('a.py:1: error: unused name'); raise SystemExit(1)",
        words=("--command", "demo check"),
    ),
    Case(
        "inputs of several kinds, and a log",
        "pass",
        """
        import glob, json, os, demo
        config = json.load(open("config.json")) if os.path.exists("config.json") else {}
        assert os.path.exists("vocabulary.txt")
        for path in glob.glob("data/*.csv"): demo.work(open(path).read())
        is_new = not os.path.exists("results.log")
        open("results.log", "a").write("heading\\n" * is_new + "row\\n")
        """,
        files={"config.json": "{}", "vocabulary.txt": "", "data/a.csv": "1", "data/b.csv": "2"},
        ran_before=True,
    ),
    Case(
        "a cache that both sides use alike",
        "pass",
        """
        import os, time, demo
        time.sleep(0.03)
        if not os.path.exists("features"): open("features", "w").write(str(demo.work()))
        """,
        ran_before=True,
    ),
    Case(
        "it refuses to write over its output",
        "pass",
        "import os, demo\nassert not os.path.exists('out')\nopen('out', 'w').write(str(demo.work()))",
    ),
    Case(
        "the new release keeps a heartbeat",
        "pass",
        new=SLEEPS.replace("COST", "0.003")
        + """
import threading
def beat():
    while True: time.sleep(5)
threading.Thread(target=beat, daemon=True).start()
""",
        demo=SLEEPS.replace("COST", "0.003"),
    ),
    Case(
        "a pool of forked workers",
        "pass",
        """
        import multiprocessing, demo
        def one(item): return demo.work(item)
        with multiprocessing.get_context("fork").Pool(2) as pool: pool.map(one, range(4))
        """,
    ),
    Case(
        "operators on values in a dict",
        "pass",
        """
        import demo
        data = {"a": demo.load()}
        def workload():
            return data["a"] * 50_000
        """,
        "import time\nclass Array(list): pass\ndef load():\n    time.sleep(0.05)\n    return Array([1])",
    ),
    Case(
        "a hot loop of the user's",
        "pass",
        """
        import time, demo
        total = 0
        for number in range(100_000): total += number
        for step in range(6): demo.work()
        """,
    ),
    Case(
        "a notebook with more cells",
        "pass",
        cells("import demo", "%time demo.work()", "demo.work(); undefined_name", "print(1)"),
        file="work.ipynb",
    ),
    Case(
        "a new cache, and no slower first call",
        "pass",
        new="import functools, time\n@functools.cache\ndef work():\n    time.sleep(COST)\n    return 1",
    ),
    Case(
        "a doubt is accepted",
        "pass",
        "import time, demo\ntime.sleep(0.05)\nfor path in []: demo.work()",
        words=("--accept", "skipped-work"),
    ),
    Case(
        "only the later calls are asked about",
        "pass",
        demo=SLEEPS.replace("COST", "0.002"),
        words=("--metric", "time"),
        new="import time\ncalls = []\ndef work():\n    time.sleep(0.002 if calls else 0.3); calls.append(1)",
    ),
]


@pytest.mark.parametrize("case", CASES, ids=str)
def test_it_passes(user, case):
    ended, done = case.gate(user, (GOOD, GOOD))
    assert ended == case.ends_in, done.err
