"""Shell lines that rebuild one side and time it, for a maintainer who does not have bisector."""

import shlex

from bisector.model.candidate import Side
from bisector.model.question import Workload
from bisector.model.record import Record
from bisector.report.links import repository_of


def _install_words(record: Record, side: Side) -> list[str]:
    repository = repository_of(record, side) or "file:///path/to/the/repository"
    words = []
    for item in side.environment.installed:
        pin = f"{item.name}=={item.version}"
        is_the_package = item.name == side.candidate.distribution
        words += side.candidate.source.install_words(pin, repository) if is_the_package else [pin]
    return words


def _timing(workload: Workload, python: str) -> str:
    if not workload.function:
        return f"time {python} {shlex.join([workload.copy, *workload.args])}"
    module = workload.copy.removesuffix(".py")
    if module.isidentifier():
        setup = f"from {module} import {workload.function} as f; f()"
    else:
        setup = f"import runpy; f = runpy.run_path({workload.copy!r})[{workload.function!r}]; f()"
    return f"{python} {shlex.join(['-m', 'timeit', '-s', setup, 'f()'])}"


def reproducing_lines(record: Record, workload: Workload, side: Side, venv: str) -> list[str]:
    minor = side.environment.python.rpartition(".")[0]
    return [
        f"# {side.candidate.id}",
        f"python{minor} -m venv {venv} && {venv}/bin/pip install -U pip",
        f"{venv}/bin/pip install --no-deps {shlex.join(_install_words(record, side))}",
        _timing(workload, f"{venv}/bin/python"),
    ]
