import pytest

from bisector.errors import InputError
from bisector.model.question import Slurm

PYPROJECT = """[tool.bisector]
baseline = "1.10"
candidate = "2.0"
threshold = 0.1
timeout = "2m"
with = ["a"]
find_links = ["wheels"]
workloads = ["work.py"]
[tool.bisector.slurm]
gpus = 2
time = "2h"
"""


def test_the_file_fills_in_what_the_flags_leave_out(ask, user, monkeypatch):
    user.write("pyproject.toml", PYPROJECT)
    monkeypatch.chdir(user.write("below/empty.txt", "").parent)
    question = ask("gate", workloads=(), baseline=None, candidate="3.0", requirements=["b"], slurm_gpus=0)
    assert question.good == "1.10"
    assert question.bad == "3.0"
    assert question.timeout == 120
    assert question.requirements == ("a", "b")
    assert question.slurm == Slurm(gpus=0, minutes=120)
    assert question.indexes.find_links == (str(user.home / "wheels"),)
    assert [(check.workload.path, check.threshold) for check in question.checks] == [(str(user.home / "work.py"), 0.1)]


def test_the_gates_keys_leave_a_run_alone(ask, user):
    user.write("pyproject.toml", PYPROJECT.replace("0.1", '"five"'))
    question = ask("run")
    assert question.checks[0].threshold == 0.05
    assert question.timeout == 120


def test_a_key_is_not_judged_when_a_flag_takes_its_place(ask, user):
    user.write("pyproject.toml", "[tool.bisector]\ntimeout = 'soon'")
    assert ask(timeout="5").timeout == 5


def test_paths_start_from_the_files_folder(ask, user, monkeypatch):
    user.write("pyproject.toml", "[tool.bisector]\nrecipes = ['demo.toml', '~/own.toml']\nshare = 'wheels'")
    monkeypatch.setenv("HOME", "/home/someone")
    monkeypatch.chdir(user.write("below/work.py", "import demo\ndemo.work()").parent)
    question = ask("gate")
    assert question.recipes == (str(user.home / "demo.toml"), "/home/someone/own.toml")
    assert question.shared == (str(user.home / "wheels"),)


def test_a_version_or_a_requirement_that_is_a_path_starts_there_too(ask, user, monkeypatch):
    table = "baseline = 'main:pins.txt'\ncandidate = 'pins.txt'\nwith = ['./lib[fast]', 'below']"
    user.write("pyproject.toml", f"[tool.bisector]\n{table}")
    user.write("lib/pyproject.toml", "[project]\nname = 'lib'\n[build-system]")
    user.write("pins.txt", "demo==1.1")
    user.write("below/pins.txt", "sphinx==7")
    monkeypatch.chdir(user.write("below/work.py", "import demo\ndemo.work()").parent)
    question = ask("gate", baseline=None, candidate=None)
    assert question.good == "main:../pins.txt"
    assert question.bad == str(user.home / "pins.txt")
    assert question.requirements == (f"lib[fast] @ {user.home.as_uri()}/lib", "below")


def test_a_broken_file_that_is_not_ours_is_passed_over(ask, user):
    user.write("pyproject.toml", "[project")
    assert ask().good == "1.0"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[tool.bisector]\ntreshold = '5%'", "There is no treshold in [tool.bisector]. Did you mean threshold?"),
        ("[tool.bisector]\nzzz = 1", "Choose from workloads, serve,"),
        ("[tool.bisector]\nbaseline = 1.10", "baseline in [tool.bisector]: the number 1.1 cannot name a version"),
        ("[tool.bisector]\ntimeout = 'soon'", "timeout in [tool.bisector]: 'soon' is not a length of time"),
        ("[tool.bisector]\nslurm = 3", "slurm in [tool.bisector] cannot be 3. Give a table."),
        ("[tool.bisector.slurm]\ngpu = 1", "There is no gpu in [tool.bisector.slurm]. Did you mean gpus?"),
        ("[tool.bisector.slurm]\ntime = 'long'", "time in [tool.bisector.slurm]: 'long' is not"),
        ("[[tool.bisector]]", "is not a table"),
        ("[tool.bisector", "is not valid TOML"),
    ],
)
def test_a_wrong_key_is_named(ask, user, text, message):
    user.write("pyproject.toml", text)
    with pytest.raises(InputError) as refusal:
        ask("gate", baseline=None)
    assert message in str(refusal.value)
