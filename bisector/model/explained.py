"""What a record holds about one step's small script, its way back and its commit."""

from dataclasses import dataclass, field

from bisector.model import events
from bisector.model.explaining import Commit, History
from bisector.model.measurement import Block
from bisector.model.profile import Profile
from bisector.model.reproducer import Script


@dataclass
class Explained:
    trials: list[Block] = field(default_factory=list)
    """The workload's blocks. They are kept apart from the run's, on whose verdict they have no bearing."""
    not_laid: set[str] = field(default_factory=set)
    """The variants whose files could not be laid over a wheel."""

    drafted: events.Drafted | None = None
    scripts_end_at: float = 0.0
    """An age of the run, in seconds. So are `ways_end_at` and `commit_ends_at`."""
    script_trials: dict[int, list[Block]] = field(default_factory=dict)
    script_profiles: dict[tuple[int, str], Profile] = field(default_factory=dict)
    """By the script and the candidate."""
    reproduced: events.Reproduced | None = None

    settings: events.SettingsListed | None = None
    ways_end_at: float = 0.0
    ways: list[events.WayFound] = field(default_factory=list)
    ways_tried: events.WaysTried | None = None

    history: History | None = None
    commit_ends_at: float = 0.0
    branches: dict[str, tuple[Commit, ...]] = field(default_factory=dict)
    traced: events.Traced | None = None

    @property
    def scripts(self) -> tuple[Script, ...]:
        return self.drafted.scripts if self.drafted else ()

    @property
    def all_trials(self) -> list[Block]:
        return [*self.trials, *(block for blocks in self.script_trials.values() for block in blocks)]

    def add(self, age: float, event: events.OfAStep) -> None:
        match event:
            case events.Trialled(script=int(script)):
                self.script_trials.setdefault(script, []).append(event.block)
            case events.Drafted():
                self.drafted, self.scripts_end_at = event, age + event.seconds
            case events.ScriptProfiled():
                self.script_profiles[event.script, event.profile.candidate] = event.profile
            case events.Reproduced():
                self.reproduced = event
            case events.Trialled():
                self.trials.append(event.block)
            case events.NotLaid():
                self.not_laid.add(event.variant)
            case events.SettingsListed():
                self.settings, self.ways_end_at = event, age + event.seconds
            case events.WayFound():
                self.ways.append(event)
            case events.WaysTried():
                self.ways_tried = event
            case events.HistoryRead():
                self.history, self.commit_ends_at = event.history, age + event.seconds
            case events.BranchListed():
                self.branches[event.merge] = event.line
            case events.Traced():
                self.traced = event

    def take_another_repository(self) -> None:
        """A confirmed commit stands. Overlays that were measured still count, since a hash names the same files."""
        if not (self.traced and self.traced.outcome == "found"):
            self.history = self.traced = None
            self.not_laid.clear()
