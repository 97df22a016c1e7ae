"""Addresses in the package's repository that a reader can follow."""

import re
from collections.abc import Iterator
from urllib.parse import quote

from bisector.model.candidate import Side
from bisector.model.explaining import History
from bisector.model.forge import forge_page, likeliest_first
from bisector.model.profile import Cause
from bisector.model.record import CheckRecord, Record

HASH = re.compile(r"[0-9a-f]{7,64}")


def repository_of(record: Record, side: Side) -> str | None:
    """The project's page on a forge."""
    links = side.environment.links
    addresses = record.question.repo or "", *(links[name] for name in likeliest_first(links))
    return next(filter(None, map(forge_page, addresses)), None)


def is_of_its_commit(before: Side, after: Side) -> bool:
    """The two are commits of `--repo`, and not one of those with another version of some package."""
    return bool(after.candidate.source.commit) and not (before.candidate.swap or after.candidate.swap)


def history_of(measured: CheckRecord, before: Side, after: Side) -> History | None:
    explained = measured.record.explained.get((measured.check.number, (before.candidate.id, after.candidate.id)))
    return explained.history if explained else None


def refs_of(measured: CheckRecord, before: Side, after: Side) -> tuple[str | None, str | None, str | None]:
    """The page on a forge, and each side's ref. The real tags where the repository was read, and else a guess."""
    if history := history_of(measured, before, after):
        return history.page, history.good.name, history.bad.name
    if after.candidate.code and not is_of_its_commit(before, after):
        return None, None, None
    return repository_of(measured.record, after), ref_of(measured, before), ref_of(measured, after)


def source_links(measured: CheckRecord, sides: tuple[Side, Side], cause: Cause) -> Iterator[tuple[str, str]]:
    """A text and an address for each side. There are none for a file of another package than the repository's."""
    history, (page, *refs) = history_of(measured, *sides), refs_of(measured, *sides)
    package = sides[1].distribution_of(history.package if history else sides[1].candidate.package)
    paths = {path for item in sides[1].environment.installed if item.name == package for path in item.paths}
    if not (page and cause.file and cause.file.partition("/")[0] in paths):
        return
    folders = (history.good.folder, history.bad.folder) if history else ("", "")
    guessed = "" if history else " (the address is a guess)"
    for ref, folder, line in zip(refs, folders, (cause.line_before, cause.line_after), strict=True):
        if ref:
            what = cause.bare_name if line else cause.file
            address = f"{page}/blob/{quote(ref)}/{quote(folder + cause.file)}{f'#L{line}' if line else ''}"
            yield f"{what} at {ref}{guessed}", address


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
