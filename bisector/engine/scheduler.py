"""The one loop: ask the inquiry what it wants, do that, record it, and ask again."""

import contextlib
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from bisector.activity import Activity
from bisector.cache import Cache, digest
from bisector.engine.building import Builds
from bisector.engine.diagnose import experiment_task
from bisector.engine.explain import Explainer
from bisector.engine.haste import Haste, may_put_off_imports, settled_builds
from bisector.engine.listing import Lister, with_unique_ids
from bisector.engine.profile import profile_task
from bisector.engine.progress import SearchProgress, search_progress
from bisector.engine.suites import chosen_benchmarks
from bisector.engine.view_notices import notices_of
from bisector.errors import BisectorError, CannotMeasure, InputError, Unusable
from bisector.inquiry import next_want, wants
from bisector.inquiry.failures import both_ends_fail_so, why_not_measured
from bisector.journal import Journal
from bisector.journal.folder import RunFolder
from bisector.journal.lines import Line
from bisector.measure.block import BlockTask
from bisector.measure.executors import Executor, run_one
from bisector.measure.glance import GlanceTask
from bisector.measure.session import OutOfTime, Setting
from bisector.measure.suites.benchmarks import DiscoveryTask
from bisector.measure.suites.screen import ScreenTask
from bisector.measure.witness import WitnessTask
from bisector.model import events
from bisector.model.candidate import Candidate
from bisector.model.record import Record
from bisector.model.result import Notice
from bisector.model.stage import CANDIDATES, Stage
from bisector.versions.sources.supplier import Axis
from bisector.words import counted


@dataclass(frozen=True)
class Scheduler:
    journal: Journal
    folder: RunFolder
    lister: Lister
    builds: Builds
    executor: Executor
    setting: Setting
    cache: Cache
    activity: Activity
    on_line: Callable[[Line], None]
    """Told of each line of the journal, once it is on disk."""
    on_progress: Callable[[SearchProgress | None], None]

    @property
    def record(self) -> Record:
        return self.journal.record

    def run(self) -> events.Finished:
        """Returns the conclusion, which is not yet on record. Whatever is still going on by then is cancelled."""
        try:
            while True:
                for notice in self.lister.offline_notices():
                    self.warn(notice)
                want = next_want(self.record)
                if isinstance(want, events.Finished):
                    return want
                self._try(want)
        finally:
            self.activity.stop()

    def _try(self, want: wants.Want) -> None:
        try:
            self._meet(want)
        except OutOfTime:
            self.note(events.BudgetEnded())
        except (BisectorError, OSError) as error:
            if want.optional_stage is None:
                raise
            self.note(events.Abandoned(want.optional_stage, str(error)))
        finally:
            self.on_progress(None)

    def _meet(self, want: wants.Want) -> None:
        if self.record.provided != self.builds.additions:
            self.builds.also_install(self.record.provided, but_not_in=settled_builds(self.record))
        if not isinstance(want, wants.Note):
            in_question = want.range_left + want.upcoming if isinstance(want, wants.Measure) else ()
            self.builds.drop_builds_ahead(but=[candidate.id for candidate in in_question])
        match want:
            case wants.Note():
                self.note(want.event)
            case wants.Measure():
                self._measure(want)
            case wants.Discover():
                self._discover(want)
            case wants.Screen():
                self._screen(want)
            case wants.Witness():
                self._witness(want)
            case wants.TakeProfile():
                self._profile(want)
            case wants.Explain() if not isinstance(want, wants.ListPin):
                self._explain(want)
            case wants.Build():
                self._prepare([want.candidate])
            case wants.Provide():
                self.note(events.Added(want.module, self.lister.provider(want), want.candidate.id, want.for_all))
            case wants.RunExperiment():
                self._experiment(want)
            case wants.ListOtherPackages():
                self._check_budget()
                self.note(events.OtherPackagesListed(self.lister.other_packages(want)))
            case wants.GiveUp():
                raise self._cannot_measure(want.candidate, want.reason)
            case wants.CannotDiagnose():
                raise CannotMeasure(f"{want.message} What it printed is in {self.folder.output_of(want.candidate.id)}.")
            case wants.Refuse():
                raise InputError(want.message)
            case _:
                assert isinstance(want, wants.ListAxis)
                with self.activity.doing("listing candidates"):
                    self.note_axis(want.stage, self.lister.axis(want))

    # Recording

    def note(self, event: events.Event) -> None:
        """Nothing goes on record once the cache is gone, since what failed then says nothing about a candidate."""
        self.cache.verify()
        self.on_line(self.journal.append(event))
        for notice in notices_of(event):
            self.warn(notice)

    def warn(self, notice: Notice) -> None:
        if notice not in self.record.notices:
            self.note(events.Warned(notice))

    def note_axis(self, stage: Stage, axis: Axis) -> None:
        for notice in axis.notices:  # first, since an axis that is on record is not listed again
            self.warn(notice)
        candidates = with_unique_ids(axis.candidates, self.record.candidates)
        self.note(events.Listed(stage, candidates, axis.reversed, axis.stride))

    def _cannot_measure(self, candidate: Candidate, reason: str) -> CannotMeasure:
        output = self.folder.output_of(candidate.id)
        advice = f"See {output}, or choose another version." if output.exists() else "Choose another version."
        if both_ends_fail_so(self.record, reason):
            advice = f"The other end fails in the same way. See {output}."
        return CannotMeasure(f"{why_not_measured(self.record, candidate, reason)} {advice}")

    # The budget

    def _seconds_left(self) -> float | None:
        budget = self.record.sitting.budget
        return None if budget is None else budget - self.journal.age

    def _check_budget(self) -> None:
        left = self._seconds_left()
        if left is not None and left <= 0:
            raise OutOfTime

    def _setting_now(self) -> Setting:
        """A job's clock is not ours, so only local tasks are cut off by the budget."""
        left, ends = self._seconds_left(), (self.builds.ready[end.id].environment for end in self._ends_for_a_client())
        setting = replace(self.setting, ends=tuple(ends))
        if left is None or not self.executor.shares_our_cores:
            return setting
        return replace(setting, deadline=time.monotonic() + left)

    def _ends_for_a_client(self) -> Sequence[Candidate]:
        return self.record.ends() if any(check.workload.server for check in self.record.checks) else ()

    # Building

    def _prepare(
        self, candidates: Sequence[Candidate], haste: Haste | None = None, meanwhile: Callable[[], None] = lambda: None
    ) -> bool:
        """Returns whether all of them are ready. By then nothing is being built, or it stands still."""
        self._check_budget()
        lacking = [
            end for end in self._ends_for_a_client() if end.id not in self.builds.ready and end not in candidates
        ]
        if lacking and not self._prepare(self._ends_for_a_client()):  # as after a resume
            return False

        def while_waiting() -> None:
            self._check_budget()
            meanwhile()

        for name, result in self.builds.prepare(candidates, settled_builds(self.record), while_waiting, haste):
            if isinstance(result, Unusable):
                self.folder.add_output(name, "building", result.output)
                self.note(events.Failed(name, str(result), missing=result.missing))
                continue
            earlier = self.record.built.get(name)
            if earlier is None or earlier.environment.key != result.environment.key:
                self.note(result)
            self.folder.write_lock(name, self.journal.published.built[name].environment.lock)
        return all(candidate.id in self.builds.ready for candidate in candidates)

    def _haste(self, want: wants.Measure) -> Haste | None:
        if not want.glance:
            return None
        held = self.builds.to_hold(self.record.axis(want.so_far.stage), suspects=len(want.range_left) - 1)
        return Haste(may_put_off_imports(want.check), held)

    def _build_ahead(self, want: wants.Measure, cores_in_use: int) -> None:
        if want.builds_ahead:
            suspects = (len(want.range_left) - 1) // (2 if want.glance else 1)
            held = self.builds.to_hold(self.record.axis(want.so_far.stage), suspects)
            self.builds.build_ahead(want.upcoming, settled_builds(self.record), held, cores_in_use)

    def _upcoming(self, want: wants.Measure) -> Sequence[Candidate]:
        if want.latest_is_upcoming:
            with contextlib.suppress(BisectorError):  # the latest release's own stage will report it
                return self.lister.likely_latest(self.record.axis(CANDIDATES)[-1])
        return want.upcoming

    # Measuring

    def _measure(self, want: wants.Measure) -> None:
        self._check_budget()
        self.on_progress(search_progress(want, self.record, self.builds.ready))
        self.builds.look_ahead(want.candidates, self._upcoming(want))
        if not self._prepare(want.candidates, self._haste(want), partial(self._build_ahead, want, cores_in_use=0)):
            return
        self.on_progress(search_progress(want, self.record, self.builds.ready))
        self._build_ahead(want, cores_in_use=1)
        if want.glance:
            self._glance(want, want.glance)
        else:
            self._blocks(want)

    def _glance(self, want: wants.Measure, glance: wants.WantedGlance) -> None:
        name, spare_time = glance.candidate.id, self.activity.spare_time.given
        task = GlanceTask(
            len(self.record.blocks),
            want.check,
            want.purpose,
            (self.builds.ready[name],),
            self._setting_now(),
            together=False,
            effort=want.effort,
            earlier=want.earlier,
            while_loading=spare_time,
            yardstick=glance.yardstick,
            untried=self.builds.untried(name),
        )
        with spare_time() if glance.yardstick.bears_company else contextlib.nullcontext():
            result = run_one(self.executor, digest("glance", name), task)
        [outcome] = result.block.outcomes
        if outcome.status == "ok":
            self.builds.has_imported(name)
        self.note(events.Glanced(want.check.number, outcome, result.block.seconds, result.block.processes))
        self.folder.add_output(name, "a glance", result.output.get(name, ""))

    def _blocks(self, want: wants.Measure) -> None:
        tasks = []
        for number, block in enumerate(want.blocks, len(self.record.blocks)):
            subjects = tuple(self.builds.ready[candidate.id] for candidate in block.pair)
            setting = self._setting_now()
            task = BlockTask(
                number,
                want.check,
                want.purpose,
                subjects,
                setting,
                block.together,
                block.memory,
                want.effort,
                want.earlier,
                self.activity.spare_time.given if want.builds_ahead else contextlib.nullcontext,
            )
            # A job of an earlier sitting stands in for one of the same name, so that must be of the same kind.
            kind = want.check.number, want.check.metric.name, want.effort.long
            tasks.append((digest(kind, [candidate.id for candidate in block.pair]), task))
        for result in self.executor.run(tasks):
            if result.job:
                self.note(events.Scouted(want.check.number, result.job, result.block.processes))
            else:
                self.note(events.Timed(result.block))
            for name, text in result.output.items():
                self.folder.add_output(name, f"block {result.block.number}, {want.purpose}", text)

    def _discover(self, want: wants.Discover) -> None:
        if not self._prepare(want.ends):
            return
        workload, found = want.check.workload, []
        for end in want.ends:
            task = DiscoveryTask(self.builds.ready[end.id], workload, self._setting_now())
            with self.activity.doing(f"listing the benchmarks of {workload.name}"):
                found.append(run_one(self.executor, digest("discover", want.check.number, end.id), task))
            self.folder.add_output(end.id, f"listing {workload.name}", found[-1].output)
        if all(each.failure for each in found):
            raise self._cannot_measure(want.ends[-1], f"{workload.name} cannot be loaded: {found[-1].failure}")
        benchmarks = chosen_benchmarks(workload, [each.benchmarks for each in found])
        self.note(events.Discovered(want.check.number, benchmarks, processes=len(found)))

    def _screen(self, want: wants.Screen) -> None:
        if not self._prepare(want.pair):
            return
        subjects = tuple(self.builds.ready[candidate.id] for candidate in want.pair)
        task = ScreenTask(len(self.record.blocks), want.rounds_done, want.checks, subjects, self._setting_now())
        task.longer = dict(want.longer)
        doing = f"screening {counted(len(want.checks), 'benchmark')}, round {want.rounds_done + 1}"
        with self.activity.doing(doing) as shown:
            if self.executor.shares_our_cores:
                task.on_look = lambda done: setattr(shown, "text", f"{doing}: {done} done")
            name = digest("screen", want.rounds_done, [check.number for check in want.checks])
            result = run_one(self.executor, name, task)
        self.note(result.screened)
        for candidate, text in result.output.items():
            self.folder.add_output(candidate, doing, text)

    def _witness(self, want: wants.Witness) -> None:
        if not self._prepare(want.candidates):
            return
        subjects = tuple(self.builds.ready[candidate.id] for candidate in want.candidates)
        task = WitnessTask(want.checks, subjects, self._setting_now(), want.together, want.slowed)
        with self.activity.doing("watching what each end does"):
            result = run_one(self.executor, digest("witness", len(self.record.history)), task)
        self.note(result.testified)
        for candidate, text in result.output.items():
            self.folder.add_output(candidate, "the witness", text)

    def _profile(self, want: wants.TakeProfile) -> None:
        name = want.candidate.id
        if self._prepare([want.candidate, want.other]):
            task = profile_task(want, want.check, self.builds.ready, self._setting_now())
            with self.activity.doing(f"profiling {name}, with at most {task.setting.timeout:.0f} s for a call"):
                profile = run_one(self.executor, digest("profile", name, want.check.number), task)
            self.note(events.Profiled(want.check.number, profile))

    def _explain(self, want: wants.Explain) -> None:
        explainer = Explainer(
            record=self.record,
            folder=self.folder,
            recipes=self.lister.suppliers.of_axis().recipes,
            builds=self.builds,
            executor=self.executor,
            cache=self.cache,
            activity=self.activity,
            setting=self._setting_now,
            prepare=self._prepare,
        )
        if event := explainer.meet(want):
            self.note(event)

    def _experiment(self, want: wants.RunExperiment) -> None:
        if self._prepare([want.candidate]):
            subject = self.builds.ready[want.candidate.id]
            task = experiment_task(
                want, self.record.question, self.record.checks[0].workload, subject, self._setting_now()
            )
            with self.activity.doing(f"experiment: {want.name}"):
                tried, output = run_one(self.executor, digest(want.name), task)
            self.note(tried)
            self.folder.add_output(want.candidate.id, f"experiment: {want.name}", output)
