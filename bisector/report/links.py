"""Commands and addresses that a reader can follow."""

import re
import shlex

from bisector.model.events import Record
from bisector.model.question import Question
from bisector.report.cautions import finished
from bisector.report.difference import Side
from bisector.words import base_name, percent

FORGE = re.compile(r"(?:https://|git@)(github\.com|gitlab\.com|codeberg\.org)[/:]([\w.-]+/[\w.-]+?)(?:\.git)?(?:/.*)?")


def repository_of(record: Record, side: Side) -> str | None:
    """The project's page on a forge."""
    links = side.environment.links
    ranked = sorted(links, key=lambda name: not re.search("source|repo|code", name, re.I))
    for url in (record.question.repo or "", *(links[name] for name in ranked)):
        if (found := FORGE.fullmatch(url)) and not found[2].startswith("sponsors/"):
            return f"https://{found[1]}/{found[2]}"
    return None


def commit_of(record: Record, check: int, side: Side) -> str | None:
    if side.candidate.kind == "commit":
        return side.candidate.version
    modules = side.environment.modules
    commits = (
        c for o in finished(record, check, side.candidate.id) for name, c in o.commits.items() if name in modules
    )
    return next((commit for commit in commits if re.fullmatch(r"[0-9a-f]{7,40}", commit)), None)


def ref_of(record: Record, check: int, side: Side) -> str | None:
    """A PyTorch nightly's commit is on its nightly branch, which still compares. A tag is a good guess."""
    tag = side.environment.tag.format(version=side.candidate.version.partition("+")[0])
    released = side.candidate.kind in ("release", "image") and ".dev" not in side.candidate.version
    return commit_of(record, check, side) or (tag if released else None)


def command(question: Question, check: int, package: str, **changed: str | None) -> str:
    """The `bisector run` line for one check, with no local folder in it. None drops an option."""
    own, usual = question.checks[check], Question("run", (), "", "")
    options: dict[str, str | None] = {
        "workload": own.workload.name,
        "package": package,
        "good": _without_folder(question.good),
        "bad": _without_folder(question.bad),
        "repo": question.repo and _without_folder(question.repo),
        "subdirectory": question.subdirectory,
        "build-command": question.build_command,
        "metric": own.metric.name if own.metric.name != "time" else None,
        "threshold": percent(own.threshold) if own.threshold != 0.05 else None,
        "python": question.python and _without_folder(question.python),
        "timeout": f"{question.timeout:g}" if question.timeout != usual.timeout else None,
        "index-url": question.sources.index_url and _without_folder(question.sources.index_url),
        **{
            name: getattr(question, name)
            for name in ("device", "backend")
            if getattr(question, name) != getattr(usual, name)
        },
        "base-image": question.base_image,
        "image": question.image,
    } | changed
    words = ["bisector", "run", *(word for name, value in options.items() if value for word in (f"--{name}", value))]
    repeated = {"with": question.requirements, "path": question.paths, "env": question.env}
    repeated |= {"extra-index-url": tuple(map(_without_folder, question.sources.extra_index_urls))}
    repeated |= {"find-links": tuple(map(_without_folder, question.sources.find_links)) * question.sources.no_index}
    words += [word for name, values in repeated.items() for value in values for word in (f"--{name}", value)]
    flags = {"no-index": question.sources.no_index, "higher-is-better": own.metric.higher_is_better}
    flags |= {"scan": question.scan, "pre": question.pre, "nightlies": question.nightlies}
    words += [f"--{name}" for name, given in flags.items() if given]
    return shlex.join([*words, *["--"] * bool(own.workload.args), *own.workload.args])


def _without_folder(text: str) -> str:
    return base_name(text) if text.startswith("/") else text
