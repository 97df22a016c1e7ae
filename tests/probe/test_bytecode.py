"""A new environment takes compiled code from an earlier one, for a file that is the same in both."""

import importlib.util
import marshal
import os
import py_compile
import sysconfig
import venv
from pathlib import Path

import pytest

from bisector.probe.protocol import TryImports

SOURCE = "import sys\nprint('compiled anew', sys._getframe().f_code.co_filename)\n"
PYC_HEADER = 16


def module_in(environment, source):
    path = Path(sysconfig.get_path("purelib", "venv", {"base": environment})) / "demo.py"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(source)
    return path


def lender(folder, source):
    """Its bytecode prints another word than its source, which shows whose code ran."""
    path = module_in(folder, source)
    compiled = Path(importlib.util.cache_from_source(path))
    py_compile.compile(path, invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
    marked = compile(source.replace("compiled anew", "borrowed"), path, "exec")
    compiled.write_bytes(compiled.read_bytes()[:PYC_HEADER] + marshal.dumps(marked))
    return path


@pytest.fixture
def imported(tmp_path, start_probe):
    """Imports the module in a new environment, and tells where its code came from."""

    def imported():
        venv.create(tmp_path / "new", symlinks=True)
        path = module_in(tmp_path / "new", SOURCE)
        probe = start_probe(tmp_path / "new/bin/python")
        # The log comes with the last answer, which the second module brings about.
        reply = probe.ask(TryImports(["demo", "absent"], donors=[str(tmp_path / "gone"), str(tmp_path / "old")]))
        assert reply.reason == "ModuleNotFoundError: No module named 'absent'"
        origin, _, file = probe.log.text.splitlines()[-1].rpartition(" ")
        assert file == str(path)
        return origin

    return imported


def test_the_same_source_is_not_compiled_again(tmp_path, imported):
    lender(tmp_path / "old", SOURCE)
    assert imported() == "borrowed"


def test_another_source_of_the_same_length_lends_nothing(tmp_path, imported):
    lender(tmp_path / "old", SOURCE.replace("'", '"'))
    assert imported() == "compiled anew"


def test_bytecode_that_is_older_than_its_source_is_not_borrowed(tmp_path, imported):
    path = lender(tmp_path / "old", SOURCE)
    later = path.stat().st_mtime + 10
    os.utime(path, (later, later))
    assert imported() == "compiled anew"
