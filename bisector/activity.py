"""Work in progress: who is told of it, where it runs, and how it is stopped."""

import contextlib
import math
import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import psutil

from bisector.spare_time import Spare, SpareTime

T = TypeVar("T")

POLL = 0.2
"""Seconds between two looks at whether work is still wanted. It bounds how long Ctrl-C takes to reach a thread."""
POLL_OF_SPARE_WORK = 0.02
"""The same for work that a timing may be waiting to see stand still."""
TIME_TO_CLEAN_UP = 1.0
"""Seconds that stopped threads get to end their processes. One that waits on the network is then left behind."""
KEPT_OUTPUT = 200_000
"""Bytes from the end of a tool's output. A compiler's last error is there."""


class Cancelled(Exception):
    """The run no longer wants this."""


@dataclass(eq=False)
class Task:
    """One line of the progress display."""

    text: str
    done: int = 0
    total: int = 0
    """In bytes, for a download."""
    spare: Spare | None = None

    @property
    def is_going_on(self) -> bool:
        return self.spare is None or self.spare.is_at_work


class Activity:
    def __init__(self, announce: Callable[[str], None] = lambda _: None) -> None:
        self.announce = announce
        self.tasks: list[Task] = []
        self._threads: list[threading.Thread] = []
        self._stopped = threading.Event()
        self.spare_time = SpareTime()

    @contextlib.contextmanager
    def doing(self, text: str, total: int = 0, announce: bool = False) -> Iterator[Task]:
        task = Task(text, total=total, spare=self.spare_time.own_work)
        self.tasks.append(task)
        if announce:
            self.announce(text)
        try:
            yield task
        finally:
            self.tasks.remove(task)

    def start(
        self, work: Callable[[], T], slots: threading.Semaphore | None = None, spare: Spare | None = None
    ) -> Future[T]:
        """Do the work in the background, once one of the `slots` is free. As a `spare`, only in spare time.

        This is no ThreadPoolExecutor, because Python waits for those threads at exit, however long they are stuck.
        """
        future: Future[T] = Future()

        def run() -> None:
            try:
                with (
                    slots or contextlib.nullcontext(),
                    self.spare_time.doing(spare) if spare else contextlib.nullcontext(),
                ):
                    self.check()
                    future.set_result(work())
            except BaseException as error:
                future.set_exception(error)

        thread = threading.Thread(target=run, daemon=True)
        thread.start()
        self._threads.append(thread)
        return future

    def check(self, tools: int | None = None) -> None:
        """Long work calls this every POLL seconds or so, with the process group of any `tools` that work for it."""
        if self._stopped.is_set() or not self.spare_time.may_go_on(tools):
            raise Cancelled

    def stop(self) -> None:
        """Cancel everything that is still going on, for good."""
        if self._stopped.is_set():
            return
        self._stopped.set()
        self.spare_time.drop_all()
        give_up = time.monotonic() + TIME_TO_CLEAN_UP
        for thread in list(self._threads):
            thread.join(max(give_up - time.monotonic(), 0))

    def run(
        self,
        command: Sequence[str],
        variables: Mapping[str, str],
        cwd: Path | None = None,
        may_prompt: bool = False,
        seconds: float = math.inf,
        kept: int = KEPT_OUTPUT,
    ) -> tuple[int, str]:
        """The one place where build tools are started. Returns the exit status and the output.

        A tool that `may_prompt`, as ssh does for a passphrase, stays in our process group to reach the terminal.
        One that takes more than `seconds` is ended, and TimeoutError is raised.
        """
        give_up = time.monotonic() + seconds
        poll = POLL_OF_SPARE_WORK if self.spare_time.own_work else POLL
        self.check()
        with subprocess.Popen(
            command,
            cwd=cwd,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            process_group=None if may_prompt else 0,
        ) as process:
            try:
                while True:
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        output = process.communicate(timeout=poll)[0]
                        return process.returncode, output[-kept:].decode(errors="replace")
                    self.check(None if may_prompt else process.pid)
                    if time.monotonic() > give_up:
                        raise TimeoutError
            except BaseException:
                _kill_with_children(process.pid)
                raise


def _kill_with_children(pid: int) -> None:
    with contextlib.suppress(psutil.Error):
        tool = psutil.Process(pid)
        for process in [tool, *tool.children(recursive=True)]:
            with contextlib.suppress(psutil.Error):
                process.kill()
    with contextlib.suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)  # those whose parent has ended
