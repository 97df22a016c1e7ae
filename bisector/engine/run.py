"""One run in progress, and its loop: ask the search, build, measure, record."""

import os
import time
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from itertools import chain, count
from pathlib import Path
from statistics import fmean

from bisector.axes.changes import other_pins
from bisector.engine import folder as files
from bisector.engine.failures import check_uses_package, judge, may_run_together
from bisector.engine.listener import Listener, Standing
from bisector.engine.listing import Lister
from bisector.errors import CannotMeasure, Unusable
from bisector.journal import Journal
from bisector.measure.block import BlockTask
from bisector.measure.executor import Executor
from bisector.measure.sampling import Effort
from bisector.measure.session import OutOfTime, Setting, Subject
from bisector.model.candidate import Candidate
from bisector.model.events import Built, Decided, Event, Failed, Listed, Record, Timed, Warned
from bisector.model.evidence import Batch, Evidence, Policy, Verdict
from bisector.model.result import Notice
from bisector.provision.builder import Builder, Workshop
from bisector.provision.cache import digest
from bisector.report.cautions import finished
from bisector.report.difference import Side
from bisector.report.text import event_line
from bisector.search import advise
from bisector.stats.blocks import observations

Pair = tuple[Candidate, Candidate]


@dataclass
class Run:
    folder: Path
    journal: Journal
    shop: Workshop
    lister: Lister
    builder: Builder
    executor: Executor
    listener: Listener
    ready: dict[str, Subject] = field(default_factory=dict)
    """The environments that this process has built or checked."""
    later: Sequence[Candidate] = ()
    """What a later stage will want, to be downloaded once the search has nothing more to fetch."""

    @property
    def record(self) -> Record:
        return self.journal.record

    def note(self, event: Event) -> None:
        if line := event_line(self.record, *self.journal.append(event)):
            self.listener.say(line)
            with (self.folder / files.LOG).open("a", encoding="utf-8") as log:
                log.write(line + "\n")

    def warn(self, kind: str, message: str) -> None:
        if Notice(kind, message) not in self.record.notices:
            self.note(Warned(Notice(kind, message)))

    # The budget

    def seconds_left(self) -> float | None:
        budget = (self.record.resumed or self.record.question).budget
        return None if budget is None else budget - self.journal.age

    def check_budget(self) -> None:
        if (left := self.seconds_left()) is not None and left <= 0:
            raise OutOfTime

    def setting(self) -> Setting:
        """A job's clock is not ours, so only local tasks are cut off by the budget."""
        left = self.seconds_left() if self.executor.shares_our_cores else None
        return replace(self.shop.setting, deadline=None if left is None else time.monotonic() + left)

    # Axes and environments

    def list_axis(self, name: str, candidates: Sequence[Candidate], reverse: bool = False) -> tuple[Candidate, ...]:
        """Record an axis. If it is on record from before an interruption, that one holds."""
        if name not in self.record.axes:
            known, unique = dict(self.record.candidates), []
            for candidate in candidates:
                ids = chain([candidate.id], (f"{candidate.id} #{number}" for number in count(2)))
                options = (replace(candidate, id=option) for option in ids)
                unique.append(next(option for option in options if known.setdefault(option.id, option) == option))
            self.note(Listed(name, tuple(unique), reverse))
        return self.record.axes[name].candidates

    def _build(self, candidate: Candidate) -> Built:
        began, earlier = time.monotonic(), self.record.built.get(candidate.id)
        environment, cached = self.builder.build(candidate)
        if earlier and earlier.environment.installed != environment.installed and candidate.kind != "image":
            pins = other_pins(Side(candidate, earlier.environment))
            environment, cached = self.builder.build(replace(candidate, pins=tuple(pins.values()), exact=True))
        return Built(candidate.id, environment, cached, round(time.monotonic() - began, 2))

    def prepare(self, candidates: Sequence[Candidate], check: int) -> bool:
        """Build these side by side. Returns whether all of them can be measured."""
        untested = self.record.untested(check)
        wanted = {c.id: c for c in candidates if c.id not in self.ready and c.id not in untested}
        with ThreadPoolExecutor(min(4, max(2, len(os.sched_getaffinity(0))))) as pool:
            running = {pool.submit(self._build, candidate): name for name, candidate in wanted.items()}
            try:
                while running:
                    self.check_budget()
                    for future in wait(running, 0.2, FIRST_COMPLETED).done:
                        name = running.pop(future)
                        try:
                            self._keep(future.result())
                        except Unusable as error:
                            files.add_log(self.folder, name, "building", getattr(error, "output", str(error)))
                            self.note(Failed(name, str(error)))
            except BaseException:
                self.shop.activity.stopped.set()
                pool.shutdown(cancel_futures=True)
                self.shop.activity.stopped.clear()
                raise
        untested = self.record.untested(check)
        return not any(candidate.id in untested for candidate in candidates)

    def _keep(self, built: Built) -> None:
        earlier = self.record.built.get(built.candidate)
        if not earlier or earlier.environment.key != built.environment.key:
            self.note(built)
        self.ready[built.candidate] = Subject(built.candidate, built.environment)
        lock = self.record.built[built.candidate].environment.lock
        files.write(self.folder / "locks" / f"{files.file_name(built.candidate)}.txt", lock)

    def require(self, candidates: Sequence[Candidate], check: int) -> None:
        untested = self.record.untested(check)
        for candidate in (candidate for candidate in candidates if candidate.id in untested):
            log = self.folder / "logs" / f"{files.file_name(candidate.id)}.log"
            name = candidate.id if candidate.kind == "pins" else f"{candidate.package} {candidate.id}"
            cure = f"See {log}, or choose" if log.exists() else "Choose"
            raise CannotMeasure(f"Cannot measure {name}: {untested[candidate.id].rstrip('.')}. {cure} another version.")

    # Measuring

    def _needs(self, pair: Pair, check: int) -> tuple[int, int] | None:
        """The memory of both processes. One that has not run yet is taken to be like the other."""
        seen = [outcome for candidate in pair for outcome in finished(self.record, check, candidate.id)]
        return (2 * max(o.memory for o in seen), 2 * max(o.gpu_memory or 0 for o in seen)) if seen else None

    def _effort(self, check: int, purpose: str, by_mean: bool) -> Effort:
        """The first block is never cut short: it shows how long a warm-up lasts, which may look like a slowdown."""
        first = next((b for b in self.record.blocks if b.check == check and all(o.wall for o in b.outcomes)), None)
        warmup = max(len(outcome.warmup) - 1 for outcome in first.outcomes) if first else 0
        thorough = by_mean or purpose in ("endpoints", "scan")
        precision = self.shop.question.checks[check].threshold / 5
        return Effort(thorough, first is not None and not by_mean, warmup, precision)

    def measure(self, pairs: Sequence[Pair], check: int, purpose: str, by_mean: bool) -> None:
        own, effort, tasks = self.shop.question.checks[check], self._effort(check, purpose, by_mean), []
        for number, pair in enumerate(pairs, len(self.record.blocks)):
            ids = [candidate.id for candidate in pair]
            subjects = tuple(self.ready[name] for name in ids)
            together = may_run_together(self.record, check, ids)
            task = BlockTask(
                number, check, own, purpose, subjects, self.setting(), together, self._needs(pair, check), effort
            )
            tasks.append((digest(check, ids), task))
        for measured in self.executor.run(tasks):
            self.note(Timed(measured.block))
            for name, text in measured.logs.items():
                files.add_log(self.folder, name, f"block {measured.block.number}, {purpose}", text)
            check_uses_package(self.record, measured.block)
            self.judge_failures()

    def judge_failures(self) -> None:
        for failure in judge(self.record):
            self.note(failure)

    def _standing(self, axis: Sequence[Candidate], batch: Batch, pairs: Sequence[Pair]) -> Standing:
        blocks, builds = self.record.blocks, [built.seconds for built in self.record.built.values()]
        seconds = None
        if blocks:
            unbuilt = sum(candidate.id not in self.ready for candidate in axis[batch.span[0] : batch.span[1]])
            seconds = batch.blocks_left * fmean(block.seconds for block in blocks[-5:])
            seconds += min(unbuilt, max(batch.blocks_left - 4, 0)) * fmean(builds)
        timing = f"{pairs[0][0].id} against {pairs[0][1].id}" + f" and {len(pairs) - 1} more" * (len(pairs) > 1)
        low, high = batch.span
        return Standing(
            f"{batch.purpose}: {timing}", (axis[low].id, axis[high].id), high - low, seconds and max(seconds, 1)
        )

    def search(self, name: str, check: int, policy: Policy) -> Verdict | None:
        """Measure along an axis until the search has a verdict. None when one of its ends cannot be measured."""
        axis, own = self.record.axes[name].candidates, self.shop.question.checks[check]
        known = self.record.verdicts.get((name, check))
        if known and known.answer != "inconclusive" and not known.unsettled:
            return known
        ids, patience = [c.id for c in axis], self.record.resumed.patience if self.record.resumed else 1
        policy = replace(policy, jobs=self.shop.question.jobs, patience=patience)
        while True:
            untested = self.record.untested(check)
            if ids[0] in untested or ids[-1] in untested:
                return None
            found = tuple(observations(self.record.blocks, check, own.metric, ids))
            broken = frozenset(position for position, name in enumerate(ids) if name in untested)
            advice = advise(Evidence(len(axis), found, broken), policy)
            if isinstance(advice, Verdict):
                self.note(Decided(name, check, advice))
                return advice
            try:
                self._follow(advice, axis, check)
            except OutOfTime:
                self.note(Decided(name, check, advice.so_far))
                raise

    def _follow(self, batch: Batch, axis: Sequence[Candidate], check: int) -> None:
        self.check_budget()
        pairs = [(axis[before], axis[after]) for before, after in batch.pairs]
        self.listener.stand(self._standing(axis, batch, pairs))
        later = self.later if batch.so_far.steps or batch.purpose == "confirm" else ()
        self.builder.prefetch([axis[position] for position in batch.upcoming] or list(later))
        if self.prepare([candidate for pair in pairs for candidate in pair], check):
            self.measure(pairs, check, batch.purpose, by_mean=batch.so_far.statistic == "mean")
        self.listener.stand(None)
