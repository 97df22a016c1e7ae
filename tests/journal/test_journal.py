import pytest
from hypothesis import given
from hypothesis import strategies as st

from bisector import journal
from bisector.errors import InputError
from tests.conftest import ROOT

SAMPLE = ROOT / "tests/samples/format-1/run-scan"


def read(tmp_path, data):
    (tmp_path / journal.NAME).write_bytes(data)
    return journal.read(tmp_path)


@given(share=st.floats(0.2, 1))
def test_a_journal_cut_anywhere_keeps_its_whole_lines(tmp_path_factory, share):
    data = (SAMPLE / journal.NAME).read_bytes()
    kept = data[: int(len(data) * share)]
    assert read(tmp_path_factory.mktemp("cut"), kept).history == journal.read(SAMPLE).history[: kept.count(b"\n")]


@pytest.mark.parametrize("damage", [b"\0\0\0", b"[]", b'{"at":1,"event":"timed"}', b'{"at":1,"event":"other"}'])
def test_damage_is_named(tmp_path, damage):
    lines = (SAMPLE / journal.NAME).read_bytes().split(b"\n")
    with pytest.raises(InputError, match="damaged at line 4"):
        read(tmp_path, b"\n".join([*lines[:3], damage, *lines[4:]]))


def test_a_newer_format_is_named(tmp_path):
    with pytest.raises(InputError, match=r"has format 99.*Upgrade"):
        read(tmp_path, b'{"format":99}\n')
