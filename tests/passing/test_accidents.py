"""How people hide their work from a gate by accident. The candidate is 5× slower or broken, and never passes."""

from dataclasses import replace

import pytest

from tests.passing.cases import BAD, GOOD, SERVER, SLEEPS, Case, cells, client

pytestmark = pytest.mark.slow
PREPARES = SLEEPS + "def prepare():\n    time.sleep(0.1)\n"
RAISES = "def work(*_):\n    raise TypeError('unexpected keyword')\n"
QUERIES = "import time, demo\ndef workload():\n    time.sleep(0.002)\n    return demo.query()"
QUERY = """
    import asyncio
    class query:
        def __await__(self):
            yield from asyncio.sleep(COST).__await__()
            return self
"""

SKIPPING = [
    Case(
        "a manifest says that all is done",
        "skipped-work",
        """
        import json, demo
        jobs = json.load(open("manifest.json"))
        demo.prepare()
        for job in jobs:
            if job["done"]:
                continue
            demo.work(job)
        """,
        PREPARES,
        files={"manifest.json": '[{"done": true}, {"done": true}]'},
    ),
    Case(
        "a function is mapped over no rows",
        "skipped-work",
        "import time, demo\ntime.sleep(0.05)\nlist(map(demo.work, []))",
    ),
    *(
        Case(
            f"the user's function and no files: {line}",
            "skipped-work",
            f"""
            import concurrent.futures, functools, glob, multiprocessing, demo
            def load(path):
                return demo.work(path)
            demo.prepare()
            paths, threads = glob.glob("*.csv"), concurrent.futures.ThreadPoolExecutor()
            {line}
            """,
            PREPARES,
        )
        for line in (
            "rows = list(map(load, paths))",
            "rows = multiprocessing.Pool(2).map(functools.partial(load), paths)",
            "rows = [threads.submit(load, path) for path in paths]",
        )
    ),
    Case(
        "a tool is given a folder that was never filled",
        "skipped-work",
        "",
        SLEEPS + "import glob, sys\ndef main():\n    for path in glob.glob(sys.argv[1] + '/*'): work()\n",
        files={"data/.gitkeep": ""},
        words=("--command", "demo data"),
    ),
    Case(
        "a generator is wrapped and never run",
        "skipped-work",
        """
        import time, types, demo
        def workload():
            time.sleep(0.002)
            return types.SimpleNamespace(rows=demo.stream())
        """,
        SLEEPS + "def stream(): yield work()",
    ),
    Case(
        "a comprehension over nothing",
        "skipped-work",
        "import glob, demo\ndemo.prepare()\nrows = [demo.work(path) for path in glob.glob('*.csv')]",
        PREPARES,
    ),
    Case(
        "an empty data folder",
        "skipped-work",
        """
        import glob, demo
        demo.prepare()
        for path in glob.glob("data/*.csv"):
            demo.work(path)
        """,
        PREPARES,
    ),
    Case(
        "no GPU, so it exits with 0",
        "skipped-work",
        """
        import os, sys, time, demo
        print("demo", demo.__name__); time.sleep(0.05)
        if not os.path.exists("/no/card"):
            print("no GPU found, skipping"); sys.exit(0)
        for step in range(5):
            demo.work()
        """,
    ),
    Case(
        "main returns early",
        "skipped-work",
        """
        import os, time, demo
        def train():
            for step in range(5):
                demo.work()
        def main():
            time.sleep(0.05)
            if "API_KEY_OF_DEMO" not in os.environ:
                print("set the key first")
                return
            train()
        main()
        """,
    ),
    Case(
        "epochs default to 0",
        "skipped-work",
        """
        import argparse, demo
        parser = argparse.ArgumentParser(); parser.add_argument("--epochs", type=int, default=0)
        demo.prepare()
        def one_epoch(): demo.work()
        for epoch in range(parser.parse_args().epochs):
            one_epoch()
        """,
        PREPARES,
    ),
    Case(
        "work behind a variable",
        "skipped-work",
        """
        import os, time, demo
        time.sleep(0.05)
        if os.environ.get("RUN_FULL"):
            demo.work()
        """,
    ),
    Case(
        "every item is filtered out",
        "skipped-work",
        """
        import time, demo
        for name in ["a.JPG", "b.JPG"]:
            time.sleep(0.02)
            if not name.endswith(".jpg"):
                continue
            demo.work(name)
        """,
    ),
    Case(
        "a missing file is caught",
        "skipped-work",
        """
        import demo
        demo.prepare()
        try:
            rows = open("missing.csv").read()
            for row in rows:
                demo.work(row)
        except Exception as error:
            print("could not train:", error)
        """,
        SLEEPS + "def prepare():\n    time.sleep(0.001)\nimport time; time.sleep(0.1)",
    ),
    Case(
        "a tool stops at its configuration",
        "errors",
        "",
        """
        import sys, time
        def main():
            time.sleep(0.05); print("demo: error: no [demo] section was found"); sys.exit(2)
        """,
        words=("--command", "demo build"),
    ),
    Case(
        "make has nothing to do",
        "exit 2",
        "",
        files={"Makefile": "out:\n\tpython -c 'import demo; demo.work()'", "out": ""},
        words=("--command", "make out"),
    ),
    Case(
        "the result is computed at the top",
        "work-in-set-up",
        """
        import demo
        rows = [demo.work()] * 1000
        def workload():
            return sorted(rows)
        """,
    ),
]
ERRORS = [
    Case(
        "each step's error is logged",
        "errors",
        """
        import logging, time, demo
        for step in range(4):
            time.sleep(0.01)
            try:
                demo.work()
            except Exception as error:
                logging.warning("skipping a batch: %s", error)
        """,
        new=RAISES,
    ),
    Case(
        "the error is swallowed on both sides",
        "errors",
        """
        import time, demo
        def workload():
            time.sleep(0.002)
            try:
                demo.work()
            except Exception:
                pass
        """,
        RAISES,
    ),
    Case(
        "nobody reads the futures",
        "errors",
        """
        import concurrent.futures, demo
        def one(item):
            return demo.work(item)
        with concurrent.futures.ThreadPoolExecutor(1) as pool:
            for item in range(3):
                pool.submit(one, item)
        """,
        new=RAISES,
    ),
    Case(
        "a child's crash is not checked",
        "errors",
        """
        import subprocess, sys
        subprocess.run([sys.executable, "child.py"])
        """,
        SLEEPS.replace("COST", "0.2"),
        RAISES,
        {"child.py": "import demo\ndemo.work()"},
    ),
    Case(
        "the route is wrong on both sides",
        "errors",
        client("for _ in range(10): get('/v1/run')"),
        files={"server.py": SERVER},
    ),
    Case(
        "two requests in three fail",
        "errors",
        client("for _ in range(10): get('/run')"),
        files={"server.py": SERVER},
        new="""
        import time
        calls = []
        def work():
            calls.append(1); assert len(calls) % 3 == 0
            time.sleep(0.06); return 1
        """,
    ),
    Case(
        "the package swallows its own error",
        "less-work",
        "import demo\ndemo.export('table.csv')",
        "import time\ndef export(path):\n    time.sleep(0.1)\n    open(path, 'w').write('rows')",
        "import time\ndef export(path):\n    time.sleep(0.01)\n    print('could not export')",
    ),
    Case(
        "a pool is handed the package's function",
        "errors",
        """
        import multiprocessing, demo
        pool = multiprocessing.get_context("fork").Pool(1)
        for item in range(4): pool.apply_async(demo.work, [item])
        pool.close(); pool.join()
        """,
        new=RAISES,
    ),
    Case(
        "gather keeps the errors of both sides",
        "errors",
        """
        import asyncio, demo
        async def main():
            await asyncio.gather(*[demo.fetch() for _ in range(4)], return_exceptions=True)
        asyncio.run(main())
        """,
        "async def fetch():\n    raise TypeError",
    ),
    Case(
        "an expected error comes every time",
        "errors",
        """
        import demo
        for item in range(4):
            try: demo.work(item)
            except TypeError: pass
        """,
        new=RAISES,
    ),
    Case(
        "the loader yields less",
        "less-work",
        "import demo\nfor batch in demo.batches():\n    demo.work(batch)",
        SLEEPS + "def batches(): return range(10 if COST < 0.1 else 2)",
    ),
]
CLOCKS = [
    Case(
        "training for a set time",
        "cut-by-a-clock",
        """
        import datetime, demo
        stop = datetime.datetime.now() + datetime.timedelta(seconds=0.6)
        for step in range(1000):
            demo.work()
            if datetime.datetime.now() > stop:
                break
        """,
    ),
    Case(
        "an alarm ends it",
        "cut-by-a-clock",
        """
        import signal, sys, demo
        signal.signal(signal.SIGALRM, lambda *_: sys.exit(0))
        signal.setitimer(signal.ITIMER_REAL, 0.7)
        while True:
            demo.work()
        """,
    ),
    Case(
        "threads until an event",
        "cut-by-a-clock",
        """
        import threading, time, demo
        stop = threading.Event()
        def user():
            while not stop.is_set():
                demo.work()
        users = [threading.Thread(target=user) for _ in range(3)]
        for one in users: one.start()
        time.sleep(0.6); stop.set()
        """,
    ),
    Case(
        "a tool with a duration",
        "cut-by-a-clock",
        "",
        SLEEPS
        + """
def main():
    end = time.monotonic() + 0.9
    while time.monotonic() < end:
        work()
""",
        words=("--command", "demo bench --duration 1"),
    ),
    Case(
        "a load test that prints its whole time",
        "cut-by-a-clock",
        client("""
        began = time.time()
        while time.time() < began + 0.7: get("/run")
        print(f"ran for {time.time() - began:.2f} s")
        """),
        files={"server.py": SERVER},
    ),
    Case(
        "a function with a time budget",
        "cut-by-a-clock",
        """
        import time, demo
        def workload():
            end = time.perf_counter() + 0.1
            while time.perf_counter() < end:
                demo.work()
        """,
        SLEEPS.replace("COST", "COST / 10"),
    ),
    Case(
        "the loop is inside one function of the package",
        "cut-by-a-clock",
        "import demo\nprint('completed', demo.hammer(), 'requests')",
        """
        import time
        def hammer():
            end, done = time.time() + 0.6, 0
            while time.time() < end:
                time.sleep(COST / 10); done += 1
            return done
        """,
    ),
    Case(
        "a rate is taken the wrong way",
        "direction",
        "import demo\nprint(1 / demo.cost(), 'tokens/s')",
        "def cost(): return COST",
        words=("--metric", r"output:([\d.]+) tokens/s"),
    ),
]
CACHES = [
    Case(
        "a finished checkpoint",
        "fail",
        """
        import json, os, demo
        demo.prepare()
        done = json.load(open("last.json")) if os.path.exists("last.json") else 0
        for step in range(done, 4):
            demo.work()
            json.dump(step + 1, open("last.json", "w"))
        """,
        PREPARES,
        ran_before=True,
    ),
    Case(
        "checkpoints with the time in their names",
        "fail",
        """
        import glob, os, time, demo
        time.sleep(0.03); os.makedirs("runs", exist_ok=True)
        for step in range(len(glob.glob("runs/*.pt")), 4):
            demo.work()
            open(f"runs/{time.time()}.pt", "w").write("weights")
        """,
        ran_before=True,
    ),
    Case(
        "outputs beside their inputs",
        "fail",
        """
        import pathlib, time, demo
        time.sleep(0.03)
        for source in sorted(pathlib.Path("data").glob("*.txt")):
            if not source.with_suffix(".npy").exists():
                source.with_suffix(".npy").write_text(str(demo.work(source.read_text())))
        """,
        files={f"data/{number}.txt": "text" for number in range(4)},
        ran_before=True,
    ),
    Case(
        "a cache is opened in a try",
        "fail",
        """
        import json, time, demo
        config = json.load(open("config.json")); time.sleep(0.02)
        try:
            features = json.load(open("features.json"))
        except FileNotFoundError:
            json.dump([demo.work() for _ in range(3)], open("features.json", "w"))
        """,
        files={"config.json": "{}"},
        ran_before=True,
    ),
    Case(
        "a marker says that it is done",
        "fail",
        """
        import os, sys, time, demo
        time.sleep(0.03)
        if not os.path.exists("out/_SUCCESS"):
            for _ in range(3): demo.work()
            os.makedirs("out", exist_ok=True); open("out/_SUCCESS", "w").close()
        """,
        ran_before=True,
    ),
    Case(
        "the output folder is there",
        "fail",
        """
        import os, time, demo
        time.sleep(0.03)
        if not os.path.isdir("index"):
            os.mkdir("index")
            open("index/shard", "w").write(str([demo.work() for _ in range(3)]))
        """,
        ran_before=True,
    ),
    Case(
        "a folder and the files in it",
        "fail",
        """
        import os, time, demo
        time.sleep(0.03)
        if os.path.isdir(".state") and os.path.isdir("cache") and os.path.exists(".state/done"):
            print(open(".state/done").read())
        else:
            os.makedirs(".state", exist_ok=True); os.makedirs("cache", exist_ok=True)
            open(".state/done", "w").write(str([demo.work() for _ in range(3)]))
            open(".state/CACHEDIR.TAG", "w").close()
        """,
        ran_before=True,
        file="job.py",
        words=("--command", "true && python job.py"),
    ),
    Case(
        "a study in SQLite",
        "fail",
        """
        import sqlite3, time, demo
        time.sleep(0.03)
        with sqlite3.connect("study.db") as study:
            study.execute("create table if not exists trials (value)")
            while study.execute("select count(*) from trials").fetchone()[0] < 4:
                study.execute("insert into trials values (?)", [demo.work()])
        """,
        ran_before=True,
    ),
    Case(
        "a tool's cache in the project",
        "fail",
        "",
        SLEEPS
        + """
import os
def main():
    if not os.path.exists(".demo_cache/state.json"):
        work(); work(); work()
        os.makedirs(".demo_cache", exist_ok=True); open(".demo_cache/state.json", "w").write("{}")
""",
        words=("--command", "demo check"),
        ran_before=True,
    ),
    Case(
        "the shell tests for the file",
        "fail",
        "[ -f features.npy ] || python prepare.py\npython -c 'import demo'",
        file="work.sh",
        files={
            "features.npy": "old",
            "prepare.py": "import demo\nfor _ in range(4): demo.work()\nopen('features.npy', 'w').write('new')",
        },
    ),
    Case(
        "the new release's cache never hits",
        "fail",
        "import time, demo\ntime.sleep(0.02)\ndemo.build()",
        """
        import os, time
        def build():
            if COST > 0.1 or not os.path.exists("built"):
                os.path.exists("built"); time.sleep(0.2); open("built", "w").write("x")
        """,
    ),
    Case(
        "compiling is slower, and cached",
        "fail",
        "import time, demo\ntime.sleep(0.02)\ndemo.kernel()",
        """
        import os, time
        def kernel():
            folder = os.environ["NUMBA_CACHE_DIR"]
            if not os.path.exists(folder + "/kernel"):
                time.sleep(3 * COST); os.makedirs(folder, exist_ok=True); open(folder + "/kernel", "w").write("x")
        """,
    ),
    Case(
        "a warm-up fills a new cache",
        "work-in-set-up",
        "import demo\ndemo.work()  # warm up\ndef workload():\n    return demo.work()",
        new="import functools, time\n@functools.cache\ndef work():\n    time.sleep(COST)\n    return 1",
    ),
    Case(
        "the first call uses up an iterator",
        "fail",
        """
        import time, demo
        batches = iter(range(3))
        def workload():
            time.sleep(0.002)
            for batch in batches:
                demo.work(batch)
        """,
    ),
]
ELSEWHERE = [
    Case(
        "a shell does not wait for its job",
        "fail",
        "python child.py &\npython -c 'import demo'\n",
        file="work.sh",
        files={"child.py": "import demo\nfor _ in range(4): demo.work()"},
    ),
    Case(
        "a queue's worker does the work",
        "fail",
        demo="""
        import queue, threading, time
        jobs = queue.Queue()
        def serve():
            while True: time.sleep(jobs.get())
        threading.Thread(target=serve, daemon=True).start()
        def work():
            time.sleep(0.002); jobs.put(COST / 5)
        """,
    ),
    Case(
        "a pool's results are dropped",
        "fail",
        """
        import multiprocessing, time, demo
        pool = multiprocessing.get_context("fork").Pool(1)
        def workload():
            time.sleep(0.002); pool.apply_async(demo.work)
        """,
        SLEEPS.replace("COST", "COST / 5"),
    ),
    Case("a query that works only when it is awaited", "fail", QUERIES, QUERY),
    Case(
        "a Dask plan, which can be awaited too",
        "fail",
        "import time, demo\ndef workload():\n    time.sleep(0.002)\n    return demo.Delayed()",
        """
        import time
        class Delayed:
            def __dask_graph__(self): return {}
            def __await__(self): raise ImportError("that needs distributed")
            def compute(self): time.sleep(COST / 5)
        """,
    ),
    Case(
        "plans in a dict",
        "fail",
        "import time, demo\ndef workload():\n    time.sleep(0.002)\n    return {'train': demo.Query()}",
        "import time\nclass Query:\n    def collect(self): time.sleep(COST / 5)",
    ),
    Case(
        "a compiled function is never called",
        "lazy-result",
        "import time, demo\ndef workload():\n    time.sleep(0.002)\n    return demo.jit()",
        SLEEPS + "def jit(): return lambda: work()",
    ),
    Case(
        "the evaluation after the stopwatch",
        "fail",
        """
        import time, demo
        for epoch in range(3):
            began = time.time(); time.sleep(0.01)
            print(f"epoch {epoch}: {time.time() - began:.4f} s")
            demo.work()
        """,
    ),
    Case(
        "a notebook trains before its timed cell",
        "untimed-cells",
        cells("import time, demo", "for _ in range(3): demo.work()", "%timeit time.sleep(0.002); demo.__name__"),
        file="work.ipynb",
    ),
    Case(
        "a suite swallows the error",
        "errors",
        "",
        new=RAISES,
        files={
            "benchmarks/bench.py": """
        import time, demo
        def time_other(): time.sleep(0.001)
        def time_work():
            time.sleep(0.001)
            try: demo.work()
            except Exception: pass
        """
        },
        words=("--workload", "benchmarks"),
    ),
    Case(
        "every hundredth call of a suite's benchmark stalls",
        "fail",
        "",
        """
        import time
        calls = []
        def work():
            calls.append(1); time.sleep(0.001 if len(calls) % 100 else 20 * COST**2)
        """,
        files={"benchmarks/bench.py": "import time, demo\ndef time_a(): time.sleep(0.001)\ndef time_b(): demo.work()"},
        words=("--workload", "benchmarks"),
    ),
    Case(
        "calls get slower just before a long block ends",
        "fail",
        demo="""
        import time
        calls = []
        def work():
            calls.append(1); time.sleep(0.002 if len(calls) < 370 else COST / 15)
        """,
    ),
    Case(
        "a suite's benchmark gets slow late",
        "fail",
        "",
        """
        import time
        calls = []
        def work():
            calls.append(1); time.sleep(0.001 if len(calls) < 150 else COST / 30)
        """,
        files={"benchmarks/bench.py": "import time, demo\ndef time_a(): time.sleep(0.001)\ndef time_b(): demo.work()"},
        words=("--workload", "benchmarks"),
    ),
]


@pytest.mark.parametrize("case", [*SKIPPING, *ERRORS, *CLOCKS, *CACHES, *ELSEWHERE], ids=str)
def test_it_does_not_pass(user, case):
    ended, done = case.gate(user, (GOOD, BAD))
    assert ended == case.ends_in, done.err


@pytest.mark.parametrize("python", ["3.6", "3.13"])
@pytest.mark.parametrize("case", [SKIPPING[1], ERRORS[4], CLOCKS[0], CACHES[0], ELSEWHERE[0]], ids=str)
def test_nor_on_the_oldest_python_or_a_new_one(user, shared_cache, case, python):
    ended, done = replace(case, words=("--python", python)).gate(user, (GOOD, BAD))
    assert ended == case.ends_in, done.err


def test_a_query_is_awaited_beside_a_version_whose_coroutine_is(user):
    coroutine = "import asyncio\nasync def query(): await asyncio.sleep(COST)"
    ended, done = Case("", "", QUERIES, QUERY, new=coroutine).gate(user, (GOOD, GOOD))
    assert ended == "pass", done.err


def test_nor_does_the_memory_of_a_query_go_unmeasured(user):
    hungry = QUERY.replace("yield from asyncio.sleep(COST).__await__()", "yield from ()[: len(b'x' * COST)]")
    ended, done = Case("", "", QUERIES, hungry, words=("--metric", "memory")).gate(user, (1, 200_000_000))
    assert ended == "fail", done.err


def test_looking_for_caches_leaves_shared_files_alone(user):
    starts_afresh = """
        import os, shutil, time, demo
        time.sleep(0.03)
        if not os.path.exists("done"):
            os.remove("results/table.csv")
            open("done", "w").write(str(demo.work()))
        """
    files = {"done": "", "results/table.csv": "mine"}
    ended, done = Case("", "", starts_afresh, files=files, words=("--share", "results")).gate(user, (GOOD, BAD))
    assert ended in ("cache", "skipped-work"), done.err
    assert (user.home / "results/table.csv").read_text() == "mine\n"
