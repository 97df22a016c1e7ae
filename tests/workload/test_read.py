import pytest

from bisector.errors import InputError
from bisector.workload.read import LARGEST_HASHED, bundled, fingerprint, read_workload

SOURCE = "import demo\nNAME = 'café'\ndef workload():\n    pass\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_encodings_and_line_ends(user, encoding):
    workload = read_workload(str(user.write("w.py", SOURCE.replace("\n", "\r\n").encode(encoding))))
    assert workload.source == SOURCE
    assert workload.function == "workload"
    assert workload.imports == ("demo",)


@pytest.mark.parametrize(
    ("declared", "saved_as", "word"),
    [
        ("cp1251", "cp1251", "привет"),
        ("shift_jis", "shift_jis", "表示"),
        ("iso-8859-15", "iso-8859-15", "€"),
        ("utf-8", "cp1252", "café"),
        ("utf-8-unix", "utf-8", "café"),
    ],
)
def test_a_declared_encoding(user, declared, saved_as, word):
    text = f"#!/usr/bin/env python\n# -*- coding: {declared} -*-\nNAME = '{word}'\n"
    assert read_workload(str(user.write("w.py", text.encode(saved_as)))).source == text


def test_it_runs_in_the_current_folder_unless_its_data_is_only_beside_it(user, monkeypatch):
    monkeypatch.chdir(user.home)
    user.write("bench/data.csv", "1")
    user.write("bench/w.py", "open('data.csv')")
    assert read_workload("bench/w.py").cwd == str(user.home / "bench")
    assert read_workload("bench/w.py", args=["work.py"]).cwd == str(user.home)
    user.write("data.csv", "2")
    assert read_workload("bench/w.py").cwd == str(user.home)


def test_an_argument_or_a_string_that_is_too_long_to_name_a_file(user):
    prompt = "長" * 100
    file = user.write("w.py", f"import demo\ndemo.say('{prompt}')")
    assert read_workload(str(file)).siblings == ()
    assert read_workload("feed_dict.py", args=[prompt]).args == (prompt,)


def test_a_fingerprint_follows_the_contents_or_a_large_files_size(user):
    assert fingerprint(user.write("data", "1")) != fingerprint(user.write("data", "2"))
    assert fingerprint(user.write("data", bytes(LARGEST_HASHED + 1))) == f"{LARGEST_HASHED + 1} bytes"
    assert fingerprint(user.home / "gone") == "missing"


@pytest.mark.parametrize(("name", "message"), [("wheels", "is a folder"), ("bok.ipynb", "Did you mean book.ipynb")])
def test_a_wrong_name(user, monkeypatch, name, message):
    monkeypatch.chdir(user.home)
    user.write("book.ipynb", "{}")
    with pytest.raises(InputError, match=message):
        read_workload(name)


@pytest.mark.parametrize("name", bundled())
def test_bundled_workloads_are_found_by_name(name):
    assert read_workload(name).function == "workload"
