"""Reading a distribution's metadata."""

import json

import pytest

from bisector.packages.installed.distribution import distributions_in


def installed(site, **files):
    info = site / "Demo_Lib-1.0.dist-info"
    info.mkdir()
    for name, text in {"METADATA": "Name: Demo_Lib\nVersion: 1.0\n", **files}.items():
        (info / name).write_text(text)
    [found] = distributions_in(site)
    return found


def test_the_record_has_quoted_paths_and_files_that_are_gone_but_no_bad_row(tmp_path):
    record = installed(tmp_path, RECORD='"demo/a,b.py",sha256=abc,3\n\nnonsense\ndemo/old.py,md5=abc,\n').record
    found = {path: (file.sha256, file.size) for path, file in record.items()}
    assert found == {"demo/a,b.py": ("sha256=abc", 3), "demo/old.py": ("", None)}


def test_without_a_record_its_name_suggests_its_files(tmp_path):
    assert installed(tmp_path).files == ["Demo_Lib-1.0.dist-info", "demo_lib/__init__.py", "demo_lib.py"]


def test_an_empty_folder_of_metadata_is_no_distribution(tmp_path):
    (tmp_path / "gone-1.0.dist-info").mkdir()
    assert list(distributions_in(tmp_path)) == []


@pytest.mark.parametrize(
    ("installer", "note", "is_checkout"),
    [
        ("pip", json.dumps({"url": "file:///a", "dir_info": {}}), True),
        ("uv", json.dumps({"url": "file:///a", "vcs_info": {"commit_id": "abc"}}), True),
        ("pip", json.dumps({"url": "file:///a.whl", "archive_info": {}}), False),
        ("conda", json.dumps({"url": "file:///work", "dir_info": {}}), False),
        ("pip", "{cut short", False),
    ],
)
def test_what_is_a_checkout(tmp_path, installer, note, is_checkout):
    assert installed(tmp_path, INSTALLER=installer, **{"direct_url.json": note}).is_from_a_checkout == is_checkout
