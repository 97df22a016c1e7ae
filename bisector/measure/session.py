"""A conversation with one probe."""

import contextlib
import json
import os
import signal
import socket
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol, TypeVar, cast

from bisector.activity import POLL
from bisector.measure.failures import exit_status
from bisector.measure.failures.reasons import Failure, Lost, failed_outcome
from bisector.measure.gpu import visible
from bisector.measure.program import program_for, with_its_port
from bisector.measure.transports import TIME_TO_EXIT, TIME_TO_EXIT_IF_IT_SHARES, Started, Transport
from bisector.measure.view import View, Views
from bisector.measure.view.refusals import look_for_refusals
from bisector.model.candidate import Environment
from bisector.model.explaining import Tweak
from bisector.model.measurement import Outcome
from bisector.model.plan import USUAL_PLAN, Plan
from bisector.model.question import Workload
from bisector.privacy import keep_found_secrets
from bisector.probe import protocol
from bisector.probe.protocol import Answer, Hello, Log, Placement, Watch, files, wire

R = TypeVar("R")
R_co = TypeVar("R_co", covariant=True)
TIME_TO_CONNECT = 60.0
"""Seconds. A container can take long to start on a busy engine."""
READ_SIZE = 1 << 20


@dataclass(frozen=True)
class Setting:
    """What all the processes of a task share."""

    transport: Transport
    views: Views
    timeout: float
    """Seconds for a process's set-up, and for each call."""
    device: str = "cpu"
    deadline: float | None = None
    """The end of the run's budget, on the monotonic clock."""
    ends: tuple[Environment, ...] = ()
    """The good one first. A server's client runs in one of them."""


@dataclass(frozen=True)
class Subject:
    candidate: str
    environment: Environment
    tweaks: tuple[Tweak, ...] = ()


class Command(Protocol[R_co]):
    """Any of `protocol.Command`, with the type of its reply."""

    def reply(self) -> type[R_co]: ...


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
    view: View
    received: Path | None = None
    """Where the first process of an environment and a workload keeps what it gets from the network."""
    cards: visible.Given | None = None
    plan: Plan = USUAL_PLAN
    port: int = 0
    """The one that it is to serve on; or, for a client, the one that it is to call."""
    stalled: bool = False
    """It did nothing for seconds while the other side's process was alive."""
    pid: int = 0
    last_words: Log = field(default_factory=Log)
    failure: Outcome | None = None
    workload: Workload | None = None
    scouted: protocol.Scouted | None = None
    """It was stopped for that, which counts as a failure."""
    has_run_out: bool = False
    """Its failure is only that it is a job, and has no more steps."""
    _channel: socket.socket | None = None
    _unread: bytearray = field(default_factory=bytearray)

    @property
    def log(self) -> str:
        """What the process printed. It comes with the last answer."""
        return self.last_words.text

    @property
    def whole_log(self) -> str:
        """For the run folder."""
        return self.log

    def ask(self, command: Command[R], limit: float | None = None) -> R | None:
        self.send(command, limit)
        return self.receive(command.reply())

    def load(
        self,
        workload: Workload,
        watch: Watch | None = None,
        placement: Placement | None = None,
        files_of_the_suite: Sequence[str] | None = None,
        keywords: dict[str, object] | None = None,
    ) -> None:
        """Starts the workload's set-up, whose reply is `Loaded`."""
        self.workload, watch = workload, watch or Watch()
        if workload.counts_import and not watch.bare:
            watch = watch._replace(timed_imports=())
        environment, tweaks = self.subject.environment, self.subject.tweaks
        program = program_for(workload, self.plan, self.view, environment, tweaks, files_of_the_suite)
        program = with_its_port(program, workload, self.port) if self.port else program
        time_to_exit = TIME_TO_EXIT_IF_IT_SHARES if self.view.need.shared else TIME_TO_EXIT
        self.send(
            protocol.Load(
                program._replace(keywords=keywords), watch, placement or Placement(), self.on_gpu, time_to_exit
            )
        )

    @property
    def on_gpu(self) -> bool:
        return self.setting.device == "gpu"

    def send(self, command: Command[R], limit: float | None = None) -> None:
        """The probe holds each call to `limit` seconds, which is the time-out unless it is given."""
        self._check_in()
        if self._channel is None and not self.failure:
            self._connect()
        if self._channel is None or self.failure:
            return
        request = protocol.Request(cast(protocol.Command, command), self.setting.timeout if limit is None else limit)
        self._channel.settimeout(None)
        with contextlib.suppress(OSError):  # the reply will tell
            self._channel.sendall(wire.encode(request))

    def receive(self, kind: type[R]) -> R | None:
        if self.failure:
            return None
        answer = self._read(Answer)
        reply, log = (answer.reply, answer.log) if answer else (Lost(), None)
        self.last_words = log or self.last_words
        if isinstance(reply, protocol.Facts):
            self.judge_ending(reply.process.ending)
        elif isinstance(reply, protocol.Called):
            self.pid = reply.leader or self.pid
        elif isinstance(reply, protocol.Ended):
            self.judge_ending(protocol.Ending(reply.status))
            self.has_run_out = not self.failure
            self.failure = self.failure or Outcome(self.subject.candidate, "crashed", "it ended")
        elif isinstance(reply, Failure):
            self.scouted = reply if isinstance(reply, protocol.Scouted) else None
            self._fail(reply)
        if log or self.failure:
            self._read_last_words(reply.reason if isinstance(reply, protocol.Raised | protocol.Absent) else "")
        if self.failure:
            return None
        assert isinstance(reply, kind), reply
        return reply

    def _read_last_words(self, reason: str) -> None:
        keep_found_secrets(entry.partition("=")[::2] for entry in self.notes(files.VARIABLES_SET).split("\0"))
        typed = "\n".join([self.workload.source, *self.workload.args]) if self.workload else ""
        refused = self.notes(files.WRITES_REFUSED)
        look_for_refusals(self.view, f"{refused}\n{self.log}\n{reason}", self.failure is not None, typed)

    def notes(self, name: str) -> str:
        """What the guard has noted, with the user's own paths."""
        path = Path(self.view.need.scratch, name)
        return os.fsdecode(path.read_bytes()).replace(self.view.prefix, "") if path.exists() else ""

    @property
    def has_received(self) -> bool:
        """Then its task will start again."""
        return self.received is not None and any(self.received.iterdir())

    def judge_ending(self, ending: protocol.Ending) -> None:
        assert self.workload
        sign = exit_status.sign_of_no_work(ending.status, self.log, self.workload.has_several_commands)
        if reason := exit_status.why_crashed(ending, self.plan.exit_status, sign, self.log):
            is_killed = ending.status in exit_status.KILLED and self.probe.out_of_memory()
            self._fail(protocol.Killed(signal.SIGKILL) if is_killed else protocol.Raised(reason))
            if self.failure and not sign:
                self.failure = replace(self.failure, exit_status=ending.status)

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
                    self.last_words = Log(printed or "")
                    self._fail(Lost())
                    return
        if hello := self._read(Hello):
            self.pid = hello.worker

    def _read(self, kind: type[R]) -> R | None:
        """The probe keeps the time-out and always answers, so this waits until it has. None if it has gone."""
        assert self._channel
        self._channel.settimeout(POLL)
        while not self._unread.endswith(b"\n"):
            try:
                data = self._channel.recv(READ_SIZE)
            except TimeoutError:
                self._check_in()
                continue
            except OSError:
                return None
            if not data:
                return None
            self._unread += data
        message = wire.decode(bytes(self._unread).replace(json.dumps(self.view.prefix)[1:-1].encode(), b""))
        self._unread.clear()
        assert isinstance(message, kind), message
        return message

    def _fail(self, failure: Failure) -> None:
        self.stalled = isinstance(failure, protocol.Stalled)
        outcome = failed_outcome(
            self.subject.candidate, failure, self.log, self.probe, self.setting.timeout, self.on_gpu
        )
        self.failure = outcome if self.workload and self.workload.suite else replace(outcome, not_run="")

    def close(self) -> None:
        if self._channel:
            self._channel.close()
        self.listener.close()
        self.probe.stop()
