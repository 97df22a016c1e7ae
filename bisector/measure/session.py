"""A conversation with one probe."""

import contextlib
import json
import os
import re
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from bisector.activity import POLL
from bisector.measure.failures import exit_status
from bisector.measure.failures.reasons import failed_outcome
from bisector.measure.gpu import visible
from bisector.measure.gpu.device import timed_out_with_device, with_device
from bisector.measure.transports import TIME_TO_EXIT, TIME_TO_EXIT_IF_IT_SHARES, Started, Transport
from bisector.measure.view import View, Views
from bisector.measure.view.refusals import look_for_refusals
from bisector.model.candidate import Environment
from bisector.model.explaining import Tweak
from bisector.model.measurement import Conduct, Outcome
from bisector.model.question import Workload
from bisector.privacy import keep_found_secrets
from bisector.probe.environment import guard
from bisector.probe.witness import opening

Reply = dict[str, Any]
LOST: Reply = {"status": "lost"}
TIME_TO_CONNECT = 60.0
"""Seconds. A container can take long to start on a busy engine."""
NEVER_AWAITED = r"RuntimeWarning: coroutine '(?P<name>[^']+)' was never awaited"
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


@dataclass(frozen=True)
class Subject:
    candidate: str
    environment: Environment
    tweaks: tuple[Tweak, ...] = ()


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
    stalled: bool = False
    """It did nothing for seconds while the other side's process was alive."""
    pid: int = 0
    log: str = ""
    failure: Outcome | None = None
    _workload: Workload | None = None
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
        elif "conduct" in reply:
            self._judge_ending(**reply["conduct"]["ending"])
        if "log" in reply or "status" in reply:
            self._read_last_words(reply.get("reason", ""))
        return None if self.failure else reply

    def _read_last_words(self, reason: str) -> None:
        keep_found_secrets(entry.partition("=")[::2] for entry in self.notes(guard.VARIABLES).split("\0"))
        typed = "\n".join([self._workload.source, *self._workload.args]) if self._workload else ""
        refused = self.notes(opening.REFUSED)
        look_for_refusals(self.view, f"{refused}\n{self.log}\n{reason}", self.failure is not None, typed)

    def notes(self, name: str) -> str:
        """What the guard has noted, with the user's own paths."""
        path = Path(self.view.need.scratch, name)
        return os.fsdecode(path.read_bytes()).replace(self.view.prefix, "") if path.exists() else ""

    @property
    def has_received(self) -> bool:
        """Then its task will start again."""
        return self.received is not None and any(self.received.iterdir())

    def _judge_ending(self, status: int, by: str) -> None:
        assert self._workload
        sign = exit_status.sign_of_no_work(status, self.log, self._workload.has_several_commands)
        if reason := exit_status.why_crashed(status, by, self._workload.exit_status, sign, self.log):
            killed = status in exit_status.KILLED and self.probe.out_of_memory()
            self._fail({"status": "killed"} if killed else {"status": "raised", "reason": reason})
            if self.failure and not sign:
                self.failure = replace(self.failure, exit_status=status)

    def ask(self, do: str, limit: float | None = None, **arguments: Any) -> Reply | None:
        self.send(do, limit, **arguments)
        return self.receive()

    def load(self, workload: Workload, **options: Any) -> None:
        """Start the workload's set-up; `receive` waits for it."""
        self._workload = workload
        view = self.view
        job: Reply = {"path": view.seen(workload.path), "source": view.moved(workload.source, is_code=True)}
        job |= {"function": workload.function, "args": list(map(view.moved, workload.args))}
        job["prefix"] = view.prefix
        job["time_to_exit"] = TIME_TO_EXIT_IF_IT_SHARES if view.need.shared else TIME_TO_EXIT
        job |= {"shell": workload.shell, "module": workload.module, "is_main": workload.is_main}
        modules = self.subject.environment.modules
        job |= {"modules": modules, "timed_imports": modules}
        switches = dict.fromkeys(("watch", "watch_memory", "flush_subnormals", "alone", "has_company", "bare"), False)
        job |= switches | {"keywords": {}, "core": None, "pinned": False, "on_gpu": self.setting.device == "gpu"}
        job["after_import"] = {}
        for tweak in (tweak for tweak in self.subject.tweaks if tweak.statement):
            job["after_import"][tweak.module] = job["after_import"].get(tweak.module, "") + f"{tweak.statement}\n"
        job |= options
        if "suite" in job:
            job["suite"] = job["suite"] | {"root": view.seen(job["suite"]["root"])}
        if workload.counts_import and not job["bare"]:
            job["timed_imports"] = ()
        self.send("load", **job)

    def outcome_from(self, facts: Reply) -> Outcome:
        """What every kind of task keeps of the reply to `finish`."""
        conduct = facts["conduct"] | {"finished_by_us": tuple(facts["conduct"]["finished_by_us"])}
        del conduct["ending"]  # `receive` has judged it
        path = self._workload.path if self._workload else ""
        dropped = re.search(rf"^{re.escape(path)}:\d+: {NEVER_AWAITED}", self.log, re.MULTILINE)
        conduct["never_awaited"] = dropped["name"] if dropped else ""
        conduct["linked"] = self.view.linked
        conduct["view"] = None if self.view.in_a_container else self.view.means
        if not self.subject.environment.mounts:  # a ready-made image has no guard
            conduct["child_loaded"] = None
        outcome = Outcome(
            self.subject.candidate, device=facts["device"], loaded=tuple(facts["loaded"]), conduct=Conduct(**conduct)
        )
        return with_device(outcome, facts, self.log, self.cards) if self.setting.device == "gpu" else outcome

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
        reply: Reply = json.loads(self._unread.replace(json.dumps(self.view.prefix)[1:-1].encode(), b""))
        self._unread.clear()
        return reply

    def _fail(self, reply: Reply) -> None:
        self.stalled = reply["status"] == "stalled"
        name, on_gpu = self.subject.candidate, self.setting.device == "gpu"
        self.failure = failed_outcome(name, reply, self.log, self.probe, self.setting.timeout, on_gpu)
        if on_gpu and "worker" in reply:
            self.failure = timed_out_with_device(self.failure, reply, self.log)

    def close(self) -> None:
        if self._channel:
            self._channel.close()
        self.listener.close()
        self.probe.stop()
