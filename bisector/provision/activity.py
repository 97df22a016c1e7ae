"""Work in progress: who is told of it, and how it is stopped."""

import contextlib
import os
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path


class Cancelled(Exception):
    """The run no longer wants this."""


@dataclass
class Task:
    text: str
    done: int = 0
    total: int = 0
    """In bytes, for a download."""


@dataclass
class Activity:
    on_begin: Callable[[str], None] = lambda _: None
    tasks: list[Task] = field(default_factory=list)
    stopped: threading.Event = field(default_factory=threading.Event)

    @contextlib.contextmanager
    def doing(self, text: str, total: int = 0, announce: bool = False) -> Iterator[Task]:
        task = Task(text, total=total)
        self.tasks = [*self.tasks, task]
        if announce:
            self.on_begin(text)
        try:
            yield task
        finally:
            self.tasks = [other for other in self.tasks if other is not task]

    def check(self) -> None:
        if self.stopped.is_set():
            raise Cancelled

    def run(self, command: Sequence[str], variables: Mapping[str, str], cwd: Path | None = None) -> tuple[int, str]:
        """The one place where build tools are started. Returns the exit status and the output."""
        self.check()
        with subprocess.Popen(
            command,
            cwd=cwd,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            process_group=0,
        ) as process:
            try:
                while True:
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        output = process.communicate(timeout=0.2)[0]
                        return process.returncode, output[-200_000:].decode(errors="replace")
                    self.check()
            except BaseException:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                raise
