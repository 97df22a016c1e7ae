"""Asking a real Python what it has."""

import subprocess
import sys
import venv

import pytest

from bisector.environments.inventory import ALONE, AS_IN_THE_SHELL, PROGRAM, ask, inventories_in
from bisector.packages.installed.files import site_of


@pytest.fixture
def folder(tmp_path):
    venv.create(tmp_path / "venv", symlinks=True)
    return tmp_path / "venv"


def test_what_else_is_printed_and_a_module_in_the_current_folder_do_no_harm(folder, monkeypatch):
    (site_of(folder) / "noisy.pth").write_text("import atexit; print('{', end=''); atexit.register(print, 'bye')\n")
    (folder / "json.py").write_text("raise SystemExit")
    monkeypatch.chdir(folder)
    assert ask(str(folder / "bin/python"), ALONE).prefix == str(folder)


def test_pythonpath_counts_only_as_in_the_shell(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert str(tmp_path) in ask(sys.executable, AS_IN_THE_SHELL).search_path
    assert str(tmp_path) not in ask(sys.executable, ALONE).search_path


@pytest.mark.parametrize("program", ["true", "no-such-program"])
def test_what_is_no_python_gives_no_answer(program):
    assert ask(program, ALONE) is None


def test_in_an_image_it_lists_the_packages_too(folder):
    info = site_of(folder) / "demo-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: demo\nVersion: 1.0\n")
    (info / "RECORD").write_text("demo/__init__.py,,\n")
    printed = subprocess.check_output([folder / "bin/python", *ALONE, "-c", PROGRAM, "packages"], text=True)
    [inventory] = inventories_in(printed)
    assert inventory.packages == [["demo", "1.0", ["demo"]]]
