"""Where one candidate spends its time or its memory. Never part of a timed block."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from bisector.measure.jobs import pass_over
from bisector.measure.profile.compiled import compiled_in
from bisector.measure.profile.graph import allocations_from, functions_from
from bisector.measure.profile.names import Names
from bisector.measure.profile.native import with_native_frames
from bisector.measure.servers.served import Served, session_for
from bisector.measure.session import Session, Setting, Subject
from bisector.measure.suites.benchmarks import share_one_set_up
from bisector.measure.view.lessons import started_again_as_needed
from bisector.model.candidate import Environment
from bisector.model.metrics.memory import CALLS_TO_PEAK
from bisector.model.profile import Compiled, Operator, Profile, ProfileKind, Symbol
from bisector.model.question import Check
from bisector.probe.protocol import Called, FindPeak, FirstCall, Loaded, Round, Sample, Trace, Watch, files

ROUNDS = 3
"""A profile is repeated, so that its noise is known."""
SECONDS_FOR_ROUNDS = 1.5
"""No further round begins after this many. A profile that long has little noise beside the step."""
TRACED = 0.1
"""Seconds of calls in a round under cProfile, which sees every one."""
WATCHED = 0.02
"""The same under a framework's profiler, which takes far longer to read its events than to make them."""
SECONDS_FOR_OPERATORS = {"cpu": 5.0, "gpu": 20.0}
"""The limit for one such round, beyond the calls themselves. A trace of a long compiled loop would take minutes."""
LONG_CALL = 5.0
"""Seconds."""
MOST_OPERATORS = 100
SECONDS_HELD_UP = 5.0
"""A server's client is ended once it has taken this much longer than in the warm-up."""


@dataclass(frozen=True)
class ProfileTask:
    subject: Subject
    check: Check
    setting: Setting
    kind: ProfileKind = "calls"
    other: Environment | None = None
    """The other side of the step, whose source shows which functions have changed."""
    counterpart: Profile | None = None
    """The other side's, if it has been taken. This one need hold nothing that could not be compared with it."""

    _compiled: list[Compiled] = field(default_factory=list)

    @started_again_as_needed
    def __call__(self) -> Profile:
        return replace(self._profile(), compiled=tuple(self._compiled))

    def _profile(self) -> Profile:
        if self.check.workload.server:
            return self._of_a_server()
        if self.kind == "imports":
            return self._of_imports()
        if self.kind == "allocations":
            return self._of_allocations()
        if self.check.plan.job and self.kind != "calls":
            return Profile(self.subject.candidate, note="a job's start-up is not profiled")
        return self._of_warm_calls() if self.check.has_calls and self.kind == "calls" else self._of_whole_runs()

    @property
    def also_kept(self) -> tuple[Symbol, ...]:
        """The other side's functions are wanted, however little time they take here."""
        return tuple(item.symbol for item in self.counterpart.call_graph) if self.counterpart else ()

    def _wants_operators(self, traced: Round) -> bool:
        return traced.has_operators and (self.counterpart is None or bool(self.counterpart.operators))

    @property
    def _names(self) -> Names:
        return Names(self.subject.environment, self.other)

    @contextlib.contextmanager
    def _loaded(self, bare: bool = False) -> Iterator[Session]:
        cold = self.kind == "first call" or self.check.starts_cold
        with session_for(self.check, self.subject, self.setting, cold=cold) as opened:
            opened.load(self.check.workload, Watch(bare=bare, profile=self.kind))
            opened.receive(Loaded)
            yield opened
            self._compiled[:] = self._compiled or compiled_in(Path(opened.view.need.scratch, files.XLA_DUMPS))

    def _with_functions(self, rounds: Sequence[Round]) -> Profile:
        return Profile(
            self.subject.candidate, functions=functions_from(rounds, self._names.of_function, self.also_kept)
        )

    def _failed(self, opened: Session) -> Profile:
        return Profile(self.subject.candidate, note=f"under the profiler, the workload {_failure(opened)}")

    def _of_warm_calls(self) -> Profile:
        with self._loaded() as opened:
            first = opened.ask(FirstCall())
            share_one_set_up([opened], [first])
            window = self.check.plan.job and self.check.plan.job.window
            if window:
                pass_over(opened, window.after - 1, window.stride)
                rounds = list(filter(None, [opened.ask(Trace("calls", steps=window.steps))]))
            else:
                rounds = _rounds(lambda: opened.ask(Trace("calls", TRACED)))
            if not rounds:
                return self._failed(opened)
            profile, each = self._with_functions(rounds), min(reply.each for reply in rounds)
            if rounds[0].sets_up:
                return replace(profile, note="native frames and operators would hold each call's set-up too")
            if self.counterpart is None or self.counterpart.native:
                fine_enough = self.counterpart.native_sample if self.counterpart else 0.0
                profile = with_native_frames(profile, opened, _known_length(first, each), fine_enough)
            if not self._wants_operators(rounds[0]):
                return profile
            limit = SECONDS_FOR_OPERATORS[self.setting.device] + each
            watched = _rounds(lambda: opened.ask(Trace("operators", WATCHED), limit))
            return _with_operators(profile, watched, opened)

    def _of_a_server(self) -> Profile:
        """For each request, since a client may make fewer of them where they take longer.

        They come one at a time. cProfile cannot tell a real wait from one for the GIL, so a thread's every system call
        would seem to grow with the Python of other requests.
        """
        if self.kind == "allocations":
            return Profile(self.subject.candidate, note="a server's memory is not profiled")
        with self._loaded() as opened:
            assert isinstance(opened, Served)
            opened.start()
            warmup = opened.under_load() if self.kind == "calls" else None
            if warmup:
                opened.work_off_its_backlog()
            opened.ask(Trace("requests"))
            requests = opened.one_request_at_a_time(warmup.span.wall + SECONDS_HELD_UP if warmup else None)
            reply = opened.ask(Trace("requests"))
            if reply is None:
                return self._failed(opened)
            return self._with_functions([reply._replace(calls=requests)])

    def _in_fresh_processes(
        self, trace: Trace, limit: float | None = None, bare: bool = False
    ) -> tuple[list[Round], Session]:
        """Rounds that each need a process of their own; and the last session, which tells why there are none."""
        sessions: list[Session] = []

        def one_run() -> Round | None:
            with self._loaded(bare=bare) as opened:
                sessions.append(opened)
                return opened.ask(trace, limit)

        rounds = _rounds(one_run)
        return rounds, sessions[-1]

    def _of_whole_runs(self) -> Profile:
        rounds, last = self._in_fresh_processes(Trace("calls"))
        if not rounds:
            return self._failed(last)
        profile = self._with_functions(rounds)
        if not self._wants_operators(rounds[0]):
            return profile
        limit = SECONDS_FOR_OPERATORS[self.setting.device] + rounds[0].each
        return _with_operators(profile, *self._in_fresh_processes(Trace("operators"), limit))

    def _of_imports(self) -> Profile:
        rounds, last = self._in_fresh_processes(Trace("imports"), bare=True)
        if not rounds:
            return self._failed(last)
        return Profile(self.subject.candidate, modules=functions_from(rounds, self._names.of_module, self.also_kept))

    def _of_allocations(self) -> Profile:
        with self._loaded() as opened:
            opened.ask(FirstCall())
            if self.check.has_calls:
                opened.ask(Sample(CALLS_TO_PEAK))
            reply = opened.ask(FindPeak())
        if reply is None:
            return self._failed(opened)
        return Profile(self.subject.candidate, allocations=allocations_from(reply.allocations, self._names))


def _known_length(first: Called | None, traced: float) -> float | None:
    """Of a call that is too long to make again for that. The first call and a traced one can only have taken longer."""
    return min(first.span.wall, traced) if first and min(first.span.wall, traced) > LONG_CALL else None


def _failure(opened: Session) -> str:
    assert opened.failure
    return "took too long" if opened.failure.status == "timeout" else f"failed: {opened.failure.reason}"


def _rounds(one_round: Callable[[], Round | None]) -> list[Round]:
    replies: list[Round] = []
    began = time.monotonic()
    while len(replies) < ROUNDS and time.monotonic() - began < SECONDS_FOR_ROUNDS and (reply := one_round()):
        replies.append(reply)
    return replies


def _with_operators(profile: Profile, rounds: Sequence[Round], opened: Session) -> Profile:
    if not rounds:
        notes = filter(None, (profile.note, f"the framework's own profiler {_failure(opened)}"))
        return replace(profile, note="; ".join(notes))
    seen = defaultdict(list)
    for reply in rounds:
        for kind, name, calls, seconds in reply.operators:
            seen[kind, name].append((seconds / reply.calls, calls / reply.calls))
    operators = []
    for (kind, name), found in seen.items():
        (least, its_calls), (most, _) = min(found), max(found)
        operators.append(Operator(kind, name, its_calls, least, scatter=most - least))
    return replace(profile, operators=tuple(sorted(operators, key=lambda item: -item.total)[:MOST_OPERATORS]))
