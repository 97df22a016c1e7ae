"""Starts `run`, `gate` or `diagnose`."""

import contextlib
import time
from dataclasses import replace
from pathlib import Path

from bisector.commands.assembly import assembled
from bisector.commands.finish import Done, finish, now
from bisector.commands.listener import Listener
from bisector.commands.preview import Preview, check_disk, preview
from bisector.inquiry import COMMANDS
from bisector.journal import Journal
from bisector.journal.folder import LOG, RunFolder
from bisector.model.events import Started
from bisector.model.question import Question
from bisector.privacy import hide_secrets
from bisector.report.text import log
from bisector.version import VERSION


def dry_run(question: Question, listener: Listener) -> Preview:
    """Submits no job and pulls no image, so the device is this machine's unless it is given."""
    question = replace(question, executor="local", base_image=None)
    with assembled(question, Path(), listener, time.monotonic(), dry=True) as parts:
        axis = parts.lister.axis(COMMANDS[question.command].first_want)
        return preview(axis.candidates, parts.lister, parts.needs, parts.device)


def start(question: Question, out: str | None, listener: Listener) -> Done:
    """The first axis is listed before the run folder is made, so that wrong input leaves nothing behind."""
    began = time.monotonic()
    folder = RunFolder.choose(out)
    with assembled(question, folder.path, listener, began) as parts:
        first_want = COMMANDS[question.command].first_want
        axis = parts.lister.axis(first_want)
        ahead = preview(axis.candidates, parts.lister, parts.needs, parts.device)
        for line in ahead.lines():
            parts.activity.announce(line)
        listener.guessed(parts.needs.guesses)
        check_disk(parts.cache.root, ahead.download)

        folder.make()
        started = Started(VERSION, now(), question, parts.lister.package, parts.device, parts.machine)
        with contextlib.closing(Journal.create(folder.path, started, began)) as journal:
            listener.began(str(folder.path))
            for workload in question.workloads:
                folder.write(workload.copy, hide_secrets(workload.source))
            folder.write(LOG, log(journal.published))
            scheduler = parts.scheduler(journal, folder, listener)
            scheduler.note_axis(first_want.stage, axis)
            return finish(scheduler.run(), journal, folder)
