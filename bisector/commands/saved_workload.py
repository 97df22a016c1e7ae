"""A resumed run's workload, as it was when the run began, whatever has become of the user's file since."""

from pathlib import Path

from bisector.errors import InputError
from bisector.journal.folder import RunFolder
from bisector.journal.keyring import Keyring, Withheld
from bisector.model.question import Question, Workload
from bisector.privacy import could_be_hidden_from, fill_in, personal_names
from bisector.words import listed
from bisector.workload.read import fingerprint, read_workload
from bisector.workload.shell.uses import remember_secrets


def saved_text(
    workload: Workload, question: Question, folder: RunFolder, withheld: Withheld | None, keyring: Keyring
) -> str:
    """`withheld` is what its copy in the folder lacks."""
    home = Path(workload.path).parent
    changed = [name for name, mark in workload.siblings if fingerprint(home / name) != mark]
    # The run itself may have changed what is shared.
    if changed := [name for name in changed if not any(map((home / name).resolve().is_relative_to, question.shared))]:
        raise InputError(
            f"{listed(changed)} beside {workload.name} changed since the run began, so new blocks would time "
            "other work. Put it back, or start a new run."
        )
    copy = folder.path / workload.copy
    if not copy.is_file():
        folder.write(workload.copy, fill_in(workload.source, personal_names()))
    source = copy.read_text(encoding="utf-8", errors="replace")
    if withheld:
        original = _users_file(workload, question)
        if original is not None and could_be_hidden_from(source, original):
            source = original
        else:
            keyring.require([withheld])
            source = keyring.restored_text(source, withheld)
    if workload.shell:
        remember_secrets(source)
    return source


def _users_file(workload: Workload, question: Question) -> str | None:
    spec = f"{workload.path}::{workload.part}" if workload.part else workload.path
    keywords = [sweep.name for sweep in question.sweeps]
    try:
        return read_workload(spec, keywords=keywords, must_work=False).source
    except InputError:
        return None
