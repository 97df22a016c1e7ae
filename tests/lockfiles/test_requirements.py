import pytest
from hypothesis import given
from hypothesis import strategies as st

from bisector.errors import InputError
from bisector.lockfiles import pins_of, read_lock
from bisector.text import decode

RELEASES = st.lists(st.integers(0, 99), min_size=1, max_size=4).map(lambda parts: ".".join(map(str, parts)))
NAMES = st.from_regex(r"[a-z]{1,8}(-[a-z]{1,4})?", fullmatch=True)


@given(
    st.dictionaries(NAMES, RELEASES, min_size=1, max_size=8),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "latin-1"]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["", "  # café", " \\\n    --hash=sha256:ab \\\n    --hash=sha256:cd\n    # via x"]),
)
def test_a_freeze_however_it_is_saved(pins, encoding, newline, tail):
    text = "".join(f"{name.upper().replace('-', '_')}=={version}{tail}\n" for name, version in pins.items())
    lock = read_lock("r.txt", lambda _: decode(text.replace("\n", newline).encode(encoding)))
    assert lock.pins("3.11") == {name: f"{name}=={version}" for name, version in pins.items()}


def test_a_list_copied_from_a_web_page():
    assert pins_of("\u200ba[y,x]==1\u00a0# why\nb==2 \\", "3.11") == {"a": "a[x,y]==1", "b": "b==2"}


def test_a_minor_python_stands_for_its_latest_patch():
    text = "a==1; python_full_version >= '3.9.2'"
    assert (pins_of(text, "3.9"), pins_of(text, "3.9.1")) == ({"a": "a==1"}, {})


def test_a_circle_of_ever_longer_paths_ends():
    with pytest.raises(InputError, match="include each other"):
        read_lock("here/r.txt", lambda _: "-r ../here/r.txt")
