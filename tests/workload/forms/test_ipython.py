"""Each source is run here, with `log` for its workload, to see what is set-up and what is timed."""

import ast
import json
import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bisector.errors import InputError
from bisector.model.optional_lines import without
from bisector.workload.python.editing import indented
from bisector.workload.read import Reading, read_workloads


@pytest.fixture
def read(user, monkeypatch):
    monkeypatch.chdir(user.home)

    def workloads(text, name="w.py", part="", as_posted=True):
        if isinstance(text, list):
            name, text = "w.ipynb", json.dumps({"cells": [{"cell_type": "code", "source": cell} for cell in text]})
        return read_workloads(f"{user.write(name, text)}{part}", Reading(as_posted=as_posted))

    return workloads


def run(workload):
    """What the set-up logs, and what each of two calls does."""
    logged = []
    names = {"log": lambda value: logged.append(value) or value, "__name__": "__main__"}
    exec(workload.source, names)
    set_up = logged.copy()
    for _ in range(2):
        logged.clear()
        names[workload.function]()
    return set_up, logged


TIMED_LINE = "log(1)\n%timeit -n1 -r 3 log(2)\nlog(3)\n"
SESSION = """$ ipython
Python 3.11.7 (main) Type 'copyright' for more information

In [1]: for n in [1]:
   ...:     log(n)
   ...:
1

In [2]: lgo(5)
NameError: name 'lgo' is not defined

In [3]: [4]
Out[3]:
[4]

In [4]: %%timeit
   ...: log(2)
   ...:
1.2 ms ± 3 µs per loop (mean ± std. dev. of 7 runs, 1,000 loops each)
"""


@pytest.mark.parametrize(
    "text",
    [
        TIMED_LINE,
        TIMED_LINE.replace("\n", "\r\n").encode("utf-16"),
        SESSION,
        f"It got slow:\n\n```python\n{SESSION}```\n\nOutput:\n```\n3 ms now!\n```\n```sh\npip list\n```",
        "In [1]: x = log(1)\nIn [2]: timeit log(2)\n",
        "log(1)\nIn [7]: %%time\nlog(2)\nCPU times: user 1 ms, sys: 0 ns, total: 1 ms\nWall time: 1 ms",
        "    >>> if True:\n    ...     log(1)\n    1\n    >>> %timeit log(2)\n    10 loops, best of 3: 2 ms per loop",
        "log(1)\n%timeit log(2)\n812 ms ± 0 ns per loop (mean ± std. dev. of 1 run, 1 loop each)\n",
        "# %%\nlog(1)\n# %%\n%%timeit\nlog(2)\n# %%\nlog(3)",
        "log(1)\nget_ipython().run_line_magic('timeit', 'log(2)')\n",
        "log(1)\nif __name__ == '__main__':\n    %time y = log(2)  # slow\n    log(3)",
        ["%matplotlib inline\n!pip install demo", "%%timeit -n 5 x = log(1)\nx += 1\nlog(x)"],
        ["x = log(1)", "# a remark\n%%time\nx = x + 1\ndef f(): return log(x)\nf()"],
        ["%%capture\n%cd /no/such/folder\nlog(1)\ndisplay(get_ipython())", "%%capture\n%timeit log(2)"],
        ["async def f(): return log(1)\nx = await f()", "from __future__ import division\n%timeit log(x + 1)"],
    ],
)
def test_the_magic_is_timed_after_all_before_it(read, text):
    [workload] = read(text)
    assert workload.timing.kind == "magic"
    assert run(workload) == ([1], [2])


def test_earlier_magics_run_once_with_their_effects(read):
    text = "x = 1\n%timeit x = log(7)\n%time y = log(x + 1)\nz = %time y + 1\nt = %timeit -qo log(z)\n"
    workloads = read(text + "%timeit log(t.best < t.average + 1)")
    assert [workload.name for workload in workloads] == [f"w.py::{number}" for number in range(1, 6)]
    assert [workload.runs_once for workload in workloads] == [False, True, True, False, False]
    assert len({workload.copy for workload in workloads}) == 5
    assert run(workloads[-1]) == ([7, 2, 3], [True])


def test_cell_magics_in_plain_text_end_with_their_paragraph(read):
    first, second = read("%%timeit\nlog(1)\n\nx = log(2)\n\n%%timeit\nlog(x)\n\nlog(4)")
    assert run(first) == ([], [1])
    assert run(second) == ([1, 2], [2, 4])


@pytest.mark.parametrize(
    ("text", "timed"),
    [
        ("sizes = [1, 2]\nfor n in sizes:\n    %timeit log(n)\nn = 9", [[1], [2]]),
        ("def f(n):\n    m = n * 2\n    %timeit log(m)\nf(1)\nfor n in range(2, 4):\n    f(n)", [[2], [4], [6]]),
        ("for n in map(int, '12'):\n    m = n * 2\n    %time log(m)\nlog = None", [[2, 4]]),
        ("def f(n):\n    %timeit log(n)\nlist(map(f, [1, 2]))", [[1, 2]]),
        ("x = [1]\ntry:\n    %timeit log(x[0])\nexcept:\n    x[0] = 3\nfinally:\n    x[0] = 2", [[1]]),
        ("import io\nwith io.StringIO() as file:\n    %timeit log(file.closed)", [[False]]),
        ("for n in [1]:\n    text = '''a\nb'''\n    %timeit log(text)", [["a\nb"]]),
    ],
)
def test_magics_inside_loops_functions_and_blocks(read, text, timed):
    assert [run(workload)[1] for workload in read(text)] == timed


def test_a_line_that_is_never_reached_is_named(read):
    with pytest.raises(RuntimeError, match=r"w\.py, line 2 was never reached"):
        run(*read("if False:\n    %timeit log(1)"))


def test_one_is_named_by_its_number_under_any_metric(read):
    [workload] = read("%timeit log(1)\n%timeit log(2)", part="::2", as_posted=False)
    assert workload.name == "w.py::2"
    assert workload.timing.label == "%timeit log(2)"
    assert run(workload) == ([1], [2])


def test_with_a_metric_or_a_workload_function_the_magics_do_not_count(read):
    assert [workload.function for workload in read(TIMED_LINE, as_posted=False)] == [None]
    assert [workload.function for workload in read("def workload(): pass\n%time workload()")] == ["workload"]


def test_a_docstrings_examples_and_a_remainder_stay_python(read):
    text = '"""\n>>> %timeit f()\n"""\nimport demo\ndemo.f(7\n%time)\n'
    assert [workload.source for workload in read(text)] == [text]


def test_a_written_module_is_no_package_to_install(read, user, monkeypatch):
    monkeypatch.setattr("sys.path", [*__import__("sys").path])
    cells = ["%%writefile written_here.py\nimport pytest\nN = 2", "%%writefile work.py.txt\nx", "import written_here"]
    [workload] = read([*cells, "%timeit log(written_here.N)"])
    assert workload.imports == ("pytest",)
    assert run(workload)[1] == [2]
    assert (user.home / "work.py.txt").read_text().strip() == "x"


@pytest.mark.parametrize(
    ("text", "part", "message"),
    [
        ("import demo\n\n%run train.py", "", r"w.py, line 3 has work in `%run train.py`.*plain Python"),
        (["!pip install demo && python a.py"], "", "has work in `pip install demo && python a.py`"),
        (["%%bash\nls\npython <<EOF\nf()\nEOF"], "", "line 3 has work in `python <<EOF`"),
        (["import demo", '!echo "$(demo -v)"'], "", "has work in `echo"),
        (["import demo", "x = 1\n!python a.py"], "", r"cell 2, line 2 has work in `python a.py`.*--command"),
        ("%time f()\nIt takes 3 seconds\n", "", r"line 2 has a syntax error.*`It takes 3 seconds`.*if it is output"),
        ("x = 1\n%timeit f(", "", r"line 2 has a syntax error"),
        ("def f():\n    %timeit g()", "", "line 2 is in a function that is never called"),
        (TIMED_LINE, "::2", r"no timed line 2. Choose a number: 1 is %timeit"),
    ],
)
def test_what_cannot_be_run_is_named(read, text, part, message):
    with pytest.raises(InputError, match=message):
        read(text, part=part)


@given(st.text("ab \n#", max_size=20))
def test_indenting_keeps_a_string(text):
    names = {}
    exec(f"if True:\n{indented(f'x = {chr(39) * 3}{text}{chr(39) * 3}')}", names)
    assert names["x"] == text


def test_a_time_that_a_session_shows_is_printed(read, capsys):
    [workload] = read(">>> import timeit\n>>> 'a table'\n'a table'\n>>> timeit.timeit('pass', number=1)\n<<< 5.01\n")
    exec(workload.source, {})
    assert float(capsys.readouterr().out) > 0


def test_a_line_that_is_timed_twice_is_told_apart(read):
    labels = [workload.timing.label for workload in read("%timeit log(1)\n%time log(2)\n%timeit log(1)")]
    assert labels == ["%timeit log(1) (number 1)", "%time log(2)", "%timeit log(1) (number 3)"]


def test_for_its_result_a_session_shows_its_values(user, capsys):
    file = user.write("w.txt", "In [1]: 6 * 7\nOut[1]: 42\nIn [2]: 'hidden';\nIn [3]: None\nIn [4]: 1, 2\n")
    [workload] = read_workloads(str(file), Reading(shows_values=True, must_work=False))
    exec(workload.source, {})
    assert capsys.readouterr().out == "42\n(1, 2)\n"


def test_timed_lines_outside_the_fences_of_an_issue(read):
    text = "Repro:\n```python\nlog(0)\n%timeit log(1)\n```\nThis one is slow:\n\n    %timeit log(2)\n"
    text += "    2 ms ± 1 µs per loop\n\n%timeit -n 1 log(3)\n%timeit is 5x slower, any idea?\n"
    assert [run(workload)[1] for workload in read(text, "w.md")] == [[1], [2], [3]]


def test_of_shell_text_only_the_folders_are_made(read, user):
    cells = [
        "import os\n!mkdir -p {os.path.join('a', 'b')} 'c;d' > log # e",
        "%%bash\ncat > job.sh <<EOF\nmkdir f\npython job.py\nEOF\nmkdir \\\n  g",
        "%timeit log(1)",
    ]
    run(read(cells)[0])
    made = [name for name in ("a/b", "c;d", "log", "e", "f", "g") if (user.home / name).exists()]
    assert made == ["a/b", "c;d", "g"]


TRACEBACK = 'Traceback (most recent call last):\n  File "<stdin>", line 1\ndemo.errors.Refused: no\n'


def optional(workload):
    lines = workload.source.split("\n")
    return [
        ("; ".join(line.strip() for line in lines[one.first - 1 : one.last]), one.allows_a_pass)
        for one in workload.optional_lines
    ]


@pytest.mark.parametrize(
    ("inputs", "expected"),
    [
        (">>> x._mgr.nblocks\n>>> print(len(x['a']))", [("x._mgr.nblocks", "yes"), ("print(len(x['a']))", "yes")]),
        (">>> é = 1; é.real; y = 2", [("é.real", "yes")]),
        (">>> x.pop()\n3\n>>> x.head()", [("x.pop()", "no"), ("x.head()", "no")]),
        (">>> x.append(1)\n>>> y = x.new\n>>> [*x]\n>>> x.sort(inplace=True)\n# sorted now", []),
        (">>> %timeit x.new()\n>>> %time x.fill()", [("x.new()", "no")]),
        (f">>> x.a(); y = 1\n{TRACEBACK}", [("x.a(); y = 1", "if both ends fail"), ("y = 1", "if both ends fail")]),
        (">>> x.new\nAttributeError: new", [("x.new", "yes")]),
        (">>> x.fit()\nError: 0.003", [("x.fit()", "no")]),
        (">>> def f():\n...     %timeit log(0)\n>>> f()\n1 ms per loop", []),
    ],
)
def test_what_a_timed_line_can_do_without(read, inputs, expected):
    assert optional(read(f"{inputs}\n>>> %timeit log(1)\n>>> x.later")[-1]) == expected


def test_in_a_timed_script_any_line_may_be_the_work(read):
    [workload] = read(">>> import demo\n>>> demo.__version__\n'1'\n>>> demo.a @ demo.b\n>>> demo.work()\n1")
    assert optional(workload) == [("demo.__version__", "yes"), ("demo.a @ demo.b", "no")]


@pytest.mark.parametrize(
    "timed", ["%timeit log(2)", "for n in [2]:\n    %timeit log(n)", "def f():\n    %timeit log(2)\nf()"]
)
def test_the_rest_runs_without_the_optional_lines(read, timed):
    [workload] = read(["log(0); (log.\n  new); log(1)", "print('''a\nb''', log.new)", timed])
    assert run(replace(workload, source=without(workload.source, workload.optional_lines))) == ([0, 1], [2])


def test_a_slip_is_named_and_its_module_is_not_installed(read):
    text = "In [1]: import dmeo\nModuleNotFoundError: No module named 'dmeo'\nIn [2]: %timeit log(1)"
    [workload] = read(text)
    assert workload.imports == ()
    assert workload.notes == ("The input at w.py, line 1 was left out, since the session shows that it failed.",)


def test_the_only_timed_line_stays_though_it_failed_for_its_author(read):
    [workload] = read(f">>> log(1)\n>>> %timeit log(2)\n{TRACEBACK}")
    assert run(workload) == ([1], [2])


PASTE = "In [1]: import os\nIn [2]: os.name\nOut[2]: 'posix'\nIn [3]: log(1)\nIn [4]: %timeit log(2)\n1 ms per loop\n"


@pytest.mark.parametrize(
    "text",
    [
        PASTE + PASTE.replace("os.name", "os.new").replace("log(2)", "log(2)  # 1.3"),
        f"Old:\n```\n{PASTE}```\nNew:\n```\nIn [4]: %timeit log(2)\n```",
        re.sub(r"In \[\d\]:", ">>>", PASTE * 2),
        PASTE.replace("log(1)\n", "log(1)\nTypeError: old\n") + PASTE,
        PASTE + PASTE.replace("os.name\nOut[2]: 'posix'", "lgo(1)\nNameError: lgo"),
    ],
)
def test_a_session_that_is_pasted_twice_runs_once(read, text):
    [workload] = read(text)
    assert run(workload) == ([1], [2])
    assert "if both ends fail" not in dict(optional(workload)).values()
    assert "the session repeats itself" in workload.notes[0]


@pytest.mark.parametrize(
    "more",
    [
        "In [5]: import os\nIn [6]: log(1)\nIn [7]: %timeit log(2)",
        "In [1]: log(1)\nIn [1]: %timeit log(2)",
        PASTE.replace("log(1)", "log(3)"),
    ],
)
def test_a_session_that_goes_on_is_no_second_paste(read, more):
    assert len(read(PASTE + more)) == 2


@pytest.mark.parametrize("output", ["Output:\n```python\ndemo: 1.2.3\n```", f"```python\n{TRACEBACK}```"])
def test_output_may_stand_in_a_fence_for_python(read, output):
    assert run(*read(f"```python\n{TIMED_LINE}```\n{output}", "w.md")) == ([1], [2])


def test_reading_does_not_grow_with_timers_times_lines(read, monkeypatch):
    parsed, parse = [], ast.parse
    monkeypatch.setattr(ast, "parse", lambda text, *more, **named: parsed.append(text) or parse(text, *more, **named))
    sizes = []
    for timers in (["%time log(1)"], ["%time log(1)", "for n in [1]:\n    %timeit log(n)"] * 10):
        parsed.clear()
        read([cell for timer in timers for cell in ("value = 1 + 2\n" * (2000 // len(timers)), timer)])
        sizes.append(sum(map(len, parsed)))
    assert sizes[1] < 1.5 * sizes[0]


def test_each_timed_line_has_only_the_imports_before_it(read):
    found = read(["import a", "%time a.f()", "%time a.g()", "import b, subprocess", "%time b.f()", "import c"])
    assert [workload.imports for workload in found] == [("a",), ("a",), ("a", "b")]
    assert [workload.indirect for workload in found] == [False, False, True]


@pytest.mark.parametrize("odd", "\f\v\x1c\x85\u2028\u2029")
def test_only_a_newline_ends_a_line(read, odd):
    session = f"In [1]: log('a{odd}b')  # c{odd}d e\n\f\nIn [2]: %timeit log('f{odd}g')\n"
    [workload] = read(session)
    assert run(workload) == ([f"a{odd}b"], [f"f{odd}g"])
