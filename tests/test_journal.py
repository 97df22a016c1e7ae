import pytest
from hypothesis import given
from hypothesis import strategies as st

from bisector import journal
from bisector.errors import InputError
from bisector.privacy import anonymous, hide_secrets, restore
from tests.conftest import ROOT

SAMPLE = ROOT / "tests/samples/format-1/run-scan"


def read(tmp_path, data):
    (tmp_path / journal.NAME).write_bytes(data)
    return journal.read(tmp_path)


@given(share=st.floats(0.2, 1))
def test_a_journal_cut_anywhere_keeps_its_whole_lines(tmp_path_factory, share):
    data = (SAMPLE / journal.NAME).read_bytes()
    kept = data[: int(len(data) * share)]
    assert read(tmp_path_factory.mktemp("cut"), kept).events == journal.read(SAMPLE).events[: kept.count(b"\n")]


@pytest.mark.parametrize("damage", [b"\0\0\0", b"[]", b'{"at":1,"event":"timed"}', b'{"at":1,"event":"other"}'])
def test_damage_is_named(tmp_path, damage):
    lines = (SAMPLE / journal.NAME).read_bytes().split(b"\n")
    with pytest.raises(InputError, match="damaged at line 4"):
        read(tmp_path, b"\n".join([*lines[:3], damage, *lines[4:]]))


def test_a_newer_format_is_named(tmp_path):
    with pytest.raises(InputError, match=r"has format 2.*Upgrade"):
        read(tmp_path, b'{"format":2}\n')


def test_secrets_and_names_are_hidden_and_put_back(monkeypatch):
    monkeypatch.setenv("HUB_TOKEN", "abcd1234efgh")
    monkeypatch.setenv("HOME", "/home/marguerite")
    monkeypatch.setenv("LOGNAME", "marguerite")
    text = "marguerite: --key abcd1234efgh /home/marguerite/data"
    assert anonymous(text) == "${USER}: --key ${HUB_TOKEN} ${HOME}/data"
    assert restore(anonymous(text)) == text
    assert hide_secrets("https://me:p@ss@example.org/x?token=1&a=b") == "https://example.org/x?token=****&a=b"
