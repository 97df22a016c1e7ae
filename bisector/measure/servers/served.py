"""One candidate's server with its client, as one conversation.

| Command | What happens |
| --- | --- |
| `Load` | The server's probe is made ready. |
| `FirstCall` | The server starts. The client runs once through the counter, which warms the server up. |
| `Sample` | The client runs, or is called, straight against the server. Between samples, the server is stopped. |
| `Finish` | The times are the client's, and all other facts are the server's. |
"""

import contextlib
import socket
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from bisector.measure.failures.exit_status import last_line
from bisector.measure.servers.clients import further_programs, place_of_the_client, where_to_put_a_program
from bisector.measure.servers.counter import NO_ANSWER, Traffic, counting
from bisector.measure.servers.reports import Report, read_report
from bisector.measure.session import Command, Session, Setting, Subject
from bisector.measure.starting import session
from bisector.measure.view.lessons import StartAgain
from bisector.model.measurement import Outcome
from bisector.model.metrics.duration import Duration
from bisector.model.plan import Plan
from bisector.model.question import Check, Workload
from bisector.probe.protocol import (
    Called,
    Facts,
    Finish,
    FirstCall,
    Loaded,
    Placement,
    Sample,
    Samples,
    Serve,
    Serving,
    Span,
    Watch,
)

R = TypeVar("R")
STILL_LOADING, LONGEST_LOADING = 503, 30.0
"""A status, and the seconds for which a warm-up is repeated while that is its first answer."""
CALLS_TO_WARM_UP, SECONDS_TO_WARM_UP = 20, 0.5
"""Of a function. Either is enough."""
LOOK, MOST_LOOKS, IDLE_SHARE = 0.1, 30, 0.1
"""Seconds, a count and a share of a core, to tell when a server has nothing left to do."""
SERVERS_FAULT, MOST_REQUESTS = 500, 0.5
"""From this status up, and for this share of the requests, the server is broken."""


@dataclass
class Served(Session):
    client: Workload | None = None
    times_the_warmup: bool = True
    """The warm-up stands as the first call. Otherwise that is a run of its own, which the metric reads."""
    counts_at_the_end: bool = False
    """A client that does not tell of failed requests goes through the counter once more."""
    traffic: list[Traffic] = field(default_factory=list)
    reports: list[Report] = field(default_factory=list)
    """Of the timed runs of a client that is no function."""
    _watch: Watch = field(default_factory=Watch)
    _timed: Session | None = None
    _stack: contextlib.ExitStack = field(default_factory=contextlib.ExitStack)
    _waiting: object = None
    """A command that is carried out when its reply is wanted."""
    _clients_log: str = ""

    def load(
        self,
        workload: Workload,
        watch: Watch | None = None,
        placement: Placement | None = None,
        files_of_the_suite: Sequence[str] | None = None,
        keywords: dict[str, object] | None = None,
    ) -> None:
        assert workload.server
        self.client, watch = workload, watch or Watch()
        self._watch = Watch(workload.imports, pattern=watch.pattern, stopwatch=watch.stopwatch)
        super().load(workload.server, watch._replace(pattern="", stopwatch=False), placement)

    def send(self, command: Command[R], limit: float | None = None) -> None:
        if isinstance(command, FirstCall | Sample | Finish):
            self._waiting = command
        else:
            super().send(command, limit)

    def receive(self, kind: type[R]) -> R | None:
        command, self._waiting = self._waiting, None
        if command is None or self.failure:
            return super().receive(kind)
        if isinstance(command, FirstCall):
            reply: object = self._first(command)
        else:
            reply = self._sample(command) if isinstance(command, Sample) else self._finish()
        return reply if isinstance(reply, kind) and not self.failure else None

    def close(self) -> None:
        with contextlib.suppress(StartAgain):  # a client that is still there is of a try that has failed
            self._stack.close()
        super().close()

    def _ask_the_server(self, command: Command[R]) -> R | None:
        super().send(command)
        return super().receive(command.reply())

    def _give_up(self, outcome: Outcome, may_be_the_servers: bool = True) -> None:
        """The server's last lines come with its last answer."""
        if self._finish_the_server():
            line = last_line(self.log).strip()
            said = f"; the server's last line: {line}" if line and may_be_the_servers else ""
            self.failure = replace(outcome, candidate=self.subject.candidate, reason=outcome.reason + said)

    def _finish_the_server(self) -> Facts | None:
        if self.failure:
            return None
        facts = self._ask_the_server(Finish())
        if self.failure:
            self.failure = replace(self.failure, reason=f"the server ended under load: {self.failure.reason}")
        return facts

    # The server

    def start(self) -> Called | None:
        started = self._ask_the_server(FirstCall())
        if self.failure:
            line = last_line(self.log).strip()
            said = f": {line}" if line and line[:40] not in self.failure.reason else ""
            self.failure = replace(
                self.failure, reason=f"the server did not come to answer: {self.failure.reason}{said}"
            )
        return started

    @contextlib.contextmanager
    def _serving(self) -> Iterator[None]:
        self._ask_the_server(Serve(True))
        yield
        self._ask_the_server(Serve(False))

    def work_off_its_backlog(self) -> None:
        """A client that runs for a set time leaves a request behind on each of its connections."""
        for _ in range(MOST_LOOKS):
            self._ask_the_server(Serve(True))
            time.sleep(LOOK)
            served = self._ask_the_server(Serve(False))
            if not served or sum(served) < IDLE_SHARE * LOOK:
                return

    # The client

    @contextlib.contextmanager
    def _client_at(self, port: int) -> Iterator[Session]:
        assert self.client
        subject, setting = place_of_the_client(self.client, self.setting)
        more = further_programs(self.client.programs)
        plan = Plan(replace(self.plan.conditions, hidden=()))
        with session(subject, setting, self.client, plan, 0, self.while_waiting, port=port, programs=more) as opened:
            opened.load(self.client, self._watch)
            opened.receive(Loaded)
            yield opened

    def under_load(self) -> Called | None:
        """Runs the client through the counter, and gives up on a server that fails it."""
        assert self.client
        if self.failure:
            return None
        give_up = time.monotonic() + min(LONGEST_LOADING, self.setting.timeout)
        while True:
            first, traffic, client = self._through_the_counter()
            if next(iter(traffic.statuses), 0) != STILL_LOADING or time.monotonic() > give_up:
                break
        self.traffic.append(traffic)
        if reason := _why_it_failed(traffic, client.failure):
            failure = client.failure or Outcome("")
            was_asked = bool(traffic.requests) or failure.status == "timeout"
            reason += where_to_put_a_program(self.client.programs, reason)
            self._give_up(Outcome("", "crashed", reason, missing=failure.missing), may_be_the_servers=was_asked)
        return first

    def one_request_at_a_time(self, limit: float | None) -> int:
        """How many were answered. A client that is held up so may fail, or pass the `limit`, and that is no matter."""
        if self.failure:
            return 0
        _, traffic, client = self._through_the_counter(in_turns=True, limit=limit)
        if reason := _why_it_failed(traffic, None if traffic.requests else client.failure):
            self._give_up(Outcome("", "crashed", reason))
        return traffic.requests

    def _through_the_counter(
        self, in_turns: bool = False, limit: float | None = None
    ) -> tuple[Called | None, Traffic, Session]:
        assert self.client
        with self._serving(), counting(self.port, in_turns) as (port, traffic), self._client_at(port) as client:
            first = client.ask(FirstCall(), limit)
            enough = time.monotonic() + SECONDS_TO_WARM_UP
            for _ in range(CALLS_TO_WARM_UP if self.client.function else 0):
                if time.monotonic() < enough:
                    client.ask(Sample(1), limit)
            self._finish_the_client(client)
        return first, traffic, client

    def _finish_the_client(self, client: Session) -> Facts | None:
        """One of the usual clients exits with 1 if a single request has failed. Its report says how many."""
        facts = client.ask(Finish())
        runs = facts.calls.runs if facts else ()
        self._clients_log, self.reports = client.log, list(map(read_report, runs))
        for run, report in zip(runs, self.reports, strict=True):
            if not (client.failure or report.requests):
                client.judge_ending(run.ending)
        return facts

    # The commands

    def _first(self, command: FirstCall) -> Called | None:
        assert self.client
        started, warmup = self.start(), self.under_load()
        if self.has_received and not self.failure:  # the task will start again
            self._give_up(Outcome("", "crashed", "it was only watched"))
        if self.failure or not (started and warmup):
            return None
        with self._serving():
            self._timed = self._stack.enter_context(self._client_at(self.port))
            first = self._timed.ask(command) if self.client.function or not self.times_the_warmup else warmup
        self._check_the_client()
        return first and started._replace(span=(warmup if self.times_the_warmup else first).span)

    def _sample(self, command: Sample) -> Samples | None:
        assert self._timed
        self._ask_the_server(Serve(True))
        reply = self._timed.ask(command._replace(linger=0.0))
        served = self._ask_the_server(Serve(False))
        self._check_the_client()
        if reply and served and self.client and self.client.function:
            return reply._replace(spans=_with_the_servers_waits(reply.spans, command.calls, served))
        return reply

    def _check_the_client(self) -> None:
        if self._timed and (failure := self._timed.failure):
            self._clients_log = self._timed.log
            self._give_up(replace(failure, reason=f"its client failed: {failure.reason}", exit_status=0, line=0))

    def _finish(self) -> Facts | None:
        if self._timed is None:
            return self._finish_the_server()
        with self._serving():
            of_the_client = self._finish_the_client(self._timed)
        self._stack.close()
        self._check_the_client()
        timed = self.reports, self._clients_log
        if self.counts_at_the_end and not any(report.requests for report in self.reports):
            self.under_load()
        self.reports, self._clients_log = timed
        facts = self._finish_the_server()
        if not (facts and of_the_client):
            return None
        self.last_words = self._timed.last_words._replace(text=self.last_words.text)
        return facts._replace(calls=of_the_client.calls)

    @property
    def whole_log(self) -> str:
        return f"{self.log}\n--- its client ---\n{self._clients_log}"


def _with_the_servers_waits(spans: Sequence[Span], calls: int, served: Serving) -> list[Span]:
    """A function waits for each answer, so the server's waits for a core are its own. A program may keep a schedule.

    The two sometimes wait at the same moment, and no call can have taken less than the server ran for it.
    """
    whole = calls * sum(span.wall for span in spans)
    found = []
    for span in spans:
        ran, queued, others = (seconds * span.wall / whole for seconds in served)
        found.append(Span(span.wall, max(min(span.queued + queued, span.wall - ran), 0.0), span.others + others))
    return found


def _why_it_failed(traffic: Traffic, of_the_client: Outcome | None) -> str:
    failed = traffic.with_a_status_from(SERVERS_FAULT)
    if failed and failed >= MOST_REQUESTS * traffic.requests:
        status = max((one for one in traffic.statuses if one >= SERVERS_FAULT), key=traffic.statuses.__getitem__)
        how = "got no answer" if status == NO_ANSWER else f"failed, with the status {status}"
        return f"{failed:,} of {traffic.requests:,} requests {how}"
    if of_the_client:
        return f"its client failed: {of_the_client.reason}"
    return "" if traffic.requests else "its client got no answer from it. Give the client {port} or $PORT"


@contextlib.contextmanager
def session_for(check: Check, subject: Subject, setting: Setting, **more: Any) -> Iterator[Session]:
    """As `session`, with the check's server if it has one."""
    workload = check.workload
    if workload.server:
        with socket.create_server(("127.0.0.1", 0)) as free:
            more |= {"port": free.getsockname()[1], "kind": Served}
    with session(subject, setting, workload.under_test, check.plan, **more) as opened:
        if isinstance(opened, Served):
            opened.times_the_warmup = isinstance(check.metric, Duration)
        yield opened
