"""Versions and lock files as people have them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.version import Version

from bisector.axes.ends import End, read_end
from bisector.axes.lockfiles import MOST_PACKAGES, read_lock
from bisector.errors import InputError
from bisector.text import decode

RELEASES = st.lists(st.integers(0, 99), min_size=1, max_size=4).map(lambda parts: ".".join(map(str, parts)))
NAMES = st.from_regex(r"[a-z]{1,8}(-[a-z]{1,4})?", fullmatch=True)


@given(RELEASES, st.sampled_from(["{}", "v{}", "V{}", " {} ", "{}.0", "=={}"]))
def test_a_version_however_it_is_typed(release, form):
    assert Version(read_end(form.format(release)).text) == Version(release)


@pytest.mark.parametrize(
    ("typed", "end"),
    [
        ("1.7.0-dev20180221", End("version", "1.7.0.dev20180221")),
        ("Latest", End("latest", "latest")),
        ("2024/6/3", End("date", "2024-06-03")),
        ("2024.6.3", End("version", "2024.6.3")),
        ("origin/main:uv.lock", End("lock", "origin/main:uv.lock")),
    ],
)
def test_other_ends(typed, end):
    assert read_end(typed) == end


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


FORMATS = {
    "requirements.txt": "-i https://x.org\n-e .\n-r more.txt\nb==2 ; python_version < '3.10'\nwin==1; os_name=='nt'",
    "uv.lock": """version = 1
[[package]]
name = "app"
version = "0"
source = { editable = "." }
dependencies = [{ name = "a" }, { name = "b", marker = "python_full_version < '3.10'" },
                { name = "win", marker = "sys_platform == 'win32'" }]
[[package]]
name = "a"
version = "1"
source = { registry = "https://example.org" }
[[package]]
name = "b"
version = "2"
[[package]]
name = "win"
version = "1"
""",
    "poetry.lock": """[[package]]
name = "A"
version = "1"
[package.dependencies]
b = "*"
[[package]]
name = "b"
version = "2"
markers = 'python_version < "3.10"'
[[package]]
name = "app"
version = "0"
source = { type = "directory", url = "." }
""",
    "pylock.toml": """lock-version = "1.0"
packages = [{ name = "a", version = "1" }, { name = "b", version = "2", marker = "python_version < '3.10'" },
            { name = "app", directory = { path = "." } }]
""",
}


@pytest.mark.parametrize("name", FORMATS)
def test_each_format(name):
    lock = read_lock(name, (FORMATS | {"more.txt": "a==1"}).get)
    assert lock.pins("3.11") == {"a": "a==1"}
    assert lock.pins("3.9") == {"a": "a==1", "b": "b==2"}
    assert len(lock.left_out) == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a==1\nPackage Version", "line 2"),
        ("# nothing", "lists no packages"),
        ("-r r.txt", "include each other"),
        ("[[package]]\nname = ", "not a valid"),
        ("a==1\n" * (MOST_PACKAGES + 1), "limit"),
    ],
    ids=range(5),
)
def test_wrong_locks(text, message):
    with pytest.raises(InputError, match=message):
        read_lock("r.txt", lambda _: text)
