"""Printing. Progress goes to standard error: live on a terminal, plain lines anywhere else."""

import contextlib
import sys
import threading
import time
from typing import Self

import click
from rich.console import Console, Group
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from bisector.activity import Activity, Task
from bisector.commands.listener import Listener
from bisector.engine.progress import SearchProgress
from bisector.privacy import hide_secrets
from bisector.report.log.lines import stamped
from bisector.words import counted, printable, size_text

REDRAWS_A_SECOND = 3
"""Drawing takes CPU time from the workload, so it is done seldom."""
LONGEST_SILENCE, BETWEEN_REMINDERS = 5.0, 10.0
"""Seconds. Without a terminal, a line then says what is going on. Further ones come less often, to keep a log short."""
LOOK_AT_THE_CLOCK = 0.5
MINUTES_FROM = 100
"""Seconds. A longer guess is too rough to give in seconds."""


def show(lines: list[str], error: bool = False) -> None:
    click.echo(printable("\n".join(lines)), err=error)


def _time_left(search: SearchProgress, age: float) -> str:
    """A guess is made before each block, which may take minutes. One that has run out is not shown."""
    seconds = round((search.seconds_left or 0.0) - age)
    if seconds <= 0:
        return ""
    length = f"{seconds} s" if seconds < MINUTES_FROM else f"{seconds / 60:.0f} min"
    return f"; about {length} {search.until}"


def _task_line(task: Task) -> str:
    return f"{task.text} {task.done / task.total:.0%}, {size_text(task.done)}" if task.total else task.text


class Progress(Listener):
    def __init__(self, command_began: float) -> None:
        self.command_began = command_began
        """On the monotonic clock."""
        self.folder: str | None = None
        self._activity = Activity()
        self._search: SearchProgress | None = None
        self._search_at = 0.0
        self._console = Console(stderr=True, highlight=False)
        self._spinner = Spinner("dots")
        self._closed = threading.Event()
        self._reminders = threading.Thread(target=self._remind, daemon=True)
        self._remind_at = time.monotonic() + LONGEST_SILENCE
        self._live = Live(
            console=self._console,
            get_renderable=self._draw,
            refresh_per_second=REDRAWS_A_SECOND,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._live.stop()
        self._closed.set()
        if self._reminders.is_alive():
            self._reminders.join()

    def watch(self, activity: Activity) -> None:
        self._activity = activity
        if sys.stderr.isatty() and not self._console.is_dumb_terminal:
            self._live.start()
        elif not self._reminders.ident:
            self._reminders.start()

    def _remind(self) -> None:
        while not self._closed.wait(LOOK_AT_THE_CLOCK):
            if time.monotonic() >= self._remind_at:
                with contextlib.suppress(OSError):  # nobody is reading any more
                    self.say(
                        stamped(
                            time.monotonic() - self.command_began,
                            f"{'working':<10} {'; '.join(self._lines()) or 'on the next step'}",
                        )
                    )
                self._remind_at = time.monotonic() + BETWEEN_REMINDERS

    def began(self, folder: str) -> None:
        self.folder = folder

    def say(self, line: str) -> None:
        line, self._remind_at = printable(hide_secrets(line)), time.monotonic() + LONGEST_SILENCE
        if self._live.is_started:
            self._console.print(Text(line), soft_wrap=True)
        else:
            sys.stderr.write(line + "\n")

    def searching(self, progress: SearchProgress | None) -> None:
        self._search_at, self._search = time.monotonic(), progress

    def _lines(self) -> list[str]:
        lines = [_task_line(task) for task in list(self._activity.tasks) if task.is_going_on]
        if search := self._search:
            if search.is_measuring:
                lines.append(search.measuring)
            low, high = search.range_left
            suspects = counted(search.suspects, "suspect")
            left = _time_left(search, time.monotonic() - self._search_at)
            lines.append(f"range left: {low} to {high}, {suspects}{left}")
        return list(dict.fromkeys(lines))

    def _draw(self) -> Group:
        lines = self._lines() or ["working"]
        first, *rest = (Text(printable(line), no_wrap=True, overflow="ellipsis") for line in lines)
        self._spinner.update(text=first)
        return Group(self._spinner, *(Text("  ") + line for line in rest))
