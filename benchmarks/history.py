"""Bisect commits of real history, made by committing a package's successive sdists.

python -m benchmarks.history WORKLOAD PACKAGE GOOD BAD [OPTIONS]
"""

import contextlib
import shutil
import sys
import tempfile
from pathlib import Path

from packaging.version import Version

from benchmarks.bench import BISECTOR, call
from bisector.activity import Activity
from bisector.cache import Cache
from bisector.model.question import IndexOptions
from bisector.packages.index.configuration import settle
from bisector.packages.index.download import fetch
from bisector.packages.index.files import by_version
from bisector.packages.index.listing import Index


def commit_sdists(repo, package, good, bad):
    call("git", "init", repo, cwd="/")
    with contextlib.closing(Cache()) as cache:
        index = Index(settle(IndexOptions()), cache)
        for version, files in by_version([file for file in index.files(package) if not file.is_wheel]).items():
            if good <= version <= bad and not version.is_prerelease:
                with cache.scratch() as scratch:
                    shutil.unpack_archive(fetch(files[0], index.http, cache, Activity()).path, scratch)
                    call("git", "rm", "-rq", ".", cwd=repo)
                    shutil.copytree(next(scratch.iterdir()), repo, dirs_exist_ok=True)
                call("git", "add", "--force", ".", cwd=repo)
                day, author = files[0].uploaded, ("-c", "user.name=sdist", "-c", "user.email=sdist@example.org")
                call("git", *author, "commit", "-m", f"Release {version}", cwd=repo, GIT_COMMITTER_DATE=day)
                call("git", "tag", f"v{version}", cwd=repo)


def main():
    workload, package, good, bad, *options = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder:
        commit_sdists(Path(folder, "repo"), package, Version(good), Version(bad))
        words = "--workload", Path(workload).absolute(), "--repo", "repo", "--good", f"v{good}", "--bad", f"v{bad}"
        done = call(*BISECTOR, "run", *words, *options, cwd=folder)
        print(done.stderr + done.stdout)


if __name__ == "__main__":
    main()
