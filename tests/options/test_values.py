"""Python's own values as options: each means what its flag would, or is refused by name."""

from datetime import date, datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.requirements import Requirement
from packaging.version import Version

from bisector.errors import InputError
from bisector.options import values


@pytest.mark.parametrize(
    ("command", "option", "value", "as_a_flag"),
    [
        ("run", "env", {"A": "b", "THREADS": 4, "DATA": Path("/data")}, ["A=b", "THREADS=4", "DATA=/data"]),
        ("run", "env", "A=b", ["A=b"]),
        ("run", "good", 2, "2"),
        ("run", "good", Version("1.10"), "1.10"),
        ("run", "good", date(2024, 6, 30), "2024-06-30"),
        ("run", "python", 3.11, "3.11"),
        ("run", "requirements", Requirement("numpy<2"), ["numpy<2"]),
        ("run", "requirements", iter(["numpy<2", "scipy"]), ["numpy<2", "scipy"]),
        ("run", "args", [3, 0.5, True, Path("in.csv")], ["3", "0.5", "True", "in.csv"]),
        ("run", "args", np.arange(2), ["0", "1"]),
        ("run", "args", "two words", ["two words"]),
        ("run", "index_url", Path("wheels"), "wheels"),
        ("run", "find_links", Path("wheels"), ["wheels"]),
        ("run", "budget", timedelta(hours=1.5), "1h30m"),
        ("run", "timeout", 90, "90"),
        ("run", "slurm_time", timedelta(hours=2), "120"),
        ("run", "threshold", 0.1, "10%"),
        ("run", "scan", "false", False),
        ("gate", "workloads", {"file": Path("work.py"), "threshold": 0.1}, ["work.py,threshold=10%"]),
        ("diagnose", "calls", "50", 50),
        ("diagnose", "sweep", {"N": range(1, 4)}, ["N=1,2,3"]),
    ],
)
def test_a_value_means_what_its_flag_would(ask, user, command, option, value, as_a_flag):
    user.write("work.py", "import demo\nN = 1")
    assert ask(command, **{option: value}) == ask(command, **{option: as_a_flag})


def test_paths_reach_the_question_as_text(ask, user):
    wheel = user.house.add("lib", "1")
    question = ask(repo=user.home, paths=Path("src"), subdirectory=Path("python"), requirements=wheel)
    assert question.repo == str(user.home)
    assert question.paths == ("src",)
    assert question.subdirectory == "python"
    assert question.requirements == (f"lib @ {wheel.as_uri()}",)


def test_a_mapping_of_mounts_keeps_the_inner_path(ask, user):
    question = ask(backend="docker", mounts={Path("wheels"): "/wheels:ro"})
    assert question.mounts == (f"{user.home}/wheels:/wheels:ro",)


def test_a_path_is_a_folder_even_with_the_name_of_a_release(ask, user):
    user.write("1.5/setup.py", "")
    assert ask(good=Path("./1.5")).good == str(user.home / "1.5")
    assert ask(good="1.5").good == "1.5"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"good": 1.10}, r"--good: the number 1\.1 .* in quotes"),
        ({"bad": np.float32(2.5)}, "--bad: .* in quotes"),
        ({"good": (1, 5)}, "--good: .* tuple .* Give a string"),
        ({"good": True}, "--good: .* bool"),
        ({"good": datetime(2024, 6, 30, 12)}, "--good: .* Give 2024-06-30"),
        ({"python": 3.10}, '--python: .* "3.10"'),
        ({"env": {"A": "a\0b"}}, "--env: .* null character"),
        ({"env": {"A=B": "c"}}, "--env: .* cannot hold `=`"),
        ({"env": {"A": None}}, "--env: .* NoneType"),
        ({"requirements": {"numpy": "<2"}}, "--with: a mapping .* Give a list"),
        ({"args": {"--size": 3}}, "args: a mapping"),
        ({"package": np}, "--package: .* module"),
        ({"workloads": [print]}, "is not a workload. Give the name of a file"),
        ({"jobs": 1.5}, "--jobs cannot be 1.5. Give a whole number"),
        ({"jobs": 0}, "--jobs cannot be 0. Give 1 or more"),
        ({"scan": "often"}, "--scan cannot be 'often'. Give true or false"),
        ({"device": "tpu"}, "--device cannot be 'tpu'. Choose from 'auto', 'cpu' or 'gpu'"),
        ({"timeout": 0}, "--timeout: it must be more than zero"),
        ({"budget": "soon"}, "--budget: 'soon' is not a length of time"),
    ],
)
def test_what_could_be_misread_is_refused(ask, options, message):
    with pytest.raises(InputError, match=message):
        ask(**options)


def test_a_refusal_does_not_repeat_a_secret(ask):
    with pytest.raises(InputError, match="--env") as refusal:
        ask(env=[("TOKEN", "hunter2")])
    assert "hunter2" not in str(refusal.value)
    assert refusal.value.__context__ is None


@given(st.floats())
def test_no_float_is_ever_a_version(number):
    with pytest.raises(ValueError, match="in quotes"):
        values.VERSION.read(number)


@given(st.dictionaries(st.from_regex(r"[A-Z_]{1,6}", fullmatch=True), st.text().filter(lambda text: "\0" not in text)))
def test_variables_keep_their_values(variables):
    listed = values.VARIABLES.read(variables)
    assert dict(text.split("=", 1) for text in listed) == variables
