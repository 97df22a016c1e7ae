"""Meets the wants of the searches for a small script, a way back and the commit."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from bisector.activity import Activity
from bisector.cache import Cache, digest
from bisector.engine.building import Builds
from bisector.engine.drafts import drafted
from bisector.engine.profile import profile_task
from bisector.environments.recipes import Recipes
from bisector.errors import Unusable
from bisector.explain.history import PackageHistory
from bisector.explain.settings import settings_to_try
from bisector.explain.settings.known import Flags
from bisector.inquiry import wants
from bisector.journal.folder import RunFolder
from bisector.measure.block import BlockTask
from bisector.measure.executors import Executor, run_one
from bisector.measure.session import Setting, Subject
from bisector.measure.settings.flags import FlagsTask
from bisector.measure.settings.offline import OfflineTask, offline
from bisector.measure.transports import users_variables
from bisector.model import events
from bisector.model.candidate import Candidate, Side
from bisector.model.explaining import Variant
from bisector.model.question import Check
from bisector.model.record import Record
from bisector.packages.git.source_clone import Unreachable

LEAST_SECONDS_TO_FETCH = 20.0
"""For one commit's files, however little of the search's time is left."""
LOOKING_FOR = {"reproducer": "a small script", "way-back": "a way back", "commit": "the commit"}


@dataclass(frozen=True)
class Explainer:
    record: Record
    folder: RunFolder
    recipes: Recipes
    builds: Builds
    executor: Executor
    cache: Cache
    activity: Activity
    setting: Callable[[], Setting]
    prepare: Callable[[Sequence[Candidate]], bool]
    """Builds them, and returns whether all are ready."""

    def meet(self, want: wants.Explain) -> events.Event | None:
        """None when a build has failed, which is on record by then."""
        assert want.stage.check is not None and want.stage.explains
        key = want.stage.check, want.stage.explains
        if not self.prepare([self.record.candidates[name] for name in want.stage.explains]):
            raise Unreachable("One side of the step can no longer be built.")
        sides = self._side(key[1][0]), self._side(key[1][1])
        match want:
            case wants.DraftScripts():
                with self.activity.doing("noting which calls grew, to write a small script"):
                    return drafted(want, key, sides, self.setting(), self.executor)
            case wants.ProfileScript():
                return self._profile(want, key)
            case wants.ListSettings():
                with self.activity.doing("reading the wheels for settings"):
                    users, may_guess = users_variables(self.setting().transport), partial(self._runs_offline, key)
                    tweaks = settings_to_try(
                        sides, want.moved, want.loaded, want.on_the_gpu, self._flags, users, may_guess
                    )
                return events.SettingsListed(*key, tweaks, round(want.seconds))
            case wants.ReadHistory():
                return self._read_history(want, key, sides)
            case wants.ListBranch():
                reader = self._reader(want.history.package, sides, LEAST_SECONDS_TO_FETCH)
                return events.BranchListed(*key, want.merge, reader.branch(want.history, want.merge))
        assert isinstance(want, wants.Trial)
        left = f"at most {math.ceil(want.seconds_left)} s more"
        with self.activity.doing(f"looking for {LOOKING_FOR[want.stage.kind]}, {left}: {want.pair[1].id}"):
            return self._trial(want, key, sides) if self.prepare(want.bases.pair) else None

    def _side(self, name: str) -> Side:
        """As it is in the cache now, which in a resumed run may be another folder."""
        return Side(self.record.candidates[name], self.builds.ready[name].environment)

    def _reader(self, package: str, sides: tuple[Side, Side], seconds: float) -> PackageHistory:
        return PackageHistory(package, sides, self.cache, self.activity, seconds)

    def _check_of(self, script: int, key: tuple[int, tuple[str, str]]) -> Check:
        folder = self.cache.own("notes") / "empty"
        folder.mkdir(parents=True, exist_ok=True)
        return self.record.explained[key].scripts[script].as_a_check(self.record.check_of(key[0]), str(folder))

    def _profile(self, want: wants.ProfileScript, key: tuple[int, tuple[str, str]]) -> events.Event:
        task = profile_task(want, self._check_of(want.script, key), self.builds.ready, self.setting())
        with self.activity.doing(f"profiling the small script with {want.candidate.id}"):
            profile = run_one(self.executor, digest("profile", want.candidate.id, key, want.script), task)
        return events.ScriptProfiled(*key, want.script, profile)

    def _runs_offline(self, key: tuple[int, tuple[str, str]]) -> bool:
        """Whether the slow side can run as it must for a guessed setting."""
        task = OfflineTask(self.builds.ready[key[1][1]], self.record.check_of(key[0]), self.setting())
        return run_one(self.executor, digest("cut off", key), task)

    def _flags(self, side: Side, flags: Flags) -> str:
        task = FlagsTask(self.builds.ready[side.candidate.id], self.setting(), flags.code, {flags.variable: flags.ask})
        return run_one(self.executor, digest("flags", side.candidate.id, flags), task)

    def _read_history(
        self, want: wants.ReadHistory, key: tuple[int, tuple[str, str]], sides: tuple[Side, Side]
    ) -> events.Event:
        reader, recipe = self._reader(want.package, sides, want.seconds), self.recipes[want.package]
        try:
            with self.activity.doing(f"reading the history of {want.package}, for at most {want.seconds:.0f} s"):
                history = reader.read(want.source_repo, recipe, want.causes, want.built_from)
        except Unreachable as error:
            return events.Traced(*key, "unreachable", reason=str(error))
        return events.HistoryRead(*key, history, round(want.seconds))

    def _subject(self, variant: Variant, want: wants.Trial, sides: tuple[Side, Side]) -> Subject:
        if not (variant.commit and want.history):
            return Subject(variant.id, self.builds.ready[variant.base].environment, variant.tweaks)
        reader = self._reader(want.history.package, sides, max(want.seconds_left, LEAST_SECONDS_TO_FETCH))
        subject = Subject(variant.id, reader.overlay(want.history, self._side(variant.base), variant.commit))
        if subject.environment.image:  # a timed container cannot write to it
            self.builds.write_bytecode(self.record.candidates[variant.base], subject)
        return subject

    def _trial(self, want: wants.Trial, key: tuple[int, tuple[str, str]], sides: tuple[Side, Side]) -> events.Event:
        subjects = []
        for variant in want.pair:
            try:
                subjects.append(self._subject(variant, want, sides))
            except Unusable as error:
                return events.NotLaid(*key, variant.id, str(error))
        setting, names = self.setting(), (want.pair[0].id, want.pair[1].id)
        if any(tweak.origin != "known" for variant in want.pair for tweak in variant.tweaks):
            setting = offline(setting)  # for both sides, or the missing network could pass for a cure
        task = BlockTask(
            len(self.record.blocks) + len(self.record.explained[key].all_trials),
            want.check if want.script is None else self._check_of(want.script, key),
            want.purpose,
            tuple(subjects),
            replace(setting, timeout=min(setting.timeout, want.timeout)),
            want.bases.together,
            want.bases.memory,
            want.effort,
            want.earlier,
        )
        result = run_one(self.executor, digest("trial", want.check.number, want.script, want.purpose, names), task)
        for variant in want.pair:
            heading = f"block {result.block.number}, {want.purpose}, {variant.id}"
            self.folder.add_output(variant.base, heading, result.output.get(variant.id, ""))
        return events.Trialled(*key, result.block, names, want.script)
