"""Kinds of repository, of git and of the user's settings. Each goes through `--repo`, `--source` and `REF:PATH`."""

import contextlib
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from bisector.activity import Activity
from bisector.cache import Cache, files_under
from bisector.environments.interpreter import from_conda_forge
from bisector.errors import CannotMeasure, InputError
from bisector.explain.history.layout import difference, tree
from bisector.explain.history.line import first_parents
from bisector.packages.git.repository import Repository as Clone
from bisector.packages.git.source_clone import SourceClone
from bisector.versions.locks.location import LockFile
from bisector.versions.ordering.commits import RepositoryHistory
from tests.repository import Repository

SUBJECTS = ["Naïve 0", "Naïve 1", "Naïve 2"]
NOBODY = 65534
SETTINGS = """
[log]
showSignature = true
follow = true
diffMerges = off
[gpg]
program = echo
[i18n]
logOutputEncoding = latin1
[color]
ui = always
[diff]
orderFile = /nowhere
[safe]
bareRepository = explicit
[init]
defaultObjectFormat = sha256
[clone]
defaultRemoteName = upstream
[submodule]
recurse = true
"""


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("BISECTOR_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    with contextlib.closing(Cache()) as cache:
        yield cache


def lock(number):
    return f"demo=={number}\n"


def upstream(home, *options):
    """Three commits, from `v0` to `v2`. The last has a signature."""
    repo = Repository(home / "upstream", *options)
    for name in ("allowFilter", "allowAnySHA1InWant"):
        repo.git("config", f"uploadpack.{name}", "true")
    for number, subject in enumerate(SUBJECTS):
        files = {"requirements.txt": lock(number), "pyproject.toml": f'project.name = "demo{number}"'}
        repo.commit(subject, files | {"src/code.py": f"{number}"})
        repo.git("tag", f"v{number}")
    signature = "\ngpgsig -----BEGIN PGP SIGNATURE-----\n \n -----END PGP SIGNATURE-----\n\n"
    (home / "signed").write_text(repo.git("cat-file", "commit", "HEAD").replace("\n\n", signature, 1))
    repo.git("reset", repo.git("hash-object", "-w", "-t", "commit", home / "signed"))
    repo.git("tag", "-f", "v2")
    return repo


def cloned(repo, *options):
    repo.git("clone", *options, repo.folder.as_uri(), "../clone")
    return repo.folder.with_name("clone")


def as_repo(place, cache):
    repository = Clone(str(place), cache, Activity())
    history = RepositoryHistory(repository, ["src"])
    line = history.line(history.resolve("v0"), history.resolve("main"))
    assert [commit.subject for commit in line] == SUBJECTS
    assert history.resolve(line[1].hash) == line[1].hash
    assert history.project(line[0].hash, "") == {"name": "demo0"}
    with cache.scratch() as scratch:
        repository.check_out(line[1].hash, scratch / "source")
        assert (scratch / "source/src/code.py").read_text() == "1"
        describe = ["git", "describe", "--tags", "--dirty"]
        assert subprocess.check_output(describe, cwd=scratch / "source") == b"v1\n"


def as_source(place, cache):
    clone = SourceClone(str(place), True, cache, Activity(), 600)
    good, bad = clone.tags["v0"], clone.tags["v2"]
    clone.open(good, bad)
    commits = first_parents(clone, good, bad)
    assert [commit.subject for commit in commits] == SUBJECTS[1:]
    [change] = (change for change in commits[0].changes if change.path == "src/code.py")
    assert clone.files([change.old, change.new]) == {change.old: b"0", change.new: b"1"}
    with cache.scratch() as site:
        (site / "src").mkdir()
        (site / "src/code.py").write_text("1")
        trees = (tree(clone, commit) for commit in (good, bad, commits[0].hash))
        assert difference(site, *trees) == ({}, set())  # the wheel has that file already


def as_lock(folder, cache):
    with contextlib.chdir(folder / "src"):
        assert LockFile("requirements.txt", "v0").in_git("requirements.txt", ".") == lock(0).encode()
    with contextlib.chdir(folder):
        assert (LockFile("requirements.txt", "v1").folder_at_ref("src", ".", cache) / "code.py").read_text() == "1"


WAYS = as_repo, as_source, as_lock


def contents(folder):
    return {file.path: Path(file).read_bytes() for file in files_under(folder)}


def in_every_way(repo, cache):
    for way in WAYS:
        way(repo.folder, cache)
    for place in (repo.folder.as_uri(), cloned(repo, "--bare")):
        as_repo(place, cache)
        as_source(place, cache)


def test_sha_256(tmp_path, cache):
    in_every_way(upstream(tmp_path, "--object-format=sha256"), cache)


def test_the_users_settings_change_nothing_and_their_hooks_do_not_run(tmp_path, cache):
    repo = upstream(tmp_path)
    (tmp_path / "post-checkout").write_text("#!/bin/sh\nexit 1\n")
    (tmp_path / "post-checkout").chmod(0o755)
    (tmp_path / "gitconfig").write_text(f"{SETTINGS}[core]\nhooksPath = {tmp_path}\n")
    in_every_way(repo, cache)


@pytest.mark.slow
def test_git_2_27(tmp_path, cache, monkeypatch):
    repo, modern = upstream(tmp_path), Repository(tmp_path / "modern", "--object-format=sha256")
    assert not from_conda_forge(["git 2.27.*"], tmp_path / "old", cache, Activity())
    monkeypatch.setenv("PATH", f"{tmp_path / 'old/bin'}:{os.environ['PATH']}")
    assert repo.git("--version") == "git version 2.27.0"
    in_every_way(repo, cache)
    with pytest.raises(CannotMeasure, match="too old"):
        as_repo(modern.folder, cache)


@pytest.mark.parametrize("options", ["--filter=blob:none", "--filter=tree:0", "--filter=blob:none --depth=3"])
def test_a_partial_clone_is_read_and_left_as_it_was(tmp_path, cache, options):
    folder = cloned(upstream(tmp_path), *options.split())
    before = contents(folder)
    for way in WAYS:
        way(folder, cache)
    assert contents(folder) == before


@pytest.mark.parametrize("way", WAYS)
def test_a_partial_clone_whose_remote_is_gone(tmp_path, cache, way):
    folder = cloned(upstream(tmp_path), "--filter=blob:none")
    shutil.rmtree(tmp_path / "upstream")
    with pytest.raises(CannotMeasure, match=r"git says: fatal: .*partial clone"):
        way(folder, cache)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder away")
@pytest.mark.parametrize(("way", "options"), [*((way, []) for way in WAYS), (as_repo, ["--bare"])])
def test_another_users_repository_is_read_only_once_the_user_trusts_it(tmp_path, cache, way, options):
    folder = cloned(upstream(tmp_path), *options)
    subprocess.run(["chown", "-R", str(NOBODY), folder], check=True)
    with pytest.raises(CannotMeasure, match="dubious ownership") as refusal:
        way(folder, cache)
    subprocess.run(shlex.split(str(refusal.value).split("`")[1]), check=True)
    way(folder, cache)


def test_a_login_in_the_address_is_not_stored(tmp_path, cache):
    address = f"file://me:hunter2@localhost{upstream(tmp_path).folder}"
    as_repo(address, cache)
    as_source(address, cache)
    assert [path for path, data in contents(cache.root).items() if b"hunter2" in data] == []


def test_a_folder_inside_a_repository_is_not_taken_for_it(tmp_path, cache):
    with pytest.raises(InputError, match=r"not a git repository.*top folder"):
        as_repo(upstream(tmp_path).folder / "src", cache)
