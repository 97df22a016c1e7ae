"""Whole runs of reproducers as they are posted."""

import pytest

import bisector
from bisector.options.question import question_from
from bisector.report.command_line import command_line
from tests.wheelhouse import PRINTED, costing

CONSOLE_SCRIPT = {"{info}/entry_points.txt": "[console_scripts]\ndemo = demo:main\n"}
SECRET = "swordfish42"


def with_a_program(user, costs, ending="pass"):
    for minor, cost in enumerate(costs):
        code = f"{costing(cost)}def main():\n    print('cost', cost())\n    {ending}\n"
        user.house.add("demo", f"1.{minor}", code, more=CONSOLE_SCRIPT)


def test_a_console_script_is_bisected_and_resumed_without_its_secret_on_disk(user):
    with_a_program(user, [1, 1, 3])
    asked = ("--command", f"sleep 0; demo --token {SECRET}", "--good", "1.0", "--bad", "1.2", *PRINTED)
    cut = user.measure("run", *asked, "--budget", "1ms")
    assert "--env ARG_TOKEN=VALUE" in user.call("resume", cut.folder).err
    done = user.call("resume", cut.folder, "--budget", "10m", "--json", "--env", f"ARG_TOKEN={SECRET}")
    assert done.json["package"] == "demo"
    assert done.json["first_bad"] == "1.2"
    files = [file for file in cut.folder.rglob("*") if file.is_file()]
    assert not [file for file in files if SECRET.encode() in file.read_bytes()] and SECRET not in cut.err + done.err


def test_an_exit_status_that_both_ends_share_is_no_crash(user):
    with_a_program(user, [1, 1, 3, 3], ending="return 1")
    user.house.add("demo", "1.1", "def main():\n    print('cost', 9)\n    return 3", more=CONSOLE_SCRIPT)
    done = user.measure("run", "--command", "demo", "--good", "1.0", "--bad", "1.3", *PRINTED)
    assert done.json["first_bad"] == "1.2"
    assert done.json["suspects"] == ["1.1", "1.2"]
    assert "exit-status" in done.warnings()


def test_commands_in_the_settings_and_in_printed_lines(user, monkeypatch):
    user.write("pyproject.toml", "[tool.bisector]\nworkloads = [{command = 'demo a,b', threshold = '9%'}, 'w.ipy']")
    user.write("w.ipy", "import demo\n%time demo.f(1)\n%timeit demo.f(2)")
    monkeypatch.chdir(user.write("below/empty", "").parent)
    question = question_from("gate", {"baseline": "1.0", "candidate": "1.1", "no_index": True})
    assert [check.name for check in question.checks] == [
        "demo a,b",
        "w.ipy::1 %time demo.f(1)",
        "w.ipy::2 %timeit demo.f(2)",
    ]
    assert question.workloads[0].cwd == str(user.home)
    lines = [command_line(question, check, "demo").partition(" --package")[0] for check in question.checks[::2]]
    assert lines == ["bisector run --command 'demo a,b'", "bisector run --workload w.ipy::2"]
    with pytest.raises(bisector.InputError, match="one --workload or one --command"):
        bisector.run(user.home / "work.py", "1.0", "1.1", command="demo")


@pytest.mark.slow
def test_the_timed_line_that_changed_is_followed_after_a_resume(user):
    user.house.history([2, 2, 20], code=lambda cost: f"import time\ndef work(ms={cost}): time.sleep(ms / 1000)\n")
    file = user.write("w.py", "In [1]: import demo\nIn [2]: %timeit demo.work(1)\nIn [3]: %time demo.work()\n")
    cut = user.time("1.0", "1.2", "--budget", "1ms", "--no-profile", "--threshold", "100%", workload="w.py")
    file.unlink()
    assert user.call("resume", cut.folder, "--budget", "10m", "--json").json["first_bad"] == "1.2"
    assert "w_2.py" in (cut.folder / "report.md").read_text()
