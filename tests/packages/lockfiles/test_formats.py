"""The same environment in each format."""

import pytest

from bisector.errors import InputError
from bisector.packages.lockfiles import read_lock
from bisector.packages.lockfiles.lock import MOST_PACKAGES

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
    assert [entry.place for entry in lock.unnamed] == ["."]


@pytest.mark.parametrize(
    ("entry", "pin"),
    [
        ("[[package]]\nsource = {type='git', url='file:///r', resolved_reference='c0'}", "a @ git+file:///r@c0"),
        ("[[package]]\nsource = {type='url', url='file:///a.zip'}", "a @ file:///a.zip"),
        ("[[package]]\nsource = {type='legacy', url='file:///simple'}", "a==1"),
        ("[[package]]\nmarkers = {main='os_name == \"nt\"', dev='os_name == \"posix\"'}", "a==1"),
        ("[[package]]\nmarkers = 'extra == \"gpu\"'", None),
        ("[[package]]\noptional = true", None),
        ("[[package]]\ngroups = ['docs']", None),
        ("[[package]]\ngroups = ['docs', 'dev']", "a==1"),
        ("[[packages]]\nmarker = '\"gpu\" in extras'", None),
        ("[[package]]\nmarker = 'os_name == \"nt\"'", None),
        ("[[packages]]\narchive = {url='file:///a.zip', subdirectory='py'}", "a @ file:///a.zip#subdirectory=py"),
    ],
)
def test_sources_and_markers_of_poetry_pdm_and_pylock(entry, pin):
    lock = read_lock("any.lock", lambda _: f"{entry}\nname = 'a'\nversion = '1'")
    assert lock.pins("3.11").get("a") == pin


def test_of_poetrys_entries_for_one_package_the_highest_that_fits_holds():
    entry = '[[package]]\nname = "a"\nversion = "{}"\npython-versions = "{}"\n'
    text = "".join(entry.format(*pair) for pair in [("3", ">=3.12"), ("2", "^3.10 || ~2.7"), ("1", "*")])
    lock = read_lock("poetry.lock", lambda _: text)
    assert [lock.pins(python)["a"] for python in ("3.9", "3.11", "3.12")] == ["a==1", "a==2", "a==3"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a==1\nPackage Version", "line 2"),
        ("# nothing", "lists no packages"),
        ("-r r.txt", "include each other"),
        ("[[package]]\nname = ", "not a valid"),
        ("[[package]]\nname = 'a'", "an entry has no 'version'"),
        ("a==1\n" * (MOST_PACKAGES + 1), "limit"),
    ],
    ids=range(6),
)
def test_wrong_locks(text, message):
    with pytest.raises(InputError, match=message):
        read_lock("r.txt", lambda _: text)
