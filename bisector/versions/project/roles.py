"""Which of a repository's files are the environment's, and which the workload's. All others are the project's code."""

import os
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from bisector.model.question import Question, Workload

OF_THE_ENVIRONMENT = re.compile(
    r"(.*/)?((uv|poetry|pdm|requirements[\w.-]*)\.lock|pylock[\w.-]*\.toml|\.python-version"
    r"|[\w.-]*(requirements|constraints)[\w.-]*\.(txt|in)|requirements/[\w.-]+\.(txt|in))"
)
FOR_MEASURING = re.compile(r"(bench(mark)?s?|perf(ormance)?|tests?|load_?tests?|locustfile)([_.-].*)?", re.IGNORECASE)
"""The name of a file or a folder that is there to measure the project, and is no part of it."""
WORD = re.compile(r"[\w./~@+-]{1,200}")


def is_about_the_environment(path: str) -> bool:
    return bool(OF_THE_ENVIRONMENT.fullmatch(path))


class WorkloadFiles:
    """They stay as they are now, whatever the commit, so that all commits are given the same work."""

    def __init__(self, question: Question, top: Path) -> None:
        self._top = top
        paths = (path for check in question.checks for path in self._of(check.workload))
        self._paths = {path.relative_to(top) for path in paths if top in path.parents}

    def holds(self, path: str) -> bool:
        return not self._paths.isdisjoint((Path(path), *Path(path).parents))

    def _of(self, workload: Workload) -> Iterator[Path]:
        """A command is the same line for all commits. What it runs is the project, unless it is a server's client."""
        own = Path(os.path.realpath(workload.path))
        words = WORD.findall(" ".join([*workload.args, workload.source if workload.shell else ""]))
        named = [Path(os.path.realpath(os.path.join(workload.cwd, word))) for word in words]
        beside = [Path(os.path.realpath(own.parent / name)) for name, _ in workload.siblings]
        if not workload.command or workload.server:
            yield own
        yield from (path for path in (*named, *beside) if os.path.isfile(path) and path.suffix not in (".py", ".sh"))
        yield from (path for path in named if workload.server and os.path.isfile(path))
        yield from (path for path in beside if path.name == "conftest.py")
        for path in (path for path in (own, *named, *beside) if self._top in path.parents):
            inside = PurePosixPath(path.relative_to(self._top))
            yield from (self._top / part for part in (inside, *inside.parents) if FOR_MEASURING.fullmatch(part.name))
