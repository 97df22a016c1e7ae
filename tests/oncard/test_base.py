"""Every part ends with this check."""

import pytest

from bisector.cache import files_under

pytestmark = pytest.mark.gpu


@pytest.mark.spare_time  # only to come last: it has no time limit
def test_the_base_is_unchanged(base, settings, figures):
    folders = [base.prefix] if base.owns_its_prefix else base.sites
    files = [file for folder in folders for file in files_under(folder)]
    written = [file.path for file in files if file.stat(follow_symlinks=False).st_mtime > settings.started]
    figures |= {"files": len(files), "written": written[:10]}
    assert files
    assert not written
