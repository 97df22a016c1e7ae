"""Goes on with a run that was interrupted, ran out of budget, or could not tell."""

import contextlib
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from bisector.commands.assembly import assembled, machine_faults
from bisector.commands.finish import Done, finish, now, write_reports
from bisector.commands.listener import Listener
from bisector.commands.saved_workload import saved_text
from bisector.errors import InputError
from bisector.inquiry import is_settled
from bisector.inquiry.conclusion.findings import findings_of
from bisector.journal import Journal
from bisector.journal.folder import RunFolder
from bisector.journal.keyring import Keyring
from bisector.model.events import Resumed, Started
from bisector.model.measurement import Machine
from bisector.model.question import IndexOptions, Question
from bisector.model.record import Record
from bisector.model.result import Notice
from bisector.options.declared import Options
from bisector.options.question import index_options, junit_file, source_from
from bisector.packages.index.configuration import configured, settle
from bisector.privacy import ADDRESS, anonymous, hide_secrets, keep_indexes_secret, keep_secret, with_encoded_login
from bisector.text import read_text
from bisector.versions.sources import read_end

MORE_PATIENCE = 2
"""A run that ended without an answer may spend this many times the blocks when it is resumed."""


def resume(path: Path, given: Options, listener: Listener) -> Done:
    """Whatever it changes about the question is in the `Resumed` event. Giving a secret back changes nothing."""
    folder, variables, source_repo = RunFolder(path.absolute()), _variables(given.env), source_from(given.source)
    with machine_faults(), contextlib.closing(Journal.reopen(folder.path)) as journal:
        saved = journal.published.question
        junit_file(saved.junit)  # another kind of file may have taken its place
        if is_settled(journal.published) and not source_repo:
            return write_reports(folder, findings_of(journal.published))
        listener.began(str(folder.path))
        resumed = _resumed(journal.published, given.budget, source_repo)
        _refuse_other_variables(variables, journal)
        keyring = _keyring(saved, [*given.login, *index_options(given).addresses], variables, source_repo)
        index_url = settle(IndexOptions(given.index_url)).index_url if given.index_url else None
        journal.restore(
            keyring,
            lambda workload: saved_text(workload, saved, folder, journal.withheld_from_workloads, keyring),
            hide_secrets(index_url) if index_url else saved.indexes.index_url,
        )
        resumed = _with_changes(resumed, journal.record, index_url, folder)

        start, began = journal.record.start, time.monotonic() - journal.record.age
        with assembled(resumed.applied_to(start.question), folder.path, listener, began, journal.record) as parts:
            scheduler = parts.scheduler(journal, folder, listener)
            scheduler.note(resumed)
            for notice in _changes_of_machine(start, parts.machine):
                scheduler.warn(notice)
            return finish(scheduler)


def _variables(given: Sequence[str]) -> dict[str, str]:
    variables = {}
    for name, equals, value in (text.partition("=") for text in given):
        if not equals and name not in os.environ:
            raise InputError(f"--env {name} has no value, and is not set here. Give it as --env {name}=VALUE.")
        variables[name] = value if equals else os.environ[name]
    return variables


def _resumed(record: Record, budget: float | None, source_repo: str | None) -> Resumed:
    """`budget` is the new total. Without one, a run that used up its budget gets as much again."""
    if budget is not None and budget <= record.age:
        raise InputError(f"The run has used {record.age:.0f} s already, and --budget is its total. Give a larger one.")
    last = record.sitting
    if not record.finished:
        return Resumed(now(), budget or last.budget, last.patience, source_repo)
    as_much_again = None if last.budget is None else record.age + last.budget
    only_for_the_commit = source_repo and record.is_complete
    patience = last.patience if only_for_the_commit else MORE_PATIENCE * last.patience
    return Resumed(now(), budget or as_much_again, patience, source_repo)


def _with_changes(resumed: Resumed, record: Record, index_url: str | None, folder: RunFolder) -> Resumed:
    """Those that show only once the record has its secrets back."""
    asked = record.start.question
    index_url = index_url or record.question.indexes.index_url
    return replace(
        resumed,
        index_url=None if index_url == asked.indexes.index_url else index_url,
        cwd={check.number: str(folder.path) for check in asked.checks if not Path(check.workload.cwd).is_dir()},
    )


def _refuse_other_variables(given: Mapping[str, str], journal: Journal) -> None:
    for name, value in given.items():
        is_as_saved = f"{name}={anonymous(value)}" in journal.published.question.env
        if name not in journal.withheld_variables and not is_as_saved:
            raise InputError(
                f"This run does not need {name} again. `resume --env` only gives back what its folder left out. "
                "To change the workload's variables, start a new run."
            )


def _keyring(saved: Question, logins: Sequence[str], variables: Mapping[str, str], source_repo: str | None) -> Keyring:
    """The user's own files and variables still hold the logins that came from them, so those need not be asked for."""
    addresses = [*logins, *configured().addresses]
    keep_indexes_secret(addresses)
    addresses += [*variables.values(), source_repo or ""]
    addresses += [os.environ.get(text.partition("=")[0], "") for text in saved.env]
    for workload in saved.workloads:
        with contextlib.suppress(InputError):
            addresses += ADDRESS.findall(read_text(Path(workload.path)))
    for typed in saved.ends:
        with contextlib.suppress(InputError):  # it is a ref or a tag, or its file is gone
            end = read_end(typed)
            addresses += end.supplier.addresses_in(end.text)
    keep_secret(addresses, variables.items())
    return Keyring(variables, list(map(with_encoded_login, addresses)))


def _changes_of_machine(start: Started, here: Machine) -> Iterator[Notice]:
    """Only ratios within a block are used, so another machine is a warning: its ratio may be another."""
    then = start.machine
    if here.id != then.id and start.question.executor == "local":
        yield Notice("machine-changed", f"The run began on another machine ({then.cpu}) and went on here ({here.cpu}).")
    if then.gpu and here.gpu and here.gpu.uuid != then.gpu.uuid and start.device == "gpu":
        message = f"The run began on one GPU ({then.gpu.name}) and went on with another ({here.gpu.name})."
        yield Notice("gpu-changed", message)
