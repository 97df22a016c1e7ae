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
FOR_MEASURING = re.compile(r"(bench(mark)?s?|tests?|load_?tests?|locustfile|conftest)([_.-].*)?", re.IGNORECASE)
"""The name of a file or a folder that is there to measure the project, and is no part of it."""
MAY_BE_FOR_MEASURING = ("perf", "performance")
"""Unless it is inside one of the project's packages."""
CODE_OR_SETTINGS = re.compile(r".*\.(py|sh|toml|ya?ml|ini|cfg|conf|env)|.*(settings|config).*", re.IGNORECASE)
"""The name of a file that is the project's, though the workload names it. Any other is taken as its input."""
WORD = re.compile(r"[\w./~@+-]{1,200}")


def is_about_the_environment(path: str) -> bool:
    return bool(OF_THE_ENVIRONMENT.fullmatch(path))


class WorkloadFiles:
    """They stay as they are now, whatever the commit, so that all commits are given the same work."""

    def __init__(self, question: Question, top: Path) -> None:
        self._top = top
        workloads = [check.workload for check in question.checks]
        self._paths = {path.relative_to(top) for one in workloads for path in self._of(one) if top in path.parents}
        texts = (text for one in workloads for text in (one.source, *one.args))
        # A path is often put together from its parts, so a file's name is enough.
        self._names = {PurePosixPath(word).name for text in texts for word in WORD.findall(text) if "." in word}
        self.folders = {Path(os.path.realpath(one.path)).parent for one in workloads}

    def holds(self, path: str) -> bool:
        name = PurePosixPath(path).name
        is_its_input = name in self._names and not CODE_OR_SETTINGS.fullmatch(name)
        return is_its_input or not self._paths.isdisjoint((Path(path), *Path(path).parents))

    def _of(self, workload: Workload) -> Iterator[Path]:
        """A command is the same line for all commits. What it runs is the project, unless it is a server's client."""
        own = Path(os.path.realpath(workload.path))
        words = WORD.findall(" ".join([*workload.args, workload.source if workload.shell else ""]))
        named = [Path(os.path.realpath(os.path.join(workload.cwd, word))) for word in words]
        beside = [Path(os.path.realpath(own.parent / name)) for name, _ in workload.siblings]
        if not workload.command or workload.server:
            yield own
        yield from (path for path in named if workload.server and os.path.isfile(path))
        yield from (path for path in beside if FOR_MEASURING.fullmatch(path.name))
        for path in (path for path in (own, *named) if os.path.exists(path)):
            yield from filter(
                self._is_for_measuring, (one for one in (path, *path.parents) if self._top in one.parents)
            )

    def _is_for_measuring(self, path: Path) -> bool:
        is_in_a_package = (path.parent / "__init__.py").is_file()
        return bool(FOR_MEASURING.fullmatch(path.name)) or (path.name in MAY_BE_FOR_MEASURING and not is_in_a_package)
