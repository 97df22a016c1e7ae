"""One side's processes under the witness."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bisector.measure.outcomes import Reader
from bisector.measure.servers.served import Served, session_for
from bisector.measure.session import Session, Setting, Subject
from bisector.measure.starting import CutOff
from bisector.measure.view.warm import keep_as_warm
from bisector.measure.witness import testimony
from bisector.measure.witness.files import Files
from bisector.measure.witness.pages import Page, Pages
from bisector.model.job import Job
from bisector.model.question import Check
from bisector.model.testimony import AFTERWARDS, Leftover, Skip, Testimony
from bisector.probe import protocol
from bisector.probe.protocol import Facts, Finish, FirstCall, Linger, Loaded, Tail, Watch
from bisector.probe.protocol.files import ledger

SLOWER = 5
"""The witness gets this many times the time-out. Following pure Python makes it about three times as slow."""
LINGER_SHARE, SHORTEST_LINGER, LONGEST_LINGER = 10, 1.0, 5.0
"""Threads and children get ten times the timed span to end their work, within these seconds."""
MOST_STEPS = 1000


@dataclass(frozen=True)
class Seen:
    testimony: Testimony
    files: Files
    began: float = 0.0
    """When the timed span did, by the clock of the looks."""
    uses_the_network: bool = False


@dataclass
class Watching:
    subject: Subject
    setting: Setting
    compared: Sequence[str]
    """The main modules of the packages that differ between the sides."""
    while_waiting: Callable[[], None]
    processes: int = 0
    log: str = ""

    def each(self, checks: Sequence[Check], slowed: str) -> list[Seen]:
        """Of a suite's benchmarks, those up to the one at which the process died."""
        if len(checks) > 1:
            return self._of_a_suite(checks)
        with self._opened(checks[0], slowed) as (opened, pages):
            seen = self._one(checks[0], opened, pages, Finish())
            self.log = opened.log
            if seen.testimony.leaves_a_cache and not (slowed or checks[0].has_calls):
                keep_as_warm(opened.view, self.subject.candidate, checks[0].workload, checks[0].plan)
        return [seen]

    def without(self, check: Check, hidden: Sequence[str], uses_the_network: bool) -> Seen:
        """It may not fetch them again, since a download is no cache. And nothing is shared with it: what it does
        without them, its author may never have meant to happen to the real files."""
        conditions = replace(check.plan.conditions, hidden=(*check.plan.hidden, *hidden))
        check = replace(check, plan=replace(check.plan, conditions=conditions))
        with self._opened(check, cut_off="from other machines" if uses_the_network else "wholly") as (opened, pages):
            return self._one(check, opened, pages, Finish(), is_a_try=True)

    @property
    def _modules(self) -> list[str]:
        return sorted({*self.compared, *self.subject.environment.modules})

    @contextlib.contextmanager
    def _opened(
        self, check: Check, slowed: str = "", cut_off: CutOff | None = None, files: Sequence[str] | None = None
    ) -> Iterator[tuple[Session, Pages]]:
        self.processes += 1
        views = replace(self.setting.views, shared=()) if cut_off else self.setting.views
        setting, workload = replace(self.setting, timeout=SLOWER * self.setting.timeout, views=views), check.workload
        more = {"while_waiting": self.while_waiting, "watched": self.compared, "cut_off": cut_off}
        with session_for(check, self.subject, setting, **more) as opened:
            folder = Path(opened.view.need.scratch, ledger.FOLDER)
            witness = protocol.Witness(str(folder), self._modules, slowed)
            watch = Watch(pattern=check.metric.pattern, stopwatch=check.may_time_itself, witness=witness)
            opened.load(workload, watch, files_of_the_suite=files)
            opened.receive(Loaded)
            yield opened, Pages(folder)

    def _of_a_suite(self, checks: Sequence[Check]) -> list[Seen]:
        benchmarks = [check.workload.suite.benchmark for check in checks if check.workload.suite]
        found = []
        with self._opened(checks[0], files=list(dict.fromkeys(one.file for one in benchmarks if one))) as both:
            opened, pages = both
            for check, benchmark, following in zip(checks, benchmarks, (*benchmarks[1:], None), strict=True):
                assert benchmark
                opened.ask(protocol.OpenBenchmark(benchmark.key, benchmark.file, following.key if following else None))
                found.append(self._one(check, opened, pages, protocol.CloseBenchmark()))
                if opened.failure:
                    break
            opened.ask(Finish())
            self.log = opened.log
        return found

    def _one(
        self,
        check: Check,
        opened: Session,
        pages: Pages,
        last: Finish | protocol.CloseBenchmark,
        is_a_try: bool = False,
    ) -> Seen:
        workload = check.workload.under_test
        set_up, began = (pages.now(), time.time()) if workload.function else (Page(), 0.0)
        if isinstance(opened, Served):
            opened.start()
            set_up, loaded = pages.now(), opened.under_load()
            seconds, tail = loaded.span.wall if loaded else 0.0, Tail()
        elif job := check.plan.job:
            opened.ask(FirstCall())
            set_up = pages.now()
            seconds, tail = _some_steps(opened, job), Tail()
        else:
            seconds, tail = self._run(check, opened, lingers=not is_a_try)
        whole = pages.now() if check.has_calls else None
        afterwards = None
        if workload.afterwards and check.as_posted and not is_a_try:
            afterwards = opened.ask(protocol.RunAfterwards(workload.afterwards, AFTERWARDS), 2 * AFTERWARDS)
        facts = opened.ask(last)
        whole = whole or pages.now()
        files = Files.of(opened.view, workload, whole.of(ledger.Look))
        if facts is None:
            assert opened.failure
            return Seen(Testimony(self.subject.candidate, failure=opened.failure.reason), files)

        seconds += facts.process.imported.wall if facts.process.imported and not check.has_calls else 0.0
        told = testimony.of_the_code(opened, set_up, whole, seconds, self._modules)
        told = testimony.with_the_network(told, whole.since(set_up), whole)
        told = testimony.with_the_programs(told, opened, facts.programs, whole)
        told = replace(
            self._with_what_it_printed(testimony.with_the_log(told, opened.log), check, opened, facts),
            leftover=Leftover(tail.name, round(tail.seconds, 4), tail.has_ended) if tail.name else None,
            skips=(*told.skips, *(Skip("empty folder", name, 0) for name in files.empty_inputs())),
            files_written=len(files.in_the_working_folder()),
            leaves_a_cache=files.leaves_a_cache(),
            afterwards=round(afterwards.span.wall, 4) if afterwards else None,
        )
        if check.workload.server:  # a handler leaves out much, and its answers show that it has worked
            told = replace(told, skips=())
        return Seen(told, files, began, uses_the_network=bool(whole.of(ledger.Port)))

    def _run(self, check: Check, opened: Session, lingers: bool) -> tuple[float, Tail]:
        """The seconds of the timed span, and what went on after it."""

        def linger(seconds: float, is_first_call: bool = False) -> Tail:
            limit = min(max(LINGER_SHARE * seconds, SHORTEST_LINGER), LONGEST_LINGER)
            return (opened.ask(Linger(limit, is_first_call), 2 * LONGEST_LINGER) if lingers else None) or Tail()

        first = opened.ask(FirstCall())
        if first is None:
            return 0.0, Tail()
        seconds = first.span.wall
        if not check.workload.function:
            return seconds, linger(seconds)
        tail = linger(seconds, is_first_call=True)
        if not check.metric.takes_turns:
            return seconds, tail
        later = opened.ask(protocol.Sample(1))
        seconds += sum(span.wall for span in later.spans) if later else 0.0
        return seconds, linger(seconds) if tail.has_ended else tail

    def _with_what_it_printed(self, told: Testimony, check: Check, opened: Session, facts: Facts) -> Testimony:
        if not check.metric.is_a_number or check.workload.suite or check.workload.server:
            return told
        outcome = Reader(check.asked_metric, None).outcome(opened, facts, ())
        return replace(told, figures=outcome.figures, printed=outcome.printed)


def _some_steps(opened: Session, job: Job) -> float:
    """As many as the blocks time. Returns their seconds."""
    steps = min(job.window.steps, MOST_STEPS) if job.window else 1
    reply = opened.ask(protocol.Sample(steps))
    return sum(span.wall for span in reply.spans) if reply else 0.0
