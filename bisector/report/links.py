"""Addresses in the package's repository that a reader can follow."""

import re

from bisector.model.candidate import Side
from bisector.model.record import CheckRecord, Record

FORGE = re.compile(r"(?:https://|git@)(github\.com|gitlab\.com|codeberg\.org)[/:]([\w.-]+/[\w.-]+?)(?:\.git)?(?:/.*)?")
LIKELY_THE_CODE = re.compile("source|repo|code", re.I)
HASH = re.compile(r"[0-9a-f]{7,40}")


def repository_of(record: Record, side: Side) -> str | None:
    """The project's page on a forge."""
    links = side.environment.links
    likeliest_first = sorted(links, key=lambda name: not LIKELY_THE_CODE.search(name))
    for url in (record.question.repo or "", *(links[name] for name in likeliest_first)):
        if (found := FORGE.fullmatch(url)) and not found[2].startswith("sponsors/"):
            return f"https://{found[1]}/{found[2]}"
    return None


def commit_of(measured: CheckRecord, side: Side) -> str | None:
    """The one that it was built from. Frameworks say so themselves when they are imported."""
    if side.candidate.source.commit:
        return side.candidate.source.commit
    for outcome in measured.completed(side.candidate.id):
        for module, commit in outcome.commits.items():
            if module in side.environment.modules and HASH.fullmatch(commit):
                return commit
    return None


def ref_of(measured: CheckRecord, side: Side) -> str | None:
    """A PyTorch nightly's commit is on its nightly branch, which still compares. A tag is a good guess."""
    candidate = side.candidate
    if commit := commit_of(measured, side):
        return commit
    if candidate.source.published and not candidate.is_nightly:
        return side.environment.tag.format(version=candidate.version.partition("+")[0])
    return None
