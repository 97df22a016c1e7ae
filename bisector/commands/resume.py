"""Goes on with a run that was interrupted, ran out of budget, or could not tell."""

import contextlib
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from bisector.commands.assembly import assembled, machine_faults
from bisector.commands.finish import Done, finish, now, write_reports
from bisector.commands.listener import Listener
from bisector.commands.saved_workload import saved_workload
from bisector.errors import InputError
from bisector.inquiry import is_settled
from bisector.journal import Journal
from bisector.journal.folder import RunFolder
from bisector.journal.keyring import Keyring
from bisector.model.events import Resumed, Started
from bisector.model.measurement import Machine
from bisector.model.question import IndexOptions, Question
from bisector.model.record import Record
from bisector.model.result import Notice
from bisector.packages.index.configuration import configured
from bisector.privacy import ADDRESS, anonymous, keep_indexes_secret, keep_secret, with_encoded_login
from bisector.text import read_text
from bisector.versions.sources import read_end

MORE_PATIENCE = 2
"""A run that ended without an answer may spend this many times the blocks when it is resumed."""


@dataclass(frozen=True)
class GivenAgain:
    """What `resume` is given, because a run folder keeps no secrets."""

    indexes: IndexOptions = field(default_factory=IndexOptions)
    logins: Sequence[str] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    source_repo: str | None = None
    """This one may also be given for the first time."""


def resume(path: Path, budget: float | None, given: GivenAgain, listener: Listener) -> Done:
    """`budget` is the new total. Without one, a run that used up its budget gets as much again."""
    folder = RunFolder(path.absolute())
    with machine_faults(), contextlib.closing(Journal.reopen(folder.path)) as journal:
        if is_settled(journal.published) and not given.source_repo:
            return write_reports(folder, journal.published)
        listener.began(str(folder.path))
        resumed = _resumed(journal.published, budget, given.source_repo)
        _refuse_other_variables(given.variables, journal)
        keyring = _keyring(journal.published.question, given)
        journal.restore(keyring)
        start = journal.record.start
        checks = []
        for check in start.question.checks:
            workload = saved_workload(check.workload, start.question, folder, journal.withheld_from_workloads, keyring)
            checks.append(replace(check, workload=workload))
        index_url = with_encoded_login(given.indexes.index_url or "") or start.question.indexes.index_url
        question = replace(
            start.question, checks=tuple(checks), indexes=replace(start.question.indexes, index_url=index_url)
        )
        journal.record.start = replace(start, question=question)

        began = time.monotonic() - journal.record.age
        with assembled(question, folder.path, listener, began, earlier=start) as parts:
            scheduler = parts.scheduler(journal, folder, listener)
            scheduler.note(resumed)
            for notice in _changes_of_machine(start, parts.machine):
                scheduler.warn(notice)
            return finish(scheduler)


def _resumed(record: Record, budget: float | None, source_repo: str | None) -> Resumed:
    if budget is not None and budget <= record.age:
        raise InputError(f"The run has used {record.age:.0f} s already, and --budget is its total. Give a larger one.")
    last = record.sitting
    if not record.finished:
        return Resumed(now(), budget or last.budget, last.patience, source_repo)
    as_much_again = None if last.budget is None else record.age + last.budget
    only_for_the_commit = source_repo and record.is_complete
    patience = last.patience if only_for_the_commit else MORE_PATIENCE * last.patience
    return Resumed(now(), budget or as_much_again, patience, source_repo)


def _refuse_other_variables(given: Mapping[str, str], journal: Journal) -> None:
    for name, value in given.items():
        is_as_saved = f"{name}={anonymous(value)}" in journal.published.question.env
        if name not in journal.withheld_variables and not is_as_saved:
            raise InputError(
                f"This run does not need {name} again. `resume --env` only gives back what its folder left out. "
                "To change the workload's variables, start a new run."
            )


def _keyring(saved: Question, given: GivenAgain) -> Keyring:
    """The user's own files and variables still hold the logins that came from them, so those need not be asked for."""
    addresses = [*given.logins, *given.indexes.addresses, *configured().addresses, *given.variables.values()]
    keep_indexes_secret([*given.logins, *given.indexes.addresses, *configured().addresses])
    addresses += [given.source_repo] if given.source_repo else []
    addresses += [os.environ.get(text.partition("=")[0], "") for text in saved.env]
    for workload in saved.workloads:
        with contextlib.suppress(InputError):
            addresses += ADDRESS.findall(read_text(Path(workload.path)))
    for typed in saved.ends:
        with contextlib.suppress(InputError):  # it is a ref or a tag, or its file is gone
            end = read_end(typed)
            addresses += end.supplier.addresses_in(end.text)
    keep_secret(addresses, given.variables.items())
    return Keyring(given.variables, list(map(with_encoded_login, addresses)))


def _changes_of_machine(start: Started, here: Machine) -> Iterator[Notice]:
    """Only ratios within a block are used, so another machine is a warning: its ratio may be another."""
    then = start.machine
    if here.id != then.id and start.question.executor == "local":
        yield Notice("machine-changed", f"The run began on another machine ({then.cpu}) and went on here ({here.cpu}).")
    if then.gpu and here.gpu and here.gpu.uuid != then.gpu.uuid and start.device == "gpu":
        message = f"The run began on one GPU ({then.gpu.name}) and went on with another ({here.gpu.name})."
        yield Notice("gpu-changed", message)
