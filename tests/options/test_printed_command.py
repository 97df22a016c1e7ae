"""The command in a report asks the same question. The cases come from the declarations, so no option escapes."""

import contextlib
import os
import shlex
import subprocess
import sys
from dataclasses import replace

import pytest

from bisector.cli import main
from bisector.errors import InputError
from bisector.journal.keyring import Keyring
from bisector.journal.secrets import published
from bisector.model.events import Started
from bisector.model.suite import Benchmark
from bisector.options.declared import OPTIONS, options_of
from bisector.options.option import MEASURING
from bisector.options.question import question_from
from bisector.report.command_line import command_line, users_command
from tests.inquiry.pretend import MACHINE

NO_PART_OF_THE_QUESTION = {"--out", "--json", "--dry-run"}
ENDS = {"run": "--good 1.0 --bad 1.1", "gate": "--baseline 1.0 --candidate 1.1", "diagnose": "--version 1.1"}
ANY_VALUE = "7"
"""It will do as a count, a length of time, a size, a version or plain text."""
VALUES = {
    "--workload": "other.py::step",
    "--command": "demo 'two words'",
    "--": "two words",
    "--serve": "demo --port {port}",
    "--step": "work.py:3",
    "--good": "locks/old.txt",
    "--bad": "./1.5",
    "--repo": ".",
    "--metric": "memory",
    "--threshold": "12.345%",
    "--inconclusive": "pass",
    "--accept": "lazy-result",
    "--python": "3.12",
    "--device": "cpu",
    "--base-env": sys.prefix,
    "--with": "libs/my lib[extra]",
    "--recipe": "recipes/demo.toml",
    "--share": "locks",
    "--env": "THREADS=2",
    "--index-url": "https://example.org/simple",
    "--extra-index-url": "https://example.org/more",
    "--find-links": "wheels",
    "--source": "libs/my lib",
    "--sweep": "N=1,2",
    "--timeout": "30d",
    "--backend": "docker",
    "--mount": "locks:/data:ro",
    "--container-memory": "1.5GB",
    "--executor": "slurm",
}
GOES_WITH = {
    **dict.fromkeys(("--subdirectory", "--build-command", "--path", "--lock"), "--repo ."),
    **dict.fromkeys(("--mount", "--container-memory"), "--backend docker"),
    "--higher-is-better": "--metric 'output:(.*)'",
    "--jobs": "--executor slurm",
}
FILLED_IN_BY_THE_READER = {"YOUR_ENVIRONMENT": sys.prefix, "YOUR_ACCOUNT": ANY_VALUE}
CASES = [
    pytest.param(command, option, id=f"{command} {option.flag}")
    for command in MEASURING
    for option in options_of(command)
    if option.flag not in NO_PART_OF_THE_QUESTION
]


@pytest.fixture(autouse=True)
def project(user, monkeypatch):
    """Under the home folder, which the journal masks in some fields, and without the machine's own indexes."""
    monkeypatch.chdir(user.home)
    monkeypatch.setenv("HOME", str(user.home.parent))
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("UV_NO_CONFIG", "1")
    user.write("work.py", "import demo\nN = 1\ndemo.work(N)")
    user.write("other.py", "import demo\ndef step(): demo.work()")
    user.write("locks/old.txt", "demo==1.0")
    for folder in ("1.5", "libs/my lib"):
        user.write(f"{folder}/pyproject.toml", "[project]\nname = 'lib'\nversion = '1'\n[build-system]\nrequires = []")


def asked(command, *words):
    return question_from(command, main.commands[command].make_context(command, list(words)).params)


def started(question):
    return Started("0", "now", question, question.package, "cpu", MACHINE)


def printed(question):
    """From the question as the journal has it, as in a report."""
    saved = published(started(question))[0].question
    return command_line(saved, saved.checks[0], saved.package)


def usual_words(command, flag=None, workload="--workload work.py"):
    """With what that flag needs beside it."""
    return shlex.split(f"{workload} --package demo {ENDS[command]} {GOES_WITH.get(flag, '')}")


def asked_with(command, option):
    value = [] if option.kind.is_switch else [VALUES.get(option.flag, ANY_VALUE)]
    workload = "" if option.flag in ("--workload", "--command") else "--workload work.py"
    return asked(command, *usual_words(command, option.flag, workload), option.flag, *value)


@pytest.mark.parametrize(("command", "option"), CASES)
def test_the_option_reaches_the_question(command, option):
    assert asked_with(command, option) != asked(command, *usual_words(command, option.flag))


@pytest.mark.parametrize(("command", "option"), CASES)
def test_the_printed_command_asks_the_same_question(command, option):
    question = asked_with(command, option)
    _, *words = shlex.split(printed(question))
    if command == "gate":  # it is asked again as a run, which always bisects and gives CI nothing
        question = replace(question, command="run", bisect=False, junit=None, inconclusive="fail")
    assert asked(*(FILLED_IN_BY_THE_READER.get(word, word) for word in words)) == question


@pytest.mark.parametrize(("command", "option"), CASES)
def test_the_printed_command_names_no_folder_of_the_machine(command, option, user):
    line = printed(asked_with(command, option))
    assert user.home.name not in line
    assert "${HOME}" not in line
    assert sys.prefix not in line


def test_the_readers_shell_fills_in_a_secret_argument_or_stops():
    line = printed(asked("run", *usual_words("run"), "--", "--key=${ARG_KEY}", "it's", "", "out=${name}"))

    def words(**variables):
        script = f"bisector() {{ printf '%s\\n' \"$@\"; }}; {line}"
        return subprocess.run(["/bin/sh", "-c", script], env=variables, capture_output=True, text=True).stdout

    assert words(ARG_KEY="two words").splitlines()[-4:] == ["--key=two words", "it's", "", "out=${name}"]
    assert words() == ""


def test_a_next_step_names_the_workload_with_its_folder(user):
    user.write("bench/steps.py", "import demo\ndef step(): demo.work()")
    question = asked("run", *usual_words("run", workload="--workload bench/steps.py::step"))
    assert "--workload bench/steps.py::step " in users_command(question, question.checks[0], "demo")
    assert "--workload steps.py::step " in printed(question)


def typed_again(question, here):
    """The question that a shell in that folder asks with the terminal's next step."""
    saved = published(started(question))[0].question
    line = users_command(saved, saved.checks[0], saved.package, str(here))
    script = f'bisector() {{ printf \'%s\\n\' "$PWD" "$@"; }}; {line}'
    folder, *words = subprocess.check_output(["sh", "-c", script], cwd=here, text=True).splitlines()
    with contextlib.chdir(folder):
        return asked(*words)


@pytest.mark.parametrize("option", [option for option in options_of("run") if option.printed], ids=lambda it: it.flag)
def test_a_next_step_in_the_terminal_asks_the_same_question_from_anywhere(option, user):
    question = asked_with("run", option)
    assert typed_again(question, user.home) == question
    assert typed_again(question, user.home / "locks") == question


@pytest.mark.parametrize(
    "given",
    [
        "--workload '../my bench/api.py::step'",
        "--command 'python ../work.py'",
        "--workload ../work.py --repo ../1.5 --share ../libs",
        "--workload ../work.py --good ../1.5 --with '../libs/my lib' --find-links ../libs",
        "--workload ../work.py --env DATA=somewhere/private",
    ],
)
def test_a_next_step_in_the_terminal_keeps_what_a_report_cuts_short(given, user, monkeypatch):
    user.write("my bench/api.py", "import demo\ndef step(): demo.work()")
    monkeypatch.chdir(user.home / "locks")
    question = asked("run", *usual_words("run", workload=""), *shlex.split(given))
    assert typed_again(question, user.home / "locks") == question
    assert user.home.name not in users_command(question, question.checks[0], "demo")


def test_a_next_step_is_for_the_users_folder_though_the_workload_runs_in_its_own(user):
    user.write("case/data.csv", "")
    user.write("case/job.py", "import demo\ndemo.work('data.csv')")
    question = asked("run", *usual_words("run", workload="--workload case/job.py --find-links locks"))
    assert typed_again(question, user.home) == question
    assert "--workload case/job.py " in users_command(question, question.checks[0], "demo")


def test_a_next_step_names_a_benchmark_of_a_suite_elsewhere(user, monkeypatch):
    user.write("benchmarks/steps.py", "import demo\ndef time_step(): demo.work()")
    monkeypatch.chdir(user.home / "locks")
    question = asked("run", *usual_words("run", workload=f"--workload {user.home}/benchmarks"))
    [check] = question.checks
    suite = replace(check.workload.suite, benchmark=Benchmark("steps.time_step", "", "steps.py"))
    check = replace(check, workload=replace(check.workload, suite=suite))
    line = users_command(question, check, "demo", os.getcwd())
    assert f"--workload {user.home}/benchmarks/steps.py::steps.time_step " in line
    assert user.home.name not in users_command(question, check, "demo")


def test_an_error_names_the_workload_with_its_folder(user):
    user.write("bench/two.py", "import demo\ndef a(): demo.work()\ndef b(): demo.work()")
    with pytest.raises(InputError, match=r"--workload bench/two\.py::a,"):
        asked("run", *usual_words("run", workload="--workload bench/two.py"))


def test_defaults_are_left_out():
    line = "bisector run --workload work.py --package demo --good 1.0 --bad 1.1"
    assert printed(asked(*line.split()[1:], "--timeout", "10m", "--backend", "venv")) == line


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("--recipe {elsewhere}/demo.toml", "--recipe demo.toml"),
        ("--good {elsewhere}/new.txt", "--good new.txt"),
        ("--repo {elsewhere}/wheels", "--repo wheels"),
        ("--backend docker --mount {elsewhere}/new.txt", "--mount new.txt"),
        ("--backend docker --mount locks:/home/someone/data", "--mount locks:/data"),
        ("--no-index --find-links {elsewhere}/wheels", "--find-links wheels --no-index"),
        ("--find-links {elsewhere}/wheels", "--bad 1.1"),
        ("--index-url https://me:made-up-word@example.org/simple", "--index-url https://example.org/simple"),
        ("--env DATA=somewhere/private", "--env DATA"),
        ("--slurm-account lab-7", "--slurm-account YOUR_ACCOUNT"),
    ],
)
def test_what_is_private_is_cut_short(given, shown, tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    (elsewhere / "wheels").mkdir()
    (elsewhere / "new.txt").write_text("demo==1.1")
    line = printed(asked("run", *usual_words("run"), *given.format(elsewhere=elsewhere).split()))
    assert shown in line
    assert elsewhere.name not in line


@pytest.mark.parametrize("name", [option.name for option in OPTIONS.values() if option.field == option.name])
def test_a_resumed_run_gets_an_options_text_back(name, user):
    """Whatever its field is called, the home folder in it is either written as it is or put back."""
    start = started(replace(asked("diagnose", "--workload", "work.py"), **{name: str(user.home)}))
    assert getattr(Keyring().restored(*published(start)).question, name) == str(user.home)
