"""Which draft becomes the small script, and how later searches use it, on a machine that is simulated."""

from dataclasses import dataclass, field, replace

from bisector.inquiry import wants
from bisector.model import events
from bisector.model.explaining import Commit, History, Tag, Tweak
from bisector.model.measurement import Block, Outcome, Span
from bisector.model.metrics.call_time import CallTime
from bisector.model.profile import Caller, Function, Profile, Symbol
from bisector.model.question import Check, Workload
from bisector.model.reproducer import Script
from tests.inquiry.pretend import MACHINE, World, started

KEY = 0, ("1.0", "1.1")
CHECK = Check(Workload("job.py", "/job.py", "job.py", "", None, "/"), CallTime())
COMMITS = tuple(Commit(str(number) * 40, f"Change {number}", is_start=not number) for number in range(8))


@dataclass(frozen=True)
class Draft:
    factor: float | None
    """None crashes."""
    seconds: float = 0.01
    draft: int = 0
    function: str = "api"
    when_confirmed: float | None = None


def timed(name, seconds):
    return Outcome(name, "ok", wall=(seconds,) * 9, queued=(0.0,) * 9, warmup=(Span(seconds, 0, 0),))


def profile(name, function, seconds):
    """That function spends all of the time in a helper that has not changed."""
    caller = Function(Symbol(function, "demo/core.py"), 1, 0, seconds, code="changed", path="demo/core.py")
    called_by = (Caller(caller.symbol, 1, seconds),)
    helper = Function(Symbol("spin", "demo/core.py"), 1, seconds, seconds, 0, called_by, "same", "demo/core.py")
    return Profile(name, functions=(caller, helper))


@dataclass
class Scripted(World):
    drafts: list = field(default_factory=list)
    slow_from: tuple = (5, 5)
    """The first slow commit of the job, and of the scripts."""
    seconds: tuple = (60, 2)
    """Of a block of each."""

    def _outcome(self, candidate):
        return replace(timed(candidate.id, self._cost(candidate)), loaded=self.loaded)

    def _of_variant(self, variant, want):
        is_slow = variant.base == "1.1" and all(tweak.variable != "CURE" for tweak in variant.tweaks)
        is_slow = int(variant.commit[0]) >= self.slow_from[want.script is not None] if variant.commit else is_slow
        if want.script is None:
            return timed(variant.id, self.costs[is_slow])
        draft = self.drafts[want.script]
        factor = draft.when_confirmed if want.purpose == "confirm" and draft.when_confirmed else draft.factor
        return timed(variant.id, draft.seconds * factor**is_slow) if factor else Outcome(variant.id, "crashed", "no")

    def _answer(self, want, record):
        match want:
            case wants.TakeProfile():
                yield events.Profiled(0, profile(want.candidate.id, "api", self._cost(want.candidate)))
            case wants.DraftScripts():
                scripts = (Script(str(one), "demo.api", "time", ("demo",), one.draft) for one in self.drafts)
                yield events.Drafted(*KEY, tuple(scripts), (), want.seconds)
            case wants.ProfileScript():
                draft = self.drafts[want.script]
                seconds = draft.seconds * (draft.factor if want.candidate.id == "1.1" else 1)
                yield events.ScriptProfiled(*KEY, want.script, profile(want.candidate.id, draft.function, seconds))
            case wants.ListSettings():
                tweaks = (Tweak(name, "1", origin="new") for name in (*"ABCDEFGH", "CURE"))
                yield events.SettingsListed(*KEY, tuple(tweaks), want.seconds)
            case wants.ReadHistory():
                tags = Tag("v1.0", "", ""), Tag("v1.1", "", "")
                history = History("demo", "repo", True, None, *tags, COMMITS, (), (), False, ())
                yield events.HistoryRead(*KEY, history, 10 * want.seconds)
            case wants.Trial():
                seconds = self.seconds[want.script is not None]
                record.add(record.age + seconds, events.OtherPackagesListed(()))
                outcomes = tuple(self._of_variant(variant, want) for variant in want.pair)
                block = Block(0, 0, want.purpose, outcomes, False, seconds, 2, MACHINE)
                yield events.Trialled(*KEY, block, tuple(variant.id for variant in want.pair), want.script)
            case _:
                for event in super()._answer(want, record):
                    is_a_block = isinstance(event, events.Timed)
                    yield events.Timed(replace(event.block, seconds=self.seconds[0])) if is_a_block else event

    def ended(self):
        record = started(checks=(CHECK,), explain=True, latest=False)
        self.result = self.run(record)
        return record.explained[KEY].reproduced

    def on_the_job(self, kind):
        trials = (want for want in self.asked if isinstance(want, wants.Trial) and want.stage.kind == kind)
        return {want.purpose for want in trials if want.script is None}


def test_the_first_draft_that_shows_a_clear_part_in_the_same_function_is_taken():
    drafts = [Draft(None), Draft(1.5, draft=1), Draft(9, draft=2, function="other"), Draft(3, draft=3)]
    world = Scripted([1, 4], drafts=drafts)
    ended = world.ended()
    assert ended.script == 3
    assert round(world.result.reproducer.ratio.estimate, 1) == 3
    assert [text.removeprefix("demo.api alone ") for text in ended.tried] == [
        "failed on made-up data",
        "gave 1.50×",
        "got slower in another function",
    ]


def test_a_lucky_first_block_is_no_confirmation():
    world = Scripted([1, 4], drafts=[Draft(4, when_confirmed=1.02)])
    assert world.ended().script is None
    assert world.result.reproducer is None


def test_it_is_shrunk_until_it_runs_in_about_a_second():
    assert Scripted([1, 4], drafts=[Draft(4, seconds) for seconds in (2, 0.5, 0.125, 0.03)]).ended().script == 2


def test_it_is_shrunk_no_further_than_it_shows_the_step():
    assert Scripted([1, 4], drafts=[Draft(4, 2), Draft(3, 0.5), Draft(1.2, 0.125)]).ended().script == 1


def test_a_small_one_that_is_not_confirmed_gives_way_to_the_whole():
    assert Scripted([1, 4], drafts=[Draft(4, 2), Draft(4, 0.1, when_confirmed=1.1)]).ended().script == 0


def test_the_search_ends_with_its_time():
    ended = Scripted([1, 4], drafts=[Draft(1, draft=number) for number in range(8)], seconds=(1, 40)).ended()
    assert len(ended.tried) == 4
    assert ended.tried[-1] == "then its time ran out"


def test_a_quick_script_leads_the_searches_and_the_job_confirms():
    world = Scripted([1, 4], drafts=[Draft(9)])
    world.ended()
    assert [way.setting for way in world.result.workarounds] == ["CURE=1"]
    assert "screen" not in world.on_the_job("way-back")
    assert world.result.commit.subject == "Change 5"
    assert round(world.result.commit.ratio.estimate, 1) == 4
    assert world.on_the_job("commit") == {"confirm"}


def test_a_commit_that_only_slows_the_script_is_not_named():
    world = Scripted([1, 4], drafts=[Draft(9)], slow_from=(5, 2))
    world.ended()
    assert world.result.commit.subject == "Change 5"


def test_a_script_that_is_no_quicker_leads_nothing():
    world = Scripted([1, 4], drafts=[Draft(4)], seconds=(3, 2))
    world.ended()
    assert "screen" in world.on_the_job("way-back")
