"""`repro.py` from whole programs, on real wheels. Each step is a sleep of ten times the rest."""

import re
import subprocess
import sys

import pytest

PACKAGE = """import time
__version__ = "{version}"
class Sheet:
    def __init__(self, cells):
        self.cells, self.is_sorted = cells, False
    def sort(self):
        self.is_sorted = True
    def total(self, how="plain", label=None):
        if how == "exact" and self.is_sorted and len(self.cells) > 100:
            check({slow_if})
        time.sleep(0.001)
def check(is_slow):
    time.sleep(0.02 if is_slow else 0)
def tidy():
    time.sleep(0.001)
"""
BOOKS = """import demo
def open_ledger(path):
    sheet = demo.Sheet([int(line) for line in open(path)])
    sheet.sort()
    return sheet
def close_quarter(ledger):
    demo.tidy()
    ledger.total(how="exact", label="Zurich payroll")
"""
SET_UP = "from acme_books import *\nledger = open_ledger('salaries.txt')\n"
FUNCTION = SET_UP + "def workload():\n    close_quarter(ledger)\n"
SCRIPT = SET_UP + "for _ in range(20):\n    close_quarter(ledger)\n"
PRIVATE = "acme|ledger|quarter|salaries|Zurich|payroll|73519|month_end"


def bisected(user, source, *words, slow_if="True", name="month_end.py"):
    user.house.add("demo", "1.0", PACKAGE.format(version="1.0", slow_if="False"))
    user.house.add("demo", "1.1", PACKAGE.format(version="1.1", slow_if=slow_if))
    user.write("acme_books.py", BOOKS)
    user.write("salaries.txt", "73519\n" * 300)
    user.write(name, source)
    # Settings that the user has made are not tried, which saves the search for a way back.
    names = "OMP_NUM_THREADS OPENBLAS_NUM_THREADS MKL_NUM_THREADS OMP_WAIT_POLICY RAYON_NUM_THREADS GLIBC_TUNABLES"
    variables = dict.fromkeys([*names.split(), "MALLOC_ARENA_MAX"], "1")
    return user.time("1.0", "1.1", "--threshold", "50%", "--package", "demo", *words, workload=name, **variables)


def test_the_script_and_the_report_show_the_step_and_nothing_of_the_users(user):
    done = bisected(user, FUNCTION, "--env", "CLIENT=Zurich")
    found = done.json["reproducer"]
    assert (found["file"], found["own_code"]) == ("repro.py", False)
    assert found["ratio"]["low"] > 3
    script, report = ((done.folder / name).read_text() for name in ("repro.py", "report.md"))
    assert 'sheet.sort()\n\ndef workload():\n    sheet.total(how="exact", label="c0")\n' in script
    assert re.findall(f"{PRIVATE}|{user.home.name}", script + report) == []
    assert script in report
    [ratio] = re.findall(r"^# Sheet.total is (\S+×) slower since 1.1\n", report)
    assert f"That is {ratio} slower" in report
    assert "| check (demo/" in report
    assert "block" not in report
    assert "close_quarter" in (done.folder / "report.html").read_text()

    wheel = user.house.folder / "demo-1.1-py3-none-any.whl"
    ran = subprocess.run([sys.executable, "repro.py"], cwd=done.folder, env={"PYTHONPATH": wheel}, capture_output=True)
    assert re.fullmatch(rb"demo 1.1: [\d.]+ ms per call\n", ran.stdout), ran.stderr

    (done.folder / "repro.py").unlink()
    assert user.call("report", done.folder, "--json").json == done.json
    assert (done.folder / "repro.py").read_text() == script


@pytest.mark.slow
def test_a_step_that_needs_the_real_data_gets_no_script(user):
    done = bisected(user, FUNCTION, slow_if="73519 in self.cells")
    assert done.json["reproducer"] is None
    assert not (done.folder / "repro.py").exists()
    assert "Small script: none with made-up data shows the step: Sheet.total alone gave" in done.err
    assert "shows your own code" in " ".join(done.err.split())
    assert "Save this as month_end.py" in (done.folder / "report.md").read_text()


@pytest.mark.slow
def test_the_users_own_repro_py_is_kept(user):
    done = bisected(user, SCRIPT, "--no-profile", name="repro.py")
    assert done.json["reproducer"]["file"] == "small_repro.py"
    assert (done.folder / "repro.py").read_text() == SCRIPT


@pytest.mark.slow
def test_a_python_that_a_shell_script_starts_is_followed(user):
    user.write("job.py", SCRIPT)
    done = bisected(user, "set -e\npython job.py | cat\n", "--no-profile", name="month_end.sh")
    assert "sheet.total(" in (done.folder / done.json["reproducer"]["file"]).read_text()


@pytest.mark.slow
def test_a_job_that_never_ends(user):
    done = bisected(user, SET_UP + "while True:\n    close_quarter(ledger)\n", "--no-profile")
    assert done.json["timed"]["kind"] == "step"
    assert "sheet.total(" in (done.folder / done.json["reproducer"]["file"]).read_text()


@pytest.mark.slow
def test_a_call_that_only_another_package_makes_is_found_there(user):
    user.house.add("acme-books", "1", BOOKS, requires=["demo"], module="acme_reports")
    done = bisected(user, FUNCTION.replace("acme_books", "acme_reports"), "--with", "acme-books")
    assert done.json["reproducer"]
    assert re.findall(PRIVATE, (done.folder / "report.md").read_text()) == []


@pytest.mark.slow
def test_memory_that_a_library_allocates_by_itself(user):
    native = "import mmap\ndef load(rows):\n    mmap.mmap(-1, rows * 4096 * {0})[::4096] = bytes(rows * {0})\n"
    user.house.history([native.format(1), native.format(200)])
    user.write("work.py", "import demo\ndef workload():\n    demo.load(256)\n")
    done = user.time("1.0", "1.1", "--metric", "memory")
    [cause] = done.json["explanation"]
    assert (cause["kind"], cause["name"]) == ("allocation", "load (demo/__init__.py)")
    assert cause["share"] > 0.8
    assert "demo.load(256)" in (done.folder / done.json["reproducer"]["file"]).read_text()


@pytest.mark.slow
def test_a_slow_import(user):
    user.house.history(["import time\ntime.sleep(0.02)", "import time\ntime.sleep(0.3)"])
    user.write("work.py", "import json\nimport demo\n")
    done = user.time("1.0", "1.1", "--no-profile")
    assert (done.folder / "report.md").read_text().startswith("# import demo is ")
