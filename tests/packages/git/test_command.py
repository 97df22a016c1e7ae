"""Starting git, on real repositories."""

import pytest

from bisector.activity import Activity
from bisector.cache import Cache
from bisector.packages.git.command import Git, GitFailed, GitRefused
from bisector.packages.git.repository import Repository as Clone
from tests.repository import Repository


@pytest.fixture
def repo(tmp_path):
    repo = Repository(tmp_path / "repo")
    (repo.folder / "link").symlink_to("folder/a b")
    (repo.folder / "dangling").symlink_to("nowhere")
    repo.commit("Start", {"folder/a b": "one\ntwo\n", "empty": ""})
    return repo


def test_files_follows_links_and_leaves_out_what_is_no_file(repo):
    names = [f"main:{path}" for path in ("no such 7", "dangling", "folder", "empty", "link", "folder/a b")]
    expected = {"main:empty": b"", "main:link": b"one\ntwo\n", "main:folder/a b": b"one\ntwo\n"}
    assert Git(repo.folder).files(names) == expected


def test_a_failure_is_the_line_that_says_why(repo):
    with pytest.raises(GitFailed, match=r"^fatal: ambiguous argument 'nothing'[^\n]*$"):
        Git(repo.folder).read("rev-list", "nothing")


def test_a_machine_without_git(repo, monkeypatch):
    monkeypatch.setenv("PATH", str(repo.folder))
    with pytest.raises(GitRefused, match="git is not installed"):
        Git().read("rev-parse")


def test_a_checkout_made_from_inside_a_git_hook_leaves_the_users_alone(repo, tmp_path, monkeypatch):
    first = repo.git("rev-parse", "HEAD")
    repo.commit("Second", {"empty": "no longer"})
    monkeypatch.setenv("BISECTOR_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("GIT_DIR", str(repo.folder / ".git"))
    monkeypatch.setenv("GIT_INDEX_FILE", str(repo.folder / ".git/index"))
    cache = Cache()
    Clone(str(repo.folder), cache, Activity()).check_out(first, tmp_path / "checkout")
    cache.close()
    assert (tmp_path / "checkout/empty").read_text() == ""
    assert repo.git("status", "--short", "--branch") == "## main"
