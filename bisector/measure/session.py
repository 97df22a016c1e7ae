"""A conversation with one probe."""

import contextlib
import json
import socket
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bisector.activity import POLL
from bisector.measure.endings import failed_outcome
from bisector.measure.transport import Launch, Started, Transport
from bisector.model.candidate import Environment
from bisector.model.measurement import Outcome
from bisector.model.question import Workload

Reply = dict[str, Any]
LOST: Reply = {"status": "lost"}
TIME_TO_CONNECT = 60.0
"""Seconds. A container can take long to start on a busy engine."""
READ_SIZE = 1 << 20
LONGEST_SOCKET_FOLDER = 60
"""A socket's path holds 108 bytes at most, and ours adds about 25 to the temporary folder's."""
ONLY_THE_CPU = {"CUDA_VISIBLE_DEVICES": "", "PJRT_DEVICE": "CPU"}
SHARE_THE_GPU = {"TF_FORCE_GPU_ALLOW_GROWTH": "true", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
"""Left alone, TensorFlow and JAX take most of the card's memory at once, and leave none for the other side."""


@dataclass(frozen=True)
class Setting:
    """What all the processes of a task share."""

    transport: Transport
    timeout: float
    """Seconds for a process's set-up, and for each call."""
    device: str = "cpu"
    deadline: float | None = None
    """The end of the run's budget, on the monotonic clock."""


@dataclass(frozen=True)
class Subject:
    candidate: str
    environment: Environment


class OutOfTime(Exception):
    """The run's budget ended in the middle of a task."""


@dataclass
class Session:
    """After a failure, every later command answers None, and `failure` tells why."""

    subject: Subject
    setting: Setting
    probe: Started
    listener: socket.socket
    while_waiting: Callable[[], None]
    """Called every POLL seconds. It may raise to end the session."""
    pid: int = 0
    log: str = ""
    failure: Outcome | None = None
    _channel: socket.socket | None = None
    _unread: bytearray = field(default_factory=bytearray)

    def send(self, do: str, limit: float | None = None, **arguments: Any) -> None:
        """The probe holds each call to `limit` seconds, which is the time-out unless it is given."""
        self._check_in()
        if self._channel is None and not self.failure:
            self._connect()
        if self._channel is None or self.failure:
            return
        command = {"do": do, "limit": self.setting.timeout if limit is None else limit, **arguments}
        self._channel.settimeout(None)
        with contextlib.suppress(OSError):  # the reply will tell
            self._channel.sendall(json.dumps(command).encode() + b"\n")

    def receive(self) -> Reply | None:
        if self.failure:
            return None
        reply = self._read()
        self.log = reply.get("log", self.log)
        if "status" in reply:
            self._fail(reply)
            return None
        return reply

    def ask(self, do: str, limit: float | None = None, **arguments: Any) -> Reply | None:
        self.send(do, limit, **arguments)
        return self.receive()

    def load(self, workload: Workload, **options: Any) -> None:
        """Start the workload's set-up; `receive` waits for it."""
        job: Reply = {"path": workload.path, "source": workload.source}
        job |= {"function": workload.function, "args": workload.args}
        defaults: Reply = {"keywords": {}, "watch": False, "flush_subnormals": False, "core": None, "alone": False}
        self.send("load", modules=self.subject.environment.modules, **(job | defaults | options))

    def _check_in(self) -> None:
        self.while_waiting()
        if self.setting.deadline and time.monotonic() > self.setting.deadline:
            raise OutOfTime

    def _connect(self) -> None:
        self.listener.settimeout(POLL)
        give_up = time.monotonic() + TIME_TO_CONNECT
        while self._channel is None:
            try:
                self._channel, _ = self.listener.accept()
            except TimeoutError:
                self._check_in()
                printed = self.probe.ended()
                if printed is not None or time.monotonic() > give_up:
                    self.log = printed or ""
                    self._fail(LOST)
                    return
        self.pid = self._read().get("pid", 0)

    def _read(self) -> Reply:
        """The probe keeps the time-out and always answers, so this waits for as long as the probe lives."""
        assert self._channel
        self._channel.settimeout(POLL)
        while not self._unread.endswith(b"\n"):
            try:
                data = self._channel.recv(READ_SIZE)
            except TimeoutError:
                self._check_in()
                continue
            except OSError:
                return LOST
            if not data:
                return LOST
            self._unread += data
        reply: Reply = json.loads(self._unread)
        self._unread.clear()
        return reply

    def _fail(self, reply: Reply) -> None:
        name, on_gpu = self.subject.candidate, self.setting.device == "gpu"
        self.failure = failed_outcome(name, reply, self.log, self.probe, self.setting.timeout, on_gpu)

    def close(self) -> None:
        if self._channel:
            self._channel.close()
        self.listener.close()
        self.probe.stop()


@contextlib.contextmanager
def session(
    subject: Subject,
    setting: Setting,
    workload: Workload | None,
    gpu: str | None = None,
    seed: int = 0,
    while_waiting: Callable[[], None] = lambda: None,
) -> Iterator[Session]:
    """Start a probe. With no workload, it is only there to try the new environment's imports."""
    parent = None if len(tempfile.gettempdir()) < LONGEST_SOCKET_FOLDER else "/tmp"
    with (
        tempfile.TemporaryDirectory(prefix="bisector-", dir=parent) as folder,
        socket.socket(socket.AF_UNIX) as listener,
    ):
        address = f"{folder}/probe"
        listener.bind(address)
        listener.listen(1)
        variables = {"PYTHONHASHSEED": str(seed), "MPLBACKEND": "Agg"}
        variables |= ONLY_THE_CPU if setting.device == "cpu" else SHARE_THE_GPU
        if workload:
            launch = Launch(
                subject.environment, address, workload.cwd, variables, [str(Path(workload.path).parent)], gpu
            )
        else:
            launch = Launch(subject.environment, address, folder, variables, gpu=gpu, building=True)
        opened = Session(subject, setting, setting.transport.start(launch), listener, while_waiting)
        with contextlib.closing(opened):
            yield opened
