"""Versions as people have them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.version import Version

from bisector.versions.sources import read_end
from bisector.versions.sources.lock import LockSupplier
from bisector.versions.sources.release import ReleaseSupplier
from bisector.versions.sources.supplier import End

RELEASES = st.lists(st.integers(0, 99), min_size=1, max_size=4).map(lambda parts: ".".join(map(str, parts)))


@given(RELEASES, st.sampled_from(["{}", "v{}", "V{}", " {} ", "{}.0", "=={}"]))
def test_a_version_however_it_is_typed(release, form):
    assert Version(read_end(form.format(release)).text) == Version(release)


@pytest.mark.parametrize(
    ("typed", "end"),
    [
        ("1.7.0-dev20180221", End(ReleaseSupplier, "1.7.0.dev20180221")),
        ("Latest", End(ReleaseSupplier, "latest")),
        ("2024/6/3", End(ReleaseSupplier, "2024-06-03")),
        ("2024.6.3", End(ReleaseSupplier, "2024.6.3")),
        ("HEAD^1:uv.lock", End(LockSupplier, "HEAD^1:uv.lock")),
        ("origin/main:uv.lock", End(LockSupplier, "origin/main:uv.lock")),
    ],
)
def test_other_ends(typed, end):
    assert read_end(typed) == end
