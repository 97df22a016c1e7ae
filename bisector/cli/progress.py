"""Printing. Progress goes to standard error: live on a terminal, plain lines anywhere else."""

import sys
from typing import Self

import click
from rich.console import Console, Group
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from bisector.engine.listener import Listener, Standing
from bisector.privacy import hide_secrets
from bisector.provision.activity import Activity
from bisector.words import counted, printable, size_text


def show(lines: list[str], error: bool = False) -> None:
    click.echo(printable("\n".join(lines)), err=error)


def _time_left(seconds: float | None) -> str:
    if not seconds:
        return ""
    return f"; about {seconds:.0f} s left" if seconds < 100 else f"; about {seconds / 60:.0f} min left"


class Progress(Listener):
    def __init__(self) -> None:
        self.folder: str | None = None
        self._activity = Activity()
        self._standing: Standing | None = None
        self._console, self._spinner = Console(stderr=True, highlight=False), Spinner("dots")
        # Drawing takes CPU time from the workload, so it is done seldom.
        self._live = Live(
            console=self._console,
            get_renderable=self._draw,
            refresh_per_second=3,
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

    def watch(self, activity: Activity) -> None:
        self._activity = activity
        if sys.stderr.isatty() and not self._console.is_dumb_terminal:
            self._live.start()

    def began(self, folder: str) -> None:
        self.folder = folder

    def say(self, line: str) -> None:
        line = printable(hide_secrets(line))
        if self._live.is_started:
            self._console.print(Text(line), soft_wrap=True)
        else:
            sys.stderr.write(line + "\n")

    def stand(self, standing: Standing | None) -> None:
        self._standing = standing

    def _draw(self) -> Group:
        tasks, standing = self._activity.tasks, self._standing
        lines = [
            task.text + (f" {task.done / task.total:.0%}, {size_text(task.done)}" if task.total else "")
            for task in tasks
        ]
        if standing and not any(task.text.startswith("building") for task in tasks):
            lines.append(standing.timing)
        if standing:
            (low, high), suspects = standing.span, counted(standing.left, "suspect")
            lines.append(f"range left: {low} to {high}, {suspects}{_time_left(standing.seconds)}")
        first, *rest = (Text(printable(line), no_wrap=True, overflow="ellipsis") for line in lines or ["working"])
        self._spinner.update(text=first)
        return Group(self._spinner, *(Text("  ") + line for line in rest))
