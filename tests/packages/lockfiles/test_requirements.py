import pytest
from hypothesis import given
from hypothesis import strategies as st

from bisector.errors import InputError
from bisector.packages.lockfiles import pins_of, read_lock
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
    assert pins_of(text, "3.9") == {"a": "a==1"}
    assert pins_of(text, "3.9.1") == {}


def test_a_circle_of_ever_longer_paths_ends():
    with pytest.raises(InputError, match="include each other"):
        read_lock("here/r.txt", lambda _: "-r ../here/r.txt")


def test_lines_and_constraints_for_one_package_add_up():
    files = {"r.txt": "-c c.txt\na[x]>=1\na[y]\nb>=1", "c.txt": "a==2\nb<3\nc==4"}
    lock = read_lock("r.txt", files.get)
    assert lock.pins("3.11") == {"a": "a[x,y]==2", "b": "b<3,>=1"}
    assert lock.other_constraints("3.11") == ["c==4"]


@pytest.mark.parametrize(
    ("line", "entry"),
    [
        ("-e .[gpu]", (".", "", "[gpu]")),
        ("--editable app", ("./app", "", "")),
        ("a-1-py3-none-any.whl ; os_name == 'posix'", ("a-1-py3-none-any.whl", "", "")),
        ("a[x] @ file:///src/a", ("file:///src/a", "a", "[x]")),
        ("-e git+ssh://git@example.org/a.git@v1#egg=a", ("git+ssh://git@example.org/a.git@v1#egg=a", "a", "")),
    ],
)
def test_paths_and_addresses(line, entry):
    [found] = read_lock("r.txt", lambda _: line).unnamed
    assert (found.place, found.name, found.extras) == entry


def test_a_variable_in_an_index_is_filled_in(monkeypatch):
    monkeypatch.setenv("INDEX_HOST", "example.org")
    lock = read_lock("r.txt", lambda _: "--index-url=https://${INDEX_HOST}/simple\na==1")
    assert lock.indexes.index_url == "https://example.org/simple"
