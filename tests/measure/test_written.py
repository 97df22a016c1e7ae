"""Which of the files in a layer are a part of the result."""

import os
import tempfile
from pathlib import Path

import pytest

from bisector.measure.results import written
from bisector.measure.view import Need, View, Views
from bisector.measure.view.layer import Layer


@pytest.mark.parametrize("mounted", [None, ()], ids=["process", "container"])
def test_hidden_and_temporary_files_are_left_out(tmp_path, mounted):
    need = Need("/project", ("/project",), str(tmp_path), own=(), shared=())
    view = View(Views(tmp_path, mounted=mounted), need, "overlay", Layer(tmp_path))
    temporary = view.own_variables().get("TMPDIR", os.path.realpath(tempfile.gettempdir()))
    for path in ("/project/out.csv", "/project/.state", f"{temporary}/left-behind"):
        file = Path(view.layer.tree + path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("text")
    assert list(written.read(view)) == ["out.csv"]
