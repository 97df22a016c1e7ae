"""Takes the secrets out of an event before it is written, and notes what it will take to put them back."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import fields, replace

from bisector import privacy
from bisector.journal.keyring import Keyring, Withheld, WithheldByField, rewritten
from bisector.model.events import Event
from bisector.model.question import Question
from bisector.privacy import ADDRESS, PLACEHOLDER, anonymous, has_login, hide_secrets, placeholder
from bisector.privacy.recognising import ARGUMENT

WORKLOAD = "source"
"""The field with the workload's text. What is run again is its copy in the run folder, which keeps its paths."""


def _requirement(text: str) -> str:
    """A package's name and version are public, even when a password is spelt the same. Its address may not be."""
    return ADDRESS.sub(lambda address: anonymous(address[0]), text)


def _lock(text: str) -> str:
    """As a requirement, but with its paths left usable."""
    return ADDRESS.sub(lambda address: hide_secrets(address[0]), text)


def _variable(text: str) -> str:
    """`NAME=VALUE`. A value that holds a secret goes as a whole, so that it can be asked for by the name."""
    name, _, value = text.partition("=")
    if not value:
        return text
    is_secret = privacy.is_secret_variable(name, value) or hide_secrets(value) != value
    return f"{name}={placeholder(name) if is_secret else anonymous(value)}"


def _argument(text: str) -> str:
    """A secret that is all of an argument's value goes however short it is."""
    for name, value in privacy.told_variables().items():
        if name.startswith(ARGUMENT) and (text == value or text.endswith(f"={value}")):
            return text.removesuffix(value) + placeholder(name)
    return anonymous(text)


IDENTIFIERS = {
    # Of packages, versions and candidates
    "package", "packages", "distribution", "version", "id", "candidate", "against", "variant", "pair", "step", "good",
    "bad", "baseline", "before", "after", "last_good", "first_bad", "first_bad_by_date", "fixed_in", "suspects", "to",
    "culprit", "moved_with", "suspect_packages", "other_packages", "explains", "requires", "requires_python", "python",
    "local_build", "build", "built_from_source", "from_base", "unpublished", "checkouts", "in_namespaces", "abi",
    "image", "image_id", "base_image", "gpu_builds", "preferred_builds", "tag", "hash", "commit", "commits", "merge",
    "reverted_by", "next_in_its_files",
    "shared_key", "usual_python", "digest", "sha256", "fingerprint", "date", "dependencies_of", "time", "bisector",
    # Of files and code
    "name", "key", "path", "paths", "file", "files", "folder", "copy", "cwd", "root", "shown_root", "siblings", "place",
    "started_in", "only_beside_it", "shared", "mounts", "junit", "recipes", "base_env", "subdirectory", "executable",
    "project", "projects", "programs", "libraries", "xla_cuda", "made_by_the_build", "function", "module", "modules",
    "imports", "loaded", "hidden", "caches", "untried", "uncounted", "slowed", "used", "lead",
    "shell", "part", "workload", "same_cause_as", "calls", "variable", "statement", "value",
    # Of the machine
    "uuid", "cards", "capability", "cuda", "driver", "partition", "constraint", "account",
    # Our own words
    "event", "kind", "command", "backend", "executor", "device", "status", "phase", "purpose", "metric", "asked_metric",
    "statistic", "answer", "verdict", "outcome", "origin", "not_run", "threads", "view", "behaviour", "code", "unit",
    "differs", "inconclusive", "accept", "doubt", "detour", "allows_a_pass",
}  # fmt: skip
"""The fields by which things are found again. They are written as they are, and the text of every other is masked."""
LINKS = ("links", "url", "page")
"""These may well hold the user's name, and would lead nowhere without it."""
NEEDED_FIELDS: dict[str, Callable[[str], str]] = {
    **dict.fromkeys({field.name for field in fields(Question)} - IDENTIFIERS, anonymous),  # unless named below
    **dict.fromkeys(("index_url", "extra_index_urls", "find_links", "repo", "source_repo", "channel"), hide_secrets),
    **dict.fromkeys(("values", "options", "afterwards"), hide_secrets),
    "args": _argument,
    **dict.fromkeys(("requirements", "dependencies"), _requirement),
    **dict.fromkeys(("pins", "constraints", "lock"), _lock),
    "env": _variable,
}
"""Text that a resumed run builds or runs with, and so needs back as it was."""


def taken_out(field: str, texts: Sequence[tuple[str, str]]) -> Withheld:
    """What it takes to get a field's texts back. Each comes as it is, and as it is written."""
    values = privacy.told_variables()
    variables, addresses, logins = [], [], []
    for text, written in texts:
        variables += [name for name in PLACEHOLDER.findall(written) if placeholder(name) not in text]
        for address in filter(has_login, ADDRESS.findall(text)):
            logins.append(address)
            addresses += [form for form in (anonymous(address), hide_secrets(address)) if form in written]
        if field == "env":
            name, equals, value = text.partition("=")
            if equals and written == f"{name}={placeholder(name)}":
                values[name] = value
            elif not equals and name in os.environ:  # `--env NAME` passes our own value on
                variables.append(name)
    withheld = Withheld(tuple(dict.fromkeys(variables)), tuple(dict.fromkeys(addresses)))
    # Try it now, while the truth is known. A text may hold a secret beside something that looks like its placeholder.
    keyring = Keyring(values, logins)
    return replace(withheld, exact=all(keyring.restored_text(written, withheld) == text for text, written in texts))


def published(event: Event) -> tuple[Event, WithheldByField]:
    """A copy of the event that is safe to share."""
    needed: dict[str, list[tuple[str, str]]] = defaultdict(list)

    def hide(field: str, text: str) -> str:
        if field in NEEDED_FIELDS:
            written = NEEDED_FIELDS[field](text)
            needed[field].append((text, written))
            return written
        if field == WORKLOAD:
            needed[field].append((text, hide_secrets(text)))
        return text if field in IDENTIFIERS else hide_secrets(text) if field in LINKS else anonymous(text)

    safe = rewritten(event, hide)
    withheld = {field: taken_out(field, texts) for field, texts in needed.items()}
    return safe, {field: lacking for field, lacking in withheld.items() if lacking != Withheld()}
