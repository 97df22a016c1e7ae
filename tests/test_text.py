import pytest
from hypothesis import given
from hypothesis import strategies as st

from bisector.errors import InputError
from bisector.text import LARGEST, decode, read_text

LINE_ENDS = st.sampled_from(["\n", "\r\n", "\r"])
UNICODE = st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
WESTERN_WORDS = ["café", "Müller", "5 µs", "3 × 4", "€5", "“quoted”", "it’s", "São Paulo", "½", "\u00a0"]


def script(word):
    return f"import demo\nNAME = '{word}'\n"


@given(st.text(st.characters(categories=["L", "N", "P", "S", "Zs"]), max_size=8), UNICODE, LINE_ENDS)
def test_unicode_in_each_form(word, encoding, line_end):
    assert decode(script(word).replace("\n", line_end).encode(encoding)) == script(word)


@given(st.lists(st.sampled_from(WESTERN_WORDS), min_size=1, max_size=3).map(" ".join), LINE_ENDS)
def test_what_notepad_calls_ansi(words, line_end):
    assert decode(script(words).replace("\n", line_end).encode("cp1252")) == script(words)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize(
    "text",
    ["", script("\x1b[1m é"), script("<meta charset=koi8-r> é"), "x = 1\n" * 100_000 + script("é")],
    ids=["empty", "a colour code", "talk of another encoding", "the only accent far down"],
)
def test_what_misleads_a_detector(text, encoding):
    assert decode(text.encode(encoding)) == text


def test_the_end_mark_of_dos_is_dropped():
    assert decode(b"a==1 # caf\xe9\r\n\x1a") == "a==1 # café\n"


def test_a_comment_in_an_unknown_encoding_spoils_nothing_else():
    assert decode("a==1 # 日本語、テスト\nb==2\n".encode("shift_jis")).split()[::3] == ["a==1", "b==2"]


def test_a_saved_copy_is_utf_8_whatever_its_script_declared(tmp_path):
    text = "# coding: cp1251\n" + script("привет")
    (tmp_path / "copy.py").write_bytes(text.encode())
    assert read_text(tmp_path / "copy.py") == text


def test_a_file_that_cannot_be_read_is_named(tmp_path):
    with pytest.raises(InputError, match=r"Cannot read .*gone"):
        read_text(tmp_path / "gone")
    with open(tmp_path / "huge", "wb") as file:
        file.truncate(LARGEST + 1)
    with pytest.raises(InputError, match="limit of 32 MB"):
        read_text(tmp_path / "huge")
