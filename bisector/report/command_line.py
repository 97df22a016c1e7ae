"""A question as the `bisector run` line that asks it, with no local folder in it."""

import shlex

from bisector.model.metrics import DEFAULT_METRIC
from bisector.model.question import DEFAULT_THRESHOLD, DEFAULT_TIMEOUT, Check, Question
from bisector.words import base_name, percent


def _without_folder(text: str) -> str:
    return base_name(text) if text.startswith("/") else text


def command_line(question: Question, check: Check, package: str) -> str:
    """Options that have their usual value are left out."""
    indexes = question.indexes
    once = {
        "workload": check.workload.name,
        "package": package,
        "good": _without_folder(question.good),
        "bad": _without_folder(question.bad),
        "repo": _without_folder(question.repo or ""),
        "subdirectory": question.subdirectory,
        "build-command": question.build_command,
        "metric": None if check.metric == DEFAULT_METRIC else check.metric.name,
        "threshold": None if check.threshold == DEFAULT_THRESHOLD else percent(check.threshold),
        "python": _without_folder(question.python or ""),
        "timeout": None if question.timeout == DEFAULT_TIMEOUT else f"{question.timeout:g}",
        "index-url": _without_folder(indexes.index_url or ""),
        "device": None if question.device == "auto" else question.device,
        "backend": None if question.backend == "venv" else question.backend,
        "base-image": question.base_image,
        "image": question.image,
    }
    repeated = {
        "with": list(question.requirements),
        "path": list(question.paths),
        "env": list(question.env),
        "extra-index-url": [_without_folder(place) for place in indexes.extra_index_urls],
        # Beside an index, these mostly come from pip's settings, which the reader does not share.
        "find-links": [_without_folder(place) for place in indexes.find_links if indexes.no_index],
    }
    switches = {
        "no-index": indexes.no_index,
        "higher-is-better": check.metric.higher_is_better,
        "scan": question.scan,
        "pre": question.pre,
        "nightlies": question.nightlies,
    }
    words = ["bisector", "run"]
    for name, value in once.items():
        if value:
            words += [f"--{name}", value]
    for name, values in repeated.items():
        for value in values:
            words += [f"--{name}", value]
    words += [f"--{name}" for name, is_on in switches.items() if is_on]
    if check.workload.args:
        words += ["--", *check.workload.args]
    return shlex.join(words)
