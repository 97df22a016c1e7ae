"""Goes on with a run that was interrupted, ran out of budget, or could not tell."""

import contextlib
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from bisector.commands.assembly import assembled, machine_faults
from bisector.commands.finish import Done, finish, now, write_reports
from bisector.commands.listener import Listener
from bisector.errors import InputError
from bisector.index.settings import configured
from bisector.inquiry import is_settled
from bisector.journal import Journal
from bisector.journal.folder import RunFolder
from bisector.journal.secrets import Keyring
from bisector.model.events import Resumed, Started
from bisector.model.measurement import Machine
from bisector.model.question import IndexOptions, Question, Workload
from bisector.model.record import Record
from bisector.model.result import Notice
from bisector.privacy import ADDRESS, hide_secrets, keep_secret
from bisector.sources import read_end
from bisector.text import read_text
from bisector.words import listed
from bisector.workload.read import fingerprint

MORE_PATIENCE = 2
"""A run that ended without an answer may spend this many times the blocks when it is resumed."""


@dataclass(frozen=True)
class GivenAgain:
    """What `resume` is given, because a run folder keeps no secrets."""

    indexes: IndexOptions = field(default_factory=IndexOptions)
    logins: Sequence[str] = ()
    variables: Mapping[str, str] = field(default_factory=dict)


def resume(path: Path, budget: float | None, given: GivenAgain, listener: Listener) -> Done:
    """`budget` is the new total. Without one, a run that used up its budget gets as much again."""
    folder = RunFolder(path.absolute())
    with machine_faults(), contextlib.closing(Journal.reopen(folder.path)) as journal:
        if is_settled(journal.published):
            return write_reports(folder, journal.published)
        listener.began(str(folder.path))
        resumed = _resumed(journal.published, budget)
        keyring = _keyring(journal.published.question, given)
        journal.restore(keyring)
        start = journal.record.start
        with_secrets = partial(keyring.restored_text, withheld=journal.withheld_from_start)
        checks = [
            replace(check, workload=_saved(check.workload, folder, with_secrets)) for check in start.question.checks
        ]
        indexes = replace(start.question.indexes, index_url=given.indexes.index_url or start.question.indexes.index_url)
        question = replace(start.question, checks=tuple(checks), indexes=indexes)
        journal.record.start = replace(start, question=question)

        began = time.monotonic() - journal.record.age
        with assembled(question, folder.path, listener, began, earlier=start) as parts:
            scheduler = parts.scheduler(journal, folder, listener)
            scheduler.note(resumed)
            for notice in _changes_of_machine(start, parts.machine):
                scheduler.warn(notice)
            return finish(scheduler.run(), journal, folder)


def _resumed(record: Record, budget: float | None) -> Resumed:
    if budget is not None and budget <= record.age:
        raise InputError(f"The run has used {record.age:.0f} s already, and --budget is its total. Give a larger one.")
    last = record.sitting
    if not record.finished:
        return Resumed(now(), budget or last.budget, last.patience)
    as_much_again = None if last.budget is None else record.age + last.budget
    return Resumed(now(), budget or as_much_again, MORE_PATIENCE * last.patience)


def _keyring(saved: Question, given: GivenAgain) -> Keyring:
    """The user's own files still hold the logins that came from them, so those need not be asked for."""
    addresses = [*given.logins, *given.indexes.addresses, *configured().addresses]
    for workload in saved.workloads:
        with contextlib.suppress(InputError):
            addresses += ADDRESS.findall(read_text(Path(workload.path)))
    for typed in saved.ends:
        with contextlib.suppress(InputError):  # it is a ref or a tag, or its file is gone
            end = read_end(typed)
            addresses += end.supplier.addresses_in(end.text)
    keep_secret(addresses, given.variables.items())
    return Keyring(given.variables, addresses)


def _saved(workload: Workload, folder: RunFolder, with_secrets: Callable[[str], str]) -> Workload:
    """The workload as it was when the run began, whatever has become of the user's file since."""
    home = Path(workload.path).parent
    if changed := [name for name, mark in workload.siblings if fingerprint(home / name) != mark]:
        raise InputError(
            f"{listed(changed)} beside {workload.name} changed since the run began, so new blocks would time "
            "other work. Put it back, or start a new run."
        )
    copy = folder.path / workload.copy
    if copy.is_file():
        workload = replace(workload, source=with_secrets(copy.read_text(encoding="utf-8", errors="replace")))
    else:
        folder.write(workload.copy, hide_secrets(workload.source))
    return workload if Path(workload.cwd).is_dir() else replace(workload, cwd=str(folder.path))


def _changes_of_machine(start: Started, here: Machine) -> Iterator[Notice]:
    """Only ratios within a block are used, so another machine is a warning: its ratio may be another."""
    then = start.machine
    if here.id != then.id and start.question.executor == "local":
        yield Notice("machine-changed", f"The run began on another machine ({then.cpu}) and went on here ({here.cpu}).")
    if then.gpu and here.gpu and here.gpu.uuid != then.gpu.uuid and start.device == "gpu":
        message = f"The run began on one GPU ({then.gpu.name}) and went on with another ({here.gpu.name})."
        yield Notice("gpu-changed", message)
