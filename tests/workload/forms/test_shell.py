import pytest

from bisector import privacy
from bisector.errors import InputError
from bisector.versions.package.programs import distribution_with
from bisector.workload.read import Reading, read_command, read_workload, read_workloads


@pytest.fixture
def read(user, monkeypatch):
    monkeypatch.chdir(user.home)
    monkeypatch.setattr(privacy, "_told_variables", {})
    monkeypatch.setattr(privacy, "_told_passwords", set())
    return lambda line, **reading: read_command(line, Reading(**reading))[0]


@pytest.mark.parametrize(
    ("line", "programs", "imports"),
    [
        ("$ time A=1 black --check . > out 2>&1", ("black",), ()),
        ("for i in 1 2; do timeout 5m demo $i; done # tool", ("demo",), ()),
        ("f() { echo $(demo -v); }\nf", ("demo",), ()),
        ("python -m demo.cli run", (), ("demo",)),
        ("python -X importtime -c 'import demo' | tail", ("tail",), ("demo",)),
        ("python - <<EOF\nimport demo\nprint(1)\nEOF\nsleep 1", ("sleep",), ("demo",)),
        ("hyperfine -w 1 \"python -c 'import demo'\"", (), ("demo",)),
        ("pytest work.py::test_one", ("pytest",), ("demo",)),
        ("bash inner.sh", (), ("demo",)),
        ("bash -o pipefail -lc 'eval command demo -v' name", ("demo",), ()),
        ('echo "took $(black --check .)"', ("black",), ()),
        ("python <<-EOF &\n\timport demo\n\tEOF\nwait", (), ("demo",)),
        ("python <<< 'import demo'", (), ("demo",)),
        ("bash <<EOF\ndemo -v\nEOF", ("demo",), ()),
        ('case "$1" in quick | slow) demo;; esac; sizes=(small "large"); ((count++))', ("demo",), ()),
        ("source functions.sh; measure", ("demo",), ()),
        ("for f in work.py; do python $f; done", (), ("demo",)),
        ("python - <<EOF\r\nimport demo\r\nEOF\r\nblack \\\r\n  src\r\n", ("black",), ("demo",)),
    ],
)
def test_what_a_command_runs(read, user, line, programs, imports):
    user.write("inner.sh", "python work.py")
    user.write("functions.sh", "function measure { demo; }")
    workload = read(line)
    assert workload.shell == ("bash",)
    assert workload.programs == programs
    assert workload.imports == imports


def test_no_index_is_asked_for_a_program_of_the_system_or_of_the_users_project(read, user):
    user.write("pyproject.toml", "[project]\nname = 'app'\nscripts = {serve = 'app.cli:main'}")
    assert read("serve").programs == ()
    assert read("serve").imports == ("app",)
    names = map(distribution_with, ("sleep", "curl", "sphinx-build", "Not_Installed"))
    assert list(names) == ["", "", "sphinx", "not-installed"]


@pytest.mark.parametrize(
    ("line", "args", "module"),
    [
        ("python3 work.py -n 'a b'", ("-n", "a b"), ""),
        ("time python -u -c 'import demo; demo.f()' x", ("x",), ""),
        ("python -m app.bench x", ("x",), "app.bench"),
    ],
)
def test_plain_python_runs_in_the_probe_with_its_import(read, user, line, args, module):
    user.write("app/bench.py", "import demo\ndemo.f()")
    workload = read(line)
    assert workload.shell == ()
    assert workload.args == args
    assert workload.module == module
    assert workload.imports == ("demo",)
    assert workload.counts_import


def test_timeit_is_a_function_unless_its_output_is_asked_for(read):
    line = "python -mtimeit -n 5 -s 'from math import *' --setup='x = 4' 'for _ in 1, 2:' '  x *= 2' 'sqrt(x)'"
    workload, names = read(line), {}
    exec(workload.source, names)
    assert [names[workload.function]() for _ in range(2)] == [4, 4]
    assert read(line, reads_output=True).shell


def test_a_script_of_timeit_lines_has_one_workload_for_each(read, user):
    user.write("t.sh", "echo one\npython -m timeit 'f(1)'\npython -m timeit \\\n  'f(2)'\n")
    assert read_workload("t.sh::2").timing.label == "f(2)"


def test_a_scripts_shell_and_its_folder(read, user):
    user.write("case/api.yaml", "")
    user.write("case/job", "#!/usr/bin/env sh\r\nsource .venv/bin/activate\r\npip install demo==1\r\ndemo api.yaml\r\n")
    workload = read_workload("case/job")
    assert workload.shell == ("sh",)
    assert workload.cwd == str(user.home / "case")
    assert workload.copy == "job.sh"
    assert workload.source.endswith(":\n:\ndemo api.yaml\n") and "line 2, 3" in workload.notes[0]


@pytest.mark.parametrize(
    ("line", "source"),
    [
        ("if ! pip install demo; then exit 1; fi", "if ! :; then exit 1; fi"),
        ("if false; then demo; elif pip install demo; then demo; fi", "if false; then demo; elif :; then demo; fi"),
        ("until pip install demo > log; do sleep 1; done", "until : > log; do sleep 1; done"),
        ("pip install \\\n  demo\ndemo", ": \\\n\ndemo"),
        ("hyperfine -p 'pip install demo' 'python3.9 a.py'", "hyperfine -p ':' 'python a.py'"),
        ("bash job.sh <<< 'pip install demo'", "bash job.sh <<< 'pip install demo'"),
        ("command -v pip && poetry show update", "command -v pip && poetry show update"),
        ("prepare() { A=1 pip install demo; }; demo", "prepare() { :; }; demo"),
        ('echo é "$(pip install demo)" é', 'echo é "$(:)" é'),
        ('pip install "$(pip install a; uv run b)"; demo', ":; demo"),
        ('source "$(conda info --base)/bin/activate"; demo', ":; demo"),
        ("A=1 B=2\npip install demo\ndemo", "A=1 B=2\n:\ndemo"),
        ("cat <<EOF\npip install demo\nEOF", "cat <<EOF\npip install demo\nEOF"),
        ('python3.9 a.py "$(python3.9 b.py)" python3.9', 'python a.py "$(python b.py)" python3.9'),
    ],
)
def test_an_edit_leaves_the_rest_as_it_was(read, line, source):
    assert read(line).source == source


def test_the_lines_of_a_pasted_session_keep_their_numbers(read):
    workload = read("(venv) $ demo \\\n  -v\ntook 1 s\n(venv) $ pip install demo\nDone\n$ demo\ntook 2 s\n")
    assert workload.source == "demo \\\n  -v\n\n:\n\ndemo"
    assert "(line 4)" in workload.notes[0]


def test_a_secret_in_an_array_is_hidden(read):
    assert "swordfish" not in read('options=(--password swordfish); demo "${options[@]}"').command


def test_a_numbered_python_is_the_versions_own(read):
    workload = read("time python3.6 -c 'import demo' | grep python3.6")
    assert workload.source.endswith("time python -c 'import demo' | grep python3.6")
    assert "--python" in workload.notes[0]


def test_secrets_are_in_no_name(read):
    workload = read("API_TOKEN=hunter2secret demo --password=swordfish --key $MY_KEY https://me:letmein@example.com")
    shown = f"{workload.name} {workload.timing.label} {workload.command} {privacy.hide_secrets(workload.source)}"
    assert not any(secret in shown for secret in ("hunter2secret", "swordfish", "letmein"))
    assert "swordfish" in workload.source and "--key $MY_KEY" in workload.command


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("true\nuv run demo", "Line 2 of the command has `uv run`"),
        ("/usr/bin/python3 work.py", "Write plain `python3`"),
        ("$(pwd)/venv/bin/python work.py", "Write plain `python`"),
        ("python wrok.py", "There is no wrok.py"),
        ("python -m timeit -s 'import demo'", "no statement"),
        ("python -m timeit -x 1", "option -x not recognized"),
        ("python -c 'f('", "syntax error"),
        ("pip install demo", "nothing to run"),
        ('true\nbash -c "pip install \\"demo\\"; demo"', "Line 2 of the command hands `pip install demo`"),
        ("bash -c 'uv run demo'", "`uv run`"),
        pytest.param("demo " + "é" * (1 << 16), "too large: the limit is 131 kB", id="more than one argument holds"),
    ],
)
def test_what_cannot_be_run_is_named(read, line, message):
    with pytest.raises(InputError, match=message):
        read(line)


@pytest.mark.parametrize("prompt", ["$ ", "$\N{NO-BREAK SPACE}", ">>> ", "(old) me@box:~/x$ ", ""])
def test_an_issues_text_gives_its_timeit_command_and_no_other(tmp_path, prompt):
    timed = f"{prompt}python3 -m timeit -s 'import demo' \\\n  'demo.api()'\n10 loops, best of 5: 2 msec per loop\n"
    fences = (f"It's slow:\n\n```\n{prompt}pip install demo=={end}\n{prompt}rm -r x\n{timed}```\n" for end in (1, 2))
    (tmp_path / "issue.md").write_text("\n".join(fences))
    [workload] = read_workloads(str(tmp_path / "issue.md"), Reading(as_posted=True))
    assert (workload.timing.label, workload.imports, workload.shell) == ("demo.api()", ("demo",), ())
    assert "rm" not in workload.source


@pytest.mark.parametrize(
    ("python", "count"), [(">>> import demo\n>>> demo.__version__", 1), ("import demo\ndemo.cure()", 2)]
)
def test_it_is_timed_beside_the_issues_python_with_what_its_fence_exports(tmp_path, python, count):
    shell = "$ export MODE=strict\n$ env N=1 python -m timeit -s 'import demo' 'demo.api()'"
    (tmp_path / "issue.md").write_text(f"```\n{shell}\n```\n```python\n{python}\n```\nA cure:\n```\nexport FAST=1\n```")
    workloads = read_workloads(str(tmp_path / "issue.md"), Reading(as_posted=True))
    assert (len(workloads), workloads[-1].timing.label) == (count, "demo.api()")
    assert [name for name in ("'MODE'", "'N'", "FAST") if name in workloads[-1].source] == ["'MODE'", "'N'"]
    assert [note for note in workloads[-1].notes if "exports" in note] == [workloads[-1].notes[-1]]
    assert "FAST" in workloads[-1].notes[-1]


def test_a_command_that_imports_a_file_of_the_issue_installs_no_package_of_that_name(tmp_path):
    text = "bench.py:\n```python\nimport demo\ndemo.api()\n```\n```\n$ python -m timeit 'import bench'\n```"
    (tmp_path / "issue.md").write_text(text)
    [workload] = read_workloads(str(tmp_path / "issue.md"), Reading(as_posted=True))
    assert workload.imports == ("demo",) and "bench.py" in workload.notes[-1]
