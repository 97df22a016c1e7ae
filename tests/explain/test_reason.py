"""The difference of profiles, on real processes. Each step is a sleep or a loop of ten times the rest and more."""

import re

import pytest

from bisector.model.profile import Cause
from bisector.report.sentences.explanation import cause_text

CALLS = "import demo\ndef workload(): demo.api()\n"
SCRIPT = "import demo\nfor _ in range(5): demo.api()\n"
HELPERS = "import time\ndef fetch(): time.sleep(0.002)\ndef tidy(): pass\n"
QUICK = HELPERS + "def api():\n    fetch()\n    tidy()\n"
NEW_CALLER = (
    HELPERS
    + """
class Checker:
    def check(self):
        return [fetch() for _ in range(12)]
def api():
    fetch()
    Checker().check()
    tidy()
"""
)
FORGE = "Project-URL: Source, https://github.com/someone/demo\n"


def explained(user, old, new, source, *words, name="work.py", **more):
    user.house.add("demo", "1.0", old, metadata=FORGE, **more)
    user.house.add("demo", "1.1", new, metadata=FORGE, **more)
    user.write(name, source)
    return user.time("1.0", "1.1", "--threshold", "50%", "--no-explain", *words, workload=name)


def test_a_new_caller_of_an_old_function_is_named_with_its_callers_and_counts(user):
    done = explained(user, QUICK, NEW_CALLER, CALLS)
    first, *others = done.json["explanation"]
    assert first["kind"] == "function"
    assert first["name"] == "Checker.check (demo/__init__.py)"
    assert first["code"] == "new"
    assert first["before"] == 0
    assert first["calls_before"] == 0
    assert first["calls_after"] == 1
    assert first["after"] > 0.02
    assert [caller["name"] for caller in first["callers"]] == ["api (demo/__init__.py)", "workload (work.py)"]
    assert not any("tidy" in other["name"] for other in others)
    assert "reason     Checker.check" in done.err

    title, summary, reason, links, *_ = (done.folder / "report.md").read_text().split("\n\n")
    assert "1.1" in title
    assert "first slow release" in summary
    assert reason[:21] == "Reason: Checker.check"
    assert "https://github.com/someone/demo/blob/v1.1/demo/__init__.py#L6" in links
    assert "blob/v1.0/demo/__init__.py" in links and "a guess" in links
    bars = re.findall(r'class="bar" title="([^"]*): ', (done.folder / "report.html").read_text())
    assert bars[:4] == ["(the whole call)", "workload (work.py)", "api (demo/__init__.py)", first["name"]]


@pytest.mark.slow
def test_a_scripts_imports_are_left_out_and_its_threads_are_not(user):
    in_a_thread = NEW_CALLER.replace("Checker().check()", "t = Thread(target=Checker().check); t.start(); t.join()")
    slow_to_import = "from threading import Thread\nimport time\ndef load(): time.sleep(0.3)\nload()\n"
    names = [
        cause["name"] for cause in explained(user, QUICK, slow_to_import + in_a_thread, SCRIPT).json["explanation"]
    ]
    assert "Checker.check (demo/__init__.py)" in names[:2]
    assert not any("load" in name for name in names)


@pytest.mark.slow
def test_time_that_a_script_spends_in_an_operator_of_its_own_top_level_is_not_lost(user):
    done = explained(user, "BASE = 7", "BASE = 7 ** 60", "import demo\ndemo.BASE ** 30000\n")
    assert [cause["name"] for cause in done.json["explanation"]] == ["<module> (work.py)"]
    assert "Reason: the top level of work.py" in done.err


@pytest.mark.slow
@pytest.mark.parametrize(
    "waits", ["pool.submit(work).result()", "loop.run_until_complete(loop.run_in_executor(pool, work))"]
)
def test_work_in_a_pool_that_outlives_the_call_is_named(user, waits):
    pool = "from concurrent.futures import ThreadPoolExecutor\nimport time\npool = ThreadPoolExecutor(1)\n"
    code = pool + "import asyncio\nloop = asyncio.new_event_loop()\ndef work(): time.sleep({})\ndef api(): " + waits
    done = explained(user, code.format(0.002), code.format(0.02), CALLS)
    assert done.json["explanation"][0]["name"] == "work (demo/__init__.py)"


@pytest.mark.slow
def test_a_command_is_explained_by_its_children(user):
    slower = NEW_CALLER.replace("range(12)", "range(200)")
    done = explained(
        user, QUICK, slower, "python -c 'import demo; demo.api()' | cat\n", "--package", "demo", name="a.sh"
    )
    assert done.json["explanation"][0]["name"] == "Checker.check (demo/__init__.py)"


POOL = """import demo, multiprocessing
def task(_): demo.api()
def pool(): return multiprocessing.get_context('fork').Pool(2)
"""


@pytest.mark.parametrize(
    "source",
    [
        POOL + "kept = pool()\ndef workload(): kept.map(task, range(2))\n",
        POOL + "with pool() as killed: killed.map(task, range(6))\n",
    ],
    ids=["a pool that outlives the calls", "a pool that is killed"],
)
def test_the_reason_is_found_in_forked_workers(user, source):
    causes = explained(user, QUICK, NEW_CALLER.replace("range(12)", "range(40)"), source).json["explanation"]
    assert causes[0]["name"] == "Checker.check (demo/__init__.py)"
    assert not [cause for cause in causes if cause["kind"] == "function" and "multiprocessing" in cause["name"]]


def test_a_child_with_no_variables_is_profiled(user):
    source = "import subprocess, sys\nsubprocess.run([sys.executable, '-I', '-c', 'import demo; demo.api()'], env={})\n"
    done = explained(user, QUICK, NEW_CALLER.replace("range(12)", "range(300)"), source, "--package", "demo")
    assert done.json["explanation"][0]["name"] == "Checker.check (demo/__init__.py)"


@pytest.mark.slow
@pytest.mark.usefixtures("shared_cache")
@pytest.mark.parametrize("call", ["def workload(): ", ""], ids=["a function", "a script"])
def test_threads_are_kept_apart_where_one_profiler_sees_them_all(user, call):
    source = "import concurrent.futures, demo\npool = concurrent.futures.ThreadPoolExecutor(2)\n"
    source += f"{call}[job.result() for job in [pool.submit(demo.api) for _ in range(4)]]\n"
    done = explained(user, QUICK, NEW_CALLER.replace("range(12)", "range(60)"), source, "--python", "3.12")
    first = done.json["explanation"][0]
    assert (first["name"], first["calls_after"]) == ("Checker.check (demo/__init__.py)", 4)
    assert first["callers"][0]["name"] == "api (demo/__init__.py)"


def test_a_helper_process_that_only_waits_is_no_reason(user):
    listens = "import sys\ndef main():\n    for line in sys.stdin: pass\n"
    helper = "subprocess.Popen([sys.executable, '-c', 'import demo.idle; demo.idle.main()'], stdin=subprocess.PIPE)"
    source = f"import demo, subprocess, sys\nhelper = {helper}\nfor _ in range(5): demo.api()\n"
    done = explained(user, QUICK, NEW_CALLER.replace("range(12)", "range(80)"), source, more={"demo/idle.py": listens})
    assert [cause["name"] for cause in done.json["explanation"] if "idle" in cause["name"]] == []
    assert done.json["explanation"][0]["name"] == "Checker.check (demo/__init__.py)"


def test_an_import_is_explained_by_the_outermost_new_module(user):
    more = {"demo/extras.py": "import demo.tables", "demo/tables.py": "import time\ntime.sleep(0.2)"}
    done = explained(user, "import time\ntime.sleep(0.01)", "import demo.extras", "import demo\n", more=more)
    [cause] = done.json["explanation"]
    assert cause["kind"] == "import"
    assert cause["name"] == "demo.extras"
    assert cause["before"] == 0
    assert cause["after"] > 0.2
    assert cause["callers"][0]["name"] == "demo"


@pytest.mark.slow
def test_memory_is_explained_by_what_was_held_at_the_peak(user):
    wasteful = "def scratch():\n    return bytearray(b'x') * 150_000_000\ndef api():\n    return len(scratch())\n"
    done = explained(user, "def api(): return 1", wasteful, CALLS, "--metric", "memory")
    [cause] = done.json["explanation"]
    assert cause["kind"] == "allocation"
    assert cause["name"] == "scratch (demo/__init__.py)"
    assert cause["after"] == pytest.approx(150e6, rel=0.01)


@pytest.mark.slow
def test_a_functions_name_stays_text_in_the_page(user):
    marked = NEW_CALLER + "fetch.__code__ = fetch.__code__.replace(co_name='\"><script>x</script>')\n"
    page = (explained(user, QUICK, marked, CALLS).folder / "report.html").read_text()
    assert "&lt;script&gt;" in page
    assert "<script>" not in page


@pytest.mark.parametrize(("after", "may_be_noise"), [(1.2, True), (4.0, False)])
def test_a_small_growth_in_unchanged_code_is_said_to_be_in_doubt(after, may_be_noise):
    cause = Cause("function", "burn", 1.0, after, after - 1, calls_before=1, calls_after=1, code="same")
    assert ("noise" in cause_text(cause)) == may_be_noise
