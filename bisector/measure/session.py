"""A conversation with one probe."""

import contextlib
import json
import re
import signal
import socket
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bisector.measure.transport import Launch, Started, Transport
from bisector.model.candidate import Environment
from bisector.model.measurement import Outcome
from bisector.model.question import Workload

Reply = dict[str, Any]
GRACE = 60.0
"""Past the probe's own deadline, before we stop waiting for the probe itself."""
SHARE_THE_GPU = {"TF_FORCE_GPU_ALLOW_GROWTH": "true", "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
OUT_OF_MEMORY = re.compile(r"MemoryError|out of memory|RESOURCE_EXHAUSTED|ResourceExhausted|bad_alloc", re.I)
WRONG_CARD = re.compile(
    r"no kernel image|driver version is insufficient|NVIDIA driver on your system is too old"
    r"|unsupported toolchain|invalid device function|libcu\w+\.so[.\d]*: cannot open",
    re.I,
)


@dataclass(frozen=True)
class Setting:
    """What all the processes of a task share."""

    transport: Transport
    timeout: float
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
    pid: int = 0
    log: str = ""
    failure: Outcome | None = None
    _channel: socket.socket | None = None
    _unread: bytearray = field(default_factory=bytearray)
    _limit: float = 0.0
    _over_budget: bool = False

    def send(self, do: str, limit: float | None = None, **arguments: Any) -> None:
        if self._channel is None and not self.failure:
            self._connect()
        if self._channel is None or self.failure:
            return
        self._limit = self.setting.timeout if limit is None else limit
        left = self.setting.deadline - time.monotonic() if self.setting.deadline else self._limit
        self._over_budget, self._limit = left < self._limit, min(left, self._limit)
        with contextlib.suppress(OSError):  # the reply will tell
            self._channel.sendall(json.dumps({"do": do, "limit": self._limit, **arguments}).encode() + b"\n")

    def receive(self) -> Reply | None:
        if self.failure:
            return None
        reply = self._read(self._limit + GRACE)
        self.log = reply.get("log", self.log)
        if reply.get("status") == "timeout" and self._over_budget:
            raise OutOfTime
        if "status" in reply:
            self.failure = self._outcome(reply)
        return None if self.failure else reply

    def ask(self, do: str, limit: float | None = None, **arguments: Any) -> Reply | None:
        self.send(do, limit, **arguments)
        return self.receive()

    def load(self, workload: Workload, **options: Any) -> None:
        """Start the workload's set-up; `receive` waits for it."""
        job: Reply = {"path": workload.path, "source": workload.source, "function": workload.function}
        plain: Reply = {"args": workload.args, "keywords": {}, "watch": False, "flush_subnormals": False}
        plain |= {"core": None, "alone": False}
        self.send("load", modules=self.subject.environment.modules, **(job | plain | options))

    def _connect(self) -> None:
        self.listener.settimeout(0.2)
        give_up = time.monotonic() + GRACE
        while self._channel is None:
            try:
                self._channel = self.listener.accept()[0]
            except TimeoutError:
                printed = self.probe.ended()
                if printed is not None or time.monotonic() > give_up:
                    self.log = printed or ""
                    self.failure = self._outcome({"status": "lost"})
                    return
        self.pid = self._read(GRACE).get("pid", 0)

    def _read(self, patience: float) -> Reply:
        assert self._channel
        self._channel.settimeout(max(patience, 1.0))
        with contextlib.suppress(OSError):
            while not self._unread.endswith(b"\n") and (data := self._channel.recv(1 << 20)):
                self._unread += data
        line, self._unread = self._unread, bytearray()
        reply: Reply = json.loads(line) if line.endswith(b"\n") else {"status": "lost"}
        return reply

    def _outcome(self, reply: Reply) -> Outcome:
        name, status = self.subject.candidate, reply["status"]
        last_words = next((line for line in reversed(self.log.splitlines()) if line.strip()), "")
        if status == "timeout":
            where = {"import": "importing", "setup": "setting up", "call": "running"}[reply["phase"]]
            reason = f"passed the time-out of {self.setting.timeout:g} s while {where}"
            return Outcome(name, "timeout", reason, reply["phase"], reply["stuck"])
        if status in ("killed", "lost") and self.probe.out_of_memory():
            return Outcome(name, "out-of-memory", "killed for running out of memory")
        if status == "raised":
            reason = reply["reason"] + (f": {last_words}" if "sys.exit" in reply["reason"] else "")
        elif status == "killed":
            hint = " (often for lack of memory)" if reply["signal"] == signal.SIGKILL else ""
            reason = f"killed by signal {reply['signal']}, {signal.strsignal(reply['signal'])}{hint}"
        elif status == "exited":
            reason = f"exited with status {reply['code']}: {last_words}"
        else:
            reason = f"the probe ended without an answer: {last_words}"
        reason = " ".join(reason.split()).rstrip(": ")[:400]
        # On the CPU, TensorFlow logs the CUDA libraries that it lacks every time.
        if found := WRONG_CARD.search(reason + self.log[-4000:] * (self.setting.device == "gpu")):
            reason = f"this build cannot run on this machine's GPU, driver or CUDA ({found[0]}): {reason}"
        return Outcome(name, "out-of-memory" if OUT_OF_MEMORY.search(reason) else "crashed", reason)

    def close(self) -> None:
        if self._channel:
            self._channel.close()
        self.listener.close()
        self.probe.stop()


@contextlib.contextmanager
def session(
    subject: Subject, setting: Setting, workload: Workload | None, gpu: str | None = None, seed: int = 0
) -> Iterator[Session]:
    """Start a probe. With no workload, it is only there to try the new environment's imports."""
    # A socket's path holds 108 bytes at most, which a TMPDIR may pass.
    parent = None if len(tempfile.gettempdir()) < 60 else "/tmp"
    with tempfile.TemporaryDirectory(prefix="bisector-", dir=parent) as folder:
        listener = socket.socket(socket.AF_UNIX)
        listener.bind(address := f"{folder}/probe")
        listener.listen(1)
        variables = {"PYTHONHASHSEED": str(seed), "MPLBACKEND": "Agg"}
        if setting.device == "cpu":
            variables |= {"CUDA_VISIBLE_DEVICES": "", "PJRT_DEVICE": "CPU"}
        else:
            variables |= SHARE_THE_GPU
        cwd, folders = (workload.cwd, [str(Path(workload.path).parent)]) if workload else (folder, [])
        launch = Launch(subject.environment, address, cwd, variables, folders, gpu, building=workload is None)
        with listener:
            opened = Session(subject, setting, setting.transport.start(launch), listener)
            try:
                yield opened
            finally:
                opened.close()
