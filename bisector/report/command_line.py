"""A question as the `bisector run` line that asks it, with no local folder in it."""

import re
import shlex

from bisector.model.metrics.warmup import Warmup
from bisector.model.question import DEFAULT_THRESHOLD, DEFAULT_TIMEOUT, Check, IndexOptions, Question
from bisector.words import base_name, percent

SETTING = re.compile(
    r"(OMP|KMP|MKL|OPENBLAS|NUMEXPR|NUMBA|MALLOC|LD|PYTHON|TF|XLA|JAX|TORCH|PYTORCH|CUDA|CUDNN|NCCL|KERAS|ONEDNN|POLARS)"
    r"\w*=.*|\w+=([\d.,]{0,5}|[\w-]{0,7})",
    re.DOTALL,
)
"""A library's own switch, or a value too short to be a secret. A report is published, so it shows no other."""


def shown_variable(text: str) -> str:
    name, equals, _ = text.partition("=")
    return f"{name}=${{{name}}}" if equals and not SETTING.fullmatch(text) else text


def _requirement(text: str) -> str:
    name, _, folder = text.partition(" @ file://")
    extras = name.partition("[")[2]
    return f"./{base_name(folder)}{'[' if extras else ''}{extras}" if folder else text


def _without_folder(text: str) -> str:
    return base_name(text) if text.startswith("/") else text


def _from(folder: str, path: str) -> str:
    return "." if path == folder else _without_folder(path.removeprefix(f"{folder}/"))


def index_words(indexes: IndexOptions) -> list[str]:
    """As both pip and bisector take them."""
    places = [("--index-url", indexes.index_url)] if indexes.index_url else []
    places += [("--extra-index-url", place) for place in indexes.extra_index_urls]
    # Beside an index, these mostly come from pip's settings, which the reader does not share.
    places += [("--find-links", place) for place in indexes.find_links if indexes.no_index]
    words = [word for option, place in places for word in (option, _without_folder(place))]
    return [*words, "--no-index"] if indexes.no_index else words


def command_line(question: Question, check: Check, package: str) -> str:
    """Options that have their usual value are left out."""
    is_as_posted = check.as_posted and not isinstance(check.metric, Warmup)
    once = {
        "package": package,
        "good": _without_folder(question.good),
        "bad": _without_folder(question.bad),
        "repo": _without_folder(question.repo or ""),
        "subdirectory": question.subdirectory,
        "build-command": question.build_command,
        "metric": None if is_as_posted else check.metric.name,
        "threshold": None if check.threshold == DEFAULT_THRESHOLD else percent(check.threshold),
        "python": _without_folder(question.python or ""),
        "timeout": None if question.timeout == DEFAULT_TIMEOUT else f"{question.timeout:g}",
        "device": None if question.device == "auto" else question.device,
        "backend": None if question.backend == "venv" else question.backend,
        "base-env": "YOUR_ENVIRONMENT" if question.base_env else None,
        "base-image": question.base_image,
        "image": question.image,
    }
    repeated = {
        "with": list(map(_requirement, question.requirements)),
        "path": list(question.paths),
        "share": [_from(check.workload.cwd, path) for path in question.shared],
        "env": list(map(shown_variable, question.env)),
    }
    switches = {
        "higher-is-better": check.metric.higher_is_better and not is_as_posted,
        "scan": question.scan,
        "pre": question.pre,
        "nightlies": question.nightlies,
    }
    words = ["bisector", "run", *check.workload.option]
    for name, value in once.items():
        if value:
            words += [f"--{name}", value]
    for name, values in repeated.items():
        for value in values:
            words += [f"--{name}", value]
    words += index_words(question.indexes)
    words += [f"--{name}" for name, is_on in switches.items() if is_on]
    if check.workload.args and not check.workload.command:
        words += ["--", *check.workload.args]
    return shlex.join(words)
