"""Starts `run`, `gate` or `diagnose`."""

import contextlib
import time
from dataclasses import replace
from pathlib import Path

from bisector.commands.assembly import assembled
from bisector.commands.finish import Done, finish, now
from bisector.commands.listener import Listener
from bisector.commands.preview import Preview, check_disk, preview
from bisector.errors import CannotMeasure
from bisector.inquiry import COMMANDS
from bisector.journal import Journal
from bisector.journal.folder import LOG, RunFolder
from bisector.model.events import Started
from bisector.model.question import Question
from bisector.privacy import hide_secrets
from bisector.report.formats.text import log_heading
from bisector.version import VERSION


def dry_run(question: Question, listener: Listener) -> Preview:
    """Submits no job and pulls no image, so the device is this machine's unless it is given."""
    question = replace(question, executor="local", base_image=None)
    with assembled(question, Path(), listener, time.monotonic(), dry=True) as parts:
        return preview(parts)


def start(question: Question, out: str | None, listener: Listener, began: float) -> Done:
    """The first axis is listed before the run folder is made, so that wrong input leaves nothing behind.

    `began` is when the user gave the command, on the monotonic clock.
    """
    folder = RunFolder.choose(out)
    with assembled(question, folder.path, listener, began) as parts:
        if parts.gpu_plan.refusal:
            raise CannotMeasure(parts.gpu_plan.refusal)
        ahead = preview(parts)
        for line in ahead.lines():
            parts.activity.announce(line)
        listener.guessed(parts.needs.guesses)
        check_disk(parts.cache.root, ahead.disk)

        folder.make()
        started = Started(
            VERSION, now(), question, parts.lister.package, parts.device, parts.machine, parts.gpu_plan.preferred
        )
        with contextlib.closing(Journal.create(folder.path, started, began)) as journal:
            listener.began(str(folder.path))
            for workload in question.workloads:
                folder.write(workload.copy, hide_secrets(workload.source))
            folder.write(LOG, log_heading(journal.published.start))
            scheduler = parts.scheduler(journal, folder, listener)
            for notice in parts.gpu_plan.notices:
                scheduler.warn(notice)
            scheduler.note_axis(COMMANDS[question.command].first_want.stage, parts.first_axis)
            return finish(scheduler)
